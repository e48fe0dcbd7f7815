/* Discovers nodes and cables with directed-route SMPs. These functions only queue requests; mad_run sends them. */
#pragma once

#include "backend/fabric/topology.h"

/* Walks the scope by directed routes, or falls back to the SA if SMPs get no answer. */
void discovery_start(struct fabric *fabric);
/* How much of a node that is already known is read again. */
enum probe { PROBE_IF_NEW, PROBE_IDENTITY, PROBE_WHOLE };
/* Identifies what is behind a port. */
void discovery_probe(struct fabric *fabric, struct node *from, unsigned number, enum probe probe);
/* Reads the state of a port of a switch, or of our own, and follows it up if that has changed. */
void discovery_check_port(struct fabric *fabric, struct node *node, unsigned number);
/* While discovery uses the SA, occasionally sends one SMP, and returns to directed routes if it is answered. */
void discovery_try_smps_again(struct fabric *fabric, uint64_t now_ns);
/* Checks whether a port still has its LID. Until the reply comes, the node's counters are withheld. */
void discovery_confirm_lid(struct fabric *fabric, struct node *node, unsigned number);
