#include "ui/widgets/port_ranking.h"

#include "ui/cable_findings.h"
#include "ui/ui.h"
#include "ui/widgets/cable_table.h"
#include "ui/widgets/fabric_port_chart.h"
#include "ui/widgets/switch_port_heatmap_draw.h"

enum { TEXT_WIDTH = 46, LEAST_HISTORY_WIDTH = 16, TALLEST_CHART = 4 };

static void draw_port(const struct ui *ui, const struct port_heatmap *map, struct pen pen,
                      const struct heatmap_cell *cell)
{
    const struct fabric_port_row *port = cell->counted_at;
    struct cable cable = { .ends = { port } };
    enum heat_mark mark = port_mark(UI_ROWS(ui, FINDINGS), port->guid, port->port);
    char name[CABLE_END_NAME_SIZE];

    heatmap_draw_cell(&pen, cell->heat, mark_suits(mark, map->metric) ? mark : NO_MARK, 2, false);
    heat_draw_number(&pen, cell->heat, heat_is_share(cell->heat) ? 5 : cell->heat.kind == HEAT_LIGHT ? 10 : 8);
    pen_format(&pen, ROLE_TEXT, " %s", cable_end_name(name, cable, NEAR_END));
    pen_whole(&pen, ROLE_DIM, " %s %s", metrics[map->metric].counts_arrivals ? "from" : "to",
              cable_end_name(name, cable, FAR_END));
}

void port_ranking_draw(const struct ui *ui, const struct port_heatmap *map, struct rect area)
{
    char title[VALUE_TEXT_SIZE];
    struct box box = box_draw(area, FORMAT(title, "Ports with the %s", metrics[map->metric].worst));
    int history_width = map->metric < LINK_METRIC_COUNT && box.inside.width >= TEXT_WIDTH + LEAST_HISTORY_WIDTH
                            ? box.inside.width - TEXT_WIDTH
                            : 0;

    if (map->second_scale)
        pen_whole(&box.bottom, ROLE_DIM,
                  map->scale == HEAT_TICKS ? " only those that count ticks " : " only those with a known tick ");
    if (!map->ranked_count) {
        pen_paragraph(&box.inside, ROLE_DIM, map->scale ? "Every port is quiet." : "No port has a value yet.");
        return;
    }
    int pitch = history_width ? CLAMP(box.inside.height / (int)map->ranked_count, 1, TALLEST_CHART) : 1;
    struct time_axis axis = fabric_history_axis(&ui->history, map->ranked[0]->counted_at, history_width);
    for (size_t i = 0; i < map->ranked_count && box.inside.height; i++) {
        struct rect lines = rect_take_top(&box.inside, pitch);
        if (history_width)
            fabric_history_draw(&ui->history, rect_take_right(&lines, history_width), axis, map->ranked[i]->counted_at,
                                map->metric);
        draw_port(ui, map, pen_at(lines, pitch - 1), map->ranked[i]);
    }
    box.bottom.x = box.inside.x + TEXT_WIDTH;
    if (history_width)
        time_axis_draw(&ui->history, box.bottom, axis);
}
