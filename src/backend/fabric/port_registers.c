#include "backend/fabric/port_registers.h"

#include "backend/fabric/extended_speeds_counters.h"
#include "backend/fabric/register_layouts.h"
#include "backend/fabric/register_port_numbers.h"
#include "backend/fabric/topology_rows.h"

#include <errno.h>

/* Light and temperature change slowly, so exports that come faster than this do not read them each time. */
#define MODULE_PERIOD (10 * SECOND)

/* In the order in which they are sent. The first is an adapter's trial. */
enum port_read {
    READ_COUNTS,
    READ_LANE_MAP,
    READ_MODULE,
    READ_FEC_MODE,
    READ_LAST_DOWN,
    READ_DIAGNOSIS,
    READ_CAGE,
    READ_RETRANSMISSIONS,
    READ_BINS,
    READ_HISTOGRAM,
    READ_COUNT
};
#define READ(name) (1U << READ_##name)

static void take_register(void *context, const struct mad_request *request, const struct mad_reply *reply);

#define PORT_GET(id) REGISTER_GET(REGISTER_##id, take_register), .index = INDEX_LOCAL_PORT
static const struct register_kind kinds[READ_COUNT] = {
    [READ_COUNTS] = { PORT_GET(PPCNT), .dwords = { PPCNT_BIT_ERRORS } },
    [READ_LANE_MAP] = { PORT_GET(PMLP) },
    [READ_MODULE] = { PORT_GET(PDDR), .dwords = { 0, PDDR_MODULE | PDDR_IN_MICROWATTS } },
    [READ_FEC_MODE] = { PORT_GET(PDDR), .dwords = { 0, PDDR_LINK } },
    [READ_LAST_DOWN] = { PORT_GET(PDDR), .dwords = { 0, PDDR_LAST_DOWN } },
    [READ_DIAGNOSIS] = { PORT_GET(PDDR), .dwords = { 0, PDDR_DIAGNOSIS } },
    [READ_CAGE] = { PORT_GET(PLLP) },
    [READ_RETRANSMISSIONS] = { PORT_GET(PPCNT), .dwords = { PPCNT_RETRANSMISSIONS } },
    [READ_BINS] = { PORT_GET(PPHCR) },
    [READ_HISTOGRAM] = { PORT_GET(PPCNT), .dwords = { PPCNT_HISTOGRAM } },
};

struct port_registers *port_registers(struct node *node, unsigned number)
{
    struct port *port = node_port(node, number);
    return port->registers = port->registers ? port->registers : NEW(struct port_registers);
}

static const struct port *far_end(const struct port *port)
{
    return port->peer ? node_port(port->peer, port->peer_port) : NULL;
}

static const struct port_readings *readings_of(const struct port *port)
{
    static const struct port_readings none;
    return port && port->registers ? &port->registers->read : &none;
}

/* Both ends count the same failures, and only one end's counters may be in scope. */
static const struct counter *link_downs(const struct port *port)
{
    const struct counter *own = &port->link.counters[LINK_DOWNED];
    return own->known || !port->peer ? own : &far_end(port)->link.counters[LINK_DOWNED];
}

static uint64_t link_signature(const struct port *port)
{
    return link_downs(port)->raw << 24 | port->link.speed << 16 | port->link.lanes << 8 | port_is_up(port) << 1 | 1;
}

/* The reads that have been made since the link last changed. */
static unsigned reads_made(const struct port *port)
{
    return port && readings_of(port)->link_signature == link_signature(port) ? readings_of(port)->asked : 0;
}

/* The two ends of a link have the same FEC mode, so only one is asked. */
static const struct packed_phy *end_with_fec_mode(const struct port *port)
{
    const struct packed_phy *own = &readings_of(port)->phy;
    return own->fec || !reads_made(far_end(port)) ? own : &readings_of(far_end(port))->phy;
}

/* The third MAD of a routine reading, if there is one. Retransmissions and the histogram take turns. */
static unsigned extra_read(const struct fabric *fabric, const struct port *port)
{
    const struct port_readings *read = readings_of(port);
    bool retransmits = end_with_fec_mode(port)->retransmits;

    if (fabric->registers.wants_histograms && (!retransmits || read->extra_turn % 2))
        return READ(HISTOGRAM);
    return retransmits ? READ(RETRANSMISSIONS) : 0;
}

static unsigned reads_due(const struct fabric *fabric, const struct node *node, unsigned number, enum phy_depth depth,
                          bool is_rolling)
{
    const struct port *port = node_port(node, number);
    const struct port_readings *read = readings_of(port);
    uint64_t now_ns = fabric_now(fabric);
    unsigned made = reads_made(port), once = 0, due = READ(COUNTS);
    bool is_up = port_is_up(port), is_complete = depth == PHY_EVERYTHING;

    if (is_up && (is_complete || !(reads_made(far_end(port)) & READ(FEC_MODE))))
        once |= READ(FEC_MODE);
    if (is_complete || !is_up || !link_downs(port)->known || link_downs(port)->raw)
        once |= READ(LAST_DOWN);
    if (node->type == NODE_SWITCH && !read->phy.has_cage && (is_complete || fabric->scope == SCOPE_CABLE))
        once |= READ(CAGE);
    if (read->shares_module && !read->lane_map.count)
        once |= READ(LANE_MAP);
    if (is_complete || !made || period_due(read->module_ns, MODULE_PERIOD, now_ns))
        due |= READ(MODULE) | (is_up ? 0 : READ(DIAGNOSIS));
    if (is_up && is_complete)
        due |= READ(RETRANSMISSIONS) | READ(HISTOGRAM) | READ(LAST_DOWN);
    if (is_up && fabric->registers.wants_histograms && !is_rolling)
        due |= READ(HISTOGRAM);
    if (is_up && depth == PHY_ROUTINE && made && period_due(read->extra_ns, MODULE_PERIOD, now_ns))
        due |= extra_read(fabric, port);
    due |= once & ~made;
    /* The reply about the bins leads on to the histogram. */
    if (due & READ(HISTOGRAM) && !read->phy.has_histogram)
        due = (due & ~READ(HISTOGRAM)) | (READ(BINS) & ~made);
    for (enum port_read which = 0; node->registers && *node->registers->missing && which < READ_COUNT; which++)
        due &= register_is_missing(node, kinds[which].id) ? ~(1U << which) : ~0U;
    return made && now_ns < read->refused_ns + REFUSAL_LIFETIME ? due & ~read->refused : due;
}

static struct mad_request request_for(struct node *node, unsigned number)
{
    return (struct mad_request){ .subject = node,
                                 .lid = port_lid(node, number),
                                 .port = (uint8_t)number,
                                 .index = (uint16_t)local_port_of(node, number),
                                 .background = port_registers(node, number)->background };
}

static void submit(struct fabric *fabric, struct node *node, unsigned number, enum port_read which)
{
    port_registers(node, number)->pending++;
    port_registers(node, number)->read.asked |= (uint16_t)(1U << which);
    register_submit(fabric, &kinds[which], request_for(node, number));
}

struct ber_counts port_registers_blank_counts(const struct port *port, uint64_t at_ns)
{
    /* A multi-plane port reports the width of one plane, but counts for all. */
    unsigned lanes = port->link.planes ? 0 : port->link.lanes;

    return (struct ber_counts){ .at_ns = at_ns,
                                .lanes = (uint8_t)lanes,
                                .line_bps = phy_line_bps(lanes, port->link.speed) };
}

/* Returns false if the register was empty. */
static bool take_counts(const struct node *node, const struct port *port, struct phy_port *phy, const uint8_t *reg,
                        uint64_t at_ns)
{
    struct ber_counts counts = port_registers_blank_counts(port, at_ns);

    decode_bit_errors(reg, chip_process_nm(node->device_id), &counts);
    phy_take_counts(phy, &counts);
    phy->row.source = counts.known ? PHY_REGISTERS : 0;
    phy->row.head.read_ns = at_ns;
    return counts.known;
}

static void take_histogram(struct phy_port *phy, const uint8_t *reg)
{
    if (phy->histogram) {
        struct fec_histogram histogram = *phy->histogram;
        decode_histogram(reg, &histogram);
        phy_take_histogram(phy, &histogram);
    }
}

static void take_module(struct fabric *fabric, const struct mad_request *request, struct phy_port *phy,
                        const uint8_t *reg, uint64_t at_ns)
{
    struct node *node = request->subject;
    const struct port *port = node_port(node, request->port);
    struct port_readings *read = &port->registers->read;
    unsigned lanes = port_is_up(port) && !port->link.planes ? port->link.lanes : 0;
    bool was_shared = read->shares_module;

    read->shares_module |= node->type == NODE_SWITCH && module_is_shared(reg, lanes);
    struct module_reading module = decode_module(reg, lanes, read->shares_module ? &read->lane_map : NULL);
    phy_take_module(phy, &module);
    read->module_ns = at_ns;
    phy->row.head.read_ns = phy->ber.last.known ? phy->row.head.read_ns : at_ns;
    /* Rolling reads have a budget, so they leave the map to the port's next turn. */
    if (read->shares_module && !was_shared && !request->background && !register_is_missing(node, REGISTER_PMLP)) {
        submit(fabric, node, request->port, READ_LANE_MAP);
        submit(fabric, node, request->port, READ_MODULE);
    }
}

static void take_other(enum port_read which, const struct port *port, struct phy_port *phy, const uint8_t *reg,
                       uint64_t at_ns)
{
    struct port_readings *read = &port->registers->read;
    struct phy_row *row = &phy->row;
    struct fec_histogram bins;
    uint64_t resent;

    if (which == READ_LANE_MAP) {
        read->lane_map = decode_lane_map(reg);
    } else if (which == READ_FEC_MODE) {
        decode_fec_mode(reg, row);
    } else if (which == READ_LAST_DOWN) {
        decode_last_down(reg, row);
    } else if (which == READ_DIAGNOSIS) {
        decode_diagnosis(reg, row);
    } else if (which == READ_CAGE) {
        row->cage = decode_cage(reg);
    } else if (which == READ_BINS) {
        decode_histogram_bins(reg, &bins);
        phy_take_histogram(phy, &bins);
    } else if (which == READ_HISTOGRAM) {
        take_histogram(phy, reg);
    } else if (decode_retransmissions(reg, &resent)) {
        counter_advance(&row->retransmissions, resent, 64, at_ns - read->retransmissions_ns);
        read->retransmissions_ns = at_ns;
    }
}

static void take_register(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    enum port_read which = (enum port_read)((const struct register_kind *)request->kind - kinds);
    struct fabric *fabric = context;
    const uint8_t *reg = register_accept(fabric, request, reply);
    struct node *node = request->subject;
    const struct port *port = node_port(node, request->port);
    struct port_readings *read = &port->registers->read;
    struct phy_port phy = phy_unpack(&read->phy);
    bool is_refused = reply->error == -EREMOTEIO;

    port->registers->pending--;
    if (reg && which == READ_COUNTS)
        is_refused = !take_counts(node, port, &phy, reg, reply->at_ns);
    else if (reg && which == READ_MODULE)
        take_module(fabric, request, &phy, reg, reply->at_ns);
    else if (reg)
        take_other(which, port, &phy, reg, reply->at_ns);
    else if (!is_refused)
        read->asked &= (uint16_t) ~(1U << which);
    if (is_refused) {
        read->refused |= (uint16_t)(1U << which);
        read->refused_ns = reply->at_ns;
    }
    if (!reg && which == READ_HISTOGRAM) {
        phy_take_histogram(&phy, NULL);
        read->asked &= (uint16_t)(is_refused ? ~0U : ~READ(BINS));
    }
    phy_pack(&read->phy, &phy, &fabric->registers.typical);
    if (reg && which == READ_BINS && phy.histogram)
        submit(fabric, node, request->port, READ_HISTOGRAM);
    if (which == READ_COUNTS && (is_refused || node->registers->support != SUPPORT_PROVEN))
        extended_speeds_queue(fabric, request_for(node, request->port));
}

static bool uses_registers(const struct fabric *fabric, const struct node *node, unsigned number)
{
    return register_access_is_possible(fabric, node) && local_port_can_be_found(fabric, node, number);
}

static void note_link_change(struct fabric *fabric, struct port *port)
{
    struct port_readings *read = &port->registers->read;

    if (read->link_signature == link_signature(port))
        return;
    read->link_signature = link_signature(port);
    read->asked = read->refused = 0;
    read->phy.fec = 0;
    read->phy.retransmits = false;
    if (!read->phy.rest)
        return;
    struct phy_port phy = phy_unpack(&read->phy);
    phy.row.diagnosis = NULL;
    phy_take_histogram(&phy, NULL);
    phy_pack(&read->phy, &phy, &fabric->registers.typical);
}

void port_registers_resume(struct fabric *fabric, struct node *node, unsigned number)
{
    struct port_registers *registers = port_registers(node, number);
    bool is_mapped = register_access_is_possible(fabric, node) && local_port_of(node, number);

    note_link_change(fabric, node_port(node, number));
    unsigned due = is_mapped ? reads_due(fabric, node, number, registers->depth, registers->background) : 0;
    if (due & (READ(RETRANSMISSIONS) | READ(BINS) | READ(HISTOGRAM))) {
        registers->read.extra_ns = fabric_now(fabric);
        registers->read.extra_turn++;
    }
    for (enum port_read which = 0; which < READ_COUNT; which++)
        if (due >> which & 1)
            submit(fabric, node, number, which);
    if (!(due & READ(COUNTS)))
        extended_speeds_queue(fabric, request_for(node, number));
}

static bool is_idle(const struct fabric *fabric, const struct port *port)
{
    const struct port_registers *registers = port->registers;

    return !registers || (!registers->pending && !registers->waits_for_mapping &&
                          registers->read.phy.read_ns < fabric->registers.poll_ns);
}

static void start_reading(struct fabric *fabric, struct node *node, unsigned number, enum phy_depth depth,
                          bool background)
{
    struct port_registers *registers = port_registers(node, number);

    registers->depth = (uint8_t)depth;
    registers->background = background;
    if (!local_port_of(node, number) && uses_registers(fabric, node, number))
        local_port_find(fabric, request_for(node, number));
    else
        port_registers_resume(fabric, node, number);
}

static unsigned rolling_cost(const struct fabric *fabric, const struct node *node, unsigned number)
{
    if (!is_idle(fabric, node_port(node, number)))
        return 0;
    if (!uses_registers(fabric, node, number))
        return extended_speeds_cost(fabric, node, number);
    unsigned due = reads_due(fabric, node, number, fabric->registers.depth, true);
    return register_access_cost(node) + !local_port_of(node, number) + (unsigned)__builtin_popcount(due) +
           (due & READ(BINS) ? 1 : 0) + (due & READ(COUNTS) ? 0 : extended_speeds_cost(fabric, node, number));
}

static void queue_rolling(struct fabric *fabric, struct mad_request request)
{
    start_reading(fabric, request.subject, request.port, fabric->registers.depth, request.background);
}

const struct slow_read port_registers_rolling = {
    .tables = PORT_PHY_TABLES,
    .per_port = true,
    .shortest_cycle_ns = 10 * SECOND,
    .cost = rolling_cost,
    .queue = queue_rolling,
};

static void queue_end(struct fabric *fabric, struct node *node, unsigned number, enum phy_depth depth)
{
    const struct port *port = node_port(node, number);
    bool has_address = port_lid(node, number) && (node->type == NODE_SWITCH || port->link.state >= PORT_ARMED);

    if (has_address && node->reachable && node->contact == NODE_ANSWERING && is_idle(fabric, port))
        start_reading(fabric, node, number, depth, false);
}

void port_registers_queue_cable(struct fabric *fabric, struct node *node, unsigned number, enum phy_depth depth)
{
    const struct port *port = node_has_port(node, number) ? node_port(node, number) : NULL;

    if (port)
        queue_end(fabric, node, number, depth);
    if (port && port->peer)
        queue_end(fabric, port->peer, port->peer_port, depth);
}

bool port_registers_result(const struct fabric *fabric, const struct node *node, unsigned number, uint64_t period_ns,
                           struct phy_port *phy)
{
    const struct port *port = node_port(node, number);

    if (!readings_of(port)->phy.read_ns || node->lid_unconfirmed)
        return false;
    const struct packed_phy *with_fec_mode = end_with_fec_mode(port);
    struct packed_phy *packed = &port->registers->read.phy;
    packed->fec = with_fec_mode->fec;
    packed->retransmits = with_fec_mode->retransmits;
    *phy = phy_unpack(packed);
    struct phy_row *row = &phy->row;
    topology_rows_stamp(&row->head, node, row->head.read_ns, period_ns);
    row->subnet = fabric->name;
    row->node = node->name;
    row->type = node->type;
    row->chip_nm = chip_process_nm(node->device_id);
    row->state = port->link.state;
    row->lanes = port->link.lanes;
    row->speed = port->link.speed;
    row->diagnosis = port_is_up(port) ? NULL : row->diagnosis;
    row->peer_node = port->peer ? port->peer->name : NULL;
    row->peer_type = port->peer ? port->peer->type : 0;
    row->peer_port = port->peer ? port->peer_port : 0;
    ROW_SET(row, guid, node->guid);
    ROW_SET(row, port, number);
    ROW_SET_IF(row, peer_guid, port->peer, port->peer->guid);
    ROW_SET_IF(row, link_downs, link_downs(port)->known, (uint32_t)MIN(link_downs(port)->raw, UINT32_MAX));
    return true;
}
