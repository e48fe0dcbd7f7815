/* Every device at a glance: cards where they all fit, else a table with the selected device's card beneath. */
#include "base/text.h"
#include "ui/keys.h"
#include "ui/views/device_card.h"

#include <math.h>

enum { GRAPH_USUAL_HEIGHT = 10, QPS_WIDTH = 6, CARD_AMPLE_WIDTH = 120 };

static int heatmap_height(const struct ui *ui)
{
    int rows = 0;

    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS))
        rows += port_is_counted(&ui->snapshot, port);
    return any_port_waits(ui) ? rows + 2 : 0;
}

static void draw_heatmap(struct ui *ui, struct rect area)
{
    struct box box = box_draw(area, wait_title(ui));
    int label_width = port_label_width(ui) + 1, cells = box.inside.width - label_width - HEAT_NUMBER_WIDTH;
    char label[96], text[VALUE_TEXT_SIZE];

    pen_format(&box.top, ROLE_DIM, "last %s ", span_text(ui, text, cells));
    heat_draw_scale(&box.top, wait_scale(ui));
    heat_draw_symbols(&box.bottom);
    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS)) {
        if (!port_is_counted(&ui->snapshot, port))
            continue;
        struct pen pen = pen_at(rect_take_top(&box.inside, 1), 0);
        struct heat heat = heat_of(METRIC_WAIT, port, &port->link, &ui->snapshot.at, true);
        pen_left(&pen, ROLE_TEXT, port_label(label, port), label_width);
        wait_strip_draw(ui, &pen, port, cells, -1);
        heat_draw_number(&pen, heat, pen_room(&pen));
    }
}

/* Graphs, and on a tall screen the processes that hold most. */
static void draw_rest(struct ui *ui, struct rect area)
{
    static struct list holders;
    int needed = (int)MIN(section_count(UI_ROWS(ui, PROCESSES)), 100) + 3;

    if (area.height >= 2 * GRAPH_USUAL_HEIGHT && needed > 3) {
        struct box box = box_draw(rect_take_bottom(&area, MIN(needed, area.height - GRAPH_USUAL_HEIGHT)), "Processes");
        list_use(&holders, TABLE_PROCESSES, "command", "qps");
        holders.inert = holders.unfocused = true;
        list_update(&holders, &ui->snapshot, NULL, NULL);
        list_draw(ui, &holders, &box, "");
    }
    if (area.height >= GRAPH_LEAST_HEIGHT)
        graphs_draw(ui, area, (struct scope){ 0 });
}

static void draw_extras(struct ui *ui, struct rect area)
{
    int height = heatmap_height(ui);

    if (height && area.height >= height)
        draw_heatmap(ui, rect_take_top(&area, height));
    draw_rest(ui, area);
}

/* As few as leave room for the heatmap and graphs, since wider cards have longer bars. 0 if they cannot all fit. */
static int cards_across(const struct ui *ui, struct rect area, int count)
{
    int most = CLAMP(area.width / CARD_LEAST_WIDTH, 1, count), lines = 0;

    for (int across = MIN((area.width - 1) / CARD_AMPLE_WIDTH + 1, most); across <= most; across++) {
        lines = (count + across - 1) / across;
        if (lines * CARD_HEIGHT + heatmap_height(ui) + GRAPH_LEAST_HEIGHT <= area.height)
            break;
    }
    return lines * CARD_HEIGHT <= area.height ? (count + lines - 1) / lines : 0;
}

static void draw_cards(struct ui *ui, struct page *page, struct rect *area, int across)
{
    struct list *list = &page->list;
    struct rect line = { 0 };

    list_scroll(list, (int)list->order.count);
    for (size_t position = 0; position < list->order.count; position++) {
        int column = (int)position % across;
        line = column ? line : rect_take_top(area, CARD_HEIGHT);
        struct rect card = rect_take_left(&line, line.width / (across - column));
        bool active = position == list->cursor;
        card_draw(ui, card, list_row(list, position), active, active ? page->bar : NO_BAR);
        list_add_row_hotspot(ui, card, position);
    }
}

struct table_layout {
    int name, link, traffic_bar, usage_bar, strip;
    bool waits;
};

static struct table_layout layout_table(const struct ui *ui, const struct list *list, int width)
{
    struct table_layout layout = { .name = 7, .waits = any_port_waits(ui) };

    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS))
        if (width >= 70 && *port_link_text(port))
            layout.link = 9;
    for (size_t position = 0; position < list->order.count; position++) {
        const struct device_row *device = list_row(list, position);
        layout.name = MAX(layout.name, MIN((int)text_width(device->name) + (device->parent ? 3 : 1), 20));
    }
    int spare = MAX(width - layout.name - STATE_WIDTH - layout.link - 2 * RATE_WIDTH - QPS_WIDTH -
                        (layout.waits ? HEAT_NUMBER_WIDTH : 0),
                    0);
    layout.traffic_bar = spare >= 18 ? MIN(spare / (layout.waits ? 5 : 3), 24) + 1 : 0;
    layout.usage_bar = spare >= 40 ? MIN(spare / 8, 16) + 1 : 0;
    layout.strip = layout.waits ? spare - 2 * layout.traffic_bar - layout.usage_bar : 0;
    return layout;
}

static void draw_table_titles(const struct ui *ui, struct pen pen, struct table_layout layout)
{
    pen_left(&pen, ROLE_TITLE, "DEVICE", layout.name);
    pen_left(&pen, ROLE_TITLE, "STATE", STATE_WIDTH);
    pen_left(&pen, ROLE_TITLE, "LINK", layout.link);
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        pen_right(&pen, ROLE_TITLE, series ? "RX" : "TX", RATE_WIDTH);
        pen_space(&pen, layout.traffic_bar);
    }
    pen_right(&pen, ROLE_TITLE, "QPS", QPS_WIDTH);
    pen_space(&pen, layout.usage_bar);
    if (layout.waits)
        pen_right(&pen, ROLE_TITLE, only_pauses(ui) ? "PAUSED" : "WAIT", HEAT_NUMBER_WIDTH);
}

static void draw_spaced_bar(struct pen *pen, enum role role, double share, int width)
{
    struct pen bar = pen_split(pen, width);
    int halves = share > 0 ? (int)ceil(MIN(share, 1) * 2 * (width - 1) - 0.5) : 0;

    pen_space(&bar, 1);
    pen_glyph(&bar, role, glyphs->slim[SLIM_FULL], halves / 2);
    pen_glyph(&bar, role, glyphs->slim[SLIM_HALF], halves % 2);
    pen_glyph(&bar, ROLE_BORDER, isnan(share) ? L' ' : glyphs->slim[SLIM_TRACK], width);
}

static void draw_traffic(const struct ui *ui, struct pen *pen, const struct summary *summary,
                         struct table_layout layout)
{
    char text[VALUE_TEXT_SIZE];

    for (enum series series = 0; series < SERIES_COUNT; series++) {
        pen_right(pen, value_number(summary->rates[series]) > 0 ? ROLE_TX + series : ROLE_DIM,
                  summary_rate_text(ui, text, summary, series), RATE_WIDTH);
        /* With no rate to be a share of, the recent past says more than an empty space. */
        if (summary->device && summary->active && !summary->capacity_bps) {
            struct pen cells = pen_split(pen, layout.traffic_bar);
            pen_space(&cells, 1);
            sparkline_draw(ui, &cells, summary, series);
        } else {
            draw_spaced_bar(pen, ROLE_TX + series, summary_load(summary, series), layout.traffic_bar);
        }
    }
}

static void draw_total(const struct ui *ui, struct pen pen, struct table_layout layout)
{
    struct summary summary = summary_of(ui, NULL);
    char text[48];

    pen_left(&pen, ROLE_DIM, FORMAT(text, "all, %u of %u up", summary.active, summary.ports),
             layout.name + STATE_WIDTH + layout.link);
    draw_traffic(ui, &pen, &summary, layout);
}

static void draw_table_row(const struct ui *ui, struct pen pen, const struct device_row *device,
                           struct table_layout layout)
{
    struct usage usage = usage_of(ui, device->name);
    struct summary summary = summary_of(ui, device->name);
    struct pen name = pen_split(&pen, layout.name);
    char text[VALUE_TEXT_SIZE];

    pen_text(&name, ROLE_BORDER, device->parent ? glyphs->branch : "");
    pen_left(&name, ROLE_TEXT, device->name, pen_room(&name));
    summary_draw_state(&pen, &summary, STATE_WIDTH);
    pen_left(&pen, ROLE_DIM, port_link_text(summary.first), layout.link);
    draw_traffic(ui, &pen, &summary, layout);
    const struct resource_row *qps = usage.of[RESOURCE_QP];
    double share = usage_share(qps);
    struct value count = qps ? WHOLE(qps->curr) : ABSENT;
    pen_right(&pen, usage_role(share, ROLE_TEXT),
              value_format(text, count, count.whole < 10000 ? UNIT_COUNT : UNIT_PER_SECOND), QPS_WIDTH);
    draw_spaced_bar(&pen, usage_role(share, ROLE_BAR), share, layout.usage_bar);
    if (layout.waits) {
        heat_draw_number(&pen, summary.wait, HEAT_NUMBER_WIDTH);
        pen_space(&pen, 1);
        wait_strip_draw(ui, &pen, summary.wait.kind == HEAT_UNKNOWN ? NULL : summary.most_waiting, layout.strip - 1,
                        -1);
    }
    pen_space(&pen, pen_room(&pen));
}

static void draw_table(struct ui *ui, struct page *page, struct rect *area)
{
    struct list *list = &page->list;
    bool has_card = area->height >= CARD_HEIGHT + 6;
    int room = area->height - has_card * CARD_HEIGHT, needed = (int)list->order.count + 3;
    struct box box = box_draw(rect_take_top(area, room >= needed + GRAPH_LEAST_HEIGHT ? needed : room), "Devices");
    struct table_layout layout = layout_table(ui, list, box.inside.width);

    if (layout.waits)
        heat_draw_scale(&box.top, wait_scale(ui));
    if (room > needed && room < needed + GRAPH_LEAST_HEIGHT && list->order.count > 1)
        draw_total(ui, pen_at(rect_take_bottom(&box.inside, 1), 0), layout);
    draw_table_titles(ui, pen_at(rect_take_top(&box.inside, 1), 0), layout);
    list_scroll(list, box.inside.height);
    list_draw_position(list, &box);
    for (size_t position = list->top; position < list->top + list->visible; position++) {
        struct rect line = rect_take_top(&box.inside, 1);
        struct pen pen = pen_at(line, 0);
        pen.selected = position == list->cursor;
        draw_table_row(ui, pen, list_row(list, position), layout);
        list_add_row_hotspot(ui, line, position);
    }
    if (has_card)
        card_draw(ui, rect_take_top(area, CARD_HEIGHT), list_selected(list), page->bar != NO_BAR, page->bar);
    draw_rest(ui, *area);
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    struct list *list = &page->list;

    list_use(list, TABLE_DEVICES, NULL, NULL);
    list_update(list, &ui->snapshot, NULL, NULL);
    if (!list->order.count) {
        struct box box = box_draw(area, "Devices");
        list_draw(ui, list, &box, "No RDMA device");
        list->shows_columns = false;
        return;
    }
    int across = *list->filter_text ? 0 : cards_across(ui, area, (int)list->order.count);
    if (across) {
        draw_cards(ui, page, &area, across);
        draw_extras(ui, area);
    } else {
        draw_table(ui, page, &area);
    }
}

static bool move_cursor(struct ui *ui, struct page *page, int right, int down)
{
    int bar = page->bar + right;

    page->bar = bar < NO_BAR ? RESOURCE_KIND_COUNT - 1 : bar < RESOURCE_KIND_COUNT ? bar : NO_BAR;
    list_move(&page->list, down);
    return true;
}

static void open_selected(struct ui *ui, int key)
{
    const struct page *page = ui_page(ui);
    const struct device_row *device = list_selected(&page->list);

    if (device && page->bar != NO_BAR)
        open_holders(ui, device->name, (enum resource_kind)page->bar);
    else if (device && key == 'o')
        open_holders(ui, device->name, RESOURCE_QP);
    else if (device)
        open_device(ui, device->name);
}

static const struct binding bindings[] = {
    { OPEN_KEY, "Open", "Open the device; on a bar, chosen with Left and Right, see who holds that", open_selected,
      NULL },
    { { 'o' }, "o", "Owners", "See who holds the device's QPs", open_selected, NULL },
    { .name = NULL },
};

const struct view overview_view = { "Overview", TABLE(RESOURCES), draw, .steer = move_cursor, .bindings = bindings };
