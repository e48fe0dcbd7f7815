#include "model/filter.h"

#include "base/text.h"
#include "model/units.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

static const struct {
    const char *symbol;
    unsigned test;
} operators[] = {
    { "!=", IS_LESS | IS_GREATER },
    { "!~", LACKS },
    { "<=", IS_LESS | IS_EQUAL },
    { ">=", IS_GREATER | IS_EQUAL },
    { "==", IS_EQUAL },
    { "=", IS_EQUAL },
    { "<", IS_LESS },
    { ">", IS_GREATER },
    { "~", CONTAINS },
};

struct scanner {
    const char *at;
    char *free_space;
};

static const char *skip_spaces(struct scanner *scanner)
{
    return scanner->at += strspn(scanner->at, " \t\r\n");
}

/* Takes a quoted string, or a run up to one of `stops`. NULL if a quote is left open. */
static const char *take_word(struct scanner *scanner, const char *stops)
{
    const char *start = skip_spaces(scanner), *end;
    char *word = scanner->free_space;

    if (*start == '"' || *start == '\'') {
        end = strchr(start + 1, *start);
        if (!end)
            return NULL;
        start++;
        scanner->at = end + 1;
    } else {
        scanner->at = end = start + strcspn(start, stops);
    }
    memcpy(word, start, (size_t)(end - start));
    word[end - start] = '\0';
    scanner->free_space += end - start + 1;
    return word;
}

static unsigned take_operator(struct scanner *scanner)
{
    for (size_t i = 0; i < ARRAY_LEN(operators); i++) {
        if (text_starts(skip_spaces(scanner), operators[i].symbol)) {
            scanner->at += strlen(operators[i].symbol);
            return operators[i].test;
        }
    }
    return 0;
}

#define REFUSE(code, ...) (FORMAT(filter->error, __VA_ARGS__), -(code))

static const char *expected_of(const struct field *field)
{
    if (field_is_boolean(field))
        return "yes or no";
    switch (field->unit) {
    case UNIT_BYTES:
        return "a size such as 64GiB";
    case UNIT_BIT_RATE:
        return "a rate such as 10G or 1GB/s";
    case UNIT_RATIO:
        return "a share such as 5%";
    case UNIT_SECONDS:
        return "a time such as 30 or 5min";
    default:
        return "a number";
    }
}

static int parse_operand(struct filter *filter, struct filter_term *term)
{
    const struct field *field = term->field;

    if (field->flags & FIELD_RANKED) {
        term->number = field_rank(field, value_of_text(term->text));
        return term->number.type ? 0 : REFUSE(EINVAL, "there is no %s '%s'", field->key, term->text);
    }
    if (field_is_text(field))
        return 0;
    if (field_is_boolean(field) && text_lists("true yes false no", term->text))
        term->number = WHOLE(text_lists("true yes", term->text));
    else
        term->number = value_parse(term->text, field->unit);
    return term->number.type ? 0 : REFUSE(EINVAL, "%s needs %s, not '%s'", field->key, expected_of(field), term->text);
}

static int parse_comparison(struct filter *filter, struct filter_term *term, struct scanner *scanner)
{
    const char *key = term->text;

    term->text = take_word(scanner, " \t\r\n");
    if (!term->text)
        return REFUSE(EINVAL, "a quote is not closed");
    if (!*key || !*term->text)
        return REFUSE(EINVAL, "a comparison needs a field and a value, as in state=ERR");
    term->field = table_field(filter->table, key);
    if (!term->field || term->field->flags & FIELD_SCREEN_ONLY)
        return REFUSE(ENOENT, "%s has no field '%s'", filter->table->name, key);
    if (term->test & (CONTAINS | LACKS))
        return 0;
    if (strcmp(term->text, "null") == 0)
        return term->test == IS_EQUAL || term->test == (IS_LESS | IS_GREATER)
                   ? 0
                   : REFUSE(EINVAL, "null goes only with = and !=");
    return parse_operand(filter, term);
}

/* Words match names and identifiers. Amounts change too fast to be searched for, and short hex is in every GUID. */
static void choose_searched_fields(struct filter_term *term, const struct table *table)
{
    /* Columns that a narrow screen sheds this early hold such things as sequence numbers, which identify nothing. */
    enum { MINOR_COLUMN = 9, LEAST_GUID_DIGITS = 6 };
    const char *word = term->text;
    bool decimal = !word[strspn(word, "0123456789")];
    bool hex = !word[strspn(word, "0123456789abcdefxABCDEFX")] && strlen(word) >= LEAST_GUID_DIGITS;

    for (size_t i = 0; i < table->field_count && term->searched_count < ARRAY_LEN(term->searched); i++) {
        const struct field *field = &table->fields[i];
        bool is_main = field->flags & FIELD_KEY || (field->width && field->drop < MINOR_COLUMN);
        bool identifies =
            field->unit == UNIT_PLAIN && !field_is_boolean(field) && (is_main || strstr(field->key, "lid"));
        bool fits = field_is_text(field)       ? !(decimal && field->names)
                    : field->unit == UNIT_GUID ? hex
                    : field->unit == UNIT_HEX  ? text_starts(word, "0x")
                                               : decimal && identifies;
        if (fits && !(field->flags & FIELD_SCREEN_ONLY))
            term->searched[term->searched_count++] = (uint8_t)i;
    }
}

int filter_parse(struct filter *filter, const struct table *table, const char *expression)
{
    struct scanner scanner = { expression, filter->words };
    const char *joiner = NULL;

    *filter = (struct filter){ .table = table };
    if (strlen(expression) >= FILTER_MAX_BYTES)
        return REFUSE(EINVAL, "a filter may have at most %d characters", FILTER_MAX_BYTES - 1);
    while (*skip_spaces(&scanner)) {
        const char *start = scanner.at, *word = take_word(&scanner, " \t\r\n=<>~!");
        if (!word)
            return REFUSE(EINVAL, "a quote is not closed");
        if (filter->count && !joiner && isalpha((unsigned char)*start) && text_lists("and or AND OR", word)) {
            joiner = word;
            continue;
        }
        if (*start == *word && text_lists("& && | ||", word))
            return REFUSE(EINVAL, "write 'and' or 'or', not '%s'", word);
        if (filter->count == FILTER_MAX_TERMS)
            return REFUSE(EINVAL, "a filter may have at most %d terms", FILTER_MAX_TERMS);
        struct filter_term *term = &filter->terms[filter->count++];
        *term = (struct filter_term){ .text = word, .starts_alternative = text_lists("or OR", joiner) };
        term->test = take_operator(&scanner);
        if (scanner.at == start)
            return REFUSE(EINVAL, "'!' must be followed by = or ~");
        int error = term->test ? parse_comparison(filter, term, &scanner) : 0;
        if (error)
            return error;
        if (!term->field)
            choose_searched_fields(term, table);
        joiner = NULL;
    }
    return joiner ? REFUSE(EINVAL, "nothing follows '%s'", joiner) : 0;
}

static bool contains(const struct field *field, struct value value, const char *word)
{
    char buffer[VALUE_TEXT_SIZE];

    /* strcasestr sets up a table for each call, which dwarfs the search in a short name. */
    for (const char *text = value.type ? value_format(buffer, value, field->unit) : ""; *text; text++)
        if ((*text | ' ') == (*word | ' ') && strncasecmp(text, word, strlen(word)) == 0)
            return true;
    return false;
}

static bool word_matches(const struct filter_term *term, const struct table *table, const void *row,
                         const struct moment *at)
{
    for (const uint8_t *position = term->searched; position < term->searched + term->searched_count; position++) {
        const struct field *field = &table->fields[*position];
        if (contains(field, field_value(field, row, at), term->text))
            return true;
    }
    return false;
}

static bool comparison_holds(const struct filter_term *term, struct value value)
{
    if (term->test & (CONTAINS | LACKS))
        return value.type && contains(term->field, value, term->text) == (term->test == CONTAINS);
    if (strcmp(term->text, "null") == 0)
        return term->test & (value.type ? IS_GREATER : IS_EQUAL);
    if (!value.type)
        return false;
    int order;
    value = field_rank(term->field, value);
    if (value.type == VALUE_TEXT)
        order = strcasecmp(value.text, term->text) == 0 ? 0 : value_compare(value, value_of_text(term->text));
    else
        order = value_compare(value.type == VALUE_BOOL ? WHOLE(value.whole) : value, term->number);
    return term->test & (IS_LESS << (order + 1));
}

bool filter_matches(const struct filter *filter, const void *row, const struct moment *at)
{
    bool holds = true;

    for (const struct filter_term *term = filter->terms; term < filter->terms + filter->count; term++) {
        if (term->starts_alternative && holds)
            return true;
        if (term->starts_alternative || holds)
            holds = term->field ? comparison_holds(term, field_value(term->field, row, at))
                                : word_matches(term, filter->table, row, at);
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
