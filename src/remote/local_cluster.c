#include "remote/local_cluster.h"

#include "analysis/cluster/cluster_analysis.h"
#include "base/clock.h"
#include "feed/continuous_demand.h"

struct local_cluster {
    struct hosts_feed interfaces;
    struct cluster interface;
    struct live_host *live;
    const char *host, *job;
    struct cluster_analysis *analysis;
};

static void add_job_findings(struct local_cluster *local, struct snapshot *snapshot)
{
    cluster_analysis_run(local->analysis, snapshot, 1, time_monotonic_ns());
    cluster_analysis_attach(local->analysis, snapshot);
}

static struct demand demand_for_job(const struct local_cluster *local, struct demand wanted)
{
    wanted.job = local->job;
    wanted.every_mtu = true;
    if (!demand_tables(&wanted))
        wanted.live = (tables_flagged(TABLE_DEFAULT) | TABLE(UNACCOUNTED)) & ~tables_flagged(TABLE_FABRIC);
    wanted.live |= TABLE(QPS) | TABLE(PROCESSES) | TABLE(JOBS);
    return wanted;
}

static void demand(struct feed *feed, const struct demand *wanted)
{
    struct local_cluster *local = feed->owner;
    struct feed *live = live_host_feed(local->live);
    struct demand of_job = demand_for_job(local, *wanted);

    live->demand(live, &of_job);
}

static void latest(struct feed *feed, struct snapshot *snapshot)
{
    struct local_cluster *local = feed->owner;
    struct feed *live = live_host_feed(local->live);

    live->latest(live, snapshot);
    add_job_findings(local, snapshot);
}

static int watch(struct feed *feed, table_set watched)
{
    struct local_cluster *local = feed->owner;
    struct feed *live = live_host_feed(local->live);

    return live->watch(live, watched);
}

static size_t count_hosts(void *owner)
{
    return 1;
}

static void read_host(void *owner, size_t index, struct cluster_host *host, struct snapshot *snapshot)
{
    struct local_cluster *local = owner;

    *host = (struct cluster_host){ .name = local->host, .status = HOST_OK };
    if (snapshot)
        latest(&local->interfaces.feed, snapshot);
}

static void choose_host(void *owner, size_t index)
{
}

static bool next(struct sample_stream *stream, const struct demand *wanted, bool more, struct snapshot *snapshot)
{
    struct local_cluster *local = stream->owner;
    struct sample_stream *live = live_host_stream(local->live);
    struct demand of_job = demand_for_job(local, *wanted);

    of_job = continuous_demand(of_job, false);
    live->next(live, &of_job, more, snapshot);
    add_job_findings(local, snapshot);
    return true;
}

struct hosts_feed *local_cluster_open(struct live_host *live, const char *host, const char *job,
                                      const struct thresholds *thresholds)
{
    struct local_cluster *local = NEW(struct local_cluster);

    *local = (struct local_cluster){
        .interfaces = { .feed = { .owner = local, .demand = demand, .latest = latest, .watch = watch },
                        .stream = { .owner = local, .next = next, .title = "this host" },
                        .cluster = &local->interface },
        .interface = { .owner = local, .count = count_hosts, .host = read_host, .choose = choose_host },
        .live = live,
        .host = host,
        .job = job,
        .analysis = cluster_analysis_create(thresholds),
    };
    return &local->interfaces;
}
