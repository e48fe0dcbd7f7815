#include "model/object_rows.h"

const enum table_id resource_tables[] = { TABLE_QPS,  TABLE_CQS,    TABLE_MRS, TABLE_PDS,
                                          TABLE_SRQS, TABLE_CM_IDS, TABLE_CTXS };

static const char *const owner_names[] = { NULL, "process", "kernel", "hidden" };
static const char *const qp_type_names[] = {
    "SMI",           "GSI", "RC",         "UC",      "UD",      "RAW_IPV6",
    "RAW_ETHERTYPE", NULL,  "RAW_PACKET", "XRC_INI", "XRC_TGT", [QP_DRIVER] = "DRIVER"
};
static const char *const qp_state_names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };
static const char *const mtu_source_names[] = { NULL, "debugfs", "qp_context" };
static const char *const activity_names[] = { NULL, "idle", "active", "retrying" };
const char *const peer_source_names[] = { NULL, "cm_id", "qp_context", "debugfs", "unique_pair" };
static const char *const process_state_names[] = { NULL, "T", "D", "R", "S", "Z" };
static const char *const traffic_basis_names[] = { NULL, "every_qp", "sampled" };
static const char *const srq_type_names[] = { "BASIC", "XRC", "TM" };
static const char *const counter_mode_names[] = { "none", "auto", "manual" };
static const char *const port_space_names[] = { [0x2] = "IPoIB", [0x106] = "TCP", [0x111] = "UDP", [0x13f] = "IB" };
static const char *const cm_state_names[] = { "IDLE",           "ADDR_QUERY",     "ADDR_RESOLVED", "ROUTE_QUERY",
                                              "ROUTE_RESOLVED", "CONNECT",        "DISCONNECT",    "ADDR_BOUND",
                                              "LISTEN",         "DEVICE_REMOVAL", "DESTROYING" };

#define OWNER_HELP "Kind of owner; hidden means in another pid namespace, or a thread that has ended"
#define JOB_HELP "Slurm job, Kubernetes pod or container, from the cgroup"
#define JOB_METRIC .metric = "job_id" /* Prometheus has a label `job` of its own */
#define ID_FIELD(name, title, help) MEMBER_AS(name, id), title, help, WIDTH(8), .flags = FIELD_KEY
/* clang-format off */
#define OWNER_FIELDS \
    { MEMBER(pid), "PID", "Id of the owning process", WIDTH(7), DROP(1) }, \
    { MEMBER(comm), "OWNER", "Name of the owning process or kernel module", WIDTH(12) }, \
    { MEMBER(owner), "KIND", OWNER_HELP, NAMES(owner_names) }, \
    { MEMBER_AS("tid", thread), "TID", "The thread that made the object" }, \
    { MEMBER(job), "JOB", JOB_HELP, WIDTH(12), DROP(5), JOB_METRIC }, \
    { STALE_FIELD }
/* clang-format on */

static struct value qp_port_key(const void *row, const struct moment *at)
{
    return WHOLE(qp_key(row));
}

static struct value qp_peer(const void *row, const struct moment *at)
{
    return value_of_text(qp_peer_label(row));
}

#define ROW struct qp_row
static const struct field qp_fields[] = {
    { DEVICE_FIELD },
    { MEMBER(port), "PORT", "Port number; none until the QP leaves RESET", WIDTH(4), DROP(4) },
    { MEMBER_AS("qpn", id), "QPN", "QP number", WIDTH(8) },
    { DERIVED("key", head, qp_port_key), "KEY", "QP number, with the port for QP 0 and 1",
      .flags = FIELD_KEY | FIELD_SCREEN_ONLY },
    { SET_BYTE(type), "TYPE", "Transport of the QP", WIDTH(4), NAMES(qp_type_names) },
    { NAME_ID(subtype), "SUBTYPE", "The driver's name for a DRIVER QP", WIDTH(7), DROP(7) },
    { SET_BYTE(state), "STATE", "QP state; in ERR, work is flushed", WIDTH(5), NAMES(qp_state_names) },
    { MEMBER(mtu), "MTU", "The QP's own path MTU. Where that cannot be read, the screen shows the port's, in brackets",
      WIDTH(6), .fallback = "port_mtu" },
    { MEMBER(mtu_source), "MTU SOURCE", "Where the QP's MTU was read", NAMES(mtu_source_names) },
    { MEMBER(port_mtu), "PORT MTU", "MTU of the QP's port, which bounds the QP's own" },
    { DERIVED("peer", head, qp_peer), "PEER", "Host at the other end, or else its address or LID", WIDTH(12), DROP(2),
      .flags = FIELD_TEXT | FIELD_SCREEN_ONLY },
    { MEMBER(remote_qpn), "PEER QPN", "Number of the remote QP", WIDTH(8), DROP(4) },
    { MEMBER(activity), "ACTIVITY",
      "Whether the QP's PSNs advanced between its last two readings; retrying if the send PSN only went back", WIDTH(8),
      DROP(3), .flags = FIELD_LIVE, NAMES(activity_names) },
    { MEMBER(packets_per_s), "PKT/s", "Rate of packets sent and received; none if the 24-bit PSN may have wrapped",
      WIDTH(6), DROP(3), UNIT(PER_SECOND), FIELD_LIVE },
    { MEMBER(tx_packets_per_s), "TXPKT/s", "Rate of packets sent, from the send PSN", UNIT(PER_SECOND), FIELD_LIVE },
    { MEMBER(rx_packets_per_s), "RXPKT/s", "Rate of packets received, from the receive PSN", UNIT(PER_SECOND),
      FIELD_LIVE },
    { MEMBER(sq_psn), "SQ PSN", "Next packet sequence number to send", WIDTH(8), DROP(9) },
    { MEMBER(rq_psn), "RQ PSN", "Next packet sequence number expected", WIDTH(8), DROP(9) },
    { MEMBER(pdn), "PDN", "Number of the object's protection domain", WIDTH(5), DROP(10) },
    OWNER_FIELDS,
    { MEMBER(local_address), "LOCAL", "Local address of the QP's cm_id", WIDTH(21), DROP(9) },
    { MEMBER(remote_address), "REMOTE", "Remote address of the QP's cm_id", WIDTH(21), DROP(8) },
    { NAME_ID(peer_host), "PEER HOST", "Host at the other end" },
    { NAME_ID(peer_device), "PEER DEVICE", "RDMA device at the other end" },
    { MEMBER(peer_pid), "PEER PID", "Process at the other end, on its own host" },
    { NAME_ID(peer_address), "PEER ADDRESS", "IP address or GID of the other end" },
    { MEMBER(peer_lid), "PEER LID", "LID of the other end" },
    { MEMBER(peer_source), "PEER SOURCE",
      "How the peer is known: from a cm_id, the adapter's QP context or debugfs, or inferred from a unique pair of QP "
      "numbers",
      NAMES(peer_source_names) },
};
const struct table qps_table = { "qps", "Queue pairs", TABLE_DEFAULT | TABLE_RATES, FIELDS(qp_fields) };
const struct table watched_qps_table = { "watched_qps", "The QPs on screen, read again since the last dump",
                                         TABLE_INTERNAL, FIELDS(qp_fields) };
const struct table sampled_qps_table = { "sampled_qps", "The QPs whose turn it was to be read between dumps",
                                         TABLE_INTERNAL, FIELDS(qp_fields) };
#undef ROW

#define ROW struct peer_row
static const struct field peer_fields[] = {
    { MEMBER(peer), "PEER", "Host at the other end, or else its address or LID", WIDTH(16), .flags = FIELD_KEY },
    { MEMBER(qps), "QPS", "QPs that are connected to the peer", WIDTH(7), UNIT(COUNT) },
    { MEMBER(qps_active), "ACTIVE", "QPs whose PSNs advanced", WIDTH(7), DROP(1), UNIT(COUNT), FIELD_LIVE },
    { MEMBER(qps_retrying), "RETRYING", "QPs that only sent packets again", WIDTH(8), DROP(2), ERROR_COUNT },
    { MEMBER(qps_err), "ERR", "QPs in ERR or SQE", WIDTH(5), ERROR_COUNT },
    { MEMBER(tx_packets_per_s), "TXPKT/s", "Rate of packets sent", WIDTH(8), UNIT(PER_SECOND), FIELD_LIVE },
    { MEMBER(rx_packets_per_s), "RXPKT/s", "Rate of packets received", WIDTH(8), UNIT(PER_SECOND), FIELD_LIVE },
    { MEMBER(device), "DEVICE", "Local device, if the QPs share one", WIDTH(10), DROP(4) },
    { MEMBER(comm), "OWNER", "Name of the owner, if the QPs share one", WIDTH(12), DROP(3) },
    { MEMBER(job), "JOB", "Job, if the QPs share one", WIDTH(12), DROP(5) },
    { MEMBER(source), "KNOWN FROM", "How the peer is known, if that is the same for all", WIDTH(11), DROP(2),
      NAMES(peer_source_names) },
    { STALE_FIELD },
};
const struct table peers_table = { "peers", "QPs grouped by peer", TABLE_INTERNAL, FIELDS(peer_fields) };
#undef ROW

#define ROW struct object_row
#define CTXN_FIELD MEMBER(ctxn), "CTXN", "Number of the object's verbs context", WIDTH(6), 3
#define PDN_FIELD MEMBER(pdn), "PDN", "Number of the object's protection domain", WIDTH(6), 3
#define USERS_FIELD MEMBER(users), "USERS", "Number of objects that use this one", WIDTH(7), DROP(2), UNIT_COUNT
static const struct field cq_fields[] = {
    { DEVICE_FIELD },
    { ID_FIELD("cqn", "CQN", "CQ number") },
    { MEMBER_AS("cqe", entries), "ENTRIES", "Capacity of the CQ", WIDTH(9), UNIT(COUNT) },
    { USERS_FIELD },
    { CTXN_FIELD },
    OWNER_FIELDS,
};
const struct table cqs_table = { "cqs", "Completion queues", FIELDS(cq_fields) };

static const struct field mr_fields[] = {
    { DEVICE_FIELD },
    { ID_FIELD("mrn", "MRN", "MR number") },
    { MEMBER(bytes), "SIZE", "Memory registered", WIDTH(9), UNIT(BYTES) },
    { PDN_FIELD },
    OWNER_FIELDS,
};
const struct table mrs_table = { "mrs", "Memory regions, without their keys", FIELDS(mr_fields) };

static const struct field pd_fields[] = {
    { DEVICE_FIELD }, { ID_FIELD("pdn", "PDN", "PD number") }, { USERS_FIELD }, { CTXN_FIELD }, OWNER_FIELDS,
};
const struct table pds_table = { "pds", "Protection domains", FIELDS(pd_fields) };

static const struct field srq_fields[] = {
    { DEVICE_FIELD },
    { ID_FIELD("srqn", "SRQN", "SRQ number") },
    { MEMBER(type), "TYPE", "Kind of SRQ", WIDTH(5), NAMES(srq_type_names) },
    { MEMBER_AS("qps", users), "QPS", "QPs that use the SRQ", WIDTH(7), UNIT(COUNT) },
    { PDN_FIELD },
    { MEMBER(cqn), "CQN", "Number of the SRQ's completion queue", WIDTH(6), DROP(4) },
    OWNER_FIELDS,
};
const struct table srqs_table = { "srqs", "Shared receive queues", FIELDS(srq_fields) };

static const struct field ctx_fields[] = {
    { DEVICE_FIELD },
    { ID_FIELD("ctxn", "CTXN", "Context number") },
    OWNER_FIELDS,
};
const struct table ctxs_table = { "ctxs", "Verbs contexts: one for each time a process opened a device",
                                  FIELDS(ctx_fields) };

static const struct field cm_id_fields[] = {
    { DEVICE_FIELD },
    { MEMBER(port), "PORT", "Port number", WIDTH(4), DROP(4) },
    { ID_FIELD("cm_idn", "CM_IDN", "cm_id number"), DROP(3) },
    { MEMBER(state), "STATE", "State of the connection", WIDTH(7), NAMES(cm_state_names) },
    { MEMBER(port_space), "SPACE", "Port space", WIDTH(5), DROP(6), NAMES(port_space_names) },
    { MEMBER(qpn), "QPN", "Number of the cm_id's QP", WIDTH(8), DROP(2) },
    { MEMBER_AS("qp_type", type), "TYPE", "Transport of the cm_id's QP", WIDTH(4), DROP(6), NAMES(qp_type_names) },
    { MEMBER(local_address), "LOCAL", "Local address", WIDTH(18), DROP(1) },
    { MEMBER(remote_address), "PEER", "Remote address", WIDTH(18) },
    OWNER_FIELDS,
};
const struct table cm_ids_table = { "cm_ids", "Connection manager ids", FIELDS(cm_id_fields) };
#undef ROW

#define ROW struct counter_set_row
static const struct field counter_set_fields[] = {
    { DEVICE_FIELD },
    { PORT_FIELD },
    { MEMBER(id), "SET", "Number of the counter set", WIDTH(5), .flags = FIELD_KEY },
    { MEMBER(mode), "MODE", "How QPs are bound to the counter set", WIDTH(6), DROP(2), NAMES(counter_mode_names) },
    { MEMBER(qps), "QPS", "QPs bound to the counter set", WIDTH(6), DROP(1), UNIT(COUNT) },
    { MEMBER(name), "COUNTER", "The driver's name for the counter", WIDTH(20), .flags = FIELD_KEY },
    { MEMBER_AS("value", counter), "VALUE", "Value of the counter", WIDTH(9), UNIT(COUNT) },
    { RATE_OF("per_s", counter), "PER s", "Rate of the counter", WIDTH(7), UNIT(PER_SECOND) },
    { STALE_FIELD },
};
const struct table counter_sets_table = { "counter_sets", "Counters that an administrator has bound to QPs",
                                          TABLE_RATES | TABLE_COUNTED, FIELDS(counter_set_fields) };
#undef ROW

static struct value memlock_ratio(const void *row, const struct moment *at)
{
    const struct process_row *process = row;
    bool known = ROW_HAS(process, pinned_bytes) && process->memlock_limit_bytes && !process->memlock_exempt;
    return known ? REAL((double)process->pinned_bytes / (double)process->memlock_limit_bytes) : ABSENT;
}

static struct value total_bps(const void *row, const struct moment *at)
{
    const struct process_row *process = row;
    struct value total = REAL((double)process->traffic.tx_bps + process->traffic.rx_bps);

    total.estimate = true;
    return ROW_HAS(process, traffic.tx_bps) ? total : ABSENT;
}

#define ROW struct process_row
#define HELD(name, kind) MEMBER_AS(name, held.objects[kind])
#define QPS_IN(name, state) MEMBER_AS(name, held.qps_in[state])
#define TRAFFIC(member) MEMBER_AS(#member, traffic.member)
#define POD_FIELD \
    MEMBER(pod), "POD", "Namespace and name of the Kubernetes pod, if the node's files tell", WIDTH(16), DROP(8)
/* clang-format off */
#define TOTAL_BPS_FIELD \
    DERIVED("bps", head, total_bps), "TRAFFIC", "Estimate of the data rate sent and received", WIDTH(10), \
    UNIT(BIT_RATE), FIELD_LIVE | FIELD_SCREEN_ONLY
#define ESTIMATED_RATE(name) \
    UNIT(BIT_RATE), FIELD_LIVE | FIELD_ESTIMATE, .metric = "estimated_" name "_bytes_per_second", .metric_scale = 0.125
#define TRAFFIC_FIELDS \
    { TRAFFIC(tx_bps), "TX", "Estimate of the data rate sent, from the packets and the port's rates", WIDTH(10), \
      DROP(4), ESTIMATED_RATE("tx") }, \
    { TRAFFIC(rx_bps), "RX", "Estimate of the data rate received, from the packets and the port's rates", WIDTH(10), \
      DROP(4), ESTIMATED_RATE("rx") }, \
    { TRAFFIC(tx_packets_per_s), "TXPKT/s", "Rate of packets sent", WIDTH(8), DROP(13), UNIT(PER_SECOND), \
      FIELD_LIVE, .metric = "tx_packets_per_second" }, \
    { TRAFFIC(rx_packets_per_s), "RXPKT/s", "Rate of packets received", WIDTH(8), DROP(13), UNIT(PER_SECOND), \
      FIELD_LIVE, .metric = "rx_packets_per_second" }
#define TRAFFIC_BASIS_FIELD \
    MEMBER(traffic_basis), "BASIS", "Whether the rates rest on a reading of every QP, or on QPs that are read in turns", \
    .flags = FIELD_LIVE, NAMES(traffic_basis_names)
#define OBJECT_COUNT_FIELDS \
    { HELD("qps", RESOURCE_QP), "QPS", "Queue pairs", WIDTH(7), UNIT(COUNT) }, \
    { MEMBER_AS("qps_active", held.qps_active), "ACTIVE", "QPs whose PSNs advanced", WIDTH(7), DROP(6), UNIT(COUNT), \
      FIELD_LIVE }, \
    { QPS_IN("qps_reset", QP_RESET), "RESET", "QPs in RESET", WIDTH(6), DROP(11), UNIT(COUNT) }, \
    { QPS_IN("qps_init", QP_INIT), "INIT", "QPs in INIT", WIDTH(6), DROP(11), UNIT(COUNT) }, \
    { QPS_IN("qps_rtr", QP_RTR), "RTR", "QPs ready to receive", WIDTH(6), DROP(11), UNIT(COUNT) }, \
    { QPS_IN("qps_rts", QP_RTS), "RTS", "QPs ready to send", WIDTH(7), DROP(7), UNIT(COUNT) }, \
    { QPS_IN("qps_sqd", QP_SQD), "SQD", "QPs whose send queue is drained", UNIT(COUNT) }, \
    { QPS_IN("qps_sqe", QP_SQE), "SQE", "QPs whose send queue has failed", ERROR_COUNT }, \
    { QPS_IN("qps_err", QP_ERR), "ERR", "QPs in ERR", WIDTH(5), DROP(1), ERROR_COUNT }, \
    { HELD("cqs", RESOURCE_CQ), "CQS", "Completion queues", WIDTH(6), DROP(5), UNIT(COUNT) }, \
    { HELD("pds", RESOURCE_PD), "PDS", "Protection domains", WIDTH(5), DROP(8), UNIT(COUNT) }, \
    { HELD("mrs", RESOURCE_MR), "MRS", "Memory regions", WIDTH(6), DROP(3), UNIT(COUNT) }, \
    { HELD("srqs", RESOURCE_SRQ), "SRQS", "Shared receive queues", WIDTH(4), DROP(12), UNIT(COUNT) }, \
    { HELD("cm_ids", RESOURCE_CM_ID), "CM_IDS", "Connection manager ids", WIDTH(6), DROP(12), UNIT(COUNT) }, \
    { HELD("ctxs", RESOURCE_CTX), "CTXS", "Verbs contexts", WIDTH(4), DROP(12), UNIT(COUNT) }, \
    { MEMBER_AS("mr_bytes", held.mr_bytes), "MEMORY", "Memory registered", WIDTH(9), DROP(3), UNIT(BYTES) }
/* clang-format on */
static const struct field process_fields[] = {
    { MEMBER(pid), "PID", "Process id", WIDTH(7), .flags = FIELD_KEY },
    { MEMBER(comm), "NAME", "Name of the process, or of the kernel module", WIDTH(10), .flags = FIELD_KEY },
    { MEMBER(owner), "KIND", OWNER_HELP, NAMES(owner_names) },
    { MEMBER(started_ticks), "STARTED", "Start of the process, in clock ticks since boot", .flags = FIELD_KEY },
    { MEMBER(user), "USER", "User of the process", WIDTH(6), DROP(4) },
    { MEMBER(job), "JOB", JOB_HELP, WIDTH(12), DROP(2), JOB_METRIC },
    { POD_FIELD },
    { DEVICE_FIELD },
    { TOTAL_BPS_FIELD },
    TRAFFIC_FIELDS,
    { TRAFFIC_BASIS_FIELD },
    { MEMBER(tx_packets), "TXPKTS", "Packets sent; it starts again from 0 if a PSN may have wrapped unseen",
      UNIT(COUNT) },
    { MEMBER(rx_packets), "RXPKTS", "Packets received; it starts again with tx_packets", UNIT(COUNT) },
    { MEMBER(counted_since), "SINCE", "When the packet totals last started from 0", UNIT(TIME), FIELD_SCREEN_ONLY },
    { MEMBER(state), "S", "Scheduler state: the first of T (stopped), D (blocked), R, S and Z that any thread is in",
      WIDTH(1), DROP(8), .flags = FIELD_LIVE, NAMES(process_state_names) },
    { MEMBER(cpu_ratio), "CPU", "CPU time used, as a share of one core", WIDTH(5), DROP(10), UNIT(RATIO), FIELD_LIVE },
    OBJECT_COUNT_FIELDS,
    { MEMBER(pinned_bytes), "PINNED", "Memory that the process has pinned, on all devices", WIDTH(9), DROP(9),
      UNIT(BYTES) },
    { MEMBER(memlock_limit_bytes), "MEMLOCK", "Memlock limit of the process, if any", WIDTH(9), DROP(10), UNIT(BYTES) },
    { DERIVED("memlock_ratio", head, memlock_ratio), "MEMLOCK%",
      "Share of the memlock limit in use; none if the process is exempt", WIDTH(5), DROP(6), UNIT(RATIO) },
    { MEMBER(memlock_exempt), "EXEMPT", "Whether the process may pin any amount, by CAP_IPC_LOCK or no limit" },
    { MEMBER(cgroup_objects), "CGROUP OBJS", "Objects in the process's fullest rdma cgroup", WIDTH(7), DROP(10),
      UNIT(COUNT) },
    { MEMBER(cgroup_max_objects), "OBJ LIMIT", "Limit on objects in the process's fullest rdma cgroup", WIDTH(7),
      DROP(10), UNIT(COUNT) },
    { MEMBER(cgroup_handles), "CGROUP CTXS", "Contexts in the process's fullest rdma cgroup", UNIT(COUNT) },
    { MEMBER(cgroup_max_handles), "CTX LIMIT", "Limit on contexts in the process's fullest rdma cgroup", UNIT(COUNT) },
    { MEMBER(command), "COMMAND", "Command line of the process", WIDTH(20), DROP(13),
      .flags = FIELD_SCREEN_ONLY | FIELD_PRIVATE },
    { STALE_FIELD },
};
const struct table processes_table = { "processes", "What each process holds on each device",
                                       TABLE_DEFAULT | TABLE_RATES, FIELDS(process_fields) };

static const struct field job_fields[] = {
    { MEMBER(job), "JOB", JOB_HELP, WIDTH(14), .flags = FIELD_KEY, JOB_METRIC },
    { MEMBER(user), "USER", "User of the job, if all its processes share one", WIDTH(8), DROP(2) },
    { MEMBER(processes), "PROCS", "Processes of the job that use RDMA", WIDTH(5), UNIT(COUNT) },
    { POD_FIELD },
    { TOTAL_BPS_FIELD },
    TRAFFIC_FIELDS,
    { TRAFFIC_BASIS_FIELD },
    OBJECT_COUNT_FIELDS,
    { STALE_FIELD },
};
const struct table jobs_table = { "jobs", "What each job holds on all devices; the row with no job is everything else",
                                  TABLE_RATES, FIELDS(job_fields) };
#undef ROW

#define ROW struct unaccounted_row
static const struct field unaccounted_fields[] = {
    { DEVICE_FIELD },
    TRAFFIC_FIELDS,
    { STALE_FIELD },
};
const struct table unaccounted_table = {
    "unaccounted", "Each device's traffic that no visible QP accounts for: DEVX, DC, datagrams and acknowledgements",
    TABLE_RATES, FIELDS(unaccounted_fields)
};
