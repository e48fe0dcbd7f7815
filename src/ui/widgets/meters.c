#include "ui/widgets/meters.h"

#include <math.h>
#include <string.h>

enum { LABEL_WIDTH = 5, STATS_SLOTS = 60, STATS_WIDTH = 29 };

void bar_draw(struct pen *pen, enum role role, double share, int width)
{
    struct pen bar = pen_split(pen, width);
    int eighths = share > 0 ? CLAMP((int)lround(MIN(share, 1) * width * EIGHTHS), 1, width * EIGHTHS) : 0;

    pen_glyph(&bar, role, glyphs->bar[EIGHTHS], eighths / EIGHTHS);
    if (eighths % EIGHTHS && glyphs->bar[eighths % EIGHTHS] != L' ')
        pen_glyph(&bar, role, glyphs->bar[eighths % EIGHTHS], 1);
    pen_glyph(&bar, ROLE_BORDER, isnan(share) ? L' ' : glyphs->idle, width);
}

enum role usage_role(double share, enum role calm)
{
    return share >= 0.9 ? ROLE_CRITICAL : share >= 0.75 ? ROLE_WARNING : calm;
}

double usage_share(const struct resource_row *resource)
{
    return resource && resource->max ? (double)resource->curr / (double)resource->max : NAN;
}

static const char *usage_text(char out[2 * VALUE_TEXT_SIZE], const struct resource_row *resource)
{
    char curr[VALUE_TEXT_SIZE], max[VALUE_TEXT_SIZE];

    if (!resource)
        return "-";
    return format_into(out, 2 * VALUE_TEXT_SIZE, "%s%s%s", value_format(curr, WHOLE(resource->curr), UNIT_COUNT),
                       resource->max ? "/" : "",
                       resource->max ? value_format(max, WHOLE(resource->max), UNIT_COUNT) : "");
}

struct usage usage_of(const struct ui *ui, const char *device)
{
    struct usage usage = { 0 };

    SECTION_EACH (const struct resource_row, resource, UI_ROWS(ui, RESOURCES))
        if (resource->device == device && resource->kind < RESOURCE_KIND_COUNT && ROW_HAS(resource, curr))
            usage.of[resource->kind] = resource;
    return usage;
}

/* From the limits where it can, so that the bars keep their length as the counts change. */
static int numbers_width(const struct usage *usage)
{
    char text[VALUE_TEXT_SIZE];
    size_t widest = strlen("999,999");

    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++) {
        const struct resource_row *resource = usage->of[kind];
        if (resource && resource->max) {
            size_t limit = strlen(value_format(text, WHOLE(resource->max), UNIT_COUNT));
            size_t count = strlen(value_format(text, WHOLE(resource->curr), UNIT_COUNT));
            widest = MAX(widest, MAX(count, limit - 1) + 1 + limit);
        }
    }
    return (int)widest + 1;
}

void usage_draw(const struct ui *ui, struct pen *pen, const struct usage *usage, enum resource_kind kind)
{
    enum { SHARE_WIDTH = 6 };
    const struct resource_row *resource = usage->of[kind];
    double share = usage_share(resource);
    bool stale = resource && row_is_stale(resource, &ui->snapshot.at);
    char text[2 * VALUE_TEXT_SIZE];

    pen_left(pen, ROLE_DIM, resource_kind_names[kind], kind == RESOURCE_CM_ID ? 6 : 4);
    bar_draw(pen, stale ? ROLE_DIM : usage_role(share, ROLE_BAR), share,
             pen_room(pen) - numbers_width(usage) - SHARE_WIDTH);
    pen_right(pen, stale ? ROLE_DIM : ROLE_TEXT, usage_text(text, resource), pen_room(pen) - SHARE_WIDTH);
    if (stale)
        pen_right(pen, ROLE_WARNING, "stale", SHARE_WIDTH);
    else
        pen_right(pen, usage_role(share, ROLE_DIM), isnan(share) ? "" : value_format(text, REAL(share), UNIT_RATIO),
                  SHARE_WIDTH);
}

static int bar_width(const struct pen *pen, bool stats)
{
    return CLAMP((pen_room(pen) - RATE_WIDTH) * (stats ? 5 : 11) / 20, 0, 30);
}

void traffic_draw(const struct ui *ui, struct pen *pen, const struct summary *summary, enum series series, bool stats)
{
    char text[VALUE_TEXT_SIZE], other[VALUE_TEXT_SIZE];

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
        pen_at_end(pen, ROLE_DIM, " avg %9s peak %9s", summary_format(ui, text, summary, past.mean),
                   summary_format(ui, other, summary, past.peak));
    sparkline_draw(ui, pen, summary, series);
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
