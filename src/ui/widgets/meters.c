#include "ui/widgets/meters.h"

#include <math.h>
#include <string.h>

enum { LABEL_WIDTH = 5, STATS_SLOTS = 60, STATS_WIDTH = 29 };

/* Lines carry a bar where colours are too few to tell it from its track. */
static void draw_line_bar(struct pen *bar, enum role role, double share)
{
    int width = pen_room(bar), halves = share > 0 ? (int)lround(MIN(share, 1) * width * 2) : 0;

    pen_glyph(bar, role, glyphs->slim[SLIM_FULL], halves / 2);
    pen_glyph(bar, role, glyphs->slim[SLIM_HALF], halves % 2);
    pen_glyph(bar, ROLE_BORDER, glyphs->idle, width);
}

void bar_draw(struct pen *pen, enum role role, double share, int width)
{
    enum { BAR_EIGHTHS = 6 };
    struct pen bar = pen_split(pen, width);

    width = pen_room(&bar);
    if (isnan(share) || !width) {
        pen_space(&bar, width);
    } else if (!pen_has_ramps() || !glyphs->has_eighths) {
        draw_line_bar(&bar, role, share);
    } else {
        /* Anything that would show as 1% gets a cell. */
        int filled = share >= 0.005 ? CLAMP((int)lround(MIN(share, 1) * width), 1, width) : 0;
        bool graded = role == ROLE_TX || role == ROLE_RX;
        for (int cell = 0; cell < filled; cell++)
            pen_glyph(&bar, graded ? traffic_shade(role, 0.4 + 0.7 * cell / width) : role, glyphs->column[BAR_EIGHTHS],
                      1);
        pen_glyph(&bar, ROLE_TRACK, glyphs->column[BAR_EIGHTHS], width);
    }
}

void wait_bar_draw(struct pen *pen, struct heat wait, int width)
{
    bool is_ratio = wait.kind == HEAT_STALL || wait.kind == HEAT_ESTIMATED_STALL;

    if (wait.kind == HEAT_SATURATED && width > 0) {
        struct pen bar = pen_split(pen, width);
        while (pen_room(&bar))
            heat_draw(&bar, wait, 1);
    } else {
        /* A count of ticks is no share of anything, so its level sets the length. */
        bar_draw(pen, heat_role(wait),
                 is_ratio                  ? wait.value
                 : wait.kind == HEAT_TICKS ? (double)heat_level(wait) / HEAT_LEVELS
                                           : NAN,
                 width);
    }
}

enum role usage_role(double share, enum role calm)
{
    return share >= 0.9 ? ROLE_CRITICAL : share >= 0.75 ? ROLE_WARNING : calm;
}

double usage_share(const struct resource_row *resource)
{
    return resource && resource->max ? (double)resource->curr / (double)resource->max : NAN;
}

const char *usage_text(char out[USAGE_TEXT_SIZE], const struct resource_row *resource)
{
    char curr[VALUE_TEXT_SIZE], max[VALUE_TEXT_SIZE];

    if (!resource)
        return "-";
    return format_into(out, USAGE_TEXT_SIZE, "%s%s%s", value_format(curr, WHOLE(resource->curr), UNIT_COUNT),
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

int usage_text_width(const struct resource_row *resource)
{
    char text[USAGE_TEXT_SIZE];
    size_t limit = resource && resource->max ? strlen(value_format(text, WHOLE(resource->max), UNIT_COUNT)) : 0;

    return (int)MAX(strlen(usage_text(text, resource)), 2 * limit);
}

static int numbers_width(const struct usage *usage)
{
    int widest = (int)strlen("999,999");

    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++)
        widest = MAX(widest, usage_text_width(usage->of[kind]));
    return widest + 1;
}

void usage_draw(const struct ui *ui, struct pen *pen, const struct usage *usage, enum resource_kind kind)
{
    enum { SHARE_WIDTH = 6 };
    const struct resource_row *resource = usage->of[kind];
    double share = usage_share(resource);
    bool stale = resource && row_is_stale(resource, &ui->snapshot.at);
    char text[USAGE_TEXT_SIZE];

    pen_left(pen, ROLE_DIM, resource_kind_names[kind], pen_room(pen) > 44 || kind == RESOURCE_CM_ID ? 7 : 4);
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

void wait_draw(const struct ui *ui, struct pen *pen, const struct summary *summary, bool stats)
{
    pen_left(pen, ROLE_DIM, "wait", LABEL_WIDTH);
    if (summary->capacity_bps)
        wait_bar_draw(pen, summary->wait, bar_width(pen, stats));
    heat_draw_number(pen, summary->wait, RATE_WIDTH);
    pen_space(pen, 1);
    pen->end -= stats && pen_room(pen) >= STATS_WIDTH ? STATS_WIDTH : 0;
    if (summary->wait.kind != HEAT_UNKNOWN)
        wait_history_draw(ui, pen, summary->most_waiting);
}
