#include "analysis/verdict.h"

#include "analysis/diff.h"
#include "analysis/ledger.h"
#include "analysis/words.h"
#include "base/text.h"

#include <stdlib.h>

static unsigned count_active_ports(const struct snapshot *snapshot)
{
    unsigned active = 0;

    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS])
        active += port->link.state == PORT_ACTIVE;
    return active;
}

static void expect_ports(const struct expectations *expected, const struct snapshot *snapshot, finding_list *unmet)
{
    unsigned active = count_active_ports(snapshot);

    if (!snapshot->sections[TABLE_PORTS] || active >= expected->active_ports)
        return;
    struct finding_row *finding =
        finding_add(unmet, FINDING_EXPECTATION_UNMET, SEVERITY_CRITICAL, (struct subject){ 0 }, 0,
                    "Only %u of the %s expected are active", active, words_count(expected->active_ports, "port").text);
    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS])
        if (port->link.state != PORT_ACTIVE)
            ADD_ITEM(finding->evidence, "%s/%u is %s", port->device, port->port,
                     port->link.state ? port_state_names[port->link.state] : "unreadable");
    if (!*finding->evidence)
        FORMAT(finding->evidence, "the host has no other port");
    finding->own_fault = true;
}

static void expect_rate(const struct expectations *expected, const struct snapshot *snapshot, finding_list *unmet)
{
    /* People name FDR by its 56 Gb/s of signalling, 3% above its data rate. */
    const double slack = 0.97;

    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS]) {
        double rate_bps = (double)port->link.rate_bps;
        if (port->link.state != PORT_ACTIVE || rate_bps >= slack * expected->rate_bps)
            continue;
        struct finding_row *finding =
            finding_add(unmet, FINDING_EXPECTATION_UNMET, SEVERITY_WARNING,
                        (struct subject){ .device = port->device, .port = port->port },
                        name_key(port->device) + port->port, "%s/%u runs at %s, not the %s expected", port->device,
                        port->port, rate_bps > 0 ? words_amount(rate_bps, UNIT_BIT_RATE).text : "an unknown rate",
                        words_amount(expected->rate_bps, UNIT_BIT_RATE).text);
        FORMAT(finding->evidence, "rates are of data, each way");
        finding->own_fault = true;
    }
}

/* More than was expected is no fault, and neither is what a subnet manager is free to decide. */
static void expect_snapshot(const struct snapshot *expected, const struct snapshot *snapshot, finding_list *unmet)
{
    const unsigned shortfalls =
        1 << DIFFERENCE_LOST | 1 << DIFFERENCE_MOVED | 1 << DIFFERENCE_SLOWER | 1 << DIFFERENCE_CHANGED;
    struct section *differences = diff_snapshots(expected, snapshot);

    SECTION_EACH (const struct difference_row, row, differences) {
        if (!(shortfalls >> row->kind & 1) || text_lists("lid", row->field) || text_lists("sms", row->table))
            continue;
        bool is_grave = row->kind == DIFFERENCE_LOST && text_lists("devices ports", row->table);
        struct finding_row *finding =
            finding_add(unmet, FINDING_EXPECTATION_UNMET, is_grave ? SEVERITY_CRITICAL : SEVERITY_WARNING, row->subject,
                        text_hash(row->message), "Not as expected: %s", row->message);
        FORMAT(finding->evidence, "%s, against the snapshot of %s from %s", difference_kind_names[row->kind],
               expected->host ? expected->host : "a host", words_time(expected->wall_ns).text);
        finding->own_fault = row->subject.device;
    }
    section_release(differences);
}

void expectations_check(const struct expectations *expected, const struct thresholds *thresholds,
                        struct snapshot *snapshot)
{
    struct section *findings = section_create(TABLE_FINDINGS, 0);
    finding_list unmet = { 0 };

    expect_ports(expected, snapshot, &unmet);
    expect_rate(expected, snapshot, &unmet);
    if (expected->snapshot)
        expect_snapshot(expected->snapshot, snapshot, &unmet);
    findings_cap(&unmet, thresholds);
    section_append(findings, snapshot->sections[TABLE_FINDINGS]);
    LIST_EACH (finding, unmet) {
        finding->head = (struct row){ snapshot->at.now_ns, NEVER, finding->head.known };
        ROW_SET(finding, since_ns, snapshot->wall_ns);
        *(struct finding_row *)section_add(findings) = *finding;
    }
    findings_finish(findings, thresholds);
    section_replace(&snapshot->sections[TABLE_FINDINGS], findings);
    free(unmet.items);
}

/* The sources without which nothing can be called healthy, and those that only must not hang. */
static bool blinds(const struct source_row *source, const struct moment *at, bool whole_fabric)
{
    enum source_status status = source_status_at(source, at);

    if (text_lists("devices ports", source->name) || (whole_fabric && text_lists("fabric", source->name)))
        return status != SOURCE_OK;
    return status == SOURCE_STALE &&
           (text_lists("resources objects", source->name) || (whole_fabric && text_lists("sms", source->name)));
}

/* Whether something that had to be read was not; if so, the summary says what. */
static bool find_blind_spot(const struct snapshot *snapshot, bool whole_fabric, struct verdict *verdict)
{
    const struct field *reason = table_field(&sources_table, "reason");

    SECTION_EACH (const struct source_row, source, snapshot->sections[TABLE_SOURCES]) {
        const char *why = field_value(reason, source, &snapshot->at).text;
        if (blinds(source, &snapshot->at, whole_fabric))
            return FORMAT(verdict->summary, "cannot read %s: %s", source->name, why ? why : "no reason is given");
    }
    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS])
        if (!port->link.state || row_is_stale(port, &snapshot->at))
            return FORMAT(verdict->summary, "cannot read the state of %s/%u", port->device, port->port);
    if (whole_fabric && !section_count(snapshot->sections[TABLE_FABRIC_PORTS]))
        return FORMAT(verdict->summary, "there is no fabric to judge");
    if (!whole_fabric && !section_count(snapshot->sections[TABLE_PORTS]))
        return FORMAT(verdict->summary, "there is no RDMA port to judge");
    return false;
}

struct verdict verdict_reach(const struct snapshot *snapshot, bool whole_fabric)
{
    const struct finding_row *worst = NULL, *undecided = NULL;
    struct verdict verdict = { HEALTH_OK, .summary = "" };
    unsigned faults = 0;

    SECTION_EACH (const struct finding_row, finding, snapshot->sections[TABLE_FINDINGS]) {
        if (!verdict_counts(finding, whole_fabric))
            continue;
        undecided = finding->provisional ? finding : undecided;
        if (finding->severity > SEVERITY_INFO && !faults++)
            worst = finding;
    }
    bool is_critical = worst && worst->severity == SEVERITY_CRITICAL;
    verdict.may_change = undecided && !is_critical;
    if (!is_critical && find_blind_spot(snapshot, whole_fabric, &verdict)) {
        verdict.health = HEALTH_UNKNOWN;
    } else if (worst) {
        verdict.health = is_critical ? HEALTH_CRITICAL : HEALTH_WARNING;
        FORMAT(verdict.summary, "%s%s", worst->message, faults > 1 ? words_of(" (and %u more)", faults - 1).text : "");
    } else if (undecided) {
        verdict.health = HEALTH_UNKNOWN;
        FORMAT(verdict.summary, "too early to tell: %s", undecided->message);
    } else {
        FORMAT(verdict.summary, "%s active", words_count(count_active_ports(snapshot), "port").text);
        if (whole_fabric)
            ADD_ITEM(verdict.summary, "%s in the fabric",
                     words_count((double)section_count(snapshot->sections[TABLE_FABRIC_PORTS]), "port").text);
    }
    return verdict;
}
