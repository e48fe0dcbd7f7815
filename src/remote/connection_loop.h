/* The state of --hosts. connection_loop.c keeps every host connected, and hosts_feed.c returns what they have sent. */
#pragma once

#include "base/backoff.h"
#include "base/thread.h"
#include "remote/connection.h"
#include "remote/hosts_feed.h"

struct remote_host {
    const char *name;

    /* Only the connection thread uses these. */
    /* CLOSED: the launcher must still be asked to stop the shell. STOPPING: it has not yet answered. */
    enum connection_state { CONNECTION_NONE, CONNECTION_OPEN, CONNECTION_CLOSED, CONNECTION_STOPPING } state;
    bool awaits_exit_status; /* the launcher's answer will explain the failure */
    struct connection connection;
    struct backoff backoff;
    uint64_t deadline_ns; /* for its next sample */

    struct snapshot latest;
    uint64_t login_ns, received_ns;
    const char *exclude_warnings;         /* until `next` has passed them on */
    bool unread;                          /* `next` has not returned `latest` yet */
    char failure[CONNECTION_REASON_SIZE]; /* from a failure until the next sample */
};

struct remote_cluster {
    struct hosts_plan plan;
    bool started;
    table_set unwanted;   /* not decoded, even if a host sends them */
    bool one_sample_each; /* close each connection after its first sample */
    int epoll_fd, wake_fd, launcher_fd;
    struct remote_host *hosts;

    /* Only for the thread that reads the feed. */
    struct cluster_analysis *analysis;
    uint64_t analyzed_ns;

    pthread_mutex_t lock; /* guards `chosen`, and each host's members from `latest` on */
    pthread_cond_t changed;
    size_t chosen;
};

/* The connection thread. Its argument is the struct remote_cluster. */
void *connection_loop_run(void *argument);
