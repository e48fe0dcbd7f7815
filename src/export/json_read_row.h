/* Filling a table's rows from the JSON objects that were written for them, as their pieces arrive. */
#pragma once

#include "model/table.h"

/* A value, or the start of one. Its text has no NUL, and lasts only for the call that it is passed to. */
struct json_token {
    enum json_kind { TOKEN_NULL, TOKEN_FALSE, TOKEN_TRUE, TOKEN_NUMBER, TOKEN_STRING, TOKEN_ARRAY, TOKEN_OBJECT } kind;
    const char *text;
    size_t length;
};

/* Whole if it is all digits and fits 64 bits, else real. Absent for what is no number. */
struct value json_token_number(const struct json_token *token);
/* False for what is no string with a time in it. */
bool json_token_time(const struct json_token *token, uint64_t *wall_ns);

/* Appends to `section`, as if at that moment. Both must outlive it. */
struct json_rows *json_rows_open(struct section *section, const struct moment *at);
/* Accepts NULL. */
void json_rows_close(struct json_rows *rows);

void json_row_begin(struct json_rows *rows);
/* The values of unknown keys are ignored. */
void json_row_key(struct json_rows *rows, const char *key, size_t length);
/* Returns NULL, or the field if it cannot hold such a value. */
const struct field *json_row_value(struct json_rows *rows, const struct json_token *token);
/* Something directly inside that value. */
void json_row_item(struct json_rows *rows, const struct json_token *token);
/* Returns NULL, or a field that is left absent as its `*word` is unknown: perhaps from a later version. */
const struct field *json_row_end(struct json_rows *rows, const char **word);

/* Moves every time on the rows' clock on by `later_ns`. */
void json_shift_clock(struct section *section, uint64_t later_ns);
