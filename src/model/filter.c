/* Matching rows against a filter. */
#include "model/filter.h"

#include "base/glob.h"
#include "model/units.h"

#include <fnmatch.h>
#include <string.h>

/* Two bytes rule out nearly every place without a call. Setting the bit of ' ' makes a letter lower case. */
static bool starts_with_any_case(const char *text, const char *word)
{
    return (text[0] | ' ') == (word[0] | ' ') && (!word[0] || !word[1] || (text[1] | ' ') == (word[1] | ' ')) &&
           strncasecmp(text, word, strlen(word)) == 0;
}

static bool contains(const struct field *field, struct value value, const struct filter_value *wanted)
{
    char buffer[VALUE_TEXT_SIZE];
    const char *word = wanted->text;

    if (!value.type)
        return false;
    const char *whole = value.type == VALUE_TEXT ? value.text : value_format(buffer, value, field->unit);
    /* strcasestr sets up a table for each call, which dwarfs the search in a short name. */
    for (const char *text = whole; *text; text++)
        if (starts_with_any_case(text, word))
            return true;
    return wanted->glob && glob_matches(wanted->glob, whole, FNM_CASEFOLD);
}

/* -1, 0 or 1, for a value that is present. */
static int order_of(const struct field *field, struct value value, const struct filter_value *wanted)
{
    value = field_rank(field, value);
    if (value.type == VALUE_TEXT)
        return strcasecmp(value.text, wanted->text) == 0 ? 0 : value_compare(value, value_of_text(wanted->text));
    return value_compare(value.type == VALUE_BOOL ? WHOLE(value.whole) : value, wanted->number);
}

static bool equals(const struct field *field, struct value value, const struct filter_value *wanted)
{
    char buffer[VALUE_TEXT_SIZE];

    if (wanted->is_null || !value.type)
        return wanted->is_null && !value.type;
    if (wanted->glob && glob_matches(wanted->glob, value_format(buffer, value, field->unit), FNM_CASEFOLD))
        return true;
    if (value.type == VALUE_TEXT)
        return strcasecmp(value.text, wanted->text) == 0;
    return wanted->number.type && !order_of(field, value, wanted);
}

static bool is_found(const struct filter_term *term, struct value value, const struct filter_value *wanted)
{
    return term->test & (CONTAINS | LACKS) ? contains(term->field, value, wanted) : equals(term->field, value, wanted);
}

bool filter_value_is_in(const struct filter *filter, const struct filter_term *term, const struct filter_value *wanted,
                        const void *row, const struct moment *at)
{
    for (const uint8_t *position = term->searched; position < term->searched + term->searched_count; position++) {
        const struct field *field = &filter->table->fields[*position];
        if (contains(field, field_value(field, row, at), wanted))
            return true;
    }
    return term->field && is_found(term, field_value(term->field, row, at), wanted);
}

static bool comparison_holds(const struct filter_term *term, struct value value)
{
    bool wants_none = term->test == DIFFERS || term->test == LACKS, found = false;

    /* An upper bound on a BER shows that the rate is below a limit, but never that it is above one. */
    if (term->field->unit == UNIT_BER && value.estimate && !wants_none && term->test & IS_GREATER)
        return false;
    if (!wants_none && term->test & DIFFERS)
        return value.type && term->test & (IS_LESS << (order_of(term->field, value, term->values) + 1));
    for (size_t i = 0; !found && i < term->value_count; i++)
        found = is_found(term, value, &term->values[i]);
    return wants_none ? value.type && !found : found;
}

static bool term_holds(const struct filter *filter, const struct filter_term *term, const void *row,
                       const struct moment *at)
{
    if (term->field)
        return comparison_holds(term, field_value(term->field, row, at));
    for (size_t i = 0; i < term->value_count; i++)
        if (filter_value_is_in(filter, term, &term->values[i], row, at))
            return true;
    return false;
}

bool filter_matches(const struct filter *filter, const void *row, const struct moment *at)
{
    bool holds = true;

    for (const struct filter_term *term = filter->terms; term < filter->terms + filter->count; term++) {
        if (term->starts_alternative && holds)
            return true;
        if (term->starts_alternative || holds)
            holds = term_holds(filter, term, row, at) != term->negated;
    }
    return holds;
}

bool filter_uses(const struct filter *filter, const char *key)
{
    for (size_t i = 0; i < filter->count; i++)
        if (filter->terms[i].field && strcmp(filter->terms[i].field->key, key) == 0)
            return true;
    return false;
}
