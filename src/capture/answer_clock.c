#include "capture/answer_clock.h"

#include "backend/io/io.h"
#include "base/clock.h"

uint64_t answer_clock_read(struct answer_clock *clock)
{
    uint64_t moved_ns = clock->moved_ns, real_ns = clock_read_ns(CLOCK_MONOTONIC_COARSE);

    if (real_ns - moved_ns > CAPTURE_PATIENCE && atomic_compare_exchange_strong(&clock->moved_ns, &moved_ns, real_ns))
        clock->now_ns += real_ns - moved_ns;
    return clock->now_ns;
}

void answer_clock_advance(struct answer_clock *clock, uint64_t to_ns)
{
    for (uint64_t now_ns = clock->now_ns; now_ns < to_ns;)
        if (atomic_compare_exchange_weak(&clock->now_ns, &now_ns, to_ns))
            break;
    clock->moved_ns = clock_read_ns(CLOCK_MONOTONIC_COARSE);
}

void answer_clock_set(struct answer_clock *clock, uint64_t to_ns)
{
    clock->moved_ns = clock_read_ns(CLOCK_MONOTONIC_COARSE);
    clock->now_ns = to_ns;
}
