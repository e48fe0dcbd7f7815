/* The inside of one host's analysis, for graph_update.c and the rules. Includes go one way: rules, graph, history. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/cables/ber_history.h"
#include "analysis/graph/graph.h"
#include "analysis/history/active_findings.h"
#include "analysis/history/event_log.h"
#include "analysis/job_diagnosis/job_analysis.h"

/* Growth is steady if use rose in each of this many parts of the window. */
enum { GROWTH_STEPS = 6 };

struct usage_trend {
    uint64_t key, marked_ns;
    double marked; /* the use at the start of the current step */
    float per_s[GROWTH_STEPS];
    unsigned steps;
    bool seen;
};

struct forget_request {
    const char *pattern;
    bool *matched;
};

struct analysis {
    const struct thresholds *thresholds;
    uint64_t interval_ns, first_run_ns;
    struct snapshot *snapshot; /* during a run */
    struct snapshot before;    /* the small tables of the last run */
    struct graph host, fabric;
    bool has_host, has_fabric; /* whether this run has brought that graph up to date */
    bool needs_rates;          /* see analysis_needs_rates */
    uint64_t followed_devices; /* a hash of the devices whose names the host's graph has */
    LIST(struct forget_request) forget_requests;
    struct active_findings active;
    struct event_log event_log;
    struct job_analysis *jobs;
    finding_list
        topology_findings; /* kept until the fabric's topology changes, since they cost a pass over every port */
    LIST(struct graph_port *)
    suspect_ports; /* this run's ports that have a fault log or a saturated counter, or are not active */
    LIST(struct graph_port *) waiting; /* this run's fabric ports whose PortXmitWait rose */
    LIST(struct sm_row) masters;       /* the last one seen on each subnet */
    LIST(struct usage_trend) trends;
    struct map trends_by_key;
    struct ber_history ber_history;
};

#define INPUT(analysis, table) ((analysis)->snapshot->sections[TABLE_##table])

/* A row that an export did not wait for still counts as fresh until it expires. */
static inline bool is_fresh(const struct analysis *analysis, const void *row)
{
    const struct moment *at = &analysis->snapshot->at;
    return !row_is_stale(row, at) || ((const struct row *)row)->stale_ns > at->now_ns;
}

/* Brings both graphs and their ports' histories up to date with the snapshot, and logs the changes as events. */
void graph_update(struct analysis *analysis);
/* Why the PCI function of a vanished device has no RDMA device; 0 if the function is gone from the bus too. */
enum function_status function_status_of(const struct analysis *analysis, const struct graph_node *node);
