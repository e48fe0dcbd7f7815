/* Where the data comes from, what it costs, and why any is missing. */
#include "ui/ui.h"

#include <string.h>

static void draw_sources(struct ui *ui, struct page *page, struct rect area)
{
    struct rect below = rect_take_bottom(&area, area.height >= 12 ? 5 : 0);
    struct box box = box_draw(area, "Sources");
    char text[VALUE_TEXT_SIZE];

    list_use(&page->list, TABLE_SOURCES, NULL, NULL);
    list_update(&page->list, &ui->snapshot, NULL, NULL);
    list_draw(ui, &page->list, &box, "Nothing is being read");
    const struct source_row *source = list_selected(&page->list);
    if (source) {
        const char *reason = ui_field(ui, text, TABLE_SOURCES, source, "reason");
        box = box_draw(below, source->name ? source->name : "");
        pen_paragraph(&box.inside, ROLE_TEXT, strcmp(reason, "-") == 0 ? "Working, with nothing to remark." : reason);
    }
}

const struct view sources_view = { "Sources", 0, draw_sources, .is_overlay = true };
