#include "feed/fast_demo.h"

#include "analysis/analysis.h"
#include "backend/source.h"
#include "base/text.h"
#include "feed/sampler.h"
#include "sim/sim.h"

#include <stdlib.h>

#define DAY (86400 * SECOND)
/* For discovery, the first rates, and the findings' periods of grace. */
#define WARM_UP (20 * SECOND)

struct fast_demo {
    struct sample_stream stream;
    struct sim *sim;
    struct settings settings;
    struct backend backend;
    struct demand demand;
    struct analysis *analysis;
    struct turns {
        void *state;
        uint64_t due_ns;
    } * turns;                           /* by source */
    uint64_t offset_ns;                  /* from the simulator's clock to the wall time */
    uint64_t beat_ns, from_ns, until_ns; /* wall times */
};

static void poll_source(struct fast_demo *demo, const struct source *source, struct turns *turns)
{
    static const atomic_bool never;
    struct source_poll poll = { .backend = &demo->backend,
                                .source = source,
                                .demand = demo->demand,
                                .wanted = demo->demand.live | demo->demand.background,
                                .live = source->tables & demo->demand.live,
                                .interval_ns = SECOND,
                                .interrupted = &never,
                                .cancelled = &never,
                                .started_ns = io_now(demo->backend.io),
                                .report.status = SOURCE_OK };

    if (!(source->tables & poll.wanted) || poll.started_ns + SECOND / 2 < turns->due_ns)
        return;
    turns->state = turns->state ? turns->state : allocate(1, source->state_size);
    source->poll(turns->state, &poll);
    poll_report(&poll);
    turns->due_ns = poll.started_ns + poll_period(&poll);
}

static void take_sample(struct fast_demo *demo, struct snapshot *snapshot)
{
    struct io *io = demo->backend.io;
    uint64_t wall_ns = io_now(io) + demo->offset_ns;

    /* Waiting for MADs moves the clock too, so a long sweep skips beats. */
    do
        demo->beat_ns += SECOND;
    while (demo->beat_ns < wall_ns);
    sim_advance(demo->sim, demo->beat_ns - wall_ns);
    for (size_t i = 0; i < source_count; i++)
        poll_source(demo, sources[i], &demo->turns[i]);
    store_snapshot(demo->backend.store, snapshot);
    snapshot->at = (struct moment){ .now_ns = io_now(io) };
    snapshot->wall_ns = snapshot->at.now_ns + demo->offset_ns;
    snapshot->host = demo->settings.host;
    snapshot->simulated = true;
    analysis_run(demo->analysis, snapshot);
}

static bool next(struct sample_stream *stream, const struct demand *demand, bool more, struct snapshot *snapshot)
{
    struct fast_demo *demo = stream->owner;

    if (demo->beat_ns >= demo->until_ns)
        return false;
    do
        take_sample(demo, snapshot);
    while (demo->beat_ns < demo->from_ns);
    return true;
}

struct sample_stream *fast_demo_open(const char *spec, bool fabric, uint64_t from_ns, uint64_t until_ns,
                                     char error[ERROR_SIZE])
{
    char manual[1024];
    struct sim *sim = sim_create(FORMAT(manual, "%s%sclock=manual", spec, *spec ? "," : ""), error, ERROR_SIZE);

    if (!sim)
        return NULL;
    struct fast_demo *demo = NEW(struct fast_demo);
    demo->stream = (struct sample_stream){ .owner = demo, .next = next, .title = "the demo" };
    demo->sim = sim;
    demo->settings = (struct settings){
        .interval_ns = SECOND, .timeout_ns = 120 * SECOND, .host = name_of(sim_host_name(sim)), .fabric = fabric
    };
    demo->demand = continuous_demand(0, fabric);
    demo->demand.live |= ANALYSIS_DETAIL_INPUTS;
    demo->demand.background |= fabric ? ANALYSIS_FOLLOW_UP : 0;
    demo->analysis = analysis_create(NULL, SECOND);
    demo->turns = allocate(source_count, sizeof(*demo->turns));
    demo->from_ns = MAX(from_ns / SECOND * SECOND, WARM_UP);
    demo->until_ns = MAX(until_ns / SECOND * SECOND, demo->from_ns);
    demo->beat_ns = demo->from_ns - WARM_UP;
    demo->offset_ns = demo->beat_ns / DAY * DAY - io_now(sim_io(sim));
    sim_advance(sim, demo->beat_ns % DAY);
    backend_open(&demo->backend, sim_io(sim), &demo->settings);
    return &demo->stream;
}

void fast_demo_close(struct sample_stream *stream)
{
    struct fast_demo *demo = stream->owner;

    for (size_t i = 0; i < source_count; i++) {
        if (demo->turns[i].state)
            sources[i]->release(demo->turns[i].state);
        free(demo->turns[i].state);
    }
    free(demo->turns);
    analysis_destroy(demo->analysis);
    backend_close(&demo->backend);
    sim_destroy(demo->sim);
    free(demo);
}
