#include "capture/rounds.h"

#include "model/gpu_rows.h"

#include <stdlib.h>

void rounds_open(struct rounds *rounds, struct io *io, const struct settings *settings,
                 void (*start_poll)(struct io *io, unsigned round, const char *source))
{
    /* These are read only for a route or a screen. */
    table_set left_out = TABLE(HOPS) | TABLE(WATCHED_QPS) | TABLE(SAMPLED_QPS);

    *rounds = (struct rounds){ .start_poll = start_poll };
    left_out |= settings->fabric ? 0 : fabric_source.tables | tables_flagged(TABLE_FABRIC);
    left_out |= settings->gpu_activity ? 0 : GPU_ACTIVITY_TABLES;
    for (const struct source *const *source = all_sources; *source; source++) {
        *LIST_PUSH(rounds->states) = allocate(1, (*source)->state_size);
        rounds->demand.live |= (*source)->tables & ~left_out;
    }
    rounds->demand.follow_ups = true;
    rounds->demand.fabric_vls = settings->fabric;
    backend_open(&rounds->backend, io, settings);
}

void rounds_poll(struct rounds *rounds)
{
    struct backend *backend = &rounds->backend;

    rounds->started_ns = NEVER;
    for (size_t i = 0; i < rounds->states.count; i++) {
        const struct source *source = all_sources[i];
        if (!(source->tables & rounds->demand.live))
            continue;
        rounds->start_poll(backend->io, rounds->done, source->name);
        struct source_poll poll = poll_create(backend, source, &rounds->demand, backend->settings->interval_ns);
        rounds->started_ns = MIN(rounds->started_ns, poll.started_ns);
        poll.thorough = true;
        poll.finish_ns = poll.started_ns + backend->settings->timeout_ns;
        source->poll(rounds->states.items[i], &poll);
        poll_report(&poll);
    }
    rounds->done++;
}

void rounds_snapshot(struct rounds *rounds, struct snapshot *snapshot)
{
    backend_snapshot(&rounds->backend, snapshot);
    snapshot->at.since_ns = rounds->started_ns;
}

void rounds_close(struct rounds *rounds)
{
    for (size_t i = 0; i < rounds->states.count; i++) {
        all_sources[i]->release(rounds->states.items[i]);
        free(rounds->states.items[i]);
    }
    free(rounds->states.items);
    backend_close(&rounds->backend);
}
