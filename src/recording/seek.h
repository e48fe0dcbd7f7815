/* Random access to a recording in a file. */
#pragma once

#include "recording/codec/decode.h"
#include "recording/sample_index.h"

struct seeker {
    int fd;
    _Atomic uint64_t start; /* what is before this offset has been discarded */
    struct sample_index index;
    uint64_t older_ns; /* if a time of day may mean one in its rotated files, when those begin; else 0 */
};

/* Brings the index up to date with the file. The rest know only the samples that this has seen. */
void seeker_update_index(struct seeker *seeker);
/* The same after the descriptor has been made to lead to another file. */
void seeker_rebuild_index(struct seeker *seeker);

/* These are false, and leave the result alone, if there is no such sample. */
bool seeker_first(const struct seeker *seeker, struct sample_position *first);
bool seeker_last(const struct seeker *seeker, struct sample_position *last);
bool seeker_next(const struct seeker *seeker, struct sample_position *sample);
bool seeker_previous(const struct seeker *seeker, struct sample_position *sample);
/* The sample with the latest time at or before that one, or else the earliest. */
bool seeker_find(const struct seeker *seeker, uint64_t time_ns, struct sample_position *found);
/* The sample at that offset, or else the first. */
bool seeker_find_offset(const struct seeker *seeker, uint64_t offset, struct sample_position *found);
/* The nearest sample after or before `place` that brought an event. */
bool seeker_find_event(const struct seeker *seeker, bool forwards, struct sample_position *sample);
/* Whether a closing mark follows the last sample. */
bool seeker_is_closed(const struct seeker *seeker);

/* As time_parse_within, for the times that the tape holds. */
bool seeker_parse_time(const struct seeker *seeker, const char *text, uint64_t not_before_ns, uint64_t *time_ns);

/*
 * Brings the playback to that sample, from where it is if that is on the way. `loaded` is where it is; zero both to
 * start. False if the sample cannot be read.
 */
bool seeker_load(const struct seeker *seeker, const struct sample_position *wanted, struct decoder *decoder,
                 struct sample_position *loaded);
