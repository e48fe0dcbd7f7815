/* The snapshots in a file, one after another: JSON documents or a recording. */
#pragma once

#include "base/user_file.h"
#include "feed/feed.h"

/*
 * A feed with only `next`. It gives those of the file's tables that the first call demands, and `sources`; all of them
 * if the demand is NULL. "-" is standard input.
 * Returns NULL, with one line in `error`, if the file cannot be opened. A file with no snapshot is a `next` error.
 * Damage in a recording is passed over, and is the error at its end. Recordings that were joined into a regular file
 * come oldest first. Notes add up in `note`, unless the caller sets that to NULL once it has told of them.
 */
struct feed *file_feed_open(const char *path, char error[ERROR_SIZE]);
void file_feed_close(struct feed *feed);

/* The rest apply before the first `next`. */

/* A descriptor for random access, which the feed still owns; -1 unless it is a recording in a regular file. */
int file_feed_seekable(const struct feed *feed);
/*
 * Keeps to the samples from the last one at or before `from`, unless that is stale by then, up to `until`. Each is
 * NULL, or as time_parse_within takes it; what is not a time is a `next` error, and so is a span with no sample. A
 * limit at which there is none is a note. A limit before a recording's first sample brings in its rotated files.
 */
void file_feed_limit(struct feed *feed, const char *from, const char *until);
/*
 * Starts at the last sample, unless limited, and waits for more at the end, through rotations. If the recorder stops,
 * its last sample is given once more, stale. Needs random access.
 */
void file_feed_follow(struct feed *feed);
#define FOLLOW_REFUSAL "only a recording in a regular file can be followed"
/* Gives findings to the snapshots that were saved without them, by the usual thresholds. Every table is then read. */
void file_feed_judge(struct feed *feed);

/* Hands over what the first `next` learned of a seekable file. The feed may then only be closed. */
struct sample_index;
void file_feed_take_index(struct feed *feed, struct sample_index *index);
