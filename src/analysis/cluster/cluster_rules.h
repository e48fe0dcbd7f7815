/*
 * What the rules over many hosts work with. To add a rule:
 *  1. Add its kind as rules/rules.h describes, and list the kind in finding_is_cross_host.
 *  2. Write a function in this folder that loops over `hosts` and calls RAISE_ON_HOST. It runs twice a second on
 *     thousands of hosts, so match hosts by sorting or with a map, never pair by pair.
 *  3. Declare it below, and add it to the table in cluster_analysis.c.
 */
#pragma once

#include "analysis/cluster/cluster_analysis.h"
#include "analysis/history/active_findings.h"
#include "analysis/job_diagnosis/job_analysis.h"

struct host_state {
    const char *name;
    /* During a run; it has no tables if the host was left out. Test its rows for staleness against its own `at`. */
    const struct snapshot *snapshot;
    struct active_findings active;
    const struct section *findings; /* from the last run */
};

struct cluster_analysis {
    const struct thresholds *thresholds;
    uint64_t now_ns; /* of this run; use it with active_findings_duration */
    LIST(struct host_state) hosts;
    struct map hosts_by_name;
    struct job_analysis *jobs; /* its hosts have the same positions */
};

/* `state` is the host to blame; `key` tells that host's findings of one kind apart. Returns the row. */
#define RAISE_ON_HOST(state, kind, severity, key, ...) \
    finding_add(&(state)->active.raised, FINDING_##kind, severity, (struct subject){ .host = (state)->name }, \
                name_key((state)->name) + (key), __VA_ARGS__)

void rule_differing_settings(struct cluster_analysis *cluster);
void rule_slow_hosts(struct cluster_analysis *cluster);
