#include "ui/widgets/cable_table.h"

#include "analysis/cables/cable_readings.h"
#include "base/text.h"
#include "ui/snapshot_status.h"
#include "ui/widgets/switch_port_heatmap_draw.h"

#include <string.h>

enum { BLOCK_GAP = 4, MAX_BLOCKS = 4, LABEL_WIDTH = 13, WIDEST_COLUMN = 16 };

/* Most important first. A row that neither end has a value for is left out. */
static const struct cable_row {
    const char *label; /* NULL for a metric, which has a name of its own */
    const char *key;   /* of a field in `table` */
    enum table_id table;
    enum metric metric;
} cable_rows[] = {
    { .label = "sends", .key = "tx_bps", .table = TABLE_FABRIC_PORTS },
    { .metric = METRIC_WAIT },
    { .metric = METRIC_LOAD },
    { .metric = METRIC_DISCARDS },
    { .metric = METRIC_ERRORS },
    { .metric = METRIC_BER },
    { .metric = METRIC_LIGHT },
    { .metric = METRIC_TEMPERATURE },
    { .label = "tx light", .key = "tx_power_dbm", .table = TABLE_FABRIC_PHY },
    { .label = "effective BER", .key = "effective_ber", .table = TABLE_FABRIC_PHY },
    { .label = "symbol BER", .key = "symbol_ber", .table = TABLE_FABRIC_PHY },
    { .label = "state", .key = "state", .table = TABLE_FABRIC_PORTS },
    { .label = "symbol errors", .key = "symbol_errors", .table = TABLE_FABRIC_PORTS },
    { .label = "link downed", .key = "link_downed", .table = TABLE_FABRIC_PORTS },
    { .label = "recoveries", .key = "link_recoveries", .table = TABLE_FABRIC_PORTS },
    { .label = "rcv errors", .key = "rcv_errors", .table = TABLE_FABRIC_PORTS },
    { .label = "head of queue", .key = "head_of_queue", .table = TABLE_DISCARDS },
    { .label = "too old", .key = "switch_lifetime", .table = TABLE_DISCARDS },
    { .label = "over the MTU", .key = "neighbor_mtu", .table = TABLE_DISCARDS },
    { .label = "port inactive", .key = "inactive", .table = TABLE_DISCARDS },
    { .label = "LID", .key = "lid", .table = TABLE_FABRIC_PORTS },
    { .label = "MTU", .key = "mtu", .table = TABLE_FABRIC_PORTS },
    { .label = "rate", .key = "rate_bps", .table = TABLE_FABRIC_PORTS },
    { .label = "physical", .key = "physical_state", .table = TABLE_FABRIC_PORTS },
    { .label = "enabled lanes", .key = "enabled_width", .table = TABLE_FABRIC_PORTS },
    { .label = "enabled speed", .key = "enabled_speed", .table = TABLE_FABRIC_PORTS },
    { .label = "planes", .key = "planes", .table = TABLE_FABRIC_PORTS },
    { .label = "integrity", .key = "link_integrity_errors", .table = TABLE_FABRIC_PORTS },
    { .label = "overruns", .key = "buffer_overruns", .table = TABLE_FABRIC_PORTS },
    { .label = "remote errors", .key = "rcv_remote_errors", .table = TABLE_FABRIC_PORTS },
    { .label = "relay errors", .key = "rcv_relay_errors", .table = TABLE_FABRIC_PORTS },
    { .label = "P_Key, sent", .key = "xmit_constraint_errors", .table = TABLE_FABRIC_PORTS },
    { .label = "P_Key, rcvd", .key = "rcv_constraint_errors", .table = TABLE_FABRIC_PORTS },
    { .label = "VL15 dropped", .key = "vl15_dropped", .table = TABLE_FABRIC_PORTS },
    { .label = "wait ticks", .key = "xmit_wait", .table = TABLE_FABRIC_PORTS },
    { .label = "wait basis", .key = "stall_basis", .table = TABLE_FABRIC_PORTS },
    { .label = "wait slot", .key = "wait_slot", .table = TABLE_FABRIC_PORTS },
    { .label = "contact", .key = "contact", .table = TABLE_FABRIC_PORTS },
};

static struct value end_value(const struct ui *ui, struct cable cable, enum cable_side side,
                              const struct cable_row *row)
{
    const struct fabric_port_row *end = cable.ends[side];
    const char *key = row->key;

    /* What an end that we may not read sends is what the other end receives. */
    if ((!end || end->contact == NODE_NOT_PERMITTED) && strcmp(key, "tx_bps") == 0) {
        end = cable.ends[!side];
        key = "rx_bps";
    }
    const void *source = row->table == TABLE_FABRIC_PHY ? (const void *)cable.phy[side]
                         : !end || row->table == TABLE_FABRIC_PORTS
                             ? end
                             : row_of_port(&ui->snapshot, row->table, end->guid, end->port);
    return source ? field_value(table_field(tables[row->table], key), source, &ui->snapshot.at) : ABSENT;
}

static struct cable with_phy(const struct ui *ui, struct cable cable)
{
    const struct fabric_port_row *near = cable.ends[NEAR_END];

    cable.phy[NEAR_END] = phy_of_fabric_port(&ui->snapshot, near->guid, near->port);
    cable.phy[FAR_END] = phy_of_fabric_port(&ui->snapshot, near->peer_guid, near->peer_port);
    return cable;
}

static bool is_of_physical_layer(const struct cable_row *row)
{
    return row->key ? row->table == TABLE_FABRIC_PHY : row->metric >= LINK_METRIC_COUNT;
}

/* With a metric of the physical layer, its rows come first. */
static size_t rows_with_values(const struct ui *ui, struct cable cable, const struct cable_row **shown)
{
    size_t count = 0;

    for (size_t i = 0; i < 2 * ARRAY_LEN(cable_rows); i++) {
        const struct cable_row *row = &cable_rows[i % ARRAY_LEN(cable_rows)];
        bool comes_first = ui->metric >= LINK_METRIC_COUNT && is_of_physical_layer(row);
        bool has_value = (!row->key && !is_of_physical_layer(row)) || row == cable_rows;
        if (comes_first != (i < ARRAY_LEN(cable_rows)))
            continue;
        for (enum cable_side side = 0; side < CABLE_ENDS && !has_value; side++) {
            struct value value = row->key ? end_value(ui, cable, side, row) : ABSENT;
            has_value = row->key ? value.type || value.saturated
                                 : heat_of_phy(row->metric, cable.phy[side], &ui->snapshot.at).kind != HEAT_UNKNOWN;
        }
        if (has_value)
            shown[count++] = row;
    }
    return count;
}

static int block_count(int width)
{
    return CLAMP((width + BLOCK_GAP) / (CABLE_TABLE_LEAST_WIDTH + BLOCK_GAP + (width > 100 ? 4 : 0)), 1, MAX_BLOCKS);
}

int cable_table_height(const struct ui *ui, struct cable cable, int width)
{
    const struct cable_row *shown[ARRAY_LEN(cable_rows)];
    return 1 + ((int)rows_with_values(ui, with_phy(ui, cable), shown) + block_count(width) - 1) / block_count(width);
}

const char *cable_end_name(char out[CABLE_END_NAME_SIZE], struct cable cable, enum cable_side side)
{
    const struct fabric_port_row *near = cable.ends[NEAR_END];
    struct fabric_port_row far = { .node = near->peer_node,
                                   .guid = near->peer_guid,
                                   .port = near->peer_port,
                                   .type = near->peer_type,
                                   .name_shared = near->peer_name_shared };
    const struct fabric_port_row *end = side == NEAR_END ? near : &far;
    char label[SWITCH_LABEL_SIZE];

    if (end->port > (end->type != NODE_SWITCH))
        return format_into(out, CABLE_END_NAME_SIZE, "%s/%u", switch_label(label, end, 0), end->port);
    return format_into(out, CABLE_END_NAME_SIZE, "%s", switch_label(label, end, 0));
}

/* A name that is too long loses its adapter first, and then its end. The near end's may use the labels' room. */
static void draw_end_names(struct pen pen, struct cable cable, int column_width)
{
    int widths[CABLE_ENDS] = { pen_room(&pen) - column_width, column_width };
    char name[CABLE_END_NAME_SIZE];

    for (enum cable_side side = 0; side < CABLE_ENDS; side++) {
        int room = widths[side] - (side == FAR_END);
        if ((int)text_width(cable_end_name(name, cable, side)) > room)
            name[strcspn(name, " ")] = '\0';
        int width = MIN((int)text_width(name), room);
        pen_space(&pen, widths[side] - width);
        pen_left(&pen, ROLE_TITLE, name, width);
    }
}

static void draw_row(const struct ui *ui, struct pen pen, struct cable cable, const struct cable_row *row,
                     int column_width)
{
    char text[VALUE_TEXT_SIZE];

    pen_left(&pen, !row->key && row->metric == ui->metric ? ROLE_ACCENT : ROLE_DIM,
             row->key ? row->label : metrics[row->metric].name, pen_room(&pen) - CABLE_ENDS * column_width);
    for (enum cable_side side = 0; side < CABLE_ENDS; side++) {
        const struct fabric_port_row *end = cable.ends[side];
        if (row->key) {
            const struct field *field = table_field(tables[row->table], row->key);
            struct value value = end_value(ui, cable, side, row);
            pen_right(&pen, value_role(field, value), ui_format(ui, text, value, field->unit), column_width);
        } else if (is_of_physical_layer(row)) {
            heat_draw_number(&pen, heat_of_phy(row->metric, cable.phy[side], &ui->snapshot.at), column_width);
        } else if (end) {
            heat_draw_number(&pen, heat_of(row->metric, end, &end->link, &ui->snapshot.at, false), column_width);
        } else {
            pen_right(&pen, ROLE_DIM, "not read", column_width);
        }
    }
}

void cable_table_draw(const struct ui *ui, struct rect area, struct cable cable)
{
    const struct cable_row *shown[ARRAY_LEN(cable_rows)];

    cable = with_phy(ui, cable);
    int count = (int)rows_with_values(ui, cable, shown), blocks = block_count(area.width);
    int rows = MIN(area.height - 1, (count + blocks - 1) / blocks),
        width = (area.width + BLOCK_GAP) / blocks - BLOCK_GAP;
    int column_width = MIN((width - LABEL_WIDTH) / CABLE_ENDS, WIDEST_COLUMN);

    for (int first = 0; rows > 0 && first < count && area.width >= width; first += rows) {
        struct rect block = rect_take_left(&area, width);
        rect_take_left(&area, BLOCK_GAP);
        draw_end_names(pen_at(block, 0), cable, column_width);
        for (int row = first; row < MIN(first + rows, count); row++)
            draw_row(ui, pen_at(block, 1 + row - first), cable, shown[row], column_width);
    }
}

void cable_draw_name(struct pen *pen, const struct fabric_port_row *port)
{
    const char *names[] = { node_label(port->node, port->guid, port->name_shared),
                            node_label(port->peer_node, port->peer_guid, port->peer_name_shared) };
    int room = pen_room(pen) - 12,
        first = MIN((int)text_width(names[0]), MAX(room / 2, room - (int)text_width(names[1])));

    pen_left(pen, ROLE_TITLE, names[0], first);
    pen_format(pen, ROLE_TITLE, "/%u", port->port);
    pen_format(pen, ROLE_DIM, " %s ", glyphs->arrow);
    pen_left(pen, ROLE_TITLE, names[1], MIN((int)text_width(names[1]), room - first));
    if (port->peer_port)
        pen_format(pen, ROLE_TITLE, "/%u", port->peer_port);
}
