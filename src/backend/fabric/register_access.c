#include "backend/fabric/register_access.h"

#include "backend/fabric/mellanox_mads.h"

#include <errno.h>
#include <stdlib.h>

enum { REGISTER_AT = ACCESS_REGISTER_DATA_AT - MAD_HEADER_BYTES, CAPABILITIES_AT = 136, HAS_ACCESS_REGISTER = 1 << 20 };
enum { STATUS_NO_REGISTER = 0x14, TRIALS_WHILE_UNSURE = 2, LAPSES_THAT_SHOW_A_KEY = 8 };
#define FIRST_RETRY (30 * SECOND)

void register_fill(const struct mad_request *request, uint8_t *mad, uint8_t *data)
{
    const struct register_kind *kind = (const struct register_kind *)request->kind;
    uint32_t index = request->index;

    if (kind->index == INDEX_LOCAL_PORT)
        index = (index & 0xff) << 16 | index >> 8 << 12;
    else
        index = kind->index == INDEX_TACHOMETER ? index << 24 : 0;
    bytes_put(data, REGISTER_AT, 4, kind->dwords[0] | index);
    bytes_put(data, REGISTER_AT + 4, 4, kind->dwords[1]);
}

bool register_is_obsolete(const struct mad_request *request)
{
    const struct node *node = request->subject;

    return node->registers->support >= SUPPORT_ABSENT || node->contact != NODE_ANSWERING ||
           register_is_missing(node, request->modifier);
}

struct node_registers *node_registers(struct node *node)
{
    return node->registers = node->registers ? node->registers : NEW(struct node_registers);
}

struct switch_registers *switch_registers(struct node *node)
{
    struct node_registers *registers = node_registers(node);
    return registers->of_switch = registers->of_switch ? registers->of_switch : NEW(struct switch_registers);
}

static struct refusals refusals_of(const struct fabric *fabric)
{
    return access_cache_refusals_of(fabric->device->backend->access_cache, fabric->local.guid);
}

/* Managed switches may drop these MADs where adapters answer them, so the two are judged apart. */
static bool is_barred(const struct fabric *fabric, bool is_switch)
{
    const struct trial_gate *gates = fabric->registers.gates[is_switch];

    if (gates[1].is_open)
        return false;
    struct refusals refusals = refusals_of(fabric);
    uint64_t wall_ns = io_wall(fabric->device->backend->io);
    return refusal_holds(is_switch ? refusals.switch_registers_ns : refusals.adapter_registers_ns, wall_ns) ||
           refusal_holds(refusals.m_key_ns, wall_ns);
}

static void bar(struct fabric *fabric, bool is_switch)
{
    struct refusals refusals = refusals_of(fabric);

    refusals.port_guid = fabric->local.guid;
    *(is_switch ? &refusals.switch_registers_ns : &refusals.adapter_registers_ns) =
        io_wall(fabric->device->backend->io);
    access_cache_remember(fabric->device->backend->access_cache, refusals);
}

bool register_access_is_possible(const struct fabric *fabric, const struct node *node)
{
    const struct node_registers *registers = node->registers;
    /* Without SMPs our own vendor id may be unknown, but the kernel has told us the chip. */
    bool is_mellanox = node_is_mellanox(node) || (node == fabric_self(fabric) && chip_name(node->device_id));

    if (!is_mellanox || node->is_aggregation_node || !mellanox_details_are_permitted(fabric) ||
        (registers && registers->support >= SUPPORT_ABSENT && fabric_now(fabric) < registers->retry_ns))
        return false;
    return (registers && registers->support == SUPPORT_PROVEN) || !is_barred(fabric, node->type == NODE_SWITCH);
}

bool register_is_missing(const struct node *node, unsigned id)
{
    for (size_t i = 0; node->registers && i < ARRAY_LEN(node->registers->missing) && node->registers->missing[i]; i++)
        if (node->registers->missing[i] == id)
            return true;
    return false;
}

unsigned register_access_cost(const struct node *node)
{
    const struct node_registers *registers = node->registers;

    if (registers && (registers->support == SUPPORT_PROVEN || registers->is_on_trial || registers->held.count))
        return 0;
    return 1 + (node->type == NODE_SWITCH);
}

const char *register_access_denial(const struct fabric *fabric)
{
    bool adapters = is_barred(fabric, false), switches = is_barred(fabric, true);

    if (!mellanox_details_are_permitted(fabric) ||
        refusal_holds(refusals_of(fabric).m_key_ns, io_wall(fabric->device->backend->io)))
        return "a fabric with an M_Key usually has a VS_Key too, which rdmatop never uses";
    if (adapters)
        return "requests for registers get no answer, as under a VS_Key; rdmatop tries again after an hour";
    return switches ? "switches ignore requests for registers, as under a VS_Key or on a managed switch; "
                      "rdmatop tries again after an hour"
                    : NULL;
}

static struct trial_gate *gate_of(struct fabric *fabric, const struct node *node)
{
    return &fabric->registers.gates[node->type == NODE_SWITCH][node->registers->support == SUPPORT_ANNOUNCED];
}

/*
 * Requests that somebody waits for go to a node one at a time. Firmware serves them in turn, so a second would only
 * take a slot that another node could use. Requests to a node without support are cancelled as obsolete, so that each
 * still gets its callback.
 */
static void release_held(struct fabric *fabric, struct node_registers *registers)
{
    for (; registers->released < registers->held.count; registers->released++) {
        const struct mad_request *request = &registers->held.items[registers->released];
        if (!request->background && registers->is_serving)
            return;
        registers->is_serving |= !request->background;
        mad_submit(fabric->engine, request);
    }
    free(registers->held.items);
    memset(&registers->held, 0, sizeof(registers->held));
    registers->released = 0;
}

static void give_up(struct fabric *fabric, struct node *node, enum register_support support, uint64_t for_ns)
{
    node->registers->support = support;
    node->registers->retry_ns = fabric_now(fabric) + for_ns;
    memset(node->registers->missing, 0, sizeof(node->registers->missing));
    release_held(fabric, node->registers);
}

/* One timeout may be a lost packet, so the node gets a second chance before it is left alone. */
static void note_timeout(struct fabric *fabric, struct node *node, uint64_t second_chance_ns)
{
    give_up(fabric, node, SUPPORT_SILENT, node->registers->timeouts++ ? REFUSAL_LIFETIME : second_chance_ns);
}

static void take_general_info(void *context, const struct mad_request *request, const struct mad_reply *reply);

static void take_switch_trial(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    register_accept(context, request, reply);
}

static void start_trial(struct fabric *fabric, struct node *node)
{
    static const struct mad_kind general_info = { MELLANOX_GET(GENERAL_INFO), .done = take_general_info };
    /* A switch's first request is for a local port that may not exist, so an error would prove nothing. */
    static const struct register_kind switch_trial = { REGISTER_GET(REGISTER_MGIR, take_switch_trial) };
    struct node_registers *registers = node->registers;
    struct trial_gate *gate = gate_of(fabric, node);

    if (!gate->is_open && is_barred(fabric, node->type == NODE_SWITCH)) {
        give_up(fabric, node, SUPPORT_SILENT, FIRST_RETRY);
        return;
    }
    if (!gate->is_open && gate->under_way + gate->timeouts >= TRIALS_WHILE_UNSURE) {
        fabric->registers.parked++;
        return;
    }
    struct mad_request trial = registers->held.items[0];
    if (registers->support == SUPPORT_UNKNOWN) {
        trial.kind = &general_info;
        trial.modifier = 0;
    } else if (node->type == NODE_SWITCH) {
        trial.kind = &switch_trial.mad;
        trial.modifier = switch_trial.id;
    } else {
        memmove(registers->held.items, registers->held.items + 1, --registers->held.count * sizeof(trial));
    }
    trial.no_retry = registers->is_on_trial = true;
    gate->under_way++;
    mad_submit(fabric->engine, &trial);
}

static void start_parked_trials(struct fabric *fabric)
{
    if (!fabric->registers.parked)
        return;
    fabric->registers.parked = 0;
    LIST_EACH (node, fabric->nodes)
        if ((*node)->registers && (*node)->registers->held.count && !(*node)->registers->is_on_trial &&
            (*node)->registers->support < SUPPORT_PROVEN)
            start_trial(fabric, *node);
}

/* `next` is the node's support if the reply is good. */
static void end_trial(struct fabric *fabric, struct node *node, const struct mad_reply *reply,
                      enum register_support next)
{
    struct node_registers *registers = node->registers;
    struct trial_gate *gate = gate_of(fabric, node);
    bool was_open = gate->is_open;

    registers->is_on_trial = false;
    gate->under_way--;
    /* A key is set for the whole subnet, so any answer shows that there is none. Our own adapter may not check it. */
    for (size_t is_switch = 0; reply->mad && node != fabric_self(fabric) && is_switch < 2; is_switch++)
        fabric->registers.gates[is_switch][registers->support == SUPPORT_ANNOUNCED].is_open = true;
    if (reply->error == -ETIMEDOUT) {
        /* A host's own cable has only one node of each kind. */
        if (!was_open && (++gate->timeouts >= TRIALS_WHILE_UNSURE || fabric->scope == SCOPE_CABLE)) {
            gate->timeouts = 0;
            bar(fabric, node->type == NODE_SWITCH);
        }
        note_timeout(fabric, node, LONGEST_RETRY);
    } else if (reply->error == -EREMOTEIO || (!reply->error && next == SUPPORT_ABSENT)) {
        give_up(fabric, node, SUPPORT_ABSENT, REFUSAL_LIFETIME);
    } else if (reply->error) {
        give_up(fabric, node, SUPPORT_ABSENT, FIRST_RETRY);
    } else if ((registers->support = next) == SUPPORT_PROVEN) {
        release_held(fabric, registers);
    } else {
        start_trial(fabric, node);
    }
    if (!was_open)
        start_parked_trials(fabric);
}

static void take_general_info(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    bool announces = !reply->error && bytes_get(reply->data, CAPABILITIES_AT, 4) & HAS_ACCESS_REGISTER;

    end_trial(context, request->subject, reply, announces ? SUPPORT_ANNOUNCED : SUPPORT_ABSENT);
}

void register_submit(struct fabric *fabric, const struct register_kind *kind, struct mad_request request)
{
    struct node *node = request.subject;
    struct node_registers *registers = node_registers(node);

    request.kind = &kind->mad;
    request.modifier = kind->id;
    request.no_retry = false;
    if (registers->support >= SUPPORT_ABSENT && !registers->held.count && fabric_now(fabric) >= registers->retry_ns)
        registers->support = SUPPORT_UNKNOWN;
    *LIST_PUSH(registers->held) = request;
    if (registers->support >= SUPPORT_PROVEN)
        release_held(fabric, registers);
    else if (!registers->is_on_trial && registers->held.count == 1)
        start_trial(fabric, node);
}

/* A node that has answered before now does not. If many do so in a row, a key may have been set. */
static void note_lapse(struct fabric *fabric, struct node *node)
{
    note_timeout(fabric, node, FIRST_RETRY);
    if (++fabric->registers.lapses < LAPSES_THAT_SHOW_A_KEY)
        return;
    fabric->registers.lapses = 0;
    for (size_t i = 0; i < 4; i++)
        fabric->registers.gates[i / 2][i % 2].is_open = false;
    LIST_EACH (each, fabric->nodes)
        if ((*each)->registers && (*each)->registers->support == SUPPORT_PROVEN)
            give_up(fabric, *each, SUPPORT_SILENT, FIRST_RETRY);
}

static void note_missing(struct node_registers *registers, uint16_t id)
{
    size_t free = 0;

    while (free + 1 < ARRAY_LEN(registers->missing) && registers->missing[free] && registers->missing[free] != id)
        free++;
    registers->missing[free] = id;
}

const uint8_t *register_accept(struct fabric *fabric, const struct mad_request *request, const struct mad_reply *reply)
{
    struct node *node = request->subject;
    struct node_registers *registers = node->registers;

    if (request->no_retry)
        end_trial(fabric, node, reply, SUPPORT_PROVEN);
    else if (reply->error == -ETIMEDOUT && registers->support == SUPPORT_PROVEN)
        note_lapse(fabric, node);
    else if (reply->error == -EREMOTEIO && field_of(reply->mad, IB_MAD_STATUS_F) == STATUS_NO_REGISTER)
        note_missing(registers, (uint16_t)request->modifier);
    if (!request->no_retry && !request->background) {
        registers->is_serving = false;
        if (registers->support >= SUPPORT_PROVEN)
            release_held(fabric, registers);
    }
    if (reply->error)
        return NULL;
    registers->timeouts = fabric->registers.lapses = 0;
    /* The node's LID may have gone to another since the request was sent. */
    if (port_lid(node, request->port) != request->lid || field_of(reply->mad, IB_MAD_ATTRMOD_F) != request->modifier)
        return NULL;
    return reply->data + REGISTER_AT;
}
