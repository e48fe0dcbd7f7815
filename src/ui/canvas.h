/* The screen as cells. Only the cells that changed are sent to the terminal. */
#pragma once

#include "ui/theme.h"

#include <wchar.h>

struct cell {
    uint32_t character; /* 0 in the second half of a wide one; beyond Unicode for one with marks */
    uint16_t role;
    uint8_t background; /* a role; a selected cell has the selection's in place of ROLE_BACKGROUND */
    bool selected;
};

void canvas_set_theme(const struct theme *theme);
/* Whether the terminal and the theme have the colours for a ramp. If not, shape has to carry a level. */
bool canvas_has_ramps(void);
/* Blanks every cell, at the terminal's present size. */
void canvas_begin(void);
/* Fills `count` cells along a line, as far as they are on the screen. */
void canvas_fill(int x, int y, int count, struct cell cell);
/* What a cell holds for that character, which may have marks already, with one more combining mark. */
wchar_t canvas_add_mark(wchar_t character, wchar_t mark);
void canvas_show(void);
/* Makes the next showing send everything. */
void canvas_forget(void);
