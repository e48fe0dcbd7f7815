/* Gathering lost nodes that lie together, since they probably have one cause. */
#pragma once

#include "analysis/rules/rules.h"

/* Nodes that are cabled to each other, and are all cut off or all merely silent. */
struct island {
    const struct vertex *head; /* the switch with the most cables to the rest; a host if there is no switch */
    const struct end *cut;     /* one of the dead cables that lead here, by its end outside */
    unsigned nodes, cables, dead_cables, head_cables;
    bool is_cut_off, is_recent;
};

static inline bool vertex_is_lost(const struct vertex *vertex)
{
    return contact_is_lost(vertex->contact);
}

/* The island around a lost node. Marks its members in `visited`, which has a place for each vertex of the fabric. */
struct island island_explore(const struct analysis *analysis, const struct vertex *start, bool *visited);
