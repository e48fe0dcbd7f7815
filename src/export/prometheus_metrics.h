/* Maps fields to Prometheus metrics and labels, by their storage and unit. */
#pragma once

#include "model/table.h"

enum metric_role {
    METRIC_NONE,  /* messages, and rates, which Prometheus derives from the totals */
    METRIC_LABEL, /* a label of all the row's series */
    METRIC_INFO,  /* a label of the row's _info series */
    METRIC_STATE, /* a series of value 1, with the word as a label */
    METRIC_GAUGE,
    METRIC_COUNTER,
};

/* How much of a row is exported. */
enum metric_detail {
    DETAIL_WHOLE,     /* --tables names its table */
    DETAIL_BRIEF,     /* a table with many rows or fields has only the most useful fields */
    DETAIL_UNCOUNTED, /* a host may have hundreds of virtual functions, so each gets only a few series */
    DETAIL_COUNT,
};

enum metric_showing {
    SHOW_NEVER,
    SHOW_IF_UNUSUAL,  /* only while the row is stale, not active or not answering */
    SHOW_IF_MEASURED, /* without its flag, an upper bound would pass for a measurement */
    SHOW_ALWAYS,
};

enum { METRIC_NAME_SIZE = 96 };

enum metric_role metric_role_of(enum table_id table, const struct field *field);
enum metric_showing metric_showing_of(enum table_id table, const struct field *field, enum metric_detail detail);
bool metric_is_shown(enum metric_showing showing, struct value value);
/* The field's name as a label, or as the end of a metric's name. */
const char *metric_word(const struct field *field);
/* Returns `out`, with a name such as rdmatop_port_tx_bytes_total. */
const char *metric_name(char out[METRIC_NAME_SIZE], enum table_id table, const struct field *field);
const char *metric_name_of_word(char out[METRIC_NAME_SIZE], enum table_id table, const char *word);
/* The value of a gauge or a counter, in Prometheus's base units. */
struct value metric_value(const struct field *field, const void *row, const struct moment *at);
