/*
 * A port waits because the buffer at the far end of its cable is full. If that is a host's, the host is the cause.
 * If it is a switch's, then one of that switch's ports is not draining it: because that port waits in turn, or
 * because it already sends all that it can.
 */
#include "analysis/rules/congestion_roots.h"

#include "model/route_rows.h"

#include <stdlib.h>
#include <string.h>

/* Wait can shrink toward the root, so a port with only this share of the threshold may still continue a chain. */
#define WEAK_SHARE 0.2F
/* Where the tick is unknown, a wait below this share of the largest one is noise. */
#define NOISE_SHARE 0.01F
/* A load that management packets alone can account for. */
#define MAD_ONLY_LOAD 1e-4F

/* How well an egress port explains the wait of a port that sends into its switch, from worst to best. */
enum score { NO_SCORE, IS_UNREADABLE, WAITS_WEAKLY, IS_FULL_OFF_ROUTE, WAITS_OFF_ROUTE, IS_FULL, WAITS, IS_CONTENDED };

/* One switch's egress ports that could explain a wait, cached so that its ports are scanned only once. */
struct egress_ports {
    size_t first, count;
    float fastest_free_bps; /* the most that arrives over one cable whose sender does not wait */
};

struct tracer {
    branch_list *forest;
    float stall, full, least_unscaled_per_s;
    LIST(struct graph_port *) egress;
    LIST(struct egress_ports) switches;
    struct map branches_by_port, switches_by_node;
    const struct section *forwarding;
    struct map tables_by_guid; /* to the first block */
};

static float wait_per_s(const struct graph_port *port)
{
    return port->link->counters[XMIT_WAIT].raw_per_s;
}

/* With no known tick the stall is a guess. But a port that waits while it sends almost nothing is blocked. */
static bool waits(const struct tracer *tracer, const struct graph_port *port, float share)
{
    if (port->wait_basis != WAIT_UNSCALED)
        return port->stall >= share * tracer->stall;
    bool is_blocked =
        port->link->counters[TX_BYTES].has_rate && port->load < MAD_ONLY_LOAD && port->stall >= port->load;
    return wait_per_s(port) >= tracer->least_unscaled_per_s && (is_blocked || port->stall >= share * tracer->stall);
}

static bool has_unreadable_wait(const struct graph_port *port)
{
    return port->wait_basis <= WAIT_SATURATED && link_is_up(port);
}

static struct egress_ports egress_ports_of(struct tracer *tracer, const struct graph_node *node)
{
    uint32_t at = map_get(&tracer->switches_by_node, (uintptr_t)node);
    struct egress_ports egress = { .first = tracer->egress.count };

    if (at < tracer->switches.count)
        return tracer->switches.items[at];
    for (EACH_PORT_OF(port, node)) {
        if (port->peer && (waits(tracer, port, WEAK_SHARE) || port->load >= tracer->full || has_unreadable_wait(port)))
            *LIST_PUSH(tracer->egress) = port;
        if (port->peer && !waits(tracer, port->peer, 1))
            egress.fastest_free_bps =
                MAX(egress.fastest_free_bps, port->peer->load * (float)port->peer->link->rate_bps);
    }
    egress.count = tracer->egress.count - egress.first;
    map_put(&tracer->switches_by_node, (uintptr_t)node, tracer->switches.count);
    return *LIST_PUSH(tracer->switches) = egress;
}

/* Packets do not turn back, and in a tree those that have started down do not go up again. */
static bool may_follow(const struct graph_port *upstream, const struct graph_port *out)
{
    const struct graph_node *from = upstream->node, *at = out->node, *to = out->peer->node;
    return to != from && !(from->tier > at->tier && to->tier > at->tier);
}

/* Marks the egress ports that the LFTs use for traffic from `upstream`; all of them if an LFT is missing. */
static void mark_routed_egress_ports(const struct tracer *tracer, const struct graph_port *upstream,
                                     bool routed[UINT8_MAX + 1])
{
    uint64_t near_guid = upstream->node->guid, far_guid = upstream->peer->node->guid;
    uint32_t near = map_get(&tracer->tables_by_guid, near_guid), far = map_get(&tracer->tables_by_guid, far_guid);
    bool is_known = near != MAP_MISSING && far != MAP_MISSING;

    memset(routed, !is_known, UINT8_MAX + 1);
    for (; is_known && MAX(near, far) < tracer->forwarding->count; near++, far++) {
        const struct forwarding_row *here = section_row(tracer->forwarding, near);
        const struct forwarding_row *there = section_row(tracer->forwarding, far);
        if (here->guid != near_guid || there->guid != far_guid)
            break;
        for (size_t i = 0; i < LIDS_A_BLOCK; i++)
            routed[there->ports[i]] |= here->ports[i] == upstream->port;
    }
}

/* One sender can fill a link without harm. If several add up to exactly its rate, the link is holding them back. */
static bool is_contended(const struct tracer *tracer, const struct graph_port *out, const struct egress_ports *egress)
{
    return out->degraded || egress->fastest_free_bps < tracer->full * out->load * (float)out->link->rate_bps;
}

/* Adaptive routing can depart from the LFTs, so an egress port that they do not use still counts, but for less. */
static enum score score_of(const struct tracer *tracer, const struct graph_port *upstream, const struct graph_port *out,
                           const struct egress_ports *egress, bool is_routed)
{
    if (out == upstream->peer)
        return NO_SCORE;
    if (waits(tracer, out, 1))
        return is_routed && may_follow(upstream, out) ? WAITS : WAITS_OFF_ROUTE;
    if (!may_follow(upstream, out))
        return NO_SCORE;
    if (out->load >= tracer->full)
        return !is_routed ? IS_FULL_OFF_ROUTE : is_contended(tracer, out, egress) ? IS_CONTENDED : IS_FULL;
    return has_unreadable_wait(out) ? IS_UNREADABLE : WAITS_WEAKLY;
}

/* Breaks ties: prefers the longer wait, or among full links the degraded and then the fuller one. */
static float weight_of(const struct tracer *tracer, const struct graph_port *out)
{
    return out->load >= tracer->full ? out->load + (float)out->degraded : out->stall;
}

static uint32_t branch_of(struct tracer *tracer, struct graph_port *port)
{
    branch_list *forest = tracer->forest;
    uint32_t at = map_get(&tracer->branches_by_port, (uintptr_t)port);

    if (at != MAP_MISSING)
        return at;
    map_put(&tracer->branches_by_port, (uintptr_t)port, forest->count);
    *LIST_PUSH(*forest) =
        (struct branch){ .port = port, .parent = NO_BRANCH, .first_child = NO_BRANCH, .next_sibling = NO_BRANCH };
    return (uint32_t)forest->count - 1;
}

static enum cause cause_of_full_link(const struct graph_port *port)
{
    if (port->degraded)
        return CAUSE_DEGRADED_LINK;
    return node_is_switch(port->peer->node) ? CAUSE_OVERLOADED_LINK : CAUSE_MANY_SENDERS;
}

/* The egress port that best explains a branch's wait, or NULL if this branch is a root. */
static struct graph_port *next_hop(struct tracer *tracer, struct branch *branch)
{
    const struct graph_port *upstream = branch->port;
    struct graph_port *best = NULL, *unreadable_port = NULL;
    enum score best_score = NO_SCORE;
    bool routed[UINT8_MAX + 1];
    unsigned unreadable = 0;

    if (upstream->load >= tracer->full && !waits(tracer, upstream, 1)) {
        branch->cause = (uint8_t)cause_of_full_link(upstream);
        return NULL;
    }
    branch->cause = CAUSE_UNKNOWN;
    if (!node_is_switch(upstream->peer->node)) {
        branch->cause = has_unreadable_wait(upstream) ? CAUSE_UNKNOWN : CAUSE_SLOW_RECEIVER;
        return NULL;
    }
    struct egress_ports egress = egress_ports_of(tracer, upstream->peer->node);
    mark_routed_egress_ports(tracer, upstream, routed);
    for (size_t i = egress.first; i < egress.first + egress.count; i++) {
        struct graph_port *out = tracer->egress.items[i];
        enum score score = score_of(tracer, upstream, out, &egress, routed[out->port]);
        unreadable += score == IS_UNREADABLE;
        unreadable_port = score == IS_UNREADABLE ? out : unreadable_port;
        if (score > best_score || (best && score == best_score && weight_of(tracer, out) > weight_of(tracer, best))) {
            best = out;
            best_score = score;
        }
    }
    branch->unreadable_ports = (uint8_t)unreadable;
    /* Follow a single port whose wait cannot be read. With several, the right one is unknown. */
    if (best_score == IS_UNREADABLE)
        return unreadable == 1 ? unreadable_port : NULL;
    return best;
}

/* Walks downstream from one waiting port until it meets a root, a port from an earlier walk, or a loop. */
static void follow(struct tracer *tracer, struct graph_port *start)
{
    branch_list *forest = tracer->forest;
    size_t walk_start = forest->count;

    for (uint32_t at = branch_of(tracer, start); at >= walk_start;) {
        struct graph_port *out = next_hop(tracer, &forest->items[at]);
        uint32_t parent = out ? branch_of(tracer, out) : NO_BRANCH;
        if (!out || (parent >= walk_start && parent <= at))
            return;
        forest->items[at].parent = parent;
        at = parent;
    }
}

/* Unexplained waits that end in one switch probably share a cause, so the longest becomes the root of the others. */
static void merge_unexplained(branch_list *forest)
{
    struct branch *branches = forest->items;
    struct map longest_by_switch = { 0 };

    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t at = 0; at < forest->count; at++) {
            const struct graph_node *far = branches[at].port->peer->node;
            if (branches[at].parent != NO_BRANCH || branches[at].cause != CAUSE_UNKNOWN || !node_is_switch(far))
                continue;
            uint32_t longest = map_get(&longest_by_switch, (uintptr_t)far);
            if (pass && longest != at)
                branches[at].parent = longest;
            else if (!pass && (longest == MAP_MISSING || branches[at].port->stall > branches[longest].port->stall))
                map_put(&longest_by_switch, (uintptr_t)far, at);
        }
    }
    map_clear(&longest_by_switch);
}

static void link_children(branch_list *forest)
{
    struct branch *branches = forest->items;
    uint32_t *unfinished = allocate(forest->count, sizeof(*unfinished));

    for (uint32_t at = (uint32_t)forest->count; at--;) {
        uint32_t parent = branches[at].parent;
        if (parent != NO_BRANCH) {
            branches[at].next_sibling = branches[parent].first_child;
            branches[parent].first_child = at;
            unfinished[parent]++;
        }
    }
    /* Sum the victims from each leaf toward its root, and stop at a branch that has children left to count. */
    for (uint32_t leaf = 0; leaf < forest->count; leaf++) {
        for (uint32_t at = leaf; branches[leaf].first_child == NO_BRANCH && branches[at].parent != NO_BRANCH;) {
            branches[branches[at].parent].victims += branches[at].victims + 1;
            at = branches[at].parent;
            if (--unfinished[at])
                break;
        }
    }
    free(unfinished);
}

static void count_other_full_links(const struct tracer *tracer, struct branch *root)
{
    for (EACH_PORT_OF(port, root->port->node))
        root->other_full_links = (uint8_t)(root->other_full_links + (port != root->port && port->load >= tracer->full));
}

void congestion_roots_trace(const struct analysis *analysis, branch_list *forest)
{
    struct tracer tracer = { .forest = forest,
                             .stall = (float)threshold(analysis, THRESHOLD_STALL),
                             .full = (float)threshold(analysis, THRESHOLD_FULL),
                             .least_unscaled_per_s = (float)threshold(analysis, THRESHOLD_WAIT_FLOOR),
                             .forwarding = INPUT(analysis, FORWARDING) };

    for (size_t i = section_count(tracer.forwarding); i--;)
        map_put(&tracer.tables_by_guid, ((const struct forwarding_row *)section_row(tracer.forwarding, i))->guid, i);
    LIST_EACH (port, analysis->waiting)
        if ((*port)->wait_basis == WAIT_UNSCALED && (*port)->stall < tracer.stall)
            tracer.least_unscaled_per_s = MAX(tracer.least_unscaled_per_s, NOISE_SHARE * wait_per_s(*port));
    LIST_EACH (port, analysis->waiting)
        if (waits(&tracer, *port, 1))
            follow(&tracer, *port);
    merge_unexplained(forest);
    link_children(forest);
    LIST_EACH (branch, *forest)
        if (branch->parent == NO_BRANCH && branch->port->load >= tracer.full)
            count_other_full_links(&tracer, branch);
    free(tracer.egress.items);
    free(tracer.switches.items);
    map_clear(&tracer.branches_by_port);
    map_clear(&tracer.switches_by_node);
    map_clear(&tracer.tables_by_guid);
}
