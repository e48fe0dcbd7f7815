/*
 * jansson parses one row at a time. A tree for a whole document would take ten times the memory of its rows, so
 * this file walks the two outer levels itself, and refuses what is too deep or too long before parsing it.
 */
#include "export/json_read.h"

#include "base/text.h"
#include "export/cell.h"
#include "export/json.h"
#include "export/json_row.h"
#include "export/snapshots.h"
#include "export/times.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The rows' clock until the document's time is known, which may come last. It leaves room for any age. */
static const struct moment reading = { .now_ns = UINT64_C(1) << 60 };

PRINTF_LIKE(2) static bool refuse(struct json_reader *reader, const char *format, ...)
{
    char problem[ERROR_SIZE];
    va_list values;

    va_start(values, format);
    vformat_into(problem, sizeof(problem), format, values);
    va_end(values);
    if (!*reader->error)
        FORMAT(reader->error, "%zu: %s", reader->lines + 1, ferror(reader->in) ? strerror(errno) : problem);
    return false;
}

/* The next character that is not among `skipped`, left unread. */
static int peek_past(struct json_reader *reader, const char *skipped)
{
    int next;

    for (size_t count = 0; (next = getc_unlocked(reader->in)) > 0 && strchr(skipped, next); count++) {
        reader->lines += next == '\n';
        if (count == JSON_MAX_VALUE_BYTES)
            break;
    }
    return ungetc(next, reader->in);
}

#define SPACE " \t\r\n"

static bool take(struct json_reader *reader, int wanted)
{
    return peek_past(reader, SPACE) == wanted && getc_unlocked(reader->in) == wanted;
}

static bool expect(struct json_reader *reader, int wanted)
{
    return take(reader, wanted) ||
           refuse(reader, feof(reader->in) ? "cut short: the file ends before a '%c'" : "not valid JSON: '%c' expected",
                  wanted);
}

/* Gathers the text of one value. */
static bool gather(struct json_reader *reader)
{
    bool quoted = false, escaped = false;
    int depth = 0, next;

    reader->text.count = 0;
    peek_past(reader, SPACE);
    while ((next = getc_unlocked(reader->in)) != EOF) {
        if (!quoted && !depth && strchr(",:]}" SPACE, next)) {
            ungetc(next, reader->in);
            return reader->text.count ||
                   refuse(reader, "not valid JSON: a value expected before '%c'", next ? next : '?');
        }
        if (reader->text.count == JSON_MAX_VALUE_BYTES)
            return refuse(reader, "a row or value is longer than the limit of 1 MiB");
        if (reader->text.count == reader->text.capacity)
            reader->text.items =
                reallocate(reader->text.items, reader->text.capacity += reader->text.capacity + 256, 1);
        reader->text.items[reader->text.count++] = (char)next;
        reader->lines += next == '\n';
        depth += quoted ? 0 : (next == '{' || next == '[') - (next == '}' || next == ']');
        if (depth > JSON_MAX_DEPTH)
            return refuse(reader, "nested deeper than the limit of %d levels", JSON_MAX_DEPTH);
        quoted ^= next == '"' && !escaped;
        escaped = quoted && !escaped && next == '\\';
    }
    return refuse(reader, "cut short: the file ends inside a document");
}

static json_t *read_value(struct json_reader *reader)
{
    json_error_t error;

    if (!gather(reader))
        return NULL;
    json_t *value = json_loadb(reader->text.items, reader->text.count, JSON_DECODE_ANY, &error);
    /* jq writes 1.8e19 as digits, which are too many for jansson's integers. */
    if (!value && json_error_code(&error) == json_error_numeric_overflow)
        value = json_loadb(reader->text.items, reader->text.count, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, &error);
    if (!value)
        refuse(reader, "not valid JSON: %s", error.text);
    return value;
}

static void restore_row(struct json_reader *reader, struct section *section, const json_t *object)
{
    const struct table *table = tables[section->table];
    struct row_faults faults = json_restore_row(section, object, &reading);

    if (!json_is_object(object))
        refuse(reader, "a row of %s must be an object", table->name);
    if (faults.wrong_kind)
        refuse(reader, "%s: the value of '%s' is not of the kind that rdmatop writes", table->name,
               faults.wrong_kind->key);
    if (faults.unknown_word && !faults.wrong_kind && !*reader->warning)
        FORMAT(reader->warning, "%zu: %s: '%.40s' is no %s that this rdmatop knows, and is read as null",
               reader->lines + 1, table->name, json_string_value(json_object_get(object, faults.unknown_word->key)),
               faults.unknown_word->key);
    reader->row_bytes += table->row_size;
}

/* With no section, the rows are of a table from a later version, and are passed over. */
static bool read_row(struct json_reader *reader, struct section *section)
{
    json_t *object = read_value(reader);

    if (object && section)
        restore_row(reader, section, object);
    json_decref(object);
    if (reader->row_bytes > SNAPSHOT_MAX_BYTES)
        refuse(reader, "a snapshot is larger than the limit of %zu MiB", SNAPSHOT_MAX_BYTES >> 20);
    return !*reader->error;
}

static bool read_table(struct json_reader *reader, const char *name, struct snapshot *snapshot)
{
    enum table_id table = table_named(name);
    struct section *section = table == TABLE_COUNT ? NULL : section_create(table, 0);

    if (section)
        section_replace(&snapshot->sections[table], section);
    if (take(reader, ']'))
        return true;
    while (read_row(reader, section) && take(reader, ','))
        continue;
    if (*reader->error || !expect(reader, ']'))
        return false;
    const struct field *lacking = section ? section_lacks(section) : NULL;
    return !lacking || refuse(reader, "a row of %s has no '%s'", name, lacking->key);
}

static bool read_member(struct json_reader *reader, const char *key, struct snapshot *snapshot, bool *has_schema)
{
    if (take(reader, '['))
        return read_table(reader, key, snapshot);
    json_t *value = read_value(reader);
    const char *text = json_string_value(value);
    if (strcmp(key, "schema") == 0) {
        *has_schema = json_number_value(value) >= 1;
        if (json_number_value(value) > JSON_SCHEMA)
            refuse(reader, "schema %g is newer than this rdmatop reads (%d); upgrade it", json_number_value(value),
                   JSON_SCHEMA);
    } else if (strcmp(key, "time") == 0) {
        if (!text || !time_parse(text, &snapshot->wall_ns))
            refuse(reader, "'time' must be in RFC 3339 form, as in 2026-03-01T03:00:00Z");
    } else if (strcmp(key, "host") == 0) {
        snapshot->host = name_of(text);
    } else if (strcmp(key, "simulated") == 0) {
        snapshot->simulated = json_is_true(value);
    } else if (table_named(key) != TABLE_COUNT && !json_is_null(value)) {
        refuse(reader, "'%s' must be an array of rows", key);
    }
    json_decref(value);
    return !*reader->error;
}

static bool read_document(struct json_reader *reader, struct snapshot *snapshot)
{
    bool has_schema = false;

    for (bool more = peek_past(reader, SPACE) != '}'; more;) {
        json_t *key = read_value(reader);
        if (!json_is_string(key))
            refuse(reader, "not valid JSON: a name in quotes expected");
        more = !*reader->error && expect(reader, ':') &&
               read_member(reader, json_string_value(key), snapshot, &has_schema) && take(reader, ',');
        json_decref(key);
    }
    if (*reader->error || !expect(reader, '}'))
        return false;
    return (has_schema && snapshot->wall_ns) ||
           refuse(reader, "not a snapshot from rdmatop --json: it has no '%s'", has_schema ? "time" : "schema");
}

bool json_read(struct json_reader *reader, struct snapshot *snapshot)
{
    struct snapshot fresh = { 0 };
    /* Between documents: byte order marks, and the brackets and commas of `jq --slurp`. */
    int first = peek_past(reader, SPACE "[],\xef\xbb\xbf");

    if (first == EOF)
        return ferror(reader->in) && refuse(reader, "cannot be read");
    if (first == 0xff || first == 0xfe)
        return refuse(reader, "not UTF-8 text (UTF-16, perhaps); save it as UTF-8");
    if (!take(reader, '{'))
        return refuse(reader, "neither a recording nor a snapshot from rdmatop --json");
    reader->row_bytes = 0;
    if (!read_document(reader, &fresh)) {
        snapshot_release(&fresh);
        return false;
    }
    fresh.host = fresh.host ? fresh.host : "unknown";
    fresh.at.now_ns = reading.now_ns + fresh.wall_ns;
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (fresh.sections[table])
            json_shift_clock((struct section *)fresh.sections[table], fresh.wall_ns);
    snapshot_release(snapshot);
    *snapshot = fresh;
    return true;
}

void json_reader_free(struct json_reader *reader)
{
    free(reader->text.items);
}
