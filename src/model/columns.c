#include "model/columns.h"

#include "base/text.h"

#include <string.h>

/* A low-priority column is dropped before a name is cut to less than this width. */
enum { NAME_WORTH_KEEPING = 18 };
/* Text is never cut narrower than this. */
enum { NARROWEST_TEXT = 6 };

void columns_init(struct columns *columns, const struct table *table)
{
    *columns = (struct columns){ .table = table, .count = MIN(table->field_count, MAX_COLUMNS) };
    for (size_t i = 0; i < columns->count; i++) {
        const struct field *field = &table->fields[i];
        /* Amounts change from sample to sample, so reserve their full width from the start. */
        int least = field->unit >= UNIT_COUNT ? field->width : 0;
        columns->each[i] = (struct column){ .field = field, .wanted = MAX(least, (int)strlen(field->title)) };
    }
}

/* Whether the column would be shown, given room. */
static bool column_is_wanted(const struct column *column)
{
    return column->choice == COLUMN_ON || (column->choice == COLUMN_AUTO && column->field->width && column->has_values);
}

const char *cell_text(char out[VALUE_TEXT_SIZE], const struct table *table, const struct field *field, const void *row,
                      const struct moment *at, struct value *value)
{
    char text[VALUE_TEXT_SIZE];

    *value = field_value(field, row, at);
    if (!value->type && field->fallback) {
        const struct field *other = table_field(table, field->fallback);
        struct value fallback = field_value(other, row, at);
        if (fallback.type)
            return format_into(out, VALUE_TEXT_SIZE, "(%s)", value_format(text, fallback, other->unit));
    }
    return value_format(out, *value, field->unit);
}

void columns_measure(struct columns *columns, const void *row, const struct moment *at)
{
    char buffer[VALUE_TEXT_SIZE];
    struct value value;

    for (struct column *column = columns->each; column < columns->each + columns->count; column++) {
        if (column->choice == COLUMN_OFF || (column->choice == COLUMN_AUTO && !column->field->width))
            continue;
        const char *text = cell_text(buffer, columns->table, column->field, row, at, &value);
        column->has_values |= strcmp(text, "-") != 0;
        column->wanted = MAX(column->wanted, (int)text_width(text));
    }
}

static bool can_shrink(const struct column *column)
{
    return field_is_text(column->field) && !column->field->names;
}

/* Text just after a number would read as its unit, and a title of two words would run into its neighbour. */
static bool needs_wide_gap(const struct field *left, const struct field *right)
{
    return (!field_is_text(left) && field_is_text(right)) || strchr(left->title, ' ') || strchr(right->title, ' ');
}

int columns_width(struct columns *columns)
{
    struct column *previous = NULL;
    int total = 0;

    for (struct column *column = columns->each; column < columns->each + columns->count; column++) {
        if (!column->width)
            continue;
        if (previous)
            total += previous->gap = 1 + needs_wide_gap(previous->field, column->field);
        total += column->width;
        column->gap = 0;
        previous = column;
    }
    return total;
}

/* The rightmost column with the highest `drop`. A column that the user turned on counts as `drop` 0. */
static struct column *least_needed(struct columns *columns, unsigned *drop)
{
    struct column *least = NULL;

    *drop = 0;
    for (struct column *column = columns->each; column < columns->each + columns->count; column++) {
        unsigned own = column->choice == COLUMN_ON ? 0 : column->field->drop;
        if (column->width && own >= *drop) {
            least = column;
            *drop = own;
        }
    }
    return least;
}

static struct column *widest_text(struct columns *columns)
{
    struct column *widest = NULL;

    for (struct column *column = columns->each; column < columns->each + columns->count; column++)
        if (can_shrink(column) && column->width > NARROWEST_TEXT && (!widest || column->width > widest->width))
            widest = column;
    return widest;
}

void columns_fit(struct columns *columns, int width)
{
    unsigned drop;

    for (struct column *column = columns->each; column < columns->each + columns->count; column++) {
        int kept = can_shrink(column) ? MAX(column->field->width, NAME_WORTH_KEEPING) : column->wanted;
        column->width = column_is_wanted(column) ? MIN(column->wanted, kept) : 0;
    }
    for (struct column *least; columns_width(columns) > width && (least = least_needed(columns, &drop));) {
        struct column *text = drop ? NULL : widest_text(columns);
        if (text)
            text->width--;
        else
            least->width = 0;
    }
    /* Share the spare width evenly among the columns that were cut. */
    for (int spare = width - columns_width(columns), before = -1; spare > 0 && spare != before;) {
        before = spare;
        for (struct column *column = columns->each; spare && column < columns->each + columns->count; column++) {
            bool grows = column->width && column->width < column->wanted;
            column->width += grows;
            spare -= grows;
        }
    }
}
