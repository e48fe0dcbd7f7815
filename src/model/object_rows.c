#include "model/object_rows.h"

const enum table_id resource_tables[] = { TABLE_QPS,  TABLE_CQS,    TABLE_MRS, TABLE_PDS,
                                          TABLE_SRQS, TABLE_CM_IDS, TABLE_CTXS };

static const char *const owner_names[] = { NULL, "process", "kernel", "hidden" };
static const char *const qp_type_names[] = {
    "SMI",           "GSI", "RC",         "UC",      "UD",      "RAW_IPV6",
    "RAW_ETHERTYPE", NULL,  "RAW_PACKET", "XRC_INI", "XRC_TGT", [QP_DRIVER] = "DRIVER"
};
static const char *const qp_state_names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };
static const char *const mtu_source_names[] = { NULL, "debugfs" };
static const char *const activity_names[] = { NULL, "idle", "active" };
static const char *const srq_type_names[] = { "BASIC", "XRC", "TM" };
static const char *const counter_mode_names[] = { "none", "auto", "manual" };
static const char *const port_space_names[] = { [0x2] = "IPoIB", [0x106] = "TCP", [0x111] = "UDP", [0x13f] = "IB" };
static const char *const cm_state_names[] = { "IDLE",           "ADDR_QUERY",     "ADDR_RESOLVED", "ROUTE_QUERY",
                                              "ROUTE_RESOLVED", "CONNECT",        "DISCONNECT",    "ADDR_BOUND",
                                              "LISTEN",         "DEVICE_REMOVAL", "DESTROYING" };

#define OWNER_HELP "A process, the kernel, or hidden: in another pid namespace, or made by a thread that has ended"
#define JOB_HELP "Slurm job, Kubernetes pod or container, from the cgroup"
#define JOB_METRIC .metric = "job_id" /* Prometheus has a label `job` of its own */
#define ID_FIELD(name, title, help) MEMBER_AS(name, id), title, help, 8, .flags = FIELD_KEY
/* clang-format off */
#define OWNER_FIELDS \
    { MEMBER(pid), "PID", "The owning process", 7, 1 }, \
    { MEMBER(comm), "OWNER", "Name of that process, or of the kernel module", 12 }, \
    { MEMBER(owner), "KIND", OWNER_HELP, NAMES(owner_names) }, \
    { MEMBER_AS("tid", thread), "TID", "The thread that made the object" }, \
    { MEMBER(job), "JOB", JOB_HELP, 12, 5, JOB_METRIC }, \
    { STALE_FIELD }
/* clang-format on */

static struct value qp_port_key(const void *row, const struct moment *at)
{
    return WHOLE(qp_key(row));
}

static struct value qp_local_address(const void *row, const struct moment *at)
{
    const struct qp_row *qp = row;
    return qp->connection ? value_of_text(qp->connection->local_address) : ABSENT;
}

static struct value qp_remote_address(const void *row, const struct moment *at)
{
    const struct qp_row *qp = row;
    return qp->connection ? value_of_text(qp->connection->remote_address) : ABSENT;
}

/* A restored QP has no cm_ids table to point into. Its lender is a chain of blocks that never grow, so never move. */
static struct cm_id_row *lend_connection(struct section *qps, struct qp_row *qp)
{
    enum { BLOCK_ROWS = 64 };
    struct section *block = (struct section *)qps->lender;

    if (!block || block->count == block->capacity) {
        block = section_create(TABLE_CM_IDS, BLOCK_ROWS);
        block->lender = qps->lender;
        qps->lender = block;
    }
    struct cm_id_row *connection = section_add(block);
    if (qp->connection)
        *connection = *qp->connection;
    qp->connection = connection;
    return connection;
}

static void restore_address(struct section *qps, struct qp_row *qp, struct value address, bool remote)
{
    if (!address.type && !qp->connection)
        return;
    struct cm_id_row *connection = lend_connection(qps, qp);
    format_into(remote ? connection->remote_address : connection->local_address, sizeof(connection->local_address),
                "%s", address.type == VALUE_TEXT ? address.text : "");
    if (!*connection->local_address && !*connection->remote_address)
        qp->connection = NULL;
}

static void restore_local_address(struct section *section, void *row, struct value address, const struct moment *at)
{
    restore_address(section, row, address, false);
}

static void restore_remote_address(struct section *section, void *row, struct value address, const struct moment *at)
{
    restore_address(section, row, address, true);
}

#define ROW struct qp_row
static const struct field qp_fields[] = {
    { DEVICE_FIELD },
    { MEMBER(port), "PORT", "Port number; none until the QP leaves RESET", 4, 4 },
    { MEMBER_AS("qpn", id), "QPN", "QP number", 8 },
    { DERIVED("key", head, qp_port_key), "KEY", "QP number, with the port for QP 0 and 1",
      .flags = FIELD_KEY | FIELD_SCREEN_ONLY },
    { MEMBER(type), "TYPE", "Transport", 4, NAMES(qp_type_names) },
    { MEMBER(subtype), "SUBTYPE", "The driver's name for a DRIVER QP", 7, 7 },
    { MEMBER(state), "STATE", "State; ERR means that its work is being flushed", 5, NAMES(qp_state_names) },
    { MEMBER(mtu), "MTU", "The QP's own path MTU. Where that cannot be read, the screen shows the port's, in brackets",
      6, .stand_in = "port_mtu" },
    { MEMBER(mtu_source), "MTU SOURCE", "Where the MTU came from", NAMES(mtu_source_names) },
    { MEMBER(port_mtu), "PORT MTU", "MTU of its port: an upper bound" },
    { MEMBER(remote_qpn), "PEER QPN", "The QP at the other end", 8, 2 },
    { MEMBER(activity), "ACTIVITY", "Whether its sequence numbers moved between the last two samples", 6, 3,
      .flags = FIELD_LIVE, NAMES(activity_names) },
    { MEMBER(packets_per_s), "PKT/s", "Packets sent and received, where a 24-bit wrap is ruled out", 6, 3,
      UNIT_PER_SECOND, FIELD_LIVE },
    { MEMBER(sq_psn), "SQ PSN", "Next sequence number to send", 8, 9 },
    { MEMBER(rq_psn), "RQ PSN", "Next sequence number expected", 8, 9 },
    { MEMBER(pdn), "PDN", "Its protection domain", 5, 10 },
    OWNER_FIELDS,
    { DERIVED("local_address", head, qp_local_address), "LOCAL", "Local address of its cm_id", 21, 8,
      .flags = FIELD_TEXT, .restore = restore_local_address },
    { DERIVED("remote_address", head, qp_remote_address), "PEER", "Remote address of its cm_id", 21, 6,
      .flags = FIELD_TEXT, .restore = restore_remote_address },
};
const struct table qps_table = { "qps", "Queue pairs", TABLE_USUAL | TABLE_RATES, FIELDS(qp_fields) };
const struct table watched_qps_table = { "watched_qps", "The QPs on screen, fresher than the last dump", TABLE_INTERNAL,
                                         FIELDS(qp_fields) };
#undef ROW

#define ROW struct object_row
#define CTXN_FIELD MEMBER(ctxn), "CTXN", "Its context", 6, 3
#define PDN_FIELD MEMBER(pdn), "PDN", "Its protection domain", 6, 3
#define USERS_FIELD MEMBER(users), "USERS", "Objects that use it", 7, 2, UNIT_COUNT
static const struct field cq_fields[] = {
    { DEVICE_FIELD },
    { ID_FIELD("cqn", "CQN", "CQ number") },
    { MEMBER_AS("cqe", entries), "ENTRIES", "Its capacity, not its fill", 9, 0, UNIT_COUNT },
    { USERS_FIELD },
    { CTXN_FIELD },
    OWNER_FIELDS,
};
const struct table cqs_table = { "cqs", "Completion queues", FIELDS(cq_fields) };

static const struct field mr_fields[] = {
    { DEVICE_FIELD },
    { ID_FIELD("mrn", "MRN", "MR number") },
    { MEMBER(bytes), "SIZE", "Memory registered", 9, 0, UNIT_BYTES },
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
    { MEMBER(type), "TYPE", "Kind of SRQ", 5, NAMES(srq_type_names) },
    { MEMBER_AS("qps", users), "QPS", "QPs that receive through it", 7, 0, UNIT_COUNT },
    { PDN_FIELD },
    { MEMBER(cqn), "CQN", "Its completion queue", 6, 4 },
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

#define ADDRESS(member) \
    .offset = offsetof(struct cm_id_row, member), .size = CM_ADDRESS_SIZE, .storage = STORE_CHARS, .key = #member
static const struct field cm_id_fields[] = {
    { DEVICE_FIELD },
    { MEMBER(port), "PORT", "Port number", 4, 4 },
    { ID_FIELD("cm_idn", "CM_IDN", "cm_id number"), .drop = 3 },
    { MEMBER(state), "STATE", "State of the connection", 7, NAMES(cm_state_names) },
    { MEMBER(port_space), "SPACE", "Port space", 5, 6, NAMES(port_space_names) },
    { MEMBER(qpn), "QPN", "Its QP", 8, 2 },
    { MEMBER_AS("qp_type", type), "TYPE", "Transport of that QP", 4, 6, NAMES(qp_type_names) },
    { ADDRESS(local_address), "LOCAL", "Local address", 18, 1 },
    { ADDRESS(remote_address), "PEER", "Remote address", 18 },
    OWNER_FIELDS,
};
#undef ROW
#define ROW struct cm_id_row
const struct table cm_ids_table = { "cm_ids", "Connection manager ids", FIELDS(cm_id_fields) };
#undef ROW

#define ROW struct counter_set_row
static const struct field counter_set_fields[] = {
    { DEVICE_FIELD },
    { PORT_FIELD },
    { MEMBER(id), "SET", "Number of the set", 5, .flags = FIELD_KEY },
    { MEMBER(mode), "MODE", "How QPs are bound to it", 6, 2, NAMES(counter_mode_names) },
    { MEMBER(qps), "QPS", "QPs bound to it", 6, 1, UNIT_COUNT },
    { MEMBER(name), "COUNTER", "The driver's name for the counter", 20, .flags = FIELD_KEY },
    { MEMBER_AS("value", counter), "VALUE", "Total", 9, 0, UNIT_COUNT },
    { RATE_OF("per_s", counter), "PER s", "Its rate", 7, 0, UNIT_PER_SECOND },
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

#define ROW struct process_row
#define HELD(name, kind) MEMBER_AS(name, held.objects[kind])
#define QPS_IN(name, state) MEMBER_AS(name, held.qps_in[state])
/* clang-format off */
#define HOLDINGS_FIELDS \
    { HELD("qps", RESOURCE_QP), "QPS", "Queue pairs", 7, 0, UNIT_COUNT }, \
    { MEMBER_AS("qps_active", held.qps_active), "ACTIVE", "QPs whose sequence numbers moved", 7, 6, UNIT_COUNT, \
      FIELD_LIVE }, \
    { QPS_IN("qps_reset", QP_RESET), "RESET", "QPs in RESET", 6, 11, UNIT_COUNT }, \
    { QPS_IN("qps_init", QP_INIT), "INIT", "QPs in INIT", 6, 11, UNIT_COUNT }, \
    { QPS_IN("qps_rtr", QP_RTR), "RTR", "QPs ready to receive", 6, 11, UNIT_COUNT }, \
    { QPS_IN("qps_rts", QP_RTS), "RTS", "QPs ready to send", 7, 7, UNIT_COUNT }, \
    { QPS_IN("qps_sqd", QP_SQD), "SQD", "QPs whose send queue is drained", .unit = UNIT_COUNT }, \
    { QPS_IN("qps_sqe", QP_SQE), "SQE", "QPs whose send queue has failed", ERROR_COUNT }, \
    { QPS_IN("qps_err", QP_ERR), "ERR", "QPs in ERR", 5, 1, ERROR_COUNT }, \
    { HELD("cqs", RESOURCE_CQ), "CQS", "Completion queues", 6, 5, UNIT_COUNT }, \
    { HELD("pds", RESOURCE_PD), "PDS", "Protection domains", 5, 8, UNIT_COUNT }, \
    { HELD("mrs", RESOURCE_MR), "MRS", "Memory regions", 6, 3, UNIT_COUNT }, \
    { HELD("srqs", RESOURCE_SRQ), "SRQS", "Shared receive queues", 4, 12, UNIT_COUNT }, \
    { HELD("cm_ids", RESOURCE_CM_ID), "CM_IDS", "Connection manager ids", 6, 12, UNIT_COUNT }, \
    { HELD("ctxs", RESOURCE_CTX), "CTXS", "Verbs contexts", 4, 12, UNIT_COUNT }, \
    { MEMBER_AS("mr_bytes", held.mr_bytes), "MEMORY", "Memory registered", 9, 0, UNIT_BYTES }
/* clang-format on */
static const struct field process_fields[] = {
    { MEMBER(pid), "PID", "Process id", 7, .flags = FIELD_KEY },
    { MEMBER(comm), "NAME", "Name of the process, or of the kernel module", 10, .flags = FIELD_KEY },
    { MEMBER(owner), "KIND", OWNER_HELP, NAMES(owner_names) },
    { MEMBER(started_ticks), "STARTED", "When it started, in clock ticks since boot", .flags = FIELD_KEY },
    { MEMBER(user), "USER", "Its user", 6, 4 },
    { MEMBER(job), "JOB", JOB_HELP, 12, 2, JOB_METRIC },
    { DEVICE_FIELD },
    HOLDINGS_FIELDS,
    { MEMBER(pinned_bytes), "PINNED", "Memory that the process has pinned, on all devices", 9, 9, UNIT_BYTES },
    { MEMBER(memlock_limit_bytes), "MEMLOCK", "Its memlock limit; none when unlimited", 9, 10, UNIT_BYTES },
    { DERIVED("memlock_ratio", head, memlock_ratio), "MEMLOCK%",
      "Share of that limit in use; none if the process is exempt", 5, 6, UNIT_RATIO },
    { MEMBER(memlock_exempt), "EXEMPT", "Whether CAP_IPC_LOCK or an unlimited limit lets it pin any amount" },
    { MEMBER(cgroup_objects), "CGROUP OBJS", "Objects charged to its tightest rdma cgroup", 7, 10, UNIT_COUNT },
    { MEMBER(cgroup_max_objects), "OBJ LIMIT", "That cgroup's limit on objects", 7, 10, UNIT_COUNT },
    { MEMBER(cgroup_handles), "CGROUP CTXS", "Contexts charged to its tightest rdma cgroup", .unit = UNIT_COUNT },
    { MEMBER(cgroup_max_handles), "CTX LIMIT", "That cgroup's limit on contexts", .unit = UNIT_COUNT },
    { MEMBER(command), "COMMAND", "Its command line", 20, 13, .flags = FIELD_SCREEN_ONLY | FIELD_PRIVATE },
    { STALE_FIELD },
};
const struct table processes_table = { "processes", "What each process holds on each device", TABLE_USUAL | TABLE_RATES,
                                       FIELDS(process_fields) };

static const struct field job_fields[] = {
    { MEMBER(job), "JOB", JOB_HELP, 14, .flags = FIELD_KEY, JOB_METRIC },
    { MEMBER(user), "USER", "Its user, if all its processes share one", 8, 2 },
    { MEMBER(processes), "PROCS", "Its processes that use RDMA", 5, 0, UNIT_COUNT },
    HOLDINGS_FIELDS,
    { STALE_FIELD },
};
const struct table jobs_table = { "jobs", "What each job holds on all devices; the row with no job is everything else",
                                  TABLE_RATES, FIELDS(job_fields) };
