#include "ui/canvas.h"

#include "base/hash_map.h"

#include <curses.h>
#include <string.h>

static cchar_t styles[ROLE_COUNT][2]; /* by whether it is selected */

static struct {
    int width, height;
    struct cell *drawn, *shown;
    cchar_t *line;
    bool shown_is_known;
} canvas;

/* Each character with its marks gets a code of its own, which keeps cells small and quick to compare. */
enum { FIRST_MARKED = 0x110000, MOST_MARKED = 1 << 16 };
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
        if (count == CCHARW_MAX || marked.count == MOST_MARKED)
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
    clearok(curscr, TRUE);
}

static attr_t attributes_of(struct ink ink)
{
    return (ink.bold ? A_BOLD : 0) | (ink.reverse ? A_REVERSE : 0) | (ink.underline ? A_UNDERLINE : 0);
}

void canvas_set_theme(const struct theme *theme)
{
    const struct ink *inks = theme->inks[COLORS < 256], selection = inks[ROLE_SELECTION];

    for (enum role role = 0; role < ROLE_COUNT; role++) {
        for (int selected = 0; selected < 2; selected++) {
            /* Reversed, each colour would become a background of its own. */
            struct ink ink = selected && selection.reverse ? inks[ROLE_TEXT] : inks[role];
            short background = (selected && selection.color != COLOR_DEFAULT ? selection : inks[ROLE_BACKGROUND]).color;
            short pair = (short)(1 + 2 * (int)role + selected);
            bool coloured = ink.color != COLOR_DEFAULT || background != COLOR_DEFAULT;
            if (!coloured || init_pair(pair, ink.color, background) != OK)
                pair = 0;
            setcchar(&styles[role][selected], L" ", attributes_of(ink) | (selected ? attributes_of(selection) : 0),
                     pair, NULL);
        }
    }
    bkgrndset(&styles[ROLE_TEXT][false]);
    canvas_forget();
}

void canvas_begin(void)
{
    if (canvas.width != COLS || canvas.height != LINES) {
        canvas.width = COLS;
        canvas.height = LINES;
        canvas.drawn = reallocate(canvas.drawn, (size_t)COLS * (size_t)LINES, 2 * sizeof(*canvas.drawn));
        canvas.shown = canvas.drawn + COLS * LINES;
        canvas.line = reallocate(canvas.line, (size_t)COLS, sizeof(*canvas.line));
        canvas.shown_is_known = false;
    }
    for (int y = 0; y < canvas.height; y++)
        canvas_fill(0, y, canvas.width, (struct cell){ ' ', ROLE_TEXT, false });
}

void canvas_fill(int x, int y, int count, struct cell cell)
{
    for (int at = MAX(x, 0), end = MIN(x + count, canvas.width); y >= 0 && y < canvas.height && at < end; at++)
        canvas.drawn[y * canvas.width + at] = cell;
}

/* A wide character that something was drawn over becomes blank, whichever half was hit. */
static void show_line(int y, const struct cell *cells)
{
    int count = 0;

    for (int x = 0; x < canvas.width; x++) {
        struct letters letters = letters_of((wchar_t)cells[x].character);
        wchar_t character = letters.each[0];
        bool wide = character > 0x1000 && wcwidth(character) > 1;
        bool whole = wide ? x + 1 < canvas.width && !cells[x + 1].character : character != 0;
        canvas.line[count] = styles[cells[x].role][cells[x].selected];
        if (whole)
            memcpy(canvas.line[count].chars, letters.each, sizeof(letters.each));
        count++;
        x += wide && whole;
    }
    mvadd_wchnstr(y, 0, canvas.line, count);
}

void canvas_show(void)
{
    size_t line_bytes = (size_t)canvas.width * sizeof(*canvas.drawn);

    for (int y = 0; y < canvas.height; y++) {
        struct cell *drawn = canvas.drawn + y * canvas.width, *shown = canvas.shown + y * canvas.width;
        if (!canvas.shown_is_known || memcmp(drawn, shown, line_bytes) != 0)
            show_line(y, memcpy(shown, drawn, line_bytes));
    }
    canvas.shown_is_known = true;
    refresh();
}
