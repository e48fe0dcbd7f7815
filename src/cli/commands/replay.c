/* The replay command: opens a recording or JSON snapshots in the dashboard, or exports them. */
#include "recording/replay_feed.h"

#include "analysis/analysis.h"
#include "cli/commands/commands.h"
#include "model/units.h"
#include "recording/snapshot_file.h"
#include "recording/timeline.h"
#include "ui/dashboard.h"

#include <stdlib.h>

static const char *from, *until, *excerpt;
static bool follow;
static double speed;

static void take_from(struct options *options, const char *value)
{
    from = option_time("--from", value);
}

static void take_until(struct options *options, const char *value)
{
    until = option_time("--until", value);
}

static void take_speed(struct options *options, const char *value)
{
    speed = value_number(value_parse(value, UNIT_RATIO));
    if (speed < TIMELINE_SLOWEST || speed > TIMELINE_FASTEST)
        cli_refuse("--speed needs a number from %g to %g, not '%s'", TIMELINE_SLOWEST, TIMELINE_FASTEST, value);
}

static const struct option_spec specs[] = {
    { "from", 0, "TIME", "Start here: 03:00, a date and time, +5min after the start or -30s before the end",
      .take = take_from },
    { "until", 0, "TIME", "End an export or an excerpt here", .take = take_until },
    { "excerpt", 0, "NEW.rec", "Write the samples from --from until --until as a new recording", .text = &excerpt },
    { "follow", 'f', NULL, "Show a recording live as it grows", .flag = &follow },
    { "speed", 0, "FACTOR", "Play this many times faster", .take = take_speed },
};
static const struct option_group replay_options = { "Replay", OPTIONS(specs) };

static int export_file(struct options *options, const char *path)
{
    char error[ERROR_SIZE];
    struct snapshot_file *file = snapshot_file_open(path, error);

    if (!file)
        cli_fail(EXIT_FAILURE, "%s", error);
    if (speed > 0)
        cli_refuse("--speed is for the dashboard; an export is not paced");
    if (follow && snapshot_file_seekable(file) < 0)
        cli_refuse(FOLLOW_REFUSAL);
    if (follow)
        snapshot_file_follow(file);
    snapshot_file_limit(file, from, until);
    if (excerpt || options->selection.tables & (ANALYSIS_TABLES | TABLE(EPISODES)))
        snapshot_file_judge(file);
    struct export_input input = { .stream = snapshot_file_stream(file), .file = file };
    return excerpt ? excerpt_run(file, excerpt) : export_run(options, &input);
}

static int run(struct options *options)
{
    char error[ERROR_SIZE];

    if (excerpt && (follow || export_option_given(options)))
        cli_refuse("--excerpt copies whole samples, and cannot be used with %s",
                   follow ? "--follow" : "an export option");
    if (until || excerpt || export_is_wanted(options))
        return export_file(options, options->arguments[0]);
    struct replay_feed *replay = replay_feed_open(options->arguments[0], from, follow, error);
    if (!replay)
        cli_fail(EXIT_FAILURE, "%s", error);
    if (speed > 0)
        timeline_set_speed(replay->timeline, speed);
    struct dashboard_input input = { .feed = &replay->feed,
                                     .replay = replay,
                                     .cluster = replay->cluster,
                                     .is_job = replay->is_job,
                                     .timeline = replay->timeline,
                                     .title = replay->title };
    return dashboard_run(options, &input);
}

const struct command replay_command = {
    .name = "replay",
    .arguments = "FILE",
    .summary = "Open a recording or JSON, on screen or as an export",
    .examples = EXAMPLE("replay night.rec --from 03:10  # open it at that time")
        EXAMPLE("replay night.rec --csv ports   # export one table"),
    .fewest_arguments = 1,
    .most_arguments = 1,
    .usage_exit = EXIT_USAGE,
    .groups = { &replay_options, &export_options, &screen_options, &general_options },
    .run = run,
};
