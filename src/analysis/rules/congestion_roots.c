/*
 * A port waits because the buffer at the far end of its cable is full. If that is a host's, the host is the cause.
 * If it is a switch's, then one of that switch's ports is not draining it: because that port waits in turn, or
 * because it already sends all that it can.
 */
#include "analysis/rules/congestion_roots.h"

#include "model/route_rows.h"

#include <stdlib.h>
#include <string.h>

/* Wait may thin out towards its root, so a port with this share of the threshold can still carry a chain on. */
#define FAINT 0.2F
/* Where the tick is unknown, what is this far below the greatest wait is noise. */
#define NOISE 0.01F
/* A load that management packets alone can account for. */
#define NEXT_TO_NOTHING 1e-4F

/* How well an exit explains the wait of a port that feeds its switch, worst first. */
enum merit { NO_MERIT, IS_BLIND, WAITS_FAINTLY, IS_FULL_OFF_ROUTE, WAITS_OFF_ROUTE, IS_FULL, WAITS, IS_CONTENDED };

/* The exits of one switch that could explain anything, so that each feeder need not look at all of its ports. */
struct exits {
    size_t first, count;
    float fastest_free_bps; /* the most that arrives over one cable whose sender does not wait */
};

struct tracer {
    struct forest *forest;
    float stall, full, least_unscaled_per_s;
    LIST(struct end *) exits;
    LIST(struct exits) switches;
    struct map switches_by_vertex;
    const struct section *forwarding;
    struct map tables_by_guid; /* to the first block */
};

static float wait_per_s(const struct end *end)
{
    return end->link->counters[XMIT_WAIT].raw_per_s;
}

/* With no tick the stall is a guess. But a port that sends next to nothing, and waits longer than that, is blocked. */
static bool waits(const struct tracer *tracer, const struct end *end, float share)
{
    if (end->wait_basis != WAIT_UNSCALED)
        return end->stall >= share * tracer->stall;
    bool is_blocked = end->link->counters[TX_BYTES].has_rate && end->load < NEXT_TO_NOTHING && end->stall >= end->load;
    return wait_per_s(end) >= tracer->least_unscaled_per_s && (is_blocked || end->stall >= share * tracer->stall);
}

static bool is_blind(const struct end *end)
{
    return end->wait_basis <= WAIT_SATURATED && end_is_up(end);
}

static struct exits exits_of(struct tracer *tracer, const struct vertex *vertex)
{
    uint32_t at = map_get(&tracer->switches_by_vertex, (uintptr_t)vertex);
    struct exits exits = { .first = tracer->exits.count };

    if (at < tracer->switches.count)
        return tracer->switches.items[at];
    for (EACH_END_OF(end, vertex)) {
        if (end->peer && (waits(tracer, end, FAINT) || end->load >= tracer->full || is_blind(end)))
            *LIST_PUSH(tracer->exits) = end;
        if (end->peer && !waits(tracer, end->peer, 1))
            exits.fastest_free_bps = MAX(exits.fastest_free_bps, end->peer->load * (float)end->peer->link->rate_bps);
    }
    exits.count = tracer->exits.count - exits.first;
    map_put(&tracer->switches_by_vertex, (uintptr_t)vertex, tracer->switches.count);
    return *LIST_PUSH(tracer->switches) = exits;
}

/* Packets do not turn back, and in a tree those that have started down do not go up again. */
static bool may_follow(const struct end *feeder, const struct end *exit)
{
    const struct vertex *from = feeder->vertex, *at = exit->vertex, *to = exit->peer->vertex;
    return to != from && !(from->tier > at->tier && to->tier > at->tier);
}

/* Marks the exits to which some destination is routed through the feeder; all of them if a table is missing. */
static void mark_routed_exits(const struct tracer *tracer, const struct end *feeder, bool routed[UINT8_MAX + 1])
{
    uint64_t near_guid = feeder->vertex->guid, far_guid = feeder->peer->vertex->guid;
    uint32_t near = map_get(&tracer->tables_by_guid, near_guid), far = map_get(&tracer->tables_by_guid, far_guid);
    bool is_known = near != MAP_MISSING && far != MAP_MISSING;

    memset(routed, !is_known, UINT8_MAX + 1);
    for (; is_known && MAX(near, far) < tracer->forwarding->count; near++, far++) {
        const struct forwarding_row *here = section_row(tracer->forwarding, near);
        const struct forwarding_row *there = section_row(tracer->forwarding, far);
        if (here->guid != near_guid || there->guid != far_guid)
            break;
        for (size_t i = 0; i < LIDS_A_BLOCK; i++)
            routed[there->ports[i]] |= here->ports[i] == feeder->port;
    }
}

/* One sender may fill a link and harm nobody. Several add up to just its rate only because it holds them back. */
static bool is_contended(const struct tracer *tracer, const struct end *exit, const struct exits *exits)
{
    return exit->degraded || exits->fastest_free_bps < tracer->full * exit->load * (float)exit->link->rate_bps;
}

/* Adaptive routing can leave the tables' routes, so an exit that is off them still counts, but for less. */
static enum merit merit_of(const struct tracer *tracer, const struct end *feeder, const struct end *exit,
                           const struct exits *exits, bool is_routed)
{
    if (exit == feeder->peer)
        return NO_MERIT;
    if (waits(tracer, exit, 1))
        return is_routed && may_follow(feeder, exit) ? WAITS : WAITS_OFF_ROUTE;
    if (!may_follow(feeder, exit))
        return NO_MERIT;
    if (exit->load >= tracer->full)
        return !is_routed ? IS_FULL_OFF_ROUTE : is_contended(tracer, exit, exits) ? IS_CONTENDED : IS_FULL;
    return is_blind(exit) ? IS_BLIND : WAITS_FAINTLY;
}

/* Among exits of equal merit: the longer wait, or the link that is degraded or else fuller. */
static float weight_of(const struct tracer *tracer, const struct end *exit)
{
    return exit->load >= tracer->full ? exit->load + (float)exit->degraded : exit->stall;
}

static uint32_t branch_of(struct forest *forest, struct end *end)
{
    uint32_t at = map_get(&forest->by_end, (uintptr_t)end);

    if (at != MAP_MISSING)
        return at;
    map_put(&forest->by_end, (uintptr_t)end, forest->branches.count);
    *LIST_PUSH(forest->branches) =
        (struct branch){ end, .parent = NO_BRANCH, .first_child = NO_BRANCH, .next_sibling = NO_BRANCH };
    return (uint32_t)forest->branches.count - 1;
}

static enum cause cause_of_full_link(const struct end *end)
{
    if (end->degraded)
        return CAUSE_DEGRADED_LINK;
    return vertex_is_switch(end->peer->vertex) ? CAUSE_OVERLOADED_LINK : CAUSE_MANY_SENDERS;
}

/* The exit that best explains a branch's wait, or NULL if the wait ends at this branch. */
static struct end *next_hop(struct tracer *tracer, struct branch *branch)
{
    const struct end *feeder = branch->end;
    struct end *best = NULL, *blind_onward = NULL;
    enum merit best_merit = NO_MERIT;
    bool routed[UINT8_MAX + 1];
    unsigned blind = 0;

    if (feeder->load >= tracer->full && !waits(tracer, feeder, 1)) {
        branch->cause = (uint8_t)cause_of_full_link(feeder);
        return NULL;
    }
    branch->cause = CAUSE_UNKNOWN;
    if (!vertex_is_switch(feeder->peer->vertex)) {
        branch->cause = is_blind(feeder) ? CAUSE_UNKNOWN : CAUSE_SLOW_RECEIVER;
        return NULL;
    }
    struct exits exits = exits_of(tracer, feeder->peer->vertex);
    mark_routed_exits(tracer, feeder, routed);
    for (size_t i = exits.first; i < exits.first + exits.count; i++) {
        struct end *exit = tracer->exits.items[i];
        enum merit merit = merit_of(tracer, feeder, exit, &exits, routed[exit->port]);
        blind += merit == IS_BLIND;
        blind_onward = merit == IS_BLIND ? exit : blind_onward;
        if (merit > best_merit || (best && merit == best_merit && weight_of(tracer, exit) > weight_of(tracer, best))) {
            best = exit;
            best_merit = merit;
        }
    }
    branch->blind_exits = (uint8_t)blind;
    /* One port that cannot be read is a lead. Of several, there is no telling which. */
    if (best_merit == IS_BLIND)
        return blind == 1 ? blind_onward : NULL;
    return best;
}

/* Walks from one waiting port until it meets a root, a port that was walked before, or its own trail. */
static void follow(struct tracer *tracer, struct end *start)
{
    struct forest *forest = tracer->forest;
    size_t trail = forest->branches.count;

    for (uint32_t at = branch_of(forest, start); at >= trail;) {
        struct end *exit = next_hop(tracer, &forest->branches.items[at]);
        uint32_t parent = exit ? branch_of(forest, exit) : NO_BRANCH;
        if (!exit || (parent >= trail && parent <= at))
            return;
        forest->branches.items[at].parent = parent;
        at = parent;
    }
}

/* Ports whose wait ends unexplained in one switch have one cause, so the longest wait stands for them all. */
static void gather_unexplained(struct forest *forest)
{
    struct branch *branches = forest->branches.items;
    struct map longest_by_switch = { 0 };

    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t at = 0; at < forest->branches.count; at++) {
            const struct vertex *far = branches[at].end->peer->vertex;
            if (branches[at].parent != NO_BRANCH || branches[at].cause != CAUSE_UNKNOWN || !vertex_is_switch(far))
                continue;
            uint32_t longest = map_get(&longest_by_switch, (uintptr_t)far);
            if (pass && longest != at)
                branches[at].parent = longest;
            else if (!pass && (longest == MAP_MISSING || branches[at].end->stall > branches[longest].end->stall))
                map_put(&longest_by_switch, (uintptr_t)far, at);
        }
    }
    map_clear(&longest_by_switch);
}

static void link_children(struct forest *forest)
{
    struct branch *branches = forest->branches.items;
    uint32_t *unfinished = allocate(forest->branches.count, sizeof(*unfinished));

    for (uint32_t at = (uint32_t)forest->branches.count; at--;) {
        uint32_t parent = branches[at].parent;
        if (parent != NO_BRANCH) {
            branches[at].next_sibling = branches[parent].first_child;
            branches[parent].first_child = at;
            unfinished[parent]++;
        }
    }
    /* From each tip towards its root, as far as every child has been counted. */
    for (uint32_t tip = 0; tip < forest->branches.count; tip++) {
        for (uint32_t at = tip; branches[tip].first_child == NO_BRANCH && branches[at].parent != NO_BRANCH;) {
            branches[branches[at].parent].victims += branches[at].victims + 1;
            at = branches[at].parent;
            if (--unfinished[at])
                break;
        }
    }
    free(unfinished);
}

static void count_rivals(const struct tracer *tracer, struct branch *root)
{
    for (EACH_END_OF(end, root->end->vertex))
        root->full_rivals = (uint8_t)(root->full_rivals + (end != root->end && end->load >= tracer->full));
}

void trace_congestion(const struct analysis *analysis, struct forest *forest)
{
    struct tracer tracer = { forest, .stall = (float)threshold(analysis, THRESHOLD_STALL),
                             (float)threshold(analysis, THRESHOLD_FULL),
                             (float)threshold(analysis, THRESHOLD_WAIT_FLOOR),
                             .forwarding = INPUT(analysis, FORWARDING) };

    for (size_t i = section_count(tracer.forwarding); i--;)
        map_put(&tracer.tables_by_guid, ((const struct forwarding_row *)section_row(tracer.forwarding, i))->guid, i);
    LIST_EACH (end, analysis->waiting)
        if ((*end)->wait_basis == WAIT_UNSCALED && (*end)->stall < tracer.stall)
            tracer.least_unscaled_per_s = MAX(tracer.least_unscaled_per_s, NOISE * wait_per_s(*end));
    LIST_EACH (end, analysis->waiting)
        if (waits(&tracer, *end, 1))
            follow(&tracer, *end);
    gather_unexplained(forest);
    link_children(forest);
    LIST_EACH (branch, forest->branches)
        if (branch->parent == NO_BRANCH && branch->end->load >= tracer.full)
            count_rivals(&tracer, branch);
    free(tracer.exits.items);
    free(tracer.switches.items);
    map_clear(&tracer.switches_by_vertex);
    map_clear(&tracer.tables_by_guid);
}

void forest_free(struct forest *forest)
{
    free(forest->branches.items);
    map_clear(&forest->by_end);
}
