/* One switch or adapter of the fabric. */
#include "base/text.h"
#include "ui/keys.h"
#include "ui/snapshot_status.h"
#include "ui/views/fabric_page_helpers.h"
#include "ui/widgets/cable_pane.h"
#include "ui/widgets/switch_port_heatmap_draw.h"

#define NODE_FACTS "type model lid ports tier guid contact"
#define VITAL_FACTS "temperature_celsius fans fans_failed part serial"
#define DETAIL_FACTS "device_id uptime_seconds firmware firmware_date psid"

enum { LEAST_CABLE_HEIGHT = 6 };

void open_node(struct ui *ui, uint64_t guid, const char *name, uint32_t port)
{
    ui_open(ui, &node_view, (struct scope){ .guid = guid }, "%s", node_label(name, guid, false))->wanted_port = port;
}

static bool is_on_node(const void *row, const void *context)
{
    return ((const struct fabric_port_row *)row)->guid == *(const uint64_t *)context;
}

static bool keep_cell(const struct fabric_port_row *port, void *guid)
{
    return is_on_node(port, guid);
}

static void click_cell(struct ui *ui, int cell)
{
    ui_page(ui)->wanted_port = (uint32_t)cell % PORT_NUMBERS;
}

/* The switch's own row of the Fabric view's heatmap. The cursor is that of the list. */
static void draw_heatmap(struct ui *ui, struct page *page, struct rect *area, const struct fabric_port_row *selected)
{
    struct port_heatmap *map = &page->heatmap;

    map->keep = keep_cell;
    map->context = &page->scope.guid;
    heatmap_update(map, &ui->snapshot, fabric_port_table(ui), ui->sweeping ? ui->metric : ui_link_metric(ui));
    int height = map->rows.count ? heatmap_height(map, area->width - 4) + 2 : 0;
    if (!height || height > area->height / 3)
        return;
    struct box box = box_draw(rect_take_top(area, height), "Ports");
    heatmap_select(map, 0, selected->port);
    pen_format(&box.top, ROLE_ACCENT, "%s ", metrics[map->metric].name);
    heat_draw_scale(&box.top, map->scale);
    heatmap_draw_legend(
        map, &box.bottom,
        heatmap_draw(ui, map, box.inside, (struct heatmap_focus){ .has_cursor = true, .click = click_cell }));
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    const struct node_row *node = row_of_port(&ui->snapshot, TABLE_FABRIC_NODES, page->scope.guid, 0);
    const struct node_detail_row *details = row_of_port(&ui->snapshot, TABLE_NODE_DETAILS, page->scope.guid, 0);
    const struct switch_vitals_row *vitals = row_of_port(&ui->snapshot, TABLE_SWITCH_VITALS, page->scope.guid, 0);
    struct rect measure = { .width = area.width - 4 };
    struct list *list = &page->list;

    list_use(list, fabric_port_table(ui), "label lid", NULL);
    list_update(list, &ui->snapshot, is_on_node, &page->scope.guid);
    for (size_t position = 0; page->wanted_port && position < list->order.count; position++) {
        if (((const struct fabric_port_row *)list_row(list, position))->port >= page->wanted_port) {
            list_move(list, (int)position - (int)list->cursor);
            page->wanted_port = 0;
        }
    }
    if (!list->order.count && !*list->filter_text) {
        notice_not_swept(ui, area);
        return;
    }
    /* A line is kept for the details, which come a moment later. */
    int lines = facts_draw(ui, measure, TABLE_FABRIC_NODES, node, NODE_FACTS) +
                facts_draw(ui, measure, TABLE_SWITCH_VITALS, vitals, VITAL_FACTS) +
                MAX(facts_draw(ui, measure, TABLE_NODE_DETAILS, details, DETAIL_FACTS), 1);
    struct box box = box_draw(rect_take_top(&area, area.height >= 12 ? lines + 2 : 0), page->crumb);
    facts_take(ui, &box.inside, TABLE_FABRIC_NODES, node, NODE_FACTS);
    facts_take(ui, &box.inside, TABLE_SWITCH_VITALS, vitals, VITAL_FACTS);
    facts_take(ui, &box.inside, TABLE_NODE_DETAILS, details, DETAIL_FACTS);
    const struct source_row *bar = source_named(&ui->snapshot, "node_details");
    if (!details && bar && bar->status == SOURCE_DENIED)
        pen_paragraph(&box.inside, ROLE_DIM, "Firmware details are not permitted on a fabric with keys.");
    else if (!details)
        pen_paragraph(&box.inside, ROLE_DIM, "No firmware details yet; only Mellanox nodes give them.");
    const struct fabric_port_row *selected = list_selected(list);
    if (selected && selected->type == NODE_SWITCH)
        draw_heatmap(ui, page, &area, selected);
    int spare = area.height - (int)list->order.count - 3;
    if (selected && spare >= LEAST_CABLE_HEIGHT)
        cable_pane_draw(ui, rect_take_bottom(&area, spare), cable_at(ui, selected));
    box = box_draw(area, "Cabled ports");
    list_draw(ui, list, &box, "No cables");
}

static void open_port_of_node(struct ui *ui, int key)
{
    const struct fabric_port_row *port = list_selected(&ui_page(ui)->list);

    if (port)
        open_link(ui, port);
    else if (!*ui_page(ui)->list.filter_text)
        ui->sweeping = true;
}

static void route_to_node(struct ui *ui, int key)
{
    ui->sweeping = true;
    open_route(ui, ui_page(ui)->scope.guid, name_of(ui_page(ui)->crumb));
}

static void next_metric(struct ui *ui, int key)
{
    (ui->sweeping ? keys_next_of_all_metrics : keys_next_metric)(ui, key);
}

static const struct binding bindings[] = {
    { OPEN_KEY, "Open", "Open the port's cable", open_port_of_node, NULL },
    { { 'm' },
      "m",
      "Metric",
      "Show wait, load, discards or errors; during a sweep also BER, light or temperature",
      next_metric,
      NULL },
    { { 'r' }, "r", "Route", "The route from this host to the node; it starts the sweep", route_to_node, NULL },
    { .name = NULL },
};

const struct view node_view = {
    .name = "Node", .draw = draw, .demand = demand_details, .bindings = bindings, .shows_fabric_past = true
};
