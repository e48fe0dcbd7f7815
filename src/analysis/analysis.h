/* Turns snapshots into findings, events and congestion trees. It does no I/O, and belongs to one thread at a time. */
#pragma once

#include "analysis/inputs.h"
#include "analysis/thresholds.h"

struct analysis;

/* `thresholds` must outlive it. `interval_ns` is the time that rates span, where a snapshot does not say. */
struct analysis *analysis_create(const struct thresholds *thresholds, uint64_t interval_ns);
void analysis_destroy(struct analysis *analysis);

/*
 * At the next run, wipes the history of the links that a pattern names, as for thresholds_silence. Those that are down
 * are no fault until they have been up again. Sets `*matched`, which must last until then, if there are any.
 */
void analysis_forget(struct analysis *analysis, const char *pattern, bool *matched);

/* The graphs of this host's ports and of the fabric's: what must be kept to compare one run with the next. */
struct graph *analysis_graph(struct analysis *analysis, bool fabric);

/*
 * Judges whichever tables the snapshot has, and replaces its ANALYSIS_TABLES. Snapshots must come in order; the
 * same sections may come again.
 */
void analysis_run(struct analysis *analysis, struct snapshot *snapshot);
