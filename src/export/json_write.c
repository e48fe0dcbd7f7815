/* Rows are streamed out, because building a tree of jansson values would take several times as long as a QP dump. */
#include "export/json_write.h"

#include "export/buffered_writer.h"

#include <stdlib.h>
#include <string.h>

struct json_field {
    const struct field *field;
    size_t length;
    char label[48]; /* ,"key": or, for the first, {"key": */
    /* Most values are the same as in the row above, so that one is kept as it was written, with its label. */
    struct value value;
    size_t written_length; /* 0 if it is not kept */
    char written[64];
};

static void put_flagged(struct writer *writer, const struct json_field *columns, size_t count, bool saturated)
{
    bool first = true;

    for (const struct json_field *column = columns; column < columns + count; column++) {
        if (saturated ? column->value.saturated : column->value.reset) {
            writer_put(writer, ",", !first);
            writer_put(writer, column->label + 1, column->length - 2);
            first = false;
        }
    }
}

static void put_field(struct writer *writer, struct json_field *column, struct value value)
{
    char *start = writer_room(writer);

    if (column->written_length && value.type == column->value.type && value.whole == column->value.whole) {
        memcpy(start, column->written, sizeof(column->written));
        writer->used += column->written_length;
    } else {
        memcpy(start, column->label, sizeof(column->label));
        writer->used += column->length;
        writer_put_json(writer, value, column->field->unit);
        /* If the buffer was flushed meanwhile, this wraps around to a huge length. */
        size_t length = (size_t)(writer->buffer + writer->used - start);
        column->written_length = length <= sizeof(column->written) ? length : 0;
        memcpy(column->written, start, sizeof(column->written));
    }
    column->value = value;
}

static void put_row(struct writer *writer, const struct table *table, struct json_field *columns, size_t count,
                    const void *row, const struct moment *at)
{
    bool flagged = false;

    for (struct json_field *column = columns; column < columns + count; column++) {
        struct value value = field_value(column->field, row, at);
        put_field(writer, column, value);
        flagged |= value.saturated || value.reset;
    }
    if (table->flags & TABLE_COUNTED) {
        PUT(writer, ",\"saturated\":[");
        put_flagged(writer, columns, flagged ? count : 0, true);
        PUT(writer, "],\"reset\":[");
        put_flagged(writer, columns, flagged ? count : 0, false);
        PUT(writer, "]");
    }
    PUT(writer, "}");
}

static void put_table(struct writer *writer, const struct section *section, const row_order *order,
                      const struct moment *at)
{
    const struct table *table = tables[section->table];
    struct json_field *columns = allocate(table->field_count, sizeof(*columns));
    size_t count = 0;

    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++) {
        if (field->flags & FIELD_SCREEN_ONLY)
            continue;
        columns[count].field = field;
        columns[count].length = strlen(FORMAT(columns[count].label, "%c\"%s\":", count ? ',' : '{', field->key));
        count++;
    }
    PUT(writer, ",");
    writer_put_json(writer, value_of_text(table->name), UNIT_PLAIN);
    PUT(writer, ":[");
    LIST_EACH (position, *order) {
        if (position != order->items)
            PUT(writer, ",");
        put_row(writer, table, columns, count, section_row(section, *position), at);
    }
    PUT(writer, "]");
    free(columns);
}

void json_write(FILE *out, const struct snapshot *snapshot, const struct selection *selection)
{
    struct writer *writer = writer_open(out);
    row_order order = { 0 };

    PUT(writer, "{\"schema\":");
    writer_put_json(writer, WHOLE(JSON_SCHEMA), UNIT_PLAIN);
    PUT(writer, ",\"time\":");
    writer_put_json(writer, WHOLE(snapshot->wall_ns), UNIT_TIME);
    PUT(writer, ",\"host\":");
    writer_put_json(writer, value_of_text(snapshot->host), UNIT_PLAIN);
    PUT(writer, ",\"simulated\":");
    writer_put_json(writer, BOOLEAN(snapshot->simulated), UNIT_PLAIN);
    if (snapshot->captured)
        PUT(writer, ",\"captured\":true");
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (selection_rows(selection, snapshot, table, &order))
            put_table(writer, snapshot->sections[table], &order, &snapshot->at);
    PUT(writer, "}\n");
    free(order.items);
    writer_close(writer);
}
