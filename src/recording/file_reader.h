/* Reading a recording's samples one after another: from a pipe, from stretches of a file, or as the file grows. */
#pragma once

#include "recording/follow.h"
#include "recording/seek.h"
#include "recording/time_range.h"

enum reading {
    READING_SAMPLE,  /* it is in the playback */
    READING_DAMAGED, /* some samples are lost, and it can go on */
    READING_IDLE,    /* a followed file had nothing new for a while */
    READING_END,
    READING_FAILED, /* the playback has the problem */
};

/* Zero all but the tape's descriptor, which the caller closes, and `seekable`. */
struct file_reader {
    struct seeker seeker;
    bool seekable;
    struct decoder decoder;
    bool cut_short; /* its end was reached, and has no closing mark */

    byte_range_list ranges;
    size_t ranges_begun;
    struct byte_range range;
    uint64_t at;         /* the offset of the next read */
    uint64_t sample_end; /* and after the last sample */

    struct follower follower;
    bool left_behind, waited;
    uint64_t retried_at; /* the `sample_end` from which damage has been read a second time */
    uint64_t last_ns;
};

/* For a seekable file, after its survey and before its first read. With a path, it goes on to follow that. */
void file_reader_plan(struct file_reader *reader, const struct time_range *span, const char *followed);
enum reading file_reader_next(struct file_reader *reader);
/* Whether it has come to the samples that were written after the plan was made. */
bool file_reader_is_live(const struct file_reader *reader);
void file_reader_free(struct file_reader *reader);
