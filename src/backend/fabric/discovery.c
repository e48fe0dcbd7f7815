#include "backend/fabric/discovery.h"

#include "backend/fabric/discovery_sa.h"
#include "backend/fabric/known_cables.h"

#include <errno.h>

enum { MELLANOX_PORT_INFO = 0xff90, FDR10_ACTIVE = 1, MAX_READS_PER_PORT_AND_SWEEP = 8 };

/* Replies trigger further requests. Cap them, so that nodes that contradict each other cannot cause a loop. */
static bool ask_port(struct fabric *fabric, const struct mad_kind *kind, struct node *node, unsigned number)
{
    struct mad_request request = {
        .kind = kind, .subject = node, .route = &node->route, .modifier = number, .port = (uint8_t)number
    };
    const struct port *port = number ? node_port(node, number) : NULL;

    if (node->port_reads >= MAX_READS_PER_PORT_AND_SWEEP * (node->port_count + 1)) {
        node->suspect = true;
        return false;
    }
    node->port_reads++;
    request.lid = port ? port_lid(node, number) : node->lid;
    /* An adapter answers only for the port that the SMP came in by, so go through that port's own cable. */
    if (port && node->type != NODE_SWITCH && port->peer && (node->depth || number != fabric->local.number)) {
        request.route = &port->peer->route;
        request.via = port->peer_port;
    }
    mad_submit(fabric->engine, &request);
    return true;
}

static void note_silence(struct fabric *fabric, struct node *node, const struct mad_reply *reply)
{
    bool took_old_route = reply->at_ns < fabric->rerouted_ns + 2 * MAD_TIMEOUT;

    if (reply->error != -ETIMEDOUT || !node->depth || node->ignores_smps || took_old_route)
        return;
    node->ignores_smps = node->suspect = fabric->changed = true;
    backoff_fail(&node->smp_backoff, reply->at_ns, LONGEST_RETRY);
}

static void take_description(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    if (!reply->error)
        topology_take_description(context, request->subject, reply->data);
}
static const struct mad_kind description_kind = { SMP_GET(IB_ATTR_NODE_DESC), .done = take_description };

static void take_vendor_speed(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct link *link = &node_port(request->subject, request->port)->link;

    if (!reply->error && (link->speed == SPEED_QDR || link->speed == SPEED_FDR10)) {
        bool fdr10 = field_of(reply->data, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F) & FDR10_ACTIVE;
        link_set_speed(link, link->lanes, fdr10 ? SPEED_FDR10 : SPEED_QDR);
    }
}
static const struct mad_kind vendor_speed_kind = { NODE_SMP_GET(MELLANOX_PORT_INFO), .done = take_vendor_speed };

static void take_port_info(void *context, const struct mad_request *request, const struct mad_reply *reply);

static bool is_needless(const struct mad_request *request)
{
    return smp_is_out_of_reach(request) || (request->port && node_port(request->subject, request->port)->is_assumed);
}
static const struct mad_kind port_info_kind = { SMP_GET(IB_ATTR_PORT_INFO), .obsolete = is_needless,
                                                .done = take_port_info };

static const struct mad_kind address_kind = { NODE_SMP_GET(IB_ATTR_PORT_INFO), .done = take_port_info };

void discovery_check_port(struct fabric *fabric, struct node *node, unsigned number)
{
    struct port *port = node_port(node, number);

    port->is_assumed = false;
    if (!port->checking && (fabric->scope == SCOPE_SUBNET || node->depth <= 1))
        port->checking = ask_port(fabric, &port_info_kind, node, number);
}

/* The previous holder of this LID has lost it, even if its counters give no sign of that. */
static void claim_lid(struct fabric *fabric, const struct node *node, unsigned number, bool confirm_previous)
{
    uint16_t lid = port_lid(node, number);
    struct node *previous = topology_claim_lid(fabric, node, lid);

    for (unsigned lost_at = 1; previous && confirm_previous && lost_at <= previous->port_count; lost_at++)
        if (port_lid(previous, lost_at) == lid)
            discovery_confirm_lid(fabric, previous, lost_at);
}

static void take_confirmation(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct fabric *fabric = context;
    struct node *node = request->subject;
    uint16_t lid = port_lid(node, request->port);
    const struct node *holder = topology_find_lid(fabric, lid);

    node->lid_unconfirmed = false;
    if (!reply->error) {
        topology_take_port_info(fabric, node, request->port, reply->data);
        /* Follow up only a changed LID. Otherwise two nodes with a duplicate LID would be asked in turn for ever. */
        claim_lid(fabric, node, request->port, port_lid(node, request->port) != lid);
    } else if (holder && holder != node) {
        topology_take_lid(fabric, node, request->port, 0);
        node->contact = NODE_SILENT;
    }
}

void discovery_confirm_lid(struct fabric *fabric, struct node *node, unsigned number)
{
    static const struct mad_kind kind = { NODE_SMP_GET(IB_ATTR_PORT_INFO), .done = take_confirmation };

    if (fabric->uses_sa) {
        /* The kernel tells us of our own LID long before the SA is asked again. */
        node->lid_unconfirmed = node->depth;
        node->suspect = true;
    } else if (!node->lid_unconfirmed || node->type != NODE_SWITCH) {
        node->lid_unconfirmed = true;
        ask_port(fabric, &kind, node, node->type == NODE_SWITCH ? 0 : number);
    }
}

static void check_switch_ports(struct fabric *fabric, struct node *node)
{
    for (unsigned number = 1; number <= node->port_count; number++) {
        const struct port *port = node_port(node, number);
        if (!fabric->walked && (port->is_assumed || known_cables_ask_host(fabric, node, number)))
            continue;
        if (topology_explores(fabric, node) || port->peer)
            discovery_check_port(fabric, node, number);
    }
}

static void take_port_info(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct fabric *fabric = context;
    struct node *node = request->subject;
    unsigned number = request->port;
    struct port *port = number ? node_port(node, number) : NULL;
    struct link before = number ? port->link : (struct link){ 0 };

    if (number)
        port->checking = false;
    note_silence(fabric, node, reply);
    if (reply->error)
        return;
    topology_take_port_info(fabric, node, number, reply->data);
    if (!number || node->type != NODE_SWITCH)
        claim_lid(fabric, node, number, true);
    if (!number && request->kind != &address_kind)
        check_switch_ports(fabric, node);
    if (!number || !port_is_up(port))
        return;
    if (node_has_vendor_speed(node, port))
        ask_port(fabric, &vendor_speed_kind, node, number);
    if (!port->probed && known_cables_assume(fabric, node, number))
        return;
    if (!port->probed && (!node->depth || topology_explores(fabric, node)))
        discovery_probe(fabric, node, number, PROBE_IF_NEW);
    else if (port->peer && before.state && (before.state != port->link.state || before.rate_bps != port->link.rate_bps))
        discovery_check_port(fabric, port->peer, port->peer_port);
}

void discovery_read_description(struct fabric *fabric, struct node *node)
{
    MAD_SUBMIT(fabric->engine, .kind = &description_kind, .subject = node, .route = &node->route, .lid = node->lid);
}

static void read_node(struct fabric *fabric, struct node *node, bool with_ports)
{
    discovery_read_description(fabric, node);
    if (node->type == NODE_SWITCH && (fabric->scope == SCOPE_SUBNET || node->depth <= 1))
        ask_port(fabric, with_ports ? &port_info_kind : &address_kind, node, 0);
}

static void fall_back_to_sa(struct fabric *fabric, const struct mad_reply *reply)
{
    if (!fabric->uses_sa && reply->error != -ECANCELED && reply->error != -EBUSY) {
        fabric->smp_backoff.failures += 2;
        backoff_fail(&fabric->smp_backoff, reply->at_ns, REFUSAL_LIFETIME);
        fabric->uses_sa = fabric->changed = true;
        discovery_sa_read(fabric);
    }
}

static void take_neighbour(void *context, const struct mad_request *request, const struct mad_reply *reply);

static bool is_probed(const struct mad_request *request)
{
    const struct port *port = node_port(request->subject, request->via);
    return smp_is_out_of_reach(request) || (port->probed && (!port->is_unconfirmed || request->port == PROBE_IF_NEW));
}
static const struct mad_kind probe_kind = { SMP_GET(IB_ATTR_NODE_INFO), .obsolete = is_probed, .done = take_neighbour };
static const struct mad_kind recheck_kind = { NODE_SMP_GET(IB_ATTR_NODE_INFO), .done = take_neighbour };

static void take_neighbour(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct fabric *fabric = context;
    struct node *from = request->subject;
    struct port *port = node_port(from, request->via);
    size_t known = fabric->nodes.count;

    if (reply->error) {
        /* Blame the node only if the link is up and is the node's own directed route. Otherwise it may be the cable. */
        port->suspect |= port->peer && port_is_up(port) && reply->error == -ETIMEDOUT && !port->peer->ignores_smps;
        if (port->peer && port_is_up(port) && port->peer->parent == from && port->peer->parent_port == request->via)
            note_silence(fabric, port->peer, reply);
        if (port->peer)
            return;
        if (!from->depth)
            fall_back_to_sa(fabric, reply);
        else if (reply->error == -ETIMEDOUT)
            backoff_fail(&port->probe_backoff, reply->at_ns, LONGEST_RETRY);
        from->had_dead_end = true;
        return;
    }
    struct node *node = topology_take_node_info(fabric, reply->data);
    unsigned number = field_of(reply->data, IB_NODE_LOCAL_PORT_F);
    bool has_loopback_plug = node == from && number == request->via;
    if (!node || !node_has_port(node, number) || has_loopback_plug)
        return;
    bool is_new = fabric->nodes.count > known, returned = !node->reachable || node->ignores_smps;
    fabric->changed |= returned;
    node->ignores_smps = false;
    node->smp_backoff = port->probe_backoff = (struct backoff){ 0 };
    topology_connect(fabric, from, request->via, node, number);
    if (!node->reachable)
        topology_attach(node, from, request->via);
    if (is_new)
        known_cables_assume_towards(fabric, node);
    bool whole = is_new || returned || request->port == PROBE_WHOLE;
    if (whole || request->port == PROBE_IDENTITY)
        read_node(fabric, node, whole);
    /* If the whole switch is being read, that covers this port. */
    if (node->type != NODE_SWITCH || (!whole && node_port(node, number)->link.state == PORT_DOWN))
        discovery_check_port(fabric, node, number);
}

void discovery_probe(struct fabric *fabric, struct node *from, unsigned number, enum probe probe)
{
    const struct port *port = node_port(from, number);
    bool is_recheck = probe >= PROBE_IDENTITY, is_retry = is_recheck && port->peer && port->peer->ignores_smps;

    if (backoff_allows(&port->probe_backoff, fabric_now(fabric)))
        MAD_SUBMIT(fabric->engine, .kind = is_recheck ? &recheck_kind : &probe_kind, .subject = from,
                   .route = &from->route, .via = (uint8_t)number, .port = (uint8_t)probe,
                   .lid = port->peer ? port_lid(port->peer, port->peer_port) : 0,
                   .background = is_retry || probe == PROBE_TO_CONFIRM_LATER);
}

static void take_self(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct fabric *fabric = context;
    struct node *self = fabric_self(fabric);

    if (reply->error) {
        fall_back_to_sa(fabric, reply);
        return;
    }
    self->guid = wide_field_of(reply->data, IB_NODE_GUID_F);
    map_put(&fabric->by_guid, self->guid, 0);
    topology_take_node_info(fabric, reply->data);
    read_node(fabric, self, true);
    discovery_check_port(fabric, self, fabric->local.number);
}
static const struct mad_kind self_kind = { SMP_GET(IB_ATTR_NODE_INFO), .done = take_self };

void discovery_start(struct fabric *fabric)
{
    struct node *self = fabric_self(fabric);
    MAD_SUBMIT(fabric->engine, .kind = &self_kind, .subject = self, .route = &self->route, .lid = fabric->local.lid);
}

static void take_test_smp(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct fabric *fabric = context;

    if (reply->error)
        return;
    fabric->uses_sa = fabric->sa_failed = false;
    fabric->changed = true;
    fabric->urgent_nodes = fabric->nodes.count;
    discovery_start(fabric);
}

/* Our own port has no M_Key, so the earlier timeout may have come from a switch that was still booting. */
void discovery_try_smps_again(struct fabric *fabric, uint64_t now_ns)
{
    static const struct mad_kind kind = { SMP_GET(IB_ATTR_NODE_INFO), .done = take_test_smp };
    struct node *self = fabric_self(fabric);

    if (fabric->access.smps != SMPS_OPEN || !backoff_allows(&fabric->smp_backoff, now_ns) ||
        fabric->local.state <= PORT_DOWN)
        return;
    fabric->smp_backoff.failures++;
    backoff_fail(&fabric->smp_backoff, now_ns, REFUSAL_LIFETIME);
    MAD_SUBMIT(fabric->engine, .kind = &kind, .subject = self, .route = &self->route,
               .via = (uint8_t)fabric->local.number, .background = true, .no_retry = true);
}
