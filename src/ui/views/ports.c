/* Local ports against time, and every port of the switches that they are cabled to. */
#include "ui/keys.h"
#include "ui/views/cable_ends.h"
#include "ui/widgets/meters.h"

enum pane { PANE_TIME, PANE_SWITCHES };

static void draw_port(const struct ui *ui, struct pen pen, const struct port_row *port, int label_width, int cells,
                      int age)
{
    struct summary summary = summary_of_port(ui, port);
    struct heat heat = history_sample(&ui->history, history_of_port(&ui->history, port), MAX(age, 0)).wait;
    char label[96], text[VALUE_TEXT_SIZE];
    bool selected = pen.selected;

    heat = age > 0 ? heat : summary.wait;
    pen_left(&pen, ROLE_TEXT, port_label(label, port), label_width);
    for (enum series series = 0; series < SERIES_COUNT && pen_room(&pen) - cells - HEAT_NUMBER_WIDTH > RATE_WIDTH;
         series++)
        pen_right(&pen, value_number(summary.rates[series]) > 0 ? ROLE_TX + series : ROLE_DIM,
                  summary_rate_text(ui, text, &summary, series), RATE_WIDTH);
    pen.selected = false;
    pen_space(&pen, pen_room(&pen) - cells - HEAT_NUMBER_WIDTH);
    wait_strip_draw(ui, &pen, port, cells, selected ? age : -1);
    pen.selected = selected;
    heat_draw_number(&pen, heat, HEAT_NUMBER_WIDTH);
}

static void draw_time_pane(struct ui *ui, struct page *page, struct rect area, bool has_table)
{
    struct list *list = &page->list;
    bool active = page->subtab == PANE_TIME;
    struct box box = box_draw_active(area, wait_title(ui), active && page->grid.rows.count);
    int label_width = port_label_width(ui) + 1, rates_width = has_table || area.width < 70 ? 0 : 2 * RATE_WIDTH + 1;
    int cells = CLAMP(box.inside.width - label_width - rates_width - HEAT_NUMBER_WIDTH, 1, HOST_SLOTS);
    char text[VALUE_TEXT_SIZE];

    page->age = CLAMP(page->age, 0, cells - 1);
    pen_format(&box.top, ROLE_DIM, "last %s ", span_text(ui, text, cells));
    heat_draw_scale(&box.top, wait_scale(ui));
    list_scroll(list, box.inside.height);
    list_draw_position(list, &box);
    if (page->age)
        pen_format(&box.bottom, ROLE_ACCENT, " %s ago ", span_text(ui, text, page->age));
    else if (rates_width)
        pen_format(&box.bottom, ROLE_DIM, " tx, rx ");
    heat_draw_symbols(&box.bottom);
    for (size_t position = list->top; position < list->top + list->visible; position++) {
        struct rect line = rect_take_top(&box.inside, 1);
        struct pen pen = pen_at(line, 0);
        pen.selected = active && position == list->cursor;
        draw_port(ui, pen, list_row(list, position), label_width, cells, pen.selected ? page->age : -1);
        list_add_row_hotspot(ui, line, position);
    }
}

static void draw_switch_pane(struct ui *ui, struct page *page, struct rect area)
{
    struct grid *grid = &page->grid;
    struct box box = box_draw_active(area, "Our switches", page->subtab == PANE_SWITCHES);
    const struct fabric_port_row *port = grid_selected(grid);
    char text[VALUE_TEXT_SIZE];

    if (!grid->rows.count) {
        notice_draw_empty(ui, box.inside, TABLE_SWITCH_PORTS, "No switch to show");
        return;
    }
    pen_format(&box.top, ROLE_DIM, "%s by port ", metric_names[ui->metric]);
    heat_draw_scale(&box.top, grid->scale);
    grid_draw(ui, grid, box.inside, page->subtab == PANE_SWITCHES);
    if (ui->metric >= METRIC_DISCARDS)
        notice_draw_late_baseline(ui, &box.bottom, TABLE_SWITCH_PORTS);
    if (!port) {
        grid_draw_no_cable(ui, grid, &box.bottom);
        return;
    }
    struct heat heat = heat_of(ui->metric, port, &port->link, &ui->snapshot.at, false);
    pen_format(&box.bottom, ROLE_DIM, " %s%s ", grid->follows ? "" : "worst ", metric_names[ui->metric]);
    pen_format(&box.bottom, heat_level(heat) > 1 ? heat_text_role(heat) : ROLE_TEXT, "%s  ", heat_text(text, heat));
    cable_draw(&box.bottom, port);
    pen_text(&box.bottom, ROLE_DIM, " ");
}

static bool has_infiniband(const struct ui *ui)
{
    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS))
        if (port->protocol == PROTOCOL_IB)
            return true;
    return false;
}

struct heights {
    int table, time, switches; /* 0 for a pane that is left out */
};

/* The table goes first when room is short, since the time pane lists the same ports. Graphs get what is left. */
static struct heights share_height(const struct ui *ui, const struct page *page, struct rect area)
{
    enum { LEAST_TABLE = 4, LEAST_FOR_TWO_PANES = 14 };
    int ports = (int)page->list.order.count, room = area.height;
    struct heights heights = { .table = ports + 3, .time = any_port_waits(ui) ? ports + 2 : 0 };

    if (!ports)
        return (struct heights){ .table = room };
    if (has_infiniband(ui))
        heights.switches = MAX(grid_lines(&page->grid, area.width - 4) + 2, page->grid.rows.count ? 3 : 5);
    int maps = heights.time + heights.switches;
    if (heights.table + maps > room) {
        bool dropped = heights.time && (heights.switches || room < LEAST_FOR_TWO_PANES);
        heights.table = dropped ? 0 : CLAMP(room - MIN(maps, room / 2), LEAST_TABLE, heights.table);
    }
    room -= heights.table;
    heights.time = MIN(heights.time, heights.switches ? MAX(room - heights.switches, room / 2) : room);
    room -= heights.time;
    /* One more line for the ruler; and all, if too few would be left for graphs. */
    if (heights.switches)
        heights.switches = room > heights.switches + GRAPH_LEAST_HEIGHT ? heights.switches + 1 : room;
    return heights;
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    struct list *list = &page->list;
    struct grid *grid = &page->grid;

    list_use(list, TABLE_PORTS, NULL, NULL);
    list_update(list, &ui->snapshot, NULL, NULL);
    grid->order = GRID_AS_LISTED;
    grid->subtab = PANE_SWITCHES;
    grid_update(grid, UI_ROWS(ui, SWITCH_PORTS), NULL, &ui->snapshot.at, ui->metric);
    page->subtab = grid->rows.count ? page->subtab : PANE_TIME;

    struct heights heights = share_height(ui, page, area);
    list->shows_columns = heights.table;
    if (heights.table) {
        struct box box = box_draw(rect_take_top(&area, heights.table), "Ports");
        list->unfocused = page->subtab != PANE_TIME;
        list_draw(ui, list, &box, "No ports");
    }
    if (heights.time)
        draw_time_pane(ui, page, rect_take_top(&area, heights.time), heights.table);
    if (heights.switches)
        draw_switch_pane(ui, page, rect_take_top(&area, heights.switches));
    const struct port_row *port = list_selected(list);
    if (port && area.height >= GRAPH_LEAST_HEIGHT)
        graphs_draw(ui, area, (struct scope){ port->device, .port = port->port });
}

static bool move_cursor(struct ui *ui, struct page *page, int right, int down)
{
    bool leaves_time = down == 1 && page->list.cursor + 1 >= page->list.order.count && page->grid.rows.count;

    if (page->subtab == PANE_SWITCHES && down == -1 && !page->grid.cursor) {
        page->subtab = PANE_TIME;
    } else if (page->subtab == PANE_SWITCHES) {
        grid_move(&page->grid, right, down);
    } else if (leaves_time) {
        page->subtab = PANE_SWITCHES;
        grid_move(&page->grid, 0, -(int)page->grid.cursor);
    } else if (right && any_port_waits(ui)) {
        page->age -= right;
    } else {
        return false;
    }
    return true;
}

static bool has_switches(const struct ui *ui)
{
    return section_count(UI_ROWS(ui, SWITCH_PORTS));
}

static void other_pane(struct ui *ui, int key)
{
    ui_page(ui)->subtab = !ui_page(ui)->subtab;
}

static void open_selected(struct ui *ui, int key)
{
    const struct page *page = ui_page(ui);
    const struct port_row *port = list_selected(&page->list);
    const struct fabric_port_row *end = grid_selected(&page->grid);

    if (page->subtab == PANE_SWITCHES && end)
        open_link(ui, end);
    else if (page->subtab == PANE_TIME && port)
        open_port(ui, port->device, port->port);
}

static const struct binding bindings[] = {
    { OPEN_KEY, "Open", "Open the port", open_selected, NULL },
    { { 't' }, "t", "Pane", "Move between our ports and our switches", other_pane, has_switches },
    { { 'm' }, "m", "Metric", "Show the switches' wait, load, discards or errors", keys_next_metric, has_switches },
    { .name = NULL },
};

const struct view ports_view = { "Ports", TABLE(SWITCH_PORTS), draw, .steer = move_cursor, .bindings = bindings };
