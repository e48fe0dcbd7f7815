/* Where an export goes. A file appears only once its first document is whole, and never ends in half of one. */
#pragma once

#include "base/base.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>

struct output {
    char path[PATH_MAX];
    char temporary[PATH_MAX + 16]; /* until the file has its name */
    bool keep_existing;
    bool is_file; /* not standard output, a pipe or a device */
    FILE *stream;
    off_t whole_bytes;
    sigset_t signals;
};

/* All return 0 or a negative errno. */

/* `path` is NULL or "-" for standard output. Finds out now, before any work, whether the place can be written. */
int output_prepare(struct output *output, const char *path, bool keep_existing);
/* Each document is written to `stream` between these two. The second gives -EEXIST for a file that was to be kept. */
int output_begin(struct output *output);
int output_end(struct output *output);
/* The next document then replaces the file, in place of following the last one. */
void output_close(struct output *output);
/* Words for an error from the above. */
const char *output_error_text(int error);
