/* Reads a recording's samples in order: from a pipe, from byte ranges of a file, or as the file grows. */
#pragma once

#include "recording/follow.h"
#include "recording/seek.h"
#include "recording/time_range.h"

enum reading {
    READING_SAMPLE,  /* the decoder holds it */
    READING_DAMAGED, /* some samples are lost, but reading can continue */
    READING_IDLE,    /* a followed file had nothing new for a while */
    READING_END,
    READING_FAILED, /* see the decoder's `problem` */
};

/* Set `seekable` and the seeker's descriptor, which the caller closes. Zero the rest. */
struct file_reader {
    struct seeker seeker;
    bool seekable;
    struct decoder decoder;
    bool cut_short; /* the end was reached without a closing mark */

    byte_range_list ranges;
    size_t ranges_begun;
    struct byte_range range;
    uint64_t at;         /* the offset of the next read */
    uint64_t sample_end; /* the offset after the last sample that was read */

    struct follower follower;
    bool left_behind, waited;
    uint64_t retried_at; /* the `sample_end` at which damaged bytes were last read again */
    uint64_t last_ns;
};

/* For a seekable file, call this after seeker_update_index and before reading. `followed` is its path, or NULL. */
void file_reader_plan(struct file_reader *reader, const struct time_range *times, const char *followed);
enum reading file_reader_next(struct file_reader *reader);
/* Whether it has reached the samples that were written after file_reader_plan. */
bool file_reader_is_live(const struct file_reader *reader);
void file_reader_free(struct file_reader *reader);
