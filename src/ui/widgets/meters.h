/* Bars, with their numbers. A bar is thinner than its line, so that neighbours stay apart. */
#pragma once

#include "ui/widgets/wait_history.h"

/* `share` from 0 to 1; NAN leaves the cells empty, since there is nothing to be a share of. */
void bar_draw(struct pen *pen, enum role role, double share, int width);
void wait_bar_draw(struct pen *pen, struct heat wait, int width);

/* A device's rows of the resources table, by kind; NULL where there is no count. */
struct usage {
    const struct resource_row *of[RESOURCE_KIND_COUNT];
};
struct usage usage_of(const struct ui *ui, const char *device);
/* NAN without a limit. Accepts NULL. */
double usage_share(const struct resource_row *resource);
/* A warning near the limit, else `calm`. */
enum role usage_role(double share, enum role calm);
enum { USAGE_TEXT_SIZE = 2 * VALUE_TEXT_SIZE };
/* "41,208/131,072". Accepts NULL. */
const char *usage_text(char out[USAGE_TEXT_SIZE], const struct resource_row *resource);
/* Room for that text. It goes by the limit where it can, so that bars keep their length as the count changes. */
int usage_text_width(const struct resource_row *resource);
/* "qp ███▏  41,208/131,072  31%", filling the pen's room. */
void usage_draw(const struct ui *ui, struct pen *pen, const struct usage *usage, enum resource_kind kind);

/* "tx ██████▊ 331 Gb/s ▃▅▇▇", and the same for wait, filling the pen's room. With `stats`, mean and peak too. */
void traffic_draw(const struct ui *ui, struct pen *pen, const struct summary *summary, enum series series, bool stats);
void wait_draw(const struct ui *ui, struct pen *pen, const struct summary *summary, bool stats);
