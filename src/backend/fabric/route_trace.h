/* The way from one node to another, as the switches' forwarding tables have it. */
#pragma once

#include "backend/fabric/topology.h"

struct path {
    struct fabric *fabric; /* NULL if none has both nodes */
    uint64_t destination_guid;
    size_t count;
    struct path_hop {
        struct node *node;
        uint8_t port;
    } hops[MAX_HOPS];
    struct source_row report; /* how far it got */
};

/* Follows the focus's route in the first fabric that has both of its ends, reading the tables on the way. */
void path_trace(struct path *path, struct fabric *const *fabrics, size_t count, const struct focus *focus,
                struct mad_limits limits, uint64_t since_ns);
/* Queues the counters of its own ports, for when the whole subnet is not being swept. */
void path_sweep(const struct path *path);
struct section *path_rows(const struct path *path, uint64_t period_ns);
