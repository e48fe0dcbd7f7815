/* Bars, sparklines, heat strips and graphs. */
#pragma once

#include "ui/summary.h"

/* `share` from 0 to 1; NAN leaves the cells empty, since there is nothing to be a share of. */
void bar_draw(struct pen *pen, enum role role, double share, int width);
/* "qp ███▏  41,208/131,072  31%", filling the pen's room. `resource` may be NULL. */
void usage_draw(const struct ui *ui, struct pen *pen, enum resource_kind kind, const struct resource_row *resource);
enum role usage_role(double share);
/* A device's rows of the resources table, by kind; NULL where there is none. */
void resources_of(const struct ui *ui, const char *device, const struct resource_row *by_kind[RESOURCE_KIND_COUNT]);

/* "tx ██████▊ 331 Gb/s ▃▅▇▇", and the same for wait, filling the pen's room. With `stats`, mean and peak too. */
void traffic_draw(const struct ui *ui, struct pen *pen, const struct summary *summary, enum series series, bool stats);
void wait_draw(const struct ui *ui, struct pen *pen, const struct summary *summary, bool stats);
/* A port's wait against time, newest at the right. The cell of `selected_age` is marked; -1 for none. */
void wait_strip_draw(const struct ui *ui, struct pen *pen, const struct port_row *port, int width, int selected_age);
/* The kind of scale that suits the local ports' waits. */
enum heat_kind wait_scale(const struct ui *ui);
/* "60s", for that many slots. */
const char *span_text(const struct ui *ui, char out[VALUE_TEXT_SIZE], int slots);

/* A boxed graph of one series, summed over the ports of a scope, against the links' rate if that is known. */
void graph_draw(const struct ui *ui, struct rect area, struct scope scope, enum series series);
/* One for each direction, side by side. */
void graphs_draw(const struct ui *ui, struct rect area, struct scope scope);
