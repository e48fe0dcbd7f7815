#include "backend/mad/access_probe.h"

#include "backend/mad/request_engine.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>

enum { MAX_PKEYS = 128 };
enum { LOWEST_LEVEL_THAT_BARS_GETS = 2, MISSES_FOR_A_DOUBT = 2 };
#define PKEY_PERIOD (30 * SECOND)
#define PKEY_SEARCH_PERIOD (300 * SECOND)
#define SILENT_SA_PERIOD (30 * SECOND)

struct inquiry {
    const struct local_port *local;
    struct permit *permit;
    struct mad_engine *engine;
    struct permissions found;
    struct refusals refusals;
    bool sa_gave_record, is_settled;
};

static struct io *io_of(const struct inquiry *inquiry)
{
    return inquiry->local->device->backend->io;
}

static void publish(struct inquiry *inquiry)
{
    pthread_mutex_lock(&inquiry->permit->book->lock);
    inquiry->permit->permissions = inquiry->found;
    pthread_mutex_unlock(&inquiry->permit->book->lock);
    if (inquiry->engine)
        mad_permissions(inquiry->engine);
}

/* Management packets need the default partition's key, and a tenant's may come first. Each entry costs a query. */
static void look_up_pkey(struct inquiry *inquiry)
{
    const struct local_port *local = inquiry->local;
    enum membership membership = 0;
    unsigned shortages = file_shortages();
    uint16_t found_at = 0;
    uint64_t pkey;

    for (uint16_t index = 0; index < MAX_PKEYS && membership != MEMBERSHIP_FULL; index++) {
        if (file_number(io_of(inquiry), &pkey, "%s/ports/%u/pkeys/%u", local->device->path, local->facts.number,
                        index) ||
            (!pkey && membership == MEMBERSHIP_LIMITED))
            break;
        membership = membership ? membership : MEMBERSHIP_NONE;
        if (pkey == FULL_DEFAULT_PKEY || pkey == LIMITED_DEFAULT_PKEY) {
            membership = pkey == FULL_DEFAULT_PKEY ? MEMBERSHIP_FULL : MEMBERSHIP_LIMITED;
            found_at = index;
        }
    }
    inquiry->permit->pkey_ns = shortages == file_shortages() ? io_now(io_of(inquiry)) : 0;
    if (!inquiry->permit->pkey_ns)
        return;
    inquiry->found.pkey_index = found_at;
    /* The table is not final before the port is active. */
    inquiry->found.access.membership = local->facts.state >= PORT_ARMED ? (uint8_t)membership : 0;
}

static void ask_sa(struct inquiry *inquiry, const struct mad_kind *kind, uint16_t about_lid)
{
    mad_submit(inquiry->engine,
               &(struct mad_request){ kind, .modifier = about_lid, .lid = inquiry->local->facts.sm_lid });
}

static void take_manager(void *context, const uint8_t *record)
{
    ((struct inquiry *)context)->found.manager_guid = wide_field_of(record + SA_NODE_INFO_AT, IB_NODE_GUID_F);
}

static void take_manager_record(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    sa_each_record(reply, SA_NODE_RECORD_BYTES, take_manager, context);
}

static void conclude(struct inquiry *inquiry, enum smp_access smps)
{
    static const struct mad_kind kind = { IB_SA_CLASS,        IB_SA_ATTR_NODERECORD, .table = true,
                                          .is_inquiry = true, .fill = sa_fill_lid,   .done = take_manager_record };

    inquiry->found.access.smps = (uint8_t)smps;
    publish(inquiry);
    /* The SA may hide our own cable, and then only its own node tells which of our ports share a subnet. */
    if (smps != SMPS_OPEN && inquiry->sa_gave_record)
        ask_sa(inquiry, &kind, inquiry->local->facts.sm_lid);
}

static void take_smp_trial(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct inquiry *inquiry = context;
    enum smp_access smps = inquiry->found.access.smps;

    if (reply->mad)
        smps = SMPS_OPEN;
    else if (reply->error == -EPROTONOSUPPORT)
        smps = SMPS_NO_QUEUE;
    else if (reply->error != -EBUSY)
        smps = SMPS_PROTECTED;
    if (reply->error != -EBUSY)
        inquiry->refusals.smps_ns = smps == SMPS_PROTECTED ? io_wall(io_of(inquiry)) : 0;
    conclude(inquiry, smps);
}

/* The trial goes to our own adapter, which checks the key as any node does. No cable can lose it. */
static void settle_smps(struct inquiry *inquiry)
{
    static const struct mad_kind kind = { IB_SMI_CLASS, IB_ATTR_NODE_INFO, .is_inquiry = true, .done = take_smp_trial };
    static const struct route own_adapter = { 0 };

    if (inquiry->local->device->backend->settings->mads == MADS_NO_SMP)
        conclude(inquiry, SMPS_OFF);
    else if (inquiry->permit->sa_told_of_key || refusal_holds(inquiry->refusals.m_key_ns, io_wall(io_of(inquiry))) ||
             refusal_holds(inquiry->refusals.smps_ns, io_wall(io_of(inquiry))))
        conclude(inquiry, SMPS_PROTECTED);
    else
        mad_submit(inquiry->engine, &(struct mad_request){ &kind, .route = &own_adapter, .is_trial = true });
}

/* Silence is a refusal only if the SA was alive both before and after. */
static void take_second_greeting(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct inquiry *inquiry = context;

    inquiry->found.access.sa_tables = reply->mad ? SA_TABLES_REFUSED : 0;
    inquiry->refusals.sa_tables_ns = reply->mad ? io_wall(io_of(inquiry)) : 0;
    settle_smps(inquiry);
}

static void take_protection(void *context, const uint8_t *record)
{
    struct inquiry *inquiry = context;
    bool has_key = field_of(record + SA_PORT_INFO_AT, IB_PORT_MKEY_PROT_BITS_F) >= LOWEST_LEVEL_THAT_BARS_GETS;

    inquiry->permit->sa_told_of_key = has_key;
    inquiry->refusals.m_key_ns = has_key ? io_wall(io_of(inquiry)) : 0;
}

static void take_own_record(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    static const struct mad_kind kind = { IB_SA_CLASS, CLASS_PORT_INFO, .is_inquiry = true,
                                          .done = take_second_greeting };
    struct inquiry *inquiry = context;

    if (reply->error == -ETIMEDOUT) {
        ask_sa(inquiry, &kind, 0);
        return;
    }
    if (reply->mad) {
        inquiry->found.access.sa_tables = SA_TABLES_GIVEN;
        inquiry->refusals.sa_tables_ns = 0;
        inquiry->sa_gave_record = true;
    }
    sa_each_record(reply, SA_PORT_RECORD_BYTES, take_protection, inquiry);
    settle_smps(inquiry);
}

/* ClassPortInfo is the one request that every trust model lets through. */
static void take_greeting(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    static const struct mad_kind kind = { IB_SA_CLASS,        IB_SA_ATTR_PORTINFORECORD, .table = true,
                                          .is_inquiry = true, .fill = sa_fill_lid,       .done = take_own_record };
    struct inquiry *inquiry = context;
    const struct port_status *port = &inquiry->local->facts;

    /* The kernel sends nothing without a global route header from a port that requires one. */
    if (reply->error == -EIO && !inquiry->found.needs_grh) {
        inquiry->found.needs_grh = true;
        publish(inquiry);
        ask_sa(inquiry, request->kind, 0);
        return;
    }
    if (reply->error == -EIO || reply->error == -EPROTONOSUPPORT) {
        inquiry->found.needs_grh = false;
        inquiry->found.access.sa_tables = SA_TABLES_CANNOT_ASK;
    }
    if (reply->mad && inquiry->found.access.sa_tables != SA_TABLES_REFUSED)
        mad_submit(inquiry->engine,
                   &(struct mad_request){ &kind, .modifier = port->lid, .lid = port->sm_lid, .is_trial = true });
    else
        settle_smps(inquiry);
}

static void begin(struct inquiry *inquiry)
{
    static const struct mad_kind kind = { IB_SA_CLASS, CLASS_PORT_INFO, .is_inquiry = true, .done = take_greeting };
    const struct port_status *port = &inquiry->local->facts;
    struct access *access = &inquiry->found.access;

    if (refusal_holds(inquiry->refusals.sa_tables_ns, io_wall(io_of(inquiry))))
        access->sa_tables = SA_TABLES_REFUSED;
    else if (access->sa_tables != SA_TABLES_GIVEN)
        access->sa_tables = 0;
    bool can_reach_sa = port->state >= PORT_ARMED && port->lid && port->sm_lid && access->membership != MEMBERSHIP_NONE;
    /* A port that needs a global route header learns so from its first request, refusal or not. */
    if (can_reach_sa && (access->sa_tables != SA_TABLES_REFUSED || port->role != PORT_PHYSICAL))
        ask_sa(inquiry, &kind, 0);
    else
        settle_smps(inquiry);
}

static bool port_has_changed(const struct permit *permit, const struct port_status *port)
{
    return permit->state != port->state || permit->lid != port->lid || permit->sm_lid != port->sm_lid ||
           permit->guid != port->guid;
}

/* Requests that go unanswered may mean that keys were just turned on. */
static bool is_in_doubt(const struct permit *permit, uint64_t now_ns)
{
    return (permit->smp_misses >= MISSES_FOR_A_DOUBT || permit->table_misses) &&
           backoff_allows(&permit->doubt_backoff, now_ns);
}

static bool is_due(const struct inquiry *inquiry, uint64_t now_ns)
{
    const struct permit *permit = inquiry->permit;
    const struct access *access = &inquiry->found.access;
    uint64_t wall_ns = io_wall(io_of(inquiry));
    bool needs_sa = access->smps != SMPS_OPEN && pace_due(permit->inquired_ns, SILENT_SA_PERIOD, now_ns);

    return !access->smps || !permit->inquired_ns || now_ns >= permit->inquired_ns + TRIAL_PERIOD ||
           is_in_doubt(permit, now_ns) || (!access->sa_tables && (permit->sa_was_heard || needs_sa)) ||
           (access->sa_tables == SA_TABLES_REFUSED && !refusal_holds(inquiry->refusals.sa_tables_ns, wall_ns));
}

static void keep_pkey_fresh(struct inquiry *inquiry, uint64_t now_ns)
{
    struct permit *permit = inquiry->permit;
    const struct port_status *port = &inquiry->local->facts;
    enum membership before = inquiry->found.access.membership;
    bool changed = port_has_changed(permit, port), was_missed = atomic_exchange(&permit->gmp_was_missed, false);

    if (permit->guid != port->guid) {
        inquiry->found = (struct permissions){ 0 };
        permit->sa_told_of_key = false;
    }
    if (changed || was_missed ||
        pace_due(permit->pkey_ns, before == MEMBERSHIP_NONE ? PKEY_SEARCH_PERIOD : PKEY_PERIOD, now_ns))
        look_up_pkey(inquiry);
    if (changed || before != inquiry->found.access.membership)
        permit->inquired_ns = 0;
    permit->state = port->state;
    permit->lid = port->lid;
    permit->sm_lid = port->sm_lid;
    permit->guid = port->guid;
    publish(inquiry);
}

/* Ports whose GUID cannot be read must not share their refusals. */
static uint64_t identity_of(const struct local_port *local)
{
    return local->facts.guid ? local->facts.guid : text_hash(local_port_name(local->device, local->facts.number));
}

static void start_if_due(struct inquiry *inquiry, bool may_wait)
{
    struct permit *permit = inquiry->permit;
    const struct local_port *local = inquiry->local;
    uint64_t now_ns = io_now(io_of(inquiry));
    int error;

    inquiry->found = permit_read(permit);
    inquiry->refusals = access_cache_refusals_of(permit->book, identity_of(local));
    keep_pkey_fresh(inquiry, now_ns);
    /* Answers from before a change must not be acted on, so then even a caller in a hurry waits. */
    may_wait |= inquiry->found.access.smps && !permit->inquired_ns;
    if (!may_wait || !permit->pkey_ns || local->facts.protocol != PROTOCOL_IB || !is_due(inquiry, now_ns) ||
        !(inquiry->engine = mad_open(local->device, &local->facts, inquiry, &error)))
        return;
    if (is_in_doubt(permit, now_ns)) {
        permit->doubt_backoff.failures = MAX(permit->doubt_backoff.failures, 3);
        backoff_fail(&permit->doubt_backoff, now_ns, TRIAL_PERIOD);
    } else if (now_ns >= permit->doubt_backoff.retry_ns + TRIAL_PERIOD) {
        permit->doubt_backoff = (struct backoff){ 0 };
    }
    begin(inquiry);
}

static void end(struct inquiry *inquiry)
{
    struct permit *permit = inquiry->permit;

    if (inquiry->engine) {
        publish(inquiry);
        mad_close(inquiry->engine);
        access_cache_remember(permit->book, inquiry->refusals);
        permit->inquired_ns = io_now(io_of(inquiry));
        permit->smp_misses = permit->table_misses = 0;
        permit->sa_was_heard = false;
    }
    pthread_mutex_lock(&permit->book->lock);
    permit->is_inquiring = false;
    pthread_cond_broadcast(&permit->book->inquiry_ended);
    pthread_mutex_unlock(&permit->book->lock);
    inquiry->permit = NULL;
}

static bool claim(struct permit *permit)
{
    pthread_mutex_lock(&permit->book->lock);
    bool is_ours = !permit->is_inquiring;
    permit->is_inquiring = true;
    pthread_mutex_unlock(&permit->book->lock);
    return is_ours;
}

/* Settles those that no other thread is at, and returns whether that was all. */
static bool settle_unclaimed(struct inquiry *inquiries, size_t count, bool may_wait)
{
    /* The engines take turns, since one may be waiting for the budget that another holds. */
    const struct mad_limits one_step = { .return_ns = 1 };
    bool is_all = true;

    for (struct inquiry *inquiry = inquiries; inquiry < inquiries + count; inquiry++) {
        if (inquiry->is_settled)
            continue;
        struct permit *permit = permit_of(inquiry->local->device, &inquiry->local->facts);
        inquiry->permit = claim(permit) ? permit : NULL;
        is_all &= inquiry->permit != NULL;
        if (inquiry->permit)
            start_if_due(inquiry, may_wait);
    }
    for (bool is_busy = true; is_busy;) {
        is_busy = false;
        for (struct inquiry *inquiry = inquiries; inquiry < inquiries + count; inquiry++) {
            if (inquiry->permit && inquiry->engine && !mad_run(inquiry->engine, one_step)) {
                is_busy = true;
            } else if (inquiry->permit) {
                end(inquiry);
                inquiry->is_settled = true;
            }
        }
    }
    return is_all;
}

/* The other thread may be stuck in its driver, so the wait has an end. */
static void await_others(const struct inquiry *inquiries, size_t count)
{
    const uint64_t longest_ns = 8 * SECOND;

    for (const struct inquiry *inquiry = inquiries; inquiry < inquiries + count; inquiry++) {
        if (inquiry->is_settled)
            continue;
        struct permit *permit = permit_of(inquiry->local->device, &inquiry->local->facts);
        uint64_t until_ns = io_now(io_of(inquiry)) + longest_ns;
        pthread_mutex_lock(&permit->book->lock);
        for (uint64_t now_ns; permit->is_inquiring && (now_ns = io_now(io_of(inquiry))) < until_ns;)
            pace_wait(&permit->book->inquiry_ended, &permit->book->lock, now_ns, until_ns);
        pthread_mutex_unlock(&permit->book->lock);
    }
}

void access_probe_ports(const struct local_port *ports, size_t count, bool may_wait)
{
    struct inquiry *inquiries = allocate(count, sizeof(*inquiries));

    for (size_t i = 0; i < count; i++)
        inquiries[i] = (struct inquiry){ &ports[i], .is_settled = ports[i].facts.state <= PORT_DOWN };
    /* The other thread may only have looked up the P_Key, so those ports get a second turn. */
    for (int turn = 0; turn < 3 && !settle_unclaimed(inquiries, count, may_wait) && may_wait; turn++)
        await_others(inquiries, count);
    free(inquiries);
}
