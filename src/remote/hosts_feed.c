#include "analysis/cluster/cluster_analysis.h"
#include "base/text.h"
#include "model/object_rows.h"
#include "model/snapshot.h"
#include "model/time_parse.h"
#include "remote/connection_loop.h"

#include "base/thread.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#define ANALYSIS_PERIOD (500 * MILLISECOND)

struct hosts {
    struct hosts_feed interfaces;
    struct cluster interface;
    struct remote_cluster cluster;
    char title[32], note[4 * CONNECTION_REASON_SIZE];
    struct snapshot *round; /* one for each host; those from `turn` on have yet to be given */
    size_t turn;
    bool round_was_silent;
};

/* The period tells a reader of a recording how long this snapshot is valid, since it has no other source. */
static void set_connection_status(const struct remote_cluster *cluster, size_t index, struct snapshot *snapshot,
                                  enum host_status status, const char *reason)
{
    struct source_row *source = cluster_set_connection(snapshot, status, reason);

    ROW_SET(source, period_seconds, (float)to_seconds(cluster->plan.interval_ns));
    if (!snapshot->host) {
        snapshot->host = cluster->hosts[index].name;
        snapshot->at.now_ns = time_monotonic_ns();
        snapshot->wall_ns = time_wall_ns();
    }
}

static uint64_t stale_after_ns(const struct remote_cluster *cluster)
{
    return 2 * cluster->plan.interval_ns + SECOND;
}

static size_t count_hosts(void *owner)
{
    const struct remote_cluster *cluster = owner;
    return cluster->plan.count;
}

static void read_host(struct remote_cluster *cluster, size_t index, struct cluster_host *host,
                      struct snapshot *snapshot)
{
    const struct remote_host *remote = &cluster->hosts[index];
    struct snapshot copy = { 0 };

    *host = (struct cluster_host){ .name = remote->name, .status = HOST_OK };
    pthread_mutex_lock(&cluster->lock);
    uint64_t silent_ns = time_monotonic_ns() - remote->received_ns;
    if (*remote->failure) {
        host->status = HOST_DOWN;
        FORMAT(host->reason, "%s", remote->failure);
    } else if (!remote->received_ns) {
        host->status = HOST_CONNECTING;
        FORMAT(host->reason, "waiting for its first sample");
    } else if (silent_ns > stale_after_ns(cluster)) {
        host->status = HOST_STALE;
        FORMAT(host->reason, "no sample for %.0f s", to_seconds(silent_ns));
    }
    if (snapshot)
        snapshot_copy(&copy, &remote->latest);
    pthread_mutex_unlock(&cluster->lock);
    if (!snapshot)
        return;
    snapshot_age(&copy, silent_ns);
    if (host->status != HOST_OK)
        set_connection_status(cluster, index, &copy, host->status, host->reason);
    snapshot_release(snapshot);
    *snapshot = copy;
}

static void analyze_latest(struct remote_cluster *cluster, uint64_t now_ns)
{
    struct snapshot *snapshots = allocate(cluster->plan.count, sizeof(*snapshots));

    for (size_t i = 0; i < cluster->plan.count; i++)
        read_host(cluster, i, &(struct cluster_host){ 0 }, &snapshots[i]);
    cluster_analysis_run(cluster->analysis, snapshots, cluster->plan.count, now_ns);
    cluster->analyzed_ns = now_ns;
    for (size_t i = 0; i < cluster->plan.count; i++)
        snapshot_release(&snapshots[i]);
    free(snapshots);
}

static void read_analyzed_host(void *owner, size_t index, struct cluster_host *host, struct snapshot *snapshot)
{
    struct remote_cluster *cluster = owner;
    uint64_t now_ns = time_monotonic_ns();

    read_host(cluster, index, host, snapshot);
    if (!snapshot)
        return;
    if (now_ns >= cluster->analyzed_ns + ANALYSIS_PERIOD)
        analyze_latest(cluster, now_ns);
    cluster_analysis_attach(cluster->analysis, snapshot);
}

static void choose_host(void *owner, size_t index)
{
    struct remote_cluster *cluster = owner;

    pthread_mutex_lock(&cluster->lock);
    cluster->chosen = index;
    pthread_mutex_unlock(&cluster->lock);
    eventfd_write(cluster->wake_fd, 1);
}

/* Connects, once. If `wanted` is empty, the hosts send their default tables. */
static void start(struct remote_cluster *cluster, table_set wanted, bool one_sample_each)
{
    size_t size = strlen(cluster->plan.command) + TABLE_COUNT * 32;
    const char *gap = " --tables ";
    pthread_t thread;

    if (cluster->started)
        return;
    wanted |= wanted & TABLE(JOB_PAIRS) ? TABLE(QPS) | TABLE(PORTS) | TABLE(GIDS) : 0;
    char *command = format_into(allocate(size, 1), size, "%s", cluster->plan.command);
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        size_t used = strlen(command);
        if (wanted & ~tables_flagged(TABLE_INTERNAL) & TABLE_BIT(table)) {
            format_into(command + used, size - used, "%s%s", gap, tables[table]->name);
            gap = ",";
        }
    }
    const struct hosts_plan *plan = &cluster->plan;
    cluster->launcher_fd = launcher_open(&(struct launch_plan){
        .shell = plan->shell, .hosts = plan->names, .count = plan->count, .command = command, .input = plan->input });
    free(command);
    /* QPs and other objects are the bulk of a sample, so decode them only on request. */
    for (enum resource_kind kind = 0; wanted && kind < RESOURCE_KIND_COUNT; kind++)
        cluster->unwanted |= TABLE_BIT(resource_tables[kind]) & ~wanted;
    cluster->started = true;
    cluster->one_sample_each = one_sample_each;
    thread_start(&thread, connection_loop_run, cluster);
    pthread_detach(thread);
}

static void demand(struct feed *feed, const struct demand *wanted)
{
    start(feed->owner, 0, false);
}

static void latest(struct feed *feed, struct snapshot *snapshot)
{
    struct remote_cluster *cluster = feed->owner;
    read_analyzed_host(cluster, cluster->chosen, &(struct cluster_host){ 0 }, snapshot);
}

static int watch(struct feed *feed, table_set watched)
{
    const struct remote_cluster *cluster = feed->owner;
    return cluster->wake_fd;
}

/*
 * Called with the lock held. Returns false if an endless export should go on without this host. The deadline counts
 * from its last login or sample, so many silent hosts delay a round no longer than one does.
 */
static bool await_sample(struct remote_cluster *cluster, const struct remote_host *remote)
{
    while (!remote->unread && !*remote->failure) {
        uint64_t now_ns = time_monotonic_ns(), active_ns = MAX(remote->login_ns, remote->received_ns);
        uint64_t until_ns = !cluster->plan.rounds && active_ns ? active_ns + stale_after_ns(cluster) : NEVER;
        if (now_ns > until_ns)
            return false;
        thread_wait(&cluster->changed, &cluster->lock, now_ns, until_ns);
    }
    return true;
}

/* `snapshot` must be empty. Returns whether the host had a new sample. */
static bool take_sample(struct remote_cluster *cluster, size_t index, struct snapshot *snapshot)
{
    struct remote_host *remote = &cluster->hosts[index];

    pthread_mutex_lock(&cluster->lock);
    bool is_late = !await_sample(cluster, remote), is_new = remote->unread;
    if (is_new)
        snapshot_copy(snapshot, &remote->latest);
    else if (!is_late)
        set_connection_status(cluster, index, snapshot, HOST_DOWN, remote->failure);
    remote->unread = false;
    if (cluster->one_sample_each)
        snapshot_release(&remote->latest);
    pthread_mutex_unlock(&cluster->lock);
    if (is_late)
        read_host(cluster, index, &(struct cluster_host){ 0 }, snapshot);
    return is_new;
}

/* The first host's findings depend on the last host's sample, so a whole round is read before any of it is given. */
static void take_round(struct hosts *hosts)
{
    struct remote_cluster *cluster = &hosts->cluster;

    /* Arriving samples pace the rounds. If the last round had none, sleep so as not to spin. */
    if (hosts->round_was_silent)
        poll(NULL, 0, (int)(cluster->plan.interval_ns / MILLISECOND));
    hosts->round_was_silent = true;
    for (size_t i = 0; i < cluster->plan.count; i++)
        hosts->round_was_silent &= !take_sample(cluster, i, &hosts->round[i]);
    cluster_analysis_run(cluster->analysis, hosts->round, cluster->plan.count, time_monotonic_ns());
}

static bool next(struct sample_stream *stream, const struct demand *wanted, bool more, struct snapshot *snapshot)
{
    struct hosts *hosts = stream->owner;
    struct remote_cluster *cluster = &hosts->cluster;
    struct remote_host *remote = &cluster->hosts[hosts->turn];

    start(cluster, wanted->live | wanted->background, cluster->plan.rounds == 1);
    if (!hosts->turn)
        take_round(hosts);
    snapshot_release(snapshot);
    *snapshot = hosts->round[hosts->turn];
    hosts->round[hosts->turn] = (struct snapshot){ 0 };
    hosts->turn = (hosts->turn + 1) % cluster->plan.count;
    cluster_analysis_attach(cluster->analysis, snapshot);
    pthread_mutex_lock(&cluster->lock);
    if (remote->exclude_warnings && cluster->plan.tells_of_typos)
        stream->note = FORMAT(hosts->note, "%s: %s", remote->name, remote->exclude_warnings);
    remote->exclude_warnings = NULL;
    pthread_mutex_unlock(&cluster->lock);
    return true;
}

struct hosts_feed *hosts_feed_open(const struct hosts_plan *plan)
{
    int epoll_fd = epoll_create1(EPOLL_CLOEXEC), wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    if (epoll_fd < 0 || wake_fd < 0)
        return NULL;
    struct hosts *hosts = NEW(struct hosts);
    struct remote_cluster *cluster = &hosts->cluster;
    *cluster = (struct remote_cluster){ .plan = *plan, .epoll_fd = epoll_fd, .wake_fd = wake_fd };
    cluster->hosts = allocate(plan->count, sizeof(*cluster->hosts));
    for (size_t i = 0; i < plan->count; i++)
        cluster->hosts[i].name = name_of(plan->names[i]);
    cluster->analysis = cluster_analysis_create(plan->thresholds);
    hosts->round = allocate(plan->count, sizeof(*hosts->round));
    pthread_mutex_init(&cluster->lock, NULL);
    thread_condition_init(&cluster->changed);
    FORMAT(hosts->title, "%zu host%s", plan->count, plan->count == 1 ? "" : "s");
    hosts->interface =
        (struct cluster){ .owner = cluster, .count = count_hosts, .host = read_analyzed_host, .choose = choose_host };
    hosts->interfaces = (struct hosts_feed){
        .feed = { .owner = cluster, .demand = demand, .latest = latest, .watch = watch },
        .stream = { .owner = hosts, .next = next, .title = hosts->title },
        .cluster = &hosts->interface,
    };
    return &hosts->interfaces;
}
