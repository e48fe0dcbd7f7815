/* The screen as cells. Only the lines that changed go to curses, whose own comparison costs several times more. */
#pragma once

#include "ui/theme.h"

#include <wchar.h>

struct cell {
    uint32_t character : 24; /* 0 in the second half of a wide one; beyond Unicode for one with marks */
    uint32_t role : 7, selected : 1;
};

void canvas_set_theme(const struct theme *theme);
/* Blanks every cell, at the terminal's present size. */
void canvas_begin(void);
/* Fills `count` cells along a line, as far as they are on the screen. */
void canvas_fill(int x, int y, int count, struct cell cell);
/* What a cell holds for that character, which may have marks already, with one more combining mark. */
wchar_t canvas_add_mark(wchar_t character, wchar_t mark);
void canvas_show(void);
/* Makes the next showing send everything. */
void canvas_forget(void);
