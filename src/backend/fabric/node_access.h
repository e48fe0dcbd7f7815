/* Which nodes' counters we may not read. Asking them would raise a security trap, and must not pass for silence. */
#pragma once

#include "backend/fabric/topology.h"

/* Queues what tells a limited member which switches it may talk to. Returns whether it queued anything. */
bool node_access_query_membership(struct fabric *fabric);
/* Gives each node the contact NODE_NOT_PERMITTED, or takes it away. */
void node_access_apply(struct fabric *fabric);
/* Tells it that a request for a node's counters was answered, or was not. */
void node_access_note_counters(struct fabric *fabric, struct node *node, bool answered);
/* What is barred in this view and what would lift that, as a sentence; NULL if nothing is. */
const char *node_access_reason(const struct fabric *fabric);
