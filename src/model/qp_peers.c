/* Groups QPs by their peer. */
#include "base/hash_map.h"
#include "model/object_rows.h"

const char *qp_peer_label(const struct qp_row *qp)
{
    char lid[16];

    if (qp->peer_host.number || qp->peer_address.number)
        return name_by_id(qp->peer_host.number ? qp->peer_host : qp->peer_address);
    return qp->peer_lid ? name_of(FORMAT(lid, "LID %u", qp->peer_lid)) : NULL;
}

static const char *same_or_none(const char *name, const char *other)
{
    return name == other ? name : NULL;
}

/* An active QP without a rate makes the sum unknown. */
static void add_rates(struct peer_row *peer, const struct qp_row *qp)
{
    if (qp->activity)
        ROW_SET(peer, qps_active, peer->qps_active + (qp->activity == QP_ACTIVE));
    peer->lacks_rates |= qp->activity == QP_ACTIVE && !ROW_HAS(qp, rx_packets_per_s);
    if (peer->lacks_rates) {
        ROW_FORGET(peer, tx_packets_per_s);
        ROW_FORGET(peer, rx_packets_per_s);
    } else if (ROW_HAS(qp, rx_packets_per_s)) {
        ROW_SET(peer, tx_packets_per_s, peer->tx_packets_per_s + qp->tx_packets_per_s);
        ROW_SET(peer, rx_packets_per_s, peer->rx_packets_per_s + qp->rx_packets_per_s);
    }
}

static void add_qp(struct peer_row *peer, const struct qp_row *qp)
{
    peer->head.read_ns = MIN(peer->head.read_ns, qp->head.read_ns);
    peer->head.stale_ns = MIN(peer->head.stale_ns, qp->head.stale_ns);
    peer->device = same_or_none(peer->device, qp->device);
    peer->comm = same_or_none(peer->comm, qp->comm);
    peer->job = same_or_none(peer->job, qp->job);
    peer->source = peer->source == qp->peer_source ? peer->source : 0;
    ROW_SET(peer, qps, peer->qps + 1);
    ROW_SET(peer, qps_err, peer->qps_err + (qp->state == QP_ERR || qp->state == QP_SQE));
    ROW_SET(peer, qps_retrying, peer->qps_retrying + (qp->activity == QP_RETRYING));
    add_rates(peer, qp);
}

struct section *peers_of_qps(const struct section *qps, bool (*keep)(const void *qp, const void *context),
                             const void *context)
{
    struct section *peers = section_create(TABLE_PEERS, 0);
    struct map by_label = { 0 };

    SECTION_EACH (const struct qp_row, qp, qps) {
        if (!qp_has_peer(qp) || !keep(qp, context))
            continue;
        const char *label = qp_peer_label(qp);
        if (map_get(&by_label, (uintptr_t)label) == MAP_MISSING) {
            map_put(&by_label, (uintptr_t)label, peers->count);
            *(struct peer_row *)section_add(peers) = (struct peer_row){ .head = { .read_ns = NEVER, .stale_ns = NEVER },
                                                                        .peer = label ? label : name_of(UNKNOWN_PEER),
                                                                        .device = qp->device,
                                                                        .comm = qp->comm,
                                                                        .job = qp->job,
                                                                        .source = qp->peer_source };
        }
        add_qp(section_row(peers, map_get(&by_label, (uintptr_t)label)), qp);
    }
    map_clear(&by_label);
    return peers;
}
