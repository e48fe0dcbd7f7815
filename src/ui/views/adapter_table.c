#include "ui/views/adapter_table.h"

#include "base/text.h"
#include "model/gpu_rows.h"
#include "ui/widgets/meters.h"
#include "ui/widgets/notice.h"

#include <math.h>
#include <string.h>

enum { KIND_WIDTH = 4, LINK_WIDTH = 9, LEAST_BAR = 3, LONGEST_NAME = 20, LEAST_WIDTH_FOR_GPUS = 70 };

/* The width of each column; 0 leaves it out. */
struct adapter_columns {
    int name, gpu, state, link, traffic_bar, wait_bar, wait, kind, usage_bar, usage, peer;
    int gap;
    bool wait_history, has_switches;
};

/* QPs, unless another resource is fuller and at least half used. */
static enum resource_kind shown_resource(const struct usage *usage)
{
    enum resource_kind shown = RESOURCE_QP;
    double fullest = fmax(usage_share(usage->of[RESOURCE_QP]), 0.5);

    for (enum resource_kind kind = RESOURCE_QP + 1; kind < RESOURCE_KIND_COUNT; kind++) {
        if (usage_share(usage->of[kind]) > fullest) {
            fullest = usage_share(usage->of[kind]);
            shown = kind;
        }
    }
    return shown;
}

static const char *peer_text(char out[96], const struct port_row *port)
{
    if (port && port->peer_node)
        return format_into(out, 96, "%s/%u", port->peer_node, port->peer_port);
    return port && port->netdev ? port->netdev : "";
}

/* "4X NDR" if every counted port has that link; else NULL. */
static const char *common_link(const struct ui *ui)
{
    const char *common = NULL;

    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS)) {
        if (!port_is_counted(&ui->snapshot, port))
            continue;
        if (common && strcmp(common, port_link_text(port)) != 0)
            return NULL;
        common = port_link_text(port);
    }
    return common && *common ? common : NULL;
}

/* The widths that the columns of text ask for. */
static struct adapter_columns measure(const struct ui *ui, const struct list *list)
{
    struct adapter_columns columns = { .name = 7, .usage = 4 };
    char text[96];

    for (size_t position = list->top; position < list->top + list->visible; position++) {
        const struct device_row *device = list_row(list, position);
        struct usage usage = usage_of(ui, device->name);
        struct summary summary = summary_of(ui, device->name);
        enum resource_kind kind = shown_resource(&usage);
        int peer = (int)text_width(peer_text(text, summary.first));
        columns.name = MAX(columns.name, MIN((int)text_width(device->name) + (device->parent ? 3 : 1), LONGEST_NAME));
        struct nearest_gpus gpus = nearest_gpus_of(&ui->snapshot, device->name);
        columns.gpu = gpus.first ? MAX(columns.gpu, MAX((int)strlen(gpus.indexes), 3) + 1) : columns.gpu;
        columns.usage = MAX(columns.usage, usage_text_width(usage.of[kind]) + 1);
        columns.kind = kind == RESOURCE_QP ? columns.kind : KIND_WIDTH;
        columns.peer = peer ? MAX(columns.peer, CLAMP(peer, 9, 24)) : columns.peer;
        columns.link = *port_link_text(summary.first) ? LINK_WIDTH : columns.link;
        columns.state =
            summary.stale || !summary.active || summary.active < summary.ports ? STATE_WIDTH : columns.state;
        columns.has_switches |= summary.first && summary.first->peer_node;
        /* Most waits are short percentages, and a narrow screen needs the room. */
        columns.wait = MAX(columns.wait, MAX((int)strlen(heat_text(text, summary.wait)) + 1, 6));
    }
    return columns;
}

static struct adapter_columns fit_columns(const struct ui *ui, const struct list *list, int width, bool wait_history)
{
    enum { BARS_WORTH_KEEPING = 17, AMPLE_BARS = 40 };
    struct adapter_columns columns = measure(ui, list);
    int link = columns.link, peer = columns.peer;

    columns.wait = any_port_waits(ui) ? MAX(columns.wait, wait_scale(ui) == HEAT_TICKS ? 8 : 0) : 0;
    columns.wait_history = wait_history && columns.wait;
    columns.gap = width >= 150 ? 3 : width >= 100 ? 2 : 1;
    columns.gpu = width >= LEAST_WIDTH_FOR_GPUS ? columns.gpu : 0;
    int spare = width - columns.name - columns.gpu - columns.state - 2 * RATE_WIDTH - columns.wait - columns.kind -
                columns.usage - (columns.wait ? 3 : 2) * columns.gap;
    /* While every adapter is up, the border says so, and the column is a luxury. */
    if (!columns.state && spare - STATE_WIDTH >= BARS_WORTH_KEEPING + 8 * columns.wait_history)
        spare -= columns.state = STATE_WIDTH;
    columns.link = spare - link >= (common_link(ui) ? AMPLE_BARS + peer + 20 : BARS_WORTH_KEEPING) ? link : 0;
    spare -= columns.link;
    columns.peer = peer && spare - peer >= AMPLE_BARS ? peer + columns.gap : 0;
    spare -= columns.peer;
    if (spare < 4 * LEAST_BAR) {
        columns.usage_bar = spare >= LEAST_BAR ? spare : 0;
        /* On the narrowest screens, the chosen adapter's Device view has the usage. */
        columns.usage = spare < 0 ? 0 : columns.usage;
        return columns;
    }
    int shares = 8 + (columns.wait_history ? 5 : columns.wait ? 2 : 0);
    columns.usage_bar = MAX(spare * 2 / shares, LEAST_BAR);
    columns.traffic_bar = MAX(spare * 3 / shares, LEAST_BAR);
    *(columns.wait ? &columns.wait_bar : &columns.usage_bar) += spare - 2 * columns.traffic_bar - columns.usage_bar;
    return columns;
}

static void draw_titles(struct pen pen, struct adapter_columns columns)
{
    int usage_width = columns.usage ? columns.kind + columns.usage_bar + columns.usage : 0;

    pen_left(&pen, ROLE_DIM, "DEVICE", columns.name);
    pen_left(&pen, ROLE_DIM, "GPU", columns.gpu);
    pen_left(&pen, ROLE_DIM, "STATE", columns.state);
    pen_left(&pen, ROLE_DIM, "LINK", columns.link);
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        (columns.traffic_bar ? pen_left : pen_right)(&pen, ROLE_DIM, series ? "RECEIVED" : "SENT",
                                                     columns.traffic_bar + RATE_WIDTH);
        pen_space(&pen, columns.gap);
    }
    if (columns.wait) {
        (columns.wait_bar ? pen_left : pen_right)(&pen, ROLE_DIM, "WAIT", columns.wait_bar + columns.wait);
        pen_space(&pen, columns.gap);
    }
    pen_left(&pen, ROLE_DIM, columns.kind ? "FULLEST" : usage_width > 11 ? "QUEUE PAIRS" : "QPS", usage_width);
    pen_space(&pen, columns.gap);
    pen_left(&pen, ROLE_DIM, columns.has_switches ? "CABLED TO" : "NETDEV", columns.peer);
}

static void draw_traffic(const struct ui *ui, struct pen *pen, const struct summary *summary, enum series series,
                         int bar_width)
{
    char text[VALUE_TEXT_SIZE];
    struct pen bar = pen_split(pen, bar_width);

    /* Without a link rate there is no bar to fill, so the recent past takes its room. */
    if (summary->active && !summary->capacity_bps)
        sparkline_draw(ui, &bar, summary, series);
    else
        bar_draw(&bar, ROLE_TX + series, summary_load(summary, series), bar_width);
    pen_right(pen, value_number(summary->rates[series]) > 0 ? ROLE_TEXT : ROLE_DIM,
              summary_rate_text(ui, text, summary, series), RATE_WIDTH);
}

static void draw_usage(const struct ui *ui, struct pen *pen, const char *device, struct adapter_columns columns)
{
    struct usage usage = usage_of(ui, device);
    enum resource_kind kind = shown_resource(&usage);
    const struct resource_row *resource = usage.of[kind];
    bool stale = resource && row_is_stale(resource, &ui->snapshot.at);
    double share = usage_share(resource);
    char text[USAGE_TEXT_SIZE];

    pen_left(pen, ROLE_DIM, resource_kind_names[kind], columns.kind);
    bar_draw(pen, stale ? ROLE_DIM : usage_role(share, ROLE_BAR), share, columns.usage_bar);
    pen_right(pen, stale ? ROLE_DIM : usage_role(share, ROLE_TEXT), usage_text(text, resource), columns.usage);
}

/* Dim unless the adapter shares a PCIe switch with them. */
static void draw_nearest_gpus(const struct ui *ui, struct pen *pen, const char *device, int width)
{
    struct nearest_gpus gpus = nearest_gpus_of(&ui->snapshot, device);
    bool is_blocked = gpus.first && gpus.first->gpudirect == GPUDIRECT_BLOCKED;
    char text[24];

    pen_left(pen,
             is_blocked                                             ? ROLE_WARNING
             : gpus.first && distance_is_near(gpus.first->distance) ? ROLE_TEXT
                                                                    : ROLE_DIM,
             FORMAT(text, "%s%s", gpus.indexes, is_blocked ? "!" : ""), width);
}

static heat_marks draw_adapter(const struct ui *ui, struct pen pen, const struct device_row *device,
                               struct adapter_columns columns, bool chosen)
{
    struct summary summary = summary_of(ui, device->name);
    struct pen name = pen_split(&pen, columns.name - 1);
    heat_marks marks = 0;
    char text[96];

    /* Only the name is highlighted, because a bar's track cannot be seen on the highlight. */
    name.selected = chosen;
    pen_text(&name, ROLE_BORDER, device->parent ? glyphs->branch : "");
    pen_left(&name, chosen ? ROLE_ACCENT : ROLE_TEXT, device->name, pen_room(&name));
    pen_space(&pen, 1);
    draw_nearest_gpus(ui, &pen, device->name, columns.gpu);
    summary_draw_state(&pen, &summary, columns.state);
    pen_left(&pen, ROLE_DIM, port_link_text(summary.first), columns.link);
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        draw_traffic(ui, &pen, &summary, series, columns.traffic_bar);
        pen_space(&pen, columns.gap);
    }
    if (columns.wait) {
        struct pen bar = pen_split(&pen, columns.wait_bar);
        if (columns.wait_history)
            marks = wait_history_draw(ui, &bar, summary.wait.kind == HEAT_UNKNOWN ? NULL : summary.most_waiting);
        else
            wait_bar_draw(&bar, summary.wait, columns.wait_bar);
        heat_draw_number(&pen, summary.wait, columns.wait);
        pen_space(&pen, columns.gap);
    }
    if (columns.usage)
        draw_usage(ui, &pen, device->name, columns);
    pen_space(&pen, columns.gap);
    pen_left(&pen, ROLE_DIM, peer_text(text, summary.first), columns.peer);
    return marks;
}

void adapter_table_draw(struct ui *ui, struct list *list, struct rect area, bool wait_history)
{
    struct box box = box_draw(area, "Adapters");
    struct summary total = summary_of(ui, NULL);
    const char *link = common_link(ui);
    heat_marks marks = 0;

    list_scroll(list, box.inside.height - 1);
    list_draw_position(list, &box);
    if (!list->order.count) {
        list_draw_empty(ui, list, box.inside, "No RDMA device");
        return;
    }
    struct adapter_columns columns = fit_columns(ui, list, box.inside.width, wait_history);
    if (total.ports && !total.stale)
        pen_whole(&box.top, total.active < total.ports ? ROLE_WARNING : ROLE_DIM, "%u of %u up%s%s ", total.active,
                  total.ports, link ? ", " : "", link ? link : "");
    if (columns.wait_history && columns.wait_bar)
        heat_draw_scale(&box.top, wait_scale(ui));
    draw_titles(pen_at(rect_take_top(&box.inside, 1), 0), columns);
    for (size_t position = list->top; position < list->top + list->visible; position++) {
        struct rect line = rect_take_top(&box.inside, 1);
        marks |= draw_adapter(ui, pen_at(line, 0), list_row(list, position), columns, position == list->cursor);
        list_add_row_hotspot(ui, line, position);
    }
    const struct section *counts = UI_ROWS(ui, RESOURCES);
    notice_draw_age(ui, &box.bottom, "resources", "objects counted", section_count(counts) ? counts->rows : NULL);
    heat_draw_marks(&box.bottom, marks);
}
