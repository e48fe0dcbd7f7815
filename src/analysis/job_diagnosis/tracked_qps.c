/* Follows the PSNs of one host's connected RC QPs from reading to reading. */
#include "analysis/job_diagnosis/job_state.h"

#include <stdlib.h>

/* A host with more follows only those of jobs, and no more than this of them. */
enum { MAX_TRACKED = 8192 };
/* A port falters if it sends fewer packets than this for each retransmit. */
enum { FALTERING_PACKETS = 1000 };

static bool is_connected(const struct qp_row *qp)
{
    return ROW_HAS(qp, type) && qp->type == QP_RC && qp->state >= QP_RTR && ROW_HAS(qp, remote_qpn) &&
           ROW_HAS(qp, sq_psn) && ROW_HAS(qp, rq_psn);
}

uint64_t qp_identity(const struct job_host *host, const struct qp_row *qp)
{
    uint64_t numbers = (uint64_t)qp->id << 32 | qp->remote_qpn;
    return hash_mix(hash_mix(hash_mix((uintptr_t)host->name + qp->pid) ^ (uintptr_t)qp->device) ^ numbers);
}

static uint8_t repeats_after(uint8_t repeats, bool is_equal)
{
    return is_equal ? (uint8_t)MIN(repeats + 1, UINT8_MAX) : 0;
}

static void take_reading(struct tracked_qp *qp, const struct qp_row *row, const struct port_row *port)
{
    if (qp->readings && row->head.read_ns == qp->read_ns)
        return;
    /* A first reading may come with what an earlier one showed. */
    bool is_idle = !qp->readings && row->activity == QP_IDLE;
    qp->sq_repeats = repeats_after(qp->sq_repeats, is_idle || (qp->readings && row->sq_psn == qp->sq_psn));
    qp->rq_repeats = repeats_after(qp->rq_repeats, is_idle || (qp->readings && row->rq_psn == qp->rq_psn));
    qp->has_moved |= qp->readings && !(qp->sq_repeats && qp->rq_repeats);
    qp->went_back = qp->readings && psn_difference(row->sq_psn, qp->sq_psn) < 0;
    qp->port_resends = port && counter_moving(&port->PORT_MORE(RETRANSMITS));
    qp->port_falters = qp->port_resends && port->PORT_MORE(RETRANSMITS).raw_per_s * FALTERING_PACKETS >
                                               port->link.counters[TX_PACKETS].raw_per_s;
    qp->sq_psn = row->sq_psn;
    qp->rq_psn = row->rq_psn;
    qp->read_ns = row->head.read_ns;
    qp->readings++;
    qp->is_new = true;
}

/* The QPs usually come in the same order as before, so the map is made only when they do not. */
static struct tracked_qp *find_earlier(const struct job_host *host, struct map *by_identity, size_t position,
                                       uint64_t identity)
{
    if (position < host->tracked.count && host->tracked.items[position].identity == identity)
        return &host->tracked.items[position];
    for (size_t i = by_identity->count ? host->tracked.count : 0; i < host->tracked.count; i++)
        map_put(by_identity, host->tracked.items[i].identity, i);
    uint32_t at = map_get(by_identity, identity);
    return at == MAP_MISSING ? NULL : &host->tracked.items[at];
}

void tracked_qps_free(struct job_host *host)
{
    LIST_EACH (qp, host->tracked)
        free(qp->stall);
    free(host->tracked.items);
    section_release(host->qps);
}

bool tracked_qps_update(struct job_host *host, const struct section *qps)
{
    size_t connected = 0, count = 0;
    struct map by_identity = { 0 };
    const struct port_row *port = NULL;
    bool changed = false;

    SECTION_EACH (const struct qp_row, row, qps)
        connected += is_connected(row);
    struct tracked_qp *tracked = allocate(CLAMP(connected, 1, MAX_TRACKED), sizeof(*tracked));
    SECTION_EACH (const struct qp_row, row, qps) {
        if (!is_connected(row) || (connected > MAX_TRACKED && !row->job) || count == MAX_TRACKED)
            continue;
        uint64_t identity = qp_identity(host, row);
        struct tracked_qp *earlier = find_earlier(host, &by_identity, count, identity), *qp = &tracked[count];
        changed |= !earlier || earlier != &host->tracked.items[count] || earlier->peer_source != row->peer_source;
        if (earlier) {
            *qp = *earlier;
            earlier->stall = NULL;
        }
        qp->identity = identity;
        qp->row = (uint32_t)(row - (const struct qp_row *)qps->rows);
        qp->peer_source = row->peer_source;
        if (!port || port->device != row->device || port->port != row->port)
            port = port_find(host->ports, row->device, row->port);
        take_reading(qp, row, port);
        count++;
    }
    changed |= count != host->tracked.count;
    map_clear(&by_identity);
    tracked_qps_free(host);
    host->qps = section_hold(qps);
    host->tracked.items = tracked;
    host->tracked.count = host->tracked.capacity = count;
    host->lacks_job_qps = count == MAX_TRACKED;
    return changed;
}
