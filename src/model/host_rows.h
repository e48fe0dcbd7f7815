/* Rows about this host's devices and ports, and about the sources of all rows. */
#pragma once

#include "model/link_end.h"
#include "model/mad_access.h"
#include "model/snapshot.h"

enum source_status { SOURCE_OK = 1, SOURCE_UNAVAILABLE, SOURCE_DENIED, SOURCE_STALE };

struct source_row {
    struct row head;
    const char *name;
    table_set tables; /* the tables that its status applies to */
    float poll_seconds, period_seconds;
    uint8_t status;
    char reason[200];
};

/* The only source of a host that is late or cannot be reached. */
#define CONNECTION_SOURCE "connection"

const struct source_row *source_named(const struct snapshot *snapshot, const char *name);
enum source_status source_status_at(const struct source_row *source, const struct moment *at);

enum protocol { PROTOCOL_IB = 1, PROTOCOL_OPA, PROTOCOL_ROCE, PROTOCOL_IWARP, PROTOCOL_OTHER };

/* Zero in files from before ports had roles; port_role_in handles that. */
enum port_role {
    PORT_PHYSICAL = 1,
    PORT_VIRTUAL_FUNCTION,
    PORT_SUB_FUNCTION,
    PORT_REPRESENTOR,
    PORT_NVLINK_MANAGEMENT,
    PORT_ROLE_END
};

/* One PCIe link. The maxima are what both ends support, and 0 if the upstream end is not visible. */
struct pcie_link {
    const char *address; /* of its downstream end */
    float gts, max_gts;
    uint8_t width, max_width;
};

/* The data rate, after line coding. */
double pcie_rate_bps(double gts, unsigned lanes);

static inline bool pcie_link_trained_low(const struct pcie_link *link)
{
    return link->gts < link->max_gts || link->width < link->max_width;
}

struct device_row {
    struct row head;
    const char *name, *driver, *model, *firmware, *board_id, *description, *pci_address, *parent, *smi_device;
    uint64_t guid;
    uint32_t index, numa_node;
    float pcie_gts, pcie_max_gts;
    struct pcie_link pcie_path; /* the worst link between the card and the root */
    uint8_t pcie_width, pcie_max_width, protocol, ports, planes, role;
};

const struct device_row *device_find(const struct section *devices, const char *name);

static inline enum port_role device_role(const struct device_row *device)
{
    return device->role ? device->role : device->parent ? PORT_VIRTUAL_FUNCTION : PORT_PHYSICAL;
}

/* Why a network function on the PCI bus has no row among the devices. */
enum function_status { FUNCTION_NO_DRIVER = 1, FUNCTION_NO_DEVICE, FUNCTION_ELSEWHERE, FUNCTION_EXCLUDED };

struct pci_function_row {
    struct row head;
    const char *pci_address, *model, *driver;
    uint8_t status;
};

enum resource_kind {
    RESOURCE_QP,
    RESOURCE_CQ,
    RESOURCE_MR,
    RESOURCE_PD,
    RESOURCE_SRQ,
    RESOURCE_CM_ID,
    RESOURCE_CTX,
    RESOURCE_KIND_COUNT
};
extern const char *const resource_kind_names[RESOURCE_KIND_COUNT];
enum limit_source { LIMIT_NETLINK = 1, LIMIT_VERBS };

struct resource_row {
    struct row head;
    const char *device;
    uint64_t curr, max;
    uint32_t kind;
    uint8_t max_source;
};

/* What drivers count beyond the standard link counters. They follow on from enum link_counter. */
enum host_counter {
    READ_BYTES = LINK_COUNTER_COUNT,
    WRITE_BYTES,
    READ_REQUESTS,
    WRITE_REQUESTS,
    DROPS,
    RETRANSMITS,
    CNP_RECEIVED,
    CNP_SENT,
    ECN_MARKED,
    PAUSE_FRAMES,
    FEC_CORRECTED,
    FEC_UNCORRECTED,
    PHYSICAL_ERRORS,
    UNRESPONSIVE_PEERS,
    PORT_COUNTER_COUNT
};

enum bytes_source { BYTES_RDMA = 1, BYTES_NETDEV };

enum answer { ANSWER_NO = 1, ANSWER_YES };
enum netdev_state { NETDEV_ENABLED = 1, NETDEV_DISABLED, NETDEV_ELSEWHERE };
enum counter_group {
    GROUP_COUNTERS_EXT = 1,
    GROUP_COUNTERS,
    GROUP_HW_COUNTERS,
    GROUP_DEVICE,
    GROUP_NETDEV,
    GROUP_ETHTOOL,
    GROUP_END
};

struct port_row {
    struct row head;
    const char *device, *link_layer, *netdev, *peer_node, *bond_members_down;
    uint64_t guid, peer_guid;
    uint32_t port, carrier_up_count;
    float pause_sent_ratio;
    uint16_t lid, sm_lid;
    uint8_t peer_port, peer_enabled_lanes, peer_enabled_speed, peer_supported_speed, protocol, bond_members,
        bytes_source;
    uint8_t role, counted, netdev_state, link_downed_source;
    uint8_t has_wide_errors; /* an enum answer: whether its errors come from 64-bit MAD counters; it is not exported */
    struct access access;
    struct link link;
    struct counter more[PORT_COUNTER_COUNT - LINK_COUNTER_COUNT];
};
#define PORT_MORE(counter) more[(counter)-LINK_COUNTER_COUNT]

static inline struct counter *port_counter(struct port_row *port, unsigned which)
{
    return which < LINK_COUNTER_COUNT ? &port->link.counters[which] : &port->PORT_MORE(which);
}

const struct port_row *port_find(const struct section *ports, const char *device, uint32_t number);
enum port_role port_role_in(const struct snapshot *snapshot, const struct port_row *port);
/* Whether totals and --expect count the port: it is physical, or a function whose physical port is hidden. */
bool port_is_counted(const struct snapshot *snapshot, const struct port_row *port);
/* What all of a host's ports send; NAN if none has a fresh rate. */
double host_tx_bps(const struct snapshot *snapshot);

static inline bool protocol_is_ethernet(enum protocol protocol)
{
    return protocol == PROTOCOL_ROCE || protocol == PROTOCOL_IWARP;
}

/* The usual name of a link's width and speed: "4X NDR", "200 GbE", "OPA 100". NULL if it is unknown. */
const char *link_name(enum protocol protocol, unsigned lanes, enum speed speed, uint64_t rate_bps);

static inline const char *port_link_name(const struct port_row *port)
{
    return link_name(port->protocol, port->link.lanes, port->link.speed, port->link.rate_bps);
}

struct counter_row {
    struct row head;
    const char *device, *name;
    uint32_t port;
    uint8_t group;
    struct counter counter;
};

/* A description of a raw counter, or NULL if it is not a well-known one. */
const char *counter_meaning(const char *name);

struct vl_row {
    struct row head;
    const char *device, *node;
    uint64_t guid;
    uint32_t port, vl;
    float stall_ratio;
    struct counter xmit_wait, xmit_discards, tx_bytes, rx_bytes;
};

enum setting { SETTING_OFF = 1, SETTING_ON, SETTING_END };
extern const char *const setting_names[SETTING_END];

struct priority_row {
    struct row head;
    const char *device, *netdev;
    uint32_t port, priority; /* `priority` is absent for global pause, which stops the whole link */
    float pause_ratio, pause_sent_ratio;
    uint8_t pfc;
    struct counter tx_bytes, rx_bytes, pause_us, pause_frames, pause_sent_us, pause_sent_frames;
    char dscp[96];
};

struct gid_row {
    struct row head;
    const char *device, *type, *netdev;
    uint32_t port, index;
    char gid[40], address[48];
};

struct pkey_row {
    struct row head;
    const char *device;
    uint32_t port, index, pkey;
    bool full_member;
};

#define DEVICE_FIELD MEMBER(device), "DEVICE", "RDMA device", WIDTH(10), .flags = FIELD_KEY | FIELD_REQUIRED
#define PORT_FIELD MEMBER(port), "PORT", "Port number", WIDTH(4), .flags = FIELD_KEY
