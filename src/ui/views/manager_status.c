#include "ui/views/manager_status.h"

#include "base/text.h"
#include "ui/time_axis.h"

enum { RANK_STANDBY, RANK_MASTER, RANK_SILENT, RANK_COUNT };

unsigned manager_rank(const void *row)
{
    const struct sm_row *sm = row;
    return sm->contact == SM_SILENT ? RANK_SILENT : sm->state == SM_MASTER ? RANK_MASTER : RANK_STANDBY;
}

void manager_draw_state(const struct ui *ui, struct pen *pen, const struct sm_row *sm)
{
    char text[VALUE_TEXT_SIZE];

    if (sm->contact == SM_SILENT) {
        pen_text(pen, ROLE_CRITICAL, "SILENT");
        if (ROW_HAS(sm, last_state))
            pen_whole(pen, ROLE_DIM, ", was %s", ui_field(ui, text, TABLE_SMS, sm, "last_state"));
        return;
    }
    pen_text(pen,
             sm->state == SM_MASTER    ? ROLE_GOOD
             : sm->state == SM_STANDBY ? ROLE_TEXT
                                       : ROLE_WARNING,
             ui_field(ui, text, TABLE_SMS, sm, "state"));
    pen_text(pen, ROLE_WARNING, row_is_stale(sm, &ui->snapshot.at) ? ", stale" : "");
}

void manager_draw_heartbeat(const struct ui *ui, struct pen *pen, const struct sm_row *sm)
{
    const struct manager_past *past = manager_history_find(&ui->history.managers, sm);
    struct time_axis axis = time_axis_fit(&ui->history, pen_room(pen));

    for (int column = 0; column < axis.width; column++) {
        struct age_range ages = time_axis_ages(axis, column);
        enum heartbeat worst = BEAT_NOT_ASKED;
        for (int age = ages.newest; age <= ages.oldest; age++)
            worst = MAX(worst, manager_history_sample(past, ui->history.now - age).beat);
        if (worst == BEAT_SILENT)
            heat_draw_mark(pen, MARK_DOWN, 1);
        else if (worst == BEAT_ANSWERED)
            pen_glyph(pen, ROLE_GOOD, glyphs->slim[SLIM_FULL], 1);
        else
            pen_glyph(pen, ROLE_BORDER, glyphs->slim[SLIM_TRACK], 1);
    }
}

static void draw_brief_line(const struct ui *ui, struct pen pen, const struct sm_row *sm, int name_width)
{
    pen_left(&pen, ROLE_TEXT, sm->name ? sm->name : "unknown", name_width);
    pen_space(&pen, 2);
    struct pen state = pen;
    manager_draw_state(ui, &state, sm);
    pen_space(&pen, MAX(state.x - pen.x + 2, 9));
    if (ROW_HAS(sm, priority))
        pen_whole(&pen, ROLE_DIM, "priority %-2u  ", sm->priority);
    if (sm->lid)
        pen_whole(&pen, ROLE_DIM, "LID %u", sm->lid);
}

void managers_draw_brief(struct ui *ui, struct rect area)
{
    struct box box = box_draw(area, "Subnet managers");
    int name_width = 7, hidden = (int)section_count(UI_ROWS(ui, SMS)) - box.inside.height;

    ui_add_hotspot(ui, (struct hotspot){ .area = area, .key = '1' + TAB_SMS });
    SECTION_EACH (const struct sm_row, sm, UI_ROWS(ui, SMS))
        name_width = MAX(name_width, MIN((int)text_width(sm->name ? sm->name : ""), box.inside.width / 2));
    for (unsigned rank = RANK_COUNT; rank-- > 0;)
        SECTION_EACH (const struct sm_row, sm, UI_ROWS(ui, SMS))
            if (manager_rank(sm) == rank)
                draw_brief_line(ui, pen_at(rect_take_top(&box.inside, 1), 0), sm, name_width);
    if (hidden > 0)
        pen_at_end(&box.bottom, ROLE_DIM, " %d more ", hidden);
}
