/* Small snapshots of many hosts, for the tests and the benchmark of the cluster stage. */
#pragma once

#include "base/text.h"
#include "model/host_rows.h"

/* The host "gpuN", which sends `gbps` over 8 ports. Each has its own monotonic clock. A negative rate makes it stale.
 */
static inline struct snapshot sending_host(size_t number, unsigned second, double gbps)
{
    struct section *ports = section_create(TABLE_PORTS, 8);
    struct snapshot snapshot = { .at.now_ns = (1000 * (number + 1) + second) * SECOND,
                                 .wall_ns = (1800000000 + second) * SECOND,
                                 .sections[TABLE_PORTS] = ports };
    char name[32];

    snapshot.host = name_of(FORMAT(name, "gpu%zu", number));
    for (unsigned i = 0; i < 8; i++) {
        struct port_row *port = section_add(ports);
        *port =
            (struct port_row){ .device = name_of(FORMAT(name, "mlx5_%u", i)), .port = 1, .link.state = PORT_ACTIVE };
        row_stamp(&port->head, snapshot.at.now_ns - (gbps < 0 ? 100 * SECOND : 0), SECOND);
        port->link.counters[TX_BYTES] =
            (struct counter){ .known = true, .has_rate = true, .raw_per_s = (float)(MAX(gbps, -gbps) * 1e9 / 8 / 8) };
    }
    return snapshot;
}
