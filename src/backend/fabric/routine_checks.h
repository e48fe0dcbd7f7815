/* The routine checks of a fabric in which nothing seems to have changed. They share one small allowance of SMPs. */
#pragma once

#include "backend/fabric/topology.h"

/* Queues what `seconds` have earned. */
void routine_checks_queue(struct fabric *fabric, double seconds);
/* The SMPs that reading a node as a whole costs. */
unsigned routine_checks_node_cost(const struct fabric *fabric, const struct node *node);
