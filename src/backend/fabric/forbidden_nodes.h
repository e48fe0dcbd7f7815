/* Which nodes' counters we may not read. Asking would raise a security trap, and make the node look dead. */
#pragma once

#include "backend/fabric/topology.h"

/* On a limited member, queues queries for the switches' P_Key membership. Returns whether it queued any. */
bool node_access_query_membership(struct fabric *fabric);
/* Sets or clears NODE_NOT_PERMITTED on every node. */
void node_access_apply(struct fabric *fabric);
/* Records whether a request for counters was answered, in order to detect a PM_Key. */
void node_access_note_counters(struct fabric *fabric, struct node *node, bool answered);
/* A sentence that says what is not permitted and how to permit it; NULL if everything is. */
const char *node_access_reason(const struct fabric *fabric);
