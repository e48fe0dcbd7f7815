/* Walks a document and its tables by hand, and parses one row at a time: a whole tree takes 20 times the memory. */
#include "export/json_read.h"

#include "base/text.h"
#include "export/json_read_row.h"
#include "export/json_write.h"
#include "model/snapshot.h"
#include "model/stored_field.h"

#include <stdlib.h>
#include <string.h>

/* How many arrays and objects are open. */
enum { IN_DOCUMENT = 1, IN_TABLE };

/* The rows' clock until the document's time is known, which may come last. It leaves room for any age. */
static const struct moment provisional = { .now_ns = UINT64_C(1) << 60 };

struct document {
    struct json_reader *reader;
    struct json_scanner *input;
    struct snapshot snapshot;
    size_t row_bytes;
    bool has_schema;
};

void json_reader_start(struct json_reader *reader, int fd, const char *bytes, size_t size)
{
    *reader = (struct json_reader){ .input.fd = fd };
    byte_buffer_room(&reader->input.buffer, 1);
    byte_buffer_add(&reader->input.buffer, bytes, size);
}

void json_reader_free(struct json_reader *reader)
{
    free(reader->input.buffer.items);
}

static bool read_row(struct document *document, const struct table *table, struct json_rows *rows)
{
    struct json_scanner *input = document->input;
    json_t *object = json_scanner_parse(input, IN_TABLE);
    struct json_row_problems problems = { 0 };

    if (!json_is_object(object))
        json_scanner_fail(input, "a row of %s must be an object", table->name);
    else if ((document->row_bytes += table->row_size) > SNAPSHOT_MAX_BYTES)
        json_scanner_fail(input, "a snapshot is larger than the limit of %zu MiB", SNAPSHOT_MAX_BYTES >> 20);
    else
        problems = json_rows_add(rows, object);
    json_decref(object);
    if (problems.wrong_type)
        json_scanner_fail(input, "%s: the value of '%s' is not of the kind that rdmatop writes", table->name,
                          problems.wrong_type->key);
    if (problems.unknown_word && !*document->reader->warning)
        FORMAT(document->reader->warning, "%zu: %s: '%.40s' is no %s that this rdmatop knows, and is read as null",
               json_scanner_line(input), table->name, problems.word, problems.unknown_word->key);
    return !*input->error;
}

/* Called after the opening bracket. */
static bool read_table(struct document *document, enum table_id table)
{
    struct json_scanner *input = document->input;
    struct section *section = section_create(table, 0);
    struct json_rows *rows = json_rows_open(section, &provisional);

    section_replace(&document->snapshot.sections[table], section);
    if (!json_scanner_accept(input, ']')) {
        while (read_row(document, tables[table], rows) && json_scanner_accept(input, ','))
            continue;
        if (!*input->error && !json_scanner_accept(input, ']'))
            json_scanner_expected(input, "',' or ']'");
    }
    json_rows_close(rows);
    const struct field *missing = *input->error ? NULL : section_missing_field(section);
    if (missing)
        json_scanner_fail(input, "a row of %s has no '%s'", tables[table]->name, missing->key);
    return !*input->error;
}

static void set_header_value(struct document *document, const char *key, const json_t *value)
{
    struct snapshot *snapshot = &document->snapshot;

    if (strcmp(key, "schema") == 0) {
        double schema = json_number_value(value);
        document->has_schema = schema >= 1;
        if (schema > JSON_SCHEMA)
            json_scanner_fail(document->input, "schema %g is newer than this rdmatop reads (%d); upgrade it", schema,
                              JSON_SCHEMA);
    } else if (strcmp(key, "time") == 0 && !json_read_time(value, &snapshot->wall_ns)) {
        json_scanner_fail(document->input, "'time' must be in RFC 3339 form, as in 2026-03-01T03:00:00Z");
    } else if (strcmp(key, "host") == 0) {
        snapshot->host = name_of(json_string_value(value));
    } else if (strcmp(key, "simulated") == 0) {
        snapshot->simulated = json_is_true(value);
    } else if (strcmp(key, "captured") == 0) {
        snapshot->captured = json_is_true(value);
    }
}

static bool read_member_value(struct document *document, const char *key)
{
    struct json_scanner *input = document->input;
    enum table_id table = table_named(key);
    bool is_table = table != TABLE_COUNT;

    if (strcmp(key, "capture") == 0)
        return json_scanner_fail(input, "this is a capture; open it with --from-capture");
    if (is_table ? document->reader->unwanted & TABLE_BIT(table)
                 : !words_have("schema time host simulated captured", key))
        return json_scanner_skip(input, IN_DOCUMENT);
    if (is_table && json_scanner_accept(input, '['))
        return read_table(document, table);
    json_t *value = json_scanner_parse(input, IN_DOCUMENT);
    if (is_table && !json_is_null(value))
        json_scanner_fail(input, "'%s' must be an array of rows", key);
    set_header_value(document, key, value);
    json_decref(value);
    return !*input->error;
}

static bool read_member(struct document *document)
{
    struct json_scanner *input = document->input;

    if (json_scanner_peek(input, " \t\r\n") != '"')
        return json_scanner_expected(input, "a key in double quotes");
    json_t *key = json_scanner_parse(input, IN_DOCUMENT);
    bool read = key && (json_scanner_accept(input, ':') ? read_member_value(document, json_string_value(key))
                                                        : json_scanner_expected(input, "':'"));
    json_decref(key);
    return read;
}

static bool read_document(struct document *document)
{
    enum { ZSTD_FIRST_BYTE = 0x28 };
    struct json_scanner *input = document->input;
    /* Between documents come byte order marks, and the brackets and commas of `jq --slurp`. */
    int first = json_scanner_peek(input, " \t\r\n[]," BYTE_ORDER_MARK);

    if (first == EOF)
        return false;
    if (first == 0xff || first == 0xfe)
        return json_scanner_fail(input, "not UTF-8 text (UTF-16, perhaps); save it as UTF-8");
    if (first == ZSTD_FIRST_BYTE)
        return json_scanner_fail(input,
                                 "seems to be compressed; open a capture with --from-capture, and unpack others");
    if (first != '{')
        return json_scanner_fail(input, "neither a recording nor a snapshot from rdmatop --json");
    json_scanner_accept(input, '{');
    if (!json_scanner_accept(input, '}')) {
        while (read_member(document) && json_scanner_accept(input, ','))
            continue;
        if (*input->error || !json_scanner_accept(input, '}'))
            return !*input->error && json_scanner_expected(input, "',' or '}'");
    }
    if (!document->has_schema || !document->snapshot.wall_ns)
        return json_scanner_fail(input, "not a snapshot from rdmatop --json: it has no '%s'",
                                 document->has_schema ? "time" : "schema");
    return true;
}

bool json_read(struct json_reader *reader, struct snapshot *snapshot)
{
    struct document document = { .reader = reader, .input = &reader->input };
    struct snapshot *fresh = &document.snapshot;

    if (!read_document(&document)) {
        snapshot_release(fresh);
        return false;
    }
    fresh->host = fresh->host ? fresh->host : "unknown";
    fresh->at.now_ns = provisional.now_ns + fresh->wall_ns;
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (fresh->sections[table])
            json_shift_clock((struct section *)fresh->sections[table], fresh->wall_ns);
    snapshot_release(snapshot);
    *snapshot = *fresh;
    return true;
}
