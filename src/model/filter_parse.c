/* Parsing a filter, and refusing mistakes that would silently match nothing. */
#include "base/glob.h"
#include "base/text.h"
#include "model/filter.h"
#include "model/typo_suggestions.h"
#include "model/units.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#define SPACES " \t\r\n"
#define OPERATOR_LETTERS "=<>~!"
#define DIGITS "0123456789"
#define REFUSE(code, ...) (FORMAT(parser->filter->error, __VA_ARGS__), -(code))

static const struct comparison {
    const char *symbol;
    unsigned test;
    const char *instead; /* what to write instead, for an operator from another language */
} comparisons[] = {
    { "!==", .instead = "!=" },
    { "===", .instead = "=" },
    { "<>", .instead = "!=" },
    { "=>", .instead = ">=" },
    { "=<", .instead = "<=" },
    { "=!", .instead = "!=" },
    { "=~", .instead = "~" },
    { "!=", .test = DIFFERS },
    { "!~", .test = LACKS },
    { "<=", .test = IS_LESS | IS_EQUAL },
    { ">=", .test = IS_GREATER | IS_EQUAL },
    { "==", .test = IS_EQUAL },
    { "=", .test = IS_EQUAL },
    { "<", .test = IS_LESS },
    { ">", .test = IS_GREATER },
    { "~", .test = CONTAINS },
};

struct parser {
    struct filter *filter;
    table_set among;
    const char *at;
    char *free_space;
    struct filter_term *term; /* the one being read */
    bool quoted;              /* whether the last word was in quotes */
};

static const char *skip_spaces(struct parser *parser)
{
    return parser->at += strspn(parser->at, SPACES);
}

static const char *store_word(struct parser *parser, const char *around, const char *start, size_t length)
{
    char *word = parser->free_space, *end = parser->filter->words + sizeof(parser->filter->words);

    format_into(word, (size_t)(end - word), "%s%.*s%s", around, (int)length, start, around);
    parser->free_space = MIN(word + strlen(word) + 1, end - 1);
    return word;
}

/* Takes a quoted string, or a word up to one of `stops`; ", " does not end it. NULL if a quote is not closed. */
static const char *take_word(struct parser *parser, const char *stops)
{
    const char *start = skip_spaces(parser), *end = start;

    parser->quoted = *start == '"' || *start == '\'';
    if (parser->quoted) {
        end = strchr(start + 1, *start);
        if (!end)
            return NULL;
        start++;
    } else {
        while (*(end += strcspn(end, stops)) == ' ' && end[-1] == ',')
            end += strspn(end, " ");
    }
    parser->at = end + parser->quoted;
    return store_word(parser, "", start, (size_t)(end - start));
}

static const struct comparison *take_operator(struct parser *parser)
{
    for (size_t i = 0; i < ARRAY_LEN(comparisons); i++) {
        if (text_starts(skip_spaces(parser), comparisons[i].symbol)) {
            parser->at += strlen(comparisons[i].symbol);
            return &comparisons[i];
        }
    }
    return NULL;
}

/* Takes a keyword if it is next, in any letter case. */
static bool take_keyword(struct parser *parser, const char *keyword)
{
    size_t length = strlen(keyword);
    bool found = strncasecmp(skip_spaces(parser), keyword, length) == 0 && strchr(SPACES, parser->at[length]);

    parser->at += found ? length : 0;
    return found;
}

static const char *expected_of(const struct field *field)
{
    if (field_is_boolean(field))
        return "yes or no";
    switch (field->unit) {
    case UNIT_GUID:
        return "0x and hex digits";
    case UNIT_BYTES:
        return "a size such as 64GiB";
    case UNIT_BIT_RATE:
        return "a rate such as 10G or 1GB/s";
    case UNIT_RATIO:
        return "a share such as 5%";
    case UNIT_SECONDS:
        return "a time such as 30 or 5min";
    case UNIT_BER:
        return "a bit error rate such as 1e-12";
    case UNIT_CELSIUS:
        return "a temperature such as 70C";
    case UNIT_DBM:
        return "a power such as -5dBm";
    default:
        return "a number";
    }
}

static bool is_ordering(const struct filter_term *term)
{
    return term->test & DIFFERS && term->test != DIFFERS;
}

/* Whether the value matches one of the field's enum names. */
static bool matches_enum_name(const struct field *field, unsigned test, const struct filter_value *wanted,
                              struct typo *typo)
{
    for (size_t i = 0; i < field->name_count; i++) {
        const char *name = field->names[i];
        if (!name)
            continue;
        if (test & (CONTAINS | LACKS) ? strcasestr(name, wanted->text) != NULL : strcasecmp(name, wanted->text) == 0)
            return true;
        if (wanted->glob && glob_matches(wanted->glob, name, FNM_CASEFOLD))
            return true;
        typo_offer(typo, name);
    }
    return false;
}

static int check_enum_name(struct parser *parser, struct filter_value *wanted)
{
    const struct field *field = parser->term->field;
    struct typo typo = { .typed = wanted->text };
    bool may_be_text = false;
    char title[32];

    if (matches_enum_name(field, parser->term->test, wanted, &typo))
        return 0;
    for (enum table_id id = 0; id < TABLE_COUNT && !(field->flags & FIELD_RANKED); id++) {
        const struct field *other = parser->among & TABLE_BIT(id) ? table_field(tables[id], field->key) : NULL;
        if (other && matches_enum_name(other, parser->term->test, wanted, &typo))
            return 0;
        may_be_text |= other && !other->names && field_is_text(other);
    }
    if (may_be_text) {
        wanted->near_name = name_of(typo.nearest);
        return 0;
    }
    for (char *letter = FORMAT(title, "%s", field->key); *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    const struct field *titled = field_as_typed(parser->filter->table, 0, title);
    if (titled && titled != field && !*typo.nearest)
        return REFUSE(EINVAL, "there is no %s '%s'; the column %s is the field %s", field->key, wanted->text, title,
                      titled->key);
    return REFUSE(EINVAL, "there is no %s '%s'%s", field->key, wanted->text,
                  typo_hint_or_all(&typo, "; ~ matches part of a word"));
}

static struct value truth_of(const char *text)
{
    static const char *const words[] = { "no", "yes", "false", "true", "0", "1" };

    for (size_t i = 0; i < ARRAY_LEN(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return WHOLE(i % 2);
    return ABSENT;
}

static int check_value(struct parser *parser, struct filter_value *wanted)
{
    const struct filter_term *term = parser->term;
    const struct field *field = term->field;
    bool by_part = term->test & (CONTAINS | LACKS);

    wanted->is_null = !by_part && strcasecmp(wanted->text, "null") == 0;
    if (wanted->is_null)
        return is_ordering(term) ? REFUSE(EINVAL, "null goes only with = and !=") : 0;
    if (field->names) {
        wanted->number = field_rank(field, value_of_text(wanted->text));
        return check_enum_name(parser, wanted);
    }
    /* Amounts are shown rounded, so a glob suits only identifiers. */
    if (by_part || field_is_text(field) || (wanted->glob && field->unit < UNIT_TIME && !field_is_boolean(field)))
        return 0;
    wanted->number = field_is_boolean(field) ? truth_of(wanted->text) : value_parse(wanted->text, field->unit);
    if (!wanted->number.type)
        return REFUSE(EINVAL, "%s needs %s, not '%s'", field->key, expected_of(field), wanted->text);
    return 0;
}

static int add_value(struct parser *parser, const char *text)
{
    struct filter *filter = parser->filter;
    struct filter_term *term = parser->term;

    if (filter->value_count == FILTER_MAX_VALUES)
        return REFUSE(EINVAL, "a filter may have at most %d values", FILTER_MAX_VALUES);
    struct filter_value *value = &filter->values[filter->value_count++];
    term->value_count++;
    value->text = text;
    if (is_glob(text) && !is_ordering(term))
        value->glob = store_word(parser, term->test & (IS_EQUAL | DIFFERS) ? "" : "*", text, strlen(text));
    return term->field ? check_value(parser, value) : 0;
}

/* A name may itself contain a comma, so match the whole text as well as each item of the list. */
static int add_values(struct parser *parser, const char *text)
{
    const struct filter_term *term = parser->term;
    bool is_name = !term->field || (field_is_text(term->field) && !term->field->names);
    bool is_phrase = parser->quoted && is_name && !(term->test & (IS_EQUAL | DIFFERS));
    char item[FILTER_MAX_BYTES];

    if (!text[item_length(text, ",")] || !text[strspn(text, ", ")] || is_phrase || is_ordering(term))
        return add_value(parser, text);
    int error = is_name ? add_value(parser, text) : 0;
    while (!error && item_next(&text, ",", item, sizeof(item))) {
        if (!parser->quoted && strpbrk(item + 1, "=<>~"))
            return REFUSE(EINVAL, "write 'and' or 'or' before '%s', not a comma", item);
        error = add_value(parser, store_word(parser, "", item, strlen(item)));
    }
    return error;
}

/* The screen writes 41,208. Copies such a number without its commas; false if the text is not one. */
static bool strip_thousands(const char *text, char plain[FILTER_MAX_BYTES])
{
    size_t digits = strspn(text, DIGITS), used = 0;

    if (!digits || digits > 3 || text[digits] != ',')
        return false;
    for (; *text; text++) {
        if (*text != ',')
            plain[used++] = *text;
        else if (strspn(text + 1, DIGITS) != 3)
            return false;
    }
    plain[used] = '\0';
    return true;
}

/* An amount may be written as the screen shows it: `41,208` or `10 Gb/s`. */
static int add_amount(struct parser *parser, const char *text)
{
    const struct field *field = parser->term->field;
    const char *next = skip_spaces(parser);
    size_t length = strcspn(next, SPACES OPERATOR_LETTERS);
    const char *after = next + length + strspn(next + length, SPACES);
    char amount[FILTER_MAX_BYTES];

    if (length && !(*after && strchr(OPERATOR_LETTERS, *after)) &&
        value_parse(FORMAT(amount, "%s %.*s", text, (int)length, next), field->unit).type) {
        parser->at += length;
    } else if (!strip_thousands(text, amount)) {
        return add_values(parser, text);
    } else if (!is_ordering(parser->term)) {
        return REFUSE(EINVAL, "'%s' may be one number or a list; write %s, or put a space after each comma", text,
                      amount);
    }
    return add_value(parser, store_word(parser, "", amount, strlen(amount)));
}

static bool any_has_field(table_set among, const char *key)
{
    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        if (among & TABLE_BIT(id) && field_as_typed(tables[id], among, key))
            return true;
    return false;
}

static int refuse_field(struct parser *parser, const char *key)
{
    const struct table *table = parser->filter->table;
    struct typo typo = { .typed = key };

    typo_offer_fields(&typo, parser->among);
    if (!(parser->among & (parser->among - 1)))
        return REFUSE(ENOENT, "%s has no field '%s'%s", table->name, key, typo_hint(&typo, ""));
    if (any_has_field(parser->among, key))
        return REFUSE(ENODATA, "no table has all the fields that it names");
    return REFUSE(ENOENT, "no chosen table has a field '%s'%s", key, typo_hint(&typo, ""));
}

/* Refuses syntax from other languages, such as && and regular expressions, unless it is in quotes. */
static int refuse_foreign_syntax(struct parser *parser, const char *word)
{
    if (parser->quoted)
        return 0;
    if (strstr(word, "&&") || strstr(word, "||") || words_have("& | ; ,", word))
        return REFUSE(EINVAL, "write 'and' or 'or', not '%s'", word);
    if (strchr(word, '|'))
        return REFUSE(EINVAL, "write a list with commas, not '%s'; in quotes, | is itself", word);
    if (*word == '^' || (*word && word[strlen(word) - 1] == '$'))
        return REFUSE(EINVAL, "'%s' looks like a regular expression; write a glob, as in comm=nccl*", word);
    if (strstr(word, "“") || strstr(word, "‘") || strstr(word, "\xc2\xa0"))
        return REFUSE(EINVAL, "retype the typographic quotes or no-break space in '%s' as plain ones", word);
    if (*word == '(' && !strchr(word, ')'))
        return REFUSE(EINVAL, "there are no parentheses; 'and' binds tighter, and a list means any: state=ERR,SQE");
    return 0;
}

/* OWNER is the title of `comm`, but OWNER=kernel means the field `owner`, since that has such a value. */
static const struct field *field_meant(const struct parser *parser, const char *key, const char *text)
{
    const struct field *by_key = table_field(parser->filter->table, key);

    if (by_key &&
        matches_enum_name(by_key, IS_EQUAL, &(struct filter_value){ .text = text }, &(struct typo){ .typed = "" }))
        return by_key;
    return field_as_typed(parser->filter->table, parser->among, key);
}

static int parse_comparison(struct parser *parser, const char *key)
{
    const char *text = take_word(parser, SPACES);

    if (!text)
        return REFUSE(EINVAL, "a quote is not closed");
    if (!*key || !*text)
        return REFUSE(EINVAL, "a comparison needs a field and a value, as in state=ERR");
    if (parser->quoted && *parser->at == ',')
        return REFUSE(EINVAL, "put one pair of quotes around the whole list");
    int error = refuse_foreign_syntax(parser, text);
    if (error)
        return error;
    const struct field *field = parser->term->field = field_meant(parser, key, text);
    if (!field)
        return refuse_field(parser, key);
    if (field->flags & FIELD_PRIVATE)
        return REFUSE(ENOENT, "%s may hold a secret, so no filter reads it", field->key);
    bool is_amount = field->unit >= UNIT_COUNT && !(parser->term->test & (CONTAINS | LACKS));
    return is_amount ? add_amount(parser, text) : add_values(parser, text);
}

/* A plain word searches names and ids. It skips amounts, which keep changing, and GUIDs unless it is long. */
static void choose_searched_fields(struct filter_term *term, const struct table *table, const char *word)
{
    /* Columns with so high a `drop` hold such things as PSNs, which identify nothing. */
    enum { MINOR_COLUMN = 9, LEAST_GUID_DIGITS = 6 };
    bool decimal = !word[strspn(word, DIGITS ",*? ")];
    bool hex = !word[strspn(word, DIGITS "abcdefxABCDEFX,*? ")] && strlen(word) >= LEAST_GUID_DIGITS;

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

static int parse_plain_word(struct parser *parser, const char *word)
{
    const char *colon = parser->quoted ? NULL : strchr(word, ':');
    char key[64];

    FORMAT(key, "%.*s", colon ? (int)(colon - word) : 0, word);
    if (colon && colon[1] && any_has_field(parser->among, key))
        return REFUSE(EINVAL, "write %s=%s, or put '%s' in quotes to look for that text", key, colon + 1, word);
    choose_searched_fields(parser->term, parser->filter->table, word);
    return add_values(parser, word);
}

static int parse_term(struct parser *parser)
{
    struct filter_term *term = parser->term;

    for (;; term->negated = !term->negated) {
        if (*skip_spaces(parser) == '!' && !strchr(OPERATOR_LETTERS SPACES, parser->at[1]))
            parser->at++;
        else if (!take_keyword(parser, "not"))
            break;
    }
    if (!*parser->at)
        return REFUSE(EINVAL, "nothing follows 'not'");
    if (take_keyword(parser, "and") || take_keyword(parser, "or"))
        return REFUSE(EINVAL, "'and' and 'or' go between two terms");
    const char *start = parser->at, *word = take_word(parser, SPACES OPERATOR_LETTERS);
    if (!word)
        return REFUSE(EINVAL, "a quote is not closed");
    int error = refuse_foreign_syntax(parser, word);
    if (error)
        return error;
    const struct comparison *comparison = take_operator(parser);
    if (parser->at == start)
        return REFUSE(EINVAL, "'!' must be followed by =, ~ or a word");
    if (!comparison)
        return parse_plain_word(parser, word);
    if (comparison->instead)
        return REFUSE(EINVAL, "write %s, not %s", comparison->instead, comparison->symbol);
    term->test = comparison->test;
    return parse_comparison(parser, word);
}

static int parse_terms(struct parser *parser)
{
    struct filter *filter = parser->filter;
    int error = 0;

    if (strlen(parser->at) >= FILTER_MAX_BYTES)
        return REFUSE(EINVAL, "a filter may have at most %d characters", FILTER_MAX_BYTES - 1);
    while (!error && *skip_spaces(parser)) {
        bool is_alternative = filter->count && take_keyword(parser, "or");
        if (filter->count && !is_alternative)
            take_keyword(parser, "and");
        if (!*skip_spaces(parser))
            return REFUSE(EINVAL, "nothing follows '%s'", is_alternative ? "or" : "and");
        if (filter->count == FILTER_MAX_TERMS)
            return REFUSE(EINVAL, "a filter may have at most %d terms", FILTER_MAX_TERMS);
        parser->term = &filter->terms[filter->count++];
        parser->term->starts_alternative = is_alternative;
        parser->term->values = filter->values + filter->value_count;
        error = parse_term(parser);
    }
    return error;
}

int filter_parse_among(struct filter *filter, const struct table *table, table_set among, const char *expression)
{
    *filter = (struct filter){ .table = table };
    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        among |= tables[id] == table ? TABLE_BIT(id) : 0;
    return parse_terms(
        &(struct parser){ .filter = filter, .among = among, .at = expression, .free_space = filter->words });
}

int filter_parse(struct filter *filter, const struct table *table, const char *expression)
{
    return filter_parse_among(filter, table, 0, expression);
}
