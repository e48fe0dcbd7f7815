/* Says who owns each object, and adds up what each process and each job holds. */
#pragma once

#include "backend/host/crew.h"
#include "base/map.h"

/* Which process each thread's number stood for, the last time that owners were looked up. Zeroed means empty. */
struct owner_history {
    uint64_t resolved_ns;
    struct map by_thread;
    LIST(struct tenancy {
        uint64_t started_ticks;
        uint64_t former_ns; /* what was read until then belongs to an earlier holder of the number */
    })
    tenancies;
};
void owner_history_free(struct owner_history *history);

/* Completes the object tables that the crew has joined, and makes those of processes and jobs if they are wanted. */
void owners_resolve(struct owner_history *history, const struct crew *crew, const struct poll *poll,
                    struct section *joined[TABLE_COUNT]);
