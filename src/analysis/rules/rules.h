/* What the rules share. Each looks at the current sample, and raises findings or notes events. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/graph/graph.h"
#include "analysis/history/active_findings.h"
#include "analysis/history/event_log.h"

/* Growth is steady if use rose in each of this many parts of the window. */
enum { GROWTH_STEPS = 6 };

struct trend {
    uint64_t key, marked_ns;
    double marked;
    float per_s[GROWTH_STEPS];
    unsigned steps;
    bool seen;
};

struct analysis {
    const struct thresholds *thresholds;
    uint64_t interval_ns, first_run_ns;
    const struct snapshot *snapshot; /* during a run */
    struct snapshot before;          /* the small tables of the last run */
    struct graph host, fabric;
    bool has_host, has_fabric; /* in this run: the graph is up to date */
    uint64_t followed_devices; /* a hash of the devices whose names the host's graph has */
    LIST(struct forgetting {
        const char *pattern;
        bool *matched;
    })
    forgettings;
    struct active_findings active;
    struct event_log event_log;
    finding_list shape_findings; /* they stand until the fabric is reshaped */
    LIST(struct end *) notable;  /* in this run: ends with troubles, saturated counters, or a state short of active */
    LIST(struct end *) waiting;  /* in this run: fabric ends whose wait counter moved */
    LIST(struct sm_row) masters; /* the last one seen on each subnet */
    LIST(struct trend) trends;
    struct map trends_by_key;
};

#define RAISE(analysis, kind, severity, ...) \
    finding_add(&(analysis)->active.raised, FINDING_##kind, severity, __VA_ARGS__)
#define INPUT(analysis, table) ((analysis)->snapshot->sections[TABLE_##table])

static inline double threshold(const struct analysis *analysis, enum threshold which)
{
    return thresholds_get(analysis->thresholds, which);
}

/* Rows that an export did not wait for are good until their own time is up. */
static inline bool is_fresh(const struct analysis *analysis, const void *row)
{
    const struct moment *at = &analysis->snapshot->at;
    return !row_is_stale(row, at) || ((const struct row *)row)->stale_ns > at->now_ns;
}

/* Makes a finding only inform until readings that far apart have shown it; the latest is from `read_ns`. */
void grant_grace(struct analysis *analysis, struct finding_row *finding, enum threshold grace, uint64_t read_ns);
/*
 * Marks a finding about a port of this host as the host's own fault, or as a note if the port is no physical link.
 * `plural` is as in struct finding_row. Does nothing for an end in the fabric.
 */
void blame_port(struct finding_row *finding, const struct end *end, const char *plural);
/* Whether any port that counts is active. */
bool host_has_active_port(const struct analysis *analysis);
/* Whether this host's ports are stuck in INIT because there is no subnet manager, which then has the finding. */
bool ports_wait_for_a_manager(const struct analysis *analysis);
/* Why the function at a vanished device's address has no device; 0 if that is gone from the bus too. */
enum function_status function_status_of(const struct analysis *analysis, const struct vertex *vertex);
/* Whether two of this host's ports are of one kind, and so should behave alike. */
bool ports_are_alike(const struct end *a, const struct end *b);
bool subnet_lacks_master(const struct analysis *analysis, const char *subnet);
/* Whether a link that is down was in use, and has not been forgotten. */
bool link_has_failed(const struct analysis *analysis, const struct end *end);
/* `state` ends the message: "is down". */
struct finding_row *raise_link_down(struct analysis *analysis, const struct end *end, enum severity severity,
                                    const char *state);

/* In the order in which they run. Later ones use the marks that earlier ones leave on ends. */
void graph_update(struct analysis *analysis);
void note_device_changes(struct analysis *analysis);
void judge_host_forms(struct analysis *analysis);
void judge_adapters(struct analysis *analysis);
/* For a port that is up. Returns whether PCIe holds it back. */
bool judge_pcie(struct analysis *analysis, const struct end *end);
void judge_fabric_forms(struct analysis *analysis, finding_list *findings);
void judge_symmetry(struct analysis *analysis, finding_list *findings);
struct section *judge_congestion(struct analysis *analysis);
void judge_link_faults(struct analysis *analysis);
void judge_own_ports(struct analysis *analysis);
void judge_missing_devices(struct analysis *analysis);
void judge_reach(struct analysis *analysis);
void judge_managers(struct analysis *analysis);
void judge_firmware(struct analysis *analysis);
void judge_limits(struct analysis *analysis);
void judge_qps(struct analysis *analysis);
