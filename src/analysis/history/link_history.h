/* What one end of a link has done: the changes from sample to sample, and the last hour of them. */
#pragma once

#include "model/fabric_rows.h"
#include "model/host_rows.h"

enum gauge { GAUGE_ERRORS, GAUGE_FLAPS, GAUGE_DISCARDS, GAUGE_COUNT };
enum { SLOTS_AN_HOUR = 12 };
/* The rate that a sound link may have, and how many errors beyond it are more than chance. */
enum { TOLERATED_ERRORS_AN_HOUR = 120, NOTABLE_ERRORS = 10 };

/* A failure shows in the state and in a counter, but often not in the same sample. */
enum counted { BY_BOTH, BY_STATE, BY_COUNTER };

/* Only the few links that misbehave have one. Times are since the epoch, so that they outlive the program. */
struct troubles {
    uint64_t last_ns[GAUGE_COUNT];
    uint32_t slots[GAUGE_COUNT][SLOTS_AN_HOUR]; /* five minutes each; the first holds `last_ns` */
    uint64_t up_ns, down_ns;                 /* while the link is down: when it was last seen up, and first seen down */
    uint64_t gap_from_ns, gap_until_ns;      /* the last time that more than an hour passed between two readings */
    uint32_t gap_excess[GAUGE_COUNT];        /* what gathered then, beyond the hour's share that is in the slots */
    uint64_t backlog_thousandths;            /* of errors, beyond what the tolerated rate explains */
    uint8_t errors_recur;                    /* that backlog is more than one burst */
    uint64_t rising_ns;                      /* when errors last rose between two readings of this run */
    uint16_t discard_reasons[DISCARD_COUNT]; /* totals, as last read */
    uint8_t counted;                         /* how the last failure showed */
};

/* Zeroed means never seen. */
struct link_history {
    uint64_t totals[GAUGE_COUNT];
    uint64_t best_bps;
    uint64_t since_ns, seen_ns; /* what the counting covers */
    struct troubles *troubles;
    uint8_t parts[GAUGE_COUNT]; /* the counters in each total */
    uint8_t state, best_lanes, best_speed;
    uint8_t is_retired;    /* the operator knows that it is down; this ends when it comes up */
    uint8_t was_set_down;  /* at the last sighting: on purpose, though that reads just as a cut cable does */
    uint8_t ran_elsewhere; /* when it was last up, its interface was in another namespace */
};

struct sighting {
    const struct link *link;
    const struct port_row *local; /* NULL in the fabric */
    uint64_t wall_ns;
    uint64_t interval_ns; /* what the link's own rates span */
};

struct change {
    bool went_down, came_up, was_reset;
    uint64_t flaps; /* that no sample saw as down */
};

/* The errors that GAUGE_ERRORS follows, in all. `local` is NULL in the fabric. */
uint64_t link_physical_errors(const struct link *link, const struct port_row *local);
bool link_lacks_error_counters(const struct port_row *port);
/* How often the link of a port has failed since its counters were cleared. */
uint64_t link_failures_of(const struct port_row *port);
struct change link_history_advance(struct link_history *history, const struct sighting *sighting);
/* Moves its times along with a clock that was set; `jump_ns` wraps around for a step back. */
void link_history_shift(struct link_history *history, uint64_t jump_ns);
double link_history_last_hour(const struct link_history *history, enum gauge gauge, uint64_t wall_ns);

/* What a gauge counted, over a span that ends now. No span means the last hour. */
struct tally {
    double amount;
    uint64_t span_ns;
};
struct tally link_history_tally(const struct link_history *history, enum gauge gauge, uint64_t wall_ns);
/* Whether errors keep coming, and faster than a sound link has them. */
bool link_history_errors_outpace_limit(const struct link_history *history, uint64_t wall_ns);
/* Forgets counters and rates, as for another card in the same slot. A link that is down stays so. */
void link_history_start_anew(struct link_history *history);
