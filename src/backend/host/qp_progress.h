/* What a QP did between two readings, from its packet sequence numbers (PSNs), which have 24 bits. */
#pragma once

#include "backend/host/device_load.h"

enum { PSN_RANGE = 1 << 24 };
/* The port was sampled over a slightly different span, so this leaves a margin. */
#define MAX_PACKETS_WITHOUT_WRAP (0.8 * PSN_RANGE)

/* What the QP's device carried one way between the readings. Both are NAN if that is unknown. */
struct packet_bound {
    double carried;
    double unexplained; /* the part that other PSNs do not account for, in which a wrap could hide */
};

struct qp_step {
    bool is_counted; /* false if a PSN moved, but may have wrapped */
    uint32_t packets[DIRECTION_COUNT];
};

/* Whether its PSNs count all that it sends and receives now. */
static inline bool qp_is_measurable(const struct qp_row *qp)
{
    return ROW_HAS(qp, highest_sq_psn) && qp->port && qp->state >= QP_RTR && qp->state < QP_ERR;
}

/* Whether both are readings of one connection. A QP's number is soon reused. */
bool qp_continues(const struct qp_row *qp, const struct qp_row *before);
/* How far the PSNs moved on, modulo their range. Packets that were only sent again are left out. */
struct qp_step qp_psn_distance(const struct qp_row *qp, const struct qp_row *before, bool may_have_wrapped);
/* Sets the activity and rates of `qp`, which continues `before`. Those that cannot be known are left absent. */
struct qp_step qp_advance(struct qp_row *qp, const struct qp_row *before, struct packet_bound bound);
/* Copies the activity and rates. */
void qp_copy_progress(struct qp_row *qp, const struct qp_row *from);
