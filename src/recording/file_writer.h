/* Writes a recording to a file or a pipe. Samples are not buffered, so a kill loses at most the last. */
#pragma once

#include "base/user_file.h"
#include "export/output_file.h"
#include "recording/codec/encode.h"
#include "recording/rotation.h"

struct file_writer {
    struct output output; /* writes a pipe, and the first sample of each file */
    struct rotation_rules rules;
    struct encoder encoder;
    int fd;                    /* the file that is being added to, or -1 */
    bool examined, continues;  /* its content has been checked; our samples may be appended to it */
    uint64_t samples;          /* written since it was opened */
    uint64_t bytes, begun_ns;  /* of the current file */
    bool is_one_host;          /* the preamble that was last written is of version 1 */
    const struct round *round; /* the arguments of the call in progress */
    uint64_t now_ns;

    /* About the last call. */
    char error[ERROR_SIZE];
    bool in_the_way;            /* the error is a file that `overwrite` would replace */
    bool out_of_room;           /* the disk is full: only this sample is lost, and later ones may succeed */
    const char *outside_change; /* what another program did, such as "was truncated"; recording continued */
};

/*
 * These return false with `error` set. A file is not touched until its first sample is complete. With rotation, an
 * existing recording of the same hosts is continued.
 */
bool file_writer_open(struct file_writer *file, const char *path, const struct rotation_rules *rules);
/* `now_ns` is the monotonic time by which files age, since each host of a round has a clock of its own. */
bool file_writer_add_round(struct file_writer *file, const struct round *round, uint64_t now_ns);
bool file_writer_add(struct file_writer *file, const struct snapshot *snapshot);
/* Call this even after a failure, to free the writer. */
bool file_writer_close(struct file_writer *file);

/* The descriptor to which a signal handler should write the closing mark, or -1. */
int file_writer_descriptor(const struct file_writer *file);
