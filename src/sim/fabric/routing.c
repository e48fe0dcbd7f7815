/* Shortest paths, spread over equal ports by destination. Forwarding tables are worked out, never stored. */
#include "sim/fabric/fabric.h"

#include <stdlib.h>
#include <string.h>

enum { UNREACHABLE = UINT8_MAX };

static const uint16_t *neighbours_of(const struct fabric *fabric, const struct node *node)
{
    return fabric->neighbours + (node->ports - fabric->ports);
}

/* Hops from every switch to `target`, found breadth first and then kept. */
static const uint8_t *hops_to(struct fabric *fabric, struct node *target)
{
    if (target->hops)
        return target->hops;
    uint8_t *hops = memset(allocate(fabric->switches.count, 1), UNREACHABLE, fabric->switches.count);
    uint16_t *queue = allocate(fabric->switches.count, sizeof(*queue));
    size_t queued = 0;
    queue[queued++] = target->switch_index;
    hops[target->switch_index] = 0;
    for (size_t i = 0; i < queued; i++) {
        const struct node *node = fabric->switches.items[queue[i]];
        const uint16_t *neighbours = neighbours_of(fabric, node);
        for (unsigned number = node->port_count; number > 0; number--) {
            uint16_t next = neighbours[number];
            if (hops[next] == UNREACHABLE && next) {
                hops[next] = hops[queue[i]] + 1;
                queue[queued++] = next;
            }
        }
    }
    free(queue);
    return target->hops = hops;
}

bool sim_route_exists(struct fabric *fabric, struct node *from, struct node *to)
{
    struct node *first = node_switch(from), *last = node_switch(to);
    return from == to || (first && last && hops_to(fabric, first)[last->switch_index] != UNREACHABLE);
}

struct port *sim_route_next(struct fabric *fabric, struct node *at, struct node *to)
{
    struct node *last = node_switch(to);
    if (at == to)
        return &at->ports[0];
    if (!last || !node_switch(at))
        return NULL;
    if (!node_is_switch(at))
        return &at->ports[1];
    if (at == last)
        return to->ports[1].peer;

    const uint8_t *hops = hops_to(fabric, last);
    const uint16_t *neighbours = neighbours_of(fabric, at);
    uint8_t choices[UINT8_MAX];
    unsigned count = 0;
    for (unsigned number = 1; number <= at->port_count; number++)
        if (hops[neighbours[number]] + 1 == hops[at->switch_index])
            choices[count++] = (uint8_t)number;
    return count ? &at->ports[choices[to->ordinal / at->route_divisor % count]] : NULL;
}

void sim_route_flow(struct fabric *fabric, struct flow *flow)
{
    memset(flow->path, 0, sizeof(flow->path));
    int last_stage = -1;
    for (struct node *at = flow->from; at != flow->to;) {
        struct port *port = sim_route_next(fabric, at, flow->to);
        int stage = port && port->peer->node->tier > at->tier ? (int)at->tier : STAGE_COUNT - (int)at->tier;
        if (!port || stage <= last_stage) { /* no route, or one that turns up again after going down */
            memset(flow->path, 0, sizeof(flow->path));
            return;
        }
        flow->path[stage] = port;
        last_stage = stage;
        at = port->peer->node;
    }
}

void sim_routes_reset(struct fabric *fabric)
{
    for (size_t i = 0; i < fabric->port_count; i++)
        fabric->neighbours[i] = fabric->ports[i].up ? fabric->ports[i].peer->node->switch_index : 0;
    for (size_t i = 0; i < fabric->node_count; i++) {
        free(fabric->nodes[i].hops);
        fabric->nodes[i].hops = NULL;
    }
    LIST_EACH (flow, fabric->flows)
        sim_route_flow(fabric, flow);
}
