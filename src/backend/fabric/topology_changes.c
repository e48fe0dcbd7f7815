#include "backend/fabric/topology_changes.h"

#include "backend/fabric/discovery.h"
#include "backend/fabric/discovery_sa.h"
#include "backend/fabric/routine_checks.h"

#include <errno.h>

enum { MAX_SUSPECTS_PER_SWEEP = 32, MAX_SUSPECT_PORTS_PER_SWEEP = 128, MAX_ROUTE_TESTS_PER_SWEEP = 2 };
enum { URGENT_SMPS_PER_S = 400, MAX_SA_QUERIES_PER_SWEEP = 8 };
#define LOST_CABLES_PERIOD (5 * SECOND)

static void check_node(struct fabric *fabric, struct node *node, uint64_t now_ns)
{
    if (!node->depth)
        discovery_check_port(fabric, node, fabric->local.number);
    else if (node->reachable && backoff_allows(&node->smp_backoff, now_ns))
        discovery_probe(fabric, node->parent, node->parent_port, PROBE_WHOLE);
    if (node->ignores_smps && backoff_allows(&node->smp_backoff, now_ns))
        backoff_fail(&node->smp_backoff, now_ns, LONGEST_RETRY);
}

/* After a change of LIDs or of master, every node is read once more. */
static void check_urgent_nodes(struct fabric *fabric, double seconds, uint64_t now_ns)
{
    for (double budget = seconds * URGENT_SMPS_PER_S; fabric->urgent_nodes && budget > 0; fabric->urgent_nodes--) {
        struct node *node = fabric->nodes.items[fabric->urgent_cursor++ % fabric->nodes.count];
        budget -= routine_checks_node_cost(fabric, node);
        check_node(fabric, node, now_ns);
    }
}

/* The node's counters timed out. If this LID-routed SMP is answered, the routes work and only its agent is dead. */
static void take_route_test(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct node *node = request->subject;

    if (reply->error && reply->error != -ETIMEDOUT)
        return;
    node->is_unrouted = reply->error;
    if (contact_is_lost(node->contact))
        node->contact = node->is_unrouted ? NODE_UNROUTED : NODE_SILENT;
}
static const struct mad_kind route_test_kind = { SMP_GET(IB_ATTR_NODE_INFO), .done = take_route_test };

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
        if (!node->suspect || !node->reachable || suspects == MAX_SUSPECTS_PER_SWEEP)
            continue;
        suspects++;
        node->suspect = false;
        check_cables(fabric, node);
        if (!contact_is_lost(node->contact) && !node->missed_this_sweep) {
            check_node(fabric, node, now_ns);
        } else if (node->depth && !node->ignores_smps && !node->behind_silent_switch &&
                   route_tests++ < MAX_ROUTE_TESTS_PER_SWEEP) {
            uint16_t lid = port_lid(node, node_port(node->parent, node->parent_port)->peer_port);
            check_node(fabric, node, now_ns);
            MAD_SUBMIT(fabric->engine, .kind = &route_test_kind, .subject = node, .lid = lid, .background = true);
        }
    }
}

static void check_suspect_ports(struct fabric *fabric)
{
    unsigned checked = 0;

    LIST_EACH (node, fabric->nodes) {
        for (unsigned number = 1; number <= (*node)->port_count && checked < MAX_SUSPECT_PORTS_PER_SWEEP; number++) {
            struct port *port = node_port(*node, number);
            if (!port->suspect)
                continue;
            /* The cable may lead somewhere else after a flap. */
            if (counter_moving(&port->link.counters[LINK_DOWNED]) && topology_explores(fabric, *node) &&
                port_is_up(port))
                discovery_probe(fabric, *node, number, PROBE_WHOLE);
            port->suspect = false;
            discovery_check_port(fabric, *node, number);
            checked++;
        }
    }
}

/* One switch's records are cheap, so a cut cable need not wait for the next query of the whole subnet. */
static void ask_sa_about_suspects(struct fabric *fabric, uint64_t now_ns)
{
    bool lost_are_due = period_due(fabric->lost_cables_ns, LOST_CABLES_PERIOD, now_ns);
    unsigned asked = 0;

    fabric->lost_cables_ns = lost_are_due ? now_ns : fabric->lost_cables_ns;
    LIST_EACH (each, fabric->nodes) {
        struct node *node = *each;
        bool is_suspect = false;
        for (unsigned number = 1; node->type == NODE_SWITCH && number <= node->port_count; number++) {
            struct port *port = node_port(node, number);
            /* The SA learns of a cut a moment after we do, so keep asking while a neighbour times out. */
            is_suspect |= port->suspect || (port->peer && port_is_up(port) && port->peer->missed_last_sweep &&
                                            port->peer->contact == NODE_ANSWERING);
            bool is_lost = port->peer && !port_is_up(port);
            is_suspect |= is_lost && (lost_are_due || counter_moving(&port->link.counters[RX_BYTES]));
            /* A cable that is back may lead elsewhere, which only the link records show. */
            node->suspect |= port->suspect || (port->peer && !port->probed && port_is_up(port));
            port->suspect = false;
        }
        if (is_suspect && asked++ < MAX_SA_QUERIES_PER_SWEEP)
            discovery_sa_read_ports(fabric, node);
    }
}

static void follow_by_sa(struct fabric *fabric, uint64_t now_ns)
{
    bool is_suspect = fabric->sa_failed || fabric->urgent_nodes;
    uint64_t period_ns = (fabric->scope == SCOPE_CABLE ? 300 : 60) * SECOND;

    ask_sa_about_suspects(fabric, now_ns);
    LIST_EACH (node, fabric->nodes)
        is_suspect |= (*node)->suspect;
    if (!period_due(fabric->sa_read_ns, is_suspect ? period_ns / 6 : period_ns, now_ns) ||
        !backoff_allows(&fabric->sa_backoff, now_ns))
        return;
    LIST_EACH (node, fabric->nodes)
        (*node)->suspect = false;
    fabric->urgent_nodes = 0;
    discovery_sa_read(fabric);
}

void topology_changes_follow(struct fabric *fabric, uint64_t now_ns)
{
    /* After a long pause, catching up at once would be a burst. */
    double seconds = MIN(to_seconds(now_ns - fabric->followed_ns), 15);

    fabric->followed_ns = now_ns;
    LIST_EACH (node, fabric->nodes)
        (*node)->port_reads = 0;
    if (!fabric->uses_sa && fabric->access.smps != SMPS_OPEN) {
        fabric->uses_sa = fabric->changed = true;
        fabric->sa_read_ns = 0;
        LIST_EACH (node, fabric->nodes)
            (*node)->is_listed = (*node)->reachable;
    }
    if (fabric->uses_sa) {
        /* Reading LFT blocks from the SA needs a budget, just as reading them from the switches does. */
        struct port_cursor *blocks = &fabric->checks[CHECK_FORWARDING];
        blocks->budget = MIN(blocks->budget + seconds * MAX_SA_QUERIES_PER_SWEEP, MAX_LFT_BLOCKS_PER_SWEEP);
        discovery_try_smps_again(fabric, now_ns);
        follow_by_sa(fabric, now_ns);
        return;
    }
    check_suspects(fabric, now_ns);
    check_suspect_ports(fabric);
    check_urgent_nodes(fabric, seconds, now_ns);
    routine_checks_queue(fabric, seconds);
}
