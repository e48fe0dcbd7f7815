/* Text that says what is missing, and why. */
#pragma once

#include "model/table.h"
#include "ui/pen.h"

struct ui;

/* A headline and a paragraph in the middle of an area. */
void notice_draw(struct rect area, const char *headline, const char *text);
/* Says why a table has no rows: its source's complaint, that it is still being read, or else `otherwise`. */
void notice_draw_empty(const struct ui *ui, struct rect area, enum table_id table, const char *otherwise);
/* Says that something is still being read, or in the past that it was not. */
void notice_draw_unread(const struct ui *ui, struct rect area);
/* At the end of a border, such as "listed 12s ago", if that source is slower than the interval. `row` may be NULL. */
void notice_draw_age(const struct ui *ui, struct pen *pen, const char *source, const char *verb, const void *row);
/* Says so if rows of a table were first read after the baseline, and so count from later. */
void notice_draw_late_baseline(const struct ui *ui, struct pen *pen, enum table_id table);
