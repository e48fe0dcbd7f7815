/* Looks for changes that no counter reveals, a few ports at a time, within a small budget of SMPs. */
#pragma once

#include "backend/fabric/topology.h"

/* Queues as many checks as the budget for `seconds` allows. */
void routine_checks_queue(struct fabric *fabric, double seconds);
/* The SMPs that reading a node as a whole costs. */
unsigned routine_checks_node_cost(const struct fabric *fabric, const struct node *node);
