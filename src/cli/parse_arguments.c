/* Turning arguments into options, and saying what is wrong with them. */
#include "base/glob.h"
#include "base/text.h"
#include "base/time_parse.h"
#include "cli/cli.h"
#include "cli/usage_errors.h"
#include "model/typo_suggestions.h"
#include "model/units.h"
#include "recording/rotation.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_LONG_CODE = 256 };

static int usage_exit = EXIT_USAGE;
static const char *place;

void cli_set_place(const char *file_and_line)
{
    place = file_and_line;
}

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list values)
{
    char raw[1024], clean[2048];

    size_t used = strlen(FORMAT(raw, "%.500s%s", place ? place : "", place ? ": " : ""));
    vformat_into(raw + used, sizeof(raw) - used, format, values);
    fprintf(stderr, "rdmatop: %s\n", text_clean(clean, sizeof(clean), raw, sizeof(raw)));
}

#define SAY(format) \
    va_list values; \
    va_start(values, format); \
    say(format, values); \
    va_end(values)

void cli_warn(const char *format, ...)
{
    SAY(format);
}

void cli_refuse(const char *format, ...)
{
    SAY(format);
    cli_exit(usage_exit);
}

void cli_fail(int status, const char *format, ...)
{
    SAY(format);
    cli_exit(status);
}

void cli_exit(int status)
{
    bool lost = (fflush(stdout) || ferror(stdout)) && !status;

    if (lost)
        cli_warn("cannot write to standard output");
    _exit(lost ? EXIT_FAILURE : status);
}

uint64_t option_number(const char *option, const char *value, uint64_t least, uint64_t most)
{
    uint64_t number;

    if (!text_to_number(value, &number) || number < least || number > most)
        cli_refuse("%s needs a whole number from %ju to %ju, not '%s'", option, (uintmax_t)least, (uintmax_t)most,
                   value);
    return number;
}

const char *option_time(const char *option, const char *value)
{
    if (!time_parse_within(value, time_wall_ns(), time_wall_ns(), &(uint64_t){ 0 }))
        cli_refuse("%s: '%s' is not a time such as " TIME_EXAMPLES, option, value);
    return value;
}

uint64_t option_seconds(const char *option, const char *value, double least, double most)
{
    struct value parsed = value_parse(value, UNIT_SECONDS);
    double seconds = value_number(parsed);

    if (!parsed.type || seconds < least || seconds > most)
        cli_refuse("%s needs seconds from %g to %g, not '%s'", option, least, most, value);
    return (uint64_t)(seconds * (double)SECOND + 0.5);
}

enum table_id option_table(const char *option, const char *value)
{
    struct typo guess = { .typed = value };
    enum table_id table = table_as_typed(&guess);

    if (table == TABLE_COUNT)
        cli_refuse("%s: there is no table '%s'%s", option, value,
                   strpbrk(value, ",*?") ? "; name one table here" : typo_hint(&guess, "; rdmatop --help lists them"));
    return table;
}

static table_set tables_matching(const char *option, const char *glob)
{
    table_set found = 0;

    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        if (!(tables[id]->flags & TABLE_INTERNAL) && glob_matches(glob, tables[id]->name, 0))
            found |= TABLE_BIT(id);
    if (!found)
        cli_refuse("%s: no table matches '%s'; rdmatop --help lists them", option, glob);
    return found;
}

table_set option_tables(const char *option, const char *list)
{
    table_set found = 0;
    char name[64];

    item_next(&list, ", ", name, sizeof(name));
    do
        found |= is_glob(name) ? tables_matching(option, name) : TABLE_BIT(option_table(option, name));
    while (item_next(&list, ", ", name, sizeof(name)));
    return found;
}

static bool command_takes(const struct command *command, const struct option_group *group)
{
    for (size_t i = 0; i < MAX_COMMAND_GROUPS; i++)
        if (command->groups[i] == group)
            return true;
    return false;
}

void options_each_group(void (*each)(const struct option_group *group, void *context), void *context)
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

struct grammar {
    LIST(struct option) longs;
    LIST(char) letters;
};

static void add_group(const struct option_group *group, void *context)
{
    struct grammar *grammar = context;

    for (const struct option_spec *spec = group->specs; spec < group->specs + group->count; spec++) {
        int takes = !spec->argument ? no_argument : *spec->argument == '[' ? optional_argument : required_argument;
        bool known = false;
        LIST_EACH (option, grammar->longs)
            known |= strcmp(option->name, spec->name) == 0;
        if (known)
            continue;
        int code = spec->letter ? spec->letter : FIRST_LONG_CODE + (int)grammar->longs.count;
        *LIST_PUSH(grammar->longs) = (struct option){ spec->name, takes, NULL, code };
        if (spec->letter)
            *LIST_PUSH(grammar->letters) = spec->letter;
        if (spec->letter && takes)
            *LIST_PUSH(grammar->letters) = ':';
    }
}

static const char *name_of_code(const struct grammar *grammar, int code)
{
    LIST_EACH (option, grammar->longs)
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
        spec->take(options, value);
        *LIST_PUSH(options->taken) = (struct given){ spec->name, name_of(value) };
    }
    return spec;
}

static void choose_command(struct options *options, int count, char **words)
{
    options->command = commands[0];
    for (const struct command *const *command = commands + 1; count && *command; command++)
        if (strcmp((*command)->name, words[0]) == 0)
            options->command = *command;
    options->arguments = words + (options->command->name != NULL);
    options->argument_count = (size_t)count - (options->command->name != NULL);
    usage_exit = options->command->usage_exit;
}

/* The command line overrides the configuration. */
static void take_options(struct options *options, const given_list *given)
{
    const char *config = NULL, *command = options->command->name;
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
        refuse_option_as_value(option);
        if (!options_take(options, option->name, option->value))
            refuse_foreign_option(options->command, option->name);
    }
    if (options->screen_interval_ns && !options->interval_given && !command && !export_is_wanted(options))
        options->settings.interval_ns = options->screen_interval_ns;
    if (!options->settings.timeout_ns)
        options->settings.timeout_ns = (options->fabric ? 120 : 30) * SECOND;
}

static void refuse_to_replace(const char *output, const char *input)
{
    struct stat written, read;
    bool is_there = (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &read) : stat(input, &read)) == 0;

    if (strcmp(output, "-") == 0)
        return;
    if (stat(output, &written) == 0
            ? S_ISREG(written.st_mode) && is_there && read.st_dev == written.st_dev && read.st_ino == written.st_ino
            : strcmp(output, input) == 0)
        cli_refuse("--output %s would replace a file that this command reads", output);
}

/* --from and --until may lead into these. A rotation leaves at most one number free. */
static void protect_rotated_files(const char *output, const char *input)
{
    char path[PATH_MAX];
    numbered_path name;

    if (!realpath(input, path))
        return;
    for (unsigned number = 1, free_numbers = 0; free_numbers < 2; number++) {
        enum file_kind kind = file_kind_of(rotation_name(name, path, number));
        free_numbers = kind == FILE_MISSING ? free_numbers + 1 : 0;
        if (kind == FILE_RECORDING)
            refuse_to_replace(output, name);
    }
}

static void protect_inputs(const struct options *options)
{
    for (size_t i = 0; i < options->argument_count; i++) {
        refuse_to_replace(options->output, options->arguments[i]);
        protect_rotated_files(options->output, options->arguments[i]);
    }
    LIST_EACH (option, options->taken) {
        if (option->value && words_have("expect state config node-name-map", option->name))
            refuse_to_replace(options->output, option->value);
        if (option->value && *option->value == '@' && words_have("hosts", option->name))
            refuse_to_replace(options->output, option->value + 1);
    }
}

void options_parse(struct options *options, int argc, char **argv)
{
    struct grammar grammar = { 0 };
    given_list given = { 0 };
    char mistake[ERROR_SIZE] = "";

    *LIST_PUSH(grammar.letters) = ':';
    options_each_group(add_group, &grammar);
    (void)LIST_PUSH(grammar.longs);
    (void)LIST_PUSH(grammar.letters);
    describe_missing_dash(mistake, argv + 1);
    /* Which options are allowed, and the status for a mistake, depend on a command that may come last. */
    for (int code; (code = getopt_long(argc, argv, grammar.letters.items, grammar.longs.items, NULL)) != -1;) {
        const char *name = name_of_code(&grammar, code == ':' || code == '?' ? optopt : code);
        if (code != ':' && code != '?')
            *LIST_PUSH(given) = (struct given){ name, optarg };
        else if (!*mistake && name)
            FORMAT(mistake, "--%s %s; see rdmatop --help", name, code == ':' ? "needs a value" : "takes no value");
        else if (!*mistake)
            describe_unknown_option(mistake, optopt ? (char[]){ '-', (char)optopt, 0 } : argv[optind - 1]);
    }
    choose_command(options, argc - optind, argv + optind);
    if (*mistake)
        cli_refuse("%s", mistake);
    /* Help must work whatever the configuration holds. */
    LIST_EACH (option, given)
        if (words_have("help version", option->name))
            options_take(options, option->name, NULL);
    if (!options->command->name && options->argument_count)
        refuse_unknown_command(options->arguments[0], &given);
    take_options(options, &given);

    const struct command *command = options->command;
    if (options->argument_count < command->fewest_arguments || options->argument_count > command->most_arguments)
        cli_refuse("usage: rdmatop %s %s", command->name, command->arguments);
    if (options->output)
        protect_inputs(options);
    refuse_idle_options(options);
    free(given.items);
    free(grammar.longs.items);
    free(grammar.letters.items);
}
