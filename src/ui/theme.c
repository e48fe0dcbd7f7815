#include "ui/theme.h"

#include "base/ini_file.h"
#include "base/text.h"
#include "model/typo_suggestions.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name, *text;
} built_in[] = {
#include "themes.inc"
};

static const char *const role_names[NAMED_ROLE_COUNT] = {
    "background", "text",  "dim",   "border", "title", "accent", "selection", "good",  "warning", "critical",
    "tx",         "rx",    "bar",   "track",  "alarm", "fault",  "heat1",     "heat2", "heat3",   "heat4",
    "heat5",      "heat6", "load1", "load2",  "load3", "load4",  "load5",     "load6",
};

/* `full`, faded toward `base`. It stays as it is where the colours are too few or are not known. */
static struct ink faded(struct ink full, int base, float strength, enum color_depth depth)
{
    if (depth == DEPTH_BASIC || full.color < 0 || base < 0)
        return full;
    int mixed = color_mix(base, full.color, strength);
    return (struct ink){ .color = depth == DEPTH_TRUE ? mixed : color_nearest_index(mixed) };
}

/* If it is the terminal's own, it is guessed from the selection, which every theme has to suit to it. */
static int background_of(const struct ink *inks)
{
    int selection = inks[ROLE_SELECTION].color, background = inks[ROLE_BACKGROUND].color;
    return background >= 0 || selection < 0 ? background
                                            : COLOR_RGB | (color_is_light(selection) ? 0xffffff : 0x101216);
}

static struct ink automatic_track(const struct ink *inks, enum color_depth depth)
{
    if (depth == DEPTH_BASIC || inks[ROLE_SELECTION].color < 0)
        return inks[ROLE_BORDER];
    return faded(inks[ROLE_SELECTION], background_of(inks), 0.6F, depth);
}

/* From the track toward the bar's colour. A full link goes beyond that colour, so that it stands out from a busy one.
 */
static struct ink automatic_load(const struct ink *inks, int level, enum color_depth depth)
{
    static const float strengths[HEAT_LEVELS] = { 0.12F, 0.24F, 0.38F, 0.55F, 0.75F, 0.6F };
    int track = inks[ROLE_TRACK].color;
    int opposite = track < 0 ? track : COLOR_RGB | (color_is_light(track) ? 0 : 0xffffff);

    return faded(inks[ROLE_BAR], level == HEAT_LEVELS - 1 ? opposite : track, strengths[level], depth);
}

void theme_resolve(const struct theme *theme, enum color_depth depth, struct ink inks[ROLE_COUNT])
{
    memcpy(inks, theme->inks[depth], sizeof(theme->inks[depth]));
    if (inks[ROLE_TRACK].color == COLOR_AUTO)
        inks[ROLE_TRACK] = automatic_track(inks, depth);
    int track = inks[ROLE_TRACK].color;
    for (int level = 0; level < HEAT_LEVELS; level++)
        if (inks[ROLE_LOAD + level].color == COLOR_AUTO)
            inks[ROLE_LOAD + level] = automatic_load(inks, level, depth);
    for (int shade = 0; shade < TRAFFIC_SHADES; shade++) {
        float strength = 0.5F + 0.5F * (float)shade / (TRAFFIC_SHADES - 1);
        inks[ROLE_TX_SHADE + shade] = faded(inks[ROLE_TX], track, strength, depth);
        inks[ROLE_RX_SHADE + shade] = faded(inks[ROLE_RX], track, strength, depth);
    }
    inks[ROLE_TRACK_SHADE] = faded(inks[ROLE_TRACK], background_of(inks), 0.6F, depth);
    inks[ROLE_CONTRAST] = inks[ROLE_TEXT];
}

/* `rgb` takes a colour written as #rrggbb, and `ink` everything else. */
static bool take_word(struct ink *ink, int *rgb, const char *word, bool basic)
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
            ink->color = COLOR_DEFAULT + (int)i;
            return true;
        }
    }
    if (!basic && *word == '#' && strlen(word) == 7 && strspn(word + 1, "0123456789abcdefABCDEF") == 6)
        *rgb = COLOR_RGB | (int)strtoul(word + 1, NULL, 16);
    else if (text_to_number(word, &number) && number < (basic ? 8 : 256))
        ink->color = (int)number;
    else
        return false;
    return true;
}

static bool take_ink(void *context, const struct ini_entry *entry, char problem[ERROR_SIZE])
{
    struct theme *theme = context;
    bool basic = strcmp(entry->section, "basic") == 0;
    struct ink ink = { .color = COLOR_DEFAULT };
    int rgb = COLOR_DEFAULT;
    enum role role = 0;
    struct typo guess = { .typed = entry->key };
    char words[256], *rest = FORMAT(words, "%s", entry->value);

    if (!basic && !words_have("colors colours", entry->section)) {
        format_into(problem, ERROR_SIZE, "'%s' must be in the section [colors] or [basic]", entry->key);
        return false;
    }
    while (role < NAMED_ROLE_COUNT && strcmp(role_names[role], entry->key) != 0)
        typo_offer(&guess, role_names[role++]);
    if (role == NAMED_ROLE_COUNT || !*rest) {
        format_into(problem, ERROR_SIZE, role == NAMED_ROLE_COUNT ? "there is no role '%s'%s" : "'%s' needs a colour%s",
                    entry->key, role == NAMED_ROLE_COUNT ? typo_hint_or_all(&guess, "") : "");
        return false;
    }
    if ((role == ROLE_TRACK || role >= ROLE_LOAD) && strcasecmp(rest, "auto") == 0) {
        ink.color = COLOR_AUTO;
        rest = NULL;
    }
    for (const char *word; (word = strsep(&rest, " \t,"));)
        if (*word && !take_word(&ink, &rgb, word, basic)) {
            format_into(problem, ERROR_SIZE, "'%s' is not a colour name, %s, bold, reverse or underline", word,
                        basic ? "0 to 7" : "0 to 255, #rrggbb");
            return false;
        }
    if (rgb != COLOR_DEFAULT && ink.color == COLOR_DEFAULT)
        ink.color = color_nearest_index(rgb);
    theme->inks[basic ? DEPTH_BASIC : DEPTH_256][role] = ink;
    ink.color = rgb == COLOR_DEFAULT ? ink.color : rgb;
    if (!basic)
        theme->inks[DEPTH_TRUE][role] = ink;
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
    struct typo guess = { .typed = name };
    LIST_EACH (theme, themes->all)
        typo_offer(&guess, theme->name);
    format_into(error, ERROR_SIZE, "there is no theme '%s'%s", name, typo_hint_or_all(&guess, ""));
    return false;
}
