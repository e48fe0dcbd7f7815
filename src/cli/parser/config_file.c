/* The configuration file. Each entry stands for an option, so that it is checked and documented once. */
#include "analysis/thresholds.h"
#include "base/glob.h"
#include "base/ini_file.h"
#include "base/text.h"
#include "cli/parser/parser.h"
#include "model/typo_suggestions.h"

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
    bool on = words_have("yes true on 1 Yes True On YES TRUE ON", value);

    if (!on && !words_have("no false off 0 No False Off NO FALSE OFF", value))
        cli_refuse("%s needs yes or no, not '%s'", key, value);
    /* As an option each is a bare flag; a value can undo what the system's file said. */
    if (strcmp(key, "mouse") == 0)
        options_take(options, "no-mouse", on ? "no" : NULL);
    else
        options_take(options, key, on ? NULL : "no");
}

static void refuse_setting(const char *key)
{
    struct typo guess = { .typed = key };

    for (enum threshold which = 0; which < THRESHOLD_COUNT; which++)
        if (spelled_alike(threshold_specs[which].name, key))
            cli_refuse("%s goes in the section [thresholds]", threshold_specs[which].name);
    if (table_as_typed(&(struct typo){ .typed = key }) != TABLE_COUNT && strcmp(key, "devices") != 0)
        cli_refuse("%s goes in the section [columns]", key);
    typo_offer_list(&guess, VALUE_KEYS " " SWITCH_KEYS " " LIST_KEYS);
    cli_refuse("there is no setting '%s'%s", key, typo_hint_or_all(&guess, ""));
}

static void take_general(struct options *options, const char *key, const char *value)
{
    char item[256];

    if (words_have(SWITCH_KEYS, key)) {
        take_switch(options, key, value);
    } else if (words_have(LIST_KEYS, key)) {
        /* Names of nodes may hold spaces; those of devices may not. */
        while (item_next(&value, strcmp(key, "silence") == 0 ? "," : ", \t", item, sizeof(item)))
            options_take(options, key, name_of(item));
    } else if (strcmp(key, "interval") == 0) {
        options->screen_interval_ns = option_seconds("interval", value, 0.01, 86400);
    } else if (words_have(VALUE_KEYS, key)) {
        options_take(options, key, value);
    } else {
        refuse_setting(key);
    }
}

static bool take_entry(void *context, const struct ini_entry *entry, char problem[ERROR_SIZE])
{
    char key[256], pair[512];

    cli_set_location(entry->location);
    if (!*entry->section || words_have(GENERAL_SECTIONS, entry->section)) {
        for (char *underscore = FORMAT(key, "%s", entry->key); (underscore = strchr(underscore, '_'));)
            *underscore = '-';
        take_general(context, key, entry->value);
    } else if (words_have("columns thresholds", entry->section)) {
        options_take(context, *entry->section == 'c' ? "columns" : "threshold",
                     name_of(FORMAT(pair, "%s=%s", entry->key, entry->value)));
    } else {
        struct typo guess = { .typed = entry->section };
        typo_offer_list(&guess, "rdmatop columns thresholds");
        format_into(problem, ERROR_SIZE, "there is no section [%s]%s", entry->section, typo_hint_or_all(&guess, ""));
    }
    cli_set_location(NULL);
    return !*problem;
}

static void read_config(struct options *options, const char *path)
{
    char error[ERROR_SIZE], *text = user_file_read(path, error);

    if (!text || !ini_file_parse(path, text, take_entry, options, error))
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
