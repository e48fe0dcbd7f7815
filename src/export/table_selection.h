/* Which tables and rows an export holds, whatever its format. */
#pragma once

#include "base/user_file.h"
#include "model/columns.h"
#include "model/row_query.h"
#include "model/snapshot.h"

/* A filter or sort applies to each chosen table that has its fields, and leaves the others whole. */
struct selection {
    table_set tables;
    table_set unnamed; /* those that are there only by default, of which Prometheus gets fewer series */
    const char *filter;
    table_set unfiltered;
    const char *sort; /* a key or a title; + or - before it sets the direction */
    size_t limit;     /* the most rows of each table; 0 for all */

    /* For plain text only. */
    uint8_t (*columns)[MAX_COLUMNS]; /* the user's choice for each field of each table, or NULL */
    bool rates_in_bytes;
};

/* Returns false, with `error` set, if the filter or the sort is malformed or fits no chosen table. */
bool selection_check(const struct selection *selection, char error[ERROR_SIZE]);
/* Returns true, with a suggestion, if the filter matches no row of any table and seems to hold a typo. */
bool selection_suggest(const struct selection *selection, const struct snapshot *snapshot,
                       char suggestion[FILTER_ERROR_SIZE]);
/* Fills `order` with the rows to write. Returns false if the table is not chosen or was not collected. */
bool selection_rows(const struct selection *selection, const struct snapshot *snapshot, enum table_id table,
                    row_order *order);
