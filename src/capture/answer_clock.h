/*
 * The clock that sources see while a capture is made or decoded. It stands at the time of the last answer, and the file
 * keeps those times. Rates therefore come out the same on any machine, however fast it is.
 */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

struct answer_clock {
    _Atomic uint64_t now_ns;
    _Atomic uint64_t moved_ns; /* when it last moved, on this machine's clock */
};

/* If no answer has come for CAPTURE_PATIENCE, it catches up, so that time-outs still end a wait. */
uint64_t answer_clock_read(struct answer_clock *clock);
/* Only forward. */
void answer_clock_advance(struct answer_clock *clock, uint64_t to_ns);
/* Between polls, it may also go back. */
void answer_clock_set(struct answer_clock *clock, uint64_t to_ns);
