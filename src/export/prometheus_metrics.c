#include "export/prometheus_metrics.h"

#include "base/text.h"
#include "model/stored_field.h"

#include <string.h>

/* Longer text is a message that changes often, and each change would be a new series. */
enum { LONGEST_LABEL = 128 };

/* Numbers that name something. Adding or averaging them means nothing, so they are labels. */
#define IDENTIFIERS \
    "index gid_index gpu_index numa_node iommu_group dscp priority tier ini_version lid sm_lid peer_lid port " \
    "peer_port parent_port wait_slot worst_lane rx_lane tx_lane qpn remote_qpn peer_qpn pdn cqn ctxn pid tid peer_pid"

#define CABLE_METRICS \
    "raw_ber raw_ber_is_bound effective_errors symbol_errors rx_power_dbm tx_power_dbm temperature_celsius stale"

/* Exceptions to the defaults: a metric is named after its table without the final s, and the keys are its labels. */
static const struct {
    const char *singular, *more_labels;
    /* The fields that are exported unless --tables names the table; NULL for all. `info` is every label of _info. */
    const char *brief;
} styles[TABLE_COUNT] = {
    [TABLE_COUNTERS] = { .singular = "driver" }, /* a name may not hold the word "counter" */
    [TABLE_COUNTER_SETS] = { .singular = "qp_set" },
    [TABLE_PRIORITIES] = { .singular = "priority" },
    [TABLE_ROCE] = { .singular = "roce" },
    [TABLE_PROCESSES] = { .singular = "process" },
    [TABLE_UNACCOUNTED] = { .singular = "unaccounted" },
    [TABLE_AFFINITY] = { .singular = "affinity" },
    [TABLE_PCIE_TREE] = { .singular = "pcie", .brief = "gts width correctable_errors uncorrectable_errors" },
    [TABLE_GPU_ACTIVITY] = { .singular = "gpu_activity" },
    [TABLE_GPU_PROCESSES] = { .singular = "gpu_process" },
    [TABLE_VLS] = { .more_labels = "node" },
    [TABLE_SMS] = { .more_labels = "name" },
    [TABLE_SWITCH_PORTS] = { .more_labels = "node" },
    [TABLE_FABRIC_NODES] = { .more_labels = "name", .brief = "info" },
    /* These three have at most 10 series for a port of the fabric, in all. */
    [TABLE_FABRIC_PORTS] = { .more_labels = "node",
                             .brief = "info rate_bps tx_bytes rx_bytes xmit_wait xmit_discards errors" },
    [TABLE_FABRIC_PHY] = { .singular = "fabric_phy", .more_labels = "node", .brief = "raw_ber rx_power_dbm" },
    [TABLE_CONGESTION] = { .singular = "congestion",
                           .more_labels = "node root_node root_port",
                           .brief = "stall_ratio" },
    [TABLE_PHY] = { .singular = "phy", .brief = CABLE_METRICS " raw_errors cable_type vendor part serial" },
    [TABLE_PEER_PHY] = { .singular = "peer_phy", .more_labels = "device node", .brief = CABLE_METRICS },
    [TABLE_FEC_HISTOGRAM] = { .singular = "fec_bin" },
    [TABLE_FABRIC_FEC_HISTOGRAM] = { .singular = "fabric_fec_bin" },
    [TABLE_SWITCH_VITALS] = { .singular = "switch",
                              .more_labels = "node",
                              .brief = "temperature_celsius fans_failed stale" },
    [TABLE_FINDINGS] = { .more_labels = "kind severity device node port pid" },
};

/* The fields that are exported for a port that is not counted, or for a device that has only such ports. */
static const char *const uncounted_fields[TABLE_COUNT] = {
    [TABLE_DEVICES] = "info",
    [TABLE_PORTS] = "info state tx_bytes rx_bytes",
};

static bool has_total(const struct table *table, const struct field *rate)
{
    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++)
        if (field->storage == STORE_TOTAL && field->offset == rate->offset)
            return true;
    return false;
}

enum metric_role metric_role_of(enum table_id table, const struct field *field)
{
    if (field->flags & (FIELD_PRIVATE | FIELD_HOST))
        return METRIC_NONE;
    if (field->flags & FIELD_KEY || words_have(styles[table].more_labels, field->key))
        return METRIC_LABEL;
    if (field->flags & FIELD_SCREEN_ONLY || stored_field_of(field).size > LONGEST_LABEL)
        return METRIC_NONE;
    if (field->names && words_have("state status contact", field->key))
        return METRIC_STATE;
    if (field_is_text(field) || field->unit == UNIT_GUID)
        return field->flags & FIELD_LIVE ? METRIC_NONE : METRIC_INFO;
    if (field->unit == UNIT_HEX || words_have(IDENTIFIERS, field->key))
        return METRIC_INFO;
    if (field->storage == STORE_RATE)
        return has_total(tables[table], field) ? METRIC_NONE : METRIC_COUNTER;
    if (field->storage == STORE_TOTAL || (field->storage == STORE_DERIVED && field->unit == UNIT_COUNT))
        return METRIC_COUNTER;
    return field->unit == UNIT_PER_SECOND && !field->metric ? METRIC_NONE : METRIC_GAUGE;
}

enum metric_showing metric_showing_of(enum table_id table, const struct field *field, enum metric_detail detail)
{
    const char *uncounted = uncounted_fields[table] ? uncounted_fields[table] : "";
    const char *chosen = detail == DETAIL_UNCOUNTED ? uncounted : detail == DETAIL_BRIEF ? styles[table].brief : NULL;
    enum metric_role role = metric_role_of(table, field);
    char bound_flag[METRIC_NAME_SIZE];

    if (!chosen || role == METRIC_LABEL || (role == METRIC_INFO && words_have(chosen, "info")))
        return SHOW_ALWAYS;
    if (words_have(chosen, field->key)) {
        bool hides_bound =
            field->unit == UNIT_BER && !words_have(chosen, FORMAT(bound_flag, "%s_is_bound", field->key));
        return hides_bound ? SHOW_IF_MEASURED : SHOW_ALWAYS;
    }
    /* These say why the row's other series are missing. A state is told once, by the table that has the _info. */
    bool explains = field->derive == row_stale_value || (role == METRIC_STATE && words_have(chosen, "info"));
    return explains && *chosen ? SHOW_IF_UNUSUAL : SHOW_NEVER;
}

bool metric_is_shown(enum metric_showing showing, struct value value)
{
    if (showing == SHOW_IF_UNUSUAL)
        return value.type == VALUE_TEXT ? !words_have("ACTIVE answering", value.text) : value_number(value) > 0;
    return showing == SHOW_ALWAYS || (showing == SHOW_IF_MEASURED && !value.estimate);
}

const char *metric_word(const struct field *field)
{
    return field->metric ? field->metric : field->key;
}

const char *metric_name_of_word(char out[METRIC_NAME_SIZE], enum table_id table, const char *word)
{
    const char *singular = styles[table].singular, *name = tables[table]->name;

    return format_into(out, METRIC_NAME_SIZE, "rdmatop_%.*s_%s",
                       singular ? (int)strlen(singular) : (int)strlen(name) - 1, singular ? singular : name, word);
}

const char *metric_name(char out[METRIC_NAME_SIZE], enum table_id table, const struct field *field)
{
    const char *word = metric_word(field), *unit = field->unit == UNIT_TIME ? "_timestamp_seconds" : "";
    size_t length = strlen(word);
    char end[METRIC_NAME_SIZE];

    /* A rate is exported as its counter's total, so the name loses the rate's suffix. */
    if (field->storage == STORE_RATE) {
        length -= MIN(length, strlen(field->unit == UNIT_BIT_RATE ? "_bps" : "_per_s"));
        unit = field->unit == UNIT_BIT_RATE ? "_bytes" : "";
    }
    FORMAT(end, "%.*s%s%s", (int)length, word, unit, metric_role_of(table, field) == METRIC_COUNTER ? "_total" : "");
    return metric_name_of_word(out, table, end);
}

struct value metric_value(const struct field *field, const void *row, const struct moment *at)
{
    struct value value = field->storage == STORE_RATE
                             ? counter_total_value((const struct counter *)((const char *)row + field->offset))
                             : field_value(field, row, at);

    if (value.type == VALUE_BOOL)
        value.type = VALUE_WHOLE;
    if (value.type && field->unit == UNIT_TIME)
        value.whole /= SECOND;
    if (value.type && field->metric_scale > 0) {
        value.real = value_number(value) * field->metric_scale;
        value.type = VALUE_REAL;
    }
    return value;
}
