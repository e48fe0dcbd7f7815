/* The one pass over the rows of ports and nodes. It updates the graphs, and logs the changes as events. */
#include "analysis/analysis_state.h"
#include "analysis/graph/device_identity.h"

#include <stdlib.h>
#include <string.h>

/* The PortXmitWait tick of every chip since Quantum. Where it is a guess it only ranks ports, and no ratio is shown. */
enum { USUAL_TICK_BYTES = 8 };

static void log_link_change(struct analysis *analysis, const struct graph_port *port, const struct link_change *change)
{
    struct new_event event = { .subject = port_subject(port), .key = cable_key(port) };
    struct event_log *log = &analysis->event_log;
    /* Only one end of a cable reports that it went down or came up. */
    bool is_primary = is_primary_end(port);

    event.reporter = hash_mix(port->node->guid) + port->port;
    if (change->flaps) {
        event.kind = EVENT_LINK_FLAP;
        event.count = change->flaps;
        event_log_add(log, &event, "%s flapped %s between samples", cable_words(port).text,
                      words_count((double)change->flaps, "time").text);
        event.count = 0;
    }
    if (is_primary && (change->went_down || change->came_up)) {
        event.kind = change->went_down ? EVENT_LINK_DOWN : EVENT_LINK_UP;
        event_log_add(log, &event, "%s %s", cable_words(port).text, change->went_down ? "went down" : "came up");
    }
    if (change->was_reset) {
        const struct graph_node *node = port->node;
        event.kind = EVENT_COUNTERS_RESET;
        event.key = node->device ? (uintptr_t)node->device : node->guid;
        event.reporter = node->guid;
        event_log_add(log, &event, "Counters of %s were cleared by someone else, or by a restart",
                      graph_node_label(node));
    }
}

static void update_traffic(struct graph_port *port, bool fresh)
{
    const struct link *link = port->link;
    const struct counter *wait = &link->counters[XMIT_WAIT], *sent = &link->counters[TX_BYTES];
    float per_link_byte = link->rate_bps ? 8 / (float)link->rate_bps : 0;

    port->load = fresh && sent->has_rate ? (float)counter_rate(sent) * per_link_byte : 0;
    port->stall = 0;
    if (fresh && link->stall_basis && link->stall_basis != STALL_IMPLAUSIBLE) {
        port->wait_basis = WAIT_SCALED;
        port->stall = link->stall_ratio;
    } else if (fresh && wait->has_rate && link->rate_bps) {
        port->wait_basis = WAIT_UNSCALED;
        port->stall = wait->raw_per_s * USUAL_TICK_BYTES * per_link_byte;
    } else {
        port->wait_basis = wait->saturated ? WAIT_SATURATED : WAIT_UNREAD;
    }
}

static void update_mode(struct graph *graph, struct graph_port *port)
{
    const struct link *link = port->link;
    struct link_mode mode = { .mtu = link->mtu,
                              .state = link->state,
                              .lanes = link->lanes,
                              .speed = link->speed,
                              .enabled_lanes = link->enabled_lanes,
                              .enabled_speed = link->enabled_speed,
                              .supported_speed = link->supported_speed,
                              .has_rate = link->rate_bps != 0 };

    if (memcmp(&mode, &port->mode, sizeof(mode)) != 0) {
        port->mode = mode;
        graph->topology_changed = true;
    }
}

/*
 * An average over minutes would hide congestion that has just begun, so all the wait since the last sample is taken to
 * have come in the last 10 s. With a quarter of the threshold, that finds any congestion that has lasted 2.5 s.
 */
static bool may_be_congested(const struct analysis *analysis, const struct graph_port *port,
                             const struct link_change *change)
{
    const double share_of_threshold = 0.25;
    uint64_t span_ns = CLAMP(change->gap_ns, 1, 10 * SECOND);
    struct link link = { .rate_bps = port->link->rate_bps, .lanes = port->link->lanes };
    struct counter *wait = &link.counters[XMIT_WAIT];

    *wait = (struct counter){ .has_rate = true, .raw_per_s = (float)((double)change->waited / to_seconds(span_ns)) };
    link_derive_stall(&link, wait_tick_of_device(port->node->device_id));
    if (link.stall_basis)
        return link.stall_ratio >= share_of_threshold * thresholds_get(analysis->thresholds, THRESHOLD_STALL);
    return wait->raw_per_s >= thresholds_get(analysis->thresholds, THRESHOLD_WAIT_FLOOR);
}

/* An average since the last run would hide a storm that has just begun. */
static bool was_paused_or_lost_packets(const struct port_row *port)
{
    return port->pause_sent_ratio > 0 || (port->link.stall_basis == STALL_PAUSE && port->link.stall_ratio > 0) ||
           counter_moving(&port->PORT_MORE(PAUSE_FRAMES)) || counter_moving(&port->PORT_MORE(RETRANSMITS)) ||
           counter_moving(&port->PORT_MORE(UNRESPONSIVE_PEERS));
}

static bool needs_rates(const struct analysis *analysis, const struct graph_port *port,
                        const struct link_change *change)
{
    /* Only its traffic shows that an old kernel wrongly calls a port SDR. */
    if (port_is_local(port))
        return !change->is_steady || port->link->speed == SPEED_SDR ||
               (analysis->has_fabric && local_row(port) && was_paused_or_lost_packets(local_row(port)));
    /* It takes two sweeps to tell why a node is silent. */
    return !change->is_steady || (port->link->state != PORT_DOWN && contact_is_lost(port->node->contact)) ||
           (change->waited && may_be_congested(analysis, port, change));
}

static void update_port(struct analysis *analysis, struct graph *graph, struct graph_port *port,
                        struct link_sample *sample)
{
    const struct counter *counters = port->link->counters;
    /* The source's `reset` flag stays set while the same section is repeated, so only its first sample counts. */
    bool cleared = (counters[TX_BYTES].reset || counters[XMIT_WAIT].reset) && !port->was_cleared;

    sample->link = port->link;
    struct link_change change = link_history_advance(&port->history, sample);
    analysis->needs_rates = analysis->needs_rates || needs_rates(analysis, port, &change);
    change.was_reset |= cleared;
    port->was_cleared = counters[TX_BYTES].reset || counters[XMIT_WAIT].reset;
    if (change.went_down || change.came_up || change.flaps || change.was_reset)
        log_link_change(analysis, port, &change);
    update_mode(graph, port);
    port->saturated = port->is_congestion_root = false;
    for (enum link_counter which = 0; which <= BUFFER_OVERRUNS; which++)
        port->saturated |= counters[which].saturated;
    if (port->history.faults || port->saturated || port->mode.state != PORT_ACTIVE)
        *LIST_PUSH(analysis->suspect_ports) = port;
}

enum function_status function_status_of(const struct analysis *analysis, const struct graph_node *node)
{
    SECTION_EACH (const struct pci_function_row, function, INPUT(analysis, PCI_FUNCTIONS))
        /* --device excludes a card with no driver only because it has no name. Here its name is still known. */
        if (function->pci_address == node->identity.pci_address)
            return function->status == FUNCTION_EXCLUDED && !function->driver ? 0 : function->status;
    return 0;
}

/* A port with no row has vanished, unless this sample did not cover its device or subnet. */
static bool has_vanished(const struct analysis *analysis, const struct graph_port *port,
                         const struct map *subnets_in_view)
{
    const struct graph_node *node = port->node;

    if (!port_is_local(port))
        return map_get(subnets_in_view, (uintptr_t)node->subnet) != MAP_MISSING;
    return INPUT(analysis, DEVICES) && !node->card && !node->identity.is_left_out && port->history.state &&
           (node->identity.pci_address || node->identity.guid) &&
           function_status_of(analysis, node) < FUNCTION_ELSEWHERE;
}

static uint64_t rates_span_ns(const struct analysis *analysis, const char *source_name)
{
    const struct source_row *source = source_named(analysis->snapshot, source_name);
    return source && source->period_seconds > 0 ? (uint64_t)(MIN(source->period_seconds, 1e6) * (double)SECOND)
                                                : analysis->interval_ns;
}

static void update_ports(struct analysis *analysis, struct graph *graph, const struct section *rows)
{
    bool is_host = rows->table == TABLE_PORTS;
    struct link_sample sample = { .wall_ns = analysis->snapshot->wall_ns,
                                  .interval_ns = rates_span_ns(analysis, is_host ? "ports" : "fabric") };
    struct map subnets_in_view = { 0 };

    for (size_t i = 0; graph->port_count > rows->count && i < graph->node_count; i++)
        if (graph->nodes[i].has_rows)
            map_put(&subnets_in_view, (uintptr_t)graph->nodes[i].subnet, 0);
    for (size_t i = 0; i < graph->port_count; i++) {
        struct graph_port *port = &graph->ports[i];
        const void *row = i < rows->count ? section_row(rows, i) : NULL;
        sample.local = is_host ? row : NULL;
        if (row)
            port->link = is_host ? &sample.local->link : &((const struct fabric_port_row *)row)->link;
        if (sample.local)
            port->role = (uint8_t)port_role_in(analysis->snapshot, row);
        port->is_checked =
            row ? !is_host || port_is_counted(analysis->snapshot, row) : has_vanished(analysis, port, &subnets_in_view);
        if (!port->is_checked)
            continue;
        update_port(analysis, graph, port, &sample);
        update_traffic(port, row && is_fresh(analysis, row));
        if (!is_host && port->stall > 0 && port->peer)
            *LIST_PUSH(analysis->waiting) = port;
    }
    map_clear(&subnets_in_view);
}

static void log_contact_change(struct analysis *analysis, const struct graph_node *node, enum node_contact contact,
                               bool is_first_sweep)
{
    struct new_event event = { .subject = node_subject(node) };
    bool answers = contact == NODE_ANSWERING;

    if (is_first_sweep || node->is_aggregation_node || answers == (node->contact == NODE_ANSWERING))
        return;
    event.kind = !answers ? EVENT_NODE_LOST : node->contact ? EVENT_NODE_BACK : EVENT_NODE_ADDED;
    event_log_add(&analysis->event_log, &event, "%s %s", graph_node_label(node),
                  !answers        ? "stopped answering"
                  : node->contact ? "answers again"
                                  : "joined the fabric");
}

static void update_nodes(struct analysis *analysis, bool is_first_sweep)
{
    struct graph *fabric = &analysis->fabric;
    size_t next = 0;

    SECTION_EACH (const struct node_row, row, INPUT(analysis, FABRIC_NODES)) {
        bool in_order = next < fabric->node_count && fabric->nodes[next].guid == row->guid;
        struct graph_node *node = in_order ? &fabric->nodes[next++] : graph_find_node(fabric, row->guid);
        if (!node)
            continue;
        enum node_contact contact = contact_is_lost(row->contact) ? row->contact : NODE_ANSWERING;
        fabric->topology_changed |= node->tier != (uint8_t)row->tier;
        node->name_shared = row->name_shared;
        node->device_id = (uint16_t)row->device_id;
        node->tier = (uint8_t)row->tier;
        node->is_sweep_origin = row->local;
        log_contact_change(analysis, node, contact, is_first_sweep);
        node->contact = (uint8_t)contact;
    }
    for (EACH_NODE(node, fabric)) {
        if (!node->has_rows)
            log_contact_change(analysis, node, NODE_CUT_OFF, is_first_sweep);
        if (!node->has_rows || !INPUT(analysis, FABRIC_NODES))
            node->contact = node->has_rows ? NODE_ANSWERING : NODE_CUT_OFF;
    }
    SECTION_EACH (const struct device_row, device, INPUT(analysis, DEVICES)) {
        struct graph_node *node = graph_find_node(fabric, device->guid);
        if (node)
            node->device = device->name;
    }
}

static void follow_devices(struct analysis *analysis)
{
    const struct section *devices = INPUT(analysis, DEVICES);
    uint64_t hash = 1;

    SECTION_EACH (const struct device_row, device, devices)
        hash = hash_mix(hash_mix(hash + (uintptr_t)device->name) + (uintptr_t)device->pci_address) + device->guid;
    if (devices && hash != analysis->followed_devices) {
        graph_follow_devices(&analysis->host, devices);
        analysis->followed_devices = hash;
    }
}

static void update_local_devices(struct analysis *analysis)
{
    for (EACH_NODE(node, &analysis->host))
        node->card = NULL;
    SECTION_EACH (const struct device_row, device, INPUT(analysis, DEVICES)) {
        struct graph_node *node = graph_find_device(&analysis->host, device->name);
        if (node)
            node->card = device;
        /* A device that hangs before it is described has no ports, and no GUID in its row. */
        if (node && node->has_rows)
            node->identity = (struct card_identity){ .pci_address = device->pci_address,
                                                     .guid = device->guid,
                                                     .protocol = device->protocol };
    }
}

static void clear_history(struct graph_port *port)
{
    free(port->history.faults);
    port->history = (struct link_history){ .is_forgotten = true };
}

static bool matches_a_port(const struct graph *graph, const char *pattern)
{
    for (EACH_PORT(port, graph)) {
        struct subject subject = port_subject(port);
        if (subject_matches(&subject, pattern))
            return true;
    }
    return false;
}

static void forget_links(struct graph *graph, const struct forget_request *request)
{
    /* A vanished card matches its former name only while no other device has that name. */
    bool is_taken = matches_a_port(graph, request->pattern);

    for (EACH_PORT(port, graph)) {
        const struct card_identity *card = &port->node->identity;
        struct subject subject = port_subject(port);
        struct subject aliases = { .device = is_taken ? NULL : card->former_name,
                                   .node = card->pci_address,
                                   .guid = card->guid,
                                   .port = port->port };
        if (!subject_matches(&subject, request->pattern) && !subject_matches(&aliases, request->pattern))
            continue;
        *request->matched = true;
        clear_history(port);
        if (port->peer)
            clear_history(port->peer);
    }
}

void graph_update(struct analysis *analysis)
{
    const struct section *local_rows = INPUT(analysis, PORTS), *fabric_rows = INPUT(analysis, FABRIC_PORTS);

    analysis->suspect_ports.count = analysis->waiting.count = 0;
    analysis->needs_rates = false;
    analysis->has_host = local_rows;
    analysis->has_fabric = section_count(fabric_rows) && !fabric_is_partial(analysis->snapshot);
    if (analysis->has_host) {
        follow_devices(analysis);
        graph_align(&analysis->host, local_rows);
        update_local_devices(analysis);
    }
    if (analysis->has_fabric) {
        bool is_first_sweep = !analysis->fabric.row_count;
        graph_align(&analysis->fabric, fabric_rows);
        update_nodes(analysis, is_first_sweep);
    }
    LIST_EACH (request, analysis->forget_requests) {
        forget_links(&analysis->host, request);
        forget_links(&analysis->fabric, request);
    }
    analysis->forget_requests.count = 0;
    if (analysis->has_host)
        update_ports(analysis, &analysis->host, local_rows);
    if (analysis->has_fabric)
        update_ports(analysis, &analysis->fabric, fabric_rows);
}
