/* Rows about the fabric's nodes, ports and SMs. `subnet` names the first local port on it, such as mlx5_0/1. */
#pragma once

#include "model/link_end.h"
#include "model/snapshot.h"

enum sm_state { SM_NOT_ACTIVE, SM_DISCOVERING, SM_STANDBY, SM_MASTER };
enum sm_contact { SM_ANSWERING = 1, SM_LISTED, SM_SILENT };

struct sm_row {
    struct row head;
    const char *subnet, *name;
    uint64_t guid;
    uint64_t answered_ns;
    uint32_t priority, state, last_state;
    uint16_t lid;
    uint8_t contact;
    bool others_unknown;
    struct counter activity;
};

enum node_type { NODE_CA = 1, NODE_SWITCH, NODE_ROUTER };
enum node_contact { NODE_ANSWERING = 1, NODE_SILENT, NODE_UNROUTED, NODE_CUT_OFF, NODE_NOT_PERMITTED };

/* A node that we are not permitted to query does not count as lost. */
static inline bool contact_is_lost(enum node_contact contact)
{
    return contact > NODE_ANSWERING && contact != NODE_NOT_PERMITTED;
}

struct node_row {
    struct row head;
    const char *subnet, *name;
    uint64_t guid, system_guid;
    uint32_t vendor_id, device_id, tier;
    uint16_t lid;
    uint8_t type, ports, contact;
    bool local, name_shared;
};

/* Sorted by node, in the order of the nodes table, then by port. The peer is absent if the SA hides it. */
struct fabric_port_row {
    struct row head;
    const char *subnet, *node, *peer_node;
    uint64_t guid, peer_guid, port_guid;
    uint32_t port;
    uint16_t lid, peer_lid;
    uint8_t peer_port, type, peer_type, node_ports, wait_slot, contact;
    bool name_shared, peer_name_shared;
    struct link link;
};

struct node_detail_row {
    struct row head;
    const char *subnet, *node;
    uint64_t guid;
    uint32_t device_id, hardware_revision, uptime_seconds, build_id, ini_version;
    char firmware[36], firmware_date[12], software[12], psid[68];
};

enum discard_reason { DISCARD_INACTIVE, DISCARD_MTU, DISCARD_SWITCH_LIFETIME, DISCARD_HEAD_OF_QUEUE, DISCARD_COUNT };

struct discard_row {
    struct row head;
    const char *subnet, *node;
    uint64_t guid;
    uint32_t port;
    struct counter reasons[DISCARD_COUNT];
};

extern const char *const node_type_names[NODE_ROUTER + 1];

const struct fabric_port_row *fabric_port_find(const struct section *ports, uint64_t guid, uint32_t number);
/* A name, with the end of the GUID if other nodes share it. */
const char *node_label(const char *name, uint64_t guid, bool shared);
/* The family of a chip, by PCI or NodeInfo device id; NULL if unknown. */
const char *chip_name(unsigned device_id);
