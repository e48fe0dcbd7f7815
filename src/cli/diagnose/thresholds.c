/* The options that tune findings, for every command that has them. */
#include "analysis/thresholds.h"
#include "cli/diagnose/diagnose.h"

#include <string.h>

static void take_threshold(struct options *options, const char *setting)
{
    const char *equals = strchr(setting, '=');
    char name[64], error[ERROR_SIZE];

    if (!equals)
        cli_refuse("--threshold needs NAME=VALUE, such as errors_per_hour=100, not '%s'", setting);
    FORMAT(name, "%.*s", (int)(equals - setting), setting);
    if (!thresholds_set(&options->settings.thresholds, name, equals + 1, error))
        cli_refuse("--threshold: %s", error);
}

static void take_silence(struct options *options, const char *pattern)
{
    thresholds_silence(&options->settings.thresholds, pattern);
}

static void take_ignore(struct options *options, const char *kinds)
{
    char error[ERROR_SIZE];

    if (!thresholds_ignore(&options->settings.thresholds, kinds, error))
        cli_refuse("--ignore: %s", error);
}

static const struct option_spec specs[] = {
    { "threshold", 0, "NAME=VALUE", "Change when a finding is raised; may be repeated", take_threshold },
    { "silence", 0, "NAME[/PORT]", "Findings about this device, node or link only inform; may be repeated",
      take_silence },
    { "ignore", 0, "KIND,...", "Findings of these kinds only inform; may be repeated", take_ignore },
};
const struct option_group threshold_options = OPTION_GROUP("Findings", specs);
