#include "ui/widgets/grid.h"

#include "base/text.h"
#include "model/finding_rows.h"
#include "ui/keys.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_LABEL = 8, LONGEST_LABEL = 34, WIDEST_CELL = 3, NUMBER_WIDTH = 8 };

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

const struct fabric_port_row *grid_selected(const struct grid *grid)
{
    return grid->cursor < grid->rows.count ? port_from(grid, grid->rows.items[grid->cursor].first, grid->port) : NULL;
}

const struct fabric_port_row *grid_worst_of(const struct grid *grid, const struct grid_row *row, struct heat *heat)
{
    const struct fabric_port_row *port = port_from(grid, row->first, row->worst_port);

    *heat = port ? grid->heats.items[position_of(grid, port)] : (struct heat){ 0 };
    return port;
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

/* By level, not by value: switches that differ by a hair must not trade places every second. */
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

static void place_cursor(struct grid *grid)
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
        place_cursor(grid);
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

struct layout {
    int label, cell, per_line, lines_per_row;
    bool numbers;
};

static const char *label_of(char out[160], const struct grid *grid, const struct grid_row *row, int width)
{
    const char *name = node_label(row->first->node, row->first->guid, row->first->name_shared);

    /* Managed switches call themselves "MF0;name:model/U1". */
    if (text_starts(name, "MF0;") && !row->first->name_shared && (int)strlen(name) > width)
        return format_into(out, 160, "%.*s", (int)strcspn(name + 4, ":"), name + 4);
    if (grid->order == GRID_AS_LISTED && row->first->subnet &&
        (int)(strlen(name) + strlen(row->first->subnet)) + 3 <= width)
        return format_into(out, 160, "%s %s %s", row->first->subnet, glyphs->crumb, name);
    return name;
}

static struct layout layout_of(const struct grid *grid, int width)
{
    int ports = (int)MAX(grid->most_ports, 1), longest = LEAST_LABEL;
    char label[160];

    for (size_t i = 0; i < grid->rows.count; i += grid->rows.count / 200 + 1)
        longest = MAX(longest, 1 + (int)text_width(label_of(label, grid, &grid->rows.items[i],
                                                            CLAMP(width - ports, LEAST_LABEL, LONGEST_LABEL) - 1)));
    struct layout layout = { .label = CLAMP(width - ports, LEAST_LABEL, MIN(longest, LONGEST_LABEL)) };
    layout.lines_per_row = (ports + width - layout.label - 1) / MAX(width - layout.label, 1);
    layout.lines_per_row = MAX(layout.lines_per_row, 1);
    layout.per_line = (ports + layout.lines_per_row - 1) / layout.lines_per_row;
    layout.cell = CLAMP((width - layout.label - NUMBER_WIDTH) / layout.per_line, 1, WIDEST_CELL);
    layout.numbers = layout.label + layout.cell * layout.per_line + NUMBER_WIDTH <= width;
    return layout;
}

int grid_lines(const struct grid *grid, int width)
{
    return (int)MIN(grid->rows.count, 10000) * layout_of(grid, width).lines_per_row;
}

int grid_width(const struct grid *grid, int width)
{
    struct layout layout = layout_of(grid, width);
    return MIN(width, MAX(layout.label + layout.cell * layout.per_line + NUMBER_WIDTH, 76));
}

static void draw_ruler(struct pen pen, struct layout layout, int marked)
{
    int step = layout.cell == 1 ? 8 : layout.cell == 2 ? 4 : 1 + (layout.per_line > 12);

    pen_space(&pen, layout.label);
    for (int port = 1; port <= layout.per_line; port++) {
        struct pen at = { pen.x + (port - 1) * layout.cell, pen.y, pen.end, port == marked };
        bool crowded = marked && abs(port - marked) * layout.cell < 3;
        if (port == marked || ((port - 1) % step == 0 && !crowded))
            pen_whole(&at, port == marked ? ROLE_ACCENT : ROLE_DIM, "%d", port);
    }
}

static bool is_root(const struct ui *ui, const struct fabric_port_row *port)
{
    SECTION_EACH (const struct finding_row, finding, ui->metric == METRIC_WAIT ? UI_ROWS(ui, FINDINGS) : NULL) {
        const struct subject *subject = &finding->subject;
        if (finding->kind == FINDING_CONGESTION_ROOT && !finding->clearing &&
            ((subject->guid == port->guid && subject->port == port->port) ||
             (port->peer_type != NODE_SWITCH && subject->guid == port->peer_guid && subject->port == port->peer_port)))
            return true;
    }
    return false;
}

/* `number` holds the row, the line's first port and the cells' width. */
static void click_cell(struct ui *ui, int number, int x)
{
    struct place *place = ui_place(ui);
    struct grid *grid = &place->grid;
    int down = (number >> 12) - (int)grid->cursor, right = (number >> 4 & 0xff) + x / (number & 0xf) - (int)grid->port;

    if (!down && !right && place->mode == grid->mode)
        keys_press(ui, KEY_RETURN);
    else
        grid_move(grid, right, down);
    place->mode = ui_place(ui) == place ? grid->mode : place->mode;
}

static void draw_cells(const struct ui *ui, const struct grid *grid, const struct grid_row *row, struct pen *pen,
                       struct layout layout, int from, uint32_t marked)
{
    for (int number = from; number < from + layout.per_line; number++) {
        const struct fabric_port_row *port = port_from(grid, row->first, (uint32_t)number);
        struct pen cell = pen_split(pen, layout.cell);
        struct heat heat = port ? grid->heats.items[position_of(grid, port)] : (struct heat){ 0 };
        cell.selected = (uint32_t)number == marked;
        if (port && heat.kind && is_root(ui, port))
            pen_glyph(&cell, ROLE_CRITICAL, glyphs->root, 1);
        else if (port)
            heat_draw(&cell, heat, layout.cell);
        else if (number <= row->first->node_ports && !grid->keep)
            pen_glyph(&cell, ROLE_BORDER, glyphs->down, 1);
        pen_space(&cell, layout.cell);
    }
}

void grid_draw(struct ui *ui, struct grid *grid, struct rect area, bool active)
{
    struct layout layout = layout_of(grid, area.width);
    char label[160];

    if (grid->mixes_ticks && grid->scale != HEAT_TICKS && area.height > 4) {
        struct pen pen = pen_at(rect_take_bottom(&area, 1), 0);
        heat_draw_scale(&pen, HEAT_TICKS);
        pen_at_end(&pen, ROLE_DIM, "with no known tick:");
    }
    if (layout.lines_per_row == 1 && (area.height > (int)grid->rows.count || area.height >= 10))
        draw_ruler(pen_at(rect_take_top(&area, 1), 0), layout, active ? (int)grid->port : 0);
    size_t fitting = (size_t)MAX(area.height / layout.lines_per_row, 1);
    grid->top = MIN(CLAMP(grid->top, grid->cursor + 1 - MIN(fitting, grid->cursor + 1), grid->cursor),
                    grid->rows.count - MIN(fitting, grid->rows.count));
    for (size_t at = grid->top; at < MIN(grid->top + fitting, grid->rows.count); at++) {
        const struct grid_row *row = &grid->rows.items[at];
        bool selected = active && at == grid->cursor;
        for (int line = 0, from = 1; line < layout.lines_per_row; line++, from += layout.per_line) {
            struct pen pen = pen_at(rect_take_top(&area, 1), 0);
            pen.selected = selected && !line;
            pen_left(&pen,
                     line       ? ROLE_DIM
                     : selected ? ROLE_TITLE
                                : ROLE_TEXT,
                     line ? FORMAT(label, "  %d+", from) : label_of(label, grid, row, layout.label - 1),
                     layout.label - 1);
            pen.selected = false;
            pen_space(&pen, 1);
            ui_add_hotspot(ui, (struct hotspot){ { pen.x, pen.y, layout.per_line * layout.cell, 1 },
                                                 .click = click_cell,
                                                 .number = (int)at << 12 | from << 4 | layout.cell });
            draw_cells(ui, grid, row, &pen, layout, from, selected ? grid->port : 0);
            struct heat worst;
            if (layout.numbers && !line && grid_worst_of(grid, row, &worst))
                heat_draw_number(&pen, worst, NUMBER_WIDTH);
        }
    }
}

void cable_draw(struct pen *pen, const struct fabric_port_row *port)
{
    const char *names[] = { node_label(port->node, port->guid, port->name_shared),
                            node_label(port->peer_node, port->peer_guid, port->peer_name_shared) };
    int room = pen_room(pen) - 12,
        first = MIN((int)text_width(names[0]), MAX(room / 2, room - (int)text_width(names[1])));

    pen_left(pen, ROLE_TITLE, names[0], first);
    pen_format(pen, ROLE_TITLE, "/%u", port->port);
    pen_format(pen, ROLE_DIM, " %s ", glyphs->arrow);
    pen_left(pen, ROLE_TITLE, names[1], MIN((int)text_width(names[1]), room - first));
    pen_format(pen, ROLE_TITLE, "/%u", port->peer_port);
}
