/* An AMD GPU's load, XGMI links and processes, from sysfs. */
#pragma once

#include "backend/backend.h"

/* Decodes the file gpu_metrics. Versions other than 1.4 to 1.8 leave the reading as it is. */
void gpu_metrics_decode(const uint8_t *bytes, size_t size, struct gpu_reading *reading);
void amdgpu_read(const struct backend *backend, const char *address, struct gpu_reading *reading);
