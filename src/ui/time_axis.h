/* Maps columns of the screen to history, so that a young history is stretched and a long one is condensed. */
#pragma once

#include "ui/port_history.h"

struct time_axis {
    int width;
    int cells_per_step, slots_per_step; /* at least one of them is 1 */
    int newest_slots;                   /* in the last step, which is still filling */
};

/* In slots before the present. Both ends are included. */
struct age_range {
    int newest, oldest;
};

/* An axis that the history fills from end to end. */
struct time_axis time_axis_fit(const struct history *history, int width);
/* The same for a history of `held` slots, which must be at least 1. */
struct time_axis time_axis_over(const struct history *history, int held, int width);
/* What a column covers. Column 0 is the oldest. */
struct age_range time_axis_ages(struct time_axis axis, int column);
/* Whether a column shows the same slots as the one to its left. */
bool time_axis_repeats(struct time_axis axis, int column);
/* How many columns, from this one on, show the same slots. */
int time_axis_step_width(struct time_axis axis, int column);
/* The step that starts at a column, as one cell of a heatmap. A step of several columns ends in a gap. */
heat_marks time_axis_draw_cell(struct pen *pen, struct time_axis axis, int column, struct heat heat);
/* Labels such as "-30s" and "now". Cells between them are left as they are. */
void time_axis_draw(const struct history *history, struct pen pen, struct time_axis axis);
