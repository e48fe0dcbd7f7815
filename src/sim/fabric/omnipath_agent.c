/* The Omni-Path performance agent, as strict as hfi1's. */
#include "sim/fabric/mad.h"

#include <string.h>

enum { OPA_DATA = 24, PORT_STATUS = 0x40, ERROR_COUNTERS = 0x43, ONE_PORT = 1 << 24, ALL_VLS = 0x80ff };

uint64_t sim_vl_part(uint64_t total, unsigned position)
{
    /* Of every eight counts, five go to MPI on VL 0, two to storage on VL 1 and one to VL 2. */
    static const uint8_t first[OPA_VL_COUNT] = { 0, 5, 7 }, share[OPA_VL_COUNT] = { 5, 2, 1 };
    int rest = (int)(total % 8) - first[position];
    return total / 8 * share[position] + (uint64_t)CLAMP(rest, 0, share[position]);
}

static bool selects(uint64_t vl_mask, unsigned position)
{
    return vl_mask >> vl_at(position) & 1;
}

/* The run of error counters that both attributes share. */
static void put_errors(uint8_t *at, const struct port_totals *totals)
{
    enum { RECOVERIES = 72, DOWNED = 76 };
    static const enum sim_error order[] = {
        SIM_RCV_CONSTRAINT_ERRORS, SIM_RCV_RELAY_ERRORS,      SIM_XMIT_DISCARDS, SIM_XMIT_CONSTRAINT_ERRORS,
        SIM_RCV_REMOTE_ERRORS,     SIM_LINK_INTEGRITY_ERRORS, SIM_RCV_ERRORS,    SIM_BUFFER_OVERRUNS,
    };
    for (size_t i = 0; i < ARRAY_LEN(order); i++)
        put_field(at + 8 * i, 8, totals->errors[order[i]]);
    put_counter(at + RECOVERIES, 4, totals->errors[SIM_LINK_RECOVERIES]);
    put_counter(at + DOWNED, 4, totals->errors[SIM_LINK_DOWNED]);
}

static int answer_port_status(struct exchange *exchange)
{
    enum { PORT = 0, VL_MASK = 4, TRAFFIC = 8, WAIT = 56, ERRORS = 128, QUALITY = 209, EXCELLENT = 5, VLS = 216 };
    enum { VL_BYTES = 112, VL_WAIT = 32, VL_DISCARDS = 104 };
    const struct node *node = exchange->node;
    unsigned number = exchange->request[OPA_DATA + PORT];
    uint64_t vl_mask = get_field(exchange->request + OPA_DATA + VL_MASK, 4);
    if (number > node->port_count || vl_mask & ~(uint64_t)ALL_VLS)
        return STATUS_BAD_FIELD;
    const struct port *port = &node->ports[node_is_switch(node) ? number : 1];
    struct port_totals totals = sim_port_totals(exchange->sim, port);
    uint64_t traffic[] = { totals.sent_bytes / FLIT_BYTES, totals.received_bytes / FLIT_BYTES,
                           totals.sent_bytes / PACKET_BYTES, totals.received_bytes / PACKET_BYTES };

    sim_reply_resize(exchange, OPA_DATA + VLS + VL_BYTES * (size_t)__builtin_popcountll(vl_mask));
    uint8_t *data = exchange->bytes + OPA_DATA, *block = data + VLS;
    data[PORT] = port->number;
    put_field(data + VL_MASK, 4, vl_mask);
    for (size_t i = 0; i < ARRAY_LEN(traffic); i++)
        put_field(data + TRAFFIC + 8 * i, 8, traffic[i]);
    put_field(data + WAIT, 8, totals.wait_counts);
    put_errors(data + ERRORS, &totals);
    data[QUALITY] = port->up ? EXCELLENT : 0;
    for (unsigned position = 0; position < OPA_VL_COUNT; position++) {
        if (!selects(vl_mask, position))
            continue;
        for (size_t i = 0; i < ARRAY_LEN(traffic); i++)
            put_field(block + 8 * i, 8, sim_vl_part(traffic[i], position));
        put_field(block + VL_WAIT, 8, sim_vl_part(totals.wait_counts, position));
        put_field(block + VL_DISCARDS, 8, sim_vl_part(totals.errors[SIM_XMIT_DISCARDS], position));
        block += VL_BYTES;
    }
    return STATUS_OK;
}

static int answer_error_counters(struct exchange *exchange)
{
    enum { LOW_PORTS = 24, VL_MASK = 32, PORT = 40, ERRORS = 48, VLS = 136 };
    const struct node *node = exchange->node;
    const uint8_t *request = exchange->request + OPA_DATA;
    uint64_t ports = get_field(request + LOW_PORTS, 8), vl_mask = get_field(request + VL_MASK, 4) & ALL_VLS;
    unsigned number = ports ? (unsigned)__builtin_ctzll(ports) : 0;
    if (ports != UINT64_C(1) << number || number > node->port_count || (number == 0 && !node_is_switch(node)))
        return STATUS_BAD_FIELD;
    struct port_totals totals = sim_port_totals(exchange->sim, &node->ports[number]);

    sim_reply_resize(exchange, OPA_DATA + VLS + 8 * (size_t)__builtin_popcountll(vl_mask));
    uint8_t *data = memcpy(exchange->bytes + OPA_DATA, request, PORT), *block = data + VLS;
    data[PORT] = (uint8_t)number;
    put_errors(data + ERRORS, &totals);
    for (unsigned position = 0; position < OPA_VL_COUNT; position++) {
        if (!selects(vl_mask, position))
            continue;
        put_field(block, 8, sim_vl_part(totals.errors[SIM_XMIT_DISCARDS], position));
        block += 8;
    }
    return STATUS_OK;
}

int sim_opa_answer(struct exchange *exchange)
{
    unsigned pkey_index = exchange->address->pkey_index;
    bool is_own = exchange->node == exchange->source && pkey_index == OPA_LIMITED_PKEY_INDEX;
    if ((pkey_index != OPA_FULL_PKEY_INDEX && !is_own) || exchange->node->pma_dead)
        return NO_ANSWER;
    if (exchange->request[MAD_CLASS_VERSION] != OPA_VERSION)
        return STATUS_BAD_VERSION;
    if (exchange->attribute != PORT_STATUS && exchange->attribute != ERROR_COUNTERS)
        return STATUS_BAD_ATTRIBUTE;
    if (exchange->modifier != ONE_PORT)
        return STATUS_BAD_FIELD;
    return exchange->attribute == PORT_STATUS ? answer_port_status(exchange) : answer_error_counters(exchange);
}
