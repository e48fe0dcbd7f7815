/*
 * Random access to a recording in a file. There is no index to lose or to load: any sample's header can be found
 * from any offset, and times rise, so a seek is a bisection of the file.
 */
#pragma once

#include "export/playback.h"

struct tape {
    int fd;
    _Atomic uint64_t start; /* what is before this offset has been discarded */
};

/* Where a whole sample is. */
struct place {
    uint64_t offset;
    struct frame frame;
};

/* These are false, and leave the result alone, if there is no such sample. */
bool tape_first(const struct tape *tape, struct place *first);
bool tape_next(const struct tape *tape, struct place *place);
/* The last sample at or before that time, or else the first. */
bool tape_find(const struct tape *tape, uint64_t time_ns, struct place *found);
/* The first sample that brought an event after that time. */
bool tape_find_event(const struct tape *tape, uint64_t after_ns, struct place *found);
/* Whether the file ends with the closing mark. */
bool tape_is_closed(const struct tape *tape);

/*
 * Brings the playback to that sample, from where it is if that is on the way. `loaded` is where it is; zero both to
 * start. False if the sample cannot be read.
 */
bool tape_load(const struct tape *tape, const struct place *wanted, struct playback *playback, struct place *loaded);
