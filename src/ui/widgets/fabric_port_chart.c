#include "ui/widgets/fabric_port_chart.h"

#include <math.h>

struct time_axis fabric_history_axis(const struct history *history, const struct fabric_port_row *port, int width)
{
    int slots = FABRIC_SLOTS - SLOTS_IN_COARSE;

    /* The first sweeps give no rates, and are left out. */
    while (slots > 1 && history_fabric_heat(history, port, METRIC_LOAD, slots - 1).kind <= HEAT_STALE)
        slots--;
    return time_axis_over(history, slots, width);
}

enum heat_kind fabric_history_scale(const struct snapshot *snapshot, const struct fabric_port_row *port,
                                    enum metric metric)
{
    return port ? heat_scale_of(heat_of(metric, port, &port->link, &snapshot->at, true)) : HEAT_NONE;
}

static struct heat worst_in(const struct history *history, const struct fabric_port_row *port, enum metric metric,
                            struct age_range ages)
{
    struct heat worst = { .kind = HEAT_NONE };

    for (int age = ages.newest; age <= MIN(ages.oldest, FABRIC_SLOTS - 1); age++) {
        struct heat heat = history_fabric_heat(history, port, metric, age);
        worst = heat_rank(heat) > heat_rank(worst) ? heat : worst;
    }
    return worst;
}

/* A share is drawn to scale. Counts span many powers of ten, so they go by their level. */
static float height_share(struct heat heat)
{
    return heat_is_share(heat) ? MIN(heat.value, 1) : (float)heat_level(heat) / HEAT_LEVELS;
}

static int height_in_eighths(struct heat heat, int lines)
{
    return MAX((int)lroundf(height_share(heat) * (float)(lines * EIGHTHS)), 1);
}

/* Each line has the colour of the value that it reaches, so that a full chart is graded and not one bright slab. */
static void draw_column(struct rect column, struct heat heat)
{
    for (int line = 1, eighths = height_in_eighths(heat, column.height); eighths > 0; line++, eighths -= EIGHTHS) {
        struct pen pen = pen_at(column, column.height - line);
        struct heat reached = { .kind = heat.kind, .value = (float)line / (float)column.height };
        int level = heat_is_share(heat) ? heat_level(reached) : (int)ceilf(reached.value * HEAT_LEVELS);
        pen_glyph(&pen, heat_role(heat) - MAX(heat_level(heat) - level, 0), glyphs->column[MIN(eighths, EIGHTHS)], 1);
    }
}

heat_marks fabric_history_draw(const struct history *history, struct rect area, struct time_axis axis,
                               const struct fabric_port_row *port, enum metric metric)
{
    struct pen caption = pen_at(rect_take_top(&area, area.height > 1), 0);
    struct heat peak = { .kind = HEAT_NONE }, heat = peak;
    char text[VALUE_TEXT_SIZE];
    heat_marks drawn = 0;

    for (int x = 0; port && x < axis.width; x++) {
        heat = time_axis_repeats(axis, x) ? heat : worst_in(history, port, metric, time_axis_ages(axis, x));
        peak = heat_scale_of(heat) && heat_rank(heat) > heat_rank(peak) ? heat : peak;
        struct pen cell = pen_at(area, area.height - 1);
        struct rect column = rect_take_left(&area, 1);
        if (column.height > 1 && heat_scale_of(heat))
            draw_column(column, heat);
        else if (!time_axis_repeats(axis, x))
            drawn |= time_axis_draw_cell(&cell, axis, x, heat);
    }
    /* The history keeps values only roughly, and the word says so in place of a tilde. */
    peak.kind = heat_scale_of(peak);
    caption.y += area.height - (height_in_eighths(peak, area.height) + EIGHTHS - 1) / EIGHTHS;
    if (heat_level(peak))
        pen_at_end(&caption, ROLE_DIM, "peak about %s", heat_text(text, peak));
    return drawn;
}
