#include "export/plain_text.h"

#include "base/text.h"
#include "model/columns.h"
#include "model/route_rows.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Writes the column titles if `row` is NULL. */
static void write_line(FILE *out, const struct columns *columns, const void *row, const struct moment *at,
                       bool in_bytes)
{
    char buffer[VALUE_TEXT_SIZE];
    struct value value;
    int pending_spaces = 0;

    for (const struct column *column = columns->each; column < columns->each + columns->count; column++) {
        if (!column->width)
            continue;
        const char *text =
            row ? cell_text(buffer, columns->table, column->field, row, at, &value) : column->field->title;
        if (row && in_bytes && value.type && column->field->unit == UNIT_BIT_RATE)
            text = byte_rate_format(buffer, value_number(value));
        int padding = column->width - (int)text_width(text);
        bool left = field_is_text(column->field);
        fprintf(out, "%*s%s", pending_spaces + (left ? 0 : padding), "", text);
        pending_spaces = 2 + (left ? padding : 0);
    }
    fputs(row && row_is_stale(row, at) ? "  (stale)\n" : "\n", out);
}

void plain_text_write_table(FILE *out, const struct section *section, const row_order *order, const struct moment *at,
                            const struct selection *selection)
{
    struct columns columns;

    columns_init(&columns, tables[section->table]);
    for (size_t i = 0; i < columns.count; i++) {
        if (columns.each[i].field->flags & FIELD_PRIVATE)
            columns.each[i].choice = COLUMN_OFF;
        else if (selection->columns)
            columns.each[i].choice = selection->columns[section->table][i];
    }
    LIST_EACH (position, *order)
        columns_measure(&columns, section_row(section, *position), at);
    columns_fit(&columns, INT_MAX / 2);
    fprintf(out, "\n%s%s\n", columns.table->name, order->count ? "" : ": none");
    if (order->count)
        write_line(out, &columns, NULL, at, false);
    LIST_EACH (position, *order) {
        const void *row = section_row(section, *position);
        /* A blank line comes before each further route. */
        if (section->table == TABLE_HOPS && position != order->items && ((const struct hop_row *)row)->hop == 1)
            fputc('\n', out);
        write_line(out, &columns, row, at, selection->rates_in_bytes);
    }
}

void plain_text_write(FILE *out, const struct snapshot *snapshot, const struct selection *selection)
{
    char time[VALUE_TEXT_SIZE];
    row_order order = { 0 };

    fprintf(out, "%s  %s%s\n", snapshot->host, time_format(time, snapshot->wall_ns), SNAPSHOT_MARK(snapshot, "  ", ""));
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (selection_rows(selection, snapshot, table, &order))
            plain_text_write_table(out, snapshot->sections[table], &order, &snapshot->at, selection);
    free(order.items);
}

void plain_text_write_labelled(FILE *out, const char *label, const char *text)
{
    enum { INDENT = 12, WIDTH = 120 };

    if (!text || !*text)
        return;
    int column = fprintf(out, "%s%s", label, *label ? ":" : "");
    for (int length; (length = (int)strcspn(text += strspn(text, " "), " ")); text += length) {
        if (column > INDENT && column + 1 + length > WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        column += fprintf(out, "%*s%.*s", MAX(INDENT - column, 1), "", length, text);
    }
    fputc('\n', out);
}
