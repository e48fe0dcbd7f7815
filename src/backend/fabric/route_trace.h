/* Traces the route from one node to another through the switches' forwarding tables. */
#pragma once

#include "backend/fabric/topology.h"

struct route_trace {
    struct fabric *fabric; /* NULL if none has both nodes */
    uint64_t destination_guid;
    size_t count;
    struct route_hop {
        struct node *node;
        uint8_t port;
    } hops[MAX_HOPS];
    struct source_row report; /* why the trace stopped, if it did */
};

/* Follows a route in the first fabric that has both of its ends, reading the tables on the way. */
void route_trace_follow(struct route_trace *trace, struct fabric *const *fabrics, size_t count,
                        const struct route_ends *ends, struct mad_limits limits, uint64_t since_ns);
/* Queues the counters of the ports on the routes, for when the whole subnet is not being swept. */
void route_traces_queue_counters(const struct route_trace *traces, size_t count);
void route_trace_add_rows(const struct route_trace *trace, uint32_t number, struct section *rows, uint64_t period_ns);
