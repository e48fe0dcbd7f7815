#include "ui/widgets/meters.h"

#include "ui/widgets/box.h"

#include <math.h>

enum { EIGHTHS = 8, RATE_WIDTH = 10, LABEL_WIDTH = 5, STATS_SLOTS = 60, STATS_WIDTH = 29 };

void bar_draw(struct pen *pen, enum role role, double share, int width)
{
    struct pen bar = pen_split(pen, width);
    int eighths = share > 0 ? CLAMP((int)lround(MIN(share, 1) * width * EIGHTHS), 1, width * EIGHTHS) : 0;

    pen_glyph(&bar, role, glyphs->bar[EIGHTHS], eighths / EIGHTHS);
    if (eighths % EIGHTHS && glyphs->bar[eighths % EIGHTHS] != L' ')
        pen_glyph(&bar, role, glyphs->bar[eighths % EIGHTHS], 1);
    pen_glyph(&bar, ROLE_BORDER, isnan(share) ? L' ' : glyphs->idle, width);
}

enum role usage_role(double share)
{
    return share >= 0.9 ? ROLE_CRITICAL : share >= 0.75 ? ROLE_WARNING : ROLE_BAR;
}

void resources_of(const struct ui *ui, const char *device, const struct resource_row *by_kind[RESOURCE_KIND_COUNT])
{
    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++)
        by_kind[kind] = NULL;
    SECTION_EACH (const struct resource_row, resource, UI_ROWS(ui, RESOURCES))
        if (resource->device == device && resource->kind < RESOURCE_KIND_COUNT)
            by_kind[resource->kind] = resource;
}

void usage_draw(const struct ui *ui, struct pen *pen, enum resource_kind kind, const struct resource_row *resource)
{
    enum { NUMBERS_WIDTH = 16, SHARE_WIDTH = 6 };
    char curr[VALUE_TEXT_SIZE], max[VALUE_TEXT_SIZE], text[2 * VALUE_TEXT_SIZE];
    uint64_t limit = resource ? resource->max : 0;
    double share = limit ? (double)resource->curr / (double)limit : NAN;
    bool stale = resource && row_is_stale(resource, &ui->snapshot.at);

    pen_left(pen, ROLE_DIM, resource_kind_names[kind], kind == RESOURCE_CM_ID ? 6 : 4);
    bar_draw(pen, stale ? ROLE_DIM : usage_role(share), share, pen_room(pen) - NUMBERS_WIDTH - SHARE_WIDTH);
    FORMAT(text, "%s%s%s", resource ? value_format(curr, WHOLE(resource->curr), UNIT_COUNT) : "-", limit ? "/" : "",
           limit ? value_format(max, WHOLE(limit), UNIT_COUNT) : "");
    pen_right(pen, stale ? ROLE_DIM : ROLE_TEXT, text, pen_room(pen) - SHARE_WIDTH);
    pen_right(pen,
              stale           ? ROLE_WARNING
              : share >= 0.75 ? usage_role(share)
                              : ROLE_DIM,
              stale          ? "stale"
              : isnan(share) ? ""
                             : value_format(text, REAL(share), UNIT_RATIO),
              SHARE_WIDTH);
}

/* The sum over the ports of a scope at each age; NAN where none has a rate. Returns the highest. */
static float collect_series(const struct ui *ui, struct scope scope, enum series series, bool packets, float *values,
                            int count)
{
    float peak = 0;

    for (int age = 0; age < count; age++)
        values[age] = NAN;
    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS)) {
        bool chosen = (!scope.device || port->device == scope.device) && (!scope.port || port->port == scope.port);
        const struct port_history *past = chosen ? history_of_port(&ui->history, port) : NULL;
        for (int age = 0; past && past->counts_packets == packets && age < count; age++) {
            float rate = history_sample(&ui->history, past, age).rates[series];
            values[age] = isnan(rate) ? values[age] : rate + (isnan(values[age]) ? 0 : values[age]);
            peak = fmaxf(peak, values[age]);
        }
    }
    return peak;
}

static int steps_of(float value, double top, int steps)
{
    return value > 0 && top > 0 ? CLAMP((int)lround(fmin(value / top, 1) * steps), 1, steps) : 0;
}

static const char *rate_text(const struct ui *ui, char out[VALUE_TEXT_SIZE], struct summary summary, double rate)
{
    summary.rates[0] = isnan(rate) ? ABSENT : REAL(rate);
    return summary_rate_text(ui, out, &summary, 0);
}

static int bar_width(const struct pen *pen, bool stats)
{
    return CLAMP((pen_room(pen) - RATE_WIDTH) * (stats ? 5 : 11) / 20, 0, 30);
}

void traffic_draw(const struct ui *ui, struct pen *pen, const struct summary *summary, enum series series, bool stats)
{
    char text[VALUE_TEXT_SIZE], other[VALUE_TEXT_SIZE];
    float values[HOST_SLOTS];

    pen_left(pen, ROLE_DIM, series ? "rx" : "tx", LABEL_WIDTH);
    if (summary->capacity_bps)
        bar_draw(pen, ROLE_TX + series, summary_load(summary, series), bar_width(pen, stats));
    pen_right(pen, value_number(summary->rates[series]) > 0 ? ROLE_TEXT : ROLE_DIM,
              summary_rate_text(ui, text, summary, series), RATE_WIDTH);
    pen_space(pen, 1);
    if (!summary->first)
        return;
    struct series_summary past =
        history_summary(&ui->history, history_of_port(&ui->history, summary->first), series, STATS_SLOTS);
    if (stats)
        pen_at_end(pen, ROLE_DIM, " avg %9s peak %9s", rate_text(ui, text, *summary, past.mean),
                   rate_text(ui, other, *summary, past.peak));
    int width = MIN(pen_room(pen), HOST_SLOTS);
    struct scope scope = { summary->first->device, .port = summary->ports == 1 ? summary->first->port : 0 };
    double peak = collect_series(ui, scope, series, summary->counts_packets, values, width);
    for (int age = width; age-- > 0;)
        pen_glyph(pen, ROLE_TX + series,
                  glyphs->column[steps_of(values[age], summary->capacity_bps ? (double)summary->capacity_bps : peak,
                                          EIGHTHS - 1)],
                  1);
}

void wait_strip_draw(const struct ui *ui, struct pen *pen, const struct port_row *port, int width, int selected_age)
{
    const struct port_history *past = port ? history_of_port(&ui->history, port) : NULL;
    bool selected = pen->selected;

    for (int age = MIN(width, pen_room(pen)); age-- > 0;) {
        pen->selected = selected != (age == selected_age);
        heat_draw(pen, age < HOST_SLOTS ? history_sample(&ui->history, past, age).wait : (struct heat){ 0 }, 1);
    }
    pen->selected = selected;
}

void wait_draw(const struct ui *ui, struct pen *pen, const struct summary *summary, bool stats)
{
    struct heat wait = summary->wait;
    bool is_ratio = wait.kind == HEAT_STALL || wait.kind == HEAT_ESTIMATED_STALL;

    pen_left(pen, ROLE_DIM, summary->first && summary->first->protocol == PROTOCOL_ROCE ? "pfc" : "wait", LABEL_WIDTH);
    if (summary->capacity_bps)
        bar_draw(pen, heat_role(wait), is_ratio ? (wait.value < 0.001F ? 0 : wait.value) : NAN, bar_width(pen, stats));
    heat_draw_number(pen, wait, RATE_WIDTH);
    pen_space(pen, 1);
    pen->end -= stats && pen_room(pen) >= STATS_WIDTH ? STATS_WIDTH : 0;
    if (wait.kind != HEAT_UNKNOWN)
        wait_strip_draw(ui, pen, summary->most_waiting, pen_room(pen), -1);
}

enum heat_kind wait_scale(const struct ui *ui)
{
    enum heat_kind kind = HEAT_STALL;

    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS)) {
        if (port->link.stall_basis)
            return HEAT_STALL;
        kind = port->link.counters[XMIT_WAIT].has_rate ? HEAT_TICKS : kind;
    }
    return kind;
}

const char *span_text(const struct ui *ui, char out[VALUE_TEXT_SIZE], int slots)
{
    return value_format(out, REAL(slots * to_seconds(ui->history.slot_ns ? ui->history.slot_ns : SECOND)),
                        UNIT_SECONDS);
}

/* The next of 1, 2, 5, 10... so that an automatic scale holds still. */
static double round_scale(double peak)
{
    double power = pow(10, floor(log10(fmax(peak, 1000))));
    return power * (peak <= power ? 1 : peak <= 2 * power ? 2 : peak <= 5 * power ? 5 : 10);
}

/* A braille cell is two samples wide and four dots high. `steps` has each sample's height in dots, or in eighths. */
static wchar_t graph_glyph(const int *steps, int age, int rows_below)
{
    static const int left_dots[] = { 0, 0x40, 0x44, 0x46, 0x47 }, right_dots[] = { 0, 0x80, 0xa0, 0xb0, 0xb8 };

    if (!glyphs->braille)
        return glyphs->column[CLAMP(steps[age] - rows_below * EIGHTHS, 0, EIGHTHS)];
    int dots = left_dots[CLAMP(steps[2 * age + 1] - rows_below * 4, 0, 4)] |
               right_dots[CLAMP(steps[2 * age] - rows_below * 4, 0, 4)];
    return dots ? 0x2800 + dots : L' ';
}

void graph_draw(const struct ui *ui, struct rect area, struct scope scope, enum series series)
{
    const struct port_row *port = scope.port ? port_find(UI_ROWS(ui, PORTS), scope.device, scope.port) : NULL;
    struct summary summary = port ? summary_of_port(ui, port) : summary_of(ui, scope.device);
    struct box box = box_draw(area, series ? "Received" : "Sent");
    int per_cell = glyphs->braille ? 2 : 1, rows = box.inside.height;
    int cells = CLAMP(box.inside.width - RATE_WIDTH, 0, HOST_SLOTS / per_cell);
    char text[VALUE_TEXT_SIZE];
    float values[HOST_SLOTS];
    int steps[HOST_SLOTS] = { 0 };

    double peak = collect_series(ui, scope, series, summary.counts_packets, values, cells * per_cell);
    double top = summary.capacity_bps ? (double)summary.capacity_bps : round_scale(peak);
    for (int age = 0; age < cells * per_cell; age++)
        steps[age] = steps_of(values[age], top, rows * EIGHTHS / per_cell);
    pen_format(&box.top, ROLE_TX + series, "%s ", summary_rate_text(ui, text, &summary, series));
    pen_at_end(&box.top, ROLE_DIM, " peak %s%s ", rate_text(ui, text, summary, peak),
               summary.capacity_bps ? "" : ", auto scale");
    for (int row = 0; row < rows; row++) {
        struct pen pen = pen_at(box.inside, row);
        bool labelled = !row || row == rows - 1 || (rows > 4 && row == rows / 2);
        pen_right(&pen, ROLE_DIM,
                  labelled ? rate_text(ui, text, summary, row == rows - 1 && row ? 0 : top / (row ? 2 : 1)) : "",
                  RATE_WIDTH - 1);
        pen_space(&pen, pen_room(&pen) - cells);
        for (int age = cells; age-- > 0;)
            pen_glyph(&pen, ROLE_TX + series, graph_glyph(steps, age, rows - 1 - row), 1);
    }
    pen_at_end(&box.bottom, ROLE_DIM, " now ");
    box.bottom.x += box.inside.width - cells;
    pen_whole(&box.bottom, ROLE_DIM, " -%s ", span_text(ui, text, cells * per_cell));
}

void graphs_draw(const struct ui *ui, struct rect area, struct scope scope)
{
    graph_draw(ui, rect_take_left(&area, area.width / 2), scope, SERIES_TX);
    graph_draw(ui, area, scope, SERIES_RX);
}
