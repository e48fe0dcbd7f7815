/* What is known of a subnet, as rows. `period_ns` is always the time until the next sweep. */
#pragma once

#include "backend/fabric/topology.h"

/* A row is stale at once if it was never read, or its node does not answer. */
void fabric_stamp(struct row *row, const struct node *node, uint64_t read_ns, uint64_t period_ns);
void fabric_add_port_rows(const struct fabric *fabric, struct section *ports, uint64_t period_ns);
void fabric_add_node_rows(const struct fabric *fabric, struct section *nodes, uint64_t period_ns);
void fabric_add_dead_end_rows(const struct fabric *fabric, struct section *dead_ends, uint64_t period_ns);

/* Where to put what has been read on demand since `since_ns`. */
struct detail_rows {
    struct section *nodes, *vls, *discards;
    uint64_t since_ns, period_ns;
};
void fabric_add_detail_rows(const struct fabric *fabric, const struct detail_rows *rows);
void fabric_stamp_port(struct row *row, const struct fabric *fabric, const struct node *node, unsigned number,
                       uint64_t period_ns);
