/* Turns the command line into a command and its options. */
#include "base/text.h"
#include "cli/parser/usage_errors.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_LONG_CODE = 256 };

static bool command_takes(const struct command *command, const struct option_group *group)
{
    for (size_t i = 0; i < MAX_COMMAND_GROUPS; i++)
        if (command->groups[i] == group)
            return true;
    return false;
}

void options_each_group(command_list commands, void (*each)(const struct option_group *group, void *context),
                        void *context)
{
    for (const struct command *const *command = commands; *command; command++) {
        for (size_t i = 0; i < MAX_COMMAND_GROUPS && (*command)->groups[i]; i++) {
            bool seen = false;
            for (const struct command *const *earlier = commands; earlier < command; earlier++)
                seen |= command_takes(*earlier, (*command)->groups[i]);
            if (!seen)
                each((*command)->groups[i], context);
        }
    }
}

struct getopt_tables {
    LIST(struct option) longs;
    LIST(char) letters;
};

static void add_group(const struct option_group *group, void *context)
{
    struct getopt_tables *accepted = context;

    for (const struct option_spec *spec = group->specs; spec < group->specs + group->count; spec++) {
        int takes = !spec->argument ? no_argument : *spec->argument == '[' ? optional_argument : required_argument;
        bool known = false;
        LIST_EACH (option, accepted->longs)
            known |= strcmp(option->name, spec->name) == 0;
        if (known)
            continue;
        int code = spec->letter ? spec->letter : FIRST_LONG_CODE + (int)accepted->longs.count;
        *LIST_PUSH(accepted->longs) = (struct option){ spec->name, takes, NULL, code };
        if (spec->letter)
            *LIST_PUSH(accepted->letters) = spec->letter;
        if (spec->letter && takes)
            *LIST_PUSH(accepted->letters) = ':';
    }
}

static const char *name_of_code(const struct getopt_tables *accepted, int code)
{
    LIST_EACH (option, accepted->longs)
        if (option->name && option->val == code)
            return option->name;
    return NULL;
}

const struct option_spec *command_option(const struct command *command, const char *name,
                                         const struct option_group **group)
{
    for (size_t i = 0; i < MAX_COMMAND_GROUPS && command->groups[i]; i++) {
        const struct option_group *each = command->groups[i];
        for (const struct option_spec *spec = each->specs; spec < each->specs + each->count; spec++) {
            if (strcmp(spec->name, name) != 0)
                continue;
            if (group)
                *group = each;
            return spec;
        }
    }
    return NULL;
}

bool options_have(const struct options *options, const char *names)
{
    for (size_t i = options->configured; i < options->taken.count; i++)
        if (words_have(names, options->taken.items[i].name))
            return true;
    return false;
}

bool options_take(struct options *options, const char *name, const char *value)
{
    const struct option_spec *spec = command_option(options->command, name, NULL);

    if (spec) {
        if (spec->take)
            spec->take(options, value);
        if (spec->text)
            *spec->text = value;
        if (spec->flag)
            *spec->flag = true;
        *LIST_PUSH(options->taken) = (struct given_option){ spec->name, name_of(value) };
    }
    return spec;
}

static void choose_command(struct options *options, int count, char **words)
{
    options->command = options->commands[0];
    for (const struct command *const *command = options->commands + 1; count && *command; command++)
        if (strcmp((*command)->name, words[0]) == 0)
            options->command = *command;
    options->arguments = words + (options->command->name != NULL);
    options->argument_count = (size_t)count - (options->command->name != NULL);
    cli_set_usage_exit(options->command->usage_exit);
}

/* The command line overrides the configuration. */
static void take_options(struct options *options, const given_list *given)
{
    const char *config = NULL;
    bool names_devices = false;

    options->settings.interval_ns = SECOND;
    options->count = 1;
    LIST_EACH (option, *given) {
        config = strcmp(option->name, "config") == 0 ? option->value : config;
        names_devices |= strcmp(option->name, "device") == 0;
    }
    config_load(options, config);
    options->configured = options->taken.count;
    if (names_devices)
        options->settings.include.count = 0;
    LIST_EACH (option, *given) {
        refuse_option_as_value(options->commands, option);
        if (!options_take(options, option->name, option->value))
            refuse_foreign_option(options->commands, options->command, option->name);
    }
    if (!options->settings.timeout_ns)
        options->settings.timeout_ns = (options->fabric ? 120 : 30) * SECOND;
}

void options_parse(struct options *options, int argc, char **argv)
{
    struct getopt_tables accepted = { 0 };
    given_list given = { 0 };
    char mistake[ERROR_SIZE] = "";

    *LIST_PUSH(accepted.letters) = ':';
    options_each_group(options->commands, add_group, &accepted);
    (void)LIST_PUSH(accepted.longs);
    (void)LIST_PUSH(accepted.letters);
    describe_missing_dash(options->commands, mistake, argv + 1);
    /* Which options are allowed, and the status for a mistake, depend on a command that may come last. */
    for (int code; (code = getopt_long(argc, argv, accepted.letters.items, accepted.longs.items, NULL)) != -1;) {
        const char *name = name_of_code(&accepted, code == ':' || code == '?' ? optopt : code);
        if (code != ':' && code != '?')
            *LIST_PUSH(given) = (struct given_option){ name, optarg };
        else if (!*mistake && name)
            FORMAT(mistake, "--%s %s; see rdmatop --help", name, code == ':' ? "needs a value" : "takes no value");
        else if (!*mistake)
            describe_unknown_option(options->commands, mistake,
                                    optopt ? (char[]){ '-', (char)optopt, 0 } : argv[optind - 1]);
    }
    choose_command(options, argc - optind, argv + optind);
    if (*mistake)
        cli_refuse("%s", mistake);
    /* Help must work whatever the configuration holds. */
    LIST_EACH (option, given)
        if (words_have("help help-all version", option->name))
            options_take(options, option->name, NULL);
    if (!options->command->name && options->argument_count)
        refuse_unknown_command(options->commands, options->arguments[0], &given);
    take_options(options, &given);

    const struct command *command = options->command;
    if (options->argument_count < command->fewest_arguments || options->argument_count > command->most_arguments)
        cli_refuse("usage: rdmatop %s %s", command->name, command->arguments);
    if (options->output)
        refuse_to_overwrite_inputs(options);
    refuse_ineffective_options(options);
    free(given.items);
    free(accepted.longs.items);
    free(accepted.letters.items);
}
