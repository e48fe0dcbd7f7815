/* Where the samples of a recording are, found by walking their headers. Nothing is assumed about their times. */
#pragma once

#include "recording/codec/frame.h"

/* Where a whole sample is. */
struct sample_position {
    uint64_t offset;
    size_t number;      /* counts samples in the order of play, with any that were discarded */
    struct frame frame; /* with the true wall time; `event_ns` is 0 unless this sample brought an event */
};

/* One of the recordings that a file was joined from. */
struct segment {
    uint64_t begin, end; /* offsets */
    size_t first, count; /* of its places */
    uint64_t earliest_ns;
};

/* Zeroed means empty. */
struct sample_index {
    LIST(struct sample_position) samples;
    LIST(struct segment) segments;
    uint64_t earliest_ns, latest_ns; /* 0 while there is no sample */
    uint64_t end;                    /* the offset after the file's last whole sample */
    uint64_t header_ns;              /* the time in that sample's header */
    size_t discarded;
};

/*
 * Adds the samples that the file has gained. The first call also puts joined recordings in the order of their earliest
 * times; samples within one stay in the order in which they were taken.
 */
void sample_index_update(struct sample_index *index, int fd);
/* For a file that gives up its oldest samples: forgets those before that offset. */
void sample_index_discard(struct sample_index *index, uint64_t before);
/* NULL if there is no sample of that number. */
const struct sample_position *sample_index_at(const struct sample_index *index, size_t number);
/* The sample with the latest time at or before that one, or else the earliest. NULL if there is none at all. */
const struct sample_position *sample_index_find(const struct sample_index *index, uint64_t time_ns);
void sample_index_free(struct sample_index *index);

static inline uint64_t sample_end_offset(const struct sample_position *sample)
{
    return sample->offset + frame_bytes(&sample->frame);
}

/* The offset from which it can be decoded. */
static inline uint64_t sample_key_offset(const struct sample_position *sample)
{
    return sample->offset - MIN(sample->frame.key_distance, sample->offset);
}
