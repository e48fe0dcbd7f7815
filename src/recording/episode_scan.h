/* Finds the episodes and events of a whole recording, by looking at each sample once. */
#pragma once

#include "recording/codec/frame.h"
#include "recording/timeline.h"

struct episode_scan;

/* Scans a file on a thread, which is never stopped. It signals the timeline's eventfd as it makes progress. */
struct episode_scan *episode_scan_start(struct timeline *timeline);
/* For a timeline whose writer hands over each sample as it stores it, which saves decoding it again. */
struct episode_scan *episode_scan_create(struct timeline *timeline);
void episode_scan_add(struct episode_scan *scan, const struct snapshot *snapshot, const struct frame *frame);
/* Whether it has reached the end once. After that, it follows a growing recording about a second behind. */
bool episode_scan_is_complete(struct episode_scan *scan);
/* That host's `episodes` table so far. The caller releases it. */
const struct section *episode_scan_section(struct episode_scan *scan, const char *host);
/* Returns the time of the nearest sample with a new event after, or before, `from_ns`; 0 if there is none. */
uint64_t episode_scan_event(struct episode_scan *scan, uint64_t from_ns, bool forwards);

/* Whether `time_ns` is on the wanted side of `from_ns` and nearer to it than `best_ns`, which is 0 for none. */
static inline bool time_is_nearer(uint64_t time_ns, uint64_t best_ns, uint64_t from_ns, bool forwards)
{
    return forwards ? time_ns > from_ns && (!best_ns || time_ns < best_ns) : time_ns < from_ns && time_ns > best_ns;
}
