#include "model/host_rows.h"

#include "base/text.h"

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
static const char *const setting_names[] = { NULL, "off", "on" };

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

static void restore_source_tables(struct section *section, void *row, struct value words, const struct moment *at)
{
    struct source_row *source = row;

    source->tables = 0;
    for (enum table_id table = 0; words.type == VALUE_TEXT && table < TABLE_COUNT; table++)
        if (text_lists(words.text, tables[table]->name))
            source->tables |= TABLE_BIT(table);
}

#define ROW struct source_row
static const struct field source_fields[] = {
    { MEMBER(name), "SOURCE", "What is read", 12, .flags = FIELD_KEY | FIELD_REQUIRED },
    { DERIVED("status", head, source_status), "STATUS", "Whether it works", 11, NAMES(status_names), KEPT_IN(status) },
    { MEMBER(poll_seconds), "TOOK", "How long the last poll took", 7, 2, UNIT_SECONDS },
    { MEMBER(period_seconds), "EVERY", "Time between polls, stretched when they are costly", 7, 3, UNIT_SECONDS },
    { DERIVED("age_seconds", head, row_age_value), "AGE", "Time since the last poll ended", 7, 1, UNIT_SECONDS,
      .restore = row_restore_age },
    { DERIVED("reason", head, source_reason), "REASON", "What is missing, and what would enable it", 30,
      .flags = FIELD_TEXT, KEPT_IN(reason) },
    { DERIVED("tables", head, source_tables), "TABLES", "The tables that it fills", .flags = FIELD_TEXT,
      .restore = restore_source_tables },
};
const struct table sources_table = { "sources", "Where data comes from, and why any is missing", TABLE_USUAL,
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
    { MEMBER(name), "DEVICE", "RDMA device", 10, .flags = FIELD_KEY | FIELD_REQUIRED },
    { MEMBER(index), "INDEX", "The kernel's number for it, which survives a rename" },
    { MEMBER(driver), "DRIVER", "RDMA driver", 7, 2 },
    { MEMBER(model), "MODEL", "Adapter family", 12, 1 },
    { MEMBER(protocol), "PROTOCOL", "Protocol of the first port", 10, 3, NAMES(protocol_names) },
    { MEMBER(guid), "GUID", "Node GUID", 18, 5, UNIT_GUID },
    { MEMBER(firmware), "FIRMWARE", "Firmware version", 11, 2 },
    { MEMBER(board_id), "BOARD", "Board id (PSID)" },
    { MEMBER(description), "DESCRIPTION", "The name that the fabric sees" },
    { MEMBER(ports), "PORTS", "Number of ports" },
    { MEMBER(parent), "PARENT", "The device of which this is a virtual function or a sub-function", 10, 4 },
    { MEMBER(role), "ROLE", "What kind of function it is", NAMES(role_names) },
    { MEMBER(smi_device), "SMI", "The companion device that carries this card's subnet management packets" },
    { MEMBER(planes), "PLANES", "Planes of a multi-plane card" },
    { MEMBER(pci_address), "PCI", "PCI address", 12, 4 },
    { MEMBER(pcie_gts), "GT/s", "PCIe speed of each lane, in GT/s" },
    { MEMBER(pcie_width), "PCIE", "PCIe lanes" },
    { MEMBER(pcie_max_gts), "MAXGT/s", "The highest PCIe speed that the card supports" },
    { MEMBER(pcie_max_width), "MAXPCIE", "The most PCIe lanes that the card supports" },
    { MEMBER_AS("pcie_path_address", pcie_path.address), "PATHPCI",
      "The lower end of the worst PCIe link between the card and the root: one that trained low, else the slowest" },
    { MEMBER_AS("pcie_path_gts", pcie_path.gts), "PATHGT/s",
      "Speed of the worst PCIe link on the way to the root, in GT/s" },
    { MEMBER_AS("pcie_path_width", pcie_path.width), "PATHPCIE",
      "Lanes of the worst PCIe link on the way to the root" },
    { MEMBER_AS("pcie_path_max_gts", pcie_path.max_gts), "PATHMAXGT/s",
      "The highest speed that both ends of the worst PCIe link support" },
    { MEMBER_AS("pcie_path_max_width", pcie_path.max_width), "PATHMAXPCIE",
      "The most lanes that both ends of the worst PCIe link support" },
    { MEMBER(numa_node), "NUMA", "Nearest NUMA node", 4, 3 },
    { STALE_FIELD },
};
const struct table devices_table = { "devices", "RDMA devices", TABLE_USUAL, FIELDS(device_fields) };
#undef ROW

#define ROW struct pci_function_row
static const struct field pci_function_fields[] = {
    { MEMBER(pci_address), "PCI", "PCI address", 12, .flags = FIELD_KEY | FIELD_REQUIRED },
    { MEMBER(model), "MODEL", "Adapter family", 12, 1 },
    { MEMBER(driver), "DRIVER", "The PCI driver that it is bound to", 10 },
    { MEMBER(status), "STATUS",
      "Why it has no RDMA device: it has no driver, its driver made none, it serves a guest, a bond or another "
      "namespace, or it was left out",
      9, NAMES(function_status_names) },
};
const struct table pci_functions_table = { "pci_functions", "Adapters on the PCI bus that have no RDMA device in view",
                                           TABLE_USUAL, FIELDS(pci_function_fields) };
#undef ROW

static struct value resource_ratio(const void *row, const struct moment *at)
{
    const struct resource_row *resource = row;
    return ROW_HAS(resource, curr) && resource->max ? REAL((double)resource->curr / (double)resource->max) : ABSENT;
}

#define ROW struct resource_row
static const struct field resource_fields[] = {
    { DEVICE_FIELD },
    { MEMBER(kind), "KIND", "Kind of object", 5, .flags = FIELD_KEY, NAMES(resource_kind_names) },
    { MEMBER(curr), "IN USE", "Objects that the kernel tracks; DEVX objects are not among them", 9, 0, UNIT_COUNT,
      .metric = "used" },
    { MEMBER(max), "LIMIT", "The most that the device supports", 9, 0, UNIT_COUNT, .metric = "limit" },
    { DERIVED("ratio", head, resource_ratio), "USED", "Share of the limit in use", 5, 0, UNIT_RATIO },
    { MEMBER(max_source), "FROM", "Where the limit came from", 7, 1, NAMES(limit_source_names) },
    { STALE_FIELD },
};
const struct table resources_table = { "resources", "Objects in use on each device, against its limits", TABLE_USUAL,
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
    { MEMBER(role), "ROLE", "What kind of port it is", NAMES(role_names) },
    { MEMBER(counted), "COUNTED",
      "Whether totals and expectations count it: a physical link, or a function whose physical link is out of view",
      NAMES(answer_names) },
    { MEMBER(link_layer), "LAYER", "Link layer, as the kernel names it" },
    { MEMBER(protocol), "PROTOCOL", "Protocol of the port", NAMES(protocol_names) },
    { MEMBER(guid), "GUID", "Port GUID", .unit = UNIT_GUID },
    { MEMBER(lid), "LID", "Address on the subnet", 5, 6 },
    { MEMBER(sm_lid), "SMLID", "Address of the subnet manager" },
    { MEMBER(netdev), "NETDEV", "Network interface", 8, 6 },
    { MEMBER(netdev_state), "NETSTATE",
      "Whether the network interface is enabled, was set down, or is in another namespace", NAMES(netdev_state_names) },
    { MEMBER(carrier_up_count), "CARRIERS", "Times that the network interface has gained its carrier" },
    { MEMBER(bond_members), "BOND", "Members of the bond behind the port" },
    { MEMBER(bond_members_down), "BONDDOWN", "The members of the bond that have no link, with spaces between" },
    { MEMBER(link_downed_source), "DOWNEDFROM", "Where link_downed is read, if that is from the network interface",
      NAMES(group_names) },
    { MEMBER(bytes_source), "BYTES", "Whether bytes are RDMA's own, or all of the network interface's",
      NAMES(bytes_source_names) },
    LINK_STATE_FIELDS,
    { DERIVED("link", head, link_name_value), "LINK", "Width and speed as people name them", 8, 7,
      .flags = FIELD_SCREEN_ONLY | FIELD_TEXT },
    LINK_FIELDS(0),
    { MORE_RATE("rdma_read_bps", READ_BYTES), "READ", "Rate of data in RDMA reads", 9, 5, UNIT_BIT_RATE },
    { MORE_RATE("rdma_write_bps", WRITE_BYTES), "WRITE", "Rate of data in RDMA writes", 9, 5, UNIT_BIT_RATE },
    { MORE_RATE("rdma_reads_per_s", READ_REQUESTS), "READS/s", "Rate of RDMA read requests", 7, 11, UNIT_PER_SECOND },
    { MORE_RATE("rdma_writes_per_s", WRITE_REQUESTS), "WRITES/s", "Rate of RDMA write requests", 8, 11,
      UNIT_PER_SECOND },
    { MORE_TOTAL("drops", DROPS), "DROPS", "Packets that the adapter dropped", ERROR_COUNT },
    { MORE_RATE("drops_per_s", DROPS), "DROP/s", "Rate of packets that the adapter dropped", 6, 7, ERROR_RATE },
    { MORE_TOTAL("retransmits", RETRANSMITS), "RETRANS", "Time-outs and sequence errors that forced a resend",
      ERROR_COUNT },
    { MORE_RATE("retransmits_per_s", RETRANSMITS), "RETRANS/s", "Rate of resends", 6, 2, ERROR_RATE },
    { MORE_RATE("unresponsive_peers_per_s", UNRESPONSIVE_PEERS), "NO REPLY/s",
      "Rate at which EFA finds a peer unresponsive or a connection impaired", ERROR_RATE },
    { MORE_RATE("cnp_received_per_s", CNP_RECEIVED), "CNP RX/s", "Rate of congestion notices that slow this port", 7, 2,
      UNIT_PER_SECOND },
    { MORE_RATE("cnp_sent_per_s", CNP_SENT), "CNP TX/s", "Rate of congestion notices sent to others", 8, 6,
      UNIT_PER_SECOND },
    { MORE_RATE("ecn_marked_per_s", ECN_MARKED), "ECN/s", "Rate of packets received with a congestion mark", 6, 2,
      UNIT_PER_SECOND },
    { MORE_RATE("pause_frames_per_s", PAUSE_FRAMES), "PAUSE/s", "Rate of pause frames received", 7, 7,
      UNIT_PER_SECOND },
    { MORE_TOTAL("fec_corrected", FEC_CORRECTED), "FEC FIXED", "Bit errors that forward error correction repaired",
      .unit = UNIT_COUNT },
    { MORE_TOTAL("fec_uncorrected", FEC_UNCORRECTED), "FEC FAILED", "Errors beyond forward error correction", 7, 8,
      ERROR_COUNT },
    { MORE_TOTAL("physical_errors", PHYSICAL_ERRORS), "CRC", "Ethernet frames received damaged", 6, 7, ERROR_COUNT },
    { MEMBER(peer_node), "CABLED TO", "The node at the far end of the cable", 12, 5 },
    { MEMBER(peer_guid), "PEERGUID", "GUID of that node", .unit = UNIT_GUID },
    { MEMBER(peer_port), "PEER PORT", "Its port", 3, 5 },
    { MEMBER_AS("peer_enabled_width", peer_enabled_lanes), "PEERLANES", "The most lanes that the far end enables" },
    { MEMBER(peer_enabled_speed), "PEERSPEED", "The highest speed that the far end enables", RANKS(speed_names) },
    { MEMBER(peer_supported_speed), "PEERSUPPORTS", "The highest speed that the far end supports", RANKS(speed_names) },
    { MEMBER_AS("membership", access.membership), "MEMBER", "Its membership of the default partition",
      NAMES(membership_names) },
    { MEMBER_AS("smps", access.smps), "SMPS",
      "Whether it may send SMPs: not-permitted under an M_Key, unavailable without QP0, off by --mads",
      NAMES(smp_access_names) },
    { MEMBER_AS("sa_tables", access.sa_tables), "SA", "Whether the subnet administrator gives it tables",
      NAMES(sa_access_names) },
    { STALE_FIELD },
};
const struct table ports_table = { "ports", "This host's ports", TABLE_USUAL | TABLE_RATES | TABLE_COUNTED,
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
    { MEMBER(name), "COUNTER", "The driver's name for it", 20, .flags = FIELD_KEY | FIELD_REQUIRED },
    { MEMBER(group), "FROM", "Where it is read; device counters cover every port", 11, 3, .flags = FIELD_KEY,
      NAMES(group_names) },
    { MEMBER_AS("value", counter), "VALUE", "Total, in the driver's own unit", 9, 0, UNIT_COUNT, .metric = "events" },
    { RATE_OF("per_s", counter), "PER s", "Its rate", 7, 0, UNIT_PER_SECOND },
    { DERIVED("meaning", name, meaning_value), "MEANING", "What it counts", 20, 2,
      .flags = FIELD_SCREEN_ONLY | FIELD_TEXT },
    { STALE_FIELD },
};
const struct table counters_table = { "counters", "Every raw counter that the drivers offer",
                                      TABLE_USUAL | TABLE_RATES | TABLE_COUNTED, FIELDS(counter_fields) };
#undef ROW

#define ROW struct vl_row
static const struct field vl_fields[] = {
    { MEMBER(device), "DEVICE", "RDMA device, for a port of this host", 10, .flags = FIELD_KEY },
    { MEMBER(guid), "GUID", "GUID of the node, for a port elsewhere in the fabric", .unit = UNIT_GUID,
      .flags = FIELD_KEY },
    { MEMBER(node), "NODE", "Name of that node", 12 },
    { PORT_FIELD },
    { MEMBER(vl), "VL", "Virtual lane; 15 is for management", 2, .flags = FIELD_KEY },
    { RATE_OF("tx_bps", tx_bytes), "TX", "Rate of data sent", 9, 1, UNIT_BIT_RATE },
    { RATE_OF("rx_bps", rx_bytes), "RX", "Rate of data received", 9, 2, UNIT_BIT_RATE },
    { MEMBER(xmit_wait), "WAIT", "Ticks in which the lane had data but could not send", 9, 0, UNIT_COUNT },
    { RATE_OF("xmit_wait_per_s", xmit_wait), "WAIT/s", "Rate of those ticks", 7, 0, UNIT_PER_SECOND },
    { MEMBER(stall_ratio), "WAIT%", "Share of time stalled", 6, 0, UNIT_RATIO, FIELD_LIVE },
    { MEMBER(xmit_discards), "DISCARDS", "Packets dropped on their way out", 8, ERROR_COUNT },
    { RATE_OF("xmit_discards_per_s", xmit_discards), "DISCARDS/s", "Rate of those drops", 6, 1, ERROR_RATE },
    { STALE_FIELD },
};
const struct table vls_table = { "vls", "Wait and discards for each virtual lane",
                                 TABLE_USUAL | TABLE_RATES | TABLE_COUNTED, FIELDS(vl_fields) };
#undef ROW

#define ROW struct priority_row
static const struct field priority_fields[] = {
    { DEVICE_FIELD },
    { PORT_FIELD },
    { MEMBER(netdev), "NETDEV", "Network interface, or member of the bond", 8, 1, .flags = FIELD_KEY },
    { MEMBER(priority), "PRIO", "Priority; none for pauses of the whole link", 4, .flags = FIELD_KEY },
    { MEMBER(pfc), "PFC", "Whether priority flow control is on", 3, NAMES(setting_names) },
    { MEMBER(pause_ratio), "PAUSED", "Share of time in which the switch held this priority", 6, 0, UNIT_RATIO,
      FIELD_LIVE },
    { MEMBER(pause_us), "PAUSE us", "Time held, in microseconds", .unit = UNIT_COUNT, .metric = "pause_seconds",
      .metric_scale = 1e-6 },
    { MEMBER(pause_frames), "FRAMES", "Pause frames received", 8, 2, UNIT_COUNT },
    { RATE_OF("pause_frames_per_s", pause_frames), "FRAMES/s", "Rate of pause frames", 8, 0, UNIT_PER_SECOND },
    { MEMBER(dscp), "DSCP", "DSCP values that map to this priority", 10 },
    { STALE_FIELD },
};
const struct table priorities_table = { "priorities", "Flow control and pause time for each Ethernet priority",
                                        TABLE_USUAL | TABLE_RATES | TABLE_COUNTED, FIELDS(priority_fields) };
#undef ROW

#define ROW struct gid_row
static const struct field gid_fields[] = {
    { DEVICE_FIELD },
    { PORT_FIELD },
    { MEMBER(index), "INDEX", "GID index, as applications name it", 5, .flags = FIELD_KEY },
    { MEMBER(type), "TYPE", "RoCE version", 10 },
    { MEMBER(address), "ADDRESS", "The GID as an IP address", 25 },
    { MEMBER(netdev), "NETDEV", "Network interface", 10 },
    { MEMBER(gid), "GID", "The GID in full", 39, 1 },
    { STALE_FIELD },
};
const struct table gids_table = { "gids", "The GIDs in use on each port", TABLE_USUAL, FIELDS(gid_fields) };
#undef ROW

#define ROW struct pkey_row
static const struct field pkey_fields[] = {
    { DEVICE_FIELD },
    { PORT_FIELD },
    { MEMBER(index), "INDEX", "P_Key index, as applications name it", 5, .flags = FIELD_KEY },
    { MEMBER(pkey), "P_KEY", "Partition number, with the membership bit", 6, 0, UNIT_HEX },
    { MEMBER(full_member), "FULL", "Whether the port may talk to limited members too", 4 },
    { STALE_FIELD },
};
const struct table pkeys_table = { "pkeys", "The partitions that each port belongs to", TABLE_USUAL,
                                   FIELDS(pkey_fields) };
