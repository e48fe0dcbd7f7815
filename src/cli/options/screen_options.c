/* The options of the screen, and starting it. */
#include "base/glob.h"
#include "base/text.h"
#include "cli/options/options.h"
#include "model/typo_suggestions.h"
#include "recording/live_rewind.h"
#include "ui/dashboard.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct preferences preferences = { .mouse = true, .rewind_bytes = REWIND_MAX_BYTES };
static bool theme_chosen;

static struct themes *loaded_themes(void)
{
    char error[ERROR_SIZE];

    if (!preferences.themes.all.count && !themes_load(&preferences.themes, error))
        cli_refuse("%s", error);
    return &preferences.themes;
}

static void take_theme(struct options *options, const char *value)
{
    char error[ERROR_SIZE];

    if (!themes_choose(loaded_themes(), value, error))
        cli_refuse("%s", error);
    theme_chosen = true;
}

static void take_ascii(struct options *options, const char *value)
{
    preferences.ascii = !value;
}

static void take_bytes(struct options *options, const char *value)
{
    preferences.bytes = !value;
}

static void take_no_mouse(struct options *options, const char *value)
{
    preferences.mouse = value;
}

static void take_rewind(struct options *options, const char *value)
{
    preferences.rewind_bytes = option_number("--rewind", value, 0, 16384) << 20;
}

static void choose_column(enum table_id table, uint8_t choices[MAX_COLUMNS], const char *word)
{
    const struct field *fields = tables[table]->fields;
    struct typo guess = { .typed = word + (*word == '+' || *word == '-') };
    const struct field *named = field_as_typed(tables[table], 0, guess.typed);
    bool found = false;

    for (size_t i = 0; i < tables[table]->field_count; i++) {
        if (&fields[i] == named || (is_glob(guess.typed) && glob_matches(guess.typed, fields[i].key, 0))) {
            choices[i] = *word == '-' ? COLUMN_OFF : COLUMN_ON;
            found = true;
        }
    }
    typo_offer_fields(&guess, TABLE_BIT(table));
    if (!found)
        cli_refuse("--columns: %s has no field '%s'%s", tables[table]->name, guess.typed, typo_hint(&guess, ""));
}

/* "qps=+sq_psn,-job" adjusts the usual columns; "qps=qpn,state" names them all. */
static enum table_id choose_columns(uint8_t columns[TABLE_COUNT][MAX_COLUMNS], const char *value)
{
    const char *list = strchr(value, '=');
    char item[1024], word[256];
    bool adjusts = false;

    if (!list)
        cli_refuse("--columns needs a table and its fields, as in qps=qpn,state, not '%s'", value);
    enum table_id table = option_table("--columns", text_trim(FORMAT(word, "%.*s", (int)(list++ - value), value)));
    for (const char *rest = list; item_next(&rest, ", \t", word, sizeof(word));)
        adjusts |= *word == '+' || *word == '-';
    memset(columns[table], adjusts ? COLUMN_AUTO : COLUMN_OFF, MAX_COLUMNS);
    while (item_next(&list, ",", item, sizeof(item))) {
        /* Spaces separate fields too, except in a title such as SQ PSN. */
        bool is_one = field_as_typed(tables[table], 0, item + (*item == '+' || *item == '-'));
        for (const char *rest = item; item_next(&rest, is_one ? "," : " \t", word, sizeof(word));)
            choose_column(table, columns[table], word);
    }
    return table;
}

static void take_columns(struct options *options, const char *value)
{
    choose_columns(preferences.columns, value);
}

void choose_plain_columns(struct options *options)
{
    static uint8_t columns[TABLE_COUNT][MAX_COLUMNS];

    for (size_t i = options->configured; i < options->taken.count; i++) {
        const struct given_option *option = &options->taken.items[i];
        if (strcmp(option->name, "columns") != 0)
            continue;
        enum table_id table = choose_columns(columns, option->value);
        if (!(options->selection.tables & TABLE_BIT(table)))
            cli_refuse("--columns does nothing for %s unless --tables includes it", tables[table]->name);
    }
    options->selection.columns = columns;
    options->selection.rates_in_bytes = options_have(options, "bytes");
}

static const struct option_spec specs[] = {
    { "theme", 0, "NAME", "default, light, colorblind, monochrome, nord, gruvbox, or a file", .take = take_theme },
    { "ascii", 0, NULL, "Draw with ASCII only", .take = take_ascii },
    { "bytes", 0, NULL, "Show rates in bytes, not bits", .take = take_bytes },
    { "no-mouse", 0, NULL, "Leave the mouse to the terminal", .take = take_no_mouse },
    { "rewind", 0, "MIB", "Memory for stepping back in time (64); 0 for none", .take = take_rewind },
    { "columns", 0, "TABLE=A,B", "Choose a table's columns; +A,-B adjusts the usual ones", .take = take_columns },
};

static const char *without_the_dashboard(const struct options *options)
{
    if (!isatty(STDOUT_FILENO))
        return "without the dashboard, which needs a terminal as its output";
    bool exports = export_is_wanted(options) || options_have(options, "until excerpt");
    return exports ? "in an export; it is for the dashboard" : NULL;
}

static const char *in_a_format_for_programs(const struct options *options)
{
    return options->format || options_have(options, "excerpt") ? "outside the dashboard and plain tables" : NULL;
}

static const char *away_from_this_host(const struct options *options)
{
    bool is_away = options->argument_count || options_have(options, "hosts");
    return is_away ? "for a file or with --hosts; it keeps this host's own history" : NULL;
}

static const struct option_limit limits[] = {
    { .except = "bytes columns", .why_no_effect = without_the_dashboard },
    { .only = "bytes columns", .why_no_effect = in_a_format_for_programs },
    { .only = "rewind", .why_no_effect = away_from_this_host },
};
const struct option_group screen_options = { "The screen", OPTIONS(specs), OPTION_LIMITS(limits) };

int dashboard_run(struct options *options, const struct dashboard_input *input)
{
    const char *no_color = getenv("NO_COLOR");
    char error[ERROR_SIZE];

    if (!options->settings.interval_ns)
        cli_refuse("--interval 0 is for exports only");
    if (!theme_chosen)
        take_theme(options, no_color && *no_color ? "monochrome" : "default");
    preferences.interval_ns = options->settings.interval_ns;
    preferences.sweep = options->fabric;
    if (!dashboard_show(input, &preferences, error))
        cli_fail(EXIT_FAILURE, "%s", error);
    return EXIT_SUCCESS;
}
