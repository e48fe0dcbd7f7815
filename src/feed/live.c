#include "feed/live.h"

#include "backend/collector.h"

struct live {
    struct feed feed;
    struct collector *collector;
    bool requested;
};

static struct live *live_of(struct feed *feed)
{
    return (struct live *)feed;
}

static void demand(struct feed *feed, const struct demand *wanted)
{
    collector_demand(live_of(feed)->collector, CONSUMER_SCREEN, wanted);
}

static void latest(struct feed *feed, struct snapshot *snapshot)
{
    collector_snapshot(live_of(feed)->collector, snapshot);
}

static int watch(struct feed *feed, table_set watched)
{
    return store_watch(collector_backend(live_of(feed)->collector)->store, watched);
}

static void set_interval(struct feed *feed, uint64_t interval_ns)
{
    collector_set_interval(live_of(feed)->collector, interval_ns);
}

static bool next(struct feed *feed, const struct demand *wanted, bool more, struct snapshot *snapshot)
{
    struct live *live = live_of(feed);

    snapshot_release(snapshot);
    if (!live->requested)
        collector_request(live->collector, wanted);
    collector_await(live->collector, snapshot);
    /* The next sample is taken while this one is written. */
    if ((live->requested = more))
        collector_request(live->collector, wanted);
    return true;
}

struct feed *live_feed_open(struct io *io, const struct settings *settings)
{
    struct live *live = NEW(struct live);

    live->feed =
        (struct feed){ .demand = demand, .latest = latest, .watch = watch, .set_interval = set_interval, .next = next };
    live->collector = collector_create(io, settings);
    return &live->feed;
}
