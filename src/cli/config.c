/* The configuration file. Each entry stands for an option, so that it is checked and documented once. */
#include "base/ini_text.h"
#include "base/text.h"
#include "cli/cli.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define GENERAL_SECTIONS "rdmatop general"
#define LIST_KEYS "device exclude silence ignore"
#define SWITCH_KEYS "ascii bytes mouse"
#define VALUE_KEYS "theme interval rewind timeout mads node-name-map"

static void take_switch(struct options *options, const char *key, const char *value)
{
    bool on = text_lists("yes true on 1 Yes True On YES TRUE ON", value);

    if (!on && !text_lists("no false off 0 No False Off NO FALSE OFF", value))
        cli_refuse("%s needs yes or no, not '%s'", key, value);
    /* As an option each is a bare flag; a value can undo what the system's file said. */
    if (strcmp(key, "mouse") == 0)
        options_take(options, "no-mouse", on ? "no" : NULL);
    else
        options_take(options, key, on ? NULL : "no");
}

/* As strsep, but the brackets of a glob or a range may hold commas. */
static char *next_item(char **rest, const char *separators)
{
    char *item = *rest, *end = item;

    if (!item)
        return NULL;
    for (; *end && !strchr(separators, *end); end++)
        if (*end == '[' && strchr(end, ']'))
            end = strchr(end, ']');
    *rest = *end ? end + 1 : NULL;
    *end = '\0';
    return item;
}

static void take_general(struct options *options, const char *key, const char *value)
{
    char copy[256], *rest = FORMAT(copy, "%s", value);

    if (text_lists(SWITCH_KEYS, key)) {
        take_switch(options, key, value);
    } else if (text_lists(LIST_KEYS, key)) {
        /* Names of nodes may hold spaces; those of devices may not. */
        for (char *item; (item = next_item(&rest, strcmp(key, "silence") == 0 ? "," : ", \t"));)
            if (*(item = text_trim(item)))
                options_take(options, key, name_of(item));
    } else if (strcmp(key, "interval") == 0) {
        options->screen_interval_ns = option_seconds("interval", value, 0.01, 86400);
    } else if (text_lists(VALUE_KEYS, key)) {
        options_take(options, key, value);
    } else {
        cli_refuse("there is no setting '%s'; there are %s %s %s", key, VALUE_KEYS, SWITCH_KEYS, LIST_KEYS);
    }
}

static bool take_entry(void *context, const struct ini_entry *entry, char problem[ERROR_SIZE])
{
    char key[256], pair[512];

    cli_set_place(entry->place);
    if (!*entry->section || text_lists(GENERAL_SECTIONS, entry->section)) {
        for (char *underscore = FORMAT(key, "%s", entry->key); (underscore = strchr(underscore, '_'));)
            *underscore = '-';
        take_general(context, key, entry->value);
    } else if (text_lists("columns thresholds", entry->section)) {
        options_take(context, *entry->section == 'c' ? "columns" : "threshold",
                     name_of(FORMAT(pair, "%s=%s", entry->key, entry->value)));
    } else {
        format_into(problem, ERROR_SIZE, "there is no section [%s]; there are [rdmatop], [columns] and [thresholds]",
                    entry->section);
    }
    cli_set_place(NULL);
    return !*problem;
}

static void read_config(struct options *options, const char *path)
{
    char error[ERROR_SIZE], *text = user_file_read(path, error);

    if (!text || !ini_text_parse(path, text, take_entry, options, error))
        cli_refuse("%s", error);
    free(text);
}

void config_load(struct options *options, const char *only_path)
{
    const char *folders[] = { SYSTEM_CONFIG_FOLDER, user_config_folder() };
    char path[PATH_MAX];

    if (only_path)
        read_config(options, only_path);
    for (size_t i = 0; !only_path && i < ARRAY_LEN(folders) && folders[i]; i++)
        if (access(FORMAT(path, "%s/rdmatop.ini", folders[i]), F_OK) == 0)
            read_config(options, path);
}
