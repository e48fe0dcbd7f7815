/* Congestion trees as findings and rows. */
#include "analysis/rules/congestion_roots.h"

#include <stdlib.h>

static const struct {
    const char *verdict, *advice;
} causes[CAUSE_END] = {
    [CAUSE_SLOW_RECEIVER] = { "the host receives slowly",
                              "On that host run rdmatop check, and look at PCIe, memory bandwidth and the process "
                              "that receives." },
    [CAUSE_MANY_SENDERS] = { "senders offer more than the host's link can take",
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
    const struct end *end = branch->end, *root_end = branches[root].end;
    struct congestion_row *row = section_add(rows);

    row->subnet = end->vertex->subnet;
    row->node = vertex_label(end->vertex);
    row->device = end->vertex->device;
    row->peer_node = vertex_label(end->peer->vertex);
    row->peer_port = end->peer->port;
    row->root_node = vertex_label(root_end->vertex);
    row->cause = branches[root].cause;
    row->last_child = branch->next_sibling == NO_BRANCH;
    ROW_SET(row, guid, end->vertex->guid);
    ROW_SET(row, port, end->port);
    ROW_SET(row, root_guid, root_end->vertex->guid);
    ROW_SET(row, root_port, root_end->port);
    ROW_SET(row, depth, depth);
    ROW_SET(row, victims, branch->victims);
    if (depth) {
        ROW_SET(row, parent_guid, branches[branch->parent].end->vertex->guid);
        ROW_SET(row, parent_port, branches[branch->parent].end->port);
    }
    if (end->wait_basis == WAIT_SCALED) {
        ROW_SET(row, stall_ratio, end->stall);
        row->stall_basis = end->link->stall_basis;
    }
    if (end->wait_basis >= WAIT_UNSCALED && end->link->counters[XMIT_WAIT].has_rate)
        ROW_SET(row, xmit_wait_per_s, end->link->counters[XMIT_WAIT].raw_per_s);
    if (end->link->counters[TX_BYTES].has_rate && end->link->rate_bps)
        ROW_SET(row, tx_ratio, end->load);
}

struct suffering {
    const struct end *worst, *ours;
};

/* Depth first, without recursion: a file may hold a chain of any length. */
static struct suffering add_tree(struct section *rows, const struct branch *branches, uint32_t root)
{
    struct suffering suffering = { 0 };

    for (uint32_t at = root, depth = 0;;) {
        const struct end *end = branches[at].end;
        add_row(rows, branches, at, root, depth);
        if (depth && (!suffering.worst || end->stall > suffering.worst->stall))
            suffering.worst = end;
        if (depth && end->vertex->device && (!suffering.ours || end->stall > suffering.ours->stall))
            suffering.ours = end;
        if (branches[at].first_child != NO_BRANCH) {
            at = branches[at].first_child;
            depth++;
            continue;
        }
        for (; depth && branches[at].next_sibling == NO_BRANCH; depth--)
            at = branches[at].parent;
        if (!depth)
            return suffering;
        at = branches[at].next_sibling;
    }
}

static void give_evidence(struct finding_row *finding, const struct branch *root, struct suffering suffering)
{
    const struct end *end = root->end;
    const struct counter *discards = &end->link->counters[XMIT_DISCARDS];

    if (end->wait_basis >= WAIT_UNSCALED)
        ADD_CLAUSE(finding->evidence, "it waits %s", wait_words(end).text);
    else
        ADD_CLAUSE(finding->evidence, "its wait is %s", end->wait_basis ? "saturated" : "not known");
    if (end->link->counters[TX_BYTES].has_rate)
        ADD_ITEM(finding->evidence, "and sends at %s of %s", words_amount(end->load, UNIT_RATIO).text,
                 words_form(end->form.lanes, end->form.speed, end->link->rate_bps).text);
    if (counter_moving(discards))
        ADD_CLAUSE(finding->evidence, "its packet drops are %s/s",
                   words_amount(counter_rate(discards), UNIT_PER_SECOND).text);
    if (root->cause == CAUSE_UNKNOWN && root->blind_exits)
        ADD_CLAUSE(finding->evidence, "wait is saturated or missing on %s beyond it",
                   words_count(root->blind_exits, "port").text);
    else if (root->cause == CAUSE_UNKNOWN && vertex_is_switch(end->peer->vertex))
        ADD_CLAUSE(finding->evidence, "no port beyond it is full, or waits for another cause");
    if (root->full_rivals)
        ADD_CLAUSE(finding->evidence, "%s of its switch may share the blame",
                   words_count(root->full_rivals, "other full link").text);
    if (suffering.worst)
        ADD_CLAUSE(finding->evidence, "behind it %s waits most, %s", end_words(suffering.worst).text,
                   wait_words(suffering.worst).text);
    if (end->wait_basis == WAIT_UNSCALED)
        ADD_CLAUSE(finding->evidence, "the tick is unknown");
}

static void tell_of_root(struct analysis *analysis, const struct branch *root, struct suffering suffering)
{
    struct end *end = root->end;
    /* A guessed stall that nothing downstream bears out may be only a wrong guess. */
    bool is_doubtful = root->cause == CAUSE_UNKNOWN && end->wait_basis == WAIT_UNSCALED && !root->blind_exits;
    struct finding_row *finding = RAISE(analysis, CONGESTION_ROOT, is_doubtful ? SEVERITY_INFO : SEVERITY_WARNING,
                                        end_subject(end), hash_mix(end->vertex->guid) + end->port,
                                        "Congestion %s %s: %s", root->cause == CAUSE_UNKNOWN ? "leads to" : "starts at",
                                        cable_words(end).text, causes[root->cause].verdict);

    if (root->victims)
        ADD_CLAUSE(finding->message, "%s wait%s behind it", words_count(root->victims, "port").text,
                   root->victims == 1 ? "s" : "");
    if (suffering.ours)
        ADD_ITEM(finding->message, "our %s/%u among them", suffering.ours->vertex->device, suffering.ours->port);
    give_evidence(finding, root, suffering);
    FORMAT(finding->advice, "%s", causes[root->cause].advice);
    ROW_SET(finding, affected, root->victims);
    finding->cause = root->cause;
    end->is_root = true;
}

static int compare_roots(const void *left, const void *right)
{
    const struct branch *a = *(const struct branch *const *)left, *b = *(const struct branch *const *)right;
    return a->victims != b->victims ? COMPARE(b->victims, a->victims) : COMPARE(a->end, b->end);
}

struct section *judge_congestion(struct analysis *analysis)
{
    struct forest forest = { 0 };
    LIST(const struct branch *) roots = { 0 };

    trace_congestion(analysis, &forest);
    struct section *rows = section_create(TABLE_CONGESTION, forest.branches.count);
    LIST_EACH (branch, forest.branches)
        if (branch->parent == NO_BRANCH)
            *LIST_PUSH(roots) = branch;
    if (roots.count)
        qsort(roots.items, roots.count, sizeof(*roots.items), compare_roots);
    LIST_EACH (root, roots)
        tell_of_root(analysis, *root, add_tree(rows, forest.branches.items, (uint32_t)(*root - forest.branches.items)));
    SECTION_EACH (struct congestion_row, row, rows)
        row->head = (struct row){ analysis->snapshot->at.now_ns, NEVER, row->head.known };
    free(roots.items);
    forest_free(&forest);
    return rows;
}
