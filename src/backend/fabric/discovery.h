/* Discovers nodes and cables with directed-route SMPs. These functions only queue requests; mad_run sends them. */
#pragma once

#include "backend/fabric/topology.h"

/* Walks the scope by directed routes, or falls back to the SA if SMPs get no answer. */
void discovery_start(struct fabric *fabric);
enum probe {
    PROBE_IF_NEW,
    PROBE_TO_CONFIRM,       /* also if the cable is only assumed */
    PROBE_TO_CONFIRM_LATER, /* likewise, but mad_run does not wait for it */
    PROBE_IDENTITY,         /* reads a known node's name and LID again */
    PROBE_WHOLE,            /* and its ports too */
};
/* Identifies what is behind a port. */
void discovery_probe(struct fabric *fabric, struct node *from, unsigned number, enum probe probe);
void discovery_read_description(struct fabric *fabric, struct node *node);
/* Reads the state of a port of a switch, or of our own, and follows it up if that has changed. */
void discovery_check_port(struct fabric *fabric, struct node *node, unsigned number);
/* While discovery uses the SA, occasionally sends one SMP, and returns to directed routes if it is answered. */
void discovery_try_smps_again(struct fabric *fabric, uint64_t now_ns);
/* Checks whether a port still has its LID. Until the reply comes, the node's counters are withheld. */
void discovery_confirm_lid(struct fabric *fabric, struct node *node, unsigned number);
