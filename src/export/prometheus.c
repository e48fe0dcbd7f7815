#include "export/prometheus.h"

#include "base/byte_buffer.h"
#include "base/hash_map.h"
#include "base/text.h"
#include "export/buffered_writer.h"
#include "export/prometheus_metrics.h"
#include "export/uncounted_ports.h"
#include "model/host_rows.h"
#include "model/units.h"

#include <stdlib.h>

struct series {
    const void *row;
    size_t labels_at, labels_length;
    bool stale;
    enum metric_detail detail;
};

struct field_plan {
    enum metric_role role;
    enum metric_showing showing[DETAIL_COUNT];
};

/* The state of writing one table. A metric's series must be contiguous, so each row's labels are built only once. */
struct exposition {
    struct writer *writer;
    const struct moment *at;
    enum table_id table;
    struct field_plan *plans;                /* by field */
    const struct uncounted_ports *uncounted; /* NULL if the table is exported whole */
    LIST(struct series) rows;
    struct byte_buffer labels, more_labels;
    LIST(struct saturation {
        const struct series *series;
        const struct field *field;
    })
    saturations;

    /* The current metric. Its HELP is written with its first sample, so that a metric with no samples is left out. */
    char name[METRIC_NAME_SIZE];
    const char *help, *type;
};

table_set prometheus_usual_tables(void)
{
    return (tables_flagged(TABLE_DEFAULT) | TABLE(JOBS) | TABLE(UNACCOUNTED)) &
           ~(TABLE(AFFINITY) | TABLE(QPS) | TABLE(PROCESSES) | TABLE(GIDS) | TABLE(PKEYS) | TABLE(EVENTS));
}

/* Adds ,name="text". Clean text has no line end to escape. */
static void add_label(struct byte_buffer *labels, const char *name, struct value value, enum unit unit)
{
    char number[VALUE_TEXT_SIZE];

    if (!value.type)
        return;
    byte_buffer_add(labels, ",", 1);
    byte_buffer_add(labels, name, strlen(name));
    byte_buffer_add(labels, "=\"", 2);
    for (const char *text = value_format(number, value, unit == UNIT_GUID || unit == UNIT_HEX ? unit : UNIT_PLAIN);
         *text;) {
        size_t plain = strcspn(text, "\\\"");
        byte_buffer_add(labels, text, plain);
        text += plain;
        if (*text)
            byte_buffer_add(labels, (char[]){ '\\', *text++ }, 2);
    }
    byte_buffer_add(labels, "\"", 1);
}

static void add_labels(const struct exposition *exposition, struct byte_buffer *labels, const struct series *series,
                       enum metric_role role)
{
    const struct table *table = tables[exposition->table];

    for (size_t i = 0; i < table->field_count; i++)
        if (exposition->plans[i].role == role && exposition->plans[i].showing[series->detail])
            add_label(labels, metric_word(&table->fields[i]),
                      field_value(&table->fields[i], series->row, exposition->at), table->fields[i].unit);
}

static enum metric_detail detail_of(const struct exposition *exposition, const void *row)
{
    if (!exposition->uncounted)
        return DETAIL_WHOLE;
    return uncounted_ports_have(exposition->uncounted, exposition->table, row) ? DETAIL_UNCOUNTED : DETAIL_BRIEF;
}

/* Two rows with the same labels would make Prometheus reject the whole scrape, so the second is left out. */
static void list_series(struct exposition *exposition, const struct section *section, const row_order *order)
{
    bool can_be_stale = table_field(tables[section->table], "stale");
    struct byte_buffer *labels = &exposition->labels;
    struct map seen = { 0 };

    LIST_EACH (position, *order) {
        const void *row = section_row(section, *position);
        struct series series = { .row = row,
                                 .labels_at = labels->count,
                                 .stale = can_be_stale && row_is_stale(row, exposition->at),
                                 .detail = detail_of(exposition, row) };
        add_labels(exposition, labels, &series, METRIC_LABEL);
        series.labels_length = labels->count - series.labels_at;
        *byte_buffer_room(labels, 1) = '\0';
        uint64_t hash = text_hash((const char *)labels->items + series.labels_at);
        if (map_get(&seen, hash) == MAP_MISSING)
            *LIST_PUSH(exposition->rows) = series;
        map_put(&seen, hash, 0);
    }
    map_clear(&seen);
}

static void begin_metric(struct exposition *exposition, const char *type, const char *help)
{
    exposition->type = type;
    exposition->help = help;
}

/* Adds `more_labels` to the labels of the series, and empties it. */
static void put_sample(struct exposition *exposition, const struct series *series, struct value value)
{
    struct writer *writer = exposition->writer;
    struct byte_buffer *more = &exposition->more_labels;
    char text[2 * METRIC_NAME_SIZE + 256];

    if (exposition->help)
        writer_put_text(writer, FORMAT(text, "# HELP %s %s.\n# TYPE %s %s\n", exposition->name, exposition->help,
                                       exposition->name, exposition->type));
    exposition->help = NULL;
    writer_put_text(writer, exposition->name);
    /* Each label starts with a comma, and the brace replaces the first. */
    bool own = series->labels_length;
    writer_put(writer, "{", own || more->count);
    if (own)
        writer_put(writer, (const char *)exposition->labels.items + series->labels_at + 1, series->labels_length - 1);
    if (more->count)
        writer_put(writer, (const char *)more->items + !own, more->count - !own);
    writer_put_text(writer, own || more->count ? "} " : " ");
    more->count = 0;
    /* A counter that is rounded to 7 digits would rise in steps. */
    if (value.type == VALUE_REAL && *exposition->type == 'c')
        writer_put_text(writer, FORMAT(text, "%.15g", value.real));
    else
        writer_put_value(writer, value, UNIT_PLAIN);
    PUT(writer, "\n");
}

static void put_field(struct exposition *exposition, const struct field *field, const struct field_plan *plan)
{
    enum metric_role role = plan->role;
    bool is_stale_flag = field->derive == row_stale_value;
    char help[200];

    metric_name(exposition->name, exposition->table, field);
    FORMAT(help, "%s%s", field->storage == STORE_RATE ? "The total behind this: " : "", field->help);
    begin_metric(exposition, role == METRIC_COUNTER ? "counter" : "gauge", help);
    LIST_EACH (series, exposition->rows) {
        enum metric_showing showing = plan->showing[series->detail];
        if (showing == SHOW_NEVER || (series->stale && !is_stale_flag))
            continue;
        struct value value = metric_value(field, series->row, exposition->at);
        if (value.saturated && role == METRIC_COUNTER)
            *LIST_PUSH(exposition->saturations) = (struct saturation){ series, field };
        if (!value.type || value.saturated || !metric_is_shown(showing, value))
            continue;
        if (role == METRIC_STATE)
            add_label(&exposition->more_labels, metric_word(field), value, UNIT_PLAIN);
        put_sample(exposition, series, role == METRIC_STATE ? WHOLE(1) : value);
    }
    exposition->help = NULL;
}

static void begin_own_metric(struct exposition *exposition, const char *word, const char *help)
{
    metric_name_of_word(exposition->name, exposition->table, word);
    begin_metric(exposition, "gauge", help);
}

static void put_own_metrics(struct exposition *exposition)
{
    begin_own_metric(exposition, "info", tables[exposition->table]->help);
    LIST_EACH (series, exposition->rows) {
        if (!series->stale)
            add_labels(exposition, &exposition->more_labels, series, METRIC_INFO);
        if (exposition->more_labels.count || exposition->table == TABLE_FINDINGS)
            put_sample(exposition, series, WHOLE(1));
    }
    begin_own_metric(exposition, "saturated", "A counter that has stopped at its highest value, and so is left out");
    LIST_EACH (saturation, exposition->saturations) {
        add_label(&exposition->more_labels, "field", value_of_text(saturation->field->key), UNIT_PLAIN);
        put_sample(exposition, saturation->series, WHOLE(1));
    }
    begin_own_metric(exposition, "up", "Whether the source works and is fresh");
    LIST_EACH (series, exposition->rows)
        if (exposition->table == TABLE_SOURCES)
            put_sample(exposition, series, WHOLE(source_status_at(series->row, exposition->at) == SOURCE_OK));
}

static void put_table(struct writer *writer, const struct section *section, const row_order *order,
                      const struct moment *at, const struct uncounted_ports *uncounted)
{
    const struct table *table = tables[section->table];
    struct exposition exposition = { .writer = writer, .at = at, .table = section->table, .uncounted = uncounted };

    exposition.plans = allocate(table->field_count, sizeof(*exposition.plans));
    for (size_t i = 0; i < table->field_count; i++) {
        exposition.plans[i].role = metric_role_of(section->table, &table->fields[i]);
        for (enum metric_detail detail = 0; detail < DETAIL_COUNT; detail++)
            exposition.plans[i].showing[detail] = metric_showing_of(section->table, &table->fields[i], detail);
    }
    list_series(&exposition, section, order);
    for (size_t i = 0; i < table->field_count; i++) {
        /* The counters table has one value in a row, so a staleness series for each would double its size. */
        bool repeats = section->table == TABLE_COUNTERS && table->fields[i].derive == row_stale_value;
        if (exposition.plans[i].role >= METRIC_STATE && !repeats)
            put_field(&exposition, &table->fields[i], &exposition.plans[i]);
    }
    put_own_metrics(&exposition);
    free(exposition.plans);
    free(exposition.rows.items);
    free(exposition.labels.items);
    free(exposition.more_labels.items);
    free(exposition.saturations.items);
}

void prometheus_write_tables(FILE *out, const struct snapshot *snapshot, const struct selection *selection)
{
    struct writer *writer = writer_open(out);
    struct uncounted_ports uncounted = uncounted_ports_of(snapshot);
    row_order order = { 0 };

    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (selection_rows(selection, snapshot, table, &order))
            put_table(writer, snapshot->sections[table], &order, &snapshot->at,
                      selection->unnamed & TABLE_BIT(table) ? &uncounted : NULL);
    uncounted_ports_free(&uncounted);
    free(order.items);
    writer_close(writer);
}

void prometheus_write(FILE *out, const struct snapshot *snapshot, const struct selection *selection)
{
    fprintf(out,
            "# HELP rdmatop_build_info The version, and whether the values come from the simulator.\n"
            "# TYPE rdmatop_build_info gauge\n"
            "rdmatop_build_info{version=\"" RDMATOP_VERSION "\",simulated=\"%s\"} 1\n",
            snapshot->simulated ? "true" : "false");
    prometheus_write_tables(out, snapshot, selection);
}
