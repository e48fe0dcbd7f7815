/* The hops from this host to a node. */
#include "model/route_rows.h"
#include "ui/cable_findings.h"
#include "ui/keys.h"
#include "ui/rails.h"
#include "ui/snapshot_status.h"
#include "ui/views/fabric_page_helpers.h"
#include "ui/widgets/cable_pane.h"
#include "ui/widgets/fabric_port_chart.h"

struct route_state {
    uint64_t source_guid; /* one of this host's adapters; 0 for the one that the subnet is seen through */
    uint64_t asked_ns;    /* when it was first drawn live; what was read before is no answer to its demand */
    bool has_source;
};

void open_route(struct ui *ui, uint64_t guid, const char *name)
{
    ui_open(ui, &route_view, (struct scope){ .guid = guid }, "route to %s", node_label(name, guid, false));
}

/* The table holds the route last asked for, which may be another: just after opening, or in the past. */
static bool leads_elsewhere(const struct section *hops, const struct source_row *route, const struct page *page)
{
    const struct route_state *state = page->state;

    if (section_count(hops))
        return ((const struct hop_row *)hops->rows)->destination_guid != page->scope.guid;
    return hops && (!route || !state->asked_ns || route->head.read_ns <= state->asked_ns);
}

static const struct fabric_port_row *port_of_hop(const struct ui *ui, const struct hop_row *hop)
{
    return hop ? fabric_port_find(UI_ROWS(ui, FABRIC_PORTS), hop->guid, hop->port) : NULL;
}

/* A metric against time at each hop, so that one sees where waiting begins and how far back it reaches. */
static void draw_history(const struct ui *ui, const struct list *hops, struct rect area, enum metric metric)
{
    enum { LABEL_WIDTH = 20, TALLEST_CHART = 10 };
    struct box box = box_draw(area, "Along the route");
    int width = box.inside.width - LABEL_WIDTH - HEAT_NUMBER_WIDTH;
    int pitch = CLAMP((box.inside.height - 1) / (int)hops->order.count, 1, TALLEST_CHART);
    const struct fabric_port_row *first = port_of_hop(ui, list_row(hops, 0));
    char name[CABLE_END_NAME_SIZE];
    heat_marks drawn = 0;

    if (!first)
        return;
    struct time_axis axis = fabric_history_axis(&ui->history, first, width);
    pen_format(&box.top, ROLE_ACCENT, "%s ", metrics[metric].name);
    enum heat_kind scale = fabric_history_scale(&ui->snapshot, first, metric), second_scale = HEAT_NONE;
    heat_draw_scale(&box.top, scale);
    for (size_t position = 0; position < hops->order.count; position++) {
        const struct fabric_port_row *sender = port_of_hop(ui, list_row(hops, position));
        struct rect chart = rect_take_top(&box.inside, pitch);
        if (!sender)
            continue;
        struct cable cable = cable_at(ui, sender);
        enum cable_side side = metrics[metric].counts_arrivals ? FAR_END : NEAR_END;
        const struct fabric_port_row *end = cable.ends[side];
        struct pen label = pen_at(rect_take_left(&chart, LABEL_WIDTH), pitch - 1);
        struct pen number = pen_at(rect_take_right(&chart, HEAT_NUMBER_WIDTH), pitch - 1);
        enum heat_mark mark = end ? port_mark(UI_ROWS(ui, FINDINGS), end->guid, end->port) : NO_MARK;
        pen_left(&label, position == hops->cursor ? ROLE_TITLE : ROLE_TEXT, cable_end_name(name, cable, side),
                 LABEL_WIDTH - 4);
        drawn |= mark == NO_MARK ? 0 : heat_draw_mark(&label, mark, 3);
        drawn |= fabric_history_draw(&ui->history, chart, axis, end, metric);
        enum heat_kind own_scale = fabric_history_scale(&ui->snapshot, end, metric);
        second_scale = own_scale && own_scale != scale ? own_scale : second_scale;
        if (end)
            heat_draw_number(&number, heat_of(metric, end, &end->link, &ui->snapshot.at, true), HEAT_NUMBER_WIDTH);
    }
    rect_take_left(&box.inside, LABEL_WIDTH);
    time_axis_draw(&ui->history, pen_at(box.inside, 0), axis);
    heat_draw_marks(&box.bottom, drawn);
    heat_draw_scale(&box.bottom, second_scale);
}

/* Shares what the list of hops leaves between their history and the selected hop's cable. */
static void draw_details(const struct ui *ui, const struct list *hops, struct rect area)
{
    enum { LEAST_CABLE_HEIGHT = 6, GOOD_CHART_HEIGHT = 2 };
    const struct fabric_port_row *selected = port_of_hop(ui, list_selected(hops));
    int spare = area.height - (int)hops->order.count - 3;

    if (selected && spare >= LEAST_CABLE_HEIGHT)
        cable_pane_draw(
            ui, rect_take_bottom(&area, MIN(spare, cable_table_height(ui, cable_at(ui, selected), area.width - 4) + 2)),
            cable_at(ui, selected));
    /* A route that does not wait draws only flat lines, so spare room shows what it carries. */
    if (area.height >= 2 * (GOOD_CHART_HEIGHT * (int)hops->order.count + 3))
        draw_history(ui, hops, rect_take_bottom(&area, area.height / 2),
                     ui_link_metric(ui) == METRIC_LOAD ? METRIC_WAIT : METRIC_LOAD);
    draw_history(ui, hops, area, ui_link_metric(ui));
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    struct route_state *state = page->state;
    const struct source_row *route = source_named(&ui->snapshot, "route");
    bool broken = route && route->status != SOURCE_OK;

    /* The sweep may only just have started, so the rail is chosen once the node has been found. */
    if (!state->has_source && first_port_of_node(UI_ROWS(ui, FABRIC_PORTS), page->scope.guid))
        *state = (struct route_state){ .source_guid = rail_source_for(UI_ROWS(ui, DEVICES), UI_ROWS(ui, FABRIC_PORTS),
                                                                      page->scope.guid),
                                       .has_source = true };
    if (!state->asked_ns && !ui->paused && !ui->input.replay && (!ui->input.timeline || ui->timeline.live))
        state->asked_ns = ui->snapshot.at.now_ns;
    list_use(&page->list, TABLE_HOPS, NULL, NULL);
    if (leads_elsewhere(UI_ROWS(ui, HOPS), route, page)) {
        list_release_rows(&page->list);
        notice_draw_unread(ui, box_draw(area, "Hops").inside);
        return;
    }
    list_update(&page->list, &ui->snapshot, NULL, NULL);
    int hops = (int)page->list.order.count;
    bool has_details = hops && area.height >= 2 * (hops + 3) && port_of_hop(ui, list_row(&page->list, 0));
    struct box box = box_draw(rect_take_top(&area, has_details ? hops + 3 : area.height), "Hops");
    if (has_details)
        draw_details(ui, &page->list, area);
    list_draw(ui, &page->list, &box, broken ? "No route" : "The route starts at this very adapter");
    if (broken)
        pen_format(&box.bottom, ROLE_WARNING, " %s ", route->reason);
    pen_whole(&box.bottom, ROLE_DIM, " adaptive routing may use other paths ");
}

static void demand(struct ui *ui, const struct page *page, struct demand *demand)
{
    demand->focus.routes[0].from = ((const struct route_state *)page->state)->source_guid;
    demand->focus.routes[0].to = page->scope.guid;
    demand->focus.route_count = page->scope.guid != 0;
}

static void open_hop(struct ui *ui, int key)
{
    const struct fabric_port_row *end = port_of_hop(ui, list_selected(&ui_page(ui)->list));

    if (end)
        open_link(ui, end);
}

/* Starts from the next of this host's adapters that is in the fabric. */
static void next_source(struct ui *ui, int key)
{
    struct route_state *state = ui_page(ui)->state;
    const struct section *devices = UI_ROWS(ui, DEVICES);
    size_t count = section_count(devices), current = 0;

    for (size_t i = 0; i < count; i++)
        current = ((const struct device_row *)section_row(devices, i))->guid == state->source_guid ? i : current;
    for (size_t step = 1; step <= count; step++) {
        const struct device_row *device = section_row(devices, (current + step) % count);
        if (first_port_of_node(UI_ROWS(ui, FABRIC_PORTS), device->guid)) {
            *state = (struct route_state){ .source_guid = device->guid, .has_source = true };
            return;
        }
    }
}

static bool has_other_adapters(const struct ui *ui)
{
    return section_count(UI_ROWS(ui, DEVICES)) > 1 && !ui->input.replay;
}

static const struct binding bindings[] = {
    { OPEN_KEY, "Open", "Open the hop's cable", open_hop, NULL },
    { { 'n' }, "n", "Next rail", "Start from this host's next adapter", next_source, has_other_adapters },
    { { 'm' }, "m", "Metric", "Show wait, load, discards or errors", keys_next_metric, NULL },
    { .name = NULL },
};

const struct view route_view = { .name = "Route",
                                 .tables = TABLE(HOPS),
                                 .draw = draw,
                                 .demand = demand,
                                 .bindings = bindings,
                                 .state_size = sizeof(struct route_state),
                                 .shows_fabric_past = true };
