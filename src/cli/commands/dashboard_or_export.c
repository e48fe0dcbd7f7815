/* rdmatop with no command. */
#include "cli/commands/commands.h"
#include "feed/still_feed.h"
#include "remote/hosts_feed.h"
#include "ui/dashboard.h"

static int show_capture(struct options *options, struct sample_stream *stream)
{
    const struct demand everything = { .live = TABLE_BIT(TABLE_COUNT) - 1 };
    struct snapshot snapshot = { 0 };

    stream->next(stream, &everything, false, &snapshot);
    struct feed *feed = still_feed_open(&snapshot);
    snapshot_release(&snapshot);
    return dashboard_run(options, &(struct dashboard_input){ .feed = feed });
}

static int run(struct options *options)
{
    if (options->screen_interval_ns && !options->interval_given && !export_is_wanted(options))
        options->settings.interval_ns = options->screen_interval_ns;
    struct hosts_feed *hosts = export_is_wanted(options) ? demo_host_open(options) : NULL;
    if (hosts)
        return export_run(options, &(struct export_input){ .stream = &hosts->stream });
    hosts = hosts_open(options);
    if (hosts && export_is_wanted(options))
        return export_run(options, &(struct export_input){ .stream = &hosts->stream, .cluster = hosts->cluster });
    if (hosts)
        return dashboard_run(options, &(struct dashboard_input){ .feed = &hosts->feed, .cluster = hosts->cluster });
    options->settings.gives_each_sample = export_is_wanted(options);
    struct live_host *live = options_open_live(options);
    if (export_is_wanted(options))
        return export_run(options, &(struct export_input){ .stream = live_host_stream(live) });
    if (options->capture)
        return show_capture(options, live_host_stream(live));
    return dashboard_run(options, &(struct dashboard_input){ .feed = live_host_feed(live), .live = live });
}

const struct command dashboard_command = {
    .summary = "The dashboard, or a summary if the output is piped",
    .examples = EXAMPLE("--demo                           # try it without RDMA hardware")
        EXAMPLE("--fabric                         # find where congestion starts")
            EXAMPLE("--hosts 'gpu[001-064]'           # compare hosts over ssh")
                EXAMPLE("--tables qps --filter state=ERR  # list the QPs that failed")
                    EXAMPLE("--json -o snapshot.json          # save everything for later"),
    .usage_exit = EXIT_USAGE,
    .groups = { &collection_options, &export_options, &screen_options, &threshold_options, &hosts_options,
                &general_options },
    .run = run,
};
