/* Strings: sanitising outside text once on entry, interning names, and small helpers. */
#pragma once

#include "base/base.h"

/* The most combining marks that curses can hold on one character. */
enum { TEXT_MAX_MARKS = 4 };

/*
 * Copies up to `length` bytes, or up to a NUL, as valid UTF-8. Invalid bytes, control characters and invisible
 * characters become \xNN. Returns `out`.
 */
char *text_clean(char *out, size_t size, const char *raw, size_t length);

/*
 * Interns a sanitised copy, so equal names share one pointer. It is never freed: do not use it for messages or
 * addresses. Returns NULL for NULL or empty text. The program ends when names fill 256 MiB.
 */
const char *name_from_bytes(const char *raw, size_t length);
const char *name_of(const char *raw);

/* An interned name in half the room of a pointer, for rows that are numerous. Zeroed means none. */
struct name_id {
    uint32_t number;
};
struct name_id name_id_of(const char *raw);
const char *name_by_id(struct name_id id);

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Columns that clean text takes on a terminal. */
size_t text_width(const char *text);
uint64_t text_hash(const char *text);
bool text_starts(const char *text, const char *prefix);
/* Whether the space-separated list `words` contains `word`. Either may be NULL. */
bool words_have(const char *words, const char *word);
/* Whether `text` starts with one of those words. */
bool words_have_prefix(const char *words, const char *text);
/* Drops surrounding white space in place. */
char *text_trim(char *text);
/* Parses an unsigned integer, decimal or 0x hex. False if the text holds anything else. */
bool text_to_number(const char *text, uint64_t *number);
/* Writes the digits and no NUL, several times faster than printf; returns how many. At most 20. */
size_t text_put_decimal(char *out, uint64_t number);
