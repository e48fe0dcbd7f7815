/* Deciding when to try again, and waiting until then. */
#pragma once

#include "base/base.h"

#include <pthread.h>

/* Retries after 2, 4, 8... seconds. Zeroed means healthy. */
struct backoff {
    uint64_t retry_ns;
    unsigned failures;
};

static inline bool backoff_allows(const struct backoff *backoff, uint64_t now_ns)
{
    return now_ns >= backoff->retry_ns;
}
void backoff_fail(struct backoff *backoff, uint64_t now_ns, uint64_t longest_ns);

/* Whether work last done at `last_ns` (0 for never) is due, with slack for a poll that wakes a little early. */
static inline bool pace_due(uint64_t last_ns, uint64_t period_ns, uint64_t now_ns)
{
    return !last_ns || now_ns + period_ns / 16 >= last_ns + period_ns;
}

/* Waits for a signal, or from `now_ns` to `until_ns` (NEVER for no limit), whichever clock those are on. */
void pace_wait(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t now_ns, uint64_t until_ns);

/* Starts a thread that takes no asynchronous signal. If it cannot, the program ends with a message. */
void thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
