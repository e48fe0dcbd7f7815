/* Suggesting a correction for a valid filter that matched nothing. */
#include "base/hash_map.h"
#include "base/text.h"
#include "model/filter.h"
#include "model/typo_suggestions.h"

#include <string.h>

static bool any_row_has(const struct filter *filter, const struct filter_term *term, const struct filter_value *wanted,
                        const struct section *section, const struct moment *at)
{
    for (size_t i = 0; i < section->count; i++)
        if (filter_value_is_in(filter, term, wanted, section_row(section, i), at))
            return true;
    return false;
}

/* Offers each text in the fields at those positions once. Most are the same as in the row above. */
static void offer_values(struct typo *typo, const uint8_t *positions, size_t count, const struct section *section,
                         const struct moment *at)
{
    const char *above[UINT8_MAX] = { 0 };
    struct map seen = { 0 };

    for (size_t row = 0; row < section->count; row++) {
        for (size_t i = 0; i < count; i++) {
            struct value value =
                field_value(&tables[section->table]->fields[positions[i]], section_row(section, row), at);
            if (value.type != VALUE_TEXT || value.text == above[i])
                continue;
            above[i] = value.text;
            if (map_get(&seen, text_hash(value.text)) == MAP_MISSING) {
                map_put(&seen, text_hash(value.text), 0);
                typo_offer(typo, value.text);
            }
        }
    }
    map_clear(&seen);
}

#define SUGGEST(...) format_into(suggestion, FILTER_ERROR_SIZE, __VA_ARGS__)

/* Looks for the value as a substring of this field, and as the value of another field. */
static bool suggest_other_term(const struct filter *filter, const struct field *field,
                               const struct filter_value *wanted, const struct section *section,
                               const struct moment *at, char *suggestion)
{
    char glob[FILTER_MAX_BYTES + 2];
    struct filter_value part = { .text = wanted->text, .glob = FORMAT(glob, "*%s*", wanted->text) };

    if (wanted->glob &&
        any_row_has(filter, &(struct filter_term){ .field = field, .test = CONTAINS }, &part, section, at))
        return SUGGEST("= matches a whole value; did you mean '%s~%s'?", field->key, wanted->text);
    TABLE_EACH_FIELD (other, filter->table) {
        if (!wanted->glob && field_is_text(other) && !(other->flags & FIELD_SCREEN_ONLY) &&
            any_row_has(filter, &(struct filter_term){ .field = other, .test = IS_EQUAL }, wanted, section, at))
            return SUGGEST("no row has %s '%s'; did you mean '%s=%s'?", field->key, wanted->text, other->key,
                           wanted->text);
    }
    return false;
}

/* For a name that no row has. */
static bool suggest_name(const struct filter *filter, const struct filter_term *term, const struct filter_value *wanted,
                         const struct section *section, const struct moment *at, char *suggestion)
{
    const struct field *field = term->field, *named = field ? NULL : field_as_typed(filter->table, 0, wanted->text);
    struct typo typo = { .typed = wanted->text };

    if (named)
        return SUGGEST("'%s' alone is looked for as text; to compare, write %s=VALUE", wanted->text, named->key);
    if (field && suggest_other_term(filter, field, wanted, section, at, suggestion))
        return true;
    if (field)
        offer_values(&typo, &(uint8_t){ (uint8_t)(field - filter->table->fields) }, 1, section, at);
    else
        offer_values(&typo, term->searched, term->searched_count, section, at);
    if (*typo.nearest)
        return SUGGEST("no row has %s%s'%s'%s", field ? field->key : "", field ? " " : "", wanted->text,
                       typo_hint(&typo, ""));
    return strstr(wanted->text, ".*") && SUGGEST("'%s' is a glob, in which a dot is only a dot", wanted->text);
}

static bool suggest_number(const struct filter_term *term, const struct filter_value *wanted, char *suggestion)
{
    const char *text = wanted->text;

    if (term->field->unit == UNIT_RATIO && value_number(wanted->number) > 1 && !strchr(text, '%'))
        return SUGGEST("%s is a share from 0 to 1; did you mean '%s%%'?", term->field->key, text);
    if (term->field->unit == UNIT_PLAIN && wanted->number.type && strchr("kK", text[strlen(text) - 1]))
        return SUGGEST("%s is %.0f; did you mean '%si'?", text, value_number(wanted->number), text);
    return false;
}

static bool suggest_value(const struct filter *filter, const struct filter_term *term,
                          const struct filter_value *wanted, const struct section *section, const struct moment *at,
                          char *suggestion)
{
    if (wanted->near_name)
        return SUGGEST("no row has %s '%s'; did you mean '%s'?", term->field->key, wanted->text, wanted->near_name);
    if (term->field && !field_is_text(term->field))
        return suggest_number(term, wanted, suggestion);
    /* The parser has checked enum names, so it is no mistake if no row has one. */
    if (wanted->is_null || term->test & (DIFFERS | LACKS) || (term->field && term->field->names))
        return false;
    return !any_row_has(filter, term, wanted, section, at) &&
           suggest_name(filter, term, wanted, section, at, suggestion);
}

bool filter_suggest(const struct filter *filter, const struct section *section, const struct moment *at,
                    char suggestion[FILTER_ERROR_SIZE])
{
    for (const struct filter_term *term = filter->terms; section && term < filter->terms + filter->count; term++)
        for (size_t i = 0; !term->negated && i < term->value_count; i++)
            if (suggest_value(filter, term, &term->values[i], section, at, suggestion))
                return true;
    return false;
}
