/* Replies to MADs: SMPs, the SA, performance agents, vendor classes and Omni-Path. */
#include "backend/fabric/phy_tables.h"
#include "backend/io/mad_gate.h"
#include "backend/mad/in_flight_limits.h"
#include "backend/mad/packet.h"
#include "tamper.h"

#include <stdlib.h>
#include <string.h>

enum { CLASS_AT = 1, STATUS_AT = 4, ATTRIBUTE_AT = 16, HEADER_BYTES = 24, USUAL_DATA_BYTES = 64 };

static pthread_key_t last_reply;

static struct sim *sim;

/*
 * Sources take turns here, so one may wait for a share of the budget that another keeps until its next turn. The
 * linker puts this in place of that wait, which then costs only simulated time.
 */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__typeof__(in_flight_limits_wait) __wrap_in_flight_limits_wait;
void __wrap_in_flight_limits_wait(struct in_flight_limits *budget)
{
    sim_advance(sim, 200 * MILLISECOND);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static size_t spoil(const struct edit *edit, uint8_t *mad, size_t length)
{
    size_t data_at = mad[CLASS_AT] == IB_SA_CLASS      ? IB_SA_DATA_OFFS
                     : mad[CLASS_AT] == MELLANOX_CLASS ? ACCESS_REGISTER_DATA_AT
                                                       : IB_SMP_DATA_OFFS;

    switch (edit->how % 8) {
    case 0:
        return edit_place(edit, length);
    case 1:
        mad[STATUS_AT + 1] = edit->value[1] % 32;
        return length;
    case 2:
        memset(mad + HEADER_BYTES, edit->value[0] % 2 ? edit->value[1] : -(edit->value[1] % 2), length - HEADER_BYTES);
        return length;
    case 3:
    case 4:
        edit_bytes(edit, mad, length);
        return length;
    default:
        if (length > data_at)
            edit_bytes(edit, mad + data_at, MIN(length - data_at, USUAL_DATA_BYTES));
        return length;
    }
}

/* Each reply gets an allocation of its exact size, so that reading one byte too far is caught. */
static int receive_spoiled(struct io *io, void *channel, unsigned wait_ms, struct mad_packet *packet)
{
    uint8_t *copy = pthread_getspecific(last_reply);
    struct edit edits[MAX_EDITS_AT_ONCE];
    int error = inner_of(io)->mad_receive(inner_of(io), channel, wait_ms, packet);

    if (error || packet->timed_out)
        return error;
    size_t count = tamper_edits(packet->bytes[CLASS_AT] << 16 | bytes_get(packet->bytes, ATTRIBUTE_AT, 2), edits);
    copy = memcpy(reallocate(copy, packet->length, 1), packet->bytes, packet->length);
    for (size_t i = 0; i < count && packet->length > HEADER_BYTES && !error; i++) {
        packet->length = spoil(&edits[i], copy, packet->length);
        packet->timed_out |= edits[i].how >= 250;
        error = edits[i].how == 249 ? edit_error(&edits[i]) : 0;
    }
    packet->bytes = copy = reallocate(copy, packet->length, 1);
    pthread_setspecific(last_reply, copy);
    return error;
}

static void create_key(void)
{
    pthread_key_create(&last_reply, free);
}

static void replace_doors(struct io *io)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, create_key);
    sim = ((struct rig *)io)->sim;
    io->mad_receive = receive_spoiled;
}

static const struct tamper_scenario scenarios[] = {
    { "huge,hosts=5,radix=4", .devices = "*" },
    { "huge,hosts=4,radix=4,smp=barred", .devices = "*" },
    { "huge,hosts=4,radix=4,pma=redirect,counters=narrow", .devices = "*" },
    { "huge,hosts=3,radix=4,registers=absent", .devices = "*" },
    { "is3,hosts=3,radix=4", .devices = "*" },
    { "opa,hosts=3,radix=4,objects=1", .devices = "*" },
    { "ndr,hosts=2,radix=4,subnets=2", .devices = "mlx5_[07]" },
    { "xdr,hosts=3,radix=4", .devices = "*" },
};

const struct tamper_plan tamper_plan = { scenarios, ARRAY_LEN(scenarios),
                                         TABLE(PORTS) | TABLE(VLS) | TABLE(SMS) | TABLE(SWITCH_PORTS) |
                                             ANALYSIS_FABRIC_INPUTS | TABLE(NODE_DETAILS) | TABLE(DISCARDS) |
                                             TABLE(DEAD_ENDS) | TABLE(HOPS) | TABLE(FORWARDING) | PHY_TABLES,
                                         replace_doors };
