/* A grid on screen: its layout, its cells, and what a click on them does. */
#include "base/text.h"
#include "model/finding_rows.h"
#include "model/route_rows.h"
#include "ui/keys.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_LABEL = 8, LONGEST_LABEL = 34, WIDEST_CELL = 3, PORT_NUMBERS = UINT8_MAX + 1 };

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
    layout.cell = CLAMP((width - layout.label - HEAT_NUMBER_WIDTH) / layout.per_line, 1, WIDEST_CELL);
    layout.numbers = layout.label + layout.cell * layout.per_line + HEAT_NUMBER_WIDTH <= width;
    return layout;
}

int grid_lines(const struct grid *grid, int width)
{
    return (int)MIN(grid->rows.count, 10000) * layout_of(grid, width).lines_per_row;
}

int grid_width(const struct grid *grid, int width)
{
    struct layout layout = layout_of(grid, width);
    return MIN(width, MAX(layout.label + layout.cell * layout.per_line + HEAT_NUMBER_WIDTH, 76));
}

static void draw_ruler(struct pen pen, struct layout layout, int marked)
{
    int step = layout.cell == 1 ? 8 : layout.cell == 2 ? 4 : 1 + (layout.per_line > 12);

    pen_space(&pen, layout.label);
    for (int port = 1; port <= layout.per_line; port++) {
        struct pen at = {
            .x = pen.x + (port - 1) * layout.cell, .y = pen.y, .end = pen.end, .selected = port == marked
        };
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

static void click_cell(struct ui *ui, int cell)
{
    struct page *page = ui_page(ui);
    struct grid *grid = &page->grid;
    int down = cell / PORT_NUMBERS - (int)grid->cursor, right = cell % PORT_NUMBERS - (int)grid->port;

    if (!down && !right && page->subtab == grid->subtab) {
        keys_press(ui, KEY_RETURN);
    } else {
        grid_move(grid, right, down);
        page->subtab = grid->subtab;
    }
}

static bool is_dead_end(const struct ui *ui, const struct grid_row *row, uint32_t number)
{
    SECTION_EACH (const struct dead_end_row, end, UI_ROWS(ui, DEAD_ENDS))
        if (end->guid == row->first->guid && end->port == number)
            return true;
    return false;
}

void grid_draw_no_cable(const struct ui *ui, const struct grid *grid, struct pen *pen)
{
    if (is_dead_end(ui, &grid->rows.items[grid->cursor], grid->port))
        pen_format(pen, ROLE_WARNING, " port %u is up, but its far end does not answer ", grid->port);
    else
        pen_format(pen, ROLE_DIM, " no cable found at port %u ", grid->port);
}

static void draw_cells(struct ui *ui, const struct grid *grid, size_t position, struct pen *pen, struct layout layout,
                       int from, uint32_t marked)
{
    const struct grid_row *row = &grid->rows.items[position];

    for (uint32_t number = (uint32_t)from; number < (uint32_t)(from + layout.per_line); number++) {
        struct heat heat;
        const struct fabric_port_row *port = grid_cell(grid, row, number, &heat);
        struct pen cell = pen_split(pen, layout.cell);
        bool exists = number <= row->first->node_ports;
        if (exists)
            ui_add_hotspot(ui, (struct hotspot){ { cell.x, cell.y, layout.cell, 1 },
                                                 .click = click_cell,
                                                 .number = (int)(position * PORT_NUMBERS + number) });
        cell.selected = number == marked;
        if (port && heat.kind && is_root(ui, port))
            pen_glyph(&cell, ROLE_CRITICAL, glyphs->root, 1);
        else if (port)
            heat_draw(&cell, heat, layout.cell);
        else if (exists && !grid->keep && is_dead_end(ui, row, number))
            pen_glyph(&cell, ROLE_WARNING, L'?', 1);
        else if (exists && !grid->keep)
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
            draw_cells(ui, grid, at, &pen, layout, from, selected ? grid->port : 0);
            struct heat worst;
            if (layout.numbers && !line && grid_cell(grid, row, row->worst_port, &worst))
                heat_draw_number(&pen, worst, HEAT_NUMBER_WIDTH);
        }
    }
}
