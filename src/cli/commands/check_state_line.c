#include "cli/commands/check_state_line.h"

#include "base/text.h"
#include "model/stored_field.h"

#include <jansson.h>

static void write_object(struct writer *writer, const struct saved_member *members, const char *from);

static void write_number(struct writer *writer, uint64_t number)
{
    bool is_negative = number > INT64_MAX;

    if (is_negative)
        PUT(writer, "-");
    char *out = writer_room(writer);
    writer->used += text_put_decimal(out, is_negative ? -number : number);
}

/* NOLINTBEGIN(misc-no-recursion): the tables bound the depth. */
static void write_value(struct writer *writer, const struct saved_member *member, const char *from)
{
    const struct saved_objects *objects = member->members ? (const void *)from : NULL;
    bool is_array = member->count > 1 || member->kind == SAVED_OBJECTS;

    if (is_array)
        PUT(writer, "[");
    for (size_t i = 0; i < (objects ? objects->count : member->count); i++) {
        if (i)
            PUT(writer, ",");
        if (objects)
            write_object(writer, member->members, (const char *)objects->items + i * member->size);
        else if (member->kind == SAVED_NAME)
            writer_put_json(writer, value_of_text(*(const char *const *)(const void *)from), UNIT_PLAIN);
        else
            write_number(writer, unsigned_load(from + i * member->size, member->size));
    }
    if (is_array)
        PUT(writer, "]");
}

static void write_object(struct writer *writer, const struct saved_member *members, const char *from)
{
    const char *opening = "{\"";

    for (const struct saved_member *member = members; member->key; member++) {
        const void *value = from + member->offset;
        if ((member->kind == SAVED_NAME && !*(const char *const *)value) ||
            (member->kind == SAVED_OBJECT && !((const struct saved_objects *)value)->count))
            continue;
        writer_put(writer, opening, 2);
        writer_put_text(writer, member->key);
        PUT(writer, "\":");
        write_value(writer, member, value);
        opening = ",\"";
    }
    PUT(writer, "}");
}
/* NOLINTEND(misc-no-recursion) */

void state_line_write(struct writer *writer, const struct saved_member *members, const void *from)
{
    write_object(writer, members, from);
    PUT(writer, "\n");
}

static void skip_space(const char **at)
{
    while (**at == ' ' || **at == '\t' || **at == '\r' || **at == '\n')
        ++*at;
}

static bool take_char(const char **at, char wanted)
{
    skip_space(at);
    bool is_there = **at == wanted;
    *at += is_there;
    return is_there;
}

static bool read_number(const char **at, uint64_t *number)
{
    bool is_negative = take_char(at, '-');
    const char *first = *at;

    for (*number = 0; **at >= '0' && **at <= '9'; ++*at)
        if (__builtin_mul_overflow(*number, 10, number) || __builtin_add_overflow(*number, **at - '0', number))
            return false;
    *number = is_negative ? -*number : *number;
    return *at > first;
}

/* Leaves what is rare to jansson: strings with escapes, and unknown members. Sets `*name`, if given, to a string. */
static bool read_anything(const char **at, const char **name)
{
    json_error_t error;
    json_t *value = json_loads(*at, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &error);
    bool is_read = value;

    *at += is_read ? error.position : 0;
    if (name)
        *name = name_of(json_string_value(value));
    json_decref(value);
    return is_read;
}

static bool read_name(const char **at, const char **name)
{
    skip_space(at);
    size_t length = **at == '"' ? strcspn(*at + 1, "\"\\") : 0;
    if (!length || (*at)[1 + length] != '"')
        return read_anything(at, name);
    *name = name_from_bytes(*at + 1, length);
    *at += length + 2;
    return true;
}

/* Members usually come in the order of the table, so the search starts at `expected`. NULL if the key is unknown. */
static const struct saved_member *find_member(const struct saved_member *members, const struct saved_member *expected,
                                              const char *key, size_t length)
{
    for (int pass = 0; pass < 2; pass++)
        for (const struct saved_member *member = pass ? members : expected; member->key; member++)
            if (strncmp(member->key, key, length) == 0 && !member->key[length])
                return member;
    return NULL;
}

static bool read_object(const char **at, const struct saved_member *members, char *to);

/* NOLINTBEGIN(misc-no-recursion): the tables bound the depth. */
static bool read_item(const char **at, const struct saved_member *member, void *to, size_t position)
{
    uint64_t number;

    if (member->kind == SAVED_NAME)
        return read_name(at, to);
    if (member->members) {
        struct saved_objects *objects = to;
        objects->items = reallocate(objects->items, objects->count + 1, member->size);
        char *item = (char *)objects->items + objects->count++ * member->size;
        return read_object(at, member->members, memset(item, 0, member->size));
    }
    if (!read_number(at, &number))
        return false;
    if (position < member->count)
        unsigned_store((char *)to + position * member->size, member->size, number);
    return true;
}

static bool read_value(const char **at, const struct saved_member *member, void *to)
{
    size_t position = 0;

    if (member->count == 1 && member->kind != SAVED_OBJECTS)
        return read_item(at, member, to, 0);
    if (!take_char(at, '['))
        return false;
    if (take_char(at, ']'))
        return true;
    do {
        if (!read_item(at, member, to, position++))
            return false;
    } while (take_char(at, ','));
    return take_char(at, ']');
}

static bool read_object(const char **at, const struct saved_member *members, char *to)
{
    const struct saved_member *expected = members;

    if (!take_char(at, '{'))
        return false;
    if (take_char(at, '}'))
        return true;
    do {
        const char *end = take_char(at, '"') ? strchr(*at, '"') : NULL;
        if (!end)
            return false;
        const struct saved_member *member = find_member(members, expected, *at, (size_t)(end - *at));
        *at = end + 1;
        if (!take_char(at, ':') || !(member ? read_value(at, member, to + member->offset) : read_anything(at, NULL)))
            return false;
        expected = member ? member + 1 : expected;
    } while (take_char(at, ','));
    return take_char(at, '}');
}
/* NOLINTEND(misc-no-recursion) */

bool state_line_read(const char *line, const struct saved_member *members, void *to)
{
    return read_object(&line, members, to) && take_char(&line, '\0');
}
