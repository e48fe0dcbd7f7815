/* Subnet managers: a pane for each, as far as there is room, above a list of all. */
#include "ui/keys.h"

enum { PANE_HEIGHT = 6, PANE_LEAST_WIDTH = 40 };

static void draw_fact(const struct ui *ui, struct pen *pen, const struct sm_row *sm, const char *label, const char *key)
{
    char text[VALUE_TEXT_SIZE];

    pen_format(pen, ROLE_DIM, "%s ", label);
    pen_whole(pen, ROLE_TEXT, "%s", ui_field(ui, text, TABLE_SMS, sm, key));
    pen_space(pen, 3);
}

static void draw_pane(const struct ui *ui, struct rect area, const struct sm_row *sm, bool active)
{
    struct box box = box_draw_active(area, sm->name ? sm->name : "Unknown", active);
    struct pen pen = pen_at(box.inside, 0);
    char text[VALUE_TEXT_SIZE];

    pen_at_end(&box.top, ROLE_DIM, " %s ", sm->subnet ? sm->subnet : "");
    if (sm->contact == SM_SILENT) {
        pen_text(&pen, ROLE_CRITICAL, "SILENT");
        if (ROW_HAS(sm, last_state))
            pen_format(&pen, ROLE_DIM, ", was %s", ui_field(ui, text, TABLE_SMS, sm, "last_state"));
    } else {
        pen_text(&pen,
                 sm->state == SM_MASTER    ? ROLE_GOOD
                 : sm->state == SM_STANDBY ? ROLE_ACCENT
                                           : ROLE_WARNING,
                 ui_field(ui, text, TABLE_SMS, sm, "state"));
        pen_text(&pen, ROLE_WARNING, row_is_stale(sm, &ui->snapshot.at) ? ", stale" : "");
    }
    pen_space(&pen, 3);
    draw_fact(ui, &pen, sm, "priority", "priority");
    pen = pen_at(box.inside, 1);
    draw_fact(ui, &pen, sm, "lid", "lid");
    draw_fact(ui, &pen, sm, "guid", "guid");
    pen = pen_at(box.inside, 2);
    draw_fact(ui, &pen, sm, "activity", "act_count");
    draw_fact(ui, &pen, sm, "per s", "act_per_s");
    pen = pen_at(box.inside, 3);
    if (sm->answered_ns && sm->answered_ns + SECOND > ui->snapshot.at.now_ns)
        pen_text(&pen, ROLE_DIM, "last answer just now");
    else if (sm->answered_ns)
        pen_format(
            &pen, sm->contact == SM_SILENT ? ROLE_WARNING : ROLE_DIM, "last answer %s ago",
            value_format(text,
                         REAL((int)to_seconds(ui->snapshot.at.now_ns - MIN(sm->answered_ns, ui->snapshot.at.now_ns))),
                         UNIT_SECONDS));
    else
        pen_text(&pen, ROLE_DIM, sm->contact == SM_LISTED ? "known only from the master's list" : "has never answered");
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    struct list *list = &page->list;

    list_use(list, TABLE_SMS, NULL, NULL);
    list_update(list, &ui->snapshot, NULL, NULL);
    int count = (int)list->order.count, across = CLAMP(area.width / PANE_LEAST_WIDTH, 1, CLAMP(count, 2, 4));
    int lines = CLAMP((area.height - MIN(count, 6) - 3) / PANE_HEIGHT, 0, (count + across - 1) / across);
    size_t position = lines ? list->cursor - list->cursor % (size_t)(lines * across) : 0;
    for (int line = 0; line < lines && position < list->order.count; line++) {
        struct rect strip = rect_take_top(&area, PANE_HEIGHT);
        for (int column = 0; column < across && position < list->order.count; column++, position++) {
            struct rect pane = rect_take_left(&strip, strip.width / (across - column));
            draw_pane(ui, pane, list_row(list, position), position == list->cursor);
            list_add_row_hotspot(ui, pane, position);
        }
    }
    struct box box = box_draw(area, "Subnet managers");
    list_draw(ui, list, &box, "No subnet manager");
    const struct source_row *standbys = source_named(&ui->snapshot, "standbys");
    if (standbys && standbys->status != SOURCE_OK)
        pen_format(&box.bottom, ROLE_WARNING, " listing standbys is %s ", standbys->reason);
    else if (count)
        pen_whole(&box.bottom, ROLE_DIM, " activity may rest between sweeps; an answer is what shows life ");
}

const struct view sms_view = { "SM", TABLE(SMS), draw, .steer = NULL };
