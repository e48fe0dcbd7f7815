/* A source fills some tables, from a thread of its own. */
#pragma once

#include "backend/backend.h"

/* One turn of one source. */
struct source_poll {
    struct backend *backend;
    const struct source *source;
    struct demand demand;
    table_set wanted; /* by anyone, from any source */
    bool live;
    bool thorough;      /* for an export: read everything now, whatever its usual pace */
    uint64_t finish_ns; /* if set, an export is waiting until then for the whole sample */
    uint64_t interval_ns;
    const atomic_bool *interrupted; /* there is newer demand: stop waiting for stragglers */
    const atomic_bool *cancelled;   /* nobody wants the result any more */

    /* The source may change these. */
    uint64_t started_ns;
    uint64_t cost_ns;   /* if 0, the time that the poll takes */
    uint64_t period_ns; /* if 0, it follows from the cost */
    struct source_row report;
};

struct source {
    const char *name;
    table_set tables;
    /* The share of wall time that it may take, or 0 for no limit. */
    double live_share, background_share;
    uint64_t background_period_ns;
    uint64_t longest_period_ns; /* to which that share may stretch the time between polls; 0 for no limit */
    /* The part of the focus that it serves at once. */
    enum { FOLLOWS_NOTHING, FOLLOWS_PORT, FOLLOWS_QPS, FOLLOWS_ROUTE } follows;
    /* The collector releases the state when nobody wants its tables. Otherwise it keeps it until the process exits. */
    bool forgets_when_idle;
    size_t state_size; /* the state starts zeroed */
    void (*poll)(void *state, struct source_poll *poll);
    /* Frees what the state holds, after waiting for any read under way. Tests call it too, to find leaks. */
    void (*release)(void *state);
};

extern const struct source *const sources[];
extern const size_t source_count;
extern const struct source devices_source, ports_source, resources_source, objects_source, qp_watch_source, sms_source,
    switches_source, fabric_source;

/* The time between polls that cost this much. */
uint64_t source_period(const struct source *source, bool live, uint64_t interval_ns, uint64_t cost_ns);
/* The time from this poll's start to the next one's, as far as is known yet. */
uint64_t poll_period(const struct source_poll *poll);
/* Publishes a side note about one part of the source's work, as a row of its own in the sources table. */
PRINTF_LIKE(5)
void poll_note(const struct source_poll *poll, const char *name, table_set explains, enum source_status status,
               const char *reason, ...);
/* Publishes the report. The collector does so after each poll; a long one does it to show progress. */
void poll_report(struct source_poll *poll);

static inline uint64_t poll_now(const struct source_poll *poll)
{
    return io_now(poll->backend->io);
}
