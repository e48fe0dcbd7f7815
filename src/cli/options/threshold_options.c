/* The options that tune findings, for every command that has them. */
#include "analysis/analysis.h"
#include "analysis/thresholds.h"
#include "base/glob.h"
#include "base/text.h"
#include "cli/options/options.h"

#include <string.h>

static void set_threshold(struct options *options, const char *setting)
{
    const char *equals = strchr(setting, '=');
    char name[64], value[64], error[ERROR_SIZE];

    if (!equals)
        cli_refuse("--threshold needs NAME=VALUE, such as errors_per_hour=100, not '%s'", setting);
    FORMAT(name, "%.*s", (int)(equals - setting), setting);
    if (!thresholds_set(&options->thresholds, text_trim(name), text_trim(FORMAT(value, "%s", equals + 1)), error))
        cli_refuse("--threshold: %s", error);
    double stall = thresholds_get(options->thresholds, THRESHOLD_STALL);
    options->settings.stall_lowered_by = MAX(1 - stall / thresholds_get(NULL, THRESHOLD_STALL), 0);
}

static void take_threshold(struct options *options, const char *settings)
{
    char setting[256];

    /* Without a second name, a comma is part of a mistyped number. */
    if (strchr(settings, '=') == strrchr(settings, '='))
        set_threshold(options, settings);
    else
        while (item_next(&settings, ",", setting, sizeof(setting)))
            set_threshold(options, setting);
}

static void take_silence(struct options *options, const char *pattern)
{
    thresholds_silence(&options->thresholds, pattern);
}

static void take_ignore(struct options *options, const char *kinds)
{
    char error[ERROR_SIZE];

    if (!thresholds_ignore(&options->thresholds, kinds, error))
        cli_refuse("--ignore: %s", error);
}

static const struct option_spec specs[] = {
    { "threshold", 0, "NAME=VALUE", "Change when a finding is raised; may be repeated", .take = take_threshold },
    { "silence", 0, "NAME[/PORT]", "Lower findings about these devices, nodes or links to info; globs, with commas",
      .take = take_silence },
    { "ignore", 0, "KIND,...", "Lower findings of these kinds to info; may be repeated", .take = take_ignore },
};

static const char *without_findings(const struct options *options)
{
    table_set named = options->selection.tables;

    if (!named || options->adds_default_tables || named & ANALYSIS_TABLES || options->command->always_has_findings)
        return NULL;
    /* A table with a severity, such as episodes, is derived from findings. */
    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        if (named & TABLE_BIT(id) && table_field(tables[id], "severity"))
            return NULL;
    return "unless the tables include findings, or one that follows from them";
}

static const struct option_limit limits[] = { { .why_no_effect = without_findings } };
const struct option_group threshold_options = { "Findings", OPTIONS(specs), OPTION_LIMITS(limits) };
