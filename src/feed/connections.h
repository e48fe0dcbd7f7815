/* The inside of a cluster: connections.c keeps every host connected, and hosts.c shows what they have sent. */
#pragma once

#include "base/pace.h"
#include "feed/hosts.h"
#include "feed/remote.h"

struct member {
    const char *name;

    /* The thread's own. */
    struct remote remote;
    struct backoff backoff;
    uint64_t deadline_ns; /* for its next sample */

    struct snapshot latest;
    uint64_t received_ns;
    bool unread;                      /* `next` has not given that sample yet */
    char failure[REMOTE_REASON_SIZE]; /* from a failure until the next sample */
};

struct cluster {
    struct hosts_plan plan;
    char *command;
    char input_path[REMOTE_INPUT_PATH_SIZE];
    int epoll_fd, wake_fd;
    struct member *members;

    pthread_mutex_t lock; /* guards the choice, and what members share */
    pthread_cond_t changed;
    size_t chosen;
};

/* The thread: its argument is the cluster. */
void *connections_run(void *argument);
