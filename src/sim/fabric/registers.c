/* AccessRegisterGMP: the registers of ports, modules and switches, as mstflint's layouts describe them. */
#include "sim/fabric/cables.h"
#include "sim/fabric/mad.h"

#include <string.h>

enum { BLOCK_AT = 32, REGISTER_AT = 36, BLOCK_BYTES = 220, BLOCKS = 2, STATUS_NO_REGISTER = 0x14 };
enum { PMLP = 0x5002, PTYS = 0x5004, PAOS = 0x5006, PPCNT = 0x5008, PLIB = 0x500a, PMAOS = 0x5012, SLTP = 0x5027 };
enum { PDDR = 0x5031, PPHCR = 0x503e, PLLP = 0x504a };
enum { MFCR = 0x9001, MFSM = 0x9003, FORE = 0x9007, MTMP = 0x900a, MSPS = 0x900d, MGIR = 0x9020, MSGI = 0x9021 };

struct query {
    struct sim *sim;
    struct node *node;
    struct port *port;
    const uint8_t *request;
    uint8_t reply[BLOCKS * BLOCK_BYTES];
};

/* Sets the bits of a dword from `low` upwards. */
static void put_bits(struct query *query, unsigned offset, unsigned low, uint64_t value)
{
    put_field(query->reply + offset, 4, get_field(query->reply + offset, 4) | value << low);
}

static void put_text(struct query *query, unsigned offset, size_t size, char padding, const char *text)
{
    memset(query->reply + offset, padding, size);
    memcpy(query->reply + offset, text, strnlen(text, size));
}

/* The newer switches have a local port for each pair of lanes. Quantum's numbers are rotated. */
static unsigned local_port_of(const struct node *node, unsigned number)
{
    if (!node_is_switch(node))
        return number;
    return node->chip->speed >= SPEED_NDR ? 2 * number - 1 : (number + node->port_count / 2) % node->port_count + 1;
}

static struct port *port_asked_for(const struct query *query)
{
    uint32_t index = (uint32_t)get_field(query->request, 4);
    unsigned asked = (index >> 16 & 0xff) | (index >> 12 & 3) << 8;
    bool is_ib_number = (index >> 14 & 3) == 1;

    for (unsigned number = 1; number <= query->node->port_count; number++)
        if ((is_ib_number ? number : local_port_of(query->node, number)) == asked)
            return &query->node->ports[number];
    return NULL;
}

static bool has_plr(const struct port *port)
{
    return port->speed >= SPEED_NDR;
}

/* A digit and a power of ten. Firmware gives 15E-255 for no errors. */
static uint16_t coded_ber(uint64_t errors, double bits)
{
    if (!errors || bits <= 0)
        return 0xff0f;
    double ber = (double)errors / bits, magnitude = -floor(log10(ber));
    return (uint16_t)((unsigned)magnitude << 8 | (unsigned)(ber * pow(10, magnitude)));
}

static void put_statistics(struct query *query, const struct end_counts *counts)
{
    double bits = counts->lane_bits * query->port->lanes;

    put_field(query->reply + 0x08, 8, (uint64_t)(counts->seconds * 1000));
    put_field(query->reply + 0x10, 8, (uint64_t)fmod(bits, 0x1p64));
    put_field(query->reply + 0x18, 8, counts->symbol);
    put_field(query->reply + 0x20, 8, counts->raw_sum - MIN(counts->effective, counts->raw_sum));
    for (size_t lane = 0; lane < query->port->lanes; lane++) {
        put_field(query->reply + 0x28 + 8 * lane, 8, counts->raw[lane]);
        put_field(query->reply + 0x74 + 2 * lane, 2, coded_ber(counts->raw[lane], counts->lane_bits));
    }
    put_bits(query, 0x68, 0, coded_ber(counts->raw_sum, bits));
    put_bits(query, 0x6c, 0, coded_ber(counts->effective, bits));
    put_bits(query, 0x70, 0, coded_ber(counts->symbol, bits));
    put_field(query->reply + 0x84, 8, counts->effective);
}

/* A codeword that FEC cannot correct has about this many wrong bits, and the far end sends it again. */
static void put_retransmissions(struct query *query, const struct end_counts *counts)
{
    enum { BITS_IN_A_BAD_CODEWORD = 16, CODEWORD_BITS = 5440 };
    const struct port *port = query->port;
    uint64_t codewords = (uint64_t)(counts->lane_bits * port->lanes / CODEWORD_BITS);
    uint64_t resent = port->peer ? sim_end_counts(query->sim, port->peer).effective / BITS_IN_A_BAD_CODEWORD : 0;

    put_field(query->reply + 0x08, 8, codewords);
    put_field(query->reply + 0x10, 8, counts->effective / BITS_IN_A_BAD_CODEWORD);
    put_field(query->reply + 0x20, 8, codewords);
    put_field(query->reply + 0x28, 8, resent);
    put_field(query->reply + 0x30, 8, resent / 2);
}

static int answer_counters(struct query *query)
{
    struct end_counts counts = sim_end_counts(query->sim, query->port);
    uint64_t bins[SIM_FEC_BINS], downs = sim_port_totals(query->sim, query->port).errors[SIM_LINK_DOWNED];

    switch (query->request[3] & 0x3f) {
    case 0x12:
        put_counter(query->reply + 0xc8, 4, downs);
        break;
    case 0x16:
        put_statistics(query, &counts);
        break;
    case 0x20:
        put_counter(query->reply + 0x0b, 1, downs);
        break;
    case 0x22:
        if (has_plr(query->port))
            put_retransmissions(query, &counts);
        break;
    case 0x23:
        sim_end_histogram(query->sim, query->port, bins);
        for (size_t bin = 0; bin < SIM_FEC_BINS; bin++)
            put_field(query->reply + 0x08 + 8 * bin, 8, bins[bin]);
        break;
    default:
        break;
    }
    if (query->request[4] & 0x80) {
        sim_end_clear_counts(query->sim, query->port);
        query->sim->statistics.side_effects++;
    }
    return STATUS_OK;
}

/* The bits of the active width and speed, in one dword. */
static uint32_t width_and_speed(const struct port *port)
{
    return port->up ? (uint32_t)port->lanes << 16 | 1U << port->speed : 0;
}

static void put_link(struct query *query)
{
    enum { POLLING = 2, ACTIVE = 3, RS_544 = 7, RS_544_WITH_PLR = 12 };
    const struct port *port = query->port;

    put_bits(query, 0x08, 20, 1);
    put_bits(query, 0x0c, 24, port->up ? ACTIVE : POLLING);
    put_bits(query, 0x1c, 0, width_and_speed(port));
    put_bits(query, 0x24, 16, !port->up ? 0 : has_plr(port) ? RS_544_WITH_PLR : RS_544);
}

static void put_diagnosis(struct query *query)
{
    enum { NO_SIGNAL = 57, UNPLUGGED = 1024 };
    const struct port *port = query->port;

    put_bits(query, 0x0c, 0, port->up ? 0 : port->peer ? NO_SIGNAL : UNPLUGGED);
    put_text(query, 0x14, 64, 0,
             port->up     ? "No issue was observed"
             : port->peer ? "Signal not detected"
                          : "Cable is unplugged");
}

static void put_last_down(struct query *query)
{
    enum { LOCAL = 1, REMOTE = 2, UNINTENDED = 2, LOST_BLOCK_LOCK = 3, TS1_FROM_PEER = 21 };
    const struct port *port = query->port;
    unsigned here = port->faults ? port->faults->down_reason : 0;
    unsigned there = port->peer && port->peer->faults ? port->peer->faults->down_reason : 0;

    if (!sim_port_totals(query->sim, port).errors[SIM_LINK_DOWNED])
        return;
    put_bits(query, 0x08, 0, UNINTENDED << 4 | (there && !here ? REMOTE : LOCAL));
    put_bits(query, 0x0c, 0, here ? here : there ? TS1_FROM_PEER : LOST_BLOCK_LOCK);
    put_bits(query, 0x10, 0, there);
}

static uint16_t coded_power(const struct query *query, double dbm)
{
    bool in_microwatts = (query->request[4] >> 5 & 3) == 1 && query->sim->spec.registers != REGISTERS_OLD;
    return (uint16_t)lrint(in_microwatts ? 1000 * pow(10, dbm / 10) : dbm);
}

/* The other port in the same module of a switch, or NULL. */
static const struct port *twin_of(const struct query *query)
{
    unsigned number = query->port->number % 2 ? query->port->number + 1U : query->port->number - 1U;

    if (query->sim->spec.registers != REGISTERS_TWIN || !node_is_switch(query->node) ||
        number > query->node->port_count)
        return NULL;
    return &query->node->ports[number];
}

static unsigned first_module_lane(const struct query *query, const struct port *port)
{
    return twin_of(query) && port->number % 2 == 0 ? SIM_LANES : 0;
}

static void put_light(struct query *query, const struct port *port, const struct module *module)
{
    for (size_t lane = 0; lane < port->lanes; lane++) {
        size_t at = 2 * (first_module_lane(query, port) + lane);
        put_field(query->reply + 0x58 + at, 2, coded_power(query, module->rx_dbm[lane]));
        put_field(query->reply + 0x68 + at, 2, coded_power(query, module->tx_dbm[lane]));
        put_field(query->reply + 0x78 + at, 2, (uint64_t)lrintf(module->bias_ma[lane] * 500));
    }
}

static void put_monitors(struct query *query, const struct module *module)
{
    const struct port *twin = twin_of(query);

    put_bits(query, 0x54, 0, (uint64_t)lrintf(module->celsius * 256) << 16 | (uint64_t)lrintf(module->volts * 1e4F));
    put_light(query, query->port, module);
    if (twin && twin->peer) {
        struct module other_half = sim_end_module(query->sim, twin);
        put_light(query, twin, &other_half);
    }
    put_bits(query, 0x88, 0, (uint64_t)80 * 256 << 16 | (uint16_t)(-10 * 256));
    put_bits(query, 0x8c, 0, (uint64_t)35000 << 16 | 31000);
    put_bits(query, 0x90, 0, (uint64_t)coded_power(query, 6) << 16 | coded_power(query, -8));
    put_bits(query, 0x94, 0, (uint64_t)coded_power(query, 6) << 16 | coded_power(query, -6));
    put_bits(query, 0x98, 0, (uint64_t)14 * 500 << 16 | (uint64_t)3 * 500);
    put_bits(query, 0x9c, 0, 850);
    put_bits(query, 0xa4, 8, 0x1f);
}

static void put_module(struct query *query)
{
    enum { PASSIVE_COPPER = 0x0a, ACTIVE_CABLE = 1, SEPARABLE = 2, PASSIVE = 3, UNPLUGGED = 4, QSFP28 = 0, OSFP = 8 };
    enum { CMIS_WHOLE_METERS = 1 << 6 };

    if (!query->port->peer) {
        put_bits(query, 0x0c, 28, UNPLUGGED);
        return;
    }
    struct module module = sim_end_module(query->sim, query->port);
    bool is_cmis = query->port->speed >= SPEED_NDR;
    put_bits(query, 0x08, 24, module.kind == CABLE_COPPER ? PASSIVE_COPPER : 0);
    put_bits(query, 0x0c, 28,
             module.kind == CABLE_COPPER ? PASSIVE
             : module.kind == CABLE_AOC  ? ACTIVE_CABLE
                                         : SEPARABLE);
    put_bits(query, 0x0c, 16, module.meters | (is_cmis && module.meters ? CMIS_WHOLE_METERS : 0));
    put_bits(query, 0x0c, 8, is_cmis ? OSFP : QSFP28);
    put_text(query, 0x1c, 16, ' ', is_cmis ? "NVIDIA" : "Mellanox");
    put_text(query, 0x2c, 16, ' ', module.part);
    put_text(query, 0x3e, 2, ' ', "A4");
    put_text(query, 0x44, 16, ' ', module.serial);
    put_text(query, 0xb8, 6, ' ', "240311");
    if (module.kind != CABLE_COPPER) {
        put_bits(query, 0x40, 0, 47 << 24 | 120 << 16 | 3);
        put_monitors(query, &module);
    }
}

static int answer_diagnostics(struct query *query)
{
    enum { LATCHED_FLAGS = 9 };
    static void (*const pages[])(
        struct query *) = { [0] = put_link, [1] = put_diagnosis, [3] = put_module, [6] = put_last_down };
    unsigned page = query->request[7];

    if (page < ARRAY_LEN(pages) && pages[page])
        pages[page](query);
    query->sim->statistics.side_effects += page == LATCHED_FLAGS;
    return STATUS_OK;
}

/* Registers that rdmatop never reads are here because mstlink needs them. */
static int answer_port(struct query *query, unsigned id)
{
    const struct port *port = query->port;
    bool has_twin_cages = query->node->chip->speed >= SPEED_NDR;

    memcpy(query->reply, query->request, id == PPCNT || id == PDDR ? 8 : 4);
    switch (id) {
    case PPCNT:
        return answer_counters(query);
    case PDDR:
        return answer_diagnostics(query);
    case PLIB:
        put_bits(query, 0x00, 0, port->number);
        break;
    case PLLP:
        put_bits(query, 0x00, 0, has_twin_cages ? (port->number + 1U) / 2 : port->number);
        put_bits(query, 0x04, 8, has_twin_cages ? 2 - port->number % 2U : 0);
        put_bits(query, 0x04, 24, has_twin_cages);
        break;
    case PPHCR:
        put_bits(query, 0x00, 28, port->up);
        put_bits(query, 0x04, 16, SIM_FEC_BINS);
        for (unsigned bin = 0; bin < SIM_FEC_BINS; bin++)
            put_bits(query, 0x10 + 4 * bin, 0, bin << 16 | bin);
        break;
    case PMLP:
        put_bits(query, 0x00, 0, port->lanes_enabled);
        for (unsigned lane = 0; lane < port->lanes_enabled; lane++)
            put_bits(query, 0x04 + 4 * lane, 16, (uint64_t)(first_module_lane(query, port) + lane) * 0x101);
        break;
    case PAOS:
        put_bits(query, 0x00, 0, port->up ? 0x101 : 0x102);
        break;
    case PTYS:
        put_bits(query, 0x00, 0, 1);
        put_bits(query, 0x10, 0, width_and_speed(port));
        put_bits(query, 0x1c, 0, width_and_speed(port));
        put_bits(query, 0x28, 0, width_and_speed(port));
        break;
    default:
        put_bits(query, 0x00, 24,
                 query->node->chip->speed == SPEED_HDR   ? 3
                 : query->node->chip->speed == SPEED_NDR ? 4
                                                         : 5);
    }
    return STATUS_OK;
}

static void put_temperature(struct query *query)
{
    float celsius = 52 + 16 * sim_random_fraction(query->sim, query->node->guid, MTMP);

    put_bits(query, 0x04, 0, (uint64_t)lrintf(celsius) * 8);
    put_bits(query, 0x08, 0, (uint64_t)lrintf(celsius + 5) * 8);
    put_bits(query, 0x0c, 0, (uint64_t)105 * 8);
    put_bits(query, 0x10, 0, (uint64_t)95 * 8);
    query->sim->statistics.side_effects += query->request[8] >> 6 & 1;
}

static void put_supplies(struct query *query)
{
    for (unsigned at = 0; at <= 0x50; at += 0x50) {
        put_bits(query, at, 0, UINT64_C(5) << 28 | 1 << 4);
        put_bits(query, at + 0x04, 0, 2);
        put_bits(query, at + 0x08, 0, UINT64_C(1) << 31 | (310 + sim_hash(query->sim, query->node->guid, at) % 40));
    }
}

static int answer_chassis(struct query *query, unsigned id)
{
    const struct node *node = query->node;
    unsigned fan = query->request[0];
    char serial[25];

    memcpy(query->reply, query->request, id == MFSM || id == MTMP ? 4 : 0);
    if (id == MFSM && fan >= SIM_FANS)
        return STATUS_BAD_FIELD;
    if (id == MTMP) {
        put_temperature(query);
    } else if (id == MFCR) {
        put_bits(query, 0x04, 16, (1 << SIM_FANS) - 1);
    } else if (id == MFSM) {
        /* The front and rear rotors of a fan unit turn at different speeds. */
        put_bits(query, 0x04, 0,
                 node->slow_fans >> fan & 1 ? 900 : 6000 + fan % 2 * 900 + sim_hash(query->sim, node->guid, fan) % 300);
    } else if (id == FORE) {
        put_bits(query, 0x00, 16, node->slow_fans);
    } else if (id == MSPS) {
        put_supplies(query);
    } else {
        put_text(query, 0x00, 24, 0, FORMAT(serial, "MT2409X%05u", node->switch_index));
        put_text(query, 0x20, 20, 0,
                 node->chip->speed == SPEED_HDR   ? "MQM8790-HS2F"
                 : node->chip->speed == SPEED_NDR ? "MQM9790-NS2F"
                                                  : "Q3400-RA");
    }
    return STATUS_OK;
}

static void put_general(struct query *query)
{
    const struct chip *chip = query->node->chip;

    put_bits(query, 0x00, 0, chip->device_id);
    put_bits(query, 0x04, 11, chip->speed == SPEED_HDR ? 3 : chip->speed == SPEED_NDR ? 4 : 5);
    put_bits(query, 0x04, 0, query->node->port_count);
    put_text(query, 0x30, 16, 0, chip->psid);
    for (unsigned part = 0; part < 3; part++)
        put_bits(query, 0x44 + 4 * part, 0, chip->firmware[part]);
}

static int answer_register(struct query *query, unsigned id)
{
    switch (id) {
    case PLIB:
    case PLLP:
        if (!node_is_switch(query->node))
            return STATUS_NO_REGISTER;
        /* fall through */
    case PMLP:
    case PTYS:
    case PAOS:
    case PPCNT:
    case SLTP:
    case PDDR:
    case PPHCR:
        return (query->port = port_asked_for(query)) ? answer_port(query, id) : STATUS_BAD_FIELD;
    case MFCR:
    case MFSM:
    case FORE:
    case MTMP:
    case MSPS:
    case MSGI:
        return node_is_switch(query->node) ? answer_chassis(query, id) : STATUS_NO_REGISTER;
    case MGIR:
        put_general(query);
        return STATUS_OK;
    case PMAOS:
        put_bits(query, 0x00, 0, 0x101);
        return STATUS_OK;
    default:
        return STATUS_OK;
    }
}

bool sim_announces_registers(const struct sim *sim, const struct node *node)
{
    return node->chip->speed >= SPEED_HDR && sim->spec.registers != REGISTERS_ABSENT;
}

int sim_register_answer(struct exchange *exchange)
{
    struct query query = { .sim = exchange->sim, .node = exchange->node, .request = exchange->request + REGISTER_AT };
    uint64_t block = get_field(exchange->request + BLOCK_AT, 2);
    unsigned behaviour = exchange->sim->spec.registers;

    exchange->sim->statistics.register_mads++;
    if (behaviour == REGISTERS_KEYED || (behaviour == REGISTERS_MANAGED && node_is_switch(exchange->node))) {
        exchange->sim->statistics.refused_mads += exchange->tries;
        return NO_ANSWER;
    }
    if (!sim_announces_registers(exchange->sim, exchange->node) || behaviour == REGISTERS_REFUSED)
        return STATUS_BAD_ATTRIBUTE;
    int status = block < BLOCKS ? answer_register(&query, exchange->modifier) : STATUS_BAD_FIELD;
    put_field(exchange->bytes + BLOCK_AT, 2, block);
    if (status == STATUS_OK)
        memcpy(exchange->bytes + REGISTER_AT, query.reply + block * BLOCK_BYTES, BLOCK_BYTES);
    return status;
}
