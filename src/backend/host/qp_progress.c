#include "backend/host/qp_progress.h"

#include <math.h>

/* A retry moves the send PSN back by the packets in flight. If it may have wrapped, only a short way is believed. */
enum { LONGEST_RETRY = 1 << 21, LONGEST_RETRY_AMID_WRAPS = 1 << 12 };
/* A port's packet counter may be some seconds old, so a QP is believed up to this much above it. */
enum { EXCESS_FACTOR = 4, EXCESS_PACKETS = 1 << 16 };

bool qp_continues(const struct qp_row *qp, const struct qp_row *before)
{
    bool moved_on = before->state >= QP_RTR && qp->state > before->state;

    return qp->thread == before->thread && qp->type == before->type && qp->remote_qpn == before->remote_qpn &&
           qp->pdn == before->pdn && (qp->state == before->state || moved_on);
}

static uint32_t highest_sent(const struct qp_row *qp)
{
    return ROW_HAS(qp, highest_sq_psn) ? qp->highest_sq_psn : qp->sq_psn;
}

struct qp_step qp_psn_distance(const struct qp_row *qp, const struct qp_row *before, bool may_have_wrapped)
{
    uint32_t sent = (qp->sq_psn - highest_sent(before)) % PSN_RANGE;
    bool went_back = PSN_RANGE - sent <= (may_have_wrapped ? LONGEST_RETRY_AMID_WRAPS : LONGEST_RETRY);

    return (struct qp_step){
        .packets = { [SENT] = went_back ? 0 : sent, [RECEIVED] = (qp->rq_psn - before->rq_psn) % PSN_RANGE }
    };
}

static void set_rates(struct qp_row *qp, struct qp_step step, double seconds)
{
    ROW_SET(qp, packets_per_s, (float)((step.packets[SENT] + step.packets[RECEIVED]) / seconds));
    ROW_SET(qp, tx_packets_per_s, (float)(step.packets[SENT] / seconds));
    if (ROW_HAS(qp, rq_psn))
        ROW_SET(qp, rx_packets_per_s, (float)(step.packets[RECEIVED] / seconds));
}

struct qp_step qp_advance(struct qp_row *qp, const struct qp_row *before, struct packet_bound bound)
{
    /* Drivers with a transport of their own do not report its sequence numbers. */
    if (!ROW_HAS(qp, sq_psn) || qp->type == QP_DRIVER || qp->head.read_ns <= before->head.read_ns)
        return (struct qp_step){ 0 };
    struct qp_row start = *before;
    /* The send PSN is given only on the way from RTR to RTS. */
    if (before->state == QP_RTR && qp->state != QP_RTR)
        start.sq_psn = start.highest_sq_psn = qp->sq_psn;
    struct qp_step step = qp_psn_distance(qp, &start, !(bound.carried < MAX_PACKETS_WITHOUT_WRAP));
    uint32_t most = MAX(step.packets[SENT], step.packets[RECEIVED]);

    /* Only a connected QP counts what it receives, so a datagram QP with constant PSNs may still be busy. */
    if (!most && !ROW_HAS(qp, highest_sq_psn))
        return step;
    if (!step.packets[SENT])
        qp->highest_sq_psn = highest_sent(&start);
    bool is_resending = qp->sq_psn != start.sq_psn || qp->sq_psn != highest_sent(&start);
    qp->activity = most ? QP_ACTIVE : is_resending && qp->state != QP_ERR ? QP_RETRYING : QP_IDLE;
    step.is_counted = !most || (bound.unexplained < MAX_PACKETS_WITHOUT_WRAP &&
                                most < EXCESS_FACTOR * bound.carried + EXCESS_PACKETS);
    if (step.is_counted)
        set_rates(qp, step, to_seconds(qp->head.read_ns - before->head.read_ns));
    return step;
}

void qp_copy_progress(struct qp_row *qp, const struct qp_row *from)
{
    uint64_t rates = ROW_BIT(qp, packets_per_s) | ROW_BIT(qp, tx_packets_per_s) | ROW_BIT(qp, rx_packets_per_s);

    qp->activity = from->activity;
    qp->packets_per_s = from->packets_per_s;
    qp->tx_packets_per_s = from->tx_packets_per_s;
    qp->rx_packets_per_s = from->rx_packets_per_s;
    qp->head.known = (qp->head.known & ~rates) | (from->head.known & rates);
}
