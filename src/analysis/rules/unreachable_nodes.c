/* Nodes of the fabric that do not answer and the cuts around them, gathered so that one cause gives one finding. */
#include "analysis/rules/unreachable_groups.h"
#include "model/route_rows.h"

#include <stdlib.h>

enum { MOST_SILENT_NODES_NAMED = 3 };
#define SILENCE_ADVICE "Traffic may still flow. Look for a node that hangs, or management keys that bar queries."

struct outage {
    const char *subnet;
    LIST(struct island) islands;
    LIST(const struct end *) cuts; /* dead cables between nodes that both can be reached */
    unsigned silent, unrouted;
    const struct vertex *first_unrouted;
};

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

/* A finding about many is silenced by its subject, so that must be one that still counts if there is any. */
static void offer_subject(const struct analysis *analysis, struct finding_row *finding, struct subject subject)
{
    if (thresholds_silences(analysis->thresholds, &finding->subject))
        SUBJECT_SET(finding, &subject);
}

static void tell_of_stale_routes(struct analysis *analysis, const struct outage *outage)
{
    const struct end *cut = outage->cuts.count ? outage->cuts.items[0] : NULL;
    unsigned nodes = outage->silent + outage->unrouted;
    struct finding_row *finding = RAISE(
        analysis, NODE_UNREACHABLE, SEVERITY_CRITICAL, cut ? end_subject(cut) : vertex_subject(outage->first_unrouted),
        name_key(outage->subnet), "Routes are stale: %s cannot be reached%s", words_count(nodes, "node").text,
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
                            name_key(outage->subnet), "%s do not answer, though their links are up",
                            words_count(outage->silent, "node").text);
        offer_subject(analysis, finding, vertex_subject(island->head));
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
        if (row->subnet != subnet || graph_end(&analysis->fabric, row->guid, row->port))
            continue;
        struct subject subject = { subnet, .node = row->node, .guid = row->guid, .port = row->port };
        if (!finding)
            finding = RAISE(analysis, NODE_UNREACHABLE, SEVERITY_WARNING, subject, ~name_key(subnet),
                            "The node at %s does not answer", port.text);
        offer_subject(analysis, finding, subject);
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
        if (vertex->subnet != subnet || !vertex_is_lost(vertex) || vertex->is_service)
            continue;
        outage.silent += vertex->contact == NODE_SILENT;
        if (vertex->contact == NODE_UNROUTED && !outage.unrouted++)
            outage.first_unrouted = vertex;
        struct island island = { 0 };
        if (!visited[vertex - analysis->fabric.vertices])
            island = island_explore(analysis, vertex, visited);
        if (island.is_recent)
            *LIST_PUSH(outage.islands) = island;
    }
    LIST_EACH (each, analysis->notable) {
        const struct end *end = *each;
        if (end->form.state == PORT_DOWN && end->peer && end->vertex->subnet == subnet && end_leads(end) &&
            end->vertex->contact != NODE_CUT_OFF && end->peer->vertex->contact != NODE_CUT_OFF &&
            link_has_failed(analysis, end))
            *LIST_PUSH(outage.cuts) = end;
    }
    tell_of_outage(analysis, &outage);
    judge_dead_ends(analysis, subnet);
    free(outage.islands.items);
    free(outage.cuts.items);
}

void judge_reach(struct analysis *analysis)
{
    bool *visited = allocate(analysis->fabric.vertex_count, sizeof(*visited));
    struct map judged = { 0 };

    for (EACH_VERTEX(vertex, &analysis->fabric)) {
        if (vertex->has_rows && map_get(&judged, (uintptr_t)vertex->subnet) == MAP_MISSING) {
            map_put(&judged, (uintptr_t)vertex->subnet, 0);
            judge_subnet(analysis, vertex->subnet, visited);
        }
    }
    map_clear(&judged);
    free(visited);
}
