/* Replies to MADs: SMPs, the SA, performance agents, vendor classes and Omni-Path. */
#include "backend/fabric/packet.h"
#include "tamper.h"

#include <stdlib.h>
#include <string.h>

enum { CLASS_AT = 1, STATUS_AT = 4, ATTRIBUTE_AT = 16, HEADER_BYTES = 24, USUAL_DATA_BYTES = 64 };

static pthread_key_t last_reply;

/*
 * Sources take turns here, so one may wait for a share of the budget that another keeps until its next turn. That
 * wait ends by the clock, which must therefore move.
 */
static atomic_uint idle_looks;

static uint64_t now_ns(struct io *io)
{
    if (++idle_looks > 64)
        sim_advance(((struct rig *)io)->sim, 200 * MILLISECOND);
    return io_now(inner_of(io));
}

static size_t spoil(const struct edit *edit, uint8_t *mad, size_t length)
{
    size_t data_at = mad[CLASS_AT] == IB_SA_CLASS ? IB_SA_DATA_OFFS : IB_SMP_DATA_OFFS;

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

    idle_looks = 0;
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
    idle_looks = 0;
    io->now_ns = now_ns;
    io->mad_receive = receive_spoiled;
}

static const struct tamper_scenario scenarios[] = {
    { "huge,hosts=6,radix=4,qps=8", "*" },
    { "huge,hosts=4,radix=4,qps=8,smp=barred", "*" },
    { "huge,hosts=4,radix=4,qps=8,pma=redirect,counters=narrow", "*" },
    { "is3,hosts=4,qps=8", "*" },
    { "opa,hosts=4,qps=8", "*" },
    { "ndr,hosts=2,radix=8,qps=80,subnets=2", "mlx5_[07]" },
    { "xdr,hosts=3,qps=8", "*" },
};

static const struct tamper_plan plan = { scenarios, ARRAY_LEN(scenarios),
                                         TABLE(PORTS) | TABLE(VLS) | TABLE(SMS) | TABLE(SWITCH_PORTS) |
                                             ANALYSIS_FABRIC_INPUTS | TABLE(NODE_DETAILS) | TABLE(DISCARDS) |
                                             TABLE(DEAD_ENDS) | TABLE(HOPS) | TABLE(FORWARDING),
                                         replace_doors };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tamper_run(&plan, data, size);
    return 0;
}

void fuzz_make_seeds(void)
{
    tamper_make_seeds(&plan);
}
