/* Finds the process and job that own each object, and adds up what each of them holds. */
#pragma once

#include "backend/device/device_thread_pool.h"
#include "base/hash_map.h"

#define OWNER_TABLES (TABLE(PROCESSES) | TABLE(JOBS) | TABLE(UNACCOUNTED))

/* The process that each thread id belonged to at the last lookup, to detect reused ids. Zeroed means empty. */
struct owner_history {
    uint64_t resolved_ns;
    struct map by_thread;
    LIST(struct pid_use {
        uint64_t started_ticks;
        uint64_t former_ns; /* objects read up to this time belong to an earlier process with this id */
    })
    pid_uses;
};
void owner_history_free(struct owner_history *history);

/* Fills in the owners in the joined object tables, and builds the processes table if wanted. */
void owners_resolve(struct owner_history *history, const struct device_pool *pool, const struct source_poll *poll,
                    struct section *joined[TABLE_COUNT]);
