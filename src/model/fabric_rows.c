#include "model/fabric_rows.h"

#include "base/text.h"

#include <inttypes.h>

static const char *const sm_state_names[] = { "not-active", "discovering", "standby", "master" };
static const char *const sm_contact_names[] = { NULL, "answering", "listed", "silent" };
const char *const node_type_names[] = { NULL, "ca", "switch", "router" };
static const char *const node_contact_names[] = { NULL, "answering", "silent", "unrouted", "cut-off", "not-permitted" };

const char *chip_name(unsigned device_id)
{
    static const struct {
        unsigned id;
        const char *name;
    } chips[] = {
        { 0x1003, "ConnectX-3" },    { 0x1007, "ConnectX-3 Pro" }, { 0x1011, "Connect-IB" },
        { 0x1013, "ConnectX-4" },    { 0x1015, "ConnectX-4 Lx" },  { 0x1017, "ConnectX-5" },
        { 0x1019, "ConnectX-5 Ex" }, { 0x101b, "ConnectX-6" },     { 0x101d, "ConnectX-6 Dx" },
        { 0x101e, "ConnectX VF" },   { 0x101f, "ConnectX-6 Lx" },  { 0x1021, "ConnectX-7" },
        { 0x1023, "ConnectX-8" },    { 0xa2d6, "BlueField-2" },    { 0xa2dc, "BlueField-3" },
        { 0xb924, "InfiniScale 3" }, { 0xbd36, "InfiniScale 4" },  { 0xc738, "SwitchX" },
        { 0xcb20, "Switch-IB" },     { 0xcf08, "Switch-IB 2" },    { 0xd2f0, "Quantum" },
        { 0x1bf0, "Quantum" },       { 0xd2f2, "Quantum-2" },      { 0xd2f4, "Quantum-3" },
    };
    for (size_t i = 0; i < ARRAY_LEN(chips); i++)
        if (chips[i].id == device_id)
            return chips[i].name;
    return NULL;
}

static struct value chip_value(const void *device_id, const struct moment *at)
{
    return value_of_text(chip_name(*(const uint32_t *)device_id));
}

const struct fabric_port_row *fabric_port_find(const struct section *ports, uint64_t guid, uint32_t number)
{
    SECTION_EACH (const struct fabric_port_row, port, ports)
        if (port->guid == guid && port->port == number)
            return port;
    return NULL;
}

const char *node_label(const char *name, uint64_t guid, bool shared)
{
    char label[320];

    if (name && !shared)
        return name;
    if (!guid)
        return "not listed";
    return name_of(name ? FORMAT(label, "%s #%06" PRIx64, name, guid & 0xffffff)
                        : FORMAT(label, "0x%016" PRIx64, guid));
}

static struct value node_label_value(const void *row, const struct moment *at)
{
    const struct node_row *node = row;
    return value_of_text(node_label(node->name, node->guid, node->name_shared));
}

static struct value near_label_value(const void *row, const struct moment *at)
{
    const struct fabric_port_row *port = row;
    return value_of_text(node_label(port->node, port->guid, port->name_shared));
}

static struct value far_label_value(const void *row, const struct moment *at)
{
    const struct fabric_port_row *port = row;
    return value_of_text(node_label(port->peer_node, port->peer_guid, port->peer_name_shared));
}

static struct value sm_silence(const void *row, const struct moment *at)
{
    return row_age_value(&(struct row){ .read_ns = ((const struct sm_row *)row)->answered_ns }, at);
}

static void restore_sm_silence(void *row, struct value age, const struct moment *at)
{
    ((struct sm_row *)row)->answered_ns = moment_before(at, age);
}

#define SUBNET_FIELD MEMBER(subnet), "SUBNET", "The subnet, named after the first local port on it"
#define NODE_GUID_FIELD MEMBER(guid), "GUID", "Node GUID", UNIT(GUID), .flags = FIELD_KEY
#define NODE_NAME_HELP "Name of the node: from the name map, else its own description"
#define LABEL_HELP "Name of the node, with the end of its GUID if others share the name"
#define LABEL_FLAGS .flags = (FIELD_SCREEN_ONLY | FIELD_TEXT)

#define ROW struct sm_row
static const struct field sm_fields[] = {
    { SUBNET_FIELD, WIDTH(9), DROP(3), .flags = FIELD_KEY },
    { MEMBER(name), "NAME", NODE_NAME_HELP, WIDTH(12) },
    { MEMBER(lid), "LID", "LID of the subnet manager", WIDTH(5), .flags = FIELD_KEY },
    { MEMBER(guid), "GUID", "Port GUID of the subnet manager", WIDTH(18), DROP(4), UNIT(GUID) },
    { MEMBER(priority), "PRIO", "Priority of the subnet manager; the highest becomes master", WIDTH(4) },
    { MEMBER(state), "STATE", "State of the subnet manager, if it answers", WIDTH(11), NAMES(sm_state_names) },
    { MEMBER(last_state), "WAS", "State of the subnet manager when it last answered", NAMES(sm_state_names) },
    { MEMBER(contact), "CONTACT", "Whether the subnet manager answers, is only listed by the master, or is silent",
      WIDTH(9), NAMES(sm_contact_names) },
    { MEMBER(others_unknown), "UNLISTED",
      "Whether standbys are unknown because the list of subnet managers may not be read" },
    { MEMBER_AS("act_count", activity), "ACTIVITY", "ActCount of the subnet manager, which may pause between sweeps",
      WIDTH(9), DROP(2), UNIT(COUNT) },
    { RATE_OF("act_per_s", activity), "ACTIVITY/s", "Rate of the subnet manager's ActCount", WIDTH(6), DROP(5),
      UNIT(PER_SECOND) },
    { DERIVED("last_answer_seconds", head, sm_silence), "LAST ANSWER", "Time since the subnet manager last answered",
      WIDTH(6), DROP(1), UNIT(SECONDS), FIELD_CLOCK, KEPT_IN(answered_ns), .restore = restore_sm_silence },
    { STALE_FIELD },
};
const struct table sms_table = { "sms", "Subnet managers", TABLE_DEFAULT | TABLE_COUNTED, FIELDS(sm_fields) };
#undef ROW

#define ROW struct node_row
static const struct field node_fields[] = {
    { SUBNET_FIELD, .flags = FIELD_KEY },
    { MEMBER(name), "NAME", NODE_NAME_HELP },
    { MEMBER(name_shared), "SHARED", "Whether another node has the same name" },
    { DERIVED("label", head, node_label_value), "NODE", LABEL_HELP, WIDTH(20), LABEL_FLAGS },
    { NODE_GUID_FIELD, WIDTH(18), DROP(1) },
    { MEMBER(system_guid), "SYSTEM", "GUID of the chassis or host", UNIT(GUID) },
    { MEMBER(type), "TYPE", "Kind of node", WIDTH(6), NAMES(node_type_names) },
    { MEMBER(lid), "LID", "LID of the node; for an adapter, of its first port", WIDTH(5) },
    { MEMBER(ports), "PORTS", "Number of ports on the node", WIDTH(5), DROP(3) },
    { MEMBER(tier), "TIER", "Hops from the nearest host: 1 for a leaf", WIDTH(4), DROP(3) },
    { MEMBER(vendor_id), "VENDOR", "Vendor id", UNIT(HEX) },
    { MEMBER(device_id), "DEVID", "Device id", UNIT(HEX) },
    { DERIVED("model", device_id, chip_value), "MODEL", "Chip family", WIDTH(12), DROP(2), .flags = FIELD_TEXT },
    { MEMBER(contact), "CONTACT",
      "Whether the node answers: unrouted if only directed routes reach it, cut-off if no working cable does, "
      "not-permitted if its counters may not be read",
      WIDTH(13), NAMES(node_contact_names) },
    { MEMBER(local), "LOCAL", "Whether the node is the adapter through which rdmatop reads the subnet" },
    { STALE_FIELD },
};
const struct table fabric_nodes_table = { "fabric_nodes", "Switches, adapters and routers",
                                          TABLE_DEFAULT | TABLE_FABRIC, FIELDS(node_fields) };
#undef ROW

#define ROW struct fabric_port_row
static const struct field fabric_port_fields[] = {
    { SUBNET_FIELD, .flags = FIELD_KEY },
    { NODE_GUID_FIELD },
    { MEMBER(node), "NODE", NODE_NAME_HELP },
    { MEMBER(name_shared), "SHARED", "Whether another node has the same name" },
    { DERIVED("label", head, near_label_value), "FROM", LABEL_HELP, WIDTH(12), LABEL_FLAGS },
    { MEMBER(port), "PORT", "Port number", WIDTH(4), .flags = FIELD_KEY },
    { MEMBER(type), "TYPE", "Kind of node", NAMES(node_type_names) },
    { MEMBER(lid), "LID", "LID of the port", WIDTH(5), DROP(11) },
    { MEMBER(peer_guid), "PEERGUID", "GUID of the node at the far end", UNIT(GUID) },
    { MEMBER(peer_node), "PEER", "Name of the node at the far end" },
    { MEMBER(peer_name_shared), "PEERSHARED", "Whether another node has the same name as the far end's" },
    { DERIVED("peer_label", head, far_label_value), "TO", LABEL_HELP, WIDTH(12), LABEL_FLAGS },
    { MEMBER(peer_port), "PEER PORT", "Port number at the far end", WIDTH(3), DROP(2) },
    { MEMBER(peer_type), "PEERTYPE", "Kind of node at the far end", NAMES(node_type_names) },
    { MEMBER(peer_lid), "PEERLID", "LID at the far end" },
    { MEMBER(node_ports), "PORTS", "Number of ports on this end's node" },
    { MEMBER(contact), "CONTACT", "Whether this end's node answers; counters are read only while it does",
      NAMES(node_contact_names) },
    LINK_STATE_FIELDS,
    LINK_FIELDS(5),
    { MEMBER_AS("planes", link.planes), "PLANES",
      "Planes of a multi-plane adapter; the rate is that of plane 1, and the counters may cover all" },
    { MEMBER(port_guid), "PORT GUID", "GUID of an adapter's or a router's port, which is the second half of its GID",
      UNIT(GUID) },
    { MEMBER(wait_slot), "SLOT", "On an IS3 switch, the register slot that xmit_wait came from" },
    { STALE_FIELD },
};
const struct table fabric_ports_table = { "fabric_ports", "Each end of each cable",
                                          TABLE_DEFAULT | TABLE_FABRIC | TABLE_RATES | TABLE_COUNTED,
                                          FIELDS(fabric_port_fields) };
const struct table switch_ports_table = {
    "switch_ports", "The cabled ports of each local port's switch; `subnet` names that local port",
    TABLE_RATES | TABLE_COUNTED, FIELDS(fabric_port_fields)
};
#undef ROW

#define ROW struct node_detail_row
static const struct field node_detail_fields[] = {
    { SUBNET_FIELD, .flags = FIELD_KEY },
    { NODE_GUID_FIELD },
    { MEMBER(node), "NODE", NODE_NAME_HELP, WIDTH(16) },
    { MEMBER(device_id), "DEVID", "Device id", WIDTH(6), DROP(2), UNIT(HEX) },
    { DERIVED("model", device_id, chip_value), "MODEL", "Chip family", WIDTH(12), DROP(1), .flags = FIELD_TEXT },
    { MEMBER(hardware_revision), "REV", "Hardware revision", UNIT(HEX) },
    { MEMBER(uptime_seconds), "UPTIME", "Time since the chip started", WIDTH(7), UNIT(SECONDS) },
    { MEMBER(firmware), "FIRMWARE", "Firmware version", WIDTH(12) },
    { MEMBER(firmware_date), "BUILT", "Date of the firmware", WIDTH(10) },
    { MEMBER(build_id), "BUILD", "Build id of the firmware", UNIT(HEX) },
    { MEMBER(psid), "PSID", "Board id", WIDTH(16) },
    { MEMBER(ini_version), "INI", "Version of the board's settings" },
    { MEMBER(software), "SOFTWARE", "Software version" },
    { STALE_FIELD },
};
const struct table node_details_table = { "node_details", "Firmware and uptime of Mellanox nodes", TABLE_FABRIC,
                                          FIELDS(node_detail_fields) };
#undef ROW

#define ROW struct discard_row
#define REASON(name, reason) MEMBER_AS(name, reasons[reason])
static const struct field discard_fields[] = {
    { SUBNET_FIELD, .flags = FIELD_KEY },
    { NODE_GUID_FIELD },
    { MEMBER(node), "NODE", NODE_NAME_HELP, WIDTH(16) },
    { MEMBER(port), "PORT", "Port number", WIDTH(4), .flags = FIELD_KEY },
    { REASON("inactive", DISCARD_INACTIVE), "INACTIVE", "Packets dropped on an inactive port", WIDTH(8), ERROR_COUNT },
    { REASON("neighbor_mtu", DISCARD_MTU), "MTU", "Packets dropped for exceeding the far end's MTU", WIDTH(8),
      ERROR_COUNT },
    { REASON("switch_lifetime", DISCARD_SWITCH_LIFETIME), "LIFETIME", "Packets dropped at the switch lifetime limit",
      WIDTH(8), ERROR_COUNT },
    { REASON("head_of_queue", DISCARD_HEAD_OF_QUEUE), "HEAD OF QUEUE",
      "Packets dropped at the head-of-queue lifetime limit", WIDTH(8), ERROR_COUNT },
    { STALE_FIELD },
};
const struct table discards_table = { "discards", "Why fabric ports dropped packets", TABLE_FABRIC | TABLE_COUNTED,
                                      FIELDS(discard_fields) };
