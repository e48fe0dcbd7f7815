/* Rows about verbs objects and the processes that own them. */
#pragma once

#include "base/text.h"
#include "model/host_rows.h"

enum owner_kind { OWNER_PROCESS = 1, OWNER_KERNEL, OWNER_HIDDEN };

/* Every object's row starts with these. `thread` created the object, and `pid` is that thread's process. */
#define OBJECT_MEMBERS \
    struct row head; \
    const char *device, *comm, *job; \
    uint32_t id, port, pid, thread; \
    uint8_t owner

/* The row for every kind of object except QPs, which are numerous and so have a row of their own. */
struct object_row {
    OBJECT_MEMBERS;
    uint32_t type, state, entries, pdn, cqn, ctxn, qpn, port_space;
    uint64_t users, bytes;
    struct owned_text local_address, remote_address; /* of a cm_id */
};

enum qp_type { QP_SMI, QP_GSI, QP_RC, QP_UC, QP_UD, QP_DRIVER = 255 };
enum qp_state { QP_RESET, QP_INIT, QP_RTR, QP_RTS, QP_SQD, QP_SQE, QP_ERR, QP_STATE_COUNT };
enum mtu_source { MTU_DEBUGFS = 1, MTU_QP_CONTEXT };
/* A QP is retrying if its send PSN went back, and it received nothing. */
enum activity { QP_IDLE = 1, QP_ACTIVE, QP_RETRYING };
/* The first three give an address. A pair is inferred from QP numbers that match both ways, and no others do. */
enum peer_source { PEER_CM_ID = 1, PEER_QP_CONTEXT, PEER_DEBUGFS, PEER_UNIQUE_PAIR };
extern const char *const peer_source_names[PEER_UNIQUE_PAIR + 1];

/* Keep it small: with 100,000 QPs, each 8 bytes here cost the dashboard about 2 MiB. */
struct qp_row {
    OBJECT_MEMBERS;
    uint8_t state, mtu_source, activity;
    uint16_t mtu, port_mtu;
    uint8_t type, peer_source;
    uint16_t peer_lid;
    uint32_t remote_qpn, sq_psn, rq_psn, pdn, peer_pid;
    float packets_per_s, tx_packets_per_s, rx_packets_per_s;
    struct name_id peer_host, peer_device;
    struct name_id peer_address; /* an IP address or a GID, without a port */
    struct name_id subtype;
    uint32_t highest_sq_psn; /* so far; only the source has it, and only for QPs whose PSNs count both ways */
    struct owned_text local_address, remote_address; /* of its cm_id, if it has one */
};

/* For access to the members that all objects' rows share. */
struct owned_row {
    OBJECT_MEMBERS;
} __attribute__((may_alias));

/* QP 0 and 1 exist once for each port; the kernel tells them apart in the same way. */
static inline uint32_t qp_key(const struct qp_row *qp)
{
    return qp->id > 1 ? qp->id : qp->id | qp->port << 24;
}

static inline bool qp_is_connected(const struct qp_row *qp)
{
    return (qp->type == QP_RC || qp->type == QP_UC) && qp->state >= QP_RTR && ROW_HAS(qp, remote_qpn);
}

/* iWARP tells no remote QP number, so there a cm_id is the only sign of a connection. */
static inline bool qp_has_peer(const struct qp_row *qp)
{
    return qp->peer_source || qp_is_connected(qp);
}

/* The peer's host, or else its address or LID, as an interned name. NULL if none is known. */
const char *qp_peer_label(const struct qp_row *qp);

/* The QPs that are connected to one peer. Device, owner, job and source are set if they are the same for all. */
struct peer_row {
    struct row head;
    const char *peer, *device, *comm, *job;
    uint32_t qps, qps_active, qps_retrying, qps_err;
    float tx_packets_per_s, rx_packets_per_s;
    uint8_t source;
    bool lacks_rates;
};
#define UNKNOWN_PEER "(unknown)"
/* Groups the connected QPs for which `keep` is true. */
struct section *peers_of_qps(const struct section *qps, bool (*keep)(const void *qp, const void *context),
                             const void *context);

struct counter_set_row {
    struct row head;
    const char *device, *name;
    uint32_t port, id, mode, qps;
    struct counter counter;
};

/* The RDMA objects that one process, or one job, holds. */
struct object_counts {
    uint32_t objects[RESOURCE_KIND_COUNT];
    uint32_t qps_in[QP_STATE_COUNT];
    uint32_t qps_active;
    uint64_t mr_bytes;
};

/* The traffic of a process on one device, of a job, or of a device that no QP accounts for. */
struct traffic_rates {
    float tx_packets_per_s, rx_packets_per_s;
    float tx_bps, rx_bps; /* estimates: the packets, at the mean size of the port's data packets */
};

/* Over a process's threads, the first of these that any thread is in. They are ps's T, D, R, S and Z. */
enum process_state { PROCESS_STOPPED = 1, PROCESS_BLOCKED, PROCESS_RUNNING, PROCESS_SLEEPING, PROCESS_ZOMBIE };
/* Whether the rates rest on every QP's latest interval, or on QPs that were read in turns. */
enum traffic_basis { TRAFFIC_EVERY_QP = 1, TRAFFIC_SAMPLED };

struct process_row {
    struct row head;
    const char *device, *comm, *user, *job, *pod;
    uint64_t started_ticks; /* since boot: tells a reused pid from its predecessor */
    uint64_t pinned_bytes, memlock_limit_bytes;
    uint64_t cgroup_objects, cgroup_max_objects, cgroup_handles, cgroup_max_handles;
    uint32_t pid, processes;
    struct object_counts held;
    struct traffic_rates traffic;
    /*
     * Packets since `counted_since`, a wall-clock time that is the same for all of a host's processes that were there
     * then. Both start again from 0, at a new time, if a PSN may have wrapped unseen.
     */
    uint64_t tx_packets, rx_packets, counted_since;
    float cpu_ratio;
    uint8_t owner, state, traffic_basis;
    bool memlock_exempt;
    char command[160];
};

struct unaccounted_row {
    struct row head;
    const char *device;
    struct traffic_rates traffic;
};

struct section *jobs_of_processes(const struct section *processes);
/*
 * Whether any of the comma-separated `names` means this job: "slurm:77", "77" or a pod's "namespace/name". The other
 * arguments may be NULL.
 */
bool job_is_named(const char *job, const char *pod, const char *names);

/* The table that lists one kind of resource. */
extern const enum table_id resource_tables[RESOURCE_KIND_COUNT];
