#include "ui/widgets/list.h"

#include "base/text.h"
#include "ui/keys.h"

#include <stdlib.h>
#include <string.h>

/* Rows sampled from the whole list to decide which columns have anything to show. */
enum { SAMPLED_ROWS = 48 };

void list_release_rows(struct list *list)
{
    section_replace(&list->section, NULL);
    list->order.count = 0;
    list->outdated = true;
}

void list_free(struct list *list)
{
    list_release_rows(list);
    free(list->order.items);
}

bool list_use(struct list *list, enum table_id table, const char *hidden, const char *sort_key)
{
    if (list->columns.table == tables[table])
        return false;
    struct list fresh = {
        .table = table, .follows = list->follows && !list->columns.table, .identity = list->identity, .outdated = true
    };
    list_free(list);
    *list = fresh;
    columns_init(&list->columns, tables[table]);
    list->hidden = hidden;
    list->sort = sort_key ? table_field(tables[table], sort_key) : NULL;
    list->descending = list->sort && field_sorts_descending(list->sort);
    return true;
}

const void *list_row(const struct list *list, size_t position)
{
    return position < list->order.count ? section_row(list->section, list->order.items[position]) : NULL;
}

const void *list_selected(const struct list *list)
{
    return list_row(list, list->cursor);
}

/* Rows seldom move far, so look outward from where it was. */
static void find_followed_row(struct list *list)
{
    size_t count = list->order.count, start = MIN(list->cursor, count - 1);

    for (size_t distance = 0; distance < count; distance++) {
        const size_t positions[] = { start + distance, start - distance };
        for (size_t side = 0; side < ARRAY_LEN(positions); side++) {
            if (positions[side] < count &&
                table_identity(list->columns.table, list_row(list, positions[side])) == list->identity) {
                list->top += positions[side] - MIN(list->cursor, positions[side] + list->top);
                list->cursor = positions[side];
                return;
            }
        }
    }
    list->cursor = start;
    list->identity = table_identity(list->columns.table, list_selected(list));
}

void list_update(struct list *list, const struct snapshot *snapshot, bool (*keep)(const void *row, const void *context),
                 const void *context)
{
    const struct section *section = snapshot->sections[list->table];
    struct query query = { list->filter.count ? &list->filter : NULL, keep, context, list->sort, list->descending, 0 };

    if (section == list->section && !list->outdated)
        return;
    section_replace(&list->section, section_hold(section));
    query_run(&query, section, &snapshot->at, &list->order);
    list->outdated = false;
    list->measured = false;
    if (list->follows && list->order.count)
        find_followed_row(list);
    else if (!list->follows)
        list->cursor = 0;
}

void list_follow(struct list *list, uint64_t identity)
{
    list->follows = list->outdated = true;
    list->identity = identity;
}

void list_move(struct list *list, int down)
{
    if (!list->order.count || !down)
        return;
    list->cursor = (size_t)CLAMP((int64_t)list->cursor + down, 0, (int64_t)list->order.count - 1);
    list->follows = true;
    list->identity = table_identity(list->columns.table, list_selected(list));
}

void list_scroll(struct list *list, int rows)
{
    size_t room = (size_t)MAX(rows, 1), count = list->order.count;

    list->top = MIN(MIN(list->top, list->cursor), count - MIN(room, count));
    if (list->cursor < count && list->cursor >= list->top + room)
        list->top = list->cursor + 1 - room;
    list->visible = rows > 0 ? MIN(room, count - list->top) : 0;
}

/* The next column on screen in that direction; for a view with no columns, the next that would be. */
static const struct field *neighbour(const struct list *list, const struct field *from, int right)
{
    const struct columns *columns = &list->columns;
    int at = right > 0 ? -1 : (int)columns->count;

    for (size_t i = 0; i < columns->count; i++)
        at = columns->each[i].field == from ? (int)i : at;
    for (at += right; at >= 0 && at < (int)columns->count; at += right) {
        const struct column *column = &columns->each[at];
        if (list->shows_columns ? column->width : column->field->width && column->field->drop <= 3)
            return column->field;
    }
    return NULL;
}

const struct field *list_move_column(struct list *list, int right)
{
    if (!list->shows_columns)
        return NULL;
    const struct field *next = neighbour(list, list->chosen_column, right);
    return list->chosen_column = next ? next : list->chosen_column;
}

static void sort_by(struct list *list, const struct field *field)
{
    list->descending = field == list->sort ? !list->descending : field && field_sorts_descending(field);
    list->sort = field;
    list->outdated = true;
    list->follows = false;
}

void list_sort_next(struct list *list, bool only_reverse)
{
    if (only_reverse && !list->sort)
        sort_by(list, list->chosen_column ? list->chosen_column : neighbour(list, NULL, 1));
    if (only_reverse) {
        sort_by(list, list->sort);
    } else if (list->chosen_column && list->chosen_column != list->sort) {
        sort_by(list, list->chosen_column);
    } else {
        sort_by(list, neighbour(list, list->sort, 1));
        list->chosen_column = NULL;
    }
}

const char *list_set_filter(struct list *list, const char *text)
{
    static struct filter trial;

    if (filter_parse(&trial, list->columns.table, text))
        return trial.error;
    filter_parse(&list->filter, list->columns.table, text);
    FORMAT(list->filter_text, "%s", text);
    list->outdated = true;
    list->follows = list->follows && !*text;
    return NULL;
}

/* A click selects a row; one on the selected row opens it. */
static void click_row(struct ui *ui, int position, int x)
{
    struct list *list = &ui_place(ui)->list;

    if ((size_t)position == list->cursor)
        keys_press(ui, KEY_RETURN);
    else
        list_move(list, position - (int)list->cursor);
}

void list_add_row_hotspot(struct ui *ui, struct rect line, size_t position)
{
    ui_add_hotspot(ui, (struct hotspot){ line, .click = click_row, .number = (int)position });
}

static void click_title(struct ui *ui, int column, int x)
{
    struct list *list = &ui_place(ui)->list;
    sort_by(list, list->columns.each[column].field);
}

static void draw_titles(struct ui *ui, const struct list *list, struct pen pen)
{
    for (const struct column *column = list->columns.each; column < list->columns.each + list->columns.count;
         column++) {
        const struct field *field = column->field;
        if (!column->width)
            continue;
        ui_add_hotspot(ui, (struct hotspot){ { pen.x, pen.y, column->width, 1 },
                                             .click = click_title,
                                             .number = (int)(column - list->columns.each) });
        pen.selected = field == list->chosen_column;
        struct pen mark = pen;
        (field_is_text(field) ? pen_left : pen_right)(&pen, field == list->sort ? ROLE_ACCENT : ROLE_TITLE,
                                                      field->title, column->width);
        mark.x = field_is_text(field) ? mark.x + (int)strlen(field->title) : pen.x;
        mark.end++;
        pen_glyph(&mark, ROLE_ACCENT, list->descending ? glyphs->falling : glyphs->rising, field == list->sort);
        pen.x += column->gap + list->spacing;
    }
}

static void draw_row(const struct ui *ui, const struct list *list, struct pen pen, const void *row)
{
    const struct moment *at = &ui->snapshot.at;
    bool stale = row_is_stale(row, at);
    char buffer[VALUE_TEXT_SIZE];
    struct value value;

    /* In the margin, so that staleness shows without colour. */
    pen_glyph(&(struct pen){ pen.x - 1, pen.y, pen.x, false }, ROLE_WARNING, L'~', stale);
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
            choice == COLUMN_AUTO && text_lists(list->hidden, columns->each[i].field->key) ? COLUMN_OFF : choice;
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

void list_draw(struct ui *ui, struct list *list, struct box *box, const char *when_empty)
{
    struct rect area = box->inside;
    _Alignas(8) char room[LIST_ROW_ROOM];

    list->shows_columns = true;
    list_scroll(list, area.height - 1);
    list_draw_position(list, box);
    if (!list->order.count) {
        if (*list->filter_text && section_count(list->section))
            notice_draw(area, "Nothing matches the filter", "Esc clears it.");
        else
            notice_draw_empty(ui, area, list->table, when_empty);
        return;
    }
    size_t hotspots = ui->hotspots.count;
    choose_columns(ui, list, area.width);
    draw_titles(ui, list, pen_at(rect_take_top(&area, 1), 0));
    for (size_t position = list->top; position < list->top + list->visible; position++) {
        struct rect line = rect_take_top(&area, 1);
        struct pen pen = pen_at(line, 0);
        pen.selected = position == list->cursor && !list->unfocused;
        draw_row(ui, list, pen, row_to_draw(ui, list, position, room));
        list_add_row_hotspot(ui, line, position);
    }
    ui->hotspots.count = list->inert ? hotspots : ui->hotspots.count;
}
