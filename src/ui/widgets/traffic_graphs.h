/* Traffic against time. */
#pragma once

#include "ui/port_totals.h"
#include "ui/time_axis.h"

enum { GRAPH_LEAST_HEIGHT = 6 };

/* Panes against time all keep this much to the left of the axis, so that their columns line up. */
int time_label_width(const struct ui *ui);
/* A port's label there: its device, with the number if that has several ports. */
const char *time_label(const struct ui *ui, char out[96], const struct port_row *port);
/* "60s", for that many slots. */
const char *span_text(const struct ui *ui, char out[VALUE_TEXT_SIZE], int slots);
/* One line, newest at the right, filling the pen's room. The summary must have a port. */
void sparkline_draw(const struct ui *ui, struct pen *pen, const struct summary *summary, enum series series);
/* The sum over the ports of a scope, in a box: sent above and received below, against the links' rate if it is known.
 */
void graphs_draw(const struct ui *ui, struct rect area, struct scope scope);

struct area_graph {
    const float *values; /* one for each column; NAN leaves it empty */
    double top;          /* the value that fills a column */
    enum role direction; /* ROLE_TX or ROLE_RX, whose shades it is drawn in */
    bool hangs;          /* grows down from the top */
};
void area_graph_draw(struct rect area, struct area_graph graph);
/* The next of 1, 2, 5, 10... above a peak, so that an automatic scale holds still. */
double graph_round_scale(double peak);
