/* Writes what pairing has found into a host's tables. */
#include "analysis/job_diagnosis/job_state.h"
#include "model/job_pair_rows.h"

void forget_peers(struct job_host *host)
{
    section_replace(&host->shown.source, NULL);
    section_replace(&host->shown.qps, NULL);
    section_replace(&host->shown.pairs, NULL);
}

static void set_peer(const struct job_analysis *analysis, const struct tracked_qp *qp, struct qp_row *row)
{
    if (!qp->pairing) {
        row->peer_host = row->peer_device = (struct name_id){ 0 };
        row->peer_source = 0;
        ROW_FORGET(row, peer_pid);
        return;
    }
    const struct job_host *far = &analysis->hosts.items[qp->peer.host];
    const struct qp_row *peer = tracked_row(far, &far->tracked.items[qp->peer.qp]);
    row->peer_host = name_id_of(far->name);
    row->peer_device = name_id_of(peer->device);
    ROW_COPY(row, peer_pid, peer, pid);
    if (qp->pairing != PAIRED_BY_ADDRESS)
        row->peer_source = PEER_UNIQUE_PAIR;
    else if (!row->peer_source || row->peer_source == PEER_UNIQUE_PAIR)
        row->peer_source = row->remote_address.text ? PEER_CM_ID : peer->peer_source;
}

/* The rows may be newer than those that were paired. A pair that a host inferred goes if other hosts tie with it. */
static const struct section *qps_with_peers(const struct job_analysis *analysis, const struct job_host *host,
                                            const struct section *qps)
{
    struct map by_identity = { 0 };

    LIST_EACH (qp, host->tracked)
        if (qp->pairing || qp->peer_source == PEER_UNIQUE_PAIR)
            map_put(&by_identity, qp->identity, (size_t)(qp - host->tracked.items));
    if (!by_identity.count)
        return section_hold(qps);
    struct section *copy = section_create(TABLE_QPS, qps->count);
    section_append(copy, qps);
    SECTION_EACH (struct qp_row, row, copy) {
        uint32_t at = map_get(&by_identity, qp_identity(host, row));
        if (at != MAP_MISSING)
            set_peer(analysis, &host->tracked.items[at], row);
    }
    map_clear(&by_identity);
    return copy;
}

void job_analysis_add_peers(struct job_analysis *analysis, size_t position, struct snapshot *snapshot)
{
    struct job_host *host = position < analysis->hosts.count ? &analysis->hosts.items[position] : NULL;
    const struct section *qps = snapshot->sections[TABLE_QPS];

    if (!host || !qps)
        return;
    if (qps != host->shown.source) {
        forget_peers(host);
        host->shown.source = section_hold(qps);
        host->shown.qps = qps_with_peers(analysis, host, qps);
        host->shown.pairs = job_pairs_of_qps(host->shown.qps);
    }
    section_replace(&snapshot->sections[TABLE_QPS], section_hold(host->shown.qps));
    section_replace(&snapshot->sections[TABLE_JOB_PAIRS], section_hold(host->shown.pairs));
}
