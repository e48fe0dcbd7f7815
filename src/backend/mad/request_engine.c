#include "backend/mad/request_engine.h"

#include "backend/mad/in_flight_limits.h"
#include "base/hash_map.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { SLOTS = MAX_SMPS_IN_FLIGHT + MAX_GMPS_IN_FLIGHT, SLOT_BITS = 7 };
enum { STATUS_BUSY = 1, STATUS_REDIRECT = 2, MAX_RESENDS = 4, RETRIES = 1, LOOK_AHEAD = 256 };
#define SA_WELL_KNOWN_GUID UINT64_C(0x0200000000000002)
#define SA_TIMEOUT (2 * SECOND)
#define WHOLE_SUBNET_TIMEOUT (20 * SECOND)
#define STRAGGLER_AFTER (100 * MILLISECOND)
#define STARVED_AFTER (3 * SECOND)

struct slot {
    struct mad_request request; /* its kind is NULL if the slot is free */
    uint32_t transaction;
    unsigned resends;
    bool deferred; /* the node was busy: send again at `due_ns` */
    uint64_t sent_ns, due_ns;
};

struct queue {
    struct mad_request *ring;
    size_t first, count, capacity;
    unsigned in_flight;
};

struct mad_engine {
    struct io *io;
    struct in_flight_limits *in_flight_limits;
    void *context;
    void *channels[2];      /* for GMPs and for SMPs; they differ only on multi-plane cards */
    struct queue queues[2]; /* for GMPs and for SMPs */
    struct slot slots[SLOTS];
    size_t awaited;
    unsigned deferred;
    uint32_t serial;
    struct access_entry *entry;
    struct permissions permissions;
    uint64_t subnet_prefix, *port_guids; /* by LID; only where a global route header is needed */
    uint8_t sm_sl;
    uint64_t timely_reply_ns;
    uint64_t starved_ns;   /* time spent waiting for a slot with nothing in flight, over all runs */
    struct map redirected; /* class and LID to a position in `redirects` */
    LIST(struct mad_address) redirects;
};

bool mad_allowed(const struct device *device, const struct port_status *port)
{
    const struct settings *settings = device->backend->settings;

    return device->is_live && settings->mads != MADS_NONE &&
           (port->protocol == PROTOCOL_IB || port->protocol == PROTOCOL_OPA) &&
           (!settings->fabric_device || strcmp(settings->fabric_device, device->listing.name) == 0) &&
           (!settings->fabric_port || settings->fabric_port == port->number);
}

const char *mad_open_advice(int error)
{
    if (error == -EACCES)
        return "needs root, or read and write access to /dev/infiniband/umad*";
    if (error == -EINVAL)
        return "libibumad does not find this port; older versions look only at umad0 to umad63";
    return error == -ENOENT ? "needs the ib_umad module: modprobe ib_umad" : "cannot open /dev/infiniband/umad*";
}

struct mad_engine *mad_open(struct device *device, const struct port_status *port, void *context, int *error)
{
    struct io *io = device->backend->io;
    void *channel, *smi_channel;

    if ((*error = io->mad_open(io, device->listing.name, port->number, &channel)))
        return NULL;
    if (!*device->listing.smi_name || io->mad_open(io, device->listing.smi_name, port->number, &smi_channel))
        smi_channel = channel;
    struct mad_engine *engine = NEW(struct mad_engine);
    engine->io = io;
    engine->in_flight_limits = device->backend->in_flight;
    engine->context = context;
    engine->channels[false] = channel;
    engine->channels[true] = smi_channel;
    engine->sm_sl = port->sm_sl;
    engine->subnet_prefix = port->subnet_prefix;
    engine->entry = access_cache_entry(device, port);
    return engine;
}

struct permissions mad_permissions(struct mad_engine *engine)
{
    return engine->permissions = access_cache_read(engine->entry);
}

void mad_learn_guid(struct mad_engine *engine, uint16_t lid, uint64_t port_guid)
{
    if (!engine->permissions.needs_grh || lid >= UNICAST_LIDS)
        return;
    engine->port_guids = engine->port_guids ? engine->port_guids : allocate(UNICAST_LIDS, sizeof(uint64_t));
    engine->port_guids[lid] = port_guid;
}

void mad_close(struct mad_engine *engine)
{
    if (!engine)
        return;
    for (const struct slot *slot = engine->slots; slot < engine->slots + SLOTS; slot++)
        if (slot->request.kind)
            in_flight_limits_release(engine->in_flight_limits, &slot->request);
    if (engine->channels[true] != engine->channels[false])
        engine->io->mad_close(engine->io, engine->channels[true]);
    engine->io->mad_close(engine->io, engine->channels[false]);
    free(engine->queues[false].ring);
    free(engine->queues[true].ring);
    map_clear(&engine->redirected);
    free(engine->redirects.items);
    free(engine->port_guids);
    free(engine);
}

static void push(struct queue *queue, const struct mad_request *request)
{
    if (queue->count == queue->capacity) {
        queue->capacity = MAX(16, queue->capacity * 2);
        queue->ring = reallocate(queue->ring, queue->capacity, sizeof(*queue->ring));
        memcpy(queue->ring + queue->count, queue->ring, queue->first * sizeof(*queue->ring));
    }
    queue->ring[(queue->first + queue->count++) & (queue->capacity - 1)] = *request;
}

static struct mad_request pop(struct queue *queue)
{
    struct mad_request request = queue->ring[queue->first];
    queue->first = (queue->first + 1) & (queue->capacity - 1);
    queue->count--;
    return request;
}

void mad_submit(struct mad_engine *engine, const struct mad_request *request)
{
    engine->awaited += !request->background;
    push(&engine->queues[mad_is_smp(request->kind)], request);
}

bool mad_has_unsent(const struct mad_engine *engine)
{
    return engine->queues[true].count || engine->queues[false].count;
}

static void complete(struct mad_engine *engine, const struct mad_request *request, struct mad_reply reply)
{
    engine->awaited -= !request->background;
    reply.at_ns = reply.at_ns ? reply.at_ns : io_now(engine->io);
    request->kind->done(engine->context, request, &reply);
}

static void note_outcome(struct access_entry *entry, const struct mad_kind *kind, const struct mad_reply *reply)
{
    bool timed_out = reply->error == -ETIMEDOUT;
    atomic_uint *misses = mad_is_smp(kind) ? &entry->smp_timeouts : &entry->table_timeouts;

    if ((mad_is_smp(kind) || kind->table) && (timed_out || (reply->mad && *misses)))
        *misses = timed_out ? *misses + 1 : 0;
    if (timed_out && !mad_is_smp(kind))
        entry->gmp_timed_out = true;
    if (reply->mad && kind->class == IB_SA_CLASS)
        entry->sa_answered = true;
}

static void finish(struct mad_engine *engine, struct slot *slot, struct mad_reply reply)
{
    struct mad_request request = slot->request;
    bool smp = mad_is_smp(request.kind);

    note_outcome(engine->entry, request.kind, &reply);
    slot->request.kind = NULL;
    engine->queues[smp].in_flight--;
    in_flight_limits_release(engine->in_flight_limits, &request);
    complete(engine, &request, reply);
}

static uint64_t redirect_key(const struct mad_request *request)
{
    return (uint64_t)request->kind->class << 16 | request->lid;
}

static struct mad_address address_of(const struct mad_engine *engine, const struct mad_request *request)
{
    if (mad_is_smp(request->kind))
        return (struct mad_address){ .lid = request->route ? PERMISSIVE_LID : request->lid };
    uint32_t redirect = map_get(&engine->redirected, redirect_key(request));
    bool to_sa = request->kind->class == IB_SA_CLASS;
    struct mad_address to = { .lid = request->lid, .qpn = 1, .qkey = IB_DEFAULT_QP1_QKEY };

    to.sl = to_sa ? engine->sm_sl : 0;
    if (redirect != MAP_MISSING)
        to = engine->redirects.items[redirect];
    to.pkey_index = engine->permissions.pkey_index;
    if (engine->permissions.needs_grh) {
        to.subnet_prefix = engine->subnet_prefix;
        to.guid = to_sa                                         ? SA_WELL_KNOWN_GUID
                  : engine->port_guids && to.lid < UNICAST_LIDS ? engine->port_guids[to.lid]
                                                                : 0;
    }
    return to;
}

static bool is_permitted(const struct access *access, const struct mad_kind *kind)
{
    if (kind->is_access_probe)
        return true;
    if (mad_is_smp(kind))
        return access->smps == SMPS_OPEN;
    if (kind->class == IB_SA_CLASS && kind->attribute != CLASS_PORT_INFO && access->sa_tables != SA_TABLES_GIVEN)
        return false;
    return access->membership != MEMBERSHIP_NONE;
}

static void transmit(struct mad_engine *engine, struct slot *slot)
{
    const struct mad_request *request = &slot->request;
    struct mad_address to = address_of(engine, request);
    uint64_t usual_ns =
        request->kind->class == IB_SA_CLASS || request->kind->is_access_probe ? SA_TIMEOUT : MAD_TIMEOUT;
    uint64_t timeout_ns = request->is_whole_subnet ? WHOLE_SUBNET_TIMEOUT : usual_ns;
    unsigned retries = request->is_whole_subnet || request->no_retry ? 0 : RETRIES,
             timeout_ms = (unsigned)(timeout_ns / MILLISECOND) / (retries + 1);
    uint8_t mad[IB_MAD_SIZE];

    slot->transaction = ++engine->serial << SLOT_BITS | (uint32_t)(slot - engine->slots);
    slot->sent_ns = io_now(engine->io);
    /* The kernel reports timeouts. This deadline covers the case where that report is lost. */
    slot->due_ns = slot->sent_ns + timeout_ns + SECOND;
    int error = packet_build(mad, request, slot->transaction)
                    ? engine->io->mad_send(engine->io, engine->channels[mad_is_smp(request->kind)], &to, mad,
                                           sizeof(mad), timeout_ms, retries)
                    : -E2BIG;
    if (error)
        finish(engine, slot, (struct mad_reply){ .error = error });
}

/* Sends what the in-flight limits allow. A request to a node that is at its limit goes to the back of the queue. */
static void send_queued(struct mad_engine *engine, bool smp)
{
    struct queue *queue = &engine->queues[smp];
    struct slot *slot = engine->slots;

    for (size_t passed = 0; passed < MIN(queue->count, LOOK_AHEAD);) {
        const struct mad_request *next = &queue->ring[queue->first];
        int error = next->kind->obsolete && next->kind->obsolete(next)      ? -ECANCELED
                    : is_permitted(&engine->permissions.access, next->kind) ? 0
                                                                            : -EPERM;
        enum mad_grant grant =
            error ? MAD_GRANTED : in_flight_limits_acquire(engine->in_flight_limits, next, queue->in_flight);
        if (grant == MAD_ALL_BUSY)
            return;
        struct mad_request request = pop(queue);
        if (error) {
            complete(engine, &request, (struct mad_reply){ .error = error });
        } else if (grant == MAD_NODE_BUSY) {
            push(queue, &request);
            passed++;
        } else {
            while (slot->request.kind)
                slot++;
            *slot = (struct slot){ .request = request };
            queue->in_flight++;
            transmit(engine, slot);
        }
    }
}

static bool follow_redirect(struct mad_engine *engine, const struct mad_request *request, const struct mad_reply *reply)
{
    enum { CLASS_PORT_INFO_BYTES = 72 };

    if (mad_is_smp(request->kind) || reply->data_length < CLASS_PORT_INFO_BYTES)
        return false;
    struct mad_address to = {
        .lid = (uint16_t)field_of(reply->data, IB_CPI_REDIRECT_LID_F),
        .qpn = field_of(reply->data, IB_CPI_REDIRECT_QP_F),
        .qkey = field_of(reply->data, IB_CPI_REDIRECT_QKEY_F),
        .sl = (uint8_t)field_of(reply->data, IB_CPI_REDIRECT_SL_F),
    };
    if (!to.lid || !to.qpn)
        return false;
    if (map_get(&engine->redirected, redirect_key(request)) == MAP_MISSING) {
        map_put(&engine->redirected, redirect_key(request), engine->redirects.count);
        (void)LIST_PUSH(engine->redirects);
    }
    engine->redirects.items[map_get(&engine->redirected, redirect_key(request))] = to;
    return true;
}

static void take_packet(struct mad_engine *engine, const struct mad_packet *packet)
{
    struct mad_reply reply = { .at_ns = packet->at_ns ? packet->at_ns : io_now(engine->io) };
    uint32_t transaction = packet->length >= MAD_HEADER_BYTES ? packet_transaction(packet->bytes) : UINT32_MAX;
    size_t position = transaction & ((1 << SLOT_BITS) - 1);
    unsigned status = 0;

    if (position >= SLOTS)
        return;
    struct slot *slot = &engine->slots[position];
    if (!slot->request.kind || slot->transaction != transaction || slot->deferred)
        return;
    if (packet->timed_out)
        reply.error = -ETIMEDOUT;
    else if (!packet_accept(&slot->request, packet->bytes, packet->length, &reply, &status))
        reply.error = -EBADMSG;
    else if (status)
        reply.error = status == STATUS_BUSY ? -EBUSY : -EREMOTEIO;
    reply.waited_ns = packet->at_ns ? packet->waited_ns : reply.at_ns - slot->sent_ns;
    if (reply.waited_ns < STRAGGLER_AFTER / 2)
        engine->timely_reply_ns = reply.at_ns;

    bool again = reply.error && reply.error != -EBADMSG && status && slot->resends++ < MAX_RESENDS;
    if (again && status & STATUS_BUSY) {
        slot->deferred = true;
        slot->due_ns = reply.at_ns + (MILLISECOND << slot->resends);
        engine->deferred++;
    } else if (again && status == STATUS_REDIRECT && follow_redirect(engine, &slot->request, &reply)) {
        transmit(engine, slot);
    } else {
        finish(engine, slot, reply);
    }
}

static void handle_due_slots(struct mad_engine *engine, bool socket_is_empty)
{
    uint64_t now_ns = io_now(engine->io);

    for (struct slot *slot = engine->slots; slot < engine->slots + SLOTS; slot++) {
        if (!slot->request.kind || slot->due_ns > now_ns)
            continue;
        if (slot->deferred) {
            slot->deferred = false;
            engine->deferred--;
            transmit(engine, slot);
        } else if (socket_is_empty) {
            finish(engine, slot, (struct mad_reply){ .error = -ETIMEDOUT });
        }
    }
}

static void receive(struct mad_engine *engine)
{
    bool two_channels = engine->channels[true] != engine->channels[false];
    bool queued = mad_has_unsent(engine);
    bool both = two_channels && engine->queues[true].in_flight && engine->queues[false].in_flight;
    unsigned wait_ms = both || engine->deferred ? 1 : queued ? 5 : 20;
    struct mad_packet packet;
    int error = both ? engine->io->mad_receive(engine->io, engine->channels[false], 0, &packet) : -EAGAIN;

    if (error)
        error =
            engine->io->mad_receive(engine->io, engine->channels[engine->queues[true].in_flight > 0], wait_ms, &packet);
    if (!error)
        take_packet(engine, &packet);
    if (error && error != -EAGAIN) {
        /* The device has gone, and nothing more will come. */
        for (struct slot *slot = engine->slots; slot < engine->slots + SLOTS; slot++)
            if (slot->request.kind && !slot->deferred)
                finish(engine, slot, (struct mad_reply){ .error = error });
    }
    if (error || engine->deferred)
        handle_due_slots(engine, error);
}

/* Other threads hold every slot. One of them may be stuck, so the queued requests fail after a while. */
static void wait_for_slot(struct mad_engine *engine, uint64_t since_ns)
{
    in_flight_limits_wait(engine->in_flight_limits);
    engine->starved_ns += io_now(engine->io) - since_ns;
    if (engine->starved_ns <= STARVED_AFTER)
        return;
    engine->starved_ns = 0;
    for (struct queue *queue = engine->queues; queue < engine->queues + 2; queue++) {
        for (size_t left = queue->count; left; left--) {
            struct mad_request request = pop(queue);
            complete(engine, &request, (struct mad_reply){ .error = -EBUSY });
        }
    }
}

bool mad_run(struct mad_engine *engine, struct mad_limits limits)
{
    uint64_t now_ns = engine->timely_reply_ns = io_now(engine->io);

    mad_permissions(engine);
    /* Take one step even if the deadline has passed, so that short runs make progress. */
    for (bool has_stepped = false;; has_stepped = true, now_ns = io_now(engine->io)) {
        bool cancelled = limits.cancelled && *limits.cancelled;
        bool sending = !cancelled && (!limits.send_until_ns || now_ns < limits.send_until_ns);
        if (sending) {
            send_queued(engine, true);
            send_queued(engine, false);
        }
        bool in_flight = engine->queues[true].in_flight || engine->queues[false].in_flight;
        bool queued = mad_has_unsent(engine);
        if (limits.send_until_ns ? !in_flight && !(queued && sending) : !engine->awaited)
            return !engine->awaited;
        if ((cancelled && !in_flight) || (has_stepped && limits.return_ns && now_ns >= limits.return_ns) ||
            (limits.skip_stragglers && now_ns > engine->timely_reply_ns + STRAGGLER_AFTER))
            return false;
        if (in_flight) {
            receive(engine);
            engine->starved_ns = 0;
        } else {
            wait_for_slot(engine, now_ns);
        }
    }
}
