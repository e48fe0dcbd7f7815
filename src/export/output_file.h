/* Where an export goes. A file appears only once its first document is whole, and never ends in half of one. */
#pragma once

#include "export/file_permissions.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>

struct output {
    char path[PATH_MAX];
    char temporary[PATH_MAX + 32]; /* until the file has its name */
    bool keep_existing;
    bool is_file;                        /* not standard output, a pipe or a device */
    struct file_permissions permissions; /* of the last file that had the name, for the next */
    FILE *stream;
    off_t whole_bytes;
    sigset_t signals;
};

/* All return 0 or a negative errno. */

/*
 * `path` is NULL or "-" for standard output. Finds out now, before any work, whether the place can be written, and
 * removes the temporary files that killed writers left there. -EBUSY is a file that a recorder holds.
 */
int output_prepare(struct output *output, const char *path, bool keep_existing);
/* Each document is written to `stream` between these two. The second gives -EEXIST for a file that was to be kept. */
int output_begin(struct output *output);
int output_end(struct output *output);
/* Between those two: puts a new file on disk, though not yet under its name. */
int output_sync(struct output *output);
/* In place of output_end: takes the document back out of a file. Returns `error`, or a worse one. */
int output_abandon(struct output *output, int error);
/* The next document then replaces the file, in place of following the last one. */
void output_close(struct output *output);
/* Words for an error from the above. */
const char *output_error_text(int error);
