/*
 * Data that is too slow to read in every sweep. A cursor rolls over the nodes or ports between sweeps, and spends at
 * most a tenth of the MADs that the counters took. What is in focus is read in every sweep, outside that budget.
 */
#pragma once

#include "backend/fabric/topology.h"

/* Describes one kind of slow data. */
struct slow_read {
    table_set tables;           /* the whole subnet is read while any of these is wanted */
    bool per_port;              /* otherwise once for each node */
    uint64_t shortest_cycle_ns; /* from the start of one pass over the subnet to the start of the next */
    /* The most MADs that `queue` would send for this node or port now; 0 skips it. A node's `port` is any one. */
    unsigned (*cost)(const struct fabric *fabric, const struct node *node, unsigned port);
    /* Submits copies of `request` with their kind filled in. Its subject is the node, and its LID and port are set. */
    void (*queue)(struct fabric *fabric, struct mad_request request);
};

void slow_reads_add(struct fabric *fabric, const struct slow_read *kind);
/*
 * Queues what must not wait for the cursor. That is the whole subnet for the tables in `complete`. For the other
 * kinds it is the node in focus, if any, and both ends of the cable at its `port`.
 */
void slow_reads_queue_now(struct fabric *fabric, table_set complete, struct node *focus, unsigned port);
/* Takes MADs that a kind had to send beyond its `cost` out of its later budget. */
void slow_reads_charge(struct fabric *fabric, const struct slow_read *kind, unsigned mads);
/* Spends what the last counter sweep earned. Call it after publishing that sweep, and then run the engine again. */
void slow_reads_roll(struct fabric *fabric, table_set wanted, struct mad_limits limits);
/* The longest that a pass should take if sweeps are `sweep_period_ns` apart. Rows go stale by this period. */
uint64_t slow_reads_period(const struct fabric *fabric, const struct slow_read *kind, uint64_t sweep_period_ns);
