/* What the fabric tells of each cable between the two ends. */
#include "analysis/why/diagnosis.h"
#include "model/route_rows.h"

#include <string.h>

static bool is_on_cable(const struct subject *subject, const struct fabric_port_row *end)
{
    return (subject->guid == end->guid && subject->port == end->port) ||
           (subject->guid == end->peer_guid && subject->port == end->peer_port);
}

static bool waits_behind(const struct snapshot *sweep, const struct finding_row *root,
                         const struct fabric_port_row *end)
{
    SECTION_EACH (const struct congestion_row, row, sweep->sections[TABLE_CONGESTION])
        if (row->guid == end->guid && row->port == end->port)
            return row->root_guid == root->subject.guid && row->root_port == root->subject.port;
    return false;
}

static bool concerns(const struct snapshot *sweep, const struct finding_row *finding, const struct fabric_port_row *end)
{
    const struct subject *subject = &finding->subject;

    if (finding->kind == FINDING_CONGESTION_ROOT)
        return waits_behind(sweep, finding, end);
    return subject->guid &&
           (subject->port ? is_on_cable(subject, end) : subject->guid == end->guid || subject->guid == end->peer_guid);
}

/* The host's own row for a port of the fabric, if that host was read. */
static const struct port_row *host_port_at(const struct snapshot *host, const struct fabric_port_row *end)
{
    SECTION_EACH (const struct port_row, port, host && end && end->type == NODE_CA ? host->sections[TABLE_PORTS] : NULL)
        if (port->guid == (end->port_guid ? end->port_guid : end->guid) && port->port == end->port)
            return port;
    return NULL;
}

/* A cable is also its host's port, so a finding about either keeps both from being ruled out. */
static bool check_host_port(struct diagnosis *diagnosis, const struct fabric_port_row *end, bool cable_has_fault)
{
    bool has_leads = false;

    for (size_t i = 0; i < ARRAY_LEN(diagnosis->ends); i++) {
        const struct snapshot *host = diagnosis->ends[i].snapshot;
        const struct port_row *port = host_port_at(host, end);
        if (port && cable_has_fault)
            *LIST_PUSH(diagnosis->ports_on_bad_cables) = port;
        has_leads |= port && diagnosis_check_port_findings(diagnosis, host, port);
    }
    return has_leads;
}

/* Looks at the cable from the end that sends. Each of its ends sends on one of the two routes, or on neither. */
static bool check_cable(struct diagnosis *diagnosis, const struct fabric_port_row *end)
{
    const struct snapshot *sweep = diagnosis->hosts;
    const struct fabric_port_row *ends[] = { end, fabric_port_find(sweep->sections[TABLE_FABRIC_PORTS], end->peer_guid,
                                                                   end->peer_port) };
    bool has_leads = false, has_fault = false;

    SECTION_EACH (const struct finding_row, finding, sweep->sections[TABLE_FINDINGS]) {
        if (!concerns(sweep, finding, end) || !diagnosis_add_finding(diagnosis, finding, NULL))
            continue;
        has_leads = true;
        has_fault |= finding->kind != FINDING_CONGESTION_ROOT && finding->kind != FINDING_PORT_STALLED;
    }
    for (size_t i = 0; i < ARRAY_LEN(ends) && ends[i] && !has_fault; i++) {
        const struct fabric_port_row *port = ends[i];
        struct subject subject = { .subnet = port->subnet,
                                   .node = port->node,
                                   .guid = port->guid,
                                   .port = port->port,
                                   .peer_node = port->peer_node,
                                   .peer_port = port->peer_port };
        struct words name = words_of("%s/%u", node_label(port->node, port->guid, port->name_shared), port->port);
        /* What the far end drops is on its way elsewhere. */
        struct link link = port->link;
        link.counters[XMIT_DISCARDS] = i ? (struct counter){ 0 } : link.counters[XMIT_DISCARDS];
        if (!i && !has_leads && link.stall_basis &&
            link.stall_ratio >= thresholds_get(diagnosis->thresholds, THRESHOLD_STALL))
            has_leads = diagnosis_add(diagnosis, RESULT_LEAD, WEIGHT_HINT, subject, "%s waits %s of the time.",
                                      name.text, words_amount(link.stall_ratio, UNIT_RATIO).text);
        has_leads |= diagnosis_check_counters(diagnosis, &link, subject, name.text);
    }
    for (size_t i = 0; i < ARRAY_LEN(ends); i++)
        has_leads |= check_host_port(diagnosis, ends[i], has_fault);
    return has_leads;
}

struct cable_tally {
    unsigned all, clean, unread;
};

static void tally_cable(struct diagnosis *diagnosis, const struct fabric_port_row *end, struct cable_tally *tally)
{
    tally->all++;
    if (end && check_cable(diagnosis, end))
        return;
    if (end && link_errors(&end->link).known && !row_is_stale(end, &diagnosis->hosts->at))
        tally->clean++;
    else
        tally->unread++;
}

/* `position` counts the routes out and then those back. */
static void examine_rail_of_route(struct diagnosis *diagnosis, uint32_t position)
{
    diagnosis->possible_rail = diagnosis->routes_out > 1 ? 1 + position % diagnosis->routes_out : 0;
}

static bool is_whole(const struct section *hops, uint32_t number, const struct route_ends *route,
                     const struct hop_row **last)
{
    *last = NULL;
    SECTION_EACH (const struct hop_row, hop, hops)
        *last = hop->route == number ? hop : *last;
    return *last ? (*last)->peer_guid == route->to && (*last)->link.state > PORT_DOWN : route->from == route->to;
}

static void check_wholeness(struct diagnosis *diagnosis, const struct focus *focus, const struct snapshot *traced)
{
    const struct source_row *report = source_named(traced, "route");
    const struct hop_row *last;

    for (uint32_t i = 0; i < focus->route_count; i++) {
        if (is_whole(traced->sections[TABLE_HOPS], i + 1, &focus->routes[i], &last))
            continue;
        /* The report is about the first route that stops. */
        const char *reason = report && report->status != SOURCE_OK ? report->reason : "it could not be followed";
        if (!report || report->status != SOURCE_UNAVAILABLE || strstr(reason, "cannot read")) {
            DIAGNOSIS_SAY(diagnosis, UNSEEN, "The rest of the route: %s.", reason);
            return;
        }
        struct subject subject = { 0 };
        examine_rail_of_route(diagnosis, i);
        if (last)
            subject = last->link.state > PORT_DOWN
                          ? (struct subject){ .node = last->peer_node, .guid = last->peer_guid }
                          : (struct subject){ .node = last->node, .guid = last->guid, .port = last->port };
        FORMAT(diagnosis_add(diagnosis, RESULT_LEAD, WEIGHT_BROKEN, subject, "The route %s is broken: %s.",
                             i < diagnosis->routes_out ? "to the peer" : "back from the peer", reason)
                   ->advice,
               "Repair that link. If the fabric has another path, check that a subnet manager is running to use it.");
        return;
    }
    DIAGNOSIS_SAY(diagnosis, RULED_OUT, "The routing: the forwarding tables lead there and back.");
}

/* Without the other end there is no route, but an end's own cable is on every route that it has. */
static void check_own_cables(struct diagnosis *diagnosis, const struct connection_end *end, struct cable_tally *tally)
{
    LIST_EACH (each, end->nodes) {
        diagnosis->possible_rail = end->nodes.count > 1 ? each->node->guid : 0;
        SECTION_EACH (const struct fabric_port_row, port, diagnosis->hosts->sections[TABLE_FABRIC_PORTS])
            if (port->guid == each->node->guid || port->peer_guid == each->node->guid)
                tally_cable(diagnosis, port, tally);
    }
}

bool has_fabric_port(const struct snapshot *host)
{
    SECTION_EACH (const struct port_row, port, host->sections[TABLE_PORTS])
        if (port->protocol <= PROTOCOL_OPA)
            return true;
    return false;
}

void diagnosis_check_routes(struct diagnosis *diagnosis, const struct focus *focus, const struct snapshot *traced)
{
    const struct snapshot *sweep = diagnosis->hosts;
    const struct source_row *fabric = source_named(sweep, "fabric");
    const struct connection_end *peer = &diagnosis->ends[1];
    struct cable_tally tally = { 0 };

    if (!section_count(sweep->sections[TABLE_FABRIC_PORTS])) {
        if (has_fabric_port(sweep))
            DIAGNOSIS_SAY(diagnosis, UNSEEN, "The switches and their cables: %s.",
                          fabric && *fabric->reason ? fabric->reason : "the fabric could not be read");
        return;
    }
    if (diagnosis->routes_out > 1)
        DIAGNOSIS_SAY(diagnosis, NOTE,
                      "The text does not tell the rail, so %u were examined. Congestion on one of them is only a lead.",
                      diagnosis->routes_out);
    if (focus->route_count) {
        check_wholeness(diagnosis, focus, traced);
        DIAGNOSIS_SAY(diagnosis, UNSEEN, "Other paths that adaptive routing may have used.");
    } else {
        check_own_cables(diagnosis, &diagnosis->ends[0], &tally);
        check_own_cables(diagnosis, peer, &tally);
    }
    if (peer->host && !peer->nodes.count && diagnosis->ends[0].nodes.count)
        FORMAT(
            diagnosis_add(diagnosis, RESULT_LEAD, WEIGHT_HINT, (struct subject){ .host = peer->host },
                          "No adapter in the fabric is named %s. That host is down, or its adapters have other names.",
                          peer->host)
                ->advice,
            "Check that the host is up. rdmatop --fabric --tables fabric_nodes lists the names.");
    SECTION_EACH (const struct hop_row, hop, traced->sections[TABLE_HOPS]) {
        examine_rail_of_route(diagnosis, hop->route - 1);
        tally_cable(diagnosis, fabric_port_find(sweep->sections[TABLE_FABRIC_PORTS], hop->guid, hop->port), &tally);
    }
    diagnosis->possible_rail = 0;
    if (tally.clean)
        DIAGNOSIS_SAY(diagnosis, RULED_OUT, "%u of the %s %s. There is no finding, congestion, error or discard on %s.",
                      tally.clean, words_count(tally.all, "hop").text,
                      focus->route_count ? "to the peer and back" : "between an end and its switch",
                      tally.clean == 1 ? "it" : "them");
    if (tally.unread)
        DIAGNOSIS_SAY(diagnosis, UNSEEN, "The counters of %s.", words_count(tally.unread, "hop").text);
}
