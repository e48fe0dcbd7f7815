/* Says who owns each object, and adds up what each process and each job holds. */
#pragma once

#include "backend/device/device_pool.h"
#include "base/hash_map.h"

/* Which process each thread's number stood for, the last time that owners were looked up. Zeroed means empty. */
struct owner_history {
    uint64_t resolved_ns;
    struct map by_thread;
    LIST(struct pid_use {
        uint64_t started_ticks;
        uint64_t former_ns; /* what was read until then belongs to an earlier holder of the number */
    })
    pid_uses;
};
void owner_history_free(struct owner_history *history);

/* Completes the object tables that the crew has joined, and makes those of processes and jobs if they are wanted. */
void owners_resolve(struct owner_history *history, const struct device_pool *pool, const struct source_poll *poll,
                    struct section *joined[TABLE_COUNT]);
