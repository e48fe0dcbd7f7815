/*
 * Writing cells to the terminal, with the sequences that terminfo gives. curses reads the keys but does not draw,
 * because it sends true colour only to the few terminals whose TERM ends in -direct.
 */
#pragma once

#include "ui/theme.h"

#include <wchar.h>

/* How one cell looks, in colours that the terminal has. */
struct style {
    int foreground, background;
    bool bold, reverse, underline;
};

/* From terminfo and COLORTERM. */
enum color_depth output_color_depth(void);
/* Blanks the screen in the terminal's own colours. */
void output_clear(void);
/* Writes a character and its combining marks, which together take `width` columns. */
void output_character(int x, int y, struct style style, const wchar_t *code_points, size_t count, int width);
/* Sends what has been written, and leaves the terminal in its own colours. */
void output_flush(void);
