/* Filters: plain words, or comparisons such as `state=ERR and comm~nccl` and `tx_bps>10G`. */
#pragma once

#include "model/table.h"

enum { FILTER_MAX_BYTES = 1024, FILTER_MAX_TERMS = 32, FILTER_ERROR_SIZE = 160 };

struct filter_term {
    const struct field *field; /* NULL for a plain word, which may be in any field */
    enum { IS_LESS = 1, IS_EQUAL = 2, IS_GREATER = 4, CONTAINS = 8, LACKS = 16 } test;
    bool starts_alternative; /* follows an `or` */
    const char *text;
    struct value number;
    uint8_t searched[24], searched_count; /* the fields that a plain word is looked for in */
};

/* Not to be copied: its terms point into it. */
struct filter {
    const struct table *table;
    struct filter_term terms[FILTER_MAX_TERMS];
    size_t count;
    char words[2 * FILTER_MAX_BYTES];
    char error[FILTER_ERROR_SIZE];
};

/* Returns 0, -ENOENT if the table lacks a field that it names, or -EINVAL; `error` then says what is wrong. */
int filter_parse(struct filter *filter, const struct table *table, const char *expression);
/* An absent value fails every comparison but `=null`. */
bool filter_matches(const struct filter *filter, const void *row, const struct moment *at);
bool filter_uses(const struct filter *filter, const char *key);
