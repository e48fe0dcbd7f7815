/* The hosts behind a feed that has several, live or replayed. One thread makes all the calls, and none of them waits.
 */
#pragma once

#include "model/host_rows.h"
#include "model/snapshot.h"

struct cluster_host {
    const char *name;
    /* CONNECTING lasts until the first sample or failure. STALE is connected but late. DOWN is being retried. */
    enum host_status { HOST_CONNECTING, HOST_OK, HOST_STALE, HOST_DOWN } status;
    char reason[200]; /* empty if it is OK */
};

/* A feed fills this in. Its users call the functions below. */
struct cluster {
    void *owner;
    size_t (*count)(void *owner);
    void (*host)(void *owner, size_t index, struct cluster_host *host, struct snapshot *snapshot);
    void (*choose)(void *owner, size_t index);
};

/* In a replay, it grows when a sample brings a new host. */
size_t cluster_count(const struct cluster *cluster);
/*
 * Describes one host, and replaces `snapshot` with its latest unless that is NULL. A host that is late or down has
 * stale rows, and one that never answered has only `sources`.
 */
void cluster_host(struct cluster *cluster, size_t index, struct cluster_host *host, struct snapshot *snapshot);
/* Sets the host that the feed's `latest` returns. At first that is host 0. */
void cluster_choose(struct cluster *cluster, size_t index);

/* Replaces the `sources` of a host that is late or down with one row, named "connection", and returns that row. */
struct source_row *cluster_set_connection(struct snapshot *snapshot, enum host_status status, const char *reason);
/* Describes the host of a snapshot by that row. It is OK if there is none. */
void cluster_describe(const struct snapshot *snapshot, struct cluster_host *host);
/* Returns why the snapshot's host cannot be reached, or NULL if it can. */
const char *cluster_failure(const struct snapshot *snapshot);
