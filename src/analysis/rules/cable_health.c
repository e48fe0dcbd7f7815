/* Rules for the physical layer: one finding for each bad cable, the reasons for flaps, and switches' hardware. */
#include "analysis/cables/cable_diagnosis.h"
#include "analysis/rules/rules.h"

#include <stdlib.h>
#include <string.h>

struct cable_pass {
    struct analysis *analysis;
    const struct phy_row **fabric_ends; /* for each port of the fabric's graph; NULL if there is no such table */
    struct like_links like_links;
    struct map reported; /* the cables that have been looked at as this host's own */
};

static const struct phy_row *fresh_or_null(const struct analysis *analysis, const struct phy_row *row)
{
    return row && is_fresh(analysis, row) ? row : NULL;
}

static const struct phy_row *fabric_end(const struct cable_pass *pass, const struct graph_port *port)
{
    return port && pass->fabric_ends ? pass->fabric_ends[port - pass->analysis->fabric.ports] : NULL;
}

/* `port` is the end whose history tells of flaps, and `key` names the receiver from run to run. */
static struct cable_end end_of(struct cable_pass *pass, const struct phy_row *row, const struct graph_port *port,
                               uint64_t key)
{
    const struct snapshot *snapshot = pass->analysis->snapshot;
    const struct link_history *history = &port->history;
    struct cable_end end = { .row = row, .name_shared = port->node->name_shared };

    if (!row ||
        !(row->raw_errors.known || row->effective_errors.known || row->symbol_errors.known || row->raw_ber.value > 0))
        return end;
    uint64_t read_ns =
        snapshot->wall_ns - MIN(snapshot->at.now_ns - MIN(row->head.read_ns, snapshot->at.now_ns), snapshot->wall_ns);
    uint64_t flap_ns = history->faults ? history->faults->last_ns[FAULT_FLAPS] : 0;
    /* `since_ns` changes with --forget, with another card, and when the clock is set. */
    uint64_t epoch = hash_mix(history->since_ns + history->totals[FAULT_FLAPS]) + flap_ns;

    end.remembered = ber_record_advance(ber_history_record(&pass->analysis->ber_history, key), row, epoch, read_ns,
                                        snapshot->wall_ns);
    end.has_flapped = flap_ns && to_seconds(read_ns - MIN(flap_ns, read_ns)) <= row->ber_seconds;
    end.like_links_ber = like_links_median(&pass->like_links, row);
    /* A bond's rate is that of all its members. */
    unsigned members = local_row(port) ? MAX(local_row(port)->bond_members, 1U) : 1;
    if (!pass->analysis->needs_rates && link_is_up(port))
        pass->analysis->needs_rates = ber_needs_second_reading(&end, (double)port->link->rate_bps / members);
    return end;
}

static struct finding_row *raised_for(struct analysis *analysis, enum finding_kind kind, uint64_t key)
{
    uint64_t id = finding_id(kind, key);

    LIST_EACH (finding, analysis->active.raised)
        if (finding->id == id)
            return finding;
    return NULL;
}

/* A finding that both graphs raise is there twice, and either may be the one that is kept. */
static void add_down_reasons(struct analysis *analysis, const struct cable_end ends[2], uint64_t key)
{
    uint64_t flap_id = finding_id(FINDING_LINK_FLAPPING, key), down_id = finding_id(FINDING_LINK_DOWN, key);
    struct words reason = down_reason_words(ends);
    const struct phy_row *diagnosed = ends[0].row && ends[0].row->diagnosis ? ends[0].row : ends[1].row;

    LIST_EACH (finding, analysis->active.raised) {
        if (finding->id == flap_id && *reason.text)
            ADD_CLAUSE(finding->message, "the last reason was: %s", reason.text);
        if (finding->id == down_id && *reason.text)
            ADD_CLAUSE(finding->evidence, "the reason was: %s", reason.text);
        if (finding->id == down_id && diagnosed && diagnosed->diagnosis)
            ADD_CLAUSE(finding->evidence, "%s now reports: %s", phy_end_words(diagnosed, false).text,
                       diagnosed->diagnosis);
    }
}

/* Moves the cable's findings about errors and flaps into the evidence of their cause. */
static void absorb_symptoms(struct analysis *analysis, uint64_t key, struct cable_diagnosis *cause)
{
    static const enum finding_kind symptoms[] = { FINDING_LINK_ERRORS, FINDING_LINK_FLAPPING };
    finding_list *raised = &analysis->active.raised;

    for (size_t i = 0; i < ARRAY_LEN(symptoms); i++) {
        struct finding_row *symptom = raised_for(analysis, symptoms[i], key);
        char evidence[sizeof(cause->evidence)];
        if (symptom) {
            FORMAT(evidence, "%s; %s", symptom->message, cause->evidence);
            FORMAT(cause->evidence, "%s", evidence);
        }
        for (; symptom; symptom = raised_for(analysis, symptoms[i], key)) {
            cause->harms_the_link |= symptom->own_fault && symptom->severity > SEVERITY_INFO;
            memmove(symptom, symptom + 1, (size_t)(raised->items + --raised->count - symptom) * sizeof(*symptom));
        }
    }
}

/* `ends[0]` is that of `port`. `member` tells the cables of a bond apart. */
static void check_cable(struct cable_pass *pass, const struct graph_port *port, const struct cable_end ends[2],
                        uint64_t member)
{
    struct analysis *analysis = pass->analysis;
    const struct graph_port *peer = port->peer;
    struct cable_diagnosis diagnosis;

    if (!member && (port->history.faults || !link_is_up(port) || (peer && peer->history.faults)))
        add_down_reasons(analysis, ends, cable_key(port));
    if (port->mode.state == PORT_DOWN || !cable_diagnose(ends, analysis->thresholds, &diagnosis))
        return;
    if (diagnosis.severity > SEVERITY_INFO && !thresholds_ignores(analysis->thresholds, diagnosis.kind))
        absorb_symptoms(analysis, cable_key(port), &diagnosis);
    struct finding_row *finding =
        cable_diagnosis_raise(&analysis->active.raised, &diagnosis, port_subject(diagnosis.end && peer ? peer : port),
                              cable_key(port) + member);
    /* These are not merged, since each says which end of its cable to touch. */
    if (diagnosis.harms_the_link)
        blame_port(finding, port, NULL);
}

static void check_local_cable(struct cable_pass *pass, const struct phy_row *row, uint64_t member)
{
    struct analysis *analysis = pass->analysis;
    const struct graph_node *device = graph_find_device(&analysis->host, row->device);
    const struct graph_port *port = device ? device->ports : NULL;

    while (port && port->port != row->port)
        port = port->next;
    if (!port || !port->is_checked || !local_row(port))
        return;
    const struct port_row *local = local_row(port);
    const struct graph_port *far_port = graph_find_port(&analysis->fabric, local->peer_guid, local->peer_port);
    const struct phy_row *far =
        fresh_or_null(analysis, phy_find_peer(INPUT(analysis, PEER_PHY), row->device, row->port));
    const struct phy_row *swept = fabric_end(pass, far_port ? far_port->peer : NULL);
    uint64_t key =
        port_key(name_key(device->identity.pci_address ? device->identity.pci_address : row->device), row->port);

    far = far ? far : fabric_end(pass, far_port);
    row = fresh_or_null(analysis, row);
    row = swept && !(row && row->source) ? swept : row;
    struct cable_end ends[2] = { end_of(pass, row, port, key + member), end_of(pass, far, port, hash_mix(key)) };
    map_put(&pass->reported, cable_key(port), 0);
    check_cable(pass, port, ends, member);
}

static void check_fabric_cables(struct cable_pass *pass)
{
    for (EACH_PORT(port, &pass->analysis->fabric)) {
        const struct phy_row *near = fabric_end(pass, port), *far = fabric_end(pass, port->peer);
        if ((!near && !far) || !is_primary_end(port) || map_get(&pass->reported, cable_key(port)) != MAP_MISSING)
            continue;
        struct cable_end ends[2] = { end_of(pass, near, port, port_key(port->node->guid, port->port)) };
        if (port->peer)
            ends[1] = end_of(pass, far, port->peer, port_key(port->peer_guid, port->peer_port));
        check_cable(pass, port, ends, 0);
    }
}

static void index_fabric_ends(struct cable_pass *pass)
{
    const struct graph *fabric = &pass->analysis->fabric;

    pass->fabric_ends = allocate(fabric->port_count, sizeof(*pass->fabric_ends));
    SECTION_EACH (const struct phy_row, row, INPUT(pass->analysis, FABRIC_PHY)) {
        const struct graph_port *port = graph_find_port(fabric, row->guid, row->port);
        if (!port || !is_fresh(pass->analysis, row))
            continue;
        pass->fabric_ends[port - fabric->ports] = row;
        like_links_add(&pass->like_links, row);
    }
}

void rule_cable_health(struct analysis *analysis)
{
    const struct section *local_ends = analysis->has_host ? INPUT(analysis, PHY) : NULL;
    struct cable_pass pass = { .analysis = analysis };
    const struct phy_row *before = NULL;

    if (analysis->has_fabric && section_count(INPUT(analysis, FABRIC_PHY)))
        index_fabric_ends(&pass);
    SECTION_EACH (const struct phy_row, row, local_ends)
        like_links_add(&pass.like_links, row);
    SECTION_EACH (const struct phy_row, row, pass.fabric_ends ? NULL : INPUT(analysis, PEER_PHY))
        like_links_add(&pass.like_links, row);
    SECTION_EACH (const struct phy_row, row, local_ends) {
        bool is_further_member = before && before->device == row->device && before->port == row->port;
        check_local_cable(&pass, row, is_further_member ? name_key(row->netdev) : 0);
        before = row;
    }
    if (pass.fabric_ends)
        check_fabric_cables(&pass);
    free(pass.fabric_ends);
    like_links_free(&pass.like_links);
    map_clear(&pass.reported);
}

static void check_switch(struct analysis *analysis, const struct switch_vitals_row *row)
{
    const struct graph_node *node = graph_find_node(&analysis->fabric, row->guid);
    bool is_hot =
        ROW_HAS(row, temperature_celsius) && row->limit_celsius > 0 && row->temperature_celsius >= row->limit_celsius;
    struct words faults = { "" };

    if (row->fans_failed)
        ADD_ITEM(faults.text, "%s at the wrong speed (tachometer %s)", words_count(row->fans_failed, "fan").text,
                 *row->failed_fans ? row->failed_fans : "unknown");
    if (is_hot)
        ADD_ITEM(faults.text, "a chip at %s", words_amount(row->temperature_celsius, UNIT_CELSIUS).text);
    if (row->supplies_failed)
        ADD_ITEM(faults.text, "probably %s without power", words_count(row->supplies_failed, "PSU").text);
    if (!*faults.text)
        return;
    struct finding_row *finding =
        RAISE(analysis, SWITCH_HARDWARE, is_hot || row->fans_failed ? SEVERITY_WARNING : SEVERITY_INFO,
              ((struct subject){ .subnet = row->subnet, .node = row->node, .guid = row->guid }), row->guid, "%s has %s",
              node ? graph_node_label(node) : node_label(row->node, row->guid, false), faults.text);
    if (ROW_HAS(row, slowest_fan_rpm))
        ADD_CLAUSE(finding->evidence, "its fans run at %u to %u rpm", row->slowest_fan_rpm, row->fastest_fan_rpm);
    if (ROW_HAS(row, temperature_celsius) && row->limit_celsius > 0)
        ADD_CLAUSE(finding->evidence, "its chip is at %s, and its limit is %s",
                   words_amount(row->temperature_celsius, UNIT_CELSIUS).text,
                   words_amount(row->limit_celsius, UNIT_CELSIUS).text);
    if (row->supplies_failed)
        ADD_CLAUSE(finding->evidence, "the layout of the power supplies' register is not published");
    if (*row->serial)
        ADD_CLAUSE(finding->evidence, "part %s, serial %s", row->part, row->serial);
    FORMAT(finding->advice, "%s",
           row->fans_failed ? "Find the fan unit whose status LED is lit, and reseat or replace it."
           : is_hot         ? "Check the temperature and the airflow at the switch's air inlet."
                            : "Check the power supplies' LEDs and their power cords.");
}

void rule_switch_hardware(struct analysis *analysis)
{
    SECTION_EACH (const struct switch_vitals_row, row, INPUT(analysis, SWITCH_VITALS))
        if (is_fresh(analysis, row))
            check_switch(analysis, row);
}
