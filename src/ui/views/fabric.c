/* The whole subnet: a map of switches and ports, a ranked list of links, or the nodes. */
#include "base/hostlist.h"
#include "base/text.h"
#include "ui/job_lookup.h"
#include "ui/keys.h"
#include "ui/snapshot_status.h"
#include "ui/views/fabric_map.h"
#include "ui/widgets/subtabs.h"

#include <string.h>

enum { SUBTAB_MAP, SUBTAB_LINKS, SUBTAB_NODES, SUBTAB_CABLES };
static const struct subtab subtabs[] = {
    { "Map", TABLE_FABRIC_PORTS, "No cable found" },
    { "Links", TABLE_FABRIC_PORTS, "No cable found" },
    { "Nodes", TABLE_FABRIC_NODES, "No node found" },
    { "Cables", TABLE_FABRIC_PHY, "No port has given its bit errors or its module" },
};

/* A description is "host adapter", and the host may have its domain. */
static bool is_listed_host(const struct fabric_state *state, const char *description)
{
    char host[HOSTLIST_MAX_NAME + 1];

    for (const char *const *stops = (const char *const[]){ " ", " .", NULL }; description && *stops; stops++)
        if (map_get(&state->hosts, text_hash(FORMAT(host, "%.*s", (int)strcspn(description, *stops), description))) !=
            MAP_MISSING)
            return true;
    return false;
}

static bool is_of_listed_host(const void *row, const void *context)
{
    const struct page *page = context;
    const struct fabric_port_row *port = row;

    if (page->list.table == TABLE_FABRIC_NODES)
        return is_listed_host(page->state, ((const struct node_row *)row)->name);
    if (page->list.table == TABLE_FABRIC_PHY)
        return is_listed_host(page->state, ((const struct phy_row *)row)->node) ||
               is_listed_host(page->state, ((const struct phy_row *)row)->peer_node);
    return (port->type != NODE_SWITCH && is_listed_host(page->state, port->node)) ||
           (port->peer_type != NODE_SWITCH && is_listed_host(page->state, port->peer_node));
}

static struct fabric_state *state_of(const struct page *page)
{
    return page->state;
}

static bool keep_cell(const struct fabric_port_row *port, void *context)
{
    const struct ui *ui = context;
    const struct page *page = ui->roots[TAB_FABRIC];

    return (!*state_of(page)->hosts_text || is_of_listed_host(port, page)) &&
           filter_matches(&page->list.filter, port, &ui->snapshot.at);
}

struct box fabric_subtabs_draw(struct ui *ui, struct page *page, struct rect area)
{
    return subtabs_draw(ui, page, area, subtabs, ARRAY_LEN(subtabs), ~0U);
}

static void update_map(struct ui *ui, struct page *page)
{
    struct port_heatmap *map = &page->heatmap;
    struct fabric_state *state = page->state;

    list_use(&page->list, TABLE_FABRIC_PORTS, NULL, NULL);
    list_release_rows(&page->list);
    page->list.shows_columns = false;
    if (strcmp(state->mapped_filter, page->list.filter_text) != 0) {
        FORMAT(state->mapped_filter, "%s", page->list.filter_text);
        map->outdated = true;
        map->follows = false;
    }
    map->keep = *state->hosts_text || *state->mapped_filter ? keep_cell : NULL;
    map->context = ui;
    heatmap_update(map, &ui->snapshot, TABLE_FABRIC_PORTS, ui->metric);
}

static void draw_list(struct ui *ui, struct page *page, struct box *box)
{
    struct fabric_state *state = page->state;
    struct list *list = &page->list;

    list_use(list, subtabs[page->subtab].table, NULL, NULL);
    if (page->subtab != SUBTAB_NODES && (!list->essential || state->ranked_by != ui->metric)) {
        enum metric metric = page->subtab == SUBTAB_CABLES ? MAX(ui->metric, METRIC_BER) : ui_link_metric(ui);
        bool ticks = metric == METRIC_WAIT && page->heatmap.scale == HEAT_TICKS;
        list->essential = list->sort =
            table_field(tables[list->table], ticks ? "xmit_wait_per_s" : metrics[metric].ranking_key);
        list->descending = metric != METRIC_LIGHT;
        list->outdated = true;
        list->follows = false;
        state->ranked_by = ui->metric;
    }
    heatmap_release_rows(&page->heatmap);
    list_update(list, &ui->snapshot, *state->hosts_text ? is_of_listed_host : NULL, page);
    list_draw(ui, list, box, subtabs[page->subtab].when_empty);
}

void fabric_notes_draw(const struct ui *ui, const struct page *page, struct pen *pen)
{
    const struct source_row *bars = source_named(&ui->snapshot, "fabric_counters");
    const struct source_row *source = bars && bars->status != SOURCE_OK ? bars : source_named(&ui->snapshot, "fabric");
    char text[VALUE_TEXT_SIZE], took[VALUE_TEXT_SIZE];

    if (state_of(page)->lookup)
        pen_format(pen, ROLE_ACCENT, " asking Slurm about job %s ", state_of(page)->lookup->id);
    else if (*state_of(page)->hosts_text)
        pen_format(pen, ROLE_ACCENT, " hosts: %s ", state_of(page)->hosts_text);
    /* A list says these two things itself. */
    if (page->subtab == SUBTAB_MAP && *page->list.filter_text)
        pen_format(pen, ROLE_ACCENT, " filter: %s ", page->list.filter_text);
    if (page->subtab == SUBTAB_MAP)
        notice_draw_late_baseline(ui, pen, TABLE_FABRIC_PORTS);
    size_t ports = section_count(UI_ROWS(ui, FABRIC_PORTS)), cables_read = section_count(UI_ROWS(ui, FABRIC_PHY));
    bool shows_phy = page->subtab == SUBTAB_CABLES || (page->subtab == SUBTAB_MAP && ui->metric >= LINK_METRIC_COUNT);
    /* The registers are read a few at a time, so that they do not slow the sweep. */
    if (shows_phy && cables_read < ports)
        pen_format(pen, ROLE_ACCENT, " %zu%% of the ports read so far ", 100 * cables_read / ports);
    else if (source && *source->reason && section_count(UI_ROWS(ui, FABRIC_PORTS)))
        pen_format(pen, ROLE_WARNING, " %s ", source->reason);
    else if (source && section_count(UI_ROWS(ui, FABRIC_PORTS)))
        pen_whole(pen, ROLE_DIM, " %s ports in %s ",
                  value_format(text, WHOLE(section_count(UI_ROWS(ui, FABRIC_PORTS))), UNIT_COUNT),
                  ui_field(ui, took, TABLE_SOURCES, source, "poll_seconds"));
}

static void keep_hosts(struct page *page, const struct hostlist *hosts, const char *text)
{
    struct fabric_state *state = page->state;

    map_clear(&state->hosts);
    LIST_EACH (name, hosts->names)
        map_put(&state->hosts, text_hash(*name), 0);
    FORMAT(state->hosts_text, "%s", hosts->names.count ? text : "");
    page->heatmap.outdated = page->list.outdated = true;
    page->heatmap.follows = false;
}

static void drop_lookup(struct fabric_state *state)
{
    job_lookup_release(state->lookup);
    state->lookup = NULL;
}

/* Narrows the view if the job's hosts have been found. If it has none, `problem` says why. */
static void finish_lookup(struct ui *ui, struct page *page, char *problem, size_t size)
{
    struct fabric_state *state = page->state;
    struct hostlist hosts = { 0 };

    if (!state->lookup || !state->lookup->is_done)
        return;
    job_lookup_add_hosts(ui, state->lookup, &hosts);
    if (hosts.names.count)
        keep_hosts(page, &hosts, state->lookup->id);
    else
        format_into(problem, size, "%s", state->lookup->job.reason);
    hostlist_free(&hosts);
    drop_lookup(state);
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    char problem[ERROR_SIZE] = "";

    finish_lookup(ui, page, problem, sizeof(problem));
    if (*problem)
        ui_say(ui, ROLE_CRITICAL, "The job's hosts are not known, since %s", problem);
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
    if (page->subtab == SUBTAB_MAP && page->heatmap.rows.count) {
        fabric_map_draw(ui, page, area);
        return;
    }
    struct box box = fabric_subtabs_draw(ui, page, area);
    if (page->subtab != SUBTAB_MAP)
        draw_list(ui, page, &box);
    else if (page->heatmap.keep && section_count(page->heatmap.ports))
        notice_draw(box.inside, "No link matches", "Esc shows them all again.");
    else
        notice_draw_empty(ui, box.inside, TABLE_FABRIC_PORTS, subtabs[SUBTAB_MAP].when_empty);
    fabric_notes_draw(ui, page, &box.bottom);
}

static bool move_cursor(struct ui *ui, struct page *page, int right, int down)
{
    if (page->subtab == SUBTAB_MAP)
        fabric_map_move(page, right, down);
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
    return ui->sweeping && !ui->input.replay;
}

static bool shows_map(const struct ui *ui)
{
    return ui->sweeping && ui_page(ui)->subtab == SUBTAB_MAP;
}

static bool is_in_switches(const struct ui *ui)
{
    return shows_map(ui) && fabric_map_is_in_switches(ui_page(ui));
}

static bool is_under_switches(const struct ui *ui)
{
    return shows_map(ui) && state_of(ui_page(ui))->shows_switches && !is_in_switches(ui);
}

static bool can_open(const struct ui *ui)
{
    return ui->sweeping && !is_in_switches(ui);
}

static void toggle_pane(struct ui *ui, int key)
{
    state_of(ui_page(ui))->is_in_ports = key == KEY_RETURN;
    heatmap_move(&ui_page(ui)->heatmap, 0, 0);
}

static bool is_narrowed(const struct ui *ui)
{
    const struct fabric_state *state = state_of(ui_page(ui));
    return (*state->hosts_text || state->lookup) && !*ui_page(ui)->list.filter_text && !is_under_switches(ui);
}

static void toggle_sweep(struct ui *ui, int key)
{
    ui->sweeping = !ui->sweeping;
    list_release_rows(&ui_page(ui)->list);
    heatmap_release_rows(&ui_page(ui)->heatmap);
}

/* Its port number is 0 if no cable is selected. */
static struct fabric_port_row selected_port(const struct page *page)
{
    const struct phy_row *end = page->subtab == SUBTAB_CABLES ? list_selected(&page->list) : NULL;
    const struct fabric_port_row *port = page->subtab == SUBTAB_LINKS ? list_selected(&page->list)
                                         : page->subtab == SUBTAB_MAP ? heatmap_selected(&page->heatmap)
                                                                      : NULL;

    if (end)
        return (struct fabric_port_row){ .node = end->node,
                                         .guid = end->guid,
                                         .port = end->port,
                                         .peer_node = end->peer_node,
                                         .peer_guid = end->peer_guid };
    return port ? *port : (struct fabric_port_row){ 0 };
}

static void open_selected(struct ui *ui, int key)
{
    const struct page *page = ui_page(ui);
    const struct node_row *node = page->subtab == SUBTAB_NODES ? list_selected(&page->list) : NULL;
    struct fabric_port_row port = selected_port(page);

    if (key == 'r' && (node || port.port))
        open_route(ui, node ? node->guid : port.peer_guid, node ? node->name : port.peer_node);
    else if (node)
        open_node(ui, node->guid, node->name, 0);
    else if (port.port && key == 'y')
        open_ticket(ui, (struct scope){ .guid = port.guid, .port = port.port });
    else if (port.port)
        open_link(ui, &port);
}

static bool shows_cables(const struct ui *ui)
{
    return ui->sweeping && ui_page(ui)->subtab != SUBTAB_NODES;
}

/* Each list offers only the metrics that it can be sorted by. */
static void next_metric(struct ui *ui, int key)
{
    int subtab = ui_page(ui)->subtab;

    if (subtab == SUBTAB_CABLES)
        ui->metric = ui->metric == METRIC_COUNT - 1 ? METRIC_BER : MAX(ui->metric, METRIC_BER) + 1;
    else
        (subtab == SUBTAB_LINKS ? keys_next_metric : keys_next_of_all_metrics)(ui, key);
}

static void open_switch(struct ui *ui, int key)
{
    const struct port_heatmap *map = &ui_page(ui)->heatmap;

    if (map->rows.count)
        open_node(ui, map->rows.items[map->cursor].first->guid, map->rows.items[map->cursor].first->node, map->port);
}

static void next_order(struct ui *ui, int key)
{
    struct port_heatmap *map = &ui_page(ui)->heatmap;

    map->order = (map->order + 1) % ORDER_AS_LISTED;
    map->outdated = true;
}

/* What is wrong with the text goes to the prompt, if that is known at once. */
static void narrow_to(struct ui *ui, const char *text)
{
    struct page *page = ui_page(ui);
    struct fabric_state *state = page->state;
    struct hostlist hosts = { 0 };

    drop_lookup(state);
    *ui->prompt.problem = '\0';
    if (text_is_job_id(text)) {
        state->lookup = job_lookup_start(ui, text);
        finish_lookup(ui, page, ui->prompt.problem, sizeof(ui->prompt.problem));
    } else if (hostlist_parse(&hosts, text) == 0) {
        keep_hosts(page, &hosts, text);
    } else {
        FORMAT(ui->prompt.problem, "%s", hosts.error);
    }
    hostlist_free(&hosts);
}

static void take_hosts(struct ui *ui, bool done)
{
    *ui->prompt.problem = '\0';
    if (done)
        narrow_to(ui, ui->prompt.text);
}

static void ask_hosts(struct ui *ui, int key)
{
    ui_ask(ui, "Job, or hosts as in gpu[001-064]", state_of(ui_page(ui))->hosts_text, take_hosts);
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

    FORMAT(ui->prompt.problem, "%s", problem ? problem : "");
    if (hosts && done)
        narrow_to(ui, ui->prompt.text);
}

static void ask_filter(struct ui *ui, int key)
{
    ui_ask(ui, "Name, LID, GUID or filter", ui_page(ui)->list.filter_text, take_filter_or_hosts);
}

static const struct binding bindings[] = {
    { OPEN_KEY, "Sweep", "Start sweeping the whole subnet", toggle_sweep, is_idle },
    { OPEN_KEY, "Ports", "Move among the ports of the switch", toggle_pane, is_in_switches },
    { OPEN_KEY, "Open", "Open the cable or node", open_selected, can_open },
    { { KEY_ESCAPE }, "Esc", "Switches", "Move among the switches again", toggle_pane, is_under_switches },
    { { KEY_ESCAPE }, "Esc", "All hosts", "Show every host's links again", widen, is_narrowed },
    { { 'm' },
      "m",
      "Metric",
      "Show wait, load, discards, errors, BER, light or temperature",
      next_metric,
      is_sweeping },
    { { 't' }, "t", "List", "The map, links by rank, nodes, or cables by rank", subtabs_turn, is_sweeping },
    { TICKET_KEY, open_selected, shows_cables },
    { { '/' }, "/", "Filter", "Keep links that match a name, LID, GUID or comparison", ask_filter, is_sweeping },
    { { 'n' },
      "n",
      "Job or hosts",
      "Narrow to the links of a job's hosts, or of a list of hosts",
      ask_hosts,
      is_sweeping },
    { { 's', 'S' }, "s", "Order", "By tier, worst first, or by name", next_order, shows_map },
    { { 'r' },
      "r",
      "Route",
      "The route from this host to the node, or to the link's far end",
      open_selected,
      is_sweeping },
    { { 'o' }, "o", "Switch", "Open the page of the switch", open_switch, shows_map },
    { { 'x' }, "x", "Stop", "Stop sweeping", toggle_sweep, can_stop },
    { .name = NULL },
};

static void free_state(void *state)
{
    map_clear(&((struct fabric_state *)state)->hosts);
    drop_lookup(state);
}

const struct view fabric_view = { .name = "Fabric",
                                  .draw = draw,
                                  .steer = move_cursor,
                                  .bindings = bindings,
                                  .state_size = sizeof(struct fabric_state),
                                  .free_state = free_state,
                                  .shows_fabric_past = true };
