/* The ticket for one cable. It has no box, so that its text can be selected and pasted. */
#include "analysis/cables/cable_ticket.h"
#include "base/fatal.h"
#include "ui/keys.h"
#include "ui/save_keys.h"

#include <stdlib.h>
#include <string.h>

/* The caller frees it. */
static char *ticket_text(const struct ui *ui)
{
    const struct scope *scope = &ui_page(ui)->scope;
    const struct port_row *local = port_find(UI_ROWS(ui, PORTS), scope->device, scope->port);
    struct cable_readings cable = local ? cable_at_local_port(&ui->snapshot, local, NULL)
                                        : cable_at_fabric_port(&ui->snapshot, scope->guid, scope->port);
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);

    if (out)
        cable_ticket_write(out, &ui->snapshot, &cable);
    if (!out || fclose(out) != 0)
        fatal("out of memory");
    return text;
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    char *text = ticket_text(ui), *rest = text;
    int count = 0;

    for (const char *letter = text; *letter; letter++)
        count += *letter == '\n';
    if (count > area.height) {
        struct pen pen = pen_at(rect_take_bottom(&area, 1), 0);
        pen_text(&pen, ROLE_DIM,
                 page->top < count - area.height ? "Down shows more; Enter saves all of it to a file." : "");
    }
    page->top = CLAMP(page->top, 0, MAX(count - area.height, 0));
    for (int line = 0; line < count; line++) {
        struct pen pen = pen_at(area, line - page->top);
        pen_text(&pen, line ? ROLE_TEXT : ROLE_TITLE, strsep(&rest, "\n"));
    }
    free(text);
}

static bool scroll_ticket(struct ui *ui, struct page *page, int right, int down)
{
    page->top = MAX(page->top + down, 0);
    return true;
}

static void demand(struct ui *ui, const struct page *page, struct demand *demand)
{
    demand->live |= page->scope.device ? OWN_CABLE_TABLES : ui->sweeping ? 0 : TABLE(SWITCH_PORTS);
    demand->focus.device = page->scope.device;
    demand->focus.node_guid = page->scope.guid;
    demand->focus.port = page->scope.port;
}

static void save(struct ui *ui, int key)
{
    char *text = ticket_text(ui);

    saving_text(ui, text, "cable.txt");
    free(text);
}

void open_ticket(struct ui *ui, struct scope scope)
{
    ui_open(ui, &ticket_view, scope, "ticket");
}

void open_ticket_of_page(struct ui *ui, int key)
{
    open_ticket(ui, ui_page(ui)->scope);
}

static const struct binding bindings[] = {
    { OPEN_KEY, "Save", "Write the ticket to a new text file in this folder", save, NULL },
    { .name = NULL },
};

const struct view ticket_view = {
    .name = "Ticket", .draw = draw, .demand = demand, .steer = scroll_ticket, .bindings = bindings
};
