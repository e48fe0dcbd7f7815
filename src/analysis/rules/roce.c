/* Rules for RoCE ports: one that is lossy when it should not be, and one whose pauses hold up the network. */
#include "analysis/rules/rules.h"
#include "model/roce_rows.h"

/* A port that has sent this much RDMA traffic is in use for RDMA. */
#define USED_BYTES 1e9
/* A network that is lossy by design loses some packets, and ECN keeps that below this share. */
#define TOLERATED_LOSS 1e-4

/* What the host's settings alone give. A priority that was only observed is the choice of some program. */
static enum roce_verdict configured_verdict(const struct roce_row *row)
{
    bool has_pfc = !words_have("none", row->pfc_priorities);

    if (row->priority_source == PRIORITY_OBSERVED && has_pfc && row->dscp_source != DSCP_TRAFFIC_CLASS)
        return ROCE_LOSSLESS_IF_MARKED;
    return roce_is_lossy(row) || (row->verdict && !has_pfc) ? ROCE_LOSSY : row->verdict;
}

static bool have_same_settings(const struct roce_row *a, const struct roce_row *b)
{
    bool is_observed = a->priority_source == PRIORITY_OBSERVED || b->priority_source == PRIORITY_OBSERVED;

    return a->dscp == b->dscp && a->trust == b->trust && a->pfc_priorities == b->pfc_priorities &&
           (is_observed || a->priority == b->priority);
}

static const struct graph_port *judged_port(const struct analysis *analysis, const struct roce_row *row)
{
    const struct graph_node *node = graph_find_device(&analysis->host, row->device);

    if (!node || !node->card || !row->verdict || !row->netdev || !row->pfc_priorities || !is_fresh(analysis, row) ||
        words_have("rxe", node->card->driver))
        return NULL;
    for (EACH_PORT(port, &analysis->host))
        if (port->node == node && local_row(port) && local_row(port)->port == row->port)
            return port->is_checked && port_is_physical(port) && link_is_up(port) ? port : NULL;
    return NULL;
}

static uint64_t member_rate_bps(const struct graph_port *port)
{
    return port->link->rate_bps / MAX(local_row(port)->bond_members, 1);
}

/* The same card at the same speed. A storage or front-end port usually differs in one of them. */
static bool are_siblings(const struct graph_port *a, const struct graph_port *b)
{
    const struct device_row *card = a->node->card, *other = b->node->card;
    return card->driver == other->driver && card->model == other->model && card->board_id == other->board_id &&
           member_rate_bps(a) == member_rate_bps(b);
}

struct siblings {
    unsigned better, others;
    const struct roce_row *example; /* of the better ones */
};

static struct siblings compare_with_siblings(const struct analysis *analysis, const struct roce_row *row,
                                             const struct graph_port *port)
{
    struct siblings siblings = { 0 };

    SECTION_EACH (const struct roce_row, other, INPUT(analysis, ROCE)) {
        const struct graph_port *other_port = other == row ? NULL : judged_port(analysis, other);
        if (!other_port || !are_siblings(port, other_port))
            continue;
        bool is_better = configured_verdict(other) > configured_verdict(row) && !have_same_settings(row, other);
        siblings.example = is_better && !siblings.example ? other : siblings.example;
        ++*(is_better ? &siblings.better : &siblings.others);
    }
    return siblings;
}

static bool has_carried_rdma(const struct port_row *port)
{
    return value_number(counter_total_value(&port->link.counters[TX_BYTES])) >= USED_BYTES &&
           port->bytes_source == BYTES_RDMA;
}

static bool is_losing_packets(const struct analysis *analysis, const struct roce_row *row, const struct port_row *port)
{
    double per_s = counter_rate(&port->PORT_MORE(RETRANSMITS));
    bool is_by_design = words_have("none", row->pfc_priorities) && row->ecn != ECN_OFF;

    return roce_is_lossy(row) && per_s >= threshold(analysis, THRESHOLD_RETRANSMITS) &&
           (!is_by_design || per_s >= TOLERATED_LOSS * counter_rate(&port->link.counters[TX_PACKETS]));
}

static struct words interface_words(const struct graph_port *port, const struct roce_row *row)
{
    return local_row(port)->bond_members ? words_of("%s of %s", row->netdev, port_words(port).text) : port_words(port);
}

static void add_switch_port(const struct analysis *analysis, struct finding_row *finding, const char *netdev)
{
    const struct lldp_neighbor_row *neighbor = lldp_neighbor_of(INPUT(analysis, LLDP_NEIGHBORS), netdev);

    if (neighbor && neighbor->switch_name && neighbor->switch_port)
        ADD_CLAUSE(finding->evidence, "it is cabled to %s, port %s", neighbor->switch_name, neighbor->switch_port);
}

static void check_lossy(struct analysis *analysis, const struct roce_row *row, const struct graph_port *port)
{
    const struct port_row *local = local_row(port);
    struct siblings siblings = compare_with_siblings(analysis, row, port);
    bool is_used = has_carried_rdma(local), is_losing = is_losing_packets(analysis, row, local);
    /* An unused port may be meant for TCP, so it is named only if it is the one exception. */
    bool differs = is_used ? siblings.better > siblings.others : siblings.better >= 3 && !siblings.others;

    if (!differs && !is_losing)
        return;
    struct finding_row *finding =
        RAISE(analysis, ROCE_LOSSY, is_losing || (is_used && roce_is_lossy(row)) ? SEVERITY_WARNING : SEVERITY_INFO,
              port_subject(port), cable_key(port), "RoCE on %s is %s", interface_words(port, row).text,
              roce_is_lossy(row) ? "lossy" : "lossless only for programs that set their own traffic class");
    FORMAT(finding->evidence, "%s", row->summary);
    if (differs) {
        words_append(finding->message, sizeof(finding->message), ", ", "unlike %s",
                     words_count(siblings.better, "sibling port").text);
        const struct roce_row *example = siblings.example;
        struct words dscp = ROW_HAS(example, dscp) ? words_of("DSCP %u, ", example->dscp) : (struct words){ "" };
        ADD_CLAUSE(finding->evidence, "%s has %spriority %u and PFC on priority %s", example->netdev, dscp.text,
                   example->priority, example->pfc_priorities);
        finding->own_fault = true;
        finding->plural = "RoCE ports are not set up to be lossless, unlike their siblings";
    } else {
        FORMAT(finding->advice, "%s",
               words_have("none", row->pfc_priorities)
                   ? "If the network is lossy by design, check that the switches mark ECN early enough. "
                     "Otherwise turn on PFC for this priority, here and on the switch."
                   : "PFC is on for another priority. Set the traffic class of the host or of the job, for "
                     "example with NCCL_IB_TC, so that RDMA uses that priority.");
        finding->plural = "RoCE ports are lossy and are losing packets";
    }
    if (is_losing)
        words_append(finding->message, sizeof(finding->message), ", ", "and it resends %s times a second",
                     words_amount(counter_rate(&local->PORT_MORE(RETRANSMITS)), UNIT_PER_SECOND).text);
    add_switch_port(analysis, finding, row->netdev);
}

/* The adapter pauses its switch when its host takes data more slowly than it arrives. A job can cause that too. */
static void check_pauses_sent(struct analysis *analysis, const struct graph_port *port, const struct port_row *local)
{
    const struct priority_row *worst = NULL;

    if (local->pause_sent_ratio < threshold(analysis, THRESHOLD_PAUSE) || !ROW_HAS(local, pause_sent_ratio))
        return;
    struct finding_row *finding = RAISE(analysis, PAUSE_SOURCE, SEVERITY_WARNING, port_subject(port), cable_key(port),
                                        "Source of a pause storm: %s pauses its switch for %s of the time",
                                        port_words(port).text, words_amount(local->pause_sent_ratio, UNIT_RATIO).text);
    SECTION_EACH (const struct priority_row, row, INPUT(analysis, PRIORITIES))
        if (row->device == local->device && row->port == local->port &&
            (!worst || row->pause_sent_ratio > worst->pause_sent_ratio))
            worst = row;
    if (worst && ROW_HAS(worst, priority))
        FORMAT(finding->evidence, "it sends PFC pauses on priority %u", worst->priority);
    if (local->link.counters[RX_BYTES].has_rate)
        ADD_CLAUSE(finding->evidence, "it receives %s",
                   words_amount(8 * counter_rate(&local->link.counters[RX_BYTES]), UNIT_BIT_RATE).text);
    add_switch_port(analysis, finding, worst ? worst->netdev : local->netdev);
    finding->plural = "ports pause their switches much of the time";
}

void rule_roce(struct analysis *analysis)
{
    SECTION_EACH (const struct roce_row, row, INPUT(analysis, ROCE)) {
        const struct graph_port *port = judged_port(analysis, row);
        if (port && row->verdict != ROCE_LOSSLESS)
            check_lossy(analysis, row, port);
    }
    for (EACH_PORT(port, &analysis->host)) {
        const struct port_row *local = local_row(port);
        if (local && port->is_checked && port_is_physical(port) && link_is_up(port) && is_fresh(analysis, local))
            check_pauses_sent(analysis, port, local);
    }
}
