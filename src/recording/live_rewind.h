/* A live feed with a memory: it records whatever is being collected, and gives a timeline over that. */
#pragma once

#include "base/user_file.h"
#include "feed/feed.h"

#define REWIND_MAX_BYTES ((uint64_t)64 << 20)

/*
 * Open it straight after the live feed, whose interval that is. The oldest samples go once there are `most_bytes`.
 * Returns `live` itself, with no timeline, if the system refuses the memory or the threads. It is never closed.
 */
struct feed *rewind_feed_open(struct feed *live, uint64_t interval_ns, uint64_t most_bytes);

/* The rest take any feed, and have nothing to record unless it came from above. */

struct rewind_recording {
    bool active;
    uint64_t samples, bytes;
    char error[ERROR_SIZE]; /* why it stopped by itself, as on a full disk */
};

/* Also writes the samples from now on to a new file. False, and why, if it exists or cannot be made. */
bool rewind_record_start(struct feed *feed, const char *path, char error[ERROR_SIZE]);
/* Also before quitting, so that the file gets its closing mark. It waits for a sample that is being written. */
void rewind_record_stop(struct feed *feed);
void rewind_record_state(struct feed *feed, struct rewind_recording *state);
