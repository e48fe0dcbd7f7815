/* What is wrong, worst first, with its evidence; what has happened; and each finding over time. */
#include "analysis/message_parts.h"
#include "base/text.h"
#include "model/finding_titles.h"
#include "ui/keys.h"
#include "ui/snapshot_status.h"
#include "ui/views/congestion_tree.h"
#include "ui/widgets/episode_lines.h"
#include "ui/widgets/subtabs.h"
#include "ui/widgets/wait_history.h"

#include <string.h>

enum { SUBTAB_FINDINGS, SUBTAB_EVENTS, SUBTAB_EPISODES };
enum { MARK_WIDTH = 3, LABEL_WIDTH = 11, SPAN_WIDTH = 8, EPISODE_DETAIL_HEIGHT = 7, LEAST_WIDTH_FOR_SINCE = 100 };
static const struct subtab subtabs[] = {
    { "Findings", TABLE_FINDINGS, "Nothing wrong found" },
    { "Events", TABLE_EVENTS, "Nothing has happened since rdmatop started" },
    { "Episodes", TABLE_EPISODES, "Nothing has been found wrong so far" },
};

static bool can_widen(const struct ui *ui)
{
    return !ui->sweeping && section_count(UI_ROWS(ui, SMS));
}

/* Whether the list, in a box of that width, has to cut the message short. Its details then repeat it. */
static bool is_cut_short(const struct finding_row *finding, int box_width)
{
    int room = box_width - 4 - MARK_WIDTH;
    int note = room > LEAST_WIDTH_FOR_SINCE             ? (int)strlen(" since Jan 31 23:59:59")
               : finding->silenced || finding->clearing ? (int)strlen(" silenced")
                                                        : 0;

    return (int)text_width(finding->message) > room - note;
}

static void draw_finding(const struct ui *ui, struct pen pen, const struct finding_row *finding)
{
    bool quiet = finding->silenced || finding->clearing || finding->severity == SEVERITY_INFO;
    char text[VALUE_TEXT_SIZE];
    struct pen mark = pen_split(&pen, MARK_WIDTH);

    pen_text(&mark, quiet ? ROLE_DIM : severity_role(finding->severity), severity_mark(finding->severity));
    pen_space(&mark, MARK_WIDTH);
    if (finding->silenced || finding->clearing)
        pen_at_end(&pen, ROLE_DIM, " %s", finding->silenced ? "silenced" : "clearing");
    else if (pen_room(&pen) > LEAST_WIDTH_FOR_SINCE && finding->since_ns)
        pen_at_end(&pen, ROLE_DIM, " since %s", value_format(text, WHOLE(finding->since_ns), UNIT_TIME));
    pen_left(&pen, quiet ? ROLE_DIM : ROLE_TEXT, finding->message, pen_room(&pen));
}

static void draw_event(struct pen pen, const struct event_row *event)
{
    char text[VALUE_TEXT_SIZE];

    pen_format(&pen, ROLE_DIM, "%s  ", value_format(text, WHOLE(event->time_ns), UNIT_TIME));
    pen_left(&pen, ROLE_TEXT, event->message, pen_room(&pen));
}

static void draw_episode(struct pen pen, const struct episode_row *episode)
{
    char text[VALUE_TEXT_SIZE];

    pen_left(&pen, severity_role(episode->severity), severity_mark(episode->severity), MARK_WIDTH);
    pen_text(&pen, ROLE_DIM, value_format(text, WHOLE(episode->start_ns), UNIT_TIME));
    pen_right(&pen, ROLE_DIM, episode->end_ns ? words_span(episode->end_ns - episode->start_ns).text : "lasts",
              SPAN_WIDTH);
    pen_space(&pen, 2);
    pen_left(&pen, episode->severity > SEVERITY_INFO ? ROLE_TEXT : ROLE_DIM, episode->message, pen_room(&pen));
}

/* Takes its lines off the area. Empty texts are left out. */
static void draw_explanation(struct rect *area, const char *message, const char *evidence, const char *advice)
{
    const char *const labels[] = { "finding", "evidence", "next step" }, *const texts[] = { message, evidence, advice };
    struct rect margin = rect_take_left(area, area->width >= 60 ? LABEL_WIDTH : 0);

    for (size_t i = 0; i < ARRAY_LEN(labels); i++) {
        struct pen label = pen_at(margin, area->y - margin.y);
        pen_text(&label, ROLE_DIM, *texts[i] ? labels[i] : "");
        pen_paragraph(area, texts[i] == message ? ROLE_TITLE : ROLE_TEXT, texts[i]);
    }
    area->x -= margin.width;
    area->width += margin.width;
}

static void draw_episode_details(const struct ui *ui, struct rect area, const struct episode_row *episode)
{
    char text[VALUE_TEXT_SIZE], title[FINDING_TITLE_SIZE];
    struct box box = box_draw(area, finding_title(title, episode->kind));

    pen_at_end(&box.top, ROLE_DIM, " at its worst, %s ", ui_field(ui, text, TABLE_EPISODES, episode, "worst"));
    draw_explanation(&box.inside, episode->message, episode->evidence, episode->advice);
}

static void draw_details(const struct ui *ui, struct page *page, struct rect area, const struct finding_row *finding)
{
    char text[VALUE_TEXT_SIZE], title[FINDING_TITLE_SIZE];
    struct box box = box_draw(area, finding_title(title, finding->kind));

    pen_at_end(&box.top, severity_role(finding->severity), " %s ",
               ui_field(ui, text, TABLE_FINDINGS, finding, "severity"));
    draw_explanation(&box.inside, is_cut_short(finding, area.width) ? finding->message : "", finding->evidence,
                     finding->advice);
    if (finding->kind == FINDING_CONGESTION_ROOT)
        congestion_tree_draw(ui, &box, &finding->subject, &page->top);
    pen_whole(&box.bottom, ROLE_DIM, " --silence %s ", ui_field(ui, text, TABLE_FINDINGS, finding, "kind"));
}

static int details_height(const struct ui *ui, const struct finding_row *finding, int width)
{
    /* Wrapping at words wastes a little of each line. */
    int room = MAX(width - 4 - LABEL_WIDTH - 10, 10);
    int lines = 2 + (int)text_width(finding->evidence) / room + (int)text_width(finding->advice) / room;

    if (is_cut_short(finding, width))
        lines += 1 + (int)text_width(finding->message) / room;
    return 2 + lines + (finding->kind == FINDING_CONGESTION_ROOT ? congestion_tree_lines(ui, &finding->subject) : 0);
}

static void draw_timeline(const struct ui *ui, struct rect area)
{
    struct box box = box_draw(area, "Timeline");

    episode_lines_draw(ui, box.inside);
    pen_space(&box.bottom, 1 + time_label_width(ui));
    time_axis_draw(&ui->history, box.bottom, time_axis_fit(&ui->history, box.inside.width - time_label_width(ui)));
}

static void draw_latest_events(const struct ui *ui, struct rect area)
{
    struct box box = box_draw(area, "Latest events");

    for (size_t i = 0; i < section_count(UI_ROWS(ui, EVENTS)) && (int)i < box.inside.height; i++)
        draw_event(pen_at(box.inside, (int)i), section_row(UI_ROWS(ui, EVENTS), i));
}

/* The timeline, the latest events, and the wait and traffic of a device or of the host, as far as there is room. */
static void draw_context(const struct ui *ui, struct rect area, const char *device, bool with_events)
{
    int episodes = MAX(episode_lines_needed(ui, area.width - 4 - time_label_width(ui)), 1) + 2;
    int events = with_events ? (int)section_count(UI_ROWS(ui, EVENTS)) : 0;
    struct rect timeline = rect_take_top(&area, MIN(episodes, MAX(area.height / 2, 5)));

    if (events && area.height >= 3)
        draw_latest_events(ui, rect_take_bottom(&area, MIN(events + 2, MAX(area.height / 3, 3))));
    if (area.height >= GRAPH_LEAST_HEIGHT && section_count(UI_ROWS(ui, PORTS))) {
        int ports = wait_pane_ports(ui, device);
        if (ports && area.height >= GRAPH_LEAST_HEIGHT + ports + 2)
            wait_pane_draw(ui, rect_take_top(&area, ports + 2), device);
        graphs_draw(ui, area, (struct scope){ .device = device });
    } else {
        timeline.height += area.height;
    }
    draw_timeline(ui, timeline);
}

static void draw_rows(struct ui *ui, struct page *page, struct rect area)
{
    struct list *list = &page->list;
    struct box box = subtabs_draw(ui, page, area, subtabs, ARRAY_LEN(subtabs), ~0U);

    if (can_widen(ui))
        pen_at_end(&box.top, ROLE_DIM, " this host only; F looks at the whole fabric ");
    list_scroll(list, box.inside.height);
    list_draw_position(list, &box);
    if (!list->order.count)
        list_draw_empty(ui, list, box.inside, subtabs[page->subtab].when_empty);
    for (size_t position = list->top; position < list->top + list->visible; position++) {
        struct rect line = rect_take_top(&box.inside, 1);
        struct pen pen = pen_at(line, 0);
        pen.selected = position == list->cursor;
        if (page->subtab == SUBTAB_FINDINGS)
            draw_finding(ui, pen, list_row(list, position));
        else if (page->subtab == SUBTAB_EPISODES)
            draw_episode(pen, list_row(list, position));
        else
            draw_event(pen, list_row(list, position));
        list_add_row_hotspot(ui, line, position);
    }
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    enum { LEAST_CONTEXT_HEIGHT = 4 };
    struct list *list = &page->list;

    page->subtab %= (int)ARRAY_LEN(subtabs);
    list_use(list, subtabs[page->subtab].table, NULL, NULL);
    list_update(list, &ui->snapshot, NULL, NULL);
    const struct finding_row *finding = page->subtab == SUBTAB_FINDINGS ? list_selected(list) : NULL;
    const struct episode_row *episode = page->subtab == SUBTAB_EPISODES ? list_selected(list) : NULL;
    int most = finding   ? MAX(area.height * 2 / 5, 4)
               : episode ? area.height - MIN(EPISODE_DETAIL_HEIGHT, area.height / 2)
                         : area.height;
    struct rect rows = rect_take_top(&area, MIN(list->order.count ? MAX((int)list->order.count + 2, 5) : 7, most));
    struct rect details = rect_take_top(&area, finding   ? details_height(ui, finding, area.width)
                                               : episode ? EPISODE_DETAIL_HEIGHT
                                                         : 0);
    const char *device = finding ? finding->subject.device : episode ? episode->subject.device : NULL;

    if (area.height >= LEAST_CONTEXT_HEIGHT && UI_ROWS(ui, FINDINGS))
        draw_context(ui, area, device_find(UI_ROWS(ui, DEVICES), device) ? device : NULL,
                     page->subtab != SUBTAB_EVENTS);
    else
        (details.height ? &details : &rows)->height += area.height;
    draw_rows(ui, page, rows);
    if (finding)
        draw_details(ui, page, details, finding);
    if (episode)
        draw_episode_details(ui, details, episode);
}

static bool move_cursor(struct ui *ui, struct page *page, int right, int down)
{
    page->top = down ? 0 : MAX(page->top + 4 * right, 0);
    return right;
}

static void go_to_worst(struct ui *ui, struct page *page, const struct episode_row *episode)
{
    if (time_bar_go(ui, episode->worst_ns))
        page->subtab = SUBTAB_FINDINGS;
    else
        ui_say(ui, ROLE_WARNING, "That moment is no longer in memory");
}

static void open_subject(struct ui *ui, int key)
{
    struct page *page = ui_page(ui);
    const struct finding_row *finding = page->subtab == SUBTAB_FINDINGS ? list_selected(&page->list) : NULL;
    const struct event_row *event = page->subtab == SUBTAB_EVENTS ? list_selected(&page->list) : NULL;
    char text[VALUE_TEXT_SIZE];

    if (page->list.table == TABLE_EPISODES && list_selected(&page->list))
        go_to_worst(ui, page, list_selected(&page->list));
    if (!finding && !event)
        return;
    struct subject subject = finding ? finding->subject : event->subject;
    const char *kind = ui_field(ui, text, page->list.table, list_selected(&page->list), "kind");
    if (text_starts(kind, "sm_")) {
        ui_switch_tab(ui, TAB_SMS);
    } else if (subject.pid && words_have("qp_error", kind)) {
        open_objects(ui, (struct scope){ .pid = subject.pid, .owner = ONE_OWNER }, RESOURCE_QP);
        list_use(&ui_page(ui)->list, TABLE_QPS, NULL, NULL);
        list_set_filter(&ui_page(ui)->list, "state=ERR");
    } else if (subject.pid) {
        open_process(ui, (struct scope){ .pid = subject.pid, .owner = ONE_OWNER });
    } else if (subject.device && subject.port) {
        open_port(ui, subject.device, subject.port);
    } else if (subject.device) {
        open_device(ui, subject.device);
    } else if (subject.guid && subject.port) {
        open_link(ui, &(struct fabric_port_row){ .node = subject.node, .guid = subject.guid, .port = subject.port });
    } else if (subject.guid) {
        open_node(ui, subject.guid, subject.node, 0);
    }
}

static void widen(struct ui *ui, int key)
{
    ui->sweeping = true;
    ui_say(ui, ROLE_TEXT, "Sweeping the whole subnet; x in the Fabric view stops it");
}

static const struct binding bindings[] = {
    { OPEN_KEY, "Go there", "Jump to what it is about, or to an episode's worst moment", open_subject, NULL },
    { { 't', 'e' }, "t", "Events", "Show findings, events or episodes", subtabs_turn, NULL },
    { { 'F' }, "F", "Fabric", "Sweep the whole subnet, to find causes beyond this host", widen, can_widen },
    { .name = NULL },
};

const struct view health_view = { .name = "Health",
                                  .draw = draw,
                                  .steer = move_cursor,
                                  .bindings = bindings,
                                  .shows_fabric_past = true,
                                  .shows_episodes = true };
