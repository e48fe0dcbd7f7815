#include "export/json_read_row.h"

#include "base/text.h"
#include "model/stored_field.h"
#include "model/time_parse.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TWO_TO_THE_64 0x1p64

enum { LONG_TEXT_SIZE = 1024 };

struct column {
    struct stored_field stored;
    struct value value;    /* in the current row */
    const char *last_text; /* most rows repeat the one before, which saves cleaning it and looking it up */
    char *buffer;          /* for text that is not interned */
};

struct json_rows {
    struct section *section;
    const struct moment *at;
    size_t last_found;
    size_t count;
    struct column columns[];
};

/* NULL unless it is a string with no NUL inside. */
static const char *text_of(const json_t *value)
{
    const char *text = json_string_value(value);
    return text && strlen(text) == json_string_length(value) ? text : NULL;
}

bool json_read_time(const json_t *value, uint64_t *wall_ns)
{
    return text_of(value) && time_parse(text_of(value), wall_ns);
}

struct json_rows *json_rows_open(struct section *section, const struct moment *at)
{
    const struct table *table = tables[section->table];
    struct json_rows *rows = allocate(1, sizeof(*rows) + table->field_count * sizeof(*rows->columns));

    rows->section = section;
    rows->at = at;
    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++)
        rows->columns[rows->count++].stored = stored_field_of(field);
    return rows;
}

void json_rows_close(struct json_rows *rows)
{
    for (size_t i = 0; i < rows->count; i++)
        free(rows->columns[i].buffer);
    free(rows);
}

/* Keys mostly come in the order of the fields, so the search starts after the last one found. */
static struct column *find_column(struct json_rows *rows, const char *key)
{
    for (size_t tried = 0, i = rows->last_found; key && tried < rows->count; tried++) {
        i = i + 1 < rows->count ? i + 1 : 0;
        if (strcmp(rows->columns[i].stored.field->key, key) == 0)
            return &rows->columns[rows->last_found = i];
    }
    return NULL;
}

/* Only names are interned. Other text, such as messages, keeps changing and would fill the pool. */
static const char *clean_text(struct column *column, const char *text)
{
    if (column->stored.storage == STORE_NAME)
        return name_of(text);
    if (!column->buffer)
        column->buffer = reallocate(NULL, LONG_TEXT_SIZE, 1);
    return text_clean(column->buffer, LONG_TEXT_SIZE, text, strlen(text));
}

static bool read_text(struct column *column, const char *text)
{
    if (text && (!column->last_text || strcmp(text, column->last_text) != 0))
        column->last_text = clean_text(column, text);
    column->value = value_of_text(column->last_text);
    return text;
}

/* Tools rewrite 5.0 as 5 and large integers as reals, so either form is accepted for any number. */
static bool read_number(struct column *column, const json_t *value)
{
    const struct stored_field *stored = &column->stored;
    bool whole = !stored->field->restore && (stored->kind == STORED_WHOLE || stored->storage == STORE_TOTAL);
    double number = json_number_value(value);

    if (!json_is_number(value) || (number < 0 && stored->field->unit < UNIT_CELSIUS) || fabs(number) > FLT_MAX)
        return false;
    if (whole && json_is_integer(value))
        column->value = WHOLE((uint64_t)json_integer_value(value));
    else
        column->value = whole && number < TWO_TO_THE_64 ? WHOLE((uint64_t)number) : REAL(number);
    return !whole || stored->kind == STORED_COUNTER || column->value.type == VALUE_WHOLE;
}

/* Returns false if the field cannot hold such a value. */
static bool read_value(struct column *column, const json_t *value)
{
    const struct stored_field *stored = &column->stored;

    if (!stored->kind && !stored->field->restore)
        return true;
    column->value = WHOLE(0);
    if (field_is_text(stored->field))
        return read_text(column, text_of(value));
    if (stored->field->unit == UNIT_GUID)
        return text_of(value) && text_to_number(text_of(value), &column->value.whole);
    if (stored->field->unit == UNIT_TIME)
        return json_read_time(value, &column->value.whole);
    if (!json_is_boolean(value))
        return read_number(column, value);
    column->value = BOOLEAN(json_is_true(value));
    return stored->storage == STORE_BOOL || stored->storage == STORE_DERIVED;
}

/* `keys` is the row's list of saturated counters, or of those that were reset. */
static void flag_counters(struct json_rows *rows, void *row, const json_t *keys, bool saturated)
{
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const struct column *column = find_column(rows, text_of(json_array_get(keys, i)));
        if (!column || column->stored.kind != STORED_COUNTER)
            continue;
        struct counter *counter = stored_counter(&column->stored, row);
        counter->saturated |= saturated;
        counter->reset |= !saturated;
    }
}

static void restore_counter(const struct stored_field *stored, struct counter *counter, struct value value)
{
    enum { LARGEST_SHIFT = 8 };

    counter->known = counter->known || stored->storage == STORE_TOTAL;
    if (stored->storage == STORE_RATE) {
        counter->has_rate = true;
        counter->raw_per_s = (float)ldexp(value.real / (stored->field->unit == UNIT_BIT_RATE ? 8 : 1), -counter->shift);
    } else if (value.type == VALUE_WHOLE) {
        counter->raw = value.whole;
    } else {
        /* A 64-bit counter of all ones rounds to 2^64. Only one that counts 4-byte words can exceed that. */
        unsigned shift = value.real > TWO_TO_THE_64 ? (unsigned)MIN(ilogb(value.real) - 63, LARGEST_SHIFT) : 0;
        counter->shift = shift & 0xfU;
        double raw = ldexp(value.real, -counter->shift);
        counter->raw = raw < TWO_TO_THE_64 ? (uint64_t)raw : UINT64_MAX;
    }
}

/* Values are stored in the order of the fields. Restore hooks come last, as they may read the other values. */
static void store_values(struct json_rows *rows, void *row, struct json_row_problems *problems)
{
    for (struct column *column = rows->columns; column < rows->columns + rows->count; column++) {
        const struct stored_field *stored = &column->stored;
        if (!column->value.type || stored->field->restore)
            continue;
        if (stored->kind == STORED_COUNTER)
            restore_counter(stored, stored_counter(stored, row), column->value);
        else
            stored_put(stored, rows->section, row, column->value);
        if (stored->field->names && !stored_get(stored, row).type) {
            problems->unknown_word = stored->field;
            problems->word = column->value.text;
        }
        column->value = ABSENT;
    }
    for (struct column *column = rows->columns; column < rows->columns + rows->count; column++) {
        if (column->value.type)
            column->stored.field->restore((char *)row + column->stored.field->offset, column->value, rows->at);
        column->value = ABSENT;
    }
}

struct json_row_problems json_rows_add(struct json_rows *rows, json_t *object)
{
    struct json_row_problems problems = { 0 };
    struct row *row = section_add(rows->section);

    *row = (struct row){ .read_ns = rows->at->now_ns, .stale_ns = NEVER };
    for (void *member = json_object_iter(object); member; member = json_object_iter_next(object, member)) {
        const json_t *value = json_object_iter_value(member);
        if (json_is_null(value))
            continue;
        const char *key = json_object_iter_key(member);
        if (json_is_array(value) && words_have("saturated reset", key)) {
            flag_counters(rows, row, value, *key == 's');
            continue;
        }
        struct column *column = find_column(rows, key);
        if (column && !read_value(column, value))
            return (struct json_row_problems){ .wrong_type = column->stored.field };
    }
    store_values(rows, row, &problems);
    return problems;
}

static void shift_field(struct section *section, size_t offset, uint64_t later_ns)
{
    for (size_t i = 0; i < section->count; i++) {
        uint64_t *time_ns = (uint64_t *)((char *)section_row(section, i) + offset);
        *time_ns += *time_ns ? later_ns : 0;
    }
}

void json_shift_clock(struct section *section, uint64_t later_ns)
{
    const struct table *table = tables[section->table];

    shift_field(section, offsetof(struct row, read_ns), later_ns);
    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++)
        if (field->flags & FIELD_CLOCK)
            shift_field(section, field->kept.offset, later_ns);
}
