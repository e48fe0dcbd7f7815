/* Rules for the traffic of this host's ports: PFC storms, retransmits, stalls, slow rails and mixed MTUs. */
#include "analysis/rules/rules.h"

/* A rail is compared only with siblings that are busy. One that carries almost nothing is unused, not slow. */
#define BUSY_LOAD 0.2
#define IDLE_LOAD 0.01
#define EFA_RESEND_SHARE 0.01

static bool check_pauses(struct analysis *analysis, const struct graph_port *port, const struct port_row *local)
{
    if (local->link.stall_basis != STALL_PAUSE || port->stall < threshold(analysis, THRESHOLD_PAUSE))
        return false;
    struct finding_row *finding = RAISE(analysis, PAUSE_STORM, SEVERITY_WARNING, port_subject(port), cable_key(port),
                                        "Pause storm: its switch pauses %s for %s of the time", port_words(port).text,
                                        words_amount(port->stall, UNIT_RATIO).text);
    SECTION_EACH (const struct priority_row, row, INPUT(analysis, PRIORITIES))
        if (row->device == local->device && row->port == local->port && ROW_HAS(row, priority) && row->pause_ratio > 0)
            ADD_ITEM(finding->evidence, "PFC priority %u is paused %s", row->priority,
                     words_amount(row->pause_ratio, UNIT_RATIO).text);
    if (local->PORT_MORE(PAUSE_FRAMES).has_rate)
        ADD_CLAUSE(finding->evidence, "%s pause frames a second",
                   words_amount(counter_rate(&local->PORT_MORE(PAUSE_FRAMES)), UNIT_PER_SECOND).text);
    finding->plural = "ports are paused by their switches much of the time";
    return true;
}

static void check_retransmits(struct analysis *analysis, const struct graph_port *port, const struct port_row *local)
{
    double per_s = counter_rate(&local->PORT_MORE(RETRANSMITS));
    double sent_per_s = counter_rate(&local->link.counters[TX_PACKETS]);
    bool is_efa = local->protocol == PROTOCOL_OTHER;

    /* EFA sprays packets over many paths, so a few retransmits are normal. */
    if ((local->protocol != PROTOCOL_ROCE && !is_efa) || per_s < threshold(analysis, THRESHOLD_RETRANSMITS) ||
        (is_efa && per_s < EFA_RESEND_SHARE * sent_per_s))
        return;
    struct finding_row *finding =
        RAISE(analysis, RETRANSMITS, SEVERITY_WARNING, port_subject(port), cable_key(port),
              "%s resends %s times a second", port_words(port).text, words_amount(per_s, UNIT_PER_SECOND).text);
    finding->plural = "ports resend packets";
    if (is_efa) {
        FORMAT(finding->evidence, "it sends %s packets a second", words_amount(sent_per_s, UNIT_PER_SECOND).text);
        FORMAT(finding->advice,
               "Packets are being lost: look for a peer that is down or overloaded, and check the placement group.");
        return;
    }
    FORMAT(finding->evidence, "%s time-outs and sequence errors in all",
           words_amount((double)local->PORT_MORE(RETRANSMITS).raw, UNIT_COUNT).text);
    if (local->PORT_MORE(CNP_RECEIVED).has_rate)
        ADD_CLAUSE(finding->evidence, "%s congestion notification packets (CNPs) a second",
                   words_amount(counter_rate(&local->PORT_MORE(CNP_RECEIVED)), UNIT_PER_SECOND).text);
}

static void check_peers(struct analysis *analysis, const struct graph_port *port, const struct port_row *local)
{
    const struct counter *events = &local->PORT_MORE(UNRESPONSIVE_PEERS);

    if (!counter_moving(events))
        return;
    struct finding_row *finding = RAISE(analysis, PEERS_UNRESPONSIVE, SEVERITY_WARNING, port_subject(port),
                                        cable_key(port), "%s has peers that do not respond", port_words(port).text);
    FORMAT(finding->evidence, "unresponsive peers and impaired connections are reported %s times a second",
           words_amount(counter_rate(events), UNIT_PER_SECOND).text);
    finding->plural = "ports have peers that do not respond";
}

static bool check_stall(struct analysis *analysis, const struct graph_port *port, const struct port_row *local)
{
    if (local->link.stall_basis == STALL_PAUSE || port->stall < threshold(analysis, THRESHOLD_STALL))
        return false;
    /* If the fabric is swept, congestion_root reports this. With a guessed tick, the stall is too uncertain. */
    bool is_traced =
        analysis->has_fabric && local->protocol == PROTOCOL_IB && local->access.membership <= MEMBERSHIP_FULL;
    if (port->wait_basis != WAIT_SCALED || is_traced)
        return true;
    struct finding_row *finding =
        RAISE(analysis, PORT_STALLED, SEVERITY_WARNING, port_subject(port), cable_key(port),
              "%s waits for the fabric %s of the time", port_words(port).text, wait_words(port).text);
    FORMAT(finding->evidence, "it had data but no credit to send, and sends at %s of its rate",
           words_amount(port->load, UNIT_RATIO).text);
    if (local->protocol != PROTOCOL_IB)
        FORMAT(finding->advice, "The cause is downstream. Find it with the fabric manager's tools.");
    return true;
}

/* The load of the busier direction, since a rail may only send or only receive. */
static double busier_load(const struct graph_port *port)
{
    return MAX(port->load, link_raw_load(port->link, RX_BYTES));
}

static void check_rail(struct analysis *analysis, const struct graph_port *port)
{
    double slowest_sibling = 1, own = busier_load(port);
    unsigned siblings = 0;

    for (EACH_PORT(other, &analysis->host)) {
        if (other != port && ports_are_alike(port, other) && other->link->rate_bps == port->link->rate_bps &&
            busier_load(other) >= IDLE_LOAD) {
            slowest_sibling = MIN(slowest_sibling, busier_load(other));
            siblings++;
        }
    }
    if (siblings < 2 || slowest_sibling < BUSY_LOAD || own < IDLE_LOAD ||
        own >= slowest_sibling * threshold(analysis, THRESHOLD_RAIL_SHARE))
        return;
    double seconds =
        active_findings_duration(&analysis->active, FINDING_RAIL_SLOW, cable_key(port), analysis->snapshot->at.now_ns);
    if (seconds < threshold(analysis, THRESHOLD_RAIL_TIME))
        return;
    struct finding_row *finding =
        RAISE(analysis, RAIL_SLOW, SEVERITY_WARNING, port_subject(port), cable_key(port),
              "%s carries far less than its %u sibling rails", port_words(port).text, siblings);
    FORMAT(finding->evidence, "it uses %s of its rate and they at least %s; this has lasted %s",
           words_amount(own, UNIT_RATIO).text, words_amount(slowest_sibling, UNIT_RATIO).text,
           words_amount(seconds, UNIT_SECONDS).text);
}

static void check_mtu(struct analysis *analysis, const struct graph_port *port, const struct port_row *local)
{
    for (EACH_PORT(other, &analysis->host)) {
        if (!port->mode.mtu || other->mode.mtu <= port->mode.mtu || !other->is_checked || !link_is_up(other) ||
            !local_row(other) || local_row(other)->protocol != local->protocol)
            continue;
        struct finding_row *finding = RAISE(analysis, MIXED_MTU, SEVERITY_INFO, port_subject(port), cable_key(port),
                                            "%s has an MTU of %u, but %s has %u", port_words(port).text, port->mode.mtu,
                                            port_words(other).text, other->mode.mtu);
        FORMAT(finding->evidence, "%s",
               local->protocol == PROTOCOL_ROCE ? "on RoCE it follows the network interface's MTU"
                                                : "both ports have the same link layer");
        finding->own_fault = true;
        finding->plural = "ports have a smaller MTU than others";
        return;
    }
}

void rule_local_traffic(struct analysis *analysis)
{
    for (EACH_PORT(port, &analysis->host)) {
        const struct port_row *local = local_row(port);
        if (!local || !port->is_checked || !link_is_up(port) || !is_fresh(analysis, local))
            continue;
        check_retransmits(analysis, port, local);
        check_peers(analysis, port, local);
        check_mtu(analysis, port, local);
        bool is_limited = check_pcie(analysis, port);
        bool is_stalled = check_pauses(analysis, port, local) || check_stall(analysis, port, local);
        /* A slow rail whose cause is known needs no second finding. */
        if (!is_limited && !is_stalled && !port->degraded)
            check_rail(analysis, port);
    }
}
