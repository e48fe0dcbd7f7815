/* A list on screen: its columns, titles and rows, and what a click on them does. */
#include "base/text.h"
#include "ui/keys.h"

#include <string.h>

/* Rows sampled from the whole list to decide which columns have anything to show. */
enum { SAMPLED_ROWS = 48 };

/* A click selects a row; one on the selected row opens it. */
static void click_row(struct ui *ui, int position)
{
    struct list *list = &ui_page(ui)->list;

    if ((size_t)position == list->cursor)
        keys_press(ui, KEY_RETURN);
    else
        list_move(list, position - (int)list->cursor);
}

void list_add_row_hotspot(struct ui *ui, struct rect line, size_t position)
{
    ui_add_hotspot(ui, (struct hotspot){ line, .click = click_row, .number = (int)position });
}

static void click_title(struct ui *ui, int column)
{
    struct list *list = &ui_page(ui)->list;
    list_sort_by(list, list->columns.each[column].field);
}

void list_draw_title(struct ui *ui, const struct list *list, struct pen *pen, const struct field *field, int width)
{
    struct pen title = pen_split(pen, width), mark = title;
    int column = 0;

    while (list->columns.each[column].field != field)
        column++;
    ui_add_hotspot(ui, (struct hotspot){ { title.x, title.y, width, 1 }, .click = click_title, .number = column });
    title.selected = field == list->chosen_column;
    (field_is_text(field) ? pen_left : pen_right)(&title, field == list->sort ? ROLE_ACCENT : ROLE_TITLE, field->title,
                                                  width);
    mark.x = field_is_text(field) ? mark.x + (int)strlen(field->title) : title.x;
    mark.end++;
    pen_glyph(&mark, ROLE_ACCENT, list->descending ? glyphs->falling : glyphs->rising, field == list->sort);
}

static void draw_titles(struct ui *ui, const struct list *list, struct pen pen)
{
    for (const struct column *column = list->columns.each; column < list->columns.each + list->columns.count;
         column++) {
        if (!column->width)
            continue;
        list_draw_title(ui, list, &pen, column->field, column->width);
        pen_space(&pen, column->gap + list->spacing);
    }
}

static void draw_row(const struct ui *ui, const struct list *list, struct pen pen, const void *row)
{
    const struct moment *at = &ui->snapshot.at;
    bool stale = row_is_stale(row, at);
    char buffer[VALUE_TEXT_SIZE];
    struct value value;

    /* In the margin, so that staleness shows without colour. */
    pen_glyph(&(struct pen){ .x = pen.x - 1, .y = pen.y, .end = pen.x }, ROLE_WARNING, glyphs->stale, stale);
    for (const struct column *column = list->columns.each; column < list->columns.each + list->columns.count;
         column++) {
        const struct field *field = column->field;
        if (!column->width)
            continue;
        const char *text = cell_text(buffer, list->columns.table, field, row, at, &value);
        enum role role = value_role(field, value);
        if (field->unit == UNIT_BIT_RATE)
            text = ui_format(ui, buffer, value, field->unit);
        (field_is_text(field) ? pen_left : pen_right)(&pen, stale && role != ROLE_CRITICAL ? ROLE_DIM : role, text,
                                                      column->width);
        pen_space(&pen, column->gap + list->spacing);
    }
    pen_space(&pen, pen_room(&pen));
}

static const void *row_to_draw(const struct ui *ui, const struct list *list, size_t position, void *room)
{
    return list->freshen ? list->freshen(ui, list_row(list, position), room) : list_row(list, position);
}

static void choose_columns(const struct ui *ui, struct list *list, int width)
{
    struct columns *columns = &list->columns;
    _Alignas(8) char room[LIST_ROW_ROOM];
    int shown = 0;

    for (size_t i = 0; i < columns->count; i++) {
        uint8_t choice = ui->preferences->columns[list->table][i];
        columns->each[i].choice =
            choice == COLUMN_AUTO && words_have(list->hidden, columns->each[i].field->key) ? COLUMN_OFF : choice;
        if (columns->each[i].field == list->essential && choice == COLUMN_AUTO)
            columns->each[i].choice = COLUMN_ON;
    }
    for (size_t position = 0; !list->measured && position < list->order.count;
         position += list->order.count / SAMPLED_ROWS + 1)
        columns_measure(columns, list_row(list, position), &ui->snapshot.at);
    list->measured = true;
    for (size_t i = 0; i < list->visible; i++)
        columns_measure(columns, row_to_draw(ui, list, list->top + i, room), &ui->snapshot.at);
    columns_fit(columns, width);
    for (size_t i = 0; i < columns->count; i++)
        shown += columns->each[i].width > 0;
    list->spacing = CLAMP((width - columns_width(columns)) / MAX(shown - 1, 1), 0, 2);
}

void list_draw_position(const struct list *list, struct box *box)
{
    char cursor[VALUE_TEXT_SIZE], count[VALUE_TEXT_SIZE];

    if (list->order.count > list->visible || *list->filter_text)
        pen_at_end(&box->bottom, ROLE_DIM, " %s of %s ",
                   value_format(cursor, WHOLE(MIN(list->cursor + 1, list->order.count)), UNIT_COUNT),
                   value_format(count, WHOLE(list->order.count), UNIT_COUNT));
    if (*list->filter_text)
        pen_format(&box->bottom, ROLE_ACCENT, " filter: %s ", list->filter_text);
}

void list_draw_empty(const struct ui *ui, const struct list *list, struct rect area, const char *when_empty)
{
    if (*list->filter_text && section_count(list->section))
        notice_draw(area, "Nothing matches the filter", *list->suggestion ? list->suggestion : "Esc clears it.");
    else
        notice_draw_empty(ui, area, list->table, when_empty);
}

void list_draw(struct ui *ui, struct list *list, struct box *box, const char *when_empty)
{
    struct rect area = box->inside;
    _Alignas(8) char room[LIST_ROW_ROOM];

    list->shows_columns = true;
    list_scroll(list, area.height - 1);
    list_draw_position(list, box);
    notice_draw_late_baseline(ui, &box->bottom, list->table);
    if (!list->order.count) {
        list_draw_empty(ui, list, area, when_empty);
        return;
    }
    choose_columns(ui, list, area.width);
    draw_titles(ui, list, pen_at(rect_take_top(&area, 1), 0));
    for (size_t position = list->top; position < list->top + list->visible; position++) {
        struct rect line = rect_take_top(&area, 1);
        struct pen pen = pen_at(line, 0);
        pen.selected = position == list->cursor && !list->unfocused;
        draw_row(ui, list, pen, row_to_draw(ui, list, position, room));
        list_add_row_hotspot(ui, line, position);
    }
}
