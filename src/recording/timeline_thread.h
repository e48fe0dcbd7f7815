/* A timeline's state, for the feeds that own one. timeline.c queues requests, and timeline_thread.c runs them. */
#pragma once

#include "base/hash_map.h"
#include "feed/feed.h"
#include "recording/seek.h"
#include "recording/timeline.h"

#include <pthread.h>

struct timeline_request {
    enum { MOVE_NONE, MOVE_TO_TIME, MOVE_TO_NEXT_EVENT, MOVE_TO_PREVIOUS_EVENT } move;
    uint64_t time_ns;
    int steps;                /* after the move */
    table_set history_tables; /* 0 for no new request */
    uint64_t history_span_ns;
};

struct timeline {
    /* The feed sets these before timeline_start. After that, only the timeline's thread uses the seeker's index. */
    struct seeker seeker;
    int wake_fd;
    struct feed *present; /* the live feed of a rewind; otherwise NULL */
    const char *followed; /* the path of a recording that is still being written */
    char permanent_note[160];
    bool has_many_hosts;

    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t wake;
    struct timeline_request request;
    unsigned request_count; /* counts requests, so that the thread can tell that a newer one has come */
    struct timeline_state state;
    struct round shown;
    LIST(const char *) hosts; /* with many hosts: all that have been seen, in that order */
    struct map hosts_by_name;
    size_t chosen_host;
    uint64_t shown_at_ns;        /* when it was read, on the monotonic clock */
    uint64_t position;           /* the file offset of the sample in `shown` */
    struct sample_position edge; /* the last sample; its number is not known */
    LIST(struct snapshot) history;
    size_t history_taken, history_bytes;
};

/* Plays from `from_ns`. If that is 0 and new samples keep coming, it starts live. */
void timeline_start(struct timeline *timeline, uint64_t from_ns);
/* Implements the feed's `latest`. */
void timeline_latest(struct timeline *timeline, struct snapshot *snapshot);
/* A feed that writes the recording itself calls this after each sample. */
void timeline_grew(struct timeline *timeline, uint64_t earliest_ns, uint64_t latest_ns,
                   const struct sample_position *last);

/* With many hosts, the same for any one of them. */
void timeline_host(struct timeline *timeline, size_t index, struct snapshot *snapshot);

void *timeline_thread_run(void *argument);

/* These need the lock, once the timeline has started. */
void timeline_add_hosts(struct timeline *timeline, const struct round *round);
/* Returns NULL if the round lacks that host. Without many hosts, it returns the round's first. */
const struct snapshot *timeline_find_host(const struct timeline *timeline, const struct round *round, size_t index);
void timeline_drop_history(struct timeline *timeline);
