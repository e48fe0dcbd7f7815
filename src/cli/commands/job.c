/* rdmatop job ID: one job on all its hosts, as the dashboard or as an export. */
#include "cli/commands/commands.h"
#include "remote/job_feed.h"
#include "ui/dashboard.h"

#include <stdlib.h>
#include <unistd.h>

#define USUAL_WATCH (10 * SECOND)

static uint64_t watch_ns;

static void take_watch(struct options *options, const char *value)
{
    watch_ns = option_seconds("--watch", value, 0, 86400);
}

static const struct option_spec specs[] = {
    { "watch", 0, "SECONDS", "Watch this long before the first export, so that a hang can be seen (10; 0 with -n)",
      .take = take_watch },
};

static const char *without_an_export(const struct options *options)
{
    return !export_is_wanted(options)       ? "on the dashboard, which keeps watching"
           : !options->settings.interval_ns ? "with --interval 0"
                                            : NULL;
}

static const struct option_limit limits[] = { { .why_no_effect = without_an_export } };
static const struct option_group watch_options = { "Exporting a job", OPTIONS(specs), OPTION_LIMITS(limits) };

/* A demo's job has been watched before it starts. */
static uint64_t unwritten_rounds(const struct options *options)
{
    uint64_t interval_ns = options->settings.interval_ns;

    if (!options_have(options, "watch"))
        watch_ns = options->count_given || options->demo ? 0 : USUAL_WATCH;
    return interval_ns ? watch_ns / interval_ns : 0;
}

static int export_job(struct options *options)
{
    const char *id = options->arguments[0];
    uint64_t rounds = unwritten_rounds(options);
    struct hosts_feed *hosts = job_open(options, id, rounds);
    bool is_one_host = cluster_count(hosts->cluster) == 1 && options->settings.host && !options_have(options, "hosts");

    if (rounds && isatty(STDERR_FILENO))
        cli_warn("watching job %s for %g s", id, to_seconds(watch_ns));
    int status =
        export_run(options, &(struct export_input){ .stream = &hosts->stream,
                                                    .cluster = is_one_host ? NULL : hosts->cluster,
                                                    .more_tables = TABLE(JOBS) | TABLE(JOB_PARTS) | TABLE(JOB_PAIRS) });
    if (!job_feed_has_seen_job(hosts))
        cli_fail(EXIT_FAILURE,
                 "no process of job %s holds RDMA objects on %s; rdmatop --tables jobs lists a host's jobs", id,
                 is_one_host ? "this host" : "any host that answered");
    return status;
}

static int run(struct options *options)
{
    if (export_is_wanted(options))
        return export_job(options);
    if (options->screen_interval_ns && !options->interval_given)
        options->settings.interval_ns = options->screen_interval_ns;
    struct hosts_feed *hosts = job_open(options, options->arguments[0], 0);
    return dashboard_run(options,
                         &(struct dashboard_input){ .feed = &hosts->feed, .cluster = hosts->cluster, .is_job = true });
}

const struct command job_command = {
    .name = "job",
    .arguments = "ID",
    .summary = "Watch one job on all its hosts, and name the suspect",
    .examples = EXAMPLE("job 48213                         # Slurm names its hosts")
        EXAMPLE("job 48213 --fabric                # with the cables on its routes")
            EXAMPLE("job ml/trainer-0 --hosts @nodes   # a pod, or a job without Slurm")
                EXAMPLE("job 48213 --json --watch 30       # what 30 s of watching show")
                    EXAMPLE("job 48213 --demo=hang             # try it on 64 simulated hosts"),
    .exit_statuses = "0 the job was seen, 1 it was not found or a host was down, 2 a usage error",
    .fewest_arguments = 1,
    .most_arguments = 1,
    .always_has_findings = true,
    .usage_exit = EXIT_USAGE,
    .groups = { &job_options, &watch_options, &hosts_options, &collection_options, &export_options, &screen_options,
                &threshold_options, &general_options },
    .run = run,
};
