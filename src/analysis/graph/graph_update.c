/* The one pass over the rows of ports and nodes: it brings the graphs up to date, and notes what has changed. */
#include "analysis/graph/device_identity.h"
#include "analysis/rules/rules.h"

#include <stdlib.h>
#include <string.h>

/* Of every chip since Quantum. Where the tick is unknown it only ranks ports, and no ratio is shown. */
enum { COMMONEST_TICK_BYTES = 8 };

static void note_change(struct analysis *analysis, const struct end *end, const struct change *change)
{
    struct happening happening = { .subject = end_subject(end), .key = end_cable_key(end) };
    struct event_log *event_log = &analysis->event_log;
    /* This host's own view of its cable, and the leading end in the fabric, speak for both ends. */
    bool speaks = end_leads(end);

    happening.witness = hash_mix(end->vertex->guid) + end->port;
    if (change->flaps) {
        happening.kind = EVENT_LINK_FLAP;
        happening.count = change->flaps;
        event_log_add(event_log, &happening, "%s flapped %s between samples", cable_words(end).text,
                      words_count((double)change->flaps, "time").text);
        happening.count = 0;
    }
    if (speaks && (change->went_down || change->came_up)) {
        happening.kind = change->went_down ? EVENT_LINK_DOWN : EVENT_LINK_UP;
        event_log_add(event_log, &happening, "%s %s", cable_words(end).text,
                      change->went_down ? "went down" : "came up");
    }
    if (change->was_reset) {
        const struct vertex *vertex = end->vertex;
        happening.kind = EVENT_COUNTERS_RESET;
        happening.key = vertex->device ? (uintptr_t)vertex->device : vertex->guid;
        happening.witness = vertex->guid;
        event_log_add(event_log, &happening, "Counters of %s were cleared by someone else, or by a restart",
                      vertex_label(vertex));
    }
}

static void take_traffic(struct end *end, bool fresh)
{
    const struct link *link = end->link;
    const struct counter *wait = &link->counters[XMIT_WAIT], *sent = &link->counters[TX_BYTES];
    float per_link_byte = link->rate_bps ? 8 / (float)link->rate_bps : 0;

    end->load = fresh && sent->has_rate ? (float)counter_rate(sent) * per_link_byte : 0;
    end->stall = 0;
    if (fresh && link->stall_basis && link->stall_basis != STALL_IMPLAUSIBLE) {
        end->wait_basis = WAIT_SCALED;
        end->stall = link->stall_ratio;
    } else if (fresh && wait->has_rate && link->rate_bps) {
        end->wait_basis = WAIT_UNSCALED;
        end->stall = wait->raw_per_s * COMMONEST_TICK_BYTES * per_link_byte;
    } else {
        end->wait_basis = wait->saturated ? WAIT_SATURATED : WAIT_UNREAD;
    }
}

static void take_form(struct graph *graph, struct end *end)
{
    const struct link *link = end->link;
    struct form form = { link->mtu,           link->state,         link->lanes,           link->speed,
                         link->enabled_lanes, link->enabled_speed, link->supported_speed, link->rate_bps != 0 };

    if (memcmp(&form, &end->form, sizeof(form)) != 0) {
        end->form = form;
        graph->reshaped = true;
    }
}

static void survey_end(struct analysis *analysis, struct graph *graph, struct end *end, struct sighting *sighting)
{
    const struct counter *counters = end->link->counters;
    /* A source's flag stays up for as long as we are shown the same section. */
    bool cleared = (counters[TX_BYTES].reset || counters[XMIT_WAIT].reset) && !end->was_cleared;

    sighting->link = end->link;
    struct change change = link_history_advance(&end->history, sighting);
    change.was_reset |= cleared;
    end->was_cleared = counters[TX_BYTES].reset || counters[XMIT_WAIT].reset;
    if (change.went_down || change.came_up || change.flaps || change.was_reset)
        note_change(analysis, end, &change);
    take_form(graph, end);
    end->saturated = end->is_root = false;
    for (enum link_counter which = 0; which <= BUFFER_OVERRUNS; which++)
        end->saturated |= counters[which].saturated;
    if (end->history.troubles || end->saturated || end->form.state != PORT_ACTIVE)
        *LIST_PUSH(analysis->notable) = end;
}

/* A port without a row has vanished, unless this sample did not look where it is. */
static bool has_vanished(const struct analysis *analysis, const struct end *end, const struct map *subnets_in_view)
{
    const struct vertex *vertex = end->vertex;

    if (!end_is_ours(end))
        return map_get(subnets_in_view, (uintptr_t)vertex->subnet) != MAP_MISSING;
    return INPUT(analysis, DEVICES) && !vertex->card && !vertex->identity.is_left_out && end->history.state &&
           (vertex->identity.pci_address || vertex->identity.guid) &&
           function_status_of(analysis, vertex) < FUNCTION_ELSEWHERE;
}

static uint64_t rates_span_ns(const struct analysis *analysis, const char *source_name)
{
    const struct source_row *source = source_named(analysis->snapshot, source_name);
    return source && source->period_seconds > 0 ? (uint64_t)(MIN(source->period_seconds, 1e6) * (double)SECOND)
                                                : analysis->interval_ns;
}

static void survey_ends(struct analysis *analysis, struct graph *graph, const struct section *rows)
{
    bool is_host = rows->table == TABLE_PORTS;
    struct sighting sighting = { .wall_ns = analysis->snapshot->wall_ns,
                                 .interval_ns = rates_span_ns(analysis, is_host ? "ports" : "fabric") };
    struct map subnets_in_view = { 0 };

    for (size_t i = 0; graph->end_count > rows->count && i < graph->vertex_count; i++)
        if (graph->vertices[i].has_rows)
            map_put(&subnets_in_view, (uintptr_t)graph->vertices[i].subnet, 0);
    for (size_t i = 0; i < graph->end_count; i++) {
        struct end *end = &graph->ends[i];
        const void *row = i < rows->count ? section_row(rows, i) : NULL;
        sighting.local = is_host ? row : NULL;
        if (row)
            end->link = is_host ? &sighting.local->link : &((const struct fabric_port_row *)row)->link;
        if (sighting.local)
            end->role = (uint8_t)port_role_in(analysis->snapshot, row);
        end->is_judged =
            row ? !is_host || port_is_counted(analysis->snapshot, row) : has_vanished(analysis, end, &subnets_in_view);
        if (!end->is_judged)
            continue;
        survey_end(analysis, graph, end, &sighting);
        take_traffic(end, row && is_fresh(analysis, row));
        if (!is_host && end->stall > 0 && end->peer)
            *LIST_PUSH(analysis->waiting) = end;
    }
    map_clear(&subnets_in_view);
}

static void note_contact(struct analysis *analysis, const struct vertex *vertex, enum node_contact contact,
                         bool is_first_sight)
{
    struct happening happening = { .subject = vertex_subject(vertex) };
    bool answers = contact == NODE_ANSWERING;

    if (is_first_sight || vertex->is_service || answers == (vertex->contact == NODE_ANSWERING))
        return;
    happening.kind = !answers ? EVENT_NODE_LOST : vertex->contact ? EVENT_NODE_BACK : EVENT_NODE_ADDED;
    event_log_add(&analysis->event_log, &happening, "%s %s", vertex_label(vertex),
                  !answers          ? "stopped answering"
                  : vertex->contact ? "answers again"
                                    : "joined the fabric");
}

static void survey_nodes(struct analysis *analysis, bool is_first_sight)
{
    struct graph *fabric = &analysis->fabric;
    size_t next = 0;

    SECTION_EACH (const struct node_row, row, INPUT(analysis, FABRIC_NODES)) {
        bool in_order = next < fabric->vertex_count && fabric->vertices[next].guid == row->guid;
        struct vertex *vertex = in_order ? &fabric->vertices[next++] : graph_vertex(fabric, row->guid);
        if (!vertex)
            continue;
        enum node_contact contact = contact_is_lost(row->contact) ? row->contact : NODE_ANSWERING;
        fabric->reshaped |= vertex->tier != (uint8_t)row->tier;
        vertex->name_shared = row->name_shared;
        vertex->device_id = (uint16_t)row->device_id;
        vertex->tier = (uint8_t)row->tier;
        vertex->is_way_in = row->local;
        note_contact(analysis, vertex, contact, is_first_sight);
        vertex->contact = (uint8_t)contact;
    }
    for (EACH_VERTEX(vertex, fabric)) {
        if (!vertex->has_rows)
            note_contact(analysis, vertex, NODE_CUT_OFF, is_first_sight);
        if (!vertex->has_rows || !INPUT(analysis, FABRIC_NODES))
            vertex->contact = vertex->has_rows ? NODE_ANSWERING : NODE_CUT_OFF;
    }
    SECTION_EACH (const struct device_row, device, INPUT(analysis, DEVICES)) {
        struct vertex *vertex = graph_vertex(fabric, device->guid);
        if (vertex)
            vertex->device = device->name;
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

static void survey_cards(struct analysis *analysis)
{
    for (EACH_VERTEX(vertex, &analysis->host))
        vertex->card = NULL;
    SECTION_EACH (const struct device_row, device, INPUT(analysis, DEVICES)) {
        struct vertex *vertex = graph_device(&analysis->host, device->name);
        if (vertex)
            vertex->card = device;
        /* A device that hangs before it is described has no ports, and no GUID in its row. */
        if (vertex && vertex->has_rows)
            vertex->identity = (struct card_identity){ .pci_address = device->pci_address,
                                                       .guid = device->guid,
                                                       .protocol = device->protocol };
    }
}

static void retire(struct end *end)
{
    free(end->history.troubles);
    end->history = (struct link_history){ .is_retired = true };
}

static bool names_an_end(const struct graph *graph, const char *pattern)
{
    for (EACH_END(end, graph)) {
        struct subject subject = end_subject(end);
        if (subject_matches(&subject, pattern))
            return true;
    }
    return false;
}

static void forget_links(struct graph *graph, const struct forgetting *forgetting)
{
    /* A vanished card answers to its former name only while no other has it. */
    bool is_taken = names_an_end(graph, forgetting->pattern);

    for (EACH_END(end, graph)) {
        const struct card_identity *card = &end->vertex->identity;
        struct subject subject = end_subject(end);
        struct subject aliases = { .device = is_taken ? NULL : card->former_name,
                                   .node = card->pci_address,
                                   .guid = card->guid,
                                   .port = end->port };
        if (!subject_matches(&subject, forgetting->pattern) && !subject_matches(&aliases, forgetting->pattern))
            continue;
        *forgetting->matched = true;
        retire(end);
        if (end->peer)
            retire(end->peer);
    }
}

void graph_update(struct analysis *analysis)
{
    const struct section *ports = INPUT(analysis, PORTS), *fabric_ports = INPUT(analysis, FABRIC_PORTS);

    analysis->notable.count = analysis->waiting.count = 0;
    analysis->has_host = ports;
    analysis->has_fabric = section_count(fabric_ports) && !fabric_is_partial(analysis->snapshot);
    if (analysis->has_host) {
        follow_devices(analysis);
        graph_align(&analysis->host, ports);
        survey_cards(analysis);
    }
    if (analysis->has_fabric) {
        bool is_first_sight = !analysis->fabric.row_count;
        graph_align(&analysis->fabric, fabric_ports);
        survey_nodes(analysis, is_first_sight);
    }
    LIST_EACH (forgetting, analysis->forgettings) {
        forget_links(&analysis->host, forgetting);
        forget_links(&analysis->fabric, forgetting);
    }
    analysis->forgettings.count = 0;
    if (analysis->has_host)
        survey_ends(analysis, &analysis->host, ports);
    if (analysis->has_fabric)
        survey_ends(analysis, &analysis->fabric, fabric_ports);
}
