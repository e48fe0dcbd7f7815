#include "ui/widgets/port_heatmap.h"

#include <stdlib.h>
#include <string.h>

void grid_release_rows(struct grid *grid)
{
    section_replace(&grid->ports, NULL);
    grid->rows.count = 0;
    grid->outdated = true;
}

void grid_free(struct grid *grid)
{
    grid_release_rows(grid);
    free(grid->rows.items);
    free(grid->heats.items);
    map_clear(&grid->first_of_node);
}

static size_t position_of(const struct grid *grid, const struct fabric_port_row *port)
{
    return (size_t)(port - (const struct fabric_port_row *)grid->ports->rows);
}

static const struct fabric_port_row *port_from(const struct grid *grid, const struct fabric_port_row *first,
                                               uint32_t number)
{
    const struct fabric_port_row *end = section_row(grid->ports, grid->ports->count);

    for (const struct fabric_port_row *port = first;
         port < end && port->guid == first->guid && port->subnet == first->subnet; port++)
        if (port->port == number)
            return port;
    return NULL;
}

static uint64_t node_key(const char *subnet, uint64_t guid)
{
    return hash_mix((uintptr_t)subnet) ^ guid;
}

const struct fabric_port_row *grid_peer(const struct grid *grid, const struct fabric_port_row *port)
{
    uint32_t first = map_get(&grid->first_of_node, node_key(port->subnet, port->peer_guid));
    return first < section_count(grid->ports) ? port_from(grid, section_row(grid->ports, first), port->peer_port)
                                              : NULL;
}

const struct fabric_port_row *grid_cell(const struct grid *grid, const struct grid_row *row, uint32_t number,
                                        struct heat *heat)
{
    const struct fabric_port_row *port = port_from(grid, row->first, number);

    *heat = port ? grid->heats.items[position_of(grid, port)] : (struct heat){ 0 };
    return port;
}

const struct fabric_port_row *grid_selected(const struct grid *grid)
{
    return grid->cursor < grid->rows.count ? port_from(grid, grid->rows.items[grid->cursor].first, grid->port) : NULL;
}

/* A host has no row of its own, so the cell of its cable shows whichever end is worse. */
static struct heat cell_heat(const struct grid *grid, const struct fabric_port_row *port, const struct moment *at)
{
    struct heat own = heat_of(grid->metric, port, &port->link, at, false);
    const struct fabric_port_row *peer = port->peer_type == NODE_SWITCH ? NULL : grid_peer(grid, port);
    struct heat other = peer ? heat_of(grid->metric, peer, &peer->link, at, false) : own;

    return heat_rank(other) > heat_rank(own) ? other : own;
}

static void add_cell(struct grid *grid, const struct fabric_port_row *port, const struct fabric_port_row *first,
                     const struct moment *at)
{
    struct heat *heat = &grid->heats.items[position_of(grid, port)];

    *heat = !grid->keep || grid->keep(port, grid->context) ? cell_heat(grid, port, at) : (struct heat){ 0 };
    if (heat->kind == HEAT_NONE)
        return;
    if (!grid->rows.count || grid->rows.items[grid->rows.count - 1].first != first)
        *LIST_PUSH(grid->rows) = (struct grid_row){ first, .worst = -2 };
    struct grid_row *row = &grid->rows.items[grid->rows.count - 1];
    float rank = heat_rank(*heat);
    row->total += MAX(rank, 0);
    if (rank > row->worst) {
        row->worst = rank;
        row->worst_port = port->port;
    }
    if (heat->kind >= HEAT_STALL && (!grid->scale || heat->kind < grid->scale))
        grid->scale = heat->kind;
    grid->mixes_ticks |= heat->kind == HEAT_TICKS;
    grid->most_ports = MAX(grid->most_ports, MAX(port->node_ports, MIN(port->port, UINT8_MAX)));
}

/* By level, not by value: switches that differ by a hair must not swap every second. */
static int compare_rows(const void *first, const void *second, void *context)
{
    const struct grid_row *a = first, *b = second;
    enum grid_order order = ((const struct grid *)context)->order;
    int result = order == GRID_WORST_FIRST ? COMPARE((int)b->worst, (int)a->worst)
                 : order == GRID_BY_TIER   ? COMPARE(b->tier, a->tier)
                                           : 0;

    if (!result && order == GRID_WORST_FIRST && a->worst >= 2)
        result = COMPARE((int)(b->total / 8), (int)(a->total / 8));
    if (!result && a->first->node && b->first->node)
        result = strverscmp(a->first->node, b->first->node);
    return result ? result : COMPARE(a->first->guid, b->first->guid);
}

static void sort_rows(struct grid *grid, const struct section *nodes)
{
    struct map tiers = { 0 };

    SECTION_EACH (const struct node_row, node, grid->order == GRID_BY_TIER ? nodes : NULL)
        if (node->type == NODE_SWITCH)
            map_put(&tiers, node->guid, node->tier);
    LIST_EACH (row, grid->rows)
        row->tier = map_get(&tiers, row->first->guid);
    map_clear(&tiers);
    if (grid->order != GRID_AS_LISTED && grid->rows.count)
        qsort_r(grid->rows.items, grid->rows.count, sizeof(*grid->rows.items), compare_rows, grid);
}

static void position_cursor(struct grid *grid)
{
    grid->cursor = grid->follows ? MIN(grid->cursor, grid->rows.count - 1) : 0;
    LIST_EACH (row, grid->rows) {
        bool same = row->first->guid == grid->guid && row->first->subnet == grid->subnet;
        if (grid->follows ? same
                          : grid->order != GRID_WORST_FIRST && row->worst > grid->rows.items[grid->cursor].worst + 0.5F)
            grid->cursor = (size_t)(row - grid->rows.items);
    }
    if (!grid->follows)
        grid->port = grid->rows.items[grid->cursor].worst_port;
}

void grid_update(struct grid *grid, const struct section *ports, const struct section *nodes, const struct moment *at,
                 enum metric metric)
{
    const struct fabric_port_row *first = NULL;
    bool any_switch = false;

    /* A section can go stale without being replaced. */
    bool stale = section_count(ports) && row_is_stale(ports->rows, at);
    if (ports == grid->ports && metric == grid->metric && !grid->outdated && stale == grid->stale)
        return;
    grid_release_rows(grid);
    grid->ports = section_hold(ports);
    grid->metric = metric;
    grid->stale = stale;
    grid->outdated = grid->mixes_ticks = false;
    grid->scale = grid->most_ports = 0;
    grid->heats.items = reallocate(grid->heats.items, section_count(ports), sizeof(*grid->heats.items));
    map_clear(&grid->first_of_node);
    SECTION_EACH (const struct fabric_port_row, port, ports) {
        if (!first || first->guid != port->guid || first->subnet != port->subnet)
            map_put(&grid->first_of_node, node_key(port->subnet, port->guid), position_of(grid, first = port));
        any_switch |= port->type == NODE_SWITCH;
    }
    SECTION_EACH (const struct fabric_port_row, port, ports) {
        first = first->guid == port->guid && first->subnet == port->subnet && first <= port ? first : port;
        if (port->type == NODE_SWITCH || !any_switch)
            add_cell(grid, port, first, at);
    }
    sort_rows(grid, nodes);
    if (grid->rows.count)
        position_cursor(grid);
}

void grid_move(struct grid *grid, int right, int down)
{
    if (!grid->rows.count)
        return;
    grid->cursor = (size_t)CLAMP((int64_t)grid->cursor + down, 0, (int64_t)grid->rows.count - 1);
    const struct fabric_port_row *first = grid->rows.items[grid->cursor].first;
    grid->port = (uint32_t)CLAMP((int)grid->port + right, 1, MAX(first->node_ports, 1));
    grid->guid = first->guid;
    grid->subnet = first->subnet;
    grid->follows = true;
}
