#include "backend/fabric/route_trace.h"

#include "backend/fabric/counter_sweep.h"
#include "backend/fabric/forwarding_tables.h"
#include "backend/fabric/topology_rows.h"

/* A node, and for an adapter the port that is meant. */
struct endpoint {
    struct node *node;
    unsigned port;
};

static const char *label_of(const struct node *node)
{
    return node_label(node->name, node->guid, node->name_shared);
}

/* Finds a port by GUID, LID or both, and prefers one that is up. With neither, it is our own port. */
static struct endpoint find_endpoint(const struct fabric *fabric, uint64_t guid, uint16_t lid)
{
    struct endpoint found = { 0 };
    struct endpoint own = { fabric_self(fabric), fabric->local.number };

    if (!guid && !lid)
        return own;
    LIST_EACH (node, fabric->nodes) {
        for (unsigned number = 1; (!guid || (*node)->guid == guid) && number <= (*node)->port_count; number++) {
            if (!node_port(*node, number)->peer || (lid && port_lid(*node, number) != lid))
                continue;
            found = (struct endpoint){ *node, number };
            if (port_is_up(node_port(*node, number)))
                return found;
        }
    }
    /* The SA may hide our own cable. */
    return !found.node && (guid ? guid == own.node->guid : lid == fabric->local.lid) ? own : found;
}

/* The port by which packets for `lid` leave a switch, or 0 with the reason in the report. */
static unsigned egress_port(struct route_trace *trace, struct node *node, uint16_t lid, struct mad_limits limits,
                            uint64_t since_ns)
{
    if (forwarding_read(trace->fabric, node, lid, since_ns))
        mad_run(trace->fabric->engine, limits);
    int port = forwarding_port(node, lid);
    if (port < 0)
        source_say(&trace->report, trace->fabric->uses_sa ? SOURCE_DENIED : SOURCE_UNAVAILABLE,
                   trace->fabric->uses_sa ? "SMPs cannot be used, and the SA gives no forwarding table for %s"
                                          : "cannot read the forwarding table of %s",
                   label_of(node));
    else if (!node_has_port(node, (unsigned)port))
        source_say(&trace->report, SOURCE_UNAVAILABLE, "%s has no route to LID %u", label_of(node), lid);
    return trace->report.status == SOURCE_OK ? (unsigned)port : 0;
}

static void walk(struct route_trace *trace, struct endpoint at, struct endpoint to, struct mad_limits limits,
                 uint64_t since_ns)
{
    uint16_t lid = port_lid(to.node, to.port);

    if (!lid)
        source_say(&trace->report, SOURCE_UNAVAILABLE, "%s has no LID", label_of(to.node));
    while (lid && (at.node != to.node || port_lid(at.node, at.port) != lid)) {
        if (trace->count == MAX_HOPS || (trace->count && at.node->type != NODE_SWITCH)) {
            source_say(&trace->report, SOURCE_UNAVAILABLE, "the route to LID %u %s %s", lid,
                       trace->count == MAX_HOPS ? "loops through" : "wrongly ends at", label_of(at.node));
            return;
        }
        unsigned number = at.node->type == NODE_SWITCH ? egress_port(trace, at.node, lid, limits, since_ns) : at.port;
        if (!number)
            return;
        const struct port *port = node_port(at.node, number);
        if (port->peer)
            trace->hops[trace->count++] = (struct route_hop){ at.node, (uint8_t)number };
        if (!port->peer && port->link.state != PORT_DOWN && trace->fabric->uses_sa) {
            source_say(&trace->report, SOURCE_DENIED,
                       "the SA does not list the cable at port %u of %s; a full member can see it", number,
                       label_of(at.node));
            return;
        }
        if (!port->peer || !port_is_up(port)) {
            source_say(&trace->report, SOURCE_UNAVAILABLE, "the route leaves %s by port %u, which is down",
                       label_of(at.node), number);
            return;
        }
        at = (struct endpoint){ port->peer, port->peer_port };
    }
}

void route_trace_follow(struct route_trace *trace, struct fabric *const *fabrics, size_t count,
                        const struct route_ends *ends, struct mad_limits limits, uint64_t since_ns)
{
    *trace = (struct route_trace){ .report = { .name = "route", .tables = TABLE(HOPS) } };
    if (!ends->to && !ends->to_lid) {
        source_say(&trace->report, SOURCE_UNAVAILABLE, "no route was named; use rdmatop route [FROM] TO");
        return;
    }
    source_say(&trace->report, SOURCE_UNAVAILABLE, "those two nodes are not on one subnet that this host can see");
    for (size_t i = 0; i < count && !trace->fabric; i++) {
        struct endpoint from = find_endpoint(fabrics[i], ends->from, ends->from_lid);
        struct endpoint to = find_endpoint(fabrics[i], ends->to, ends->to_lid);
        if (from.node && to.node) {
            trace->fabric = fabrics[i];
            trace->destination_guid = to.node->guid;
            source_say(&trace->report, SOURCE_OK, ROUTE_CAVEAT);
            walk(trace, from, to, limits, since_ns);
        }
    }
}

/* A port that is read twice in one sweep would get its rate from the moment between the two readings. */
static void queue_once(struct map *queued, struct fabric *fabric, struct node *node, unsigned number)
{
    uint64_t key = hash_mix((uintptr_t)node) + number;

    if (map_get(queued, key) == MAP_MISSING)
        sweep_port(fabric, node, number);
    map_put(queued, key, 0);
}

void route_traces_queue_counters(const struct route_trace *traces, size_t count)
{
    struct map queued = { 0 };

    for (size_t i = 0; i < count; i++) {
        for (const struct route_hop *hop = traces[i].hops; hop < traces[i].hops + traces[i].count; hop++) {
            const struct port *port = node_port(hop->node, hop->port);
            queue_once(&queued, traces[i].fabric, hop->node, hop->port);
            if (port->peer)
                queue_once(&queued, traces[i].fabric, port->peer, port->peer_port);
        }
    }
    map_clear(&queued);
}

void route_trace_add_rows(const struct route_trace *trace, uint32_t number, struct section *rows, uint64_t period_ns)
{
    for (const struct route_hop *hop = trace->hops; hop < trace->hops + trace->count; hop++) {
        const struct port *port = node_port(hop->node, hop->port);
        /* It may have been recabled during the sweep. */
        if (!port->peer)
            break;
        struct link far = node_link(port->peer, port->peer_port);
        struct hop_row *row = section_add(rows);
        topology_rows_stamp_port(&row->head, trace->fabric, hop->node, hop->port, period_ns);
        row->subnet = trace->fabric->name;
        row->node = label_of(hop->node);
        row->lid = port_lid(hop->node, hop->port);
        row->peer_node = label_of(port->peer);
        row->peer_lid = port_lid(port->peer, port->peer_port);
        row->peer_port = port->peer_port;
        row->peer_errors = link_errors(&far);
        row->link = node_link(hop->node, hop->port);
        ROW_SET(row, destination_guid, trace->destination_guid);
        ROW_SET(row, route, number);
        ROW_SET(row, hop, (uint32_t)(hop - trace->hops) + 1);
        ROW_SET(row, guid, hop->node->guid);
        ROW_SET(row, port, hop->port);
        ROW_SET(row, peer_guid, port->peer->guid);
    }
}
