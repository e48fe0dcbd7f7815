#include "backend/collector.h"

#include "backend/source.h"
#include "base/thread.h"

#include <stdlib.h>
#include <string.h>

/* A change of demand is served at once, but scrolling must not turn into a stream of polls. */
#define SHORTEST_GAP (150 * MILLISECOND)

struct worker {
    struct collector *collector;
    const struct source *source;
    pthread_cond_t wake;
    bool running, was_live;
    void *state;
    atomic_bool interrupted, cancelled;
    unsigned samples_owed; /* to the open request: 2 if its rates need a sample to start from */
    table_set sampled;     /* in the last poll */
    uint64_t started_ns, cost_ns, period_ns;
};

struct collector {
    struct backend backend;
    pthread_mutex_t lock; /* guards all below, and the workers but for `state` */
    pthread_cond_t sample_done;
    struct worker *workers;
    struct demand demands[CONSUMER_COUNT], standing, request;
    uint64_t interval_ns, origin_ns, request_since_ns, request_finish_ns;
};

#define EACH_WORKER(worker, collector) \
    struct worker *worker = (collector)->workers; \
    (worker) < (collector)->workers + source_count; \
    (worker)++

static table_set tables_of(const struct demand *demand)
{
    return demand->live | demand->background;
}

static void add_demand(struct demand *sum, const struct demand *more)
{
    sum->live |= more->live;
    sum->background |= more->background;
    sum->every_mtu |= more->every_mtu;
    sum->command_lines |= more->command_lines;
    sum->only_for_verdict |= more->only_for_verdict;
    sum->fabric_vls |= more->fabric_vls;
    if (more->focus.device || more->focus.node_guid || more->focus.qp_count || more->focus.route_to ||
        more->focus.route_to_lid)
        sum->focus = more->focus;
}

static uint64_t due_time(const struct worker *worker)
{
    const struct collector *collector = worker->collector;
    uint64_t interval_ns = collector->interval_ns;

    if (worker->samples_owed > 1)
        return 0;
    if (worker->samples_owed) {
        /* Rates need their interval, but a few late milliseconds must not add up over a long export. */
        uint64_t spaced_ns = worker->started_ns + interval_ns - MIN(interval_ns / 16, 10 * MILLISECOND);
        return MAX(collector->request_since_ns, worker->sampled & tables_flagged(TABLE_RATES) ? spaced_ns : 0);
    }
    if (!(tables_of(&collector->standing) & worker->source->tables))
        return NEVER;
    if (!worker->sampled || worker->interrupted)
        return worker->started_ns + (worker->sampled ? SHORTEST_GAP : 0);
    /* Its rows promise the pace at which they were read, so a source slows down only after one more turn. */
    bool live = worker->was_live || collector->standing.live & worker->source->tables;
    uint64_t period_ns =
        worker->period_ns ? worker->period_ns : source_period(worker->source, live, interval_ns, worker->cost_ns);
    if (period_ns != interval_ns || !interval_ns)
        return worker->started_ns + period_ns;
    /* Sources that keep to the interval wake together, so that the screen is drawn once for all of them. */
    uint64_t beats = (worker->started_ns - collector->origin_ns + interval_ns * 3 / 2) / interval_ns;
    return collector->origin_ns + beats * interval_ns;
}

static void prepare_poll(struct worker *worker, struct source_poll *poll, uint64_t now_ns)
{
    struct collector *collector = worker->collector;

    *poll = (struct source_poll){
        .backend = &collector->backend,
        .source = worker->source,
        .demand = collector->standing,
        .thorough = worker->samples_owed > 0,
        .finish_ns = worker->samples_owed == 1 ? collector->request_finish_ns : 0,
        .interval_ns = collector->interval_ns,
        .interrupted = &worker->interrupted,
        .cancelled = &worker->cancelled,
        .started_ns = now_ns,
        .report.status = SOURCE_OK,
    };
    if (worker->samples_owed)
        add_demand(&poll->demand, &collector->request);
    poll->wanted = tables_of(&poll->demand);
    poll->live = poll->demand.live & worker->source->tables;
    worker->interrupted = worker->cancelled = false;
}

static void announce(struct worker *worker, uint64_t now_ns)
{
    struct source_row report = { .name = worker->source->name, .tables = worker->source->tables };

    row_stamp(&report.head, now_ns, 0);
    source_say(&report, SOURCE_STALE, "waiting for its first sample");
    backend_report(&worker->collector->backend, &report);
}

/* Called with the lock held, and drops it meanwhile. */
static void take_turn(struct worker *worker, uint64_t now_ns)
{
    struct collector *collector = worker->collector;
    uint64_t request_ns = collector->request_since_ns;
    table_set standing = tables_of(&collector->standing);
    bool first = !worker->sampled;
    struct source_poll poll;

    prepare_poll(worker, &poll, now_ns);
    pthread_mutex_unlock(&collector->lock);
    if (first)
        announce(worker, now_ns);
    worker->source->poll(worker->state, &poll);
    poll_report(&poll);
    pthread_mutex_lock(&collector->lock);

    worker->sampled = worker->cancelled ? 0 : poll.wanted & worker->source->tables;
    worker->was_live = poll.live && !poll.thorough;
    worker->started_ns = poll.started_ns;
    worker->cost_ns = poll.cost_ns ? poll.cost_ns : poll_now(&poll) - poll.started_ns;
    worker->period_ns = poll.period_ns;
    if (poll.thorough && worker->samples_owed && request_ns == collector->request_since_ns && !--worker->samples_owed)
        pthread_cond_signal(&collector->sample_done);
    /* The poll has published again whatever was withdrawn while it ran. */
    table_set wanted = tables_of(&collector->standing) | collector->request.live;
    table_set given_up = worker->source->tables & ~wanted & (worker->cancelled ? ~(table_set)0 : standing);
    if (given_up)
        backend_withdraw(&collector->backend, given_up, wanted);
}

static void forget(struct worker *worker)
{
    worker->cancelled = false;
    pthread_mutex_unlock(&worker->collector->lock);
    worker->source->release(worker->state);
    memset(worker->state, 0, worker->source->state_size);
    pthread_mutex_lock(&worker->collector->lock);
}

/* Ends only with the process, so that quitting never waits for a stuck device. */
static _Noreturn void *work(void *argument)
{
    struct worker *worker = argument;
    struct collector *collector = worker->collector;

    pthread_setname_np(pthread_self(), worker->source->name);
    pthread_mutex_lock(&collector->lock);
    for (;;) {
        uint64_t now_ns = io_now(collector->backend.io), due_ns = due_time(worker);
        if (worker->cancelled && worker->source->forgets_when_idle)
            forget(worker);
        else if (now_ns >= due_ns)
            take_turn(worker, now_ns);
        else
            thread_wait(&worker->wake, &collector->lock, now_ns, due_ns);
    }
}

static void rouse(struct worker *worker)
{
    pthread_t thread;

    if (!worker->running)
        thread_start(&thread, work, worker);
    worker->running = true;
    pthread_cond_signal(&worker->wake);
}

struct collector *collector_create(struct io *io, const struct settings *settings)
{
    struct collector *collector = NEW(struct collector);

    backend_open(&collector->backend, io, settings);
    pthread_mutex_init(&collector->lock, NULL);
    pthread_cond_init(&collector->sample_done, NULL);
    collector->interval_ns = settings->interval_ns;
    collector->origin_ns = io_now(io);
    collector->workers = allocate(source_count, sizeof(*collector->workers));
    for (EACH_WORKER(worker, collector)) {
        worker->collector = collector;
        worker->source = sources[worker - collector->workers];
        worker->state = allocate(1, worker->source->state_size);
        pthread_cond_init(&worker->wake, NULL);
    }
    return collector;
}

struct backend *collector_backend(struct collector *collector)
{
    return &collector->backend;
}

static bool focus_moved(const struct source *source, const struct focus *before, const struct focus *after)
{
    switch (source->follows) {
    case FOLLOWS_PORT:
        return after->device && (before->device != after->device || before->port != after->port);
    case FOLLOWS_QPS:
        return memcmp(before->qps, after->qps, sizeof(before->qps)) != 0;
    case FOLLOWS_ROUTE:
        return after->route_to && (before->route_to != after->route_to || before->route_from != after->route_from);
    default:
        return false;
    }
}

/* Whether a source is asked for something that its last poll did not read. */
static bool asks_for_more(const struct source *source, const struct demand *before, const struct demand *after)
{
    table_set served = source->tables & tables_of(after);
    bool more_detail = after->every_mtu > before->every_mtu || after->command_lines > before->command_lines;

    return served & ~tables_of(before) || (served & TABLE(QPS) && more_detail) ||
           (served && focus_moved(source, &before->focus, &after->focus));
}

void collector_demand(struct collector *collector, enum consumer consumer, const struct demand *demand)
{
    pthread_mutex_lock(&collector->lock);
    struct demand before = collector->standing, *after = &collector->standing;
    collector->demands[consumer] = *demand;
    *after = (struct demand){ 0 };
    for (enum consumer each = 0; each < CONSUMER_COUNT; each++)
        add_demand(after, &collector->demands[each]);

    table_set wanted = tables_of(after), unwanted = tables_of(&before) & ~wanted & ~collector->request.live;
    for (EACH_WORKER(worker, collector)) {
        table_set own = worker->source->tables;
        bool promoted = own & after->live & ~before.live;
        if (!(own & wanted) && own & unwanted) {
            worker->interrupted = worker->cancelled = true;
            worker->sampled = 0;
            pthread_cond_signal(&worker->wake);
        } else if (asks_for_more(worker->source, &before, after) || (promoted && worker->period_ns)) {
            worker->interrupted = true;
            rouse(worker);
        } else if (promoted) {
            rouse(worker);
        }
    }
    if (unwanted)
        backend_withdraw(&collector->backend, unwanted, wanted | collector->request.live);
    pthread_mutex_unlock(&collector->lock);
}

void collector_set_interval(struct collector *collector, uint64_t interval_ns)
{
    pthread_mutex_lock(&collector->lock);
    collector->interval_ns = interval_ns;
    /* Rows carry the time by which the next is due, so each source must publish under the new pace. */
    for (EACH_WORKER(worker, collector)) {
        worker->interrupted = true;
        pthread_cond_signal(&worker->wake);
    }
    pthread_mutex_unlock(&collector->lock);
}

void collector_snapshot(struct collector *collector, struct snapshot *snapshot)
{
    struct io *io = collector->backend.io;

    store_snapshot(collector->backend.store, snapshot);
    snapshot->at = (struct moment){ .now_ns = io_now(io) };
    snapshot->wall_ns = io->wall_ns(io);
    snapshot->host = collector->backend.settings->host;
    snapshot->simulated = io->simulated;
}

void collector_request(struct collector *collector, const struct demand *demand)
{
    uint64_t now_ns = io_now(collector->backend.io);

    pthread_mutex_lock(&collector->lock);
    uint64_t since_ns = collector->request_since_ns ? collector->request_since_ns + collector->interval_ns : 0;
    collector->request = *demand;
    for (EACH_WORKER(worker, collector)) {
        table_set asked = demand->live & worker->source->tables;
        bool lacks_baseline = collector->interval_ns && asked & tables_flagged(TABLE_RATES) & ~worker->sampled;
        worker->samples_owed = asked ? 1 + lacks_baseline : 0;
        if (lacks_baseline)
            since_ns = now_ns + collector->interval_ns;
        if (asked) {
            worker->interrupted = true;
            rouse(worker);
        }
    }
    collector->request_since_ns = MAX(since_ns, now_ns);
    collector->request_finish_ns = collector->request_since_ns + collector->backend.settings->timeout_ns;
    pthread_mutex_unlock(&collector->lock);
}

static bool sample_owed(struct collector *collector)
{
    for (EACH_WORKER(worker, collector))
        if (worker->samples_owed)
            return true;
    return false;
}

void collector_await(struct collector *collector, struct snapshot *snapshot)
{
    /* Sources give up at the time-out themselves, and need a moment to publish what they have. */
    const uint64_t grace_ns = 200 * MILLISECOND;

    pthread_mutex_lock(&collector->lock);
    uint64_t now_ns, since_ns = collector->request_since_ns, until_ns = collector->request_finish_ns + grace_ns;
    while (sample_owed(collector) && (now_ns = io_now(collector->backend.io)) < until_ns)
        thread_wait(&collector->sample_done, &collector->lock, now_ns, until_ns);
    for (EACH_WORKER(worker, collector))
        worker->samples_owed = 0;
    collector->request = (struct demand){ 0 };
    collector_snapshot(collector, snapshot);
    pthread_mutex_unlock(&collector->lock);
    snapshot->at.since_ns = since_ns;
}
