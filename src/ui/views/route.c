/* The hops from this host to a node. */
#include "model/route_rows.h"
#include "ui/keys.h"
#include "ui/snapshot_status.h"

void open_route(struct ui *ui, uint64_t guid, const char *name)
{
    ui_open(ui, &route_view, (struct scope){ .guid = guid }, "route to %s", node_label(name, guid, false));
}

/* The table holds the route last asked for, which may be another: just after opening, or in the past. */
static bool leads_elsewhere(const struct section *hops, const struct source_row *route, const struct page *page)
{
    if (section_count(hops))
        return ((const struct hop_row *)hops->rows)->destination_guid != page->scope.guid;
    return hops && (!route || !page->asked_ns || route->head.read_ns <= page->asked_ns);
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    const struct source_row *route = source_named(&ui->snapshot, "route");
    bool broken = route && route->status != SOURCE_OK;
    struct box box = box_draw(area, "Hops");

    if (!page->asked_ns && !ui->paused && !ui->feed->is_replay && (!ui->feed->timeline || ui->timeline.live))
        page->asked_ns = ui->snapshot.at.now_ns;
    list_use(&page->list, TABLE_HOPS, NULL, NULL);
    if (leads_elsewhere(UI_ROWS(ui, HOPS), route, page)) {
        list_release_rows(&page->list);
        notice_draw_unread(ui, box.inside);
        return;
    }
    list_update(&page->list, &ui->snapshot, NULL, NULL);
    list_draw(ui, &page->list, &box, broken ? "No route" : "The route starts at this very adapter");
    if (broken)
        pen_format(&box.bottom, ROLE_WARNING, " %s ", route->reason);
    pen_whole(&box.bottom, ROLE_DIM, " adaptive routing may use other paths ");
}

static void demand(struct ui *ui, const struct page *page, struct demand *demand)
{
    demand->focus.route_to = page->scope.guid;
}

static void open_hop(struct ui *ui, int key)
{
    const struct hop_row *hop = list_selected(&ui_page(ui)->list);
    const struct fabric_port_row *end = hop ? fabric_port_find(UI_ROWS(ui, FABRIC_PORTS), hop->guid, hop->port) : NULL;

    if (end)
        open_link(ui, end);
}

static const struct binding bindings[] = {
    { OPEN_KEY, "Open", "Open the hop's link", open_hop, NULL },
    { .name = NULL },
};

const struct view route_view = { "Route", TABLE(HOPS), draw, demand, .bindings = bindings };
