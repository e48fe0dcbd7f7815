/*
 * The raw value that a row stores for a field, whether or not the row is stale. Recordings and JSON read and fill rows
 * through this, without knowing their layout.
 */
#pragma once

#include "model/table.h"

/* These numbers are part of the recording format. */
enum stored_kind { STORED_NONE, STORED_WHOLE, STORED_REAL, STORED_TEXT, STORED_COUNTER };

struct stored_field {
    const struct field *field;
    enum stored_kind kind;
    enum storage storage;
    size_t offset, size;
    uint64_t known_bit; /* 0 if zero means absent */
};

/* The kind is STORED_NONE if the field is private, or computed from others. A total and its rate share storage. */
struct stored_field stored_field_of(const struct field *field);

/* Not for counters. An enum is given as its name, since its numbers may change between versions. */
struct value stored_get(const struct stored_field *stored, const void *row);
/* `value` is absent or of the right kind, with sanitised text. A value that does not fit is stored as absent. */
void stored_put(const struct stored_field *stored, struct section *section, void *row, struct value value);

/* An unsigned member of 1, 2, 4 or 8 bytes. */
uint64_t unsigned_load(const void *member, size_t size);
void unsigned_store(void *member, size_t size, uint64_t number);

static inline struct counter *stored_counter(const struct stored_field *stored, const void *row)
{
    return (struct counter *)((char *)row + stored->offset);
}

/* A required field that some row lacks, or NULL. */
const struct field *section_missing_field(const struct section *section);
