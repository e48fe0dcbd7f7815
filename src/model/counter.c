#include "model/counter.h"

void counter_advance(struct counter *counter, uint64_t raw, unsigned bits, uint64_t elapsed_ns)
{
    counter->saturated = raw == UINT64_MAX >> (64 - bits) || raw == UINT64_MAX;
    counter->reset = counter->known && raw < counter->raw;
    counter->has_rate = counter->known && elapsed_ns && !counter->saturated && !counter->reset;
    counter->raw_per_s = counter->has_rate ? (float)((double)(raw - counter->raw) / to_seconds(elapsed_ns)) : 0;
    counter->raw = raw;
    counter->known = true;
}

void counter_add(struct counter *sum, const struct counter *part)
{
    if (!sum->known) {
        *sum = *part;
    } else if (part->known) {
        bool overflowed = __builtin_add_overflow(sum->raw, part->raw, &sum->raw);
        if (overflowed)
            sum->raw = UINT64_MAX;
        sum->saturated = sum->saturated || part->saturated || overflowed;
        sum->reset = sum->reset || part->reset;
        sum->has_rate = sum->has_rate && part->has_rate;
        sum->raw_per_s += part->raw_per_s;
    }
}
