#include "analysis/check/verdict.h"

#include "analysis/finding_kinds.h"
#include "analysis/graph/graph.h"
#include "model/gpu_rows.h"
#include "model/phy_rows.h"

#include <stdlib.h>

/* Ports whose counters show errors or flaps at some unknown time since they were last cleared. */
struct old_totals {
    struct subject first;
    unsigned ports;
    char evidence[200];
};

/* Why the link last went down, in brackets, if the port has told. */
static struct words last_reason(const struct snapshot *snapshot, const struct subject *port)
{
    const struct phy_row *end = port->device ? phy_find_local(snapshot->sections[TABLE_PHY], port->device, port->port)
                                             : phy_find(snapshot->sections[TABLE_FABRIC_PHY], port->guid, port->port);
    return end && end->down_reason ? words_of(" (last reason: %s)", end->down_reason) : words_of("%s", "");
}

static void add_old_totals(struct old_totals *totals, const struct snapshot *snapshot, struct subject subject,
                           const struct link *link, const struct port_row *local)
{
    uint64_t errors = link_physical_errors(link, local),
             failures = local ? link_failures_of(local) : link->counters[LINK_DOWNED].raw;

    if (link->state <= PORT_DOWN || (!errors && !failures))
        return;
    totals->first = totals->ports++ ? totals->first : subject;
    if (totals->ports <= 3)
        ADD_CLAUSE(totals->evidence, "%s/%u has %s and went down %s%s",
                   local ? subject.device : node_label(subject.node, subject.guid, false), subject.port,
                   words_count((double)errors, "error").text, words_count((double)failures, "time").text,
                   failures ? last_reason(snapshot, &subject).text : "");
}

static void raise_old_totals(const struct verdict_options *options, const struct snapshot *snapshot,
                             finding_list *findings)
{
    const struct section *fabric = options->whole_fabric ? snapshot->sections[TABLE_FABRIC_PORTS] : NULL;
    struct old_totals totals = { 0 };

    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS])
        if (port_is_counted(snapshot, port) && !(section_count(fabric) && port->peer_guid))
            add_old_totals(&totals, snapshot, (struct subject){ .device = port->device, .port = port->port },
                           &port->link, port);
    SECTION_EACH (const struct fabric_port_row, port, fabric)
        add_old_totals(
            &totals, snapshot,
            (struct subject){ .subnet = port->subnet, .node = port->node, .guid = port->guid, .port = port->port },
            &port->link, NULL);
    if (!totals.ports)
        return;
    struct finding_row *finding =
        finding_add(findings, FINDING_ERROR_TOTALS, SEVERITY_INFO, totals.first, 0,
                    "%s %s errors or link failures of unknown age; --state can tell old ones from new",
                    words_count(totals.ports, "port").text, totals.ports == 1 ? "has" : "have");
    FORMAT(finding->evidence, "%s", totals.evidence);
    ROW_SET(finding, affected, totals.ports);
}

static void add_findings(struct snapshot *snapshot, finding_list *more, const struct thresholds *thresholds)
{
    struct section *findings = section_create(TABLE_FINDINGS, 0);

    findings_cap(more, thresholds);
    section_append(findings, snapshot->sections[TABLE_FINDINGS]);
    findings_append(findings, more, snapshot);
    findings_finish(findings, thresholds);
    section_replace(&snapshot->sections[TABLE_FINDINGS], findings);
    findings_set_host(snapshot);
    free(more->items);
}

/* A plan says how the fabric is meant to be cabled, so it replaces what was inferred from a host's siblings. */
static bool check_plan(const struct verdict_options *options, struct snapshot *snapshot, finding_list *more,
                       char unverified[ERROR_SIZE])
{
    struct section *kept = section_create(TABLE_FINDINGS, 0);

    SECTION_EACH (const struct finding_row, finding, snapshot->sections[TABLE_FINDINGS])
        if (finding->kind != FINDING_MISCABLED)
            section_add_copy(kept, finding);
    section_replace(&snapshot->sections[TABLE_FINDINGS], kept);
    return plan_compare(options->expected.plan, snapshot, options->whole_fabric, more, unverified);
}

/* Whether a source's failure makes the verdict UNKNOWN. Some sources must work; others only must not hang. */
static bool prevents_verdict(const struct source_row *source, const struct moment *at, bool whole_fabric)
{
    enum source_status status = source_status_at(source, at);

    if (words_have("devices ports", source->name) || (whole_fabric && words_have("fabric", source->name)))
        return status != SOURCE_OK;
    return status == SOURCE_STALE &&
           (words_have("resources", source->name) || (whole_fabric && words_have("sms", source->name)));
}

static bool has_counters(const struct fabric_port_row *port)
{
    return port->link.counters[SYMBOL_ERRORS].known || port->link.counters[TX_BYTES].known;
}

/* A host's port need not be read, since the switch's port shows the same cable. Lost nodes have their own findings. */
static bool find_unread_ports(const struct snapshot *snapshot, struct verdict *verdict)
{
    const struct source_row *counters = source_named(snapshot, "fabric_counters");
    unsigned read = 0, unread = 0, dead_ends = 0;

    SECTION_EACH (const struct fabric_port_row, port, snapshot->sections[TABLE_FABRIC_PORTS]) {
        bool must_be_read = port->contact == NODE_NOT_PERMITTED ? port->type == NODE_SWITCH
                                                                : port->contact == NODE_ANSWERING && port->lid;
        read += has_counters(port);
        /* A port that faces a hidden host is hidden with it, and has no state. */
        dead_ends += !port->peer_guid && port->link.state == PORT_ACTIVE;
        unread += must_be_read && !has_counters(port) && (port->link.state >= PORT_ACTIVE || !port->link.state);
    }
    if (read && !unread && dead_ends)
        return FORMAT(
            verdict->summary,
            "the SA does not list what lies behind %s, probably switches that are not permitted to this port; "
            "ALL_SWITCHES=full in the default partition would permit them",
            words_count(dead_ends, "active port").text);
    if (read && !unread)
        return false;
    FORMAT(verdict->summary, "the counters of %s in the fabric were not read",
           unread ? words_count(unread, "port").text : "the ports");
    if (counters && counters->status != SOURCE_OK)
        ADD_CLAUSE(verdict->summary, "%s", counters->reason);
    return true;
}

/* Whether something that had to be read was not; if so, the summary says what. */
static bool find_unread_input(const struct snapshot *snapshot, bool whole_fabric, struct verdict *verdict)
{
    const struct field *reason = table_field(&sources_table, "reason");

    SECTION_EACH (const struct source_row, source, snapshot->sections[TABLE_SOURCES]) {
        const char *why = field_value(reason, source, &snapshot->at).text;
        if (prevents_verdict(source, &snapshot->at, whole_fabric))
            return FORMAT(verdict->summary, "cannot read %s: %s", source->name, why ? why : "no reason is given");
    }
    bool has_port = false;
    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS]) {
        if (!port_is_counted(snapshot, port))
            continue;
        if (!port->link.state || row_is_stale(port, &snapshot->at))
            return FORMAT(verdict->summary, "cannot read the state of %s/%u", port->device, port->port);
        has_port = true;
    }
    if (whole_fabric && !section_count(snapshot->sections[TABLE_FABRIC_PORTS]))
        return FORMAT(verdict->summary, "there is no fabric to check");
    if (!whole_fabric && !has_port)
        return FORMAT(verdict->summary, "there is no RDMA port to check");
    return false;
}

static bool fabric_has_rates(const struct snapshot *snapshot)
{
    SECTION_EACH (const struct fabric_port_row, port, snapshot->sections[TABLE_FABRIC_PORTS])
        if (port->link.counters[TX_BYTES].has_rate || port->link.counters[SYMBOL_ERRORS].has_rate)
            return true;
    return false;
}

static bool gpu_acs_is_unread(const struct snapshot *snapshot)
{
    SECTION_EACH (const struct gpu_row, gpu, snapshot->sections[TABLE_GPUS])
        if (gpu->obstacle.kind == OBSTACLE_ACS_UNREAD)
            return true;
    return false;
}

static void summarize_healthy(const struct verdict_options *options, const struct snapshot *snapshot,
                              struct verdict *verdict)
{
    unsigned active = 0, uncounted = 0, unrated = 0, not_permitted = 0, hidden = 0;
    bool has_rates = options->whole_fabric || !options->is_of_a_file;

    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS]) {
        if (port->link.state != PORT_ACTIVE || !port_is_counted(snapshot, port))
            continue;
        active++;
        uncounted += link_lacks_error_counters(port);
        unrated += port->protocol == PROTOCOL_IB && !port->link.rate_bps;
        has_rates |= port->link.counters[TX_BYTES].has_rate || !port->link.counters[TX_BYTES].known;
    }
    FORMAT(verdict->summary, "%s active", words_count(active, "port").text);
    SECTION_EACH (const struct fabric_port_row, port, snapshot->sections[TABLE_FABRIC_PORTS]) {
        not_permitted += port->contact == NODE_NOT_PERMITTED;
        hidden += !port->link.state;
    }
    if (options->whole_fabric)
        ADD_ITEM(
            verdict->summary, "%s in the fabric",
            words_count((double)(section_count(snapshot->sections[TABLE_FABRIC_PORTS]) - not_permitted), "port").text);
    if (options->expected.plan)
        ADD_ITEM(verdict->summary, "cabled as planned");
    if (options->whole_fabric && not_permitted)
        ADD_CLAUSE(verdict->summary, "reading %s is not permitted", words_count(not_permitted, "host port").text);
    if (options->whole_fabric && hidden)
        ADD_CLAUSE(verdict->summary, "the SA hides whether %s are up", words_count(hidden, "switch port").text);
    if (uncounted)
        ADD_CLAUSE(verdict->summary, "error counters could not be read on %s", words_count(uncounted, "port").text);
    if (unrated)
        ADD_CLAUSE(verdict->summary, "the rate of %s is unknown", words_count(unrated, "port").text);
    if (gpu_acs_is_unread(snapshot))
        ADD_CLAUSE(verdict->summary, "ACS between GPUs and adapters could not be read");
    if (!has_rates)
        ADD_CLAUSE(verdict->summary, "the file has no rates, so rising errors cannot be seen");
}

static bool rests_on_rates(const struct finding_row *finding, bool whole_fabric)
{
    if (finding->silenced)
        return false;
    switch (finding->kind) {
    case FINDING_LINK_BER: /* an average of unknown age does not count, but a fresh BER would */
        return true;
    case FINDING_SWITCH_HARDWARE:
    case FINDING_MODULE_HOT:
    case FINDING_OPTICS_POWER:
    case FINDING_RESOURCE_NEAR_LIMIT:
        return false; /* these are held too, but one reading shows them */
    default:
        return (finding_kinds[finding->kind].debounce == HOLD && verdict_counts(finding, whole_fabric)) ||
               (whole_fabric && finding_is_about_a_job(finding));
    }
}

struct verdict verdict_compute(const struct verdict_options *options, struct snapshot *snapshot)
{
    const struct finding_row *worst = NULL, *undecided = NULL;
    struct verdict verdict = { .health = HEALTH_UNKNOWN };
    char unverified[ERROR_SIZE] = "";
    finding_list more = { 0 };
    unsigned faults = 0;

    if (options->expected.plan && !check_plan(options, snapshot, &more, unverified)) {
        verdict.plan_is_wrong = FORMAT(verdict.summary, "%s", unverified);
        return verdict;
    }
    expectations_check(&options->expected, snapshot, &more, unverified);
    if (options->offers_state)
        raise_old_totals(options, snapshot, &more);
    add_findings(snapshot, &more, options->thresholds);
    SECTION_EACH (const struct finding_row, finding, snapshot->sections[TABLE_FINDINGS]) {
        verdict.rests_on_rates |= rests_on_rates(finding, options->whole_fabric);
        if (!verdict_counts(finding, options->whole_fabric))
            continue;
        undecided = finding->provisional && !undecided ? finding : undecided;
        if (finding->severity > SEVERITY_INFO && !faults++)
            worst = finding;
    }
    bool is_critical = worst && worst->severity == SEVERITY_CRITICAL;
    /* Ports that wait for an SM also fail --expect-ports. Keep waiting, so that the summary can name the cause. */
    bool awaits_cause =
        undecided && is_critical && worst->kind == FINDING_EXPECTATION_UNMET && undecided->kind < worst->kind;
    verdict.may_change = undecided && (!is_critical || awaits_cause);
    if (!is_critical && find_unread_input(snapshot, options->whole_fabric, &verdict))
        return verdict;
    if (worst) {
        verdict.health = is_critical ? HEALTH_CRITICAL : HEALTH_WARNING;
        FORMAT(verdict.summary, "%s%s", worst->message, faults > 1 ? words_of(" (and %u more)", faults - 1).text : "");
    } else if (undecided) {
        FORMAT(verdict.summary, "too early to tell: %s", undecided->message);
    } else if (!options->whole_fabric && !host_has_active_port(snapshot)) {
        FORMAT(verdict.summary, "no port is active, so there is nothing to check");
    } else if (*unverified) {
        FORMAT(verdict.summary, "%s", unverified);
    } else if (options->whole_fabric && find_unread_ports(snapshot, &verdict)) {
        return verdict;
    } else if (options->saw_one_instant ||
               (options->whole_fabric && !options->continues_last_run && !fabric_has_rates(snapshot))) {
        FORMAT(verdict.summary,
               "there are no rates, so rising errors and congestion cannot be seen; use an --interval above 0");
    } else {
        verdict.health = HEALTH_OK;
        summarize_healthy(options, snapshot, &verdict);
    }
    return verdict;
}
