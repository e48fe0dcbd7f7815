#include "ui/keys.h"

#include "ui/canvas.h"
#include "ui/moving_average.h"
#include "ui/save_keys.h"
#include "ui/screen_frame.h"
#include "ui/widgets/traffic_graphs.h"

#include <limits.h>
#include <string.h>

static bool has_list(const struct ui *ui)
{
    return ui_page(ui)->list.columns.table && !ui_page(ui)->view->is_overlay;
}

static bool shows_columns(const struct ui *ui)
{
    return has_list(ui) && ui_page(ui)->list.shows_columns;
}

static bool can_go_back(const struct ui *ui)
{
    return ui->depth > 1 || *ui_page(ui)->list.filter_text;
}

static bool sets_pace(const struct ui *ui)
{
    return ui->input.live;
}

static void switch_view(struct ui *ui, int key)
{
    size_t count = ui_tab_count(ui);
    enum tab tab = ui->tab;

    do
        tab = (enum tab)((tab + (key == KEY_BTAB ? count - 1 : 1)) % count);
    while (!ui_tab_applies(ui, tab));
    ui_switch_tab(ui, tab);
}

static void move_cursor(struct ui *ui, int key)
{
    struct page *page = ui_page(ui);
    int screenful = MAX(LINES - 8, 1), right = (key == KEY_RIGHT || key == 'l') - (key == KEY_LEFT || key == 'h');
    int down = key == KEY_NPAGE   ? screenful
               : key == KEY_PPAGE ? -screenful
               : key == KEY_END   ? INT_MAX / 2
               : key == KEY_HOME  ? -INT_MAX / 2
                                  : (key == KEY_DOWN || key == 'j') - (key == KEY_UP || key == 'k');

    if (page->view->steer && page->view->steer(ui, page, right, down))
        return;
    list_move(&page->list, down);
    const struct field *field = right ? list_move_column(&page->list, right) : NULL;
    if (field)
        ui_say(ui, ROLE_TEXT, "%s (%s): %s", field->title, field->key, field->help);
}

static void go_back(struct ui *ui, int key)
{
    struct list *list = &ui_page(ui)->list;

    if (*list->filter_text)
        list_set_filter(list, "");
    else
        ui_back(ui);
}

static void take_filter(struct ui *ui, bool done)
{
    const char *problem = list_set_filter(&ui_page(ui)->list, ui->prompt.text);
    FORMAT(ui->prompt.problem, "%s", problem ? problem : "");
}

static void ask_filter(struct ui *ui, int key)
{
    ui_ask(ui, "Filter", ui_page(ui)->list.filter_text, take_filter);
}

static void sort(struct ui *ui, int key)
{
    struct list *list = &ui_page(ui)->list;

    list_sort_next(list, key == 'S');
    if (list->sort)
        ui_say(ui, ROLE_TEXT, "Sorted by %s, %s first: %s", list->sort->key, list->descending ? "highest" : "lowest",
               list->sort->help);
    else
        ui_say(ui, ROLE_TEXT, "Back in the usual order");
}

void keys_next_metric(struct ui *ui, int key)
{
    ui->metric = (ui_link_metric(ui) + 1) % LINK_METRIC_COUNT;
}

void keys_next_of_all_metrics(struct ui *ui, int key)
{
    ui->metric = (ui->metric + 1) % METRIC_COUNT;
}

static void set_baseline(struct ui *ui, int key)
{
    if (key == 'B')
        baseline_clear(&ui->baseline);
    else
        baseline_set(&ui->baseline, &ui->snapshot);
    ui_say(ui, ROLE_TEXT,
           key == 'B' ? "Showing the counters' own totals"
                      : "Totals now count from here; no counter was cleared. B undoes this.");
}

static void change_interval(struct ui *ui, int key)
{
    static const unsigned steps_ms[] = { 100, 250, 500, 1000, 2000, 5000, 10000, 30000, 60000 };
    uint64_t *interval_ns = &ui->preferences->interval_ns, before_ns = *interval_ns;
    char text[VALUE_TEXT_SIZE];

    for (size_t i = 0; i < ARRAY_LEN(steps_ms); i++) {
        uint64_t step_ns = steps_ms[key == '-' ? i : ARRAY_LEN(steps_ms) - 1 - i] * MILLISECOND;
        if (key == '-' ? step_ns < before_ns : step_ns > before_ns)
            *interval_ns = step_ns;
    }
    live_host_set_interval(ui->input.live, *interval_ns);
    ui_say(ui, ROLE_TEXT, "Sampling every %s", value_format(text, REAL(to_seconds(*interval_ns)), UNIT_SECONDS));
}

static void change_window(struct ui *ui, int key)
{
    unsigned *seconds = &ui->average_seconds;
    char text[VALUE_TEXT_SIZE];

    *seconds = !*seconds ? 10 : *seconds == 10 ? 60 : *seconds == 60 ? 300 : 0;
    if (*seconds)
        ui_say(ui, ROLE_TEXT, "Local ports' traffic and wait are averaged over %s",
               span_text(ui, text, average_slots(&ui->history, *seconds)));
    else
        ui_say(ui, ROLE_TEXT, "Showing the latest sample");
}

static void change_units(struct ui *ui, int key)
{
    ui->preferences->bytes = !ui->preferences->bytes;
    ui_say(ui, ROLE_TEXT, "Rates in %s per second", ui->preferences->bytes ? "bytes" : "bits");
}

static void change_theme(struct ui *ui, int key)
{
    struct themes *themes = &ui->preferences->themes;

    themes->current = (themes->current + 1) % themes->all.count;
    canvas_set_theme(&themes->all.items[themes->current]);
    ui_say(ui, ROLE_TEXT, "Theme: %s", themes->all.items[themes->current].name);
}

static void toggle_overlay(struct ui *ui, int key)
{
    const struct view *view = key == 'i' ? &sources_view : key == 'c' ? &columns_view : &help_view;
    bool was_open = ui_page(ui)->view == view;

    if (ui_page(ui)->view->is_overlay)
        ui_back(ui);
    if (!was_open)
        ui_open(ui, view, (struct scope){ 0 }, "%s", view->name);
}

static void quit(struct ui *ui, int key)
{
    ui->quitting = true;
}

const struct binding general_bindings[] = {
    { { KEY_ESCAPE, KEY_BACKSPACE }, "Esc", "Back", "Clear the filter, or go back", go_back, can_go_back },
    { { '\t', KEY_BTAB }, "Digits Tab", NULL, "Switch views", switch_view, NULL },
    { { KEY_UP, KEY_DOWN, 'j', 'k', KEY_PPAGE, KEY_NPAGE, KEY_HOME, KEY_END },
      "Up Down",
      NULL,
      "Move the cursor. So do j, k, PgUp, PgDn, Home and End",
      move_cursor,
      NULL },
    { { KEY_LEFT, KEY_RIGHT, 'h', 'l' },
      "Left Right",
      NULL,
      "Choose a cell, or choose a column and see what it means. So do h and l",
      move_cursor,
      NULL },
    { { '/' }, "/", "Filter", "Keep the rows that match a word, or a test such as state=ERR", ask_filter, has_list },
    { { 's', 'S' }, "s", "Sort", "Sort by the chosen column, or the next; S reverses", sort, has_list },
    { { ':' }, ":", "Find", "Jump to a host, device, QP, pid, job, node, LID or GUID", search_start, NULL },
    { { 'w' }, "w", "Snapshot", "Write everything to a new JSON file in the current folder", saving_snapshot, NULL },
    { { 'b', 'B' },
      "b",
      "Baseline",
      "Count totals and growth from now. No counter is cleared. B undoes it",
      set_baseline,
      NULL },
    { { 'c' }, "c", "Columns", "Choose columns", toggle_overlay, shows_columns },
    { { 'i' },
      "i",
      "Sources",
      "Show where the data comes from, what it costs, and why any is missing",
      toggle_overlay,
      NULL },
    { { '+', '-', '=' }, "+ -", NULL, "Lengthen or shorten the interval", change_interval, sets_pace },
    { { 'a' }, "a", NULL, "Average over 10 s, 60 s, 5 min, or not at all", change_window, NULL },
    { { 'u' }, "u", NULL, "Switch between bits and bytes", change_units, NULL },
    { { 'T' }, "T", NULL, "Switch to the next theme", change_theme, NULL },
    { { '?', KEY_F(1) }, "?", NULL, "Show or hide this help", toggle_overlay, NULL },
    { { 'q', KEY_F(10) }, "q", NULL, "Quit", quit, NULL },
    { .name = NULL },
};

static bool binds(const struct binding *binding, int key)
{
    for (size_t i = 0; i < ARRAY_LEN(binding->keys) && binding->keys[i]; i++)
        if (binding->keys[i] == key)
            return true;
    return false;
}

void keys_each(const struct ui *ui, const struct view *view, void (*each)(const struct binding *binding, void *context),
               void *context)
{
    /* In a replay the keys for time matter most. */
    bool timely = ui->input.replay || ui->paused;
    const struct binding *const groups[] = { view->bindings, timely ? time_bindings : general_bindings,
                                             timely ? general_bindings : time_bindings };

    for (size_t group = 0; group < ARRAY_LEN(groups); group++) {
        for (const struct binding *binding = groups[group]; binding && binding->name; binding++) {
            bool shadowed = false;
            for (const struct binding *own = view->bindings; group && own && own->name; own++)
                shadowed |= binds(own, binding->keys[0]) && (!own->applies || own->applies(ui));
            if (!shadowed && (!binding->applies || binding->applies(ui)))
                each(binding, context);
        }
    }
}

struct lookup {
    int key;
    const struct binding *found;
};

static void match_key(const struct binding *binding, void *context)
{
    struct lookup *lookup = context;
    lookup->found = !lookup->found && binds(binding, lookup->key) ? binding : lookup->found;
}

void keys_press(struct ui *ui, int key)
{
    struct lookup lookup = { .key = key };

    ui->message_until_ns = 0;
    if (ui->prompt.label) {
        prompt_take_key(ui, key);
    } else if (key >= '1' && key < '1' + (int)ui_tab_count(ui)) {
        ui_switch_tab(ui, (enum tab)(key - '1'));
    } else {
        keys_each(ui, ui_page(ui)->view, match_key, &lookup);
        if (lookup.found)
            lookup.found->run(ui, key);
    }
}

static void take_mouse(struct ui *ui)
{
    enum { ROWS_A_NOTCH = 3 };
    MEVENT event;

    if (getmouse(&event) != OK)
        return;
    for (int row = 0; event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED) && row < ROWS_A_NOTCH; row++)
        keys_press(ui, event.bstate & BUTTON4_PRESSED ? KEY_UP : KEY_DOWN);
    for (size_t i = ui->hotspots.count; event.bstate & BUTTON1_PRESSED && !ui->prompt.label && i--;) {
        struct hotspot spot = ui->hotspots.items[i];
        if (!rect_contains(spot.area, event.x, event.y))
            continue;
        if (spot.click)
            spot.click(ui, spot.number);
        else
            keys_press(ui, spot.key);
        return;
    }
}

/* Pasted text is only ever text. As keys it could write files, start a sweep or quit. */
static void take_pasted(struct ui *ui, int character)
{
    if (ui->prompt.label)
        prompt_take_key(ui, character);
    else
        ui_say(ui, ROLE_WARNING, "Pasted text is not taken as keys. Press / or : first, then paste.");
}

void keys_take_all(struct ui *ui)
{
    bool drawn = true;

    for (int key; !ui->quitting && (key = terminal_key()) != ERR; drawn = false) {
        if (key & KEY_PASTED) {
            take_pasted(ui, key & ~KEY_PASTED);
            continue;
        }
        /* A key acts on what the one before it brought up, even if they were typed faster than the screen. */
        if (!drawn && key != KEY_UP && key != KEY_DOWN && (!ui->prompt.label || key == KEY_RETURN))
            frame_compose(ui);
        if (key == '\f' || key == KEY_RESIZE)
            canvas_forget();
        else if (!frame_fits()) /* A view that is not drawn does not follow its keys. */
            ui->quitting = key == 'q';
        else if (key == KEY_MOUSE)
            take_mouse(ui);
        else
            keys_press(ui, key);
    }
}
