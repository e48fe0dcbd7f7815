/* The player's MAD channels. Of the requests in flight, the one that was answered first gets its reply first. */
#include "backend/mad/packet.h"
#include "capture/player_state.h"
#include "capture/request_names.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct sent_mad {
    uint8_t header[MAD_HEADER_BYTES];
    struct io_answer answer;
};

struct channel {
    char device[NAME_MAX + 1];
    unsigned port;
    LIST(struct sent_mad) in_flight;
    struct byte_buffer reply;
};

static int open_port(struct io *io, const char *device, unsigned port, void **opened)
{
    struct request_name name;
    int error = player_ask(io, name_mad_open(&name, device, port)).error;

    /* The capture may have kept the port open from an earlier round. */
    if (error && error != -ENODATA)
        return error;
    struct channel *channel = *opened = NEW(struct channel);
    FORMAT(channel->device, "%s", device);
    channel->port = port;
    return 0;
}

/* A request that was not captured fails at once. A time-out would make a dead node of it. */
static int send_mad(struct io *io, void *opened, const struct mad_address *to, const uint8_t *mad, size_t length,
                    unsigned timeout_ms, unsigned retries)
{
    struct channel *channel = opened;
    struct request_name name;
    struct io_answer answer = player_find(io, name_mad(&name, channel->device, channel->port, to, mad, length));

    if (answer.error && answer.error != -ETIMEDOUT)
        return player_take(io, answer).error;
    if (length < MAD_HEADER_BYTES || (!answer.error && answer.length < MAD_HEADER_BYTES))
        return -EBADMSG;
    struct sent_mad *sent = LIST_PUSH(channel->in_flight);
    memcpy(sent->header, mad, MAD_HEADER_BYTES);
    sent->answer = answer;
    return 0;
}

static int receive_mad(struct io *io, void *opened, unsigned wait_ms, struct mad_packet *packet)
{
    struct channel *channel = opened;
    struct byte_buffer *reply = &channel->reply;
    struct sent_mad *first = NULL;

    LIST_EACH (sent, channel->in_flight)
        first = !first || sent->answer.at_ns < first->answer.at_ns ? sent : first;
    if (!first)
        io->sleep_until(io, io_now(io) + wait_ms * MILLISECOND);
    /* A caller that does not wait has a second channel, on which an earlier answer may be waiting. */
    if (!first || (!wait_ms && first->answer.at_ns && first->answer.previous_ns > io_now(io)))
        return -EAGAIN;
    struct io_answer answer = player_take(io, first->answer);
    reply->count = 0;
    byte_buffer_add(reply, answer.error ? first->header : answer.bytes,
                    answer.error ? MAD_HEADER_BYTES : answer.length);
    memcpy(reply->items + MAD_TRANSACTION_AT, first->header + MAD_TRANSACTION_AT, MAD_TRANSACTION_BYTES);
    *packet = (struct mad_packet){ .bytes = reply->items,
                                   .length = reply->count,
                                   .timed_out = answer.error,
                                   .at_ns = answer.at_ns,
                                   .waited_ns = answer.waited_ns };
    *first = channel->in_flight.items[--channel->in_flight.count];
    return 0;
}

static void close_port(struct io *io, void *opened)
{
    struct channel *channel = opened;

    free(channel->in_flight.items);
    free(channel->reply.items);
    free(channel);
}

void player_add_mads(struct io *io)
{
    io->mad_open = open_port;
    io->mad_send = send_mad;
    io->mad_receive = receive_mad;
    io->mad_close = close_port;
}
