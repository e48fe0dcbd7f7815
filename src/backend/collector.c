#include "backend/collector.h"

#include "base/thread.h"

#include <stdlib.h>
#include <string.h>

/* A change of demand is served at once, but scrolling must not turn into a stream of polls. */
#define SHORTEST_GAP (150 * MILLISECOND)
/* Sources give up at the time-out themselves, and need a moment to publish what they have. */
#define TIMEOUT_GRACE (200 * MILLISECOND)

struct worker {
    struct collector *collector;
    const struct source *source;
    void *state;
    pthread_cond_t wake;
    bool has_thread;
    atomic_bool interrupted, cancelled;
    unsigned polls_owed; /* to the open request; 2 if its rates need a poll to start from */
    /* From the last poll. */
    table_set polled;
    uint64_t started_ns, cost_ns, period_ns, least_period_ns;
};

struct collector {
    struct backend *backend;
    pthread_mutex_t lock; /* guards all below, and the workers except for `state` */
    pthread_cond_t poll_done;
    LIST(struct worker) workers;
    struct demand watched;           /* from collector_demand */
    struct demand streamed;          /* what collector_next needs between its samples */
    struct demand standing;          /* the union of those two */
    struct demand request;           /* for the complete sample that is being read */
    uint64_t request_ns;             /* when that sample is due */
    uint64_t interval_ns, origin_ns; /* the ticks are whole intervals after the origin */
};

static uint64_t now(const struct collector *collector)
{
    return io_now(collector->backend->io);
}

static uint64_t tick_after(const struct collector *collector, uint64_t time_ns)
{
    return time_ns + collector->interval_ns - (time_ns - collector->origin_ns) % collector->interval_ns;
}

static uint64_t request_deadline(const struct collector *collector)
{
    return collector->request_ns + collector->backend->settings->timeout_ns;
}

static uint64_t due_time(const struct worker *worker)
{
    const struct collector *collector = worker->collector;
    const struct source *source = worker->source;
    uint64_t interval_ns = collector->interval_ns;

    if (worker->polls_owed > 1)
        return 0;
    if (worker->polls_owed) {
        /* Rates need a whole interval, but a few late milliseconds must not add up over a long export. */
        uint64_t spaced_ns = worker->started_ns + interval_ns - MIN(interval_ns / 16, 10 * MILLISECOND);
        return MAX(collector->request_ns, worker->polled & tables_flagged(TABLE_RATES) ? spaced_ns : 0);
    }
    if (!(demand_tables(&collector->standing) & source->tables))
        return NEVER;
    if (!worker->polled || worker->interrupted)
        return worker->started_ns + (worker->polled ? SHORTEST_GAP : 0);
    /* Rows expire by the period of their poll, so a source that is no longer live polls once more at that rate. */
    uint64_t period_ns = collector->standing.live & source->tables
                             ? source_period(source, true, interval_ns, worker->cost_ns)
                             : worker->period_ns;
    if (period_ns != interval_ns || !interval_ns)
        return worker->started_ns + period_ns;
    /* Live sources share the ticks, so that the screen is drawn once for all of them. */
    return tick_after(collector, worker->started_ns + MAX(worker->least_period_ns, interval_ns) - interval_ns / 2);
}

static struct source_poll prepare_poll(struct worker *worker)
{
    struct collector *collector = worker->collector;
    struct demand demand = collector->standing;

    if (worker->polls_owed)
        demand_add(&demand, &collector->request);
    struct source_poll poll = poll_create(collector->backend, worker->source, &demand, collector->interval_ns);
    poll.thorough = worker->polls_owed > 0;
    poll.finish_ns = worker->polls_owed == 1 ? request_deadline(collector) : 0;
    poll.interrupted = &worker->interrupted;
    poll.cancelled = &worker->cancelled;
    worker->interrupted = worker->cancelled = false;
    return poll;
}

static void report_first_poll(const struct source_poll *poll)
{
    struct source_row report = { .name = poll->source->name, .tables = poll->source->tables };

    row_stamp(&report.head, poll->started_ns, 0);
    source_say(&report, SOURCE_STALE, "waiting for its first sample");
    backend_report(poll->backend, &report);
}

/* This and the functions below are called with the lock held. It is dropped while a source runs. */
static void run_poll(struct worker *worker)
{
    struct collector *collector = worker->collector;
    uint64_t request_ns = collector->request_ns;
    table_set standing = demand_tables(&collector->standing);
    bool is_first = !worker->polled;
    struct source_poll poll = prepare_poll(worker);

    pthread_mutex_unlock(&collector->lock);
    if (is_first)
        report_first_poll(&poll);
    worker->source->poll(worker->state, &poll);
    poll_report(&poll);
    pthread_mutex_lock(&collector->lock);

    worker->polled = worker->cancelled ? 0 : poll.wanted & worker->source->tables;
    worker->started_ns = poll.started_ns;
    worker->cost_ns = poll.cost_ns;
    worker->period_ns = poll.period_ns;
    worker->least_period_ns = poll.least_period_ns;
    if (poll.thorough && worker->polls_owed && request_ns == collector->request_ns)
        worker->polls_owed--;
    pthread_cond_broadcast(&collector->poll_done);
    /* The poll has published again whatever was withdrawn while it ran. */
    table_set wanted = demand_tables(&collector->standing) | collector->request.live;
    table_set unwanted = worker->source->tables & ~wanted & (worker->cancelled ? ~(table_set)0 : standing);
    if (unwanted)
        backend_withdraw(collector->backend, unwanted, wanted);
}

static void reset_source(struct worker *worker)
{
    const struct source *source = worker->source;

    worker->cancelled = false;
    pthread_mutex_unlock(&worker->collector->lock);
    backend_withdraw(worker->collector->backend, source->side_tables, ~(table_set)0);
    source->release(worker->state);
    memset(worker->state, 0, source->state_size);
    pthread_mutex_lock(&worker->collector->lock);
}

/* Returns false if the worker has nothing to do at that time. */
static bool work_if_due(struct worker *worker, uint64_t now_ns)
{
    if (worker->cancelled && worker->source->resets_when_idle)
        reset_source(worker);
    else if (now_ns >= due_time(worker))
        run_poll(worker);
    else
        return false;
    return true;
}

static _Noreturn void *worker_thread(void *argument)
{
    struct worker *worker = argument;
    struct collector *collector = worker->collector;

    pthread_setname_np(pthread_self(), worker->source->name);
    pthread_mutex_lock(&collector->lock);
    for (;;) {
        uint64_t now_ns = now(collector);
        if (!work_if_due(worker, now_ns))
            thread_wait(&worker->wake, &collector->lock, now_ns, due_time(worker));
    }
}

static void wake_worker(struct worker *worker)
{
    if (!worker->has_thread && !worker->collector->backend->io->clock_is_manual)
        thread_start(&(pthread_t){ 0 }, worker_thread, worker);
    worker->has_thread = true;
    pthread_cond_signal(&worker->wake);
}

/* Returns when a poll has finished, and at the latest at `until_ns`. */
static void wait_for_poll(struct collector *collector, uint64_t now_ns, uint64_t until_ns)
{
    struct io *io = collector->backend->io;

    if (!io->clock_is_manual) {
        thread_wait(&collector->poll_done, &collector->lock, now_ns, until_ns);
        return;
    }
    LIST_EACH (worker, collector->workers) {
        if (work_if_due(worker, now_ns))
            return;
        until_ns = MIN(until_ns, due_time(worker));
    }
    io->sleep_until(io, until_ns);
}

static void update_standing_demand(struct collector *collector)
{
    collector->standing = collector->streamed;
    demand_add(&collector->standing, &collector->watched);
    LIST_EACH (worker, collector->workers)
        if (worker->source->tables & demand_tables(&collector->standing))
            wake_worker(worker);
}

/* Whether a source is asked for something that its last poll did not read. */
static bool needs_new_poll(const struct source *source, const struct demand *before, const struct demand *after)
{
    table_set served = source->tables & demand_tables(after);
    return served & ~demand_tables(before) || (served && source->wants_more && source->wants_more(before, after));
}

static void request_sample(struct collector *collector, const struct demand *demand)
{
    uint64_t now_ns = now(collector), interval_ns = collector->interval_ns;
    uint64_t due_ns = collector->request_ns ? collector->request_ns + interval_ns : 0;

    collector->request = *demand;
    collector->request.background = 0;
    LIST_EACH (worker, collector->workers) {
        table_set asked = demand->live & worker->source->tables;
        bool lacks_baseline =
            interval_ns && !demand->continues_last_run && asked & tables_flagged(TABLE_RATES) & ~worker->polled;
        worker->polls_owed = asked ? 1 + lacks_baseline : 0;
        if (lacks_baseline)
            due_ns = now_ns + interval_ns;
        if (asked) {
            worker->interrupted = true;
            wake_worker(worker);
        }
    }
    collector->request_ns = MAX(due_ns, now_ns);
}

static bool request_is_open(const struct collector *collector)
{
    LIST_EACH (worker, collector->workers)
        if (worker->polls_owed)
            return true;
    return false;
}

static void await_request(struct collector *collector)
{
    uint64_t now_ns, until_ns = request_deadline(collector) + TIMEOUT_GRACE;

    while (request_is_open(collector) && (now_ns = now(collector)) < until_ns)
        wait_for_poll(collector, now_ns, until_ns);
    LIST_EACH (worker, collector->workers)
        worker->polls_owed = 0;
    collector->request = (struct demand){ 0 };
}

/* A source that is so far behind that its rows are stale has hung, and is not waited for. */
static bool tick_is_open(const struct collector *collector, uint64_t tick_ns)
{
    LIST_EACH (worker, collector->workers) {
        uint64_t due_ns = due_time(worker);
        bool has_hung = worker->polled && due_ns + collector->interval_ns + SECOND < tick_ns;
        if (due_ns <= tick_ns && worker->period_ns <= collector->interval_ns && !has_hung)
            return true;
    }
    return false;
}

static void await_tick(struct collector *collector, struct sample_cursor *cursor)
{
    for (uint64_t now_ns = now(collector);; now_ns = now(collector)) {
        /* The interval may change during the wait. */
        uint64_t tick_ns = tick_after(collector, cursor->after_ns);
        uint64_t until_ns = tick_ns + CLAMP(collector->interval_ns / 2, 300 * MILLISECOND, SECOND);
        if (now_ns >= until_ns || (now_ns >= tick_ns && !tick_is_open(collector, tick_ns))) {
            cursor->after_ns = MAX(now_ns, tick_ns + MAX(cursor->min_period_ns, 1)) - 1;
            return;
        }
        wait_for_poll(collector, now_ns, now_ns < tick_ns ? tick_ns : until_ns);
    }
}

static void take_complete_sample(struct collector *collector, struct sample_cursor *cursor, const struct demand *demand,
                                 bool more, struct snapshot *snapshot)
{
    struct demand complete = *demand;

    /* With no interval there are no ticks, so every sample of a continuous demand is like the first. */
    if (!cursor->after_ns || demand->continuous)
        complete.live |= demand->background;
    /* Reads between dumps add nothing to a sample that has a dump of its own. */
    complete.live &= ~TABLE(SAMPLED_QPS);
    if (!cursor->requested)
        request_sample(collector, &complete);
    await_request(collector);
    backend_snapshot(collector->backend, snapshot);
    snapshot->at.since_ns = collector->request_ns;
    cursor->after_ns = snapshot->at.now_ns + collector->interval_ns / 2;
    /* The next sample is read while the caller works on this one. */
    if ((cursor->requested = more && !demand->continuous))
        request_sample(collector, demand);
    if (more && (collector->interval_ns || !demand->continuous)) {
        collector->streamed = demand->continuous ? *demand : (struct demand){ .background = demand->background };
        update_standing_demand(collector);
    }
}

void collector_next(struct collector *collector, struct sample_cursor *cursor, const struct demand *demand, bool more,
                    struct snapshot *snapshot)
{
    snapshot_release(snapshot);
    pthread_mutex_lock(&collector->lock);
    if (!cursor->after_ns && !demand_tables(demand))
        cursor->after_ns = now(collector);
    if (demand->continuous && cursor->after_ns && collector->interval_ns) {
        await_tick(collector, cursor);
        backend_snapshot(collector->backend, snapshot);
    } else {
        take_complete_sample(collector, cursor, demand, more, snapshot);
    }
    pthread_mutex_unlock(&collector->lock);
}

void collector_demand(struct collector *collector, const struct demand *demand)
{
    pthread_mutex_lock(&collector->lock);
    struct demand before = collector->standing;
    collector->watched = *demand;
    update_standing_demand(collector);

    table_set wanted = demand_tables(&collector->standing);
    table_set unwanted = demand_tables(&before) & ~wanted & ~collector->request.live;
    LIST_EACH (worker, collector->workers) {
        if (!(worker->source->tables & wanted) && worker->source->tables & unwanted) {
            worker->interrupted = worker->cancelled = true;
            worker->polled = 0;
            wake_worker(worker);
        } else if (needs_new_poll(worker->source, &before, &collector->standing)) {
            worker->interrupted = true;
        }
    }
    if (unwanted)
        backend_withdraw(collector->backend, unwanted, wanted | collector->request.live);
    pthread_mutex_unlock(&collector->lock);
}

void collector_set_interval(struct collector *collector, uint64_t interval_ns)
{
    pthread_mutex_lock(&collector->lock);
    collector->interval_ns = interval_ns;
    /* Rows say when they go stale, so each source must publish again under the new interval. */
    LIST_EACH (worker, collector->workers) {
        worker->interrupted = true;
        pthread_cond_signal(&worker->wake);
    }
    pthread_cond_broadcast(&collector->poll_done);
    pthread_mutex_unlock(&collector->lock);
}

struct collector *collector_create(struct backend *backend, const struct source *const *sources)
{
    struct collector *collector = NEW(struct collector);

    collector->backend = backend;
    collector->interval_ns = backend->settings->interval_ns;
    collector->origin_ns = now(collector);
    pthread_mutex_init(&collector->lock, NULL);
    thread_condition_init(&collector->poll_done);
    for (; *sources; sources++)
        *LIST_PUSH(collector->workers) =
            (struct worker){ .collector = collector, .source = *sources, .state = allocate(1, (*sources)->state_size) };
    LIST_EACH (worker, collector->workers)
        thread_condition_init(&worker->wake);
    return collector;
}

void collector_destroy(struct collector *collector)
{
    LIST_EACH (worker, collector->workers) {
        worker->source->release(worker->state);
        free(worker->state);
    }
    free(collector->workers.items);
    free(collector);
}
