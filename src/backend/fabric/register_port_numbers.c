#include "backend/fabric/register_port_numbers.h"

#include "backend/fabric/port_registers.h"
#include "backend/fabric/register_layouts.h"

#include <errno.h>

#define RESCAN_AFTER (600 * SECOND)

unsigned local_port_of(const struct node *node, unsigned number)
{
    const struct port_registers *registers = node_port(node, number)->registers;

    return node->type != NODE_SWITCH ? number : registers ? registers->read.local_port : 0;
}

bool local_port_can_be_found(const struct fabric *fabric, const struct node *node, unsigned number)
{
    const struct switch_registers *chassis = node->registers ? node->registers->of_switch : NULL;

    return local_port_of(node, number) ||
           (!register_is_missing(node, REGISTER_PLIB) &&
            (!chassis || period_due(chassis->read.scanned_ns, RESCAN_AFTER, fabric_now(fabric))));
}

static bool was_asked(const struct switch_registers *chassis, unsigned local)
{
    return chassis->read.asked[local / 64] >> local % 64 & 1;
}

/*
 * The next local port to ask about, or 0 once all have been asked. The order only saves MADs: chips from Quantum-2 on
 * have a local port for each half of a link, so those of whole links are odd.
 */
static unsigned next_guess(struct node *node, unsigned number)
{
    const struct switch_registers *chassis = switch_registers(node);
    unsigned chip_nm = chip_process_nm(node->device_id), step = chip_nm && chip_nm <= 7 ? 2 : 1;
    unsigned likeliest = (number - 1) * step + 1, last = 2 * node->port_count + 2U;

    if (!was_asked(chassis, likeliest))
        return likeliest;
    for (unsigned first = 1; first <= step; first++)
        for (unsigned local = first; local <= last; local += step)
            if (!was_asked(chassis, local))
                return local;
    return 0;
}

static void take_mapping(void *context, const struct mad_request *request, const struct mad_reply *reply);

static bool ask(struct fabric *fabric, struct mad_request request)
{
    static const struct register_kind plib = { REGISTER_GET(REGISTER_PLIB, take_mapping), .index = INDEX_LOCAL_PORT };
    struct switch_registers *chassis = switch_registers(request.subject);

    request.index = (uint16_t)next_guess(request.subject, request.port);
    if (!request.index)
        return false;
    chassis->read.asked[request.index / 64] |= UINT64_C(1) << request.index % 64;
    chassis->mappings_pending++;
    register_submit(fabric, &plib, request);
    return true;
}

static void stop_waiting(struct fabric *fabric, struct node *node, unsigned number)
{
    struct port_registers *registers = node_port(node, number)->registers;

    if (registers->waits_for_mapping) {
        registers->waits_for_mapping = false;
        port_registers_resume(fabric, node, number);
    }
}

/* Once all guesses are answered, makes another for each port that still waits. */
static void guess_again(struct fabric *fabric, struct node *node)
{
    struct switch_registers *chassis = switch_registers(node);
    bool can_ask = node->registers->support == SUPPORT_PROVEN && !register_is_missing(node, REGISTER_PLIB);

    for (unsigned number = 1; number <= node->port_count; number++) {
        const struct port_registers *registers = node_port(node, number)->registers;
        if (!registers || !registers->waits_for_mapping)
            continue;
        struct mad_request request = {
            .subject = node, .lid = node->lid, .port = (uint8_t)number, .background = registers->background
        };
        if (can_ask && node->contact == NODE_ANSWERING && ask(fabric, request)) {
            slow_reads_charge(fabric, &port_registers_rolling, request.background);
        } else if (!chassis->mappings_pending) {
            chassis->read.scanned_ns =
                can_ask && !next_guess(node, number) ? fabric_now(fabric) : chassis->read.scanned_ns;
            stop_waiting(fabric, node, number);
        }
    }
}

static void take_mapping(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct node *node = request->subject;
    struct switch_registers *chassis = switch_registers(node);
    const uint8_t *reg = register_accept(context, request, reply);
    unsigned number = reg ? register_bits(reg, 0x00, 9, 0) : 0;

    chassis->mappings_pending--;
    if (reply->error == -ECANCELED || reply->error == -ETIMEDOUT)
        chassis->read.asked[request->index / 64] &= ~(UINT64_C(1) << request->index % 64);
    if (node_has_port(node, number) && !local_port_of(node, number)) {
        port_registers(node, number)->read.local_port = request->index;
        stop_waiting(context, node, number);
    }
    if (!chassis->mappings_pending)
        guess_again(context, node);
}

void local_port_find(struct fabric *fabric, struct mad_request request)
{
    struct node *node = request.subject;
    struct switch_registers *chassis = switch_registers(node);

    if (chassis->read.scanned_ns) {
        memset(chassis->read.asked, 0, sizeof(chassis->read.asked));
        chassis->read.scanned_ns = 0;
    }
    port_registers(node, request.port)->waits_for_mapping = true;
    if (!ask(fabric, request) && !chassis->mappings_pending)
        guess_again(fabric, node);
}
