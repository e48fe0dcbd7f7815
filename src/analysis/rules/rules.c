#include "analysis/rules/rules.h"

/* The order matters: a rule may use the `degraded` and `is_congestion_root` marks that earlier ones leave on ports. */
static const struct {
    rule_fn *run;
    /* An ON_TOPOLOGY_CHANGE rule runs only when the fabric's cables or link modes change; its findings are kept. */
    enum { ALWAYS, WITH_LOCAL_PORTS, WITH_FABRIC, ON_TOPOLOGY_CHANGE } when;
} rules[] = {
    { rule_device_changes, ALWAYS },
    { rule_degraded_local_links, WITH_LOCAL_PORTS },
    { rule_local_traffic, WITH_LOCAL_PORTS },
    { rule_roce, WITH_LOCAL_PORTS },
    { rule_degraded_fabric_links, ON_TOPOLOGY_CHANGE },
    { rule_fabric_asymmetry, ON_TOPOLOGY_CHANGE },
    { rule_crossed_rails, ON_TOPOLOGY_CHANGE },
    { rule_congestion, WITH_FABRIC },
    { rule_link_faults, ALWAYS },
    { rule_local_links_down, WITH_LOCAL_PORTS },
    { rule_missing_devices, ALWAYS },
    { rule_unreachable_nodes, WITH_FABRIC },
    { rule_cable_health, ALWAYS }, /* it adds to the findings about links above, and absorbs some */
    { rule_switch_hardware, WITH_FABRIC },
    { rule_subnet_managers, ALWAYS },
    { rule_mixed_firmware, ALWAYS },
    { rule_resource_limits, ALWAYS },
    { rule_qp_errors, ALWAYS },
    { rule_gpudirect, WITH_LOCAL_PORTS },
    { rule_far_adapters, WITH_LOCAL_PORTS },
};

void rules_run(struct analysis *analysis)
{
    finding_list *raised = &analysis->active.raised;
    const bool applies[] = { [ALWAYS] = true,
                             [WITH_LOCAL_PORTS] = analysis->has_host,
                             [WITH_FABRIC] = analysis->has_fabric,
                             [ON_TOPOLOGY_CHANGE] = analysis->has_fabric && analysis->fabric.topology_changed };

    if (applies[ON_TOPOLOGY_CHANGE])
        analysis->topology_findings.count = 0;
    for (size_t i = 0; i < ARRAY_LEN(rules); i++) {
        size_t first = raised->count;
        if (applies[rules[i].when])
            rules[i].run(analysis);
        while (rules[i].when == ON_TOPOLOGY_CHANGE && first < raised->count)
            *LIST_PUSH(analysis->topology_findings) = raised->items[first++];
    }
    /* Last, so that a local port's own finding wins over an equal one about the same cable. */
    if (analysis->has_fabric && !applies[ON_TOPOLOGY_CHANGE])
        LIST_EACH (finding, analysis->topology_findings)
            *LIST_PUSH(*raised) = *finding;
}

void blame_port(struct finding_row *finding, const struct graph_port *port, const char *plural)
{
    if (!port_is_local(port))
        return;
    finding->plural = plural;
    finding->own_fault = port_is_physical(port);
    if (!finding->own_fault) {
        finding->severity = SEVERITY_INFO;
        finding->provisional = false;
        ADD_CLAUSE(finding->evidence, "it is a virtual function, so only --expect-ports and --expect-rate can fail it");
    }
}

void apply_grace_period(struct analysis *analysis, struct finding_row *finding, enum threshold grace, uint64_t read_ns)
{
    double seconds = active_findings_duration(&analysis->active, finding->kind, finding->id, read_ns);

    finding->provisional = seconds < threshold(analysis, grace);
    if (finding->provisional) {
        finding->severity = SEVERITY_INFO;
        ADD_CLAUSE(finding->evidence, "this may be temporary, so it counts only after %s",
                   words_amount(threshold(analysis, grace), UNIT_SECONDS).text);
    }
}
