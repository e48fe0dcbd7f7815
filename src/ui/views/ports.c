/* Local ports against time, and every port of the switches that they are cabled to. */
#include "ui/keys.h"
#include "ui/widgets/meters.h"
#include "ui/widgets/roce_line.h"
#include "ui/widgets/switch_port_heatmap_draw.h"

enum pane { PANE_TIME, PANE_SWITCHES };

/* Draws the cursor over the newest column of a strip that covers a sample of that age. */
static void draw_time_cursor(struct pen strip, struct time_axis axis, int age, struct heat heat)
{
    int column = axis.width - 1;

    while (column > 0 && time_axis_ages(axis, column).oldest < age)
        column--;
    /* The last column of a wide cell is its gap. */
    pen_space(&strip, column - time_axis_repeats(axis, column));
    heatmap_draw_cell(&strip, heat, NO_MARK, 1, true);
}

/* `age` is that of the sample under the cursor, or 0 for the latest. */
static heat_marks draw_port(const struct ui *ui, struct pen pen, const struct port_row *port, int label_width,
                            struct time_axis axis, int age)
{
    struct summary summary = summary_of_port(ui, port);
    struct heat heat = age ? history_sample(&ui->history, history_of_port(&ui->history, port), age).wait : summary.wait;
    struct pen before = pen_split(&pen, pen_room(&pen) - axis.width - HEAT_NUMBER_WIDTH);
    struct pen strip = pen_split(&pen, axis.width);
    char label[96], text[VALUE_TEXT_SIZE];

    pen_left(&before, ROLE_TEXT, port_label(label, port), label_width);
    for (enum series series = 0; series < SERIES_COUNT && pen_room(&before) > RATE_WIDTH; series++)
        pen_right(&before, value_number(summary.rates[series]) > 0 ? ROLE_TX + series : ROLE_DIM,
                  summary_rate_text(ui, text, &summary, series), RATE_WIDTH);
    strip.selected = false;
    struct pen cursor = strip;
    heat_marks drawn = wait_history_draw(ui, &strip, port);
    if (age)
        draw_time_cursor(cursor, axis, age, heat);
    heat_draw_number(&pen, heat, HEAT_NUMBER_WIDTH);
    return drawn;
}

static void draw_time_pane(struct ui *ui, struct page *page, struct rect area, bool has_table)
{
    struct list *list = &page->list;
    bool active = page->subtab == PANE_TIME;
    struct box box = box_draw_active(area, wait_title(ui), active && page->heatmap.rows.count);
    int label_width = port_label_width(ui) + 1, rates_width = has_table || area.width < 70 ? 0 : 2 * RATE_WIDTH + 1;
    struct time_axis axis =
        time_axis_fit(&ui->history, box.inside.width - label_width - rates_width - HEAT_NUMBER_WIDTH);
    char text[VALUE_TEXT_SIZE];
    heat_marks drawn = 0;

    page->age = CLAMP(page->age, 0, MIN(time_axis_ages(axis, 0).oldest, HOST_SLOTS - 1));
    if (page->age)
        pen_format(&box.top, ROLE_ACCENT, "%s ago ", span_text(ui, text, page->age));
    list_scroll(list, box.inside.height);
    for (size_t position = list->top; position < list->top + list->visible; position++) {
        struct rect line = rect_take_top(&box.inside, 1);
        struct pen pen = pen_at(line, 0);
        pen.selected = active && position == list->cursor;
        drawn |= draw_port(ui, pen, list_row(list, position), label_width, axis, pen.selected ? page->age : 0);
        list_add_row_hotspot(ui, line, position);
    }
    heat_draw_scale(&box.top, wait_scale(ui));
    heat_draw_marks(&box.top, drawn);
    list_draw_position(list, &box);
    struct pen under_labels = pen_split(&box.bottom, 1 + label_width + rates_width);
    if (rates_width)
        pen_at_end(&under_labels, ROLE_DIM, " sent, received ");
    time_axis_draw(&ui->history, box.bottom, axis);
}

static void click_cell(struct ui *ui, int cell)
{
    struct page *page = ui_page(ui);
    size_t row = (size_t)cell / PORT_NUMBERS;
    uint32_t port = (uint32_t)cell % PORT_NUMBERS;

    if (page->subtab == PANE_SWITCHES && row == page->heatmap.cursor && port == page->heatmap.port) {
        keys_press(ui, KEY_RETURN);
        return;
    }
    page->subtab = PANE_SWITCHES;
    heatmap_select(&page->heatmap, row, port);
}

/* The switches are read only while this view is open, so at first there are totals but no rates. */
static bool awaits_second_reading(const struct ui *ui)
{
    bool has_totals = false;

    SECTION_EACH (const struct fabric_port_row, port, UI_ROWS(ui, SWITCH_PORTS)) {
        if (heat_of(ui->metric, port, &port->link, &ui->snapshot.at, false).kind > HEAT_DOWN)
            return false;
        has_totals |= port->link.counters[XMIT_WAIT].known && !row_is_stale(port, &ui->snapshot.at);
    }
    return has_totals;
}

static void draw_switch_pane(struct ui *ui, struct page *page, struct rect area)
{
    struct port_heatmap *map = &page->heatmap;
    bool active = page->subtab == PANE_SWITCHES;
    struct box box = box_draw_active(area, "Our switches", active);

    if (!map->rows.count) {
        notice_draw_empty(ui, box.inside, TABLE_SWITCH_PORTS, "No switch to show");
        return;
    }
    pen_format(&box.top, ROLE_DIM, "%s by port ", metrics[ui_link_metric(ui)].name);
    if (ui->metric <= METRIC_LOAD && awaits_second_reading(ui)) {
        pen_paragraph(&box.inside, ROLE_DIM, "A rate needs a second reading of the switches.");
        return;
    }
    heat_draw_scale(&box.top, map->scale);
    struct heatmap_focus focus = { .has_cursor = active, .is_active = active, .click = click_cell };
    heat_marks drawn = heatmap_draw(ui, map, box.inside, focus);
    if (map->scale == HEAT_EVENTS)
        notice_draw_late_baseline(ui, &box.bottom, TABLE_SWITCH_PORTS);
    heatmap_draw_selection(map, &box.bottom);
    heat_draw_marks(&box.bottom, drawn);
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
        heights.switches = page->heatmap.rows.count ? heatmap_height(&page->heatmap, area.width - 4) + 2 : 4;
    int maps = heights.time + heights.switches;
    if (heights.table + maps > room) {
        bool dropped = heights.time && (heights.switches || room < LEAST_FOR_TWO_PANES);
        heights.table = dropped ? 0 : CLAMP(room - MIN(maps, room / 2), LEAST_TABLE, heights.table);
    }
    room -= heights.table;
    heights.time = MIN(heights.time, heights.switches ? MAX(room - heights.switches, room / 2) : room);
    room -= heights.time;
    /* The switches get all the rest, if too little would be left for graphs. */
    if (heights.switches)
        heights.switches = room >= heights.switches + GRAPH_LEAST_HEIGHT ? heights.switches : room;
    return heights;
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    struct list *list = &page->list;
    struct port_heatmap *map = &page->heatmap;

    list_use(list, TABLE_PORTS, NULL, NULL);
    list_update(list, &ui->snapshot, NULL, NULL);
    map->order = ORDER_AS_LISTED;
    heatmap_update(map, &ui->snapshot, TABLE_SWITCH_PORTS, ui_link_metric(ui));
    page->subtab = map->rows.count ? page->subtab : PANE_TIME;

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
    if (roce_pane_height(ui) && area.height > 2)
        roce_pane_draw(ui, rect_take_top(&area, roce_pane_height(ui)));
    const struct port_row *port = list_selected(list);
    if (port && area.height >= GRAPH_LEAST_HEIGHT)
        graphs_draw(ui, area, (struct scope){ port->device, .port = port->port });
}

static bool move_cursor(struct ui *ui, struct page *page, int right, int down)
{
    bool leaves_time = down == 1 && page->list.cursor + 1 >= page->list.order.count && page->heatmap.rows.count;

    if (page->subtab == PANE_SWITCHES && down == -1 && !page->heatmap.cursor) {
        page->subtab = PANE_TIME;
    } else if (page->subtab == PANE_SWITCHES) {
        heatmap_move(&page->heatmap, right, down);
    } else if (leaves_time) {
        page->subtab = PANE_SWITCHES;
        heatmap_move(&page->heatmap, 0, -(int)page->heatmap.cursor);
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
    const struct fabric_port_row *end = heatmap_selected(&page->heatmap);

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
