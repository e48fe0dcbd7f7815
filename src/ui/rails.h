/* Rails. In a rail-optimised fabric, the adapters of one name on every host share a set of leaf switches. */
#pragma once

#include "model/fabric_rows.h"

/* "mlx5_1" for the node description "gpu-104 mlx5_1"; NULL if it does not end in an adapter's name. */
const char *rail_of_adapter(const char *description);
/* The rail that most hosts on a switch have, or NULL. `first` is the switch's first row in `ports`. */
const char *rail_of_switch(const struct section *ports, const struct fabric_port_row *first);
/*
 * The GUID of the adapter of this host from which traffic to a node would leave: the node itself, else one on the
 * same switch, else one on the same rail. 0 if no adapter suits better than another.
 */
uint64_t rail_source_for(const struct section *devices, const struct section *fabric_ports, uint64_t target);
/* The first row of a node in a table of fabric ports; NULL if it has none. */
const struct fabric_port_row *first_port_of_node(const struct section *ports, uint64_t guid);
