#include "ui/theme.h"

#include "base/ini_file.h"
#include "base/text.h"
#include "base/typo_suggestions.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name, *text;
} built_in[] = {
#include "themes.inc"
};

static const char *const role_names[ROLE_COUNT] = {
    "background", "text", "dim", "border", "title", "accent", "selection", "good",  "warning", "critical",
    "tx",         "rx",   "bar", "heat1",  "heat2", "heat3",  "heat4",     "heat5", "heat6",
};

/* The nearest in the 6x6x6 cube or the grey ramp of the 256 colours. */
static short nearest_color(unsigned long rgb)
{
    static const int steps[] = { 0, 95, 135, 175, 215, 255 };
    int best = 0, best_distance = INT_MAX;

    for (int color = 16; color < 256; color++) {
        int distance = 0;
        for (int channel = 0, page = 1; channel < 3; channel++, page *= 6) {
            int level = color >= 232 ? 8 + 10 * (color - 232) : steps[(color - 16) / page % 6];
            int difference = level - (int)(rgb >> 8 * channel & 0xff);
            distance += difference * difference;
        }
        if (distance < best_distance) {
            best = color;
            best_distance = distance;
        }
    }
    return (short)best;
}

static bool take_word(struct ink *ink, const char *word, bool basic)
{
    static const char *const names[] = { "default", "black",   "red",  "green", "yellow",
                                         "blue",    "magenta", "cyan", "white" };
    bool *style = !strcasecmp(word, "bold")        ? &ink->bold
                  : !strcasecmp(word, "reverse")   ? &ink->reverse
                  : !strcasecmp(word, "underline") ? &ink->underline
                                                   : NULL;
    uint64_t number;

    if (style)
        return *style = true;
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        if (strcasecmp(word, names[i]) == 0) {
            ink->color = (short)(COLOR_DEFAULT + (int)i);
            return true;
        }
    }
    if (!basic && *word == '#' && strlen(word) == 7 && strspn(word + 1, "0123456789abcdefABCDEF") == 6)
        ink->color = nearest_color(strtoul(word + 1, NULL, 16));
    else if (text_to_number(word, &number) && number < (basic ? 8 : 256))
        ink->color = (short)number;
    else
        return false;
    return true;
}

static bool take_ink(void *context, const struct ini_entry *entry, char problem[ERROR_SIZE])
{
    struct theme *theme = context;
    bool basic = strcmp(entry->section, "basic") == 0;
    struct ink ink = { .color = COLOR_DEFAULT };
    enum role role = 0;
    struct guess guess = { .typed = entry->key };
    char words[256], *rest = FORMAT(words, "%s", entry->value);

    if (!basic && !text_lists("colors colours", entry->section)) {
        format_into(problem, ERROR_SIZE, "'%s' must be in the section [colors] or [basic]", entry->key);
        return false;
    }
    while (role < ROLE_COUNT && strcmp(role_names[role], entry->key) != 0)
        guess_offer(&guess, role_names[role++]);
    if (role == ROLE_COUNT || !*rest) {
        format_into(problem, ERROR_SIZE, role == ROLE_COUNT ? "there is no role '%s'%s" : "'%s' needs a colour%s",
                    entry->key, role == ROLE_COUNT ? guess_hint_or_all(&guess, "") : "");
        return false;
    }
    for (const char *word; (word = strsep(&rest, " \t,"));)
        if (*word && !take_word(&ink, word, basic)) {
            format_into(problem, ERROR_SIZE, "'%s' is not a colour name, %s, bold, reverse or underline", word,
                        basic ? "0 to 7" : "0 to 255, #rrggbb");
            return false;
        }
    theme->inks[basic][role] = ink;
    return true;
}

static size_t position_of(const struct themes *themes, const char *name)
{
    size_t at = 0;
    while (at < themes->all.count && strcasecmp(themes->all.items[at].name, name) != 0)
        at++;
    return at;
}

/* Starts from the theme that it replaces, or else the default. */
static bool add_theme(struct themes *themes, const char *name, const char *file, const char *text,
                      char error[ERROR_SIZE])
{
    size_t at = themes->current = position_of(themes, name);

    if (at == themes->all.count) {
        struct theme *theme = LIST_PUSH(themes->all);
        *theme = themes->all.items[0];
        theme->name = name;
    }
    return ini_file_parse(file, text, take_ink, &themes->all.items[at], error);
}

static bool add_file(struct themes *themes, const char *path, char error[ERROR_SIZE])
{
    const char *file = basename(path), *dot = strrchr(file, '.');
    const char *name = name_from_bytes(file, dot ? (size_t)(dot - file) : strlen(file));
    char *text = user_file_read(path, error);
    bool good = text && add_theme(themes, name ? name : "custom", path, text, error);

    free(text);
    return good;
}

bool themes_load(struct themes *themes, char error[ERROR_SIZE])
{
    const char *folders[] = { SYSTEM_CONFIG_FOLDER, user_config_folder() };
    char pattern[PATH_MAX];
    bool good = true;

    for (size_t i = 0; good && i < ARRAY_LEN(built_in); i++)
        good = add_theme(themes, built_in[i].name, built_in[i].name, built_in[i].text, error);
    for (size_t i = 0; i < ARRAY_LEN(folders) && folders[i]; i++) {
        glob_t files = { 0 };
        glob(FORMAT(pattern, "%s/themes/*.ini", folders[i]), 0, NULL, &files);
        for (size_t at = 0; good && at < files.gl_pathc; at++)
            good = add_file(themes, files.gl_pathv[at], error);
        globfree(&files);
    }
    themes->current = 0;
    return good;
}

bool themes_choose(struct themes *themes, const char *name, char error[ERROR_SIZE])
{
    if (position_of(themes, name) < themes->all.count) {
        themes->current = position_of(themes, name);
        return true;
    }
    if (strpbrk(name, "/."))
        return add_file(themes, name, error);
    struct guess guess = { .typed = name };
    LIST_EACH (theme, themes->all)
        guess_offer(&guess, theme->name);
    format_into(error, ERROR_SIZE, "there is no theme '%s'%s", name, guess_hint_or_all(&guess, ""));
    return false;
}
