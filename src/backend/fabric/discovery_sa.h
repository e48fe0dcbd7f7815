/* Discovery without SMPs: the SA's link records, then the nodes that they name, then those nodes' ports. */
#pragma once

#include "backend/fabric/topology.h"

/* Queues the queries for everything in scope. */
void discovery_sa_read(struct fabric *fabric);
/* Queues a query for the state of one node's ports. */
void discovery_sa_read_ports(struct fabric *fabric, const struct node *node);
