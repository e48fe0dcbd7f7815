/* Shares out the bytes that each device carried among its processes, by their packets. */
#pragma once

#include "backend/host/device_load.h"

/*
 * Fills in the data rates of processes, which together never exceed their device's, and returns the rest as a section
 * of the unaccounted table. That rest is unknown unless `has_every_qp`.
 */
struct section *traffic_share_bytes(struct section *processes, const struct device_loads *loads, bool has_every_qp);
