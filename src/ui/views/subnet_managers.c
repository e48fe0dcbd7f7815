/* Subnet managers: a pane for each, with its activity and its answers over time. */
#include "base/text.h"
#include "ui/keys.h"
#include "ui/views/manager_status.h"
#include "ui/widgets/traffic_graphs.h"
#include "ui/widgets/wait_history.h"

#include <math.h>
#include <stdlib.h>

enum { PANE_LEAST_HEIGHT = 5, PANE_GOOD_HEIGHT = 9, PANE_LEAST_WIDTH = 64 };

static void draw_fact(const struct ui *ui, struct pen *pen, const struct sm_row *sm, const char *label, const char *key)
{
    char text[VALUE_TEXT_SIZE];
    const char *value = ui_field(ui, text, TABLE_SMS, sm, key);
    struct pen whole = *pen;

    if (!pen_whole(&whole, ROLE_DIM, "%s %s", label, value))
        return;
    pen_format(pen, ROLE_DIM, "%s ", label);
    pen_text(pen, ROLE_TEXT, value);
    pen_space(pen, 3);
}

static void draw_last_answer(const struct ui *ui, struct pen *pen, const struct sm_row *sm)
{
    int seconds = (int)to_seconds(ui->snapshot.at.now_ns - MIN(sm->answered_ns, ui->snapshot.at.now_ns));
    char text[VALUE_TEXT_SIZE];

    if (!sm->answered_ns)
        pen_text(pen, ROLE_DIM, sm->contact == SM_LISTED ? "known only from the master's list" : "has never answered");
    else if (!seconds)
        pen_text(pen, ROLE_DIM, "last answer just now");
    else
        pen_format(pen, sm->contact == SM_SILENT ? ROLE_WARNING : ROLE_DIM, "last answer %s ago",
                   value_format(text, REAL(seconds), UNIT_SECONDS));
    pen_space(pen, 3);
}

static float highest_activity(const struct ui *ui, const struct manager_past *past, struct age_range ages)
{
    float highest = NAN;

    for (int age = ages.newest; age <= ages.oldest; age++)
        highest = fmaxf(highest, manager_history_sample(past, ui->history.now - age).activity_per_s);
    return highest;
}

/* One scale for all managers, so that a standby looks as quiet as it is. */
static double activity_scale(const struct ui *ui)
{
    struct age_range all = { .oldest = history_length(&ui->history) - 1 };
    float peak = 0;

    SECTION_EACH (const struct sm_row, sm, UI_ROWS(ui, SMS))
        peak = fmaxf(peak, highest_activity(ui, manager_history_find(&ui->history.managers, sm), all));
    return graph_round_scale(peak);
}

static void draw_activity(const struct ui *ui, struct rect area, const struct sm_row *sm, double top)
{
    const struct manager_past *past = manager_history_find(&ui->history.managers, sm);
    struct rect labels = rect_take_left(&area, time_label_width(ui));
    struct time_axis axis = time_axis_fit(&ui->history, area.width);
    float *values = allocate((size_t)axis.width, sizeof(*values));
    struct pen scale = pen_at(labels, 0), name = pen_at(labels, labels.height - 1);
    char text[VALUE_TEXT_SIZE];

    for (int column = 0; column < axis.width; column++)
        values[column] = highest_activity(ui, past, time_axis_ages(axis, column));
    area_graph_draw(area, (struct area_graph){ .values = values, .top = top, .direction = ROLE_TX });
    free(values);
    if (labels.height > 1)
        pen_format(&scale, ROLE_DIM, "%s/s", value_format(text, REAL(top), UNIT_COUNT));
    pen_text(&name, ROLE_DIM, "activity");
}

static void draw_pane(const struct ui *ui, struct rect area, const struct sm_row *sm, bool active, double top)
{
    struct box box = box_draw_active(area, sm->name ? sm->name : "Unknown", active);
    struct pen pen = pen_at(rect_take_top(&box.inside, 1), 0), axis = box.bottom;

    manager_draw_state(ui, &pen, sm);
    pen_space(&pen, 3);
    draw_fact(ui, &pen, sm, "priority", "priority");
    draw_fact(ui, &pen, sm, "LID", "lid");
    draw_fact(ui, &pen, sm, "GUID", "guid");
    pen = pen_at(rect_take_top(&box.inside, 1), 0);
    draw_last_answer(ui, &pen, sm);
    draw_fact(ui, &pen, sm, "activity count", "act_count");
    draw_fact(ui, &pen, sm, "per second", "act_per_s");
    pen = pen_at(rect_take_bottom(&box.inside, 1), 0);
    pen_left(&pen, ROLE_DIM, "heartbeat", time_label_width(ui));
    manager_draw_heartbeat(ui, &pen, sm);
    draw_activity(ui, box.inside, sm, top);
    pen_space(&axis, 1 + time_label_width(ui));
    time_axis_draw(&ui->history, axis, time_axis_fit(&ui->history, box.inside.width - time_label_width(ui)));
    if (sm->subnet)
        pen_at_end(&box.top, ROLE_DIM, " subnet of %s ", sm->subnet);
}

static int count_managed_ports(const struct ui *ui)
{
    int count = 0;

    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS))
        count += port->protocol == PROTOCOL_IB;
    return count;
}

static void draw_our_ports(const struct ui *ui, struct rect area)
{
    struct box box = box_draw(area, "What the master has given our ports");
    char label[96];

    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS)) {
        if (port->protocol != PROTOCOL_IB)
            continue;
        struct rect line = rect_take_top(&box.inside, 1);
        struct pen name = pen_at(rect_take_left(&line, port_label_width(ui) + 2), 0);
        pen_text(&name, ROLE_TEXT, port_label(label, port));
        facts_draw(ui, line, TABLE_PORTS, port, "state sm_lid membership mtu lid");
    }
}

static void draw_events(const struct ui *ui, struct rect area)
{
    struct box box = box_draw(area, "Changes among the managers");
    int first_line = box.inside.y;
    char text[VALUE_TEXT_SIZE];

    SECTION_EACH (const struct event_row, event, UI_ROWS(ui, EVENTS)) {
        if (!text_starts(ui_field(ui, text, TABLE_EVENTS, event, "kind"), "sm_"))
            continue;
        struct pen pen = pen_at(rect_take_top(&box.inside, 1), 0);
        pen_format(&pen, ROLE_DIM, "%s  ", value_format(text, WHOLE(event->time_ns), UNIT_TIME));
        pen_text(&pen, ROLE_TEXT, event->message);
    }
    if (box.inside.y == first_line && UI_ROWS(ui, EVENTS))
        pen_paragraph(&box.inside, ROLE_DIM, "No manager has gone silent or taken over since rdmatop started.");
}

/* Takes what the managers' own panes can spare. */
static void draw_context(const struct ui *ui, struct rect *area, int managers)
{
    enum { PORTS_WIDTH = 84, LEAST_EVENTS_WIDTH = 44, LEAST_HEIGHT = 5 };
    int height = MAX(count_managed_ports(ui) + 2, LEAST_HEIGHT);

    if (!count_managed_ports(ui) || area->height - height < managers * PANE_GOOD_HEIGHT)
        return;
    struct rect strip = rect_take_bottom(area, height);
    if (strip.width >= PORTS_WIDTH + LEAST_EVENTS_WIDTH)
        draw_events(ui, rect_take_right(&strip, strip.width - PORTS_WIDTH));
    draw_our_ports(ui, strip);
}

static void draw_note(const struct ui *ui, const struct list *list, struct pen pen)
{
    const struct source_row *standbys = source_named(&ui->snapshot, "standbys");

    list_draw_position(list, &(struct box){ .bottom = pen });
    pen.end -= list->visible < list->order.count ? 12 : 0;
    if (*list->filter_text)
        return;
    if (standbys && standbys->status != SOURCE_OK)
        pen_format(&pen, ROLE_WARNING, " Listing standbys is %s", standbys->reason);
    else
        pen_whole(&pen, ROLE_DIM, " A manager that answers is alive, even if its activity rests between sweeps.");
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    struct list *list = &page->list;

    list_use(list, TABLE_SMS, NULL, NULL);
    list->rank = manager_rank;
    list_update(list, &ui->snapshot, NULL, NULL);
    if (!list->order.count) {
        struct box box = box_draw(area, "Subnet managers");
        list_draw_position(list, &box);
        list_draw_empty(ui, list, box.inside, "No subnet manager");
        return;
    }
    struct pen note = pen_at(rect_take_bottom(&area, 1), 0);
    draw_context(ui, &area, (int)list->order.count);
    int count = (int)list->order.count, tall_lines = MAX(area.height / PANE_GOOD_HEIGHT, 1);
    int across = CLAMP((count + tall_lines - 1) / tall_lines, 1, MAX(area.width / PANE_LEAST_WIDTH, 1));
    int lines = CLAMP(area.height / PANE_LEAST_HEIGHT, 1, (count + across - 1) / across);
    double top = activity_scale(ui);

    list->top = list->cursor - list->cursor % (size_t)(lines * across);
    list->visible = MIN((size_t)(lines * across), list->order.count - list->top);
    for (size_t position = list->top; lines > 0; lines--) {
        struct rect strip = rect_take_top(&area, area.height / lines);
        for (int left = across; left > 0 && position < list->order.count; left--, position++) {
            struct rect pane = rect_take_left(&strip, strip.width / left);
            draw_pane(ui, pane, list_row(list, position), count > 1 && position == list->cursor, top);
            list_add_row_hotspot(ui, pane, position);
        }
    }
    draw_note(ui, list, note);
}

const struct view sms_view = { .name = "SM", .tables = TABLE(SMS), .draw = draw };
