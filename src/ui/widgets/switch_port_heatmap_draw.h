/* Drawing a heatmap of switches against their ports, with its legends. */
#pragma once

#include "ui/widgets/switch_port_heatmap.h"

enum { SWITCH_LABEL_SIZE = 160, NO_CABLE_TEXT_SIZE = 64 };

/* How a heatmap takes part in its page. */
struct heatmap_focus {
    bool has_cursor, is_active; /* whether it shows the selected cell, and whether the keys move that */
    /* Called for a click on a cell, with its row times PORT_NUMBERS plus its port number. */
    void (*click)(struct ui *ui, int cell);
};

/* The lines that every row would take in that width with cells of one column, headings included. */
int heatmap_height(const struct port_heatmap *map, int width);
/* The lines that it uses of an area, in which its cells may be wider. */
int heatmap_height_within(const struct port_heatmap *map, int width, int height);
/* The columns that a row takes on one line, with cells so wide. */
int heatmap_width(const struct port_heatmap *map, int cell_width);
/* The map must have rows. Returns the marks that it drew. */
heat_marks heatmap_draw(struct ui *ui, struct port_heatmap *map, struct rect area, struct heatmap_focus focus);
/* One cell with its mark, if it has one. A mark and the cursor spread into the gaps on both sides of a wide cell. */
heat_marks heatmap_draw_cell(struct pen *pen, struct heat heat, enum heat_mark mark, int width, bool selected);
/* Explains the marks in view, and names the ports that are roots of congestion or bad links. */
void heatmap_draw_legend(const struct port_heatmap *map, struct pen *pen, heat_marks in_view);
/* Stands in for the selected cable when heatmap_selected has none. */
const char *heatmap_no_cable_text(char out[NO_CABLE_TEXT_SIZE], const struct port_heatmap *map);
/* The selected cell's value and its cable, on one line. */
void heatmap_draw_selection(const struct port_heatmap *map, struct pen *pen);
/* A switch's name, shortened if it has more than `width` columns and can be. */
const char *switch_label(char out[SWITCH_LABEL_SIZE], const struct fabric_port_row *port, int width);
