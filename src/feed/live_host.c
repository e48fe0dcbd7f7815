#include "feed/live_host.h"

#include "analysis/analysis.h"
#include "backend/collector.h"
#include "base/fatal.h"
#include "base/thread.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

#define JUDGED_TABLES (ANALYSIS_LIVE_INPUTS | ANALYSIS_SLOW_INPUTS | ANALYSIS_FABRIC_INPUTS)

/* Sources that keep to the interval publish within this time of each other, and are judged together. */
enum { GATHER_MS = 5 };

struct live_host {
    struct feed feed;
    struct sample_stream stream;
    struct collector *collector;
    struct store *store;
    const struct settings *settings;
    bool requested, has_exported;

    /*
     * The relay stands between the store and the dashboard: it judges what was published, and only then wakes the
     * dashboard, which so draws each sample once and with its findings.
     */
    pthread_t relay;
    int wake_fd;
    pthread_mutex_t lock; /* guards all below */
    bool has_relay;
    table_set watched, demanded;
    struct analysis *analysis;
    struct snapshot relayed; /* what the dashboard was last woken for */
};

static table_set changed_tables(const struct snapshot *before, const struct snapshot *now)
{
    table_set changed = 0;

    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (before->sections[table] != now->sections[table])
            changed |= TABLE_BIT(table);
    return changed;
}

static bool say_the_same(const struct section *a, const struct section *b)
{
    if (!a || !b || a->count != b->count)
        return a == b;
    for (size_t i = 0; a != b && i < a->count; i++)
        if (memcmp((const struct row *)section_row(a, i) + 1, (const struct row *)section_row(b, i) + 1,
                   tables[a->table]->row_size - sizeof(struct row)) != 0)
            return false;
    return true;
}

/* Called with the lock held, as are the next two. */
static void judge_and_publish(struct live_host *live, struct snapshot *snapshot)
{
    analysis_run(live->analysis, snapshot);
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        if (!(ANALYSIS_TABLES & TABLE_BIT(table)))
            continue;
        /* The same words again are no reason to draw. */
        const struct section *published = store_acquire(live->store, table);
        if (say_the_same(published, snapshot->sections[table]))
            section_replace(&snapshot->sections[table], section_hold(published));
        else
            store_publish(live->store, table, section_hold(snapshot->sections[table]));
        section_release(published);
    }
}

static int watch_store(struct live_host *live)
{
    return store_watch(live->store, (live->watched & ~ANALYSIS_TABLES) | (live->demanded ? JUDGED_TABLES : 0));
}

static bool relay_changes(struct live_host *live)
{
    struct snapshot snapshot = { 0 };

    collector_snapshot(live->collector, &snapshot);
    if (live->demanded && changed_tables(&live->relayed, &snapshot) & JUDGED_TABLES)
        judge_and_publish(live, &snapshot);
    bool is_news = changed_tables(&live->relayed, &snapshot) & live->watched;
    snapshot_release(&live->relayed);
    live->relayed = snapshot;
    return is_news;
}

static void *relay(void *argument)
{
    struct live_host *live = argument;
    eventfd_t count;

    pthread_mutex_lock(&live->lock);
    struct pollfd store = { watch_store(live), .events = POLLIN };
    for (;;) {
        if (relay_changes(live))
            eventfd_write(live->wake_fd, 1);
        pthread_mutex_unlock(&live->lock);
        poll(&store, 1, -1);
        poll(NULL, 0, GATHER_MS);
        eventfd_read(store.fd, &count);
        pthread_mutex_lock(&live->lock);
    }
    return NULL;
}

static void steer_relay(struct live_host *live, table_set *setting, table_set value)
{
    pthread_mutex_lock(&live->lock);
    *setting = value;
    watch_store(live);
    if (!live->has_relay)
        thread_start(&live->relay, relay, live);
    live->has_relay = true;
    pthread_mutex_unlock(&live->lock);
}

static void demand(struct feed *feed, const struct demand *wanted)
{
    struct live_host *live = feed->owner;
    table_set judged = (wanted->live | wanted->background) & ANALYSIS_TABLES;
    struct demand inputs = { .live = ANALYSIS_LIVE_INPUTS,
                             .background = ANALYSIS_SLOW_INPUTS | ANALYSIS_FOLLOW_UP | ANALYSIS_TABLES };

    steer_relay(live, &live->demanded, judged);
    if (judged)
        collector_demand(live->collector, CONSUMER_ANALYSIS, &inputs);
    collector_demand(live->collector, CONSUMER_SCREEN, wanted);
    if (!judged)
        collector_demand(live->collector, CONSUMER_ANALYSIS, &(struct demand){ 0 });
}

static void latest(struct feed *feed, struct snapshot *snapshot)
{
    struct live_host *live = feed->owner;
    collector_snapshot(live->collector, snapshot);
}

static int watch(struct feed *feed, table_set watched)
{
    struct live_host *live = feed->owner;

    steer_relay(live, &live->watched, watched);
    return live->wake_fd;
}

void live_host_set_interval(struct live_host *live, uint64_t interval_ns)
{
    collector_set_interval(live->collector, interval_ns);
}

/*
 * The first sample waits for all that findings rest on. After it, what is costly is read at a slow pace, unless
 * `sources` is wanted: a source that was not read for this sample would be stale there.
 */
static void request(struct live_host *live, const struct demand *wanted)
{
    struct demand all = *wanted;

    if (wanted->live & ANALYSIS_TABLES) {
        all.live |= ANALYSIS_LIVE_INPUTS | ANALYSIS_DETAIL_INPUTS | ANALYSIS_FOLLOW_UP;
        all.live |= live->has_exported && !(wanted->live & TABLE(SOURCES)) ? 0 : ANALYSIS_SLOW_INPUTS;
        if (live->settings->fabric || wanted->live & tables_flagged(TABLE_FABRIC))
            all.live |= ANALYSIS_FABRIC_INPUTS;
        if (live->has_exported && !wanted->only_for_verdict)
            collector_demand(live->collector, CONSUMER_EXPORT, &(struct demand){ .background = ANALYSIS_SLOW_INPUTS });
        live->has_exported = true;
    }
    collector_request(live->collector, &all);
}

static void judge_export(struct live_host *live, struct snapshot *snapshot)
{
    uint64_t since_ns = snapshot->at.since_ns;

    pthread_mutex_lock(&live->lock);
    /* The relay may have judged something newer meanwhile, and analysis cannot go back in time. */
    if (live->demanded) {
        collector_snapshot(live->collector, snapshot);
        snapshot->at.since_ns = since_ns;
    }
    analysis_run(live->analysis, snapshot);
    pthread_mutex_unlock(&live->lock);
}

static bool next(struct sample_stream *stream, const struct demand *wanted, bool more, struct snapshot *snapshot)
{
    struct live_host *live = stream->owner;

    snapshot_release(snapshot);
    if (!live->requested)
        request(live, wanted);
    collector_await(live->collector, snapshot);
    /* The next sample is taken while this one is judged and written. */
    if ((live->requested = more))
        request(live, wanted);
    if (wanted->live & ANALYSIS_TABLES)
        judge_export(live, snapshot);
    return true;
}

struct live_host *live_host_open(struct io *io, const struct settings *settings)
{
    struct live_host *live = NEW(struct live_host);

    live->feed = (struct feed){ .owner = live, .demand = demand, .latest = latest, .watch = watch };
    live->stream = (struct sample_stream){ .owner = live, .next = next, .title = "this host" };
    live->collector = collector_create(io, settings);
    live->store = collector_backend(live->collector)->store;
    live->settings = settings;
    live->analysis = analysis_create(settings->thresholds, settings->interval_ns);
    live->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (live->wake_fd < 0)
        fatal("cannot make an eventfd: %s", strerror(errno));
    pthread_mutex_init(&live->lock, NULL);
    return live;
}

struct feed *live_host_feed(struct live_host *live)
{
    return &live->feed;
}

struct sample_stream *live_host_stream(struct live_host *live)
{
    return &live->stream;
}

struct analysis *live_host_analysis(struct live_host *live)
{
    return live->analysis;
}
