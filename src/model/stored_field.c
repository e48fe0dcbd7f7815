#include "model/stored_field.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const struct moment any_moment;

struct stored_field stored_field_of(const struct field *field)
{
    struct kept_member own = { .offset = field->offset, .size = field->size, .storage = field->storage };
    struct kept_member from = field->kept.size ? field->kept : own;
    struct stored_field stored = { .field = field, .storage = from.storage, .offset = from.offset, .size = from.size };

    if (field->flags & FIELD_PRIVATE)
        return stored;
    if (!field->kept.size && NEEDS_KNOWN_BIT(stored.storage))
        stored.known_bit = ROW_BIT_AT(stored.offset);
    if (stored.storage == STORE_DERIVED) {
        stored.kind = field->restore && field_is_text(field) ? STORED_TEXT : STORED_NONE;
    } else if (stored.storage == STORE_TOTAL || stored.storage == STORE_RATE) {
        stored.kind = STORED_COUNTER;
        stored.size = sizeof(struct counter);
    } else {
        stored.kind = field_is_text(field) ? STORED_TEXT : stored.storage == STORE_REAL ? STORED_REAL : STORED_WHOLE;
    }
    return stored;
}

/* A member of a packed struct, such as a counter or a bit error rate, may lie at any address. */
typedef uint16_t unaligned_u16 __attribute__((aligned(1)));
typedef uint32_t unaligned_u32 __attribute__((aligned(1)));
typedef uint64_t unaligned_u64 __attribute__((aligned(1)));

static float real_load(const void *member)
{
    float real;
    memcpy(&real, member, sizeof(real));
    return real;
}

uint64_t unsigned_load(const void *member, size_t size)
{
    return size == 1   ? *(const uint8_t *)member
           : size == 2 ? *(const unaligned_u16 *)member
           : size == 4 ? *(const unaligned_u32 *)member
                       : *(const unaligned_u64 *)member;
}

struct value stored_get(const struct stored_field *stored, const void *row)
{
    const struct field *field = stored->field;
    const void *member = (const char *)row + stored->offset;

    if (stored->known_bit && !(((const struct row *)row)->known & stored->known_bit))
        return ABSENT;
    switch (stored->storage) {
    case STORE_DERIVED:
        return field->derive(member, &any_moment);
    case STORE_NAME:
    case STORE_OWNED_TEXT:
        return value_of_text(*(const char *const *)member);
    case STORE_CHARS:
        return value_of_text(member);
    case STORE_REAL:
        return isfinite(real_load(member)) ? REAL(real_load(member)) : ABSENT;
    default:
        break;
    }
    uint64_t number = unsigned_load(member, stored->size);
    if (!number && !stored->known_bit)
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

void unsigned_store(void *member, size_t size, uint64_t number)
{
    if (size == 1)
        *(uint8_t *)member = (uint8_t)number;
    else if (size == 2)
        *(unaligned_u16 *)member = (uint16_t)number;
    else if (size == 4)
        *(unaligned_u32 *)member = (uint32_t)number;
    else
        *(unaligned_u64 *)member = number;
}

/* Returns whether the value is present and fits. */
static bool put_whole(const struct stored_field *stored, void *member, struct value value)
{
    uint64_t most = stored->storage == STORE_BOOL ? 1 : UINT64_MAX >> (64 - 8 * stored->size);
    bool fits = value.type && value.whole <= most;

    unsigned_store(member, stored->size, fits ? value.whole : 0);
    return fits;
}

void stored_put(const struct stored_field *stored, struct section *section, void *row, struct value value)
{
    void *member = (char *)row + stored->offset;
    struct row *head = row;
    bool present = false;

    switch (stored->storage) {
    case STORE_DERIVED:
        stored->field->restore(member, value, &any_moment);
        break;
    case STORE_NAME:
        *(const char **)member = value.type ? value.text : NULL;
        break;
    case STORE_OWNED_TEXT:
        *(struct owned_text *)member = section_own_text(section, value.type ? value.text : NULL);
        break;
    case STORE_CHARS:
        format_into(member, stored->size, "%s", value.type ? value.text : "");
        break;
    case STORE_REAL:
        present = value.type && fabs(value.real) <= FLT_MAX;
        memcpy(member, &(float){ present ? (float)value.real : 0 }, sizeof(float));
        break;
    default:
        present = put_whole(stored, member, stored->field->names ? code_of(stored->field, value) : value);
    }
    head->known = present ? head->known | stored->known_bit : head->known & ~stored->known_bit;
}

const struct field *section_missing_field(const struct section *section)
{
    TABLE_EACH_FIELD (field, tables[section->table])
        for (size_t i = 0; field->flags & FIELD_REQUIRED && i < section->count; i++)
            if (!field_value(field, section_row(section, i), &any_moment).type)
                return field;
    return NULL;
}
