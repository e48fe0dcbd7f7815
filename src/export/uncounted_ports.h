/* Finds the rows that describe ports that are not counted, such as virtual functions and representors. */
#pragma once

#include "base/hash_map.h"
#include "model/snapshot.h"

struct uncounted_ports {
    struct map ports;   /* by device and port number */
    struct map devices; /* by device: whether none of its ports is counted */
    const struct field *device_fields[TABLE_COUNT], *port_fields[TABLE_COUNT];
};

struct uncounted_ports uncounted_ports_of(const struct snapshot *snapshot);
/* Whether the row describes such a port, or a device that has only such ports. A finding about one does not. */
bool uncounted_ports_have(const struct uncounted_ports *uncounted, enum table_id table, const void *row);
void uncounted_ports_free(struct uncounted_ports *uncounted);
