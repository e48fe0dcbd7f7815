/* The rows of one table: filtered, sorted, scrolled, with a cursor that stays on its object. */
#pragma once

#include "model/columns.h"
#include "model/row_query.h"
#include "model/snapshot.h"
#include "ui/widgets/box.h"

struct ui;

struct list {
    enum table_id table;
    struct columns columns; /* its table is NULL until list_use */
    const char *hidden;
    bool shows_columns, measured;
    bool unfocused; /* the cursor is in another pane */
    int spacing;    /* extra room between columns, on a wide screen */
    char filter_text[FILTER_MAX_BYTES];
    struct filter filter;
    char suggestion[FILTER_ERROR_SIZE]; /* what a filter that matches nothing may have meant; else empty */
    char filter_problem[FILTER_ERROR_SIZE];
    const struct field *sort, *chosen_column;
    const struct field *essential; /* what the list is about, so never shed */
    bool descending;
    /* Until the user picks a sort, rows of a higher rank come first. It returns less than LIST_RANKS. May be NULL. */
    unsigned (*rank)(const void *row);
    bool sorted_by_user;

    const struct section *section; /* that `order` is of */
    row_order order;
    bool outdated;
    unsigned updates; /* counts new sections and filters, for what a view derives from the rows */
    size_t cursor, top, visible;
    bool follows; /* until the user moves it, the cursor stays on the first row, whichever that is */
    uint64_t identity;

    /* Gives a fresher copy of a row for drawing, in `room`, or the row itself. */
    const void *(*freshen)(const struct ui *ui, const void *row, void *room);
};

enum { LIST_ROW_ROOM = 256, LIST_RANKS = 16 };

/* Does nothing, and returns false, if it shows that table already. `hidden` lists keys of columns to leave out. */
bool list_use(struct list *list, enum table_id table, const char *hidden, const char *sort_key);
/* Brings the order up to date. `keep` picks the rows of the view's scope; set `outdated` if that changes. */
void list_update(struct list *list, const struct snapshot *snapshot, bool (*keep)(const void *row, const void *context),
                 const void *context);
/* Scrolls so that the cursor is among `rows` rows, for a view that draws them itself. */
void list_scroll(struct list *list, int rows);
/* Draws titles and rows, or says why there are none; and the count and filter in the box's borders. */
void list_draw(struct ui *ui, struct list *list, struct box *box, const char *when_empty);
void list_draw_position(const struct list *list, struct box *box);
/* Draws a column's title, with the mark of the sort, and makes a click on it sort. */
void list_draw_title(struct ui *ui, const struct list *list, struct pen *pen, const struct field *field, int width);
/* Says why the list has no rows. */
void list_draw_empty(const struct ui *ui, const struct list *list, struct rect area, const char *when_empty);
/* Makes a line answer clicks as the row at `position` of the current page's list. */
void list_add_row_hotspot(struct ui *ui, struct rect line, size_t position);

const void *list_row(const struct list *list, size_t position);
/* NULL if there are no rows. */
const void *list_selected(const struct list *list);

void list_move(struct list *list, int down);
void list_follow(struct list *list, uint64_t identity);
const struct field *list_move_column(struct list *list, int right);
/* By the field that it is sorted by already, the other way round. */
void list_sort_by(struct list *list, const struct field *field);
void list_sort_next(struct list *list, bool only_reverse);
/* Returns what is wrong with it, and keeps the last good one; or NULL. */
const char *list_set_filter(struct list *list, const char *text);

void list_release_rows(struct list *list);
void list_free(struct list *list);
