/* Links that went down and nodes that do not answer, gathered so that one cause gives one finding. */
#include "analysis/rules.h"
#include "model/route_rows.h"

#include <stdlib.h>

enum { MOST_SILENT_NODES_NAMED = 3 };
#define SILENCE_ADVICE "Traffic may still flow. Look for a node that hangs, or management keys that bar queries."

/* Nodes that are cabled to each other, and are all cut off or all merely silent. */
struct island {
    const struct vertex *head; /* the switch with the most cables to the rest; a host if there is no switch */
    const struct end *cut;     /* one of the dead cables that lead here, by its end outside */
    unsigned nodes, cables, dead_cables, head_cables;
    bool is_cut_off, is_recent;
};

struct outage {
    const char *subnet;
    LIST(struct island) islands;
    LIST(const struct end *) cuts; /* dead cables between nodes that both can be reached */
    unsigned silent, unrouted;
    const struct vertex *first_unrouted;
};

static bool went_down_lately(const struct analysis *analysis, const struct end *end)
{
    const struct troubles *troubles = end->past.troubles;
    uint64_t wall_ns = analysis->snapshot->wall_ns;

    /* A cable in the fabric's table was up once, even if we did not see it fail. */
    if (!troubles || !troubles->down_ns)
        return !end_is_ours(end);
    return to_seconds(wall_ns - MIN(troubles->down_ns, wall_ns)) < threshold(analysis, THRESHOLD_LOST_LINK);
}

static struct finding_row *raise_link_down(struct analysis *analysis, const struct end *end, enum severity severity,
                                           const char *state)
{
    const struct troubles *troubles = end->past.troubles;
    struct finding_row *finding = RAISE(analysis, LINK_DOWN, severity, end_subject(end), end_cable_key(end), "%s %s",
                                        cable_words(end).text, state);

    finding->own_fault = end_is_ours(end);
    finding->cause = end_is_ours(end) ? CAUSE_OWN_CABLE : CAUSE_CABLE;
    if (troubles && troubles->down_ns)
        ADD_CLAUSE(finding->evidence, "it was up until %s", words_time(troubles->down_ns).text);
    if (end->link->physical_state && end->link->physical_state < ARRAY_LEN(physical_state_names))
        ADD_CLAUSE(finding->evidence, "its physical state is %s", physical_state_names[end->link->physical_state]);
    return finding;
}

/* Virtual functions come and go, and a renamed card is still there. */
static bool card_is_lost(const struct analysis *analysis, const struct vertex *vertex)
{
    SECTION_EACH (const struct device_row, device, INPUT(analysis, DEVICES))
        if (device->guid == vertex->card_guid)
            return false;
    return vertex->card_guid && INPUT(analysis, DEVICES);
}

static void judge_own_ports(struct analysis *analysis)
{
    const struct end *first_down = NULL;
    bool all_down = true;

    for (EACH_END(end, &analysis->host)) {
        bool is_there = end_local_row(end), is_down = end->form.state == PORT_DOWN;
        bool has_failed = is_down && !end_is_virtual(end) && went_down_lately(analysis, end) &&
                          (is_there || card_is_lost(analysis, end->vertex));
        if (has_failed)
            raise_link_down(analysis, end, SEVERITY_CRITICAL, is_there ? "is down" : "has vanished with its device");
        first_down = first_down || !is_there ? first_down : end;
        all_down &= is_down && !has_failed;
    }
    /* An unused port is no fault, unless that leaves the host with none. */
    if (all_down && first_down) {
        struct finding_row *finding = raise_link_down(analysis, first_down, SEVERITY_CRITICAL, "is down");
        ADD_CLAUSE(finding->evidence, "this host has no port that is up");
    }
}

static bool is_lost(const struct vertex *vertex)
{
    return vertex->contact > NODE_ANSWERING;
}

static bool share_a_fate(const struct vertex *lost, const struct vertex *other)
{
    return is_lost(other) && (lost->contact == NODE_CUT_OFF) == (other->contact == NODE_CUT_OFF);
}

static void take_member(const struct analysis *analysis, struct island *island, const struct vertex *vertex)
{
    unsigned cables = 0;

    for (EACH_END_OF(end, vertex)) {
        if (!end->peer || share_a_fate(vertex, end->peer->vertex))
            continue;
        cables++;
        island->is_recent |= end_is_up(end->peer) || went_down_lately(analysis, end->peer);
        if (!end_is_up(end->peer) && island->is_cut_off) {
            island->dead_cables++;
            island->cut = end->peer;
        }
    }
    int order = !island->head ? 1 : COMPARE(vertex_is_switch(vertex), vertex_is_switch(island->head));
    if (order > 0 || (!order && cables > island->head_cables)) {
        island->head = vertex;
        island->head_cables = cables;
    }
    island->nodes += !vertex->is_service;
    island->cables += cables;
}

static struct island explore(const struct analysis *analysis, const struct vertex *start, bool *visited)
{
    const struct vertex *vertices = analysis->fabric.vertices;
    LIST(const struct vertex *) queue = { 0 };
    struct island island = { .is_cut_off = start->contact == NODE_CUT_OFF };

    visited[start - vertices] = true;
    *LIST_PUSH(queue) = start;
    for (size_t next = 0; next < queue.count; next++) {
        const struct vertex *vertex = queue.items[next];
        take_member(analysis, &island, vertex);
        for (EACH_END_OF(end, vertex)) {
            const struct vertex *far = end->peer ? end->peer->vertex : vertex;
            if (share_a_fate(vertex, far) && !visited[far - vertices]) {
                visited[far - vertices] = true;
                *LIST_PUSH(queue) = far;
            }
        }
    }
    free(queue.items);
    return island;
}

static struct words others_behind(const struct island *island)
{
    return island->nodes > 1 ? words_of(", and %s behind it", words_count(island->nodes - 1, "node").text)
                             : words_of("%s", "");
}

static void tell_of_island(struct analysis *analysis, const struct island *island)
{
    const struct vertex *head = island->head;
    bool is_switch = vertex_is_switch(head), by_cable = island->dead_cables == 1 && island->cables == 1;
    const struct end *inside = by_cable ? island->cut->peer : NULL;
    /* This host's own cable has its finding already. */
    if (inside && inside->vertex->device && island->nodes == 1)
        return;
    struct finding_row *finding =
        RAISE(analysis, NODE_UNREACHABLE, is_switch ? SEVERITY_CRITICAL : SEVERITY_WARNING,
              inside ? end_subject(inside) : vertex_subject(head), head->guid, "%s %s%s", vertex_label(head),
              by_cable              ? "is cut off"
              : island->dead_cables ? "is down"
                                    : "does not answer",
              others_behind(island).text);

    ROW_SET(finding, affected, island->nodes);
    if (by_cable) {
        finding->cause = CAUSE_CABLE;
        FORMAT(finding->evidence, "its only link, at %s, %s", end_words(island->cut).text,
               end_fabric_row(island->cut) ? "is down" : "no longer leads to it");
    } else if (island->dead_cables) {
        finding->cause = is_switch ? CAUSE_SWITCH_DOWN : CAUSE_CABLE;
        FORMAT(finding->evidence, "%u of the %s to it are down, such as %s", island->dead_cables,
               words_count(island->cables, "link").text, end_words(island->cut).text);
    } else {
        finding->cause = CAUSE_SILENT;
        FORMAT(finding->evidence, "its links are up, but %s",
               island->is_cut_off ? "no switch leads to it" : "it answers no query for its counters");
        FORMAT(finding->advice, SILENCE_ADVICE);
    }
}

static void tell_of_stale_routes(struct analysis *analysis, const struct outage *outage)
{
    const struct end *cut = outage->cuts.count ? outage->cuts.items[0] : NULL;
    unsigned nodes = outage->silent + outage->unrouted;
    struct finding_row *finding = RAISE(
        analysis, NODE_UNREACHABLE, SEVERITY_CRITICAL, cut ? end_subject(cut) : vertex_subject(outage->first_unrouted),
        (uintptr_t)outage->subnet, "Routes are stale: %s cannot be reached%s", words_count(nodes, "node").text,
        cut ? words_of(" since %s went down", cable_words(cut).text).text : "");

    FORMAT(finding->evidence, "%s answers by directed route but not at its LID", vertex_label(outage->first_unrouted));
    if (outage->cuts.count > 1)
        ADD_CLAUSE(finding->evidence, "%zu links are down", outage->cuts.count);
    FORMAT(finding->advice, "Only a subnet manager can mend routes: check that one is master (sminfo), and its log.");
    ROW_SET(finding, affected, nodes);
    finding->cause = CAUSE_STALE_ROUTES;
}

static void tell_of_many_silent(struct analysis *analysis, const struct outage *outage)
{
    struct finding_row *finding = NULL;

    LIST_EACH (island, outage->islands) {
        if (island->is_cut_off)
            continue;
        if (!finding)
            finding = RAISE(analysis, NODE_UNREACHABLE, SEVERITY_WARNING, vertex_subject(island->head),
                            (uintptr_t)outage->subnet, "%s do not answer, though their links are up",
                            words_count(outage->silent, "node").text);
        ADD_ITEM(finding->evidence, "%s", vertex_label(island->head));
        FORMAT(finding->advice, SILENCE_ADVICE);
        ROW_SET(finding, affected, outage->silent);
        finding->cause = CAUSE_SILENT;
    }
}

static void tell_of_outage(struct analysis *analysis, const struct outage *outage)
{
    size_t silent_islands = 0;

    LIST_EACH (island, outage->islands)
        silent_islands += !island->is_cut_off;
    bool gathers = outage->unrouted || silent_islands > MOST_SILENT_NODES_NAMED;
    LIST_EACH (island, outage->islands)
        if (island->is_cut_off || !gathers)
            tell_of_island(analysis, island);
    if (outage->unrouted)
        tell_of_stale_routes(analysis, outage);
    else if (gathers)
        tell_of_many_silent(analysis, outage);
    for (size_t i = 0; !outage->unrouted && i < outage->cuts.count; i++)
        raise_link_down(analysis, outage->cuts.items[i], SEVERITY_WARNING, "is down");
}

/* There is no telling whether such links lead to one switch or to many hosts, so they are one finding. */
static void judge_dead_ends(struct analysis *analysis, const char *subnet)
{
    struct finding_row *finding = NULL;

    SECTION_EACH (const struct dead_end_row, row, INPUT(analysis, DEAD_ENDS)) {
        struct words port = words_of("%s/%u", node_label(row->node, row->guid, false), row->port);
        /* A neighbour that is remembered has its finding by name. */
        if (row->subnet != subnet || wiring_end(&analysis->fabric, row->guid, row->port))
            continue;
        if (!finding)
            finding = RAISE(analysis, NODE_UNREACHABLE, SEVERITY_WARNING,
                            (struct subject){ subnet, .node = row->node, .guid = row->guid, .port = row->port },
                            ~(uintptr_t)subnet, "The node at %s does not answer", port.text);
        if (finding->affected)
            FORMAT(finding->message, "The far ends of %u links do not answer", finding->affected + 1);
        ADD_ITEM(finding->evidence, "%s%s", finding->affected ? "" : "the link is up, but directed routes end at ",
                 port.text);
        FORMAT(finding->advice, SILENCE_ADVICE);
        ROW_SET(finding, affected, finding->affected + 1);
        finding->cause = CAUSE_SILENT;
    }
}

/* Then our own cable has the finding, and nothing can be said of what lies beyond. */
static bool way_in_is_down(const struct analysis *analysis, const char *subnet)
{
    LIST_EACH (each, analysis->notable) {
        const struct vertex *vertex = (*each)->vertex;
        bool is_down = vertex->subnet == subnet && vertex->is_way_in;
        for (const struct end *end = vertex->ends; is_down && end; end = end->next)
            is_down = !end_is_up(end) || (end->peer && end->peer->vertex->contact == NODE_CUT_OFF);
        if (is_down)
            return true;
    }
    return false;
}

static void judge_subnet(struct analysis *analysis, const char *subnet, bool *visited)
{
    struct outage outage = { .subnet = subnet };

    if (way_in_is_down(analysis, subnet))
        return;
    for (EACH_VERTEX(vertex, &analysis->fabric)) {
        if (vertex->subnet != subnet || !is_lost(vertex) || vertex->is_service)
            continue;
        outage.silent += vertex->contact == NODE_SILENT;
        if (vertex->contact == NODE_UNROUTED && !outage.unrouted++)
            outage.first_unrouted = vertex;
        struct island island = { 0 };
        if (!visited[vertex - analysis->fabric.vertices])
            island = explore(analysis, vertex, visited);
        if (island.is_recent)
            *LIST_PUSH(outage.islands) = island;
    }
    LIST_EACH (each, analysis->notable) {
        const struct end *end = *each;
        if (end->form.state == PORT_DOWN && end->peer && end->vertex->subnet == subnet && end_leads(end) &&
            end->vertex->contact != NODE_CUT_OFF && end->peer->vertex->contact != NODE_CUT_OFF &&
            went_down_lately(analysis, end))
            *LIST_PUSH(outage.cuts) = end;
    }
    tell_of_outage(analysis, &outage);
    judge_dead_ends(analysis, subnet);
    free(outage.islands.items);
    free(outage.cuts.items);
}

void judge_reach(struct analysis *analysis)
{
    struct map judged = { 0 };

    if (analysis->has_host)
        judge_own_ports(analysis);
    if (!analysis->has_fabric)
        return;
    bool *visited = allocate(analysis->fabric.vertex_count, sizeof(*visited));
    for (EACH_VERTEX(vertex, &analysis->fabric)) {
        if (vertex->has_rows && map_get(&judged, (uintptr_t)vertex->subnet) == MAP_MISSING) {
            map_put(&judged, (uintptr_t)vertex->subnet, 0);
            judge_subnet(analysis, vertex->subnet, visited);
        }
    }
    map_clear(&judged);
    free(visited);
}
