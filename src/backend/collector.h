/* The scheduler: polls each source on a thread of its own, as often as the demand calls for, and takes samples. */
#pragma once

#include "backend/source.h"

struct collector;

/*
 * A source's thread starts when one of its tables is first demanded, and never ends, since it can be stuck in a driver.
 * So the collector and its arguments must last until the process exits. `sources` ends with NULL.
 * On a manual clock there are no threads: collector_next makes the polls that are due, and moves the clock.
 */
struct collector *collector_create(struct backend *backend, const struct source *const *sources);
/* Only on a manual clock. */
void collector_destroy(struct collector *collector);

/* Replaces the demand that is served at all times. Tables that it no longer has are withdrawn. */
void collector_demand(struct collector *collector, const struct demand *demand);
void collector_set_interval(struct collector *collector, uint64_t interval_ns);

/* One consumer's position in the series of samples. It starts zeroed. */
struct sample_cursor {
    uint64_t min_period_ns; /* the consumer may set it, to skip ticks of a shorter interval */
    uint64_t after_ns;      /* the next sample is that of the first tick after this */
    bool requested;         /* the sources are already reading the next sample */
};

/*
 * Waits for the next sample, an interval after the last. `more` says that another call will follow.
 *
 * A complete sample has the demand's live tables read afresh and in full. Rates get an earlier poll to start from if
 * they have none, and what is not read by the time-out is stale. The first sample has the background tables too.
 * Only one cursor at a time may demand tables.
 *
 * If the demand is continuous, later samples hold what the routine polls have read. Each waits briefly for the sources
 * that poll at every tick. A continuous demand without tables gives such samples from the start.
 */
void collector_next(struct collector *collector, struct sample_cursor *cursor, const struct demand *demand, bool more,
                    struct snapshot *snapshot);
