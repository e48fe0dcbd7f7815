/* Counts of the listed QPs by state, by adapter and by owner. */
#pragma once

#include "ui/ui.h"

enum qp_grouping { BY_STATE, BY_DEVICE, BY_OWNER, GROUPING_COUNT };

struct qp_group {
    const char *name;
    uint32_t qps, failed;
};

/* Zeroed means empty. */
struct qp_summary {
    LIST(struct qp_group) groups[GROUPING_COUNT]; /* those with failed QPs first, then the largest */
    uint32_t qps, active, failed;
    unsigned updates; /* of the list, when it was counted */
};

static inline bool qp_has_failed(const struct qp_row *qp)
{
    return qp->state == QP_ERR || qp->state == QP_SQE;
}

/* It does nothing until the list changes. */
void qp_summary_update(struct qp_summary *summary, const struct list *list, const struct moment *at);
void qp_summary_free(struct qp_summary *summary);
/* "5 in ERR, 849 active", at the far end of the line. */
void qp_summary_draw_line(const struct qp_summary *summary, struct pen *pen);
/* A box for each grouping: side by side in a wide area, and stacked in a tall one. */
void qp_summary_draw(const struct qp_summary *summary, struct rect area);
