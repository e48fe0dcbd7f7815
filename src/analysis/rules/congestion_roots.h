/* Follows PortXmitWait downstream, from port to port, to the roots of congestion. */
#pragma once

#include "analysis/rules/rules.h"

#define NO_BRANCH UINT32_MAX

/* A port that waits, or a full link that others wait for. The tree's links are indexes into the list. */
struct branch {
    struct graph_port *port;
    uint32_t parent, first_child, next_sibling;
    uint32_t victims;         /* all of its descendants */
    uint8_t cause;            /* of a root */
    uint8_t unreadable_ports; /* of a root: ports beyond it whose wait cannot be read */
    uint8_t other_full_links; /* of a root: other full links at its switch */
};

typedef LIST(struct branch) branch_list;

/* Roots are the branches with no parent. */
void congestion_roots_trace(const struct analysis *analysis, branch_list *forest);
