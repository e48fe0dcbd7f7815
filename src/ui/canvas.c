#include "ui/canvas.h"

#include "base/hash_map.h"
#include "ui/screen_output.h"
#include "ui/terminal.h"

#include <string.h>

static struct {
    int width, height;
    struct cell *drawn, *shown;
    bool shown_is_known;
    enum color_depth depth;
    struct ink inks[ROLE_COUNT];
} canvas;

/* Each character with its marks gets a code of its own, which keeps cells small and quick to compare. */
enum { FIRST_MARKED = 0x110000, MAX_MARKED = 1 << 16 };
struct letters {
    wchar_t each[CCHARW_MAX];
};
static LIST(struct letters) marked;

static struct letters letters_of(wchar_t character)
{
    return character < FIRST_MARKED ? (struct letters){ { character } } : marked.items[character - FIRST_MARKED];
}

wchar_t canvas_add_mark(wchar_t character, wchar_t mark)
{
    static struct map codes;
    uint64_t key = (uint64_t)character << 32 | (uint32_t)mark;
    struct letters letters = letters_of(character);

    if (map_get(&codes, key) == MAP_MISSING) {
        size_t count = wcsnlen(letters.each, CCHARW_MAX);
        if (count == CCHARW_MAX || marked.count == MAX_MARKED)
            return character;
        letters.each[count] = mark;
        map_put(&codes, key, marked.count);
        *LIST_PUSH(marked) = letters;
    }
    return (wchar_t)(FIRST_MARKED + map_get(&codes, key));
}

void canvas_forget(void)
{
    canvas.shown_is_known = false;
}

void canvas_set_theme(const struct theme *theme)
{
    canvas.depth = output_color_depth();
    theme_resolve(theme, canvas.depth, canvas.inks);
    canvas_forget();
}

bool canvas_has_ramps(void)
{
    return canvas.depth != DEPTH_BASIC && canvas.inks[ROLE_HEAT].color != COLOR_DEFAULT &&
           canvas.inks[ROLE_TRACK].color != COLOR_DEFAULT;
}

static struct style style_of(struct cell cell)
{
    enum { PALETTE_BLACK = 16, PALETTE_WHITE = 231 };
    struct ink ink = canvas.inks[cell.role], behind = canvas.inks[cell.background];

    if (cell.role == ROLE_CONTRAST && canvas_has_ramps() && behind.color != COLOR_DEFAULT) {
        ink =
            (struct ink){ .color = color_is_light(behind.color) ? PALETTE_BLACK : PALETTE_WHITE, .bold = behind.bold };
    } else if (cell.role == ROLE_CONTRAST || cell.role == ROLE_BACKGROUND) {
        ink = (struct ink){ .color = behind.color, .bold = behind.bold, .reverse = true };
        behind = canvas.inks[ROLE_BACKGROUND];
    } else if (cell.selected && cell.background == ROLE_BACKGROUND) {
        struct ink selection = canvas.inks[ROLE_SELECTION];
        /* Reversed, each colour would become a background of its own. */
        ink = selection.reverse ? canvas.inks[ROLE_TEXT] : ink;
        ink.bold |= selection.bold;
        ink.reverse |= selection.reverse;
        ink.underline |= selection.underline;
        behind = selection.color == COLOR_DEFAULT ? behind : selection;
    }
    return (struct style){ .foreground = ink.color,
                           .background = behind.color,
                           .bold = ink.bold,
                           .reverse = ink.reverse,
                           .underline = ink.underline };
}

static const struct cell blank = { .character = ' ', .role = ROLE_TEXT };

void canvas_begin(void)
{
    if (canvas.width != COLS || canvas.height != LINES) {
        canvas.width = COLS;
        canvas.height = LINES;
        canvas.drawn = reallocate(canvas.drawn, (size_t)COLS * (size_t)LINES, 2 * sizeof(*canvas.drawn));
        canvas.shown = canvas.drawn + COLS * LINES;
        canvas.shown_is_known = false;
    }
    for (int y = 0; y < canvas.height; y++)
        canvas_fill(0, y, canvas.width, blank);
}

void canvas_fill(int x, int y, int count, struct cell cell)
{
    for (int at = MAX(x, 0), end = MIN(x + count, canvas.width); y >= 0 && y < canvas.height && at < end; at++)
        canvas.drawn[y * canvas.width + at] = cell;
}

static bool is_wide(struct cell cell)
{
    wchar_t character = letters_of((wchar_t)cell.character).each[0];
    return character > 0x1000 && wcwidth(character) > 1;
}

/* A wide character that something was drawn over becomes blank, whichever half was hit. */
static void blank_broken_halves(struct cell *line)
{
    for (int x = 0; x < canvas.width; x++) {
        bool wide = is_wide(line[x]);
        if (wide && x + 1 < canvas.width && !line[x + 1].character)
            x++;
        else if (wide || !line[x].character)
            line[x].character = ' ';
    }
}

static void show_cell(int x, int y, struct cell cell)
{
    struct letters letters = letters_of((wchar_t)cell.character);
    output_character(x, y, style_of(cell), letters.each, wcsnlen(letters.each, CCHARW_MAX), 1 + is_wide(cell));
}

/* Whether the unchanged cells after `last`, up to `next`, take fewer bytes to write again than to step over. */
static bool is_cheap_to_rewrite(const struct cell *line, int last, int next)
{
    enum { STEP_BYTES = 4 };

    for (int x = last + 1; x < next; x++) {
        struct cell cell = line[x];
        if (next - last > STEP_BYTES || !cell.character || cell.character > '~' ||
            (cell.role != line[last].role && cell.character != ' ') || cell.background != line[last].background ||
            cell.selected != line[last].selected)
            return false;
    }
    return true;
}

static void show_line(int y, struct cell *drawn, const struct cell *shown)
{
    blank_broken_halves(drawn);
    for (int x = 0, last = -1; x < canvas.width; x++) {
        if (!drawn[x].character || memcmp(&drawn[x], &shown[x], sizeof(*drawn)) == 0)
            continue;
        for (int at = last >= 0 && is_cheap_to_rewrite(drawn, last, x) ? last + 1 : x; at <= x; at++)
            show_cell(at, y, drawn[at]);
        last = x;
    }
}

static void clear_terminal(void)
{
    /* If the theme has a background of its own, even the blank cells have to be sent. */
    struct cell cleared = canvas.inks[ROLE_BACKGROUND].color == COLOR_DEFAULT ? blank : (struct cell){ 0 };

    output_clear();
    for (int at = 0; at < canvas.width * canvas.height; at++)
        canvas.shown[at] = cleared;
    canvas.shown_is_known = true;
}

void canvas_show(void)
{
    size_t line_bytes = (size_t)canvas.width * sizeof(*canvas.drawn);

    if (terminal_was_disturbed() || !canvas.shown_is_known)
        clear_terminal();
    for (int y = 0; y < canvas.height; y++) {
        struct cell *drawn = canvas.drawn + y * canvas.width, *shown = canvas.shown + y * canvas.width;
        if (memcmp(drawn, shown, line_bytes) != 0) {
            show_line(y, drawn, shown);
            memcpy(shown, drawn, line_bytes);
        }
    }
    output_flush();
}
