#include "analysis/graph/graph.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static const struct link vanished_link = { .state = PORT_DOWN };

/* A name stands in for the GUID that this host's ports lack, and that a file may. */
static uint64_t owner_of(uint64_t guid, const char *name)
{
    return guid ? guid : text_hash(name ? name : "") | 1;
}

struct vertex *graph_vertex(const struct graph *graph, uint64_t guid)
{
    uint32_t at = map_get(&graph->vertices_by_guid, guid);
    return at == MAP_MISSING ? NULL : &graph->vertices[at];
}

struct vertex *graph_device(const struct graph *graph, const char *name)
{
    return graph_vertex(graph, owner_of(0, name));
}

struct end *graph_end(const struct graph *graph, uint64_t guid, unsigned port)
{
    uint32_t at = map_get(&graph->ends_by_key, port_key(guid, port));
    return at == MAP_MISSING ? NULL : &graph->ends[at];
}

struct end_record graph_record(const struct end *end)
{
    const struct vertex *vertex = end->vertex;
    return (struct end_record){ .name = vertex->name,
                                .subnet = vertex->subnet,
                                .guid = vertex->guid,
                                .peer_guid = end->peer_guid,
                                .identity = vertex->identity,
                                .port = end->port,
                                .peer_port = end->peer_port,
                                .type = vertex->type,
                                .contact = vertex->contact,
                                .role = end->role,
                                .history = end->history };
}

static inline struct end_record record_of_row(const struct section *rows, size_t index)
{
    if (rows->table == TABLE_PORTS) {
        const struct port_row *row = section_row(rows, index);
        return (struct end_record){ .name = row->device, .port = (uint8_t)row->port, .type = NODE_CA };
    }
    const struct fabric_port_row *row = section_row(rows, index);
    return (struct end_record){ row->node,
                                row->subnet,
                                owner_of(row->guid, row->node),
                                owner_of(row->peer_guid, row->peer_node),
                                .port = (uint8_t)row->port,
                                row->peer_port,
                                .type = row->type };
}

static struct vertex *add_vertex(struct graph *graph, const struct end_record *record)
{
    uint64_t owner = owner_of(record->guid, record->name);
    struct vertex *vertex = graph_vertex(graph, owner);

    if (vertex)
        return vertex;
    map_put(&graph->vertices_by_guid, owner, graph->vertex_count);
    vertex = &graph->vertices[graph->vertex_count++];
    *vertex = (struct vertex){ .guid = record->guid,
                               .name = record->name,
                               .subnet = record->subnet,
                               .identity = record->identity,
                               .type = record->type,
                               .contact = record->contact };
    vertex->device = record->guid ? NULL : record->name;
    vertex->is_service = record->name && strstr(record->name, "Aggregation Node");
    return vertex;
}

static size_t count_owners(const end_records *records)
{
    size_t count = 0;

    LIST_EACH (record, *records)
        count += record == records->items || record->guid != record[-1].guid || !record->guid;
    return count;
}

static void free_graph(struct graph *graph)
{
    free(graph->ends);
    free(graph->vertices);
    map_clear(&graph->ends_by_key);
    map_clear(&graph->vertices_by_guid);
    *graph = (struct graph){ 0 };
}

static void build(struct graph *graph, end_records *records, size_t row_count)
{
    free_graph(graph);
    graph->ends = allocate(records->count, sizeof(*graph->ends));
    graph->vertices = allocate(count_owners(records), sizeof(*graph->vertices));
    graph->row_count = row_count;
    graph->reshaped = true;
    LIST_EACH (record, *records) {
        struct end *end = &graph->ends[graph->end_count];
        *end = (struct end){ add_vertex(graph, record), .link = &vanished_link,         .peer_guid = record->peer_guid,
                             .port = record->port,      .peer_port = record->peer_port, .role = record->role,
                             .history = record->history };
        end->vertex->has_rows |= graph->end_count < row_count;
        map_put(&graph->ends_by_key, port_key(owner_of(record->guid, record->name), record->port), graph->end_count++);
    }
    for (size_t i = records->count; i--;) {
        struct end *end = &graph->ends[i];
        const struct end_record *record = &records->items[i];
        end->peer = record->peer_guid ? graph_end(graph, record->peer_guid, record->peer_port) : NULL;
        end->next = end->vertex->ends;
        end->vertex->ends = end;
    }
    /* A file may hold only some rows, or rows that disagree. */
    for (EACH_END(end, graph))
        if (end->peer && end->peer->peer != end)
            end->peer = NULL;
    free(records->items);
    *records = (end_records){ 0 };
}

void graph_restore(struct graph *graph, end_records *records)
{
    build(graph, records, 0);
}

bool fabric_is_partial(const struct snapshot *snapshot)
{
    const struct source_row *fabric = source_named(snapshot, "fabric");
    return fabric && fabric->status != SOURCE_OK;
}

static bool is_aligned(const struct graph *graph, const struct section *rows)
{
    if (graph->row_count != rows->count)
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        const struct end *end = &graph->ends[i];
        struct end_record row = record_of_row(rows, i);
        if (row.guid != end->vertex->guid || row.port != end->port || row.name != end->vertex->name ||
            row.peer_guid != end->peer_guid || row.peer_port != end->peer_port)
            return false;
    }
    return true;
}

void graph_align(struct graph *graph, const struct section *rows)
{
    end_records records = { 0 };

    graph->reshaped = false;
    if (is_aligned(graph, rows))
        return;
    enum { VANISHED, PRESENT, RECABLED };
    uint8_t *fates = allocate(graph->end_count, sizeof(*fates));
    for (size_t i = 0; i < rows->count; i++) {
        struct end_record *record = LIST_PUSH(records);
        *record = record_of_row(rows, i);
        const struct vertex *known = graph_vertex(graph, owner_of(record->guid, record->name));
        if (known) {
            record->contact = known->contact;
            record->identity = known->identity;
        }
        struct end *old = graph_end(graph, owner_of(record->guid, record->name), record->port);
        if (!old || fates[old - graph->ends])
            continue;
        bool recabled = old->peer_guid != record->peer_guid || old->peer_port != record->peer_port;
        fates[old - graph->ends] = recabled ? RECABLED : PRESENT;
        record->history = old->history;
        /* Another cable or another neighbour may rightly be slower. */
        if (recabled)
            record->history.best_bps = 0;
    }
    for (EACH_END(old, graph)) {
        if (fates[old - graph->ends] != VANISHED)
            continue;
        if (!old->peer || fates[old->peer - graph->ends] != RECABLED)
            *LIST_PUSH(records) = graph_record(old);
        else
            free(old->history.troubles);
    }
    free(fates);
    build(graph, &records, rows->count);
}

void graph_free(struct graph *graph)
{
    for (EACH_END(end, graph))
        free(end->history.troubles);
    free_graph(graph);
}

const struct port_row *end_local_row(const struct end *end)
{
    if (end->vertex->guid || end->link == &vanished_link)
        return NULL;
    return (const struct port_row *)((const char *)end->link - offsetof(struct port_row, link));
}

const struct fabric_port_row *end_fabric_row(const struct end *end)
{
    if (!end->vertex->guid || end->link == &vanished_link)
        return NULL;
    return (const struct fabric_port_row *)((const char *)end->link - offsetof(struct fabric_port_row, link));
}

bool end_leads(const struct end *end)
{
    const struct end *peer = end->peer;

    if (!peer)
        return true;
    if (vertex_is_switch(end->vertex) != vertex_is_switch(peer->vertex))
        return vertex_is_switch(end->vertex);
    return end->vertex == peer->vertex ? end->port < peer->port : end->vertex->guid < peer->vertex->guid;
}

uint64_t end_cable_key(const struct end *end)
{
    const struct port_row *local = end_local_row(end);

    if (local && local->peer_guid)
        return port_key(local->peer_guid, local->peer_port);
    end = end_leads(end) ? end : end->peer;
    return port_key(owner_of(end->vertex->guid, end->vertex->name), end->port);
}

struct subject vertex_subject(const struct vertex *vertex)
{
    return (struct subject){ vertex->subnet, vertex->device, vertex->guid ? vertex->name : NULL, .guid = vertex->guid };
}

struct subject end_subject(const struct end *end)
{
    const struct port_row *local = end_local_row(end);
    struct subject subject = vertex_subject(end->vertex);

    subject.port = end->port;
    subject.peer_node = local ? local->peer_node : end->peer ? end->peer->vertex->name : NULL;
    subject.peer_port = local ? local->peer_port : end->peer ? end->peer->port : 0;
    return subject;
}

const char *vertex_label(const struct vertex *vertex)
{
    return node_label(vertex->name, vertex->guid, vertex->name_shared);
}

struct words end_words(const struct end *end)
{
    return words_of("%s/%u", vertex_label(end->vertex), end->port);
}

struct words peer_words(const struct end *end)
{
    const struct port_row *local = end_local_row(end);

    if (local && local->peer_node)
        return words_of("%s/%u", local->peer_node, local->peer_port);
    if (end->peer && vertex_is_switch(end->peer->vertex))
        return end_words(end->peer);
    return words_of("%s", end->peer ? vertex_label(end->peer->vertex) : "");
}

struct words cable_words(const struct end *end)
{
    struct words peer = peer_words(end);
    return *peer.text ? words_of("%s to %s", end_words(end).text, peer.text) : end_words(end);
}

struct words wait_words(const struct end *end)
{
    if (end->wait_basis != WAIT_SCALED)
        return words_of("%s ticks a second",
                        words_amount(end->link->counters[XMIT_WAIT].raw_per_s, UNIT_PER_SECOND).text);
    return words_of("%s%s", end->link->stall_basis == STALL_ESTIMATE ? "about " : "",
                    words_amount(end->stall, UNIT_RATIO).text);
}
