/*
 * The stage of analysis that compares hosts. Each of its findings names one host and is attached to that host's
 * snapshot, so exports, recordings, episodes and views carry it like any other. No I/O; one thread at a time.
 */
#pragma once

#include "analysis/thresholds.h"

struct cluster_analysis;

/* `thresholds` must outlive it. */
struct cluster_analysis *cluster_analysis_create(const struct thresholds *thresholds);
void cluster_analysis_destroy(struct cluster_analysis *cluster);

/*
 * Runs the rules on the latest snapshot of each host. Host names must be interned and distinct. A host that is left
 * out counts as unknown. `now_ns` is the caller's monotonic clock, since the hosts' clocks cannot be compared.
 */
void cluster_analysis_run(struct cluster_analysis *cluster, const struct snapshot *snapshots, size_t count,
                          uint64_t now_ns);
/*
 * Adds the last run's findings about the snapshot's host to its `findings`, and the peers to its `qps`, from which it
 * also makes `job_pairs`. Call it once for each snapshot.
 */
void cluster_analysis_attach(const struct cluster_analysis *cluster, struct snapshot *snapshot);
