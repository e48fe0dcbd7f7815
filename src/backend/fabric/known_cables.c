#include "backend/fabric/known_cables.h"

#include "backend/fabric/counter_sweep.h"
#include "backend/fabric/discovery.h"
#include "backend/fabric/fabric_refresh.h"
#include "backend/fabric/forbidden_nodes.h"
#include "backend/last_run.h"

#include <errno.h>

/* An SMP into a dead cable holds its slot until it times out. After this many, each port's state is read first. */
enum { MAX_LOST_HOSTS = 4 };

struct known_cable {
    const struct known_port *near, *far;
};

/* Both ends are NULL unless both are known, and agree. */
static struct known_cable known_cable(const struct fabric *fabric, const struct node *node, unsigned number)
{
    const struct last_run *run = fabric->device->backend->settings->last_run;
    bool applies = run && fabric->scope == SCOPE_SUBNET && node->type == NODE_SWITCH;
    const struct known_port *near = applies ? last_run_find_port(run, node->guid, number) : NULL;
    const struct known_port *far = near ? last_run_find_port(run, near->peer_guid, near->peer_port) : NULL;

    if (!far || far->peer_guid != node->guid || far->peer_port != number)
        return (struct known_cable){ 0 };
    return (struct known_cable){ near, far };
}

static bool is_unchanged(const struct node *node, unsigned number, const struct known_port *known)
{
    const struct port *port = node_port(node, number);

    return port->link.state == PORT_ACTIVE && port->link.lanes == known->link.lanes &&
           port->link.speed == known->link.speed && port->link.mtu == known->link.mtu &&
           !node_has_vendor_speed(node, port);
}

static void assume_state(struct port *port, const struct known_port *known)
{
    port->link = known->link;
    link_forget_counters(&port->link);
    link_set_speed(&port->link, known->link.lanes, known->link.speed);
    port->link.state = PORT_ACTIVE;
    port->is_assumed = true;
}

/* The host that used to be here, if its PortInfo has the same LID and port number; otherwise NULL. */
static struct node *recognise_host(struct fabric *fabric, const struct known_port *known, const uint8_t *info)
{
    struct node *host = topology_find(fabric, known->guid);

    if (field_of(info, IB_PORT_LID_F) != known->lid || field_of(info, IB_PORT_LOCAL_PORT_F) != known->port ||
        field_of(info, IB_PORT_STATE_F) != PORT_ACTIVE || topology_find_lid(fabric, known->lid))
        return NULL;
    if (host)
        return host->type == NODE_CA && node_has_port(host, known->port) && !node_port(host, known->port)->peer ? host
                                                                                                                : NULL;
    if (!(host = topology_add(fabric, known->guid, NODE_CA, known->node_ports)))
        return NULL;
    host->system_guid = known->system_guid;
    host->vendor_id = known->vendor_id;
    host->device_id = known->device_id;
    if (known->description)
        topology_name_node(fabric, host, known->description);
    return host;
}

static void take_host(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct fabric *fabric = context;
    struct node *node = request->subject;
    struct port *port = node_port(node, request->via);
    struct known_cable cable = known_cable(fabric, node, request->via);
    struct node *host =
        reply->error || port->peer || !cable.far ? NULL : recognise_host(fabric, cable.far, reply->data);

    port->checking = false;
    fabric_self(fabric)->lost_known_hosts += reply->error == -ETIMEDOUT;
    if (!host) {
        discovery_check_port(fabric, node, request->via);
        return;
    }
    unsigned number = cable.far->port;
    topology_connect(fabric, node, request->via, host, number);
    if (!host->reachable)
        topology_attach(host, node, request->via);
    node_port(host, number)->guid = cable.far->port_guid;
    topology_take_port_info(fabric, host, number, reply->data);
    topology_claim_lid(fabric, host, cable.far->lid);
    if (!cable.far->description)
        discovery_read_description(fabric, host);
    if (is_unchanged(host, number, cable.far)) {
        assume_state(port, cable.near);
    } else {
        discovery_check_port(fabric, node, request->via);
        discovery_probe(fabric, node, request->via, PROBE_IDENTITY);
    }
}

static bool too_many_hosts_are_lost(const struct mad_request *request)
{
    const struct node *origin = request->subject;

    if (smp_is_out_of_reach(request))
        return true;
    while (origin->depth)
        origin = origin->parent;
    return origin->lost_known_hosts >= MAX_LOST_HOSTS;
}

bool known_cables_ask_host(struct fabric *fabric, struct node *node, unsigned number)
{
    static const struct mad_kind kind = { SMP_GET(IB_ATTR_PORT_INFO), .obsolete = too_many_hosts_are_lost,
                                          .done = take_host };
    const struct known_port *far = known_cable(fabric, node, number).far;
    struct port *port = node_port(node, number);

    if (!far || far->type != NODE_CA || !far->lid || !far->port || far->port > far->node_ports || port->peer ||
        port->checking)
        return false;
    port->checking = fabric->has_assumptions = true;
    MAD_SUBMIT(fabric->engine, .kind = &kind, .subject = node, .route = &node->route, .via = (uint8_t)number,
               .modifier = far->port, .lid = far->lid, .no_retry = true);
    return true;
}

bool known_cables_assume(struct fabric *fabric, struct node *node, unsigned number)
{
    struct known_cable cable = known_cable(fabric, node, number);
    struct node *peer = cable.far && !fabric->walked ? topology_find(fabric, cable.far->guid) : NULL;

    if (!peer || peer == node || peer->type != NODE_SWITCH || !node_has_port(peer, cable.far->port) ||
        !is_unchanged(node, number, cable.near))
        return false;
    struct port *near = node_port(node, number), *far = node_port(peer, cable.far->port);
    if (near->peer || far->peer || (far->link.state && !is_unchanged(peer, cable.far->port, cable.far)))
        return false;
    topology_connect(fabric, node, number, peer, cable.far->port);
    near->is_unconfirmed = far->is_unconfirmed = fabric->has_assumptions = true;
    if (!far->link.state)
        assume_state(far, cable.far);
    return true;
}

void known_cables_assume_towards(struct fabric *fabric, struct node *node)
{
    for (unsigned number = 1; number <= node->port_count; number++) {
        const struct known_port *far = known_cable(fabric, node, number).far;
        struct node *peer = far ? topology_find(fabric, far->guid) : NULL;
        if (peer && node_has_port(peer, far->port))
            known_cables_assume(fabric, peer, far->port);
    }
}

/* Port by port across all switches, so that neighbours in the queue go to different nodes. */
static void probe_unconfirmed(struct fabric *fabric, enum probe probe)
{
    for (unsigned number = 1, highest = 1; number <= highest; number++) {
        LIST_EACH (each, fabric->nodes) {
            struct node *node = *each;
            const struct port *port = node_has_port(node, number) ? node_port(node, number) : NULL;
            highest = MAX(highest, node->port_count);
            /* Ask from the end that was seen to be up. If both were, the second request is dropped as obsolete. */
            if (port && port->is_unconfirmed && !port->is_assumed && port_is_up(port))
                discovery_probe(fabric, node, number, probe);
        }
    }
}

void known_cables_start_confirming(struct fabric *fabric)
{
    if (fabric->has_assumptions)
        probe_unconfirmed(fabric, PROBE_TO_CONFIRM_LATER);
}

/* A link that has gone down since, or a card that has restarted, may have come back as something else. */
static bool has_restarted(const struct port *port, const struct known_port *known)
{
    const struct counter *downs = &port->link.counters[LINK_DOWNED], *sent = &port->link.counters[TX_BYTES];

    return (downs->known && (downs->saturated || downs->raw != known->link.counters[LINK_DOWNED].raw)) ||
           (sent->known && sent->raw < known->link.counters[TX_BYTES].raw);
}

static bool assumption_holds(const struct fabric *fabric, const struct node *node, unsigned number)
{
    const struct port *port = node_port(node, number);
    struct known_cable cable = known_cable(fabric, node, number);

    return cable.far && port->peer && port->peer->guid == cable.far->guid && port->peer_port == cable.far->port &&
           !port->is_unconfirmed && !has_restarted(port, cable.near) &&
           !has_restarted(node_port(port->peer, port->peer_port), cable.far);
}

/* Returns whether it queued anything. */
static bool check_doubtful_ports(struct fabric *fabric)
{
    bool has_queued = false;

    LIST_EACH (each, fabric->nodes) {
        struct node *node = *each;
        for (unsigned number = 1; node->type == NODE_SWITCH && number <= node->port_count; number++) {
            const struct port *port = node_port(node, number);
            bool lost_its_peer = port_is_up(port) && !port->probed && !port->probe_backoff.failures;
            if (!lost_its_peer && (!port->is_assumed || assumption_holds(fabric, node, number)))
                continue;
            if (port->peer && port->peer->type != NODE_SWITCH)
                discovery_probe(fabric, node, number, PROBE_IDENTITY);
            discovery_check_port(fabric, node, number);
            has_queued = true;
        }
    }
    return has_queued;
}

static void read_new_ports(struct fabric *fabric, struct mad_limits limits)
{
    if (node_access_query_membership(fabric))
        fabric_run(fabric, limits);
    sweep_identify(fabric);
    fabric_run(fabric, limits);
    LIST_EACH (node, fabric->nodes)
        for (unsigned number = 1; number <= (*node)->port_count; number++)
            if (sweep_address(fabric, *node, number) && !sweep_read_time(*node, node_port(*node, number)))
                sweep_port(fabric, *node, number);
    fabric_run(fabric, limits);
}

void known_cables_finish_confirming(struct fabric *fabric, struct mad_limits limits)
{
    /* Confirming one cable can disprove another, so it takes rounds. A loopback plug would make them endless. */
    enum { MAX_ROUNDS = 3 };

    if (!fabric->has_assumptions)
        return;
    fabric->has_assumptions = false;
    probe_unconfirmed(fabric, PROBE_TO_CONFIRM);
    fabric_run(fabric, limits);
    for (unsigned round = 0; round < MAX_ROUNDS && check_doubtful_ports(fabric); round++)
        fabric_run(fabric, limits);
    if (fabric->recomputed_ns > fabric->followed_ns)
        read_new_ports(fabric, limits);
}
