#include "ui/widgets/list.h"

#include <stdlib.h>
#include <string.h>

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

/* A counting sort, which keeps the order among rows of one rank. */
static void order_by_rank(struct list *list)
{
    uint32_t *ranked = allocate(list->order.count, sizeof(*ranked));
    size_t starts[LIST_RANKS + 1] = { 0 };

    for (size_t position = 0; position < list->order.count; position++)
        starts[LIST_RANKS - list->rank(list_row(list, position))]++;
    for (size_t i = 1; i < LIST_RANKS; i++)
        starts[i] += starts[i - 1];
    for (size_t position = 0; position < list->order.count; position++)
        ranked[starts[LIST_RANKS - 1 - list->rank(list_row(list, position))]++] = list->order.items[position];
    memcpy(list->order.items, ranked, list->order.count * sizeof(*ranked));
    free(ranked);
}

void list_update(struct list *list, const struct snapshot *snapshot, bool (*keep)(const void *row, const void *context),
                 const void *context)
{
    const struct section *section = snapshot->sections[list->table];
    struct query query = { .filter = list->filter.count ? &list->filter : NULL,
                           .keep = keep,
                           .context = context,
                           .sort = list->sort,
                           .descending = list->descending };

    if (section == list->section && !list->outdated)
        return;
    list->updates += section != list->section;
    section_replace(&list->section, section_hold(section));
    query_run(&query, section, &snapshot->at, &list->order);
    if (list->rank && !list->sorted_by_user && list->order.count)
        order_by_rank(list);
    if (list->order.count || !filter_suggest(&list->filter, section, &snapshot->at, list->suggestion))
        *list->suggestion = '\0';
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

void list_sort_by(struct list *list, const struct field *field)
{
    list->descending = field == list->sort ? !list->descending : field && field_sorts_descending(field);
    list->sort = field;
    list->sorted_by_user = field != NULL;
    list->outdated = true;
    list->follows = false;
}

void list_sort_next(struct list *list, bool only_reverse)
{
    if (only_reverse && !list->sort)
        list_sort_by(list, list->chosen_column ? list->chosen_column : neighbour(list, NULL, 1));
    if (only_reverse) {
        list_sort_by(list, list->sort);
    } else if (list->chosen_column && list->chosen_column != list->sort) {
        list_sort_by(list, list->chosen_column);
    } else {
        list_sort_by(list, neighbour(list, list->sort, 1));
        list->chosen_column = NULL;
    }
}

const char *list_set_filter(struct list *list, const char *text)
{
    struct filter trial;

    if (filter_parse(&trial, list->columns.table, text))
        return FORMAT(list->filter_problem, "%s", trial.error);
    filter_parse(&list->filter, list->columns.table, text);
    FORMAT(list->filter_text, "%s", text);
    list->updates++;
    list->outdated = true;
    list->follows = list->follows && !*text;
    return NULL;
}
