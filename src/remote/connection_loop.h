/* The inside of a cluster: connections.c keeps every host connected, and hosts.c shows what they have sent. */
#pragma once

#include "base/backoff.h"
#include "base/thread.h"
#include "remote/connection.h"
#include "remote/hosts_feed.h"

struct remote_host {
    const char *name;

    /* The thread's own. */
    /* The launcher has yet to be told of a CLOSED connection, and has yet to answer for a STOPPING one. */
    enum connection_state { CONNECTION_NONE, CONNECTION_OPEN, CONNECTION_CLOSED, CONNECTION_STOPPING } state;
    bool awaits_exit_status; /* the reason for the failure will come with that answer */
    struct connection connection;
    struct backoff backoff;
    uint64_t deadline_ns; /* for its next sample */

    struct snapshot latest;
    uint64_t login_ns, received_ns;
    const char *exclude_warnings;         /* the host's warnings, until `next` has told of them */
    bool unread;                          /* `next` has not given that sample yet */
    char failure[CONNECTION_REASON_SIZE]; /* from a failure until the next sample */
};

struct remote_cluster {
    struct hosts_plan plan;
    bool started;
    table_set unwanted;   /* not decoded, even if a host sends them */
    bool one_sample_each; /* so a host's connection ends with its first */
    int epoll_fd, wake_fd, launcher_fd;
    struct remote_host *hosts;

    /* Only for the thread that reads the feed. */
    struct cluster_analysis *analysis;
    uint64_t analyzed_ns;

    pthread_mutex_t lock; /* guards the choice, and what members share */
    pthread_cond_t changed;
    size_t chosen;
};

/* The thread: its argument is the cluster. */
void *connection_loop_run(void *argument);
