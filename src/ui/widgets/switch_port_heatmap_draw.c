#include "ui/widgets/switch_port_heatmap_draw.h"

#include "base/text.h"
#include "ui/ui.h"
#include "ui/widgets/cable_table.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_LABEL = 9, LONGEST_LABEL = 34, WIDEST_CELL = 4, MANY_PORTS = 80, UPLINK_GAP = 2, PORT_NUMBER_WIDTH = 4 };

struct layout {
    int width, label, cell;
    int heading_lines; /* above the first row of each tier */
    bool wraps;        /* a switch takes several lines, each of which starts with its first port's number */
    bool has_numbers;  /* the worst value follows each row */
};

const char *switch_label(char out[SWITCH_LABEL_SIZE], const struct fabric_port_row *port, int width)
{
    const char *name = node_label(port->node, port->guid, port->name_shared);

    /* Managed switches call themselves "MF0;name:model/U1". */
    if (text_starts(name, "MF0;") && !port->name_shared && (int)strlen(name) > width)
        return format_into(out, SWITCH_LABEL_SIZE, "%.*s", (int)strcspn(name + 4, ":"), name + 4);
    return name;
}

/* One of our own switches is preceded by the local port that is cabled to it. */
static const char *row_label(char out[SWITCH_LABEL_SIZE], const struct port_heatmap *map, const struct heatmap_row *row,
                             int width)
{
    const char *name = node_label(row->first->node, row->first->guid, row->first->name_shared);

    if (map->order == ORDER_AS_LISTED && row->first->subnet &&
        (int)(strlen(name) + strlen(row->first->subnet)) + 3 <= width)
        return format_into(out, SWITCH_LABEL_SIZE, "%s %s %s", row->first->subnet, glyphs->crumb, name);
    return switch_label(out, row->first, width);
}

static int label_width(const struct port_heatmap *map, int most)
{
    int longest = LEAST_LABEL;
    char label[SWITCH_LABEL_SIZE];

    most = CLAMP(most, LEAST_LABEL, LONGEST_LABEL);
    for (size_t i = 0; i < map->rows.count; i += map->rows.count / 200 + 1)
        longest = MAX(longest, 1 + (int)text_width(row_label(label, map, &map->rows.items[i], most - 1)));
    return MIN(longest, most);
}

static int cells_width(const struct port_heatmap *map, int cell_width)
{
    return map->columns[0].count * cell_width + UPLINK_GAP - (cell_width > 1);
}

int heatmap_width(const struct port_heatmap *map, int cell_width)
{
    return label_width(map, LONGEST_LABEL) + cells_width(map, cell_width);
}

/* Where a wrapped line that starts at `from` ends. The uplinks start a line of their own. */
static int line_end(const struct port_columns *columns, struct layout layout, int from)
{
    if (!layout.wraps)
        return columns->count;
    int fitting = MAX((layout.width - layout.label - PORT_NUMBER_WIDTH) / layout.cell, 1);
    int left = (from < columns->first_uplink ? columns->first_uplink : columns->count) - from;
    int lines = MAX((left + fitting - 1) / fitting, 1);
    return from + (left + lines - 1) / lines;
}

static bool starts_tier(const struct port_heatmap *map, size_t row, size_t top)
{
    return row == top || heatmap_columns(map, &map->rows.items[row]) != heatmap_columns(map, &map->rows.items[row - 1]);
}

static int row_height(const struct port_heatmap *map, struct layout layout, size_t row, size_t top)
{
    const struct port_columns *columns = heatmap_columns(map, &map->rows.items[row]);
    int lines = starts_tier(map, row, top) ? layout.heading_lines : 0;

    for (int from = 0; from < columns->count; from = line_end(columns, layout, from))
        lines++;
    return lines;
}

/* The first row that does not fit in `height` lines, when `top` is the first shown. */
static size_t first_hidden(const struct port_heatmap *map, struct layout layout, size_t top, int height)
{
    size_t row = top;

    while (row < map->rows.count && (height -= row_height(map, layout, row, top)) >= 0)
        row++;
    return row;
}

static struct layout layout_with(const struct port_heatmap *map, int width, int cell, int heading_lines)
{
    int spare = width - cells_width(map, cell);
    struct layout layout = { .width = width, .cell = cell, .wraps = spare < LEAST_LABEL };

    layout.label = label_width(map, layout.wraps ? width / 5 : spare);
    layout.heading_lines = layout.wraps ? 0 : heading_lines;
    layout.has_numbers = spare - layout.label >= HEAT_NUMBER_WIDTH;
    return layout;
}

/* The widest cells with which a switch takes one line; or else with which every switch shows, on several lines. */
static struct layout choose_layout(const struct port_heatmap *map, struct rect area)
{
    int spare_lines = area.height - (int)MIN(map->rows.count, 12);
    int heading_lines = spare_lines >= 2 ? 2 : spare_lines > 0 || area.height < (int)map->rows.count;

    for (int cell = WIDEST_CELL; cell > 1; cell--)
        if (area.width >= heatmap_width(map, cell))
            return layout_with(map, area.width, cell, heading_lines);
    for (int cell = WIDEST_CELL; cell > 1 && map->columns[0].count > MANY_PORTS; cell--) {
        struct layout layout = layout_with(map, area.width, cell, heading_lines);
        if (first_hidden(map, layout, 0, area.height) == map->rows.count)
            return layout;
    }
    return layout_with(map, area.width, 1, heading_lines);
}

static int total_height(const struct port_heatmap *map, struct layout layout)
{
    int lines = map->second_scale != HEAT_NONE;

    for (size_t row = 0; row < map->rows.count; row++)
        lines += row_height(map, layout, row, 0);
    return lines;
}

int heatmap_height(const struct port_heatmap *map, int width)
{
    return total_height(map, layout_with(map, width, 1, 2));
}

int heatmap_height_within(const struct port_heatmap *map, int width, int height)
{
    int lines = total_height(map, choose_layout(map, (struct rect){ .width = width, .height = height }));
    return MIN(lines, height);
}

static int column_offset(const struct port_columns *columns, struct layout layout, int column)
{
    return column * layout.cell + (columns->first_uplink && column >= columns->first_uplink ? UPLINK_GAP : 0);
}

static const char *side_name(const struct heatmap_row *row, bool is_uplink)
{
    static const char *const downlinks[HEATMAP_TIERS] = { [1] = "to hosts", [2] = "to leaves", [3] = "to spines" };
    return is_uplink ? "uplinks" : downlinks[row->tier] ? downlinks[row->tier] : "downlinks";
}

/* Writes at a column of the map, and returns where the text ends. */
static int draw_at_column(struct pen pen, int offset, enum role role, const char *text)
{
    pen.x += offset;
    pen_whole(&pen, role, "%s", text);
    return pen.x;
}

/* Names the two sides and numbers the ports, on one line if there is no room for two. */
static void draw_heading(const struct port_heatmap *map, const struct heatmap_row *row, struct rect *area,
                         struct layout layout, uint32_t selected_port)
{
    const struct port_columns *columns = heatmap_columns(map, row);
    struct rect lines = rect_take_top(area, layout.heading_lines);
    struct pen names = pen_at(lines, 0), ruler = pen_at(lines, layout.heading_lines - 1);
    int step = layout.cell == 1 ? 8 : layout.cell == 2 ? 4 : layout.cell == 3 ? 2 : 1, free_from = 0, selected = -9;
    char text[VALUE_TEXT_SIZE];

    for (int column = 0; column < columns->count; column++)
        selected = columns->numbers[column] == selected_port ? column_offset(columns, layout, column) : selected;
    for (int column = 0; column < columns->count; column++) {
        int offset = column_offset(columns, layout, column),
            side_start = column < columns->first_uplink ? 0 : columns->first_uplink;
        bool is_named = column == side_start && columns != map->columns, shares_line = layout.heading_lines == 1;
        const char *side = is_named ? side_name(row, column >= columns->first_uplink) : "";
        FORMAT(text, "%u", columns->numbers[column]);
        if (is_named && shares_line)
            FORMAT(text, "%u (%s)", columns->numbers[column], side);
        if (is_named && !shares_line)
            draw_at_column(names, layout.label + offset, ROLE_TEXT, side);
        bool is_crowded = offset != selected && (ruler.x + layout.label + offset <= free_from ||
                                                 (offset < selected && offset + 3 > selected && !is_named));
        if (offset == selected && ruler.x + layout.label + offset <= free_from && shares_line)
            continue;
        if (offset == selected || ((column - side_start) % step == 0 && !is_crowded))
            free_from = draw_at_column(ruler, layout.label + offset, offset == selected ? ROLE_ACCENT : ROLE_DIM, text);
    }
}

heat_marks heatmap_draw_cell(struct pen *pen, struct heat heat, enum heat_mark mark, int width, bool selected)
{
    struct pen cell = pen_split(pen, width), around = { .x = cell.x - 1, .y = cell.y, .end = cell.end };
    heat_marks drawn;

    if (width == 1 && selected) {
        cell.selected = true;
        cell.background = pen_has_ramps() ? ROLE_ACCENT : ROLE_BACKGROUND;
    }
    if (mark == NO_MARK)
        drawn = heat_draw_tile(&cell, heat, width);
    else if (width == 1 || !pen_room(&cell))
        drawn = heat_draw_mark(&cell, mark, 1);
    else
        drawn = heat_draw_mark(&(struct pen){ .x = around.x, .y = around.y, .end = around.end }, mark, width + 1);
    if (width > 1 && selected && pen_room(&around) > width) {
        around.background = mark == NO_MARK ? ROLE_BACKGROUND : heat_mark_role(mark);
        pen_glyph(&around, mark == NO_MARK ? ROLE_ACCENT : ROLE_CONTRAST, L'[', 1);
        around.x = around.end - 1;
        pen_glyph(&around, mark == NO_MARK ? ROLE_ACCENT : ROLE_CONTRAST, L']', 1);
    }
    return drawn;
}

static void draw_row_label(const struct port_heatmap *map, const struct heatmap_row *row, struct pen pen, bool selected)
{
    char label[SWITCH_LABEL_SIZE];
    const char *text = row_label(label, map, row, pen_room(&pen));

    pen.selected = selected;
    if (row->mark != NO_MARK)
        pen_badge(&pen, heat_mark_role(row->mark), text);
    else
        pen_text(&pen, selected ? ROLE_TITLE : heat_is_quiet(row->worst) ? ROLE_DIM : ROLE_TEXT, text);
    pen_space(&pen, pen_room(&pen));
}

static heat_marks draw_row(struct ui *ui, const struct port_heatmap *map, size_t index, struct rect *area,
                           struct layout layout, struct heatmap_focus focus)
{
    const struct heatmap_row *row = &map->rows.items[index];
    const struct port_columns *columns = heatmap_columns(map, row);
    bool selected = focus.has_cursor && index == map->cursor;
    heat_marks drawn = 0;
    char text[VALUE_TEXT_SIZE];

    for (int from = 0, end; from < columns->count && area->height; from = end) {
        struct pen pen = pen_at(rect_take_top(area, 1), 0), label = pen_split(&pen, layout.label - 1);
        /* The gap after the last cell, which the cursor may fill, can lie in the margin. */
        pen.end += layout.cell > 1;
        end = line_end(columns, layout, from);
        if (!from)
            draw_row_label(map, row, label, selected);
        else if (from == columns->first_uplink)
            pen_right(&label, ROLE_DIM, side_name(row, true), pen_room(&label));
        if (layout.wraps)
            pen_right(&pen, ROLE_DIM, FORMAT(text, "%u", columns->numbers[from]), PORT_NUMBER_WIDTH);
        pen_space(&pen, 1);
        /* A band behind the row leads the eye to a cursor that is only one column wide. */
        pen.selected = selected && layout.cell == 1 && pen_has_ramps();
        for (int column = from; column < end; column++) {
            uint32_t number = columns->numbers[column];
            const struct heatmap_cell *cell = heatmap_cell(map, row, number);
            pen_space(&pen, column > from && column == columns->first_uplink ? UPLINK_GAP : 0);
            ui_add_hotspot(ui, (struct hotspot){ .area = { pen.x, pen.y, layout.cell, 1 },
                                                 .click = focus.click,
                                                 .number = (int)(index * PORT_NUMBERS + number) });
            drawn |= heatmap_draw_cell(&pen, cell ? cell->heat : (struct heat){ 0 }, heatmap_mark(map, row, number),
                                       layout.cell, selected && number == map->port);
        }
        pen.selected = false;
        pen.x = MIN(area->x + layout.label + cells_width(map, layout.cell), pen.end);
        if (layout.has_numbers && !heat_is_quiet(row->worst))
            heat_draw_number(&pen, row->worst, HEAT_NUMBER_WIDTH);
    }
    return drawn;
}

/* A cursor that is moved from outside comes to the middle, so that its neighbours show on both sides. */
static void scroll_to_cursor(struct port_heatmap *map, struct layout layout, int height, bool is_active)
{
    if (map->cursor < map->top || map->cursor >= first_hidden(map, layout, map->top, height)) {
        bool is_step = is_active && map->follows;
        int room = !is_step ? (height + layout.heading_lines + 1) / 2 : map->cursor < map->top ? 0 : height;
        map->top = map->cursor;
        while (map->top && first_hidden(map, layout, map->top - 1, room) > map->cursor)
            map->top--;
    }
    while (map->top && first_hidden(map, layout, map->top - 1, height) == map->rows.count)
        map->top--;
}

heat_marks heatmap_draw(struct ui *ui, struct port_heatmap *map, struct rect area, struct heatmap_focus focus)
{
    struct rect rows = area;
    bool has_second_legend = map->second_scale && area.height > 4;
    heat_marks drawn = 0;

    rect_take_bottom(&rows, has_second_legend);
    struct layout layout = choose_layout(map, rows);
    scroll_to_cursor(map, layout, rows.height, focus.is_active);
    const struct port_columns *cursor_columns = heatmap_columns(map, &map->rows.items[map->cursor]);
    for (size_t index = map->top; index < map->rows.count && rows.height; index++) {
        const struct heatmap_row *row = &map->rows.items[index];
        if (starts_tier(map, index, map->top) && layout.heading_lines)
            draw_heading(map, row, &rows, layout,
                         focus.has_cursor && heatmap_columns(map, row) == cursor_columns ? map->port : 0);
        drawn |= draw_row(ui, map, index, &rows, layout, focus);
    }
    if (has_second_legend) {
        struct pen pen = pen_at(area, area.height - 1);
        heat_draw_scale(&pen, map->second_scale);
        pen_at_end(&pen, ROLE_DIM, map->second_scale == HEAT_TICKS ? "ticks of unknown length:" : "share of time:");
    }
    return drawn;
}

/* "◆ congestion starts at leaf-08/8, leaf-15/17, 3 more", with as many names as fit. Says whether the first did. */
static bool name_marked_ports(const struct port_heatmap *map, struct pen *pen, enum heat_mark mark, const char *words)
{
    enum { COUNT_WIDTH = 9 };
    char label[SWITCH_LABEL_SIZE];
    size_t named = 0, left_out = 0;

    LIST_EACH (marked, map->marked) {
        if (marked->mark != mark)
            continue;
        const char *name = switch_label(label, marked->row->first, LEAST_LABEL);
        int needed = (int)text_width(name) + PORT_NUMBER_WIDTH + COUNT_WIDTH + (named ? 1 : 3 + (int)strlen(words));
        if (left_out || needed > pen_room(pen)) {
            left_out++;
            continue;
        }
        if (!named++) {
            pen_text(pen, ROLE_DIM, " ");
            heat_draw_mark(pen, mark, 1);
            pen_format(pen, ROLE_TEXT, " %s", words);
        }
        pen_format(pen, ROLE_TITLE, "%s %s/%u", named > 1 ? "," : "", name, marked->port);
    }
    if (named && left_out)
        pen_whole(pen, ROLE_DIM, ", %zu more", left_out);
    pen_text(pen, ROLE_DIM, named ? " " : "");
    return named;
}

void heatmap_draw_legend(const struct port_heatmap *map, struct pen *pen, heat_marks in_view)
{
    enum { FAULTS_WIDTH = 31 };
    heat_marks named = 1U << MARK_ROOT | 1U << MARK_FAULT;
    bool has_faults = false;

    heat_draw_marks(pen, in_view & ~named);
    LIST_EACH (marked, map->marked)
        has_faults |= marked->mark == MARK_FAULT;
    struct pen roots = *pen;
    roots.end -= has_faults ? MAX(FAULTS_WIDTH, pen_room(pen) / 3) : 0;
    in_view &= ~((heat_marks)name_marked_ports(map, &roots, MARK_ROOT, "congestion starts at") << MARK_ROOT);
    pen->x = roots.x;
    in_view &= ~((heat_marks)name_marked_ports(map, pen, MARK_FAULT, "bad link") << MARK_FAULT);
    heat_draw_marks(pen, in_view & named);
}

const char *heatmap_no_cable_text(char out[NO_CABLE_TEXT_SIZE], const struct port_heatmap *map)
{
    if (heatmap_mark(map, &map->rows.items[map->cursor], map->port) == MARK_FAULT)
        return format_into(out, NO_CABLE_TEXT_SIZE, "port %u is up, but its far end does not answer", map->port);
    return format_into(out, NO_CABLE_TEXT_SIZE, "no cable found at port %u", map->port);
}

void heatmap_draw_selection(const struct port_heatmap *map, struct pen *pen)
{
    const struct heatmap_cell *cell = heatmap_cell(map, &map->rows.items[map->cursor], map->port);
    char text[NO_CABLE_TEXT_SIZE];

    if (!heatmap_selected(map)) {
        pen_format(pen, ROLE_TEXT, " %s ", heatmap_no_cable_text(text, map));
        return;
    }
    pen_format(pen, ROLE_DIM, " %s ", metrics[map->metric].name);
    if (cell)
        pen_format(pen, heat_text_role(cell->heat), "%s  ", heat_text(text, cell->heat));
    cable_draw_name(pen, heatmap_selected(map));
    pen_text(pen, ROLE_DIM, " ");
}
