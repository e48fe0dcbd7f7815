/* A view of the subnet from one local port: opening it, and keeping it fresh. */
#pragma once

#include "backend/fabric/topology.h"
#include "backend/mad/local_ports.h"

/* NULL, with `*error` set, if the port cannot be opened. */
struct fabric *fabric_open(struct device *device, const struct port_status *local, enum fabric_scope scope, int *error);
/* Accepts NULL. */
void fabric_close(struct fabric *fabric);

/* Tells it the state of the local port, whose permit must be settled, before each of the calls below. */
void fabric_set_local(struct fabric *fabric, const struct port_status *local);
/* Goes on with the first walk, within the limits. Returns whether that is complete. */
bool fabric_discover(struct fabric *fabric, struct mad_limits limits);
/* Queues one round of following changes and, if asked, of reading counters. */
void fabric_queue_sweep(struct fabric *fabric, bool counters);
/*
 * Queues what a round's counters leave open: whether a link that failed is still down, why a port drops packets, and
 * where waiting traffic is going. Returns whether any reasons for drops are asked for.
 */
bool fabric_queue_follow_ups(struct fabric *fabric);
/* Runs what is queued, and brings routes up to date. */
void fabric_run(struct fabric *fabric, struct mad_limits limits);
/* Whether a local port is cabled into this fabric. */
bool fabric_includes(const struct fabric *fabric, const struct local_port *local);
