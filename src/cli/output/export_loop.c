/* Writes snapshots to a file or a pipe, one after another. */
#include "analysis/history/episodes.h"
#include "base/text.h"
#include "cli/output/output.h"
#include "export/job_summary.h"
#include "feed/cluster.h"
#include "model/job_part_rows.h"
#include "recording/codec/round_of_hosts.h"
#include "recording/snapshot_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct exporter {
    const struct export_format *format;
    struct selection selection;
    struct output output;
    uint64_t written;
    struct host_episodes episodes;
    char hint[FILTER_ERROR_SIZE]; /* why the filter may have matched nothing so far */
    bool hint_is_settled;
    struct round job_round; /* the hosts so far of a job, which has one summary for all of them */
    struct map down;        /* by name, whether each host that has ever been down still is */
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

/* A name that one sample or host lacks may be in another, so the hint is kept only if the filter matches in none. */
static void update_filter_hint(struct exporter *exporter, const struct snapshot *snapshot)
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

static void print_filter_hint(struct exporter *exporter)
{
    if (*exporter->hint && !exporter->hint_is_settled)
        cli_warn("--filter: %s", exporter->hint);
    exporter->hint_is_settled = true;
}

static int write_job_summary(struct exporter *exporter)
{
    int error = exporter->job_round.count ? output_begin(&exporter->output) : 0;

    if (error || !exporter->job_round.count)
        return error;
    if (exporter->written > exporter->job_round.count)
        fputc('\n', exporter->output.stream);
    job_summary_write(exporter->output.stream, exporter->job_round.items, exporter->job_round.count,
                      exporter->selection.rates_in_bytes);
    round_clear(&exporter->job_round);
    return output_end(&exporter->output);
}

/* A file may hold only some of the job's hosts. Its round then ends when the first host comes again. */
static int add_to_job_summary(struct exporter *exporter, const struct snapshot *snapshot)
{
    struct round *round = &exporter->job_round;
    int error = round->count && round->items[0].host == snapshot->host ? write_job_summary(exporter) : 0;

    snapshot_copy(LIST_PUSH(*round), snapshot);
    exporter->written++;
    return error || round->count < job_part_of(snapshot)->hosts ? error : write_job_summary(exporter);
}

static int write_snapshot(struct exporter *exporter, const struct snapshot *snapshot)
{
    const struct export_format *format = exporter->format;
    struct output *output = &exporter->output;

    if (format == &summary_export_format && job_part_of(snapshot))
        return add_to_job_summary(exporter, snapshot);
    if (format->ending)
        signals_defer(output);
    int error = output_begin(output);
    if (error)
        return error;
    if (format->write_header && !exporter->written)
        format->write_header(output->stream, &exporter->selection);
    format->write(output->stream, snapshot, &exporter->selection);
    exporter->written++;
    error = output_end(output);
    if (format->replaces_file)
        output_close(output);
    if (format->ending && !error)
        signals_resume(fileno(output->stream), format->ending, strlen(format->ending));
    return error;
}

static int write_ending(struct exporter *exporter)
{
    if (!exporter->format->ending || !exporter->written)
        return 0;
    signals_defer(&exporter->output);
    int error = output_begin(&exporter->output);
    if (error)
        return error;
    fputs(exporter->format->ending, exporter->output.stream);
    return output_end(&exporter->output);
}

/* Replay to JSON writes every table that the file has, except the two that follow from `processes` and `ports`. */
static table_set replayed_tables(const struct snapshot *snapshot)
{
    table_set all = (TABLE_BIT(TABLE_COUNT) - 1) & ~tables_flagged(TABLE_INTERNAL);
    return snapshot->sections[TABLE_PROCESSES] ? all & ~(TABLE(JOBS) | TABLE(UNACCOUNTED)) : all;
}

void refuse_terminal(const struct output *output)
{
    if (output->stream && isatty(fileno(output->stream)))
        cli_refuse("a recording is not text; give it a file or a pipe");
}

static void check_format(const struct options *options, const struct export_input *input)
{
    table_set named = options->selection.tables;

    if (options->format == &csv_format && (named & (named - 1) || options->adds_default_tables))
        cli_refuse("--csv writes one table");
    if (options->format == &prometheus_format && input->cluster)
        cli_refuse("--prometheus describes one host; run rdmatop serve on each");
}

void warn_of_note(struct sample_stream *stream)
{
    if (stream->note)
        cli_warn("%s", stream->note);
    stream->note = NULL;
}

int export_run(struct options *options, const struct export_input *input)
{
    struct sample_stream *stream = input->stream;
    struct exporter exporter = { .format = export_format_of(options) };
    table_set named = options->selection.tables;
    uint64_t round = input->cluster ? cluster_count(input->cluster) : 1, count = options->count * round;
    struct missing_data missing = { .options = options, .input = *input, .named = named };
    struct snapshot snapshot = { 0 };
    const char *first_host = NULL;

    check_format(options, input);
    options->fabric |= input->file != NULL;
    choose_tables(options, exporter.format->default_tables() | input->more_tables);
    choose_plain_columns(options);
    exporter.selection = options->selection;
    struct demand demand = demand_of_selection(options, named);
    demand.live |= input->file ? named : 0; /* a report's JSON has episodes, and no findings */
    demand.live |= input->file && exporter.format == &summary_export_format ? TABLE(JOB_PARTS) : 0;
    int error = output_prepare(&exporter.output, options->output, false);
    bool copies_every_table = input->file && !named && exporter.format == &json_format;
    if (input->file && !options->count_given && !exporter.format->replaces_file)
        count = 0;
    while (!error && (!count || exporter.written < count) &&
           stream->next(stream, copies_every_table ? NULL : &demand, exporter.written + 1 != count, &snapshot)) {
        /* Metrics have no label for the host, so another host's would pass for the first's. */
        first_host = first_host ? first_host : snapshot.host;
        if (exporter.format == &prometheus_format && snapshot.host != first_host)
            continue;
        if (copies_every_table)
            exporter.selection.tables = replayed_tables(&snapshot);
        if (named & TABLE(EPISODES))
            host_episodes_attach(&exporter.episodes, &snapshot);
        error = write_snapshot(&exporter, &snapshot);
        if (!input->cluster || !cluster_failure(&snapshot))
            update_filter_hint(&exporter, &snapshot);
        /* An endless export cannot wait for its end, so it prints the hint after its first round. */
        if (!count && (!input->file || snapshot_file_is_followed(input->file)) && exporter.written == round)
            print_filter_hint(&exporter);
        if (input->cluster)
            warn_if_host_went_down(&exporter.down, &snapshot);
        if ((!input->file || exporter.written == 1) && !(input->cluster && cluster_failure(&snapshot)))
            warn_of_missing_data(&missing, &snapshot);
        warn_of_note(stream);
    }
    if (error || (error = write_job_summary(&exporter)) || (error = write_ending(&exporter)))
        cli_fail(EXIT_FAILURE, "cannot write %s: %s", options->output ? options->output : "the output",
                 output_error_text(error));
    print_filter_hint(&exporter);
    if (stream->error)
        cli_fail(EXIT_FAILURE, "%s", stream->error);
    warn_of_note(stream);
    map_clear(&missing.warned);
    bool complete = !exporter.down.count;
    map_clear(&exporter.down);
    round_free(&exporter.job_round);
    host_episodes_free(&exporter.episodes);
    return complete ? EXIT_SUCCESS : EXIT_FAILURE;
}
