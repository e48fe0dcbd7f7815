/* Keeps the topology current without a new discovery. Counters point to suspects, and routine checks find the rest. */
#pragma once

#include "backend/fabric/topology.h"

/* Queues a few SMPs or SA queries for whatever is most likely to have changed. */
void topology_changes_follow(struct fabric *fabric, uint64_t now_ns);
