/* Moving between pages, and the small services that every view uses. */
#include "ui/ui.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MESSAGE_LIFE (6 * SECOND)

const struct view *ui_tab_view(enum tab tab)
{
    static const struct view *const views[TAB_COUNT] = { &overview_view,  &ports_view,   &objects_view,
                                                         &processes_view, &fabric_view,  &sms_view,
                                                         &health_view,    &cluster_view, &job_view };
    return views[tab];
}

size_t ui_tab_count(const struct ui *ui)
{
    return ui->input.is_job ? TAB_COUNT : ui->input.cluster ? TAB_JOB : TAB_CLUSTER;
}

bool ui_tab_applies(const struct ui *ui, enum tab tab)
{
    if ((tab != TAB_FABRIC && tab != TAB_SMS) || !section_count(UI_ROWS(ui, PORTS)) ||
        section_count(UI_ROWS(ui, SMS)) || section_count(UI_ROWS(ui, FABRIC_NODES)))
        return true;
    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS))
        if (port->protocol <= PROTOCOL_OPA)
            return true;
    return false;
}

/* A page out of sight must not keep large sections alive. */
static void leave(struct page *page)
{
    list_release_rows(&page->list);
    heatmap_release_rows(&page->heatmap);
}

static void close_page(struct page *page)
{
    list_free(&page->list);
    heatmap_free(&page->heatmap);
    if (page->view->free_state)
        page->view->free_state(page->state);
    free(page->state);
    free(page);
}

static struct page *new_page(const struct view *view)
{
    struct page *page = NEW(struct page);

    page->view = view;
    page->bar = NO_BAR;
    page->state = view->state_size ? allocate(1, view->state_size) : NULL;
    return page;
}

void ui_back(struct ui *ui)
{
    if (ui->depth > 1)
        close_page(ui->path[--ui->depth]);
}

void ui_switch_tab(struct ui *ui, enum tab tab)
{
    while (ui->depth > 1)
        ui_back(ui);
    if (ui->depth)
        leave(ui->path[0]);
    if (!ui->roots[tab]) {
        ui->roots[tab] = new_page(ui_tab_view(tab));
        FORMAT(ui->roots[tab]->crumb, "%s", ui_tab_view(tab)->name);
    }
    ui->tab = tab;
    ui->path[0] = ui->roots[tab];
    ui->depth = 1;
}

struct page *ui_open(struct ui *ui, const struct view *view, struct scope scope, const char *crumb, ...)
{
    struct page *page = new_page(view);
    va_list values;

    page->scope = scope;
    va_start(values, crumb);
    vformat_into(page->crumb, sizeof(page->crumb), crumb, values);
    va_end(values);
    leave(ui_page(ui));
    /* One can walk from cable to cable for ever; the oldest steps then go. */
    if (ui->depth == MAX_DEPTH) {
        close_page(ui->path[1]);
        memmove(ui->path + 1, ui->path + 2, (--ui->depth - 1) * sizeof(*ui->path));
    }
    return ui->path[ui->depth++] = page;
}

void ui_say(struct ui *ui, enum role role, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    vformat_into(ui->message, sizeof(ui->message), format, values);
    va_end(values);
    ui->message_role = role;
    ui->message_until_ns = time_monotonic_ns() + MESSAGE_LIFE;
}

void ui_ask(struct ui *ui, const char *label, const char *text, void (*take)(struct ui *ui, bool done))
{
    ui->prompt = (struct prompt){ .label = label, .take = take };
    FORMAT(ui->prompt.text, "%s", text);
    FORMAT(ui->prompt.before, "%s", text);
}

void ui_add_hotspot(struct ui *ui, struct hotspot hotspot)
{
    *LIST_PUSH(ui->hotspots) = hotspot;
}

const char *ui_format(const struct ui *ui, char out[VALUE_TEXT_SIZE], struct value value, enum unit unit)
{
    char rate[VALUE_TEXT_SIZE];

    if (unit == UNIT_BIT_RATE && value.type && ui->preferences->bytes)
        return format_into(out, VALUE_TEXT_SIZE, "%s%s", value.estimate && value_number(value) > 0 ? "~" : "",
                           byte_rate_format(rate, value_number(value)));
    return value_format(out, value, unit);
}

const char *ui_field(const struct ui *ui, char out[VALUE_TEXT_SIZE], enum table_id table, const void *row,
                     const char *key)
{
    const struct field *field = table_field(tables[table], key);
    return ui_format(ui, out, field_value(field, row, &ui->snapshot.at), field->unit);
}

const char *ui_clock(char out[VALUE_TEXT_SIZE], uint64_t wall_ns, bool with_date)
{
    struct tm parts;
    strftime(out, VALUE_TEXT_SIZE, with_date ? "%F %T" : "%T",
             localtime_r(&(time_t){ (time_t)(wall_ns / SECOND) }, &parts));
    return out;
}
