/* The history of one port: its changes from sample to sample, and its errors, flaps and discards in the last hour. */
#pragma once

#include "model/fabric_rows.h"
#include "model/host_rows.h"

enum fault_kind { FAULT_ERRORS, FAULT_FLAPS, FAULT_DISCARDS, FAULT_KIND_COUNT };
enum { SLOTS_AN_HOUR = 12 };
/* The error rate that a healthy link may have, and how many errors above that rate are significant. */
enum { TOLERATED_ERRORS_AN_HOUR = 120, NOTABLE_ERRORS = 10 };

/* Where a link failure was seen: in the port's state, in LinkDowned, or both. They often differ by a sample. */
enum failure_seen { BY_BOTH, BY_STATE, BY_COUNTER };

/* Allocated only for ports that have had a fault. Times are wall-clock times, so that they can be saved. */
struct fault_log {
    uint64_t last_ns[FAULT_KIND_COUNT];
    uint32_t slots[FAULT_KIND_COUNT][SLOTS_AN_HOUR]; /* five minutes each; the first holds `last_ns` */
    uint64_t up_ns, down_ns;                 /* while the link is down: when it was last seen up, and first seen down */
    uint64_t gap_from_ns, gap_until_ns;      /* the last time that more than an hour passed between two readings */
    uint32_t gap_excess[FAULT_KIND_COUNT];   /* the counts of that gap, minus the hour's share that is in `slots` */
    uint64_t backlog_thousandths;            /* errors above the tolerated rate, in thousandths */
    uint8_t errors_recur;                    /* the backlog comes from more than one burst */
    uint64_t rising_ns;                      /* when errors last rose between two readings of this run */
    uint16_t discard_reasons[DISCARD_COUNT]; /* totals, as last read */
    uint8_t counted;                         /* an enum failure_seen, for the last failure */
};

/* Zeroed means never seen. */
struct link_history {
    uint64_t totals[FAULT_KIND_COUNT];
    uint64_t wait_total; /* of XmitWait */
    uint64_t best_bps;
    uint64_t since_ns, seen_ns; /* the start and end of the time that is covered */
    struct fault_log *faults;
    uint8_t parts[FAULT_KIND_COUNT]; /* which counters are in each total; totals compare only if this is equal */
    uint8_t state, best_lanes, best_speed;
    uint8_t has_wide_errors; /* as in struct port_row, for these totals */
    uint8_t is_forgotten;    /* --forget acknowledged that it is down; cleared when it comes up */
    uint8_t was_set_down;    /* in the last sample it was administratively down, which looks like a cut cable */
    uint8_t ran_elsewhere;   /* when it was last up, its interface was in another namespace */
};

struct link_sample {
    const struct link *link;
    const struct port_row *local; /* NULL in the fabric */
    uint64_t wall_ns;
    uint64_t interval_ns; /* the time over which the link's rates were measured */
};

struct link_change {
    bool went_down, came_up, was_reset;
    bool is_steady;          /* it has the state and the totals of faults that it had within the last hour */
    uint64_t gap_ns, waited; /* the time since the last sample, and the rise of XmitWait in it */
    uint64_t flaps;          /* failures that began and ended between two samples */
};

/* The total of the counters behind FAULT_ERRORS. `local` is NULL in the fabric. */
uint64_t link_physical_errors(const struct link *link, const struct port_row *local);
bool link_lacks_error_counters(const struct port_row *port);
/* How often the link of a port has failed since its counters were cleared. */
uint64_t link_failures_of(const struct port_row *port);
struct link_change link_history_advance(struct link_history *history, const struct link_sample *sample);
/* Shifts its times after the wall clock was set. `jump_ns` wraps around for a step back. */
void link_history_shift(struct link_history *history, uint64_t jump_ns);
double link_history_last_hour(const struct link_history *history, enum fault_kind kind, uint64_t wall_ns);

/* A count of faults over a span that ends now. A span of 0 means the last hour. */
struct fault_count {
    double amount;
    uint64_t span_ns;
};
struct fault_count link_history_count(const struct link_history *history, enum fault_kind kind, uint64_t wall_ns);
/* Whether errors keep coming at more than the tolerated rate. */
bool link_history_error_rate_is_high(const struct link_history *history, uint64_t wall_ns);
/* Forgets counters and rates, as for another card in the same slot. A link that is down stays so. */
void link_history_reset(struct link_history *history);
