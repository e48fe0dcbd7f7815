/*
 * Ports as a graph that lasts from sample to sample: this host's, or the fabric's. The rows are read once for each
 * sample; rules then work on these far smaller records.
 */
#pragma once

#include "analysis/history/link_history.h"
#include "analysis/message_parts.h"
#include "base/hash_map.h"
#include "model/fabric_rows.h"
#include "model/finding_rows.h"

/* What the wait counter of a port allows us to know. */
enum wait_basis { WAIT_UNREAD, WAIT_SATURATED, WAIT_UNSCALED, WAIT_SCALED };

/* The width, speed and state of an end. */
struct form {
    uint16_t mtu;
    uint8_t state, lanes, speed, enabled_lanes, enabled_speed, supported_speed;
    uint16_t has_rate;
};

/* One end of a cable. */
struct end {
    struct vertex *vertex;
    struct end *peer;        /* NULL for this host's ports */
    struct end *next;        /* of the same vertex */
    const struct link *link; /* in the current snapshot */
    uint64_t peer_guid;      /* as the row has it, whether or not that end has a row */
    float stall;             /* share of time; if unscaled, by the commonest tick */
    float load;              /* 0 if unknown */
    struct form form;
    uint8_t port, peer_port, wait_basis;
    uint8_t role; /* of a port of this host */
    bool saturated, degraded, is_root, was_cleared;
    bool is_judged; /* in this sample: it is in view or has vanished, and is a port that counts */
    struct link_history history;
};

/* What tells a device of this host from the others, whatever it is called. */
struct card_identity {
    const char *pci_address;
    const char *former_name; /* if it has vanished, and another device has taken its name */
    uint64_t guid;
    uint8_t protocol;
    bool is_left_out; /* of this run, by --device or --exclude */
};

/* A node of the fabric, or a device of this host. */
struct vertex {
    uint64_t guid;
    const char *name, *subnet;
    struct card_identity identity;
    struct end *ends;
    const struct device_row *card; /* in the current snapshot, for a device of this host */
    const char *device;            /* if it is this host's */
    uint16_t device_id;
    uint8_t type, tier, contact;
    bool name_shared;
    bool is_service; /* a switch's built-in adapter, not a host */
    bool is_way_in;  /* the adapter that the subnet is seen through */
    bool has_rows;   /* or is only remembered */
};

/* The ends of the current rows come first and in their order, then those that have vanished. */
struct graph {
    struct end *ends;
    struct vertex *vertices;
    size_t end_count, row_count, vertex_count;
    struct map ends_by_key, vertices_by_guid;
    bool reshaped; /* by the last sample: cables, names or forms */
};

/* What is kept of an end when the graph is built anew, or between runs of the program. */
struct end_record {
    const char *name, *subnet; /* `name` is the device's for this host's ports, which have no GUIDs */
    uint64_t guid, peer_guid;
    struct card_identity identity;
    uint8_t port, peer_port, type, contact, role;
    struct link_history history;
};
typedef LIST(struct end_record) end_records;

/* Whether the fabric's source had not finished or had failed. Half a discovery would look like half a fabric gone. */
bool fabric_is_partial(const struct snapshot *snapshot);

static inline uint64_t port_key(uint64_t owner, unsigned port)
{
    return hash_mix(owner) + port;
}

/* Makes the ends match the rows of a ports or fabric_ports section. Ends that have vanished stay, as down. */
void graph_align(struct graph *graph, const struct section *rows);
/* Builds the graph anew, and takes over the pasts in `records`. The old graph's must be among them, or freed. */
void graph_restore(struct graph *graph, end_records *records);
struct end_record graph_record(const struct end *end);
void graph_free(struct graph *graph);

struct vertex *graph_vertex(const struct graph *graph, uint64_t guid);
/* The vertex of one of this host's devices. */
struct vertex *graph_device(const struct graph *graph, const char *name);
struct end *graph_end(const struct graph *graph, uint64_t guid, unsigned port);

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a declarator. */
#define EACH_END(name, graph) \
    struct end *name = (graph)->ends, *name##_stop = name ? name + (graph)->end_count : NULL; \
    name != name##_stop; \
    name++
#define EACH_VERTEX(name, graph) \
    struct vertex *name = (graph)->vertices, *name##_stop = name ? name + (graph)->vertex_count : NULL; \
    name != name##_stop; \
    name++
#define EACH_END_OF(name, owner) \
    struct end *name = (owner)->ends; \
    name; \
    name = name->next
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool end_is_up(const struct end *end)
{
    return end->form.state > PORT_DOWN;
}

/* Whether it is in this host's graph, and not in the fabric's. */
static inline bool end_is_ours(const struct end *end)
{
    return !end->vertex->guid;
}

static inline bool end_is_physical(const struct end *end)
{
    return end->role <= PORT_PHYSICAL;
}

static inline bool vertex_is_switch(const struct vertex *vertex)
{
    return vertex->type == NODE_SWITCH;
}

/* The row of one of this host's ports; NULL in the fabric, and once the port has vanished. */
const struct port_row *end_local_row(const struct end *end);
/* The reverse. */
const struct fabric_port_row *end_fabric_row(const struct end *end);
/* Whether this is the end by which its cable is named: the switch's, or else the lower. */
bool end_leads(const struct end *end);
/* The same from both ends, and for a port of this host as for its twin in the fabric. */
uint64_t end_cable_key(const struct end *end);
struct subject end_subject(const struct end *end);
struct subject vertex_subject(const struct vertex *vertex);

const char *vertex_label(const struct vertex *vertex);
/* "leaf-09/3" */
struct words end_words(const struct end *end);
/* "leaf-09/3 to gpu-142 mlx5_0" */
struct words cable_words(const struct end *end);
/* "leaf-09/3" for the far end; empty if that is unknown. */
struct words peer_words(const struct end *end);
/* "61%", "about 61%", or in counts a second if the tick is unknown. */
struct words wait_words(const struct end *end);
