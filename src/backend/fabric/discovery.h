/* Finding nodes and cables, and following changes. These only queue requests; running the engine does the work. */
#pragma once

#include "backend/fabric/topology.h"

/* Walks the scope by directed routes, or asks the SA if SMPs turn out to be barred. */
void discovery_start(struct fabric *fabric);
/* How much of a node that is already known is read again. */
enum probe { PROBE_IF_NEW, PROBE_IDENTITY, PROBE_WHOLE };
/* Identifies what is behind a port. */
void discovery_probe(struct fabric *fabric, struct node *from, unsigned number, enum probe probe);
/* Reads the state of a port of a switch, or of our own, and follows it up if that has changed. */
void discovery_check_port(struct fabric *fabric, struct node *node, unsigned number);
/* Where the SA is in use: sends one SMP if that is due, and goes back to directed routes if it is answered. */
void discovery_try_smps_again(struct fabric *fabric, uint64_t now_ns);
/* Finds out whether a port still has its LID. Until then its node is doubted. */
void discovery_confirm_lid(struct fabric *fabric, struct node *node, unsigned number);
