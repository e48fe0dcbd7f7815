#include "ui/rails.h"

#include "model/host_rows.h"

#include <ctype.h>
#include <string.h>

const char *rail_of_adapter(const char *description)
{
    const char *space = description ? strrchr(description, ' ') : NULL;
    return space && isdigit((unsigned char)space[strlen(space) - 1]) ? space + 1 : NULL;
}

static bool same_rail(const char *first, const char *second)
{
    return first && second && strcmp(first, second) == 0;
}

/* This is the Boyer-Moore majority vote. */
const char *rail_of_switch(const struct section *ports, const struct fabric_port_row *first)
{
    const struct fabric_port_row *end = section_row(ports, ports->count);
    const char *candidate = NULL;
    int lead = 0, hosts = 0;

    for (const struct fabric_port_row *port = first; port < end && port->guid == first->guid; port++) {
        const char *rail = port->peer_type == NODE_CA ? rail_of_adapter(port->peer_node) : NULL;
        if (!rail)
            continue;
        candidate = lead ? candidate : rail;
        lead += same_rail(rail, candidate) ? 1 : -1;
        hosts++;
    }
    return 2 * lead > hosts ? candidate : NULL;
}

const struct fabric_port_row *first_port_of_node(const struct section *ports, uint64_t guid)
{
    SECTION_EACH (const struct fabric_port_row, port, ports)
        if (port->guid == guid)
            return port;
    return NULL;
}

uint64_t rail_source_for(const struct section *devices, const struct section *fabric_ports, uint64_t target)
{
    enum closeness { UNRELATED, SAME_RAIL, SAME_SWITCH, SAME_NODE } best = UNRELATED;
    const struct fabric_port_row *far = first_port_of_node(fabric_ports, target);
    uint64_t source = 0;

    if (!far)
        return 0;
    bool is_switch = far->type == NODE_SWITCH;
    const char *rail = is_switch ? rail_of_switch(fabric_ports, far) : rail_of_adapter(far->node);
    SECTION_EACH (const struct device_row, device, devices) {
        const struct fabric_port_row *own = first_port_of_node(fabric_ports, device->guid);
        if (!own || own->subnet != far->subnet || own->link.state == PORT_DOWN)
            continue;
        enum closeness closeness = own->guid == target                                       ? SAME_NODE
                                   : own->peer_guid == (is_switch ? target : far->peer_guid) ? SAME_SWITCH
                                   : same_rail(rail_of_adapter(own->node), rail)             ? SAME_RAIL
                                                                                             : UNRELATED;
        /* Where several adapters share the switch, the rail decides among them. */
        if (closeness > best || (closeness == best && same_rail(rail_of_adapter(own->node), rail))) {
            best = closeness;
            source = own->guid;
        }
    }
    return source;
}
