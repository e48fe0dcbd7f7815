/* The whole subnet: a heatmap of switches against ports, a ranked list of links, or the nodes. */
#include "base/hostlist.h"
#include "base/text.h"
#include "ui/keys.h"
#include "ui/port_totals.h"
#include "ui/snapshot_status.h"
#include "ui/views/cable_ends.h"
#include "ui/widgets/subtabs.h"

#include <string.h>

enum { SUBTAB_MAP, SUBTAB_LINKS, SUBTAB_NODES };
static const struct subtab subtabs[] = {
    { "Map", TABLE_FABRIC_PORTS, "No cable found" },
    { "Links", TABLE_FABRIC_PORTS, "No cable found" },
    { "Nodes", TABLE_FABRIC_NODES, "No node found" },
};
static const char *const order_names[] = { "worst first", "by tier", "by name" };

/* The hosts that the view is narrowed to. There is one Fabric view. */
static struct {
    char text[PROMPT_SIZE], filter_text[PROMPT_SIZE];
    struct map names;
    enum metric ranked_by;
} narrowed;

/* A description is "host adapter", and the host may have its domain. */
static bool is_listed_host(const char *description)
{
    char host[HOSTLIST_MAX_NAME + 1];

    for (const char *const *stops = (const char *const[]){ " ", " .", NULL }; description && *stops; stops++)
        if (map_get(&narrowed.names, text_hash(FORMAT(host, "%.*s", (int)strcspn(description, *stops), description))) !=
            MAP_MISSING)
            return true;
    return false;
}

static bool is_in_job(const void *row, const void *context)
{
    const struct fabric_port_row *port = row;

    if (((const struct page *)context)->list.table == TABLE_FABRIC_NODES)
        return is_listed_host(((const struct node_row *)row)->name);
    return (port->type != NODE_SWITCH && is_listed_host(port->node)) ||
           (port->peer_type != NODE_SWITCH && is_listed_host(port->peer_node));
}

static bool keep_cell(const struct fabric_port_row *port, void *context)
{
    const struct ui *ui = context;
    const struct page *page = ui->roots[TAB_FABRIC];

    return (!*narrowed.text || is_in_job(port, page)) && filter_matches(&page->list.filter, port, &ui->snapshot.at);
}

static void draw_selection(const struct ui *ui, const struct grid *grid, struct rect area)
{
    const struct fabric_port_row *port = grid_selected(grid);
    struct box box = box_draw(area, "");
    char text[VALUE_TEXT_SIZE];

    if (!port) {
        grid_draw_no_cable(ui, grid, &box.top);
        return;
    }
    const struct fabric_port_row *peer = grid_peer(grid, port);
    pen_at_end(&box.top, state_role(port->link.state), " %s ",
               port->link.state == PORT_ACTIVE ? link_text(&port->link)
                                               : ui_field(ui, text, TABLE_FABRIC_PORTS, port, "state"));
    pen_text(&box.top, ROLE_DIM, " ");
    cable_draw(&box.top, port);
    pen_text(&box.top, ROLE_DIM, " ");
    struct direction out = { "out", port, peer }, back = { "back", peer, port };
    direction_draw(ui, pen_at(box.inside, 0), out);
    direction_draw(ui, pen_at(box.inside, 1), back);
    /* The history is that of the cell under the cursor, which also stands for a host at the far end. */
    struct direction own = direction_end(out, ui->metric) == port ? out : back,
                     far = direction_end(out, ui->metric) == port ? back : out;
    bool far_is_worse = peer && port->peer_type != NODE_SWITCH &&
                        heat_rank(direction_heat(ui, far, ui->metric)) > heat_rank(direction_heat(ui, own, ui->metric));
    direction_draw_history(ui, pen_at(box.inside, 2), far_is_worse ? far : own, ui->metric);
    heat_draw_symbols(&box.bottom);
    if (ui->metric == METRIC_WAIT) {
        pen_text(&box.bottom, ROLE_DIM, " ");
        pen_glyph(&box.bottom, ROLE_CRITICAL, glyphs->root, 1);
        pen_whole(&box.bottom, ROLE_DIM, " root cause ");
    }
}

/* The worst port of each switch, for a screen with room beside the map. */
static void draw_worst(const struct ui *ui, const struct grid *grid, struct rect area)
{
    struct box box = box_draw(area, "Worst port of each switch");
    char text[VALUE_TEXT_SIZE];

    rect_take_top(&box.inside, 1);
    for (size_t at = grid->top; at < grid->rows.count && box.inside.height; at++) {
        const struct grid_row *row = &grid->rows.items[at];
        struct heat heat;
        const struct fabric_port_row *port = grid_cell(grid, row, row->worst_port, &heat);
        struct pen pen = pen_at(rect_take_top(&box.inside, 1), 0);
        if (!port || (heat.kind >= HEAT_STALL && heat_level(heat) < 2))
            continue;
        pen_left(&pen, heat_text_role(heat), heat_text(text, heat), 8);
        pen_format(&pen, ROLE_TEXT, "port %-3u %s %s", port->port, glyphs->arrow,
                   node_label(port->peer_node, port->peer_guid, port->peer_name_shared));
    }
}

static void draw_map(struct ui *ui, struct page *page, struct box *box)
{
    struct grid *grid = &page->grid;

    pen_format(&box->top, ROLE_ACCENT, " %s ", metric_names[ui->metric]);
    heat_draw_scale(&box->top, grid->scale);
    if (!grid->rows.count) {
        if (grid->keep && section_count(grid->ports))
            notice_draw(box->inside, "No link matches", "Esc shows them all again.");
        else
            notice_draw_empty(ui, box->inside, TABLE_FABRIC_PORTS, subtabs[SUBTAB_MAP].when_empty);
        return;
    }
    pen_at_end(&box->bottom, ROLE_DIM, " %zu of %zu, %s ", grid->cursor + 1, grid->rows.count,
               order_names[grid->order]);
    if (*page->list.filter_text)
        pen_format(&box->bottom, ROLE_ACCENT, " filter: %s ", page->list.filter_text);
    notice_draw_late_baseline(ui, &box->bottom, TABLE_FABRIC_PORTS);
    grid_draw(ui, grid, box->inside, true);
}

static void update_map(struct ui *ui, struct page *page)
{
    struct grid *grid = &page->grid;

    list_use(&page->list, TABLE_FABRIC_PORTS, NULL, NULL);
    list_release_rows(&page->list);
    page->list.shows_columns = false;
    if (strcmp(narrowed.filter_text, page->list.filter_text) != 0) {
        FORMAT(narrowed.filter_text, "%s", page->list.filter_text);
        grid->outdated = true;
        grid->follows = false;
    }
    grid->keep = *narrowed.text || *narrowed.filter_text ? keep_cell : NULL;
    grid->context = ui;
    grid_update(grid, UI_ROWS(ui, FABRIC_PORTS), UI_ROWS(ui, FABRIC_NODES), &ui->snapshot.at, ui->metric);
}

static void draw_list(struct ui *ui, struct page *page, struct box *box)
{
    static const char *const keys[METRIC_COUNT] = { "stall_ratio", "tx_ratio", "xmit_discards", "errors" };
    struct list *list = &page->list;

    list_use(list, subtabs[page->subtab].table, NULL, NULL);
    if (page->subtab == SUBTAB_LINKS && (!list->essential || narrowed.ranked_by != ui->metric)) {
        bool ticks = ui->metric == METRIC_WAIT && page->grid.scale == HEAT_TICKS;
        list->essential = list->sort = table_field(&fabric_ports_table, ticks ? "xmit_wait_per_s" : keys[ui->metric]);
        list->descending = list->outdated = true;
        list->follows = false;
        narrowed.ranked_by = ui->metric;
    }
    grid_release_rows(&page->grid);
    list_update(list, &ui->snapshot, *narrowed.text ? is_in_job : NULL, page);
    list_draw(ui, list, box, subtabs[page->subtab].when_empty);
}

static void draw_progress(const struct ui *ui, struct box *box)
{
    const struct source_row *bars = source_named(&ui->snapshot, "fabric_counters");
    const struct source_row *source = bars && bars->status != SOURCE_OK ? bars : source_named(&ui->snapshot, "fabric");
    char text[VALUE_TEXT_SIZE], took[VALUE_TEXT_SIZE];

    if (*narrowed.text)
        pen_format(&box->bottom, ROLE_ACCENT, " hosts: %s ", narrowed.text);
    if (source && *source->reason && section_count(UI_ROWS(ui, FABRIC_PORTS)))
        pen_format(&box->bottom, ROLE_WARNING, " %s ", source->reason);
    else if (source && section_count(UI_ROWS(ui, FABRIC_PORTS)))
        pen_whole(&box->bottom, ROLE_DIM, " %s ports in %s ",
                  value_format(text, WHOLE(section_count(UI_ROWS(ui, FABRIC_PORTS))), UNIT_COUNT),
                  ui_field(ui, took, TABLE_SOURCES, source, "poll_seconds"));
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    enum { SELECTION_HEIGHT = 5, SIDE_WIDTH = 44 };

    if (!ui->sweeping) {
        notice_draw(
            box_draw(area, "Fabric").inside, "Press Enter to sweep the whole subnet",
            "This finds every switch and adapter, then reads both ends of every cable at each interval. It only "
            "reads, and keeps few requests in flight, but one host doing it is enough. --fabric starts it at once.");
        return;
    }
    page->subtab %= (int)ARRAY_LEN(subtabs);
    if (page->subtab == SUBTAB_MAP)
        update_map(ui, page);
    bool mapped = page->subtab == SUBTAB_MAP && page->grid.rows.count;
    struct rect selection = rect_take_bottom(&area, mapped && area.height >= 12 ? SELECTION_HEIGHT : 0);
    bool roomy = mapped && area.width - SIDE_WIDTH >= (int)page->grid.most_ports + 22;
    struct rect side = rect_take_right(
        &area, roomy ? MAX(SIDE_WIDTH, area.width - grid_width(&page->grid, area.width - SIDE_WIDTH - 4) - 4) : 0);
    struct box box = subtabs_draw(ui, page, area, subtabs, ARRAY_LEN(subtabs), ~0U);
    if (page->subtab == SUBTAB_MAP)
        draw_map(ui, page, &box);
    else
        draw_list(ui, page, &box);
    draw_progress(ui, &box);
    if (roomy)
        draw_worst(ui, &page->grid, side);
    if (mapped)
        draw_selection(ui, &page->grid, selection);
}

static bool move_cursor(struct ui *ui, struct page *page, int right, int down)
{
    if (page->subtab == SUBTAB_MAP)
        grid_move(&page->grid, right, down);
    return page->subtab == SUBTAB_MAP;
}

static bool is_sweeping(const struct ui *ui)
{
    return ui->sweeping;
}

static bool is_idle(const struct ui *ui)
{
    return !ui->sweeping;
}

static bool can_stop(const struct ui *ui)
{
    return ui->sweeping && !ui->feed->is_replay;
}

static bool shows_map(const struct ui *ui)
{
    return ui->sweeping && ui_page(ui)->subtab == SUBTAB_MAP;
}

static bool is_narrowed(const struct ui *ui)
{
    return *narrowed.text && !*ui_page(ui)->list.filter_text;
}

static void toggle_sweep(struct ui *ui, int key)
{
    ui->sweeping = !ui->sweeping;
    list_release_rows(&ui_page(ui)->list);
    grid_release_rows(&ui_page(ui)->grid);
}

static void open_selected(struct ui *ui, int key)
{
    const struct page *page = ui_page(ui);
    const struct grid *grid = &page->grid;
    const struct node_row *node = page->subtab == SUBTAB_NODES ? list_selected(&page->list) : NULL;
    const struct fabric_port_row *port = page->subtab == SUBTAB_LINKS ? list_selected(&page->list)
                                         : page->subtab == SUBTAB_MAP ? grid_selected(grid)
                                                                      : NULL;

    if (key == 'r' && (node || port))
        open_route(ui, node ? node->guid : port->peer_guid, node ? node->name : port->peer_node);
    else if (node)
        open_node(ui, node->guid, node->name, 0);
    else if (port && page->subtab == SUBTAB_LINKS)
        open_link(ui, port);
    else if (key != 'r' && page->subtab == SUBTAB_MAP && grid->rows.count)
        open_node(ui, grid->rows.items[grid->cursor].first->guid, grid->rows.items[grid->cursor].first->node,
                  grid->port);
}

static void next_order(struct ui *ui, int key)
{
    struct grid *grid = &ui_page(ui)->grid;

    grid->order = (grid->order + 1) % ARRAY_LEN(order_names);
    grid->outdated = true;
}

static const char *narrow_to(struct ui *ui, const char *text)
{
    static struct hostlist hosts;
    struct page *page = ui_page(ui);
    bool good = hostlist_parse(&hosts, text) == 0;

    if (good) {
        map_clear(&narrowed.names);
        LIST_EACH (name, hosts.names)
            map_put(&narrowed.names, text_hash(*name), 0);
        FORMAT(narrowed.text, "%s", hosts.names.count ? text : "");
        page->grid.outdated = page->list.outdated = true;
        page->grid.follows = false;
    }
    hostlist_free(&hosts);
    return good ? "" : hosts.error;
}

static void take_hosts(struct ui *ui, bool done)
{
    FORMAT(ui->prompt.problem, "%s", done ? narrow_to(ui, ui->prompt.text) : "");
}

static void ask_hosts(struct ui *ui, int key)
{
    ui_ask(ui, "Hosts, as in gpu[001-064]", narrowed.text, take_hosts);
}

static void widen(struct ui *ui, int key)
{
    narrow_to(ui, "");
}

/* People type a host list at the filter too, and a bracket means nothing else there. */
static void take_filter_or_hosts(struct ui *ui, bool done)
{
    bool hosts = strchr(ui->prompt.text, '[') && !strpbrk(ui->prompt.text, "=~<>");
    const char *problem = list_set_filter(&ui_page(ui)->list, hosts ? "" : ui->prompt.text);

    FORMAT(ui->prompt.problem, "%s", hosts && done ? narrow_to(ui, ui->prompt.text) : problem ? problem : "");
}

static void ask_filter(struct ui *ui, int key)
{
    ui_ask(ui, "Name, LID, GUID or filter", ui_page(ui)->list.filter_text, take_filter_or_hosts);
}

static const struct binding bindings[] = {
    { OPEN_KEY, "Sweep", "Start sweeping the whole subnet", toggle_sweep, is_idle },
    { OPEN_KEY, "Open", "Open the switch, link or node", open_selected, is_sweeping },
    { { KEY_ESCAPE }, "Esc", "All hosts", "Show every host's links again", widen, is_narrowed },
    { { 'm' }, "m", "Metric", "Show wait, load, discards or errors", keys_next_metric, is_sweeping },
    { { 't' }, "t", "List", "The map, links by rank, or nodes", subtabs_turn, is_sweeping },
    { { '/' }, "/", "Filter", "Keep links that match a name, LID, GUID or comparison", ask_filter, is_sweeping },
    { { 'n' }, "n", "Hosts", "Narrow to the links of some hosts, such as a job's", ask_hosts, is_sweeping },
    { { 's', 'S' }, "s", "Order", "Worst first, by tier, or by name", next_order, shows_map },
    { { 'r' },
      "r",
      "Route",
      "The route from this host to the node, or to the link's far end",
      open_selected,
      is_sweeping },
    { { 'x' }, "x", "Stop", "Stop sweeping", toggle_sweep, can_stop },
    { .name = NULL },
};

const struct view fabric_view = {
    "Fabric", 0, draw, .steer = move_cursor, .bindings = bindings, .shows_fabric_past = true
};
