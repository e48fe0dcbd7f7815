#include "backend/fabric/switch_vitals.h"

#include "backend/fabric/register_access.h"
#include "backend/fabric/register_layouts.h"
#include "backend/fabric/topology_rows.h"

/* Fans and power supplies change slowly, so they are read no more often than this, even for a switch in focus. */
#define FULL_READ_PERIOD (10 * SECOND)
enum { MAX_FANS = 16 };

static void take_vital(void *context, const struct mad_request *request, const struct mad_reply *reply);

static const struct register_kind temperature = { REGISTER_GET(REGISTER_MTMP, take_vital) },
                                  failed_fans = { REGISTER_GET(REGISTER_FORE, take_vital) },
                                  supplies = { REGISTER_GET(REGISTER_MSPS, take_vital) },
                                  chassis_names = { REGISTER_GET(REGISTER_MSGI, take_vital) },
                                  tachometers = { REGISTER_GET(REGISTER_MFCR, take_vital) },
                                  fan_speed = { REGISTER_GET(REGISTER_MFSM, take_vital), .index = INDEX_TACHOMETER };

static void submit(struct fabric *fabric, const struct register_kind *kind, struct mad_request request)
{
    switch_registers(request.subject)->vitals_pending++;
    register_submit(fabric, kind, request);
}

static void queue_fans(struct fabric *fabric, struct mad_request request)
{
    for (request.index = 0; request.index < MAX_FANS; request.index++)
        if (switch_registers(request.subject)->read.tachometers >> request.index & 1)
            submit(fabric, &fan_speed, request);
}

static void take_vital(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    const uint8_t *reg = register_accept(context, request, reply);
    struct switch_registers *chassis = switch_registers(request->subject);
    struct switch_vitals_row *row = &chassis->read.vitals;

    chassis->vitals_pending--;
    if (request->modifier == REGISTER_MFSM)
        chassis->read.fans_read =
            (uint16_t)((chassis->read.fans_read & ~(1U << request->index)) | (reg != NULL) << request->index);
    if (!reg)
        return;
    row->head.read_ns = reply->at_ns;
    if (request->modifier == REGISTER_MTMP) {
        decode_temperature(reg, row);
    } else if (request->modifier == REGISTER_FORE) {
        decode_failed_fans(reg, row);
    } else if (request->modifier == REGISTER_MSPS) {
        decode_supplies(reg, row);
        chassis->read.supplies_ns = reply->at_ns;
    } else if (request->modifier == REGISTER_MSGI) {
        decode_chassis(reg, row);
        chassis->read.has_chassis = true;
    } else if (request->modifier == REGISTER_MFSM) {
        chassis->read.fan_rpm[request->index] = (uint16_t)register_bits(reg, 0x04, 15, 0);
    } else {
        chassis->read.tachometers = (uint16_t)register_bits(reg, 0x04, 31, 16);
        chassis->read.has_tachometers = true;
        queue_fans(context, *request);
    }
}

static bool is_fully_due(const struct fabric *fabric, const struct switch_registers *chassis)
{
    return period_due(chassis->read.supplies_ns, FULL_READ_PERIOD, fabric_now(fabric));
}

static unsigned vitals_cost(const struct fabric *fabric, const struct node *node, unsigned port)
{
    static const struct switch_registers unread;
    const struct switch_registers *chassis =
        node->registers && node->registers->of_switch ? node->registers->of_switch : &unread;

    if (node->type != NODE_SWITCH || !register_access_is_possible(fabric, node) || chassis->vitals_pending ||
        chassis->read.vitals.head.read_ns >= fabric->registers.poll_ns)
        return 0;
    unsigned fans =
        chassis->read.has_tachometers ? (unsigned)__builtin_popcount(chassis->read.tachometers) : 1 + MAX_FANS;
    return register_access_cost(node) + 1 + (is_fully_due(fabric, chassis) ? 2 + !chassis->read.has_chassis + fans : 0);
}

static void queue_vitals(struct fabric *fabric, struct mad_request request)
{
    const struct switch_registers *chassis = switch_registers(request.subject);

    submit(fabric, &temperature, request);
    if (!is_fully_due(fabric, chassis))
        return;
    submit(fabric, &failed_fans, request);
    submit(fabric, &supplies, request);
    if (!chassis->read.has_chassis)
        submit(fabric, &chassis_names, request);
    if (chassis->read.has_tachometers)
        queue_fans(fabric, request);
    else
        submit(fabric, &tachometers, request);
}

const struct slow_read switch_vitals_rolling = {
    .tables = TABLE(SWITCH_VITALS),
    .shortest_cycle_ns = 60 * SECOND,
    .cost = vitals_cost,
    .queue = queue_vitals,
};

void switch_vitals_add_row(const struct fabric *fabric, const struct node *node, struct section *rows,
                           uint64_t since_ns, uint64_t period_ns)
{
    const struct switch_registers *chassis = node->registers ? node->registers->of_switch : NULL;

    if (!chassis || !chassis->read.vitals.head.read_ns || chassis->read.vitals.head.read_ns < since_ns ||
        node->lid_unconfirmed)
        return;
    struct switch_vitals_row *row = section_add_copy(rows, &chassis->read.vitals);
    topology_rows_stamp(&row->head, node, row->head.read_ns, period_ns);
    row->subnet = fabric->name;
    row->node = node->name;
    ROW_SET(row, guid, node->guid);
    if (chassis->read.tachometers)
        ROW_SET(row, fans, (uint32_t)__builtin_popcount(chassis->read.tachometers));
    for (unsigned fan = 0; fan < MAX_FANS; fan++) {
        if (!(chassis->read.fans_read >> fan & 1))
            continue;
        uint32_t rpm = chassis->read.fan_rpm[fan];
        ROW_SET(row, slowest_fan_rpm, ROW_HAS(row, slowest_fan_rpm) ? MIN(row->slowest_fan_rpm, rpm) : rpm);
        ROW_SET(row, fastest_fan_rpm, MAX(row->fastest_fan_rpm, rpm));
    }
}
