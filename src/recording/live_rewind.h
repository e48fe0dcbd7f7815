/* The dashboard's rewind: it keeps recent samples of this host in memory, and gives a timeline over them. */
#pragma once

#include "base/user_file.h"
#include "feed/feed.h"
#include "feed/sample_stream.h"

#define REWIND_MAX_BYTES ((uint64_t)64 << 20)

struct live_rewind;

/*
 * Keeps the `samples` of the `live` feed, and discards the oldest to stay within `max_bytes`.
 * Returns NULL if the system refuses the memory. It is never closed.
 */
struct live_rewind *live_rewind_open(struct feed *live, struct sample_stream *samples, uint64_t max_bytes);
/* The live feed, except that `latest` gives the sample at the timeline's position. */
struct feed *live_rewind_feed(struct live_rewind *rewind);
struct timeline *live_rewind_timeline(struct live_rewind *rewind);
struct episode_scan *live_rewind_episodes(struct live_rewind *rewind);

struct rewind_recording {
    bool active;
    uint64_t samples, bytes;
    char error[ERROR_SIZE]; /* why it stopped by itself, as on a full disk */
};

/* Also writes the samples from now on to a new file. False, and why, if it exists or cannot be made. */
bool live_rewind_record_start(struct live_rewind *rewind, const char *path, char error[ERROR_SIZE]);
/* Call it before quitting too, so that the file gets its closing mark. It waits for a sample that is being written. */
void live_rewind_record_stop(struct live_rewind *rewind);
void live_rewind_record_state(struct live_rewind *rewind, struct rewind_recording *state);
