/* The source of subnet managers: which subnets this host's ports are on, and how often their managers are asked. */
#include "backend/fabric/managers.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { JITTER_PERCENT = 20 };
#define WORRIED_PERIOD (3 * SECOND)

struct subnets {
    LIST(struct subnet *) all;
};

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
        struct manager *master = managers_begin_round(fresh, poll_now(poll));
        if (!same_subnet(subnets, fresh))
            managers_complete_round(fresh, master, poll);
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
            managers_complete_round(subnet, managers_begin_round(subnet, poll_now(poll)), poll);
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
    uint64_t percent = 100 - JITTER_PERCENT + hash_mix(now_ns ^ (uint64_t)getpid()) % (2 * JITTER_PERCENT + 1);
    period_ns = period_ns / 100 * percent;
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
