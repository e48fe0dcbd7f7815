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
