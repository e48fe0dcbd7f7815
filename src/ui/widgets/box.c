#include "ui/widgets/box.h"

static void draw_edge(struct pen pen, enum role role, enum box_part left, enum box_part right)
{
    pen_glyph(&pen, role, glyphs->box[left], 1);
    if (left == BOX_VERTICAL)
        pen_space(&pen, pen_room(&pen) - 1);
    else
        pen_glyph(&pen, role, glyphs->box[BOX_HORIZONTAL], pen_room(&pen) - 1);
    pen_glyph(&pen, role, glyphs->box[right], 1);
}

struct box box_draw_active(struct rect area, const char *title, bool active)
{
    enum role border = active ? ROLE_ACCENT : ROLE_BORDER;

    if (area.height < 2 || area.width < 6)
        return (struct box){ 0 };
    draw_edge(pen_at(area, 0), border, BOX_TOP_LEFT, BOX_TOP_RIGHT);
    for (int row = 1; row < area.height - 1; row++)
        draw_edge(pen_at(area, row), border, BOX_VERTICAL, BOX_VERTICAL);
    draw_edge(pen_at(area, area.height - 1), border, BOX_BOTTOM_LEFT, BOX_BOTTOM_RIGHT);
    struct rect edges = { area.x + 1, area.y, area.width - 2, area.height };
    struct box box = { { area.x + 2, area.y + 1, area.width - 4, area.height - 2 },
                       pen_at(edges, 0),
                       pen_at(edges, area.height - 1) };
    if (*title)
        pen_format(&box.top, ROLE_TITLE, " %s ", title);
    return box;
}

struct box box_draw(struct rect area, const char *title)
{
    return box_draw_active(area, title, false);
}

struct box box_draw_over(struct rect area, const char *title)
{
    for (int row = 0; row < area.height; row++) {
        struct pen pen = pen_at(area, row);
        pen_glyph(&pen, ROLE_TEXT, L' ', area.width);
    }
    return box_draw_active(area, title, true);
}
