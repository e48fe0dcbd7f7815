#include "model/field.h"

#include "base/text.h"

#include <math.h>
#include <strings.h>

void row_stamp(struct row *row, uint64_t now_ns, uint64_t period_ns)
{
    row->read_ns = now_ns;
    row->stale_ns = now_ns + 2 * period_ns + SECOND;
}

struct value name_id_value(const void *member, const struct moment *at)
{
    return value_of_text(name_by_id(*(const struct name_id *)member));
}

void name_id_restore(void *member, struct value name, const struct moment *at)
{
    *(struct name_id *)member = name_id_of(name.type ? name.text : NULL);
}

struct value row_stale_value(const void *row, const struct moment *at)
{
    return BOOLEAN(row_is_stale(row, at));
}

struct value row_age_value(const void *row, const struct moment *at)
{
    uint64_t read_ns = ((const struct row *)row)->read_ns;
    return read_ns ? REAL(to_seconds(at->now_ns - MIN(read_ns, at->now_ns))) : ABSENT;
}

void row_restore_stale(void *row, struct value stale, const struct moment *at)
{
    ((struct row *)row)->stale_ns = stale.type && stale.whole ? 0 : NEVER;
}

uint64_t moment_before(const struct moment *at, struct value age)
{
    double age_ns = rint(value_number(age) * (double)SECOND);
    return age.type && age_ns >= 0 && age_ns < (double)at->now_ns ? at->now_ns - (uint64_t)age_ns : 0;
}

void row_restore_age(void *row, struct value age, const struct moment *at)
{
    ((struct row *)row)->read_ns = moment_before(at, age);
}

struct value counter_total_value(const struct counter *counter)
{
    if (!counter->known)
        return ABSENT;
    bool fits = counter->raw <= UINT64_MAX >> counter->shift;
    struct value total =
        fits ? WHOLE(counter->raw << counter->shift) : REAL(ldexp((double)counter->raw, counter->shift));
    total.saturated = counter->saturated;
    total.reset = counter->reset;
    return total;
}

struct value counter_rate_value(const struct counter *counter)
{
    struct value rate = counter->has_rate ? REAL(counter_rate(counter)) : ABSENT;
    rate.saturated = counter->saturated;
    rate.reset = counter->reset;
    return rate;
}

static struct value whole_or_name(const struct field *field, bool known, uint64_t number)
{
    if (!known)
        return ABSENT;
    if (!field->names)
        return WHOLE(number);
    return number < field->name_count ? value_of_text(field->names[number]) : ABSENT;
}

static bool is_set(const struct field *field, const void *row)
{
    return ((const struct row *)row)->known & ROW_BIT_AT(field->offset);
}

struct value field_value(const struct field *field, const void *row, const struct moment *at)
{
    const void *member = (const char *)row + field->offset;
    struct value rate;

    if ((field->flags & FIELD_LIVE || field->storage == STORE_RATE) && row_is_stale(row, at))
        return ABSENT;
    switch (field->storage) {
    case STORE_U8:
        return whole_or_name(field, *(const uint8_t *)member, *(const uint8_t *)member);
    case STORE_U16:
        return whole_or_name(field, *(const uint16_t *)member, *(const uint16_t *)member);
    case STORE_U32:
        return whole_or_name(field, is_set(field, row), *(const uint32_t *)member);
    case STORE_U64:
        return whole_or_name(field, is_set(field, row), *(const uint64_t *)member);
    case STORE_SET_U8:
        return whole_or_name(field, is_set(field, row), *(const uint8_t *)member);
    case STORE_REAL:
        rate = is_set(field, row) ? REAL(*(const float *)member) : ABSENT;
        rate.estimate = rate.type && field->flags & FIELD_ESTIMATE;
        return rate;
    case STORE_BOOL:
        return BOOLEAN(*(const bool *)member);
    case STORE_NAME:
    case STORE_OWNED_TEXT:
        return value_of_text(*(const char *const *)member);
    case STORE_CHARS:
        return value_of_text(member);
    case STORE_TOTAL:
        return counter_total_value(member);
    case STORE_RATE:
        rate = counter_rate_value(member);
        if (rate.type && field->unit == UNIT_BIT_RATE)
            rate.real *= 8;
        return rate;
    case STORE_DERIVED:
        return field->derive(member, at);
    }
    return ABSENT;
}

bool field_is_text(const struct field *field)
{
    return field->names || field->flags & FIELD_TEXT || field->storage == STORE_NAME || field->storage == STORE_CHARS ||
           field->storage == STORE_OWNED_TEXT;
}

bool field_is_boolean(const struct field *field)
{
    return field->storage == STORE_BOOL || field->derive == row_stale_value;
}

struct value field_rank(const struct field *field, struct value value)
{
    if (!(field->flags & FIELD_RANKED) || !value.type)
        return value;
    for (size_t rank = 0; rank < field->name_count; rank++)
        if (field->names[rank] && strcasecmp(field->names[rank], value.text) == 0)
            return WHOLE(rank);
    return ABSENT;
}
