/* Discovery without SMPs: the SA's link records, then the nodes that they name, then those nodes' ports. */
#include "backend/fabric/discovery.h"

enum { LINK_RECORD_BYTES = 6, PORT_RECORD_BYTES = 68, PORT_INFO_AT = 4 };

static void ask(struct fabric *fabric, const struct mad_kind *kind, uint16_t about_lid)
{
    fabric->sa_pending++;
    mad_submit(fabric->engine, &(struct mad_request){ kind, .modifier = about_lid, .lid = fabric->local.sm_lid,
                                                      .patient = !about_lid });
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

    if (node && !record[2] == management_port)
        topology_take_port_info(fabric, node, record[2], record + PORT_INFO_AT);
}

static void take_management_port(void *context, const uint8_t *record)
{
    take_port(context, record, true);
}

static void take_cabled_port(void *context, const uint8_t *record)
{
    take_port(context, record, false);
}

static void take_ports(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    /* Port 0 says how to read the speeds of a switch's other ports. */
    sa_each_record(reply, PORT_RECORD_BYTES, take_management_port, context);
    sa_each_record(reply, PORT_RECORD_BYTES, take_cabled_port, context);
    if (step_done(context, reply))
        ((struct fabric *)context)->sa_backoff = (struct backoff){ 0 };
}
static const struct mad_kind ports_kind = { IB_SA_CLASS, IB_SA_ATTR_PORTINFORECORD, .table = true, .fill = sa_fill_lid,
                                            .done = take_ports };

static void take_node(void *context, const uint8_t *record)
{
    struct fabric *fabric = context;
    struct node *node = topology_take_node_info(fabric, record + SA_NODE_INFO_AT);

    if (node) {
        topology_take_description(fabric, node, record + SA_DESCRIPTION_AT);
        topology_claim_lid(fabric, node, (uint16_t)bytes_get(record, 0, 2));
    }
}

static void take_nodes(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct fabric *fabric = context;

    sa_each_record(reply, SA_NODE_RECORD_BYTES, take_node, fabric);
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
static const struct mad_kind nodes_kind = { IB_SA_CLASS, IB_SA_ATTR_NODERECORD, .table = true, .fill = sa_fill_lid,
                                            .done = take_nodes };

static void take_link(void *context, const uint8_t *record)
{
    struct fabric *fabric = context;
    *LIST_PUSH(fabric->sa_links) =
        (struct sa_link){ (uint16_t)bytes_get(record, 0, 2), (uint16_t)bytes_get(record, 4, 2), record[2], record[3] };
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
static const struct mad_kind links_kind = { IB_SA_CLASS, IB_SA_ATTR_LINKRECORD, .table = true, .fill = sa_fill_lid,
                                            .done = take_links };

void records_read(struct fabric *fabric)
{
    if (fabric->sa_pending)
        return;
    fabric->sa_read_ns = fabric_now(fabric);
    fabric->sa_failed = !fabric->local.sm_lid || !fabric->local.lid;
    fabric->sa_links.count = 0;
    map_clear(&fabric->by_lid);
    if (!fabric->sa_failed)
        ask(fabric, &links_kind, fabric->scope == SCOPE_SUBNET ? 0 : fabric->local.lid);
}
