/*
 * Linked into a copy of rdmatop, with --wrap. Each simulated node then takes $RDMATOP_SERVICE_US for a LID-routed
 * request, and serves one at a time, as under mad-tap. At exit the counts of MADs go to standard error.
 */
#include "backend/mad/packet.h"
#include "sim/sim.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct delayed_channel {
    void *inner;
    LIST(struct delayed_reply {
        uint64_t due_ns;
        uint8_t bytes[IB_MAD_SIZE];
    })
    replies;
    struct delayed_reply delivered;
};

static struct sim *sim;
static struct io inner;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t service_ns, node_free_ns[UINT16_MAX + 1];

static int open_delayed(struct io *io, const char *device, unsigned port, void **opened)
{
    struct delayed_channel *channel = *opened = NEW(struct delayed_channel);
    return inner.mad_open(io, device, port, &channel->inner);
}

/* The simulator answers at once, so the reply is taken here and kept until it is due. */
static int send_delayed(struct io *io, void *opened, const struct mad_address *to, const uint8_t *mad, size_t length,
                        unsigned timeout_ms, unsigned retries)
{
    struct delayed_channel *channel = opened;
    struct mad_packet packet;
    int error = inner.mad_send(io, channel->inner, to, mad, length, timeout_ms, retries);

    if (error || (mad[1] != IB_PERFORMANCE_CLASS && mad[1] != MELLANOX_CLASS))
        return error;
    while (!inner.mad_receive(io, channel->inner, 0, &packet)) {
        struct delayed_reply *reply = LIST_PUSH(channel->replies);
        memcpy(reply->bytes, packet.bytes, MIN(packet.length, sizeof(reply->bytes)));
        pthread_mutex_lock(&lock);
        if (packet.bytes[1] == mad[1])
            node_free_ns[to->lid] = MAX(node_free_ns[to->lid], io_now(io)) + service_ns;
        reply->due_ns = packet.bytes[1] == mad[1] ? node_free_ns[to->lid] : 0;
        pthread_mutex_unlock(&lock);
    }
    return 0;
}

static int receive_delayed(struct io *io, void *opened, unsigned wait_ms, struct mad_packet *packet)
{
    struct delayed_channel *channel = opened;
    struct delayed_reply *first = NULL;

    LIST_EACH (reply, channel->replies)
        first = !first || reply->due_ns < first->due_ns ? reply : first;
    int error = inner.mad_receive(io, channel->inner, first ? 0 : wait_ms, packet);
    if (!error || !first)
        return error;
    if (first->due_ns > io_now(io) + wait_ms * MILLISECOND)
        return -EAGAIN;
    if (first->due_ns > io_now(io))
        io->sleep_until(io, first->due_ns);
    channel->delivered = *first;
    *first = channel->replies.items[--channel->replies.count];
    *packet = (struct mad_packet){ .bytes = channel->delivered.bytes, .length = IB_MAD_SIZE };
    return 0;
}

static void close_delayed(struct io *io, void *opened)
{
    struct delayed_channel *channel = opened;

    inner.mad_close(io, channel->inner);
    free(channel->replies.items);
    free(channel);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
struct sim *__real_sim_create(const char *spec, char *error, size_t size);
_Noreturn void __real__exit(int status);

struct sim *__wrap_sim_create(const char *spec, char *error, size_t size)
{
    const char *service_us = getenv("RDMATOP_SERVICE_US");

    if (!(sim = __real_sim_create(spec, error, size)))
        return NULL;
    struct io *io = sim_io(sim);
    service_ns = service_us ? strtoull(service_us, NULL, 10) * 1000 : 0;
    inner = *io;
    io->mad_open = open_delayed;
    io->mad_send = send_delayed;
    io->mad_receive = receive_delayed;
    io->mad_close = close_delayed;
    return sim;
}

_Noreturn void __wrap__exit(int status)
{
    struct sim_statistics sent = sim ? sim_statistics(sim) : (struct sim_statistics){ 0 };

    fprintf(stderr, "vendor %" PRIu64 " other %" PRIu64 "\n", sent.vendor_mads,
            sent.smp_mads + sent.sa_mads + sent.performance_mads);
    __real__exit(status);
}
/* NOLINTEND(bugprone-reserved-identifier) */
