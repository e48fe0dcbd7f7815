/* The timeline and the heatmap: rows of a label, a strip of SVG that is stretched to fit, and a figure. */
#include "report/html_page.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STRIP_UNITS = 1000, NARROWEST_MARK = 2, MAX_TICKS = 8 };
enum { MAX_TIMELINE_ROWS = 24, MAX_HOST_ROWS = 32, MAX_FABRIC_ROWS = 24 };

typedef LIST(const struct port_waits *) port_list;

/* A single sample is drawn as if it spanned its column. */
static uint64_t axis_start(const struct report *report)
{
    return report->first_ns == report->last_ns ? report->history.first_column * report->history.width_ns
                                               : report->first_ns;
}

static uint64_t axis_length(const struct report *report)
{
    return report->first_ns == report->last_ns ? report->history.width_ns : report->last_ns - report->first_ns;
}

/* From 0 to 1. */
static double axis_share(const struct report *report, uint64_t wall_ns)
{
    uint64_t start_ns = axis_start(report);
    return (double)MIN(wall_ns - MIN(start_ns, wall_ns), axis_length(report)) / (double)axis_length(report);
}

/* Ticks are at round local times. */
static void write_axis(FILE *out, const struct report *report)
{
    static const unsigned steps_s[] = { 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 10800, 21600, 43200 };
    uint64_t length_s = axis_length(report) / SECOND, step_s = 86400 * (length_s / 86400 / MAX_TICKS + 1);
    time_t start_s = (time_t)(report->first_ns / SECOND);
    struct tm local;

    for (size_t i = ARRAY_LEN(steps_s); i-- && length_s / steps_s[i] <= MAX_TICKS;)
        step_s = steps_s[i];
    uint64_t late_s = (uint64_t)(start_s + localtime_r(&start_s, &local)->tm_gmtoff) % step_s;
    html(out, "<div class=\"row axis\"><span></span><div>");
    for (uint64_t tick_s = (uint64_t)start_s + (late_s ? step_s - late_s : 0); tick_s <= report->last_ns / SECOND;
         tick_s += step_s) {
        bool is_midnight = strcmp(phrase_date(tick_s * SECOND, "%T").text, "00:00:00") == 0;
        html(out, "<span style=\"left:%g%%\">%s</span>", 100 * axis_share(report, tick_s * SECOND),
             phrase_date(tick_s * SECOND, is_midnight || step_s >= 86400 ? "%b %-d"
                                          : step_s < 60                  ? "%T"
                                                                         : "%H:%M")
                 .text);
    }
    html(out, "</div></div>\n");
}

static unsigned strip_unit(const struct report *report, uint64_t wall_ns)
{
    return (unsigned)lrint(axis_share(report, wall_ns) * STRIP_UNITS);
}

/* Each run of cells that have that value is a stroke along the middle of the strip. */
static void write_runs(FILE *out, const char *class, const uint8_t *cells, unsigned count, uint8_t value)
{
    if (!memchr(cells, value, count))
        return;
    html(out, "<path class=\"%s\" d=\"M0 .5", class);
    for (unsigned x = 0, pen = 0, run; x < count; x += MAX(run, 1)) {
        for (run = 0; x + run < count && cells[x + run] == value;)
            run++;
        if (run) {
            html(out, "m%u 0h%u", x - pen, run);
            pen = x + run;
        }
    }
    html(out, "\"/>");
}

static void mark(uint8_t cells[STRIP_UNITS], unsigned from, unsigned to)
{
    from = MIN(from, STRIP_UNITS - NARROWEST_MARK);
    memset(cells + from, 1, MAX(to, from + NARROWEST_MARK) - from);
}

static void write_problem_row(FILE *out, const struct report *report, const struct problem *problem)
{
    const struct episode_row *worst = problem->worst;
    uint8_t cells[STRIP_UNITS] = { 0 };

    LIST_EACH (each, problem->episodes)
        mark(cells, strip_unit(report, (*each)->start_ns),
             (*each)->end_ns ? strip_unit(report, (*each)->end_ns) : STRIP_UNITS);
    html(out, "<div class=\"row\"><a href=\"#p%s\" title=\"%s\">%s %s <small>%s</small></a>",
         phrase_number(problem).text, worst->message, phrase_number(problem).text, html_title_of(worst).text,
         phrase_location(&worst->subject).text);
    html(out, "<div><svg viewBox=\"0 0 %u 1\" preserveAspectRatio=\"none\">", STRIP_UNITS);
    write_runs(out, phrase_severity(worst), cells, STRIP_UNITS, 1);
    html(out, "</svg><i style=\"left:%g%%\" title=\"Worst at %s\"></i></div><span>%s</span></div>\n",
         100 * axis_share(report, worst->worst_ns), phrase_time(report, worst->worst_ns).text,
         phrase_duration(problem->total_ns).text);
}

static void write_event_row(FILE *out, const struct report *report)
{
    uint8_t cells[STRIP_UNITS] = { 0 };

    LIST_EACH (event, report->events)
        mark(cells, strip_unit(report, event->time_ns), 0);
    html(out,
         "<div class=\"row\"><a href=\"#events\">Events</a><div><svg viewBox=\"0 0 %u 1\" "
         "preserveAspectRatio=\"none\">",
         STRIP_UNITS);
    write_runs(out, "event", cells, STRIP_UNITS, 1);
    html(out, "</svg></div><span>%zu</span></div>\n", report->events.count);
}

static unsigned column_count(const struct wait_history *history)
{
    return (unsigned)(history->last_column - history->first_column + 1);
}

/* One unit is a column. The viewBox begins and ends inside the outermost ones, to line up with the axis. */
static void open_columns(FILE *out, const struct report *report, unsigned height)
{
    const struct wait_history *history = &report->history;
    double width_ns = (double)history->width_ns;
    double left = (double)(int64_t)(axis_start(report) - history->first_column * history->width_ns) / width_ns;

    html(out, "<svg viewBox=\"%g 0 %g %u\" preserveAspectRatio=\"none\">", left,
         MAX((double)axis_length(report) / width_ns, 0.01), height);
}

static void write_traffic_row(FILE *out, const struct report *report)
{
    enum { HEIGHT = 40 };
    const struct wait_history *history = &report->history;
    double means_bps[HEATMAP_COLUMNS] = { 0 }, top_bps = 0;

    for (unsigned x = 0; x < column_count(history); x++) {
        const struct traffic *sent = &history->sent[(history->first_column + x) % HEATMAP_COLUMNS];
        means_bps[x] = sent->samples ? sent->sum_bps / sent->samples : 0;
        top_bps = fmax(top_bps, means_bps[x]);
    }
    if (!isnormal(top_bps))
        return;
    html(out, "<div class=\"row traffic\"><span>Sent by this host</span><div>");
    open_columns(out, report, HEIGHT);
    html(out, "<path d=\"M0 %u", HEIGHT);
    for (unsigned x = 0; x < column_count(history); x++)
        html(out, "V%gh1", rint(HEIGHT * (1 - fmax(means_bps[x], 0) / top_bps)));
    html(out, "V%uz\"/></svg></div><span>%s</span></div>\n", HEIGHT, words_amount(top_bps, UNIT_BIT_RATE).text);
}

void html_write_timeline(FILE *out, const struct report *report)
{
    html(out,
         "<h2>Timeline</h2><p class=\"dim\">A bar is an episode, or several that are too close to tell apart. A dot is "
         "the worst moment.%s</p>\n",
         report->problems.count > MAX_TIMELINE_ROWS ? " Only the first problems are drawn." : "");
    html(out, "<div class=\"chart\">");
    write_axis(out, report);
    for (size_t i = 0; i < MIN(report->problems.count, MAX_TIMELINE_ROWS); i++)
        write_problem_row(out, report, &report->problems.items[i]);
    if (report->events.count)
        write_event_row(out, report);
    write_traffic_row(out, report);
    html(out, "</div>\n");
}

static void write_port_row(FILE *out, const struct report *report, const struct port_waits *port_waits)
{
    const struct wait_history *history = &report->history;
    uint8_t shades[HEATMAP_COLUMNS];
    char text[VALUE_TEXT_SIZE];

    for (unsigned x = 0; x < column_count(history); x++)
        shades[x] = port_waits->shades[(history->first_column + x) % HEATMAP_COLUMNS];
    html(out, "<div class=\"row%s\"><span>%s%s/%u", port_waits->samples_as_root ? " root" : "",
         port_waits->samples_as_root ? "◆ " : "", port_waits->name ? port_waits->name : "", port_waits->port);
    if (port_waits->peer_node)
        html(out, " <small>to %s</small>", port_waits->peer_node);
    html(out, "</span><div>");
    open_columns(out, report, 1);
    for (enum shade shade = SHADE_UNKNOWN; shade < SHADE_COUNT; shade++)
        write_runs(out, FORMAT(text, "s%u", shade), shades, column_count(history), (uint8_t)shade);
    html(out, "</svg></div><span>%s</span></div>\n", heat_text(text, port_waits->peak));
}

static int compare_names(const void *left, const void *right)
{
    const struct port_waits *a = *(const struct port_waits *const *)left, *b = *(const struct port_waits *const *)right;
    int order = strverscmp(a->name ? a->name : "", b->name ? b->name : "");

    return order ? order : COMPARE(a->port, b->port);
}

static int compare_wait_scores(const void *left, const void *right)
{
    const struct port_waits *a = *(const struct port_waits *const *)left, *b = *(const struct port_waits *const *)right;

    if (a->samples_as_root != b->samples_as_root)
        return COMPARE(b->samples_as_root, a->samples_as_root);
    return a->wait_score != b->wait_score ? COMPARE(b->wait_score, a->wait_score) : compare_names(left, right);
}

static void keep_worst(port_list *list, size_t most)
{
    if (list->count)
        qsort(list->items, list->count, sizeof(const struct port_waits *), compare_wait_scores);
    list->count = MIN(list->count, most);
}

static void write_legend_entry(FILE *out, enum shade shade, const char *label)
{
    html(out, " <span><b class=\"s%u\"></b>%s</span>", shade, label);
}

static void write_scale(FILE *out, enum heat_kind kind, const char *title)
{
    html(out, "<p class=\"legend\">%s", title);
    write_legend_entry(out, SHADE_IDLE, "0");
    for (int level = 1; level <= HEAT_LEVELS; level++)
        write_legend_entry(out, SHADE_IDLE + level, heat_level_label(kind, level));
    html(out, "</p>\n");
}

static void write_legend(FILE *out, const bool kinds[HEAT_KIND_COUNT], bool has_roots)
{
    if (kinds[HEAT_STALL] || kinds[HEAT_ESTIMATED_STALL])
        write_scale(out, HEAT_STALL,
                    kinds[HEAT_ESTIMATED_STALL] ? "Share of time, from (~ marks an estimate)" : "Share of time, from");
    if (kinds[HEAT_TICKS])
        write_scale(out, HEAT_TICKS, "Where the peak is per second: wait ticks of unknown length, from");
    html(out, "<p class=\"legend\">Other marks");
    if (has_roots)
        write_legend_entry(out, SHADE_FULL_ROOT, "full, so that others wait for it");
    write_legend_entry(out, SHADE_DOWN, "link down");
    write_legend_entry(out, SHADE_SATURATED, "counter stuck at its maximum");
    write_legend_entry(out, SHADE_UNKNOWN, "not counted, or stale");
    write_legend_entry(out, SHADE_NO_SAMPLE, "no sample");
    html(out, "</p>\n");
}

static void write_ports(FILE *out, const struct report *report, const port_list *list, bool kinds[HEAT_KIND_COUNT])
{
    LIST_EACH (port_waits, *list) {
        write_port_row(out, report, *port_waits);
        kinds[(*port_waits)->peak.kind] = true;
    }
}

static bool is_our_node(const struct report *report, uint64_t guid)
{
    SECTION_EACH (const struct device_row, device, report->last.sections[TABLE_DEVICES])
        if (device->guid == guid)
            return true;
    return false;
}

void html_write_heatmap(FILE *out, const struct report *report)
{
    port_list ours = { 0 }, roots = { 0 }, others = { 0 };
    bool kinds[HEAT_KIND_COUNT] = { false };

    LIST_EACH (port_waits, report->history.ports) {
        if (!port_waits->guid)
            *LIST_PUSH(ours) = port_waits;
        else if (port_waits->samples_as_root)
            *LIST_PUSH(roots) = port_waits;
        else if (port_waits->wait_score > 0 && !is_our_node(report, port_waits->guid))
            *LIST_PUSH(others) = port_waits;
    }
    size_t our_count = ours.count, waiting_count = roots.count + others.count;
    keep_worst(&ours, MAX_HOST_ROWS);
    keep_worst(&roots, MAX_FABRIC_ROWS / 2);
    keep_worst(&others, MAX_FABRIC_ROWS - roots.count);
    html(out,
         "<h2>Wait</h2><p class=\"dim\">How much of the time a port had data, but the far end let it send none. "
         "Each column is %s wide, and shows its worst sample. The figure is the port's peak.</p>\n",
         phrase_duration(report->history.width_ns).text);
    html(out, "<div class=\"chart heat\">");
    write_axis(out, report);
    if (ours.count) {
        qsort(ours.items, ours.count, sizeof(const struct port_waits *), compare_names);
        html(out, "<h4>This host%s</h4>",
             our_count > ours.count ? words_of(": the worst %zu of %zu ports", ours.count, our_count).text : "");
    }
    write_ports(out, report, &ours, kinds);
    if (waiting_count)
        html(out, "<h4>The fabric: the worst %zu of %s.%s</h4>", roots.count + others.count,
             words_count((double)waiting_count, "congested port").text,
             roots.count ? " ◆ marks where congestion started." : "");
    write_ports(out, report, &roots, kinds);
    write_ports(out, report, &others, kinds);
    html(out, "</div>\n");
    write_legend(out, kinds, roots.count);
    free(ours.items);
    free(roots.items);
    free(others.items);
}
