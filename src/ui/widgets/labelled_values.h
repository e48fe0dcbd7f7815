/* A row's fields as labelled values. */
#pragma once

#include "model/table.h"
#include "ui/pen.h"

struct ui;

/* Fields of one row, by their keys, flowing along lines; absent ones are left out. Returns the lines needed. */
int facts_draw(const struct ui *ui, struct rect area, enum table_id table, const void *row, const char *keys);
/* The same, and takes those lines off the area. */
void facts_take(const struct ui *ui, struct rect *area, enum table_id table, const void *row, const char *keys);
/* The role in which a value is drawn. */
enum role value_role(const struct field *field, struct value value);
