/* --help and --version. */
#include "cli/parser/parser.h"
#include "sim/sim.h"

#include <stdio.h>

static void print_group(const struct option_group *group, void *context)
{
    char letter[8], usage[64];

    printf("\n%s:\n", group->title);
    for (const struct option_spec *spec = group->specs; spec < group->specs + group->count; spec++) {
        const char *argument = spec->argument ? spec->argument : "";
        FORMAT(usage, "%s--%s%s%s", spec->letter ? FORMAT(letter, "-%c, ", spec->letter) : "", spec->name,
               *argument && *argument != '[' ? " " : "", argument);
        printf("  %-24s %s\n", usage, spec->help);
    }
}

static void help_print(command_list commands)
{
    char usage[64];

    puts(
        "rdmatop: a read-only dashboard for InfiniBand, RoCE, EFA and Omni-Path\n\nUsage: rdmatop [OPTIONS] [COMMAND]");
    for (const struct command *const *command = commands; *command; command++)
        printf("  %-24s %s\n",
               (*command)->name ? FORMAT(usage, "%s %s", (*command)->name, (*command)->arguments) : "(none)",
               (*command)->summary);
    options_each_group(commands, print_group, NULL);
    fputs("\nTables:", stdout);
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (!(tables[table]->flags & TABLE_INTERNAL))
            printf("%s%s", table % 7 ? " " : "\n  ", tables[table]->name);
    puts("\n\nDemo scenarios:");
    for (const struct sim_scenario *scenario = sim_scenarios; scenario->name; scenario++)
        printf("  %-6s %s\n", scenario->name, scenario->summary);
}

static void take_help(struct options *options, const char *value)
{
    help_print(options->commands);
    cli_exit(0);
}

static void take_version(struct options *options, const char *value)
{
    puts("rdmatop " RDMATOP_VERSION);
    cli_exit(0);
}

static const struct option_spec specs[] = {
    { "config", 0, "FILE", "Read this in place of the usual rdmatop.ini files",
      .take = NULL /* read before any other option */ },
    { "help", 'h', NULL, "Show this help", .take = take_help },
    { "version", 'V', NULL, "Show the version", .take = take_version },
};
const struct option_group general_options = { "General", OPTIONS(specs) };
