/* Following wait downstream to where it ends. */
#pragma once

#include "analysis/rules/rules.h"

#define NO_BRANCH UINT32_MAX

/* A port that waits, or the full link that others wait for. Links are positions in the forest. */
struct branch {
    struct end *end;
    uint32_t parent, first_child, next_sibling;
    uint32_t victims;    /* all the way up */
    uint8_t cause;       /* of a root */
    uint8_t blind_exits; /* of a root: ports beyond it whose wait cannot be read */
    uint8_t full_rivals; /* of a root: other full links at its switch */
};

struct forest {
    LIST(struct branch) branches;
    struct map by_end;
};

/* Roots are the branches with no parent. */
void trace_congestion(const struct analysis *analysis, struct forest *forest);
void forest_free(struct forest *forest);
