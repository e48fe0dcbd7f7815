/*
 * Keeping the topology current without walking it again. Counters point at suspects; ports that are not active
 * are polled; and a slow rolling check of everything catches what gave no sign.
 */
#include "backend/fabric/discovery.h"

#include <errno.h>

enum { MAX_SUSPECTS_A_SWEEP = 32, MAX_SUSPECT_PORTS_A_SWEEP = 128, MAX_ROUTE_TESTS_A_SWEEP = 2, URGENT_FACTOR = 10 };

static const struct pace {
    double cycle_seconds, most_smps_per_s, idle_ports_per_s;
    uint64_t sa_period_ns;
} paces[] = {
    [SCOPE_CABLE] = { 120, 1, 0.2, 300 * SECOND },
    [SCOPE_SWITCH] = { 15, 20, 8, 60 * SECOND },
    [SCOPE_SUBNET] = { 3, 400, 64, 60 * SECOND },
};

static size_t check_cost(const struct fabric *fabric, const struct node *node)
{
    const size_t whole_node = 3; /* NodeInfo, NodeDescription, and the PortInfo that has its LID */
    return whole_node + (topology_explores(fabric, node) ? node->port_count : 0);
}

static void check_node(struct fabric *fabric, struct node *node, uint64_t now_ns)
{
    if (!node->depth)
        discovery_check_port(fabric, node, fabric->local.number);
    else if (node->reachable && backoff_allows(&node->smp_backoff, now_ns))
        discovery_probe(fabric, node->parent, node->parent_port, true);
    if (node->ignores_smps && backoff_allows(&node->smp_backoff, now_ns))
        backoff_fail(&node->smp_backoff, now_ns, LONGEST_RETRY);
}

static void roll_on(struct fabric *fabric, double seconds, uint64_t now_ns)
{
    const struct pace *pace = &paces[fabric->scope];
    size_t cycle_cost = 0;

    LIST_EACH (node, fabric->nodes)
        cycle_cost += check_cost(fabric, *node);
    double per_s = MIN((double)cycle_cost / pace->cycle_seconds, pace->most_smps_per_s);
    fabric->node_allowance += seconds * per_s * (fabric->urgent_nodes ? URGENT_FACTOR : 1);
    for (size_t checked = 0; fabric->node_allowance >= 1 && checked < fabric->nodes.count; checked++) {
        struct node *node = fabric->nodes.items[fabric->node_cursor++ % fabric->nodes.count];
        fabric->node_allowance -= (double)check_cost(fabric, node);
        fabric->urgent_nodes -= fabric->urgent_nodes > 0;
        check_node(fabric, node, now_ns);
    }
    fabric->node_allowance = MIN(fabric->node_allowance, 1);
}

/* Cables that were lost or are coming up go first: somebody is probably working on them. */
static void poll_inactive_ports(struct fabric *fabric, double seconds)
{
    double allowed = seconds * paces[fabric->scope].idle_ports_per_s;

    for (int cabled = 1; cabled >= 0; cabled--) {
        struct port_cursor *cursor = &fabric->port_cursors[cabled];
        cursor->allowance = MIN(cursor->allowance, 1) + allowed;
        for (size_t visited = 0; cursor->allowance >= 1 && visited < fabric->nodes.count; visited++) {
            struct node *node = fabric->nodes.items[cursor->node++ % fabric->nodes.count];
            if (!node->reachable || node->ignores_smps)
                continue;
            for (unsigned number = 1; number <= node->port_count; number++) {
                const struct port *port = node_port(node, number);
                bool ours = topology_explores(fabric, node) || (!node->depth && number == fabric->local.number);
                bool waiting = port->link.state != PORT_ACTIVE || !port->probed;
                if (ours ? waiting && !!port->peer == cabled : cabled && waiting && port_is_up(port)) {
                    discovery_check_port(fabric, node, number);
                    cursor->allowance--;
                }
            }
        }
    }
}

/* The node's counters are out of reach. If this gets through, the routes are fine and only its agent is dead. */
static void take_route_test(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct node *node = request->subject;

    if (node->contact != NODE_ANSWERING && (!reply->error || reply->error == -ETIMEDOUT))
        node->contact = reply->error ? NODE_UNROUTED : NODE_SILENT;
}
static const struct mad_kind route_test_kind = { IB_SMI_CLASS, IB_ATTR_NODE_INFO, .background = true,
                                                 .done = take_route_test };

static void check_cables(struct fabric *fabric, struct node *node)
{
    for (unsigned number = 1; number <= node->port_count; number++) {
        const struct port *port = node_port(node, number);
        /* Ask the neighbour, which can answer whatever has happened to this node. */
        if (port->peer && port_is_up(port) && (topology_explores(fabric, port->peer) || !port->peer->depth))
            discovery_check_port(fabric, port->peer, port->peer_port);
    }
}

static void check_suspects(struct fabric *fabric, uint64_t now_ns)
{
    unsigned suspects = 0, route_tests = 0;
    bool retried = false;

    LIST_EACH (each, fabric->nodes) {
        struct node *node = *each;
        if (node->ignores_smps && node->reachable && !retried && backoff_allows(&node->smp_backoff, now_ns)) {
            check_node(fabric, node, now_ns);
            retried = true;
        }
        if (!node->suspect || !node->reachable || suspects == MAX_SUSPECTS_A_SWEEP)
            continue;
        suspects++;
        node->suspect = false;
        check_cables(fabric, node);
        if (node->contact == NODE_ANSWERING) {
            check_node(fabric, node, now_ns);
        } else if (node->depth && !node->ignores_smps && !node->behind_silence &&
                   route_tests++ < MAX_ROUTE_TESTS_A_SWEEP) {
            uint16_t lid = port_lid(node, node_port(node->parent, node->parent_port)->peer_port);
            check_node(fabric, node, now_ns);
            mad_submit(fabric->engine, &(struct mad_request){ &route_test_kind, node, .lid = lid });
        }
    }
}

static void check_suspect_ports(struct fabric *fabric)
{
    unsigned checked = 0;

    LIST_EACH (node, fabric->nodes) {
        for (unsigned number = 1; number <= (*node)->port_count && checked < MAX_SUSPECT_PORTS_A_SWEEP; number++) {
            struct port *port = node_port(*node, number);
            if (!port->suspect)
                continue;
            /* The cable may lead somewhere else after a flap. */
            if (counter_moving(&port->link.counters[LINK_DOWNED]) && topology_explores(fabric, *node) &&
                port_is_up(port))
                discovery_probe(fabric, *node, number, true);
            port->suspect = false;
            discovery_check_port(fabric, *node, number);
            checked++;
        }
    }
}

static void follow_by_sa(struct fabric *fabric, uint64_t now_ns)
{
    bool doubts = fabric->sa_failed || fabric->urgent_nodes;
    uint64_t period_ns = paces[fabric->scope].sa_period_ns;

    LIST_EACH (node, fabric->nodes)
        doubts |= (*node)->suspect;
    if (!pace_due(fabric->sa_read_ns, doubts ? period_ns / 6 : period_ns, now_ns) ||
        !backoff_allows(&fabric->sa_backoff, now_ns))
        return;
    LIST_EACH (node, fabric->nodes)
        (*node)->suspect = false;
    fabric->urgent_nodes = 0;
    records_read(fabric);
}

void follow_changes(struct fabric *fabric, uint64_t now_ns)
{
    /* After a long pause, catching up at once would be a burst. */
    double seconds = MIN(to_seconds(now_ns - fabric->followed_ns), 15);

    fabric->followed_ns = now_ns;
    LIST_EACH (node, fabric->nodes)
        (*node)->port_reads = 0;
    if (fabric->uses_sa) {
        discovery_try_smps_again(fabric, now_ns);
        follow_by_sa(fabric, now_ns);
        return;
    }
    check_suspects(fabric, now_ns);
    check_suspect_ports(fabric);
    poll_inactive_ports(fabric, seconds);
    roll_on(fabric, seconds, now_ns);
}
