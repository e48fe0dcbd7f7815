/* Each node's InfiniBand performance agent. */
#include "sim/fabric/cables.h"
#include "sim/fabric/mad.h"

enum { PERFORMANCE_DATA = 64, PORT_SELECT = 1, CAP2_WIDE_ERRORS = 1 << 1 };
enum { SAMPLES_CONTROL = 0x10, COUNTERS = 0x12, DISCARD_DETAILS = 0x16, VL_WAIT = 0x1c, COUNTERS_EXTENDED = 0x1d };
enum { EXTENDED_SPEEDS = 0x1f, CAP_RS_FEC_COUNTERS = 1 << 14 };

const struct error_field sim_error_fields[SIM_ERROR_COUNT] = {
    [SIM_SYMBOL_ERRORS] = { "symbol_error", 4, 16 },
    [SIM_LINK_RECOVERIES] = { "link_error_recovery", 6, 8 },
    [SIM_LINK_DOWNED] = { "link_downed", 7, 8 },
    [SIM_RCV_ERRORS] = { "port_rcv_errors", 8, 16 },
    [SIM_RCV_REMOTE_ERRORS] = { "port_rcv_remote_physical_errors", 10, 16 },
    [SIM_RCV_RELAY_ERRORS] = { "port_rcv_switch_relay_errors", 12, 16 },
    [SIM_XMIT_DISCARDS] = { "port_xmit_discards", 14, 16 },
    [SIM_XMIT_CONSTRAINT_ERRORS] = { "port_xmit_constraint_errors", 16, 8 },
    [SIM_RCV_CONSTRAINT_ERRORS] = { "port_rcv_constraint_errors", 17, 8 },
    [SIM_LINK_INTEGRITY_ERRORS] = { "local_link_integrity_errors", 19, 4 },
    [SIM_BUFFER_OVERRUNS] = { "excessive_buffer_overrun_errors", 19, 4 },
    [SIM_VL15_DROPPED] = { "VL15_dropped", 22, 16 },
};

static bool has_wide_errors(const struct exchange *exchange)
{
    return exchange->node->chip->has_wide_errors && !exchange->sim->spec.narrow_counters;
}

/* Data sent and received, then packets sent and received. */
static void put_traffic(uint8_t *at, unsigned size, const struct chip *chip, const struct port_totals *totals)
{
    unsigned unit_bytes = chip_is_opa(chip) ? FLIT_BYTES : 4;
    put_counter(at, size, totals->sent_bytes / unit_bytes);
    put_counter(at + size, size, totals->received_bytes / unit_bytes);
    put_counter(at + 2 * size, size, totals->sent_bytes / PACKET_BYTES);
    put_counter(at + 3 * size, size, totals->received_bytes / PACKET_BYTES);
}

static void put_counters(uint8_t *data, const struct chip *chip, const struct port_totals *totals)
{
    enum { TRAFFIC = 24, XMIT_WAIT = 40 };
    for (int error = 0; error < SIM_ERROR_COUNT; error++) {
        const struct error_field *field = &sim_error_fields[error];
        uint64_t value = saturate(totals->errors[error], field->bits);
        if (field->bits == 4)
            data[field->offset] |= (uint8_t)(error == SIM_LINK_INTEGRITY_ERRORS ? value << 4 : value);
        else
            put_field(data + field->offset, field->bits / 8, value);
    }
    put_traffic(data + TRAFFIC, 4, chip, totals);
    if (chip->pma_mask & PMA_XMIT_WAIT)
        put_counter(data + XMIT_WAIT, 4, totals->wait_counts);
}

static void put_extended(uint8_t *data, const struct exchange *exchange, const struct port_totals *totals)
{
    enum { TRAFFIC = 8, UNICAST_SENT = 40, UNICAST_RECEIVED = 48, ERRORS = 72, XMIT_WAIT = 168 };
    put_traffic(data + TRAFFIC, 8, exchange->node->chip, totals);
    put_field(data + UNICAST_SENT, 8, totals->sent_bytes / PACKET_BYTES);
    put_field(data + UNICAST_RECEIVED, 8, totals->received_bytes / PACKET_BYTES);
    if (!has_wide_errors(exchange))
        return;
    for (int error = 0; error < SIM_ERROR_COUNT; error++)
        put_field(data + ERRORS + 8 * error, 8, totals->errors[error]);
    put_field(data + XMIT_WAIT, 8, totals->wait_counts);
}

/* Links from HDR on always have RS-FEC. The slower ones here have no FEC. */
static void put_extended_speeds(uint8_t *data, const struct sim *sim, const struct port *port)
{
    enum { LANE_ERRORS = 20, LANE_SYMBOLS = 44, CORRECTED_BLOCKS = 140, BAD_BLOCKS = 144, CORRECTED_SYMBOLS = 148 };
    enum { BITS_IN_A_BAD_BLOCK = 16 };
    struct end_counts counts = sim_end_counts(sim, port);
    bool has_rs_fec = port->speed >= SPEED_HDR;

    for (size_t lane = 0; lane < port->lanes; lane++)
        put_counter(data + (has_rs_fec ? LANE_SYMBOLS + 4 * lane : LANE_ERRORS + 2 * lane), has_rs_fec ? 4 : 2,
                    counts.raw[lane]);
    if (has_rs_fec) {
        put_counter(data + CORRECTED_BLOCKS, 4, counts.raw_sum);
        put_counter(data + BAD_BLOCKS, 4, counts.effective / BITS_IN_A_BAD_BLOCK);
        put_counter(data + CORRECTED_SYMBOLS, 4, counts.raw_sum);
    }
}

static int answer_port(const struct exchange *exchange, uint8_t *data)
{
    enum { TICK = 2, VL0_WAIT = 4, HEAD_OF_QUEUE_DISCARDS = 10 };
    const struct chip *chip = exchange->node->chip;
    unsigned number = data[PORT_SELECT] = exchange->request[PERFORMANCE_DATA + PORT_SELECT];
    if (number > exchange->node->port_count || (number == 0 && !node_is_switch(exchange->node)))
        return STATUS_BAD_FIELD;
    struct port_totals totals = sim_port_totals(exchange->sim, &exchange->node->ports[number]);
    bool has_details = chip->pma_mask & PMA_XMIT_WAIT;

    if (exchange->attribute == COUNTERS)
        put_counters(data, chip, &totals);
    else if (exchange->attribute == COUNTERS_EXTENDED && chip->pma_mask & PMA_EXTENDED)
        put_extended(data, exchange, &totals);
    else if (exchange->attribute == SAMPLES_CONTROL && chip->tick)
        data[TICK] = chip->tick;
    else if (exchange->attribute == VL_WAIT && has_details)
        put_counter(data + VL0_WAIT, 2, totals.wait_counts);
    else if (exchange->attribute == DISCARD_DETAILS && has_details)
        put_counter(data + HEAD_OF_QUEUE_DISCARDS, 2, totals.errors[SIM_XMIT_DISCARDS]);
    else if (exchange->attribute == EXTENDED_SPEEDS && chip->speed >= SPEED_FDR)
        put_extended_speeds(data, exchange->sim, &exchange->node->ports[number]);
    else
        return STATUS_BAD_ATTRIBUTE;
    return STATUS_OK;
}

static int redirect(const struct exchange *exchange, uint8_t *data)
{
    enum { LID = 28, PKEY = 30, QPN = 33, QKEY = 36 };
    put_field(exchange->bytes + MAD_ATTRIBUTE, 2, CLASS_PORT_INFO);
    sim_class_port_info(exchange, data, 0, 0);
    put_field(data + LID, 2, exchange->node->lid);
    put_field(data + PKEY, 2, 0xffff);
    put_field(data + QPN, 3, REDIRECT_QPN);
    put_field(data + QKEY, 4, REDIRECT_QKEY);
    return STATUS_REDIRECT;
}

int sim_performance_answer(struct exchange *exchange)
{
    enum { CAP2_PM_KEY = 1 };
    struct node *node = exchange->node;
    uint8_t *data = exchange->bytes + PERFORMANCE_DATA;
    unsigned behaviour = node->lid % 5 == 0 ? exchange->sim->spec.pma : PMA_NORMAL;
    if (node->pma_dead)
        return NO_ANSWER;
    if (behaviour == PMA_BUSY && node->requests++ % 8 == 0)
        return STATUS_BUSY;
    if (behaviour == PMA_REDIRECT && exchange->address->qpn != REDIRECT_QPN)
        return redirect(exchange, data);
    if (exchange->attribute == CLASS_PORT_INFO)
        return sim_class_port_info(
            exchange, data, node->chip->pma_mask | (node->chip->speed >= SPEED_HDR ? CAP_RS_FEC_COUNTERS : 0),
            (has_wide_errors(exchange) ? CAP2_WIDE_ERRORS : 0) | (node->chip->speed >= SPEED_NDR ? CAP2_PM_KEY : 0));
    return answer_port(exchange, data);
}
