/*
 * Cells: what a row stores, as opposed to what its fields show at some moment. They follow from the field table, and
 * are how recordings and JSON fill rows without knowing their layout.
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

/* Of kind STORED_NONE if the field is private, or follows from others. A total and its rate have the same cell. */
struct stored_field stored_field_of(const struct field *field);

/* For all kinds but counters. A code is its word, since the numbers may change between versions. */
struct value stored_get(const struct stored_field *stored, const void *row);
/* Takes an absent value or one of the cell's kind, with clean text. What does not fit becomes absent. */
void stored_put(const struct stored_field *stored, struct section *section, void *row, struct value value);

static inline struct counter *stored_counter(const struct stored_field *stored, const void *row)
{
    return (struct counter *)((char *)row + stored->offset);
}

/* A required field that some row lacks, or NULL. */
const struct field *section_missing_field(const struct section *section);
