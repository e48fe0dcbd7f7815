/* Choosing the columns of the list beneath. */
#include "ui/keys.h"

#include <string.h>

static bool is_shown(const struct ui *ui, size_t position)
{
    const struct list *list = &ui_beneath(ui)->list;
    uint8_t choice = ui->preferences->columns[list->table][position];
    return choice == COLUMN_ON || (choice == COLUMN_AUTO && list->columns.each[position].width);
}

static void toggle_column(struct ui *ui, int key)
{
    uint8_t *choices = ui->preferences->columns[ui_beneath(ui)->list.table];
    size_t position = (size_t)ui_page(ui)->cursor;

    if (key == 'r')
        memset(choices, COLUMN_AUTO, MAX_COLUMNS);
    else if (position < ui_beneath(ui)->list.columns.count)
        choices[position] = is_shown(ui, position) ? COLUMN_OFF : COLUMN_ON;
}

static void click_column(struct ui *ui, int position)
{
    ui_page(ui)->cursor = position;
    toggle_column(ui, ' ');
}

static void draw_columns(struct ui *ui, struct page *page, struct rect area)
{
    const struct columns *columns = &ui_beneath(ui)->list.columns;
    struct box box = box_draw(area, "Columns");

    pen_format(&box.top, ROLE_DIM, "of %s ", columns->table->name);
    if ((size_t)page->cursor < columns->table->field_count)
        pen_whole(&box.bottom, ROLE_DIM, " the names work in filters, and under [columns] in the configuration ");
    page->top = CLAMP(page->top, MAX(page->cursor - box.inside.height + 1, 0), page->cursor);
    for (int position = page->top; position < (int)columns->count && box.inside.height; position++) {
        struct rect line = rect_take_top(&box.inside, 1);
        struct pen pen = pen_at(line, 0);
        bool shown = is_shown(ui, (size_t)position);
        pen.selected = position == page->cursor;
        pen_text(&pen, shown ? ROLE_GOOD : ROLE_DIM, shown ? "[x] " : "[ ] ");
        pen_left(&pen, ROLE_TEXT, columns->each[position].field->key, 23);
        pen_left(&pen, ROLE_DIM, columns->each[position].field->help, pen_room(&pen));
        ui_add_hotspot(ui, (struct hotspot){ line, .click = click_column, .number = position });
    }
}

static bool move_cursor(struct ui *ui, struct page *page, int right, int down)
{
    page->cursor = CLAMP(page->cursor + down, 0, (int)ui_beneath(ui)->list.columns.count - 1);
    return true;
}

static const struct binding column_bindings[] = {
    { { ' ', KEY_RETURN }, "Space", "Toggle", "Show or hide the column", toggle_column, NULL },
    { { 'r' }, "r", "Reset", "Go back to the usual columns", toggle_column, NULL },
    { .name = NULL },
};

const struct view columns_view = {
    "Columns", 0, draw_columns, .steer = move_cursor, .bindings = column_bindings, .is_overlay = true
};
