/* The source of subnet managers: which subnets this host's ports are on, and how often their managers are asked. */
#include "backend/fabric/subnet_managers.h"

#include <stdlib.h>
#include <unistd.h>

enum { JITTER_PERCENT = 20 };
#define SM_FAST_POLL_PERIOD (3 * SECOND)

struct subnets {
    LIST(struct subnet *) all;
    bool reported_standbys;
};

static void close_subnet(struct subnet *subnet)
{
    mad_close(subnet->engine);
    device_release(subnet->via.device);
    LIST_EACH (manager, subnet->managers)
        free(*manager);
    free(subnet->managers.items);
    free(subnet->local_ports.items);
    free(subnet);
}

static bool has_local_port(const struct subnet *subnet, const struct local_port *local)
{
    const char *name = local_port_name(local->device, local->status.number);
    LIST_EACH (member, subnet->local_ports)
        if (*member == name)
            return true;
    return false;
}

static int use_port(struct subnet *subnet, const struct local_port *local)
{
    int error = 0;

    if (subnet->via.device != local->device || subnet->via.status.number != local->status.number) {
        struct mad_engine *engine = mad_open(local->device, &local->status, subnet, &error);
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
                if (*subnet != fresh && (*subnet)->is_usable && (*found)->row.guid &&
                    (*found)->row.guid == (*known)->row.guid)
                    return *subnet;
    return NULL;
}

/* Without an SM's GUID, subnets cannot be told apart. Match by prefix and SM LID, to avoid a timeout on each port. */
static bool matches_subnet_without_guids(const struct subnets *subnets, const struct local_port *local)
{
    struct access access = access_cache_read(access_cache_entry(local->device, &local->status)).access;
    bool could_tell = access.smps == SMPS_OPEN || access.sa_tables == SA_TABLES_GIVEN;

    LIST_EACH (each, subnets->all) {
        const struct subnet *subnet = *each;
        bool has_no_guids = subnet->is_usable;
        LIST_EACH (manager, subnet->managers)
            has_no_guids &= (*manager)->row.contact == SM_SILENT || (!(*manager)->row.guid && !could_tell);
        if (has_no_guids && subnet->via.status.sm_lid == local->status.sm_lid &&
            subnet->via.status.subnet_prefix == local->status.subnet_prefix)
            return true;
    }
    return false;
}

static int join_subnet(struct subnets *subnets, const struct local_port *local, const struct source_poll *poll)
{
    struct subnet *fresh = NEW(struct subnet), *known = NULL;
    int error = use_port(fresh, local);

    fresh->is_usable = true;
    fresh->name = local_port_name(local->device, local->status.number);
    if (!error) {
        struct manager *master = subnet_managers_ask_known(fresh, poll_now(poll));
        if (!same_subnet(subnets, fresh))
            subnet_managers_update(fresh, master, poll);
        known = same_subnet(subnets, fresh);
        *LIST_PUSH((known ? known : fresh)->local_ports) = fresh->name;
    }
    if (error || known)
        close_subnet(fresh);
    else
        *LIST_PUSH(subnets->all) = fresh;
    return error;
}

static void watch_known_subnets(struct subnets *subnets, const struct local_ports *locals,
                                const struct source_poll *poll)
{
    size_t count = subnets->all.count;

    subnets->all.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct subnet *subnet = subnets->all.items[i];
        bool usable = false, is_unplugged = false;
        LIST_EACH (local, locals->ports) {
            bool is_on_subnet = has_local_port(subnet, local);
            usable = usable || (is_on_subnet && local->status.state > PORT_DOWN && !use_port(subnet, local));
            is_unplugged |= is_on_subnet && local->status.state <= PORT_DOWN;
        }
        subnet->is_usable = usable;
        subnet->was_unplugged |= !usable;
        if (usable)
            subnet_managers_update(subnet, subnet_managers_ask_known(subnet, poll_now(poll)), poll);
        /* Remember the SMs while the cable is out, since there may be no SA to list them when it is back. */
        if (usable ? !same_subnet(subnets, subnet) : is_unplugged)
            subnets->all.items[subnets->all.count++] = subnet;
        else
            close_subnet(subnet);
    }
}

/* Poll slowly unless the SMs are on screen or one has just gone silent. Jitter keeps hosts from polling in step. */
static uint64_t next_period(const struct subnets *subnets, const struct source_poll *poll)
{
    uint64_t now_ns = poll_now(poll);
    uint64_t period_ns = poll->live ? 0 : SM_POLL_PERIOD;

    LIST_EACH (subnet, subnets->all)
        LIST_EACH (manager, (*subnet)->managers)
            if ((*subnet)->is_usable && (*manager)->silent_since_ns &&
                now_ns < (*manager)->silent_since_ns + SM_FAST_POLL_DURATION)
                period_ns = MIN(period_ns, SM_FAST_POLL_PERIOD);
    uint64_t percent = 100 - JITTER_PERCENT + hash_mix(now_ns ^ (uint64_t)getpid()) % (2 * JITTER_PERCENT + 1);
    period_ns = period_ns / 100 * percent;
    return MAX(period_ns, poll->interval_ns);
}

/* A port that can query nothing must not be reported as a subnet without an SM. */
static bool cannot_be_asked(const struct subnet *subnet)
{
    const struct access *access = &subnet->access;

    return access->smps != SMPS_OPEN &&
           (access->sa_tables == SA_TABLES_CANNOT_ASK || access->membership == MEMBERSHIP_NONE);
}

static void explain_standbys(struct subnets *subnets, const struct source_poll *poll)
{
    const char *why = NULL;

    LIST_EACH (subnet, subnets->all)
        why = why || !(*subnet)->is_usable ? why : access_why_no_tables(&(*subnet)->access);
    if (why || subnets->reported_standbys)
        poll_note(poll, "standbys", TABLE(SMS), why ? SOURCE_DENIED : SOURCE_OK, "%s%s", why ? "not permitted: " : "",
                  why ? why : "");
    subnets->reported_standbys = why;
}

static void publish(const struct subnets *subnets, struct source_poll *poll)
{
    struct section *rows = section_create(TABLE_SMS, 0);
    uint64_t now_ns = poll_now(poll);

    LIST_EACH (subnet, subnets->all) {
        if (!(*subnet)->is_usable)
            continue;
        if (cannot_be_asked(*subnet)) {
            source_say(&poll->report,
                       (*subnet)->access.membership == MEMBERSHIP_NONE ? SOURCE_DENIED : SOURCE_UNAVAILABLE, "%s: %s",
                       (*subnet)->name, access_why_no_tables(&(*subnet)->access));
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
            /* A poll with timeouts in it takes longer. */
            row_stamp(&row->head, now_ns, poll->period_ns + SECOND);
            if (row->contact == SM_SILENT)
                row->head.stale_ns = 0;
        }
    }
    store_publish(poll->backend->store, TABLE_SMS, rows);
}

static void poll_sms(void *state, struct source_poll *poll)
{
    struct subnets *subnets = state;
    struct local_ports locals;
    int error = 0;

    local_ports_list(poll, MAX(poll->interval_ns / 2, 1), &locals);
    watch_known_subnets(subnets, &locals, poll);
    LIST_EACH (local, locals.ports) {
        bool joined = local->status.state <= PORT_DOWN || matches_subnet_without_guids(subnets, local);
        LIST_EACH (subnet, subnets->all)
            joined = joined || has_local_port(*subnet, local);
        if (!joined)
            error = join_subnet(subnets, local, poll);
    }
    poll_set_cost(poll, poll_now(poll) - poll->started_ns);
    poll->period_ns = next_period(subnets, poll);
    if (error && !subnets->all.count)
        source_say(&poll->report, source_status_of(error), "%s", mad_open_advice(error));
    else if (poll->report.status != SOURCE_DENIED)
        publish(subnets, poll);
    explain_standbys(subnets, poll);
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
