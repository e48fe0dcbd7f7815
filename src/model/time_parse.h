/* Parsing the times that people type. Wall times are in nanoseconds since the epoch. */
#pragma once

#include "base/clock.h"

/* RFC 3339, as in 2026-03-01T03:00:00.250Z. Seconds may be left out; with no zone, it is local time. */
bool time_parse(const char *text, uint64_t *wall_ns);
/*
 * A time in a recording that runs from `first_ns` to `last_ns`: the above; "03:00" or "03:00:15" for the last time
 * that the local clock showed that; "+5min" after the start; or "-30s" before the end.
 */
bool time_parse_within(const char *text, uint64_t first_ns, uint64_t last_ns, uint64_t *wall_ns);
#define TIME_EXAMPLES "03:00, 2026-03-01T03:00:00Z, +5min or -30s"
