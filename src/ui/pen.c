#include "ui/pen.h"

#include "base/text.h"
#include "ui/canvas.h"
#include "ui/terminal.h"

#include <langinfo.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LINE = 1024 };

static const struct glyphs unicode = {
    .box = L"╭╮╯╰─│",
    .bar = L" ▏▎▍▌▋▊▉█",
    .slim = L"─╸━",
    .column = L" ▁▂▃▄▅▆▇█",
    .heat = L"▁▂▃▅▆▇",
    .tile = L'■',
    .idle = L'·',
    .down = L'×',
    .stale = L'○',
    .root = L'◆',
    .ellipsis = L'…',
    .rising = L'▴',
    .falling = L'▾',
    .arrow = "→",
    .crumb = "›",
    .branch = "├ ",
    .last_branch = "└ ",
    .has_eighths = true,
};
/* What the Linux console's fonts have. */
static const struct glyphs console = {
    .box = L"┌┐┘└─│",
    .bar = L"    ▒▒▒▒█",
    .slim = L"·■■",
    .column = L" ░░░▒▒▒██",
    .heat = L"_░░▒▒█",
    .tile = L'■',
    .idle = L'·',
    .down = L'x',
    .stale = L'o',
    .root = L'♦',
    .ellipsis = L'»',
    .rising = L'↑',
    .falling = L'↓',
    .arrow = "→",
    .crumb = ">",
    .branch = "├ ",
    .last_branch = "└ ",
};
static const struct glyphs plain = {
    .box = L"++++-|",
    .bar = L"    ====#",
    .slim = L".-=",
    .column = L" ..::==##",
    .heat = L"_:=*#@",
    .tile = L'#',
    .idle = L'.',
    .down = L'x',
    .stale = L'o',
    .root = L'R',
    .ellipsis = L'$',
    .rising = L'^',
    .falling = L'v',
    .arrow = "->",
    .crumb = ">",
    .branch = "|-",
    .last_branch = "`-",
};
const struct glyphs *glyphs = &plain;

void pen_set_glyphs(bool ascii)
{
    if (ascii || strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
        glyphs = &plain;
    else
        glyphs = text_starts(termname(), "linux") ? &console : &unicode;
}

bool pen_has_ramps(void)
{
    return glyphs == &unicode && canvas_has_ramps();
}

struct pen pen_at(struct rect area, int row)
{
    return (struct pen){ .x = area.x,
                         .y = area.y + row,
                         .end = row >= 0 && row < area.height ? area.x + area.width : area.x };
}

struct pen pen_split(struct pen *pen, int width)
{
    struct pen part = *pen;
    pen->x = part.end = pen->x + CLAMP(width, 0, pen_room(pen));
    return part;
}

/* The next code point and its width, which is 0 for a combining mark. In ASCII, any other becomes a question mark. */
static wchar_t take_code_point(const char **text, int *width)
{
    wchar_t character = (unsigned char)*(*text)++;

    *width = 1;
    if (character < 0x80)
        return character;
    const char *start = *text - 1;
    while ((**text & 0xc0) == 0x80)
        ++*text;
    if (glyphs == &plain || mbtowc(&character, start, (size_t)(*text - start)) < 0 || wcwidth(character) < 0)
        return L'?';
    *width = wcwidth(character);
    return character;
}

/* The next character with its marks, and its width. */
static wchar_t take_character(const char **text, int *width)
{
    wchar_t character = take_code_point(text, width);

    if (!*width) {
        *width = 1;
        return L'?';
    }
    for (const char *next = *text; *next & 0x80; *text = next) {
        int next_width;
        wchar_t mark = take_code_point(&next, &next_width);
        if (next_width)
            break;
        character = canvas_add_mark(character, mark);
    }
    return character;
}

static int width_of(const char *text)
{
    int total = 0;
    for (int width; *text; total += width)
        take_character(&text, &width);
    return total;
}

void pen_glyph(struct pen *pen, enum role role, wchar_t glyph, int count)
{
    count = CLAMP(count, 0, pen_room(pen));
    canvas_fill(pen->x, pen->y, count,
                (struct cell){ .character = (uint32_t)glyph,
                               .role = (uint16_t)role,
                               .background = (uint8_t)pen->background,
                               .selected = pen->selected });
    pen->x += count;
}

void pen_text(struct pen *pen, enum role role, const char *text)
{
    for (int width; *text && pen_room(pen);) {
        wchar_t character = take_character(&text, &width);
        if (width > pen_room(pen) || (width == pen_room(pen) && *text)) {
            pen_glyph(pen, role, glyphs->ellipsis, 1);
            return;
        }
        pen_glyph(pen, role, character, 1);
        pen_glyph(pen, role, 0, width - 1);
    }
}

#define FORMAT_LINE(line, format) \
    char line[MAX_LINE]; \
    va_list values; \
    va_start(values, format); \
    vformat_into(line, sizeof(line), format, values); \
    va_end(values)

void pen_format(struct pen *pen, enum role role, const char *format, ...)
{
    FORMAT_LINE(line, format);
    pen_text(pen, role, line);
}

bool pen_whole(struct pen *pen, enum role role, const char *format, ...)
{
    FORMAT_LINE(line, format);
    bool fits = width_of(line) <= pen_room(pen);
    if (fits)
        pen_text(pen, role, line);
    return fits;
}

bool pen_at_end(struct pen *pen, enum role role, const char *format, ...)
{
    FORMAT_LINE(line, format);
    int width = width_of(line);
    if (width > pen_room(pen))
        return false;
    struct pen tail = *pen;
    tail.x = pen->end -= width;
    pen_text(&tail, role, line);
    return true;
}

void pen_badge(struct pen *pen, enum role background, const char *text)
{
    enum role before = pen->background;

    pen->background = background;
    pen_text(pen, ROLE_CONTRAST, text);
    pen->background = before;
}

void pen_space(struct pen *pen, int count)
{
    if (pen->selected || pen->background != ROLE_BACKGROUND)
        pen_glyph(pen, ROLE_TEXT, L' ', count);
    else
        pen->x += CLAMP(count, 0, pen_room(pen));
}

void pen_left(struct pen *pen, enum role role, const char *text, int width)
{
    struct pen cell = pen_split(pen, width);
    pen_text(&cell, role, text);
    pen_space(&cell, width);
}

void pen_right(struct pen *pen, enum role role, const char *text, int width)
{
    struct pen cell = pen_split(pen, width);
    int padding = pen_room(&cell) - width_of(text);

    /* Part of a number would be a wrong number. */
    pen_space(&cell, padding < 0 ? width : padding);
    pen_text(&cell, role, text);
}

void pen_paragraph(struct rect *area, enum role role, const char *text)
{
    while (*text && area->height > 0 && area->width > 0) {
        const char *end = text, *gap = NULL;
        for (int used = 0, width; *end && used < area->width; used += width) {
            take_character(&end, &width);
            gap = *end == ' ' ? end : gap;
        }
        end = *end && gap && area->height > 1 ? gap : area->height > 1 ? end : text + strlen(text);
        struct pen pen = pen_at(rect_take_top(area, 1), 0);
        pen_format(&pen, role, "%.*s", (int)(end - text), text);
        text = end + strspn(end, " ");
    }
}
