/* Random access to a recording in a file. */
#pragma once

#include "recording/codec/decode.h"
#include "recording/sample_index.h"

struct seeker {
    int fd;
    _Atomic uint64_t start; /* what is before this offset has been discarded */
    struct sample_index index;
    uint64_t older_ns; /* the start of its rotated files if a time may refer to those; else 0 */
};

/* Indexes the samples that the file has gained. The other functions see only indexed samples. */
void seeker_update_index(struct seeker *seeker);
/* Builds a new index, after the descriptor has been switched to another file. */
void seeker_rebuild_index(struct seeker *seeker);

/* These return false, and leave the result unchanged, if there is no such sample. */
bool seeker_first(const struct seeker *seeker, struct sample_position *first);
bool seeker_last(const struct seeker *seeker, struct sample_position *last);
bool seeker_next(const struct seeker *seeker, struct sample_position *sample);
bool seeker_previous(const struct seeker *seeker, struct sample_position *sample);
/* The sample with the latest time at or before that one, or else the earliest. */
bool seeker_find(const struct seeker *seeker, uint64_t time_ns, struct sample_position *found);
/* The sample at that offset, or else the first. */
bool seeker_find_offset(const struct seeker *seeker, uint64_t offset, struct sample_position *found);
/* Moves `sample` to the nearest one after or before it that has a new event. */
bool seeker_find_event(const struct seeker *seeker, bool forwards, struct sample_position *sample);
/* Whether a closing mark follows the last sample. */
bool seeker_is_closed(const struct seeker *seeker);

/* Calls time_parse_within with the times of the recording's first and last samples. */
bool seeker_parse_time(const struct seeker *seeker, const char *text, uint64_t not_before_ns, uint64_t *time_ns);

/*
 * Decodes up to the wanted sample, from `loaded` if that is on the way and otherwise from its key sample. Zero the
 * decoder and `loaded` before the first call. Returns false if the sample cannot be read.
 */
bool seeker_load(const struct seeker *seeker, const struct sample_position *wanted, struct decoder *decoder,
                 struct sample_position *loaded);
