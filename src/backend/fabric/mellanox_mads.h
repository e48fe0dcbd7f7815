/* Mellanox's vendor class. Other vendors may give the class another meaning, so nothing here goes to their nodes. */
#pragma once

#include "backend/fabric/slow_reads.h"

bool mellanox_is_is3(const struct node *node);
/* Queues the reading of PortXmitWait from an IS3 switch's registers; does nothing for any other node. */
void mellanox_read_is3_wait(struct fabric *fabric, struct node *node);
/* The register slot that we take to belong to a port of an IS3. */
unsigned mellanox_is3_slot(unsigned port);
/* Fills a node's `details`. */
extern const struct slow_read mellanox_general_info;
/* A fabric with an M_Key usually has a VS_Key too, and testing for that would raise a security trap. */
bool mellanox_details_are_permitted(const struct fabric *fabric);
