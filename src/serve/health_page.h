/* The text of /health, which says whether serve can read what it was asked for. */
#pragma once

#include "base/byte_buffer.h"
#include "model/snapshot.h"

/*
 * Appends "ok" and returns true, or appends a line for each source at fault. A source is at fault if it is late with a
 * `served` table, or if no source of a `required` table works.
 */
bool health_page_write(const struct snapshot *snapshot, table_set served, table_set required, struct byte_buffer *text);
