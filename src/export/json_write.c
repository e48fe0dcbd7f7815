/* Rows are written as they are read: a tree of jansson values would cost several times a whole QP dump. */
#include "export/json_write.h"

#include "export/buffered_writer.h"

#include <stdlib.h>
#include <string.h>

struct member {
    const struct field *field;
    size_t length;
    char label[48]; /* ,"key": */
    bool saturated, reset;
};

static void put_flagged(struct writer *writer, const struct member *members, size_t count, bool saturated)
{
    bool first = true;

    for (const struct member *member = members; member < members + count; member++) {
        if (saturated ? member->saturated : member->reset) {
            writer_put(writer, member->label + first, member->length - first - 1);
            first = false;
        }
    }
}

static void put_row(struct writer *writer, const struct table *table, struct member *members, size_t count,
                    const void *row, const struct moment *at)
{
    bool flagged = false;

    for (struct member *member = members; member < members + count; member++) {
        struct value value = field_value(member->field, row, at);
        char *label = memcpy(writer_room(writer), member->label, sizeof(member->label));
        *label = member == members ? '{' : ',';
        writer->used += member->length;
        writer_put_json(writer, value, member->field->unit);
        member->saturated = value.saturated;
        member->reset = value.reset;
        flagged |= value.saturated || value.reset;
    }
    if (table->flags & TABLE_COUNTED) {
        PUT(writer, ",\"saturated\":[");
        put_flagged(writer, members, flagged ? count : 0, true);
        PUT(writer, "],\"reset\":[");
        put_flagged(writer, members, flagged ? count : 0, false);
        PUT(writer, "]");
    }
    PUT(writer, "}");
}

static void put_table(struct writer *writer, const struct section *section, const row_order *order,
                      const struct moment *at)
{
    const struct table *table = tables[section->table];
    struct member *members = allocate(table->field_count, sizeof(*members));
    size_t count = 0;

    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++) {
        if (field->flags & FIELD_SCREEN_ONLY)
            continue;
        members[count].field = field;
        members[count].length = strlen(FORMAT(members[count].label, ",\"%s\":", field->key));
        count++;
    }
    PUT(writer, ",");
    writer_put_json(writer, value_of_text(table->name), UNIT_PLAIN);
    PUT(writer, ":[");
    LIST_EACH (position, *order) {
        if (position != order->items)
            PUT(writer, ",");
        put_row(writer, table, members, count, section_row(section, *position), at);
    }
    PUT(writer, "]");
    free(members);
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
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (selection_rows(selection, snapshot, table, &order))
            put_table(writer, snapshot->sections[table], &order, &snapshot->at);
    PUT(writer, "}\n");
    free(order.items);
    writer_close(writer);
}
