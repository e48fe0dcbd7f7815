/* Reads the snapshots of a recording or of a JSON file, in order. */
#pragma once

#include "base/user_file.h"
#include "feed/sample_stream.h"
#include "recording/codec/round_of_hosts.h"

/*
 * Opens a file, or standard input for "-". Returns NULL, with one line in `error`, on failure. The stream returns
 * `sources` and the tables that its first call demands, or all tables if the demand is NULL, one host after another. A
 * file with no snapshot is an error. Damage in a recording is skipped, and reported as an error at the end. Recordings
 * that were joined into a regular file come oldest first. Notes accumulate in `note` until the caller sets it to NULL.
 */
struct snapshot_file *snapshot_file_open(const char *path, char error[ERROR_SIZE]);
void snapshot_file_close(struct snapshot_file *file);
struct sample_stream *snapshot_file_stream(struct snapshot_file *file);
/* Use this in place of the stream's `next` to get all the hosts of a sample at once, with every table. */
bool snapshot_file_next_round(struct snapshot_file *file, struct round *round);
/* Whether `next` waits for more at the end, and whether the recorder that it waits for has stopped. */
bool snapshot_file_is_followed(const struct snapshot_file *file);
bool snapshot_file_is_silent(const struct snapshot_file *file);

/* Call the rest before the first `next`. */

/* A descriptor for random access, which the file still owns; -1 unless it is a recording in a regular file. */
int snapshot_file_seekable(const struct snapshot_file *file);
/*
 * Limits the stream to the samples from `from` until `until`. Each is NULL, or a time that time_parse_within accepts.
 * It starts with the last sample at or before `from`, unless that is stale by then. A malformed time or an empty range
 * makes `next` fail, and a limit with no sample near it adds a note. A limit before a recording's first sample brings
 * in its rotated files.
 */
void snapshot_file_limit(struct snapshot_file *file, const char *from, const char *until);
/*
 * Makes `next` wait for new samples, across rotations. It starts at the last sample unless there is a `from`. If the
 * recorder stops, its last sample is returned once more, as stale. The file must be seekable.
 */
void snapshot_file_follow(struct snapshot_file *file);
#define FOLLOW_REFUSAL "only a recording in a regular file can be followed"
/*
 * Runs the analysis, with the default thresholds, on snapshots that were saved without findings. It reads every table.
 */
void snapshot_file_judge(struct snapshot_file *file);

/* After the first `next`, moves the index of a seekable file to the caller. The file may then only be closed. */
struct sample_index;
void snapshot_file_take_index(struct snapshot_file *file, struct sample_index *index);
