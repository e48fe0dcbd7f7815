/* One local port: its link and traffic, and every table that hangs off it. */
#include "ui/cable_findings.h"
#include "ui/keys.h"
#include "ui/widgets/cable_lanes.h"
#include "ui/widgets/meters.h"
#include "ui/widgets/roce_line.h"
#include "ui/widgets/subtabs.h"

#define PORT_FACTS \
    "state physical_state rate_bps mtu lid sm_lid role netdev bond_members bond_members_down bytes_source peer_node " \
    "peer_port guid membership smps sa_tables " \
    "errors xmit_discards rdma_read_bps rdma_write_bps cnp_received_per_s ecn_marked_per_s retransmits_per_s " \
    "pause_sent_ratio"

enum { SUBTAB_COUNTERS, SUBTAB_VLS, SUBTAB_PRIORITIES, SUBTAB_GIDS, SUBTAB_PKEYS, SUBTAB_CABLE };
static const struct subtab subtabs[] = {
    { "Counters", TABLE_COUNTERS, "The driver offers no counters" },
    { "Virtual lanes", TABLE_VLS, "No counters for each virtual lane" },
    { "Priorities", TABLE_PRIORITIES, "The network interface reports no flow control" },
    { "GIDs", TABLE_GIDS, "No GIDs" },
    { "P_Keys", TABLE_PKEYS, "No partitions" },
    { "Cable", TABLE_PHY_LANES, NULL },
};

void open_port(struct ui *ui, const char *device, uint32_t port)
{
    bool under_device = ui_page(ui)->view == &device_view;
    struct page *page = ui_open(ui, &port_view, (struct scope){ device, .port = port }, "%s%sport %u",
                                under_device ? "" : device, under_device ? "" : " ", port);

    if (has_physical_finding(UI_ROWS(ui, FINDINGS), device, port))
        page->subtab = SUBTAB_CABLE;
}

static bool is_on_port(const void *row, const void *context)
{
    const struct page *page = context;
    const struct table *table = tables[page->list.table];
    const struct moment *any = &(struct moment){ 0 };

    return field_value(table_field(table, "device"), row, any).text == page->scope.device &&
           field_value(table_field(table, "port"), row, any).whole == page->scope.port;
}

static void draw_summary(struct ui *ui, struct rect *area, const struct port_row *port)
{
    struct summary summary = summary_of_port(ui, port);
    int facts = facts_draw(ui, (struct rect){ .width = area->width - 4 }, TABLE_PORTS, port, PORT_FACTS);
    int roce = roce_port_height(ui, port, area->width - 4);
    const struct phy_row *phy = cable_at_local_port(&ui->snapshot, port, NULL).ends[0].phy;
    int cable = cable_line_draw(ui, &(struct pen){ 0 }, phy);
    char label[96];
    struct box box =
        box_draw(rect_take_top(area, MIN(facts + roce + cable + 5, MAX(area->height - 7, 5))), port_label(label, port));

    pen_format(&box.top, ROLE_TEXT, "%s ", port_link_text(port));
    if (summary.stale)
        pen_text(&box.top, ROLE_WARNING, "stale ");
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        struct pen pen = pen_at(rect_take_top(&box.inside, 1), 0);
        traffic_draw(ui, &pen, &summary, series, true);
    }
    struct pen pen = pen_at(rect_take_top(&box.inside, 1), 0);
    wait_draw(ui, &pen, &summary, true);
    pen = pen_at(rect_take_top(&box.inside, cable), 0);
    pen_text(&pen, ROLE_DIM, "cable ");
    cable_line_draw(ui, &pen, phy);
    roce_port_draw(ui, &box.inside, port);
    facts_draw(ui, box.inside, TABLE_PORTS, port, PORT_FACTS);
    if (port->link.stall_basis == STALL_IMPLAUSIBLE)
        pen_whole(&box.bottom, ROLE_WARNING,
                  " wait and load add up to over 100%%, so this chip's tick is not the one assumed ");
    else if (summary.wait.kind == HEAT_SATURATED)
        pen_whole(&box.bottom, ROLE_WARNING,
                  " the 32-bit wait counter has overflowed; root may be able to read a 64-bit one ");
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    const struct port_row *port = port_find(UI_ROWS(ui, PORTS), page->scope.device, page->scope.port);
    struct list *list = &page->list;

    if (!port) {
        notice_draw(area, "This port is gone", "Its device was removed or renamed. Esc goes back.");
        return;
    }
    struct cable_readings cable = cable_at_local_port(&ui->snapshot, port, NULL);
    if (page->subtab != SUBTAB_CABLE || area.height >= 24)
        draw_summary(ui, &area, port);
    if (area.height >= 24)
        graphs_draw(ui, rect_take_top(&area, area.height / 3), page->scope);
    unsigned offered = 1 << SUBTAB_COUNTERS | 1 << SUBTAB_GIDS | (port->protocol == PROTOCOL_OPA) << SUBTAB_VLS |
                       (port->protocol == PROTOCOL_ROCE) << SUBTAB_PRIORITIES |
                       (port->protocol == PROTOCOL_IB || port->protocol == PROTOCOL_OPA) << SUBTAB_PKEYS |
                       (cable.ends[0].phy || cable.ends[1].phy) << SUBTAB_CABLE;
    struct box box = subtabs_draw(ui, page, area, subtabs, ARRAY_LEN(subtabs), offered);
    if (page->subtab == SUBTAB_CABLE) {
        list_release_rows(list);
        list->shows_columns = false;
        cable_lanes_draw(ui, box.inside, &cable);
        return;
    }
    list_use(list, subtabs[page->subtab].table, "device port node", page->subtab == SUBTAB_COUNTERS ? "per_s" : NULL);
    list_update(list, &ui->snapshot, is_on_port, page);
    const struct counter_row *counter = page->subtab == SUBTAB_COUNTERS ? list_selected(list) : NULL;
    list_draw(ui, list, &box, subtabs[page->subtab].when_empty);
    if (counter && counter_meaning(counter->name))
        pen_format(&box.bottom, ROLE_TEXT, " %s ", counter_meaning(counter->name));
}

static void demand(struct ui *ui, const struct page *page, struct demand *demand)
{
    demand->live |= TABLE_BIT(subtabs[(size_t)page->subtab % ARRAY_LEN(subtabs)].table);
    demand->live |= page->subtab == SUBTAB_CABLE ? OWN_CABLE_TABLES : 0;
    demand->focus.device = page->scope.device;
    demand->focus.port = page->scope.port;
}

static void open_qps(struct ui *ui, int key)
{
    open_objects(ui, ui_page(ui)->scope, RESOURCE_QP);
}

static const struct port_row *shown_port(const struct ui *ui)
{
    const struct scope *scope = &ui_page(ui)->scope;
    return port_find(UI_ROWS(ui, PORTS), scope->device, scope->port);
}

static bool has_peer(const struct ui *ui)
{
    return shown_port(ui) && shown_port(ui)->peer_guid;
}

static void open_far_end(struct ui *ui, int key)
{
    const struct port_row *port = shown_port(ui);
    open_node(ui, port->peer_guid, port->peer_node, port->peer_port);
}

static const struct binding bindings[] = {
    { OPEN_KEY, "QPs", "List the port's QPs", open_qps, NULL },
    { { 't' },
      "t",
      "Table",
      "Counters, virtual lanes, priorities, GIDs, P_Keys, or the cable's lanes",
      subtabs_turn,
      NULL },
    { TICKET_KEY, open_ticket_of_page, NULL },
    { { 'f' }, "f", "Far end", "Cross the cable to the switch", open_far_end, has_peer },
    { .name = NULL },
};

const struct view port_view = { "Port", 0, draw, demand, .bindings = bindings };
