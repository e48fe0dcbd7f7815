/* The GID and P_Key tables of a port. */
#pragma once

#include "backend/host/crew.h"

void addresses_add_gids(struct job *job, const struct port_facts *port);
void addresses_add_pkeys(struct job *job, const struct port_facts *port);
