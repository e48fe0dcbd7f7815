#include "cli/parser/usage_errors.h"

#include "base/text.h"
#include "model/typo_suggestions.h"
#include "sim/sim.h"

#include <string.h>
#include <unistd.h>

#define SEE_HELP "; see rdmatop --help"

/* The option of that name in any command, or NULL. */
static const struct option_spec *option_named(command_list commands, const char *name, size_t length)
{
    const struct option_spec *spec = NULL;
    char copy[64];

    for (const struct command *const *command = commands; *command && !spec; command++)
        spec = command_option(*command, FORMAT(copy, "%.*s", (int)length, name), NULL);
    return spec;
}

struct option_search {
    struct typo nearest;
    char starting[TYPO_TEXT_SIZE]; /* the options that the word is the start of */
    size_t starting_count;
};

static void offer_group(const struct option_group *group, void *context)
{
    struct option_search *search = context;
    char option[64];

    for (const struct option_spec *spec = group->specs; spec < group->specs + group->count; spec++) {
        size_t used = strlen(search->starting);
        typo_offer(&search->nearest, spec->name);
        if (text_starts(spec->name, search->nearest.typed) &&
            !words_have(search->starting, FORMAT(option, "--%s", spec->name))) {
            format_into(search->starting + used, sizeof(search->starting) - used, " %s", option);
            search->starting_count++;
        }
    }
}

void describe_unknown_option(command_list commands, char mistake[ERROR_SIZE], const char *word)
{
    const char *start = word + strspn(word, "-");
    char name[64];
    struct option_search search = { .nearest.typed = FORMAT(name, "%.*s", (int)strcspn(start, "="), start) };

    for (const struct command *const *command = commands + 1; *command; command++) {
        if (strcmp((*command)->name, name) == 0) {
            format_into(mistake, ERROR_SIZE, "unknown option '%s'; did you mean the command '%s'?", word, name);
            return;
        }
    }
    if (*name)
        options_each_group(commands, offer_group, &search);
    if (search.starting_count > 1)
        format_into(mistake, ERROR_SIZE, "unknown option '%s'; choose from%s", word, search.starting);
    else if (*search.nearest.nearest)
        format_into(mistake, ERROR_SIZE, "unknown option '%s'; did you mean '--%s'?", word, search.nearest.nearest);
    else
        format_into(mistake, ERROR_SIZE, "unknown option '%s'" SEE_HELP, word);
}

/* An abbreviated option is assumed to take a value. */
static bool wants_next_word(command_list commands, const char *word)
{
    if (!text_starts(word, "--") || strchr(word, '='))
        return false;
    const struct option_spec *spec = option_named(commands, word + 2, strlen(word + 2));
    return !spec || (spec->argument && *spec->argument != '[');
}

void describe_missing_dash(command_list commands, char mistake[ERROR_SIZE], char **words)
{
    for (; *words && strcmp(*words, "--") != 0 && !*mistake; words++) {
        if (**words == '-' && option_named(commands, *words + 1, strcspn(*words + 1, "=")))
            format_into(mistake, ERROR_SIZE, "unknown option '%s'; did you mean '-%s'?", *words, *words);
        /* In `--sort -device` it is a value. */
        words += wants_next_word(commands, *words) && words[1];
    }
}

static bool is_given(const given_list *given, const char *names)
{
    LIST_EACH (option, *given)
        if (words_have(names, option->name))
            return true;
    return false;
}

static bool is_scenario(const char *word)
{
    for (const struct sim_scenario *scenario = sim_scenarios; scenario->name; scenario++)
        if (strlen(scenario->name) == strcspn(word, ",") && text_starts(word, scenario->name))
            return true;
    return false;
}

void refuse_unknown_command(command_list commands, const char *word, const given_list *given)
{
    struct typo guess = { .typed = word };
    /* Word processors turn two hyphens into a dash. */
    const char *name = word + (text_starts(word, "–") || text_starts(word, "—") ? strlen("–") : 0);
    const char *advice = SEE_HELP;
    char text[ERROR_SIZE];

    for (const struct command *const *command = commands + 1; *command; command++)
        typo_offer(&guess, (*command)->name);
    if (is_given(given, "demo") && (is_scenario(word) || strchr(word, '=')) && !is_given(given, "filter tables"))
        advice = FORMAT(text, "; a scenario goes after an equals sign: --demo=%s", word);
    else if (table_as_typed(&(struct typo){ .typed = word }) != TABLE_COUNT)
        advice = FORMAT(text, "; tables go in one list, as in --tables %s", word);
    else if (option_named(commands, name, strcspn(name, "=")))
        advice = FORMAT(text, "; did you mean '--%s'?", name);
    else if (*guess.nearest)
        advice = typo_hint(&guess, "");
    else if (is_given(given, "filter"))
        advice = "; put quotes around a filter of several words";
    else if (is_given(given, "device exclude tables hosts silence ignore"))
        advice = "; a list has commas and no spaces, and a glob needs quotes";
    else if (access(word, R_OK) == 0)
        advice = FORMAT(text, "; to open that file, use rdmatop replay %s", word);
    cli_refuse("unknown command '%s'%s", word, advice);
}

static const char *title_of(const struct command *command)
{
    return command->name ? command->name : "the dashboard or exports";
}

void refuse_foreign_option(command_list commands, const struct command *command, const char *name)
{
    char takers[200] = "";

    for (const struct command *const *other = commands; *other; other++) {
        size_t used = strlen(takers);
        if (command_option(*other, name, NULL))
            format_into(takers + used, sizeof(takers) - used, "%s%s", used ? ", " : "", title_of(*other));
    }
    cli_refuse("--%s does not apply to %s; it is for %s", name, title_of(command), takers);
}

void refuse_option_as_value(command_list commands, const struct given_option *option)
{
    const char *value = option->value;

    if (value && text_starts(value, "--") && option_named(commands, value + 2, strcspn(value + 2, "=")))
        cli_refuse("--%s needs a value before %s", option->name, value);
}

void refuse_ineffective_options(const struct options *options)
{
    for (size_t i = options->configured; i < options->taken.count; i++) {
        const char *name = options->taken.items[i].name;
        const struct option_group *group = NULL;
        command_option(options->command, name, &group);
        for (size_t at = 0; group && at < group->limit_count; at++) {
            const struct option_limit *limit = &group->limits[at];
            bool covered = limit->only ? words_have(limit->only, name) : !words_have(limit->except, name);
            const char *when = covered ? limit->why_no_effect(options) : NULL;
            if (when)
                cli_refuse("--%s does nothing %s", name, when);
        }
    }
}
