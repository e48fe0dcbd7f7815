/* Netlink sockets: queued replies, errors, and dumps that generate each batch when the last one is read. */
#include "sim/host/netlink.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_BATCH_BYTES = 32768 - 320, SCRATCH_BYTES = 48 * 1024, ECHOED_BYTES = 1024 };
enum { MAX_QUEUED = 128 }; /* more replies than this overflow the receive buffer */

struct queued {
    char *bytes;
    size_t length;
};

struct channel {
    int protocol;
    struct queued queue[MAX_QUEUED];
    size_t first, count;
    bool overflowed, dumping;
    struct request dump;
    size_t batch_bytes; /* follows the largest read so far */
    _Alignas(struct nlmsghdr) char scratch[SCRATCH_BYTES];
};

struct nlmsghdr *sim_message_start(struct datagram *out, const struct nlmsghdr *request, uint16_t type, bool in_dump)
{
    struct nlmsghdr *message = mnl_nlmsg_put_header(out->bytes + out->length);
    message->nlmsg_type = type;
    message->nlmsg_flags = in_dump ? NLM_F_MULTI : 0;
    message->nlmsg_seq = request->nlmsg_seq;
    message->nlmsg_pid = request->nlmsg_pid;
    return message;
}

bool sim_message_end(struct datagram *out, const struct nlmsghdr *message)
{
    bool fits = out->length + message->nlmsg_len <= out->limit;
    if (fits)
        out->length += message->nlmsg_len;
    return fits;
}

static void enqueue(struct channel *self, const struct datagram *datagram)
{
    if (self->count == MAX_QUEUED)
        self->overflowed = true;
    else
        self->queue[(self->first + self->count++) % MAX_QUEUED] =
            (struct queued){ memcpy(allocate(datagram->length, 1), datagram->bytes, datagram->length),
                             datagram->length };
}

static void acknowledge(struct channel *self, const struct nlmsghdr *request, int error)
{
    struct datagram out = { .bytes = self->scratch, .limit = SMALL_DATAGRAM_BYTES };
    struct nlmsghdr *message = sim_message_start(&out, request, NLMSG_ERROR, false);
    size_t echoed = error ? MIN(request->nlmsg_len, ECHOED_BYTES) : sizeof(*request);
    memcpy(mnl_nlmsg_put_extra_header(message, sizeof(error)), &error, sizeof(error));
    memcpy(mnl_nlmsg_put_extra_header(message, echoed), request, echoed);
    sim_message_end(&out, message);
    enqueue(self, &out);
}

static void continue_dump(struct channel *self)
{
    struct datagram out = { .bytes = self->scratch, .limit = self->batch_bytes };
    int error = sim_nldev_answer(&self->dump, &out);
    self->dumping = out.length > 0;
    if (!self->dumping) {
        struct nlmsghdr *done = sim_message_start(&out, &self->dump.header, NLMSG_DONE, true);
        memcpy(mnl_nlmsg_put_extra_header(done, sizeof(error)), &error, sizeof(error));
        sim_message_end(&out, done);
    }
    enqueue(self, &out);
}

static void handle(struct sim *sim, struct channel *self, const struct nlmsghdr *message)
{
    struct datagram out = { .bytes = self->scratch, .limit = SMALL_DATAGRAM_BYTES };
    struct request request = { 0 };
    sim->statistics.netlink_requests++;
    int error = self->protocol == NETLINK_RDMA    ? sim_nldev_parse(sim, message, &request)
                : self->protocol == NETLINK_ROUTE ? sim_dcb_answer(sim, message, &out)
                                                  : sim_generic_answer(sim, message, &out);
    if (!error && request.is_dump && !self->dumping) {
        self->dump = request;
        continue_dump(self);
        return;
    }
    if (!error && self->protocol == NETLINK_RDMA)
        error = request.is_dump ? -EBUSY : sim_nldev_answer(&request, &out);
    if (!error)
        enqueue(self, &out);
    if (error || message->nlmsg_flags & NLM_F_ACK)
        acknowledge(self, message, error);
}

int sim_netlink_send(struct io *io, void *channel, const void *messages, size_t length)
{
    struct sim *sim = sim_enter(io);
    int left = (int)length;
    for (const struct nlmsghdr *message = messages; mnl_nlmsg_ok(message, left);
         message = mnl_nlmsg_next(message, &left))
        if (message->nlmsg_flags & NLM_F_REQUEST)
            handle(sim, channel, message);
    sim_leave(sim);
    return 0;
}

ssize_t sim_netlink_receive(struct io *io, void *channel, void *buffer, size_t size)
{
    struct channel *self = channel;
    if (self->overflowed) {
        self->overflowed = false;
        return -ENOBUFS;
    }
    if (!self->count)
        return -EAGAIN;
    struct queued next = self->queue[self->first];
    self->first = (self->first + 1) % MAX_QUEUED;
    self->count--;
    size_t length = MIN(size, next.length);
    memcpy(buffer, next.bytes, length);
    free(next.bytes);

    self->batch_bytes = CLAMP(size, self->batch_bytes, LARGEST_BATCH_BYTES);
    if (self->dumping) {
        sim_enter(io);
        continue_dump(self);
        sim_leave(sim_of(io));
    }
    return (ssize_t)length;
}

int sim_netlink_open(struct io *io, int protocol, void **channel)
{
    if (protocol != NETLINK_RDMA && protocol != NETLINK_ROUTE && protocol != NETLINK_GENERIC)
        return -EPROTONOSUPPORT;
    struct channel *self = NEW(struct channel);
    self->protocol = protocol;
    self->batch_bytes = SMALL_DATAGRAM_BYTES;
    *channel = self;
    return 0;
}

void sim_netlink_close(struct io *io, void *channel)
{
    struct channel *self = channel;
    for (size_t i = 0; i < self->count; i++)
        free(self->queue[(self->first + i) % MAX_QUEUED].bytes);
    free(self);
}
