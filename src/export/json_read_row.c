#include "export/json_read_row.h"

#include "base/text.h"
#include "base/time_parse.h"
#include "model/stored_field.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TWO_TO_THE_64 0x1p64

/* More than any number, GUID or time takes. */
enum { SHORT_TEXT_SIZE = 128 };
enum { LONG_TEXT_SIZE = 1024 };

struct member {
    struct stored_field stored;
    size_t key_length;
    struct value given;    /* for the row in hand */
    const char *last_text; /* most rows repeat the one before, which saves cleaning it and looking it up */
    char *buffer;          /* for text that is no name */
};

struct json_rows {
    struct section *section;
    const struct moment *at;
    void *row;
    enum { KEY_OTHER, KEY_FIELD, KEY_SATURATED, KEY_RESET } key;
    size_t found; /* the member that was last looked up */
    size_t count;
    struct member members[];
};

static bool copy_text(char out[SHORT_TEXT_SIZE], const struct json_token *token, enum json_kind kind)
{
    if (token->kind != kind || token->length >= SHORT_TEXT_SIZE)
        return false;
    memcpy(out, token->text, token->length);
    out[token->length] = '\0';
    return true;
}

struct value json_token_number(const struct json_token *token)
{
    char text[SHORT_TEXT_SIZE];
    uint64_t whole;

    if (!copy_text(text, token, TOKEN_NUMBER))
        return ABSENT;
    return text_to_number(text, &whole) ? WHOLE(whole) : REAL(strtod(text, NULL));
}

bool json_token_time(const struct json_token *token, uint64_t *wall_ns)
{
    char text[SHORT_TEXT_SIZE];
    return copy_text(text, token, TOKEN_STRING) && time_parse(text, wall_ns);
}

struct json_rows *json_rows_open(struct section *section, const struct moment *at)
{
    const struct table *table = tables[section->table];
    struct json_rows *rows = allocate(1, sizeof(*rows) + table->field_count * sizeof(*rows->members));

    rows->section = section;
    rows->at = at;
    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++)
        rows->members[rows->count++] = (struct member){ stored_field_of(field), .key_length = strlen(field->key) };
    return rows;
}

void json_rows_close(struct json_rows *rows)
{
    for (size_t i = 0; rows && i < rows->count; i++)
        free(rows->members[i].buffer);
    free(rows);
}

void json_row_begin(struct json_rows *rows)
{
    rows->row = section_add(rows->section);
    *(struct row *)rows->row = (struct row){ .read_ns = rows->at->now_ns, .stale_ns = NEVER };
}

/* Keys mostly come in the order of the fields, so the search goes on from the last one found. */
static struct member *find_member(struct json_rows *rows, const char *key, size_t length)
{
    for (size_t tried = 0; tried < rows->count; tried++) {
        rows->found = rows->found + 1 < rows->count ? rows->found + 1 : 0;
        struct member *member = &rows->members[rows->found];
        if (member->key_length == length && memcmp(member->stored.field->key, key, length) == 0)
            return member;
    }
    return NULL;
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return length == strlen(word) && memcmp(text, word, length) == 0;
}

void json_row_key(struct json_rows *rows, const char *key, size_t length)
{
    if (is_word(key, length, "saturated"))
        rows->key = KEY_SATURATED;
    else if (is_word(key, length, "reset"))
        rows->key = KEY_RESET;
    else
        rows->key = find_member(rows, key, length) ? KEY_FIELD : KEY_OTHER;
}

/* Rows keep their own copy of other text, such as messages, which would fill the pool of names. */
static const char *clean_text(struct member *member, const struct json_token *token)
{
    if (member->stored.storage == STORE_NAME)
        return name_from_bytes(token->text, token->length);
    if (!member->buffer)
        member->buffer = reallocate(NULL, LONG_TEXT_SIZE, 1);
    return text_clean(member->buffer, LONG_TEXT_SIZE, token->text, token->length);
}

static bool read_text(struct member *member, const struct json_token *token)
{
    if (token->kind != TOKEN_STRING || memchr(token->text, '\0', token->length))
        return false;
    if (!member->last_text || !is_word(token->text, token->length, member->last_text))
        member->last_text = clean_text(member, token);
    member->given = value_of_text(member->last_text);
    return true;
}

/* Tools rewrite 5.0 as 5 and large integers as reals, so either form will do for any number. */
static bool read_number(struct member *member, const struct json_token *token)
{
    const struct stored_field *stored = &member->stored;
    bool whole = !stored->field->restore && (stored->kind == STORED_WHOLE || stored->storage == STORE_TOTAL);
    struct value written = json_token_number(token);
    double number = value_number(written);

    if (!written.type || number < 0 || number > FLT_MAX)
        return false;
    if (whole && written.type == VALUE_WHOLE)
        member->given = written;
    else
        member->given = whole && number < TWO_TO_THE_64 ? WHOLE((uint64_t)number) : REAL(number);
    return !whole || stored->kind == STORED_COUNTER || member->given.type == VALUE_WHOLE;
}

static bool read_value(struct member *member, const struct json_token *token)
{
    const struct stored_field *stored = &member->stored;
    char text[SHORT_TEXT_SIZE];

    member->given = WHOLE(0);
    if (field_is_text(stored->field))
        return read_text(member, token);
    if (stored->field->unit == UNIT_GUID)
        return copy_text(text, token, TOKEN_STRING) && text_to_number(text, &member->given.whole);
    if (stored->field->unit == UNIT_TIME)
        return json_token_time(token, &member->given.whole);
    if (token->kind != TOKEN_TRUE && token->kind != TOKEN_FALSE)
        return read_number(member, token);
    member->given = BOOLEAN(token->kind == TOKEN_TRUE);
    return stored->storage == STORE_BOOL || stored->storage == STORE_DERIVED;
}

const struct field *json_row_value(struct json_rows *rows, const struct json_token *token)
{
    struct member *member = &rows->members[rows->found];
    bool is_stored = member->stored.kind || member->stored.field->restore;

    if (rows->key != KEY_FIELD || !is_stored || token->kind == TOKEN_NULL)
        return NULL;
    return read_value(member, token) ? NULL : member->stored.field;
}

void json_row_item(struct json_rows *rows, const struct json_token *token)
{
    bool is_mark = (rows->key == KEY_SATURATED || rows->key == KEY_RESET) && token->kind == TOKEN_STRING;
    const struct member *member = is_mark ? find_member(rows, token->text, token->length) : NULL;

    if (!member || member->stored.kind != STORED_COUNTER)
        return;
    struct counter *counter = stored_counter(&member->stored, rows->row);
    counter->saturated |= rows->key == KEY_SATURATED;
    counter->reset |= rows->key == KEY_RESET;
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
        /* All-ones rounds to 2^64; only a count of words can be beyond that. */
        counter->shift = value.real > TWO_TO_THE_64 ? (uint8_t)MIN(ilogb(value.real) - 63, LARGEST_SHIFT) : 0;
        double raw = ldexp(value.real, -counter->shift);
        counter->raw = raw < TWO_TO_THE_64 ? (uint64_t)raw : UINT64_MAX;
    }
}

/* Values are stored in the order of the fields, whatever theirs was. Hooks come last, as they may read the rest. */
const struct field *json_row_end(struct json_rows *rows, const char **word)
{
    const struct field *unknown = NULL;

    for (struct member *member = rows->members; member < rows->members + rows->count; member++) {
        const struct stored_field *stored = &member->stored;
        if (!member->given.type || stored->field->restore)
            continue;
        if (stored->kind == STORED_COUNTER)
            restore_counter(stored, stored_counter(stored, rows->row), member->given);
        else
            stored_put(stored, rows->section, rows->row, member->given);
        if (stored->field->names && !stored_get(stored, rows->row).type) {
            unknown = stored->field;
            *word = member->given.text;
        }
        member->given = ABSENT;
    }
    for (struct member *member = rows->members; member < rows->members + rows->count; member++) {
        if (member->given.type)
            member->stored.field->restore((char *)rows->row + member->stored.field->offset, member->given, rows->at);
        member->given = ABSENT;
    }
    return unknown;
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
