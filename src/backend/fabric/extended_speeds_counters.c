#include "backend/fabric/extended_speeds_counters.h"

#include "backend/fabric/counter_sweep.h"
#include "backend/fabric/port_registers.h"

#include <errno.h>

enum { EXTENDED_SPEEDS_COUNTERS = 0x1f, PORT_INFO_EXTENDED = 0x33, HAS_PORT_INFO_EXTENDED = 1 << 1, IS_SM = 1 << 1 };

/* A sum of counters that stop at all ones. It is unknown once any of them has. */
struct sum {
    uint64_t errors;
    bool is_saturated;
};

static struct sum add(struct sum sum, const uint8_t *data, size_t offset, size_t size)
{
    uint64_t count = bytes_get(data, offset, size);
    return (struct sum){ sum.errors + count, sum.is_saturated || count == UINT64_MAX >> (64 - 8 * size) };
}

static void set_sum(struct ber_counts *counts, enum ber_kind kind, struct sum sum)
{
    if (!sum.is_saturated)
        ber_counts_set(counts, kind, sum.errors);
}

void decode_extended_speeds(const uint8_t *data, bool has_rs_fec, struct ber_counts *counts)
{
    enum { DETECTED = 20, CORRECTED = 44, UNCORRECTED = 92, RS_UNCORRECTED = 144 };
    struct sum raw = { 0 }, effective = has_rs_fec ? add(raw, data, RS_UNCORRECTED, 4) : raw;

    counts->is_estimate = true;
    for (size_t lane = 0; lane < MIN(counts->lanes, PHY_MAX_LANES); lane++) {
        struct sum wrong = { 0 };
        if (!has_rs_fec)
            wrong = add(add(wrong, data, DETECTED + 2 * lane, 2), data, UNCORRECTED + 4 * lane, 4);
        struct sum all = add(wrong, data, CORRECTED + 4 * lane, 4);
        effective = (struct sum){ effective.errors + wrong.errors, effective.is_saturated || wrong.is_saturated };
        raw = (struct sum){ raw.errors + all.errors, raw.is_saturated || all.is_saturated };
        set_sum(counts, BER_LANE_0 + (unsigned)lane, all);
    }
    set_sum(counts, BER_RAW, raw);
    set_sum(counts, BER_EFFECTIVE, effective);
}

/* From HDR on, every link has RS-FEC. A slower one has the layout for it only while it uses it. */
static bool layout_is_unknown(const struct node *node, const struct port *port)
{
    return node->agent.has_rs_fec_counters && port->link.speed < SPEED_HDR &&
           node->capabilities2 & HAS_PORT_INFO_EXTENDED && !(port->registers && port->registers->read.phy.fec);
}

static bool has_rs_layout(const struct node *node, const struct port *port)
{
    return node->agent.has_rs_fec_counters &&
           (port->link.speed >= SPEED_HDR || port->registers->read.phy.fec >= FEC_RS);
}

unsigned extended_speeds_cost(const struct fabric *fabric, const struct node *node, unsigned number)
{
    const struct port *port = node_port(node, number);
    const struct optional_attribute *attribute = &node->agent.extended_speeds;

    /* An agent may pass an attribute that it lacks on to the host, and OpenSM has crashed on that under ibsim. */
    if (node->type != NODE_SWITCH && node->capabilities & IS_SM)
        return 0;
    /* Counters that have been read prove that no PM_Key bars us. */
    if (!port_is_up(port) || port->link.speed < SPEED_FDR || !port->link.lanes || port->link.planes ||
        !sweep_read_time(node, port) || !backoff_allows(&attribute->backoff, fabric_now(fabric)))
        return 0;
    if (layout_is_unknown(node, port))
        return fabric->access.smps == SMPS_OPEN && !fabric->uses_sa ? 2 : 0;
    return 1;
}

static bool is_obsolete(const struct mad_request *request)
{
    const struct node *node = request->subject;

    return sweep_node_is_silent(request) || node->agent.extended_speeds.is_missing ||
           (mad_is_smp(request->kind) && smp_is_out_of_reach(request));
}

/* Returns whether the reply is good, and still about this node. */
static bool note_reply(const struct mad_request *request, const struct mad_reply *reply)
{
    struct node *node = request->subject;
    struct optional_attribute *attribute = &node->agent.extended_speeds;

    port_registers(node, request->port)->pending--;
    if ((reply->error == -EREMOTEIO || reply->error == -ETIMEDOUT) && !attribute->is_missing) {
        attribute->is_missing = true;
        backoff_fail(&attribute->backoff, reply->at_ns, REFUSAL_LIFETIME);
        if (reply->error == -EREMOTEIO)
            attribute->backoff.retry_ns = reply->at_ns + REFUSAL_LIFETIME;
    }
    return !reply->error && port_lid(node, request->port) == request->lid;
}

static void take_counters(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct node *node = request->subject;
    const struct port *port = node_port(node, request->port);
    struct phy_port phy = phy_unpack(&port->registers->read.phy);
    struct ber_counts counts = port_registers_blank_counts(port, reply->at_ns);

    if (!note_reply(request, reply) || field_of(reply->data, IB_PC_PORT_SELECT_F) != request->port)
        return;
    node->agent.extended_speeds.backoff.failures = 0;
    /* What registers once told about the module would otherwise pass for fresh. */
    if (phy.row.source == PHY_REGISTERS)
        phy_port_clear(&phy);
    decode_extended_speeds(reply->data, has_rs_layout(node, port), &counts);
    phy_take_counts(&phy, &counts);
    phy.row.source = PHY_EXTENDED_SPEEDS;
    phy.row.head.read_ns = reply->at_ns;
    phy_pack(&port->registers->read.phy, &phy, &((struct fabric *)context)->registers.typical);
}

static void submit(struct fabric *fabric, const struct mad_kind *kind, struct mad_request request)
{
    struct node *node = request.subject;

    request.kind = kind;
    request.route = mad_is_smp(kind) ? &node->route : NULL;
    request.modifier = mad_is_smp(kind) ? request.port : 0;
    port_registers(node, request.port)->pending++;
    mad_submit(fabric->engine, &request);
}

static const struct mad_kind counters_kind = { PMA_GET(EXTENDED_SPEEDS_COUNTERS), .obsolete = is_obsolete,
                                               .done = take_counters };

static void take_fec_mode(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    enum { MODE_AT = 4, FIRECODE = 1, RS = 2, LOW_LATENCY_RS = 4 };

    if (!note_reply(request, reply))
        return;
    uint64_t mode = bytes_get(reply->data, MODE_AT, 2);
    port_registers(request->subject, request->port)->read.phy.fec = !mode                    ? FEC_NONE
                                                                    : mode == FIRECODE       ? FEC_FIRECODE
                                                                    : mode == RS             ? FEC_RS528
                                                                    : mode == LOW_LATENCY_RS ? FEC_LL271
                                                                                             : FEC_RS;
    submit(context, &counters_kind, *request);
}

void extended_speeds_queue(struct fabric *fabric, struct mad_request request)
{
    static const struct mad_kind fec_kind = { SMP_GET(PORT_INFO_EXTENDED), .obsolete = is_obsolete,
                                              .done = take_fec_mode };
    struct node *node = request.subject;

    if (!extended_speeds_cost(fabric, node, request.port))
        return;
    node->agent.extended_speeds.is_missing = false;
    submit(fabric, layout_is_unknown(node, node_port(node, request.port)) ? &fec_kind : &counters_kind, request);
}
