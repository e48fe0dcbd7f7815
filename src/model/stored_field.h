/*
 * Cells: what a row stores, as opposed to what its fields show at some moment. They follow from the field table, and
 * are how recordings and JSON fill rows without knowing their layout.
 */
#pragma once

#include "model/table.h"

/* These numbers are part of the recording format. */
enum cell_kind { CELL_NONE, CELL_WHOLE, CELL_REAL, CELL_TEXT, CELL_COUNTER };

struct cell {
    const struct field *field;
    enum cell_kind kind;
    enum storage storage;
    size_t offset, size;
    uint64_t known_bit; /* 0 if zero means absent */
};

/* Of kind CELL_NONE if the field is private, or follows from others. A total and its rate have the same cell. */
struct cell cell_of(const struct field *field);

/* For all kinds but counters. A code is its word, since the numbers may change between versions. */
struct value cell_get(const struct cell *cell, const void *row);
/* Takes an absent value or one of the cell's kind, with clean text. What does not fit becomes absent. */
void cell_put(const struct cell *cell, struct section *section, void *row, struct value value);

static inline struct counter *cell_counter(const struct cell *cell, const void *row)
{
    return (struct counter *)((char *)row + cell->offset);
}

/* A required field that some row lacks, or NULL. */
const struct field *section_lacks(const struct section *section);
