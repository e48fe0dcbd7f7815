/* Boxes, whose borders carry titles and notes. */
#pragma once

#include "ui/pen.h"

struct box {
    struct rect inside;
    struct pen top, bottom; /* along the borders: the top one is just after the title */
};

struct box box_draw(struct rect area, const char *title);
/* With a border that shows it has the cursor. */
struct box box_draw_active(struct rect area, const char *title, bool active);
/* On top of what is there. */
struct box box_draw_over(struct rect area, const char *title);
