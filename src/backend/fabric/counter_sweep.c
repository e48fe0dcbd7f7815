#include "backend/fabric/counter_sweep.h"

#include "backend/fabric/discovery.h"
#include "backend/fabric/forbidden_nodes.h"
#include "backend/fabric/mellanox_mads.h"

#include <errno.h>
#include <stdlib.h>

enum { HAS_EXTENDED = 1 << 9 | 1 << 10, HAS_WAIT = 1 << 12, HAS_ALL_EXTENDED = 1 << 1, HAS_PM_KEY = 1 << 0 };
enum { HAS_RS_FEC_COUNTERS = 1 << 14 };
enum { MAX_RETRIES_PER_SWEEP = 16, WORD_SHIFT = 2 };
#define LONGEST_AGENT_RETRY (30 * SECOND)
/* Jitter in the replies can make a true rate look somewhat faster than its link. */
#define MAX_CREDIBLE_LOAD 1.5
#define LATE_AFTER (200 * MILLISECOND)

/* Where each counter is in PortCounters, with its width there, and in PortCountersExtended. */
static const struct layout {
    enum MAD_FIELDS basic;
    unsigned bits;
    enum MAD_FIELDS extended;
} layouts[LINK_COUNTER_COUNT] = {
    [TX_BYTES] = { IB_PC_XMT_BYTES_F, 32, IB_PC_EXT_XMT_BYTES_F },
    [RX_BYTES] = { IB_PC_RCV_BYTES_F, 32, IB_PC_EXT_RCV_BYTES_F },
    [TX_PACKETS] = { IB_PC_XMT_PKTS_F, 32, IB_PC_EXT_XMT_PKTS_F },
    [RX_PACKETS] = { IB_PC_RCV_PKTS_F, 32, IB_PC_EXT_RCV_PKTS_F },
    [XMIT_WAIT] = { IB_PC_XMT_WAIT_F, 32, IB_PC_EXT_XMT_WAIT_F },
    [XMIT_DISCARDS] = { IB_PC_XMT_DISCARDS_F, 16, IB_PC_EXT_XMT_DISCARDS_F },
    [SYMBOL_ERRORS] = { IB_PC_ERR_SYM_F, 16, IB_PC_EXT_ERR_SYM_F },
    [LINK_DOWNED] = { IB_PC_LINK_DOWNED_F, 8, IB_PC_EXT_LINK_DOWNED_F },
    [LINK_RECOVERIES] = { IB_PC_LINK_RECOVERS_F, 8, IB_PC_EXT_LINK_RECOVERS_F },
    [RCV_ERRORS] = { IB_PC_ERR_RCV_F, 16, IB_PC_EXT_ERR_RCV_F },
    [LINK_INTEGRITY_ERRORS] = { IB_PC_ERR_LOCALINTEG_F, 4, IB_PC_EXT_ERR_LOCALINTEG_F },
    [BUFFER_OVERRUNS] = { IB_PC_ERR_EXCESS_OVR_F, 4, IB_PC_EXT_ERR_EXCESS_OVR_F },
    [RCV_REMOTE_ERRORS] = { IB_PC_ERR_PHYSRCV_F, 16, IB_PC_EXT_ERR_PHYSRCV_F },
    [RCV_RELAY_ERRORS] = { IB_PC_ERR_SWITCH_REL_F, 16, IB_PC_EXT_ERR_SWITCH_REL_F },
    [XMIT_CONSTRAINT_ERRORS] = { IB_PC_ERR_XMTCONSTR_F, 8, IB_PC_EXT_ERR_XMTCONSTR_F },
    [RCV_CONSTRAINT_ERRORS] = { IB_PC_ERR_RCVCONSTR_F, 8, IB_PC_EXT_ERR_RCVCONSTR_F },
    [VL15_DROPPED] = { IB_PC_VL15_DROPPED_F, 16, IB_PC_EXT_VL15_DROPPED_F },
};

uint16_t sweep_address(const struct fabric *fabric, const struct node *node, unsigned number)
{
    const struct port *port = node_port(node, number);
    bool is_ours = fabric->scope == SCOPE_CABLE && !node->depth && number == fabric->local.number;

    if (!node->reachable || node->contact == NODE_NOT_PERMITTED || !topology_sweeps(fabric, node) ||
        !(port_is_shown(port) || is_ours))
        return 0;
    return node->type == NODE_SWITCH || port->link.state >= PORT_ARMED ? port_lid(node, number) : 0;
}

uint16_t sweep_node_address(const struct fabric *fabric, const struct node *node, uint8_t *number)
{
    uint16_t lid = 0;
    for (*number = 0; !lid && *number < node->port_count;)
        lid = sweep_address(fabric, node, ++*number);
    return lid;
}

bool sweep_node_is_silent(const struct mad_request *request)
{
    const struct node *node = request->subject;
    return node->contact != NODE_ANSWERING || node->missed_this_sweep;
}

static void submit(struct fabric *fabric, const struct mad_request *request)
{
    ((struct node *)request->subject)->pending++;
    mad_submit(fabric->engine, request);
}

/* Counter MADs use a data VL, where congestion can delay them. So a node is silent only after two sweeps. */
static bool note_reply(const struct mad_request *request, const struct mad_reply *reply)
{
    struct node *node = request->subject;

    node->pending--;
    if (reply->error == -ETIMEDOUT && node->contact == NODE_ANSWERING) {
        if (node->missed_last_sweep)
            node->contact = node->is_unrouted ? NODE_UNROUTED : NODE_SILENT;
        node->missed_this_sweep = node->suspect = true;
    }
    node->is_unrouted &= reply->error != 0;
    return !reply->error;
}

/* The port that a reply is about, unless it is for some other port or the node's LID has changed meanwhile. */
static struct port *answered_port(const struct mad_request *request, const struct mad_reply *reply)
{
    bool good = !reply->error && field_of(reply->data, IB_PC_PORT_SELECT_F) == request->port &&
                port_lid(request->subject, request->port) == request->lid;
    return good ? node_port(request->subject, request->port) : NULL;
}

/* The time between two readings, or 0 if the first reply was so delayed that the rate would come out too high. */
static uint64_t span_of(const struct mad_reply *reply, uint64_t read_ns, uint16_t *waited_ms)
{
    uint64_t span_ns = reply->at_ns - read_ns;
    bool was_late = *waited_ms * MILLISECOND > reply->waited_ns + MAX(LATE_AFTER, span_ns / 8);

    *waited_ms = (uint16_t)MIN(reply->waited_ns / MILLISECOND, UINT16_MAX);
    return was_late ? 0 : span_ns;
}

static bool outruns_link(const struct link *link, enum link_counter which)
{
    return link->rate_bps && !link->planes &&
           8 * counter_rate(&link->counters[which]) > MAX_CREDIBLE_LOAD * (double)link->rate_bps;
}

static void take_counters(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct node *node = request->subject;
    const struct performance_agent *agent = &node->agent;
    bool extended = request->kind->attribute == IB_GSI_PORT_COUNTERS_EXT;
    struct port *port = note_reply(request, reply) ? answered_port(request, reply) : NULL;

    if (port || reply->error == -ETIMEDOUT)
        node_access_note_counters(context, node, port);
    if (!port || node->contact == NODE_NOT_PERMITTED)
        return;
    ((struct fabric *)context)->counter_mads++;
    uint64_t *read_ns = extended ? &port->extended_ns : &port->basic_ns;
    uint64_t span_ns = span_of(reply, *read_ns, &port->waited_ms[extended]);
    struct counter *counters = port->link.counters;
    bool was_receiving = counter_moving(&counters[RX_BYTES]);
    bool went_back = false;
    for (enum link_counter which = 0; which < LINK_COUNTER_COUNT; which++) {
        const struct layout *layout = &layouts[which];
        if (extended != (agent->all_extended || (agent->extended && which <= RX_PACKETS)) ||
            (which == XMIT_WAIT && !extended && (!agent->wait || mellanox_is_is3(node))))
            continue;
        uint64_t raw = extended ? wide_field_of(reply->data, layout->extended) : field_of(reply->data, layout->basic);
        counter_advance(&counters[which], raw, extended ? 64 : layout->bits, span_ns);
        counters[which].shift = which <= RX_BYTES ? WORD_SHIFT : 0;
        went_back |= counters[which].reset;
    }
    *read_ns = reply->at_ns;
    link_derive_stall(&port->link, agent->tick);
    port->suspect |= counter_moving(&counters[LINK_DOWNED]);
    port->went_idle = (was_receiving || port->went_idle) && !counter_moving(&counters[RX_BYTES]);
    node->suspect |= counters[RX_BYTES].reset;
    /* A reply does not name its sender, so a jump is the only sign that the LID has gone to another node. */
    bool has_bytes = extended == agent->extended;
    if (went_back || (has_bytes && (outruns_link(&port->link, TX_BYTES) || outruns_link(&port->link, RX_BYTES))))
        discovery_confirm_lid(context, node, request->port);
    node->needs_follow_up |= counter_moving(&counters[LINK_DOWNED]) || counter_moving(&counters[XMIT_DISCARDS]) ||
                             (node->type == NODE_SWITCH && port_is_stalling(context, port));
}

static const struct mad_kind basic_kind = { PMA_GET(IB_GSI_PORT_COUNTERS), .obsolete = sweep_node_is_silent,
                                            .done = take_counters };
static const struct mad_kind extended_kind = { PMA_GET(IB_GSI_PORT_COUNTERS_EXT), .obsolete = sweep_node_is_silent,
                                               .done = take_counters };

static void take_tick(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct node *node = request->subject;

    /* The attribute is optional, and some nodes do not answer it at all. */
    if (!reply->error)
        node->agent.tick = (struct wait_tick){ (uint16_t)(field_of(reply->data, IB_PSC_TICK_F) + 1), true, true };
}
static const struct mad_kind tick_kind = { PMA_GET(IB_GSI_PORT_SAMPLES_CONTROL), .done = take_tick };

static void take_agent(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct node *node = request->subject;
    struct performance_agent *agent = &node->agent;

    if ((!note_reply(request, reply) && reply->error != -EREMOTEIO) || node->contact == NODE_NOT_PERMITTED ||
        port_lid(node, request->port) != request->lid)
        return;
    node->contact = NODE_ANSWERING;
    node->missed_last_sweep = false;
    node->missed_this_sweep = false;
    node->backoff = (struct backoff){ 0 };
    if (agent->known)
        return;
    /* An agent that refuses ClassPortInfo has only the basic counters. */
    unsigned mask = reply->error ? 0 : field_of(reply->data, IB_CPI_CAPMASK_F);
    agent->known = true;
    agent->extended = mask & HAS_EXTENDED;
    agent->all_extended = agent->extended && field_of(reply->data, IB_CPI_CAPMASK2_F) & HAS_ALL_EXTENDED;
    agent->has_rs_fec_counters = mask & HAS_RS_FEC_COUNTERS;
    agent->wait = mask & HAS_WAIT;
    agent->tick = wait_tick_of_device(node->device_id);
    agent->supports_pm_key = !reply->error && field_of(reply->data, IB_CPI_CAPMASK2_F) & HAS_PM_KEY;
    /* Adapters' firmware may scale its counts, so their tick would mislead. */
    if (!agent->tick.bytes && (agent->wait || agent->all_extended) && node->type == NODE_SWITCH)
        MAD_SUBMIT(((struct fabric *)context)->engine, .kind = &tick_kind, .subject = node, .background = true,
                   .lid = request->lid, .port = request->port);
}

/* A silent node is probably dead, so the sweep does not wait for it. */
static bool ask_agent(struct fabric *fabric, struct node *node)
{
    static const struct mad_kind kind = { PMA_GET(CLASS_PORT_INFO), .done = take_agent };
    struct mad_request request = { .kind = &kind, .subject = node, .background = contact_is_lost(node->contact) };

    request.lid = node->pending ? 0 : sweep_node_address(fabric, node, &request.port);
    if (request.lid)
        submit(fabric, &request);
    return request.lid;
}

void sweep_identify(struct fabric *fabric)
{
    node_access_apply(fabric);
    LIST_EACH (node, fabric->nodes)
        if (!(*node)->agent.known && (*node)->contact == NODE_ANSWERING)
            ask_agent(fabric, *node);
}

static void retry_silent_nodes(struct fabric *fabric, uint64_t now_ns)
{
    for (size_t visited = 0, retried = 0; visited < fabric->nodes.count && retried < MAX_RETRIES_PER_SWEEP; visited++) {
        struct node *node = fabric->nodes.items[fabric->retry_cursor++ % fabric->nodes.count];
        if (contact_is_lost(node->contact) && backoff_allows(&node->backoff, now_ns) && ask_agent(fabric, node)) {
            backoff_fail(&node->backoff, now_ns, LONGEST_AGENT_RETRY);
            retried++;
        }
    }
}

static void ask_port(struct fabric *fabric, const struct mad_kind *kind, struct node *node, unsigned number)
{
    struct mad_request request = {
        .kind = kind, .subject = node, .lid = sweep_address(fabric, node, number), .port = (uint8_t)number
    };
    if (request.lid)
        submit(fabric, &request);
}

void sweep_counters(struct fabric *fabric, uint64_t now_ns)
{
    struct node **nodes = allocate(fabric->nodes.count, sizeof(*nodes));
    size_t count = 0;

    /* Skip nodes that still have requests outstanding from the last sweep. */
    LIST_EACH (node, fabric->nodes) {
        if ((*node)->contact != NODE_ANSWERING || (*node)->pending)
            continue;
        (*node)->missed_last_sweep = (*node)->missed_this_sweep;
        (*node)->missed_this_sweep = false;
        if ((*node)->agent.known)
            nodes[count++] = *node;
    }
    for (size_t i = 0; i < count; i++)
        mellanox_read_is3_wait(fabric, nodes[i]);
    /* Port by port across all nodes, so that neighbours in the queue go to different nodes. */
    for (unsigned number = 1; count; number++) {
        size_t kept = 0;
        for (size_t i = 0; i < count; i++)
            if (!nodes[i]->agent.all_extended)
                ask_port(fabric, &basic_kind, nodes[i], number);
        for (size_t i = 0; i < count; i++) {
            if (nodes[i]->agent.extended)
                ask_port(fabric, &extended_kind, nodes[i], number);
            if (nodes[i]->port_count > number)
                nodes[kept++] = nodes[i];
        }
        count = kept;
    }
    free(nodes);
    sweep_identify(fabric);
    retry_silent_nodes(fabric, now_ns);
}

void sweep_port(struct fabric *fabric, struct node *node, unsigned number)
{
    if (!node->agent.known || node->contact != NODE_ANSWERING)
        return;
    if (!node->pending)
        mellanox_read_is3_wait(fabric, node);
    if (!node->agent.all_extended)
        ask_port(fabric, &basic_kind, node, number);
    if (node->agent.extended)
        ask_port(fabric, &extended_kind, node, number);
}

uint64_t sweep_read_time(const struct node *node, const struct port *port)
{
    if (node->contact == NODE_NOT_PERMITTED)
        return 0;
    if (!node->agent.extended)
        return port->basic_ns;
    return node->agent.all_extended ? port->extended_ns : MIN(port->basic_ns, port->extended_ns);
}

static bool is_about_vls(const struct mad_request *request)
{
    return request->kind->attribute == IB_GSI_PORT_PORT_VL_XMIT_WAIT_COUNTERS;
}

static struct optional_attribute *attribute_of(const struct mad_request *request)
{
    struct performance_agent *agent = &((struct node *)request->subject)->agent;
    return is_about_vls(request) ? &agent->vls : &agent->discard_reasons;
}

static void take_details(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    enum { FIRST_COUNTER_AT = 4 };
    struct optional_attribute *attribute = attribute_of(request);
    bool vls = is_about_vls(request);
    struct port *port = answered_port(request, reply);

    if ((reply->error == -EREMOTEIO || reply->error == -ETIMEDOUT) && !attribute->is_missing) {
        attribute->is_missing = true;
        backoff_fail(&attribute->backoff, reply->at_ns, LONGEST_RETRY);
    }
    if (!port)
        return;
    attribute->backoff.failures = 0;
    struct port_detail *detail = port->detail = port->detail ? port->detail : NEW(struct port_detail);
    uint64_t *read_ns = vls ? &detail->vls_read_ns : &detail->discards_read_ns;
    for (size_t i = 0; i < (vls ? VL_COUNT : DISCARD_COUNT); i++)
        counter_advance(vls ? &detail->vl_wait[i] : &detail->discards[i],
                        bytes_get(reply->data, FIRST_COUNTER_AT + 2 * i, 2), 16, reply->at_ns - *read_ns);
    *read_ns = reply->at_ns;
}

static bool detail_is_missing(const struct mad_request *request)
{
    const struct performance_agent *agent = &((const struct node *)request->subject)->agent;
    return sweep_node_is_silent(request) || !agent->known || attribute_of(request)->is_missing;
}

void sweep_details(struct fabric *fabric, struct node *node, unsigned number, bool vls)
{
    static const struct mad_kind kinds[] = {
        { PMA_GET(IB_GSI_PORT_XMIT_DISCARD_DETAILS), .obsolete = detail_is_missing, .done = take_details },
        { PMA_GET(IB_GSI_PORT_PORT_VL_XMIT_WAIT_COUNTERS), .obsolete = detail_is_missing, .done = take_details },
    };
    struct mad_request request = {
        .kind = &kinds[vls], .subject = node, .lid = sweep_address(fabric, node, number), .port = (uint8_t)number
    };
    struct optional_attribute *attribute = attribute_of(&request);

    if (attribute->is_missing && backoff_allows(&attribute->backoff, fabric_now(fabric)))
        attribute->is_missing = false;
    if (request.lid)
        mad_submit(fabric->engine, &request);
}
