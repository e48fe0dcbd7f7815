/* One switch or adapter of the fabric, and one of its links. */
#include "base/text.h"
#include "ui/keys.h"
#include "ui/summary.h"
#include "ui/views/ends.h"

#define NODE_FACTS "type model lid ports tier guid contact"
#define DETAIL_FACTS "device_id uptime_seconds firmware firmware_date psid"
#define LINK_FACTS "state physical_state rate_bps mtu enabled_width enabled_speed lid peer_lid stall_basis wait_slot"
#define ERROR_FACTS \
    "xmit_wait xmit_discards symbol_errors link_downed link_recoveries rcv_errors link_integrity_errors " \
    "buffer_overruns rcv_remote_errors rcv_relay_errors xmit_constraint_errors rcv_constraint_errors vl15_dropped"
#define DISCARD_FACTS "inactive neighbor_mtu switch_lifetime head_of_queue"

/* `row` is the port to put the cursor on, once it is there. */
void open_node(struct ui *ui, uint64_t guid, const char *name, uint32_t port)
{
    ui_open(ui, &node_view, (struct scope){ .guid = guid }, "%s", node_label(name, guid, false))->row = (int)port;
}

void open_link(struct ui *ui, const struct fabric_port_row *end)
{
    bool under_node = ui_place(ui)->view == &node_view;
    ui_open(ui, &link_view, (struct scope){ .guid = end->guid, .port = end->port }, "%s%sport %u",
            under_node ? "" : node_label(end->node, end->guid, false), under_node ? "" : " ", end->port);
}

void open_route(struct ui *ui, uint64_t guid, const char *name)
{
    ui_open(ui, &route_view, (struct scope){ .guid = guid }, "route to %s", node_label(name, guid, false));
}

static const void *row_about(const struct ui *ui, enum table_id table, const struct scope *scope)
{
    const struct section *section = ui->snapshot.sections[table];
    const struct field *guid = table_field(tables[table], "guid"), *port = table_field(tables[table], "port");

    for (size_t i = 0; i < section_count(section); i++) {
        const void *row = section_row(section, i);
        if (field_value(guid, row, &ui->snapshot.at).whole == scope->guid &&
            (!port || field_value(port, row, &ui->snapshot.at).whole == scope->port))
            return row;
    }
    return NULL;
}

static void demand_details(struct ui *ui, const struct place *place, struct demand *demand)
{
    demand->live |= ui->sweeping ? 0 : TABLE(SWITCH_PORTS);
    demand->focus.node_guid = place->scope.guid;
    demand->focus.port = place->scope.port;
}

static void notice_not_swept(const struct ui *ui, struct rect area)
{
    if (ui->sweeping || !UI_ROWS(ui, SWITCH_PORTS))
        notice_draw_empty(ui, area, ui->sweeping ? TABLE_FABRIC_PORTS : TABLE_SWITCH_PORTS,
                          "It is no longer in the fabric");
    else
        notice_draw(area, "This lies beyond our own switches", "Press Enter to sweep the whole subnet.");
}

static bool is_on_node(const void *row, const void *context)
{
    return ((const struct fabric_port_row *)row)->guid == *(const uint64_t *)context;
}

static void draw_node(struct ui *ui, struct place *place, struct rect area)
{
    const struct node_row *node = row_about(ui, TABLE_FABRIC_NODES, &place->scope);
    const struct node_detail_row *details = row_about(ui, TABLE_NODE_DETAILS, &place->scope);
    struct rect measure = { .width = area.width - 4 };
    struct list *list = &place->list;

    list_use(list, fabric_port_table(ui), "label lid", NULL);
    list_update(list, &ui->snapshot, is_on_node, &place->scope.guid);
    for (size_t position = 0; place->row && position < list->order.count; position++) {
        if (((const struct fabric_port_row *)list_row(list, position))->port >= (uint32_t)place->row) {
            list_move(list, (int)position - (int)list->cursor);
            place->row = 0;
        }
    }
    if (!list->order.count && !*list->filter_text) {
        notice_not_swept(ui, area);
        return;
    }
    /* A line is kept for the details, which come a moment later. */
    int lines = facts_draw(ui, measure, TABLE_FABRIC_NODES, node, NODE_FACTS) +
                MAX(facts_draw(ui, measure, TABLE_NODE_DETAILS, details, DETAIL_FACTS), 1);
    struct box box = box_draw(rect_take_top(&area, area.height >= 12 ? lines + 2 : 0), place->crumb);
    facts_take(ui, &box.inside, TABLE_FABRIC_NODES, node, NODE_FACTS);
    facts_take(ui, &box.inside, TABLE_NODE_DETAILS, details, DETAIL_FACTS);
    if (!details)
        pen_paragraph(&box.inside, ROLE_DIM, "No firmware details yet; only Mellanox nodes give them.");
    box = box_draw(area, "Cabled ports");
    list_draw(ui, list, &box, "No cables");
}

static void open_port_of_node(struct ui *ui, int key)
{
    const struct fabric_port_row *port = list_selected(&ui_place(ui)->list);

    if (port)
        open_link(ui, port);
    else if (!*ui_place(ui)->list.filter_text)
        ui->sweeping = true;
}

static void route_to_node(struct ui *ui, int key)
{
    ui->sweeping = true;
    open_route(ui, ui_place(ui)->scope.guid, name_of(ui_place(ui)->crumb));
}

static const struct binding node_bindings[] = {
    { OPEN_KEY, "Open", "Open the port's link", open_port_of_node, NULL },
    { { 'r' }, "r", "Route", "The route from this host to the node; it starts the sweep", route_to_node, NULL },
    { .name = NULL },
};

const struct view node_view = { "Node", 0, draw_node, demand_details, .bindings = node_bindings };

static bool is_lane_of_port(const void *row, const void *context)
{
    const struct vl_row *lane = row;
    const struct scope *scope = context;
    return lane->guid == scope->guid && lane->port == scope->port;
}

static void draw_counters(const struct ui *ui, struct rect *area, const struct fabric_port_row *end, const char *title,
                          const void *discards)
{
    struct rect measure = { .width = area->width - 4 };
    int lines = facts_draw(ui, measure, TABLE_FABRIC_PORTS, end, ERROR_FACTS) + (discards != NULL);
    struct box box = box_draw(rect_take_top(area, lines + 2), title);

    facts_take(ui, &box.inside, TABLE_FABRIC_PORTS, end, ERROR_FACTS);
    struct pen pen = pen_at(rect_take_left(&box.inside, discards ? 11 : 0), 0);
    pen_text(&pen, ROLE_TITLE, "Discards:");
    facts_draw(ui, box.inside, TABLE_DISCARDS, discards, DISCARD_FACTS);
}

static void draw_link(struct ui *ui, struct place *place, struct rect area)
{
    const struct section *ports = ui->snapshot.sections[fabric_port_table(ui)];
    const struct fabric_port_row *end = fabric_port_find(ports, place->scope.guid, place->scope.port);
    char text[VALUE_TEXT_SIZE];

    if (!end) {
        notice_not_swept(ui, area);
        return;
    }
    const struct fabric_port_row *peer = fabric_port_find(ports, end->peer_guid, end->peer_port);
    int facts = facts_draw(ui, (struct rect){ .width = area.width - 4 }, TABLE_FABRIC_PORTS, end, LINK_FACTS);
    int strips = area.height >= 30 ? 2 * METRIC_COUNT : 1;
    struct box box = box_draw(rect_take_top(&area, facts + strips + 4), "");
    pen_at_end(&box.top, ROLE_TEXT, " %s ", link_text(text, &end->link, false));
    pen_text(&box.top, ROLE_DIM, " ");
    cable_draw(&box.top, end);
    pen_text(&box.top, ROLE_DIM, " ");
    end_draw(ui, pen_at(rect_take_top(&box.inside, 1), 0), "out", end);
    end_draw(ui, pen_at(rect_take_top(&box.inside, 1), 0), "back", peer);
    for (int strip = 0; strip < strips; strip++)
        end_draw_history(ui, pen_at(rect_take_top(&box.inside, 1), 0), strip % 2 ? "back" : "out",
                         strip % 2 ? peer : end, strips > 1 ? (enum metric)(strip / 2) : ui->metric);
    facts_draw(ui, box.inside, TABLE_FABRIC_PORTS, end, LINK_FACTS);
    draw_counters(ui, &area, end, "This end", row_about(ui, TABLE_DISCARDS, &place->scope));
    if (peer && area.height >= 11)
        draw_counters(ui, &area, peer, "The far end", NULL);
    list_use(&place->list, TABLE_VLS, "device node port", NULL);
    list_update(&place->list, &ui->snapshot, is_lane_of_port, &place->scope);
    box = box_draw(rect_take_top(&area, (int)place->list.order.count + 3), "Virtual lanes");
    pen_at_end(&box.top, ROLE_DIM, " 16 bits wide, so soon full ");
    if (place->list.order.count)
        list_draw(ui, &place->list, &box, "");
    else
        pen_paragraph(&box.inside, ROLE_DIM, "Nothing yet; not every node counts wait for each lane.");
}

static void cross_cable(struct ui *ui, int key)
{
    const struct scope *scope = &ui_place(ui)->scope;
    const struct fabric_port_row *end =
        fabric_port_find(ui->snapshot.sections[fabric_port_table(ui)], scope->guid, scope->port);

    if (end)
        open_node(ui, end->peer_guid, end->peer_node, end->peer_port);
    else
        ui->sweeping = true;
}

static const struct binding link_bindings[] = {
    { { KEY_RETURN, 'f' }, "Enter", "Far end", "Cross the cable", cross_cable, NULL },
    { { 'm' }, "m", "Metric", "Show the history of wait, load, discards or errors", keys_next_metric, NULL },
    { .name = NULL },
};

const struct view link_view = { "Link", 0, draw_link, demand_details, .bindings = link_bindings };

static void draw_route(struct ui *ui, struct place *place, struct rect area)
{
    struct box box = box_draw(area, "Hops");

    list_use(&place->list, TABLE_HOPS, NULL, NULL);
    list_update(&place->list, &ui->snapshot, NULL, NULL);
    list_draw(ui, &place->list, &box, "No route");
    SECTION_EACH (const struct source_row, source, UI_ROWS(ui, SOURCES))
        if (text_lists("route", source->name) && source->status != SOURCE_OK)
            pen_format(&box.bottom, ROLE_WARNING, " %s ", source->reason);
    pen_whole(&box.bottom, ROLE_DIM, " adaptive routing may use other paths ");
}

static void demand_route(struct ui *ui, const struct place *place, struct demand *demand)
{
    demand->focus.route_to = place->scope.guid;
}

static void open_hop(struct ui *ui, int key)
{
    const void *hop = list_selected(&ui_place(ui)->list);
    const struct table *table = tables[TABLE_HOPS];
    const struct fabric_port_row *end =
        hop ? fabric_port_find(UI_ROWS(ui, FABRIC_PORTS),
                               field_value(table_field(table, "guid"), hop, &ui->snapshot.at).whole,
                               (uint32_t)field_value(table_field(table, "port"), hop, &ui->snapshot.at).whole)
            : NULL;
    if (end)
        open_link(ui, end);
}

static const struct binding route_bindings[] = {
    { OPEN_KEY, "Open", "Open the hop's link", open_hop, NULL },
    { .name = NULL },
};

const struct view route_view = { "Route", TABLE(HOPS), draw_route, demand_route, .bindings = route_bindings };
