#include "backend/fabric/topology_rows.h"

#include "backend/fabric/counter_sweep.h"
#include "backend/fabric/mellanox_mads.h"

static enum node_contact contact_of(const struct node *node)
{
    if (!node->reachable)
        return NODE_CUT_OFF;
    return node->contact == NODE_UNROUTED && node->ignores_smps ? NODE_SILENT : node->contact;
}

void topology_rows_stamp(struct row *row, const struct node *node, uint64_t read_ns, uint64_t period_ns)
{
    row_stamp(row, read_ns, period_ns);
    if (!read_ns || contact_is_lost(contact_of(node)))
        row->stale_ns = 0;
}

void topology_rows_stamp_port(struct row *row, const struct fabric *fabric, const struct node *node, unsigned number,
                              uint64_t period_ns)
{
    /* A port whose counters are not permitted still has a state and a rate, which are kept current. */
    topology_rows_stamp(row, node,
                        node->contact == NODE_NOT_PERMITTED ? fabric_now(fabric)
                                                            : sweep_read_time(node, node_port(node, number)),
                        period_ns);
}

static void add_port_row(const struct fabric *fabric, const struct node *node, unsigned number, struct section *ports,
                         uint64_t period_ns)
{
    const struct port *port = node_port(node, number);
    struct fabric_port_row *row = section_add(ports);

    topology_rows_stamp_port(&row->head, fabric, node, number, period_ns);
    row->subnet = fabric->name;
    row->node = node->name;
    row->name_shared = node->name_shared;
    row->type = node->type;
    row->node_ports = node->port_count;
    row->lid = port_lid(node, number);
    row->contact = (uint8_t)contact_of(node);
    row->wait_slot = mellanox_is_is3(node) ? (uint8_t)mellanox_is3_slot(number) : 0;
    row->link = node_link(node, number);
    ROW_SET(row, guid, node->guid);
    ROW_SET(row, port, number);
    if (port->guid)
        ROW_SET(row, port_guid, port->guid);
    if (!port->peer)
        return;
    row->peer_node = port->peer->name;
    row->peer_name_shared = port->peer->name_shared;
    row->peer_type = port->peer->type;
    row->peer_port = port->peer_port;
    row->peer_lid = port_lid(port->peer, port->peer_port);
    ROW_SET(row, peer_guid, port->peer->guid);
}

void topology_rows_add_ports(const struct fabric *fabric, struct section *ports, uint64_t period_ns)
{
    LIST_EACH (node, fabric->listed)
        for (unsigned number = 1; topology_sweeps(fabric, *node) && number <= (*node)->port_count; number++)
            if (port_is_shown(node_port(*node, number)))
                add_port_row(fabric, *node, number, ports, period_ns);
}

void topology_rows_add_nodes(const struct fabric *fabric, struct section *nodes, uint64_t period_ns)
{
    uint64_t now_ns = fabric_now(fabric);

    LIST_EACH (each, fabric->listed) {
        const struct node *node = *each;
        /* Our own adapter is there even if the SA hides its cable. */
        if (!node_is_cabled(node) && !(node == fabric_self(fabric) && node->is_listed))
            continue;
        struct node_row *row = section_add(nodes);
        topology_rows_stamp(&row->head, node, now_ns, period_ns);
        row->subnet = fabric->name;
        row->name = node->name;
        row->name_shared = node->name_shared;
        row->type = node->type;
        row->ports = node->port_count;
        row->contact = (uint8_t)contact_of(node);
        row->local = node == fabric_self(fabric);
        for (unsigned number = 1; !row->lid && number <= node->port_count; number++)
            row->lid = port_lid(node, number);
        ROW_SET(row, guid, node->guid);
        ROW_SET(row, vendor_id, node->vendor_id);
        ROW_SET(row, device_id, node->device_id);
        ROW_SET(row, tier, node->tier);
        if (node->system_guid)
            ROW_SET(row, system_guid, node->system_guid);
    }
}

void topology_rows_add_dead_ends(const struct fabric *fabric, struct section *dead_ends, uint64_t period_ns)
{
    LIST_EACH (each, fabric->listed) {
        const struct node *node = *each;
        for (unsigned number = 1; node->had_dead_end && node->reachable && number <= node->port_count; number++) {
            const struct port *port = node_port(node, number);
            if (port->peer || !port_is_up(port) || !port->probe_backoff.failures)
                continue;
            struct dead_end_row *row = section_add(dead_ends);
            row_stamp(&row->head, fabric_now(fabric), period_ns);
            row->subnet = fabric->name;
            row->node = node->name;
            ROW_SET(row, guid, node->guid);
            ROW_SET(row, port, number);
        }
    }
}

static void add_port_details(const struct fabric *fabric, const struct node *node, unsigned number,
                             const struct detail_rows *rows)
{
    const struct port_detail *detail = node_port(node, number)->detail;

    for (uint32_t vl = 0; detail && detail->vls_read_ns >= rows->since_ns && vl < VL_COUNT; vl++) {
        /* Most VLs are never used. */
        if (vl && !detail->vl_wait[vl].raw)
            continue;
        struct vl_row *row = section_add(rows->vls);
        topology_rows_stamp(&row->head, node, detail->vls_read_ns, rows->period_ns);
        row->node = node->name;
        row->xmit_wait = detail->vl_wait[vl];
        ROW_SET(row, guid, node->guid);
        ROW_SET(row, port, number);
        ROW_SET(row, vl, vl);
    }
    if (detail && detail->discards_read_ns >= rows->since_ns) {
        struct discard_row *row = section_add(rows->discards);
        topology_rows_stamp(&row->head, node, detail->discards_read_ns, rows->period_ns);
        row->subnet = fabric->name;
        row->node = node->name;
        ROW_SET(row, guid, node->guid);
        ROW_SET(row, port, number);
        for (enum discard_reason reason = 0; reason < DISCARD_COUNT; reason++)
            row->reasons[reason] = detail->discards[reason];
    }
}

void topology_rows_add_details(const struct fabric *fabric, const struct detail_rows *rows)
{
    bool is_rolling = rows->rolling & mellanox_general_info.tables;
    uint64_t period_ns =
        is_rolling ? slow_reads_period(fabric, &mellanox_general_info, rows->period_ns) : rows->period_ns;

    LIST_EACH (each, fabric->listed) {
        const struct node *node = *each;
        if (node->lid_unconfirmed)
            continue;
        if (node->details && (is_rolling || node->details->head.read_ns >= rows->since_ns)) {
            struct node_detail_row *row = section_add(rows->nodes);
            *row = *node->details;
            topology_rows_stamp(&row->head, node, row->head.read_ns, period_ns);
            row->subnet = fabric->name;
            row->node = node->name;
            ROW_SET(row, guid, node->guid);
        }
        for (unsigned number = 1; number <= node->port_count; number++)
            add_port_details(fabric, node, number, rows);
    }
}
