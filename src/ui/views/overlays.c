/* Views about the place beneath them: its help, its columns, and the sources of its data. */
#include "base/text.h"
#include "ui/keys.h"

#include <string.h>

enum { KEY_WIDTH = 12, HELP_COLUMN_WIDTH = 76 };

static struct place *beneath(const struct ui *ui)
{
    return ui->path[ui->depth - 2];
}

struct help_line {
    const char *name, *text; /* no text for a heading */
};
typedef LIST(struct help_line) help_lines;

static void add_binding(const struct binding *binding, void *context)
{
    *LIST_PUSH(*(help_lines *)context) = (struct help_line){ binding->name, binding->help };
}

static void gather_help(struct ui *ui, help_lines *lines)
{
    static const struct help_line marks[] = {
        { "Marks", NULL },
        { "-", "Not known, which is never shown as 0" },
        { "~14%", "An estimate: this chip's tick is nominal or unconfirmed" },
        { "sat 255+", "The counter is full and has stopped" },
        { "reset", "Somebody cleared the counter, so this sample has no rate" },
        { "stale ~", "The row has missed its refresh: totals stay, rates go" },
    };
    const struct list *list = &beneath(ui)->list;

    if (list->chosen_column) {
        *LIST_PUSH(*lines) = (struct help_line){ .name = "The chosen column" };
        *LIST_PUSH(*lines) = (struct help_line){ list->chosen_column->title, list->chosen_column->help };
    }
    *LIST_PUSH(*lines) = (struct help_line){ .name = "Keys" };
    /* As they are in the place beneath. */
    ui->depth--;
    keys_each(ui, ui_place(ui)->view, add_binding, lines);
    ui->depth++;
    if (list->shows_columns)
        *LIST_PUSH(*lines) = (struct help_line){ .name = "Columns" };
    for (const struct column *column = list->columns.each;
         list->shows_columns && column < list->columns.each + list->columns.count; column++)
        if (column->width)
            *LIST_PUSH(*lines) = (struct help_line){ column->field->title, column->field->help };
    for (size_t i = 0; i < ARRAY_LEN(marks); i++)
        *LIST_PUSH(*lines) = marks[i];
}

/* `row` is the first line shown. */
static void draw_help(struct ui *ui, struct place *place, struct rect area)
{
    static help_lines lines;
    struct box box = box_draw(area, "Help");
    int across = MAX(box.inside.width / HELP_COLUMN_WIDTH, 1), height = box.inside.height;

    lines.count = 0;
    gather_help(ui, &lines);
    place->row = CLAMP(place->row, 0, MAX((int)lines.count - height * across, 0));
    if ((int)lines.count > place->row + height * across)
        pen_at_end(&box.bottom, ROLE_DIM, " more below ");
    const struct help_line *line = lines.items + place->row;
    for (int column = 0; column < across; column++) {
        struct rect strip = rect_take_left(&box.inside, box.inside.width / (across - column));
        for (int row = 0; row < height && line < lines.items + lines.count; row++, line++) {
            struct pen pen = pen_at(strip, row);
            pen_space(&pen, line->text ? 1 : 0);
            pen_left(&pen, line->text ? ROLE_ACCENT : ROLE_TITLE, line->name,
                     line->text ? KEY_WIDTH - 1 : pen_room(&pen));
            pen_left(&pen, ROLE_TEXT, line->text ? line->text : "", pen_room(&pen) - (column + 1 < across));
        }
    }
}

static bool move_own_cursor(struct ui *ui, struct place *place, int right, int down)
{
    place->row = MAX(place->row + CLAMP(down, -1000, 1000), 0);
    return true;
}

const struct view help_view = { "Help", 0, draw_help, .steer = move_own_cursor, .is_overlay = true };

static bool is_shown(const struct ui *ui, size_t position)
{
    const struct list *list = &beneath(ui)->list;
    uint8_t choice = ui->preferences->columns[list->table][position];
    return choice == COLUMN_ON || (choice == COLUMN_AUTO && list->columns.each[position].width);
}

static void toggle_column(struct ui *ui, int key)
{
    uint8_t *choices = ui->preferences->columns[beneath(ui)->list.table];
    size_t position = (size_t)ui_place(ui)->row;

    if (key == 'r')
        memset(choices, COLUMN_AUTO, MAX_COLUMNS);
    else if (position < beneath(ui)->list.columns.count)
        choices[position] = is_shown(ui, position) ? COLUMN_OFF : COLUMN_ON;
}

static void click_column(struct ui *ui, int position, int x)
{
    ui_place(ui)->row = position;
    toggle_column(ui, ' ');
}

/* `row` is the cursor, and `column` the first row shown. */
static void draw_columns(struct ui *ui, struct place *place, struct rect area)
{
    const struct columns *columns = &beneath(ui)->list.columns;
    struct box box = box_draw(area, "Columns");

    pen_format(&box.top, ROLE_DIM, "of %s ", columns->table->name);
    pen_whole(&box.bottom, ROLE_DIM, " the names work in filters, and under [columns] in the configuration ");
    place->row = MIN(place->row, (int)columns->count - 1);
    place->column = CLAMP(place->column, MAX(place->row - box.inside.height + 1, 0), place->row);
    for (int position = place->column; position < (int)columns->count && box.inside.height; position++) {
        struct rect line = rect_take_top(&box.inside, 1);
        struct pen pen = pen_at(line, 0);
        bool shown = is_shown(ui, (size_t)position);
        pen.selected = position == place->row;
        pen_text(&pen, shown ? ROLE_GOOD : ROLE_DIM, shown ? "[x] " : "[ ] ");
        pen_left(&pen, ROLE_TEXT, columns->each[position].field->key, 23);
        pen_left(&pen, ROLE_DIM, columns->each[position].field->help, pen_room(&pen));
        ui_add_hotspot(ui, (struct hotspot){ line, .click = click_column, .number = position });
    }
}

static const struct binding column_bindings[] = {
    { { ' ', KEY_RETURN }, "Space", "Toggle", "Show or hide the column", toggle_column, NULL },
    { { 'r' }, "r", "Reset", "Go back to the usual columns", toggle_column, NULL },
    { .name = NULL },
};

const struct view columns_view = {
    "Columns", 0, draw_columns, .steer = move_own_cursor, .bindings = column_bindings, .is_overlay = true
};

static void draw_sources(struct ui *ui, struct place *place, struct rect area)
{
    struct rect below = rect_take_bottom(&area, area.height >= 12 ? 5 : 0);
    struct box box = box_draw(area, "Sources");
    char text[VALUE_TEXT_SIZE];

    list_use(&place->list, TABLE_SOURCES, NULL, NULL);
    list_update(&place->list, &ui->snapshot, NULL, NULL);
    list_draw(ui, &place->list, &box, "Nothing is being read");
    const struct source_row *source = list_selected(&place->list);
    if (source) {
        const char *reason = ui_field(ui, text, TABLE_SOURCES, source, "reason");
        box = box_draw(below, source->name ? source->name : "");
        pen_paragraph(&box.inside, ROLE_TEXT, strcmp(reason, "-") == 0 ? "Working, with nothing to remark." : reason);
    }
}

const struct view sources_view = { "Sources", 0, draw_sources, .is_overlay = true };
