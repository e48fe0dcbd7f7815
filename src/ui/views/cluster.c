/* Many hosts against their rails, with those in trouble first. */
#include "remote/cluster.h"
#include "base/text.h"
#include "model/finding_rows.h"
#include "ui/keys.h"
#include "ui/snapshot_status.h"
#include "ui/widgets/meters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RAILS = 16 };

struct host {
    struct cluster_host about;
    size_t index;
    struct heat rails[MAX_RAILS];
    int rail_count, trouble;
    double tx_bps; /* NAN if unknown */
    unsigned severity;
    bool straggles;
    char message[240];
};

/* There is one Cluster view. Its cursor stays on the first host until it is moved, and then with that host. */
static struct {
    LIST(struct host) hosts;
    size_t cursor, followed_index;
    bool follows;
} shown;

static void read_host(const struct ui *ui, size_t index, struct host *host)
{
    struct snapshot snapshot = { 0 };

    *host = (struct host){ .index = index, .tx_bps = NAN };
    cluster_host(ui->feed->cluster, index, &host->about, &snapshot);
    SECTION_EACH (const struct port_row, port, snapshot.sections[TABLE_PORTS]) {
        const struct counter *sent = &port->link.counters[TX_BYTES];
        if (sent->has_rate && port->role != PORT_NVLINK_MANAGEMENT && !row_is_stale(port, &snapshot.at))
            host->tx_bps = (isnan(host->tx_bps) ? 0 : host->tx_bps) + 8 * counter_rate(sent);
        if (host->rail_count < MAX_RAILS && port_is_counted(&snapshot, port))
            host->rails[host->rail_count++] = heat_of(ui->metric, port, &port->link, &snapshot.at, false);
    }
    const struct finding_row *finding = top_finding(&snapshot);
    host->severity = finding ? finding->severity : 0;
    FORMAT(host->message, "%s", host->about.status != HOST_OK ? host->about.reason : finding ? finding->message : "");
    snapshot_release(&snapshot);
}

static int compare_rates(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static int compare_hosts(const void *first, const void *second)
{
    const struct host *a = first, *b = second;
    return a->trouble != b->trouble ? COMPARE(b->trouble, a->trouble) : COMPARE(a->index, b->index);
}

/* A straggler sends under half of what the middle host does, while that one is really working. */
static void rank_hosts(void)
{
    double *rates = allocate(shown.hosts.count, sizeof(*rates));
    size_t count = 0;

    LIST_EACH (host, shown.hosts)
        if (!isnan(host->tx_bps))
            rates[count++] = host->tx_bps;
    qsort(rates, count, sizeof(*rates), compare_rates);
    LIST_EACH (host, shown.hosts) {
        int level = 0;
        for (int rail = 0; rail < host->rail_count; rail++)
            level = MAX(level, heat_level(host->rails[rail]));
        host->straggles = count >= 3 && rates[count / 2] > 1e9 && host->tx_bps < rates[count / 2] / 2;
        /* Each bit outranks those below it. */
        host->trouble = (host->about.status > HOST_OK) << 8 | (host->severity == SEVERITY_CRITICAL) << 7 |
                        host->straggles << 6 | (host->severity == SEVERITY_WARNING) << 5 | (level > 2 ? level : 0);
    }
    free(rates);
    if (shown.hosts.count)
        qsort(shown.hosts.items, shown.hosts.count, sizeof(*shown.hosts.items), compare_hosts);
}

static void draw_host(const struct ui *ui, struct pen pen, const struct host *host, int name_width, int rails)
{
    static const char *const statuses[] = { "starting", "ok", "stale", "down" };
    enum role role = host->about.status == HOST_DOWN                       ? ROLE_CRITICAL
                     : host->about.status == HOST_STALE || host->straggles ? ROLE_WARNING
                                                                           : ROLE_DIM;
    char text[VALUE_TEXT_SIZE];

    pen_left(&pen, ROLE_TEXT, host->about.name, name_width);
    pen_left(&pen, role, host->straggles && host->about.status == HOST_OK ? "slow" : statuses[host->about.status], 9);
    for (int rail = 0; rail < rails; rail++)
        heat_draw(&pen, rail < host->rail_count ? host->rails[rail] : (struct heat){ 0 }, rails > 8 ? 1 : 2);
    pen_right(&pen, ROLE_TX, ui_format(ui, text, isnan(host->tx_bps) ? ABSENT : REAL(host->tx_bps), UNIT_BIT_RATE),
              RATE_WIDTH);
    pen_right(&pen, severity_role(host->severity),
              host->severity && host->about.status == HOST_OK ? severity_mark(host->severity) : "", 3);
    pen_space(&pen, 1);
    pen_left(&pen, host->severity == SEVERITY_INFO ? ROLE_DIM : ROLE_TEXT, host->message, pen_room(&pen));
}

static bool move_cursor(struct ui *ui, struct page *page, int right, int down)
{
    if (shown.hosts.count) {
        shown.cursor = (size_t)CLAMP((int64_t)shown.cursor + down, 0, (int64_t)shown.hosts.count - 1);
        shown.followed_index = shown.hosts.items[shown.cursor].index;
        shown.follows = true;
    }
    return true;
}

static void click_host(struct ui *ui, int position)
{
    if ((size_t)position == shown.cursor)
        keys_press(ui, KEY_RETURN);
    else
        move_cursor(ui, ui_page(ui), 0, position - (int)shown.cursor);
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    struct box box = box_draw(area, "Hosts");
    int name_width = 6, rails = 3, rows = MAX(box.inside.height - 1, 1);
    enum heat_kind scale = HEAT_NONE;
    size_t troubled = 0;

    if (!ui->paused || !shown.hosts.count) {
        shown.hosts.count = 0;
        for (size_t index = 0; index < cluster_count(ui->feed->cluster); index++)
            read_host(ui, index, LIST_PUSH(shown.hosts));
        rank_hosts();
    }
    shown.cursor = 0;
    LIST_EACH (host, shown.hosts) {
        name_width = MAX(name_width, MIN((int)text_width(host->about.name) + 1, 24));
        rails = MAX(rails, host->rail_count);
        scale = host->rails[0].kind >= HEAT_STALL ? host->rails[0].kind : scale;
        troubled += host->about.status > HOST_OK;
        if (shown.follows && host->index == shown.followed_index)
            shown.cursor = (size_t)(host - shown.hosts.items);
    }
    pen_format(&box.top, ROLE_ACCENT, "%s ", metric_names[ui->metric]);
    heat_draw_scale(&box.top, scale);
    pen_format(&box.bottom, troubled ? ROLE_WARNING : ROLE_DIM, " %zu hosts, %zu not answering ", shown.hosts.count,
               troubled);
    heat_draw_symbols(&box.bottom);
    struct pen pen = pen_at(rect_take_top(&box.inside, 1), 0);
    pen_left(&pen, ROLE_TITLE, "HOST", name_width);
    pen_left(&pen, ROLE_TITLE, "STATUS", 9);
    pen_left(&pen, ROLE_TITLE, "RAILS", rails > 8 ? rails : 2 * rails);
    pen_right(&pen, ROLE_TITLE, "TX", RATE_WIDTH);
    page->top = CLAMP(page->top, MAX((int)shown.cursor - rows + 1, 0), (int)shown.cursor);
    for (size_t position = (size_t)page->top; position < shown.hosts.count && box.inside.height; position++) {
        struct rect line = rect_take_top(&box.inside, 1);
        pen = pen_at(line, 0);
        pen.selected = position == shown.cursor;
        draw_host(ui, pen, &shown.hosts.items[position], name_width, rails);
        ui_add_hotspot(ui, (struct hotspot){ line, .click = click_host, .number = (int)position });
    }
}

void open_host(struct ui *ui, size_t index)
{
    struct cluster_host host;

    shown.followed_index = index;
    shown.follows = true;
    cluster_choose(ui->feed->cluster, index);
    cluster_host(ui->feed->cluster, index, &host, NULL);
    ui->paused = false;
    ui_switch_tab(ui, TAB_OVERVIEW);
    ui_say(ui, ROLE_TEXT, "Showing %s; 8 goes back to all hosts", host.name);
}

static void open_selected(struct ui *ui, int key)
{
    if (shown.hosts.count)
        open_host(ui, shown.hosts.items[shown.cursor].index);
}

static const struct binding bindings[] = {
    { OPEN_KEY, "Open", "Show the host in the other views", open_selected, NULL },
    { { 'm' }, "m", "Metric", "Show wait, load, discards or errors", keys_next_metric, NULL },
    { .name = NULL },
};

const struct view cluster_view = { "Cluster", 0, draw, .steer = move_cursor, .bindings = bindings };
