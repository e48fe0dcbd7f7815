/* The options of the screen, and starting it. */
#include "ui/dashboard.h"
#include "base/text.h"
#include "cli/cli.h"
#include "feed/rewind.h"

#include <stdlib.h>
#include <string.h>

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

/* "qps=+sq_psn,-job" adjusts the usual columns; "qps=qpn,state" names them all. */
static void take_columns(struct options *options, const char *value)
{
    char copy[1024], *rest = FORMAT(copy, "%s", value);
    enum table_id id = table_named(text_trim(strsep(&rest, "=")));

    if (id == TABLE_COUNT || !rest)
        cli_refuse("--columns: there is no table '%s', or no = after it; rdmatop --help lists the tables", copy);
    bool exact = !strpbrk(rest, "+-");
    memset(preferences.columns[id], exact ? COLUMN_OFF : COLUMN_AUTO, MAX_COLUMNS);
    for (const char *word; (word = strsep(&rest, ", \t"));) {
        const struct field *field = table_field(tables[id], word + (*word == '+' || *word == '-'));
        if (*word && !field)
            cli_refuse("--columns: %s has no field '%s'", tables[id]->name, word);
        if (*word)
            preferences.columns[id][field - tables[id]->fields] = *word == '-' ? COLUMN_OFF : COLUMN_ON;
    }
}

static const struct option_spec specs[] = {
    { "theme", 0, "NAME", "default, light, colorblind, monochrome, nord, gruvbox, or a file", take_theme },
    { "ascii", 0, NULL, "Draw with ASCII only", take_ascii },
    { "bytes", 0, NULL, "Show rates in bytes, not bits", take_bytes },
    { "no-mouse", 0, NULL, "Leave the mouse to the terminal", take_no_mouse },
    { "rewind", 0, "MIB", "Memory for stepping back in time (64); 0 for none", take_rewind },
    { "columns", 0, "TABLE=A,B", "Choose a table's columns; +A,-B adjusts the usual ones", take_columns },
};
const struct option_group screen_options = OPTION_GROUP("The screen", specs);

int dashboard_run(struct options *options, struct feed *feed)
{
    const char *no_color = getenv("NO_COLOR");
    char error[ERROR_SIZE];

    if (!options->settings.interval_ns)
        cli_refuse("--interval 0 is for exports only");
    if (!theme_chosen)
        take_theme(options, no_color && *no_color ? "monochrome" : "default");
    preferences.interval_ns = options->settings.interval_ns;
    preferences.sweep = options->fabric;
    if (!dashboard_show(feed, &preferences, error))
        cli_fail(EXIT_FAILURE, "%s", error);
    return EXIT_SUCCESS;
}
