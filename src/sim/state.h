/* The simulator's state. Every I/O call holds its one lock, between sim_enter and sim_leave. */
#pragma once

#include "sim/fabric/fabric.h"
#include "sim/host/host.h"
#include "sim/scenario.h"

#include <pthread.h>
#include <stdatomic.h>

/* How long the simulated machines had been running at the start. */
enum { UPTIME_S = 19 * 24 * 3600 };

struct sim {
    struct io io; /* first, so that sim_of can cast */
    struct scenario_spec spec;
    uint64_t start_ns;
    _Atomic uint64_t manual_ns;

    pthread_mutex_t lock;
    uint64_t running_ns; /* since the start, as of sim_enter */
    double seconds;      /* the time that counters and objects reflect; freeze= stops it */
    struct fabric fabric;
    struct host host;
    struct sim_statistics statistics;
};

static inline struct sim *sim_of(struct io *io)
{
    return (struct sim *)io;
}

/* Takes the lock and brings the simulation up to the clock. */
struct sim *sim_enter(struct io *io);
void sim_leave(struct sim *sim);
/* Sleeps, or moves a manual clock. Called without the lock. */
void sim_wait_until(struct sim *sim, uint64_t until_ns);

/* Seeded noise: the same seed, subject and turn always give the same number. */
uint64_t sim_hash(const struct sim *sim, uint64_t subject, uint64_t turn);
/* The same, from 0 to 1. */
float sim_random_fraction(const struct sim *sim, uint64_t subject, uint64_t turn);

/* Caps a number of objects at what `objects=` allows. */
static inline unsigned sim_at_most(const struct sim *sim, unsigned count)
{
    return sim->spec.objects ? MIN(count, sim->spec.objects) : count;
}

/* A counter of `bits` bits stops at all-ones. */
static inline uint64_t saturate(uint64_t value, unsigned bits)
{
    return MIN(value, UINT64_MAX >> (64 - bits));
}
