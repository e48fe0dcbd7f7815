#include "backend/fabric/discovery_sa.h"

enum { LINK_RECORD_BYTES = 6 };

static void ask(struct fabric *fabric, const struct mad_kind *kind, uint16_t about_lid)
{
    fabric->sa_pending++;
    MAD_SUBMIT(fabric->engine, .kind = kind, .modifier = about_lid, .lid = fabric->local.sm_lid,
               .is_whole_subnet = !about_lid);
}

/* Returns whether this was the last reply of its step, and all were good. */
static bool step_done(struct fabric *fabric, const struct mad_reply *reply)
{
    fabric->sa_failed |= reply->error != 0;
    if (!--fabric->sa_pending && fabric->sa_failed)
        backoff_fail(&fabric->sa_backoff, reply->at_ns, LONGEST_RETRY);
    return !fabric->sa_pending && !fabric->sa_failed;
}

static void take_port(struct fabric *fabric, const uint8_t *record, bool management_port)
{
    struct node *node = topology_find_lid(fabric, (uint16_t)bytes_get(record, 0, 2));

    if (!node || !record[2] != management_port)
        return;
    topology_take_port_info(fabric, node, record[2], record + SA_PORT_INFO_AT);
    if (node_has_port(node, record[2]))
        node_port(node, record[2])->is_listed = true;
}

static void take_management_port(void *context, const uint8_t *record)
{
    take_port(context, record, true);
}

static void take_cabled_port(void *context, const uint8_t *record)
{
    take_port(context, record, false);
}

static void take_port_records(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    /* Take port 0 first, since its capability mask says how to decode the speeds of the switch's other ports. */
    sa_each_record(reply, SA_PORT_RECORD_BYTES, take_management_port, context);
    sa_each_record(reply, SA_PORT_RECORD_BYTES, take_cabled_port, context);
}

static void forget_cable(struct port *port)
{
    node_port(port->peer, port->peer_port)->peer = NULL;
    port->peer = NULL;
    port->peer_port = 0;
}

/* The SA leaves out ports and cables whose partitions we do not share. Their counters can be read all the same. */
static void find_hidden_ports(struct fabric *fabric)
{
    bool may_be_hidden = fabric->scope == SCOPE_SUBNET && fabric->access.membership == MEMBERSHIP_LIMITED;

    LIST_EACH (node, fabric->nodes) {
        for (unsigned number = 1; topology_explores(fabric, *node) && number <= (*node)->port_count; number++) {
            struct port *port = node_port(*node, number);
            /* The master SM's host is always a full member. After a failover it may become hidden, but is still up. */
            if (may_be_hidden && (*node)->is_listed && !port->is_listed && port->peer &&
                port->peer->type != NODE_SWITCH)
                forget_cable(port);
            if (!port->is_listed && !port->peer) {
                port->link.state = port->link.physical_state = 0;
                link_set_speed(&port->link, 0, 0);
            }
            port->is_hidden = !port->peer && (port->is_hidden || port->link.state != PORT_DOWN);
            port->is_listed = false;
        }
    }
    fabric->changed = true;
}

static void take_ports(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct fabric *fabric = context;

    take_port_records(context, request, reply);
    if (!step_done(fabric, reply))
        return;
    fabric->sa_backoff = (struct backoff){ 0 };
    topology_recompute(fabric);
    find_hidden_ports(fabric);
}
static const struct mad_kind ports_kind = { SA_TABLE_BY_LID(IB_SA_ATTR_PORTINFORECORD), .done = take_ports };

static void take_node(void *context, const uint8_t *record)
{
    struct fabric *fabric = context;
    struct node *node = topology_take_node_info(fabric, record + SA_NODE_INFO_AT);
    uint16_t lid = (uint16_t)bytes_get(record, 0, 2);

    if (node) {
        topology_take_description(fabric, node, record + SA_DESCRIPTION_AT);
        topology_claim_lid(fabric, node, lid);
        mad_learn_guid(fabric->engine, lid, wide_field_of(record + SA_NODE_INFO_AT, IB_NODE_PORT_GUID_F));
        node->is_listed = true;
        if (node->type == NODE_SWITCH)
            topology_take_lid(fabric, node, 0, lid);
    }
}

static void take_nodes(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct fabric *fabric = context;

    for (size_t i = 0; !reply->error && !request->modifier && i < fabric->nodes.count; i++)
        fabric->nodes.items[i]->is_listed = false;
    sa_each_record(reply, SA_NODE_RECORD_BYTES, take_node, fabric);
    fabric->changed = true;
    if (!step_done(fabric, reply))
        return;
    LIST_EACH (link, fabric->sa_links) {
        struct node *from = topology_find_lid(fabric, link->from_lid), *to = topology_find_lid(fabric, link->to_lid);
        if (from && to)
            topology_connect(fabric, from, link->from_port, to, link->to_port);
    }
    ask(fabric, &ports_kind, fabric->scope == SCOPE_SUBNET ? 0 : fabric->local.lid);
    if (fabric->scope != SCOPE_SUBNET && fabric->sa_links.count)
        ask(fabric, &ports_kind, fabric->sa_links.items[0].to_lid);
}
static const struct mad_kind nodes_kind = { SA_TABLE_BY_LID(IB_SA_ATTR_NODERECORD), .done = take_nodes };

static void take_link(void *context, const uint8_t *record)
{
    struct fabric *fabric = context;
    *LIST_PUSH(fabric->sa_links) = (struct sa_link){ .from_lid = (uint16_t)bytes_get(record, 0, 2),
                                                     .to_lid = (uint16_t)bytes_get(record, 4, 2),
                                                     .from_port = record[2],
                                                     .to_port = record[3] };
}

static void take_links(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct fabric *fabric = context;
    struct map asked = { 0 };

    sa_each_record(reply, LINK_RECORD_BYTES, take_link, fabric);
    if (fabric->scope == SCOPE_SWITCH && fabric->sa_links.count == 1 && request->modifier == fabric->local.lid &&
        fabric->sa_links.items[0].to_lid != fabric->local.lid)
        ask(fabric, request->kind, fabric->sa_links.items[0].to_lid);
    if (!step_done(fabric, reply))
        return;
    map_put(&asked, fabric->local.lid, 0);
    ask(fabric, &nodes_kind, fabric->scope == SCOPE_SUBNET ? 0 : fabric->local.lid);
    LIST_EACH (link, fabric->sa_links) {
        if (fabric->scope != SCOPE_SUBNET && link->to_lid && map_get(&asked, link->to_lid) == MAP_MISSING) {
            map_put(&asked, link->to_lid, 0);
            ask(fabric, &nodes_kind, link->to_lid);
        }
    }
    map_clear(&asked);
}
static const struct mad_kind links_kind = { SA_TABLE_BY_LID(IB_SA_ATTR_LINKRECORD), .done = take_links };

static void ask_for_links(struct fabric *fabric)
{
    fabric->sa_links.count = 0;
    map_clear(&fabric->by_lid);
    ask(fabric, &links_kind, fabric->scope == SCOPE_SUBNET ? 0 : fabric->local.lid);
}

static void take_sa_ping(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    if (step_done(context, reply))
        ask_for_links(context);
}
static const struct mad_kind sa_ping_kind = { SA_GET(CLASS_PORT_INFO), .done = take_sa_ping };

void discovery_sa_read(struct fabric *fabric)
{
    if (fabric->sa_pending)
        return;
    fabric->sa_read_ns = fabric_now(fabric);
    fabric->sa_failed = !fabric->local.sm_lid || !fabric->local.lid || fabric->access.sa_tables != SA_TABLES_GIVEN;
    if (fabric->sa_failed)
        return;
    /* Queries for the whole subnet have a long timeout, so check first that the SA is alive. */
    if (fabric->scope == SCOPE_SUBNET && fabric->discovered)
        ask(fabric, &sa_ping_kind, fabric->local.lid);
    else
        ask_for_links(fabric);
}

void discovery_sa_read_ports(struct fabric *fabric, const struct node *node)
{
    static const struct mad_kind kind = { SA_TABLE_BY_LID(IB_SA_ATTR_PORTINFORECORD), .done = take_port_records };

    if (node->lid && !fabric->sa_pending && !fabric->sa_failed)
        MAD_SUBMIT(fabric->engine, .kind = &kind, .modifier = node->lid, .lid = fabric->local.sm_lid);
}
