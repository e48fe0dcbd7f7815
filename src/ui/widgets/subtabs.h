/* A box that shows one of several tables, named along its top; `t` shows the next. */
#pragma once

#include "ui/ui.h"

struct subtab {
    const char *title;
    enum table_id table;
    const char *when_empty;
};

/* Draws the box and the titles of the subtabs whose bit is in `offered`. The page's `subtab` is the one shown. */
struct box subtabs_draw(struct ui *ui, struct page *page, struct rect area, const struct subtab *subtabs, size_t count,
                        unsigned offered);
void subtabs_turn(struct ui *ui, int key);
