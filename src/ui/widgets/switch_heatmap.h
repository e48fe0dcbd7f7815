/* The whole fabric as a heatmap: a cell for each switch, in the colour of its worst port, by tier and rail. */
#pragma once

#include "ui/widgets/switch_port_heatmap_draw.h"

struct switch_layout {
    int width, height;
    int cell;             /* columns */
    int halves;           /* 2 if a line holds two rows of cells, else 1 */
    int switches_in_cell; /* more than 1 only where nothing else fits */
    bool has_gaps;        /* after every ten cells */
    bool is_spaced;       /* a blank line parts the tiers */
};

/* The most legible layout that has at most `most_lines`, or else the smallest. */
struct switch_layout switch_heatmap_layout(const struct port_heatmap *map, int width, int most_lines);
/* A click has port number 0. Returns the marks that it drew. */
heat_marks switch_heatmap_draw(struct ui *ui, struct port_heatmap *map, struct rect area, struct switch_layout layout,
                               struct heatmap_focus focus);
/* Moves the cursor among the cells as they were last drawn. */
void switch_heatmap_move(struct port_heatmap *map, int right, int down);
