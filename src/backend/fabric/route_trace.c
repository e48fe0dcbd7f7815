#include "backend/fabric/route_trace.h"

#include "backend/fabric/counter_sweep.h"
#include "backend/fabric/forwarding_tables.h"
#include "backend/fabric/topology_rows.h"

/* A node, and for an adapter the port that is meant. */
struct place {
    struct node *node;
    unsigned port;
};

static const char *label_of(const struct node *node)
{
    return node_label(node->name, node->guid, node->name_shared);
}

/* By GUID, by LID or by both; with neither, our own port. Of an adapter's ports, one that is up is preferred. */
static struct place find_place(const struct fabric *fabric, uint64_t guid, uint16_t lid)
{
    struct place found = { 0 };
    struct place own = { fabric_self(fabric), fabric->local.number };

    if (!guid && !lid)
        return own;
    LIST_EACH (node, fabric->nodes) {
        for (unsigned number = 1; (!guid || (*node)->guid == guid) && number <= (*node)->port_count; number++) {
            if (!node_port(*node, number)->peer || (lid && port_lid(*node, number) != lid))
                continue;
            found = (struct place){ *node, number };
            if (port_is_up(node_port(*node, number)))
                return found;
        }
    }
    /* The SA may hide our own cable. */
    return !found.node && (guid ? guid == own.node->guid : lid == fabric->local.lid) ? own : found;
}

/* The port by which packets for `lid` leave a switch, or 0 with the reason in the report. */
static unsigned exit_of(struct path *path, struct node *node, uint16_t lid, struct mad_limits limits, uint64_t since_ns)
{
    if (forwarding_read(path->fabric, node, lid, since_ns))
        mad_run(path->fabric->engine, limits);
    int port = forwarding_port(node, lid);
    if (port < 0)
        source_say(&path->report, path->fabric->uses_sa ? SOURCE_DENIED : SOURCE_UNAVAILABLE,
                   path->fabric->uses_sa ? "SMPs are barred, and the SA does not give the forwarding table of %s"
                                         : "%s does not give its forwarding table",
                   label_of(node));
    else if (!node_has_port(node, (unsigned)port))
        source_say(&path->report, SOURCE_UNAVAILABLE, "%s has no route to LID %u", label_of(node), lid);
    return path->report.status == SOURCE_OK ? (unsigned)port : 0;
}

static void walk(struct path *path, struct place at, struct place to, struct mad_limits limits, uint64_t since_ns)
{
    uint16_t lid = port_lid(to.node, to.port);

    if (!lid)
        source_say(&path->report, SOURCE_UNAVAILABLE, "%s has no LID", label_of(to.node));
    while (lid && (at.node != to.node || port_lid(at.node, at.port) != lid)) {
        if (path->count == MAX_HOPS || (path->count && at.node->type != NODE_SWITCH)) {
            source_say(&path->report, SOURCE_UNAVAILABLE, "the route to LID %u %s %s", lid,
                       path->count == MAX_HOPS ? "loops through" : "wrongly ends at", label_of(at.node));
            return;
        }
        unsigned number = at.node->type == NODE_SWITCH ? exit_of(path, at.node, lid, limits, since_ns) : at.port;
        if (!number)
            return;
        const struct port *port = node_port(at.node, number);
        if (port->peer)
            path->hops[path->count++] = (struct path_hop){ at.node, (uint8_t)number };
        if (!port->peer && port->link.state != PORT_DOWN && path->fabric->uses_sa) {
            source_say(&path->report, SOURCE_DENIED,
                       "the SA does not list the cable at port %u of %s; a full member can see it", number,
                       label_of(at.node));
            return;
        }
        if (!port->peer || !port_is_up(port)) {
            source_say(&path->report, SOURCE_UNAVAILABLE, "the route leaves %s by port %u, which is down",
                       label_of(at.node), number);
            return;
        }
        at = (struct place){ port->peer, port->peer_port };
    }
}

void path_trace(struct path *path, struct fabric *const *fabrics, size_t count, const struct focus *focus,
                struct mad_limits limits, uint64_t since_ns)
{
    *path = (struct path){ .report = { .name = "route", .tables = TABLE(HOPS) } };
    if (!focus->route_to && !focus->route_to_lid) {
        source_say(&path->report, SOURCE_UNAVAILABLE, "no route was named; use rdmatop route FROM TO");
        return;
    }
    source_say(&path->report, SOURCE_UNAVAILABLE, "no subnet in view has both of those nodes");
    for (size_t i = 0; i < count && !path->fabric; i++) {
        struct place from = find_place(fabrics[i], focus->route_from, focus->route_from_lid);
        struct place to = find_place(fabrics[i], focus->route_to, focus->route_to_lid);
        if (from.node && to.node) {
            path->fabric = fabrics[i];
            path->destination_guid = to.node->guid;
            source_say(&path->report, SOURCE_OK, ROUTE_CAVEAT);
            walk(path, from, to, limits, since_ns);
        }
    }
}

void path_sweep(const struct path *path)
{
    for (const struct path_hop *hop = path->hops; hop < path->hops + path->count; hop++) {
        const struct port *port = node_port(hop->node, hop->port);
        sweep_port(path->fabric, hop->node, hop->port);
        if (port->peer)
            sweep_port(path->fabric, port->peer, port->peer_port);
    }
}

struct section *path_rows(const struct path *path, uint64_t period_ns)
{
    struct section *rows = section_create(TABLE_HOPS, path->count);

    for (const struct path_hop *hop = path->hops; hop < path->hops + path->count; hop++) {
        const struct port *port = node_port(hop->node, hop->port);
        /* It may have been recabled during the sweep. */
        if (!port->peer)
            break;
        struct link far = node_link(port->peer, port->peer_port);
        struct hop_row *row = section_add(rows);
        fabric_stamp_port(&row->head, path->fabric, hop->node, hop->port, period_ns);
        row->subnet = path->fabric->name;
        row->node = label_of(hop->node);
        row->lid = port_lid(hop->node, hop->port);
        row->peer_node = label_of(port->peer);
        row->peer_lid = port_lid(port->peer, port->peer_port);
        row->peer_port = port->peer_port;
        row->peer_errors = link_errors(&far);
        row->link = node_link(hop->node, hop->port);
        ROW_SET(row, destination_guid, path->destination_guid);
        ROW_SET(row, hop, (uint32_t)rows->count);
        ROW_SET(row, guid, hop->node->guid);
        ROW_SET(row, port, hop->port);
        ROW_SET(row, peer_guid, port->peer->guid);
    }
    return rows;
}
