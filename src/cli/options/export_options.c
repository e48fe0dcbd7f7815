/* Writing snapshots to a file or a pipe. */
#include "analysis/history/episodes.h"
#include "base/text.h"
#include "cli/options/share.h"
#include "export/csv.h"
#include "export/json_write.h"
#include "export/perfetto.h"
#include "export/plain_text.h"
#include "export/prometheus.h"
#include "feed/cluster.h"
#include "recording/snapshot_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef void format_writer(FILE *out, const struct snapshot *snapshot, const struct selection *selection);

struct format {
    const char *option;
    format_writer *write;
    table_set (*usual_tables)(void);
    void (*write_header)(FILE *out, const struct selection *selection);
    const char *ending;
    bool stands_alone; /* so each snapshot replaces the file */
};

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

static const struct format json_format = { "--json", json_write, .usual_tables = json_tables };
static const struct format plain_format = { .write = plain_text_write, .usual_tables = plain_tables };
static const struct format csv_format = { "--csv", csv_write, json_tables, .write_header = csv_write_header };
static const struct format prometheus_format = { "--prometheus", prometheus_write, prometheus_usual_tables,
                                                 .stands_alone = true };
static const struct format trace_format = { "--trace", write_trace, trace_tables, .ending = PERFETTO_ENDING };

static void choose_format(struct options *options, const struct format *format)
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

static void take_output(struct options *options, const char *value)
{
    options->output = value;
}

void take_tables(struct options *options, const char *value)
{
    options->selection.tables |= option_tables("--tables", value);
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
    { "json", 0, NULL, "Write JSON, one document a line", take_json },
    { "csv", 0, "TABLE", "Write one table as CSV", take_csv },
    { "prometheus", 0, NULL, "Write Prometheus metrics; with -o, each snapshot replaces the file", take_prometheus },
    { "trace", 0, NULL, "Write a trace for Perfetto", take_trace },
    { "count", 'n', "N", "Snapshots to write (1, or all of a file); 0 for no end", take_count },
    { "output", 'o', "FILE", "Write to this file", take_output },
    { "tables", 0, "A,B", "Collect and write only these tables", take_tables },
    { "filter", 0, "EXPR", "Keep matching rows: a word, or 'state=ERR and comm~nccl'", take_filter },
    { "sort", 0, "FIELD", "Order rows, amounts largest first; +FIELD or -FIELD sets the direction", take_sort },
    { "limit", 0, "N", "Write at most N rows of each table", take_limit },
};
const struct option_group export_options = OPTION_GROUP("Exports", specs);

bool export_is_named(const struct options *options)
{
    const struct selection *selection = &options->selection;
    return options->format || options->output || options->count_given || selection->tables || selection->filter ||
           selection->sort || selection->limit;
}

bool export_is_wanted(const struct options *options)
{
    return export_is_named(options) || !isatty(STDOUT_FILENO);
}

void choose_tables(struct options *options, table_set usual)
{
    struct selection *selection = &options->selection;
    table_set beyond = options->fabric ? 0 : tables_flagged(TABLE_FABRIC);
    char mistake[ERROR_SIZE];

    if (selection->tables & beyond)
        cli_refuse("the table %s needs --fabric", tables[__builtin_ctzll(selection->tables & beyond)]->name);
    if (!selection->tables)
        selection->tables = usual & ~beyond;
    if (!selection_check(selection, mistake))
        cli_refuse("%s", mistake);
}

struct demand demand_of_selection(const struct options *options, table_set named)
{
    struct demand demand = { .live = options->selection.tables };

    /* Alone, the sources table would have nothing to tell of. */
    if (demand.live == TABLE(SOURCES))
        demand.live = tables_flagged(TABLE_DEFAULT) & ~(options->fabric ? 0 : tables_flagged(TABLE_FABRIC));
    /* No source has episodes: they follow from these. */
    if (demand.live & TABLE(EPISODES))
        demand.live =
            (demand.live & ~TABLE(EPISODES)) | (EPISODE_INPUTS & ~(options->fabric ? 0 : tables_flagged(TABLE_FABRIC)));
    if (options->fabric && named & TABLE(VLS)) {
        demand.fabric_vls = true;
        demand.live |= TABLE(FABRIC_NODES);
    }
    return demand;
}

struct exporter {
    const struct format *format;
    struct selection selection;
    struct output output;
    uint64_t written;
    struct host_episodes episodes;
    char hint[FILTER_ERROR_SIZE]; /* why the filter may have matched nothing so far */
    bool hint_is_settled;
    struct map down; /* by name, whether each host that has ever been down still is */
};

void warn_if_host_went_down(struct map *down, const struct snapshot *snapshot)
{
    const char *failure = cluster_failure(snapshot);
    uint64_t host = text_hash(snapshot->host);
    bool was_down = map_get(down, host) == true;

    if (failure && !was_down)
        cli_warn("%s: %s", snapshot->host, failure);
    if (failure || was_down)
        map_put(down, host, failure != NULL);
}

/* A name that one sample or host lacks may be in another, so a hint must hold for all that have rows. */
static void weigh_hint(struct exporter *exporter, const struct snapshot *snapshot)
{
    const struct selection *selection = &exporter->selection;
    char hint[FILTER_ERROR_SIZE];
    bool has_rows = false;

    if (exporter->hint_is_settled || !selection->filter)
        return;
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        has_rows |= selection->tables & TABLE_BIT(table) && section_count(snapshot->sections[table]);
    if (selection_suggest(selection, snapshot, hint)) {
        FORMAT(exporter->hint, "%s", hint);
    } else if (has_rows) {
        *exporter->hint = '\0';
        exporter->hint_is_settled = true;
    }
}

static void tell_hint(struct exporter *exporter)
{
    if (*exporter->hint && !exporter->hint_is_settled)
        cli_warn("--filter: %s", exporter->hint);
    exporter->hint_is_settled = true;
}

static int write_snapshot(struct exporter *exporter, const struct snapshot *snapshot)
{
    const struct format *format = exporter->format;
    struct output *output = &exporter->output;

    if (format->ending)
        ending_hold(output);
    int error = output_begin(output);
    if (error)
        return error;
    if (format->write_header && !exporter->written)
        format->write_header(output->stream, &exporter->selection);
    format->write(output->stream, snapshot, &exporter->selection);
    exporter->written++;
    error = output_end(output);
    if (format->stands_alone)
        output_close(output);
    if (format->ending && !error)
        ending_offer(fileno(output->stream), format->ending, strlen(format->ending));
    return error;
}

static int write_ending(struct exporter *exporter)
{
    if (!exporter->format->ending || !exporter->written)
        return 0;
    ending_hold(&exporter->output);
    int error = output_begin(&exporter->output);
    if (error)
        return error;
    fputs(exporter->format->ending, exporter->output.stream);
    return output_end(&exporter->output);
}

/* A file has already been chosen from. JSON hands on all of it, but for jobs that only sum its processes. */
static table_set replayed_tables(const struct snapshot *snapshot)
{
    table_set all = (TABLE_BIT(TABLE_COUNT) - 1) & ~tables_flagged(TABLE_INTERNAL);
    return snapshot->sections[TABLE_PROCESSES] ? all & ~TABLE(JOBS) : all;
}

static void check_format(const struct options *options, const struct export_input *input)
{
    table_set named = options->selection.tables;

    if (options->format == &csv_format && named & (named - 1))
        cli_refuse("--csv writes one table");
    if (options->format == &prometheus_format && input->cluster)
        cli_refuse("--prometheus describes one host; run rdmatop serve on each");
}

/* At once, since a follower has no end at which to tell of it. */
static void tell_note(struct sample_stream *stream)
{
    if (stream->note)
        cli_warn("%s", stream->note);
    stream->note = NULL;
}

int export_run(struct options *options, const struct export_input *input)
{
    struct sample_stream *stream = input->stream;
    struct exporter exporter = { .format = options->format ? options->format : &plain_format };
    table_set named = options->selection.tables;
    uint64_t round = input->cluster ? cluster_count(input->cluster) : 1, count = options->count * round;
    struct gaps gaps = { .options = options, .input = *input, .named = named };
    struct snapshot snapshot = { 0 };
    const char *first_host = NULL;

    check_format(options, input);
    options->fabric |= input->file != NULL;
    choose_tables(options, exporter.format->usual_tables());
    choose_plain_looks(options);
    exporter.selection = options->selection;
    struct demand demand = demand_of_selection(options, named);
    demand.live |= input->file ? named : 0; /* a report's JSON has episodes, and no findings */
    int error = output_prepare(&exporter.output, options->output, false);
    bool hands_on_all = input->file && !named && exporter.format == &json_format;
    if (input->file && !options->count_given && !exporter.format->stands_alone)
        count = 0;
    while (!error && (!count || exporter.written < count) &&
           stream->next(stream, hands_on_all ? NULL : &demand, exporter.written + 1 != count, &snapshot)) {
        /* Metrics have no label for the host, so another host's would pass for the first's. */
        first_host = first_host ? first_host : snapshot.host;
        if (exporter.format == &prometheus_format && snapshot.host != first_host)
            continue;
        if (hands_on_all)
            exporter.selection.tables = replayed_tables(&snapshot);
        if (named & TABLE(EPISODES))
            host_episodes_attach(&exporter.episodes, &snapshot);
        error = write_snapshot(&exporter, &snapshot);
        if (!input->cluster || !cluster_failure(&snapshot))
            weigh_hint(&exporter, &snapshot);
        /* An export with no end can only speak of its first round. */
        if (!count && (!input->file || snapshot_file_is_followed(input->file)) && exporter.written == round)
            tell_hint(&exporter);
        if (input->cluster)
            warn_if_host_went_down(&exporter.down, &snapshot);
        if ((!input->file || exporter.written == 1) && !(input->cluster && cluster_failure(&snapshot)))
            gaps_explain(&gaps, &snapshot);
        tell_note(stream);
    }
    if (error || (error = write_ending(&exporter)))
        cli_fail(EXIT_FAILURE, "cannot write %s: %s", options->output ? options->output : "the output",
                 output_error_text(error));
    tell_hint(&exporter);
    if (stream->error)
        cli_fail(EXIT_FAILURE, "%s", stream->error);
    tell_note(stream);
    map_clear(&gaps.told);
    bool complete = !exporter.down.count;
    map_clear(&exporter.down);
    host_episodes_free(&exporter.episodes);
    return complete ? EXIT_SUCCESS : EXIT_FAILURE;
}
