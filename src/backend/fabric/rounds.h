/* The routine checks of a fabric in which nothing seems to have changed. They share one small allowance of SMPs. */
#pragma once

#include "backend/fabric/topology.h"

/* Queues what `seconds` have earned. */
void rounds_queue(struct fabric *fabric, double seconds);
/* The SMPs that reading a node as a whole costs. */
unsigned rounds_node_cost(const struct fabric *fabric, const struct node *node);
