/* Registers address a switch's ports by local number, which need not be the InfiniBand one. PLIB tells which is which.
 */
#pragma once

#include "backend/fabric/register_access.h"

/* 0 if it is not known yet. */
unsigned local_port_of(const struct node *node, unsigned number);
/* False if the switch cannot tell, or a recent search of all its local ports did not find this one. */
bool local_port_can_be_found(const struct fabric *fabric, const struct node *node, unsigned number);
/* Searches for the request's port. Later calls port_registers_resume, whether or not it was found. */
void local_port_find(struct fabric *fabric, struct mad_request request);
