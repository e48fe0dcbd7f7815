/* Switches' linear forwarding tables (LFTs), read block by block for route traces and congestion analysis. */
#pragma once

#include "backend/fabric/topology.h"

/* Queues the reading of the block that holds a LID, unless it was read after `since_ns`. Returns whether it did. */
bool forwarding_read(struct fabric *fabric, struct node *node, uint16_t lid, uint64_t since_ns);
/* The port by which a switch sends packets for a LID; NO_PORT if it drops them; -1 if that has not been read. */
int forwarding_port(const struct node *node, uint16_t lid);

/* Queues the LFTs that show which busy port downstream a stalled port feeds. Returns the number of blocks. */
unsigned forwarding_read_for_wait(struct fabric *fabric, struct node *node, const struct port *port, uint64_t now_ns);
/* Reads the LFTs of the switches that the routes between these LIDs pass through, one tier after another. */
void forwarding_read_routes(struct fabric *fabric, const struct lid_set *lids, struct mad_limits limits);
/* Adds the tables that are whole and recent. */
void forwarding_add_rows(const struct fabric *fabric, struct section *rows, uint64_t now_ns);
