/* Many hosts against their rails, with those in trouble first. */
#include "feed/cluster.h"
#include "base/text.h"
#include "ui/keys.h"
#include "ui/snapshot_status.h"
#include "ui/views/cluster_hosts.h"
#include "ui/widgets/meters.h"

#include <math.h>
#include <string.h>

enum { STATUS_WIDTH = 9, WAIT_WIDTH = 9, LEAST_MESSAGE_WIDTH = 24, WIDEST_RAIL = 7 };
/* Marks a rail that sends far less than the same rail of other hosts. */
#define SLOW_MARK "S"

/* The width of each column; 0 leaves it out. */
struct host_columns {
    int name, rail, rails, bar, rx, wait;
};

static struct host_columns fit_columns(const struct cluster_hosts *hosts, int width)
{
    struct host_columns columns = { .name = 6 };
    int rails = MAX(hosts->most_rails, 1);

    SECTION_EACH (const struct cluster_row, row, hosts->snapshot.sections[TABLE_CLUSTER])
        columns.name = MAX(columns.name, MIN((int)text_width(row->host) + 1, 24));
    int spare = width - columns.name - STATUS_WIDTH - RATE_WIDTH - LEAST_MESSAGE_WIDTH;
    columns.rail = CLAMP(spare / 3 / rails + 1, spare >= rails ? 2 : 1, WIDEST_RAIL);
    columns.rails = MAX(columns.rail * rails, (int)strlen("RAILS "));
    spare -= columns.rails;
    columns.wait = spare >= WAIT_WIDTH ? WAIT_WIDTH : 0;
    columns.rx = spare >= 60 ? RATE_WIDTH + 1 : 0;
    columns.bar = spare >= 44 ? MIN(spare / 5, 24) : 0;
    return columns;
}

static void draw_titles(struct ui *ui, const struct list *list, struct pen pen, const struct cluster_hosts *hosts,
                        struct host_columns columns)
{
    char number[12];

    list_draw_title(ui, list, &pen, table_field(&cluster_table, "host"), columns.name);
    list_draw_title(ui, list, &pen, table_field(&cluster_table, "status"), STATUS_WIDTH);
    struct pen rails = pen_split(&pen, columns.rails);
    if (columns.rail < WIDEST_RAIL)
        pen_text(&rails, ROLE_TITLE, "RAILS");
    for (int rail = 0; columns.rail == WIDEST_RAIL && rail < hosts->most_rails; rail++)
        pen_left(&rails, ROLE_TITLE, FORMAT(number, "RAIL %d", rail), columns.rail);
    list_draw_title(ui, list, &pen, table_field(&cluster_table, "tx_bps"), columns.bar + RATE_WIDTH);
    if (columns.rx)
        list_draw_title(ui, list, &pen, table_field(&cluster_table, "rx_bps"), columns.rx);
    if (columns.wait)
        list_draw_title(ui, list, &pen, table_field(&cluster_table, "stall_ratio"), columns.wait);
    pen_space(&pen, 2);
    list_draw_title(ui, list, &pen, table_field(&cluster_table, "severity"), pen_room(&pen));
}

/* The mark goes in the gap after the cell, so that it does not hide the wait that may explain it. */
static heat_marks draw_rail(struct pen *pen, const struct rail *rail, int width)
{
    struct pen gap = *pen;
    heat_marks marks = heat_draw_tile(pen, rail->heat, width);

    gap.x = pen->x - 1;
    if (rail->is_slow && (width > 1 || !marks))
        pen_text(&gap, ROLE_WARNING, SLOW_MARK);
    return marks;
}

static heat_marks draw_host(const struct ui *ui, struct pen pen, const struct cluster_hosts *hosts,
                            const struct cluster_row *row, struct host_columns columns, bool chosen)
{
    const struct host_rails *rails = &hosts->rails.items[row->index];
    enum role role = row->status == CONDITION_DOWN   ? ROLE_CRITICAL
                     : row->status >= CONDITION_SLOW ? ROLE_WARNING
                                                     : ROLE_DIM;
    struct heat wait = { .kind = ROW_HAS(row, stall_ratio) ? HEAT_STALL : HEAT_NONE, .value = row->stall_ratio };
    char text[VALUE_TEXT_SIZE];
    heat_marks marks = 0;
    double capacity_bps = 0;

    pen.selected = chosen;
    pen_left(&pen, chosen ? ROLE_ACCENT : ROLE_TEXT, row->host, columns.name - 1);
    pen.selected = false;
    pen_space(&pen, 1);
    pen_left(&pen, role, ui_field(ui, text, TABLE_CLUSTER, row, "status"), STATUS_WIDTH);
    if (!rails->count) {
        pen_text(&pen, ROLE_TEXT, row->message);
        return 0;
    }
    struct pen cells = pen_split(&pen, columns.rails);
    for (const struct rail *rail = rails->each; rail < rails->each + rails->count; rail++) {
        marks |= draw_rail(&cells, rail, columns.rail);
        capacity_bps += (double)rail->capacity_bps;
        if (heat_rank(rail->wait) >= heat_rank(wait) && rail->wait.kind != HEAT_DOWN)
            wait = rail->wait;
    }
    bar_draw(&pen, ROLE_TX, capacity_bps > 0 && ROW_HAS(row, tx_bps) ? row->tx_bps / capacity_bps : NAN, columns.bar);
    pen_right(&pen, row->status == CONDITION_SLOW ? ROLE_WARNING : ROLE_TX,
              ui_field(ui, text, TABLE_CLUSTER, row, "tx_bps"), RATE_WIDTH);
    pen_right(&pen, ROLE_RX, ui_field(ui, text, TABLE_CLUSTER, row, "rx_bps"), columns.rx);
    heat_draw_number(&pen, wait, columns.wait);
    pen_space(&pen, 2);
    if (row->severity)
        pen_format(&pen, severity_role(row->severity), "%s ", severity_mark(row->severity));
    pen_text(&pen, row->severity == SEVERITY_INFO ? ROLE_DIM : ROLE_TEXT, row->message);
    return marks;
}

static void draw_host_pane(const struct ui *ui, struct rect area, const struct cluster_hosts *hosts,
                           const struct cluster_row *row)
{
    const struct host_rails *rails = &hosts->rails.items[row->index];
    struct box box = box_draw(area, row->host);
    int bar = CLAMP(box.inside.width - 68, 0, 60);
    char text[VALUE_TEXT_SIZE];

    for (int i = 0; i < rails->count; i++) {
        const struct rail *rail = &rails->each[i];
        struct pen pen = pen_at(rect_take_top(&box.inside, 1), 0);
        pen_left(&pen, ROLE_TEXT, rail->device, 12);
        bar_draw(&pen, ROLE_TX, rail->capacity_bps ? rail->tx_bps / (double)rail->capacity_bps : NAN, bar);
        pen_right(&pen, rail->is_slow ? ROLE_WARNING : ROLE_TEXT,
                  ui_format(ui, text, isnan(rail->tx_bps) ? ABSENT : REAL(rail->tx_bps), UNIT_BIT_RATE), RATE_WIDTH);
        pen_text(&pen, ROLE_DIM, " sent   wait");
        heat_draw_number(&pen, rail->wait, HEAT_NUMBER_WIDTH);
        if (!isnan(hosts->rail_median_bps[i]))
            pen_whole(&pen, ROLE_DIM, "   median sent %s",
                      ui_format(ui, text, REAL(hosts->rail_median_bps[i]), UNIT_BIT_RATE));
    }
    pen_paragraph(&box.inside, ROLE_TEXT, row->message);
}

/* The chosen host and those after it get what the list does not need. On a tall screen, the chosen one always does. */
static void draw_host_panes(const struct ui *ui, struct rect *area, const struct cluster_hosts *hosts,
                            const struct list *list)
{
    enum { LEAST_PANE_WIDTH = 100, LIST_FRAME = 3 };
    int height = hosts->most_rails + 3, across = MAX(area->width / LEAST_PANE_WIDTH, 1), count = (int)list->order.count;
    int lines = MAX((area->height - count - LIST_FRAME) / height, area->height >= 4 * height);
    int panes = MIN(lines * across, count), first = MIN((int)list->cursor, count - panes);
    struct rect below = rect_take_bottom(area, (panes + across - 1) / across * height), strip = { 0 };

    for (int i = 0; i < panes; i++) {
        strip = i % across ? strip : rect_take_top(&below, height);
        draw_host_pane(ui, rect_take_left(&strip, strip.width / (across - i % across)), hosts,
                       list_row(list, (size_t)first + (size_t)i));
    }
}

static void draw_totals(const struct ui *ui, struct pen *pen, const struct cluster_hosts *hosts)
{
    char text[VALUE_TEXT_SIZE];

    pen_format(pen, hosts->unreachable ? ROLE_WARNING : ROLE_DIM, " %zu hosts, %zu not answering ", hosts->rails.count,
               hosts->unreachable);
    if (hosts->slow)
        pen_whole(pen, ROLE_WARNING, " %zu slow ", hosts->slow);
    if (!isnan(hosts->median_bps) && pen_room(pen) > 70)
        pen_whole(pen, ROLE_DIM, " the median host sends %s ",
                  ui_format(ui, text, REAL(hosts->median_bps), UNIT_BIT_RATE));
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    struct cluster_hosts *hosts = page->state;
    struct list *list = &page->list;
    heat_marks marks = 0;
    bool any_slow_rail = false;

    if (!ui->paused || ui->input.replay || !hosts->rails.count)
        cluster_hosts_read(hosts, ui);
    list_use(list, TABLE_CLUSTER, NULL, NULL);
    list->rank = cluster_row_rank;
    list_update(list, &hosts->snapshot, NULL, NULL);
    draw_host_panes(ui, &area, hosts, list);
    struct box box = box_draw(area, "Hosts");
    struct host_columns columns = fit_columns(hosts, box.inside.width);

    pen_format(&box.top, ROLE_DIM, "%s by rail ", metrics[ui->metric].name);
    heat_draw_scale(&box.top, hosts->scale);
    list_scroll(list, box.inside.height - 1);
    list_draw_position(list, &box);
    draw_totals(ui, &box.bottom, hosts);
    if (!list->order.count) {
        list_draw_empty(ui, list, box.inside, "No host");
        return;
    }
    draw_titles(ui, list, pen_at(rect_take_top(&box.inside, 1), 0), hosts, columns);
    for (size_t position = list->top; position < list->top + list->visible; position++) {
        const struct cluster_row *row = list_row(list, position);
        struct rect line = rect_take_top(&box.inside, 1);
        marks |= draw_host(ui, pen_at(line, 0), hosts, row, columns, position == list->cursor);
        any_slow_rail |= row->slow_rails > 0;
        list_add_row_hotspot(ui, line, position);
    }
    if (any_slow_rail && !pen_at_end(&box.bottom, ROLE_WARNING, " " SLOW_MARK " sends under half the rail's median "))
        pen_at_end(&box.bottom, ROLE_WARNING, " " SLOW_MARK " slow rail ");
    heat_draw_marks(&box.bottom, marks);
}

void open_host(struct ui *ui, size_t index)
{
    struct cluster_host host;

    cluster_choose(ui->input.cluster, index);
    cluster_host(ui->input.cluster, index, &host, NULL);
    if (ui->roots[TAB_CLUSTER])
        list_follow(&ui->roots[TAB_CLUSTER]->list,
                    table_identity(&cluster_table, &(struct cluster_row){ .host = host.name }));
    ui->paused = false;
    ui_switch_tab(ui, TAB_OVERVIEW);
    ui_say(ui, ROLE_TEXT, "Showing %s; %s", host.name,
           ui->input.is_job ? "9 goes back to the job" : "8 goes back to all hosts");
}

static void open_selected(struct ui *ui, int key)
{
    const struct cluster_row *row = list_selected(&ui_page(ui)->list);

    if (row)
        open_host(ui, row->index);
}

static void free_state(void *state)
{
    cluster_hosts_free(state);
}

static const struct binding bindings[] = {
    { OPEN_KEY, "Open", "Show the host in the other views", open_selected, NULL },
    { { 'm' },
      "m",
      "Metric",
      "Colour the rails by wait, load, discards, errors, BER, light or temperature",
      keys_next_of_all_metrics,
      NULL },
    { .name = NULL },
};

const struct view cluster_view = { .name = "Cluster",
                                   .draw = draw,
                                   .bindings = bindings,
                                   .state_size = sizeof(struct cluster_hosts),
                                   .free_state = free_state };
