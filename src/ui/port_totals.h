/* The ports of one device, or of all, taken together. */
#pragma once

#include "ui/ui.h"

enum { RATE_WIDTH = 10, STATE_WIDTH = 7 };

struct summary {
    const char *device;           /* NULL for all */
    const struct port_row *first; /* the first that is active, else the first; NULL if there is none */
    unsigned ports, active;
    bool stale, counts_packets, netdev_bytes;
    uint64_t capacity_bps; /* 0 unless every active port's is known */
    struct value rates[SERIES_COUNT];
    struct heat wait; /* the worst */
    const struct port_row *most_waiting;
    struct counter errors, discards;
};

/* `device` is NULL for all. */
struct summary summary_of(const struct ui *ui, const char *device);
struct summary summary_of_port(const struct ui *ui, const struct port_row *port);
/* Any rate, in the summary's unit: bits, or else packets. NAN is unknown. */
const char *summary_format(const struct ui *ui, char out[VALUE_TEXT_SIZE], const struct summary *summary, double rate);
const char *summary_rate_text(const struct ui *ui, char out[VALUE_TEXT_SIZE], const struct summary *summary,
                              enum series series);
/* From 0 to 1, or NAN if the capacity is unknown. */
double summary_load(const struct summary *summary, enum series series);
/* "ACTIVE", "DOWN", "2/4 up" or "stale". */
void summary_draw_state(struct pen *pen, const struct summary *summary, int width);
/* "4X NDR" or "200 GbE"; empty if unknown. */
const char *link_text(const struct link *link);
const char *port_link_text(const struct port_row *port);
const char *port_label(char out[96], const struct port_row *port);
enum role state_role(unsigned state);
