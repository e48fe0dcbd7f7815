#include "ui/views/cable_ends.h"

#include "base/text.h"
#include "ui/widgets/graphs.h"

enum table_id fabric_port_table(const struct ui *ui)
{
    return UI_ROWS(ui, FABRIC_PORTS) ? TABLE_FABRIC_PORTS : TABLE_SWITCH_PORTS;
}

struct heat direction_heat(const struct ui *ui, struct direction direction, enum metric metric)
{
    const struct fabric_port_row *end = direction_end(direction, metric);
    return end ? heat_of(metric, end, &end->link, &ui->snapshot.at, false) : (struct heat){ .kind = HEAT_UNKNOWN };
}

void direction_draw(const struct ui *ui, struct pen pen, struct direction direction)
{
    static const int widths[METRIC_COUNT] = { 8, 6, 7, 7 };
    char text[VALUE_TEXT_SIZE];

    pen_left(&pen, ROLE_DIM, direction.label, 5);
    /* What a barred end sends is what the other end receives. */
    bool is_barred = direction.sender && direction.sender->contact == NODE_NOT_PERMITTED && direction.receiver;
    pen_right(&pen, ROLE_TX,
              is_barred          ? ui_field(ui, text, TABLE_FABRIC_PORTS, direction.receiver, "rx_bps")
              : direction.sender ? ui_field(ui, text, TABLE_FABRIC_PORTS, direction.sender, "tx_bps")
                                 : "not read",
              9);
    for (enum metric metric = 0; metric < METRIC_COUNT && pen_room(&pen) >= 16; metric++) {
        struct heat heat = direction_heat(ui, direction, metric);
        pen_format(&pen, metric == ui->metric ? ROLE_ACCENT : ROLE_DIM, "  %s ", metric_names[metric]);
        pen_left(&pen, heat_level(heat) > 2 || heat.kind < HEAT_STALL ? heat_text_role(heat) : ROLE_TEXT,
                 heat_text(text, heat), widths[metric]);
    }
}

void direction_draw_history(const struct ui *ui, struct pen pen, struct direction direction, enum metric metric)
{
    const struct fabric_port_row *end = direction_end(direction, metric);
    char text[VALUE_TEXT_SIZE];
    struct pen label = pen_split(&pen, 20);
    int cells = pen_room(&pen), recent = MIN(cells * 2 / 3, FINE_SLOTS);
    /* The older part is drawn coarser, so that five minutes fit. */
    int stride = cells > recent ? CLAMP((FABRIC_SLOTS - recent) / (cells - recent), 1, SLOTS_IN_COARSE) : 1;

    pen_format(&label, ROLE_DIM, "%-4s %s", direction.label, metric_names[metric]);
    pen_at_end(&label, ROLE_DIM, "-%s ", span_text(ui, text, MIN(recent + (cells - recent) * stride, FABRIC_SLOTS)));
    for (int cell = cells - 1; end && cell >= 0; cell--) {
        int age = cell < recent ? cell : recent + (cell - recent) * stride;
        heat_draw(&pen, age < FABRIC_SLOTS ? history_fabric_heat(&ui->history, end, metric, age) : (struct heat){ 0 },
                  1);
    }
}

const void *row_about(const struct ui *ui, enum table_id table, const struct scope *scope)
{
    const struct section *section = ui->snapshot.sections[table];
    const struct field *guid = table_field(tables[table], "guid"), *port = table_field(tables[table], "port");

    for (size_t i = 0; i < section_count(section); i++) {
        const void *row = section_row(section, i);
        if (field_value(guid, row, &ui->snapshot.at).whole == scope->guid &&
            (!port || field_value(port, row, &ui->snapshot.at).whole == scope->port))
            return row;
    }
    return NULL;
}

void demand_details(struct ui *ui, const struct page *page, struct demand *demand)
{
    demand->live |= ui->sweeping ? 0 : TABLE(SWITCH_PORTS);
    demand->focus.node_guid = page->scope.guid;
    demand->focus.port = page->scope.port;
}

void notice_not_swept(const struct ui *ui, struct rect area)
{
    if (ui->sweeping || !UI_ROWS(ui, SWITCH_PORTS))
        notice_draw_empty(ui, area, ui->sweeping ? TABLE_FABRIC_PORTS : TABLE_SWITCH_PORTS,
                          "It is no longer in the fabric");
    else
        notice_draw(area, "This lies beyond our own switches", "Press Enter to sweep the whole subnet.");
}

void cable_draw(struct pen *pen, const struct fabric_port_row *port)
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
