#include "ui/widgets/cable_pane.h"

#include "base/text.h"
#include "ui/cable_findings.h"
#include "ui/port_totals.h"
#include "ui/snapshot_status.h"
#include "ui/widgets/fabric_port_chart.h"

static void explain_ticks(const struct ui *ui, struct pen *pen, struct cable cable)
{
    char name[CABLE_END_NAME_SIZE];

    for (enum cable_side side = 0; side < CABLE_ENDS; side++)
        if (fabric_history_scale(&ui->snapshot, cable.ends[side], METRIC_WAIT) == HEAT_TICKS &&
            (pen_whole(pen, ROLE_DIM, " %s counts wait in ticks of unknown length ",
                       cable_end_name(name, cable, side)) ||
             pen_whole(pen, ROLE_DIM, " wait /s is in ticks ")))
            return;
}

struct box cable_box_draw(const struct ui *ui, struct rect area, struct cable cable)
{
    enum { LEAST_WIDTH_FOR_SPEED = 52 };
    const struct fabric_port_row *port = cable.ends[NEAR_END];
    struct box box = box_draw(area, "");
    bool is_active = port->link.state == PORT_ACTIVE;
    char text[VALUE_TEXT_SIZE];

    pen_at_end(area.width >= LEAST_WIDTH_FOR_SPEED ? &box.top : &box.bottom,
               is_active ? ROLE_DIM : state_role(port->link.state), " %s ",
               is_active ? link_text(&port->link) : ui_field(ui, text, TABLE_FABRIC_PORTS, port, "state"));
    pen_text(&box.top, ROLE_DIM, " ");
    cable_draw_name(&box.top, port);
    pen_text(&box.top, ROLE_DIM, " ");
    explain_ticks(ui, &box.bottom, cable);
    return box;
}

void cable_finding_draw(const struct ui *ui, struct rect *area, struct cable cable, bool with_advice)
{
    const struct finding_row *finding = cable_finding(UI_ROWS(ui, FINDINGS), cable.ends[NEAR_END]);
    const struct fabric_port_row *far = cable.ends[FAR_END];

    if (finding) {
        struct rect text = *area;
        struct pen mark = pen_at(rect_take_left(&text, 2), 0);
        if (finding_mark(finding) != NO_MARK)
            heat_draw_mark(&mark, finding_mark(finding), 1);
        else
            pen_text(&mark, severity_role(finding->severity), severity_mark(finding->severity));
        pen_paragraph(&text, ROLE_TITLE, finding->message);
        pen_paragraph(&text, ROLE_TEXT, with_advice ? finding->advice : "");
        rect_take_top(area, text.y - area->y);
    }
    if (far && far->contact == NODE_NOT_PERMITTED)
        pen_paragraph(area, ROLE_DIM, "Not permitted: only a full member may read a host's counters.");
}

/* A chart for each end, under the end's name. */
static void draw_history(const struct ui *ui, struct rect area, struct cable cable)
{
    struct time_axis axis = fabric_history_axis(&ui->history, cable.ends[NEAR_END], area.width);
    int chart_height = (area.height - 1) / CABLE_ENDS - 1;
    char name[CABLE_END_NAME_SIZE];

    for (enum cable_side side = 0; side < CABLE_ENDS; side++) {
        struct pen pen = pen_at(rect_take_top(&area, 1), 0);
        pen_format(&pen, ROLE_DIM, "%s at %s", metrics[ui_link_metric(ui)].name, cable_end_name(name, cable, side));
        fabric_history_draw(&ui->history, rect_take_top(&area, chart_height), axis, cable.ends[side],
                            ui_link_metric(ui));
    }
    time_axis_draw(&ui->history, pen_at(area, 0), axis);
}

void cable_pane_draw(const struct ui *ui, struct rect area, struct cable cable)
{
    enum { MAIN_ROWS_HEIGHT = 6, SHORT_TABLE_HEIGHT = 12, LEAST_HISTORY_HEIGHT = 5 };
    struct rect inside = cable_box_draw(ui, area, cable).inside, finding = inside;
    int whole_table = cable_table_height(ui, cable, inside.width);
    /* A table that is short because it is wide is shown whole. Of a long one, the first rows are enough. */
    int least_table = whole_table <= SHORT_TABLE_HEIGHT ? whole_table : MAIN_ROWS_HEIGHT;

    rect_take_bottom(&finding, least_table + 1);
    cable_finding_draw(ui, &finding, cable, false);
    rect_take_top(&inside, finding.y > inside.y ? finding.y - inside.y + 1 : 0);
    if (ui->metric < LINK_METRIC_COUNT && inside.height > least_table + LEAST_HISTORY_HEIGHT) {
        draw_history(ui, rect_take_bottom(&inside, MAX(inside.height - whole_table - 1, LEAST_HISTORY_HEIGHT)), cable);
        rect_take_bottom(&inside, 1);
    }
    cable_table_draw(ui, inside, cable);
}
