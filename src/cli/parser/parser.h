/* Parsing the command line. Each command and option is declared once; help, manual and completions are generated. */
#pragma once

#include "backend/settings.h"
#include "export/table_selection.h"

enum { EXIT_USAGE = 2 };

struct given_option {
    const char *name, *value;
};
typedef LIST(struct given_option) given_list;

/* The first is the one with no name, and the list ends with NULL. */
typedef const struct command *const *command_list;

struct options {
    command_list commands;
    const struct command *command;
    char **arguments; /* the command's own */
    size_t argument_count;
    given_list taken;  /* every option so far, the configuration's first; values are cleaned */
    size_t configured; /* how many of those came from the configuration */

    struct settings settings;
    struct thresholds *thresholds; /* for findings; NULL for the defaults */
    bool interval_given;
    uint64_t screen_interval_ns; /* from the configuration, which must not change what scripts get */
    bool fabric;
    const char *demo;     /* the simulator's spec, or NULL for this host */
    const char *capture;  /* the file of --from-capture, or NULL */
    const char *only_job; /* the job whose QPs are read, for job_is_named; NULL for all */
    char *name_map_text;  /* what `settings.node_names` was read from, or NULL */

    const struct export_format *format; /* NULL unless one was asked for */
    struct selection selection;         /* no tables unless --tables named them */
    const char *output;
    uint64_t count;
    bool count_given;
    bool adds_default_tables; /* --tables has the word default */
};

struct option_spec {
    const char *name;
    char letter;
    const char *argument; /* its placeholder; in [brackets] if it may be left out; NULL for none */
    const char *help;
    /* What the option does: it calls a function, stores its value, or sets a flag. */
    void (*take)(struct options *options, const char *value);
    const char **text;
    bool *flag;
};

/*
 * Says when options would have no effect, so that the command line can be refused. Settings from the configuration are
 * not refused, since they are meant for every command.
 */
struct option_limit {
    const char *only, *except; /* names, one space apart; without `only` it covers the group, and any new option */
    /* NULL if they have an effect. Otherwise the end of the sentence "--NAME does nothing ...". */
    const char *(*why_no_effect)(const struct options *options);
};

struct option_group {
    const char *title;
    const struct option_spec *specs;
    size_t count;
    const struct option_limit *limits;
    size_t limit_count;
};
#define OPTIONS(array) .specs = (array), .count = ARRAY_LEN(array)
#define OPTION_LIMITS(array) .limits = (array), .limit_count = ARRAY_LEN(array)

enum { MAX_COMMAND_GROUPS = 8 };
#define EXAMPLE(line) "  rdmatop " line "\n"

struct command {
    const char *name;                /* NULL for the dashboard and plain exports */
    const char *arguments, *summary; /* the summary fits in 54 columns */
    const char *examples;            /* lines made with EXAMPLE */
    const char *exit_statuses;       /* NULL if there is only success and failure */
    size_t fewest_arguments, most_arguments;
    int usage_exit;
    bool status_is_answer; /* status 1 is a result, so failures exit with `usage_exit` */
    bool ignores_processes, always_has_findings, matches_devices_itself;
    const struct option_group *groups[MAX_COMMAND_GROUPS]; /* the options that it takes */
    int (*run)(struct options *options);
};

extern const struct option_group general_options;

/* Exits on a mistake, and for --help and --version. */
void options_parse(struct options *options, int argc, char **argv);
/* Calls `each` once for every group that any command takes. */
void options_each_group(command_list commands, void (*each)(const struct option_group *group, void *context),
                        void *context);
/* The option of that name, or NULL; and its group, unless that pointer is NULL. */
const struct option_spec *command_option(const struct command *command, const char *name,
                                         const struct option_group **group);
/* Whether the command line itself has any of these options, whose names are one space apart. */
bool options_have(const struct options *options, const char *names);
/* Applies an option as if it were on the command line. Returns false if the command has no such option. */
bool options_take(struct options *options, const char *name, const char *value);
/* Reads that file, or else the system's and then the user's. Exits on a mistake. */
void config_load(struct options *options, const char *only_path);
void refuse_to_overwrite_inputs(const struct options *options);
/* The same for any output, and only the files that options name. */
void refuse_to_overwrite_option_files(const struct options *options, const char *output);

/* One line on standard error. Outside text in it is made safe. */
PRINTF_LIKE(1) void cli_warn(const char *format, ...);
/* Names the line of a file that the next messages are about; NULL for none. */
void cli_set_location(const char *file_and_line);
void cli_set_usage_exit(int status);
/* The same as cli_warn, and exits with the command's status for a usage error, or with the one given. */
PRINTF_LIKE(1) _Noreturn void cli_refuse(const char *format, ...);
PRINTF_LIKE(2) _Noreturn void cli_fail(int status, const char *format, ...);
/* Flushes and ends the process without waiting for threads, one of which may be stuck in a driver. */
_Noreturn void cli_exit(int status);

/* These exit with a usage error if the value is malformed or out of range. */
uint64_t option_number(const char *option, const char *value, uint64_t least, uint64_t most);
uint64_t option_seconds(const char *option, const char *value, double least, double most);
/* Only its form is checked, since what it means depends on the file. */
const char *option_time(const char *option, const char *value);
enum table_id option_table(const char *option, const char *value);
/* Names and globs. The word default adds no table, and sets `*has_default`. */
table_set option_tables(const char *option, const char *list, bool *has_default);
