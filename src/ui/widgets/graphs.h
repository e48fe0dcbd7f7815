/* Traffic against time. */
#pragma once

#include "ui/port_totals.h"

enum { GRAPH_LEAST_HEIGHT = 5 };

/* "60s", for that many slots. */
const char *span_text(const struct ui *ui, char out[VALUE_TEXT_SIZE], int slots);
/* One line, newest at the right, filling the pen's room. The summary must have a port. */
void sparkline_draw(const struct ui *ui, struct pen *pen, const struct summary *summary, enum series series);
/* A boxed graph for each direction, summed over the ports of a scope, against the links' rate if that is known. */
void graphs_draw(const struct ui *ui, struct rect area, struct scope scope);
