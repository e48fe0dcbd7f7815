/* Rules for single links, local or in the fabric: flaps, CRC and symbol errors, discards, INIT, saturated counters. */
#include "analysis/rules/rules.h"

/* A counter's name in exports, such as "symbol_errors". Every link counter has a field. */
static const char *counter_name(enum link_counter which)
{
    const struct field *field = fabric_ports_table.fields;
    size_t offset = offsetof(struct fabric_port_row, link.counters) + which * sizeof(struct counter);

    while (field->storage != STORE_TOTAL || field->offset != offset)
        field++;
    return field->key;
}

static bool is_excessive(const struct analysis *analysis, const struct graph_port *port, enum fault_kind kind,
                         enum threshold limit)
{
    return link_history_last_hour(&port->history, kind, analysis->snapshot->wall_ns) >= threshold(analysis, limit);
}

/* "31 errors in 20s", "2 times in the last hour" */
static struct words count_words(const struct analysis *analysis, const struct graph_port *port, enum fault_kind kind,
                                const char *noun)
{
    struct fault_count count = link_history_count(&port->history, kind, analysis->snapshot->wall_ns);

    return words_of("%s in %s", words_count(count.amount, noun).text,
                    count.span_ns ? words_span(count.span_ns).text : "the last hour");
}

static void add_last_seen(struct finding_row *finding, const struct graph_port *port, enum fault_kind kind)
{
    ADD_CLAUSE(finding->evidence, "last seen at %s", words_time(port->history.faults->last_ns[kind]).text);
}

static void check_flaps(struct analysis *analysis, const struct graph_port *port)
{
    /* A bond's count is that of all its members, and each may go down once, as when switches are upgraded in turn. */
    unsigned spare = local_row(port) ? MAX(local_row(port)->bond_members, 1U) - 1 : 0;

    if (link_history_last_hour(&port->history, FAULT_FLAPS, analysis->snapshot->wall_ns) <
        threshold(analysis, THRESHOLD_FLAPS) + spare)
        return;
    const struct graph_port *named = is_primary_end(port) ? port : port->peer;
    struct finding_row *finding = RAISE(analysis, LINK_FLAPPING, SEVERITY_WARNING, port_subject(named), cable_key(port),
                                        "%s flaps: it went down %s", cable_words(named).text,
                                        count_words(analysis, port, FAULT_FLAPS, "time").text);
    add_last_seen(finding, port, FAULT_FLAPS);
    ADD_CLAUSE(finding->evidence, "it is %s now", link_is_up(port) ? "up" : "down");
    blame_port(finding, port, "links flap");
}

static void add_total(struct finding_row *finding, const char *name, const struct counter *counter)
{
    if (counter->raw)
        ADD_ITEM(finding->evidence, "%s %s%s", name, words_amount((double)counter->raw, UNIT_COUNT).text,
                 counter_moving(counter) ? " and rising" : "");
}

/* Whether errors are rising, and are below the threshold only because counting has just begun. */
static bool is_too_early_to_count(const struct analysis *analysis, const struct graph_port *port)
{
    const uint64_t startup_ns = 15 * SECOND, pause_ns = 3 * SECOND;
    const struct fault_log *faults = port->history.faults;

    return faults && faults->rising_ns && analysis->snapshot->wall_ns < faults->rising_ns + pause_ns &&
           analysis->snapshot->at.now_ns < analysis->first_run_ns + startup_ns;
}

static void check_errors(struct analysis *analysis, const struct graph_port *port)
{
    uint64_t wall_ns = analysis->snapshot->wall_ns;
    const struct port_row *local = local_row(port);
    /* A threshold that the user set is applied exactly. With the default, a fast error rate is reported sooner. */
    bool is_usual = !thresholds_is_set(analysis->thresholds, THRESHOLD_ERRORS);
    bool is_fault = is_excessive(analysis, port, FAULT_ERRORS, THRESHOLD_ERRORS) ||
                    (is_usual && link_history_error_rate_is_high(&port->history, wall_ns));
    bool may_become_one = !is_fault && is_too_early_to_count(analysis, port);
    bool is_notable = is_usual && link_history_last_hour(&port->history, FAULT_ERRORS, wall_ns) >= NOTABLE_ERRORS;

    if (!is_fault && !may_become_one && !is_notable)
        return;
    /* A port counts errors in what it receives, so the fault is in the direction from its peer. */
    struct words sender = peer_words(port);
    struct finding_row *finding =
        RAISE(analysis, LINK_ERRORS, is_fault ? SEVERITY_WARNING : SEVERITY_INFO, port_subject(port), cable_key(port),
              "%s received %s%s%s", port_words(port).text, count_words(analysis, port, FAULT_ERRORS, "error").text,
              *sender.text ? " from " : "", sender.text);
    for (enum link_counter which = SYMBOL_ERRORS; which <= BUFFER_OVERRUNS; which++)
        if (which != LINK_DOWNED)
            add_total(finding, counter_name(which), &port->link->counters[which]);
    if (local) {
        add_total(finding, "fec_uncorrected", &local->PORT_MORE(FEC_UNCORRECTED));
        add_total(finding, "physical_errors", &local->PORT_MORE(PHYSICAL_ERRORS));
    }
    add_last_seen(finding, port, FAULT_ERRORS);
    finding->provisional = may_become_one;
    blame_port(finding, port, "ports receive errors");
}

static void explain_discards(const struct analysis *analysis, const struct graph_port *port,
                             struct finding_row *finding)
{
    static const char *const reasons[DISCARD_COUNT] = { "while the port was not active", "as too large for the far end",
                                                        "after too long in the switch",
                                                        "after too long at the head of the queue" };
    const struct fault_log *faults = port->history.faults;

    SECTION_EACH (const struct vl_row, vl, port_is_local(port) ? INPUT(analysis, VLS) : NULL)
        if (vl->device == port->node->device && vl->port == port->port && vl->xmit_discards.raw)
            ADD_ITEM(finding->evidence, "%s on VL %u", words_amount((double)vl->xmit_discards.raw, UNIT_COUNT).text,
                     vl->vl);
    for (enum discard_reason reason = 0; faults && reason < DISCARD_COUNT; reason++)
        if (faults->discard_reasons[reason])
            ADD_ITEM(finding->evidence, "%s %s", words_amount(faults->discard_reasons[reason], UNIT_COUNT).text,
                     reasons[reason]);
    ADD_CLAUSE(finding->evidence, "%s",
               *finding->evidence ? "those counts are since the counters were last cleared"
                                  : "the port gives no VL or reason");
}

/* Discards are caused by the far end, so they are never this host's own fault. */
static void check_discards(struct analysis *analysis, const struct graph_port *port)
{
    /* At a congestion root they are part of that finding. */
    if (!is_excessive(analysis, port, FAULT_DISCARDS, THRESHOLD_DISCARDS) || !link_is_up(port) ||
        port->is_congestion_root)
        return;
    struct finding_row *finding =
        RAISE(analysis, LINK_DISCARDS, SEVERITY_WARNING, port_subject(port), cable_key(port), "%s dropped %s",
              cable_words(port).text, count_words(analysis, port, FAULT_DISCARDS, "packet").text);
    finding->plural = port_is_local(port) ? "ports drop packets" : NULL;
    explain_discards(analysis, port, finding);
    add_last_seen(finding, port, FAULT_DISCARDS);
}

static void check_init(struct analysis *analysis, const struct graph_port *port)
{
    if (!link_is_up(port) || port->mode.state >= PORT_ACTIVE)
        return;
    /* With no master SM every new link stays in INIT, and sm_missing reports that. */
    if (port_is_local(port) ? ports_wait_for_a_manager(analysis)
                            : !is_primary_end(port) || port->node->contact == NODE_CUT_OFF ||
                                  subnet_lacks_master(analysis, port->node->subnet))
        return;
    struct finding_row *finding =
        RAISE(analysis, PORT_INIT, port_is_local(port) ? SEVERITY_CRITICAL : SEVERITY_WARNING, port_subject(port),
              cable_key(port), "%s is stuck in %s: no subnet manager has made it active", cable_words(port).text,
              port_state_names[port->mode.state]);
    FORMAT(finding->evidence, "the link has trained");
    apply_grace_period(analysis, finding, THRESHOLD_INIT_GRACE, analysis->snapshot->at.now_ns);
    /* A guest with no active port can run nothing, so even a virtual function counts then. */
    if (port_is_local(port) && !port_is_physical(port) && !host_has_active_port(analysis->snapshot))
        finding->own_fault = true;
    else
        blame_port(finding, port, "ports wait for a subnet manager to make them active");
}

static void raise_saturated(struct analysis *analysis, const struct graph_port *port, size_t count, size_t without_wait)
{
    struct finding_row *finding =
        RAISE(analysis, COUNTERS_SATURATED, SEVERITY_INFO, port_subject(port), port_is_local(port),
              "Counters have stopped at their maximum on %s%s", port_words(port).text,
              count > 1 ? words_of(" and %s", words_count((double)count - 1, "other port").text).text : "");

    for (enum link_counter which = 0; which <= BUFFER_OVERRUNS; which++)
        if (port->link->counters[which].saturated)
            ADD_ITEM(finding->evidence, "%s", counter_name(which));
    if (without_wait)
        ADD_CLAUSE(finding->evidence, "congestion cannot be seen on %s",
                   words_count((double)without_wait, "port").text);
    struct words command = port_is_local(port) ? words_of("perfquery -R -C %s -P %u", port->node->device, port->port)
                           : count > 1         ? words_of("ibqueryerrors -k -K")
                                               : words_of("perfquery -R %u %u", fabric_row(port)->lid, port->port);
    FORMAT(finding->advice, "rdmatop never clears counters. If no other monitor relies on them: %s", command.text);
    if (without_wait && local_row(port) && local_row(port)->protocol == PROTOCOL_IB && !local_row(port)->access.smps)
        FORMAT(finding->advice,
               "Newer adapters give a 64-bit wait to users of /dev/infiniband/umad*. Or root can clear it: %s",
               command.text);
    ROW_SET(finding, affected, (uint32_t)count);
    finding->own_fault = port_is_local(port);
}

static void check_saturation(struct analysis *analysis, bool is_local)
{
    const struct graph_port *first = NULL;
    size_t count = 0, without_wait = 0;

    LIST_EACH (each, analysis->suspect_ports) {
        const struct graph_port *port = *each;
        if (!port->saturated || !link_is_up(port) || port_is_local(port) != is_local ||
            (!is_local && port->node->device))
            continue;
        first = first ? first : port;
        count++;
        without_wait += port->wait_basis == WAIT_SATURATED;
    }
    if (first)
        raise_saturated(analysis, first, count, without_wait);
}

/* Discard reasons are read only while a port is dropping, so keep them for as long as the finding lasts. */
static void remember_discard_reasons(const struct analysis *analysis)
{
    SECTION_EACH (const struct discard_row, row, INPUT(analysis, DISCARDS)) {
        const struct graph_port *port = graph_find_port(&analysis->fabric, row->guid, row->port);
        for (enum discard_reason reason = 0; port && port->history.faults && reason < DISCARD_COUNT; reason++)
            port->history.faults->discard_reasons[reason] = (uint16_t)row->reasons[reason].raw;
    }
}

void rule_link_faults(struct analysis *analysis)
{
    remember_discard_reasons(analysis);
    LIST_EACH (port, analysis->suspect_ports) {
        check_flaps(analysis, *port);
        check_errors(analysis, *port);
        check_discards(analysis, *port);
        check_init(analysis, *port);
    }
    check_saturation(analysis, true);
    check_saturation(analysis, false);
}
