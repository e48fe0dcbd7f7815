/* Putting text and glyphs on the screen, in the theme's roles, never past an edge. */
#pragma once

#include "ui/rect.h"
#include "ui/theme.h"

#include <wchar.h>

enum box_part { BOX_TOP_LEFT, BOX_TOP_RIGHT, BOX_BOTTOM_RIGHT, BOX_BOTTOM_LEFT, BOX_HORIZONTAL, BOX_VERTICAL };
enum slim_part { SLIM_TRACK, SLIM_HALF, SLIM_FULL };
enum { EIGHTHS = 8 };

/* The shapes that a terminal can show. */
struct glyphs {
    const wchar_t *box;    /* by enum box_part */
    const wchar_t *bar;    /* a cell filled from the left in eighths, from none to all */
    const wchar_t *slim;   /* a bar that leaves a gap between lines, by enum slim_part */
    const wchar_t *column; /* a cell filled from below in eighths */
    const wchar_t *heat;   /* by level */
    wchar_t tile;          /* a square with a gap on every side */
    wchar_t idle, down, stale, root, ellipsis, rising, falling;
    const char *arrow, *crumb, *branch, *last_branch;
    bool has_eighths; /* else `column` has shades, or letters that stand for them */
};
extern const struct glyphs *glyphs;

/* Chooses glyphs by the locale and the terminal. */
void pen_set_glyphs(bool ascii);

/* Whether a level can be shown by colour alone. If not, its shape has to show it. */
bool pen_has_ramps(void);

/* Writes along one line up to `end`. */
struct pen {
    int x, y, end;
    bool selected;
    enum role background; /* ROLE_BACKGROUND unless set */
};

/* A pen that writes nothing if the row is outside the area. */
struct pen pen_at(struct rect area, int row);
/* A pen for the next `width` cells, which this one skips. */
struct pen pen_split(struct pen *pen, int width);

static inline int pen_room(const struct pen *pen)
{
    return MAX(pen->end - pen->x, 0);
}

/* Text that does not fit ends in an ellipsis. */
void pen_text(struct pen *pen, enum role role, const char *text);
PRINTF_LIKE(3) void pen_format(struct pen *pen, enum role role, const char *format, ...);
/* All of it or nothing, for numbers and for what a narrow screen may shed. Says which. */
PRINTF_LIKE(3) bool pen_whole(struct pen *pen, enum role role, const char *format, ...);
void pen_glyph(struct pen *pen, enum role role, wchar_t glyph, int count);
/* Text in black or white on the colour of a role; reversed where colours are few. */
void pen_badge(struct pen *pen, enum role background, const char *text);
void pen_space(struct pen *pen, int count);
/* Exactly `width` cells. */
void pen_left(struct pen *pen, enum role role, const char *text, int width);
void pen_right(struct pen *pen, enum role role, const char *text, int width);
/* At the far end of the line, which it shortens; nothing if it does not fit. */
PRINTF_LIKE(3) bool pen_at_end(struct pen *pen, enum role role, const char *format, ...);
/* Word-wraps text from the top of an area, and takes the lines used off it. */
void pen_paragraph(struct rect *area, enum role role, const char *text);
