/* Rows are filled as yajl reads: a tree of values would take ten times their memory, and several times as long. */
#include "export/json_read.h"

#include "base/text.h"
#include "export/json_read_row.h"
#include "export/json_write.h"
#include "model/snapshot.h"
#include "model/stored_field.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <yajl/yajl_parse.h>

enum { READ_BYTES = 64 << 10, MAX_TOKEN_BYTES = 1 << 20, QUOTED_BYTES = 30 };
/* After a string that ends in half of a surrogate pair, yajl looks for the other half beyond the text. */
enum { SLACK_BYTES = 8 };
/* How many arrays and objects are open. */
enum { IN_DOCUMENT = 1, IN_TABLE, IN_ROW, IN_FIELD, MAX_DEPTH = 16 };

/* The rows' clock until the document's time is known, which may come last. It leaves room for any age. */
static const struct moment reading = { .now_ns = UINT64_C(1) << 60 };

struct document {
    struct json_reader *reader;
    yajl_handle parser;
    struct snapshot snapshot;
    int depth;
    char key[64];            /* of the document's member in hand */
    struct section *section; /* NULL unless that is a wanted table which this version knows */
    struct json_rows *rows;
    size_t row_bytes;
    size_t quiet_bytes; /* given to the parser since it last found a value */
    bool has_schema;
};

void json_reader_start(struct json_reader *reader, int fd, const char *bytes, size_t size)
{
    char *buffer = allocate(MAX(size, READ_BYTES) + SLACK_BYTES, 1);
    *reader = (struct json_reader){ .fd = fd, .buffer = memcpy(buffer, bytes, size), .size = size };
}

void json_reader_free(struct json_reader *reader)
{
    free(reader->buffer);
}

static size_t lines_in_next(const struct json_reader *reader, size_t bytes)
{
    const char *at = reader->buffer + reader->at, *end = at + bytes;
    size_t lines = 0;

    for (; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        lines++;
    return lines;
}

static void advance(struct json_reader *reader, size_t bytes)
{
    reader->lines += lines_in_next(reader, bytes);
    reader->at += bytes;
}

/* How far the parser is into the unread bytes. */
static size_t parsed_bytes(const struct document *document)
{
    const struct json_reader *reader = document->reader;
    return document->parser ? MIN(yajl_get_bytes_consumed(document->parser), reader->size - reader->at) : 0;
}

static size_t line_number(const struct document *document)
{
    return document->reader->lines + lines_in_next(document->reader, parsed_bytes(document)) + 1;
}

/* Keeps the first reason. Always false. */
PRINTF_LIKE(2) static bool refuse(struct document *document, const char *format, ...)
{
    char problem[ERROR_SIZE];
    va_list values;

    va_start(values, format);
    vformat_into(problem, sizeof(problem), format, values);
    va_end(values);
    if (!*document->reader->error)
        FORMAT(document->reader->error, "%zu: %s", line_number(document), problem);
    return false;
}

/* Whether there are bytes to parse. It takes what a pipe has, and does not wait for a full buffer. */
static bool fill(struct document *document)
{
    struct json_reader *reader = document->reader;

    if (reader->at < reader->size || reader->fd < 0)
        return reader->at < reader->size;
    ssize_t got = TEMP_FAILURE_RETRY(read(reader->fd, reader->buffer, READ_BYTES));
    if (got < 0)
        return refuse(document, "%s", strerror(errno));
    reader->at = 0;
    reader->size = (size_t)got;
    return got > 0;
}

static bool take_member(struct document *document, const struct json_token *token)
{
    struct snapshot *snapshot = &document->snapshot;
    const char *key = document->key;
    enum table_id table = table_named(key);

    if (table != TABLE_COUNT && document->reader->unwanted & TABLE_BIT(table))
        return true;
    if (table != TABLE_COUNT && token->kind == TOKEN_ARRAY) {
        document->section = section_create(table, 0);
        document->rows = json_rows_open(document->section, &reading);
        section_replace(&snapshot->sections[table], document->section);
    } else if (table != TABLE_COUNT && token->kind != TOKEN_NULL) {
        return refuse(document, "'%s' must be an array of rows", key);
    } else if (strcmp(key, "schema") == 0) {
        double schema = value_number(json_token_number(token));
        document->has_schema = schema >= 1;
        if (schema > JSON_SCHEMA)
            return refuse(document, "schema %g is newer than this rdmatop reads (%d); upgrade it", schema, JSON_SCHEMA);
    } else if (strcmp(key, "time") == 0 && !json_token_time(token, &snapshot->wall_ns)) {
        return refuse(document, "'time' must be in RFC 3339 form, as in 2026-03-01T03:00:00Z");
    } else if (strcmp(key, "host") == 0) {
        snapshot->host = token->kind == TOKEN_STRING ? name_from_bytes(token->text, token->length) : NULL;
    } else if (strcmp(key, "simulated") == 0) {
        snapshot->simulated = token->kind == TOKEN_TRUE;
    }
    return true;
}

static bool begin_row(struct document *document, const struct json_token *token)
{
    if (token->kind != TOKEN_OBJECT)
        return refuse(document, "a row of %s must be an object", document->key);
    document->row_bytes += tables[document->section->table]->row_size;
    if (document->row_bytes > SNAPSHOT_MAX_BYTES)
        return refuse(document, "a snapshot is larger than the limit of %zu MiB", SNAPSHOT_MAX_BYTES >> 20);
    json_row_begin(document->rows);
    return true;
}

static void end_row(struct document *document)
{
    const char *word;
    const struct field *unknown = json_row_end(document->rows, &word);

    if (unknown && !*document->reader->warning)
        FORMAT(document->reader->warning, "%zu: %s: '%.40s' is no %s that this rdmatop knows, and is read as null",
               line_number(document), document->key, word, unknown->key);
}

static bool end_table(struct document *document)
{
    const struct field *lacking = section_missing_field(document->section);

    json_rows_close(document->rows);
    document->rows = NULL;
    document->section = NULL;
    return !lacking || refuse(document, "a row of %s has no '%s'", document->key, lacking->key);
}

/* This, and each of yajl's callbacks below, returns whether to go on. */
static bool take(struct document *document, enum json_kind kind, const void *text, size_t length)
{
    const struct json_token token = { kind, text, length };
    const struct field *wrong;

    document->quiet_bytes = 0;
    if (document->depth == IN_DOCUMENT)
        return take_member(document, &token);
    if (!document->rows)
        return true;
    if (document->depth == IN_TABLE)
        return begin_row(document, &token);
    if (document->depth == IN_ROW && (wrong = json_row_value(document->rows, &token)))
        return refuse(document, "%s: the value of '%s' is not of the kind that rdmatop writes", document->key,
                      wrong->key);
    if (document->depth == IN_FIELD)
        json_row_item(document->rows, &token);
    return true;
}

static bool descend(struct document *document, enum json_kind kind)
{
    return take(document, kind, NULL, 0) &&
           (++document->depth <= MAX_DEPTH || refuse(document, "nested deeper than the limit of %d levels", MAX_DEPTH));
}

static int on_null(void *document)
{
    return take(document, TOKEN_NULL, NULL, 0);
}

static int on_boolean(void *document, int truth)
{
    return take(document, truth ? TOKEN_TRUE : TOKEN_FALSE, NULL, 0);
}

static int on_number(void *document, const char *text, size_t length)
{
    return take(document, TOKEN_NUMBER, text, length);
}

static int on_string(void *document, const unsigned char *text, size_t length)
{
    return take(document, TOKEN_STRING, text, length);
}

static int on_array(void *document)
{
    return descend(document, TOKEN_ARRAY);
}

static int on_object(void *document)
{
    return descend(document, TOKEN_OBJECT);
}

static int on_key(void *context, const unsigned char *key, size_t length)
{
    struct document *document = context;

    if (document->depth == IN_DOCUMENT)
        text_clean(document->key, sizeof(document->key), (const char *)key, length);
    else if (document->depth == IN_ROW && document->rows)
        json_row_key(document->rows, (const char *)key, length);
    return true;
}

/* Stops the parser at the end of the document. */
static int on_end(void *context)
{
    struct document *document = context;
    int ended = document->depth--;

    if (ended == IN_ROW && document->rows)
        end_row(document);
    if (ended == IN_TABLE && document->rows)
        return end_table(document);
    return ended != IN_DOCUMENT;
}

static const yajl_callbacks callbacks = {
    .yajl_null = on_null,
    .yajl_boolean = on_boolean,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_array = on_array,
    .yajl_start_map = on_object,
    .yajl_map_key = on_key,
    .yajl_end_array = on_end,
    .yajl_end_map = on_end,
};

/* A line may be a whole snapshot, so this quotes the text that leads up to the mistake. */
static void refuse_syntax(struct document *document)
{
    const char *unread = document->reader->buffer + document->reader->at;
    size_t end = MAX(parsed_bytes(document), 1), start = end - 1;
    char *message = (char *)yajl_get_error(document->parser, false, NULL, 0);
    char *colon = strchr(message, ':'); /* after "parse error" or "lexical error" */

    while (start && end - start < QUOTED_BYTES && unread[start - 1] != '\n')
        start--;
    refuse(document, "not valid JSON at '%.*s': %s", (int)(end - start), unread + start,
           text_trim(colon ? colon + 1 : message));
    yajl_free_error(document->parser, (unsigned char *)message);
}

static bool parse(struct document *document)
{
    struct json_reader *reader = document->reader;

    while (fill(document)) {
        size_t size = reader->size - reader->at;
        document->quiet_bytes += size;
        yajl_status status = yajl_parse(document->parser, (unsigned char *)reader->buffer + reader->at, size);
        if (status == yajl_status_error)
            refuse_syntax(document);
        if (document->quiet_bytes > MAX_TOKEN_BYTES)
            refuse(document, "a value is longer than the limit of %d MiB", MAX_TOKEN_BYTES >> 20);
        advance(reader, parsed_bytes(document));
        if (status != yajl_status_ok || *reader->error)
            return !*reader->error;
    }
    return refuse(document, "cut short: the file ends inside a document");
}

/* Between documents come byte order marks, and the brackets and commas of `jq --slurp`. */
static bool find_start(struct document *document)
{
    struct json_reader *reader = document->reader;

    for (size_t skipped = 0; fill(document); skipped++, advance(reader, 1)) {
        char next = reader->buffer[reader->at];
        if (next == '{')
            return true;
        if (next == '\xff' || next == '\xfe')
            return refuse(document, "not UTF-8 text (UTF-16, perhaps); save it as UTF-8");
        if (!next || !strchr(" \t\r\n[],\xef\xbb\xbf", next) || skipped > MAX_TOKEN_BYTES)
            return refuse(document, "neither a recording nor a snapshot from rdmatop --json");
    }
    return false;
}

/* yajl does not check what malloc returns. */
static void *resize_for_yajl(void *context, void *old, size_t size)
{
    return reallocate(old, size, 1);
}

static void *allocate_for_yajl(void *context, size_t size)
{
    return reallocate(NULL, size, 1);
}

static void free_for_yajl(void *context, void *memory)
{
    free(memory);
}

static bool read_document(struct document *document)
{
    yajl_alloc_funcs memory = { allocate_for_yajl, resize_for_yajl, free_for_yajl, NULL };

    document->parser = yajl_alloc(&callbacks, &memory, document);
    bool parsed = parse(document);
    yajl_free(document->parser);
    document->parser = NULL;
    json_rows_close(document->rows);
    if (parsed && (!document->has_schema || !document->snapshot.wall_ns))
        return refuse(document, "not a snapshot from rdmatop --json: it has no '%s'",
                      document->has_schema ? "time" : "schema");
    return parsed;
}

bool json_read(struct json_reader *reader, struct snapshot *snapshot)
{
    struct document document = { .reader = reader };
    struct snapshot *fresh = &document.snapshot;

    if (!find_start(&document) || !read_document(&document)) {
        snapshot_release(fresh);
        return false;
    }
    fresh->host = fresh->host ? fresh->host : "unknown";
    fresh->at.now_ns = reading.now_ns + fresh->wall_ns;
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (fresh->sections[table])
            json_shift_clock((struct section *)fresh->sections[table], fresh->wall_ns);
    snapshot_release(snapshot);
    *snapshot = *fresh;
    return true;
}
