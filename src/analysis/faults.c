/* Faults of single links, this host's and the fabric's alike: flaps, errors, discards, INIT and stuck counters. */
#include "analysis/rules.h"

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

/* The amount in the last hour if that passes the threshold, else 0. */
static double excess(const struct analysis *analysis, const struct end *end, enum gauge gauge, enum threshold limit)
{
    double amount = past_last_hour(&end->past, gauge, analysis->snapshot->wall_ns);
    return amount >= threshold(analysis, limit) ? amount : 0;
}

static void say_when(struct finding_row *finding, const struct end *end, enum gauge gauge)
{
    ADD_CLAUSE(finding->evidence, "last seen %s", words_time(end->past.troubles->last_ns[gauge]).text);
}

static void judge_flaps(struct analysis *analysis, const struct end *end)
{
    double flaps = excess(analysis, end, GAUGE_FLAPS, THRESHOLD_FLAPS);

    if (flaps == 0)
        return;
    const struct end *named = end_leads(end) ? end : end->peer;
    struct finding_row *finding =
        RAISE(analysis, LINK_FLAPPING, SEVERITY_WARNING, end_subject(named), end_cable_key(end),
              "%s went down %s in the last hour", cable_words(named).text, words_count(flaps, "time").text);
    say_when(finding, end, GAUGE_FLAPS);
    ADD_CLAUSE(finding->evidence, "it is %s now", end_is_up(end) ? "up" : "down");
    finding->own_fault = end_is_ours(end);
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
    const struct troubles *troubles = end->past.troubles;

    return troubles && troubles->rising_ns && analysis->snapshot->wall_ns < troubles->rising_ns + lull_ns &&
           analysis->snapshot->at.now_ns < analysis->first_run_ns + first_look_ns;
}

static void judge_errors(struct analysis *analysis, const struct end *end)
{
    double errors = past_last_hour(&end->past, GAUGE_ERRORS, analysis->snapshot->wall_ns);
    bool is_few = errors < threshold(analysis, THRESHOLD_ERRORS);
    const struct port_row *local = end_local_row(end);

    if (is_few && !is_too_early_to_count(analysis, end))
        return;
    struct finding_row *finding =
        RAISE(analysis, LINK_ERRORS, is_few ? SEVERITY_INFO : SEVERITY_WARNING, end_subject(end), end_cable_key(end),
              "%s had %s in the last hour", cable_words(end).text, words_count(errors, "error").text);
    for (enum link_counter which = SYMBOL_ERRORS; which <= BUFFER_OVERRUNS; which++)
        if (which != LINK_DOWNED)
            add_total(finding, counter_names[which], &end->link->counters[which]);
    if (local) {
        add_total(finding, "fec_uncorrected", &local->PORT_MORE(FEC_UNCORRECTED));
        add_total(finding, "physical_errors", &local->PORT_MORE(PHYSICAL_ERRORS));
    }
    say_when(finding, end, GAUGE_ERRORS);
    finding->provisional = is_few;
    finding->own_fault = end_is_ours(end);
}

static void explain_discards(const struct analysis *analysis, const struct end *end, struct finding_row *finding)
{
    static const char *const reasons[DISCARD_COUNT] = { "while the port was not active", "as too large for the far end",
                                                        "after too long in the switch",
                                                        "after too long at the head of the queue" };
    const struct troubles *troubles = end->past.troubles;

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
    double discards = excess(analysis, end, GAUGE_DISCARDS, THRESHOLD_DISCARDS);

    /* At a congestion root they are part of that finding. */
    if (discards == 0 || !end_is_up(end) || end->is_root)
        return;
    struct finding_row *finding =
        RAISE(analysis, LINK_DISCARDS, SEVERITY_WARNING, end_subject(end), end_cable_key(end),
              "%s dropped %s in the last hour", cable_words(end).text, words_count(discards, "packet").text);
    explain_discards(analysis, end, finding);
    say_when(finding, end, GAUGE_DISCARDS);
}

static void judge_init(struct analysis *analysis, const struct end *end)
{
    if (!end_is_up(end) || end->form.state >= PORT_ACTIVE)
        return;
    /* With no master, every new link waits: that has its own finding. */
    if (!end_is_ours(end) &&
        (!end_leads(end) || end->vertex->contact == NODE_CUT_OFF || subnet_lacks_master(analysis, end->vertex->subnet)))
        return;
    struct finding_row *finding =
        RAISE(analysis, PORT_INIT, end_is_ours(end) ? SEVERITY_CRITICAL : SEVERITY_WARNING, end_subject(end),
              end_cable_key(end), "%s is stuck in %s", cable_words(end).text, port_state_names[end->form.state]);
    FORMAT(finding->evidence, "the link has trained, but no subnet manager has made it active");
    finding->own_fault = end_is_ours(end);
    grant_grace(analysis, finding, THRESHOLD_INIT_GRACE, analysis->snapshot->at.now_ns);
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
        const struct end *end = wiring_end(&analysis->fabric, row->guid, row->port);
        for (enum discard_reason reason = 0; end && end->past.troubles && reason < DISCARD_COUNT; reason++)
            end->past.troubles->discard_reasons[reason] = (uint16_t)row->reasons[reason].raw;
    }
}

void judge_link_faults(struct analysis *analysis)
{
    remember_discard_reasons(analysis);
    LIST_EACH (end, analysis->notable) {
        if (end_is_virtual(*end))
            continue;
        judge_flaps(analysis, *end);
        judge_errors(analysis, *end);
        judge_discards(analysis, *end);
        judge_init(analysis, *end);
    }
    judge_saturation(analysis, true);
    judge_saturation(analysis, false);
}
