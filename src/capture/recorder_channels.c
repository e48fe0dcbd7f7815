/* The recorder's netlink and MAD channels, which must match each reply to its request. */
#include "backend/mad/packet.h"
#include "capture/recorder_state.h"
#include "capture/redact.h"
#include "capture/request_names.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct netlink_channel {
    void *machine;
    int protocol;
    struct byte_buffer requests; /* the last that were sent */
    unsigned parts;              /* of the dump so far */
};

static int netlink_open(struct io *io, int protocol, void **opened)
{
    struct recorder *recorder = recorder_of(io);
    struct request_name name;
    void *machine;
    int error = recorder->machine->netlink_open(recorder->machine, protocol, &machine);

    recorder_note(recorder, name_netlink_open(&name, protocol), error, NULL);
    if (error)
        return error;
    struct netlink_channel *channel = *opened = NEW(struct netlink_channel);
    *channel = (struct netlink_channel){ .machine = machine, .protocol = protocol };
    return 0;
}

static void note_netlink_failure(struct recorder *recorder, const struct netlink_channel *channel, int error)
{
    struct request_name name;

    NETLINK_EACH (request, channel->requests.items, channel->requests.count)
        if (request->nlmsg_seq)
            recorder_note(recorder, name_netlink(&name, channel->protocol, request, channel->parts), error, NULL);
}

static int netlink_send(struct io *io, void *opened, const void *messages, size_t length)
{
    struct recorder *recorder = recorder_of(io);
    struct netlink_channel *channel = opened;
    int error = recorder->machine->netlink_send(recorder->machine, channel->machine, messages, length);

    channel->requests.count = channel->parts = 0;
    byte_buffer_add(&channel->requests, messages, length);
    if (error)
        note_netlink_failure(recorder, channel, error);
    return error;
}

/* An answered request loses its sequence number, so that a later failure is not noted for it. */
static void note_netlink_reply(struct recorder *recorder, struct netlink_channel *channel, struct nlmsghdr *request,
                               const void *datagram, size_t length)
{
    struct byte_buffer kept = { 0 };
    struct request_name name;
    bool is_answered = false;

    NETLINK_EACH (message, datagram, length) {
        if (message->nlmsg_seq == request->nlmsg_seq && redact_netlink(&kept, channel->protocol, request, message))
            is_answered |= netlink_ends_reply(request, message);
    }
    if (!kept.count)
        return;
    recorder_note(recorder, name_netlink(&name, channel->protocol, request, channel->parts), 0, &kept);
    channel->parts = is_answered ? 0 : channel->parts + 1;
    request->nlmsg_seq = is_answered ? 0 : request->nlmsg_seq;
}

static ssize_t netlink_receive(struct io *io, void *opened, void *buffer, size_t size)
{
    struct recorder *recorder = recorder_of(io);
    struct netlink_channel *channel = opened;
    ssize_t length = recorder->machine->netlink_receive(recorder->machine, channel->machine, buffer, size);

    if (length <= 0) {
        note_netlink_failure(recorder, channel, length ? (int)length : -EIO);
        return length;
    }
    NETLINK_EACH (request, channel->requests.items, channel->requests.count)
        if (request->nlmsg_seq)
            note_netlink_reply(recorder, channel, (struct nlmsghdr *)request, buffer, (size_t)length);
    return length;
}

static void netlink_close(struct io *io, void *opened)
{
    struct io *machine = recorder_of(io)->machine;
    struct netlink_channel *channel = opened;

    machine->netlink_close(machine, channel->machine);
    free(channel->requests.items);
    free(channel);
}

struct mad_channel {
    void *machine;
    char *device;
    unsigned port;
    LIST(struct sent_mad {
        uint32_t transaction;
        uint64_t sent_ns;
        char *name;
    })
    in_flight;
};

static char *copy_of(const char *text)
{
    return memcpy(allocate(strlen(text) + 1, 1), text, strlen(text));
}

static int open_port(struct io *io, const char *device, unsigned port, void **opened)
{
    struct recorder *recorder = recorder_of(io);
    struct request_name name;
    void *machine;
    int error = recorder->machine->mad_open(recorder->machine, device, port, &machine);

    recorder_note(recorder, name_mad_open(&name, device, port), error, NULL);
    if (error)
        return error;
    struct mad_channel *channel = *opened = NEW(struct mad_channel);
    *channel = (struct mad_channel){ .machine = machine, .device = copy_of(device), .port = port };
    return 0;
}

static int send_mad(struct io *io, void *opened, const struct mad_address *to, const uint8_t *mad, size_t length,
                    unsigned timeout_ms, unsigned retries)
{
    struct recorder *recorder = recorder_of(io);
    struct mad_channel *channel = opened;
    int error = recorder->machine->mad_send(recorder->machine, channel->machine, to, mad, length, timeout_ms, retries);
    struct request_name name;

    name_mad(&name, channel->device, channel->port, to, mad, length);
    if (error)
        recorder_note(recorder, name.text, error, NULL);
    else
        *LIST_PUSH(channel->in_flight) = (struct sent_mad){ packet_transaction(mad), io_now(io), copy_of(name.text) };
    return error;
}

static int receive_mad(struct io *io, void *opened, unsigned wait_ms, struct mad_packet *packet)
{
    struct recorder *recorder = recorder_of(io);
    struct mad_channel *channel = opened;
    int error = recorder->machine->mad_receive(recorder->machine, channel->machine, wait_ms, packet);

    LIST_EACH (sent, channel->in_flight) {
        struct byte_buffer kept = { 0 };
        if (error || packet->length < MAD_HEADER_BYTES || sent->transaction != packet_transaction(packet->bytes))
            continue;
        if (packet->timed_out || redact_mad(&kept, packet->bytes, packet->length)) {
            packet->at_ns =
                recorder_note_reply(recorder, sent->name, sent->sent_ns, packet->timed_out ? -ETIMEDOUT : 0, &kept);
            packet->waited_ns = packet->at_ns - sent->sent_ns;
        }
        free(sent->name);
        *sent = channel->in_flight.items[--channel->in_flight.count];
        return 0;
    }
    /* As in the player, a wait moves the clock only if no answer can end it. */
    if (!channel->in_flight.count)
        answer_clock_advance(&recorder->clock, io_now(io) + wait_ms * MILLISECOND);
    return error;
}

static void close_port(struct io *io, void *opened)
{
    struct io *machine = recorder_of(io)->machine;
    struct mad_channel *channel = opened;

    machine->mad_close(machine, channel->machine);
    LIST_EACH (sent, channel->in_flight)
        free(sent->name);
    free(channel->in_flight.items);
    free(channel->device);
    free(channel);
}

void recorder_add_channels(struct io *io)
{
    io->netlink_open = netlink_open;
    io->netlink_send = netlink_send;
    io->netlink_receive = netlink_receive;
    io->netlink_close = netlink_close;
    io->mad_open = open_port;
    io->mad_send = send_mad;
    io->mad_receive = receive_mad;
    io->mad_close = close_port;
}
