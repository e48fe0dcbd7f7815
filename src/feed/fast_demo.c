#include "feed/fast_demo.h"

#include "analysis/analysis.h"
#include "backend/collector.h"
#include "base/text.h"
#include "feed/continuous_demand.h"
#include "sim/sim.h"

#include <stdlib.h>

#define DAY (86400 * SECOND)
/* Time for discovery, the first rates and the grace periods of findings. */
#define WARM_UP (20 * SECOND)

struct fast_demo {
    struct sample_stream stream;
    struct sim *sim;
    struct settings settings;
    struct backend backend;
    struct collector *collector;
    struct sample_cursor cursor;
    struct analysis *analysis;
    uint64_t offset_ns;                    /* from the simulator's clock to the wall time */
    uint64_t sample_ns, from_ns, until_ns; /* wall times, in whole seconds */
};

static bool next(struct sample_stream *stream, const struct demand *demand, bool more, struct snapshot *snapshot)
{
    struct fast_demo *demo = stream->owner;

    if (demo->sample_ns >= demo->until_ns)
        return false;
    do {
        collector_next(demo->collector, &demo->cursor, &(struct demand){ .continuous = true }, true, snapshot);
        snapshot->wall_ns = snapshot->at.now_ns + demo->offset_ns;
        demo->sample_ns = snapshot->wall_ns / SECOND * SECOND;
        analysis_run(demo->analysis, snapshot);
    } while (demo->sample_ns < demo->from_ns);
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
    demo->analysis = analysis_create(NULL, SECOND);
    demo->from_ns = MAX(from_ns / SECOND * SECOND, WARM_UP);
    demo->until_ns = MAX(until_ns / SECOND * SECOND, demo->from_ns);
    demo->sample_ns = demo->from_ns - WARM_UP;
    demo->offset_ns = demo->sample_ns / DAY * DAY - io_now(sim_io(sim));
    sim_advance(sim, demo->sample_ns % DAY);
    backend_open(&demo->backend, sim_io(sim), &demo->settings);
    demo->collector = collector_create(&demo->backend, all_sources);
    struct demand demand = continuous_demand((struct demand){ 0 }, fabric);
    collector_demand(demo->collector, &demand);
    return &demo->stream;
}

void fast_demo_close(struct sample_stream *stream)
{
    struct fast_demo *demo = stream->owner;

    collector_destroy(demo->collector);
    analysis_destroy(demo->analysis);
    backend_close(&demo->backend);
    sim_destroy(demo->sim);
    free(demo);
}
