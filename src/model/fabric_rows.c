#include "model/fabric_rows.h"

#include "base/text.h"

#include <inttypes.h>

static const char *const sm_state_names[] = { "not-active", "discovering", "standby", "master" };
static const char *const sm_contact_names[] = { NULL, "answering", "listed", "silent" };
static const char *const node_type_names[] = { NULL, "ca", "switch", "router" };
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

static void restore_sm_silence(struct section *section, void *row, struct value age, const struct moment *at)
{
    ((struct sm_row *)row)->answered_ns = moment_before(at, age);
}

#define SUBNET_FIELD MEMBER(subnet), "SUBNET", "The subnet, named after the first local port on it"
#define NODE_GUID_FIELD MEMBER(guid), "GUID", "Node GUID", .unit = UNIT_GUID, .flags = FIELD_KEY
#define NODE_NAME_HELP "Name of the node: from the name map, else its own description"
#define LABEL_HELP "Name of the node, with the end of its GUID if others share the name"
#define LABEL_FLAGS .flags = (FIELD_SCREEN_ONLY | FIELD_TEXT)

#define ROW struct sm_row
static const struct field sm_fields[] = {
    { SUBNET_FIELD, 9, 3, .flags = FIELD_KEY },
    { MEMBER(name), "NAME", NODE_NAME_HELP, 12 },
    { MEMBER(lid), "LID", "Its address", 5, .flags = FIELD_KEY },
    { MEMBER(guid), "GUID", "GUID of its port", 18, 4, UNIT_GUID },
    { MEMBER(priority), "PRIO", "The highest priority becomes master", 4 },
    { MEMBER(state), "STATE", "Its role; none while it is silent", 11, NAMES(sm_state_names) },
    { MEMBER(last_state), "WAS", "Its role when it last answered", NAMES(sm_state_names) },
    { MEMBER(contact), "CONTACT", "Whether it answers, is only listed by the master, or is silent", 9,
      NAMES(sm_contact_names) },
    { MEMBER(others_unknown), "UNLISTED",
      "Whether the subnet's list of managers, and so its standbys, may not be read" },
    { MEMBER_AS("act_count", activity), "ACTIVITY", "Its activity count, which may rest between sweeps", 9, 2,
      UNIT_COUNT },
    { RATE_OF("act_per_s", activity), "ACTIVITY/s", "Rate of that count", 6, 5, UNIT_PER_SECOND },
    { DERIVED("last_answer_seconds", head, sm_silence), "LAST ANSWER", "Time since its last answer", 6, 1, UNIT_SECONDS,
      FIELD_CLOCK, KEPT_IN(answered_ns), .restore = restore_sm_silence },
    { STALE_FIELD },
};
const struct table sms_table = { "sms", "Subnet managers", TABLE_USUAL | TABLE_COUNTED, FIELDS(sm_fields) };
#undef ROW

#define ROW struct node_row
static const struct field node_fields[] = {
    { SUBNET_FIELD, .flags = FIELD_KEY },
    { MEMBER(name), "NAME", NODE_NAME_HELP },
    { MEMBER(name_shared), "SHARED", "Whether another node has the same name" },
    { DERIVED("label", head, node_label_value), "NODE", LABEL_HELP, 20, LABEL_FLAGS },
    { NODE_GUID_FIELD, .width = 18, .drop = 1 },
    { MEMBER(system_guid), "SYSTEM", "GUID of the chassis or host", .unit = UNIT_GUID },
    { MEMBER(type), "TYPE", "Kind of node", 6, NAMES(node_type_names) },
    { MEMBER(lid), "LID", "Its address; an adapter's first", 5 },
    { MEMBER(ports), "PORTS", "Number of ports", 5, 3 },
    { MEMBER(tier), "TIER", "Hops from the nearest host: 1 for a leaf", 4, 3 },
    { MEMBER(vendor_id), "VENDOR", "Vendor id", .unit = UNIT_HEX },
    { MEMBER(device_id), "DEVID", "Device id", .unit = UNIT_HEX },
    { DERIVED("model", device_id, chip_value), "MODEL", "Chip family", 12, 2, .flags = FIELD_TEXT },
    { MEMBER(contact), "CONTACT",
      "Answering; silent; unrouted if only directed routes reach it; cut-off if no working cable leads to it; "
      "not-permitted if its counters may not be read",
      13, NAMES(node_contact_names) },
    { MEMBER(local), "LOCAL", "Whether it is the adapter that the subnet is seen through" },
    { STALE_FIELD },
};
const struct table fabric_nodes_table = { "fabric_nodes", "Switches, adapters and routers", TABLE_USUAL | TABLE_FABRIC,
                                          FIELDS(node_fields) };
#undef ROW

#define ROW struct fabric_port_row
static const struct field fabric_port_fields[] = {
    { SUBNET_FIELD, .flags = FIELD_KEY },
    { NODE_GUID_FIELD },
    { MEMBER(node), "NODE", NODE_NAME_HELP },
    { MEMBER(name_shared), "SHARED", "Whether another node has the same name" },
    { DERIVED("label", head, near_label_value), "FROM", LABEL_HELP, 12, LABEL_FLAGS },
    { MEMBER(port), "PORT", "Port number", 4, .flags = FIELD_KEY },
    { MEMBER(type), "TYPE", "Kind of node", NAMES(node_type_names) },
    { MEMBER(lid), "LID", "Its address", 5, 11 },
    { MEMBER(peer_guid), "PEERGUID", "GUID of the node at the far end", .unit = UNIT_GUID },
    { MEMBER(peer_node), "PEER", "Name of that node" },
    { MEMBER(peer_name_shared), "PEERSHARED", "Whether another node has that name too" },
    { DERIVED("peer_label", head, far_label_value), "TO", LABEL_HELP, 12, LABEL_FLAGS },
    { MEMBER(peer_port), "PEER PORT", "Its port", 3, 2 },
    { MEMBER(peer_type), "PEERTYPE", "Its kind", NAMES(node_type_names) },
    { MEMBER(peer_lid), "PEERLID", "Its address" },
    { MEMBER(node_ports), "PORTS", "Number of ports on this end's node" },
    { MEMBER(contact), "CONTACT", "That of this end's node; its counters are read only while it is answering",
      NAMES(node_contact_names) },
    LINK_STATE_FIELDS,
    LINK_FIELDS(5),
    { MEMBER_AS("planes", link.planes), "PLANES",
      "On a multi-plane adapter: its planes. The rate is plane 1's, and the counters may cover all." },
    { MEMBER(wait_slot), "SLOT", "On an IS3 switch, the register slot that xmit_wait came from" },
    { STALE_FIELD },
};
const struct table fabric_ports_table = { "fabric_ports", "Each end of each cable",
                                          TABLE_USUAL | TABLE_FABRIC | TABLE_RATES | TABLE_COUNTED,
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
    { MEMBER(node), "NODE", NODE_NAME_HELP, 16 },
    { MEMBER(device_id), "DEVID", "Device id", 6, 2, UNIT_HEX },
    { DERIVED("model", device_id, chip_value), "MODEL", "Chip family", 12, 1, .flags = FIELD_TEXT },
    { MEMBER(hardware_revision), "REV", "Hardware revision", .unit = UNIT_HEX },
    { MEMBER(uptime_seconds), "UPTIME", "Time since the chip started", 7, 0, UNIT_SECONDS },
    { MEMBER(firmware), "FIRMWARE", "Firmware version", 12 },
    { MEMBER(firmware_date), "BUILT", "Date of the firmware", 10 },
    { MEMBER(build_id), "BUILD", "Build id of the firmware", .unit = UNIT_HEX },
    { MEMBER(psid), "PSID", "Board id", 16 },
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
    { MEMBER(node), "NODE", NODE_NAME_HELP, 16 },
    { MEMBER(port), "PORT", "Port number", 4, .flags = FIELD_KEY },
    { REASON("inactive", DISCARD_INACTIVE), "INACTIVE", "Dropped because the port was not active", 8, ERROR_COUNT },
    { REASON("neighbor_mtu", DISCARD_MTU), "MTU", "Dropped as too large for the far end", 8, ERROR_COUNT },
    { REASON("switch_lifetime", DISCARD_SWITCH_LIFETIME), "LIFETIME", "Dropped after too long in the switch", 8,
      ERROR_COUNT },
    { REASON("head_of_queue", DISCARD_HEAD_OF_QUEUE), "HEAD OF QUEUE",
      "Dropped after too long at the head of the queue", 8, ERROR_COUNT },
    { STALE_FIELD },
};
const struct table discards_table = { "discards", "Why fabric ports dropped packets", TABLE_FABRIC | TABLE_COUNTED,
                                      FIELDS(discard_fields) };
