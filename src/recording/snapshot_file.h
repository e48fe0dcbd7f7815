/* The snapshots in a file, one after another: JSON documents or a recording. */
#pragma once

#include "base/user_file.h"
#include "feed/sample_stream.h"
#include "recording/codec/round.h"

/*
 * Its stream gives those of the file's tables that the first call demands, and `sources`; all of them
 * if the demand is NULL. "-" is standard input.
 * Returns NULL, with one line in `error`, if the file cannot be opened. A file with no snapshot is a `next` error.
 * Damage in a recording is passed over, and is the error at its end. Recordings that were joined into a regular file
 * come oldest first. Notes add up in `note`, unless the caller sets that to NULL once it has told of them.
 */
struct snapshot_file *snapshot_file_open(const char *path, char error[ERROR_SIZE]);
void snapshot_file_close(struct snapshot_file *file);
struct sample_stream *snapshot_file_stream(struct snapshot_file *file);
/* Use this in place of the stream's `next` to get all the hosts of a sample at once, with every table. */
bool snapshot_file_next_round(struct snapshot_file *file, struct round *round);
/* Whether `next` waits for more at the end, and whether the recorder that it waits for has stopped. */
bool snapshot_file_is_followed(const struct snapshot_file *file);
bool snapshot_file_is_silent(const struct snapshot_file *file);

/* The rest apply before the first `next`. */

/* A descriptor for random access, which the file still owns; -1 unless it is a recording in a regular file. */
int snapshot_file_seekable(const struct snapshot_file *file);
/*
 * Keeps to the samples from the last one at or before `from`, unless that is stale by then, up to `until`. Each is
 * NULL, or as time_parse_within takes it; what is not a time is a `next` error, and so is a span with no sample. A
 * limit at which there is none is a note. A limit before a recording's first sample brings in its rotated files.
 */
void snapshot_file_limit(struct snapshot_file *file, const char *from, const char *until);
/*
 * Starts at the last sample, unless limited, and waits for more at the end, through rotations. If the recorder stops,
 * its last sample is given once more, stale. Needs random access.
 */
void snapshot_file_follow(struct snapshot_file *file);
#define FOLLOW_REFUSAL "only a recording in a regular file can be followed"
/* Gives findings to the snapshots that were saved without them, by the usual thresholds. Every table is then read. */
void snapshot_file_judge(struct snapshot_file *file);

/* Hands over what the first `next` learned of a seekable file. The file may then only be closed. */
struct sample_index;
void snapshot_file_take_index(struct snapshot_file *file, struct sample_index *index);
