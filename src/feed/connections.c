#include "feed/connections.h"

#include "export/snapshots.h"
#include "export/times.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

/* Logins are spread out, for the sake of jump hosts and directory servers. */
enum { LOGINS_A_TICK = 16, EVENTS_AT_ONCE = 64 };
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

/* With no `problem`, the remote's own account is the reason. */
static void fail(struct cluster *cluster, struct member *member, const char *problem)
{
    char reason[REMOTE_REASON_SIZE] = "", account[REMOTE_REASON_SIZE] = "";

    FORMAT(reason, "%s", problem ? problem : "");
    if (member->remote.pid) {
        /* Closing is not enough while a child that has yet to exec holds copies. */
        epoll_ctl(cluster->epoll_fd, EPOLL_CTL_DEL, member->remote.out_fd, NULL);
        epoll_ctl(cluster->epoll_fd, EPOLL_CTL_DEL, member->remote.error_fd, NULL);
        remote_close(&member->remote, account);
    }
    backoff_fail(&member->backoff, time_monotonic_ns(), LONGEST_BACKOFF);
    pthread_mutex_lock(&cluster->lock);
    FORMAT(member->failure, "%s", problem ? reason : account);
    end_change(cluster, member);
}

static void deliver(struct cluster *cluster, struct member *member)
{
    struct snapshot fresh = { 0 };
    uint64_t now_ns = time_monotonic_ns();

    snapshot_copy(&fresh, &member->remote.playback.snapshot);
    fresh.host = member->name;
    member->backoff = (struct backoff){ 0 };
    member->deadline_ns = now_ns + patience_ns(cluster);
    *member->remote.said = '\0';
    pthread_mutex_lock(&cluster->lock);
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
    struct playback *playback = &member->remote.playback;
    ssize_t got = playback_read(playback, member->remote.out_fd);
    char problem[REMOTE_REASON_SIZE];
    enum playback_step step;

    while ((step = playback_next(playback)) == PLAYBACK_SAMPLE)
        deliver(cluster, member);
    if (step != PLAYBACK_HUNGRY)
        fail(cluster, member, FORMAT(problem, "its output is refused: %s", playback->problem));
    else if (!got || (got < 0 && errno != EAGAIN))
        fail(cluster, member, NULL);
}

/* An event's data is twice the member's index, plus one for its standard error. */
static void connect_member(struct cluster *cluster, size_t index, uint64_t now_ns)
{
    struct member *member = &cluster->members[index];
    int error = remote_open(&member->remote, cluster->plan.shell, member->name, cluster->command, cluster->input_path);

    for (int is_error = 0; !error && is_error < 2; is_error++) {
        struct epoll_event event = { .events = EPOLLIN, .data.u64 = 2 * index + (size_t)is_error };
        if (epoll_ctl(cluster->epoll_fd, EPOLL_CTL_ADD, is_error ? member->remote.error_fd : member->remote.out_fd,
                      &event))
            error = -errno;
    }
    member->deadline_ns = now_ns + patience_ns(cluster);
    if (error)
        fail(cluster, member, strerror(-error));
}

/* `*turn` goes round, so that hosts which keep failing cannot keep later ones from their first try. */
static void tend(struct cluster *cluster, uint64_t now_ns, size_t *turn)
{
    char problem[REMOTE_REASON_SIZE];

    for (size_t i = 0, start = *turn, logins = 0; i < cluster->plan.count; i++) {
        size_t index = (start + i) % cluster->plan.count;
        struct member *member = &cluster->members[index];
        if (member->remote.pid && now_ns > member->deadline_ns) {
            fail(cluster, member, FORMAT(problem, "no sample for %.0f s", to_seconds(patience_ns(cluster))));
        } else if (!member->remote.pid && logins < LOGINS_A_TICK && backoff_allows(&member->backoff, now_ns)) {
            connect_member(cluster, index, now_ns);
            logins++;
            *turn = index + 1;
        }
    }
}

void *connections_run(void *argument)
{
    struct cluster *cluster = argument;
    struct epoll_event events[EVENTS_AT_ONCE];
    uint64_t tended_ns = 0, drawn_ns = 0;
    size_t turn = 0;

    for (;;) {
        uint64_t now_ns = time_monotonic_ns();
        if (pace_due(tended_ns, TICK, now_ns))
            tend(cluster, tended_ns = now_ns, &turn);
        if (pace_due(drawn_ns, REDRAW_PERIOD, now_ns)) {
            eventfd_write(cluster->wake_fd, 1);
            drawn_ns = now_ns;
        }
        int count = epoll_wait(cluster->epoll_fd, events, EVENTS_AT_ONCE, TICK / MILLISECOND);
        for (int i = 0; i < count; i++) {
            struct member *member = &cluster->members[events[i].data.u64 / 2];
            if (member->remote.pid && events[i].data.u64 % 2 == 0)
                receive(cluster, member);
            else if (member->remote.pid && !remote_hear(&member->remote))
                epoll_ctl(cluster->epoll_fd, EPOLL_CTL_DEL, member->remote.error_fd, NULL);
        }
    }
    return NULL;
}
