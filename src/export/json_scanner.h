/*
 * Reads JSON text one value at a time. It only finds where a value ends and leaves the parsing to jansson, so that a
 * large document never has to be in memory as a whole.
 */
#pragma once

#include "base/byte_buffer.h"
#include "base/user_file.h"

#include <jansson.h>

struct json_scanner {
    int fd;                    /* -1 if the buffer is all the input */
    struct byte_buffer buffer; /* unread from `at` on */
    size_t at;
    size_t lines_dropped;   /* the lines that ended before the start of the buffer */
    char error[ERROR_SIZE]; /* "LINE: what is wrong" */
};

/* Sets `error`, unless it is set already. Always returns false. */
PRINTF_LIKE(2) bool json_scanner_fail(struct json_scanner *scanner, const char *format, ...);
size_t json_scanner_line(const struct json_scanner *scanner);

/* Skips any of these characters, and returns the next one without consuming it. Returns EOF at the end. */
int json_scanner_peek(struct json_scanner *scanner, const char *skipped);
/* Consumes that character if it comes next, after white space. */
bool json_scanner_accept(struct json_scanner *scanner, char wanted);
/* Fails, saying that `expected` should have come next. */
bool json_scanner_expected(struct json_scanner *scanner, const char *expected);

/* For these two, `depth` is the number of arrays and objects around the next value. */

/* Returns the value for the caller to release, or NULL with `error` set. */
json_t *json_scanner_parse(struct json_scanner *scanner, int depth);
/* Moves past the value. Inside an array or object, it checks only the nesting and the quotes. */
bool json_scanner_skip(struct json_scanner *scanner, int depth);
