/* What each field is to Prometheus. The role follows from the field's storage and unit. */
#pragma once

#include "model/table.h"

enum metric_role {
    METRIC_NONE,  /* prose, and rates, which Prometheus derives from the totals */
    METRIC_LABEL, /* of each of the row's series */
    METRIC_INFO,  /* a label of the row's _info series */
    METRIC_STATE, /* a series of value 1, with the word as a label */
    METRIC_GAUGE,
    METRIC_COUNTER,
};

enum { METRIC_NAME_SIZE = 96 };

enum metric_role metric_role_of(enum table_id table, const struct field *field);
/* The field's name as a label, or as the end of a metric's name. */
const char *metric_word(const struct field *field);
/* As in rdmatop_port_tx_bytes_total. The result is `out`. */
const char *metric_name(char out[METRIC_NAME_SIZE], enum table_id table, const struct field *field);
const char *metric_name_of_word(char out[METRIC_NAME_SIZE], enum table_id table, const char *word);
/* For a gauge or a counter, in base units. */
struct value metric_value(const struct field *field, const void *row, const struct moment *at);
