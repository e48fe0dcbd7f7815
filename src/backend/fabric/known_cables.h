/*
 * Shortens the discovery of a subnet with the cables that the last check saw. Every switch, LID and cable is still
 * confirmed on the wire. Only what follows from an unchanged cable is taken from memory: the state of its other end,
 * and the name of its host. Anything that differs is discovered as usual.
 */
#pragma once

#include "backend/fabric/topology.h"

/* If a switch's port led to a host, queues the one SMP that confirms it, and returns true. */
bool known_cables_ask_host(struct fabric *fabric, struct node *node, unsigned number);
/* Connects a port that was just read to the switch that it led to, if that has been found. Returns whether it did. */
bool known_cables_assume(struct fabric *fabric, struct node *node, unsigned number);
/* Does the same for the ports that led to a switch that was just found. */
void known_cables_assume_towards(struct fabric *fabric, struct node *node);

/* Queues an SMP through each assumed cable. These travel while the counters are read, when no other SMPs do. */
void known_cables_start_confirming(struct fabric *fabric);
/* Call it after the counters were read. It waits for those SMPs, and discovers and reads whatever has changed. */
void known_cables_finish_confirming(struct fabric *fabric, struct mad_limits limits);
