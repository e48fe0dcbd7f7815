#include "ui/widgets/switch_port_heatmap.h"

#include "model/host_rows.h"
#include "model/route_rows.h"
#include "ui/cable_findings.h"
#include "ui/rails.h"

#include <stdlib.h>
#include <string.h>

void heatmap_release_rows(struct port_heatmap *map)
{
    section_replace(&map->ports, NULL);
    section_replace(&map->phy, NULL);
    map_clear(&map->phy_by_port);
    map->rows.count = map->marked.count = map->ranked_count = 0;
    map->outdated = true;
}

void heatmap_free(struct port_heatmap *map)
{
    heatmap_release_rows(map);
    free(map->rows.items);
    free(map->cells);
    free(map->row_at_position);
    free(map->marked.items);
    map_clear(&map->first_of_node);
}

static size_t index_of(const struct port_heatmap *map, const struct fabric_port_row *port)
{
    return (size_t)(port - (const struct fabric_port_row *)map->ports->rows);
}

static bool is_on_node(const struct port_heatmap *map, const struct fabric_port_row *port,
                       const struct fabric_port_row *first)
{
    return index_of(map, port) < map->ports->count && port->guid == first->guid && port->subnet == first->subnet;
}

static const struct fabric_port_row *port_from(const struct port_heatmap *map, const struct fabric_port_row *first,
                                               uint32_t number)
{
    /* On a fully cabled switch, the number says where the row is. */
    size_t guess = index_of(map, first) + number - first->port;
    const struct fabric_port_row *port = guess < map->ports->count ? section_row(map->ports, guess) : first;

    if (port->port == number && is_on_node(map, port, first))
        return port;
    for (port = first; is_on_node(map, port, first); port++)
        if (port->port == number)
            return port;
    return NULL;
}

static uint64_t node_key(const char *subnet, uint64_t guid)
{
    return hash_mix((uintptr_t)subnet) ^ guid;
}

static const struct fabric_port_row *find_port(const struct port_heatmap *map, const char *subnet, uint64_t guid,
                                               uint32_t number)
{
    uint32_t first = map_get(&map->first_of_node, node_key(subnet, guid));
    return map->ports && first < map->ports->count ? port_from(map, section_row(map->ports, first), number) : NULL;
}

const struct fabric_port_row *heatmap_peer(const struct port_heatmap *map, const struct fabric_port_row *port)
{
    return find_port(map, port->subnet, port->peer_guid, port->peer_port);
}

const struct heatmap_cell *heatmap_cell(const struct port_heatmap *map, const struct heatmap_row *row, uint32_t port)
{
    const struct fabric_port_row *found = port_from(map, row->first, port);
    return found && map->cells[index_of(map, found)].counted_at ? &map->cells[index_of(map, found)] : NULL;
}

enum heat_mark heatmap_mark(const struct port_heatmap *map, const struct heatmap_row *row, uint32_t port)
{
    enum heat_mark boldest = NO_MARK;

    if (row->mark != NO_MARK)
        LIST_EACH (marked, map->marked)
            if (marked->row == row && marked->port == port)
                boldest = MIN(boldest, marked->mark);
    return boldest;
}

const struct fabric_port_row *heatmap_selected(const struct port_heatmap *map)
{
    return map->cursor < map->rows.count ? port_from(map, map->rows.items[map->cursor].first, map->port) : NULL;
}

/* Where tiers are mixed, all rows share the columns of tier 0, which are the port numbers in order. */
const struct port_columns *heatmap_columns(const struct port_heatmap *map, const struct heatmap_row *row)
{
    return &map->columns[map->order == ORDER_BY_TIER || map->order == ORDER_AS_LISTED ? row->tier : 0];
}

static struct heat heat_at(const struct port_heatmap *map, const struct fabric_port_row *port, const struct moment *at)
{
    if (map->metric < LINK_METRIC_COUNT || port->link.state == PORT_DOWN)
        return heat_of(map->metric, port, &port->link, at, false);
    uint32_t position = map_get(&map->phy_by_port, hash_mix(port->guid) + port->port);
    return heat_of_phy(map->metric, position == MAP_MISSING ? NULL : section_row(map->phy, position), at);
}

/* A host has no row of its own, so the cell of its cable shows whichever end is worse. */
static struct heatmap_cell cell_of(const struct port_heatmap *map, const struct fabric_port_row *port,
                                   const struct moment *at)
{
    struct heatmap_cell own = { .heat = heat_at(map, port, at), .counted_at = port };
    const struct fabric_port_row *peer = port->peer_type == NODE_SWITCH ? NULL : heatmap_peer(map, port);

    if (!peer)
        return own;
    struct heatmap_cell far = { .heat = heat_at(map, peer, at), .counted_at = peer };
    return heat_rank(far.heat) > heat_rank(own.heat) ? far : own;
}

/* What one pass over the ports gathers, beside the rows. */
struct tally {
    struct map tier_of_switch;
    size_t cells_on_scale[HEAT_KIND_COUNT];
    int uplink_votes[HEATMAP_TIERS][PORT_NUMBERS]; /* uplinks less downlinks, for each port number */
    int port_counts[HEATMAP_TIERS];
};

static uint32_t tier_of(const struct tally *tally, uint64_t guid)
{
    uint32_t tier = map_get(&tally->tier_of_switch, guid);
    return tier < HEATMAP_TIERS ? tier : 0;
}

static void add_row(struct port_heatmap *map, const struct fabric_port_row *first, const struct moment *at,
                    struct tally *tally)
{
    struct heatmap_row row = { .first = first, .worst_rank = -2 };
    /* An odd port at the end is internal to the switch, and gets a column only if something is on it. */
    int port_count = MAX(first->node_ports & ~1, 1);

    /* Our own switches have hosts on them, so they are leaves. */
    row.tier = map->order == ORDER_AS_LISTED ? 1 : tier_of(tally, first->guid);
    for (const struct fabric_port_row *port = first; is_on_node(map, port, first); port++) {
        struct heatmap_cell *cell = &map->cells[index_of(map, port)];
        int number = (int)MIN(port->port, UINT8_MAX);
        bool is_uplink =
            port->peer_type == NODE_SWITCH && (row.tier == 1 || tier_of(tally, port->peer_guid) > row.tier);
        tally->uplink_votes[row.tier][number] += is_uplink ? 1 : -1;
        port_count = MAX(port_count, number);
        if (map->keep && !map->keep(port, map->context))
            continue;
        *cell = cell_of(map, port, at);
        tally->cells_on_scale[heat_scale_of(cell->heat)]++;
        float rank = heat_rank(cell->heat);
        if (rank > row.worst_rank) {
            row.worst = cell->heat;
            row.worst_rank = rank;
            row.worst_port = port->port;
        }
    }
    if (row.worst.kind == HEAT_NONE)
        return;
    row.rail = row.tier == 1 ? rail_of_switch(map->ports, first) : NULL;
    tally->port_counts[row.tier] = MAX(tally->port_counts[row.tier], port_count);
    tally->port_counts[0] = MAX(tally->port_counts[0], port_count);
    *LIST_PUSH(map->rows) = row;
}

/* A number counts as an uplink if it is one on most switches of the tier. An unused number follows the one before. */
static void arrange_columns(struct port_columns *columns, const int *uplink_votes, int port_count)
{
    columns->count = 0;
    for (int side = 0; side < 2; side++) {
        bool is_uplink = false;
        columns->first_uplink = columns->count;
        for (int number = 1; number <= port_count; number++) {
            is_uplink = uplink_votes && uplink_votes[number] ? uplink_votes[number] > 0 : is_uplink;
            if (is_uplink == side)
                columns->numbers[columns->count++] = (uint8_t)number;
        }
    }
}

static void choose_scales(struct port_heatmap *map, const size_t cells_on_scale[HEAT_KIND_COUNT])
{
    map->scale = map->second_scale = HEAT_NONE;
    for (enum heat_kind kind = HEAT_STALL; kind < HEAT_KIND_COUNT; kind++) {
        if (!cells_on_scale[kind])
            continue;
        bool is_commonest = !map->scale || cells_on_scale[kind] > cells_on_scale[map->scale];
        map->second_scale = is_commonest ? map->scale : kind;
        map->scale = is_commonest ? kind : map->scale;
    }
}

static void rank_cells(struct port_heatmap *map)
{
    for (const struct heatmap_cell *cell = map->cells; cell < map->cells + map->ports->count; cell++) {
        size_t at = map->ranked_count;
        if ((at == RANKED_PORTS && cell->heat.value <= map->ranked[at - 1]->heat.value) ||
            heat_scale_of(cell->heat) != map->scale || !heat_level(cell->heat))
            continue;
        map->ranked_count += at < RANKED_PORTS;
        for (at = map->ranked_count - 1; at && cell->heat.value > map->ranked[at - 1]->heat.value; at--)
            map->ranked[at] = map->ranked[at - 1];
        map->ranked[at] = cell;
    }
}

static int compare_text(const char *first, const char *second)
{
    return first && second ? strverscmp(first, second) : COMPARE(!first, !second);
}

static int compare_names(const void *first, const void *second)
{
    const struct heatmap_row *a = first, *b = second;
    int result = compare_text(a->first->node, b->first->node);

    return result ? result : COMPARE(a->first->guid, b->first->guid);
}

static int compare_tiers(const void *first, const void *second)
{
    const struct heatmap_row *a = first, *b = second;
    int result = a->tier != b->tier ? COMPARE(a->tier, b->tier) : compare_text(a->rail, b->rail);

    return result ? result : compare_names(a, b);
}

/* Values in different units are not compared: those on the second scale come after the others. */
static int compare_worst(const void *first, const void *second, void *context)
{
    const struct heatmap_row *a = first, *b = second;
    enum heat_kind second_scale = ((const struct port_heatmap *)context)->second_scale;
    int result = COMPARE(heat_is_quiet(a->worst), heat_is_quiet(b->worst));

    if (!result && second_scale)
        result = COMPARE(heat_scale_of(a->worst) == second_scale, heat_scale_of(b->worst) == second_scale);
    if (!result && !heat_is_quiet(a->worst))
        result = COMPARE(b->worst_rank, a->worst_rank);
    return result ? result : COMPARE(a->position, b->position);
}

static void sort_rows(struct port_heatmap *map)
{
    struct heatmap_row *rows = map->rows.items;
    size_t count = map->rows.count;

    if (map->order != ORDER_AS_LISTED)
        qsort(rows, count, sizeof(*rows), compare_tiers);
    for (uint32_t i = 0; i < count; i++)
        rows[i].position = i;
    if (map->order == ORDER_WORST_FIRST)
        qsort_r(rows, count, sizeof(*rows), compare_worst, map);
    else if (map->order == ORDER_BY_NAME)
        qsort(rows, count, sizeof(*rows), compare_names);
    map->row_at_position = reallocate(map->row_at_position, count, sizeof(*map->row_at_position));
    for (uint32_t i = 0; i < count; i++)
        map->row_at_position[rows[i].position] = i;
}

static void build_rows(struct port_heatmap *map, const struct snapshot *snapshot)
{
    const struct fabric_port_row *first = NULL;
    struct tally tally = { 0 };
    bool any_switch = false;

    map->cells = reallocate(map->cells, map->ports->count, sizeof(*map->cells));
    memset(map->cells, 0, map->ports->count * sizeof(*map->cells));
    map_clear(&map->first_of_node);
    SECTION_EACH (const struct phy_row, end, map->phy)
        map_put(&map->phy_by_port, hash_mix(end->guid) + end->port,
                (size_t)(end - (const struct phy_row *)map->phy->rows));
    SECTION_EACH (const struct node_row, node, snapshot->sections[TABLE_FABRIC_NODES])
        if (node->type == NODE_SWITCH)
            map_put(&tally.tier_of_switch, node->guid, node->tier);
    SECTION_EACH (const struct fabric_port_row, port, map->ports) {
        if (!first || !is_on_node(map, port, first))
            map_put(&map->first_of_node, node_key(port->subnet, port->guid), index_of(map, first = port));
        any_switch |= port->type == NODE_SWITCH;
    }
    first = NULL;
    SECTION_EACH (const struct fabric_port_row, port, map->ports)
        if ((!first || !is_on_node(map, port, first)) && (port->type == NODE_SWITCH || !any_switch))
            add_row(map, first = port, &snapshot->at, &tally);
    map_clear(&tally.tier_of_switch);
    for (int tier = 0; tier < HEATMAP_TIERS; tier++)
        arrange_columns(&map->columns[tier], tier ? tally.uplink_votes[tier] : NULL, tally.port_counts[tier]);
    choose_scales(map, tally.cells_on_scale);
    rank_cells(map);
    if (map->rows.count)
        sort_rows(map);
}

/* A mark on a host's port goes to the switch port that it is cabled to. */
static void add_mark(struct port_heatmap *map, enum heat_mark mark, const char *subnet, uint64_t guid, uint32_t number)
{
    const struct fabric_port_row *port = find_port(map, subnet, guid, number);

    if (port && port->type != NODE_SWITCH && port->peer_type == NODE_SWITCH) {
        guid = port->peer_guid;
        number = port->peer_port;
    }
    LIST_EACH (row, map->rows) {
        if (row->first->guid != guid || !number || (map->keep && !heatmap_cell(map, row, number)) ||
            heatmap_mark(map, row, number) == mark)
            continue;
        *LIST_PUSH(map->marked) = (struct marked_port){ .mark = mark, .row = row, .port = number };
        row->marked_port = mark < row->mark ? number : row->marked_port;
        row->mark = MIN(row->mark, mark);
    }
}

static void mark_ports(struct port_heatmap *map, const struct snapshot *snapshot)
{
    map->marked.count = 0;
    LIST_EACH (row, map->rows)
        row->mark = NO_MARK;
    SECTION_EACH (const struct finding_row, finding, snapshot->sections[TABLE_FINDINGS]) {
        enum heat_mark mark = finding_mark(finding);
        const struct subject *subject = &finding->subject;
        if (!mark_suits(mark, map->metric))
            continue;
        add_mark(map, mark, subject->subnet, subject->guid, subject->port);
        /* A finding about one of this host's cables names only the device. */
        const struct port_row *local =
            subject->guid ? NULL : port_find(snapshot->sections[TABLE_PORTS], subject->device, subject->port);
        if (local && local->peer_guid)
            add_mark(map, mark, NULL, local->peer_guid, local->peer_port);
    }
    SECTION_EACH (const struct dead_end_row, end, snapshot->sections[TABLE_DEAD_ENDS])
        add_mark(map, MARK_FAULT, end->subnet, end->guid, end->port);
}

static void put_cursor_on_worst(struct port_heatmap *map)
{
    const struct heatmap_row *worst = map->rows.items;

    LIST_EACH (marked, map->marked) {
        if (marked->mark == MARK_ROOT && map->order != ORDER_WORST_FIRST) {
            map->cursor = (size_t)(marked->row - map->rows.items);
            map->port = marked->port;
            return;
        }
    }
    /* Switches that differ by a hair must not trade the cursor every second. */
    LIST_EACH (row, map->rows)
        if (map->order != ORDER_WORST_FIRST && row->worst_rank > MAX(worst->worst_rank, 0.5F) + 0.5F)
            worst = row;
    map->cursor = (size_t)(worst - map->rows.items);
    map->port = heat_is_quiet(worst->worst) && !map->keep ? worst->first->port : worst->worst_port;
    /* If the metric shows no trouble, a bad link is the next thing to look at. */
    if (map->marked.count && heat_level(worst->worst) <= 2 && heat_scale_of(worst->worst) &&
        map->order != ORDER_WORST_FIRST) {
        map->cursor = (size_t)(map->marked.items->row - map->rows.items);
        map->port = map->marked.items->port;
    }
}

void heatmap_update(struct port_heatmap *map, const struct snapshot *snapshot, enum table_id table, enum metric metric)
{
    const struct section *ports = snapshot->sections[table];
    const struct section *phy = metric < LINK_METRIC_COUNT ? NULL : snapshot->sections[TABLE_FABRIC_PHY];
    /* A section can go stale without being replaced. */
    bool stale = section_count(ports) && row_is_stale(ports->rows, &snapshot->at);

    if (ports != map->ports || phy != map->phy || metric != map->metric || map->outdated || stale != map->stale) {
        heatmap_release_rows(map);
        map->ports = section_hold(ports);
        map->phy = section_hold(phy);
        map->metric = metric;
        map->stale = stale;
        map->outdated = false;
        if (section_count(ports))
            build_rows(map, snapshot);
    }
    if (!map->ports || !map->rows.count)
        return;
    mark_ports(map, snapshot);
    map->cursor = MIN(map->cursor, map->rows.count - 1);
    LIST_EACH (row, map->rows)
        if (row->first->guid == map->guid && row->first->subnet == map->subnet)
            map->cursor = (size_t)(row - map->rows.items);
    if (!map->follows)
        put_cursor_on_worst(map);
}

void heatmap_select(struct port_heatmap *map, size_t row, uint32_t port)
{
    if (row >= map->rows.count)
        return;
    const struct heatmap_row *chosen = &map->rows.items[row];
    map->cursor = row;
    map->port = port ? port : chosen->mark != NO_MARK ? chosen->marked_port : chosen->worst_port;
    map->guid = chosen->first->guid;
    map->subnet = chosen->first->subnet;
    map->follows = true;
}

void heatmap_move(struct port_heatmap *map, int right, int down)
{
    if (!map->rows.count)
        return;
    size_t row = (size_t)CLAMP((int64_t)map->cursor + down, 0, (int64_t)map->rows.count - 1);
    const struct port_columns *columns = heatmap_columns(map, &map->rows.items[row]);
    int column = 0;
    while (column + 1 < columns->count && columns->numbers[column] != map->port)
        column++;
    heatmap_select(map, row, columns->numbers[CLAMP(column + right, 0, columns->count - 1)]);
}
