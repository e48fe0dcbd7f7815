/* What is known of a subnet from one local port: its nodes, cables and counters. */
#pragma once

#include "backend/fabric/register_state.h"
#include "backend/mad/request_engine.h"
#include "backend/source.h"
#include "base/hash_map.h"
#include "model/fabric_rows.h"
#include "model/route_rows.h"

#include <string.h>

enum fabric_scope {
    SCOPE_CABLE,  /* both ends of our own cable, with counters for our end only */
    SCOPE_SWITCH, /* every port of the node that we are cabled to */
    SCOPE_SUBNET,
};

enum { VL_COUNT = 16, MAX_LFT_BLOCKS_PER_SWEEP = 400, UNKNOWN_DEPTH = UINT8_MAX };
/* The routine checks, most urgent first. */
enum routine_check {
    CHECK_FORWARDING,
    CHECK_LOST_CABLES,
    CHECK_NEWLY_IDLE,
    CHECK_IDLE,
    CHECK_UNCABLED,
    CHECK_EVERYTHING,
    CHECK_COUNT
};
/* Requests that fail are retried with exponential backoff, up to this interval. */
#define LONGEST_RETRY (300 * SECOND)

struct port_detail {
    uint64_t vls_read_ns, discards_read_ns;
    struct counter vl_wait[VL_COUNT], discards[DISCARD_COUNT];
};

struct port {
    struct node *peer; /* kept while the link is down, so that a lost cable keeps its rows */
    struct port_detail *detail;
    struct port_registers *registers;
    uint64_t guid;                             /* of an adapter's or a router's port; 0 if it is not known */
    uint64_t basic_ns, extended_ns, vendor_ns; /* when each attribute was last read */
    struct backoff probe_backoff;              /* the link is up but the far end ignores SMPs */
    uint16_t waited_ms[2];                     /* how long the last basic and extended counters took to arrive */
    uint16_t lid;
    uint8_t peer_port;
    bool probed;         /* its far end has been identified since the link last came up */
    bool suspect;        /* its counters hint that the link has dropped */
    bool went_idle;      /* it was receiving, and has stopped */
    bool is_listed;      /* seen in the SA query that is under way */
    bool is_hidden;      /* the SA lists its switch, but nothing of this port */
    bool checking;       /* a PortInfo request is under way */
    bool is_assumed;     /* its state is that of the last check, since the far end is unchanged */
    bool is_unconfirmed; /* its peer is that of the last check, and no SMP has crossed the cable yet */
    struct link link;
};

/* An attribute that a node may refuse or ignore. A lost reply looks the same, so it is retried. */
struct optional_attribute {
    bool is_missing; /* until the backoff allows another try */
    struct backoff backoff;
};

/* What a node's performance management agent (PMA) supports. */
struct performance_agent {
    bool known, extended, all_extended, wait;
    bool supports_pm_key; /* it can be made to require a PM_Key */
    bool has_rs_fec_counters;
    struct wait_tick tick;
    struct optional_attribute vls, discard_reasons, extended_speeds;
};

struct forwarding_block {
    uint64_t read_ns;
    bool is_asked, is_known;
    uint8_t ports[LIDS_A_BLOCK];
};

struct node {
    uint64_t guid, system_guid;
    const char *name;
    uint32_t vendor_id, capabilities;
    uint16_t device_id, capabilities2;
    uint16_t lid; /* a switch's; an adapter has one for each port */
    uint8_t type, port_count;
    bool name_shared, is_aggregation_node; /* the latter is a switch's built-in SHARP adapter, not a host */

    /* How SMPs get here. */
    struct node *parent;
    struct route route;
    uint8_t parent_port, depth, tier;
    bool reachable; /* over cables that are up; or, where the SA is in use, listed by it */
    bool is_listed;
    bool ignores_smps, behind_silent_switch, had_dead_end;
    uint16_t port_reads;       /* in this sweep */
    unsigned lost_known_hosts; /* only in our own node; see known_cables.c */
    struct backoff smp_backoff;

    struct performance_agent agent;
    enum node_contact contact;
    struct backoff backoff;
    bool missed_last_sweep, missed_this_sweep;
    bool is_unrouted;       /* its counters timed out, and so did a LID-routed SMP */
    uint8_t is_full_member; /* an enum answer; only a limited member asks, and only about switches */
    bool is_asked_for_membership;
    struct backoff membership_backoff;
    unsigned pending;     /* counter requests under way */
    bool suspect;         /* something hints that its links have changed */
    bool lid_unconfirmed; /* its LID may have gone to another node, and has not been read since */
    bool needs_follow_up; /* since the last follow-up, a port went down, discarded packets or stalled */
    struct node_detail_row *details;
    struct node_registers *registers;
    struct backoff details_backoff, registers_backoff;
    LIST(struct forwarding_block) forwarding;
    struct port ports[]; /* from port 1 */
};

struct sa_link {
    uint16_t from_lid, to_lid;
    uint8_t from_port, to_port;
};

struct slow_cursor {
    const struct slow_read *kind;
    uint64_t started_ns; /* of this pass */
    size_t node;
    unsigned port, highest_port; /* `port` is 0 between passes */
    double budget, needed;       /* MADs that it may send, and that its next read costs */
};

struct fabric {
    struct device *device;
    struct port_status local;
    struct access access;
    enum fabric_scope scope;
    unsigned siblings; /* other subnets of the same scope, which share the budget of SMPs */
    const char *name;
    struct mad_engine *engine;

    LIST(struct node *) nodes;  /* our own first */
    LIST(struct node *) listed; /* the same nodes sorted by GUID, which is the order of rows */
    struct map by_guid;
    struct map by_lid; /* to the node that last reported that LID */
    uint16_t highest_lid;
    bool started, walked, discovered, changed;
    bool has_assumptions; /* see known_cables.h */

    /* Following changes. */
    uint64_t followed_ns, rerouted_ns, recomputed_ns;
    size_t urgent_cursor, retry_cursor;
    size_t urgent_nodes; /* how many remain to be read again, because LIDs may have changed */
    struct port_cursor {
        size_t node;
        unsigned port;
        double budget; /* SMPs that it may spend */
    } checks[CHECK_COUNT];

    /* For slow_reads.c. */
    unsigned counter_mads; /* answered in this sweep */
    size_t slow_turn;
    LIST(struct slow_cursor) slow_cursors;

    struct subnet_registers registers;

    /* Signs of a PM_Key. */
    bool keyed_agent_answered;
    unsigned keyed_misses;
    uint64_t keyed_until_ns;

    /* For discovery through the SA, where SMPs do not work. */
    bool uses_sa, sa_failed;
    unsigned sa_pending;
    uint64_t sa_read_ns, lost_cables_ns;
    struct backoff sa_backoff, smp_backoff;
    LIST(struct sa_link) sa_links;
};

static inline uint64_t fabric_now(const struct fabric *fabric)
{
    return io_now(fabric->device->backend->io);
}

static inline struct node *fabric_self(const struct fabric *fabric)
{
    return fabric->nodes.items[0];
}

static inline bool node_has_port(const struct node *node, unsigned number)
{
    return number >= 1 && number <= node->port_count;
}

static inline struct port *node_port(const struct node *node, unsigned number)
{
    return (struct port *)&node->ports[number - 1];
}

static inline bool node_takes_smps(const struct node *node)
{
    return node->reachable && !node->ignores_smps && !node->behind_silent_switch;
}

/* Makes an SMP about a node obsolete once it could not get there. */
static inline bool smp_is_out_of_reach(const struct mad_request *request)
{
    return !node_takes_smps(request->subject);
}
#define NODE_SMP_GET(id) SMP_GET(id), .obsolete = smp_is_out_of_reach

static inline bool port_is_up(const struct port *port)
{
    return port->link.state > PORT_DOWN;
}

static inline void link_forget_counters(struct link *link)
{
    memset(link->counters, 0, sizeof(link->counters));
    link->stall_ratio = 0;
    link->stall_basis = 0;
}

/* A port's link for use in a row. Counters that may be another node's are left out. */
static inline struct link node_link(const struct node *node, unsigned number)
{
    struct link link = node_port(node, number)->link;

    if (node->lid_unconfirmed)
        link_forget_counters(&link);
    return link;
}

/* Starts well below the user's `stall` threshold, so that forwarding tables are cached before analysis needs them. */
static inline bool port_is_stalling(const struct fabric *fabric, const struct port *port)
{
    const struct link *link = &port->link;
    double from_ratio = 0.02 * (1 - fabric->device->backend->settings->stall_lowered_by);

    return link->stall_basis ? link->stall_ratio >= from_ratio : counter_moving(&link->counters[XMIT_WAIT]);
}

static inline uint16_t port_lid(const struct node *node, unsigned number)
{
    return node->type == NODE_SWITCH ? node->lid : node_port(node, number)->lid;
}

struct node *topology_find(const struct fabric *fabric, uint64_t guid);
struct node *topology_find_lid(const struct fabric *fabric, uint16_t lid);
/* Returns the node that had the LID until now, if that is another. */
struct node *topology_claim_lid(struct fabric *fabric, const struct node *node, uint16_t lid);
/* NULL past the size of the largest possible subnet. */
struct node *topology_add(struct fabric *fabric, uint64_t guid, enum node_type type, unsigned port_count);
/* The node that a NodeInfo describes, added if it is new; NULL if the attribute makes no sense. */
struct node *topology_take_node_info(struct fabric *fabric, const uint8_t *info);
void topology_take_description(struct fabric *fabric, struct node *node, const uint8_t *description);
/* The same, for a description that is already a name. */
void topology_name_node(struct fabric *fabric, struct node *node, const char *own);
/* `number` is the port of an adapter, and means nothing for a switch. */
void topology_take_lid(struct fabric *fabric, struct node *node, unsigned number, unsigned lid);
/* Port 0 is a switch's own. */
void topology_take_port_info(struct fabric *fabric, struct node *node, unsigned number, const uint8_t *info);
void topology_connect(struct fabric *fabric, struct node *a, unsigned a_port, struct node *b, unsigned b_port);
/* Marks both ends as down. */
void topology_lose_cable(struct fabric *fabric, struct port *port);
/* Makes SMPs reach `node` through a port of `parent`. */
void topology_attach(struct node *node, struct node *parent, unsigned parent_port);
/* After a change: finds the shortest routes over working cables, tiers, names that nodes share, and their order. */
void topology_recompute(struct fabric *fabric);
void topology_free(struct fabric *fabric);

/* Whether the scope includes a node's neighbours, and whether it includes the node's counters. */
bool topology_explores(const struct fabric *fabric, const struct node *node);
bool topology_sweeps(const struct fabric *fabric, const struct node *node);
/* Whether a port has a row: it has a cable, or the SA hides whether it has. */
static inline bool port_is_shown(const struct port *port)
{
    return port->peer || port->is_hidden;
}
bool node_is_cabled(const struct node *node);
/* Only a vendor attribute tells FDR10 from QDR. */
bool node_has_vendor_speed(const struct node *node, const struct port *port);
bool node_is_mellanox(const struct node *node);
