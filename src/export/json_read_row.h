/* Fills a table's rows from the JSON objects that json_write made of them. */
#pragma once

#include "model/table.h"

#include <jansson.h>

/* Each field is NULL if the row has no such problem. */
struct json_row_problems {
    const struct field *wrong_type;   /* it cannot hold its value, so the row is unusable */
    const struct field *unknown_word; /* it is left absent, since `word` may come from a later version */
    const char *word;
};

/* Appends to `section`, as if the rows were read at that moment. Both must outlive the result. */
struct json_rows *json_rows_open(struct section *section, const struct moment *at);
/* Unknown keys are ignored. */
struct json_row_problems json_rows_add(struct json_rows *rows, json_t *object);
void json_rows_close(struct json_rows *rows);

/* False unless the value is a string with a time in it. */
bool json_read_time(const json_t *value, uint64_t *wall_ns);
/* Adds `later_ns` to every monotonic time in the rows. */
void json_shift_clock(struct section *section, uint64_t later_ns);
