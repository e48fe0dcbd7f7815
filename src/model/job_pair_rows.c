#include "model/job_pair_rows.h"

#include "base/hash_map.h"

#define ROW struct job_pair_row
static const struct field job_pair_fields[] = {
    { MEMBER(job), "JOB", "Slurm job, Kubernetes pod or container", WIDTH(12), DROP(4), .metric = "job_id" },
    { MEMBER(pid), "PID", "Process on this host", WIDTH(7), .flags = FIELD_KEY },
    { MEMBER(device), "DEVICE", "Its RDMA device, if the QPs share one", WIDTH(10), DROP(2) },
    { MEMBER(peer_host), "PEER HOST", "Host at the other end; absent if it is unknown", WIDTH(12), .flags = FIELD_KEY },
    { MEMBER(peer_pid), "PEER PID", "Process at the other end", WIDTH(8), .flags = FIELD_KEY },
    { MEMBER(qps), "QPS", "QPs between the two", WIDTH(5), DROP(3), UNIT(COUNT) },
    { MEMBER(tx_packets_per_s), "TXPKT/s", "Rate of packets sent to the peer", WIDTH(8), UNIT(PER_SECOND), FIELD_LIVE },
    { MEMBER(rx_packets_per_s), "RXPKT/s", "Rate of packets received from the peer", WIDTH(8), UNIT(PER_SECOND),
      FIELD_LIVE },
    { MEMBER(peer_source), "KNOWN FROM", "How the peer is known; the least certain way, if the QPs differ", WIDTH(11),
      DROP(1), NAMES(peer_source_names) },
    { STALE_FIELD },
};
const struct table job_pairs_table = { "job_pairs", "Who talks to whom in each job; it needs rdmatop job or --hosts",
                                       TABLE_RATES, FIELDS(job_pair_fields) };

static void add_qp(struct job_pair_row *pair, const struct qp_row *qp)
{
    pair->head.read_ns = MIN(pair->head.read_ns, qp->head.read_ns);
    pair->head.stale_ns = MIN(pair->head.stale_ns, qp->head.stale_ns);
    pair->device = pair->device == qp->device ? pair->device : NULL;
    pair->peer_source = pair->peer_host ? MAX(pair->peer_source, qp->peer_source) : 0;
    ROW_SET(pair, qps, pair->qps + 1);
    /* A sum is absent if any part is. */
    pair->lacks_rates |= !ROW_HAS(qp, tx_packets_per_s) || !ROW_HAS(qp, rx_packets_per_s);
    if (pair->lacks_rates) {
        ROW_FORGET(pair, tx_packets_per_s);
        ROW_FORGET(pair, rx_packets_per_s);
    } else {
        ROW_SET(pair, tx_packets_per_s, pair->tx_packets_per_s + qp->tx_packets_per_s);
        ROW_SET(pair, rx_packets_per_s, pair->rx_packets_per_s + qp->rx_packets_per_s);
    }
}

struct section *job_pairs_of_qps(const struct section *qps)
{
    struct section *pairs = section_create(TABLE_JOB_PAIRS, 0);
    struct map by_ends = { 0 };

    SECTION_EACH (const struct qp_row, qp, qps) {
        if (!qp->job || !(qp->peer_source || qp_is_connected(qp)))
            continue;
        uint64_t key = hash_mix((uint64_t)qp->pid << 32 | qp->peer_pid) + qp->peer_host.number;
        if (map_get(&by_ends, key) == MAP_MISSING) {
            map_put(&by_ends, key, pairs->count);
            struct job_pair_row *pair = section_add(pairs);
            *pair = (struct job_pair_row){ .head = { .read_ns = NEVER, .stale_ns = NEVER },
                                           .job = qp->job,
                                           .device = qp->device,
                                           .peer_host = name_by_id(qp->peer_host) };
            ROW_COPY(pair, pid, qp, pid);
            ROW_COPY(pair, peer_pid, qp, peer_pid);
        }
        add_qp(section_row(pairs, map_get(&by_ends, key)), qp);
    }
    map_clear(&by_ends);
    return pairs;
}
