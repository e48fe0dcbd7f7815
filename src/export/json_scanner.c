#include "export/json_scanner.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { READ_BYTES = 64 << 10, MAX_VALUE_BYTES = 1 << 20, MAX_DEPTH = 16, QUOTED_BYTES = 30 };
/* More than any row has fields. */
enum { MAX_HUGE_INTEGERS = 200 };
#define WHITE_SPACE " \t\r\n"

static char *unread(const struct json_scanner *scanner)
{
    return (char *)scanner->buffer.items + scanner->at;
}

size_t json_scanner_line(const struct json_scanner *scanner)
{
    const char *at = (const char *)scanner->buffer.items, *end = unread(scanner);
    size_t line = scanner->lines_dropped + 1;

    for (; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        line++;
    return line;
}

bool json_scanner_fail(struct json_scanner *scanner, const char *format, ...)
{
    char problem[ERROR_SIZE];
    va_list values;

    va_start(values, format);
    vformat_into(problem, sizeof(problem), format, values);
    va_end(values);
    if (!*scanner->error)
        FORMAT(scanner->error, "%zu: %s", json_scanner_line(scanner), problem);
    return false;
}

/* Drops what has been read, except enough to quote in an error. One read(2), so that a pipe need not fill up first. */
static bool read_more(struct json_scanner *scanner)
{
    struct byte_buffer *buffer = &scanner->buffer;
    size_t kept = MIN(scanner->at, QUOTED_BYTES);

    if (scanner->fd < 0)
        return false;
    scanner->at -= kept;
    scanner->lines_dropped = json_scanner_line(scanner) - 1;
    memmove(buffer->items, unread(scanner), buffer->count -= scanner->at);
    scanner->at = kept;
    ssize_t got = TEMP_FAILURE_RETRY(read(scanner->fd, byte_buffer_room(buffer, READ_BYTES), READ_BYTES));
    if (got < 0)
        return json_scanner_fail(scanner, "%s", strerror(errno));
    buffer->count += (size_t)got;
    return got > 0;
}

int json_scanner_peek(struct json_scanner *scanner, const char *skipped)
{
    for (size_t count = 0; scanner->at < scanner->buffer.count || read_more(scanner); count++, scanner->at++)
        if (!*unread(scanner) || !strchr(skipped, *unread(scanner)) || count > MAX_VALUE_BYTES)
            return (unsigned char)*unread(scanner);
    return EOF;
}

bool json_scanner_accept(struct json_scanner *scanner, char wanted)
{
    bool found = json_scanner_peek(scanner, WHITE_SPACE) == wanted;

    scanner->at += found;
    return found;
}

/* A line may hold a whole snapshot, so this quotes the text that leads up to the mistake, `length` bytes ahead. */
static bool fail_syntax(struct json_scanner *scanner, size_t length, const char *problem)
{
    const char *text = (const char *)scanner->buffer.items;
    size_t end = scanner->at + MAX(length, 1), start = scanner->at = end - 1;

    while (start && end - start < QUOTED_BYTES && text[start - 1] != '\n')
        start--;
    return json_scanner_fail(scanner, "not valid JSON at '%.*s': %s", (int)(end - start), text + start, problem);
}

bool json_scanner_expected(struct json_scanner *scanner, const char *expected)
{
    char problem[64];

    if (json_scanner_peek(scanner, WHITE_SPACE) == EOF)
        return json_scanner_fail(scanner, "cut short: the file ends inside a document");
    return fail_syntax(scanner, 1, FORMAT(problem, "%s expected", expected));
}

/* The progress of the search for the end of a value. */
struct extent {
    size_t length; /* from `at` */
    int open;      /* arrays and objects */
    bool in_string, complete;
};

/* Searches the bytes in the buffer. When skipping, it consumes each finished item, so that memory stays flat. */
static void search_buffer(struct json_scanner *scanner, struct extent *extent, int max_open, bool skipping)
{
    static const bool is_special[256] = {
        ['"'] = true, ['\\'] = true, ['\n'] = true, [','] = true, ['['] = true, [']'] = true, ['{'] = true, ['}'] = true
    };
    const uint8_t *text = scanner->buffer.items;
    size_t at = scanner->at + extent->length, count = scanner->buffer.count;
    struct extent now = *extent;

    while (at < count && !now.complete && now.open <= max_open) {
        while (at + 1 < count && !is_special[text[at]])
            at++;
        uint8_t next = text[at++];
        if (next == '"') {
            now.complete = now.in_string && !now.open;
            now.in_string = !now.in_string;
        } else if (now.in_string) {
            at += next == '\\';
            now.complete = next == '\n'; /* a quote is missing, which the caller reports */
        } else if (next == '[' || next == '{') {
            now.open++;
        } else if (!now.open) {
            at -= now.complete = is_special[next]; /* a number or a word ends before this */
        } else if (next == ']' || next == '}') {
            now.complete = !--now.open;
        } else if (next == ',' && skipping) {
            scanner->at = at;
        }
    }
    now.length = at - scanner->at;
    *extent = now;
}

/* Reads until the whole value is in the buffer, the input ends, or a limit is passed. */
static struct extent find_extent(struct json_scanner *scanner, int depth, bool skipping)
{
    struct extent extent = { 0 };

    json_scanner_peek(scanner, WHITE_SPACE);
    do
        search_buffer(scanner, &extent, MAX_DEPTH - depth, skipping);
    while (!extent.complete && extent.open + depth <= MAX_DEPTH && extent.length <= MAX_VALUE_BYTES &&
           read_more(scanner));
    extent.length = MIN(extent.length, scanner->buffer.count - scanner->at);
    return extent;
}

/* Fails if the search stopped before the end of the value. */
static bool check_extent(struct json_scanner *scanner, const struct extent *extent, int depth)
{
    if (extent->complete && extent->length <= MAX_VALUE_BYTES)
        return true;
    scanner->at += extent->length;
    if (extent->open + depth > MAX_DEPTH)
        return json_scanner_fail(scanner, "nested deeper than the limit of %d levels", MAX_DEPTH);
    if (extent->length > MAX_VALUE_BYTES)
        return json_scanner_fail(scanner, "a row or value is longer than the limit of %d MiB", MAX_VALUE_BYTES >> 20);
    return json_scanner_expected(scanner, "more");
}

/* jansson refuses integers from 2^63 up, which jq writes for the largest counters. Each gets ".0", to make it a real.
 */
static json_t *load(const char *text, size_t length, json_error_t *error)
{
    const size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL;
    json_t *value = json_loadb(text, length, flags, error);
    struct byte_buffer copy = { 0 };

    for (int tries = 0; !value && json_error_code(error) == json_error_numeric_overflow; tries++) {
        size_t end = (size_t)error->position;
        if (tries == MAX_HUGE_INTEGERS || !strstr(error->text, "integer"))
            break;
        if (!tries)
            byte_buffer_add(&copy, text, length);
        byte_buffer_room(&copy, 2);
        memmove(copy.items + end + 2, copy.items + end, copy.count - end);
        memcpy(copy.items + end, (const char[]){ '.', '0' }, 2);
        value = json_loadb((const char *)copy.items, copy.count += 2, flags, error);
    }
    if (!value && copy.count)
        error->position -= (int)(copy.count - length);
    free(copy.items);
    return value;
}

json_t *json_scanner_parse(struct json_scanner *scanner, int depth)
{
    struct extent extent = find_extent(scanner, depth, false);
    json_error_t error;

    if (!extent.length) {
        json_scanner_expected(scanner, "a value");
        return NULL;
    }
    json_t *value = load(unread(scanner), extent.length, &error);
    /* A misplaced quote or bracket also misleads the search, so a mistake in the text comes before any limit. */
    if (!value && (extent.complete || (size_t)error.position + QUOTED_BYTES < extent.length))
        fail_syntax(scanner, (size_t)error.position, error.text);
    if (*scanner->error || !check_extent(scanner, &extent, depth)) {
        json_decref(value);
        return NULL;
    }
    scanner->at += extent.length;
    return value;
}

bool json_scanner_skip(struct json_scanner *scanner, int depth)
{
    int first = json_scanner_peek(scanner, WHITE_SPACE);

    if (first != '[' && first != '{') {
        json_decref(json_scanner_parse(scanner, depth));
        return !*scanner->error;
    }
    struct extent extent = find_extent(scanner, depth, true);
    if (extent.complete && extent.in_string)
        return fail_syntax(scanner, extent.length - 1, "a string has no closing quote");
    if (!check_extent(scanner, &extent, depth))
        return false;
    scanner->at += extent.length;
    return true;
}
