/* The manual page and the shell completions. */
#include "base/text.h"
#include "cli/commands/commands.h"
#include "docgen/docgen.h"
#include "sim/sim.h"

#include <stdio.h>
#include <string.h>

/* Prints text with a backslash before each of `special`. */
static void print_escaped(const char *text, const char *special)
{
    for (; *text; text++)
        printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
}

static void print_roff_group(const struct option_group *group, void *context)
{
    printf(".SS %s\n", group->title);
    for (const struct option_spec *spec = group->specs; spec < group->specs + group->count; spec++) {
        fputs(".TP\n\\fB", stdout);
        if (spec->letter)
            printf("\\-%c\\fR, \\fB", spec->letter);
        fputs("\\-\\-", stdout);
        print_escaped(spec->name, "-");
        printf("\\fR%s\\fI%s\\fR\n\\&", spec->argument && *spec->argument != '[' ? " " : "",
               spec->argument ? spec->argument : "");
        print_escaped(spec->help, "-\\");
        puts(".");
    }
}

void print_manual(void)
{
    char line[256];

    printf(".TH RDMATOP 1 \"\" \"rdmatop %s\" \"User Commands\"\n", RDMATOP_VERSION);
    while (fgets(line, sizeof(line), stdin)) {
        if (strcmp(line, "@OPTIONS@\n") == 0) {
            options_each_group(commands, print_roff_group, NULL);
        } else if (strcmp(line, "@COMMANDS@\n") == 0) {
            for (size_t i = 1; commands[i]; i++)
                printf(".TP\n\\fB%s\\fR \\fI%s\\fR\n%s.\n", commands[i]->name, commands[i]->arguments,
                       commands[i]->summary);
        } else if (strcmp(line, "@TABLES@\n") == 0) {
            for (enum table_id id = 0; id < TABLE_COUNT; id++)
                if (!(tables[id]->flags & TABLE_INTERNAL))
                    printf(".TP\n.B %s\n%s.\n", tables[id]->name, tables[id]->help);
        } else {
            fputs(line, stdout);
        }
    }
}

enum completion { COMPLETES_NOTHING, COMPLETES_FILES, COMPLETES_WORDS };

/* Lists the values to offer for an option. `open` is how this shell starts a command substitution. */
static enum completion completion_of(const struct option_spec *spec, char words[1024], const char *open)
{
    *words = '\0';
    for (enum table_id id = 0; words_have("tables csv", spec->name) && id < TABLE_COUNT; id++)
        if (!(tables[id]->flags & TABLE_INTERNAL))
            format_into(words + strlen(words), 1024 - strlen(words), "%s ", tables[id]->name);
    for (const struct sim_scenario *each = sim_scenarios; words_have("demo", spec->name) && each->name; each++)
        format_into(words + strlen(words), 1024 - strlen(words), "%s ", each->name);
    if (words_have("theme", spec->name))
        format_into(words, 1024, "%s", THEME_NAMES);
    if (words_have("device exclude Ca", spec->name))
        format_into(words, 1024, "%sls /sys/class/infiniband 2>/dev/null)", open);
    return *words                                            ? COMPLETES_WORDS
           : words_have("FILE DIR SNAPSHOT", spec->argument) ? COMPLETES_FILES
                                                             : COMPLETES_NOTHING;
}

/* Several commands may have an option of one name, which a shell must offer once. */
struct spec_search {
    const char *name;
    const struct option_spec *first;
};

static void find_first_spec(const struct option_group *group, void *context)
{
    struct spec_search *search = context;

    for (size_t i = 0; !search->first && i < group->count; i++)
        if (strcmp(group->specs[i].name, search->name) == 0)
            search->first = &group->specs[i];
}

static bool is_repeat(const struct option_spec *spec)
{
    struct spec_search search = { .name = spec->name };

    options_each_group(commands, find_first_spec, &search);
    return search.first != spec;
}

static void print_bash_cases(const struct option_group *group, void *context)
{
    char words[1024];

    for (const struct option_spec *spec = group->specs; spec < group->specs + group->count; spec++) {
        enum completion completion = completion_of(spec, words, "$(");
        if (!spec->argument || is_repeat(spec))
            continue;
        printf("    --%s%s", spec->name, *spec->argument == '[' ? "=" : "");
        if (spec->letter)
            printf(" | -%c", spec->letter);
        printf(") words=\"%s\"%s ;;\n", words, completion == COMPLETES_FILES ? " files=1" : "");
    }
}

static void print_bash_names(const struct option_group *group, void *context)
{
    for (size_t i = 0; i < group->count; i++)
        if (!is_repeat(&group->specs[i]))
            printf(" --%s", group->specs[i].name);
}

void print_bash(void)
{
    puts("# shellcheck shell=bash\n_rdmatop() {\n"
         "  local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} words='' files=''\n"
         "  [[ $word == = ]] && word='' option+='='\n"
         "  [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}=\n"
         "  [[ $option == --demo= ]] || option=${option%=}\n"
         "  case $option in");
    options_each_group(commands, print_bash_cases, NULL);
    fputs("    *) files=1 words='", stdout);
    for (size_t i = 1; commands[i]; i++)
        printf(" %s", commands[i]->name);
    options_each_group(commands, print_bash_names, NULL);
    puts("' ;;\n  esac\n"
         "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
         "  [[ -z $files ]] || compopt -o default 2>/dev/null\n"
         "}\ncomplete -F _rdmatop rdmatop");
}

static void print_zsh_group(const struct option_group *group, void *context)
{
    char words[1024];

    for (const struct option_spec *spec = group->specs; spec < group->specs + group->count; spec++) {
        enum completion completion = completion_of(spec, words, "$(");
        bool optional = spec->argument && *spec->argument == '[';
        if (is_repeat(spec))
            continue;
        if (spec->letter)
            printf("  '*'{-%c,--%s%s}\"[", spec->letter, spec->name, spec->argument ? "=" : "");
        else
            printf("  \"*--%s%s[", spec->name, optional ? "=-" : spec->argument ? "=" : "");
        print_escaped(spec->help, "[]\"$`");
        printf("]%s", optional ? "::value:" : spec->argument ? ":value:" : "");
        if (completion == COMPLETES_WORDS)
            printf("(%s)", words);
        puts(completion == COMPLETES_FILES ? "_files\" \\" : "\" \\");
    }
}

void print_zsh(void)
{
    puts("#compdef rdmatop\n_arguments -s \\");
    options_each_group(commands, print_zsh_group, NULL);
    fputs("  '1::command:(", stdout);
    for (size_t i = 1; commands[i]; i++)
        printf("%s ", commands[i]->name);
    puts(")' '*:file:_files'");
}

static void print_fish_group(const struct option_group *group, void *context)
{
    char words[1024];

    for (const struct option_spec *spec = group->specs; spec < group->specs + group->count; spec++) {
        enum completion completion = completion_of(spec, words, "(");
        if (is_repeat(spec))
            continue;
        printf("complete -c rdmatop -l %s", spec->name);
        if (spec->letter)
            printf(" -s %c", spec->letter);
        if (spec->argument)
            printf(" %s -a '%s'", *spec->argument == '[' ? "-f" : completion == COMPLETES_FILES ? "-r" : "-x", words);
        fputs(" -d '", stdout);
        print_escaped(spec->help, "'\\");
        puts("'");
    }
}

void print_fish(void)
{
    for (size_t i = 1; commands[i]; i++) {
        printf("complete -c rdmatop -n __fish_use_subcommand -f -a %s -d '", commands[i]->name);
        print_escaped(commands[i]->summary, "'\\");
        puts("'");
    }
    options_each_group(commands, print_fish_group, NULL);
}
