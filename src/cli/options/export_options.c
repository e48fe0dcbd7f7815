/* The options that choose the format, tables and rows of an export. */
#include "analysis/history/episodes.h"
#include "cli/options/options.h"
#include "export/csv.h"
#include "export/json_write.h"
#include "export/perfetto.h"
#include "export/plain_summary.h"
#include "export/plain_text.h"
#include "export/prometheus.h"
#include "model/gpu_rows.h"

#include <unistd.h>

static void write_trace(FILE *out, const struct snapshot *snapshot, const struct selection *selection)
{
    static struct perfetto_trace trace;
    perfetto_write(out, snapshot, selection, &trace);
}

static table_set json_tables(void)
{
    return tables_flagged(TABLE_DEFAULT);
}

static table_set plain_tables(void)
{
    return tables_flagged(TABLE_DEFAULT) & ~(TABLE(COUNTERS) | TABLE(GIDS) | TABLE(PKEYS));
}

static table_set trace_tables(void)
{
    return TABLE(PORTS) | TABLE(PRIORITIES) | TABLE(FINDINGS) | TABLE(EVENTS);
}

const struct export_format json_format = { "--json", json_write, .default_tables = json_tables };
const struct export_format summary_export_format = { .write = plain_summary_write, .default_tables = plain_tables };
static const struct export_format plain_format = { .write = plain_text_write, .default_tables = plain_tables };
const struct export_format csv_format = { "--csv", csv_write, json_tables, .write_header = csv_write_header };
const struct export_format prometheus_format = { "--prometheus", prometheus_write, prometheus_usual_tables,
                                                 .replaces_file = true };
static const struct export_format trace_format = { "--trace", write_trace, trace_tables, .ending = PERFETTO_ENDING };

static void choose_format(struct options *options, const struct export_format *format)
{
    if (options->format && options->format != format)
        cli_refuse("%s and %s cannot be used together", options->format->option, format->option);
    options->format = format;
}

static void take_json(struct options *options, const char *value)
{
    choose_format(options, &json_format);
}

static void take_csv(struct options *options, const char *value)
{
    choose_format(options, &csv_format);
    options->selection.tables |= TABLE_BIT(option_table("--csv", value));
}

static void take_prometheus(struct options *options, const char *value)
{
    choose_format(options, &prometheus_format);
}

static void take_trace(struct options *options, const char *value)
{
    choose_format(options, &trace_format);
}

void take_count(struct options *options, const char *value)
{
    options->count = option_number("--count", value, 0, UINT32_MAX);
    options->count_given = true;
}

void take_output(struct options *options, const char *value)
{
    options->output = value;
}

void take_tables(struct options *options, const char *value)
{
    options->selection.tables |= option_tables("--tables", value, &options->adds_default_tables);
}

void take_filter(struct options *options, const char *value)
{
    if (options->selection.filter)
        cli_refuse("give one --filter, with 'and' or 'or' between its terms");
    options->selection.filter = value;
}

static void take_sort(struct options *options, const char *value)
{
    if (options->selection.sort)
        cli_refuse("give one --sort; rows are ordered by one field");
    options->selection.sort = value;
}

static void take_limit(struct options *options, const char *value)
{
    options->selection.limit = option_number("--limit", value, 1, UINT32_MAX);
}

static const struct option_spec specs[] = {
    { "json", 0, NULL, "Write JSON, one document a line", .take = take_json },
    { "csv", 0, "TABLE", "Write one table as CSV", .take = take_csv },
    { "prometheus", 0, NULL, "Write Prometheus metrics; with -o, each snapshot replaces the file",
      .take = take_prometheus },
    { "trace", 0, NULL, "Write a trace for Perfetto", .take = take_trace },
    { "count", 'n', "N", "Snapshots to write (1, or all of a file); 0 for no end", .take = take_count },
    { "output", 'o', "FILE", "Write to this file", .take = take_output },
    { "tables", 0, "A,B", "Collect and write only these tables; default stands for the usual ones",
      .take = take_tables },
    { "filter", 0, "EXPR", "Keep rows that match, as in 'state=ERR and comm~nccl'", .take = take_filter },
    { "sort", 0, "FIELD", "Order rows, amounts largest first; +FIELD or -FIELD sets the direction", .take = take_sort },
    { "limit", 0, "N", "Write at most N rows of each table", .take = take_limit },
};
const struct option_group export_options = { "Exports", OPTIONS(specs) };

const struct export_format *export_format_of(const struct options *options)
{
    if (options->format)
        return options->format;
    return options_have(options, "tables filter sort limit columns") ? &plain_format : &summary_export_format;
}

bool export_option_given(const struct options *options)
{
    const struct selection *selection = &options->selection;
    return options->format || options->output || options->count_given || selection->tables || selection->filter ||
           options->adds_default_tables || selection->sort || selection->limit;
}

bool export_is_wanted(const struct options *options)
{
    return export_option_given(options) || !isatty(STDOUT_FILENO);
}

void choose_tables(struct options *options, table_set defaults)
{
    struct selection *selection = &options->selection;
    table_set beyond = options->fabric ? 0 : tables_flagged(TABLE_FABRIC);
    char mistake[ERROR_SIZE];

    if (selection->tables & beyond)
        cli_refuse("the table %s needs --fabric", tables[__builtin_ctzll(selection->tables & beyond)]->name);
    if (!selection->tables || options->adds_default_tables)
        selection->unnamed = defaults & ~beyond & ~selection->tables;
    selection->tables |= selection->unnamed;
    if (options->settings.gpu_activity && options->format != &csv_format)
        selection->tables |= GPU_ACTIVITY_TABLES;
    if (!selection_check(selection, mistake))
        cli_refuse("%s", mistake);
}

struct demand demand_of_selection(const struct options *options, table_set named)
{
    struct demand demand = { .live = options->selection.tables };

    /* The sources table describes other tables, so some must be collected for it to have rows. */
    if (demand.live == TABLE(SOURCES))
        demand.live = tables_flagged(TABLE_DEFAULT) & ~(options->fabric ? 0 : tables_flagged(TABLE_FABRIC));
    /* No source collects episodes: they are derived from these tables. */
    if (demand.live & TABLE(EPISODES))
        demand.live =
            (demand.live & ~TABLE(EPISODES)) | (EPISODE_INPUTS & ~(options->fabric ? 0 : tables_flagged(TABLE_FABRIC)));
    /* Only the ports' counters show that a PSN has not wrapped, and they give packets their size. */
    if (demand.live & (TABLE(QPS) | TABLE(PROCESSES) | TABLE(JOBS) | TABLE(UNACCOUNTED)) &&
        options->settings.interval_ns)
        demand.live |= TABLE(PORTS);
    if (options->fabric && named & TABLE(VLS)) {
        demand.fabric_vls = true;
        demand.live |= TABLE(FABRIC_NODES);
    }
    return demand;
}
