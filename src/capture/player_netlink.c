/* The player's netlink channels. Each receive gives one captured datagram of the first request that is still open. */
#include "capture/player_state.h"
#include "capture/request_names.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct channel {
    int protocol;
    struct byte_buffer requests;
    size_t open_at; /* in `requests` */
    unsigned part;
};

static int netlink_open(struct io *io, int protocol, void **opened)
{
    struct request_name name;
    int error = player_ask(io, name_netlink_open(&name, protocol)).error;

    /* A socket is kept once it is open, so the capture may have opened none at this point. */
    if (error && error != -ENODATA)
        return error;
    struct channel *channel = *opened = NEW(struct channel);
    channel->protocol = protocol;
    return 0;
}

static int netlink_send(struct io *io, void *opened, const void *messages, size_t length)
{
    struct channel *channel = opened;

    channel->requests.count = channel->open_at = channel->part = 0;
    byte_buffer_add(&channel->requests, messages, length);
    return 0;
}

static ssize_t netlink_receive(struct io *io, void *opened, void *buffer, size_t size)
{
    /* The other requests of a batch must still get their answers. */
    static const struct {
        struct nlmsghdr header;
        int error;
    } not_captured = { { .nlmsg_len = sizeof(not_captured), .nlmsg_type = NLMSG_ERROR }, -ENODATA };
    struct channel *channel = opened;
    size_t left = channel->requests.count - channel->open_at;
    const struct nlmsghdr *request = left ? netlink_next(channel->requests.items + channel->open_at, left, NULL) : NULL;
    struct request_name name;
    bool is_answered = false;

    if (!request)
        return -EAGAIN;
    struct io_answer answer = player_ask(io, name_netlink(&name, channel->protocol, request, channel->part++));
    if (answer.error == -ENODATA)
        answer = (struct io_answer){ .bytes = (const uint8_t *)&not_captured, .length = sizeof(not_captured) };
    if (answer.error || answer.length > size)
        return answer.error ? answer.error : -ENOSPC;
    memcpy(buffer, answer.bytes, answer.length);
    NETLINK_EACH (message, buffer, answer.length) {
        ((struct nlmsghdr *)message)->nlmsg_seq = request->nlmsg_seq;
        is_answered |= netlink_ends_reply(request, message);
    }
    if (is_answered) {
        channel->open_at = MIN(channel->open_at + NLMSG_ALIGN(request->nlmsg_len), channel->requests.count);
        channel->part = 0;
    }
    return (ssize_t)answer.length;
}

static void netlink_close(struct io *io, void *opened)
{
    struct channel *channel = opened;

    free(channel->requests.items);
    free(channel);
}

void player_add_netlink(struct io *io)
{
    io->netlink_open = netlink_open;
    io->netlink_send = netlink_send;
    io->netlink_receive = netlink_receive;
    io->netlink_close = netlink_close;
}
