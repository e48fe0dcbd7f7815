#include "analysis/job/job_routes.h"

#include "analysis/history/active_findings.h"
#include "analysis/message_parts.h"
#include "model/route_rows.h"

#include <stdlib.h>

enum { LONGEST_ROUTE = 64 };

struct route_walk {
    const struct snapshot *sweep;
    struct map ports, tables;    /* to positions in `fabric_ports`, and to each switch's first block */
    struct map cables, nodes;    /* that routes cross; `cables` has both ends */
    struct map sending, waiting; /* the ports that send the job's packets, and the congestion rows to keep */
    struct map walked;           /* a switch and a destination, so that routes that join are followed once */
    struct map unread;           /* switches whose forwarding table is missing */
    size_t missing_endpoints;
};

static uint64_t port_key(uint64_t guid, uint32_t port)
{
    return hash_mix(guid) + port;
}

static bool has(const struct map *map, uint64_t key)
{
    return map_get(map, key) != MAP_MISSING;
}

static const struct fabric_port_row *find_port(const struct route_walk *walk, uint64_t guid, uint32_t port)
{
    uint32_t at = map_get(&walk->ports, port_key(guid, port));
    return at == MAP_MISSING ? NULL : section_row(walk->sweep->sections[TABLE_FABRIC_PORTS], at);
}

static void cross(struct route_walk *walk, const struct fabric_port_row *port)
{
    map_put(&walk->sending, port_key(port->guid, port->port), 0);
    map_put(&walk->cables, port_key(port->guid, port->port), 0);
    map_put(&walk->cables, port_key(port->peer_guid, port->peer_port), 0);
    map_put(&walk->nodes, port->guid, 0);
    map_put(&walk->nodes, port->peer_guid, 0);
}

static const struct fabric_port_row *egress(struct route_walk *walk, uint64_t guid, uint16_t lid)
{
    const struct section *blocks = walk->sweep->sections[TABLE_FORWARDING];
    uint32_t first = map_get(&walk->tables, guid);
    size_t at = (size_t)first + lid / LIDS_A_BLOCK;

    if (first == MAP_MISSING)
        map_put(&walk->unread, guid, 0);
    const struct forwarding_row *block = at < section_count(blocks) ? section_row(blocks, at) : NULL;
    return block && block->guid == guid ? find_port(walk, guid, block->ports[lid % LIDS_A_BLOCK]) : NULL;
}

/* Follows the route from the far end of `port`. */
static void follow(struct route_walk *walk, const struct fabric_port_row *port, uint16_t lid)
{
    for (int hops = 0; port->peer_type == NODE_SWITCH && hops < LONGEST_ROUTE; hops++) {
        uint64_t key = port_key(port->peer_guid, lid);
        if (has(&walk->walked, key))
            return;
        map_put(&walk->walked, key, 0);
        if (!(port = egress(walk, port->peer_guid, lid)))
            return;
        cross(walk, port);
    }
}

static void follow_flows(struct route_walk *walk, const struct job_flows *flows)
{
    const struct fabric_port_row **starts = allocate(flows->endpoints.count + 1, sizeof(*starts));
    struct map fanned_out = { 0 };

    for (size_t i = 0; i < flows->endpoints.count; i++) {
        starts[i] = find_port(walk, flows->endpoints.items[i].guid, flows->endpoints.items[i].port);
        walk->missing_endpoints += !starts[i];
        if (starts[i])
            cross(walk, starts[i]);
    }
    LIST_EACH (flow, flows->flows)
        if (starts[flow->from] && flow->to_lid != starts[flow->from]->lid)
            follow(walk, starts[flow->from], flow->to_lid);
    for (size_t from = 0; from < flows->endpoints.count; from++) {
        if (!starts[from] || !flows->endpoints.items[from].has_unknown_peers ||
            has(&fanned_out, starts[from]->peer_guid))
            continue;
        /* Every adapter on one switch has the same routes. */
        map_put(&fanned_out, starts[from]->peer_guid, 0);
        for (size_t to = 0; to < flows->endpoints.count; to++)
            if (starts[to] && starts[to]->subnet == starts[from]->subnet)
                follow(walk, starts[from], flows->endpoints.items[to].lid);
    }
    map_clear(&fanned_out);
    free(starts);
}

/* A root may lie off the routes, and still be why a port on them waits. Parents come before their children. */
static void mark_congestion(struct route_walk *walk)
{
    const struct section *rows = walk->sweep->sections[TABLE_CONGESTION];

    for (size_t i = section_count(rows); i--;) {
        const struct congestion_row *row = section_row(rows, i);
        uint64_t key = port_key(row->guid, row->port);
        if (!has(&walk->sending, key) && !has(&walk->waiting, key))
            continue;
        map_put(&walk->waiting, key, 0);
        if (row->depth)
            map_put(&walk->waiting, port_key(row->parent_guid, row->parent_port), 0);
    }
}

static bool keeps_port(const void *row, const void *walk)
{
    const struct fabric_port_row *port = row;
    return has(&((const struct route_walk *)walk)->cables, port_key(port->guid, port->port));
}

static bool keeps_node(const void *row, const void *walk)
{
    return has(&((const struct route_walk *)walk)->nodes, ((const struct node_row *)row)->guid);
}

static bool keeps_congestion(const void *row, const void *walk)
{
    const struct congestion_row *waiting = row;
    return has(&((const struct route_walk *)walk)->waiting, port_key(waiting->guid, waiting->port));
}

static bool keeps_finding(const void *row, const void *context)
{
    const struct route_walk *walk = context;
    const struct finding_row *finding = row;
    uint64_t key = port_key(finding->subject.guid, finding->subject.port);

    if (finding->kind == FINDING_CONGESTION_ROOT && finding->subject.guid)
        return has(&walk->waiting, key);
    /* The job's hosts report their own ports. */
    if (!finding_is_about_the_fabric(finding))
        return false;
    return finding->subject.port ? has(&walk->cables, key) : has(&walk->nodes, finding->subject.guid);
}

/* Once some of a port's children are gone, another may be the last. */
static void mend_last_children(const struct section **slot)
{
    struct section *rows = section_create(TABLE_CONGESTION, section_count(*slot));
    struct map parents = { 0 };

    section_append(rows, *slot);
    for (size_t i = rows->count; i--;) {
        struct congestion_row *row = section_row(rows, i);
        uint64_t parent = port_key(row->parent_guid, row->parent_port);
        if (row->depth)
            row->last_child = !has(&parents, parent);
        map_put(&parents, parent, 0);
    }
    section_replace(slot, rows);
    map_clear(&parents);
}

static void describe(struct source_row *report, const struct route_walk *walk, const struct job_flows *flows)
{
    const struct source_row *fabric = source_named(walk->sweep, "fabric");
    size_t guessing = 0;

    if (!section_count(walk->sweep->sections[TABLE_FABRIC_PORTS])) {
        report->status = fabric && fabric->status != SOURCE_OK ? fabric->status : SOURCE_STALE;
        FORMAT(report->reason, "%s", fabric && *fabric->reason ? fabric->reason : "the fabric has not been swept yet");
        return;
    }
    LIST_EACH (endpoint, flows->endpoints)
        guessing += endpoint->has_unknown_peers;
    report->status = walk->unread.count || walk->missing_endpoints ? SOURCE_UNAVAILABLE : SOURCE_OK;
    FORMAT(report->reason, "the job's routes cross %s", words_count((double)walk->cables.count / 2, "cable").text);
    if (walk->unread.count)
        ADD_CLAUSE(report->reason, "routes stop at %zu of the switches, whose forwarding tables are not read",
                   walk->unread.count);
    if (walk->missing_endpoints)
        ADD_CLAUSE(report->reason, "this host cannot see %zu of its ports", walk->missing_endpoints);
    if (guessing)
        ADD_CLAUSE(report->reason, "%zu of its ports have unknown peers, so their routes to all others count",
                   guessing);
}

static void index_sweep(struct route_walk *walk)
{
    size_t position = 0;

    SECTION_EACH (const struct fabric_port_row, port, walk->sweep->sections[TABLE_FABRIC_PORTS])
        map_put(&walk->ports, port_key(port->guid, port->port), position++);
    position = 0;
    SECTION_EACH (const struct forwarding_row, block, walk->sweep->sections[TABLE_FORWARDING]) {
        if (!block->block)
            map_put(&walk->tables, block->guid, position);
        position++;
    }
}

void job_routes_narrow(const struct job_flows *flows, const struct snapshot *sweep, struct snapshot *narrowed)
{
    static const struct {
        enum table_id table;
        bool (*keeps)(const void *row, const void *walk);
    } filters[] = { { TABLE_FABRIC_PORTS, keeps_port },
                    { TABLE_FABRIC_NODES, keeps_node },
                    { TABLE_CONGESTION, keeps_congestion },
                    { TABLE_FINDINGS, keeps_finding } };
    struct route_walk walk = { .sweep = sweep };
    struct section *sources = section_create(TABLE_SOURCES, 1);
    struct source_row *report = section_add(sources);

    index_sweep(&walk);
    follow_flows(&walk, flows);
    mark_congestion(&walk);
    snapshot_release(narrowed);
    *narrowed = (struct snapshot){ .at = sweep->at, .sections[TABLE_SOURCES] = sources };
    for (size_t i = 0; i < ARRAY_LEN(filters); i++) {
        narrowed->sections[filters[i].table] = section_hold(sweep->sections[filters[i].table]);
        section_keep(&narrowed->sections[filters[i].table], filters[i].keeps, &walk);
    }
    mend_last_children(&narrowed->sections[TABLE_CONGESTION]);
    *report = (struct source_row){ .head = { .read_ns = sweep->at.now_ns, .stale_ns = NEVER },
                                   .name = name_of(JOB_ROUTES_SOURCE),
                                   .tables = TABLE(FABRIC_NODES) | TABLE(FABRIC_PORTS) | TABLE(CONGESTION) };
    describe(report, &walk, flows);
    struct map *maps[] = { &walk.ports,   &walk.tables,  &walk.cables, &walk.nodes,
                           &walk.sending, &walk.waiting, &walk.walked, &walk.unread };
    for (size_t i = 0; i < ARRAY_LEN(maps); i++)
        map_clear(maps[i]);
}

/* The sweep's clock is this host's, and the snapshot's is another's. Each row keeps its age and its staleness. */
static void append_on_clock(struct section *rows, const struct section *more, const struct moment *from,
                            const struct moment *to)
{
    for (size_t i = 0; i < section_count(more); i++) {
        struct row *head = section_add_copy(rows, section_row(more, i));
        bool is_stale = row_is_stale(head, from);
        uint64_t age_ns = from->now_ns - MIN(head->read_ns, from->now_ns);
        head->read_ns = MAX(to->now_ns - MIN(age_ns, to->now_ns), is_stale ? 0 : to->since_ns);
        head->stale_ns = is_stale ? 0
                         : head->stale_ns == NEVER
                             ? NEVER
                             : to->now_ns + MAX(head->stale_ns - MIN(head->stale_ns, from->now_ns), 1);
    }
}

static bool is_of_the_host(const void *row, const void *unused)
{
    const struct finding_row *finding = row;
    return !finding->subject.guid ||
           (subject_is_on_host(&finding->subject) && finding->kind != FINDING_CONGESTION_ROOT);
}

void job_routes_attach(const struct snapshot *narrowed, struct snapshot *host)
{
    /* If the host is the one that sweeps, it has the whole subnet. */
    if (host->sections[TABLE_FABRIC_PORTS])
        section_keep(&host->sections[TABLE_FINDINGS], is_of_the_host, NULL);
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        if (tables[table]->flags & TABLE_FABRIC || table == TABLE_CONGESTION)
            section_replace(&host->sections[table], NULL);
        if (!narrowed->sections[table])
            continue;
        struct section *rows = section_create(table, 0);
        section_append(rows, host->sections[table]);
        append_on_clock(rows, narrowed->sections[table], &narrowed->at, &host->at);
        if (table == TABLE_FINDINGS)
            findings_sort(rows);
        section_replace(&host->sections[table], rows);
    }
}
