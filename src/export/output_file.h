/* An export's destination. A file appears only once its first document is complete, and never ends in half of one. */
#pragma once

#include "export/file_permissions.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>

struct output {
    char path[PATH_MAX];
    char temporary[PATH_MAX + 32]; /* empty once the file has been renamed to `path` */
    bool keep_existing;
    bool is_file;                        /* not standard output, a pipe or a device */
    struct file_permissions permissions; /* of the previous file at `path` */
    FILE *stream;
    off_t whole_bytes;
    sigset_t signals;
};

/* All return 0 or a negative errno. */

/*
 * `path` is NULL or "-" for standard output. Checks that the path can be written before any work is done, and removes
 * temporary files that killed writers left there. Returns -EBUSY if a recorder has locked the file.
 */
int output_prepare(struct output *output, const char *path, bool keep_existing);
/* Write each document to `stream` between these two. output_end returns -EEXIST if `keep_existing` stops it. */
int output_begin(struct output *output);
int output_end(struct output *output);
/* Before output_end: flushes a new file to disk, still under its temporary name. */
int output_sync(struct output *output);
/* Instead of output_end: removes the unfinished document from a file. Returns `error`, or its own if that fails. */
int output_abandon(struct output *output, int error);
/* After this, the next document replaces the file instead of being appended. */
void output_close(struct output *output);
/* Describes an error that one of these functions returned. */
const char *output_error_text(int error);
