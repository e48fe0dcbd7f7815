/* Turns the trees from congestion_roots.c into findings and the `congestion` table. */
#include "analysis/rules/congestion_roots.h"

#include <stdlib.h>

static const struct {
    const char *explanation, *advice;
} causes[CAUSE_END] = {
    [CAUSE_SLOW_RECEIVER] = { "the host receives slowly",
                              "On that host run rdmatop check, and look at PCIe, memory bandwidth and the process "
                              "that receives." },
    [CAUSE_MANY_SENDERS] = { "this is incast, with more traffic than the host's link can take",
                             "Spread the traffic over more receivers, or pace the senders with congestion control." },
    [CAUSE_OVERLOADED_LINK] = { "the link between the switches is overloaded",
                                "Look for missing uplinks and unbalanced routes; adaptive routing or other job "
                                "placement would spread the load." },
    [CAUSE_DEGRADED_LINK] = { "the link is degraded, and full",
                              "Reseat or replace the cable, or disable the port so that routes avoid it." },
    [CAUSE_UNKNOWN] = { "the counters cannot tell why",
                        "Watch the ports beyond it at a shorter interval, and clear any that are saturated." },
};

static void add_row(struct section *rows, const struct branch *branches, uint32_t at, uint32_t root, uint32_t depth)
{
    const struct branch *branch = &branches[at];
    const struct graph_port *port = branch->port, *root_port = branches[root].port;
    struct congestion_row *row = section_add(rows);

    row->subnet = port->node->subnet;
    row->node = graph_node_label(port->node);
    row->device = port->node->device;
    row->peer_node = graph_node_label(port->peer->node);
    row->peer_port = port->peer->port;
    row->root_node = graph_node_label(root_port->node);
    row->cause = branches[root].cause;
    row->last_child = branch->next_sibling == NO_BRANCH;
    ROW_SET(row, guid, port->node->guid);
    ROW_SET(row, port, port->port);
    ROW_SET(row, root_guid, root_port->node->guid);
    ROW_SET(row, root_port, root_port->port);
    ROW_SET(row, depth, depth);
    ROW_SET(row, victims, branch->victims);
    if (depth) {
        ROW_SET(row, parent_guid, branches[branch->parent].port->node->guid);
        ROW_SET(row, parent_port, branches[branch->parent].port->port);
    }
    if (port->wait_basis == WAIT_SCALED) {
        ROW_SET(row, stall_ratio, port->stall);
        row->stall_basis = port->link->stall_basis;
    }
    if (port->wait_basis >= WAIT_UNSCALED && port->link->counters[XMIT_WAIT].has_rate)
        ROW_SET(row, xmit_wait_per_s, port->link->counters[XMIT_WAIT].raw_per_s);
    if (port->link->counters[TX_BYTES].has_rate && port->link->rate_bps)
        ROW_SET(row, tx_ratio, port->load);
}

struct worst_victims {
    const struct graph_port *worst, *ours;
};

/* Depth first, without recursion: a file may hold a chain of any length. */
static struct worst_victims add_tree(struct section *rows, const struct branch *branches, uint32_t root)
{
    struct worst_victims behind = { 0 };

    for (uint32_t at = root, depth = 0;;) {
        const struct graph_port *port = branches[at].port;
        add_row(rows, branches, at, root, depth);
        if (depth && (!behind.worst || port->stall > behind.worst->stall))
            behind.worst = port;
        if (depth && port->node->device && (!behind.ours || port->stall > behind.ours->stall))
            behind.ours = port;
        if (branches[at].first_child != NO_BRANCH) {
            at = branches[at].first_child;
            depth++;
            continue;
        }
        for (; depth && branches[at].next_sibling == NO_BRANCH; depth--)
            at = branches[at].parent;
        if (!depth)
            return behind;
        at = branches[at].next_sibling;
    }
}

static void add_evidence(struct finding_row *finding, const struct branch *root, struct worst_victims behind)
{
    const struct graph_port *port = root->port;
    const struct counter *discards = &port->link->counters[XMIT_DISCARDS];

    if (port->wait_basis >= WAIT_UNSCALED)
        ADD_CLAUSE(finding->evidence, "this port itself waits %s", wait_words(port).text);
    else
        ADD_CLAUSE(finding->evidence, "its wait is %s", port->wait_basis ? "saturated" : "not known");
    if (port->link->counters[TX_BYTES].has_rate)
        ADD_ITEM(finding->evidence, "and sends at %s of %s", words_amount(port->load, UNIT_RATIO).text,
                 words_link_mode(port->mode.lanes, port->mode.speed, port->link->rate_bps).text);
    if (counter_moving(discards))
        ADD_CLAUSE(finding->evidence, "its packet drops are %s/s",
                   words_amount(counter_rate(discards), UNIT_PER_SECOND).text);
    if (root->cause == CAUSE_UNKNOWN && root->unreadable_ports)
        ADD_CLAUSE(finding->evidence, "wait is saturated or missing on %s beyond it",
                   words_count(root->unreadable_ports, "port").text);
    else if (root->cause == CAUSE_UNKNOWN && node_is_switch(port->peer->node))
        ADD_CLAUSE(finding->evidence, "no port beyond it is full or congested");
    if (root->other_full_links)
        ADD_CLAUSE(finding->evidence, "%s of its switch may share the blame",
                   words_count(root->other_full_links, "other full link").text);
    if (behind.worst)
        ADD_CLAUSE(finding->evidence, "behind it %s waits most, %s", port_words(behind.worst).text,
                   wait_words(behind.worst).text);
    if (port->wait_basis == WAIT_UNSCALED)
        ADD_CLAUSE(finding->evidence, "the length of a PortXmitWait tick is unknown");
}

static void raise_root(struct analysis *analysis, const struct branch *root, struct worst_victims behind)
{
    struct graph_port *port = root->port;
    /* If the tick is a guess and nothing downstream confirms the stall, the guess may simply be wrong. */
    bool is_doubtful = root->cause == CAUSE_UNKNOWN && port->wait_basis == WAIT_UNSCALED && !root->unreadable_ports;
    struct finding_row *finding = RAISE(analysis, CONGESTION_ROOT, is_doubtful ? SEVERITY_INFO : SEVERITY_WARNING,
                                        port_subject(port), hash_mix(port->node->guid) + port->port,
                                        "Congestion %s %s: %s", root->cause == CAUSE_UNKNOWN ? "leads to" : "starts at",
                                        cable_words(port).text, causes[root->cause].explanation);

    if (root->victims)
        ADD_CLAUSE(finding->message, "%s wait%s behind it", words_count(root->victims, "port").text,
                   root->victims == 1 ? "s" : "");
    if (behind.ours)
        ADD_ITEM(finding->message, "our %s/%u among them", behind.ours->node->device, behind.ours->port);
    add_evidence(finding, root, behind);
    FORMAT(finding->advice, "%s", causes[root->cause].advice);
    ROW_SET(finding, affected, root->victims);
    finding->cause = root->cause;
    port->is_congestion_root = true;
}

static int compare_roots(const void *left, const void *right)
{
    const struct branch *a = *(const struct branch *const *)left, *b = *(const struct branch *const *)right;
    return a->victims != b->victims ? COMPARE(b->victims, a->victims) : COMPARE(a->port, b->port);
}

void rule_congestion(struct analysis *analysis)
{
    branch_list forest = { 0 };
    LIST(const struct branch *) roots = { 0 };

    congestion_roots_trace(analysis, &forest);
    struct section *rows = section_create(TABLE_CONGESTION, forest.count);
    LIST_EACH (branch, forest)
        if (branch->parent == NO_BRANCH)
            *LIST_PUSH(roots) = branch;
    if (roots.count)
        qsort(roots.items, roots.count, sizeof(*roots.items), compare_roots);
    LIST_EACH (root, roots)
        raise_root(analysis, *root, add_tree(rows, forest.items, (uint32_t)(*root - forest.items)));
    SECTION_EACH (struct congestion_row, row, rows)
        row->head =
            (struct row){ .read_ns = analysis->snapshot->at.now_ns, .stale_ns = NEVER, .known = row->head.known };
    free(roots.items);
    free(forest.items);
    section_replace(&analysis->snapshot->sections[TABLE_CONGESTION], rows);
}
