#include "backend/fabric/own_cable.h"

#include "backend/fabric/fabric_refresh.h"
#include "backend/fabric/port_registers.h"
#include "backend/fabric/register_access.h"
#include "base/text.h"

void own_cable_read(struct fabric *fabric, enum phy_depth depth)
{
    fabric->registers.poll_ns = NEVER;
    port_registers_queue_cable(fabric, fabric_self(fabric), fabric->local.number, depth);
    fabric_run(fabric, (struct mad_limits){ .send_until_ns = NEVER });
}

struct own_cable own_cable_result(const struct fabric *fabric, uint64_t period_ns)
{
    const struct port *port = node_port(fabric_self(fabric), fabric->local.number);
    const char *device = name_of(fabric->device->listing.name);
    struct own_cable cable = { .denial = register_access_denial(fabric) };

    cable.has_near = port_registers_result(fabric, fabric_self(fabric), fabric->local.number, period_ns, &cable.near);
    cable.has_far = port->peer && port_registers_result(fabric, port->peer, port->peer_port, period_ns, &cable.far);
    cable.near.row.device = cable.far.row.device = device;
    cable.near.row.subnet = NULL;
    return cable;
}
