/* Turns snapshots into findings, events and congestion trees. It does no I/O, and belongs to one thread at a time. */
#pragma once

#include "analysis/inputs.h"
#include "analysis/thresholds.h"

struct analysis;

/* `thresholds` must outlive it. `interval_ns` is the sampling interval, for snapshots that do not state theirs. */
struct analysis *analysis_create(const struct thresholds *thresholds, uint64_t interval_ns);
void analysis_destroy(struct analysis *analysis);
/* Forgets every sample, history and finding. */
void analysis_start_over(struct analysis *analysis);

/*
 * At the next run, clears the history of the links that `pattern` names (see thresholds_silence). A link that is down
 * is then no fault until it has been up again. Sets `*matched`, which must last until then, if it names any.
 */
void analysis_forget(struct analysis *analysis, const char *pattern, bool *matched);

/* Whether a few more samples of the processes may show that a job hangs or a QP is stuck. */
bool analysis_suspects_a_job(const struct analysis *analysis);

/*
 * For a run on a sample without rates: whether its totals have changed so since the run before that a second sample
 * could show a fault.
 */
bool analysis_needs_rates(const struct analysis *analysis);

/* The graph of this host's ports, or of the fabric's. `check --state` saves both between runs. */
struct graph *analysis_graph(struct analysis *analysis, bool fabric);
/* The receivers' error counts, which it saves too. */
struct ber_history *analysis_ber_history(struct analysis *analysis);

/*
 * Analyses whichever tables the snapshot has, and replaces its ANALYSIS_TABLES. Snapshots must come in order, and may
 * repeat the sections of earlier ones.
 */
void analysis_run(struct analysis *analysis, struct snapshot *snapshot);
