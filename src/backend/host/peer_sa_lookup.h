/* Asks the SA which node has a peer's LID. That needs no sweep of the fabric. */
#pragma once

#include "backend/device/device_thread_pool.h"
#include "base/hash_map.h"

/* What the SA said about the peers of one device's QPs. Zeroed means empty. */
struct peer_lookup {
    LIST(struct lid_name {
        const char *description; /* NULL if the SA did not tell */
        uint64_t asked_ns;
    })
    names;
    struct map by_port_and_lid;
    struct backoff backoff;
};

/* Names the peers of the task's QPs. It asks about a bounded number of new LIDs, and only where that is permitted. */
void peer_lookup_run(struct peer_lookup *lookup, struct device_task *task, struct section *qps);
void peer_lookup_free(void *lookup);
