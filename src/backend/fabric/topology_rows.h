/* Turns a subnet's topology and counters into table rows. `period_ns` is the time until the next sweep. */
#pragma once

#include "backend/fabric/topology.h"

/* A row is stale at once if it was never read, or if its node does not answer. */
void topology_rows_stamp(struct row *row, const struct node *node, uint64_t read_ns, uint64_t period_ns);
void topology_rows_add_ports(const struct fabric *fabric, struct section *ports, uint64_t period_ns);
void topology_rows_add_nodes(const struct fabric *fabric, struct section *nodes, uint64_t period_ns);
void topology_rows_add_dead_ends(const struct fabric *fabric, struct section *dead_ends, uint64_t period_ns);

/* Where to put what has been read on demand since `since_ns`. */
struct detail_rows {
    struct section *nodes, *vls, *discards;
    uint64_t since_ns, period_ns;
    table_set rolling; /* tables of slow reads whose older rows are kept too */
};
void topology_rows_add_details(const struct fabric *fabric, const struct detail_rows *rows);
void topology_rows_stamp_port(struct row *row, const struct fabric *fabric, const struct node *node, unsigned number,
                              uint64_t period_ns);
