/* Rows are written as they are read: a tree of jansson values would cost several times a whole QP dump. */
#include "export/json.h"

#include "base/text.h"
#include "model/units.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BUFFER_BYTES = 1 << 16, LONGEST_PIECE = 128, SIGNIFICANT_DIGITS = 7 };

struct writer {
    FILE *out;
    size_t used;
    char buffer[BUFFER_BYTES];
};

static void flush(struct writer *writer)
{
    fwrite(writer->buffer, 1, writer->used, writer->out);
    writer->used = 0;
}

/* Room for one short piece; the caller adds what it wrote to `used`. */
static char *room(struct writer *writer)
{
    if (writer->used + LONGEST_PIECE > BUFFER_BYTES)
        flush(writer);
    return writer->buffer + writer->used;
}

static void put_bytes(struct writer *writer, const char *bytes, size_t length)
{
    memcpy(room(writer), bytes, length);
    writer->used += length;
}
#define PUT(writer, literal) put_bytes(writer, literal, sizeof(literal) - 1)

static void put_text(struct writer *writer, const char *text)
{
    char *out = room(writer);
    size_t length = 0;

    for (; text[length] >= ' ' && text[length] <= '~' && text[length] != '"' && text[length] != '\\' &&
           length < LONGEST_PIECE - 2;
         length++)
        out[length + 1] = text[length];
    if (!text[length]) {
        out[0] = out[length + 1] = '"';
        writer->used += length + 2;
        return;
    }
    json_t *string = json_string(text);
    flush(writer);
    json_dumpf(string ? string : json_null(), writer->out, JSON_ENCODE_ANY);
    json_decref(string);
}

/* Rates are kept to 7 digits, and more would be noise. */
static void put_real(struct writer *writer, double number)
{
    char *out = room(writer);

    if (!isfinite(number)) {
        PUT(writer, "null");
    } else if (number >= 0 && number < 1e18 && (number >= 1e6 || number == rint(number))) {
        uint64_t whole = (uint64_t)(number + 0.5), step = 1;
        while (whole / step >= 10000000)
            step *= 10;
        writer->used += text_put_decimal(out, (whole + step / 2) / step * step);
        PUT(writer, ".0");
    } else {
        writer->used +=
            strlen(format_into(out, LONGEST_PIECE, "%.*g", number >= 1e18 ? 17 : SIGNIFICANT_DIGITS, number));
    }
}

static void put_value(struct writer *writer, struct value value, enum unit unit)
{
    char text[VALUE_TEXT_SIZE];

    if (value.type == VALUE_ABSENT)
        PUT(writer, "null");
    else if (value.type == VALUE_TEXT)
        put_text(writer, value.text);
    else if (value.type == VALUE_BOOL)
        put_bytes(writer, value.whole ? "true" : "false", value.whole ? 4 : 5);
    else if (unit == UNIT_GUID || unit == UNIT_TIME)
        put_text(writer, unit == UNIT_GUID ? value_format(text, value, unit) : time_format(text, value.whole));
    else if (value.type == VALUE_REAL || value.whole > INT64_MAX) /* many parsers' integers are signed */
        put_real(writer, value_number(value));
    else
        writer->used += text_put_decimal(room(writer), value.whole);
}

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
            put_bytes(writer, member->label + first, member->length - first - 1);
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
        char *label = memcpy(room(writer), member->label, sizeof(member->label));
        *label = member == members ? '{' : ',';
        writer->used += member->length;
        put_value(writer, value, member->field->unit);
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
    put_text(writer, table->name);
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
    struct writer *writer = NEW(struct writer);
    row_order order = { 0 };

    writer->out = out;
    PUT(writer, "{\"schema\":");
    put_value(writer, WHOLE(JSON_SCHEMA), UNIT_PLAIN);
    PUT(writer, ",\"time\":");
    put_value(writer, WHOLE(snapshot->wall_ns), UNIT_TIME);
    PUT(writer, ",\"host\":");
    put_value(writer, value_of_text(snapshot->host), UNIT_PLAIN);
    PUT(writer, ",\"simulated\":");
    put_value(writer, BOOLEAN(snapshot->simulated), UNIT_PLAIN);
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (selection_rows(selection, snapshot, table, &order))
            put_table(writer, snapshot->sections[table], &order, &snapshot->at);
    PUT(writer, "}\n");
    flush(writer);
    free(order.items);
    free(writer);
}
