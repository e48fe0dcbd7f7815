/* The interface of a source: something that the collector polls, and that fills some tables. */
#pragma once

#include "backend/backend.h"
#include "backend/demand.h"

/* One poll of one source. */
struct source_poll {
    struct backend *backend;
    const struct source *source;
    struct demand demand;
    table_set wanted;   /* all of the demand's tables, including those of other sources */
    bool live;          /* one of this source's tables is wanted at every interval */
    bool thorough;      /* for a complete sample or its baseline: read everything now, whatever its usual pace */
    uint64_t finish_ns; /* the deadline of the complete sample that waits for this poll; 0 if none does */
    uint64_t interval_ns;
    const atomic_bool *interrupted; /* there is a newer demand, so stop waiting for stragglers */
    const atomic_bool *cancelled;   /* nobody wants the result any more */

    /* The source may change these. */
    uint64_t started_ns;
    uint64_t cost_ns;         /* see poll_set_cost */
    uint64_t period_ns;       /* from this poll's start to the next; a source that is not live may choose its own */
    uint64_t least_period_ns; /* a pace of the source's own, even while it is live; poll_set_cost applies it */
    struct source_row report;
};

struct source {
    const char *name;
    table_set tables;
    table_set side_tables; /* it fills these too, but a demand for them does not start it */
    /* The share of wall time that it may take, or 0 for no limit. */
    double live_share, background_share;
    uint64_t background_period_ns;
    uint64_t longest_period_ns; /* how far that share may stretch the period; 0 for no limit */
    /* When none of its tables is wanted, its state is released and its side tables are withdrawn. */
    bool resets_when_idle;
    size_t state_size; /* the state starts zeroed */
    void (*poll)(void *state, struct source_poll *poll);
    /* Frees what the state holds, after waiting for any read under way. */
    void (*release)(void *state);
    /* Optional: whether a new focus or flag in the demand calls for a poll at once. */
    bool (*wants_more)(const struct demand *before, const struct demand *after);
};

/* The list ends with NULL. */
extern const struct source *const all_sources[];
extern const struct source traffic_source;
extern const struct source devices_source, ports_source, resources_source, objects_source, qp_watch_source, sms_source,
    switches_source, fabric_source;
extern const struct source lldp_source, phy_source;
extern const struct source gpus_source, gpu_activity_source;

/* The time between polls that cost this much. */
uint64_t source_period(const struct source *source, bool live, uint64_t interval_ns, uint64_t cost_ns);
/* A routine poll that starts now, and that nothing interrupts. */
struct source_poll poll_create(struct backend *backend, const struct source *source, const struct demand *demand,
                               uint64_t interval_ns);
/* Records how long the poll worked, and stretches its period to keep within the source's share. */
void poll_set_cost(struct source_poll *poll, uint64_t cost_ns);
/* Publishes the status of one part of the source's work, as a row of its own in the sources table. */
PRINTF_LIKE(5)
void poll_note(const struct source_poll *poll, const char *name, table_set explains, enum source_status status,
               const char *reason, ...);
/* Publishes the report. The collector does so after each poll; a long poll does it to show progress. */
void poll_report(struct source_poll *poll);

static inline uint64_t poll_now(const struct source_poll *poll)
{
    return io_now(poll->backend->io);
}
