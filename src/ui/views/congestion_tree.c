#include "ui/views/congestion_tree.h"

enum { DEEPEST_TREE = 16 };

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

void congestion_tree_draw(const struct ui *ui, struct box *box, const struct subject *root, int *top)
{
    bool open[DEEPEST_TREE] = { false };
    int lines = congestion_tree_lines(ui, root), position = 0;

    *top = CLAMP(*top, 0, MAX(lines - box->inside.height, 0));
    SECTION_EACH (const struct congestion_row, row, UI_ROWS(ui, CONGESTION))
        if (is_under(row, root))
            draw_tree_row(pen_at(box->inside, position++ - *top), row, open);
    if (lines > box->inside.height)
        pen_at_end(&box->bottom, ROLE_DIM, " %d ports wait; Left and Right scroll ", lines - 1);
}
