/*
 * The rules for one host and its fabric. To add a finding:
 *  1. Add its kind and its name to model/finding_rows.[ch], and its advice and debounce to finding_kinds.c.
 *  2. Put any limit that an operator may want to change in thresholds.[ch].
 *  3. Write a rule that calls RAISE in every run in which the problem is there. Declare it below, and add it to the
 *     table in rules.c. If it reads a table that no rule read before, add that to inputs.h.
 */
#pragma once

#include "analysis/analysis_state.h"

/* Takes a subject, a key and a message, as finding_add does. Returns the row, so that the rule can add evidence. */
#define RAISE(analysis, kind, severity, ...) \
    finding_add(&(analysis)->active.raised, FINDING_##kind, severity, __VA_ARGS__)

static inline double threshold(const struct analysis *analysis, enum threshold which)
{
    return thresholds_get(analysis->thresholds, which);
}

/* Runs every rule that applies to the snapshot. Call graph_update first. */
void rules_run(struct analysis *analysis);

typedef void rule_fn(struct analysis *analysis);
rule_fn rule_device_changes, rule_degraded_local_links, rule_local_traffic, rule_degraded_fabric_links,
    rule_fabric_asymmetry, rule_congestion, rule_link_faults, rule_local_links_down, rule_missing_devices,
    rule_unreachable_nodes, rule_subnet_managers, rule_mixed_firmware, rule_resource_limits, rule_qp_errors;
rule_fn rule_roce;
rule_fn rule_crossed_rails, rule_cable_health, rule_switch_hardware;
rule_fn rule_gpudirect, rule_far_adapters;

/* Keeps a finding at severity info until readings `grace` apart have shown it. The latest was made at `read_ns`. */
void apply_grace_period(struct analysis *analysis, struct finding_row *finding, enum threshold grace, uint64_t read_ns);
/*
 * Marks a finding about a local port as the host's own fault, or lowers it to info if the port is a virtual function.
 * `plural` is as in struct finding_row. Does nothing for a port in the fabric's graph.
 */
void blame_port(struct finding_row *finding, const struct graph_port *port, const char *plural);
/* Whether this host's ports are stuck in INIT because there is no subnet manager, which then has the finding. */
bool ports_wait_for_a_manager(const struct analysis *analysis);
/* Whether two of this host's ports have the same model, protocol and role, and so should behave alike. */
bool ports_are_alike(const struct graph_port *a, const struct graph_port *b);
bool subnet_lacks_master(const struct analysis *analysis, const char *subnet);
/* Whether a link that is down was in use, and has not been forgotten. */
bool link_has_failed(const struct analysis *analysis, const struct graph_port *port);
/* `state` ends the message: "is down". */
struct finding_row *raise_link_down(struct analysis *analysis, const struct graph_port *port, enum severity severity,
                                    const char *state);
/* For a local port that is up. Returns whether PCIe limits its rate. */
bool check_pcie(struct analysis *analysis, const struct graph_port *port);
