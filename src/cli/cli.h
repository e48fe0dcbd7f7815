/* The command line. Each command and each option is declared once; help, manual and completions follow. */
#pragma once

#include "backend/io/io.h"
#include "backend/settings.h"
#include "export/table_selection.h"
#include "feed/live_host.h"

enum { EXIT_USAGE = 2 };

struct given {
    const char *name, *value;
};
typedef LIST(struct given) given_list;

struct options {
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
    const char *demo;    /* the simulator's spec, or NULL for this host */
    char *name_map_text; /* what `settings.node_names` was read from, or NULL */

    const struct format *format; /* NULL unless one was asked for */
    struct selection selection;  /* no tables unless --tables named them */
    const char *output;
    uint64_t count;
    bool count_given;
};

struct option_spec {
    const char *name;
    char letter;
    const char *argument; /* its placeholder; in [brackets] if it may be left out; NULL for none */
    const char *help;
    void (*take)(struct options *options, const char *value);
};

/*
 * When some options of a group would do nothing, so that the command line is refused. A setting from a file serves
 * every command, and is passed over instead.
 */
struct option_limit {
    const char *only, *except; /* names, one space apart; without `only` it covers the group, and any new option */
    /* NULL if they have an effect. Otherwise the end of the sentence "--NAME does nothing ...". */
    const char *(*idle)(const struct options *options);
};

struct option_group {
    const char *title;
    const struct option_spec *specs;
    size_t count;
    const struct option_limit *limits;
    size_t limit_count;
};
#define OPTION_GROUP(title, array) \
    { \
        title, array, ARRAY_LEN(array), NULL, 0 \
    }
#define LIMITED_OPTION_GROUP(title, array, limits) \
    { \
        title, array, ARRAY_LEN(array), limits, ARRAY_LEN(limits) \
    }

enum { MAX_COMMAND_GROUPS = 8 };

struct command {
    const char *name; /* NULL for the dashboard and plain exports */
    const char *arguments, *summary;
    size_t fewest_arguments, most_arguments;
    int usage_exit;
    const struct option_group *groups[MAX_COMMAND_GROUPS]; /* the options that it takes */
    int (*run)(struct options *options);
};

/* The first is the one with no name; the list ends with NULL. */
extern const struct command *const commands[];
extern const struct command watch_command, check_command, diff_command, route_command, record_command, replay_command,
    serve_command;
extern const struct option_group general_options, collection_options, export_options, screen_options;

/* Exits on a mistake, and for --help and --version. */
void options_parse(struct options *options, int argc, char **argv);
/* Calls `each` once for every group that any command takes. */
void options_each_group(void (*each)(const struct option_group *group, void *context), void *context);
/* The option of that name, or NULL; and its group, unless that pointer is NULL. */
const struct option_spec *command_option(const struct command *command, const char *name,
                                         const struct option_group **group);
/* Whether the command line itself has any of these options, whose names are one space apart. */
bool options_have(const struct options *options, const char *names);
/* As if it were on the command line. False if the command has no such option. */
bool options_take(struct options *options, const char *name, const char *value);
/* Reads that file, or else the system's and then the user's. Exits on a mistake. */
void config_load(struct options *options, const char *only_path);

/* One line on standard error. Outside text in it is made safe. */
PRINTF_LIKE(1) void cli_warn(const char *format, ...);
/* Names the line of a file that the next messages are about; NULL for none. */
void cli_set_place(const char *file_and_line);
/* The same as cli_warn, and exits with the command's status for a usage error, or with the one given. */
PRINTF_LIKE(1) _Noreturn void cli_refuse(const char *format, ...);
PRINTF_LIKE(2) _Noreturn void cli_fail(int status, const char *format, ...);
/* Flushes and ends the process without waiting for threads, one of which may be stuck in a driver. */
_Noreturn void cli_exit(int status);

/* These refuse a value that is not what they read. */
uint64_t option_number(const char *option, const char *value, uint64_t least, uint64_t most);
uint64_t option_seconds(const char *option, const char *value, double least, double most);
/* Only its form is checked, since what it means depends on the file. */
const char *option_time(const char *option, const char *value);
enum table_id option_table(const char *option, const char *value);
table_set option_tables(const char *option, const char *list); /* names and globs */

/* The doors to this host, or to the simulator that --demo names. Sets the host's name in the settings. */
struct io *options_open_io(struct options *options);
struct live_host *options_open_live(struct options *options);

/* What an export reads. */
struct export_input {
    struct sample_stream *stream;
    /* What is behind the stream. Both are NULL for this host. */
    struct snapshot_file *file;
    struct cluster *cluster;
};
struct dashboard_input;

/* Writes the snapshots as the export options say, and returns the exit status. */
int export_run(struct options *options, const struct export_input *input);
/* Whether the options, or an output that is no terminal, call for that in place of the dashboard. */
bool export_is_wanted(const struct options *options);
/* Applies the command line's --columns and --bytes to the chosen tables. Settings must not change what scripts get. */
void choose_plain_looks(struct options *options);
/* Runs the dashboard, and returns the exit status. */
int dashboard_run(struct options *options, const struct dashboard_input *input);
