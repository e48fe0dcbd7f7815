/* Two sources share this code: `fabric` reads whole subnets, and `switches` only the neighbouring switches. */
#include "backend/fabric/counter_sweep.h"
#include "backend/fabric/fabric_refresh.h"
#include "backend/fabric/forbidden_nodes.h"
#include "backend/fabric/forwarding_tables.h"
#include "backend/fabric/known_cables.h"
#include "backend/fabric/mellanox_mads.h"
#include "backend/fabric/phy_tables.h"
#include "backend/fabric/route_trace.h"
#include "backend/fabric/switch_vitals.h"
#include "backend/fabric/topology_rows.h"
#include "backend/mad/local_ports.h"

#include <stdlib.h>
#include <string.h>

#define PROGRESS_PERIOD (250 * MILLISECOND)
/* By this long after a table is published, its readers have let go of the one before. */
#define READERS_CATCH_UP (150 * MILLISECOND)
#define DETAIL_TABLES (TABLE(NODE_DETAILS) | TABLE(DISCARDS))

struct fabric_list {
    LIST(struct fabric *) fabrics;
    size_t port_rows, first;
    bool reported_denial;
    struct phy_tables phy;
};

static enum fabric_scope scope_of(const struct source_poll *poll)
{
    return poll->source == &fabric_source ? SCOPE_SUBNET : SCOPE_SWITCH;
}

/* Only one source publishes details: `fabric` if it is running, and otherwise `switches`. */
static bool serves_details(const struct source_poll *poll)
{
    return scope_of(poll) == SCOPE_SUBNET || !(poll->wanted & fabric_source.tables);
}

/* The tables of the physical layer that are wanted for the whole subnet. */
static table_set whole_phy_tables(const struct source_poll *poll)
{
    return scope_of(poll) == SCOPE_SUBNET && !poll->demand.only_focus ? poll->wanted & PHY_TABLES : 0;
}

/* Counters tell which links have gone down since their registers were read, and which nodes answer at all. */
static bool sweeps_counters(const struct source_poll *poll)
{
    if (scope_of(poll) != SCOPE_SUBNET)
        return poll->wanted & TABLE(SWITCH_PORTS);
    return poll->wanted & TABLE(FABRIC_PORTS) || whole_phy_tables(poll) & PORT_PHY_TABLES;
}

/* The tables whose slow reads roll between sweeps. Without counters there is no budget, and no sweep to delay. */
static table_set rolling_tables(const struct source_poll *poll)
{
    bool rolls = scope_of(poll) == SCOPE_SUBNET && sweeps_counters(poll) && !poll->thorough;
    return rolls ? (poll->wanted & ~PHY_TABLES) | whole_phy_tables(poll) : 0;
}

static void publish_details(const struct fabric_list *list, struct source_poll *poll)
{
    struct detail_rows rows = { .nodes = section_create(TABLE_NODE_DETAILS, 0),
                                .vls = section_create(TABLE_FABRIC_VLS, 0),
                                .discards = section_create(TABLE_DISCARDS, 0),
                                .since_ns = poll->started_ns,
                                .period_ns = poll->period_ns,
                                .rolling = rolling_tables(poll) };

    LIST_EACH (fabric, list->fabrics)
        topology_rows_add_details(*fabric, &rows);
    store_publish(poll->backend->store, TABLE_NODE_DETAILS, rows.nodes);
    store_publish(poll->backend->store, TABLE_DISCARDS, rows.discards);
    store_publish(poll->backend->store, TABLE_FABRIC_VLS, rows.vls);
}

static void publish(struct fabric_list *list, struct source_poll *poll)
{
    bool whole = scope_of(poll) == SCOPE_SUBNET;
    uint64_t period_ns = poll->period_ns;

    if (!whole || poll->wanted & TABLE(FABRIC_PORTS)) {
        struct section *ports = section_create(whole ? TABLE_FABRIC_PORTS : TABLE_SWITCH_PORTS, list->port_rows);
        LIST_EACH (fabric, list->fabrics)
            topology_rows_add_ports(*fabric, ports, period_ns);
        list->port_rows = ports->count;
        store_publish(poll->backend->store, ports->table, ports);
    }
    if (whole) {
        struct section *nodes = section_create(TABLE_FABRIC_NODES, 0), *dead_ends = section_create(TABLE_DEAD_ENDS, 0);
        LIST_EACH (fabric, list->fabrics) {
            topology_rows_add_nodes(*fabric, nodes, period_ns);
            topology_rows_add_dead_ends(*fabric, dead_ends, period_ns);
        }
        store_publish(poll->backend->store, TABLE_DEAD_ENDS, dead_ends);
        store_publish(poll->backend->store, TABLE_FABRIC_NODES, nodes);
    }
}

static bool discover(struct fabric_list *list, struct fabric *fabric, struct source_poll *poll)
{
    uint64_t finish_ns = poll->finish_ns ? poll->finish_ns : NEVER, slice_ns = PROGRESS_PERIOD;

    if (fabric->discovered)
        return true;
    while (!fabric_discover(fabric, (struct mad_limits){ .return_ns = MIN(poll_now(poll) + slice_ns, finish_ns),
                                                         .cancelled = poll->cancelled })) {
        uint64_t paused_ns = poll_now(poll);
        bool given_up = *poll->cancelled || paused_ns >= finish_ns;
        source_say(&poll->report, SOURCE_STALE, "discovering: %zu nodes so far", fabric->nodes.count);
        /* Publish partial results for the dashboard, or for an export that has timed out. */
        if (given_up || !poll->thorough) {
            poll->started_ns = paused_ns;
            poll_report(poll);
            publish(list, poll);
        }
        if (given_up)
            return false;
        slice_ns = MAX(PROGRESS_PERIOD, 20 * (poll_now(poll) - paused_ns));
    }
    poll->report = (struct source_row){ .status = SOURCE_OK };
    poll->started_ns = poll_now(poll);
    return true;
}

/* Finds the fabric that already covers a local port's subnet, among the first `count`. */
static struct fabric **find_fabric(const struct fabric_list *list, size_t count, const struct local_port *local)
{
    for (struct fabric **fabric = list->fabrics.items; count--; fabric++)
        if (((*fabric)->device == local->device && (*fabric)->local.number == local->status.number) ||
            ((*fabric)->scope == SCOPE_SUBNET && fabric_includes(*fabric, local)))
            return fabric;
    return NULL;
}

static void close_lost_fabrics(struct fabric_list *list, const struct local_ports *locals)
{
    size_t kept = 0;

    LIST_EACH (each, list->fabrics) {
        struct fabric *fabric = *each;
        const struct local_port *local = local_ports_find(locals, fabric->device, fabric->local.number);
        if (local && !find_fabric(list, kept, local)) {
            fabric_set_local(fabric, &local->status);
            list->fabrics.items[kept++] = fabric;
        } else {
            fabric_close(fabric);
        }
    }
    list->fabrics.count = kept;
}

/* Returns false if discovery was cut short. */
static bool open_fabrics(struct fabric_list *list, const struct local_ports *locals, struct source_poll *poll,
                         int *error)
{
    LIST_EACH (local, locals->ports) {
        struct fabric **known = find_fabric(list, list->fabrics.count, local);
        if (local->status.state <= PORT_DOWN)
            continue;
        /* If the local port into a subnet has gone down, switch to another and keep the subnet's name. */
        if (!known || (*known)->local.state <= PORT_DOWN) {
            struct fabric *fabric = fabric_open(local->device, &local->status, scope_of(poll), error);
            if (!fabric)
                continue;
            slow_reads_add(fabric, &mellanox_general_info);
            slow_reads_add(fabric, &port_registers_rolling);
            slow_reads_add(fabric, &switch_vitals_rolling);
            if (known) {
                fabric->name = (*known)->name;
                fabric_close(*known);
            }
            known = known ? known : LIST_PUSH(list->fabrics);
            *known = fabric;
        }
        if (!discover(list, *known, poll))
            return false;
    }
    return true;
}

static bool queue_details(struct fabric *fabric, const struct source_poll *poll)
{
    const struct focus *focus = &poll->demand.focus;
    struct node *focused = focus->node_guid ? topology_find(fabric, focus->node_guid) : NULL;
    bool every = fabric->scope == SCOPE_SUBNET && (poll->wanted & DETAIL_TABLES || poll->demand.fabric_vls);
    table_set complete = fabric->scope == SCOPE_SUBNET && !rolling_tables(poll) ? poll->wanted & ~PHY_TABLES : 0;

    slow_reads_queue_now(fabric, complete, focused, focus->port);
    LIST_EACH (each, fabric->nodes) {
        struct node *node = *each;
        bool is_focused = focused && node == focused;
        for (unsigned number = 1; (every || is_focused) && number <= node->port_count; number++) {
            bool in_focus = is_focused && number == focus->port;
            if (in_focus || (every && poll->demand.fabric_vls))
                sweep_details(fabric, node, number, true);
            if (in_focus || (every && poll->wanted & TABLE(DISCARDS)))
                sweep_details(fabric, node, number, false);
        }
    }
    return every || focused;
}

static bool shows_a_switch(const struct fabric *fabric)
{
    LIST_EACH (node, fabric->nodes)
        if ((*node)->type == NODE_SWITCH && topology_sweeps(fabric, *node))
            return true;
    return node_is_cabled(fabric_self(fabric));
}

static void explain_sa_discovery(const struct fabric *fabric, struct source_poll *poll)
{
    const char *no_smps = access_why_no_smps(&fabric->access), *no_tables = access_why_no_tables(&fabric->access);

    if (no_tables)
        source_say(&poll->report, SOURCE_DENIED, "%s: not permitted: %s, and %s", fabric->name, no_smps, no_tables);
    else if (fabric->sa_failed)
        source_say(&poll->report, SOURCE_UNAVAILABLE, "%s: %s, and the SA does not answer", fabric->name, no_smps);
    else if (!shows_a_switch(fabric))
        source_say(&poll->report, SOURCE_DENIED,
                   "%s: not permitted: %s, and the SA lists %s to this port; a full member can see more", fabric->name,
                   no_smps, fabric->scope == SCOPE_SUBNET ? "no switch" : "no cable");
    else if (!*poll->report.reason)
        source_say(&poll->report, SOURCE_OK, "%s: %s, so cables come from the SA, once a minute", fabric->name,
                   no_smps);
}

/* Denials get their own rows in the sources table, since the rest of the source works. */
static void explain_denials(struct fabric_list *list, const struct source_poll *poll)
{
    const char *name = scope_of(poll) == SCOPE_SUBNET ? "fabric_counters" : "switch_counters";
    table_set ports = scope_of(poll) == SCOPE_SUBNET ? TABLE(FABRIC_PORTS) : TABLE(SWITCH_PORTS);
    bool told = false;

    LIST_EACH (fabric, list->fabrics) {
        const char *reason = node_access_reason(*fabric);
        if (reason)
            poll_note(poll, name, ports, SOURCE_DENIED, "%s: %s", (*fabric)->name, reason);
        told |= reason != NULL;
        if (!mellanox_details_are_permitted(*fabric) &&
            (poll->wanted & TABLE(NODE_DETAILS) || poll->demand.focus.node_guid))
            poll_note(poll, "node_details", TABLE(NODE_DETAILS), SOURCE_DENIED,
                      "%s: not permitted: a fabric with an M_Key usually has a VS_Key too, which rdmatop never uses",
                      (*fabric)->name);
    }
    if (!told && list->reported_denial)
        poll_note(poll, name, ports, SOURCE_OK, "%s", "");
    list->reported_denial = told;
}

static void explain(struct fabric_list *list, struct source_poll *poll)
{
    explain_denials(list, poll);
    LIST_EACH (each, list->fabrics) {
        const struct fabric *fabric = *each;
        if (fabric->uses_sa)
            explain_sa_discovery(fabric, poll);
        else if (fabric->device->listing.planes > 1 && !*poll->report.reason)
            source_say(&poll->report, SOURCE_OK, "%s: plane 1 of %u; the others are not read", fabric->name,
                       fabric->device->listing.planes);
    }
    if (!*poll->report.reason && poll->interval_ns && poll->period_ns > poll->interval_ns)
        source_say(&poll->report, SOURCE_OK, "interval stretched to %.2f s, since a sweep takes %.2f s",
                   to_seconds(poll->period_ns), to_seconds(poll->cost_ns));
}

static void publish_forwarding(const struct fabric_list *list, const struct source_poll *poll)
{
    struct section *rows = section_create(TABLE_FORWARDING, 0);

    LIST_EACH (fabric, list->fabrics)
        forwarding_add_rows(*fabric, rows, poll_now(poll));
    store_publish(poll->backend->store, TABLE_FORWARDING, rows);
}

/* The report is that of the first route that stops, if any does. */
static void publish_routes(struct route_trace *traces, size_t count, const struct source_poll *poll)
{
    struct section *rows = section_create(TABLE_HOPS, 0);
    struct source_row *report = &traces[0].report;

    for (size_t i = 0; i < count; i++) {
        route_trace_add_rows(&traces[i], (uint32_t)i + 1, rows, poll->period_ns);
        report = report->status == SOURCE_OK ? &traces[i].report : report;
    }
    row_stamp(&report->head, poll_now(poll), poll->period_ns);
    backend_report(poll->backend, report);
    store_publish(poll->backend->store, TABLE_HOPS, rows);
}

/* A ticket says how often its cable went down. A change of that count outdates the registers, so it is read first. */
static void read_counters_of_cable(struct fabric *fabric, const struct focus *focus, struct mad_limits limits)
{
    struct node *node = focus->node_guid ? topology_find(fabric, focus->node_guid) : NULL;
    const struct port *port = node && node_has_port(node, focus->port) ? node_port(node, focus->port) : NULL;

    if (!port || !port->peer)
        return;
    sweep_port(fabric, node, focus->port);
    sweep_port(fabric, port->peer, port->peer_port);
    fabric_run(fabric, limits);
}

static void sweep(struct fabric_list *list, struct source_poll *poll)
{
    bool whole = scope_of(poll) == SCOPE_SUBNET, details = false;
    bool counters = sweeps_counters(poll);
    bool is_judged = whole && counters && poll->demand.follow_ups;
    const struct focus *focus = &poll->demand.focus;
    size_t route_count = whole && poll->wanted & TABLE(HOPS) ? MAX(focus->route_count, 1) : 0;
    struct mad_limits limits = { .return_ns = poll->finish_ns,
                                 .skip_stragglers = !poll->thorough,
                                 .cancelled = poll->cancelled };
    struct route_trace *traces = route_count ? allocate(route_count, sizeof(*traces)) : NULL;

    list->phy.whole = whole_phy_tables(poll);
    list->phy.rolling = rolling_tables(poll) & PHY_TABLES;
    for (size_t i = 0; i < route_count; i++)
        route_trace_follow(&traces[i], list->fabrics.items, list->fabrics.count, &focus->routes[i], limits,
                           poll->started_ns);
    if (!counters)
        route_traces_queue_counters(traces, route_count);
    LIST_EACH (fabric, list->fabrics) {
        (*fabric)->siblings = (unsigned)list->fabrics.count - 1;
        fabric_queue_sweep(*fabric, counters);
        known_cables_start_confirming(*fabric);
        if (!counters && poll->demand.only_focus)
            read_counters_of_cable(*fabric, focus, limits);
        if (serves_details(poll)) {
            phy_tables_start_sweep(&list->phy, *fabric, poll);
            details |= queue_details(*fabric, poll);
        }
        fabric_run(*fabric, limits);
        if (is_judged) {
            details |= fabric_queue_follow_ups(*fabric);
            fabric_run(*fabric, limits);
            forwarding_read_routes(*fabric, &poll->demand.routes_among, limits);
        }
    }
    /* Registers come after all counters, so that they do not stretch the time over which those are read. */
    for (size_t i = 0; list->phy.whole && !list->phy.rolling && i < list->fabrics.count; i++) {
        slow_reads_queue_now(list->fabrics.items[i], list->phy.whole, NULL, 0);
        fabric_run(list->fabrics.items[i], limits);
    }
    LIST_EACH (fabric, list->fabrics)
        known_cables_finish_confirming(*fabric, limits);
    poll_set_cost(poll, poll_now(poll) - poll->started_ns);
    if (is_judged)
        publish_forwarding(list, poll);
    if (route_count)
        publish_routes(traces, route_count, poll);
    free(traces);
    publish(list, poll);
    if (details || poll->wanted & DETAIL_TABLES)
        publish_details(list, poll);
    else if (serves_details(poll))
        store_publish(poll->backend->store, TABLE_FABRIC_VLS, NULL);
    bool phy_comes_last = phy_tables_come_last(&list->phy, poll);
    if (serves_details(poll) && !phy_comes_last)
        phy_tables_publish(&list->phy, list->fabrics.items, list->fabrics.count, poll);
    explain(list, poll);
    if (poll->thorough)
        return;
    /* Slow reads and dead nodes get the rest of the period, and must finish before the next sweep. */
    poll_report(poll);
    uint64_t period_ns = poll->period_ns, published_ns = poll_now(poll);
    struct mad_limits rest = { .send_until_ns = poll->started_ns + period_ns - MIN(MAD_TIMEOUT, period_ns / 2),
                               .return_ns = poll->started_ns + period_ns,
                               .cancelled = poll->interrupted };
    /* One subnet's dead nodes can use up that time, so the subnets take turns to be first. */
    list->first++;
    for (size_t i = 0; i < list->fabrics.count; i++) {
        struct fabric *fabric = list->fabrics.items[(list->first + i) % list->fabrics.count];
        slow_reads_roll(fabric, rolling_tables(poll), rest);
        fabric_run(fabric, rest);
    }
    if (phy_comes_last) {
        poll->backend->io->sleep_until(poll->backend->io, MIN(published_ns + READERS_CATCH_UP, rest.send_until_ns));
        phy_tables_publish(&list->phy, list->fabrics.items, list->fabrics.count, poll);
    }
}

static void poll_fabrics(void *state, struct source_poll *poll)
{
    struct fabric_list *list = state;
    struct local_ports locals;
    int error = 0;

    local_ports_list(poll, poll->thorough ? poll->interval_ns / 2 : 2 * SECOND, &locals);
    close_lost_fabrics(list, &locals);
    bool discovered = open_fabrics(list, &locals, poll, &error);
    poll_set_cost(poll, poll_now(poll) - poll->started_ns);
    if (error && !list->fabrics.count)
        source_say(&poll->report, source_status_of(error), "%s", mad_open_advice(error));
    else if (discovered && poll->report.status != SOURCE_DENIED)
        sweep(list, poll);
    local_ports_free(&locals);
}

static void release_fabrics(void *state)
{
    struct fabric_list *list = state;

    LIST_EACH (fabric, list->fabrics)
        fabric_close(*fabric);
    free(list->fabrics.items);
}

static bool route_changed(const struct demand *before, const struct demand *after)
{
    const struct focus *old = &before->focus, *focus = &after->focus;
    return focus->route_count &&
           (focus->routes[0].to != old->routes[0].to || focus->routes[0].from != old->routes[0].from);
}

#define SHARED_MEMBERS \
    .live_share = 0.5, .background_share = 0.5, .resets_when_idle = true, .state_size = sizeof(struct fabric_list), \
    .poll = poll_fabrics, .release = release_fabrics

const struct source fabric_source = {
    "fabric", TABLE(FABRIC_NODES) | TABLE(FABRIC_PORTS) | TABLE(DEAD_ENDS) | TABLE(HOPS) | DETAIL_TABLES | PHY_TABLES,
    .side_tables = TABLE(FORWARDING) | TABLE(FABRIC_VLS), .wants_more = route_changed, SHARED_MEMBERS
};
const struct source switches_source = { "switches", TABLE(SWITCH_PORTS), .side_tables = TABLE(FABRIC_VLS) | PHY_TABLES,
                                        SHARED_MEMBERS };
