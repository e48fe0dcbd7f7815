/* rdmatop with no command. */
#include "cli/options/answer_output.h"
#include "cli/options/share.h"
#include "remote/hosts_feed.h"
#include "ui/dashboard.h"

static int run(struct options *options)
{
    struct hosts_feed *hosts = hosts_open(options);

    if (hosts && export_is_wanted(options))
        return export_run(options, &(struct export_input){ .stream = &hosts->stream, .cluster = hosts->cluster });
    if (hosts)
        return dashboard_run(options, &(struct dashboard_input){ .feed = &hosts->feed, .cluster = hosts->cluster });
    struct live_host *live = options_open_live(options);
    if (export_is_wanted(options))
        return export_run(options, &(struct export_input){ .stream = live_host_stream(live) });
    return dashboard_run(options, &(struct dashboard_input){ .feed = live_host_feed(live), .live = live });
}

const struct command watch_command = {
    .summary = "The dashboard; plain tables, once, if the output is not a terminal",
    .usage_exit = EXIT_USAGE,
    .groups = { &collection_options, &export_options, &screen_options, &threshold_options, &hosts_options,
                &general_options },
    .run = run,
};
