#include "backend/fabric/subnet_managers.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { SM_RECORD_BYTES = 25, SM_INFO_AT = 4, MAX_SMS = 256 };
#define WATCHED_TABLE_PERIOD (5 * SECOND)
#define FORGET_AFTER (3600 * SECOND)

static struct manager *manager_at(struct subnet *subnet, uint16_t lid)
{
    LIST_EACH (manager, subnet->managers)
        if ((*manager)->row.lid == lid)
            return *manager;
    if (!lid || subnet->managers.count == MAX_SMS)
        return NULL;
    struct manager *manager = *LIST_PUSH(subnet->managers) = NEW(struct manager);
    manager->row.lid = lid;
    return manager;
}

/* SMInfo may hold the real SM_Key after the GUID. It is never read. */
static void take_info(struct manager *manager, const uint8_t *info)
{
    struct sm_row *row = &manager->row;
    uint64_t guid = wide_field_of(info, IB_SMINFO_GUID_F);

    if (row->guid != guid) {
        *row = (struct sm_row){ .lid = row->lid };
        manager->named = false;
    }
    ROW_SET(row, guid, guid);
    ROW_SET(row, priority, field_of(info, IB_SMINFO_PRIO_F));
    ROW_SET(row, last_state, field_of(info, IB_SMINFO_STATE_F));
}

static void take_activity(struct manager *manager, const uint8_t *info, uint64_t at_ns)
{
    counter_advance(&manager->row.activity, field_of(info, IB_SMINFO_ACT_F), 64, at_ns - manager->counted_ns);
    manager->counted_ns = at_ns;
}

static void take_record(void *context, const uint8_t *record)
{
    struct subnet *subnet = context;
    struct manager *manager = manager_at(subnet, (uint16_t)bytes_get(record, 0, 2));

    if (!manager)
        return;
    manager->listed = true;
    /* The SA's records of standbys are old copies, so an SM's own answer takes precedence. */
    if (!manager->answered && (!manager->row.answered_ns || subnet->smps_blocked)) {
        take_info(manager, record + SM_INFO_AT);
        take_activity(manager, record + SM_INFO_AT, subnet->table_ns);
    }
}

static void take_table(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct subnet *subnet = context;

    subnet->table_ns = reply->at_ns;
    /* A refusal is a sign of life too. */
    subnet->sa_answered = !reply->error || reply->mad;
    LIST_EACH (manager, subnet->managers) {
        (*manager)->listed &= reply->error != 0;
        /* Only the master runs an SA. */
        if (reply->mad && (*manager)->row.lid == request->lid) {
            (*manager)->listed = true;
            if (!(*manager)->answered)
                ROW_SET(&(*manager)->row, last_state, SM_MASTER);
        }
    }
    if (request->kind->table)
        sa_each_record(reply, SM_RECORD_BYTES, take_record, subnet);
}

static void take_answer(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct manager *manager = request->subject;

    manager->has_exited = reply->error == -EREMOTEIO;
    if (reply->error)
        return;
    take_info(manager, reply->data);
    if (!manager->row.answered_ns)
        manager->row.activity = (struct counter){ 0 };
    take_activity(manager, reply->data, reply->at_ns);
    manager->answered = true;
    manager->row.answered_ns = reply->at_ns;
}

static void take_node_record(void *context, const uint8_t *record)
{
    struct manager *manager = context;
    manager->node_guid = wide_field_of(record + SA_NODE_INFO_AT, IB_NODE_GUID_F);
    manager->row.name = name_from_bytes((const char *)record + SA_DESCRIPTION_AT, DESCRIPTION_BYTES);
}

static void take_name(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct manager *manager = request->subject;

    if (reply->error)
        return;
    manager->named = true;
    if (request->kind->table)
        sa_each_record(reply, SA_NODE_RECORD_BYTES, take_node_record, manager);
    else if (request->kind->attribute == IB_ATTR_NODE_INFO)
        manager->node_guid = wide_field_of(reply->data, IB_NODE_GUID_F);
    else
        manager->row.name = name_from_bytes((const char *)reply->data, DESCRIPTION_BYTES);
}

static const struct mad_kind table_kind = { SA_GET(IB_SA_ATTR_SMINFORECORD), .table = true, .done = take_table };
static const struct mad_kind sa_ping_kind = { SA_GET(CLASS_PORT_INFO), .done = take_table };
static const struct mad_kind info_kind = { SMP_GET(IB_ATTR_SMINFO), .done = take_answer };
static const struct mad_kind description_kind = { SMP_GET(IB_ATTR_NODE_DESC), .done = take_name };
static const struct mad_kind node_kind = { SMP_GET(IB_ATTR_NODE_INFO), .done = take_name };
static const struct mad_kind record_kind = { SA_TABLE_BY_LID(IB_SA_ATTR_NODERECORD), .done = take_name };

static void ask(struct subnet *subnet, const struct mad_kind *kind, struct manager *manager)
{
    bool to_sa = kind->class == IB_SA_CLASS;
    MAD_SUBMIT(subnet->engine, .kind = kind, .subject = manager, .modifier = to_sa && manager ? manager->row.lid : 0,
               .lid = to_sa ? subnet->via.status.sm_lid : manager->row.lid);
}

/* Asks the SMs from position `first` on for their SMInfo. */
static void ask_managers(struct subnet *subnet, size_t first, uint64_t now_ns)
{
    bool may_ask = subnet->access.smps == SMPS_OPEN && backoff_allows(&subnet->smp_backoff, now_ns);

    for (size_t i = first; may_ask && i < subnet->managers.count; i++)
        if (backoff_allows(&subnet->managers.items[i]->backoff, now_ns))
            ask(subnet, &info_kind, subnet->managers.items[i]);
    mad_run(subnet->engine, (struct mad_limits){ 0 });
}

static void name_managers(struct subnet *subnet)
{
    LIST_EACH (each, subnet->managers) {
        struct manager *manager = *each;
        if (manager->named || !backoff_allows(&manager->backoff, subnet->table_ns))
            continue;
        if (manager->answered) {
            ask(subnet, &description_kind, manager);
            if (subnet->via.device->backend->settings->node_names.names.count)
                ask(subnet, &node_kind, manager);
        } else if (subnet->sa_answered && manager->listed && subnet->access.sa_tables == SA_TABLES_GIVEN) {
            ask(subnet, &record_kind, manager);
        }
    }
    mad_run(subnet->engine, (struct mad_limits){ 0 });
}

static void update_contact(struct subnet *subnet, struct manager *manager, uint64_t now_ns)
{
    struct sm_row *row = &manager->row;
    bool is_listed_by_sa = subnet->smps_blocked && subnet->sa_answered && manager->listed && !manager->has_exited;
    bool runs_sa = is_listed_by_sa && row->lid == subnet->via.status.sm_lid;
    /* While the SA does not answer, keep the last state of a standby that only the SA can see. */
    bool is_awaited =
        row->contact == SM_LISTED && !subnet->sa_answered && now_ns < manager->listed_ns + SM_FAST_POLL_DURATION;

    if (is_awaited)
        return;
    manager->listed_ns = now_ns;
    row->contact = manager->answered || runs_sa ? SM_ANSWERING : is_listed_by_sa ? SM_LISTED : SM_SILENT;
    row->others_unknown = subnet->access.sa_tables != SA_TABLES_GIVEN && subnet->access.sa_tables;
    if (runs_sa)
        row->answered_ns = subnet->table_ns;
    if (row->contact != SM_SILENT) {
        ROW_COPY(row, state, row, last_state);
        manager->silent_since_ns = 0;
        manager->backoff = (struct backoff){ 0 };
        return;
    }
    ROW_FORGET(row, state);
    row->activity.has_rate = false;
    manager->silent_since_ns = manager->silent_since_ns ? manager->silent_since_ns : now_ns;
    if (now_ns > manager->silent_since_ns + SM_FAST_POLL_DURATION && backoff_allows(&manager->backoff, now_ns))
        backoff_fail(&manager->backoff, now_ns, SM_POLL_PERIOD);
}

static bool has_departed(const struct subnet *subnet, const struct manager *manager, bool is_elsewhere, uint64_t now_ns)
{
    bool moved = false;
    /* Without SMPs or SMInfoRecords only the master is visible, and its predecessor may have handed over cleanly. */
    bool is_out_of_sight =
        subnet->access.smps != SMPS_OPEN && manager->row.others_unknown && manager->silent_since_ns == now_ns;

    LIST_EACH (other, subnet->managers)
        moved |= manager->row.guid && (*other)->row.guid == manager->row.guid && (*other)->row.contact != SM_SILENT;
    return manager->row.contact == SM_SILENT && !manager->listed && manager->row.lid != subnet->via.status.sm_lid &&
           (moved || is_elsewhere || (is_out_of_sight && subnet->sa_answered) ||
            now_ns > manager->silent_since_ns + FORGET_AFTER);
}

static void forget_departed(struct subnet *subnet, uint64_t now_ns)
{
    struct manager **managers = subnet->managers.items;
    /* Our cable may lead to another subnet now. That shows once a master answers. */
    bool is_elsewhere = subnet->was_unplugged && subnet->sa_answered;

    subnet->was_unplugged &= !is_elsewhere;
    for (size_t i = subnet->managers.count; i--;) {
        if (!has_departed(subnet, managers[i], is_elsewhere, now_ns))
            continue;
        free(managers[i]);
        memmove(&managers[i], &managers[i + 1], (--subnet->managers.count - i) * sizeof(*managers));
    }
}

struct manager *subnet_managers_ask_known(struct subnet *subnet, uint64_t now_ns)
{
    struct manager *master = manager_at(subnet, subnet->via.status.sm_lid);
    struct access access = mad_permissions(subnet->engine).access;

    subnet->smps_blocked = access.smps == subnet->access.smps ? subnet->smps_blocked : access.smps != SMPS_OPEN;
    subnet->access = access;
    LIST_EACH (manager, subnet->managers)
        (*manager)->answered = (*manager)->has_exited = false;
    ask_managers(subnet, 0, now_ns);
    return master;
}

/* If the SA drops the query for SMInfoRecords, ClassPortInfo still shows whether the master is alive. */
static void ask_sa(struct subnet *subnet, const struct manager *master)
{
    bool has_table = subnet->access.sa_tables == SA_TABLES_GIVEN, was_alive = subnet->sa_answered;

    ask(subnet, has_table ? &table_kind : &sa_ping_kind, NULL);
    mad_run(subnet->engine, (struct mad_limits){ 0 });
    if (has_table && was_alive && !subnet->sa_answered && !master->answered) {
        ask(subnet, &sa_ping_kind, NULL);
        mad_run(subnet->engine, (struct mad_limits){ 0 });
    }
}

void subnet_managers_update(struct subnet *subnet, struct manager *master, const struct source_poll *poll)
{
    uint64_t now_ns = poll_now(poll);
    size_t known = subnet->managers.count;
    bool has_smps = subnet->access.smps == SMPS_OPEN;
    bool fell_silent = master && !master->answered && master->row.answered_ns && has_smps && !subnet->smps_blocked;
    bool master_is_dead =
        fell_silent &&
        (master->has_exited || !period_due(MAX(subnet->table_ns, master->row.answered_ns), SM_POLL_PERIOD / 2, now_ns));
    bool is_suspect = master && (!master->answered || !master->listed || !subnet->sa_answered);

    /* Waiting for a dead master's SA would delay the report. Ask it later, in case only SMPs were blocked. */
    if (master && !master_is_dead && subnet->via.status.state >= PORT_ARMED &&
        (is_suspect || period_due(subnet->table_ns, poll->live ? WATCHED_TABLE_PERIOD : SM_POLL_PERIOD / 2, now_ns)))
        ask_sa(subnet, master);
    else if (!master || !master->answered)
        subnet->sa_answered = false;
    if (!has_smps || (master && master->answered)) {
        subnet->smps_blocked = !has_smps;
        subnet->smp_backoff = (struct backoff){ 0 };
    } else if (master && subnet->sa_answered && backoff_allows(&subnet->smp_backoff, now_ns)) {
        subnet->smps_blocked = true;
        /* If only the master's port has an M_Key, each try raises a trap, so back off by a factor of 16. */
        subnet->smp_backoff.failures += 3;
        backoff_fail(&subnet->smp_backoff, now_ns, REFUSAL_LIFETIME);
    }
    ask_managers(subnet, known, now_ns);
    name_managers(subnet);
    LIST_EACH (manager, subnet->managers)
        update_contact(subnet, *manager, now_ns);
    forget_departed(subnet, now_ns);
}
