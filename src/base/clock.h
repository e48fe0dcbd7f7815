/* This machine's clocks, in nanoseconds. Sources read the time through struct io instead, so that tests can move it. */
#pragma once

#include "base/base.h"

#include <time.h>

static inline uint64_t clock_read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}
#define time_monotonic_ns() clock_read_ns(CLOCK_MONOTONIC)
#define time_wall_ns() clock_read_ns(CLOCK_REALTIME)
