/* When work is due: exponential backoff after failures, and fixed periods. */
#pragma once

#include "base/base.h"

/* Allows a retry after 2, 4, 8... seconds. Zeroed means that nothing has failed. */
struct backoff {
    uint64_t retry_ns;
    unsigned failures;
};

static inline bool backoff_allows(const struct backoff *backoff, uint64_t now_ns)
{
    return now_ns >= backoff->retry_ns;
}

static inline void backoff_fail(struct backoff *backoff, uint64_t now_ns, uint64_t longest_ns)
{
    backoff->failures++;
    backoff->retry_ns = now_ns + MIN(SECOND << MIN(backoff->failures, 16), longest_ns);
}

/* Whether work last done at `last_ns` (0 for never) is due again. A poll that wakes a little early still counts. */
static inline bool period_due(uint64_t last_ns, uint64_t period_ns, uint64_t now_ns)
{
    return !last_ns || now_ns + period_ns / 16 >= last_ns + period_ns;
}
