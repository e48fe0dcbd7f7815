/* Filters: plain words, or comparisons such as `state=ERR and comm~nccl` and `tx_bps>10G`. */
#pragma once

#include "model/table.h"

enum { FILTER_MAX_BYTES = 1024, FILTER_MAX_TERMS = 32, FILTER_MAX_VALUES = 128, FILTER_ERROR_SIZE = 300 };

struct filter_value {
    const char *text;
    const char *glob;      /* NULL unless the text is a glob */
    const char *near_name; /* the enum name that this may be a typo of, if another table's text field makes it valid */
    struct value number;
    bool is_null;
};

struct filter_term {
    const struct field *field; /* NULL for a plain word, which may be in any field */
    enum { IS_LESS = 1, IS_EQUAL = 2, IS_GREATER = 4, DIFFERS = IS_LESS | IS_GREATER, CONTAINS = 8, LACKS = 16 } test;
    bool starts_alternative; /* follows an `or` */
    bool negated;
    const struct filter_value *values; /* several for a list */
    size_t value_count;
    uint8_t searched[24], searched_count; /* the fields that a plain word is looked for in */
};

/* Do not copy it: its terms point into it. */
struct filter {
    const struct table *table;
    struct filter_term terms[FILTER_MAX_TERMS];
    size_t count;
    struct filter_value values[FILTER_MAX_VALUES];
    size_t value_count;
    char words[6 * FILTER_MAX_BYTES]; /* each word whole, as the items of a list, and as globs */
    char error[FILTER_ERROR_SIZE];
};

/* Returns 0, -ENOENT if the table lacks a field that it names, or -EINVAL; `error` then says what is wrong. */
int filter_parse(struct filter *filter, const struct table *table, const char *expression);
/*
 * The same, for one filter on all tables in `among`: `state=ERR` is valid for ports if qps is among them. Returns
 * -ENODATA if a field is missing here but exists in another of those tables.
 */
int filter_parse_among(struct filter *filter, const struct table *table, table_set among, const char *expression);

/* An absent value fails every comparison but `=null`. */
bool filter_matches(const struct filter *filter, const void *row, const struct moment *at);
/* Whether the row matches one of a term's values, ignoring the term's `not`. */
bool filter_value_is_in(const struct filter *filter, const struct filter_term *term, const struct filter_value *wanted,
                        const void *row, const struct moment *at);
bool filter_uses(const struct filter *filter, const char *key);

/*
 * For a filter that matched nothing, looks in the rows for what was probably meant, since the parser cannot check
 * names. Returns false if nothing suggests a mistake.
 */
bool filter_suggest(const struct filter *filter, const struct section *section, const struct moment *at,
                    char suggestion[FILTER_ERROR_SIZE]);
