/* Bars and heat strips, with their numbers. */
#pragma once

#include "ui/widgets/graphs.h"

/* `share` from 0 to 1; NAN leaves the cells empty, since there is nothing to be a share of. */
void bar_draw(struct pen *pen, enum role role, double share, int width);

/* A device's rows of the resources table, by kind; NULL where there is no count. */
struct usage {
    const struct resource_row *of[RESOURCE_KIND_COUNT];
};
struct usage usage_of(const struct ui *ui, const char *device);
/* NAN without a limit. Accepts NULL. */
double usage_share(const struct resource_row *resource);
/* A warning near the limit, else `calm`. */
enum role usage_role(double share, enum role calm);
/* "qp ███▏  41,208/131,072  31%", filling the pen's room. */
void usage_draw(const struct ui *ui, struct pen *pen, const struct usage *usage, enum resource_kind kind);

/* "tx ██████▊ 331 Gb/s ▃▅▇▇", and the same for wait, filling the pen's room. With `stats`, mean and peak too. */
void traffic_draw(const struct ui *ui, struct pen *pen, const struct summary *summary, enum series series, bool stats);
void wait_draw(const struct ui *ui, struct pen *pen, const struct summary *summary, bool stats);
/* A port's wait against time, newest at the right. The cell of `selected_age` is marked; -1 for none. */
void wait_strip_draw(const struct ui *ui, struct pen *pen, const struct port_row *port, int width, int selected_age);
/* The kind of scale that suits the local ports' waits. */
enum heat_kind wait_scale(const struct ui *ui);
