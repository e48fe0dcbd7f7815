/* Opens a subnet through one local port, discovers it, and keeps its topology and counters up to date. */
#pragma once

#include "backend/fabric/topology.h"
#include "backend/mad/local_ports.h"

/* NULL, with `*error` set, if the port cannot be opened. */
struct fabric *fabric_open(struct device *device, const struct port_status *local, enum fabric_scope scope, int *error);
/* Accepts NULL. */
void fabric_close(struct fabric *fabric);

/* Passes on the local port's state. Call it before each of the functions below, after probing the port's access. */
void fabric_set_local(struct fabric *fabric, const struct port_status *local);
/* Continues the first discovery, within the limits. Returns whether that is complete. */
bool fabric_discover(struct fabric *fabric, struct mad_limits limits);
/* Queues the checks for topology changes and, if `counters`, a read of all counters. */
void fabric_queue_sweep(struct fabric *fabric, bool counters);
/*
 * Queues what the last counters call for: the state of links that went down, the reasons for discards, and the
 * forwarding tables around stalled ports. Returns whether it queued any reasons for discards.
 */
bool fabric_queue_follow_ups(struct fabric *fabric);
/* Runs what is queued, and brings routes up to date. */
void fabric_run(struct fabric *fabric, struct mad_limits limits);
/* Whether a local port is cabled into this fabric. */
bool fabric_includes(const struct fabric *fabric, const struct local_port *local);
