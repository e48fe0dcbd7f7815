/* One cable of the fabric, seen from one of its ends. */
#include "ui/cable_findings.h"
#include "ui/keys.h"
#include "ui/views/fabric_page_helpers.h"
#include "ui/widgets/cable_lanes.h"
#include "ui/widgets/cable_pane.h"
#include "ui/widgets/fabric_port_chart.h"
#include "ui/widgets/subtabs.h"

enum { SUBTAB_HISTORY, SUBTAB_COUNTERS, SUBTAB_VLS, SUBTAB_LANES };
static const struct subtab subtabs[] = {
    { .title = "History" },
    { .title = "All counters" },
    { .title = "Virtual lanes",
      .table = TABLE_VLS,
      .when_empty = "Nothing yet; not every node counts wait for each virtual lane." },
    { .title = "Lanes" },
};

void open_link(struct ui *ui, const struct fabric_port_row *end)
{
    bool under_node = ui_page(ui)->view == &node_view;
    struct page *page =
        ui_open(ui, &link_view, (struct scope){ .guid = end->guid, .port = end->port }, "%s%sport %u",
                under_node ? "" : node_label(end->node, end->guid, false), under_node ? "" : " ", end->port);
    const struct fabric_port_row *swept =
        fabric_port_find(ui->snapshot.sections[fabric_port_table(ui)], end->guid, end->port);

    if (ui->metric >= LINK_METRIC_COUNT ||
        finding_is_physical(cable_finding(UI_ROWS(ui, FINDINGS), swept ? swept : end)))
        page->subtab = SUBTAB_LANES;
}

static bool is_vl_of_port(const void *row, const void *context)
{
    const struct vl_row *vl = row;
    const struct scope *scope = context;
    return vl->guid == scope->guid && vl->port == scope->port;
}

/* The two ends may count wait in different units. A legend goes on whichever border has room for it. */
static void draw_scales(const struct ui *ui, struct box *box, struct cable cable, enum metric metric)
{
    enum heat_kind drawn = HEAT_NONE;

    for (enum cable_side side = 0; side < CABLE_ENDS; side++) {
        enum heat_kind scale = fabric_history_scale(&ui->snapshot, cable.ends[side], metric);
        if (scale != drawn && !heat_draw_named_scale(&box->top, scale, metrics[metric].name))
            heat_draw_named_scale(&box->bottom, scale, metrics[metric].name);
        drawn = scale;
    }
}

/* A column of charts for each end, with a row for each metric, or for the chosen one if the area is low. */
static void draw_history(const struct ui *ui, struct box *box, struct cable cable)
{
    enum { LABEL_WIDTH = 9, COLUMN_GAP = 2, TALLEST_CHART = 10 };
    struct rect area = box->inside, labels = rect_take_left(&area, LABEL_WIDTH);
    int lines = area.height - 2, count = lines >= LINK_METRIC_COUNT ? LINK_METRIC_COUNT : 1;
    int width = (area.width - COLUMN_GAP) / CABLE_ENDS, pitch = CLAMP(lines / count, 1, TALLEST_CHART);
    struct time_axis axis = fabric_history_axis(&ui->history, cable.ends[NEAR_END], width);
    char name[CABLE_END_NAME_SIZE];
    heat_marks drawn = 0;

    for (enum cable_side side = 0; side < CABLE_ENDS; side++) {
        struct rect column = rect_take_left(&area, width);
        struct pen heading = pen_at(rect_take_top(&column, 1), 0);
        rect_take_left(&area, COLUMN_GAP);
        pen_text(&heading, ROLE_TITLE, cable_end_name(name, cable, side));
        for (int row = 0; row < count; row++) {
            enum metric metric = count > 1 ? (enum metric)row : ui_link_metric(ui);
            struct pen label = pen_at(labels, (row + 1) * pitch);
            pen_text(&label, metric == ui_link_metric(ui) ? ROLE_ACCENT : ROLE_DIM, metrics[metric].name);
            drawn |= fabric_history_draw(&ui->history, rect_take_top(&column, pitch), axis, cable.ends[side], metric);
        }
        time_axis_draw(&ui->history, pen_at(column, 0), axis);
    }
    heat_draw_marks(&box->bottom, drawn);
    for (int row = 0; row < count; row++)
        draw_scales(ui, box, cable, (ui_link_metric(ui) + row) % LINK_METRIC_COUNT);
}

static void draw_vls(struct ui *ui, struct page *page, struct box *box)
{
    pen_whole(&box->bottom, ROLE_DIM, " these counters have 16 bits, so a full one only shows that the VL has waited ");
    if (page->list.order.count)
        list_draw(ui, &page->list, box, "");
    else
        pen_paragraph(&box->inside, ROLE_DIM, subtabs[SUBTAB_VLS].when_empty);
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    enum { LEAST_TABLE = 6, LEAST_BELOW = 8, LEAST_FOR_BOTH = 26 };
    const struct section *ports = ui->snapshot.sections[fabric_port_table(ui)];
    const struct fabric_port_row *end = fabric_port_find(ports, page->scope.guid, page->scope.port);

    if (!end) {
        notice_not_swept(ui, area);
        return;
    }
    struct cable cable = cable_at(ui, end);
    struct cable_readings readings = cable_at_fabric_port(&ui->snapshot, end->guid, end->port);
    /* The lanes come a moment after the page opens, so the subtab that it opened on must not be taken away. */
    bool has_lanes = readings.ends[0].phy || readings.ends[1].phy || page->subtab == SUBTAB_LANES;
    list_use(&page->list, TABLE_VLS, "device node port", NULL);
    list_update(&page->list, &ui->snapshot, is_vl_of_port, &page->scope);
    int table_height = cable_table_height(ui, cable, area.width - 4) + 2;
    bool table_fits = table_height + LEAST_BELOW + area.height / 4 <= area.height;
    if (page->subtab == SUBTAB_COUNTERS && !table_fits) {
        cable_table_draw(
            ui,
            subtabs_draw(ui, page, area, subtabs, ARRAY_LEN(subtabs), ~((unsigned)!has_lanes << SUBTAB_LANES)).inside,
            cable);
        return;
    }
    /* The finding comes first, without a box, so that the boxes can be measured after it. */
    struct rect finding = { area.x + 2, area.y, area.width - 4, area.height / 4 };
    cable_finding_draw(ui, &finding, cable, true);
    rect_take_top(&area, finding.y - area.y);

    int shown_height = area.height < LEAST_BELOW + 2
                           ? area.height
                           : MIN(table_height, MAX(area.height - LEAST_BELOW, area.height / 2));
    /* On a small screen the lanes take the table's room. */
    if (page->subtab == SUBTAB_LANES && area.height - shown_height < CABLE_LANES_HEIGHT - 2)
        shown_height = area.height - CABLE_LANES_HEIGHT >= LEAST_TABLE ? area.height - CABLE_LANES_HEIGHT : 0;
    struct box box = cable_box_draw(ui, rect_take_top(&area, shown_height), cable);
    cable_table_draw(ui, box.inside, cable);
    notice_draw_late_baseline(ui, &box.bottom, fabric_port_table(ui));

    bool shows_lanes_too = has_lanes && area.height >= 2 * CABLE_LANES_HEIGHT;
    if (shows_lanes_too)
        cable_lanes_draw(ui, box_draw(rect_take_top(&area, CABLE_LANES_HEIGHT + 2), subtabs[SUBTAB_LANES].title).inside,
                         &readings);
    bool has_both = area.height >= LEAST_FOR_BOTH && page->list.order.count;
    if (has_both) {
        box = box_draw(rect_take_bottom(&area, MIN((int)page->list.order.count + 3, area.height / 2)),
                       subtabs[SUBTAB_VLS].title);
        draw_vls(ui, page, &box);
    }
    unsigned offered = 1U << SUBTAB_HISTORY | (unsigned)!table_fits << SUBTAB_COUNTERS |
                       (unsigned)!has_both << SUBTAB_VLS | (unsigned)(has_lanes && !shows_lanes_too) << SUBTAB_LANES;
    box = subtabs_draw(ui, page, area, subtabs, ARRAY_LEN(subtabs), offered);
    if (page->subtab == SUBTAB_HISTORY)
        draw_history(ui, &box, cable);
    else if (page->subtab == SUBTAB_LANES)
        cable_lanes_draw(ui, box.inside, &readings);
    else
        draw_vls(ui, page, &box);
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
    { { 'm' }, "m", "Metric", "Show the scale of wait, load, discards or errors", keys_next_metric, NULL },
    { { 't' }, "t", "Pane", "The history, all counters, the virtual lanes, or the physical lanes", subtabs_turn, NULL },
    { TICKET_KEY, open_ticket_of_page, NULL },
    { .name = NULL },
};

const struct view link_view = {
    .name = "Cable", .draw = draw, .demand = demand_details, .bindings = bindings, .shows_fabric_past = true
};
