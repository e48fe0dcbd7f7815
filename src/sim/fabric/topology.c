/* Builds each subnet as a rail-optimised fat tree of two or three tiers. */
#include "sim/state.h"

#include <stdlib.h>
#include <string.h>

enum { LOCAL_HOST = 16, LAST_UNICAST_LID = 0xbfff, SWITCHX_PORTS = 36, ODD_SWITCH_PORTS = 65, TWIN_NAMES = 40 };

/* The size of one subnet. */
struct shape {
    unsigned rails, half; /* half of a switch's ports face down */
    unsigned leaves_per_rail, leaves, pods, spines, cores;
};

struct builder {
    struct sim *sim;
    struct shape shape;
    struct subnet *subnet;
    unsigned named[TIER_CORE + 1]; /* switches so far, in all subnets */
};

static unsigned divide_up(unsigned number, unsigned by)
{
    return (number + by - 1) / by;
}

static struct shape shape_for(const struct scenario_spec *spec)
{
    struct shape shape = { .rails = spec->rails / spec->subnets, .half = spec->radix / 2 };
    shape.leaves_per_rail = divide_up(spec->hosts, shape.half);
    shape.leaves = shape.rails * shape.leaves_per_rail;
    if (shape.leaves <= spec->radix) {
        shape.spines = divide_up(shape.leaves, 2);
    } else {
        shape.pods = divide_up(shape.leaves, shape.half);
        shape.spines = shape.pods * shape.half;
        shape.cores = shape.half * divide_up(shape.pods, 2);
    }
    return shape;
}

static struct node *add_node(struct builder *builder, enum tier tier, const struct chip *chip, unsigned port_count)
{
    struct fabric *fabric = &builder->sim->fabric;
    uint64_t maker = chip_is_opa(chip) ? 0x00117501 : tier == TIER_HOST ? 0xa088c203 : 0xfc6a1c03;
    struct node *node = &fabric->nodes[fabric->node_count++];
    *node = (struct node){
        .tier = tier,
        .chip = chip,
        .speed = chip->speed,
        .subnet = builder->subnet,
        .lid = (uint16_t)++builder->subnet->node_count,
        .guid = maker << 32 | (0x100000 + fabric->node_count * 0x10),
        .ports = &fabric->ports[fabric->port_count],
        .port_count = (uint8_t)port_count,
        .route_divisor = 1,
    };
    node->ordinal = node->lid;
    for (unsigned number = 0; number <= port_count; number++)
        node->ports[number] = (struct port){ .node = node, .number = (uint8_t)number, .lanes_enabled = 4 };
    fabric->port_count += port_count + 1;
    if (tier != TIER_HOST) {
        node->switch_index = (uint16_t)fabric->switches.count;
        *LIST_PUSH(fabric->switches) = node;
    }
    return node;
}

static void add_cable(struct port *one, struct port *other)
{
    one->peer = other;
    other->peer = one;
    one->up = other->up = true;
    one->lanes = other->lanes = MIN(one->lanes_enabled, other->lanes_enabled);
    one->speed = other->speed = (uint8_t)MIN(one->node->speed, other->node->speed);
}

/* The IS3 fabric has grown by a quarter, with newer equipment. */
static bool is_newer(unsigned position, unsigned count)
{
    return position >= count - count / 4;
}

static void add_host(struct builder *builder, unsigned rail, unsigned host)
{
    static const struct chip *const chips[SCENARIO_COUNT] = {
        [NDR] = &sim_connectx7, [HUGE_TREE] = &sim_connectx6, [IS3] = &sim_connectx3,
        [OPA] = &sim_hfi1,      [QPS] = &sim_connectx7,       [XDR] = &sim_connectx8,
    };
    struct sim *sim = builder->sim;
    const struct scenario_spec *spec = &sim->spec;
    const struct shape *shape = &builder->shape;
    unsigned local = MIN(LOCAL_HOST, spec->hosts - 1);
    bool is_old = spec->scenario == IS3 && host != local && !is_newer(host / shape->half, shape->leaves);
    struct node *node = add_node(builder, TIER_HOST, is_old ? &sim_infinihost : chips[spec->scenario], 1);

    unsigned adapter = (unsigned)(builder->subnet - sim->fabric.subnets) * shape->rails + rail;
    const char *prefix = is_old ? "mthca" : spec->scenario == IS3 ? "mlx4_" : spec->scenario == OPA ? "hfi1_" : "mlx5_";
    FORMAT(node->name, "gpu-%03u %s%u", (host == local ? LOCAL_HOST : host) + 1, prefix, adapter);
    node->ordinal = rail * shape->leaves_per_rail * shape->half + host;
    node->is_local = host == local;
    if (node->is_local)
        sim->fabric.local[adapter] = node;
    else
        node->pma_dead = spec->hosts - host - (host < local) <= spec->dead;

    if (is_old && host % 6 == 5)
        node->speed = SPEED_SDR;
    else if (spec->scenario == IS3 && !is_old && !node->is_local)
        node->speed = SPEED_QDR + host % 3;
    if (spec->scenario == XDR && host % 12 >= 10)
        node->ports[1].lanes_enabled = 2;
}

static struct node *add_switches(struct builder *builder, enum tier tier, unsigned count)
{
    static const char *const names[] = { [TIER_LEAF] = "leaf", [TIER_SPINE] = "spine", [TIER_CORE] = "core" };
    static const struct chip *const chips[SCENARIO_COUNT] = {
        [NDR] = &sim_quantum2,   [HUGE_TREE] = &sim_quantum, [IS3] = &sim_is3,
        [OPA] = &sim_opa_switch, [QPS] = &sim_quantum2,      [XDR] = &sim_quantum3,
    };
    const struct scenario_spec *spec = &builder->sim->spec;
    struct node *first = builder->subnet->nodes + builder->subnet->node_count;
    for (unsigned i = 0; i < count; i++) {
        bool is_switchx = spec->scenario == IS3 && is_newer(i, count);
        bool has_extra_port = spec->scenario == XDR || (spec->odd && tier == TIER_LEAF && !builder->named[tier]);
        unsigned port_count = MAX(spec->radix + has_extra_port, is_switchx ? SWITCHX_PORTS : 0);
        struct node *node = add_node(builder, tier, is_switchx ? &sim_switchx : chips[spec->scenario], port_count);
        FORMAT(node->name, "%s-%02u", names[tier], ++builder->named[tier]);
    }
    return first;
}

/* Connects the uplinks of every `stride`th lower switch to the upper switches, round robin. */
static void join_tiers(const struct shape *shape, struct node *lower, unsigned lower_count, unsigned stride,
                       struct node *upper, unsigned upper_count)
{
    for (unsigned link = 0; link < lower_count * shape->half; link++)
        add_cable(&lower[link / shape->half * stride].ports[shape->half + 1 + link % shape->half],
                  &upper[link % upper_count].ports[1 + link / upper_count]);
    for (unsigned i = 0; i < upper_count; i++)
        upper[i].route_divisor = (uint16_t)upper_count;
}

static void add_tree(struct builder *builder)
{
    const struct shape *shape = &builder->shape;
    struct subnet *subnet = builder->subnet;
    unsigned hosts = builder->sim->spec.hosts, half = shape->half;
    subnet->host_count = hosts * shape->rails;
    for (unsigned i = 0; i < subnet->host_count; i++)
        add_host(builder, i / hosts, i % hosts);
    struct node *leaves = add_switches(builder, TIER_LEAF, shape->leaves);
    struct node *spines = add_switches(builder, TIER_SPINE, shape->spines);
    struct node *cores = add_switches(builder, TIER_CORE, shape->cores);

    for (struct node *host = subnet->nodes; host < leaves; host++) {
        struct port *down = &leaves[host->ordinal / half].ports[1 + host->ordinal % half];
        down->lanes_enabled = host->ports[1].lanes_enabled;
        add_cable(&host->ports[1], down);
    }
    if (!shape->pods) {
        join_tiers(shape, leaves, shape->leaves, 1, spines, shape->spines);
        return;
    }
    for (unsigned first = 0; first < shape->leaves; first += half)
        join_tiers(shape, leaves + first, MIN(half, shape->leaves - first), 1, spines + first, half);
    unsigned group = divide_up(shape->pods, 2);
    for (unsigned plane = 0; plane < half; plane++)
        join_tiers(shape, spines + plane, shape->pods, half, cores + plane * group, group);
}

/* Adds the odd cases that have broken other monitors. Returns the switch that runs an embedded SM. */
static struct node *add_oddities(struct builder *builder)
{
    struct subnet *subnet = builder->subnet;
    struct node *leaf = subnet->nodes + subnet->host_count;
    struct node *odd = add_node(builder, TIER_SPINE, leaf->chip, ODD_SWITCH_PORTS);
    FORMAT(odd->name, "odd-switch");
    add_cable(&odd->ports[ODD_SWITCH_PORTS], &leaf->ports[leaf->port_count]);
    add_cable(&odd->ports[1], &odd->ports[2]);
    odd->ports[3].lanes = 4; /* no peer, yet 4X SDR */
    leaf->ports[2].wait_counts = (double)UINT64_MAX;
    sim_port_add_errors(&leaf->ports[2], SIM_LINK_DOWNED, UINT64_MAX);

    unsigned renamed = 0;
    for (struct node *host = subnet->nodes + 2; host < leaf && renamed < 2 + TWIN_NAMES; host++) {
        if (host->is_local)
            continue;
        if (renamed == 0)
            memset(host->name, 'x', DESCRIPTION_BYTES);
        else if (renamed == 1)
            FORMAT(host->name, "say \"hi\" \033[31m\xff \xe8\xa8\x88\xe7\xae\x97\xe6\xa9\x9f");
        else
            FORMAT(host->name, "localhost HCA-1");
        renamed++;
    }
    return odd;
}

bool sim_fabric_build(struct sim *sim, char *error, size_t error_size)
{
    const struct scenario_spec *spec = &sim->spec;
    struct fabric *fabric = &sim->fabric;
    if (!spec->rails)
        return true;
    struct builder builder = { .sim = sim, .shape = shape_for(spec) };
    size_t hosts = spec->hosts * builder.shape.rails;
    size_t switches = builder.shape.leaves + builder.shape.spines + builder.shape.cores + spec->odd;
    if (builder.shape.pods > spec->radix || hosts + switches > LAST_UNICAST_LID) {
        format_into(error, error_size, "demo keys hosts=%u and radix=%u do not fit a subnet of three tiers",
                    spec->hosts, spec->radix);
        return false;
    }

    /* Nodes and ports point at each other, so their arrays are allocated once and never move. */
    size_t most_ports = hosts * 2 + switches * (MAX(spec->radix, SWITCHX_PORTS) + 2) + ODD_SWITCH_PORTS;
    fabric->nodes = allocate(spec->subnets * (hosts + switches), sizeof(struct node));
    fabric->ports = allocate(spec->subnets * most_ports, sizeof(struct port));
    *LIST_PUSH(fabric->switches) = NULL;
    for (unsigned i = 0; i < spec->subnets; i++) {
        builder.subnet = &fabric->subnets[i];
        builder.subnet->nodes = fabric->nodes + fabric->node_count;
        add_tree(&builder);
        sim_managers_create(sim, builder.subnet, spec->odd && i == 0 ? add_oddities(&builder) : NULL);
    }
    if (spec->cables)
        sim_cable_faults_script(sim);
    fabric->neighbours = allocate(fabric->port_count, sizeof(*fabric->neighbours));
    sim_routes_reset(fabric);
    sim_traffic_start(sim);
    return true;
}

void sim_fabric_free(struct fabric *fabric)
{
    for (size_t i = 0; i < fabric->node_count; i++)
        free(fabric->nodes[i].hops);
    for (size_t i = 0; i < fabric->port_count; i++) {
        free(fabric->ports[i].errors);
        free(fabric->ports[i].faults);
    }
    free(fabric->nodes);
    free(fabric->ports);
    free(fabric->switches.items);
    free(fabric->neighbours);
    free(fabric->flows.items);
    free(fabric->causes.items);
}

size_t sim_fabric_bytes(const struct fabric *fabric)
{
    size_t bytes = fabric->switches.capacity * sizeof(struct node *) + fabric->flows.capacity * sizeof(struct flow) +
                   fabric->causes.capacity * sizeof(struct cause);
    for (size_t i = 0; i < fabric->node_count; i++)
        bytes += sizeof(struct node) + (fabric->nodes[i].hops ? fabric->switches.count : 0);
    for (size_t i = 0; i < fabric->port_count; i++)
        bytes += sizeof(struct port) + sizeof(*fabric->neighbours) +
                 (fabric->ports[i].errors ? SIM_ERROR_COUNT * sizeof(uint64_t) : 0);
    return bytes;
}
