/* Random access to a recording in a file. */
#pragma once

#include "export/playback.h"
#include "export/sample_index.h"

struct tape {
    int fd;
    _Atomic uint64_t start; /* what is before this offset has been discarded */
    struct sample_index index;
    uint64_t older_ns; /* if a time of day may mean one in its rotated files, when those begin; else 0 */
};

/* Brings the index up to date with the file. The rest know only the samples that this has seen. */
void tape_survey(struct tape *tape);
/* The same after the descriptor has been made to lead to another file. */
void tape_survey_anew(struct tape *tape);

/* These are false, and leave the result alone, if there is no such sample. */
bool tape_first(const struct tape *tape, struct place *first);
bool tape_last(const struct tape *tape, struct place *last);
bool tape_next(const struct tape *tape, struct place *place);
bool tape_previous(const struct tape *tape, struct place *place);
/* The sample with the latest time at or before that one, or else the earliest. */
bool tape_find(const struct tape *tape, uint64_t time_ns, struct place *found);
/* The sample at that offset, or else the first. */
bool tape_find_offset(const struct tape *tape, uint64_t offset, struct place *found);
/* The nearest sample after or before `place` that brought an event. */
bool tape_find_event(const struct tape *tape, bool forwards, struct place *place);
/* Whether a closing mark follows the last sample. */
bool tape_is_closed(const struct tape *tape);

/* As time_parse_within, for the times that the tape holds. */
bool tape_parse_time(const struct tape *tape, const char *text, uint64_t not_before_ns, uint64_t *time_ns);

/*
 * Brings the playback to that sample, from where it is if that is on the way. `loaded` is where it is; zero both to
 * start. False if the sample cannot be read.
 */
bool tape_load(const struct tape *tape, const struct place *wanted, struct playback *playback, struct place *loaded);
