/* Which of a table's fields become columns, and how wide: for the screen and for plain text. */
#pragma once

#include "model/table.h"
#include "model/units.h"

enum { MAX_COLUMNS = 96 };

struct column {
    const struct field *field;
    enum { COLUMN_AUTO, COLUMN_ON, COLUMN_OFF } choice;
    bool has_values;
    int wanted; /* the widest cell so far: widths only grow, so that nothing jitters */
    int width;  /* 0 if it is left out */
    int gap;    /* after it */
};

struct columns {
    const struct table *table;
    struct column each[MAX_COLUMNS];
    size_t count;
};

void columns_init(struct columns *columns, const struct table *table);
void columns_measure(struct columns *columns, const void *row, const struct moment *at);
/* Drops columns by priority until the rest fit. Text may be cut short; a number never is. */
void columns_fit(struct columns *columns, int width);
/* Sets each column's gap, and returns the total width. */
int columns_width(struct columns *columns);

/* The text shown in a cell. `*value` gets the field's own value, even if its fallback is shown. */
const char *cell_text(char out[VALUE_TEXT_SIZE], const struct table *table, const struct field *field, const void *row,
                      const struct moment *at, struct value *value);
