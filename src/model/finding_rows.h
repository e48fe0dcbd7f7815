/* The rows that analysis produces: findings, events, episodes, congestion trees and differences. */
#pragma once

#include "model/snapshot.h"

enum severity { SEVERITY_INFO = 1, SEVERITY_WARNING, SEVERITY_CRITICAL, SEVERITY_END };

/* Among findings of one severity, earlier kinds come first. */
enum finding_kind {
    FINDING_DEVICE_MISSING = 1,
    FINDING_LINK_DOWN,
    FINDING_NODE_UNREACHABLE,
    FINDING_SM_MISSING,
    FINDING_SM_CONFLICT,
    FINDING_PORT_INIT,
    FINDING_BOND_DEGRADED,
    FINDING_EXPECTATION_UNMET,
    FINDING_OPTICS_POWER,
    FINDING_LINK_BER,
    FINDING_MODULE_HOT,
    FINDING_MISCABLED,
    FINDING_SWITCH_HARDWARE,
    FINDING_CONGESTION_ROOT,
    FINDING_LINK_FLAPPING,
    FINDING_LINK_DEGRADED,
    FINDING_LINK_ERRORS,
    FINDING_GPUDIRECT_BLOCKED,
    FINDING_PCIE_SLOW,
    FINDING_RESOURCE_NEAR_LIMIT,
    FINDING_RESOURCE_GROWING,
    FINDING_PORT_STALLED,
    FINDING_PAUSE_SOURCE,
    FINDING_PAUSE_STORM,
    FINDING_ROCE_LOSSY,
    FINDING_PEERS_UNRESPONSIVE,
    FINDING_RETRANSMITS,
    FINDING_QP_STUCK,
    FINDING_JOB_HUNG,
    FINDING_JOB_STRAGGLER,
    FINDING_QP_ERROR,
    FINDING_LINK_DISCARDS,
    FINDING_GPU_FAR_ADAPTER,
    FINDING_RAIL_SLOW,
    FINDING_HOST_SLOW,
    FINDING_SM_NO_STANDBY,
    FINDING_FEWER_UPLINKS,
    FINDING_FEWER_RAILS,
    FINDING_SETTINGS_DIFFER,
    FINDING_MIXED_MTU,
    FINDING_MIXED_FIRMWARE,
    FINDING_GPUDIRECT_TUNING,
    FINDING_COUNTERS_SATURATED,
    FINDING_ERROR_TOTALS,
    FINDING_KIND_END
};

/* Why a root is congested, why nodes are out of reach, or what is wrong with a cable. */
enum cause {
    CAUSE_UNKNOWN = 1,
    CAUSE_SLOW_RECEIVER,
    CAUSE_MANY_SENDERS,
    CAUSE_OVERLOADED_LINK,
    CAUSE_DEGRADED_LINK,
    CAUSE_OWN_CABLE,
    CAUSE_CABLE,
    CAUSE_SWITCH_DOWN,
    CAUSE_STALE_ROUTES,
    CAUSE_SILENT,
    CAUSE_WEAK_TRANSMITTER,
    CAUSE_DIRTY_FIBRE,
    CAUSE_BAD_LANE,
    CAUSE_RISING_BER,
    CAUSE_END
};

/* How sure a finding about a job is of the suspect that it names. */
enum confidence { CONFIDENCE_LOW = 1, CONFIDENCE_MEDIUM, CONFIDENCE_HIGH, CONFIDENCE_END };

/* What a finding or event is about: a `host` and its `device`, or a `node` of the fabric. Zero means none. */
struct subject {
    const char *subnet, *device, *node, *peer_node, *host;
    uint64_t guid;
    uint32_t port, pid;
    uint8_t peer_port;
};

/* Sets the member `subject` of a row. */
#define SUBJECT_SET(row, from) \
    ((row)->subject = *(from), (row)->head.known |= ((from)->guid ? ROW_BIT(row, subject.guid) : 0) | \
                                                    ((from)->port ? ROW_BIT(row, subject.port) : 0) | \
                                                    ((from)->pid ? ROW_BIT(row, subject.pid) : 0))

/* Worst first. */
struct finding_row {
    struct row head;
    struct subject subject;
    uint64_t id, since_ns;
    uint32_t affected;
    uint8_t kind, severity, cause;
    bool own_fault, provisional, clearing, silenced;
    const char *job; /* for the kinds that are about a job */
    uint32_t job_hosts;
    uint8_t confidence;
    const char *plural; /* never exported: "ports are down"; findings with the same text here are merged */
    char message[240], evidence[280], advice[200];
};

/* Whether it is about what a job does, and not about the host that it names. */
static inline bool finding_is_about_a_job(const struct finding_row *finding)
{
    return finding->kind >= FINDING_QP_STUCK && finding->kind <= FINDING_JOB_STRAGGLER;
}

/* Whether it comes from comparing hosts or ranks. Such a finding never counts against its host's verdict. */
static inline bool finding_is_cross_host(const struct finding_row *finding)
{
    return finding->kind == FINDING_HOST_SLOW || finding->kind == FINDING_SETTINGS_DIFFER ||
           finding_is_about_a_job(finding);
}

static inline bool subject_is_on_host(const struct subject *subject)
{
    return subject->host || subject->device || subject->pid;
}

static inline bool finding_is_about_the_fabric(const struct finding_row *finding)
{
    return finding->subject.guid && !subject_is_on_host(&finding->subject);
}

/* Puts the snapshot's host in those of its findings and events that are about that host, and not about the fabric. */
void findings_set_host(struct snapshot *snapshot);

enum event_kind {
    EVENT_LINK_DOWN = 1,
    EVENT_LINK_UP,
    EVENT_LINK_FLAP,
    EVENT_SM_LOST,
    EVENT_SM_FAILOVER,
    EVENT_SM_BACK,
    EVENT_DEVICE_ADDED,
    EVENT_DEVICE_REMOVED,
    EVENT_NODE_ADDED,
    EVENT_NODE_LOST,
    EVENT_NODE_BACK,
    EVENT_COUNTERS_RESET,
    EVENT_QP_ERROR,
    EVENT_KIND_END
};

/* Newest first. */
struct event_row {
    struct row head;
    struct subject subject;
    uint64_t serial, time_ns, count;
    uint8_t kind;
    char message[200];
};

/* A finding over time. Members that can change have the values of its worst moment. Newest first. */
struct episode_row {
    struct row head;
    struct subject subject;
    uint64_t number, symptom_of, finding_id;
    uint64_t start_ns, end_ns, worst_ns;
    uint64_t first_sample_ns; /* the first sample that shows it, which may come a little after its start */
    uint32_t affected;
    float seconds;
    float intensity; /* at its worst, on a scale of its kind's own; 0 if the kind has none */
    uint8_t kind, severity, cause;
    bool own_fault, silenced, interrupted;
    char message[240], evidence[280], advice[200];
};

/* One sending port of a congestion tree. Rows are in drawing order: each root, then its victims, depth first. */
struct congestion_row {
    struct row head;
    const char *subnet, *node, *peer_node, *root_node;
    const char *device; /* if the port is this host's */
    uint64_t guid, root_guid, parent_guid;
    uint32_t port, root_port, parent_port, depth, victims;
    float stall_ratio, xmit_wait_per_s, tx_ratio;
    uint8_t peer_port, cause, stall_basis;
    bool last_child;
};

enum difference_kind {
    DIFFERENCE_LOST = 1,
    DIFFERENCE_NEW,
    DIFFERENCE_MOVED,
    DIFFERENCE_SLOWER,
    DIFFERENCE_FASTER,
    DIFFERENCE_CHANGED,
    DIFFERENCE_ERRORS,
    DIFFERENCE_GROWTH,
    DIFFERENCE_KIND_END
};

/* One way in which a second snapshot differs from a first. */
struct difference_row {
    struct row head;
    struct subject subject;
    const char *table, *field;
    uint8_t kind;
    char before[100], after[100], message[320];
};

extern const char *const difference_kind_names[DIFFERENCE_KIND_END], *const confidence_names[CONFIDENCE_END];
extern const char *const severity_names[SEVERITY_END], *const finding_kind_names[FINDING_KIND_END];
