/* The screen as cells. Only the lines that changed go to curses, whose own comparison costs several times more. */
#pragma once

#include "ui/theme.h"

#include <wchar.h>

struct cell {
    uint32_t character : 24; /* 0 in the second half of a wide one */
    uint32_t role : 7, selected : 1;
};

void canvas_set_theme(const struct theme *theme);
/* Blanks every cell, at the terminal's present size. */
void canvas_begin(void);
/* Fills `count` cells along a line, as far as they are on the screen. */
void canvas_fill(int x, int y, int count, struct cell cell);
void canvas_show(void);
/* Makes the next showing send everything. */
void canvas_forget(void);
