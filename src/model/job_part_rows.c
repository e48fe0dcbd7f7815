#include "model/job_part_rows.h"

const char *const part_state_names[] = { NULL, "moving", "quiet", "absent", "stopped", "unknown" };
static const char *const origin_names[] = { NULL, "slurm", "option", "this_host", "demo" };

#define ROW struct job_part_row
static const struct field job_part_fields[] = {
    { MEMBER(job), "JOB", "The job, as it was named on the command line", WIDTH(8), .flags = FIELD_KEY },
    { MEMBER(hosts), "HOSTS", "Hosts that are watched", UNIT(COUNT) },
    { MEMBER(hosts_from), "HOSTS FROM", "Where the list of hosts came from; with this_host, the job may have others",
      NAMES(origin_names) },
    { MEMBER(state), "STATE",
      "What the job does on this host; absent means that it has no process, and stopped that one is in state T",
      WIDTH(8), RANKS(part_state_names) },
    { MEMBER(user), "USER", "The user of its first process here", WIDTH(8) },
    { MEMBER(comm), "NAME", "The name of its first process here", WIDTH(8) },
    { MEMBER(processes), "PROCESSES", "Its processes that hold RDMA objects on this host", WIDTH(5), UNIT(COUNT) },
    { MEMBER(qps), "QPS", "Their queue pairs", WIDTH(6), UNIT(COUNT) },
    { MEMBER(qps_err), "ERR", "Their queue pairs in ERR", WIDTH(5), ERROR_COUNT },
    { MEMBER_AS("tx_bps", traffic.tx_bps), "TX", "Estimate of the data rate that they send", WIDTH(10), UNIT(BIT_RATE),
      FIELD_LIVE | FIELD_ESTIMATE },
    { MEMBER_AS("rx_bps", traffic.rx_bps), "RX", "Estimate of the data rate that they receive", WIDTH(10),
      UNIT(BIT_RATE), FIELD_LIVE | FIELD_ESTIMATE },
    { MEMBER_AS("tx_packets_per_s", traffic.tx_packets_per_s), "TXPKT/s", "Rate of packets that they send", WIDTH(8),
      UNIT(PER_SECOND), FIELD_LIVE },
    { MEMBER_AS("rx_packets_per_s", traffic.rx_packets_per_s), "RXPKT/s", "Rate of packets that they receive", WIDTH(8),
      UNIT(PER_SECOND), FIELD_LIVE },
    { STALE_FIELD },
};
const struct table job_parts_table = { "job_parts", "This host's part in the job that rdmatop job watches", TABLE_RATES,
                                       FIELDS(job_part_fields) };
