#include "export/csv.h"

#include "export/buffered_writer.h"

#include <stdlib.h>

static bool is_column(const struct field *field)
{
    return !(field->flags & (FIELD_SCREEN_ONLY | FIELD_HOST));
}

static enum table_id table_of(const struct selection *selection)
{
    return __builtin_ctzll(selection->tables);
}

/*
 * A leading apostrophe stops a spreadsheet from running the text as a formula. A spreadsheet that splits on semicolons
 * starts a new field after each, even inside quotes, so those need one too. Clean text has no tab or line end.
 */
static void put_text(struct writer *writer, const char *text)
{
    bool quoted = strpbrk(text, ",;\"");

    writer_put(writer, "\"", quoted);
    for (const char *at = text; *at; at++) {
        if (at == text || at[-1] == ';') {
            char first = at[strspn(at, " \"")];
            writer_put(writer, "'", first && strchr("=+-@", first));
        }
        writer_put(writer, "\"", *at == '"');
        writer_put(writer, at, 1);
    }
    writer_put(writer, "\"", quoted);
}

static void put_field(struct writer *writer, struct value value, enum unit unit)
{
    PUT(writer, ",");
    if (value.type == VALUE_TEXT)
        put_text(writer, value.text);
    else
        writer_put_value(writer, value, unit);
}

static void put_flagged(struct writer *writer, const struct table *table, const void *row, const struct moment *at,
                        bool saturated)
{
    bool any = false;

    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++) {
        struct value value = field_value(field, row, at);
        if (is_column(field) && (saturated ? value.saturated : value.reset)) {
            writer_put(writer, " ", any);
            writer_put_text(writer, field->key);
            any = true;
        }
    }
}

static void put_row(struct writer *writer, const struct table *table, const void *row, const struct snapshot *snapshot)
{
    bool flagged = false;

    writer_put_value(writer, WHOLE(snapshot->wall_ns), UNIT_TIME);
    put_field(writer, value_of_text(snapshot->host), UNIT_PLAIN);
    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++) {
        if (!is_column(field))
            continue;
        struct value value = field_value(field, row, &snapshot->at);
        put_field(writer, value, field->unit);
        flagged |= value.saturated || value.reset;
    }
    for (int column = 0; table->flags & TABLE_COUNTED && column < 2; column++) {
        PUT(writer, ",");
        if (flagged)
            put_flagged(writer, table, row, &snapshot->at, column == 0);
    }
    PUT(writer, "\r\n");
}

void csv_write_header(FILE *out, const struct selection *selection)
{
    const struct table *table = tables[table_of(selection)];

    fputs(table_field(table, "time") ? "sample_time,host" : "time,host", out);
    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++)
        if (is_column(field))
            fprintf(out, ",%s", field->key);
    fputs(table->flags & TABLE_COUNTED ? ",saturated,reset\r\n" : "\r\n", out);
}

void csv_write(FILE *out, const struct snapshot *snapshot, const struct selection *selection)
{
    enum table_id table = table_of(selection);
    struct writer *writer = writer_open(out);
    row_order order = { 0 };

    selection_rows(selection, snapshot, table, &order);
    LIST_EACH (position, order)
        put_row(writer, tables[table], section_row(snapshot->sections[table], *position), snapshot);
    free(order.items);
    writer_close(writer);
}
