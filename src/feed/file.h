/* The snapshots in a file, one after another: JSON documents or a recording. */
#pragma once

#include "base/user_file.h"
#include "feed/feed.h"

/*
 * A feed with only `next`, which gives every table that the file has, whatever the demand. "-" is standard input.
 * Returns NULL, with one line in `error`, if the file cannot be opened. A file with no snapshot is a `next` error.
 */
struct feed *file_feed_open(const char *path, char error[ERROR_SIZE]);
void file_feed_close(struct feed *feed);
