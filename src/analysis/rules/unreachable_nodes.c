/* Rules for fabric nodes that do not answer and for dead cables, grouped so that one cause gives one finding. */
#include "analysis/rules/rules.h"
#include "model/route_rows.h"

#include <stdlib.h>

enum { MAX_SILENT_NODES_NAMED = 3 };
#define SILENCE_ADVICE "Traffic may still flow. Look for a node that hangs, or management keys that block queries."

/* Lost nodes that are cabled to each other, and are all cut off or all silent. They probably share a cause. */
struct lost_group {
    const struct graph_node *head; /* the switch with the most cables to the rest; a host if there is no switch */
    const struct graph_port *cut;  /* the outside port of one of the dead cables that lead here */
    unsigned nodes, cables, dead_cables, head_cables;
    bool is_cut_off, is_recent;
};

struct outage {
    const char *subnet;
    LIST(struct lost_group) groups;
    LIST(const struct graph_port *) cuts; /* dead cables between nodes that both can be reached */
    unsigned silent, unrouted;
    const struct graph_node *first_unrouted;
};

static bool are_lost_together(const struct graph_node *lost, const struct graph_node *other)
{
    return contact_is_lost(other->contact) && (lost->contact == NODE_CUT_OFF) == (other->contact == NODE_CUT_OFF);
}

static void add_to_group(const struct analysis *analysis, struct lost_group *group, const struct graph_node *node)
{
    unsigned cables = 0;

    for (EACH_PORT_OF(port, node)) {
        if (!port->peer || are_lost_together(node, port->peer->node))
            continue;
        cables++;
        group->is_recent |= link_is_up(port->peer) || link_has_failed(analysis, port->peer);
        if (!link_is_up(port->peer) && group->is_cut_off) {
            group->dead_cables++;
            group->cut = port->peer;
        }
    }
    int order = !group->head ? 1 : COMPARE(node_is_switch(node), node_is_switch(group->head));
    if (order > 0 || (!order && cables > group->head_cables)) {
        group->head = node;
        group->head_cables = cables;
    }
    group->nodes += !node->is_aggregation_node;
    group->cables += cables;
}

/* Collects the group around a lost node, and marks its nodes in `visited`, which has an entry for each node. */
static struct lost_group collect_group(const struct analysis *analysis, const struct graph_node *start, bool *visited)
{
    const struct graph_node *all_nodes = analysis->fabric.nodes;
    LIST(const struct graph_node *) queue = { 0 };
    struct lost_group group = { .is_cut_off = start->contact == NODE_CUT_OFF };

    visited[start - all_nodes] = true;
    *LIST_PUSH(queue) = start;
    for (size_t next = 0; next < queue.count; next++) {
        const struct graph_node *node = queue.items[next];
        add_to_group(analysis, &group, node);
        for (EACH_PORT_OF(port, node)) {
            const struct graph_node *far = port->peer ? port->peer->node : node;
            if (are_lost_together(node, far) && !visited[far - all_nodes]) {
                visited[far - all_nodes] = true;
                *LIST_PUSH(queue) = far;
            }
        }
    }
    free(queue.items);
    return group;
}

static void raise_lost_group(struct analysis *analysis, const struct lost_group *group)
{
    const struct graph_node *head = group->head;
    bool is_switch = node_is_switch(head), by_cable = group->dead_cables == 1 && group->cables == 1;
    const struct graph_port *inside = by_cable ? group->cut->peer : NULL;
    /* This host's own cable has its finding already. */
    if (inside && inside->node->device && group->nodes == 1)
        return;
    struct finding_row *finding =
        RAISE(analysis, NODE_UNREACHABLE, is_switch ? SEVERITY_CRITICAL : SEVERITY_WARNING,
              inside ? port_subject(inside) : node_subject(head), head->guid, "%s %s%s", graph_node_label(head),
              by_cable             ? "is cut off"
              : group->dead_cables ? "is down"
                                   : "does not answer",
              group->nodes > 1 ? words_of(", and %s behind it", words_count(group->nodes - 1, "node").text).text : "");

    ROW_SET(finding, affected, group->nodes);
    if (by_cable) {
        finding->cause = CAUSE_CABLE;
        FORMAT(finding->evidence, "its only link, at %s, %s", port_words(group->cut).text,
               fabric_row(group->cut) ? "is down" : "no longer leads to it");
    } else if (group->dead_cables) {
        finding->cause = is_switch ? CAUSE_SWITCH_DOWN : CAUSE_CABLE;
        FORMAT(finding->evidence, "%u of the %s to it are down, such as %s", group->dead_cables,
               words_count(group->cables, "link").text, port_words(group->cut).text);
    } else {
        finding->cause = CAUSE_SILENT;
        FORMAT(finding->evidence, "its links are up, but %s",
               group->is_cut_off ? "no switch leads to it" : "it answers no query for its counters");
        FORMAT(finding->advice, SILENCE_ADVICE);
    }
}

/* A finding about many nodes is silenced by its subject, so prefer a subject that is not silenced. */
static void prefer_unsilenced(const struct analysis *analysis, struct finding_row *finding, struct subject subject)
{
    if (thresholds_silences(analysis->thresholds, &finding->subject))
        SUBJECT_SET(finding, &subject);
}

static void raise_stale_routes(struct analysis *analysis, const struct outage *outage)
{
    const struct graph_port *cut = outage->cuts.count ? outage->cuts.items[0] : NULL;
    unsigned nodes = outage->silent + outage->unrouted;
    struct finding_row *finding = RAISE(
        analysis, NODE_UNREACHABLE, SEVERITY_CRITICAL, cut ? port_subject(cut) : node_subject(outage->first_unrouted),
        name_key(outage->subnet), "Routes are stale: %s cannot be reached%s", words_count(nodes, "node").text,
        cut ? words_of(" since %s went down", cable_words(cut).text).text : "");

    FORMAT(finding->evidence, "%s answers by directed route but not at its LID",
           graph_node_label(outage->first_unrouted));
    if (outage->cuts.count > 1)
        ADD_CLAUSE(finding->evidence, "%zu links are down", outage->cuts.count);
    FORMAT(finding->advice, "Only a subnet manager can repair routes: check that one is master (sminfo), and its log.");
    ROW_SET(finding, affected, nodes);
    finding->cause = CAUSE_STALE_ROUTES;
}

static void raise_many_silent(struct analysis *analysis, const struct outage *outage)
{
    struct finding_row *finding = NULL;

    LIST_EACH (group, outage->groups) {
        if (group->is_cut_off)
            continue;
        if (!finding)
            finding =
                RAISE(analysis, NODE_UNREACHABLE, SEVERITY_WARNING, node_subject(group->head), name_key(outage->subnet),
                      "%s do not answer, though their links are up", words_count(outage->silent, "node").text);
        prefer_unsilenced(analysis, finding, node_subject(group->head));
        ADD_ITEM(finding->evidence, "%s", graph_node_label(group->head));
        FORMAT(finding->advice, SILENCE_ADVICE);
        ROW_SET(finding, affected, outage->silent);
        finding->cause = CAUSE_SILENT;
    }
}

static void raise_outage(struct analysis *analysis, const struct outage *outage)
{
    size_t silent_groups = 0;

    LIST_EACH (group, outage->groups)
        silent_groups += !group->is_cut_off;
    bool merges = outage->unrouted || silent_groups > MAX_SILENT_NODES_NAMED;
    LIST_EACH (group, outage->groups)
        if (group->is_cut_off || !merges)
            raise_lost_group(analysis, group);
    if (outage->unrouted)
        raise_stale_routes(analysis, outage);
    else if (merges)
        raise_many_silent(analysis, outage);
    for (size_t i = 0; !outage->unrouted && i < outage->cuts.count; i++)
        raise_link_down(analysis, outage->cuts.items[i], SEVERITY_WARNING, "is down");
}

/* Links that are up but lead to no answer may all go to one switch or to many hosts, so they make one finding. */
static void check_dead_ends(struct analysis *analysis, const char *subnet)
{
    struct finding_row *finding = NULL;

    SECTION_EACH (const struct dead_end_row, row, INPUT(analysis, DEAD_ENDS)) {
        struct words label = words_of("%s/%u", node_label(row->node, row->guid, false), row->port);
        /* If the neighbour is known from an earlier sweep, it is reported by name instead. */
        if (row->subnet != subnet || graph_find_port(&analysis->fabric, row->guid, row->port))
            continue;
        struct subject subject = { .subnet = subnet, .node = row->node, .guid = row->guid, .port = row->port };
        if (!finding)
            finding = RAISE(analysis, NODE_UNREACHABLE, SEVERITY_WARNING, subject, ~name_key(subnet),
                            "The node at %s does not answer", label.text);
        prefer_unsilenced(analysis, finding, subject);
        if (finding->affected)
            FORMAT(finding->message, "The far ends of %u links do not answer", finding->affected + 1);
        ADD_ITEM(finding->evidence, "%s%s", finding->affected ? "" : "the link is up, but directed routes end at ",
                 label.text);
        FORMAT(finding->advice, SILENCE_ADVICE);
        ROW_SET(finding, affected, finding->affected + 1);
        finding->cause = CAUSE_SILENT;
    }
}

/* If the local port that sweeps the subnet is down, link_down reports that, and nothing beyond it is known. */
static bool sweep_port_is_down(const struct analysis *analysis, const char *subnet)
{
    LIST_EACH (each, analysis->suspect_ports) {
        const struct graph_node *node = (*each)->node;
        bool is_down = node->subnet == subnet && node->is_sweep_origin;
        for (const struct graph_port *port = node->ports; is_down && port; port = port->next)
            is_down = !link_is_up(port) || (port->peer && port->peer->node->contact == NODE_CUT_OFF);
        if (is_down)
            return true;
    }
    return false;
}

static void check_subnet(struct analysis *analysis, const char *subnet, bool *visited)
{
    struct outage outage = { .subnet = subnet };

    if (sweep_port_is_down(analysis, subnet))
        return;
    for (EACH_NODE(node, &analysis->fabric)) {
        if (node->subnet != subnet || !contact_is_lost(node->contact) || node->is_aggregation_node)
            continue;
        outage.silent += node->contact == NODE_SILENT;
        if (node->contact == NODE_UNROUTED && !outage.unrouted++)
            outage.first_unrouted = node;
        struct lost_group group = { 0 };
        if (!visited[node - analysis->fabric.nodes])
            group = collect_group(analysis, node, visited);
        if (group.is_recent)
            *LIST_PUSH(outage.groups) = group;
    }
    LIST_EACH (each, analysis->suspect_ports) {
        const struct graph_port *port = *each;
        if (port->mode.state == PORT_DOWN && port->peer && port->node->subnet == subnet && is_primary_end(port) &&
            port->node->contact != NODE_CUT_OFF && port->peer->node->contact != NODE_CUT_OFF &&
            link_has_failed(analysis, port))
            *LIST_PUSH(outage.cuts) = port;
    }
    raise_outage(analysis, &outage);
    check_dead_ends(analysis, subnet);
    free(outage.groups.items);
    free(outage.cuts.items);
}

void rule_unreachable_nodes(struct analysis *analysis)
{
    bool *visited = allocate(analysis->fabric.node_count, sizeof(*visited));
    struct map checked = { 0 };

    for (EACH_NODE(node, &analysis->fabric)) {
        if (node->has_rows && map_get(&checked, (uintptr_t)node->subnet) == MAP_MISSING) {
            map_put(&checked, (uintptr_t)node->subnet, 0);
            check_subnet(analysis, node->subnet, visited);
        }
    }
    map_clear(&checked);
    free(visited);
}
