/* The keys, columns and marks of the page beneath. */
#include "ui/keys.h"

#include <stdlib.h>
#include <string.h>

enum { NAME_WIDTH = 14, LEAST_COLUMN_WIDTH = 62, MOST_COLUMNS = 3, GUTTER = 3 };

/* One line on screen. A long entry takes several, and only the first has the name. */
struct help_line {
    const char *name, *text; /* no text for a heading */
    int length;              /* of the text */
};

struct help {
    LIST(struct help_line) lines;
    int text_width;
};

static void add_heading(struct help *help, const char *heading)
{
    if (help->lines.count)
        *LIST_PUSH(help->lines) = (struct help_line){ .name = "" };
    *LIST_PUSH(help->lines) = (struct help_line){ .name = heading };
}

static void add_entry(struct help *help, const char *name, const char *text)
{
    for (; *text; name = "") {
        int length = (int)strnlen(text, (size_t)help->text_width + 1);
        while (length > 1 && (length > help->text_width || (text[length] && text[length] != ' ')))
            length--;
        *LIST_PUSH(help->lines) = (struct help_line){ .name = name, .text = text, .length = length };
        text += length + (text[length] == ' ');
    }
}

static void add_binding(const struct binding *binding, void *help)
{
    add_entry(help, binding->name, binding->help);
}

static void add_marks(struct help *help)
{
    add_heading(help, "Marks");
    add_entry(help, "!! ! i", "A finding that is critical, a warning, or only for information");
    add_entry(help, "B", "In a heatmap, a bad link");
    add_entry(help, "S", "In a heatmap of hosts, a rail that sends under half as much as on the median host");
    add_entry(help, "-", "The value is not known. It is never shown as 0");
    add_entry(help, "~14%", "An estimate, such as a wait on a chip whose length of tick is not confirmed");
    add_entry(help, "overflow", "The counter has stopped at its maximum, so it has no rate. Its total ends in +");
    add_entry(help, "reset", "Somebody cleared the counter, so this sample has no rate");
    add_entry(help, "stale", "The row has missed its refresh. It keeps its totals, but has no rates");
    add_entry(help, "13.0M/s", "A wait in ticks a second, because the length of this chip's tick is not known");
    add_entry(help, "wait", "The share of time in which a port had data, but the far end let it send none");
}

static void gather(struct ui *ui, struct help *help)
{
    const struct list *list = &ui_beneath(ui)->list;

    if (list->chosen_column) {
        add_heading(help, "The chosen column");
        add_entry(help, list->chosen_column->title, list->chosen_column->help);
    }
    add_heading(help, "Keys");
    /* A binding decides whether it applies by looking at the top page. */
    ui->depth--;
    keys_each(ui, ui_page(ui)->view, add_binding, help);
    ui->depth++;
    if (list->shows_columns)
        add_heading(help, "Columns");
    for (size_t i = 0; list->shows_columns && i < list->columns.count; i++)
        if (list->columns.each[i].width)
            add_entry(help, list->columns.each[i].field->title, list->columns.each[i].field->help);
    add_marks(help);
}

static void draw_line(struct pen pen, const struct help_line *line)
{
    if (!line->text) {
        pen_text(&pen, ROLE_TITLE, line->name);
        return;
    }
    pen_space(&pen, 1);
    pen_left(&pen, ROLE_ACCENT, line->name, NAME_WIDTH - 1);
    pen_format(&pen, ROLE_TEXT, "%.*s", line->length, line->text);
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    struct box box = box_draw(area, "Help");
    int across = CLAMP((box.inside.width + GUTTER) / (LEAST_COLUMN_WIDTH + GUTTER - 1), 1, MOST_COLUMNS);
    int width = (box.inside.width + GUTTER) / across - GUTTER;
    struct help help = { .text_width = MAX(width - NAME_WIDTH, 1) };

    gather(ui, &help);
    int count = (int)help.lines.count, height = MIN(box.inside.height, (count + across - 1) / across);
    page->top = CLAMP(page->top, 0, MAX(count - height * across, 0));
    if (count > page->top + height * across)
        pen_at_end(&box.bottom, ROLE_DIM, " Down shows more ");
    for (int column = 0, next = page->top; column < across; column++) {
        struct rect strip = rect_take_left(&box.inside, width);
        rect_take_left(&box.inside, GUTTER);
        for (int row = 0; row < height && next < count; row++)
            draw_line(pen_at(strip, row), &help.lines.items[next++]);
    }
    free(help.lines.items);
}

static bool scroll_help(struct ui *ui, struct page *page, int right, int down)
{
    page->top = MAX(page->top + down, 0);
    return true;
}

const struct view help_view = { .name = "Help", .draw = draw, .steer = scroll_help, .is_overlay = true };
