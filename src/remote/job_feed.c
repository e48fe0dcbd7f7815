#include "remote/job_feed.h"

#include "analysis/job/job_routes.h"
#include "base/clock.h"
#include "feed/continuous_demand.h"

#include <string.h>

#define SWEEP_TABLES (TABLE(FABRIC_NODES) | TABLE(FABRIC_PORTS) | TABLE(CONGESTION) | TABLE(FINDINGS))
/* On the dashboard, the routes are followed again this often. */
#define ROUTES_PERIOD (900 * MILLISECOND)

struct job_feed {
    struct hosts_feed interfaces;
    struct cluster interface;
    struct job_feed_plan plan;
    struct round round;
    size_t turn;
    bool has_seen_job;

    struct job_flows flows;
    struct snapshot routes; /* what job_routes_narrow gave */
    uint64_t routed_ns;
    struct demand asked; /* by the dashboard */
};

/* What the hosts are asked for. No tables at all means their usual ones. */
static struct demand demand_of_hosts(const struct job_feed *job, const struct demand *wanted)
{
    const table_set ours = tables_flagged(TABLE_FABRIC) | TABLE(JOB_PARTS);
    struct demand demand = *wanted;

    demand.live = demand_tables(wanted) ? (wanted->live & ~ours) | JOB_PART_INPUTS : 0;
    demand.background &= ~ours;
    if (job->plan.fabric && !job->plan.sweeper) {
        demand.live = (demand.live ? demand.live : tables_flagged(TABLE_DEFAULT)) | SWEEP_TABLES;
        job_flows_demand(&job->flows, &demand);
    }
    return demand;
}

static struct demand demand_of_sweeper(const struct job_feed *job)
{
    struct demand demand = { .live = SWEEP_TABLES };

    job_flows_demand(&job->flows, &demand);
    return demand;
}

static void send_demand(struct job_feed *job)
{
    struct demand of_hosts = demand_of_hosts(job, &job->asked), of_sweeper = demand_of_sweeper(job);

    job->plan.hosts->feed.demand(&job->plan.hosts->feed, &of_hosts);
    if (job->plan.sweeper)
        live_host_feed(job->plan.sweeper)->demand(live_host_feed(job->plan.sweeper), &of_sweeper);
}

static void follow_latest_routes(struct job_feed *job)
{
    struct cluster *hosts = job->plan.hosts->cluster;
    struct demand before = demand_of_sweeper(job);
    struct snapshot sweep = { 0 };

    while (job->round.count < cluster_count(hosts)) {
        struct snapshot *snapshot = LIST_PUSH(job->round);
        cluster_host(hosts, job->round.count - 1, &(struct cluster_host){ 0 }, snapshot);
        job_part_narrow(snapshot, &job->plan.job);
    }
    job_flows_read(&job->flows, job->round.items, job->round.count);
    if (job->plan.sweeper)
        live_host_feed(job->plan.sweeper)->latest(live_host_feed(job->plan.sweeper), &sweep);
    job_routes_narrow(&job->flows, job->plan.sweeper ? &sweep : job->round.items, &job->routes);
    snapshot_release(&sweep);
    round_clear(&job->round);
    struct demand after = demand_of_sweeper(job);
    if (memcmp(&before.routes_among, &after.routes_among, sizeof(after.routes_among)) != 0)
        send_demand(job);
    job->routed_ns = time_monotonic_ns();
}

static void narrow_latest(struct job_feed *job, struct snapshot *snapshot, bool with_routes)
{
    job_part_narrow(snapshot, &job->plan.job);
    if (!job->plan.fabric || !with_routes)
        return;
    if (time_monotonic_ns() >= job->routed_ns + ROUTES_PERIOD)
        follow_latest_routes(job);
    job_routes_attach(&job->routes, snapshot);
}

static void demand(struct feed *feed, const struct demand *wanted)
{
    struct job_feed *job = feed->owner;

    job->asked = *wanted;
    send_demand(job);
}

static void latest(struct feed *feed, struct snapshot *snapshot)
{
    struct job_feed *job = feed->owner;

    job->plan.hosts->feed.latest(&job->plan.hosts->feed, snapshot);
    narrow_latest(job, snapshot, true);
}

static int watch(struct feed *feed, table_set watched)
{
    struct job_feed *job = feed->owner;
    return job->plan.hosts->feed.watch(&job->plan.hosts->feed, watched);
}

static size_t count_hosts(void *owner)
{
    const struct job_feed *job = owner;
    return cluster_count(job->plan.hosts->cluster);
}

static void read_host(void *owner, size_t index, struct cluster_host *host, struct snapshot *snapshot)
{
    struct job_feed *job = owner;

    cluster_host(job->plan.hosts->cluster, index, host, snapshot);
    if (snapshot)
        narrow_latest(job, snapshot, index == 0);
}

static void choose_host(void *owner, size_t index)
{
    struct job_feed *job = owner;
    cluster_choose(job->plan.hosts->cluster, index);
}

static void read_hosts(struct job_feed *job, const struct demand *wanted, bool more)
{
    struct sample_stream *hosts = &job->plan.hosts->stream;
    struct demand demand = demand_of_hosts(job, wanted);

    round_clear(&job->round);
    while (job->round.count < count_hosts(job)) {
        struct snapshot *snapshot = LIST_PUSH(job->round);
        hosts->next(hosts, &demand, more, snapshot);
        job_part_narrow(snapshot, &job->plan.job);
        job->has_seen_job |= job_part_of(snapshot)->processes > 0;
        if (hosts->note)
            job->interfaces.stream.note = hosts->note;
        hosts->note = NULL;
    }
    if (job->plan.fabric)
        job_flows_read(&job->flows, job->round.items, job->round.count);
}

static void read_routes(struct job_feed *job)
{
    struct snapshot sweep = { 0 };

    if (job->plan.sweeper) {
        struct sample_stream *sweeps = live_host_stream(job->plan.sweeper);
        struct demand demand = continuous_demand(demand_of_sweeper(job), true);
        sweeps->next(sweeps, &demand, true, &sweep);
    }
    job_routes_narrow(&job->flows, job->plan.sweeper ? &sweep : job->round.items, &job->routes);
    job_routes_attach(&job->routes, job->round.items);
    snapshot_release(&sweep);
}

static bool next(struct sample_stream *stream, const struct demand *wanted, bool more, struct snapshot *snapshot)
{
    struct job_feed *job = stream->owner;

    for (; job->plan.unwritten_rounds; job->plan.unwritten_rounds--)
        read_hosts(job, wanted, true);
    if (!job->turn)
        read_hosts(job, wanted, more);
    if (!job->turn && job->plan.fabric)
        read_routes(job);
    snapshot_copy(snapshot, &job->round.items[job->turn]);
    job->turn = (job->turn + 1) % job->round.count;
    return true;
}

struct hosts_feed *job_feed_open(const struct job_feed_plan *plan)
{
    struct job_feed *job = NEW(struct job_feed);

    *job = (struct job_feed){
        .interfaces = { .feed = { .owner = job, .demand = demand, .latest = latest, .watch = watch },
                        .stream = { .owner = job, .next = next, .title = plan->hosts->stream.title },
                        .cluster = &job->interface },
        .interface = { .owner = job, .count = count_hosts, .host = read_host, .choose = choose_host },
        .plan = *plan,
    };
    job->plan.job.hosts = (uint32_t)count_hosts(job);
    return &job->interfaces;
}

bool job_feed_has_seen_job(const struct hosts_feed *feed)
{
    return ((const struct job_feed *)feed->feed.owner)->has_seen_job;
}
