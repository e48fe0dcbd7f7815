#include "analysis/rules/unreachable_groups.h"

#include <stdlib.h>

static bool share_a_fate(const struct vertex *lost, const struct vertex *other)
{
    return vertex_is_lost(other) && (lost->contact == NODE_CUT_OFF) == (other->contact == NODE_CUT_OFF);
}

static void take_member(const struct analysis *analysis, struct island *island, const struct vertex *vertex)
{
    unsigned cables = 0;

    for (EACH_END_OF(end, vertex)) {
        if (!end->peer || share_a_fate(vertex, end->peer->vertex))
            continue;
        cables++;
        island->is_recent |= end_is_up(end->peer) || link_has_failed(analysis, end->peer);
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

struct island island_explore(const struct analysis *analysis, const struct vertex *start, bool *visited)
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
