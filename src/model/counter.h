/* Hardware counters: rates, saturation and resets. Every rate is derived here. */
#pragma once

#include "base/base.h"

/* Zeroed means unavailable. It has no padding, since a large fabric has millions of these. */
struct __attribute__((packed)) counter {
    uint64_t raw;
    float raw_per_s;
    unsigned shift : 4; /* one raw count is 2^shift units: InfiniBand counts data in words of 4 bytes */
    bool known : 1;
    bool has_rate : 1;
    bool saturated : 1; /* stopped at all-ones, so the total is a lower bound */
    bool reset : 1;     /* went backwards in the last interval */
};

/* Takes a reading `elapsed_ns` after the one before, from a register `bits` wide. */
void counter_advance(struct counter *counter, uint64_t raw, unsigned bits, uint64_t elapsed_ns);

/* Adds a part to a sum, which has a rate only if every part has one. An unknown part is left out. */
static inline void counter_add(struct counter *sum, const struct counter *part)
{
    if (!sum->known) {
        *sum = *part;
    } else if (part->known) {
        sum->raw += part->raw;
        bool overflowed = sum->raw < part->raw;
        if (overflowed)
            sum->raw = UINT64_MAX;
        sum->saturated = sum->saturated || part->saturated || overflowed;
        sum->reset = sum->reset || part->reset;
        sum->has_rate = sum->has_rate && part->has_rate;
        sum->raw_per_s += part->raw_per_s;
    }
}

static inline double counter_rate(const struct counter *counter)
{
    return (double)counter->raw_per_s * (1 << counter->shift);
}

/* For a counter that could not be read this time: keeps only its last total. */
static inline struct counter counter_without_rate(struct counter counter)
{
    counter.has_rate = counter.reset = false;
    counter.raw_per_s = 0;
    return counter;
}

static inline bool counter_moving(const struct counter *counter)
{
    return counter->has_rate && counter->raw_per_s > 0;
}
