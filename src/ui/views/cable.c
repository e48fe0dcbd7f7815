/* One cable of the fabric, seen from one of its ends. */
#include "ui/keys.h"
#include "ui/port_totals.h"
#include "ui/views/cable_ends.h"

#define LINK_FACTS \
    "state physical_state rate_bps mtu enabled_width enabled_speed lid peer_lid stall_basis wait_slot planes contact"
#define ERROR_FACTS \
    "xmit_wait xmit_discards symbol_errors link_downed link_recoveries rcv_errors link_integrity_errors " \
    "buffer_overruns rcv_remote_errors rcv_relay_errors xmit_constraint_errors rcv_constraint_errors vl15_dropped"
#define DISCARD_FACTS "inactive neighbor_mtu switch_lifetime head_of_queue"

void open_link(struct ui *ui, const struct fabric_port_row *end)
{
    bool under_node = ui_page(ui)->view == &node_view;
    ui_open(ui, &link_view, (struct scope){ .guid = end->guid, .port = end->port }, "%s%sport %u",
            under_node ? "" : node_label(end->node, end->guid, false), under_node ? "" : " ", end->port);
}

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

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    const struct section *ports = ui->snapshot.sections[fabric_port_table(ui)];
    const struct fabric_port_row *end = fabric_port_find(ports, page->scope.guid, page->scope.port);

    if (!end) {
        notice_not_swept(ui, area);
        return;
    }
    const struct fabric_port_row *peer = fabric_port_find(ports, end->peer_guid, end->peer_port);
    int facts = facts_draw(ui, (struct rect){ .width = area.width - 4 }, TABLE_FABRIC_PORTS, end, LINK_FACTS);
    int strips = area.height >= 30 ? 2 * METRIC_COUNT : 1;
    struct box box = box_draw(rect_take_top(&area, facts + strips + 4), "");
    pen_at_end(&box.top, ROLE_TEXT, " %s ", link_text(&end->link));
    pen_text(&box.top, ROLE_DIM, " ");
    cable_draw(&box.top, end);
    pen_text(&box.top, ROLE_DIM, " ");
    const struct direction directions[] = { { "out", end, peer }, { "back", peer, end } };
    for (size_t i = 0; i < ARRAY_LEN(directions); i++)
        direction_draw(ui, pen_at(rect_take_top(&box.inside, 1), 0), directions[i]);
    for (int strip = 0; strip < strips; strip++)
        direction_draw_history(ui, pen_at(rect_take_top(&box.inside, 1), 0), directions[strip % 2],
                               strips > 1 ? (enum metric)(strip / 2) : ui->metric);
    facts_draw(ui, box.inside, TABLE_FABRIC_PORTS, end, LINK_FACTS);
    notice_draw_late_baseline(ui, &box.bottom, fabric_port_table(ui));
    draw_counters(ui, &area, end, "This end", row_about(ui, TABLE_DISCARDS, &page->scope));
    if (peer && peer->contact == NODE_NOT_PERMITTED) {
        box = box_draw(rect_take_top(&area, 3), "The far end");
        pen_paragraph(&box.inside, ROLE_DIM, "Not permitted: only a full member may read a host's counters.");
    } else if (peer && area.height >= 11) {
        draw_counters(ui, &area, peer, "The far end", NULL);
    }
    list_use(&page->list, TABLE_VLS, "device node port", NULL);
    list_update(&page->list, &ui->snapshot, is_lane_of_port, &page->scope);
    box = box_draw(rect_take_top(&area, (int)page->list.order.count + 3), "Virtual lanes");
    pen_at_end(&box.top, ROLE_DIM, " 16 bits wide: full means only that a lane has waited ");
    if (page->list.order.count)
        list_draw(ui, &page->list, &box, "");
    else
        pen_paragraph(&box.inside, ROLE_DIM, "Nothing yet; not every node counts wait for each lane.");
}

static void cross_cable(struct ui *ui, int key)
{
    const struct scope *scope = &ui_page(ui)->scope;
    const struct fabric_port_row *end =
        fabric_port_find(ui->snapshot.sections[fabric_port_table(ui)], scope->guid, scope->port);

    if (end && end->peer_guid)
        open_node(ui, end->peer_guid, end->peer_node, end->peer_port);
    else if (!end)
        ui->sweeping = true;
}

static const struct binding bindings[] = {
    { { KEY_RETURN, 'f' }, "Enter", "Far end", "Cross the cable", cross_cable, NULL },
    { { 'm' }, "m", "Metric", "Show the history of wait, load, discards or errors", keys_next_metric, NULL },
    { .name = NULL },
};

const struct view link_view = { "Link", 0, draw, demand_details, .bindings = bindings, .shows_fabric_past = true };
