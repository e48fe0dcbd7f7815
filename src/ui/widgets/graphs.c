#include "ui/widgets/graphs.h"

#include <math.h>

const char *span_text(const struct ui *ui, char out[VALUE_TEXT_SIZE], int slots)
{
    return value_format(out, REAL(slots * to_seconds(ui->history.slot_ns ? ui->history.slot_ns : SECOND)),
                        UNIT_SECONDS);
}

/* The sum over the ports of a scope at each age; NAN where none has a rate. Returns the highest, or NAN. */
static float collect_series(const struct ui *ui, struct scope scope, enum series series, bool packets, float *values,
                            int count)
{
    float peak = NAN;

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

void sparkline_draw(const struct ui *ui, struct pen *pen, const struct summary *summary, enum series series)
{
    float values[HOST_SLOTS];
    int width = MIN(pen_room(pen), HOST_SLOTS);
    struct scope scope = { summary->device, .port = summary->ports == 1 ? summary->first->port : 0 };
    double peak = collect_series(ui, scope, series, summary->counts_packets, values, width);
    for (int age = width; age-- > 0;)
        pen_glyph(pen, ROLE_TX + series,
                  glyphs->column[steps_of(values[age], summary->capacity_bps ? (double)summary->capacity_bps : peak,
                                          EIGHTHS - 1)],
                  1);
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

static void graph_draw(const struct ui *ui, struct rect area, struct scope scope, enum series series)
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
    double top = summary.capacity_bps ? (double)summary.capacity_bps : round_scale(fmax(peak, 0));
    for (int age = 0; age < cells * per_cell; age++)
        steps[age] = steps_of(values[age], top, rows * EIGHTHS / per_cell);
    pen_format(&box.top, ROLE_TX + series, "%s ", summary_rate_text(ui, text, &summary, series));
    pen_at_end(&box.top, ROLE_DIM, " peak %s ", summary_format(ui, text, &summary, peak));
    for (int row = 0; row < rows; row++) {
        struct pen pen = pen_at(box.inside, row);
        bool labelled = !row || row == rows - 1 || (rows > 4 && row == rows / 2);
        pen_right(&pen, ROLE_DIM,
                  labelled ? summary_format(ui, text, &summary, row == rows - 1 && row ? 0 : top / (row ? 2 : 1)) : "",
                  RATE_WIDTH - 1);
        pen_space(&pen, pen_room(&pen) - cells);
        for (int age = cells; age-- > 0;)
            pen_glyph(&pen, ROLE_TX + series, graph_glyph(steps, age, rows - 1 - row), 1);
    }
    pen_at_end(&box.bottom, ROLE_DIM, " now ");
    struct pen under_axis = pen_split(&box.bottom, box.inside.width - cells);
    pen_whole(&under_axis, ROLE_DIM, "%s", summary.capacity_bps ? "" : " auto ");
    pen_whole(&box.bottom, ROLE_DIM, " -%s ", span_text(ui, text, cells * per_cell));
}

void graphs_draw(const struct ui *ui, struct rect area, struct scope scope)
{
    graph_draw(ui, rect_take_left(&area, area.width / 2), scope, SERIES_TX);
    graph_draw(ui, area, scope, SERIES_RX);
}
