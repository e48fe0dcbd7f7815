/* Text from outside, made safe once so that every screen and export can use it as it is. */
#pragma once

#include "base/base.h"

/* Combining marks on one character: as many as curses can hold. */
enum { TEXT_MAX_MARKS = 4 };

/*
 * Copies up to `length` bytes or a NUL, as valid UTF-8. Invalid bytes, and characters that a terminal
 * would obey or hide, become \xNN. Returns `out`.
 */
char *text_clean(char *out, size_t size, const char *raw, size_t length);

/*
 * A cleaned copy that lives for ever, so not for text that keeps changing, such as a message. Equal names share one
 * pointer. NULL for NULL or empty text. The program ends when names fill 256 MiB.
 */
const char *name_from_bytes(const char *raw, size_t length);
const char *name_of(const char *raw);

/* Columns that clean text takes on a terminal. */
size_t text_width(const char *text);
uint64_t text_hash(const char *text);
bool text_starts(const char *text, const char *prefix);
/* Whether a list of words, one space apart, holds `word`. Either may be NULL. */
bool words_have(const char *words, const char *word);
/* Whether `text` starts with one of those words. */
bool words_have_prefix(const char *words, const char *text);
/* Drops surrounding white space in place. */
char *text_trim(char *text);
/* A whole unsigned number, decimal or 0x hex, and nothing else. */
bool text_to_number(const char *text, uint64_t *number);
/* Writes the digits and no NUL, several times faster than printf; returns how many. At most 20. */
size_t text_put_decimal(char *out, uint64_t number);
