/*
 * A graph of nodes and ports that lasts from sample to sample: one for this host's devices, one for the fabric. The
 * rows are read once for each sample, and the rules then work on these much smaller records.
 */
#pragma once

#include "analysis/history/link_history.h"
#include "analysis/message_parts.h"
#include "base/hash_map.h"
#include "model/fabric_rows.h"
#include "model/finding_rows.h"

/* How much a port's PortXmitWait shows. It is scaled to a share of time only if the length of a tick is known. */
enum wait_basis { WAIT_UNREAD, WAIT_SATURATED, WAIT_UNSCALED, WAIT_SCALED };

/* The width, speed, MTU and state of a port. It is compared with memcmp, so it must have no padding. */
struct link_mode {
    uint16_t mtu;
    uint8_t state, lanes, speed, enabled_lanes, enabled_speed, supported_speed;
    uint16_t has_rate;
};

/* A port, which is one end of a cable. */
struct graph_port {
    struct graph_node *node;
    struct graph_port *peer; /* NULL for this host's ports */
    struct graph_port *next; /* of the same node */
    const struct link *link; /* in the current snapshot */
    uint64_t peer_guid;      /* from the row, even if the peer has no row of its own */
    float stall;             /* share of time; if unscaled, it assumes the most common tick */
    float load;              /* 0 if unknown */
    struct link_mode mode;
    uint8_t port, peer_port, wait_basis;
    uint8_t role; /* of a port of this host */
    bool saturated, degraded, is_congestion_root, was_cleared;
    bool is_checked; /* in this sample, it has a row or has vanished, and it counts toward health */
    struct link_history history;
};

/* What identifies a device of this host when its name changes. */
struct card_identity {
    const char *pci_address;
    const char *former_name; /* if it has vanished, and another device has taken its name */
    uint64_t guid;
    uint8_t protocol;
    bool is_left_out; /* by this run's --device or --exclude */
};

/* A node of the fabric, or a device of this host. */
struct graph_node {
    uint64_t guid;
    const char *name, *subnet;
    struct card_identity identity;
    struct graph_port *ports;
    const struct device_row *card; /* in the current snapshot, for a device of this host */
    const char *device;            /* if it is this host's */
    uint16_t device_id;
    uint8_t type, tier, contact;
    bool name_shared;
    bool is_aggregation_node; /* a switch's built-in adapter, not a host */
    bool is_sweep_origin;     /* the local adapter through which the subnet is swept */
    bool has_rows;            /* false if it is only remembered from earlier samples */
};

/* Ports that have rows come first, in the rows' order. Those that have vanished follow. */
struct graph {
    struct graph_port *ports;
    struct graph_node *nodes;
    size_t port_count, row_count, node_count;
    struct map ports_by_key, nodes_by_guid;
    bool topology_changed; /* the last sample changed a cable, a name or a link mode */
};

/* What is kept of a port when the graph is rebuilt, or between runs of the program. */
struct port_record {
    const char *name, *subnet; /* `name` is the device's for this host's ports, which have no GUIDs */
    uint64_t guid, peer_guid;
    struct card_identity identity;
    uint8_t port, peer_port, type, contact, role;
    struct link_history history;
};
typedef LIST(struct port_record) port_records;

/* Whether the sweep was unfinished or failed. Its missing nodes must not be reported as lost. */
bool fabric_is_partial(const struct snapshot *snapshot);
bool host_has_active_port(const struct snapshot *snapshot);

static inline uint64_t port_key(uint64_t owner, unsigned number)
{
    return hash_mix(owner) + number;
}

/* Makes the graph match the rows of a ports or fabric_ports section. Ports that have vanished stay, as down. */
void graph_align(struct graph *graph, const struct section *rows);
/* Fills an empty graph with the cables of one section, which must outlive it. Its ports have no modes or history. */
void graph_of_rows(struct graph *graph, const struct section *fabric_ports);
/* Takes over `records` and their histories; the first `row_count` have rows. The caller frees any other history. */
void graph_build(struct graph *graph, port_records *records, size_t row_count);
struct port_record graph_record(const struct graph_port *port);
void graph_free(struct graph *graph);

struct graph_node *graph_find_node(const struct graph *graph, uint64_t guid);
/* The node of one of this host's devices. */
struct graph_node *graph_find_device(const struct graph *graph, const char *name);
struct graph_port *graph_find_port(const struct graph *graph, uint64_t guid, unsigned number);

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a declarator. */
#define EACH_PORT(name, graph) \
    struct graph_port *name = (graph)->ports, *name##_stop = name ? name + (graph)->port_count : NULL; \
    name != name##_stop; \
    name++
#define EACH_NODE(name, graph) \
    struct graph_node *name = (graph)->nodes, *name##_stop = name ? name + (graph)->node_count : NULL; \
    name != name##_stop; \
    name++
#define EACH_PORT_OF(name, owner) \
    struct graph_port *name = (owner)->ports; \
    name; \
    name = name->next
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool link_is_up(const struct graph_port *port)
{
    return port->mode.state > PORT_DOWN;
}

/* Whether a port, which may be NULL, has a known peer and a link that is not down. */
static inline bool port_is_cabled(const struct graph_port *port)
{
    return port && port->peer && port->link->state != PORT_DOWN;
}

/* Whether it is in this host's graph, and not in the fabric's. */
static inline bool port_is_local(const struct graph_port *port)
{
    return !port->node->guid;
}

static inline bool port_is_physical(const struct graph_port *port)
{
    return port->role <= PORT_PHYSICAL;
}

static inline bool node_is_switch(const struct graph_node *node)
{
    return node->type == NODE_SWITCH;
}

/* The row of one of this host's ports; NULL in the fabric, and once the port has vanished. */
const struct port_row *local_row(const struct graph_port *port);
/* The row of a fabric port; NULL for a local port, and once the port has vanished. */
const struct fabric_port_row *fabric_row(const struct graph_port *port);
/* Whether findings name the cable by this port: the switch's end, or else the lower GUID or port number. */
bool is_primary_end(const struct graph_port *port);
/* A key that is the same from both ends of a cable, and in both graphs. */
uint64_t cable_key(const struct graph_port *port);
struct subject port_subject(const struct graph_port *port);
struct subject node_subject(const struct graph_node *node);

const char *graph_node_label(const struct graph_node *node);
/* "leaf-09/3" */
struct words port_words(const struct graph_port *port);
/* "leaf-09/3 to gpu-142 mlx5_0" */
struct words cable_words(const struct graph_port *port);
/* "leaf-09/3" for the far end; empty if that is unknown. */
struct words peer_words(const struct graph_port *port);
/* "61%", "about 61%", or in counts a second if the tick is unknown. */
struct words wait_words(const struct graph_port *port);
