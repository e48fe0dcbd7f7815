/* --help, --help-all and --version. */
#include "base/text.h"
#include "cli/parser/parser.h"
#include "sim/sim.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { USAGE_WIDTH = 26, NARROWEST = 80, WIDEST = 120 };

/* Prints words one space apart from column `indent` on, and wraps them to the terminal. Returns the next column. */
static int print_wrapped(const char *text, int indent, int column)
{
    struct winsize terminal = { .ws_col = WIDEST };

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
    for (int length; (length = (int)strcspn(text, " ")); text += length + strspn(text + length, " ")) {
        if (column >= indent && column + 1 + length > CLAMP(terminal.ws_col, NARROWEST, WIDEST)) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", MAX(indent - column, 1), "", length, text);
    }
    return column;
}

static void print_entry(const char *usage, const char *help)
{
    print_wrapped(help, USAGE_WIDTH, printf("  %s ", usage));
    putchar('\n');
}

static void print_option(const struct option_spec *spec)
{
    const char *argument = spec->argument ? spec->argument : "";
    char letter[8], usage[64];

    FORMAT(usage, "%s--%s%s%s", spec->letter ? FORMAT(letter, "-%c, ", spec->letter) : "", spec->name,
           *argument && *argument != '[' ? " " : "", argument);
    print_entry(usage, spec->help);
}

static void print_group(const struct option_group *group, void *context)
{
    printf("\n%s:\n", group->title);
    for (size_t i = 0; i < group->count; i++)
        print_option(&group->specs[i]);
}

static void print_commands(command_list commands)
{
    char usage[64];

    puts(
        "rdmatop: a read-only dashboard for InfiniBand, RoCE, EFA and Omni-Path\n\nUsage: rdmatop [COMMAND] [OPTIONS]");
    for (; *commands; commands++)
        print_entry((*commands)->name ? FORMAT(usage, "%s %s", (*commands)->name, (*commands)->arguments) : "(none)",
                    (*commands)->summary);
}

static void print_tables(void)
{
    int column = 0;

    puts("\nTables:");
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (!(tables[table]->flags & TABLE_INTERNAL))
            column = print_wrapped(tables[table]->name, 2, column);
    puts("\n");
}

static void print_overview(command_list commands)
{
    static const char *const common[] = { "demo", "fabric", "hosts", "device", "json", "tables", "filter" };

    print_commands(commands);
    puts("\nCommon options:");
    for (size_t i = 0; i < ARRAY_LEN(common); i++)
        print_option(command_option(commands[0], common[i], NULL));
    printf("\nExamples:\n%s", commands[0]->examples);
    print_tables();
    int column = printf("Demo scenarios:");
    for (const struct sim_scenario *scenario = sim_scenarios; scenario->name; scenario++)
        column = print_wrapped(scenario->name, 2, column);
    puts("\n\nrdmatop COMMAND --help explains a command, and --help-all lists every option.");
}

static void take_help(struct options *options, const char *value)
{
    const struct command *command = options->command;

    if (!command->name) {
        print_overview(options->commands);
        cli_exit(0);
    }
    printf("Usage: rdmatop %s [OPTIONS] %s\n%s.\n\nExamples:\n%s", command->name, command->arguments, command->summary,
           command->examples);
    if (command->exit_statuses)
        printf("\nExit status: %s.\n", command->exit_statuses);
    for (size_t i = 0; i < MAX_COMMAND_GROUPS && command->groups[i]; i++)
        if (command->groups[i] != &general_options)
            print_group(command->groups[i], NULL);
    cli_exit(0);
}

static void take_help_all(struct options *options, const char *value)
{
    print_commands(options->commands);
    options_each_group(options->commands, print_group, NULL);
    print_tables();
    puts("Demo scenarios:");
    for (const struct sim_scenario *scenario = sim_scenarios; scenario->name; scenario++)
        print_entry(scenario->name, scenario->summary);
    cli_exit(0);
}

static void take_version(struct options *options, const char *value)
{
    puts("rdmatop " RDMATOP_VERSION);
    cli_exit(0);
}

static const struct option_spec specs[] = {
    { "config", 0, "FILE", "Read this in place of the usual rdmatop.ini files", .take = NULL /* it is read first */ },
    { "help", 'h', NULL, "Show an overview, or the help of one command", .take = take_help },
    { "help-all", 0, NULL, "List every option, table and demo scenario", .take = take_help_all },
    { "version", 'V', NULL, "Show the version", .take = take_version },
};
const struct option_group general_options = { "General", OPTIONS(specs) };
