#include "ui/time_axis.h"

#include <string.h>

struct time_axis time_axis_fit(const struct history *history, int width)
{
    return time_axis_over(history, history_length(history), width);
}

struct time_axis time_axis_over(const struct history *history, int held, int width)
{
    int cells = MAX(width, 1);
    int slots_per_step = MAX(held / cells, 1);

    /* Steps begin at fixed slots, so that a condensed cell keeps its value as it moves left. */
    return (struct time_axis){ .width = MAX(width, 0),
                               .cells_per_step = (cells + held - 1) / held,
                               .slots_per_step = slots_per_step,
                               .newest_slots = (int)(history->now % slots_per_step) + 1 };
}

struct age_range time_axis_ages(struct time_axis axis, int column)
{
    int step = (axis.width - 1 - column) / axis.cells_per_step;
    int oldest = axis.newest_slots - 1 + step * axis.slots_per_step;

    return (struct age_range){ .newest = MAX(oldest - axis.slots_per_step + 1, 0), .oldest = oldest };
}

bool time_axis_repeats(struct time_axis axis, int column)
{
    return column > 0 && (axis.width - column) % axis.cells_per_step != 0;
}

int time_axis_step_width(struct time_axis axis, int column)
{
    return (axis.width - 1 - column) % axis.cells_per_step + 1;
}

heat_marks time_axis_draw_cell(struct pen *pen, struct time_axis axis, int column, struct heat heat)
{
    int width = time_axis_step_width(axis, column);
    /* The edge may leave nothing of the oldest cell but its gap. */
    bool is_only_gap = width == 1 && axis.cells_per_step > 1;

    return heat_draw(pen, is_only_gap ? (struct heat){ .kind = HEAT_NONE } : heat, width);
}

/* The shortest round span that keeps the labels apart. */
static uint64_t label_spacing_ms(double cells_per_ms, int least_cells)
{
    static const uint64_t spans_ms[] = { 100,   200,   500,    1000,   2000,   5000,    10000,   15000,
                                         30000, 60000, 120000, 300000, 600000, 1800000, 3600000, 7200000 };
    size_t i = 0;

    while (i + 1 < ARRAY_LEN(spans_ms) && (double)spans_ms[i] * cells_per_ms < least_cells)
        i++;
    return spans_ms[i];
}

static const char *ago_text(char out[VALUE_TEXT_SIZE], uint64_t ago_ms)
{
    if (ago_ms % 3600000 == 0)
        return format_into(out, VALUE_TEXT_SIZE, "-%uh", (unsigned)(ago_ms / 3600000));
    if (ago_ms % 60000 == 0)
        return format_into(out, VALUE_TEXT_SIZE, "-%umin", (unsigned)(ago_ms / 60000));
    return format_into(out, VALUE_TEXT_SIZE, "-%gs", (double)ago_ms / 1000);
}

void time_axis_draw(const struct history *history, struct pen pen, struct time_axis axis)
{
    double slot_ms = 1000 * to_seconds(history->slot_ns ? history->slot_ns : SECOND);
    double cells_per_ms = axis.cells_per_step / (axis.slots_per_step * slot_ms);
    uint64_t spacing_ms = MAX(label_spacing_ms(cells_per_ms, CLAMP(axis.width / 3, 9, 14)), (uint64_t)slot_ms);
    int right = pen.end = MIN(pen.end, pen.x + axis.width);
    char text[VALUE_TEXT_SIZE];

    pen_at_end(&pen, ROLE_DIM, " now");
    for (uint64_t ago_ms = spacing_ms;; ago_ms += spacing_ms) {
        struct pen label = { .x = right - (int)((double)ago_ms * cells_per_ms + 0.5), .y = pen.y, .end = pen.end - 1 };
        if (label.x < pen.x)
            return;
        int start = --label.x;
        if (pen_whole(&label, ROLE_DIM, " %s ", ago_text(text, ago_ms)))
            pen.end = start;
    }
}
