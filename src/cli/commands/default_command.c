/* rdmatop with no command. */
#include "cli/options/answer_output.h"
#include "cli/options/share.h"

static int run(struct options *options)
{
    struct feed *feed = hosts_open(options);

    if (!feed)
        feed = options_open_live(options);
    return export_is_wanted(options) ? export_run(options, feed) : dashboard_run(options, feed);
}

const struct command watch_command = {
    .summary = "The dashboard; plain tables, once, if the output is not a terminal",
    .usage_exit = EXIT_USAGE,
    .groups = { &collection_options, &export_options, &screen_options, &threshold_options, &hosts_options,
                &general_options },
    .run = run,
};
