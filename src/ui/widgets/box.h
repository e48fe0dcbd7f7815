/* Boxes, and the text that fills them when there are no rows. */
#pragma once

#include "model/table.h"
#include "ui/pen.h"

struct ui;

struct box {
    struct rect inside;
    struct pen top, bottom; /* along the borders: the top one is just after the title */
};

struct box box_draw(struct rect area, const char *title);
/* With a border that shows it has the cursor. */
struct box box_draw_active(struct rect area, const char *title, bool active);
/* On top of what is there. */
struct box box_draw_over(struct rect area, const char *title);

/* A headline and a paragraph in the middle of an area. */
void notice_draw(struct rect area, const char *headline, const char *text);
/* Says why a table has no rows: its source's complaint, that it is still being read, or else `otherwise`. */
void notice_draw_empty(const struct ui *ui, struct rect area, enum table_id table, const char *otherwise);
/* The complaint of a source that explains the table; NULL if there is none. */
const char *source_complaint(const struct ui *ui, enum table_id table);

/* Fields of one row, by their keys, flowing along lines; absent ones are left out. Returns the lines needed. */
int facts_draw(const struct ui *ui, struct rect area, enum table_id table, const void *row, const char *keys);
/* The same, and takes those lines off the area. */
void facts_take(const struct ui *ui, struct rect *area, enum table_id table, const void *row, const char *keys);
/* The role in which a value is drawn. */
enum role value_role(const struct field *field, struct value value);
