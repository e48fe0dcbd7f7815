#include "backend/netlink/netlink.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/*
 * The kernel sizes a dump's batches by the largest buffer that the socket has seen, up to this, and walks
 * the whole table again for each batch. So sockets are kept, and the buffer is large.
 */
enum { RECEIVE_BYTES = 32768, MAX_EMPTY_BATCHES = 8, MAX_BATCHES = 100000, PREFIX_BYTES = 256 };

struct channel {
    struct channel *next;
    int protocol;
    void *socket;
    uint32_t sequence;
    _Alignas(8) char buffer[RECEIVE_BYTES];
};

struct netlink_pool {
    struct io *io;
    pthread_mutex_t lock;
    struct channel *idle;
};

/* A dump has a dozen attributes for each QP, and libmnl's parser would make several calls for each of those. */
static void index_attributes(struct attributes *out, const char *bytes, size_t length)
{
    memset(out->present, 0, sizeof(out->present));
    for (size_t at = 0; at + sizeof(struct nlattr) <= length;) {
        const struct nlattr *attribute = (const void *)(bytes + at);
        unsigned id = attribute->nla_type & NLA_TYPE_MASK;
        if (attribute->nla_len < sizeof(*attribute) || attribute->nla_len > length - at)
            return;
        if (id < NETLINK_ATTRIBUTE_IDS) {
            out->present[id / 64] |= UINT64_C(1) << id % 64;
            out->by_id[id] = attribute;
        }
        at += NLA_ALIGN(attribute->nla_len);
    }
}

void attributes_of_message(struct attributes *out, const struct nlmsghdr *message, size_t header_bytes)
{
    size_t skipped = NLMSG_HDRLEN + NLMSG_ALIGN(header_bytes);

    skipped = MIN(skipped, message->nlmsg_len);
    index_attributes(out, (const char *)message + skipped, message->nlmsg_len - skipped);
}

void attributes_of_nest(struct attributes *out, const struct nlattr *nest)
{
    index_attributes(out, nest ? (const char *)(nest + 1) : NULL, nest ? nest->nla_len - sizeof(*nest) : 0);
}

const char *attribute_text(const struct attributes *attributes, unsigned id)
{
    const struct nlattr *attribute = attribute_find(attributes, id);
    return attribute && mnl_attr_validate(attribute, MNL_TYPE_NUL_STRING) == 0 ? mnl_attr_get_str(attribute) : NULL;
}

const struct nlattr *attribute_next(const struct nlattr *nest, const struct nlattr *previous)
{
    if (!nest)
        return NULL;
    const struct nlattr *next = previous ? mnl_attr_next(previous) : mnl_attr_get_payload(nest);
    return mnl_attr_ok(next, (int)((const char *)nest + mnl_attr_get_len(nest) - (const char *)next)) ? next : NULL;
}

size_t attributes_each(const struct attributes *parent, unsigned table_id, unsigned entry_id, entry_fn *each,
                       void *context)
{
    const struct nlattr *table = attribute_find(parent, table_id);
    struct attributes entry;
    size_t count = 0;

    for (const struct nlattr *nest = NULL; (nest = attribute_next(table, nest));) {
        if (mnl_attr_get_type(nest) != entry_id)
            continue;
        attributes_of_nest(&entry, nest);
        each(context, &entry);
        count++;
    }
    return count;
}

struct netlink_pool *netlink_pool_create(struct io *io)
{
    struct netlink_pool *pool = NEW(struct netlink_pool);
    pool->io = io;
    pthread_mutex_init(&pool->lock, NULL);
    return pool;
}

static void close_channel(struct netlink_pool *pool, struct channel *channel)
{
    pool->io->netlink_close(pool->io, channel->socket);
    free(channel);
}

void netlink_pool_destroy(struct netlink_pool *pool)
{
    for (struct channel *channel = pool->idle, *next; channel; channel = next) {
        next = channel->next;
        close_channel(pool, channel);
    }
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

static struct channel *take_channel(struct netlink_pool *pool, int protocol, int *error)
{
    pthread_mutex_lock(&pool->lock);
    struct channel **link = &pool->idle;
    while (*link && (*link)->protocol != protocol)
        link = &(*link)->next;
    struct channel *channel = *link;
    if (channel)
        *link = channel->next;
    pthread_mutex_unlock(&pool->lock);

    void *socket;
    if (!channel && !(*error = pool->io->netlink_open(pool->io, protocol, &socket))) {
        channel = NEW(struct channel);
        channel->protocol = protocol;
        channel->socket = socket;
    }
    return channel;
}

static void return_channel(struct netlink_pool *pool, struct channel *channel)
{
    pthread_mutex_lock(&pool->lock);
    channel->next = pool->idle;
    pool->idle = channel;
    pthread_mutex_unlock(&pool->lock);
}

struct exchange {
    reply_fn *each;
    void *context;
    uint32_t first_sequence, count, unanswered;
    unsigned empty_batches;
    bool dump;
    int first_error;
};

static void take_message(struct exchange *exchange, const struct nlmsghdr *message)
{
    uint32_t index = message->nlmsg_seq - exchange->first_sequence;
    bool last = message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR;
    int error = 0;

    if (index >= exchange->count || !exchange->unanswered)
        return;
    /* libmnl's own loop would take an error inside NLMSG_DONE for success. */
    if (last && mnl_nlmsg_get_payload_len(message) >= sizeof(error))
        memcpy(&error, mnl_nlmsg_get_payload(message), sizeof(error));
    if (error < 0) {
        exchange->each(exchange->context, index, NULL, error);
        exchange->first_error = exchange->first_error ? exchange->first_error : error;
    } else if (!last) {
        exchange->empty_batches =
            exchange->each(exchange->context, index, message, 0) ? 0 : exchange->empty_batches + 1;
    }
    exchange->unanswered -= last || !exchange->dump;
}

static int read_replies(struct io *io, struct channel *channel, struct exchange *exchange)
{
    char last_prefix[PREFIX_BYTES] = { 0 };

    for (unsigned batches = 0, repeats = 0; exchange->unanswered; batches++) {
        if (repeats > MAX_EMPTY_BATCHES || batches > MAX_BATCHES ||
            (exchange->dump && exchange->empty_batches > MAX_EMPTY_BATCHES))
            return -EMSGSIZE;
        int length = (int)io->netlink_receive(io, channel->socket, channel->buffer, sizeof(channel->buffer));
        if (length <= 0)
            return length ? length : -EIO;
        /* Detect a dump that keeps restarting, which would fill the memory long before MAX_BATCHES. */
        size_t compared = MIN((size_t)length, sizeof(last_prefix));
        repeats = memcmp(last_prefix, channel->buffer, compared) == 0 ? repeats + 1 : 0;
        memcpy(last_prefix, channel->buffer, compared);
        for (const struct nlmsghdr *message = (void *)channel->buffer;
             length >= (int)MNL_NLMSG_HDRLEN && message->nlmsg_len <= (uint32_t)length && mnl_nlmsg_ok(message, length);
             message = mnl_nlmsg_next(message, &length))
            take_message(exchange, message);
    }
    return 0;
}

int netlink_exchange(struct netlink_pool *pool, int protocol, void *requests, size_t length, reply_fn *each,
                     void *context)
{
    int error = 0, rest = (int)length;
    struct channel *channel = take_channel(pool, protocol, &error);

    if (!channel)
        return error;
    struct exchange exchange = { .each = each, .context = context, .first_sequence = channel->sequence + 1 };
    for (struct nlmsghdr *request = requests; mnl_nlmsg_ok(request, rest); request = mnl_nlmsg_next(request, &rest)) {
        request->nlmsg_seq = ++channel->sequence;
        exchange.dump = request->nlmsg_flags & NLM_F_DUMP;
        exchange.unanswered = ++exchange.count;
    }
    error = pool->io->netlink_send(pool->io, channel->socket, requests, length);
    if (!error)
        error = read_replies(pool->io, channel, &exchange);
    /* A socket left in mid-dump would refuse the next one. */
    if (error)
        close_channel(pool, channel);
    else
        return_channel(pool, channel);
    return error ? error : exchange.first_error;
}
