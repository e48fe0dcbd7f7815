/*
 * One line of the state file: a JSON object whose members a table maps to those of a struct. A large fabric has tens of
 * thousands of lines, and building a tree for each would take longer than reading the fabric's counters.
 */
#pragma once

#include "export/buffered_writer.h"

enum saved_kind {
    SAVED_NUMBERS, /* an unsigned number or an array of them, stored bit for bit in JSON's signed integers */
    SAVED_NAME,    /* an interned name; left out if it is NULL */
    SAVED_OBJECT,  /* a struct saved_objects with at most one item; left out if it has none */
    SAVED_OBJECTS, /* a struct saved_objects, as an array */
};

struct saved_objects {
    void *items; /* the caller of state_line_read frees them, even if that fails */
    size_t count;
};

/* A table of these ends with a NULL key. */
struct saved_member {
    const char *key;
    enum saved_kind kind;
    size_t offset, size, count;
    const struct saved_member *members; /* of nested objects, which must not nest further */
};

/* clang-format off */
#define NUMBERS(type, key, member, count) \
    { key, SAVED_NUMBERS, offsetof(type, member), sizeof(((type *)0)->member) / (count), count, NULL }
#define NUMBER(type, key, member) NUMBERS(type, key, member, 1)
#define NAME(type, key, member) { key, SAVED_NAME, offsetof(type, member), 0, 1, NULL }
#define NESTED(type, key, member, kind, item, members) { key, kind, offsetof(type, member), sizeof(item), 1, members }
/* clang-format on */

void state_line_write(struct writer *writer, const struct saved_member *members, const void *from);
/* Other versions write fewer or more members. What is missing is left as it was, and what is unknown is skipped. */
bool state_line_read(const char *line, const struct saved_member *members, void *to);
