/* What one end of a link has done: the changes from sample to sample, and the last hour of them. */
#pragma once

#include "model/host_rows.h"

enum gauge { GAUGE_ERRORS, GAUGE_FLAPS, GAUGE_DISCARDS, GAUGE_COUNT };
enum { SLOTS_AN_HOUR = 12 };

/* Only the few links that misbehave have one. Times are since the epoch, so that they outlive the program. */
struct troubles {
    uint64_t last_ns[GAUGE_COUNT];
    float slots[GAUGE_COUNT][SLOTS_AN_HOUR]; /* five minutes each; the first holds `last_ns` */
    uint64_t down_ns;                        /* when the link went down, while it is */
    int uncounted_downs;                     /* seen in the state but not in the counter, or the reverse if below 0 */
};

/* Zeroed means never seen. */
struct history {
    uint64_t totals[GAUGE_COUNT];
    uint64_t best_bps;
    struct troubles *troubles;
    uint8_t parts[GAUGE_COUNT]; /* the counters in each total */
    uint8_t state, best_lanes, best_speed;
};

struct sighting {
    const struct link *link;
    const struct port_row *local; /* NULL in the fabric */
    uint64_t wall_ns;
    uint64_t gap_ns;      /* since the last sighting */
    uint64_t interval_ns; /* what the link's own rates span */
};

struct change {
    bool went_down, came_up, was_reset;
    uint64_t flaps; /* that no sample saw as down */
};

struct change history_advance(struct history *history, const struct sighting *sighting);
double history_last_hour(const struct history *history, enum gauge gauge, uint64_t wall_ns);
