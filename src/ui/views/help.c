/* The keys, columns and marks of the page beneath. */
#include "ui/keys.h"

enum { KEY_WIDTH = 12, HELP_COLUMN_WIDTH = 76 };

struct help_line {
    const char *name, *text; /* no text for a heading */
};
typedef LIST(struct help_line) help_lines;

static void add_binding(const struct binding *binding, void *context)
{
    *LIST_PUSH(*(help_lines *)context) = (struct help_line){ binding->name, binding->help };
}

static void gather_help(struct ui *ui, help_lines *lines)
{
    static const struct help_line marks[] = {
        { "Marks", NULL },
        { "-", "Not known, which is never shown as 0" },
        { "~14%", "An estimate: this chip's tick is nominal or unconfirmed" },
        { "sat 255+", "The counter is full and has stopped" },
        { "reset", "Somebody cleared the counter, so this sample has no rate" },
        { "stale ~", "The row has missed its refresh: totals stay, rates go" },
    };
    const struct list *list = &ui_beneath(ui)->list;

    if (list->chosen_column) {
        *LIST_PUSH(*lines) = (struct help_line){ .name = "The chosen column" };
        *LIST_PUSH(*lines) = (struct help_line){ list->chosen_column->title, list->chosen_column->help };
    }
    *LIST_PUSH(*lines) = (struct help_line){ .name = "Keys" };
    /* As they are in the page beneath. */
    ui->depth--;
    keys_each(ui, ui_page(ui)->view, add_binding, lines);
    ui->depth++;
    if (list->shows_columns)
        *LIST_PUSH(*lines) = (struct help_line){ .name = "Columns" };
    for (const struct column *column = list->columns.each;
         list->shows_columns && column < list->columns.each + list->columns.count; column++)
        if (column->width)
            *LIST_PUSH(*lines) = (struct help_line){ column->field->title, column->field->help };
    for (size_t i = 0; i < ARRAY_LEN(marks); i++)
        *LIST_PUSH(*lines) = marks[i];
}

static void draw_help(struct ui *ui, struct page *page, struct rect area)
{
    static help_lines lines;
    struct box box = box_draw(area, "Help");
    int across = MAX(box.inside.width / HELP_COLUMN_WIDTH, 1), height = box.inside.height;

    lines.count = 0;
    gather_help(ui, &lines);
    page->top = CLAMP(page->top, 0, MAX((int)lines.count - height * across, 0));
    if ((int)lines.count > page->top + height * across)
        pen_at_end(&box.bottom, ROLE_DIM, " more below ");
    const struct help_line *line = lines.items + page->top;
    for (int column = 0; column < across; column++) {
        struct rect strip = rect_take_left(&box.inside, box.inside.width / (across - column));
        for (int row = 0; row < height && line < lines.items + lines.count; row++, line++) {
            struct pen pen = pen_at(strip, row);
            pen_space(&pen, line->text ? 1 : 0);
            pen_left(&pen, line->text ? ROLE_ACCENT : ROLE_TITLE, line->name,
                     line->text ? KEY_WIDTH - 1 : pen_room(&pen));
            pen_left(&pen, ROLE_TEXT, line->text ? line->text : "", pen_room(&pen) - (column + 1 < across));
        }
    }
}

static bool scroll_help(struct ui *ui, struct page *page, int right, int down)
{
    page->top = MAX(page->top + down, 0);
    return true;
}

const struct view help_view = { "Help", 0, draw_help, .steer = scroll_help, .is_overlay = true };
