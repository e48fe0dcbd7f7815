#include "backend/fabric/phy_tables.h"

#include "backend/fabric/register_access.h"
#include "backend/fabric/switch_vitals.h"

/* While the reads roll, few rows change from one sweep to the next. So large tables are rebuilt less often. */
enum { ROWS_REBUILT_PER_SECOND = 5000 };

struct phy_sections {
    struct section *ports, *lanes, *bins, *vitals;
};

void phy_tables_start_sweep(const struct phy_tables *state, struct fabric *fabric, const struct source_poll *poll)
{
    const struct focus *focus = &poll->demand.focus;
    struct node *focused = focus->node_guid ? topology_find(fabric, focus->node_guid) : NULL;

    fabric->registers.depth = poll->demand.only_for_verdict ? PHY_VERDICT : PHY_ROUTINE;
    fabric->registers.wants_histograms = state->whole & TABLE(FABRIC_FEC_HISTOGRAM);
    fabric->registers.poll_ns = poll->started_ns;
    if (focused)
        port_registers_queue_cable(fabric, focused, focus->port, PHY_EVERYTHING);
}

static uint64_t hold_time(const struct phy_tables *state)
{
    return state->rolling ? state->port_rows * SECOND / ROWS_REBUILT_PER_SECOND : 0;
}

bool phy_tables_come_last(const struct phy_tables *state, const struct source_poll *poll)
{
    return hold_time(state) > poll->period_ns && !poll->demand.focus.node_guid;
}

static uint64_t period_of(const struct phy_tables *state, const struct fabric *fabric, const struct slow_read *kind,
                          uint64_t sweep_ns)
{
    return state->rolling & kind->tables ? slow_reads_period(fabric, kind, sweep_ns) + hold_time(state) : sweep_ns;
}

static bool is_in_focus(const struct focus *focus, const struct node *node, unsigned number)
{
    const struct port *port = node_port(node, number);

    return (node->guid == focus->node_guid && number == focus->port) ||
           (port->peer && port->peer->guid == focus->node_guid && port->peer_port == focus->port);
}

static void add_port(const struct phy_port *phy, table_set wanted, const struct phy_sections *rows)
{
    if (wanted & TABLE(FABRIC_PHY))
        section_add_copy(rows->ports, &phy->row);
    if (rows->lanes && wanted & TABLE(FABRIC_PHY_LANES))
        phy_add_lane_rows(phy, rows->lanes);
    if (rows->bins && wanted & TABLE(FABRIC_FEC_HISTOGRAM))
        phy_add_bin_rows(phy, rows->bins);
}

static void add_rows(const struct phy_tables *state, const struct fabric *fabric, const struct source_poll *poll,
                     const struct phy_sections *rows)
{
    uint64_t port_period_ns = period_of(state, fabric, &port_registers_rolling, poll->period_ns);
    uint64_t vitals_period_ns = period_of(state, fabric, &switch_vitals_rolling, poll->period_ns);

    LIST_EACH (each, fabric->listed) {
        const struct node *node = *each;
        switch_vitals_add_row(fabric, node, rows->vitals, state->whole & TABLE(SWITCH_VITALS) ? 0 : poll->started_ns,
                              vitals_period_ns);
        for (unsigned number = 1; number <= node->port_count; number++) {
            const struct port *port = node_port(node, number);
            table_set wanted = is_in_focus(&poll->demand.focus, node, number) ? PORT_PHY_TABLES
                               : port_is_shown(port)                          ? state->whole & PORT_PHY_TABLES
                                                                              : 0;
            struct phy_port phy;
            if (wanted && port_registers_result(fabric, node, number, port_period_ns, &phy))
                add_port(&phy, wanted, rows);
        }
    }
}

static void explain_denial(struct phy_tables *state, struct fabric *const *fabrics, size_t count,
                           const struct source_poll *poll)
{
    bool told = false;

    for (size_t i = 0; i < count && !told; i++) {
        const char *denial = register_access_denial(fabrics[i]);
        if (denial)
            poll_note(poll, "registers", PHY_TABLES, SOURCE_DENIED, "%s: modules and exact bit errors are not read: %s",
                      fabrics[i]->name, denial);
        told = denial;
    }
    if (!told && state->reported_denial)
        poll_note(poll, "registers", PHY_TABLES, SOURCE_OK, "%s", "");
    state->reported_denial = told;
}

static void publish_sections(const struct source_poll *poll, struct phy_sections rows)
{
    store_publish(poll->backend->store, TABLE_FABRIC_PHY_LANES, rows.lanes);
    store_publish(poll->backend->store, TABLE_FABRIC_FEC_HISTOGRAM, rows.bins);
    store_publish(poll->backend->store, TABLE_SWITCH_VITALS, rows.vitals);
    store_publish(poll->backend->store, TABLE_FABRIC_PHY, rows.ports);
}

void phy_tables_publish(struct phy_tables *state, struct fabric *const *fabrics, size_t count,
                        const struct source_poll *poll)
{
    bool has_focus = poll->demand.focus.node_guid;

    if (!has_focus && !(poll->wanted & PHY_TABLES)) {
        if (state->published_ns)
            publish_sections(poll, (struct phy_sections){ 0 });
        state->published_ns = 0;
        return;
    }
    explain_denial(state, fabrics, count, poll);
    if (!has_focus && !state->had_focus && state->whole == state->published_whole &&
        !period_due(state->published_ns, hold_time(state), poll->started_ns + poll->period_ns))
        return;
    /* A table that is not read must be absent, and not empty. */
    table_set read = has_focus ? PHY_TABLES : poll->wanted;
    struct phy_sections rows = {
        .ports = section_create(TABLE_FABRIC_PHY, state->port_rows),
        .lanes = read & TABLE(FABRIC_PHY_LANES) ? section_create(TABLE_FABRIC_PHY_LANES, 0) : NULL,
        .bins = read & TABLE(FABRIC_FEC_HISTOGRAM) ? section_create(TABLE_FABRIC_FEC_HISTOGRAM, 0) : NULL,
        .vitals = section_create(TABLE_SWITCH_VITALS, 0)
    };
    for (size_t i = 0; i < count; i++)
        add_rows(state, fabrics[i], poll, &rows);
    state->port_rows = rows.ports->count;
    state->published_whole = state->whole;
    state->published_ns = poll->started_ns;
    state->had_focus = has_focus;
    publish_sections(poll, rows);
}
