#include "feed/live_host.h"

#include "analysis/analysis.h"
#include "backend/collector.h"
#include "base/clock.h"
#include "base/fatal.h"
#include "base/thread.h"
#include "capture/player.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

/* A change in one of these calls for a new run of analysis. */
#define ANALYSIS_TRIGGERS (ANALYSIS_LIVE_INPUTS | ANALYSIS_SLOW_INPUTS | ANALYSIS_FABRIC_INPUTS)
/*
 * Sources that poll at the same tick publish within this time of each other, and are analysed and drawn together.
 * In the first second of a new demand, someone is waiting for its rows, so they get less time.
 */
enum { GATHER_MS = 20, HASTY_GATHER_MS = 5 };
/* Sampling a faster screen more often than this would only shorten the rewind. */
#define SHORTEST_WATCHED_PERIOD (100 * MILLISECOND)

struct live_host {
    struct feed feed;
    struct sample_stream stream, watched_stream;
    struct sample_cursor cursor, watched_cursor;
    struct backend backend;
    struct collector *collector;
    int wake_fd;      /* for the feed's watcher */
    int published_fd; /* the store's */
    bool has_thread;
    atomic_bool feed_wants_findings;
    _Atomic table_set watched;
    _Atomic uint64_t demanded_ns;

    pthread_mutex_t analysis_lock; /* held while analysis runs, so the feed never takes it; taken first */
    struct analysis *analysis;
    struct snapshot analysed; /* the last snapshot that it ran on */

    pthread_mutex_t results_lock;
    const struct section *results[TABLE_COUNT]; /* the latest ANALYSIS_TABLES */
};

static table_set changed_tables(const struct snapshot *before, const struct snapshot *now)
{
    table_set changed = 0;

    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (before->sections[table] != now->sections[table])
            changed |= TABLE_BIT(table);
    return changed;
}

/* Ignores the rows' time stamps. */
static bool rows_are_equal(const struct section *a, const struct section *b)
{
    if (!a || !b || a->count != b->count)
        return a == b;
    for (size_t i = 0; a != b && i < a->count; i++)
        if (memcmp((const struct row *)section_row(a, i) + 1, (const struct row *)section_row(b, i) + 1,
                   tables[a->table]->row_size - sizeof(struct row)) != 0)
            return false;
    return true;
}

/* Unchanged findings keep their section, so that they cause no redraw and take no room in a recording. */
static void keep_results(struct live_host *live, const struct snapshot *snapshot)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        if (!(ANALYSIS_TABLES & TABLE_BIT(table)) || rows_are_equal(live->results[table], snapshot->sections[table]))
            continue;
        pthread_mutex_lock(&live->results_lock);
        section_replace(&live->results[table], section_hold(snapshot->sections[table]));
        pthread_mutex_unlock(&live->results_lock);
    }
}

static void add_results(struct live_host *live, struct snapshot *snapshot)
{
    pthread_mutex_lock(&live->results_lock);
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (ANALYSIS_TABLES & TABLE_BIT(table))
            section_replace(&snapshot->sections[table], section_hold(live->results[table]));
    pthread_mutex_unlock(&live->results_lock);
}

/* Adds the findings. Those of a complete sample are made anew; otherwise they are reused if no input has changed. */
static void analyse(struct live_host *live, struct snapshot *snapshot, bool is_complete)
{
    uint64_t since_ns = snapshot->at.since_ns;

    pthread_mutex_lock(&live->analysis_lock);
    /* The feed's thread may have analysed something newer meanwhile, and analysis cannot go back in time. */
    if (live->feed_wants_findings) {
        backend_snapshot(&live->backend, snapshot);
        snapshot->at.since_ns = since_ns;
    }
    if (is_complete || changed_tables(&live->analysed, snapshot) & ANALYSIS_TRIGGERS) {
        analysis_run(live->analysis, snapshot);
        keep_results(live, snapshot);
        snapshot_release(&live->analysed);
        for (enum table_id table = 0; table < TABLE_COUNT; table++)
            if (ANALYSIS_TRIGGERS & TABLE_BIT(table))
                live->analysed.sections[table] = section_hold(snapshot->sections[table]);
    }
    if (!is_complete)
        add_results(live, snapshot);
    pthread_mutex_unlock(&live->analysis_lock);
}

/* Analyses what the sources publish and only then wakes the watcher, which so draws a sample once, with findings. */
static _Noreturn void *feed_thread(void *argument)
{
    struct live_host *live = argument;
    struct pollfd published = { .fd = live->published_fd, .events = POLLIN };

    for (struct snapshot previous = { 0 };;) {
        struct snapshot snapshot = { 0 };
        backend_snapshot(&live->backend, &snapshot);
        if (live->feed_wants_findings)
            analyse(live, &snapshot, false);
        if (changed_tables(&previous, &snapshot) & live->watched)
            eventfd_write(live->wake_fd, 1);
        snapshot_release(&previous);
        previous = snapshot;
        poll(&published, 1, -1);
        poll(NULL, 0, time_monotonic_ns() < live->demanded_ns + SECOND ? HASTY_GATHER_MS : GATHER_MS);
        eventfd_read(published.fd, &(eventfd_t){ 0 });
    }
}

static void update_feed_thread(struct live_host *live)
{
    table_set triggers = live->watched | (live->feed_wants_findings ? ANALYSIS_TRIGGERS : 0);
    int fd = store_watch(live->backend.store, triggers | (triggers & TABLE(VLS) ? TABLE(FABRIC_VLS) : 0));

    if (!live->has_thread) {
        live->has_thread = true;
        live->published_fd = fd;
        thread_start(&(pthread_t){ 0 }, feed_thread, live);
    }
}

static void set_demand(struct feed *feed, const struct demand *wanted)
{
    struct live_host *live = feed->owner;
    struct demand demand = *wanted;

    live->demanded_ns = time_monotonic_ns();
    live->feed_wants_findings = demand_tables(wanted) & ANALYSIS_TABLES;
    update_feed_thread(live);
    /* The dashboard starts and stops sweeps itself. */
    analysis_add_inputs(&demand, false);
    demand.live |= live->backend.settings->gpu_activity ? GPU_ACTIVITY_TABLES : 0;
    collector_demand(live->collector, &demand);
}

static void latest(struct feed *feed, struct snapshot *snapshot)
{
    struct live_host *live = feed->owner;

    backend_snapshot(&live->backend, snapshot);
    if (live->feed_wants_findings)
        add_results(live, snapshot);
}

static int watch(struct feed *feed, table_set watched)
{
    struct live_host *live = feed->owner;

    live->watched = watched;
    update_feed_thread(live);
    return live->wake_fd;
}

static bool next(struct sample_stream *stream, const struct demand *wanted, bool more, struct snapshot *snapshot)
{
    struct live_host *live = stream->owner;
    struct demand demand = *wanted;

    analysis_add_inputs(&demand, live->backend.settings->fabric || wanted->live & tables_flagged(TABLE_FABRIC));
    demand.live |= live->backend.settings->gpu_activity ? GPU_ACTIVITY_TABLES : 0;
    /* In the sources table of a complete sample, a source that was not read for it would show as stale. */
    if (!demand.continuous && demand.live & TABLE(SOURCES))
        demand.live |= demand.background;
    if (!demand.continuous)
        demand.live |= demand.background & (ANALYSIS_OWN_CABLE_INPUTS | ANALYSIS_FABRIC_CABLE_INPUTS);
    collector_next(live->collector, &live->cursor, &demand, more, snapshot);
    if (demand_tables(&demand) & ANALYSIS_TABLES)
        analyse(live, snapshot, snapshot->at.since_ns != 0);
    return true;
}

static bool next_captured(struct sample_stream *stream, const struct demand *wanted, bool more,
                          struct snapshot *snapshot)
{
    struct live_host *live = stream->owner;
    struct demand demand = *wanted;

    analysis_add_inputs(&demand, live->backend.settings->fabric || wanted->live & tables_flagged(TABLE_FABRIC));
    for (;;) {
        bool is_new = player_next(player_of(live->backend.io), &demand, snapshot);
        if (demand_tables(&demand) & ANALYSIS_TABLES)
            analyse(live, snapshot, true);
        if (!is_new || live->backend.settings->gives_each_sample)
            return is_new;
    }
}

static bool next_watched(struct sample_stream *stream, const struct demand *unused, bool more,
                         struct snapshot *snapshot)
{
    struct live_host *live = stream->owner;

    collector_next(live->collector, &live->watched_cursor, &(struct demand){ .continuous = true }, more, snapshot);
    if (live->feed_wants_findings)
        analyse(live, snapshot, false);
    return true;
}

struct live_host *live_host_open(struct io *io, const struct settings *settings, const struct thresholds *thresholds)
{
    struct live_host *live = NEW(struct live_host);

    *live = (struct live_host){
        .feed = { .owner = live, .demand = set_demand, .latest = latest, .watch = watch },
        .stream = { .owner = live, .next = player_of(io) ? next_captured : next, .title = "this host" },
        .watched_stream = { .owner = live, .next = next_watched, .title = "this host" },
        .watched_cursor.min_period_ns = SHORTEST_WATCHED_PERIOD,
        .analysis = analysis_create(thresholds, settings->interval_ns),
        .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .analysis_lock = PTHREAD_MUTEX_INITIALIZER,
        .results_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    if (live->wake_fd < 0)
        fatal("cannot make an eventfd: %s", strerror(errno));
    backend_open(&live->backend, io, settings);
    live->collector = collector_create(&live->backend, all_sources);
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

struct sample_stream *live_host_watched_stream(struct live_host *live)
{
    return &live->watched_stream;
}

void live_host_set_interval(struct live_host *live, uint64_t interval_ns)
{
    collector_set_interval(live->collector, interval_ns);
}

struct analysis *live_host_analysis(struct live_host *live)
{
    return live->analysis;
}
