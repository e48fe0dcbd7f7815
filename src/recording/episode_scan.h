/* The episodes and events of a whole timeline, ahead of its position too. A thread reads its samples once, in order. */
#pragma once

#include "recording/timeline.h"

struct episode_scan;

/* It is never closed. The timeline's eventfd fires as the scan gets on. */
struct episode_scan *episode_scan_start(struct timeline *timeline);
/* Whether it has been to the end once. Beyond that, it follows a live edge about a second behind. */
bool episode_scan_is_complete(struct episode_scan *scan);
/* That host's `episodes` table so far. The caller releases it. */
const struct section *episode_scan_section(struct episode_scan *scan, const char *host);
/* The time of the nearest sample after, or before, that time that brought an event; 0 if there is none. */
uint64_t episode_scan_event(struct episode_scan *scan, uint64_t from_ns, bool forwards);

/* Whether a time lies that way from `from_ns`, and nearer than the best so far, which is 0 for none. */
static inline bool time_is_nearer(uint64_t time_ns, uint64_t best_ns, uint64_t from_ns, bool forwards)
{
    return forwards ? time_ns > from_ns && (!best_ns || time_ns < best_ns) : time_ns < from_ns && time_ns > best_ns;
}
