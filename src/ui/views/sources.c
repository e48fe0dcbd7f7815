/* Where the data comes from, what it costs, and why any is missing. */
#include "ui/ui.h"

#include <string.h>

enum { LEAST_DETAILS_HEIGHT = 5, NAME_WIDTH = 12, TABLE_NAME_WIDTH = 22 };

static unsigned trouble_first(const void *row)
{
    return ((const struct source_row *)row)->status != SOURCE_OK;
}

static void draw_source(const struct ui *ui, struct rect *area, const struct source_row *source)
{
    struct pen name = pen_at(*area, 0);
    struct rect rest = *area;
    char text[VALUE_TEXT_SIZE];
    const char *reason = ui_field(ui, text, TABLE_SOURCES, source, "reason");

    pen_left(&name, ROLE_TITLE, source->name ? source->name : "", NAME_WIDTH);
    rect_take_left(&rest, NAME_WIDTH + 1);
    pen_paragraph(&rest, source->status == SOURCE_OK ? ROLE_TEXT : ROLE_WARNING,
                  strcmp(reason, "-") == 0 ? "" : reason);
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        if (!(source->tables & TABLE_BIT(id)) || tables[id]->flags & TABLE_INTERNAL)
            continue;
        struct pen pen = pen_at(rect_take_top(&rest, 1), 0);
        pen_left(&pen, ROLE_TEXT, tables[id]->name, TABLE_NAME_WIDTH);
        pen_text(&pen, ROLE_DIM, tables[id]->help);
    }
    rect_take_top(area, MAX(rest.y - area->y, 1) + 1);
}

/* The chosen source, and as many after it as fit. */
static void draw_details(const struct ui *ui, struct rect area, const struct list *list)
{
    struct box box = box_draw(area, "What each source gives");

    for (size_t position = list->cursor; position < list->order.count && box.inside.height > 0; position++)
        draw_source(ui, &box.inside, list_row(list, position));
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    struct list *list = &page->list;

    list_use(list, TABLE_SOURCES, NULL, NULL);
    list->rank = trouble_first;
    list_update(list, &ui->snapshot, NULL, NULL);
    if (list_selected(list) && area.height >= 12)
        draw_details(ui, rect_take_bottom(&area, MAX(area.height - (int)list->order.count - 3, LEAST_DETAILS_HEIGHT)),
                     list);
    struct box box = box_draw(area, "Sources");
    list_draw(ui, list, &box, "Nothing is being read");
}

const struct view sources_view = { .name = "Sources", .draw = draw, .is_overlay = true };
