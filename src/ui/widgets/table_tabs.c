#include "ui/widgets/table_tabs.h"

static void click_page(struct ui *ui, int page)
{
    ui_place(ui)->page = page;
}

struct box pages_draw(struct ui *ui, struct place *place, struct rect area, const struct page *pages, size_t count,
                      unsigned offered)
{
    struct box box = box_draw(area, "");

    offered &= (1U << count) - 1;
    for (size_t skipped = 0; skipped <= count && !(offered >> place->page & 1); skipped++)
        place->page = place->page + 1 < (int)count ? place->page + 1 : 0;
    /* On a narrow screen, start late enough for the current title to show. */
    for (int page = area.width < 70 ? MAX(place->page - 2, 0) : 0; page < (int)count; page++) {
        int start = box.top.x;
        box.top.selected = page == place->page;
        if (offered >> page & 1 &&
            pen_whole(&box.top, box.top.selected ? ROLE_TITLE : ROLE_DIM, " %s ", pages[page].title))
            ui_add_hotspot(ui, (struct hotspot){
                                   { start, box.top.y, box.top.x - start, 1 }, .click = click_page, .number = page });
    }
    box.top.selected = false;
    return box;
}

void pages_turn(struct ui *ui, int key)
{
    ui_place(ui)->page++;
}
