#include "remote/connection_loop.h"

#include "base/fatal.h"
#include "base/text.h"
#include "base/time_parse.h"
#include "model/snapshot.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

/* Logins are spread out, for the sake of jump hosts and directory servers. */
enum { LOGINS_A_TICK = 16, EVENTS_AT_ONCE = 64 };
/* An event's data is this, or else twice the member's index, plus one for its standard error. */
#define LAUNCHER_EVENT UINT64_MAX
#define TICK (50 * MILLISECOND)
#define REDRAW_PERIOD (500 * MILLISECOND)
#define LONGEST_BACKOFF (30 * SECOND)

/* The first sample takes an interval, and may take the remote's whole time-out on top. */
static uint64_t patience_ns(const struct cluster *cluster)
{
    return 2 * cluster->plan.interval_ns + cluster->plan.timeout_ns + SECOND;
}

/* Drops the lock, and tells those who wait. The screen hears of the hosts that it does not show in batches. */
static void end_change(struct cluster *cluster, const struct member *member)
{
    bool shown = member == &cluster->members[cluster->chosen];

    pthread_cond_signal(&cluster->changed);
    pthread_mutex_unlock(&cluster->lock);
    if (shown)
        eventfd_write(cluster->wake_fd, 1);
}

static void mark_down(struct cluster *cluster, struct member *member, const char *reason)
{
    backoff_fail(&member->backoff, time_monotonic_ns(), LONGEST_BACKOFF);
    pthread_mutex_lock(&cluster->lock);
    FORMAT(member->failure, "%s", reason);
    end_change(cluster, member);
}

static void stop_shell(struct cluster *cluster, struct member *member)
{
    if (launcher_stop(cluster->launcher_fd, (size_t)(member - cluster->members)))
        member->state = CONNECTION_STOPPING;
}

static void disconnect(struct cluster *cluster, struct member *member)
{
    remote_close(&member->remote);
    member->state = CONNECTION_CLOSED;
    member->awaits_account = false;
    stop_shell(cluster, member);
}

/* With no `problem`, the shell's own account is the reason. */
static void fail(struct cluster *cluster, struct member *member, const char *problem)
{
    disconnect(cluster, member);
    member->awaits_account = !problem;
    if (problem)
        mark_down(cluster, member, problem);
}

static void hear_launcher(struct cluster *cluster)
{
    char reason[REMOTE_REASON_SIZE];

    for (struct shell_end end; launcher_receive(cluster->launcher_fd, &end);) {
        struct member *member = &cluster->members[end.host];
        member->state = CONNECTION_NONE;
        if (member->awaits_account)
            mark_down(cluster, member, remote_account(&member->remote, &end, reason));
    }
}

static void deliver(struct cluster *cluster, struct member *member)
{
    struct snapshot fresh = { 0 };
    uint64_t now_ns = time_monotonic_ns();

    snapshot_copy(&fresh, &member->remote.decoder.snapshot);
    fresh.host = member->name;
    member->backoff = (struct backoff){ 0 };
    member->deadline_ns = now_ns + patience_ns(cluster);
    /* It warns before its first sample, but down another pipe. */
    if (!member->received_ns)
        remote_hear(&member->remote);
    const char *typos = *member->remote.typos ? name_of(member->remote.typos) : NULL;
    *member->remote.said = *member->remote.typos = '\0';
    pthread_mutex_lock(&cluster->lock);
    member->typos = typos ? typos : member->typos;
    struct snapshot old = member->latest;
    member->latest = fresh;
    member->received_ns = now_ns;
    member->unread = true;
    *member->failure = '\0';
    end_change(cluster, member);
    snapshot_release(&old);
}

static void receive(struct cluster *cluster, struct member *member)
{
    struct decoder *decoder = &member->remote.decoder;
    ssize_t got = decoder_read(decoder, member->remote.out_fd);
    char problem[REMOTE_REASON_SIZE];
    enum decoder_step step;

    while ((step = decoder_next(decoder)) == DECODER_SAMPLE) {
        deliver(cluster, member);
        if (cluster->one_sample_each) {
            member->backoff.retry_ns = NEVER;
            disconnect(cluster, member);
            return;
        }
    }
    if (step != DECODER_NEEDS_INPUT)
        fail(cluster, member, FORMAT(problem, "its output is refused: %s", decoder->problem));
    else if (!got || (got < 0 && errno != EAGAIN))
        fail(cluster, member, NULL);
}

static void watch_fd(struct cluster *cluster, int fd, uint64_t data)
{
    if (epoll_ctl(cluster->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN, .data.u64 = data }))
        fatal("cannot watch the connections to the hosts: %s", strerror(errno));
}

/* False if the launcher is busy. */
static bool connect_member(struct cluster *cluster, size_t index, uint64_t now_ns)
{
    struct member *member = &cluster->members[index];
    int error = remote_open(&member->remote, cluster->launcher_fd, index);

    if (error && error != -EAGAIN)
        mark_down(cluster, member, strerror(-error));
    if (error)
        return error != -EAGAIN;
    watch_fd(cluster, member->remote.out_fd, 2 * index);
    watch_fd(cluster, member->remote.error_fd, 2 * index + 1);
    member->remote.decoder.unwanted = cluster->unwanted;
    member->state = CONNECTION_OPEN;
    member->deadline_ns = now_ns + patience_ns(cluster);
    pthread_mutex_lock(&cluster->lock);
    member->login_ns = now_ns;
    end_change(cluster, member);
    return true;
}

/* `*turn` goes round, so that hosts which keep failing cannot keep later ones from their first try. */
static void tend(struct cluster *cluster, uint64_t now_ns, size_t *turn)
{
    char problem[REMOTE_REASON_SIZE];

    for (size_t i = 0, start = *turn, logins = 0; i < cluster->plan.count; i++) {
        size_t index = (start + i) % cluster->plan.count;
        struct member *member = &cluster->members[index];
        if (member->state == CONNECTION_OPEN && now_ns > member->deadline_ns) {
            /* If we were stopped or starved ourselves, its samples may be waiting in the pipe. */
            receive(cluster, member);
            if (member->state == CONNECTION_OPEN && now_ns > member->deadline_ns)
                fail(cluster, member, FORMAT(problem, "no sample for %.0f s", to_seconds(patience_ns(cluster))));
        } else if (member->state == CONNECTION_CLOSED) {
            stop_shell(cluster, member);
        } else if (member->state == CONNECTION_NONE && logins < LOGINS_A_TICK &&
                   backoff_allows(&member->backoff, now_ns)) {
            bool taken = connect_member(cluster, index, now_ns);
            logins = taken ? logins + 1 : LOGINS_A_TICK;
            *turn = index + taken;
        }
    }
}

static void handle_event(struct cluster *cluster, uint64_t data)
{
    if (data == LAUNCHER_EVENT) {
        hear_launcher(cluster);
        return;
    }
    struct member *member = &cluster->members[data / 2];
    if (member->state == CONNECTION_OPEN && data % 2 == 0)
        receive(cluster, member);
    else if (member->state == CONNECTION_OPEN && !remote_hear(&member->remote))
        epoll_ctl(cluster->epoll_fd, EPOLL_CTL_DEL, member->remote.error_fd, NULL);
}

void *connections_run(void *argument)
{
    struct cluster *cluster = argument;
    struct epoll_event events[EVENTS_AT_ONCE];
    uint64_t tended_ns = 0, drawn_ns = 0;
    size_t turn = 0;

    watch_fd(cluster, cluster->launcher_fd, LAUNCHER_EVENT);
    for (;;) {
        uint64_t now_ns = time_monotonic_ns();
        if (period_due(tended_ns, TICK, now_ns))
            tend(cluster, tended_ns = now_ns, &turn);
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
