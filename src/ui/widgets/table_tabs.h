/* A box that shows one of several tables, named along its top; `t` turns the page. */
#pragma once

#include "ui/ui.h"

struct page {
    const char *title;
    enum table_id table;
    const char *when_empty;
};

/* Draws the box and the titles of the pages whose bit is in `offered`. The place's `mode` is the page shown. */
struct box pages_draw(struct ui *ui, struct place *place, struct rect area, const struct page *pages, size_t count,
                      unsigned offered);
void pages_turn(struct ui *ui, int key);
