#include "model/finding_rows.h"

#include "model/link_end.h"

const char *const severity_names[] = { NULL, "info", "warning", "critical" };
const char *const confidence_names[] = { NULL, "low", "medium", "high" };
const char *const finding_kind_names[] = {
    [FINDING_DEVICE_MISSING] = "device_missing",
    [FINDING_LINK_DOWN] = "link_down",
    [FINDING_NODE_UNREACHABLE] = "node_unreachable",
    [FINDING_SM_MISSING] = "sm_missing",
    [FINDING_SM_CONFLICT] = "sm_conflict",
    [FINDING_PORT_INIT] = "port_init",
    [FINDING_EXPECTATION_UNMET] = "expectation_unmet",
    [FINDING_MISCABLED] = "miscabled",
    [FINDING_SWITCH_HARDWARE] = "switch_hardware",
    [FINDING_MODULE_HOT] = "module_hot",
    [FINDING_OPTICS_POWER] = "optics_power",
    [FINDING_LINK_BER] = "link_ber",
    [FINDING_CONGESTION_ROOT] = "congestion_root",
    [FINDING_BOND_DEGRADED] = "bond_degraded",
    [FINDING_LINK_FLAPPING] = "link_flapping",
    [FINDING_LINK_DEGRADED] = "link_degraded",
    [FINDING_LINK_ERRORS] = "link_errors",
    [FINDING_GPUDIRECT_BLOCKED] = "gpudirect_blocked",
    [FINDING_GPUDIRECT_TUNING] = "gpudirect_tuning",
    [FINDING_GPU_FAR_ADAPTER] = "gpu_far_adapter",
    [FINDING_PCIE_SLOW] = "pcie_slow",
    [FINDING_RESOURCE_NEAR_LIMIT] = "resource_near_limit",
    [FINDING_RESOURCE_GROWING] = "resource_growing",
    [FINDING_PORT_STALLED] = "port_stalled",
    [FINDING_PAUSE_SOURCE] = "pause_source",
    [FINDING_PAUSE_STORM] = "pause_storm",
    [FINDING_ROCE_LOSSY] = "roce_lossy",
    [FINDING_SETTINGS_DIFFER] = "settings_differ",
    [FINDING_PEERS_UNRESPONSIVE] = "peers_unresponsive",
    [FINDING_RETRANSMITS] = "retransmits",
    [FINDING_QP_STUCK] = "qp_stuck",
    [FINDING_JOB_HUNG] = "job_hung",
    [FINDING_JOB_STRAGGLER] = "job_straggler",
    [FINDING_QP_ERROR] = "qp_error",
    [FINDING_LINK_DISCARDS] = "link_discards",
    [FINDING_RAIL_SLOW] = "rail_slow",
    [FINDING_HOST_SLOW] = "host_slow",
    [FINDING_SM_NO_STANDBY] = "sm_no_standby",
    [FINDING_FEWER_UPLINKS] = "fewer_uplinks",
    [FINDING_FEWER_RAILS] = "fewer_rails",
    [FINDING_MIXED_MTU] = "mixed_mtu",
    [FINDING_MIXED_FIRMWARE] = "mixed_firmware",
    [FINDING_COUNTERS_SATURATED] = "counters_saturated",
    [FINDING_ERROR_TOTALS] = "error_totals",
};
static const char *const cause_names[CAUSE_END] = {
    [CAUSE_UNKNOWN] = "unknown",
    [CAUSE_SLOW_RECEIVER] = "slow_receiver",
    [CAUSE_MANY_SENDERS] = "many_senders",
    [CAUSE_OVERLOADED_LINK] = "overloaded_link",
    [CAUSE_DEGRADED_LINK] = "degraded_link",
    [CAUSE_OWN_CABLE] = "own_cable",
    [CAUSE_CABLE] = "cable",
    [CAUSE_SWITCH_DOWN] = "switch_down",
    [CAUSE_STALE_ROUTES] = "stale_routes",
    [CAUSE_SILENT] = "silent",
    [CAUSE_WEAK_TRANSMITTER] = "weak_transmitter",
    [CAUSE_DIRTY_FIBRE] = "dirty_fibre",
    [CAUSE_BAD_LANE] = "bad_lane",
    [CAUSE_RISING_BER] = "rising_ber",
};
static const char *const event_kind_names[EVENT_KIND_END] = {
    [EVENT_LINK_DOWN] = "link_down",       [EVENT_LINK_UP] = "link_up",
    [EVENT_LINK_FLAP] = "link_flap",       [EVENT_SM_LOST] = "sm_lost",
    [EVENT_SM_FAILOVER] = "sm_failover",   [EVENT_SM_BACK] = "sm_back",
    [EVENT_DEVICE_ADDED] = "device_added", [EVENT_DEVICE_REMOVED] = "device_removed",
    [EVENT_NODE_ADDED] = "node_added",     [EVENT_NODE_LOST] = "node_lost",
    [EVENT_NODE_BACK] = "node_back",       [EVENT_COUNTERS_RESET] = "counters_reset",
    [EVENT_QP_ERROR] = "qp_error",
};
const char *const difference_kind_names[] = { NULL,     "lost",    "new",    "moved", "slower",
                                              "faster", "changed", "errors", "growth" };

/* Sections are shared, so the first row that must change causes a copy. */
static void set_host_in(struct snapshot *snapshot, enum table_id table, size_t subject_offset)
{
    const struct section *rows = snapshot->sections[table];
    struct section *copy = NULL;

    for (size_t i = 0; i < section_count(rows); i++) {
        const char *row = section_row(rows, i);
        const struct subject *subject = (const void *)(row + subject_offset);
        bool is_own_fault = table == TABLE_FINDINGS && ((const struct finding_row *)row)->own_fault;
        if (subject->host == snapshot->host || !(is_own_fault || subject_is_on_host(subject)))
            continue;
        if (!copy) {
            copy = section_create(table, rows->count);
            section_append(copy, rows);
        }
        ((struct subject *)((char *)section_row(copy, i) + subject_offset))->host = snapshot->host;
    }
    if (copy)
        section_replace(&snapshot->sections[table], copy);
}

void findings_set_host(struct snapshot *snapshot)
{
    set_host_in(snapshot, TABLE_FINDINGS, offsetof(struct finding_row, subject));
    set_host_in(snapshot, TABLE_EVENTS, offsetof(struct event_row, subject));
}

#define ABOUT(member) MEMBER_AS(#member, subject.member)
/* clang-format off */
#define SUBJECT_FIELDS \
    { ABOUT(subnet), "SUBNET", "The subnet that it is about" }, \
    { ABOUT(device), "DEVICE", "The device of this host that it is about" }, \
    { ABOUT(node), "NODE", "The node of the fabric that it is about" }, \
    { ABOUT(guid), "GUID", "GUID of the node that it is about", .unit = UNIT_GUID }, \
    { ABOUT(port), "PORT", "The port of the device or node that it is about" }, \
    { ABOUT(peer_node), "PEER", "The node at the far end of the cable" }, \
    { ABOUT(peer_port), "PEER PORT", "The port number at the far end of the cable" }, \
    { ABOUT(pid), "PID", "The process that it is about" }
#define HOST_FIELD { ABOUT(host), "HOST", "The host that it is about; absent for the fabric", .flags = FIELD_HOST }
/* clang-format on */

#define ROW struct finding_row
static const struct field finding_fields[] = {
    { MEMBER(severity), "SEVERITY", "How bad it is", 8, RANKS(severity_names) },
    { MEMBER(kind), "KIND", "What kind of problem it is", 15, 1, NAMES(finding_kind_names) },
    { MEMBER(cause), "CAUSE", "Why a root is congested, nodes are out of reach, or a cable is bad",
      NAMES(cause_names) },
    HOST_FIELD,
    SUBJECT_FIELDS,
    { MEMBER_AS("since", since_ns), "SINCE", "When it was first seen", 15, 2, UNIT_TIME },
    { MEMBER(message), "FINDING", "What is wrong", 40 },
    { MEMBER(evidence), "EVIDENCE", "The measurements behind it" },
    { MEMBER(advice), "ADVICE", "What to do next" },
    { MEMBER(affected), "AFFECTED", "How many ports, nodes or QPs it affects", .unit = UNIT_COUNT },
    { MEMBER(job), "JOB", "The job that it is about", .metric = "job_id" },
    { MEMBER(job_hosts), "HOSTS", "How many of the job's hosts were watched", .unit = UNIT_COUNT },
    { MEMBER(confidence), "SURE", "How sure a finding about a job is of its suspect; absent if it names none",
      RANKS(confidence_names) },
    { MEMBER(own_fault), "OWN FAULT", "Whether the fault is this host's own, and so decides a check without --fabric" },
    { MEMBER(provisional), "PROVISIONAL", "Whether it is within its grace period, and so has severity info" },
    { MEMBER(clearing), "CLEARING",
      "Whether it has just stopped, and is kept for a few seconds so that it does not flicker" },
    { MEMBER(silenced), "SILENCED",
      "Whether it has severity info because its subject is silenced or its kind is ignored" },
    { MEMBER(id), "ID", "The same for as long as the finding lasts", .unit = UNIT_GUID, .flags = FIELD_KEY },
};
const struct table findings_table = { "findings", "What is wrong, worst first", TABLE_DEFAULT, FIELDS(finding_fields) };
#undef ROW

#define ROW struct event_row
static const struct field event_fields[] = {
    { MEMBER_AS("time", time_ns), "TIME", "When it was seen", 15, 0, UNIT_TIME },
    { MEMBER(kind), "KIND", "What kind of change it is", 10, 1, NAMES(event_kind_names) },
    HOST_FIELD,
    SUBJECT_FIELDS,
    { MEMBER(count), "COUNT", "How many flaps, QPs or unlisted events it covers", .unit = UNIT_COUNT },
    { MEMBER(message), "EVENT", "What happened", 40 },
    { MEMBER(serial), "SERIAL", "Its number, from 1", .flags = FIELD_KEY },
};
const struct table events_table = { "events", "What happened, newest first", TABLE_DEFAULT, FIELDS(event_fields) };
#undef ROW

#define ROW struct episode_row
static const struct field episode_fields[] = {
    { MEMBER(severity), "SEVERITY", "How bad it was at its worst", 8, RANKS(severity_names) },
    { MEMBER(kind), "KIND", "What kind of problem it is", 15, 1, NAMES(finding_kind_names) },
    { MEMBER(cause), "CAUSE", "Why a root was congested, or why nodes were out of reach", NAMES(cause_names) },
    HOST_FIELD,
    SUBJECT_FIELDS,
    { MEMBER_AS("start", start_ns), "START", "When it was first seen", 15, 0, UNIT_TIME },
    { MEMBER_AS("end", end_ns), "END", "When it was over; absent while it lasts", 15, 2, UNIT_TIME },
    { MEMBER(seconds), "LASTED", "Time from its start to its end", 6, 3, UNIT_SECONDS },
    { MEMBER(interrupted), "INTERRUPTED", "Whether the samples stopped at its end, so that it may have gone on" },
    { MEMBER_AS("worst", worst_ns), "WORST", "Its worst moment", .unit = UNIT_TIME },
    { MEMBER(message), "EPISODE", "What was wrong at its worst; errors and discards have their latest count", 40 },
    { MEMBER(evidence), "EVIDENCE", "The measurements behind it" },
    { MEMBER(advice), "ADVICE", "What to do next" },
    { MEMBER(affected), "AFFECTED", "How many ports, nodes or QPs it affected at its worst", .unit = UNIT_COUNT },
    { MEMBER(own_fault), "OWN FAULT", "Whether the fault is this host's own" },
    { MEMBER(silenced), "SILENCED",
      "Whether it has severity info because its subject is silenced or its kind is ignored" },
    { MEMBER(symptom_of), "SYMPTOM", "The number of the episode that probably caused it, going by location and time" },
    { MEMBER(finding_id), "FINDING", "The id of its finding, the same each time it recurs", .unit = UNIT_GUID },
    { MEMBER(number), "NUMBER", "Its number, from 1", .flags = FIELD_KEY },
};
/* No source fills it and no recording holds it. It is derived from the findings when it is needed. */
const struct table episodes_table = { "episodes", "Each finding over time, newest first", 0, FIELDS(episode_fields) };
#undef ROW

#define ROW struct congestion_row
static const struct field congestion_fields[] = {
    { MEMBER(subnet), "SUBNET", "The subnet" },
    { MEMBER(depth), "DEPTH", "0 for a root; otherwise hops from it", 5 },
    { MEMBER(guid), "GUID", "GUID of the sending node", .unit = UNIT_GUID, .flags = FIELD_KEY },
    { MEMBER(node), "FROM", "Name of the sending node", 12 },
    { MEMBER(port), "PORT", "The sending port", 4, .flags = FIELD_KEY },
    { MEMBER(device), "DEVICE", "The device, if the port is this host's" },
    { MEMBER(peer_node), "TO", "The node at the far end", 12 },
    { MEMBER(peer_port), "PEER PORT", "The port number at the far end" },
    { MEMBER(stall_ratio), "WAIT%", "Wait as a share of time, where the tick is known", 6, 0, UNIT_RATIO },
    { MEMBER(stall_basis), "WAIT BASIS", "How wait as a share of time was worked out", NAMES(stall_basis_names) },
    { MEMBER(xmit_wait_per_s), "WAIT/s", "Rate of ticks in which the port could not send", 7, 2, UNIT_PER_SECOND },
    { MEMBER(tx_ratio), "TX%", "Share of the link's rate used for sending", 5, 1, UNIT_RATIO },
    { MEMBER(victims), "VICTIMS", "Ports that wait behind this one", 6, 1, UNIT_COUNT },
    { MEMBER(cause), "CAUSE", "Why the root is congested", 13, 3, NAMES(cause_names) },
    { MEMBER(root_guid), "ROOTGUID", "GUID of the root's node", .unit = UNIT_GUID },
    { MEMBER(root_node), "ROOT", "Name of the root's node" },
    { MEMBER(root_port), "ROOTPORT", "The root's port" },
    { MEMBER(parent_guid), "PARENTGUID", "GUID of the node whose port this one waits for", .unit = UNIT_GUID },
    { MEMBER(parent_port), "PARENTPORT", "The port that this one waits for" },
    { MEMBER(last_child), "LAST", "Whether no later row has the same parent" },
};
const struct table congestion_table = { "congestion", "Each congestion root, followed by the ports that wait behind it",
                                        TABLE_DEFAULT | TABLE_FABRIC, FIELDS(congestion_fields) };
#undef ROW

#define ROW struct difference_row
static const struct field difference_fields[] = {
    { MEMBER(kind), "KIND", "What kind of difference it is", 7, NAMES(difference_kind_names) },
    { MEMBER(table), "TABLE", "The table in which it is" },
    SUBJECT_FIELDS,
    { MEMBER(field), "FIELD", "The field that differs, unless the whole row does" },
    { MEMBER(before), "BEFORE", "Its value in the first snapshot" },
    { MEMBER(after), "AFTER", "Its value in the second snapshot" },
    { MEMBER(message), "DIFFERENCE", "The difference as a sentence", 40 },
};
const struct table differences_table = { "differences", "What rdmatop diff finds", TABLE_INTERNAL,
                                         FIELDS(difference_fields) };
