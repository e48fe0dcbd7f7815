/* An index of a recording's samples, built by reading their headers. Their times may be in any order. */
#pragma once

#include "recording/codec/frame.h"

struct sample_position {
    uint64_t offset;
    size_t number;      /* its position in the order of play, counting discarded samples too */
    struct frame frame; /* with the true wall time; `event_ns` is 0 unless this sample brought an event */
};

/* A file that was joined with cat has a segment for each recording. */
struct segment {
    uint64_t begin, end; /* offsets */
    size_t first, count; /* of its samples */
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
/* Forgets the samples before that offset, for a file that discards its oldest. */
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

/* The offset of the key sample at which decoding must start. */
static inline uint64_t sample_key_offset(const struct sample_position *sample)
{
    return sample->offset - MIN(sample->frame.key_distance, sample->offset);
}

/* Whether decoding passes through `sample`, which may be zeroed, on its way to `wanted`, or ends there. */
static inline bool sample_leads_to(const struct sample_position *sample, const struct sample_position *wanted)
{
    return sample->frame.body_bytes && sample->offset >= sample_key_offset(wanted) && sample->offset <= wanted->offset;
}
