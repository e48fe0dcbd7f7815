#include "model/host_rows.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

static const char *const protocol_names[] = { NULL, "InfiniBand", "Omni-Path", "RoCE", "iWARP", "other" };
const char *const resource_kind_names[] = { "qp", "cq", "mr", "pd", "srq", "cm_id", "ctx" };
static const char *const status_names[] = { NULL, "ok", "unavailable", "denied", "stale" };
static const char *const limit_source_names[] = { NULL, "netlink", "verbs" };
static const char *const bytes_source_names[] = { NULL, "rdma", "netdev" };
static const char *const group_names[] = { NULL,     "counters_ext", "counters", "hw_counters",
                                           "device", "netdev",       "ethtool" };
static const char *const role_names[PORT_ROLE_END] = { NULL,           "physical",    "virtual_function",
                                                       "sub_function", "representor", "nvlink_management" };
static const char *const answer_names[] = { NULL, "no", "yes" };
static const char *const netdev_state_names[] = { NULL, "enabled", "disabled", "elsewhere" };
static const char *const function_status_names[] = { NULL, "no_driver", "no_device", "elsewhere", "excluded" };
const char *const setting_names[] = { NULL, "off", "on" };

const struct source_row *source_named(const struct snapshot *snapshot, const char *name)
{
    SECTION_EACH (const struct source_row, source, snapshot->sections[TABLE_SOURCES])
        if (source->name && strcmp(source->name, name) == 0)
            return source;
    return NULL;
}

enum source_status source_status_at(const struct source_row *source, const struct moment *at)
{
    return row_is_stale(source, at) ? SOURCE_STALE : source->status;
}

static struct value source_status(const void *row, const struct moment *at)
{
    return value_of_text(status_names[source_status_at(row, at)]);
}

static struct value source_reason(const void *row, const struct moment *at)
{
    const struct source_row *source = row;
    bool late = source_status_at(source, at) != source->status;
    return value_of_text(late ? "no fresh sample: a read has not returned" : source->reason);
}

static struct value source_tables(const void *row, const struct moment *at)
{
    char words[TABLE_COUNT * 16] = "";

    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        size_t used = strlen(words);
        if (((const struct source_row *)row)->tables & TABLE_BIT(table))
            format_into(words + used, sizeof(words) - used, "%s%s", used ? " " : "", tables[table]->name);
    }
    return value_of_text(name_of(words));
}

static void restore_source_tables(void *row, struct value words, const struct moment *at)
{
    struct source_row *source = row;

    source->tables = 0;
    for (enum table_id table = 0; words.type == VALUE_TEXT && table < TABLE_COUNT; table++)
        if (words_have(words.text, tables[table]->name))
            source->tables |= TABLE_BIT(table);
}

#define ROW struct source_row
static const struct field source_fields[] = {
    { MEMBER(name), "SOURCE", "Name of the data source", WIDTH(12), .flags = FIELD_KEY | FIELD_REQUIRED },
    { DERIVED("status", head, source_status), "STATUS", "Whether the source can be read", WIDTH(11),
      NAMES(status_names), KEPT_IN(status) },
    { MEMBER(poll_seconds), "TOOK", "Duration of the source's last poll", WIDTH(7), DROP(2), UNIT(SECONDS) },
    { MEMBER(period_seconds), "EVERY", "Time between polls; longer when they are costly", WIDTH(7), DROP(3),
      UNIT(SECONDS) },
    { DERIVED("age_seconds", head, row_age_value), "AGE", "Time since the source's last poll", WIDTH(7), DROP(1),
      UNIT(SECONDS), .restore = row_restore_age },
    { DERIVED("reason", head, source_reason), "REASON", "What is missing, and what would enable it", WIDTH(30),
      .flags = FIELD_TEXT, KEPT_IN(reason) },
    { DERIVED("tables", head, source_tables), "TABLES", "Tables that the source fills", .flags = FIELD_TEXT,
      .restore = restore_source_tables },
};
const struct table sources_table = { "sources", "Where data comes from, and why any is missing", TABLE_DEFAULT,
                                     FIELDS(source_fields) };
#undef ROW

double pcie_rate_bps(double gts, unsigned lanes)
{
    /* 8b/10b up to 5 GT/s, 128b/130b up to 32, and flits beyond. */
    return gts * 1e9 * lanes * (gts <= 5 ? 0.8 : gts <= 32 ? 128.0 / 130 : 242.0 / 256);
}

const struct device_row *device_find(const struct section *devices, const char *name)
{
    SECTION_EACH (const struct device_row, device, devices)
        if (device->name == name)
            return device;
    return NULL;
}

#define ROW struct device_row
static const struct field device_fields[] = {
    { MEMBER(name), "DEVICE", "RDMA device", WIDTH(10), .flags = FIELD_KEY | FIELD_REQUIRED },
    { MEMBER(index), "INDEX", "The kernel's device index, which survives a rename" },
    { MEMBER(driver), "DRIVER", "RDMA driver", WIDTH(7), DROP(2) },
    { MEMBER(model), "MODEL", "Adapter family", WIDTH(12), DROP(1) },
    { MEMBER(protocol), "PROTOCOL", "Protocol of the first port", WIDTH(10), DROP(3), NAMES(protocol_names) },
    { MEMBER(guid), "GUID", "Node GUID", WIDTH(18), DROP(5), UNIT(GUID) },
    { MEMBER(firmware), "FIRMWARE", "Firmware version", WIDTH(11), DROP(2) },
    { MEMBER(board_id), "BOARD", "Board id (PSID)" },
    { MEMBER(description), "DESCRIPTION", "Node description, as other nodes see it" },
    { MEMBER(ports), "PORTS", "Number of ports on the device" },
    { MEMBER(parent), "PARENT", "Parent device of a virtual function or sub-function", WIDTH(10), DROP(4) },
    { MEMBER(role), "ROLE", "Kind of PCI function behind the device", NAMES(role_names) },
    { MEMBER(smi_device), "SMI", "The companion device that carries this card's subnet management packets" },
    { MEMBER(planes), "PLANES", "Planes of a multi-plane card" },
    { MEMBER(pci_address), "PCI", "PCI address", WIDTH(12), DROP(4) },
    { MEMBER(pcie_gts), "GT/s", "PCIe speed of each lane, in GT/s" },
    { MEMBER(pcie_width), "PCIE", "PCIe lanes" },
    { MEMBER(pcie_max_gts), "MAXGT/s", "The highest PCIe speed that the card supports" },
    { MEMBER(pcie_max_width), "MAXPCIE", "The most PCIe lanes that the card supports" },
    { MEMBER_AS("pcie_path_address", pcie_path.address), "PATHPCI",
      "PCI address below the worst PCIe link between the card and the root: one that trained low, else the slowest" },
    { MEMBER_AS("pcie_path_gts", pcie_path.gts), "PATHGT/s",
      "Speed of the worst PCIe link on the way to the root, in GT/s" },
    { MEMBER_AS("pcie_path_width", pcie_path.width), "PATHPCIE",
      "Lanes of the worst PCIe link on the way to the root" },
    { MEMBER_AS("pcie_path_max_gts", pcie_path.max_gts), "PATHMAXGT/s",
      "The highest speed that both ends of the worst PCIe link support" },
    { MEMBER_AS("pcie_path_max_width", pcie_path.max_width), "PATHMAXPCIE",
      "The most lanes that both ends of the worst PCIe link support" },
    { MEMBER(numa_node), "NUMA", "Nearest NUMA node", WIDTH(4), DROP(3) },
    { STALE_FIELD },
};
const struct table devices_table = { "devices", "RDMA devices", TABLE_DEFAULT, FIELDS(device_fields) };
#undef ROW

#define ROW struct pci_function_row
static const struct field pci_function_fields[] = {
    { MEMBER(pci_address), "PCI", "PCI address", WIDTH(12), .flags = FIELD_KEY | FIELD_REQUIRED },
    { MEMBER(model), "MODEL", "Adapter family", WIDTH(12), DROP(1) },
    { MEMBER(driver), "DRIVER", "PCI driver that the adapter is bound to", WIDTH(10) },
    { MEMBER(status), "STATUS",
      "Why the adapter has no RDMA device: no driver, its driver made none, it serves a guest, a bond or another "
      "namespace, or it was left out",
      WIDTH(9), NAMES(function_status_names) },
};
const struct table pci_functions_table = { "pci_functions", "Adapters on the PCI bus that have no visible RDMA device",
                                           TABLE_DEFAULT, FIELDS(pci_function_fields) };
#undef ROW

static struct value resource_ratio(const void *row, const struct moment *at)
{
    const struct resource_row *resource = row;
    return ROW_HAS(resource, curr) && resource->max ? REAL((double)resource->curr / (double)resource->max) : ABSENT;
}

#define ROW struct resource_row
static const struct field resource_fields[] = {
    { DEVICE_FIELD },
    { MEMBER(kind), "KIND", "Kind of object", WIDTH(5), .flags = FIELD_KEY, NAMES(resource_kind_names) },
    { MEMBER(curr), "IN USE", "Objects in use, not counting DEVX objects", WIDTH(9), UNIT(COUNT), .metric = "used" },
    { MEMBER(max), "LIMIT", "Most objects that the device supports", WIDTH(9), UNIT(COUNT), .metric = "limit" },
    { DERIVED("ratio", head, resource_ratio), "USED", "Share of the device's limit in use", WIDTH(5), UNIT(RATIO) },
    { MEMBER(max_source), "FROM", "Where the limit came from", WIDTH(7), DROP(1), NAMES(limit_source_names) },
    { STALE_FIELD },
};
const struct table resources_table = { "resources", "Objects in use on each device, against its limits", TABLE_DEFAULT,
                                       FIELDS(resource_fields) };
#undef ROW

const struct port_row *port_find(const struct section *ports, const char *device, uint32_t number)
{
    SECTION_EACH (const struct port_row, port, ports)
        if (port->device == device && port->port == number)
            return port;
    return NULL;
}

enum port_role port_role_in(const struct snapshot *snapshot, const struct port_row *port)
{
    if (port->role)
        return port->role;
    const struct device_row *device = device_find(snapshot->sections[TABLE_DEVICES], port->device);
    return device ? device_role(device) : PORT_PHYSICAL;
}

bool port_is_counted(const struct snapshot *snapshot, const struct port_row *port)
{
    return port->counted ? port->counted == ANSWER_YES : port_role_in(snapshot, port) == PORT_PHYSICAL;
}

double host_tx_bps(const struct snapshot *snapshot)
{
    double sum = NAN;

    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS]) {
        const struct counter *sent = &port->link.counters[TX_BYTES];
        if (sent->has_rate && port->role != PORT_NVLINK_MANAGEMENT && !row_is_stale(port, &snapshot->at))
            sum = (isnan(sum) ? 0 : sum) + 8 * counter_rate(sent);
    }
    return sum;
}

const char *link_name(enum protocol protocol, unsigned lanes, enum speed speed, uint64_t rate_bps)
{
    double gbps = (double)rate_bps / 1e9;
    char text[32];

    /* The kernel describes every link in InfiniBand's terms, which mean nothing on the others. */
    if (protocol_is_ethernet(protocol))
        return rate_bps ? name_of(FORMAT(text, "%g GbE", gbps)) : NULL;
    if (protocol == PROTOCOL_OPA || protocol == PROTOCOL_OTHER)
        return rate_bps ? name_of(FORMAT(text, protocol == PROTOCOL_OPA ? "OPA %g" : "%g Gb/s", gbps)) : NULL;
    return lanes ? name_of(FORMAT(text, "%uX %s", lanes, speed && speed < SPEED_END ? speed_names[speed] : "?")) : NULL;
}

static struct value link_name_value(const void *port, const struct moment *at)
{
    return value_of_text(port_link_name(port));
}

#define ROW struct port_row
#define MORE_TOTAL(name, counter) MEMBER_AS(name, PORT_MORE(counter))
#define MORE_RATE(name, counter) RATE_OF(name, PORT_MORE(counter))
static const struct field port_fields[] = {
    { DEVICE_FIELD },
    { PORT_FIELD },
    { MEMBER(role), "ROLE", "Kind of port, such as physical or representor", NAMES(role_names) },
    { MEMBER(counted), "COUNTED",
      "Whether totals and --expect count the port: yes if it is physical, or its physical port is not visible",
      NAMES(answer_names) },
    { MEMBER(link_layer), "LAYER", "Link layer, as the kernel names it" },
    { MEMBER(protocol), "PROTOCOL", "Protocol of the port", NAMES(protocol_names) },
    { MEMBER(guid), "GUID", "Port GUID", UNIT(GUID) },
    { MEMBER(lid), "LID", "LID of the port", WIDTH(5), DROP(6) },
    { MEMBER(sm_lid), "SMLID", "LID of the subnet manager" },
    { MEMBER(netdev), "NETDEV", "Network interface", WIDTH(8), DROP(6) },
    { MEMBER(netdev_state), "NETSTATE",
      "Whether the network interface is enabled, was set down, or is in another namespace", NAMES(netdev_state_names) },
    { MEMBER(carrier_up_count), "CARRIERS", "Times that the network interface has gained its carrier" },
    { MEMBER(bond_members), "BOND", "Number of members in the port's bond" },
    { MEMBER(bond_members_down), "BONDDOWN", "Bond members that have no link, separated by spaces" },
    { MEMBER(link_downed_source), "DOWNEDFROM", "Source of link_downed, if it comes from the network interface",
      NAMES(group_names) },
    { MEMBER(bytes_source), "BYTES", "Whether byte counts cover only RDMA, or the whole network interface",
      NAMES(bytes_source_names) },
    LINK_STATE_FIELDS,
    { DERIVED("link", head, link_name_value), "LINK", "Width and speed as people name them", WIDTH(8), DROP(7),
      .flags = FIELD_SCREEN_ONLY | FIELD_TEXT },
    LINK_FIELDS(0),
    { MORE_RATE("rdma_read_bps", READ_BYTES), "READ", "Rate of data in RDMA reads", WIDTH(9), DROP(5), UNIT(BIT_RATE) },
    { MORE_RATE("rdma_write_bps", WRITE_BYTES), "WRITE", "Rate of data in RDMA writes", WIDTH(9), DROP(5),
      UNIT(BIT_RATE) },
    { MORE_RATE("rdma_reads_per_s", READ_REQUESTS), "READS/s", "Rate of RDMA read requests", WIDTH(7), DROP(11),
      UNIT(PER_SECOND) },
    { MORE_RATE("rdma_writes_per_s", WRITE_REQUESTS), "WRITES/s", "Rate of RDMA write requests", WIDTH(8), DROP(11),
      UNIT(PER_SECOND) },
    { MORE_TOTAL("drops", DROPS), "DROPS", "Packets that the adapter dropped", ERROR_COUNT },
    { MORE_RATE("drops_per_s", DROPS), "DROP/s", "Rate of packets that the adapter dropped", WIDTH(6), DROP(7),
      ERROR_RATE },
    { MORE_TOTAL("retransmits", RETRANSMITS), "RETRANS", "Timeouts and sequence errors that forced a retransmission",
      ERROR_COUNT },
    { MORE_RATE("retransmits_per_s", RETRANSMITS), "RETRANS/s", "Rate of retransmissions", WIDTH(6), DROP(2),
      ERROR_RATE },
    { MORE_RATE("unresponsive_peers_per_s", UNRESPONSIVE_PEERS), "NO REPLY/s",
      "Rate at which EFA finds a peer unresponsive or a connection impaired", ERROR_RATE },
    { MORE_RATE("cnp_received_per_s", CNP_RECEIVED), "CNP RX/s", "Rate of congestion notifications (CNPs) received",
      WIDTH(7), DROP(2), UNIT(PER_SECOND) },
    { MORE_RATE("cnp_sent_per_s", CNP_SENT), "CNP TX/s", "Rate of congestion notifications (CNPs) sent", WIDTH(8),
      DROP(6), UNIT(PER_SECOND) },
    { MORE_RATE("ecn_marked_per_s", ECN_MARKED), "ECN/s", "Rate of ECN-marked packets received", WIDTH(6), DROP(2),
      UNIT(PER_SECOND) },
    { MEMBER(pause_sent_ratio), "PAUSING", "Share of time in which the port paused its switch, on its worst priority",
      UNIT(RATIO), FIELD_LIVE },
    { MORE_RATE("pause_frames_per_s", PAUSE_FRAMES), "PAUSE/s", "Rate of pause frames received", WIDTH(7), DROP(7),
      UNIT(PER_SECOND) },
    { MORE_TOTAL("fec_corrected", FEC_CORRECTED), "FEC FIXED", "Bit errors that forward error correction repaired",
      UNIT(COUNT) },
    { MORE_TOTAL("fec_uncorrected", FEC_UNCORRECTED), "FEC FAILED", "Errors that FEC could not repair", WIDTH(7),
      DROP(8), ERROR_COUNT },
    { MORE_TOTAL("physical_errors", PHYSICAL_ERRORS), "CRC", "Ethernet frames received with a bad CRC", WIDTH(6),
      DROP(7), ERROR_COUNT },
    { MEMBER(peer_node), "CABLED TO", "The node at the far end of the cable", WIDTH(12), DROP(5) },
    { MEMBER(peer_guid), "PEERGUID", "GUID of the node at the far end of the cable", UNIT(GUID) },
    { MEMBER(peer_port), "PEER PORT", "Port number at the far end of the cable", WIDTH(3), DROP(5) },
    { MEMBER_AS("peer_enabled_width", peer_enabled_lanes), "PEERLANES", "The most lanes that the far end enables" },
    { MEMBER(peer_enabled_speed), "PEERSPEED", "The highest speed that the far end enables", RANKS(speed_names) },
    { MEMBER(peer_supported_speed), "PEERSUPPORTS", "The highest speed that the far end supports", RANKS(speed_names) },
    { MEMBER_AS("membership", access.membership), "MEMBER", "The port's membership of the default partition",
      NAMES(membership_names) },
    { MEMBER_AS("smps", access.smps), "SMPS",
      "Whether the port may send SMPs: not-permitted under an M_Key, unavailable without QP0, off by --mads",
      NAMES(smp_access_names) },
    { MEMBER_AS("sa_tables", access.sa_tables), "SA", "Whether the SA answers the port's table queries",
      NAMES(sa_access_names) },
    { STALE_FIELD },
};
const struct table ports_table = { "ports", "This host's ports", TABLE_DEFAULT | TABLE_RATES | TABLE_COUNTED,
                                   FIELDS(port_fields) };
#undef ROW

static struct value meaning_value(const void *name, const struct moment *at)
{
    return value_of_text(counter_meaning(*(const char *const *)name));
}

#define ROW struct counter_row
static const struct field counter_fields[] = {
    { DEVICE_FIELD },
    { PORT_FIELD },
    { MEMBER(name), "COUNTER", "Name of the counter", WIDTH(20), .flags = FIELD_KEY | FIELD_REQUIRED },
    { MEMBER(group), "FROM", "Where the counter is read; device counters cover every port", WIDTH(11), DROP(3),
      .flags = FIELD_KEY, NAMES(group_names) },
    { MEMBER_AS("value", counter), "VALUE", "Counter value, in the driver's own unit", WIDTH(9), UNIT(COUNT),
      .metric = "events" },
    { RATE_OF("per_s", counter), "PER s", "Rate of the counter", WIDTH(7), UNIT(PER_SECOND) },
    { DERIVED("meaning", name, meaning_value), "MEANING", "What the counter counts", WIDTH(20), DROP(2),
      .flags = FIELD_SCREEN_ONLY | FIELD_TEXT },
    { STALE_FIELD },
};
const struct table counters_table = { "counters", "Every raw counter that the drivers offer",
                                      TABLE_DEFAULT | TABLE_RATES | TABLE_COUNTED, FIELDS(counter_fields) };
#undef ROW

#define ROW struct vl_row
static const struct field vl_fields[] = {
    { MEMBER(device), "DEVICE", "RDMA device, for a port of this host", WIDTH(10), .flags = FIELD_KEY },
    { MEMBER(guid), "GUID", "GUID of the node, for a port elsewhere in the fabric", UNIT(GUID), .flags = FIELD_KEY },
    { MEMBER(node), "NODE", "Name of the node, for a port elsewhere in the fabric", WIDTH(12) },
    { PORT_FIELD },
    { MEMBER(vl), "VL", "Virtual lane; 15 is for management", WIDTH(2), .flags = FIELD_KEY },
    { RATE_OF("tx_bps", tx_bytes), "TX", "Rate of data sent", WIDTH(9), DROP(1), UNIT(BIT_RATE) },
    { RATE_OF("rx_bps", rx_bytes), "RX", "Rate of data received", WIDTH(9), DROP(2), UNIT(BIT_RATE) },
    { MEMBER(xmit_wait), "WAIT", "Ticks in which the VL had data but could not send", WIDTH(9), UNIT(COUNT) },
    { RATE_OF("xmit_wait_per_s", xmit_wait), "WAIT/s", "Rate of the VL's wait ticks", WIDTH(7), UNIT(PER_SECOND) },
    { MEMBER(stall_ratio), "WAIT%", "Share of time in which the VL waited", WIDTH(6), UNIT(RATIO), FIELD_LIVE },
    { MEMBER(xmit_discards), "DISCARDS", "Outbound packets dropped", WIDTH(8), ERROR_COUNT },
    { RATE_OF("xmit_discards_per_s", xmit_discards), "DISCARDS/s", "Rate of the VL's discards", WIDTH(6), DROP(1),
      ERROR_RATE },
    { STALE_FIELD },
};
const struct table vls_table = { "vls", "Wait and discards for each virtual lane",
                                 TABLE_DEFAULT | TABLE_RATES | TABLE_COUNTED, FIELDS(vl_fields) };
const struct table fabric_vls_table = { .name = "fabric_vls",
                                        .help = "The rows of vls that a sweep reads",
                                        .flags = TABLE_INTERNAL | TABLE_COUNTED,
                                        FIELDS(vl_fields) };
#undef ROW

#define ROW struct priority_row
static const struct field priority_fields[] = {
    { DEVICE_FIELD },
    { PORT_FIELD },
    { MEMBER(netdev), "NETDEV", "Network interface, or member of the bond", WIDTH(8), DROP(1), .flags = FIELD_KEY },
    { MEMBER(priority), "PRIO", "Priority; none for pauses of the whole link", WIDTH(4), .flags = FIELD_KEY },
    { MEMBER(pfc), "PFC", "Whether priority flow control is on", WIDTH(3), NAMES(setting_names) },
    { MEMBER(tx_bytes), "TXTOTAL", "Data sent on the priority, RDMA or not", UNIT(BYTES) },
    { MEMBER(rx_bytes), "RXTOTAL", "Data received on the priority, RDMA or not", UNIT(BYTES) },
    { RATE_OF("tx_bps", tx_bytes), "TX", "Rate of data sent on the priority", WIDTH(9), UNIT(BIT_RATE) },
    { RATE_OF("rx_bps", rx_bytes), "RX", "Rate of data received on the priority", WIDTH(9), UNIT(BIT_RATE) },
    { MEMBER(pause_ratio), "PAUSED", "Share of time in which the switch paused the priority", WIDTH(6), UNIT(RATIO),
      FIELD_LIVE },
    { MEMBER(pause_us), "PAUSE us", "Time paused by the switch; the field is in microseconds, the metric in seconds",
      UNIT(COUNT), .metric = "pause_seconds", .metric_scale = 1e-6 },
    { MEMBER(pause_frames), "FRAMES", "Pause frames received", WIDTH(8), DROP(2), UNIT(COUNT) },
    { RATE_OF("pause_frames_per_s", pause_frames), "FRAMES/s", "Rate of pause frames", WIDTH(8), UNIT(PER_SECOND) },
    { MEMBER(pause_sent_ratio), "PAUSING", "Share of time in which this port paused the switch's priority", WIDTH(7),
      UNIT(RATIO), FIELD_LIVE },
    { MEMBER(pause_sent_us), "SENT us",
      "Time for which this port paused the switch; the field is in microseconds, the metric in seconds", UNIT(COUNT),
      .metric = "pause_sent_seconds", .metric_scale = 1e-6 },
    { MEMBER(pause_sent_frames), "SENT", "Pause frames sent", WIDTH(8), DROP(3), UNIT(COUNT) },
    { RATE_OF("pause_sent_frames_per_s", pause_sent_frames), "SENT/s", "Rate of pause frames sent", WIDTH(8), DROP(1),
      UNIT(PER_SECOND) },
    { MEMBER(dscp), "DSCP", "DSCP values that map to this priority", WIDTH(10) },
    { STALE_FIELD },
};
const struct table priorities_table = { "priorities", "Flow control, traffic and pause time for each Ethernet priority",
                                        TABLE_DEFAULT | TABLE_RATES | TABLE_COUNTED, FIELDS(priority_fields) };
#undef ROW

#define ROW struct gid_row
static const struct field gid_fields[] = {
    { DEVICE_FIELD },
    { PORT_FIELD },
    { MEMBER(index), "INDEX", "GID index, as applications name it", WIDTH(5), .flags = FIELD_KEY },
    { MEMBER(type), "TYPE", "RoCE version", WIDTH(10) },
    { MEMBER(address), "ADDRESS", "The GID as an IP address", WIDTH(25) },
    { MEMBER(netdev), "NETDEV", "Network interface", WIDTH(10) },
    { MEMBER(gid), "GID", "The GID in full", WIDTH(39), DROP(1) },
    { STALE_FIELD },
};
const struct table gids_table = { "gids", "The GIDs in use on each port", TABLE_DEFAULT, FIELDS(gid_fields) };
#undef ROW

#define ROW struct pkey_row
static const struct field pkey_fields[] = {
    { DEVICE_FIELD },
    { PORT_FIELD },
    { MEMBER(index), "INDEX", "P_Key index, as applications name it", WIDTH(5), .flags = FIELD_KEY },
    { MEMBER(pkey), "P_KEY", "Partition number, with the membership bit", WIDTH(6), UNIT(HEX) },
    { MEMBER(full_member), "FULL", "Whether the port may talk to limited members too", WIDTH(4) },
    { STALE_FIELD },
};
const struct table pkeys_table = { "pkeys", "The partitions that each port belongs to", TABLE_DEFAULT,
                                   FIELDS(pkey_fields) };
