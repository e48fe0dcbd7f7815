#include "model/stored_field.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const struct moment any_moment;

struct cell cell_of(const struct field *field)
{
    struct cell cell = { field, CELL_NONE, field->storage, field->offset, field->size, 0 };

    if (field->flags & FIELD_PRIVATE)
        return cell;
    if (field->kept.size)
        cell = (struct cell){ field, CELL_NONE, field->kept.storage, field->kept.offset, field->kept.size, 0 };
    else if (cell.storage == STORE_U32 || cell.storage == STORE_U64 || cell.storage == STORE_REAL)
        cell.known_bit = ROW_BIT_AT(cell.offset);

    if (cell.storage == STORE_DERIVED) {
        cell.kind = field->restore && field_is_text(field) ? CELL_TEXT : CELL_NONE;
    } else if (cell.storage == STORE_TOTAL || cell.storage == STORE_RATE) {
        cell.kind = CELL_COUNTER;
        cell.size = sizeof(struct counter);
    } else {
        cell.kind = field_is_text(field) ? CELL_TEXT : cell.storage == STORE_REAL ? CELL_REAL : CELL_WHOLE;
    }
    return cell;
}

static uint64_t whole_at(const void *member, size_t size)
{
    return size == 1   ? *(const uint8_t *)member
           : size == 2 ? *(const uint16_t *)member
           : size == 4 ? *(const uint32_t *)member
                       : *(const uint64_t *)member;
}

struct value cell_get(const struct cell *cell, const void *row)
{
    const struct field *field = cell->field;
    const void *member = (const char *)row + cell->offset;

    if (cell->known_bit && !(((const struct row *)row)->known & cell->known_bit))
        return ABSENT;
    switch (cell->storage) {
    case STORE_DERIVED:
        return field->derive(member, &any_moment);
    case STORE_NAME:
        return value_of_text(*(const char *const *)member);
    case STORE_CHARS:
        return value_of_text(member);
    case STORE_REAL:
        return isfinite(*(const float *)member) ? REAL(*(const float *)member) : ABSENT;
    default:
        break;
    }
    uint64_t number = whole_at(member, cell->size);
    if (!number && !cell->known_bit)
        return ABSENT;
    if (field->names)
        return number < field->name_count ? value_of_text(field->names[number]) : ABSENT;
    return WHOLE(number);
}

static struct value code_of(const struct field *field, struct value word)
{
    for (size_t code = 0; word.type && code < field->name_count; code++)
        if (field->names[code] && strcmp(field->names[code], word.text) == 0)
            return WHOLE(code);
    return ABSENT;
}

/* Returns whether the value is present and fits. */
static bool put_whole(const struct cell *cell, void *member, struct value value)
{
    uint64_t most = cell->storage == STORE_BOOL ? 1 : UINT64_MAX >> (64 - 8 * cell->size);
    bool fits = value.type && value.whole <= most;
    uint64_t number = fits ? value.whole : 0;

    if (cell->size == 1)
        *(uint8_t *)member = (uint8_t)number;
    else if (cell->size == 2)
        *(uint16_t *)member = (uint16_t)number;
    else if (cell->size == 4)
        *(uint32_t *)member = (uint32_t)number;
    else
        *(uint64_t *)member = number;
    return fits;
}

void cell_put(const struct cell *cell, struct section *section, void *row, struct value value)
{
    void *member = (char *)row + cell->offset;
    struct row *head = row;
    bool present = false;

    switch (cell->storage) {
    case STORE_DERIVED:
        cell->field->restore(section, row, value, &any_moment);
        break;
    case STORE_NAME:
        *(const char **)member = value.type ? value.text : NULL;
        break;
    case STORE_CHARS:
        format_into(member, cell->size, "%s", value.type ? value.text : "");
        break;
    case STORE_REAL:
        present = value.type && fabs(value.real) <= FLT_MAX;
        *(float *)member = present ? (float)value.real : 0;
        break;
    default:
        present = put_whole(cell, member, cell->field->names ? code_of(cell->field, value) : value);
    }
    head->known = present ? head->known | cell->known_bit : head->known & ~cell->known_bit;
}

const struct field *section_lacks(const struct section *section)
{
    const struct table *table = tables[section->table];

    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++)
        for (size_t i = 0; field->flags & FIELD_REQUIRED && i < section->count; i++)
            if (!field_value(field, section_row(section, i), &any_moment).type)
                return field;
    return NULL;
}
