/* Samples for a recording: what a standing demand has collected, each time that the ports have been read. */
#pragma once

#include "feed/live_host.h"

/* What record and serve need of a host at all times, with `wanted` on top. Costly tables come at their own pace. */
struct demand continuous_demand(table_set wanted, bool fabric);

/* Zero all but the first three. */
struct sampler {
    struct live_host *live;
    struct demand demand;
    uint64_t interval_ns;
    struct snapshot snapshot;
    uint64_t beat_ns; /* when the ports of that snapshot came */
    bool standing;
};

/* Waits, and replaces `snapshot`. The first is complete, as for an export; so is each if the interval is 0. */
void sampler_next(struct sampler *sampler);
