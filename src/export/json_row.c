#include "export/json_row.h"

#include "base/text.h"
#include "export/cell.h"
#include "export/times.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define TWO_TO_THE_64 0x1p64

/* Tools rewrite 5.0 as 5 and large integers as reals, so either form will do for any number. */
static bool read_number(const json_t *json, bool whole, struct value *value)
{
    double number = json_number_value(json);

    if (whole && json_is_integer(json))
        *value = WHOLE((uint64_t)json_integer_value(json));
    else
        *value = whole && number >= 0 && number < TWO_TO_THE_64 ? WHOLE((uint64_t)number) : REAL(number);
    return json_is_number(json) && number >= 0 && number <= FLT_MAX;
}

static bool read_value(const struct cell *cell, const json_t *json, struct value *value)
{
    const struct field *field = cell->field;
    const char *text = json_string_value(json);

    *value = WHOLE(0);
    if (field_is_text(field)) {
        *value = value_of_text(name_of(text));
        return text;
    }
    if (field->unit == UNIT_GUID || field->unit == UNIT_TIME)
        return text && (field->unit == UNIT_GUID ? text_to_number : time_parse)(text, &value->whole);
    if (json_is_boolean(json)) {
        *value = BOOLEAN(json_is_true(json));
        return cell->storage == STORE_BOOL || cell->storage == STORE_DERIVED;
    }
    bool whole = !field->restore && (cell->kind == CELL_WHOLE || cell->storage == STORE_TOTAL);
    return read_number(json, whole, value) && (!whole || cell->kind == CELL_COUNTER || value->type == VALUE_WHOLE);
}

static void restore_counter(const struct cell *cell, struct counter *counter, struct value value)
{
    enum { LARGEST_SHIFT = 8 };

    counter->known = counter->known || cell->storage == STORE_TOTAL;
    if (cell->storage == STORE_RATE) {
        counter->has_rate = true;
        counter->raw_per_s = (float)ldexp(value.real / (cell->field->unit == UNIT_BIT_RATE ? 8 : 1), -counter->shift);
    } else if (value.type == VALUE_WHOLE) {
        counter->raw = value.whole;
    } else {
        /* All-ones rounds to 2^64; only a count of words can be beyond that. */
        counter->shift = value.real > TWO_TO_THE_64 ? (uint8_t)MIN(ilogb(value.real) - 63, LARGEST_SHIFT) : 0;
        double raw = ldexp(value.real, -counter->shift);
        counter->raw = raw < TWO_TO_THE_64 ? (uint64_t)raw : UINT64_MAX;
    }
}

static void restore_marks(const struct table *table, void *row, const json_t *keys, bool saturated)
{
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const char *key = json_string_value(json_array_get(keys, i));
        const struct field *field = key ? table_field(table, key) : NULL;
        struct cell cell = field ? cell_of(field) : (struct cell){ 0 };
        if (cell.kind != CELL_COUNTER)
            continue;
        struct counter *counter = cell_counter(&cell, row);
        counter->saturated = counter->saturated || saturated;
        counter->reset = counter->reset || !saturated;
    }
}

/* Hooks come after the plain members, which they may read. */
static void restore_fields(struct section *section, void *row, const json_t *object, bool hooks,
                           const struct moment *at, struct row_faults *faults)
{
    const struct table *table = tables[section->table];
    struct value value;

    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++) {
        if (hooks != (field->restore != NULL))
            continue;
        struct cell cell = cell_of(field);
        const json_t *json = cell.kind || hooks ? json_object_get(object, field->key) : NULL;
        if (!json || json_is_null(json))
            continue;
        if (!read_value(&cell, json, &value))
            faults->wrong_kind = field;
        else if (field->restore)
            field->restore(section, row, value, at);
        else if (cell.kind == CELL_COUNTER)
            restore_counter(&cell, cell_counter(&cell, row), value);
        else
            cell_put(&cell, section, row, value);
        if (field->names && cell.kind && !cell_get(&cell, row).type)
            faults->unknown_word = field;
    }
}

struct row_faults json_restore_row(struct section *section, const json_t *object, const struct moment *at)
{
    struct row *row = section_add(section);
    struct row_faults faults = { 0 };

    *row = (struct row){ .read_ns = at->now_ns, .stale_ns = NEVER };
    restore_marks(tables[section->table], row, json_object_get(object, "saturated"), true);
    restore_marks(tables[section->table], row, json_object_get(object, "reset"), false);
    restore_fields(section, row, object, false, at, &faults);
    restore_fields(section, row, object, true, at, &faults);
    return faults;
}

static void shift_member(struct section *section, size_t offset, uint64_t later_ns)
{
    for (size_t i = 0; i < section->count; i++) {
        uint64_t *time_ns = (uint64_t *)((char *)section_row(section, i) + offset);
        *time_ns += *time_ns ? later_ns : 0;
    }
}

void json_shift_clock(struct section *section, uint64_t later_ns)
{
    const struct table *table = tables[section->table];

    shift_member(section, offsetof(struct row, read_ns), later_ns);
    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++)
        if (field->flags & FIELD_CLOCK)
            shift_member(section, field->kept.offset, later_ns);
}
