/* The kernel's counts of a device's objects, which cost no firmware command. */
#pragma once

#include "backend/device/device.h"

/* 0 if the count cannot be read. */
uint64_t resources_count(const struct device *device, enum resource_kind kind);
