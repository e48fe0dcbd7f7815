/* Creates congestion: extra flows that meet at one link, and any fault of that link. */
#include "sim/state.h"

#include <errno.h>

enum { ATTEMPTS = 64, MAX_FLOWS = 4, HOSTS_PER_SCRIPTED_CAUSE = 600 };

/* The flows and the root link chosen so far for a new cause. */
struct plan {
    struct sim *sim;
    uint64_t random;
    struct node *anchor; /* the first sender */
    struct port *root;
    struct node *from[MAX_FLOWS], *to[MAX_FLOWS];
    unsigned count;
};

static unsigned random_below(struct plan *plan, unsigned sides)
{
    plan->random = hash_mix(plan->random);
    return (unsigned)(plan->random % sides);
}

static bool is_free(const struct plan *plan, struct node *host)
{
    for (unsigned i = 0; i < plan->count; i++)
        if (host == plan->from[i] || host == plan->to[i])
            return false;
    return host != plan->anchor && !host->in_cause && !host->is_local && !host->pma_dead && node_switch(host);
}

/* Visits every host of the subnet as `step` rises, starting with those on the anchor's rail. */
static struct node *host_at(const struct plan *plan, unsigned start, unsigned step)
{
    const struct subnet *subnet = plan->anchor->subnet;
    unsigned hosts = plan->sim->spec.hosts, rail_start = (plan->anchor->lid - 1U) / hosts * hosts;
    return &subnet->nodes[(rail_start + (step < hosts ? (start + step) % hosts : step)) % subnet->host_count];
}

/* A free host that is, or is not, on this leaf. */
static struct node *pick_host(struct plan *plan, const struct node *leaf, bool on_leaf)
{
    unsigned start = random_below(plan, plan->sim->spec.hosts);
    for (unsigned step = 0; step < plan->anchor->subnet->host_count; step++) {
        struct node *host = host_at(plan, start, step);
        if (is_free(plan, host) && (node_switch(host) == leaf) == on_leaf)
            return host;
    }
    return NULL;
}

static bool add_flow(struct plan *plan, struct node *from, struct node *to)
{
    if (!from || !to)
        return false;
    plan->from[plan->count] = from;
    plan->to[plan->count++] = to;
    return true;
}

/* Routes to one host merge above its leaf, so only senders on that leaf make its own link the fullest. */
static bool plan_host_link(struct plan *plan, unsigned neighbours)
{
    struct node *receiver = pick_host(plan, node_switch(plan->anchor), false);
    if (!receiver)
        receiver = pick_host(plan, node_switch(plan->anchor), true);
    if (!add_flow(plan, plan->anchor, receiver))
        return false;
    plan->root = receiver->ports[1].peer;
    add_flow(plan, pick_host(plan, plan->root->node, false), receiver);
    for (unsigned i = 0; i < neighbours; i++)
        if (!add_flow(plan, pick_host(plan, plan->root->node, true), receiver))
            return i > 0;
    return true;
}

/* The flows diverge right after the uplink, so that no later link is as full. */
static bool plan_uplink(struct plan *plan, unsigned least_flows, unsigned most_flows)
{
    struct fabric *fabric = &plan->sim->fabric;
    struct node *leaf = node_switch(plan->anchor);
    unsigned half = plan->sim->spec.radix / 2, start = random_below(plan, plan->sim->spec.hosts);
    plan->root = &leaf->ports[half + 1 + random_below(plan, half)];
    const struct port *onward[MAX_FLOWS] = { NULL };
    for (unsigned step = 0; step < leaf->subnet->host_count && plan->count < most_flows; step++) {
        struct node *receiver = host_at(plan, start, step);
        if (!is_free(plan, receiver) || sim_route_next(fabric, leaf, receiver) != plan->root)
            continue;
        bool diverges = true;
        onward[plan->count] = sim_route_next(fabric, plan->root->peer->node, receiver);
        for (unsigned i = 0; i < plan->count; i++)
            diverges &= onward[i] != onward[plan->count];
        if (diverges && !add_flow(plan, plan->count ? pick_host(plan, leaf, true) : plan->anchor, receiver))
            break;
    }
    return plan->count >= least_flows;
}

static bool make_plan(struct plan *plan, enum sim_cause kind)
{
    if (kind == SIM_OVERLOADED_LINK)
        return plan_uplink(plan, 2, 3);
    if (kind == SIM_DEGRADED_LINK && random_below(plan, 2))
        return plan_uplink(plan, 1, 2);
    return plan_host_link(plan, kind == SIM_MANY_SENDERS ? 2 : 0);
}

/* Checks that no root is starved or stalled by another cause. It would then be a victim, and not a root. */
static bool roots_stand_alone(const struct fabric *fabric)
{
    for (size_t i = 0; i < fabric->causes.count; i++) {
        const struct cause *cause = &fabric->causes.items[i];
        const struct port *root = cause->root;
        if (cause->schedule.period_s == 0 && (root->load.held > 0 || root->bytes_per_s < 0.99F * root->load.capacity))
            return false;
    }
    return true;
}

/* Scripted causes may overlap. A lasting one is undone if it turns any lasting root into a victim. */
static bool apply_plan(const struct plan *plan, enum sim_cause kind, struct schedule schedule)
{
    struct fabric *fabric = &plan->sim->fabric;
    struct port *root = plan->root;
    uint8_t lanes = root->lanes;
    *LIST_PUSH(fabric->causes) = (struct cause){ kind, root, schedule };
    if (kind == SIM_DEGRADED_LINK)
        root->lanes = root->peer->lanes = 1;
    for (unsigned i = 0; i < plan->count; i++)
        sim_flow_add(fabric, plan->from[i], plan->to[i])->cause = (uint32_t)fabric->causes.count;

    if (schedule.period_s == 0) {
        sim_traffic_changed(plan->sim);
        if (!roots_stand_alone(fabric)) {
            fabric->causes.count--;
            fabric->flows.count -= plan->count;
            root->lanes = root->peer->lanes = lanes;
            sim_traffic_changed(plan->sim);
            return false;
        }
    }
    root->node->in_cause = true;
    for (unsigned i = 0; i < plan->count; i++)
        plan->from[i]->in_cause = plan->to[i]->in_cause = true;
    return true;
}

/* Returns the root, or NULL if no link suits. If `sender` is NULL, the seed chooses one. */
static struct port *add_cause(struct sim *sim, enum sim_cause kind, uint64_t seed, struct node *sender,
                              struct schedule schedule)
{
    for (unsigned attempt = 0; attempt < ATTEMPTS; attempt++) {
        struct plan plan = { .sim = sim, .random = sim_hash(sim, seed, attempt) };
        const struct subnet *subnet = &sim->fabric.subnets[random_below(&plan, sim->spec.subnets)];
        struct node *anchor = sender ? sender : &subnet->nodes[random_below(&plan, subnet->host_count)];
        if (!sender && !is_free(&plan, anchor))
            continue;
        plan.anchor = anchor;
        if (make_plan(&plan, kind) && !plan.root->node->in_cause && apply_plan(&plan, kind, schedule))
            return plan.root;
    }
    return NULL;
}

void sim_causes_script(struct sim *sim)
{
    static const struct {
        enum sim_cause kind;
        unsigned rail;
        struct schedule schedule;
    } local[] = {
        { SIM_SLOW_RECEIVER, .rail = 1, .schedule = { .first_s = 0, .on_s = 40, .period_s = 70 } },
        { SIM_MANY_SENDERS, .rail = 4, .schedule = { .first_s = 14, .on_s = 18, .period_s = 55 } },
        { SIM_OVERLOADED_LINK, .rail = 6, .schedule = { .first_s = 44, .on_s = 20, .period_s = 85 } },
    };
    struct fabric *fabric = &sim->fabric;
    for (unsigned i = 0; i < ARRAY_LEN(local); i++) {
        struct node *adapter = fabric->local[local[i].rail % sim->spec.rails];
        add_cause(sim, local[i].kind, i, adapter->in_cause ? NULL : adapter, local[i].schedule);
    }
    for (unsigned i = 0; i <= fabric->subnets[0].host_count / HOSTS_PER_SCRIPTED_CAUSE; i++) {
        struct schedule schedule = { .first_s = -10.0 - 23 * i, .on_s = 30, .period_s = 75 + i };
        add_cause(sim, (i + 1) % SIM_DEGRADED_LINK, ARRAY_LEN(local) + i, NULL, schedule);
    }
    struct node *second_switch = fabric->switches.items[2];
    fabric->noisy_port = &second_switch->ports[second_switch->tier == TIER_LEAF ? sim->spec.radix : 1];
}

int sim_plant_cause(struct sim *sim, enum sim_cause cause, uint64_t seed, struct sim_root *root)
{
    sim_enter(&sim->io);
    const struct port *port = sim->spec.rails ? add_cause(sim, cause, ~seed, NULL, (struct schedule){ 0 }) : NULL;
    if (port)
        *root = (struct sim_root){ port->node->name, port->node->guid, port->number };
    sim_leave(sim);
    return port ? 0 : -ENOENT;
}
