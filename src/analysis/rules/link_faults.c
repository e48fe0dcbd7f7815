/* Faults of single links, this host's and the fabric's alike: flaps, errors, discards, INIT and stuck counters. */
#include "analysis/rules/rules.h"

static const char *const counter_names[LINK_COUNTER_COUNT] = {
    [TX_BYTES] = "tx_bytes",
    [RX_BYTES] = "rx_bytes",
    [TX_PACKETS] = "tx_packets",
    [RX_PACKETS] = "rx_packets",
    [XMIT_WAIT] = "xmit_wait",
    [XMIT_DISCARDS] = "xmit_discards",
    [SYMBOL_ERRORS] = "symbol_errors",
    [LINK_DOWNED] = "link_downed",
    [LINK_RECOVERIES] = "link_recoveries",
    [RCV_ERRORS] = "rcv_errors",
    [LINK_INTEGRITY_ERRORS] = "link_integrity_errors",
    [BUFFER_OVERRUNS] = "buffer_overruns",
};

static bool is_excessive(const struct analysis *analysis, const struct end *end, enum gauge gauge, enum threshold limit)
{
    return link_history_last_hour(&end->history, gauge, analysis->snapshot->wall_ns) >= threshold(analysis, limit);
}

/* "31 errors in 20s", "2 times in the last hour" */
static struct words tally_words(const struct analysis *analysis, const struct end *end, enum gauge gauge,
                                const char *noun)
{
    struct tally tally = link_history_tally(&end->history, gauge, analysis->snapshot->wall_ns);

    return words_of("%s in %s", words_count(tally.amount, noun).text,
                    tally.span_ns ? words_span(tally.span_ns).text : "the last hour");
}

static void say_when(struct finding_row *finding, const struct end *end, enum gauge gauge)
{
    ADD_CLAUSE(finding->evidence, "last seen at %s", words_time(end->history.troubles->last_ns[gauge]).text);
}

static void judge_flaps(struct analysis *analysis, const struct end *end)
{
    /* A bond's count is that of all its members, and each may go down once, as when switches are upgraded in turn. */
    unsigned spare = end_local_row(end) ? MAX(end_local_row(end)->bond_members, 1U) - 1 : 0;

    if (link_history_last_hour(&end->history, GAUGE_FLAPS, analysis->snapshot->wall_ns) <
        threshold(analysis, THRESHOLD_FLAPS) + spare)
        return;
    const struct end *named = end_leads(end) ? end : end->peer;
    struct finding_row *finding = RAISE(analysis, LINK_FLAPPING, SEVERITY_WARNING, end_subject(named),
                                        end_cable_key(end), "%s flaps: it went down %s", cable_words(named).text,
                                        tally_words(analysis, end, GAUGE_FLAPS, "time").text);
    say_when(finding, end, GAUGE_FLAPS);
    ADD_CLAUSE(finding->evidence, "it is %s now", end_is_up(end) ? "up" : "down");
    blame_port(finding, end, "links flap");
}

static void add_total(struct finding_row *finding, const char *name, const struct counter *counter)
{
    if (counter->raw)
        ADD_ITEM(finding->evidence, "%s %s%s", name, words_amount((double)counter->raw, UNIT_COUNT).text,
                 counter_moving(counter) ? " and rising" : "");
}

/* Errors that rise from the start are too few only because we have only just begun to count. */
static bool is_too_early_to_count(const struct analysis *analysis, const struct end *end)
{
    const uint64_t first_look_ns = 15 * SECOND, lull_ns = 3 * SECOND;
    const struct troubles *troubles = end->history.troubles;

    return troubles && troubles->rising_ns && analysis->snapshot->wall_ns < troubles->rising_ns + lull_ns &&
           analysis->snapshot->at.now_ns < analysis->first_run_ns + first_look_ns;
}

static void judge_errors(struct analysis *analysis, const struct end *end)
{
    uint64_t wall_ns = analysis->snapshot->wall_ns;
    const struct port_row *local = end_local_row(end);
    /* Whoever sets the threshold means just that count. With the usual one, a failing link is named sooner. */
    bool is_usual = !thresholds_is_set(analysis->thresholds, THRESHOLD_ERRORS);
    bool is_fault = is_excessive(analysis, end, GAUGE_ERRORS, THRESHOLD_ERRORS) ||
                    (is_usual && link_history_errors_outpace_limit(&end->history, wall_ns));
    bool may_become_one = !is_fault && is_too_early_to_count(analysis, end);
    bool is_notable = is_usual && link_history_last_hour(&end->history, GAUGE_ERRORS, wall_ns) >= NOTABLE_ERRORS;

    if (!is_fault && !may_become_one && !is_notable)
        return;
    /* An end counts what it receives, so the damage is in the other end's direction of sending. */
    struct words sender = peer_words(end);
    struct finding_row *finding =
        RAISE(analysis, LINK_ERRORS, is_fault ? SEVERITY_WARNING : SEVERITY_INFO, end_subject(end), end_cable_key(end),
              "%s received %s%s%s", end_words(end).text, tally_words(analysis, end, GAUGE_ERRORS, "error").text,
              *sender.text ? " from " : "", sender.text);
    for (enum link_counter which = SYMBOL_ERRORS; which <= BUFFER_OVERRUNS; which++)
        if (which != LINK_DOWNED)
            add_total(finding, counter_names[which], &end->link->counters[which]);
    if (local) {
        add_total(finding, "fec_uncorrected", &local->PORT_MORE(FEC_UNCORRECTED));
        add_total(finding, "physical_errors", &local->PORT_MORE(PHYSICAL_ERRORS));
    }
    say_when(finding, end, GAUGE_ERRORS);
    finding->provisional = may_become_one;
    blame_port(finding, end, "ports receive errors");
}

static void explain_discards(const struct analysis *analysis, const struct end *end, struct finding_row *finding)
{
    static const char *const reasons[DISCARD_COUNT] = { "while the port was not active", "as too large for the far end",
                                                        "after too long in the switch",
                                                        "after too long at the head of the queue" };
    const struct troubles *troubles = end->history.troubles;

    SECTION_EACH (const struct vl_row, lane, end_is_ours(end) ? INPUT(analysis, VLS) : NULL)
        if (lane->device == end->vertex->device && lane->port == end->port && lane->xmit_discards.raw)
            ADD_ITEM(finding->evidence, "%s on VL %u", words_amount((double)lane->xmit_discards.raw, UNIT_COUNT).text,
                     lane->vl);
    for (enum discard_reason reason = 0; troubles && reason < DISCARD_COUNT; reason++)
        if (troubles->discard_reasons[reason])
            ADD_ITEM(finding->evidence, "%s %s", words_amount(troubles->discard_reasons[reason], UNIT_COUNT).text,
                     reasons[reason]);
    ADD_CLAUSE(finding->evidence, "%s", *finding->evidence ? "these are totals" : "the port gives no VL or reason");
}

/* Drops follow from what the far end does, so they are never this host's own fault. */
static void judge_discards(struct analysis *analysis, const struct end *end)
{
    /* At a congestion root they are part of that finding. */
    if (!is_excessive(analysis, end, GAUGE_DISCARDS, THRESHOLD_DISCARDS) || !end_is_up(end) || end->is_root)
        return;
    struct finding_row *finding =
        RAISE(analysis, LINK_DISCARDS, SEVERITY_WARNING, end_subject(end), end_cable_key(end), "%s dropped %s",
              cable_words(end).text, tally_words(analysis, end, GAUGE_DISCARDS, "packet").text);
    finding->plural = end_is_ours(end) ? "ports drop packets" : NULL;
    explain_discards(analysis, end, finding);
    say_when(finding, end, GAUGE_DISCARDS);
}

static void judge_init(struct analysis *analysis, const struct end *end)
{
    if (!end_is_up(end) || end->form.state >= PORT_ACTIVE)
        return;
    /* With no master, every new link waits: that has its own finding. */
    if (end_is_ours(end) ? ports_wait_for_a_manager(analysis)
                         : !end_leads(end) || end->vertex->contact == NODE_CUT_OFF ||
                               subnet_lacks_master(analysis, end->vertex->subnet))
        return;
    struct finding_row *finding =
        RAISE(analysis, PORT_INIT, end_is_ours(end) ? SEVERITY_CRITICAL : SEVERITY_WARNING, end_subject(end),
              end_cable_key(end), "%s is stuck in %s: no subnet manager has made it active", cable_words(end).text,
              port_state_names[end->form.state]);
    FORMAT(finding->evidence, "the link has trained");
    grant_grace(analysis, finding, THRESHOLD_INIT_GRACE, analysis->snapshot->at.now_ns);
    /* A guest that has no active port at all can run nothing. */
    if (end_is_ours(end) && !end_is_physical(end) && !host_has_active_port(analysis))
        finding->own_fault = true;
    else
        blame_port(finding, end, "ports wait for a subnet manager to make them active");
}

static void tell_of_saturation(struct analysis *analysis, const struct end *end, size_t count, size_t blind)
{
    struct finding_row *finding =
        RAISE(analysis, COUNTERS_SATURATED, SEVERITY_INFO, end_subject(end), end_is_ours(end),
              "Counters have stopped at their maximum on %s%s", end_words(end).text,
              count > 1 ? words_of(" and %s", words_count((double)count - 1, "other port").text).text : "");

    for (enum link_counter which = 0; which <= BUFFER_OVERRUNS; which++)
        if (end->link->counters[which].saturated)
            ADD_ITEM(finding->evidence, "%s", counter_names[which]);
    if (blind)
        ADD_CLAUSE(finding->evidence, "congestion cannot be seen on %s", words_count((double)blind, "port").text);
    struct words command = end_is_ours(end) ? words_of("perfquery -R -C %s -P %u", end->vertex->device, end->port)
                           : count > 1      ? words_of("ibqueryerrors -k -K")
                                            : words_of("perfquery -R %u %u", end_fabric_row(end)->lid, end->port);
    FORMAT(finding->advice, "rdmatop never clears counters. If no other monitor relies on them: %s", command.text);
    ROW_SET(finding, affected, (uint32_t)count);
    finding->own_fault = end_is_ours(end);
}

static void judge_saturation(struct analysis *analysis, bool ours)
{
    const struct end *first = NULL;
    size_t count = 0, blind = 0;

    LIST_EACH (each, analysis->notable) {
        const struct end *end = *each;
        if (!end->saturated || !end_is_up(end) || end_is_ours(end) != ours || (!ours && end->vertex->device))
            continue;
        first = first ? first : end;
        count++;
        blind += end->wait_basis == WAIT_SATURATED;
    }
    if (first)
        tell_of_saturation(analysis, first, count, blind);
}

/* Reasons are read only while a port drops, but the finding lasts longer. */
static void remember_discard_reasons(const struct analysis *analysis)
{
    SECTION_EACH (const struct discard_row, row, INPUT(analysis, DISCARDS)) {
        const struct end *end = graph_end(&analysis->fabric, row->guid, row->port);
        for (enum discard_reason reason = 0; end && end->history.troubles && reason < DISCARD_COUNT; reason++)
            end->history.troubles->discard_reasons[reason] = (uint16_t)row->reasons[reason].raw;
    }
}

void judge_link_faults(struct analysis *analysis)
{
    remember_discard_reasons(analysis);
    LIST_EACH (end, analysis->notable) {
        judge_flaps(analysis, *end);
        judge_errors(analysis, *end);
        judge_discards(analysis, *end);
        judge_init(analysis, *end);
    }
    judge_saturation(analysis, true);
    judge_saturation(analysis, false);
}
