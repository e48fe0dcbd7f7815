#include "ui/views/fabric_page_helpers.h"

enum table_id fabric_port_table(const struct ui *ui)
{
    return UI_ROWS(ui, FABRIC_PORTS) ? TABLE_FABRIC_PORTS : TABLE_SWITCH_PORTS;
}

struct cable cable_at(const struct ui *ui, const struct fabric_port_row *port)
{
    const struct section *ports = ui->snapshot.sections[fabric_port_table(ui)];
    return (struct cable){ .ends = { port, fabric_port_find(ports, port->peer_guid, port->peer_port) } };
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
