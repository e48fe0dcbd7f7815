/* rdmatop report FILE */
#include "base/text.h"
#include "cli/commands/commands.h"
#include "feed/fast_demo.h"
#include "model/time_parse.h"
#include "recording/snapshot_file.h"
#include "report/report_data.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_DEMO_PERIOD (600 * SECOND)
#define LONGEST_DEMO_PERIOD (3600 * SECOND)
#define DAY (86400 * SECOND)

static const char *from, *until;

static void take_from(struct options *options, const char *value)
{
    from = option_time("--from", value);
}

static void take_until(struct options *options, const char *value)
{
    until = option_time("--until", value);
}

static const struct option_spec specs[] = {
    { "from", 0, "TIME", "Start the period here, as for replay", .take = take_from },
    { "until", 0, "TIME", "End the period here", .take = take_until },
    { "demo", 0, "[=SCENARIO]", "In place of a file, simulate the period (the last 10 minutes)", .take = take_demo },
    { "fabric", 0, NULL, "With --demo, simulate a sweep of the whole subnet", .take = take_fabric },
};
static const struct option_group period_options = { "The period to report on", OPTIONS(specs) };

/* A time of day means its first occurrence after `day_ns`. Relative times count from the ends of the default period. */
static uint64_t demo_time(const char *text, uint64_t day_ns, uint64_t now_ns)
{
    bool is_relative = *text == '+' || *text == '-';
    uint64_t wall_ns = 0;

    time_parse_within(text, is_relative ? now_ns - DEFAULT_DEMO_PERIOD : day_ns,
                      is_relative ? now_ns : day_ns + DAY - 1, &wall_ns);
    return wall_ns;
}

static struct sample_stream *open_demo(const struct options *options)
{
    uint64_t now_ns = time_wall_ns() / SECOND * SECOND, yesterday_ns = now_ns - DAY + 1;
    uint64_t from_ns = from ? demo_time(from, yesterday_ns, now_ns) : 0;
    uint64_t usual_end_ns =
        from_ns > now_ns ? from_ns + DEFAULT_DEMO_PERIOD : MIN(from_ns + DEFAULT_DEMO_PERIOD, now_ns);
    uint64_t until_ns = until ? demo_time(until, from ? from_ns : yesterday_ns, now_ns) : from ? usual_end_ns : now_ns;
    char error[ERROR_SIZE];

    from_ns = from ? from_ns : until_ns - MIN(DEFAULT_DEMO_PERIOD, until_ns);
    if (until_ns < from_ns || until_ns - from_ns > LONGEST_DEMO_PERIOD)
        cli_refuse("with --demo, --until must be within an hour after --from");
    struct sample_stream *stream = fast_demo_open(options->demo, options->fabric, from_ns, until_ns, error);
    if (!stream)
        cli_refuse("--demo: %s", error);
    return stream;
}

static struct snapshot_file *open_file(const char *path)
{
    char error[ERROR_SIZE];
    struct snapshot_file *file = snapshot_file_open(path, error);

    if (!file)
        cli_fail(EXIT_FAILURE, "%s", error);
    snapshot_file_limit(file, from, until);
    /* A recording always has findings, and judging would decode all of its tables. */
    if (snapshot_file_seekable(file) < 0)
        snapshot_file_judge(file);
    return file;
}

static void read_all(struct report *report, struct sample_stream *stream)
{
    struct snapshot snapshot = { 0 };

    while (stream->next(stream, &(struct demand){ .live = REPORT_INPUTS }, true, &snapshot)) {
        if (report->samples && report->last.host != snapshot.host)
            cli_fail(EXIT_FAILURE, "%s holds several hosts (%s, %s); give one file for each", stream->title,
                     report->last.host, snapshot.host);
        report_add_sample(report, &snapshot);
    }
    snapshot_release(&snapshot);
    if (stream->error && !report->samples)
        cli_fail(EXIT_FAILURE, "%s", stream->error);
    if (!report->episodes.samples)
        cli_fail(EXIT_FAILURE, "%s has no findings, and no ports to judge", stream->title);
}

static void write_text(FILE *out, const struct snapshot *snapshot, const void *report)
{
    report_write_text(out, report);
}

static void write_page(FILE *out, const struct snapshot *snapshot, const void *report)
{
    report_write_html(out, report);
}

static int run(struct options *options)
{
    static struct report report;
    struct answer_output destination;

    if (!options->demo == !options->argument_count)
        cli_refuse("report needs a FILE or --demo, and not both");
    if (options->fabric && !options->demo)
        cli_refuse("--fabric is for record; a report shows the fabric if its file has it");
    answer_open(&destination, options, EXIT_FAILURE);
    struct snapshot_file *file = options->demo ? NULL : open_file(options->arguments[0]);
    struct sample_stream *stream = file ? snapshot_file_stream(file) : open_demo(options);
    read_all(&report, stream);
    report.file_name = name_of(basename(stream->title));
    report.warning = name_of(stream->error ? stream->error : stream->note);
    report_finish(&report);
    answer_write(&destination, &report.last, TABLE(EPISODES) | TABLE(EVENTS), options->output ? write_page : write_text,
                 &report);
    if (report.warning)
        cli_warn("%s", report.warning);
    int status = stream->error ? EXIT_FAILURE : EXIT_SUCCESS;
    report_free(&report);
    if (file)
        snapshot_file_close(file);
    else
        fast_demo_close(stream);
    return status;
}

const struct command report_command = {
    .name = "report",
    .arguments = "FILE",
    .summary = "Explain what went wrong in a recording, cause first",
    .examples = EXAMPLE("report night.rec --from 03:00   # as text")
        EXAMPLE("report night.rec -o night.html  # as one page to pass on"),
    .most_arguments = 1,
    .usage_exit = EXIT_USAGE,
    .groups = { &period_options, &answer_options, &general_options },
    .run = run,
};
