/* Filtering and sorting the rows of a section, for screens and exports alike. */
#pragma once

#include "model/filter.h"

struct query {
    const struct filter *filter;
    bool (*keep)(const void *row, const void *context); /* a further test, such as a view's scope */
    const void *context;
    const struct field *sort; /* absent values go last; ties keep the section's order */
    bool descending;
    size_t limit; /* 0 for all */
};

typedef LIST(uint32_t) row_order;

/* Fills `order` with the positions of the chosen rows, reusing its memory. */
void query_run(const struct query *query, const struct section *section, const struct moment *at, row_order *order);

static inline bool field_sorts_descending(const struct field *field)
{
    return (field->unit >= UNIT_TIME && field->unit != UNIT_DBM) || field->flags & FIELD_RANKED;
}
