/* The hosts of a feed that watches several. No call waits. The eventfd fires for others' samples twice a second. */
#pragma once

#include "model/snapshot.h"

struct cluster;

struct cluster_host {
    const char *name;
    /* CONNECTING until the first sample or failure. STALE is connected but late. DOWN is tried again. */
    enum host_status { HOST_CONNECTING, HOST_OK, HOST_STALE, HOST_DOWN } status;
    char reason[200]; /* unless it is OK */
};

size_t cluster_count(const struct cluster *cluster);
/*
 * Describes one host, and replaces the snapshot, unless that is NULL, with its latest. Those of a host that is late
 * or down are stale rows; one that never answered has only `sources`.
 */
void cluster_host(struct cluster *cluster, size_t index, struct cluster_host *host, struct snapshot *snapshot);
/* The host that the feed's `latest` shows; at first, 0. */
void cluster_choose(struct cluster *cluster, size_t index);
size_t cluster_chosen(const struct cluster *cluster);

/* For a snapshot from such a feed: why its host cannot be reached, or NULL if it can. */
const char *cluster_failure(const struct snapshot *snapshot);
