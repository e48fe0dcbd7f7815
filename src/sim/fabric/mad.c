/* MAD channels: carries a request to its node, and queues the reply or the time-out. */
#include "sim/fabric/mad.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define GSI_QKEY UINT32_C(0x80010000)
enum { PERMISSIVE_LID = 0xffff, SHORTEST_MAD_BYTES = 36, RESPONSE_TIME = 18 };
enum { DIRECTED_HOP_COUNT = 7, DIRECTED_LIDS = 32, DIRECTED_PATH = 128, DIRECTED_RETURN_PATH = 192, MAX_HOPS = 63 };
enum { DIRECTION_RETURNING = 0x8000 };

struct packet {
    struct packet *next;
    uint64_t due_ns; /* of a time-out */
    size_t length, capacity;
    uint8_t bytes[];
};

struct queue {
    struct packet *first, *last;
};

struct channel {
    const struct device *device;
    struct queue replies, timeouts; /* each in the order in which they fall due */
    struct packet *delivered;
};

static void queue_add(struct queue *queue, struct packet *packet)
{
    bool goes_last = queue->first && queue->last->due_ns <= packet->due_ns;
    struct packet **next = goes_last ? &queue->last->next : &queue->first;
    while (*next && (*next)->due_ns <= packet->due_ns)
        next = &(*next)->next;
    packet->next = *next;
    *next = packet;
    if (!packet->next)
        queue->last = packet;
}

static struct packet *queue_take(struct queue *queue)
{
    struct packet *packet = queue->first;
    queue->first = packet->next;
    return packet;
}

void sim_reply_resize(struct exchange *exchange, size_t length)
{
    struct packet *reply = exchange->reply;
    if (length > reply->capacity) {
        reply = reallocate(reply, 1, sizeof(*reply) + 2 * length);
        reply->capacity = 2 * length;
    }
    if (length > reply->length)
        memset(reply->bytes + reply->length, 0, length - reply->length);
    reply->length = length;
    exchange->reply = reply;
    exchange->bytes = reply->bytes;
}

int sim_class_port_info(const struct exchange *exchange, uint8_t *data, uint16_t mask, uint32_t mask2)
{
    data[0] = exchange->request[MAD_BASE_VERSION];
    data[1] = exchange->request[MAD_CLASS_VERSION];
    put_field(data + CLASS_CAPABILITIES, 2, mask);
    put_field(data + CLASS_CAPABILITIES2, 4, mask2 << 5 | RESPONSE_TIME);
    return STATUS_OK;
}

static bool follow_lid(struct exchange *exchange)
{
    struct fabric *fabric = &exchange->sim->fabric;
    struct node *node = subnet_node(exchange->source->subnet, exchange->address->lid);
    if (!node || !sim_route_exists(fabric, exchange->source, node))
        return false;
    exchange->node = node;
    /* Only SMPs report the port that they arrived on. Use the port on the route back. */
    if ((exchange->request[MAD_CLASS] & ~0x80) == CLASS_SMP && node_is_switch(node))
        exchange->arrival_port = sim_route_next(fabric, node, exchange->source)->number;
    return true;
}

static bool follow_path(struct exchange *exchange)
{
    unsigned hops = exchange->request[DIRECTED_HOP_COUNT];
    if (hops > MAX_HOPS || (exchange->address->lid != PERMISSIVE_LID && !follow_lid(exchange)))
        return false;
    memcpy(exchange->bytes + DIRECTED_LIDS, exchange->request + DIRECTED_LIDS, 4);
    memcpy(exchange->bytes + DIRECTED_PATH, exchange->request + DIRECTED_PATH, MAX_HOPS + 1);
    for (unsigned hop = 1; hop <= hops; hop++) {
        const struct node *node = exchange->node;
        unsigned number = exchange->request[DIRECTED_PATH + hop];
        if ((hop > 1 && !node_is_switch(node)) || number > node->port_count || !node->ports[number].up)
            return false;
        exchange->node = node->ports[number].peer->node;
        exchange->arrival_port = exchange->bytes[DIRECTED_RETURN_PATH + hop] = node->ports[number].peer->number;
    }
    return true;
}

static bool has_valid_qp(const struct exchange *exchange, bool is_smp)
{
    const struct mad_address *to = exchange->address;
    if (is_smp)
        return to->qpn == 0;
    return (to->qpn == 1 && to->qkey == GSI_QKEY) || (to->qpn == REDIRECT_QPN && to->qkey == REDIRECT_QKEY);
}

static bool has_valid_gid(const struct exchange *exchange, bool is_smp)
{
    const uint64_t sa_guid = UINT64_C(0x0200000000000002);
    const struct mad_address *to = exchange->address;

    return is_smp || !to->guid ||
           (to->subnet_prefix == SUBNET_PREFIX &&
            to->guid == (exchange->request[MAD_CLASS] == CLASS_SA ? sa_guid : exchange->node->guid));
}

static int answer(struct exchange *exchange, bool is_smp)
{
    const uint8_t *request = exchange->request;
    unsigned class = request[MAD_CLASS];
    if (!exchange->source || !has_valid_qp(exchange, is_smp) ||
        !(class == CLASS_DIRECTED ? follow_path(exchange) : follow_lid(exchange)) || exchange->node->silent)
        return NO_ANSWER;
    if (sim_refuses(exchange, is_smp)) {
        exchange->sim->statistics.refused_mads += exchange->tries;
        return NO_ANSWER;
    }
    if (!has_valid_gid(exchange, is_smp))
        return NO_ANSWER;
    if (request[MAD_BASE_VERSION] == OPA_VERSION)
        return chip_is_opa(exchange->node->chip) && class == CLASS_PERFORMANCE ? sim_opa_answer(exchange) : NO_ANSWER;
    if (class == CLASS_SA)
        return sim_sa_answer(exchange);
    if (request[MAD_BASE_VERSION] != 1 || request[MAD_CLASS_VERSION] != 1)
        return STATUS_BAD_VERSION;
    if (request[MAD_METHOD] != METHOD_GET)
        return STATUS_BAD_METHOD;
    if (is_smp)
        return sim_smp_answer(exchange);
    if (class == CLASS_PERFORMANCE)
        return sim_performance_answer(exchange);
    return class == CLASS_VENDOR ? sim_vendor_answer(exchange) : NO_ANSWER;
}

static bool can_carry(const struct device *device, bool is_smp)
{
    return is_smp ? sim_device_has_qp0(device) : !device->is_smi;
}

int sim_mad_send(struct io *io, void *channel, const struct mad_address *to, const uint8_t *mad, size_t length,
                 unsigned timeout_ms, unsigned retries)
{
    struct channel *self = channel;
    if (length < SHORTEST_MAD_BYTES)
        return -EINVAL;
    if (mad[MAD_METHOD] != METHOD_GET && mad[MAD_METHOD] != METHOD_GET_TABLE)
        return -EPERM;
    unsigned class = mad[MAD_CLASS];
    bool is_smp = class == CLASS_SMP || class == CLASS_DIRECTED;
    /* A port that requires a global route header is a virtual one, and has no QP0. */
    if (!can_carry(self->device, is_smp) || (is_smp && sim_of(io)->spec.needs_grh))
        return -EPROTONOSUPPORT;
    if (sim_of(io)->spec.needs_grh && !to->guid)
        return -EIO;

    struct exchange exchange = {
        .address = to,
        .source = self->device->node,
        .node = self->device->node,
        .arrival_port = 1,
        .tries = retries + 1,
        .attribute = (unsigned)get_field(mad + MAD_ATTRIBUTE, 2),
        .modifier = (uint32_t)get_field(mad + MAD_MODIFIER, 4),
        .reply = allocate(1, sizeof(struct packet) + MAD_BYTES),
    };
    memcpy(exchange.request, mad, MIN(length, MAD_BYTES));
    exchange.reply->length = exchange.reply->capacity = MAD_BYTES;
    exchange.bytes = memcpy(exchange.reply->bytes, mad, MAD_HEADER_BYTES);

    struct sim *sim = exchange.sim = sim_enter(io);
    sim->statistics.smp_mads += is_smp;
    sim->statistics.sa_mads += class == CLASS_SA;
    sim->statistics.performance_mads += class == CLASS_PERFORMANCE;
    sim->statistics.vendor_mads += class == CLASS_VENDOR;
    int status = answer(&exchange, is_smp);
    sim_leave(sim);

    /* The kernel handles an SMP to the local adapter synchronously, so a refusal fails the send. */
    if (class == CLASS_DIRECTED && !mad[DIRECTED_HOP_COUNT] && sim->spec.smp == SMP_KEYED) {
        free(exchange.reply);
        return -EIO;
    }
    if (status == NO_ANSWER) {
        exchange.reply->length = MAD_HEADER_BYTES;
        exchange.reply->due_ns = io_now(io) + timeout_ms * MILLISECOND * (retries + UINT64_C(1));
        queue_add(&self->timeouts, exchange.reply);
    } else {
        exchange.bytes[MAD_METHOD] |= METHOD_RESPONSE;
        put_field(exchange.bytes + MAD_STATUS, 2, status | (class == CLASS_DIRECTED ? DIRECTION_RETURNING : 0));
        queue_add(&self->replies, exchange.reply);
    }
    return 0;
}

int sim_mad_receive(struct io *io, void *channel, unsigned wait_ms, struct mad_packet *packet)
{
    struct channel *self = channel;
    free(self->delivered);
    self->delivered = NULL;

    const struct packet *late = self->timeouts.first;
    bool timed_out = late && late->due_ns <= io_now(io);
    if (!timed_out && !self->replies.first) {
        uint64_t give_up_ns = io_now(io) + wait_ms * MILLISECOND;
        timed_out = late && late->due_ns <= give_up_ns;
        if (wait_ms)
            sim_wait_until(sim_of(io), timed_out ? late->due_ns : give_up_ns);
        if (!timed_out)
            return -EAGAIN;
    }
    self->delivered = queue_take(timed_out ? &self->timeouts : &self->replies);
    *packet = (struct mad_packet){ .bytes = self->delivered->bytes,
                                   .length = self->delivered->length,
                                   .timed_out = timed_out };
    return 0;
}

int sim_mad_open(struct io *io, const char *device, unsigned port, void **channel)
{
    struct sim *sim = sim_of(io);
    const struct device *found = sim_device_named(sim, device);
    if (!found || port < 1 || port > found->port_count || found->chip->driver == DRIVER_EFA)
        return -ENODEV;
    if (sim->spec.plain_user)
        return -EACCES;
    struct channel *self = NEW(struct channel);
    self->device = found;
    *channel = self;
    return 0;
}

void sim_mad_close(struct io *io, void *channel)
{
    struct channel *self = channel;
    while (self->replies.first)
        free(queue_take(&self->replies));
    while (self->timeouts.first)
        free(queue_take(&self->timeouts));
    free(self->delivered);
    free(self);
}
