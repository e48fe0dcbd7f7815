/*
 * Follows the ranks and QPs of jobs over time, on one host or many. It pairs QPs, and raises qp_stuck, job_hung and
 * job_straggler. docs/internals/job-diagnosis.md explains the reasoning. No I/O; one thread at a time.
 */
#pragma once

#include "analysis/history/active_findings.h"

struct job_analysis;

/* `thresholds` must outlive it. */
struct job_analysis *job_analysis_create(const struct thresholds *thresholds);
void job_analysis_destroy(struct job_analysis *analysis);

/*
 * Gives the latest snapshot of the host at `position`, which counts from 0 and never changes. A snapshot may repeat
 * earlier sections. The next run adds the findings about that host to `raised`. Both must last until then.
 */
void job_analysis_observe(struct job_analysis *analysis, size_t position, const struct snapshot *snapshot,
                          finding_list *raised);
/* A host that was not observed since the last run counts as unknown. `now_ns` is the caller's monotonic clock. */
void job_analysis_run(struct job_analysis *analysis, uint64_t now_ns);

/* Whether a few more samples may show a finding: a rank is stopped, or a port with connected QPs retransmits. */
bool job_analysis_is_undecided(const struct job_analysis *analysis);
/* Fills in the peers that pairing has found, in the `qps` of the host at `position`, and adds `job_pairs`. */
void job_analysis_add_peers(struct job_analysis *analysis, size_t position, struct snapshot *snapshot);
