#include "ui/screen_frame.h"

#include "base/text.h"
#include "ui/canvas.h"
#include "ui/header.h"
#include "ui/keys.h"
#include "ui/moving_average.h"
#include "ui/snapshot_status.h"
#include "ui/widgets/traffic_graphs.h"

#include <string.h>

enum { LEAST_WIDTH = 50, LEAST_HEIGHT = 12 };

static void draw_modes(const struct ui *ui, struct pen *pen)
{
    char text[VALUE_TEXT_SIZE];

    if (baseline_covers(&ui->baseline, &ui->snapshot) &&
        !pen_at_end(pen, ROLE_ACCENT, " since %s ", ui_clock(text, ui->baseline.wall_ns, false)))
        pen_at_end(pen, ROLE_ACCENT, " baseline ");
    if (ui->average_seconds)
        pen_at_end(pen, ROLE_ACCENT, " avg %s ", span_text(ui, text, average_slots(&ui->history, ui->average_seconds)));
    if (ui->input.live && ui->preferences->interval_ns != SECOND)
        pen_at_end(pen, ROLE_DIM, " every %s ",
                   value_format(text, REAL(to_seconds(ui->preferences->interval_ns)), UNIT_SECONDS));
}

static void draw_tabs(struct ui *ui, struct pen pen)
{
    int needed = 0;

    for (enum tab tab = 0; tab < ui_tab_count(ui); tab++)
        needed += 3 + (int)strlen(ui_tab_view(tab)->name);
    for (enum tab tab = 0; tab < ui_tab_count(ui); tab++) {
        if (tab != ui->tab && !ui_tab_applies(ui, tab))
            continue;
        int start = pen.x;
        pen.selected = tab == ui->tab;
        pen_format(&pen, ROLE_ACCENT, " %d", (int)tab + 1);
        if (needed < COLS || pen.selected)
            pen_format(&pen, pen.selected ? ROLE_TITLE : ROLE_DIM, " %s", ui_tab_view(tab)->name);
        pen_space(&pen, pen.selected || needed + (int)ui_tab_count(ui) < COLS);
        ui_add_hotspot(ui, (struct hotspot){ { start, pen.y, pen.x - start, 1 }, .key = '1' + (int)tab });
    }
    pen.selected = false;
    draw_modes(ui, &pen);
}

static void click_crumb(struct ui *ui, int depth)
{
    while (ui->depth > (size_t)depth + 1)
        ui_back(ui);
}

static void draw_crumbs(struct ui *ui, struct pen pen)
{
    size_t first = ui->depth - 1;

    for (size_t used = strlen(ui_page(ui)->crumb) + 6;
         first && (used += strlen(ui->path[first - 1]->crumb) + 3) <= (size_t)COLS;)
        first--;
    pen_space(&pen, 1);
    if (first)
        pen_glyph(&pen, ROLE_DIM, glyphs->ellipsis, 1);
    for (size_t depth = first; depth < ui->depth; depth++) {
        if (depth)
            pen_format(&pen, ROLE_DIM, " %s ", glyphs->crumb);
        int start = pen.x;
        pen_text(&pen, depth + 1 == ui->depth ? ROLE_TITLE : ROLE_DIM, ui->path[depth]->crumb);
        ui_add_hotspot(
            ui, (struct hotspot){ { start, pen.y, pen.x - start, 1 }, .click = click_crumb, .number = (int)depth });
    }
}

static void draw_prompt(const struct prompt *prompt, struct pen pen)
{
    const char *text = prompt->text;

    pen_format(&pen, ROLE_ACCENT, " %s: ", prompt->label);
    int room = pen_room(&pen) - 3 - MIN((int)text_width(prompt->problem), pen_room(&pen) * 2 / 3);
    while (*text && ((int)strlen(text) > room || (*text & 0xc0) == 0x80))
        text++;
    pen_text(&pen, ROLE_TITLE, text);
    pen_glyph(&pen, ROLE_ACCENT, L'_', 1);
    pen_format(&pen, ROLE_WARNING, "  %s", prompt->problem);
}

static void draw_status(struct ui *ui, struct pen pen, const struct headline *headline)
{
    const struct finding_row *top = headline ? top_finding_among(headline->findings) : top_finding(&ui->snapshot);

    if (ui->message_until_ns <= time_monotonic_ns())
        ui->message_until_ns = 0;
    if (ui->prompt.label) {
        draw_prompt(&ui->prompt, pen);
    } else if (ui->message_until_ns) {
        pen_format(&pen, ui->message_role, " %s", ui->message);
    } else if (top) {
        if (!headline)
            ui_add_hotspot(ui, (struct hotspot){ { pen.x, pen.y, pen_room(&pen), 1 }, .key = '1' + TAB_HEALTH });
        pen_space(&pen, 1);
        pen_text(&pen, severity_role(top->severity), severity_mark(top->severity));
        if (headline && top->subject.host && !finding_is_cross_host(top))
            pen_format(&pen, ROLE_TEXT, " %s:", top->subject.host);
        pen_format(&pen, top->severity > SEVERITY_INFO ? ROLE_TEXT : ROLE_DIM, " %s", top->message);
    } else if (!headline && UI_ROWS(ui, FINDINGS) && section_count(UI_ROWS(ui, PORTS))) {
        pen_text(&pen, ROLE_DIM, " Nothing wrong found");
        if (ui->input.cluster && ui->snapshot.host)
            pen_format(&pen, ROLE_DIM, " on %s", ui->snapshot.host);
    }
}

struct footer {
    struct ui *ui;
    struct pen pen;
};

static void draw_key(struct footer *footer, const char *name, const char *label, int key)
{
    struct pen *pen = &footer->pen;
    int width = (int)(strlen(name) + strlen(label)) + 3;

    if (width > pen_room(pen))
        return;
    ui_add_hotspot(footer->ui, (struct hotspot){ { pen->x, pen->y, width, 1 }, .key = key });
    pen_format(pen, ROLE_ACCENT, " %s", name);
    pen_format(pen, ROLE_DIM, " %s ", label);
}

static void draw_binding(const struct binding *binding, void *context)
{
    struct footer *footer = context;
    if (binding->footer)
        draw_key(footer, binding->name, binding->keys[0] == ' ' && footer->ui->paused ? "Resume" : binding->footer,
                 binding->keys[0]);
}

static void draw_footer(struct ui *ui, struct pen pen)
{
    struct footer footer = { ui, pen };

    if (ui->prompt.label) {
        draw_key(&footer, "Enter", "Accept", KEY_RETURN);
        draw_key(&footer, "Esc", "Cancel", KEY_ESCAPE);
        return;
    }
    footer.pen.end -= (int)strlen(" ? Help  q Quit ");
    keys_each(ui, ui_page(ui)->view, draw_binding, &footer);
    footer.pen.end = pen.end;
    draw_key(&footer, "?", "Help", '?');
    draw_key(&footer, "q", "Quit", 'q');
}

bool frame_fits(void)
{
    return COLS >= LEAST_WIDTH && LINES >= LEAST_HEIGHT;
}

void frame_compose(struct ui *ui)
{
    struct rect area = { 0, 0, COLS, LINES };
    char text[80];

    canvas_begin();
    ui->hotspots.count = 0;
    if (!frame_fits()) {
        pen_paragraph(&area, ROLE_WARNING,
                      FORMAT(text, "Too small: rdmatop needs %dx%d. q quits.", LEAST_WIDTH, LEAST_HEIGHT));
        return;
    }
    const struct headline *headline = ui_page(ui)->view->headline ? ui_page(ui)->view->headline(ui, ui_page(ui)) : NULL;
    header_draw(ui, pen_at(rect_take_top(&area, 1), 0), headline);
    draw_tabs(ui, pen_at(rect_take_top(&area, 1), 0));
    if (ui->depth > 1)
        draw_crumbs(ui, pen_at(rect_take_top(&area, 1), 0));
    struct pen footer = pen_at(rect_take_bottom(&area, 1), 0);
    draw_status(ui, pen_at(rect_take_bottom(&area, 1), 0), headline);
    if (time_bar_is_shown(ui))
        time_bar_draw(ui, pen_at(rect_take_bottom(&area, 1), 0));
    ui_page(ui)->view->draw(ui, ui_page(ui), area);
    if (ui->prompt.label && ui->prompt.draw)
        ui->prompt.draw(ui, area);
    draw_footer(ui, footer);
}

void frame_draw(struct ui *ui)
{
    frame_compose(ui);
    canvas_show();
}
