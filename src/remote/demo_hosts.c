#include "remote/demo_hosts.h"

#include "analysis/cluster/cluster_analysis.h"
#include "base/clock.h"
#include "base/fatal.h"
#include "base/thread.h"
#include "sim/sim.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

/* The hosts are watched from this long before the fault. */
static const double LEAD_S = 12;

struct demo_hosts {
    struct hosts_feed interfaces;
    struct cluster interface;
    char title[32];
    struct job_plan plan;
    struct demo_job *job;
    struct cluster_analysis *analysis;
    uint64_t interval_ns, opened_ns;
    double opened_s; /* the job's time when it was opened */
    size_t first_shown, shown_count;
    int wake_fd;

    /* Only the thread that reads the feed or the stream uses these. */
    struct snapshot *latest; /* of every host, without the findings that compare them */
    double sampled_s;
    size_t chosen, turn;
    bool is_ticking, has_given_round;
};

bool demo_has_hosts(const char *spec)
{
    return spec && sim_job_plan(spec, &(struct job_plan){ 0 }, &(double){ 0 }, &(bool){ 0 });
}

static void sample(struct demo_hosts *demo, double seconds, double interval_s)
{
    demo->sampled_s = seconds;
    demo_job_sample(demo->job, seconds, interval_s, demo->latest);
    cluster_analysis_run(demo->analysis, demo->latest, demo->plan.hosts, (uint64_t)(seconds * (double)SECOND));
}

/* Takes the sample that is due, if any. Returns the seconds until the next. */
static double catch_up(struct demo_hosts *demo)
{
    double interval_s = to_seconds(demo->interval_ns);
    double now_s = demo->opened_s + to_seconds(time_monotonic_ns() - demo->opened_ns);
    double missed = floor((now_s - demo->sampled_s) / interval_s);

    if (missed >= 1)
        sample(demo, demo->sampled_s + missed * interval_s, interval_s);
    return demo->sampled_s + interval_s - now_s;
}

static void copy_host(struct demo_hosts *demo, size_t index, struct snapshot *snapshot)
{
    snapshot_copy(snapshot, &demo->latest[demo->first_shown + index]);
    cluster_analysis_attach(demo->analysis, snapshot);
}

static size_t count_hosts(void *owner)
{
    const struct demo_hosts *demo = owner;
    return demo->shown_count;
}

static void read_host(void *owner, size_t index, struct cluster_host *host, struct snapshot *snapshot)
{
    struct demo_hosts *demo = owner;

    *host = (struct cluster_host){ .name = demo->latest[demo->first_shown + index].host, .status = HOST_OK };
    if (!snapshot)
        return;
    if (demo->is_ticking)
        catch_up(demo);
    copy_host(demo, index, snapshot);
}

static void choose_host(void *owner, size_t index)
{
    struct demo_hosts *demo = owner;

    demo->chosen = index;
    eventfd_write(demo->wake_fd, 1);
}

static _Noreturn void *wake_watcher(void *argument)
{
    const struct demo_hosts *demo = argument;

    for (;;) {
        uint64_t left_ns = demo->interval_ns - (time_monotonic_ns() - demo->opened_ns) % demo->interval_ns;
        poll(NULL, 0, (int)(left_ns / MILLISECOND) + 1);
        eventfd_write(demo->wake_fd, 1);
    }
}

static void demand(struct feed *feed, const struct demand *wanted)
{
    struct demo_hosts *demo = feed->owner;

    if (!demo->is_ticking)
        thread_start(&(pthread_t){ 0 }, wake_watcher, demo);
    demo->is_ticking = true;
}

static void latest(struct feed *feed, struct snapshot *snapshot)
{
    struct demo_hosts *demo = feed->owner;
    read_host(demo, demo->chosen, &(struct cluster_host){ 0 }, snapshot);
}

static int watch(struct feed *feed, table_set watched)
{
    const struct demo_hosts *demo = feed->owner;
    return demo->wake_fd;
}

static bool next(struct sample_stream *stream, const struct demand *wanted, bool more, struct snapshot *snapshot)
{
    struct demo_hosts *demo = stream->owner;

    for (double given_s = demo->sampled_s; !demo->turn && demo->has_given_round && demo->sampled_s == given_s;) {
        double left_s = catch_up(demo);
        if (demo->sampled_s == given_s)
            poll(NULL, 0, (int)(left_s * 1000) + 1);
    }
    demo->has_given_round = true;
    copy_host(demo, demo->turn, snapshot);
    demo->turn = (demo->turn + 1) % demo->shown_count;
    return true;
}

struct hosts_feed *demo_hosts_open(const char *spec, const struct hosts_plan *plan, bool only_faulty_host)
{
    struct demo_hosts *demo = NEW(struct demo_hosts);
    char error[200];
    struct sim *fabric = sim_create(spec, error, sizeof(error));
    bool has_addresses;

    if (!fabric)
        fatal("--demo: %s", error);
    sim_job_plan(spec, &demo->plan, &demo->opened_s, &has_addresses);
    demo->job = demo_job_create(&demo->plan, fabric, has_addresses,
                                time_wall_ns() - (uint64_t)((demo->opened_s + 1) * (double)SECOND));
    sim_destroy(fabric);
    demo->analysis = cluster_analysis_create(plan->thresholds);
    demo->latest = allocate(demo->plan.hosts, sizeof(*demo->latest));
    /* A long silence needs few samples. */
    for (double seconds = demo->plan.fault_s - LEAD_S; seconds < demo->opened_s;) {
        double interval_s = demo->plan.fault != JOB_RANK_SLOW && seconds > demo->plan.fault_s + LEAD_S ? 10 : 1;
        sample(demo, seconds, interval_s);
        seconds += interval_s;
    }
    sample(demo, demo->opened_s, 1);
    demo->opened_ns = time_monotonic_ns();
    demo->interval_ns = MAX(plan->interval_ns, 10 * MILLISECOND);
    demo->first_shown = only_faulty_host ? demo->plan.fault_host : 0;
    demo->shown_count = only_faulty_host ? 1 : demo->plan.hosts;
    demo->chosen = demo->plan.fault_host - demo->first_shown;
    demo->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (demo->wake_fd < 0)
        fatal("cannot make an eventfd: %s", strerror(errno));
    FORMAT(demo->title, "%zu host%s", demo->shown_count, demo->shown_count == 1 ? "" : "s");
    demo->interface = (struct cluster){ .owner = demo, .count = count_hosts, .host = read_host, .choose = choose_host };
    demo->interfaces = (struct hosts_feed){
        .feed = { .owner = demo, .demand = demand, .latest = latest, .watch = watch },
        .stream = { .owner = demo, .next = next, .title = demo->title },
        .cluster = &demo->interface,
    };
    return &demo->interfaces;
}
