#include "remote/connection_loop.h"

#include "base/fatal.h"
#include "base/text.h"
#include "model/finding_rows.h"
#include "model/snapshot.h"
#include "model/time_parse.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

/* Logins are spread out, so as not to overload jump hosts and directory servers. */
enum { LOGINS_PER_TICK = 16, EVENTS_AT_ONCE = 64 };
/* An epoll event's data is this, or else twice the host's index, plus one for its standard error. */
#define LAUNCHER_EVENT UINT64_MAX
#define TICK (50 * MILLISECOND)
#define REDRAW_PERIOD (500 * MILLISECOND)
#define LONGEST_BACKOFF (30 * SECOND)

/* The first sample takes an interval, plus up to the host's whole --timeout. */
static uint64_t sample_timeout_ns(const struct remote_cluster *cluster)
{
    return 2 * cluster->plan.interval_ns + cluster->plan.timeout_ns + SECOND;
}

/* Unlocks, and wakes those who wait. Only the chosen host redraws the screen at once; others wait for REDRAW_PERIOD. */
static void end_change(struct remote_cluster *cluster, const struct remote_host *remote)
{
    bool shown = remote == &cluster->hosts[cluster->chosen];

    pthread_cond_signal(&cluster->changed);
    pthread_mutex_unlock(&cluster->lock);
    if (shown)
        eventfd_write(cluster->wake_fd, 1);
}

static void mark_down(struct remote_cluster *cluster, struct remote_host *remote, const char *reason)
{
    backoff_fail(&remote->backoff, time_monotonic_ns(), LONGEST_BACKOFF);
    pthread_mutex_lock(&cluster->lock);
    FORMAT(remote->failure, "%s", reason);
    end_change(cluster, remote);
}

static void stop_shell(struct remote_cluster *cluster, struct remote_host *remote)
{
    if (launcher_stop(cluster->launcher_fd, (size_t)(remote - cluster->hosts)))
        remote->state = CONNECTION_STOPPING;
}

static void disconnect(struct remote_cluster *cluster, struct remote_host *remote)
{
    connection_close(&remote->connection);
    remote->state = CONNECTION_CLOSED;
    remote->awaits_exit_status = false;
    stop_shell(cluster, remote);
}

/* If `problem` is NULL, the shell's last message or exit status becomes the reason. */
static void fail(struct remote_cluster *cluster, struct remote_host *remote, const char *problem)
{
    disconnect(cluster, remote);
    remote->awaits_exit_status = !problem;
    if (problem)
        mark_down(cluster, remote, problem);
}

static void read_launcher(struct remote_cluster *cluster)
{
    char reason[CONNECTION_REASON_SIZE];

    for (struct shell_exit end; launcher_receive(cluster->launcher_fd, &end);) {
        struct remote_host *remote = &cluster->hosts[end.host];
        remote->state = CONNECTION_NONE;
        if (remote->awaits_exit_status)
            mark_down(cluster, remote, connection_exit_reason(&remote->connection, &end, reason));
    }
}

static void deliver(struct remote_cluster *cluster, struct remote_host *remote)
{
    struct snapshot fresh = { 0 };
    uint64_t now_ns = time_monotonic_ns();

    snapshot_copy(&fresh, &remote->connection.decoder.snapshot);
    fresh.host = remote->name;
    findings_set_host(&fresh);
    remote->backoff = (struct backoff){ 0 };
    remote->deadline_ns = now_ns + sample_timeout_ns(cluster);
    /* Its warnings come before its first sample, but on another pipe, so they may not have been read yet. */
    if (!remote->received_ns)
        connection_read_stderr(&remote->connection);
    const char *warnings = *remote->connection.exclude_warnings ? name_of(remote->connection.exclude_warnings) : NULL;
    *remote->connection.last_line = *remote->connection.exclude_warnings = '\0';
    pthread_mutex_lock(&cluster->lock);
    remote->exclude_warnings = warnings ? warnings : remote->exclude_warnings;
    struct snapshot old = remote->latest;
    remote->latest = fresh;
    remote->received_ns = now_ns;
    remote->unread = true;
    *remote->failure = '\0';
    end_change(cluster, remote);
    snapshot_release(&old);
}

static void receive(struct remote_cluster *cluster, struct remote_host *remote)
{
    struct decoder *decoder = &remote->connection.decoder;
    ssize_t got = decoder_read(decoder, remote->connection.out_fd);
    char problem[CONNECTION_REASON_SIZE];
    enum decoder_step step;

    while ((step = decoder_next(decoder)) == DECODER_SAMPLE) {
        deliver(cluster, remote);
        if (cluster->one_sample_each) {
            remote->backoff.retry_ns = NEVER;
            disconnect(cluster, remote);
            return;
        }
    }
    if (step != DECODER_NEEDS_INPUT)
        fail(cluster, remote, FORMAT(problem, "its output is refused: %s", decoder->problem));
    else if (!got || (got < 0 && errno != EAGAIN))
        fail(cluster, remote, NULL);
}

static void watch_fd(struct remote_cluster *cluster, int fd, uint64_t data)
{
    if (epoll_ctl(cluster->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN, .data.u64 = data }))
        fatal("cannot watch the connections to the hosts: %s", strerror(errno));
}

/* Returns false if the launcher is busy. */
static bool connect_host(struct remote_cluster *cluster, size_t index, uint64_t now_ns)
{
    struct remote_host *remote = &cluster->hosts[index];
    int error = connection_open(&remote->connection, cluster->launcher_fd, index);

    if (error && error != -EAGAIN)
        mark_down(cluster, remote, strerror(-error));
    if (error)
        return error != -EAGAIN;
    watch_fd(cluster, remote->connection.out_fd, 2 * index);
    watch_fd(cluster, remote->connection.error_fd, 2 * index + 1);
    remote->connection.decoder.unwanted = cluster->unwanted;
    remote->state = CONNECTION_OPEN;
    remote->deadline_ns = now_ns + sample_timeout_ns(cluster);
    pthread_mutex_lock(&cluster->lock);
    remote->login_ns = now_ns;
    end_change(cluster, remote);
    return true;
}

/* Times out silent hosts and starts logins. `*turn` rotates, so that failing hosts cannot starve the later ones. */
static void check_connections(struct remote_cluster *cluster, uint64_t now_ns, size_t *turn)
{
    char problem[CONNECTION_REASON_SIZE];

    for (size_t i = 0, start = *turn, logins = 0; i < cluster->plan.count; i++) {
        size_t index = (start + i) % cluster->plan.count;
        struct remote_host *remote = &cluster->hosts[index];
        if (remote->state == CONNECTION_OPEN && now_ns > remote->deadline_ns) {
            /* If this process was stopped or short of CPU, samples may be waiting in the pipe. */
            receive(cluster, remote);
            if (remote->state == CONNECTION_OPEN && now_ns > remote->deadline_ns)
                fail(cluster, remote, FORMAT(problem, "no sample for %.0f s", to_seconds(sample_timeout_ns(cluster))));
        } else if (remote->state == CONNECTION_CLOSED) {
            stop_shell(cluster, remote);
        } else if (remote->state == CONNECTION_NONE && logins < LOGINS_PER_TICK &&
                   backoff_allows(&remote->backoff, now_ns)) {
            bool taken = connect_host(cluster, index, now_ns);
            logins = taken ? logins + 1 : LOGINS_PER_TICK;
            *turn = index + taken;
        }
    }
}

static void handle_event(struct remote_cluster *cluster, uint64_t data)
{
    if (data == LAUNCHER_EVENT) {
        read_launcher(cluster);
        return;
    }
    struct remote_host *remote = &cluster->hosts[data / 2];
    if (remote->state == CONNECTION_OPEN && data % 2 == 0)
        receive(cluster, remote);
    else if (remote->state == CONNECTION_OPEN && !connection_read_stderr(&remote->connection))
        epoll_ctl(cluster->epoll_fd, EPOLL_CTL_DEL, remote->connection.error_fd, NULL);
}

void *connection_loop_run(void *argument)
{
    struct remote_cluster *cluster = argument;
    struct epoll_event events[EVENTS_AT_ONCE];
    uint64_t checked_ns = 0, drawn_ns = 0;
    size_t turn = 0;

    watch_fd(cluster, cluster->launcher_fd, LAUNCHER_EVENT);
    for (;;) {
        uint64_t now_ns = time_monotonic_ns();
        if (period_due(checked_ns, TICK, now_ns))
            check_connections(cluster, checked_ns = now_ns, &turn);
        if (period_due(drawn_ns, REDRAW_PERIOD, now_ns)) {
            eventfd_write(cluster->wake_fd, 1);
            drawn_ns = now_ns;
        }
        int count = epoll_wait(cluster->epoll_fd, events, EVENTS_AT_ONCE, TICK / MILLISECOND);
        for (int i = 0; i < count; i++)
            handle_event(cluster, events[i].data.u64);
    }
    return NULL;
}
