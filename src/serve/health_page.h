/* The answer at serve's health path: whether it sees what it was asked for. */
#pragma once

#include "base/byte_buffer.h"
#include "model/snapshot.h"

/*
 * It is unhealthy if a source of a `served` table is late, or if no source of a `required` one works. Appends "ok", or
 * a line for each source at fault.
 */
bool serve_is_healthy(const struct snapshot *snapshot, table_set served, table_set required, struct byte_buffer *text);
