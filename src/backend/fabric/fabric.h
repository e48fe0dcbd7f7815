/* A view of the subnet from one local port: opening it, keeping it fresh, and turning it into rows. */
#pragma once

#include "backend/fabric/topology.h"

/* NULL, with `*error` set, if the port cannot be opened. */
struct fabric *fabric_open(struct device *device, const struct port_facts *local, enum fabric_scope scope, int *error);
/* Accepts NULL. */
void fabric_close(struct fabric *fabric);

/* Tells it the state of the local port, before each of the calls below. */
void fabric_set_local(struct fabric *fabric, const struct port_facts *local);
/* Goes on with the first walk, within the limits. Returns whether that is complete. */
bool fabric_discover(struct fabric *fabric, struct mad_limits limits);
/* Queues one round of following changes and, if asked, of reading counters. */
void fabric_queue_round(struct fabric *fabric, bool counters);
/*
 * Queues what a round's counters leave open: whether a link that failed is still down, why a port drops packets, and
 * where waiting traffic is going. Returns whether any reasons for drops are asked for.
 */
bool fabric_queue_questions(struct fabric *fabric);
/* Runs what is queued, and brings routes up to date. */
void fabric_run(struct fabric *fabric, struct mad_limits limits);
/* Whether a local port is cabled into this fabric. */
bool fabric_includes(const struct fabric *fabric, const struct device *device, uint32_t port);

/* `period_ns` is the time until the next sweep. */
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
