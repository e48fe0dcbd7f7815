#include "backend/fabric/routine_checks.h"

#include "backend/fabric/discovery.h"

#include <math.h>

/* NodeInfo, NodeDescription, and the PortInfo that has its LID. */
enum { IDENTITY_COST = 3 };
enum { SHORTEST_LAP_SECONDS = 3 };

/* All subnets share these rates. They leave room, within 30 SMPs a second, for the SMs and our own cables. */
static const struct pace {
    double smps_per_s, shortest_cycle_seconds;
} paces[] = {
    [SCOPE_CABLE] = { .smps_per_s = 0.25, .shortest_cycle_seconds = 120 },
    [SCOPE_SWITCH] = { .smps_per_s = 5, .shortest_cycle_seconds = 15 },
    [SCOPE_SUBNET] = { .smps_per_s = 18, .shortest_cycle_seconds = 3 },
};

/* Each check may spend this share of the budget, plus whatever the checks before it have left. */
static const double shares[CHECK_COUNT] = {
    [CHECK_FORWARDING] = 0.2, [CHECK_LOST_CABLES] = 0.15, [CHECK_NEWLY_IDLE] = 0.3,
    [CHECK_IDLE] = 0.1,       [CHECK_UNCABLED] = 0.1,     [CHECK_EVERYTHING] = 0.15,
};

static bool is_in_scope(const struct fabric *fabric, const struct node *node, unsigned number)
{
    return topology_explores(fabric, node) || (!node->depth && number == fabric->local.number);
}

/* A link needs no check if it receives packets, if its host answers, or if its other end is being checked. */
static bool is_idle(const struct fabric *fabric, const struct node *node, const struct port *port)
{
    const struct port *far = node_port(port->peer, port->peer_port);
    bool far_is_asked = topology_explores(fabric, port->peer) && node_takes_smps(port->peer) &&
                        (port->peer->guid < node->guid || (port->peer == node && far < port));
    bool host_answers =
        port->peer->type != NODE_SWITCH && port->peer->contact == NODE_ANSWERING && port->peer->agent.known;

    return !far_is_asked && !host_answers && topology_explores(fabric, node) &&
           !counter_moving(&port->link.counters[RX_BYTES]) && !counter_moving(&far->link.counters[RX_BYTES]);
}

static bool is_wanted(const struct fabric *fabric, enum routine_check check, const struct node *node, unsigned number)
{
    const struct port *port = node_port(node, number);
    bool is_waiting = port->link.state != PORT_ACTIVE || !port->probed;

    if (check == CHECK_LOST_CABLES)
        return is_waiting && (is_in_scope(fabric, node, number) ? port->peer != NULL : port_is_up(port));
    if (!is_in_scope(fabric, node, number))
        return false;
    if (check == CHECK_UNCABLED)
        return is_waiting && !port->peer;
    if (check == CHECK_EVERYTHING)
        return true;
    return !is_waiting && port->peer && is_idle(fabric, node, port) &&
           (check == CHECK_IDLE || port->went_idle || node_port(port->peer, port->peer_port)->went_idle);
}

/* Returns the SMPs that it costs. Port 0 stands for the node itself. */
static unsigned visit(struct fabric *fabric, enum routine_check check, struct node *node, unsigned number)
{
    if (!node_takes_smps(node))
        return 0;
    if (!number) {
        if (check != CHECK_EVERYTHING || !node->depth)
            return 0;
        discovery_probe(fabric, node->parent, node->parent_port, PROBE_IDENTITY);
        return IDENTITY_COST + (node->type != NODE_SWITCH && node_has_vendor_speed(node, node->ports));
    }
    struct port *port = node_port(node, number);
    if (port->checking || !is_wanted(fabric, check, node, number))
        return 0;
    port->went_idle = false;
    if (port->peer)
        node_port(port->peer, port->peer_port)->went_idle = false;
    discovery_check_port(fabric, node, number);
    return 1 + node_has_vendor_speed(node, port);
}

/* Continues from where the cursor last stopped, for at most `positions` nodes and ports. */
static void advance_cursor(struct fabric *fabric, enum routine_check check, size_t positions)
{
    struct port_cursor *cursor = &fabric->checks[check];

    for (; positions && cursor->budget >= 1; positions--) {
        struct node *node = fabric->nodes.items[cursor->node % fabric->nodes.count];
        if (cursor->port <= node->port_count)
            cursor->budget -= visit(fabric, check, node, cursor->port);
        if (++cursor->port > node->port_count) {
            cursor->node = (cursor->node + 1) % fabric->nodes.count;
            cursor->port = 0;
        }
    }
}

unsigned routine_checks_node_cost(const struct fabric *fabric, const struct node *node)
{
    return IDENTITY_COST + (topology_explores(fabric, node) ? node->port_count : 0U);
}

void routine_checks_queue(struct fabric *fabric, double seconds)
{
    const struct pace *pace = &paces[fabric->scope];
    size_t positions = 0, cycle_cost = 0;
    double left = 0;

    LIST_EACH (node, fabric->nodes) {
        positions += (*node)->port_count + 1U;
        cycle_cost += routine_checks_node_cost(fabric, *node);
    }
    for (enum routine_check check = 0; check < CHECK_COUNT; check++) {
        struct port_cursor *cursor = &fabric->checks[check];
        double earned = left + seconds * pace->smps_per_s * shares[check] / (fabric->siblings + 1);
        if (check == CHECK_EVERYTHING)
            earned = MIN(earned, seconds * (double)cycle_cost / pace->shortest_cycle_seconds);
        cursor->budget += earned;
        /* On a small fabric these two would otherwise repeat each second, and leave little for the last check. */
        bool is_low_priority = check == CHECK_IDLE || check == CHECK_UNCABLED;
        double laps = is_low_priority ? MIN(seconds / SHORTEST_LAP_SECONDS, 1) : 1;
        if (check != CHECK_FORWARDING)
            advance_cursor(fabric, check, (size_t)ceil(laps * (double)positions));
        /* Forwarding tables are read in bursts when congestion appears, so their budget accumulates. */
        left = MAX(cursor->budget - (check == CHECK_FORWARDING ? MAX_LFT_BLOCKS_PER_SWEEP : 1), 0);
        cursor->budget -= left;
    }
}
