/*
 * What is wrong, worst first, with the evidence and the tree of a congestion root; what has happened; and
 * each finding over time.
 */
#include "analysis/message_parts.h"
#include "base/text.h"
#include "model/finding_rows.h"
#include "ui/keys.h"
#include "ui/snapshot_status.h"
#include "ui/widgets/subtabs.h"

enum { SUBTAB_FINDINGS, SUBTAB_EVENTS, SUBTAB_EPISODES };
enum { DEEPEST_TREE = 16, MARK_WIDTH = 3, SPAN_WIDTH = 8, EPISODE_DETAIL_HEIGHT = 8 };
static const struct subtab subtabs[] = {
    { "Findings", TABLE_FINDINGS, "Nothing wrong found" },
    { "Events", TABLE_EVENTS, "Nothing has happened since rdmatop started" },
    { "Episodes", TABLE_EPISODES, "Nothing has been found wrong so far" },
};

static void draw_finding(const struct ui *ui, struct pen pen, const struct finding_row *finding)
{
    bool quiet = finding->silenced || finding->clearing || finding->severity == SEVERITY_INFO;
    char text[VALUE_TEXT_SIZE];
    struct pen mark = pen_split(&pen, MARK_WIDTH);

    pen_text(&mark, quiet ? ROLE_DIM : severity_role(finding->severity), severity_mark(finding->severity));
    pen_space(&mark, MARK_WIDTH);
    if (finding->silenced || finding->clearing)
        pen_at_end(&pen, ROLE_DIM, " %s", finding->silenced ? "silenced" : "clearing");
    else if (pen_room(&pen) > 100 && finding->since_ns)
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

static void draw_episode_details(const struct ui *ui, struct rect area, const struct episode_row *episode)
{
    char text[VALUE_TEXT_SIZE];
    struct box box = box_draw(area, ui_field(ui, text, TABLE_EPISODES, episode, "kind"));

    pen_at_end(&box.top, ROLE_DIM, " at its worst, %s ", ui_field(ui, text, TABLE_EPISODES, episode, "worst"));
    pen_paragraph(&box.inside, ROLE_TITLE, episode->message);
    pen_paragraph(&box.inside, ROLE_TEXT, episode->evidence);
    pen_paragraph(&box.inside, ROLE_GOOD, episode->advice);
}

static void draw_tree_row(struct pen pen, const struct congestion_row *row, bool open[DEEPEST_TREE])
{
    bool is_ratio = ROW_HAS(row, stall_ratio);
    struct heat heat = { row->stall_basis == STALL_ESTIMATE ? HEAT_ESTIMATED_STALL
                         : is_ratio                         ? HEAT_STALL
                         : ROW_HAS(row, xmit_wait_per_s)    ? HEAT_TICKS
                                                            : HEAT_UNKNOWN,
                         is_ratio ? row->stall_ratio : row->xmit_wait_per_s };
    uint32_t depth = MIN(row->depth, DEEPEST_TREE - 1);
    char text[VALUE_TEXT_SIZE];

    pen_right(&pen, heat_text_role(heat), heat_text(text, heat), 7);
    pen_space(&pen, 1);
    open[depth] = !row->last_child;
    for (uint32_t level = 1; level < depth; level++) {
        pen_glyph(&pen, ROLE_BORDER, open[level] ? glyphs->box[BOX_VERTICAL] : L' ', 1);
        pen_space(&pen, 1);
    }
    if (depth)
        pen_text(&pen, ROLE_BORDER, row->last_child ? glyphs->last_branch : glyphs->branch);
    else
        pen_glyph(&pen, ROLE_CRITICAL, glyphs->root, 1);
    pen_format(&pen, row->device || !depth ? ROLE_TITLE : ROLE_TEXT, "%s%s/%u", depth ? "" : " ",
               node_label(row->node, row->guid, false), row->port);
    if (!depth && row->peer_node)
        pen_format(&pen, ROLE_TITLE, " %s %s", glyphs->arrow, row->peer_node);
    pen_text(&pen, ROLE_ACCENT, row->device ? "  this host" : "");
}

static void draw_tree(const struct ui *ui, struct page *page, struct box *box, const struct subject *root)
{
    bool open[DEEPEST_TREE] = { false };
    int position = 0, height = box->inside.height;

    SECTION_EACH (const struct congestion_row, row, UI_ROWS(ui, CONGESTION))
        if (row->root_guid == root->guid && row->root_port == root->port)
            draw_tree_row(pen_at(box->inside, position++ - page->top), row, open);
    page->top = CLAMP(page->top, 0, MAX(position - height, 0));
    if (position > height)
        pen_at_end(&box->bottom, ROLE_DIM, " %d ports wait; Left and Right scroll ", position - 1);
}

static void draw_details(const struct ui *ui, struct page *page, struct rect area, const struct finding_row *finding)
{
    char text[VALUE_TEXT_SIZE];
    struct box box = box_draw(area, ui_field(ui, text, TABLE_FINDINGS, finding, "kind"));

    pen_at_end(&box.top, severity_role(finding->severity), " %s ",
               ui_field(ui, text, TABLE_FINDINGS, finding, "severity"));
    /* Only if the list above, which is as wide, had to cut it short. */
    if ((int)text_width(finding->message) > box.inside.width - MARK_WIDTH)
        pen_paragraph(&box.inside, ROLE_TITLE, finding->message);
    pen_paragraph(&box.inside, ROLE_TEXT, finding->evidence);
    pen_paragraph(&box.inside, ROLE_GOOD, finding->advice);
    if (finding->kind == FINDING_CONGESTION_ROOT)
        draw_tree(ui, page, &box, &finding->subject);
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    struct list *list = &page->list;

    page->subtab %= (int)ARRAY_LEN(subtabs);
    list_use(list, subtabs[page->subtab].table, NULL, NULL);
    list_update(list, &ui->snapshot, NULL, NULL);
    const struct finding_row *finding = page->subtab == SUBTAB_FINDINGS ? list_selected(list) : NULL;
    const struct episode_row *episode = page->subtab == SUBTAB_EPISODES ? list_selected(list) : NULL;
    int list_height = finding   ? CLAMP((int)list->order.count + 2, 5, MAX(area.height * 2 / 5, 4))
                      : episode ? area.height - MIN(EPISODE_DETAIL_HEIGHT, area.height / 2)
                                : area.height;
    struct box box = subtabs_draw(ui, page, rect_take_top(&area, list_height), subtabs, ARRAY_LEN(subtabs), ~0U);

    if (!ui->sweeping && section_count(UI_ROWS(ui, SMS)))
        pen_at_end(&box.top, ROLE_DIM, " this host only; F looks at the whole fabric ");
    if (!list->order.count)
        list_draw(ui, list, &box, subtabs[page->subtab].when_empty);
    list->shows_columns = false;
    list_scroll(list, box.inside.height);
    if (list->order.count)
        list_draw_position(list, &box);
    for (size_t position = list->top; position < list->top + list->visible; position++) {
        struct rect line = rect_take_top(&box.inside, 1);
        struct pen pen = pen_at(line, 0);
        pen.selected = position == list->cursor;
        if (finding)
            draw_finding(ui, pen, list_row(list, position));
        else if (episode)
            draw_episode(pen, list_row(list, position));
        else
            draw_event(pen, list_row(list, position));
        list_add_row_hotspot(ui, line, position);
    }
    if (finding)
        draw_details(ui, page, area, finding);
    if (episode)
        draw_episode_details(ui, area, episode);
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
    } else if (subject.pid && text_lists("qp_error", kind)) {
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

static bool can_widen(const struct ui *ui)
{
    return !ui->sweeping && section_count(UI_ROWS(ui, SMS));
}

static void widen(struct ui *ui, int key)
{
    ui->sweeping = true;
    ui_say(ui, ROLE_TEXT, "Sweeping the whole subnet; x in the Fabric view stops it");
}

static const struct binding bindings[] = {
    { OPEN_KEY, "Go there", "Jump to what it is about, or to an episode's worst moment", open_subject, NULL },
    { { 't', 'e' }, "t", "Events", "Findings, events or episodes", subtabs_turn, NULL },
    { { 'F' }, "F", "Fabric", "Sweep the whole subnet, to find causes beyond this host", widen, can_widen },
    { .name = NULL },
};

const struct view health_view = {
    "Health", 0, draw, .steer = move_cursor, .bindings = bindings, .shows_episodes = true
};
