/* The local ports through which a subnet can be queried. */
#pragma once

#include "backend/device/inventory.h"

/* "mlx5_0/1" */
const char *local_port_name(const struct device *device, uint32_t port);

struct local_port {
    struct device *device;
    struct port_status status;
};
struct local_ports {
    struct device_list devices;
    LIST(struct local_port) ports;
};
/*
 * Lists the InfiniBand ports that may send MADs, up or not. If none is up, the poll's report says why. It also probes
 * what each may send, which can take seconds.
 */
void local_ports_list(struct source_poll *poll, uint64_t max_age_ns, struct local_ports *list);
const struct local_port *local_ports_find(const struct local_ports *list, const struct device *device, uint32_t number);
void local_ports_free(struct local_ports *list);
