/* rdmatop record. */
#include "cli/options/answer_output.h"
#include "cli/options/share.h"
#include "feed/continuous_demand.h"
#include "model/units.h"
#include "recording/file_writer.h"

#include <stdlib.h>
#include <unistd.h>

enum { SMALLEST_FILE_BYTES = 4096, USUAL_KEEP = 7, MOST_KEPT = 10000 };

static struct rotation_rules rules;

static void take_size(struct options *options, const char *value)
{
    double bytes = value_number(value_parse(value, UNIT_BYTES));

    if (bytes < SMALLEST_FILE_BYTES || bytes > 1e18)
        cli_refuse("--max-size needs a size of at least 4KiB, such as 100M or 1GiB, not '%s'", value);
    rules.most_bytes = (uint64_t)bytes;
}

static void take_age(struct options *options, const char *value)
{
    rules.longest_ns = option_seconds("--max-age", value, 0.1, 1e9);
}

static void take_keep(struct options *options, const char *value)
{
    rules.keep = (unsigned)option_number("--keep", value, 1, MOST_KEPT);
}

static void take_force(struct options *options, const char *value)
{
    rules.overwrite = true;
}

static const struct option_spec specs[] = {
    { "count", 'n', "N", "Samples to record (no end)", take_count },
    { "tables", 0, "A,B", "Record these and what findings need, in place of the usual tables", take_tables },
    { "max-size", 0, "SIZE", "Start a new file at this size, such as 100M", take_size },
    { "max-age", 0, "SECONDS", "Start a new file after this long, such as 1d", take_age },
    { "keep", 0, "N", "Keep N times that age or size in older files, FILE.1 and up (7)", take_keep },
    { "force", 0, NULL, "Replace a file that exists", take_force },
};
static const struct option_group record_options = OPTION_GROUP("Recording", specs);

void refuse_terminal(const struct output *output)
{
    if (output->stream && isatty(fileno(output->stream)))
        cli_refuse("a recording is not text; give it a file or a pipe");
}

static void open_file(struct file_writer *file, const char *path)
{
    if (rules.keep && !rotation_is_on(&rules))
        cli_refuse("--keep needs --max-size or --max-age");
    rules.keep = rules.keep ? rules.keep : USUAL_KEEP;
    if (!file_writer_open(file, path, &rules))
        cli_fail(EXIT_FAILURE, "%s%s", file->error, file->in_the_way ? "; --force replaces it" : "");
    refuse_terminal(&file->output);
    /* The file is looked at before each sample, so a request to reopen it needs no more than to be survived. */
    if (file->output.is_file)
        ending_outlast_hangup();
}

/* False if recording cannot go on. `missed` counts the samples since the disk was last found to have room. */
static bool add_sample(struct file_writer *file, const struct snapshot *snapshot, uint64_t *missed)
{
    bool written = file_writer_add(file, snapshot);

    if (file->outside_change && (written || file->out_of_room))
        cli_warn("%s %s; recording goes on under that name", file->output.path, file->outside_change);
    if (file->out_of_room && !(*missed)++)
        cli_warn("%s; recording is paused until there is room", file->error);
    if (written && *missed)
        cli_warn("there is room again, and recording goes on; %ju sample%s not written", (uintmax_t)*missed,
                 *missed == 1 ? " was" : "s were");
    *missed = written ? 0 : *missed;
    return written || file->out_of_room;
}

static int run(struct options *options)
{
    static uint8_t closing_mark[FRAME_HEADER_BYTES];
    static struct file_writer file;
    static struct snapshot snapshot;
    table_set named = options->selection.tables;

    choose_tables(options, tables_flagged(TABLE_DEFAULT) | TABLE(JOBS));
    struct demand demand = continuous_demand(demand_of_selection(options, named), options->fabric);
    demand.every_mtu = true;
    struct sample_stream *stream = live_host_stream(options_open_live(options));
    struct gaps gaps = { .options = options, .named = named & ~TABLE(SOURCES) };
    rules.interval_ns = options->settings.interval_ns;
    open_file(&file, options->arguments[0]);
    frame_put(closing_mark, &(struct frame){ 0 });
    for (uint64_t taken = 0, missed = 0; !options->count_given || !options->count || taken < options->count; taken++) {
        stream->next(stream, &demand, true, &snapshot);
        gaps_explain(&gaps, &snapshot);
        ending_hold(&file.output);
        if (!add_sample(&file, &snapshot, &missed))
            break;
        ending_offer(file_writer_descriptor(&file), closing_mark, sizeof(closing_mark));
    }
    ending_hold(&file.output);
    map_clear(&gaps.told);
    if (!file_writer_close(&file))
        cli_fail(EXIT_FAILURE, "%s", file.error);
    return EXIT_SUCCESS;
}

const struct command record_command = {
    .name = "record",
    .arguments = "FILE",
    .summary = "Record samples until stopped; - is standard output",
    .fewest_arguments = 1,
    .most_arguments = 1,
    .usage_exit = EXIT_USAGE,
    .groups = { &collection_options, &record_options, &threshold_options, &general_options },
    .run = run,
};
