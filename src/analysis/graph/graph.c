#include "analysis/graph/graph.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static const struct link vanished_link = { .state = PORT_DOWN };

/* A hash of the name replaces the GUID for local ports, and for rows of a file that have none. */
static uint64_t owner_of(uint64_t guid, const char *name)
{
    return guid ? guid : text_hash(name ? name : "") | 1;
}

struct graph_node *graph_find_node(const struct graph *graph, uint64_t guid)
{
    uint32_t at = map_get(&graph->nodes_by_guid, guid);
    return at == MAP_MISSING ? NULL : &graph->nodes[at];
}

struct graph_node *graph_find_device(const struct graph *graph, const char *name)
{
    return graph_find_node(graph, owner_of(0, name));
}

struct graph_port *graph_find_port(const struct graph *graph, uint64_t guid, unsigned number)
{
    uint32_t at = map_get(&graph->ports_by_key, port_key(guid, number));
    return at == MAP_MISSING ? NULL : &graph->ports[at];
}

struct port_record graph_record(const struct graph_port *port)
{
    const struct graph_node *node = port->node;
    return (struct port_record){ .name = node->name,
                                 .subnet = node->subnet,
                                 .guid = node->guid,
                                 .peer_guid = port->peer_guid,
                                 .identity = node->identity,
                                 .port = port->port,
                                 .peer_port = port->peer_port,
                                 .type = node->type,
                                 .contact = node->contact,
                                 .role = port->role,
                                 .history = port->history };
}

static inline struct port_record record_of_row(const struct section *rows, size_t index)
{
    if (rows->table == TABLE_PORTS) {
        const struct port_row *row = section_row(rows, index);
        return (struct port_record){ .name = row->device, .port = (uint8_t)row->port, .type = NODE_CA };
    }
    const struct fabric_port_row *row = section_row(rows, index);
    return (struct port_record){ .name = row->node,
                                 .subnet = row->subnet,
                                 .guid = owner_of(row->guid, row->node),
                                 .peer_guid = owner_of(row->peer_guid, row->peer_node),
                                 .port = (uint8_t)row->port,
                                 .peer_port = row->peer_port,
                                 .type = row->type };
}

static struct graph_node *add_node(struct graph *graph, const struct port_record *record)
{
    uint64_t owner = owner_of(record->guid, record->name);
    struct graph_node *node = graph_find_node(graph, owner);

    if (node)
        return node;
    map_put(&graph->nodes_by_guid, owner, graph->node_count);
    node = &graph->nodes[graph->node_count++];
    *node = (struct graph_node){ .guid = record->guid,
                                 .name = record->name,
                                 .subnet = record->subnet,
                                 .identity = record->identity,
                                 .type = record->type,
                                 .contact = record->contact };
    node->device = record->guid ? NULL : record->name;
    node->is_aggregation_node = record->name && strstr(record->name, "Aggregation Node");
    return node;
}

static size_t count_owners(const port_records *records)
{
    size_t count = 0;

    LIST_EACH (record, *records)
        count += record == records->items || record->guid != record[-1].guid || !record->guid;
    return count;
}

static void free_arrays(struct graph *graph)
{
    free(graph->ports);
    free(graph->nodes);
    map_clear(&graph->ports_by_key);
    map_clear(&graph->nodes_by_guid);
    *graph = (struct graph){ 0 };
}

void graph_build(struct graph *graph, port_records *records, size_t row_count)
{
    free_arrays(graph);
    graph->ports = allocate(records->count, sizeof(*graph->ports));
    graph->nodes = allocate(count_owners(records), sizeof(*graph->nodes));
    graph->row_count = row_count;
    graph->topology_changed = true;
    LIST_EACH (record, *records) {
        struct graph_port *port = &graph->ports[graph->port_count];
        *port = (struct graph_port){ .node = add_node(graph, record),
                                     .link = &vanished_link,
                                     .peer_guid = record->peer_guid,
                                     .port = record->port,
                                     .peer_port = record->peer_port,
                                     .role = record->role,
                                     .history = record->history };
        port->node->has_rows |= graph->port_count < row_count;
        map_put(&graph->ports_by_key, port_key(owner_of(record->guid, record->name), record->port),
                graph->port_count++);
    }
    for (size_t i = records->count; i--;) {
        struct graph_port *port = &graph->ports[i];
        const struct port_record *record = &records->items[i];
        port->peer = record->peer_guid ? graph_find_port(graph, record->peer_guid, record->peer_port) : NULL;
        port->next = port->node->ports;
        port->node->ports = port;
    }
    /* A file may hold only some rows, or rows that disagree. */
    for (EACH_PORT(port, graph))
        if (port->peer && port->peer->peer != port)
            port->peer = NULL;
    free(records->items);
    *records = (port_records){ 0 };
}

bool fabric_is_partial(const struct snapshot *snapshot)
{
    const struct source_row *fabric = source_named(snapshot, "fabric");
    return fabric && fabric->status != SOURCE_OK;
}

bool host_has_active_port(const struct snapshot *snapshot)
{
    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS])
        if (port->link.state >= PORT_ACTIVE && port_is_counted(snapshot, port))
            return true;
    return false;
}

static bool is_aligned(const struct graph *graph, const struct section *rows)
{
    if (graph->row_count != rows->count)
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        const struct graph_port *port = &graph->ports[i];
        struct port_record row = record_of_row(rows, i);
        if (row.guid != port->node->guid || row.port != port->port || row.name != port->node->name ||
            row.peer_guid != port->peer_guid || row.peer_port != port->peer_port)
            return false;
    }
    return true;
}

void graph_align(struct graph *graph, const struct section *rows)
{
    port_records records = { 0 };

    graph->topology_changed = false;
    if (is_aligned(graph, rows))
        return;
    enum { VANISHED, PRESENT, RECABLED };
    uint8_t *outcomes = allocate(graph->port_count, sizeof(*outcomes));
    for (size_t i = 0; i < rows->count; i++) {
        struct port_record *record = LIST_PUSH(records);
        *record = record_of_row(rows, i);
        const struct graph_node *known = graph_find_node(graph, owner_of(record->guid, record->name));
        if (known) {
            record->contact = known->contact;
            record->identity = known->identity;
        }
        struct graph_port *old = graph_find_port(graph, owner_of(record->guid, record->name), record->port);
        if (!old || outcomes[old - graph->ports])
            continue;
        bool recabled = old->peer_guid != record->peer_guid || old->peer_port != record->peer_port;
        outcomes[old - graph->ports] = recabled ? RECABLED : PRESENT;
        record->history = old->history;
        /* With another cable or peer, a lower rate is not a fault. */
        if (recabled)
            record->history.best_bps = 0;
    }
    for (EACH_PORT(old, graph)) {
        if (outcomes[old - graph->ports] != VANISHED)
            continue;
        if (!old->peer || outcomes[old->peer - graph->ports] != RECABLED)
            *LIST_PUSH(records) = graph_record(old);
        else
            free(old->history.faults);
    }
    free(outcomes);
    graph_build(graph, &records, rows->count);
}

void graph_of_rows(struct graph *graph, const struct section *fabric_ports)
{
    graph_align(graph, fabric_ports);
    for (size_t i = 0; i < fabric_ports->count; i++) {
        const struct fabric_port_row *row = section_row(fabric_ports, i);
        graph->ports[i].link = &row->link;
        graph->ports[i].node->name_shared = row->name_shared;
    }
}

void graph_free(struct graph *graph)
{
    for (EACH_PORT(port, graph))
        free(port->history.faults);
    free_arrays(graph);
}

const struct port_row *local_row(const struct graph_port *port)
{
    if (port->node->guid || port->link == &vanished_link)
        return NULL;
    return (const struct port_row *)((const char *)port->link - offsetof(struct port_row, link));
}

const struct fabric_port_row *fabric_row(const struct graph_port *port)
{
    if (!port->node->guid || port->link == &vanished_link)
        return NULL;
    return (const struct fabric_port_row *)((const char *)port->link - offsetof(struct fabric_port_row, link));
}

bool is_primary_end(const struct graph_port *port)
{
    const struct graph_port *peer = port->peer;

    if (!peer)
        return true;
    if (node_is_switch(port->node) != node_is_switch(peer->node))
        return node_is_switch(port->node);
    return port->node == peer->node ? port->port < peer->port : port->node->guid < peer->node->guid;
}

uint64_t cable_key(const struct graph_port *port)
{
    const struct port_row *local = local_row(port);

    if (local && local->peer_guid)
        return port_key(local->peer_guid, local->peer_port);
    port = is_primary_end(port) ? port : port->peer;
    return port_key(owner_of(port->node->guid, port->node->name), port->port);
}

struct subject node_subject(const struct graph_node *node)
{
    return (struct subject){
        .subnet = node->subnet, .device = node->device, .node = node->guid ? node->name : NULL, .guid = node->guid
    };
}

struct subject port_subject(const struct graph_port *port)
{
    const struct port_row *local = local_row(port);
    struct subject subject = node_subject(port->node);

    subject.port = port->port;
    subject.peer_node = local ? local->peer_node : port->peer ? port->peer->node->name : NULL;
    subject.peer_port = local ? local->peer_port : port->peer ? port->peer->port : 0;
    return subject;
}

const char *graph_node_label(const struct graph_node *node)
{
    return node_label(node->name, node->guid, node->name_shared);
}

struct words port_words(const struct graph_port *port)
{
    return words_of("%s/%u", graph_node_label(port->node), port->port);
}

struct words peer_words(const struct graph_port *port)
{
    const struct port_row *local = local_row(port);

    if (local && local->peer_node)
        return words_of("%s/%u", local->peer_node, local->peer_port);
    if (port->peer && node_is_switch(port->peer->node))
        return port_words(port->peer);
    return words_of("%s", port->peer ? graph_node_label(port->peer->node) : "");
}

struct words cable_words(const struct graph_port *port)
{
    struct words peer = peer_words(port);
    return *peer.text ? words_of("%s to %s", port_words(port).text, peer.text) : port_words(port);
}

struct words wait_words(const struct graph_port *port)
{
    if (port->wait_basis != WAIT_SCALED)
        return words_of("%s ticks a second",
                        words_amount(port->link->counters[XMIT_WAIT].raw_per_s, UNIT_PER_SECOND).text);
    return words_of("%s%s", port->link->stall_basis == STALL_ESTIMATE ? "about " : "",
                    words_amount(port->stall, UNIT_RATIO).text);
}
