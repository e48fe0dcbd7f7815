#include "analysis/cables/cable_readings.h"

const struct phy_row *phy_of_fabric_port(const struct snapshot *snapshot, uint64_t guid, uint32_t port)
{
    const struct phy_row *row = phy_find(snapshot->sections[TABLE_FABRIC_PHY], guid, port);

    row = row ? row : phy_find(snapshot->sections[TABLE_PEER_PHY], guid, port);
    return row ? row : phy_find(snapshot->sections[TABLE_PHY], guid, port);
}

static const struct fabric_port_row *swept_port(const struct snapshot *snapshot, uint64_t guid, uint32_t port)
{
    const struct fabric_port_row *row = fabric_port_find(snapshot->sections[TABLE_FABRIC_PORTS], guid, port);
    return row ? row : fabric_port_find(snapshot->sections[TABLE_SWITCH_PORTS], guid, port);
}

static struct end_readings fabric_end(const struct snapshot *snapshot, uint64_t guid, uint32_t port, const char *node)
{
    const struct fabric_port_row *row = guid ? swept_port(snapshot, guid, port) : NULL;
    struct end_readings end = { .guid = guid, .port = port, .link = row ? &row->link : NULL };

    end.phy = phy_of_fabric_port(snapshot, guid, port);
    end.node = row ? row->node : end.phy && end.phy->node ? end.phy->node : node;
    end.name_shared = row && row->name_shared;
    SECTION_EACH (const struct device_row, device, snapshot->sections[TABLE_DEVICES])
        end.device = guid && device->guid == guid ? device->name : end.device;
    return end;
}

struct cable_readings cable_at_fabric_port(const struct snapshot *snapshot, uint64_t guid, uint32_t port)
{
    const struct fabric_port_row *row = swept_port(snapshot, guid, port);
    struct cable_readings cable = { { fabric_end(snapshot, guid, port, NULL) } };
    const struct phy_row *phy = cable.ends[0].phy;

    if (row)
        cable.ends[1] = fabric_end(snapshot, row->peer_guid, row->peer_port, row->peer_node);
    else if (phy)
        cable.ends[1] = fabric_end(snapshot, phy->peer_guid, phy->peer_port, phy->peer_node);
    return cable;
}

struct cable_readings cable_at_local_port(const struct snapshot *snapshot, const struct port_row *port,
                                          const char *netdev)
{
    const struct device_row *device = device_find(snapshot->sections[TABLE_DEVICES], port->device);
    struct end_readings near = { .device = port->device, .port = port->port, .link = &port->link };

    near.guid = device ? device->guid : 0;
    SECTION_EACH (const struct phy_row, row, snapshot->sections[TABLE_PHY])
        if (!near.phy && row->device == port->device && row->port == port->port && (!netdev || row->netdev == netdev))
            near.phy = row;
    const struct phy_row *swept = phy_find(snapshot->sections[TABLE_FABRIC_PHY], near.guid, port->port);
    near.phy = swept && !(near.phy && near.phy->source) ? swept : near.phy;
    return (struct cable_readings){ { near, fabric_end(snapshot, port->peer_guid, port->peer_port, port->peer_node) } };
}

struct words end_readings_name(const struct end_readings *end)
{
    if (end->device && end->phy && !end->phy->subnet)
        return phy_end_words(end->phy, false);
    if (!end->port)
        return words_of("the far end");
    return words_of("%s/%u",
                    end->device && !end->node ? end->device : node_label(end->node, end->guid, end->name_shared),
                    end->port);
}

bool finding_is_about_cable(const struct finding_row *finding, const struct cable_readings *cable)
{
    const struct subject *subject = &finding->subject;

    for (const struct end_readings *end = cable->ends; end < cable->ends + 2; end++)
        if (end->port && subject->port == end->port &&
            ((end->guid && subject->guid == end->guid) || (end->device && subject->device == end->device)))
            return true;
    return false;
}

struct subject cable_subject(const struct cable_readings *cable, unsigned end)
{
    const struct end_readings *near = &cable->ends[end], *far = &cable->ends[1 - end];

    return (struct subject){ .device = near->device,
                             .node = near->node,
                             .guid = near->node ? near->guid : 0,
                             .port = near->port,
                             .peer_node = far->node,
                             .peer_port = (uint8_t)far->port };
}
