/* What one end of a link has done: the changes from sample to sample, and the last hour of them. */
#pragma once

#include "model/fabric_rows.h"
#include "model/host_rows.h"

enum gauge { GAUGE_ERRORS, GAUGE_FLAPS, GAUGE_DISCARDS, GAUGE_COUNT };
enum { SLOTS_AN_HOUR = 12 };

/* A failure shows in the state and in a counter, but often not in the same sample. */
enum counted { BY_BOTH, BY_STATE, BY_COUNTER };

/* Only the few links that misbehave have one. Times are since the epoch, so that they outlive the program. */
struct troubles {
    uint64_t last_ns[GAUGE_COUNT];
    uint32_t slots[GAUGE_COUNT][SLOTS_AN_HOUR]; /* five minutes each; the first holds `last_ns` */
    uint64_t down_ns;                           /* when the link went down, while it is */
    uint64_t rising_ns;                         /* when errors last rose between two readings of this run */
    uint16_t discard_reasons[DISCARD_COUNT];    /* totals, as last read */
    uint8_t counted;                            /* how the last failure showed */
};

/* Zeroed means never seen. */
struct past {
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

struct change past_advance(struct past *past, const struct sighting *sighting);
/* Moves its times along with a clock that was set; `jump_ns` wraps around for a step back. */
void past_shift(struct past *past, uint64_t jump_ns);
double past_last_hour(const struct past *past, enum gauge gauge, uint64_t wall_ns);
