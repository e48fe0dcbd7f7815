#include "ui/widgets/subtabs.h"

static void click_subtab(struct ui *ui, int subtab)
{
    ui_page(ui)->subtab = subtab;
}

struct box subtabs_draw(struct ui *ui, struct page *page, struct rect area, const struct subtab *subtabs, size_t count,
                        unsigned offered)
{
    struct box box = box_draw(area, "");

    offered &= (1U << count) - 1;
    for (size_t skipped = 0; skipped <= count && !(offered >> page->subtab & 1); skipped++)
        page->subtab = page->subtab + 1 < (int)count ? page->subtab + 1 : 0;
    /* On a narrow screen, start late enough for the current title to show. */
    for (int subtab = area.width < 70 ? MAX(page->subtab - 2, 0) : 0; subtab < (int)count; subtab++) {
        int start = box.top.x;
        box.top.selected = subtab == page->subtab;
        if (offered >> subtab & 1 &&
            pen_whole(&box.top, box.top.selected ? ROLE_TITLE : ROLE_DIM, " %s ", subtabs[subtab].title))
            ui_add_hotspot(ui, (struct hotspot){ { start, box.top.y, box.top.x - start, 1 },
                                                 .click = click_subtab,
                                                 .number = subtab });
    }
    box.top.selected = false;
    return box;
}

void subtabs_turn(struct ui *ui, int key)
{
    ui_page(ui)->subtab++;
}
