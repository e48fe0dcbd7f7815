#include "ui/widgets/traffic_graphs.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>

/* An automatic scale never goes lower, so that a trickle does not look like a flood. */
#define LEAST_TRAFFIC_SCALE 1000.0

const char *time_label(const struct ui *ui, char out[96], const struct port_row *port)
{
    const struct device_row *device = device_find(UI_ROWS(ui, DEVICES), port->device);
    return device && device->ports == 1 ? port->device : port_label(out, port);
}

int time_label_width(const struct ui *ui)
{
    enum { LONGEST_LABEL = 18, SWITCH_PORT_LABEL = sizeof("spine-100/40") - 1 };
    /* While the fabric is swept, the lines of episodes are labelled with ports of switches. */
    size_t width = UI_ROWS(ui, FABRIC_PORTS) ? SWITCH_PORT_LABEL : RATE_WIDTH;
    char label[96];

    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS))
        if (text_width(port->device) + 2 > width && port_is_counted(&ui->snapshot, port))
            width = MAX(width, text_width(time_label(ui, label, port)));
    return (int)MIN(width, LONGEST_LABEL) + 1;
}

const char *span_text(const struct ui *ui, char out[VALUE_TEXT_SIZE], int slots)
{
    return value_format(out, REAL(slots * to_seconds(ui->history.slot_ns ? ui->history.slot_ns : SECOND)),
                        UNIT_SECONDS);
}

/* NAN if no slot in the range has a rate. */
static float mean_rate(const struct history *history, const struct port_history *past, enum series series,
                       struct age_range ages)
{
    float sum = 0;
    int count = 0;

    for (int age = ages.newest; age <= ages.oldest; age++) {
        float rate = history_sample(history, past, age).rates[series];
        sum += isnan(rate) ? 0 : rate;
        count += !isnan(rate);
    }
    return count ? sum / (float)count : NAN;
}

/* The sum over the ports of a scope in each column; NAN where none has a rate. Returns the highest, or NAN. */
static float collect_series(const struct ui *ui, struct scope scope, enum series series, bool packets,
                            struct time_axis axis, float *values)
{
    float peak = NAN;

    for (int column = 0; column < axis.width; column++)
        values[column] = NAN;
    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS)) {
        bool chosen = (!scope.device || port->device == scope.device) && (!scope.port || port->port == scope.port);
        const struct port_history *past = chosen ? history_of_port(&ui->history, port) : NULL;
        float rate = NAN;
        for (int column = 0; past && past->counts_packets == packets && column < axis.width; column++) {
            if (!time_axis_repeats(axis, column))
                rate = mean_rate(&ui->history, past, series, time_axis_ages(axis, column));
            if (!isnan(rate))
                values[column] = rate + (isnan(values[column]) ? 0 : values[column]);
        }
    }
    for (int column = 0; column < axis.width; column++)
        peak = values[column] > peak || isnan(peak) ? values[column] : peak;
    return peak;
}

static int steps_of(float value, double top, int steps)
{
    return value > 0 && top > 0 ? CLAMP((int)(MIN(value / top, 1) * steps + 0.5), 1, steps) : 0;
}

void sparkline_draw(const struct ui *ui, struct pen *pen, const struct summary *summary, enum series series)
{
    struct time_axis axis = time_axis_fit(&ui->history, pen_room(pen));
    struct scope scope = { .device = summary->device, .port = summary->ports == 1 ? summary->first->port : 0 };
    float *values = allocate((size_t)axis.width, sizeof(*values));
    double peak = collect_series(ui, scope, series, summary->counts_packets, axis, values);
    double top = summary->capacity_bps ? (double)summary->capacity_bps : peak;

    for (int column = 0; column < axis.width; column++)
        pen_glyph(pen, ROLE_TX + series, glyphs->column[steps_of(values[column], top, EIGHTHS - 2)], 1);
    free(values);
}

double graph_round_scale(double peak)
{
    double power = pow(10, floor(log10(fmax(peak, 1))));
    return power * (peak > 5 * power ? 10 : peak > 2 * power ? 5 : peak > power ? 2 : 1);
}

/* Blocks only fill a cell from below, so one that hangs from above is drawn as the rest of its cell, in reverse. */
static void draw_graph_cell(struct pen pen, enum role role, int eighths, bool hangs)
{
    if (hangs && eighths < EIGHTHS && glyphs->has_eighths) {
        pen.background = role;
        pen_glyph(&pen, ROLE_BACKGROUND, glyphs->column[EIGHTHS - eighths], 1);
    } else {
        pen_glyph(&pen, role, glyphs->column[eighths], 1);
    }
}

void area_graph_draw(struct rect area, struct area_graph graph)
{
    /* Every change of the outline is sent to the terminal as the graph scrolls, so a tall graph has coarser steps. */
    int grain = area.height >= 10 ? 4 : area.height >= 5 ? 2 : 1;

    for (int column = 0; area.height > 0 && column < area.width; column++) {
        int steps = grain * steps_of(graph.values[column], graph.top, area.height * EIGHTHS / grain);
        for (int level = 0; level * EIGHTHS < steps; level++) {
            struct pen pen = pen_at(area, graph.hangs ? level : area.height - 1 - level);
            pen.x += column;
            draw_graph_cell(pen, traffic_shade(graph.direction, (level + 1.0) / area.height),
                            MIN(steps - level * EIGHTHS, EIGHTHS), graph.hangs);
        }
    }
}

/* The scale's end, and the rate now on the line next to zero. */
static void draw_labels(const struct ui *ui, struct rect area, const struct summary *summary, enum series series,
                        double top)
{
    int inner = series ? 0 : area.height - 1, outwards = series ? 1 : -1;
    struct pen rate = pen_at(area, inner), name = pen_at(area, inner + outwards);
    struct pen scale = pen_at(area, area.height - 1 - inner);
    char text[VALUE_TEXT_SIZE];

    pen_right(&rate, ROLE_TX + series, summary_rate_text(ui, text, summary, series), RATE_WIDTH);
    if (area.height > 2)
        pen_right(&name, ROLE_TX + series, series ? "received" : "sent", RATE_WIDTH);
    if (area.height > 1)
        pen_right(&scale, ROLE_DIM, summary_format(ui, text, summary, top), RATE_WIDTH);
}

/* The links' rate, or a half or quarter of it if the peak fits. An idle link must still look idle. */
static double traffic_scale(const struct summary *summary, double peak)
{
    double capacity = (double)summary->capacity_bps;

    if (!summary->capacity_bps)
        return graph_round_scale(fmax(peak, LEAST_TRAFFIC_SCALE));
    return peak <= capacity / 4 ? capacity / 4 : peak <= capacity / 2 ? capacity / 2 : capacity;
}

void graphs_draw(const struct ui *ui, struct rect area, struct scope scope)
{
    const struct port_row *port = scope.port ? port_find(UI_ROWS(ui, PORTS), scope.device, scope.port) : NULL;
    struct summary summary = port ? summary_of_port(ui, port) : summary_of(ui, scope.device);
    char title[96];
    struct box box = box_draw(area, scope.device ? FORMAT(title, "Traffic of %s", scope.device) : "Traffic");
    struct rect labels = rect_take_left(&box.inside, time_label_width(ui));
    struct time_axis axis = time_axis_fit(&ui->history, box.inside.width);
    float *values = allocate(SERIES_COUNT * (size_t)axis.width, sizeof(*values)), peaks[SERIES_COUNT];
    char sent[VALUE_TEXT_SIZE], received[VALUE_TEXT_SIZE];
    /* Where colour may not tell the halves apart, a line does. */
    int divider = !pen_has_ramps() && box.inside.height > 4, half = (box.inside.height - divider) / 2;

    for (enum series series = 0; series < SERIES_COUNT; series++)
        peaks[series] = collect_series(ui, scope, series, summary.counts_packets, axis, values + series * axis.width);
    double top = traffic_scale(&summary, fmaxf(peaks[SERIES_TX], peaks[SERIES_RX]));
    /* Both halves have the same height, so that equal rates look equal. */
    rect_take_top(&box.inside, (box.inside.height - divider) % 2);
    rect_take_top(&labels, (labels.height - divider) % 2);
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        draw_labels(ui, rect_take_top(&labels, half), &summary, series, top);
        area_graph_draw(rect_take_top(&box.inside, half), (struct area_graph){ .values = values + series * axis.width,
                                                                               .top = top,
                                                                               .direction = ROLE_TX + series,
                                                                               .hangs = series == SERIES_RX });
        struct pen line = pen_at(rect_take_top(&box.inside, divider), 0);
        pen_glyph(&line, ROLE_BORDER, glyphs->box[BOX_HORIZONTAL], axis.width);
        rect_take_top(&labels, divider);
    }
    free(values);
    if (!summary.capacity_bps)
        pen_whole(&box.top, ROLE_DIM, "automatic scale ");
    else if (top < (double)summary.capacity_bps)
        pen_whole(&box.top, ROLE_DIM, "up to %.0f%% of line rate ", 100 * top / (double)summary.capacity_bps);
    if (!pen_at_end(&box.top, ROLE_DIM, " peak %s sent, %s received ",
                    summary_format(ui, sent, &summary, peaks[SERIES_TX]),
                    summary_format(ui, received, &summary, peaks[SERIES_RX])))
        pen_at_end(&box.top, ROLE_DIM, " sent above, received below ");
    pen_space(&box.bottom, 1 + time_label_width(ui));
    time_axis_draw(&ui->history, box.bottom, axis);
}
