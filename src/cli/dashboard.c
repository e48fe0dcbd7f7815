#include "cli/cli.h"
const struct option_group screen_options = { "Screen", NULL, 0 };
int dashboard_run(struct options *options, struct feed *feed)
{
    cli_refuse("the dashboard is not built yet; use --json");
}
