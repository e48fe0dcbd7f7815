/* The record command: writes samples of this host, or of --hosts, to a recording. */
#include "cli/commands/commands.h"
#include "feed/continuous_demand.h"
#include "model/time_parse.h"
#include "model/units.h"
#include "recording/file_writer.h"
#include "remote/hosts_feed.h"

#include <stdlib.h>
#include <unistd.h>

enum { SMALLEST_FILE_BYTES = 4096, DEFAULT_KEEP = 7, MAX_KEPT = 10000 };

static struct rotation_rules rules;
static const char *job, *only_job;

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
    rules.keep = (unsigned)option_number("--keep", value, 1, MAX_KEPT);
}

static const struct option_spec specs[] = {
    { "count", 'n', "N", "Samples to record (no end)", .take = take_count },
    { "tables", 0, "A,B", "Record these and what findings need, in place of the usual tables", .take = take_tables },
    { "job", 0, "ID", "Record this job on all its hosts, which are found as rdmatop job finds them", .text = &job },
    { "job-qps", 0, "ID", "List only this job's QPs, and read more of them; rdmatop job has each host do so",
      .text = &only_job },
    { "max-size", 0, "SIZE", "Start a new file at this size, such as 100M", .take = take_size },
    { "max-age", 0, "SECONDS", "Start a new file after this long, such as 1d", .take = take_age },
    { "keep", 0, "N", "Keep N times that age or size in older files, FILE.1 and up (7)", .take = take_keep },
    { "force", 0, NULL, "Replace a file that exists", .flag = &rules.overwrite },
};
static const struct option_group record_options = { "Recording", OPTIONS(specs) };

static void open_file(struct file_writer *file, const char *path)
{
    if (rules.keep && !rotation_is_on(&rules))
        cli_refuse("--keep needs --max-size or --max-age");
    rules.keep = rules.keep ? rules.keep : DEFAULT_KEEP;
    if (!file_writer_open(file, path, &rules))
        cli_fail(EXIT_FAILURE, "%s%s", file->error, file->in_the_way ? "; --force replaces it" : "");
    refuse_terminal(&file->output);
    /* SIGHUP asks for the file to be reopened. That is checked before each sample anyway, so the signal is ignored. */
    if (file->output.is_file)
        signals_survive_hangup();
}

/* Returns false if recording cannot continue. `missed` counts the samples lost since the disk became full. */
static bool add_sample(struct file_writer *file, const struct round *round, uint64_t *missed)
{
    bool written = file_writer_add_round(file, round, time_monotonic_ns());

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

/* Where the samples come from: this host, or those of --hosts. */
struct input {
    struct sample_stream *stream;
    struct demand demand;
    struct cluster *cluster; /* NULL for this host */
    struct map hosts_down;
    struct missing_data missing;
};

static void open_input(struct input *input, struct options *options)
{
    table_set named = options->selection.tables;

    if (job && only_job)
        cli_refuse("--job-qps does nothing with --job");
    options->only_job = only_job;
    struct hosts_feed *hosts = job ? job_open(options, job, 0) : hosts_open(options);
    choose_tables(options, tables_flagged(TABLE_DEFAULT) | TABLE(JOBS) | TABLE(UNACCOUNTED));
    input->demand = demand_of_selection(options, named);
    if (hosts) {
        input->stream = &hosts->stream;
        input->cluster = hosts->cluster;
        /* Each host runs record itself, and so adds the default tables and those that findings need. */
        input->demand.live = named ? input->demand.live : 0;
    } else {
        input->stream = live_host_stream(options_open_live(options));
        input->demand = continuous_demand(input->demand, options->fabric);
        input->demand.every_mtu = true;
        input->demand.job = only_job;
    }
    input->missing =
        (struct missing_data){ .options = options, .input.cluster = input->cluster, .named = named & ~TABLE(SOURCES) };
}

static void read_round(struct input *input, struct round *round)
{
    struct sample_stream *stream = input->stream;

    round_clear(round);
    while (round->count < (input->cluster ? cluster_count(input->cluster) : 1)) {
        struct snapshot *snapshot = LIST_PUSH(*round);
        stream->next(stream, &input->demand, true, snapshot);
        warn_if_host_went_down(&input->hosts_down, snapshot);
        if (!cluster_failure(snapshot))
            warn_of_missing_data(&input->missing, snapshot);
        warn_of_note(stream);
    }
    /* Other hosts get the recorder's time, so that one whose clock is wrong cannot upset seeking. */
    uint64_t wall_ns = time_wall_ns();
    for (size_t i = 0; input->cluster && i < round->count; i++) {
        round->items[i].wall_ns = wall_ns;
        round->items[i].simulated |= input->missing.options->demo != NULL;
    }
}

static int run(struct options *options)
{
    static uint8_t closing_mark[FRAME_HEADER_BYTES];
    static struct file_writer file;
    static struct input input;
    static struct round round;

    options->count = options->count_given ? options->count : 0;
    open_input(&input, options);
    rules.interval_ns = options->settings.interval_ns;
    open_file(&file, options->arguments[0]);
    frame_put(closing_mark, &(struct frame){ 0 });
    for (uint64_t taken = 0, missed = 0; !options->count || taken < options->count; taken++) {
        read_round(&input, &round);
        signals_defer(&file.output);
        if (!add_sample(&file, &round, &missed))
            break;
        signals_resume(file_writer_descriptor(&file), closing_mark, sizeof(closing_mark));
    }
    signals_defer(&file.output);
    if (!file_writer_close(&file))
        cli_fail(EXIT_FAILURE, "%s", file.error);
    return input.hosts_down.count ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command record_command = {
    .name = "record",
    .arguments = "FILE",
    .summary = "Record samples until stopped; - is standard output",
    .examples = EXAMPLE("record night.rec --fabric              # with the whole subnet")
        EXAMPLE("record host.rec --max-age 1d --keep 7  # keep a week"),
    .fewest_arguments = 1,
    .most_arguments = 1,
    .always_has_findings = true,
    .usage_exit = EXIT_USAGE,
    .groups = { &collection_options, &record_options, &threshold_options, &hosts_options, &job_options,
                &general_options },
    .run = run,
};
