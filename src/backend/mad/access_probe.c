#include "backend/mad/access_probe.h"

#include "backend/mad/request_engine.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>

enum { MAX_PKEYS = 128 };
enum { LOWEST_LEVEL_THAT_PROTECTS_GETS = 2, SMP_TIMEOUTS_FOR_A_REPROBE = 2 };
#define PKEY_PERIOD (30 * SECOND)
#define PKEY_SEARCH_PERIOD (300 * SECOND)
#define SILENT_SA_PERIOD (30 * SECOND)

struct access_probe {
    const struct local_port *local;
    struct io *io;
    struct access_entry *entry;
    struct mad_engine *engine;
    struct permissions found;
    struct refusals refusals;
    bool sa_gave_record, is_done;
};

static void publish(struct access_probe *probe)
{
    pthread_mutex_lock(&probe->entry->cache->lock);
    probe->entry->permissions = probe->found;
    pthread_mutex_unlock(&probe->entry->cache->lock);
    if (probe->engine)
        mad_permissions(probe->engine);
}

/* MADs need the default partition's P_Key, which may not be at index 0. Each entry read is a driver query. */
static void look_up_pkey(struct access_probe *probe)
{
    const struct local_port *local = probe->local;
    enum membership membership = 0;
    unsigned shortages = file_exhaustion_count();
    uint16_t found_at = 0;
    uint64_t pkey;

    for (uint16_t index = 0; index < MAX_PKEYS && membership != MEMBERSHIP_FULL; index++) {
        if (file_number(probe->io, &pkey, "%s/ports/%u/pkeys/%u", local->device->path, local->status.number, index) ||
            (!pkey && membership == MEMBERSHIP_LIMITED))
            break;
        membership = membership ? membership : MEMBERSHIP_NONE;
        if (pkey == FULL_DEFAULT_PKEY || pkey == LIMITED_DEFAULT_PKEY) {
            membership = pkey == FULL_DEFAULT_PKEY ? MEMBERSHIP_FULL : MEMBERSHIP_LIMITED;
            found_at = index;
        }
    }
    probe->entry->pkey_ns = shortages == file_exhaustion_count() ? io_now(probe->io) : 0;
    if (!probe->entry->pkey_ns)
        return;
    probe->found.pkey_index = found_at;
    /* The table is not final before the port is active. */
    probe->found.access.membership = local->status.state >= PORT_ARMED ? (uint8_t)membership : 0;
}

static void ask_sa(struct access_probe *probe, const struct mad_kind *kind, uint16_t about_lid)
{
    MAD_SUBMIT(probe->engine, .kind = kind, .modifier = about_lid, .lid = probe->local->status.sm_lid);
}

static void take_manager(void *context, const uint8_t *record)
{
    ((struct access_probe *)context)->found.manager_guid = wide_field_of(record + SA_NODE_INFO_AT, IB_NODE_GUID_F);
}

static void take_manager_record(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    sa_each_record(reply, SA_NODE_RECORD_BYTES, take_manager, context);
}

static void conclude(struct access_probe *probe, enum smp_access smps)
{
    static const struct mad_kind kind = { SA_TABLE_BY_LID(IB_SA_ATTR_NODERECORD), .is_access_probe = true,
                                          .done = take_manager_record };

    probe->found.access.smps = (uint8_t)smps;
    publish(probe);
    /* The SA may hide our own cable. Then only the SM's node GUID shows which of our ports share a subnet. */
    if (smps != SMPS_OPEN && probe->sa_gave_record)
        ask_sa(probe, &kind, probe->local->status.sm_lid);
}

static void take_test_smp(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct access_probe *probe = context;
    enum smp_access smps = probe->found.access.smps;

    if (reply->mad)
        smps = SMPS_OPEN;
    else if (reply->error == -EPROTONOSUPPORT)
        smps = SMPS_NO_QUEUE;
    else if (reply->error != -EBUSY)
        smps = SMPS_PROTECTED;
    if (reply->error != -EBUSY)
        probe->refusals.smps_ns = smps == SMPS_PROTECTED ? io_wall(probe->io) : 0;
    conclude(probe, smps);
}

/* The test SMP goes to our own adapter. It checks the M_Key like any node, and no bad cable can lose the SMP. */
static void probe_smps(struct access_probe *probe)
{
    static const struct mad_kind kind = { SMP_GET(IB_ATTR_NODE_INFO), .is_access_probe = true, .done = take_test_smp };
    static const struct route own_adapter = { 0 };

    if (probe->local->device->backend->settings->mads == MADS_NO_SMP)
        conclude(probe, SMPS_OFF);
    else if (probe->entry->sa_reports_m_key || refusal_holds(probe->refusals.m_key_ns, io_wall(probe->io)) ||
             refusal_holds(probe->refusals.smps_ns, io_wall(probe->io)))
        conclude(probe, SMPS_PROTECTED);
    else
        MAD_SUBMIT(probe->engine, .kind = &kind, .route = &own_adapter, .no_retry = true);
}

/* A timeout counts as a refusal only if the SA answered both before and after it. */
static void take_second_sa_ping(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct access_probe *probe = context;

    probe->found.access.sa_tables = reply->mad ? SA_TABLES_REFUSED : 0;
    probe->refusals.sa_tables_ns = reply->mad ? io_wall(probe->io) : 0;
    probe_smps(probe);
}

static void take_protection(void *context, const uint8_t *record)
{
    struct access_probe *probe = context;
    bool has_key = field_of(record + SA_PORT_INFO_AT, IB_PORT_MKEY_PROT_BITS_F) >= LOWEST_LEVEL_THAT_PROTECTS_GETS;

    probe->entry->sa_reports_m_key = has_key;
    probe->refusals.m_key_ns = has_key ? io_wall(probe->io) : 0;
}

static void take_own_record(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    static const struct mad_kind kind = { SA_GET(CLASS_PORT_INFO), .is_access_probe = true,
                                          .done = take_second_sa_ping };
    struct access_probe *probe = context;

    if (reply->error == -ETIMEDOUT) {
        ask_sa(probe, &kind, 0);
        return;
    }
    if (reply->mad) {
        probe->found.access.sa_tables = SA_TABLES_GIVEN;
        probe->refusals.sa_tables_ns = 0;
        probe->sa_gave_record = true;
    }
    sa_each_record(reply, SA_PORT_RECORD_BYTES, take_protection, probe);
    probe_smps(probe);
}

/* ClassPortInfo is the one request that every trust model lets through. */
static void take_sa_ping(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    static const struct mad_kind kind = { SA_TABLE_BY_LID(IB_SA_ATTR_PORTINFORECORD), .is_access_probe = true,
                                          .done = take_own_record };
    struct access_probe *probe = context;
    const struct port_status *port = &probe->local->status;

    /* The kernel sends nothing without a global route header from a port that requires one. */
    if (reply->error == -EIO && !probe->found.needs_grh) {
        probe->found.needs_grh = true;
        publish(probe);
        ask_sa(probe, request->kind, 0);
        return;
    }
    if (reply->error == -EIO || reply->error == -EPROTONOSUPPORT) {
        probe->found.needs_grh = false;
        probe->found.access.sa_tables = SA_TABLES_CANNOT_ASK;
    }
    if (reply->mad && probe->found.access.sa_tables != SA_TABLES_REFUSED)
        MAD_SUBMIT(probe->engine, .kind = &kind, .modifier = port->lid, .lid = port->sm_lid, .no_retry = true);
    else
        probe_smps(probe);
}

static void begin(struct access_probe *probe)
{
    static const struct mad_kind kind = { SA_GET(CLASS_PORT_INFO), .is_access_probe = true, .done = take_sa_ping };
    const struct port_status *port = &probe->local->status;
    struct access *access = &probe->found.access;

    if (refusal_holds(probe->refusals.sa_tables_ns, io_wall(probe->io)))
        access->sa_tables = SA_TABLES_REFUSED;
    else if (access->sa_tables != SA_TABLES_GIVEN)
        access->sa_tables = 0;
    bool can_reach_sa = port->state >= PORT_ARMED && port->lid && port->sm_lid && access->membership != MEMBERSHIP_NONE;
    /* A port that needs a global route header learns so from its first request, refusal or not. */
    if (can_reach_sa && (access->sa_tables != SA_TABLES_REFUSED || port->role != PORT_PHYSICAL))
        ask_sa(probe, &kind, 0);
    else
        probe_smps(probe);
}

static bool port_has_changed(const struct access_entry *entry, const struct port_status *port)
{
    return entry->state != port->state || entry->lid != port->lid || entry->sm_lid != port->sm_lid ||
           entry->guid != port->guid;
}

/* Timeouts may mean that management keys were just turned on. */
static bool has_timeouts(const struct access_entry *entry, uint64_t now_ns)
{
    return (entry->smp_timeouts >= SMP_TIMEOUTS_FOR_A_REPROBE || entry->table_timeouts) &&
           backoff_allows(&entry->reprobe_backoff, now_ns);
}

static bool is_due(const struct access_probe *probe, uint64_t now_ns)
{
    const struct access_entry *entry = probe->entry;
    const struct access *access = &probe->found.access;
    uint64_t wall_ns = io_wall(probe->io);
    bool needs_sa = access->smps != SMPS_OPEN && period_due(entry->probed_ns, SILENT_SA_PERIOD, now_ns);

    return !access->smps || !entry->probed_ns || now_ns >= entry->probed_ns + REFUSAL_LIFETIME ||
           has_timeouts(entry, now_ns) || (!access->sa_tables && (entry->sa_answered || needs_sa)) ||
           (access->sa_tables == SA_TABLES_REFUSED && !refusal_holds(probe->refusals.sa_tables_ns, wall_ns));
}

static void keep_pkey_fresh(struct access_probe *probe, uint64_t now_ns)
{
    struct access_entry *entry = probe->entry;
    const struct port_status *port = &probe->local->status;
    enum membership before = probe->found.access.membership;
    bool changed = port_has_changed(entry, port), timed_out = atomic_exchange(&entry->gmp_timed_out, false);

    if (entry->guid != port->guid) {
        probe->found = (struct permissions){ 0 };
        entry->sa_reports_m_key = false;
    }
    if (changed || timed_out ||
        period_due(entry->pkey_ns, before == MEMBERSHIP_NONE ? PKEY_SEARCH_PERIOD : PKEY_PERIOD, now_ns))
        look_up_pkey(probe);
    if (changed || before != probe->found.access.membership)
        entry->probed_ns = 0;
    entry->state = port->state;
    entry->lid = port->lid;
    entry->sm_lid = port->sm_lid;
    entry->guid = port->guid;
    publish(probe);
}

/* Ports whose GUID cannot be read must not share their refusals. */
static uint64_t identity_of(const struct local_port *local)
{
    return local->status.guid ? local->status.guid : text_hash(local_port_name(local->device, local->status.number));
}

static void start_if_due(struct access_probe *probe, bool may_wait)
{
    struct access_entry *entry = probe->entry;
    const struct local_port *local = probe->local;
    uint64_t now_ns = io_now(probe->io);
    int error;

    probe->found = access_cache_read(entry);
    probe->refusals = access_cache_refusals_of(entry->cache, identity_of(local));
    keep_pkey_fresh(probe, now_ns);
    /* Results from before the port changed are invalid, so even a caller without `may_wait` must probe. */
    may_wait |= probe->found.access.smps && !entry->probed_ns;
    if (!may_wait || !entry->pkey_ns || local->status.protocol != PROTOCOL_IB || !is_due(probe, now_ns) ||
        !(probe->engine = mad_open(local->device, &local->status, probe, &error)))
        return;
    if (has_timeouts(entry, now_ns)) {
        entry->reprobe_backoff.failures = MAX(entry->reprobe_backoff.failures, 3);
        backoff_fail(&entry->reprobe_backoff, now_ns, REFUSAL_LIFETIME);
    } else if (now_ns >= entry->reprobe_backoff.retry_ns + REFUSAL_LIFETIME) {
        entry->reprobe_backoff = (struct backoff){ 0 };
    }
    begin(probe);
}

static void end(struct access_probe *probe)
{
    struct access_entry *entry = probe->entry;

    if (probe->engine) {
        publish(probe);
        mad_close(probe->engine);
        access_cache_remember(entry->cache, probe->refusals);
        entry->probed_ns = io_now(probe->io);
        entry->smp_timeouts = entry->table_timeouts = 0;
        entry->sa_answered = false;
    }
    pthread_mutex_lock(&entry->cache->lock);
    entry->is_being_probed = false;
    pthread_cond_broadcast(&entry->cache->probe_ended);
    pthread_mutex_unlock(&entry->cache->lock);
    probe->entry = NULL;
}

static bool claim(struct access_entry *entry)
{
    pthread_mutex_lock(&entry->cache->lock);
    bool is_ours = !entry->is_being_probed;
    entry->is_being_probed = true;
    pthread_mutex_unlock(&entry->cache->lock);
    return is_ours;
}

/* Probes the ports that no other thread is probing. Returns whether that was all of them. */
static bool probe_unclaimed(struct access_probe *probes, size_t count, bool may_wait)
{
    /* The engines run one step each in turn, since one may be waiting for a slot that another holds. */
    const struct mad_limits one_step = { .return_ns = 1 };
    bool is_all = true;

    for (struct access_probe *probe = probes; probe < probes + count; probe++) {
        if (probe->is_done)
            continue;
        struct access_entry *entry = access_cache_entry(probe->local->device, &probe->local->status);
        probe->entry = claim(entry) ? entry : NULL;
        is_all &= probe->entry != NULL;
        if (probe->entry)
            start_if_due(probe, may_wait);
    }
    for (bool is_busy = true; is_busy;) {
        is_busy = false;
        for (struct access_probe *probe = probes; probe < probes + count; probe++) {
            if (probe->entry && probe->engine && !mad_run(probe->engine, one_step)) {
                is_busy = true;
            } else if (probe->entry) {
                end(probe);
                probe->is_done = true;
            }
        }
    }
    return is_all;
}

/* The other thread may be stuck in its driver, so the wait is limited. */
static void await_others(const struct access_probe *probes, size_t count)
{
    const uint64_t longest_ns = 8 * SECOND;

    for (const struct access_probe *probe = probes; probe < probes + count; probe++) {
        if (probe->is_done)
            continue;
        struct access_entry *entry = access_cache_entry(probe->local->device, &probe->local->status);
        uint64_t until_ns = io_now(probe->io) + longest_ns;
        pthread_mutex_lock(&entry->cache->lock);
        for (uint64_t now_ns; entry->is_being_probed && (now_ns = io_now(probe->io)) < until_ns;)
            thread_wait(&entry->cache->probe_ended, &entry->cache->lock, now_ns, until_ns);
        pthread_mutex_unlock(&entry->cache->lock);
    }
}

void access_probe_ports(const struct local_port *ports, size_t count, bool may_wait)
{
    struct access_probe *probes = allocate(count, sizeof(*probes));

    for (size_t i = 0; i < count; i++)
        probes[i] = (struct access_probe){ .local = &ports[i],
                                           .io = ports[i].device->backend->io,
                                           .is_done = ports[i].status.state <= PORT_DOWN };
    /* The other thread may only have looked up the P_Key, so try its ports again afterwards. */
    for (int turn = 0; turn < 3 && !probe_unclaimed(probes, count, may_wait) && may_wait; turn++)
        await_others(probes, count);
    free(probes);
}
