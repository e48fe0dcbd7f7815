#include "ui/views/congestion_tree.h"

#include "ui/widgets/fabric_port_chart.h"

enum { DEEPEST_TREE = 16, NAMES_WIDTH = 52, LEAST_HISTORY_WIDTH = 40 };

static void draw_tree_row(struct pen pen, const struct congestion_row *row, bool open[DEEPEST_TREE])
{
    bool is_ratio = ROW_HAS(row, stall_ratio);
    struct heat heat = { row->stall_basis == STALL_ESTIMATE ? HEAT_ESTIMATED_STALL
                         : is_ratio                         ? HEAT_STALL
                         : ROW_HAS(row, xmit_wait_per_s)    ? HEAT_TICKS
                                                            : HEAT_UNKNOWN,
                         is_ratio ? row->stall_ratio : row->xmit_wait_per_s };
    uint32_t depth = MIN(row->depth, DEEPEST_TREE - 1);
    char text[VALUE_TEXT_SIZE];

    pen_right(&pen, heat_text_role(heat), heat_text(text, heat), 7);
    pen_space(&pen, 1);
    open[depth] = !row->last_child;
    for (uint32_t level = 1; level < depth; level++) {
        pen_glyph(&pen, ROLE_BORDER, open[level] ? glyphs->box[BOX_VERTICAL] : L' ', 1);
        pen_space(&pen, 1);
    }
    if (depth)
        pen_text(&pen, ROLE_BORDER, row->last_child ? glyphs->last_branch : glyphs->branch);
    else
        pen_glyph(&pen, ROLE_CRITICAL, glyphs->root, 1);
    pen_format(&pen, row->device || !depth ? ROLE_TITLE : ROLE_TEXT, "%s%s/%u", depth ? "" : " ",
               node_label(row->node, row->guid, false), row->port);
    if (!depth && row->peer_node)
        pen_format(&pen, ROLE_TITLE, " %s %s", glyphs->arrow, row->peer_node);
    pen_text(&pen, ROLE_ACCENT, row->device ? "  this host" : "");
}

static bool is_under(const struct congestion_row *row, const struct subject *root)
{
    return row->root_guid == root->guid && row->root_port == root->port;
}

int congestion_tree_lines(const struct ui *ui, const struct subject *root)
{
    int lines = 0;

    SECTION_EACH (const struct congestion_row, row, UI_ROWS(ui, CONGESTION))
        lines += is_under(row, root);
    return lines;
}

/* Each port's wait over time, on the line that the port has in the tree. */
static void draw_history(const struct ui *ui, struct box *box, struct rect area, const struct subject *root, int top)
{
    const struct section *ports = UI_ROWS(ui, FABRIC_PORTS);
    struct time_axis axis =
        fabric_history_axis(&ui->history, fabric_port_find(ports, root->guid, root->port), area.width);
    bool has_scale[HEAT_KIND_COUNT] = { false };
    heat_marks drawn = 0;

    SECTION_EACH (const struct congestion_row, row, UI_ROWS(ui, CONGESTION)) {
        if (!is_under(row, root) || top-- > 0 || area.height <= 0)
            continue;
        const struct fabric_port_row *port = fabric_port_find(ports, row->guid, row->port);
        drawn |= fabric_history_draw(&ui->history, rect_take_top(&area, 1), axis, port, METRIC_WAIT);
        has_scale[fabric_history_scale(&ui->snapshot, port, METRIC_WAIT)] = true;
    }
    for (enum heat_kind kind = HEAT_STALL; kind < HEAT_KIND_COUNT; kind++)
        if (has_scale[kind])
            heat_draw_named_scale(&box->top, kind, metrics[METRIC_WAIT].name);
    heat_draw_marks(&box->top, drawn);
    time_axis_draw(&ui->history, (struct pen){ .x = area.x, .y = box->bottom.y, .end = box->bottom.end }, axis);
    box->bottom.end = area.x;
}

void congestion_tree_draw(const struct ui *ui, struct box *box, const struct subject *root, int *top)
{
    bool open[DEEPEST_TREE] = { false };
    int lines = congestion_tree_lines(ui, root), position = 0;

    *top = CLAMP(*top, 0, MAX(lines - box->inside.height, 0));
    if (lines && box->inside.width >= NAMES_WIDTH + LEAST_HISTORY_WIDTH &&
        fabric_port_find(UI_ROWS(ui, FABRIC_PORTS), root->guid, root->port))
        draw_history(ui, box, rect_take_right(&box->inside, box->inside.width - NAMES_WIDTH), root, *top);
    SECTION_EACH (const struct congestion_row, row, UI_ROWS(ui, CONGESTION))
        if (is_under(row, root))
            draw_tree_row(pen_at(box->inside, position++ - *top), row, open);
    if (lines > box->inside.height)
        pen_at_end(&box->bottom, ROLE_DIM, " %d ports wait; Left and Right scroll ", lines - 1);
}
