/* The simulated fabric: nodes, cables, routes, subnet managers and traffic. */
#pragma once

#include "sim/chips.h"
#include "sim/schedule.h"
#include "sim/sim.h"

#define LOCAL_HOST_NAME "gpu-017"
#define SUBNET_PREFIX UINT64_C(0xfe80000000000000)

enum { DESCRIPTION_BYTES = 64, MAX_SUBNETS = 2, MAX_MANAGERS = 33, MAX_RAILS = 8, PACKET_BYTES = 3840 };
enum { PKEY_COUNT = 8, OPA_LIMITED_PKEY_INDEX = 1, OPA_FULL_PKEY_INDEX = 2 };
enum tier { TIER_HOST, TIER_LEAF, TIER_SPINE, TIER_CORE };
enum { PORT_DOWN = 1, PORT_INIT = 2, PORT_ACTIVE = 4, PHYSICAL_POLLING = 2, PHYSICAL_LINK_UP = 5 };

/* Working values for computing one epoch's rates at a port. Loads are in bytes a second. */
struct load {
    float background, planted; /* the demand of jobs, and of congestion causes */
    float offered;             /* what reaches the port */
    float capacity;            /* what the far end takes */
    float held, worst_hold;    /* back-pressure from the next links: weighted by load, and the strongest */
};

struct port {
    struct node *node;
    struct port *peer;              /* stays set while the cable is cut */
    uint64_t *errors;               /* by enum sim_error; NULL while all are 0 */
    struct end_faults *faults;      /* of its physical layer; NULL while it is healthy */
    double sent_bytes, wait_counts; /* when the epoch began */
    float bytes_per_s, wait_per_s;
    struct load load;
    uint8_t number, lanes, lanes_enabled, speed;
    bool up;
};

struct node {
    char name[DESCRIPTION_BYTES + 1];
    uint8_t port_count;
    uint16_t lid;
    enum tier tier;
    enum speed speed; /* the best that it enables */
    const struct chip *chip;
    struct subnet *subnet;
    struct port *ports; /* by number; a host's port 0 is unused */
    uint64_t guid;

    uint8_t *hops;          /* to this switch from every other; NULL until a route needs it */
    uint16_t switch_index;  /* in fabric.switches; 0 for a host */
    uint16_t route_divisor; /* a switch picks among equal ports by the destination's ordinal / this */
    uint32_t ordinal;

    uint16_t slow_fans; /* a bit for each tachometer */
    uint8_t requests;   /* to its performance agent */
    bool silent, pma_dead, in_cause, is_local;
};

struct manager {
    struct node *node;
    uint8_t priority;
    uint64_t forgotten_ns; /* NEVER while it lives */
};

struct subnet {
    struct node *nodes; /* by LID - 1: the hosts, rail by rail, then the switches */
    unsigned node_count, host_count;
    struct manager managers[MAX_MANAGERS];
    unsigned manager_count;
    const struct manager *master; /* the last one, which may have died */
};

/* The links of a path by stage: three up from the host, then three down. Short paths leave gaps. */
enum { STAGE_COUNT = 6 };

struct flow {
    struct node *from, *to;
    struct port *path[STAGE_COUNT]; /* all NULL without a route */
    uint32_t cause;                 /* position in fabric.causes plus 1, or 0 for a job's traffic */
    uint32_t job;
    float demand, arriving; /* bytes a second */
    float kept, next_pass;  /* shares that get through: of this flow, and of all on its next link */
};

struct cause {
    enum sim_cause kind;
    struct port *root;
    struct schedule schedule;
};

struct fabric {
    struct node *nodes;
    struct port *ports;
    size_t node_count, port_count;
    struct subnet subnets[MAX_SUBNETS];
    struct node *local[MAX_RAILS]; /* this host's adapters */

    LIST(struct node *) switches; /* item 0 is NULL */
    uint16_t *neighbours;         /* for each port, the switch that it reaches now, or 0 */

    LIST(struct flow) flows;
    LIST(struct cause) causes;
    struct port *noisy_port; /* its symbol errors keep rising */
    struct port *flapping_port;
    uint64_t flaps; /* of that port since the start */
    double epoch_s; /* when the present rates began */
};

static inline bool node_is_switch(const struct node *node)
{
    return node->tier != TIER_HOST;
}

/* Returns a switch itself, or a host's leaf switch. NULL while the host's cable is cut. */
static inline struct node *node_switch(struct node *node)
{
    if (node_is_switch(node))
        return node;
    return node->ports[1].up ? node->ports[1].peer->node : NULL;
}

static inline struct node *subnet_node(const struct subnet *subnet, unsigned lid)
{
    return lid >= 1 && lid <= subnet->node_count ? &subnet->nodes[lid - 1] : NULL;
}

static inline float port_bytes_per_s(const struct port *port)
{
    return (float)(port->lanes * sim_speeds[port->speed].data_gbps * 1e9 / 8);
}

static inline unsigned port_mtu_bytes(const struct port *port)
{
    bool has_old_end =
        port->node->chip->speed <= SPEED_DDR || (port->peer && port->peer->node->chip->speed <= SPEED_DDR);
    return has_old_end ? 2048 : 4096;
}

/* topology.c */
bool sim_fabric_build(struct sim *sim, char *error, size_t error_size);
void sim_fabric_free(struct fabric *fabric);
size_t sim_fabric_bytes(const struct fabric *fabric);

/* routing.c */
/* Call after any cable has changed. */
void sim_routes_reset(struct fabric *fabric);
bool sim_route_exists(struct fabric *fabric, struct node *from, struct node *to);
/* The port by which `at` sends to `to`: port 0 for itself, NULL without a route. */
struct port *sim_route_next(struct fabric *fabric, struct node *at, struct node *to);
void sim_route_flow(struct fabric *fabric, struct flow *flow);

/* traffic.c */
struct port_totals {
    uint64_t sent_bytes, received_bytes, wait_counts;
    uint64_t errors[SIM_ERROR_COUNT];
};
void sim_traffic_start(struct sim *sim);
void sim_traffic_catch_up(struct sim *sim);
/* Starts a new epoch now, after flows or links have changed. */
void sim_traffic_changed(struct sim *sim);
struct flow *sim_flow_add(struct fabric *fabric, struct node *from, struct node *to);
struct port_totals sim_port_totals(const struct sim *sim, const struct port *port);
void sim_port_add_errors(struct port *port, enum sim_error error, uint64_t amount);

/* cable_faults.c */
/* Plants the faults that the key `fault` asks for. It may move cables, so call it before routes are found. */
void sim_cable_faults_script(struct sim *sim);
void sim_cable_faults_catch_up(struct sim *sim);

/* congestion_causes.c */
void sim_causes_script(struct sim *sim);

/* subnet_managers.c and partitions_and_keys.c */
enum { SM_STANDBY = 2, SM_MASTER = 3 };
void sim_managers_create(struct sim *sim, struct subnet *subnet, struct node *embedded);
void sim_managers_catch_up(struct sim *sim);
/* The living subnet manager on a node, or NULL. */
struct manager *sim_manager_at(const struct node *node);
/* An entry of the node's table; 0 if it is empty. */
uint16_t sim_pkey(const struct sim *sim, const struct node *node, unsigned index);
bool sim_share_default_partition(const struct sim *sim, const struct node *first, const struct node *second);
uint16_t sim_master_lid(const struct subnet *subnet);

/* performance_agent.c */
/* Each error counter's position in PortCounters, and its name in sysfs. */
struct error_field {
    const char *file;
    uint8_t offset, bits;
};
extern const struct error_field sim_error_fields[SIM_ERROR_COUNT];

/* omnipath_agent.c */
enum { OPA_VL_COUNT = 9, FLIT_BYTES = 8 }; /* VL 0 to 7, then VL 15 */
static inline unsigned vl_at(unsigned position)
{
    return position == OPA_VL_COUNT - 1 ? 15 : position;
}
/* One VL's share of a port's total. */
uint64_t sim_vl_part(uint64_t total, unsigned position);

/* smp.c */
uint32_t sim_capability_mask(const struct node *node);
uint16_t sim_capability_mask2(const struct node *node);
