/* Subnet managers: the SA says who they are, and each is then asked for itself. */
#include "backend/fabric/engine.h"
#include "backend/fabric/local_ports.h"
#include "base/text.h"
#include "model/fabric_rows.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SM_RECORD_BYTES = 25, SM_INFO_AT = 4, MAX_SMS = 256 };
#define CALM_PERIOD (30 * SECOND)
#define WORRIED_PERIOD (3 * SECOND)
#define WORRY_FOR (60 * SECOND)
#define FORGET_AFTER (3600 * SECOND)

struct manager {
    struct sm_row row;
    uint64_t node_guid, counted_ns;
    uint64_t silent_since_ns;
    bool listed, answered; /* in this round */
    bool named;
    struct backoff backoff;
};

struct subnet {
    const char *name;
    struct local_port via;
    struct mad_engine *engine;
    LIST(struct manager *) managers;
    LIST(const char *) members; /* the local ports on it */
    uint64_t table_ns;
    bool sa_answered, smps_barred;
    int send_error; /* the SA could not even be asked, as from some virtual functions */
    struct backoff smp_backoff;
};

struct subnets {
    LIST(struct subnet *) all;
};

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

/* The key that follows the GUID may be the real one, and is never read. */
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

struct listing {
    struct subnet *subnet;
    uint64_t at_ns;
};

static void take_record(void *context, const uint8_t *record)
{
    const struct listing *listing = context;
    struct manager *manager = manager_at(listing->subnet, (uint16_t)bytes_get(record, 0, 2));

    if (!manager)
        return;
    manager->listed = true;
    /* Records of standbys are the master's old copies: what a manager says of itself counts for more. */
    if (!manager->answered && (!manager->row.answered_ns || listing->subnet->smps_barred)) {
        take_info(manager, record + SM_INFO_AT);
        take_activity(manager, record + SM_INFO_AT, listing->at_ns);
    }
}

static void take_table(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct subnet *subnet = context;

    subnet->table_ns = reply->at_ns;
    /* A refusal is a sign of life too. */
    subnet->sa_answered = !reply->error || reply->mad;
    subnet->send_error = subnet->sa_answered || reply->error == -ETIMEDOUT ? 0 : reply->error;
    LIST_EACH (manager, subnet->managers) {
        (*manager)->listed &= reply->error != 0;
        if (reply->error && reply->mad && (*manager)->row.lid == request->lid) {
            (*manager)->listed = true;
            ROW_SET(&(*manager)->row, last_state, SM_MASTER);
        }
    }
    sa_each_record(reply, SM_RECORD_BYTES, take_record, &(struct listing){ subnet, reply->at_ns });
}

static void take_answer(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct manager *manager = request->subject;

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

static const struct mad_kind table_kind = { IB_SA_CLASS, IB_SA_ATTR_SMINFORECORD, .table = true, .done = take_table };
static const struct mad_kind info_kind = { IB_SMI_CLASS, IB_ATTR_SMINFO, .done = take_answer };
static const struct mad_kind description_kind = { IB_SMI_CLASS, IB_ATTR_NODE_DESC, .done = take_name };
static const struct mad_kind node_kind = { IB_SMI_CLASS, IB_ATTR_NODE_INFO, .done = take_name };
static const struct mad_kind record_kind = { IB_SA_CLASS, IB_SA_ATTR_NODERECORD, .table = true, .fill = sa_fill_lid,
                                             .done = take_name };

static void ask(struct subnet *subnet, const struct mad_kind *kind, struct manager *manager)
{
    bool to_sa = kind->class == IB_SA_CLASS;
    mad_submit(subnet->engine,
               &(struct mad_request){ kind, manager, .modifier = to_sa && manager ? manager->row.lid : 0,
                                      .lid = to_sa ? subnet->via.facts.sm_lid : manager->row.lid });
}

/* Asks the managers from position `first` on how they are. */
static void ask_managers(struct subnet *subnet, size_t first, uint64_t now_ns)
{
    for (size_t i = first; backoff_allows(&subnet->smp_backoff, now_ns) && i < subnet->managers.count; i++)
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
        } else if (subnet->sa_answered && manager->listed) {
            ask(subnet, &record_kind, manager);
        }
    }
    mad_run(subnet->engine, (struct mad_limits){ 0 });
}

static void judge(struct subnet *subnet, struct manager *manager, uint64_t now_ns)
{
    struct sm_row *row = &manager->row;
    bool vouched_for = subnet->smps_barred && subnet->sa_answered && manager->listed;
    bool runs_sa = vouched_for && row->lid == subnet->via.facts.sm_lid;

    row->contact = manager->answered || runs_sa ? SM_ANSWERING : vouched_for ? SM_LISTED : SM_SILENT;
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
    if (now_ns > manager->silent_since_ns + WORRY_FOR && backoff_allows(&manager->backoff, now_ns))
        backoff_fail(&manager->backoff, now_ns, CALM_PERIOD);
}

static bool has_departed(const struct subnet *subnet, const struct manager *manager, uint64_t now_ns)
{
    bool moved = false;

    LIST_EACH (other, subnet->managers)
        moved |= (*other)->row.guid == manager->row.guid && (*other)->row.contact != SM_SILENT;
    return manager->row.contact == SM_SILENT && !manager->listed && manager->row.lid != subnet->via.facts.sm_lid &&
           (moved || now_ns > manager->silent_since_ns + FORGET_AFTER);
}

static void forget_departed(struct subnet *subnet, uint64_t now_ns)
{
    struct manager **managers = subnet->managers.items;

    for (size_t i = subnet->managers.count; i--;) {
        if (!has_departed(subnet, managers[i], now_ns))
            continue;
        free(managers[i]);
        memmove(&managers[i], &managers[i + 1], (--subnet->managers.count - i) * sizeof(*managers));
    }
}

static struct manager *ask_known_managers(struct subnet *subnet, uint64_t now_ns)
{
    struct manager *master = manager_at(subnet, subnet->via.facts.sm_lid);

    LIST_EACH (manager, subnet->managers)
        (*manager)->answered = false;
    if (master && !master->row.answered_ns)
        master->backoff = (struct backoff){ 0 };
    ask_managers(subnet, 0, now_ns);
    return master;
}

static void complete_round(struct subnet *subnet, struct manager *master, const struct poll *poll)
{
    uint64_t now_ns = poll_now(poll);
    size_t known = subnet->managers.count;
    bool fell_silent = master && !master->answered && master->row.answered_ns && !subnet->smps_barred;
    bool master_is_dead =
        fell_silent && !pace_due(MAX(subnet->table_ns, master->row.answered_ns), CALM_PERIOD / 2, now_ns);
    bool doubts = master && (!master->answered || !master->listed || !subnet->sa_answered);

    /* A dead master's SA would keep the news of its death waiting. It is asked later, in case SMPs were just barred. */
    if (master && !master_is_dead &&
        (doubts || pace_due(subnet->table_ns, poll->live ? 5 * SECOND : CALM_PERIOD / 2, now_ns))) {
        ask(subnet, &table_kind, NULL);
        mad_run(subnet->engine, (struct mad_limits){ 0 });
    }
    if (master && master->answered) {
        subnet->smps_barred = false;
        subnet->smp_backoff = (struct backoff){ 0 };
    } else if (master && !master_is_dead && subnet->sa_answered && backoff_allows(&subnet->smp_backoff, now_ns)) {
        subnet->smps_barred = true;
        subnet->smp_backoff.failures += 3;
        backoff_fail(&subnet->smp_backoff, now_ns, 3600 * SECOND);
    }
    ask_managers(subnet, known, now_ns);
    name_managers(subnet);
    LIST_EACH (manager, subnet->managers)
        judge(subnet, *manager, now_ns);
    forget_departed(subnet, now_ns);
}

static void close_subnet(struct subnet *subnet)
{
    mad_close(subnet->engine);
    device_release(subnet->via.device);
    LIST_EACH (manager, subnet->managers)
        free(*manager);
    free(subnet->managers.items);
    free(subnet->members.items);
    free(subnet);
}

static bool has_member(const struct subnet *subnet, const struct local_port *local)
{
    const char *name = local_port_name(local->device, local->facts.number);
    LIST_EACH (member, subnet->members)
        if (*member == name)
            return true;
    return false;
}

static int go_through(struct subnet *subnet, const struct local_port *local)
{
    int error = 0;

    if (subnet->via.device != local->device || subnet->via.facts.number != local->facts.number) {
        struct mad_engine *engine = mad_open(local->device, &local->facts, subnet, &error);
        if (!engine)
            return error;
        mad_close(subnet->engine);
        subnet->engine = engine;
        device_release(subnet->via.device);
        device_hold(local->device);
    }
    subnet->via = *local;
    return 0;
}

/* Separate subnets often share the default prefix and even the master's LID, but never a manager's GUID. */
static struct subnet *same_subnet(const struct subnets *subnets, const struct subnet *fresh)
{
    LIST_EACH (subnet, subnets->all)
        LIST_EACH (known, (*subnet)->managers)
            LIST_EACH (found, fresh->managers)
                if (*subnet != fresh && (*found)->row.guid && (*found)->row.guid == (*known)->row.guid)
                    return *subnet;
    return NULL;
}

/* While nothing answers there is no telling subnets apart, and asking through every port would take long. */
static bool looks_like_a_silent_subnet(const struct subnets *subnets, const struct local_port *local)
{
    LIST_EACH (each, subnets->all) {
        const struct subnet *subnet = *each;
        bool silent = true;
        LIST_EACH (manager, subnet->managers)
            silent &= (*manager)->row.contact == SM_SILENT;
        if (silent && subnet->via.facts.sm_lid == local->facts.sm_lid &&
            subnet->via.facts.subnet_prefix == local->facts.subnet_prefix)
            return true;
    }
    return false;
}

static int join_subnet(struct subnets *subnets, const struct local_port *local, const struct poll *poll)
{
    struct subnet *fresh = NEW(struct subnet), *known = NULL;
    int error = go_through(fresh, local);

    fresh->name = local_port_name(local->device, local->facts.number);
    if (!error) {
        struct manager *master = ask_known_managers(fresh, poll_now(poll));
        if (!same_subnet(subnets, fresh))
            complete_round(fresh, master, poll);
        known = same_subnet(subnets, fresh);
        *LIST_PUSH((known ? known : fresh)->members) = fresh->name;
    }
    if (error || known)
        close_subnet(fresh);
    else
        *LIST_PUSH(subnets->all) = fresh;
    return error;
}

static void watch_known_subnets(struct subnets *subnets, const struct local_ports *locals, const struct poll *poll)
{
    size_t count = subnets->all.count;

    subnets->all.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct subnet *subnet = subnets->all.items[i];
        bool usable = false;
        LIST_EACH (local, locals->ports)
            usable =
                usable || (local->facts.state > PORT_DOWN && has_member(subnet, local) && !go_through(subnet, local));
        if (usable)
            complete_round(subnet, ask_known_managers(subnet, poll_now(poll)), poll);
        if (usable && !same_subnet(subnets, subnet))
            subnets->all.items[subnets->all.count++] = subnet;
        else
            close_subnet(subnet);
    }
}

/* Slow, and different on every host, unless somebody is watching or a manager has just gone quiet. */
static uint64_t next_period(const struct subnets *subnets, const struct poll *poll)
{
    uint64_t now_ns = poll_now(poll);
    uint64_t period_ns = poll->live ? 0 : CALM_PERIOD;

    LIST_EACH (subnet, subnets->all)
        LIST_EACH (manager, (*subnet)->managers)
            if ((*manager)->silent_since_ns && now_ns < (*manager)->silent_since_ns + WORRY_FOR)
                period_ns = MIN(period_ns, WORRIED_PERIOD);
    period_ns = period_ns / 100 * (80 + hash_mix(now_ns ^ (uint64_t)getpid()) % 41);
    return MAX(MAX(period_ns, poll->interval_ns), 1);
}

/* Then nothing is known, which must not pass for a subnet without a manager. */
static bool cannot_be_asked(const struct subnet *subnet)
{
    LIST_EACH (manager, subnet->managers)
        if ((*manager)->row.answered_ns)
            return false;
    return subnet->send_error;
}

static void publish(const struct subnets *subnets, struct poll *poll)
{
    struct section *rows = section_create(TABLE_SMS, 0);
    uint64_t now_ns = poll_now(poll);

    LIST_EACH (subnet, subnets->all) {
        if (cannot_be_asked(*subnet)) {
            source_say(&poll->report, SOURCE_UNAVAILABLE,
                       "%s may not send management packets (%s), as in some virtual machines", (*subnet)->name,
                       strerror(-(*subnet)->send_error));
            section_release(rows);
            store_publish(poll->backend->store, TABLE_SMS, NULL);
            return;
        }
        if (!(*subnet)->managers.count)
            source_say(&poll->report, SOURCE_OK, "no subnet manager has configured %s", (*subnet)->name);
        LIST_EACH (manager, (*subnet)->managers) {
            struct sm_row *row = section_add(rows);
            const char *mapped = name_map_find(&poll->backend->settings->node_names, (*manager)->node_guid);
            *row = (*manager)->row;
            row->subnet = (*subnet)->name;
            row->name = mapped ? mapped : row->name;
            /* A round with time-outs in it takes seconds. */
            row_stamp(&row->head, now_ns, poll->period_ns + SECOND);
            if (row->contact == SM_SILENT)
                row->head.stale_ns = 0;
        }
    }
    store_publish(poll->backend->store, TABLE_SMS, rows);
}

static void poll_sms(void *state, struct poll *poll)
{
    struct subnets *subnets = state;
    struct local_ports locals;
    int error = 0;

    local_ports_list(poll, MAX(poll->interval_ns / 2, 1), &locals);
    watch_known_subnets(subnets, &locals, poll);
    LIST_EACH (local, locals.ports) {
        bool joined = local->facts.state <= PORT_DOWN || looks_like_a_silent_subnet(subnets, local);
        LIST_EACH (subnet, subnets->all)
            joined = joined || has_member(*subnet, local);
        if (!joined)
            error = join_subnet(subnets, local, poll);
    }
    poll->period_ns = next_period(subnets, poll);
    if (error && !subnets->all.count)
        source_say(&poll->report, source_status_of(error), "%s", mad_open_advice(error));
    else
        publish(subnets, poll);
    local_ports_free(&locals);
}

static void release_subnets(void *state)
{
    struct subnets *subnets = state;

    LIST_EACH (subnet, subnets->all)
        close_subnet(*subnet);
    free(subnets->all.items);
}

const struct source sms_source = {
    .name = "sms",
    .tables = TABLE(SMS),
    .state_size = sizeof(struct subnets),
    .poll = poll_sms,
    .release = release_subnets,
};
