#include "ui/views/fabric_map.h"

#include "ui/keys.h"
#include "ui/widgets/cable_pane.h"
#include "ui/widgets/port_ranking.h"
#include "ui/widgets/switch_heatmap.h"

enum {
    BORDER_LINES = 2,
    BORDER_COLUMNS = 4,
    NOTE_LINES = 1,
    SIDE_LEAST_WIDTH = CABLE_TABLE_LEAST_WIDTH + BORDER_COLUMNS,
    SIDE_MOST_WIDTH = 72,
    LEAST_WIDTH_FOR_SIDE = 116,
    SHORT_CABLE_HEIGHT = 6,
    TALL_CABLE_HEIGHT = 20,
    LEAST_PORTS_HEIGHT = 8,
    LEAST_RANKING_HEIGHT = 5,
};

/* An empty rectangle stands for a pane that is left out. */
struct panes {
    struct rect switches, ports, cable, ranking;
    struct switch_layout switch_layout;
};

bool fabric_map_is_in_switches(const struct page *page)
{
    const struct fabric_state *state = page->state;
    return state->shows_switches && !state->is_in_ports;
}

void fabric_map_move(struct page *page, int right, int down)
{
    if (fabric_map_is_in_switches(page))
        switch_heatmap_move(&page->heatmap, right, down);
    else
        heatmap_move(&page->heatmap, right, down);
}

/* A cell of the map of switches has port number 0. */
static void click_cell(struct ui *ui, int cell)
{
    struct page *page = ui_page(ui);
    size_t row = (size_t)cell / PORT_NUMBERS;
    uint32_t port = (uint32_t)cell % PORT_NUMBERS;

    if (row == page->heatmap.cursor && (!port || port == page->heatmap.port) &&
        fabric_map_is_in_switches(page) == !port) {
        keys_press(ui, KEY_RETURN);
        return;
    }
    ((struct fabric_state *)page->state)->is_in_ports = port;
    heatmap_select(&page->heatmap, row, port);
}

/* The side gets what the widest cells that leave room for it do not need. */
static int side_width(const struct port_heatmap *map, int width)
{
    if (width < LEAST_WIDTH_FOR_SIDE)
        return 0;
    for (int cell = 3; cell > 0; cell--) {
        int left = width - BORDER_COLUMNS - heatmap_width(map, cell);
        bool has_numbers = left - HEAT_NUMBER_WIDTH >= SIDE_LEAST_WIDTH + 4;
        if (left >= SIDE_LEAST_WIDTH)
            return MIN(has_numbers ? left - HEAT_NUMBER_WIDTH : left, SIDE_MOST_WIDTH);
    }
    return SIDE_LEAST_WIDTH + 4;
}

static struct panes arrange(const struct port_heatmap *map, struct rect area)
{
    struct panes panes = { 0 };
    int side = side_width(map, area.width), below = side ? 0 : SHORT_CABLE_HEIGHT;
    int needed = heatmap_height(map, area.width - side - BORDER_COLUMNS) + BORDER_LINES + NOTE_LINES;
    /* A few switches that only wrap are quicker to scroll than to choose from a map. */
    bool is_small = needed <= area.height - below || map->rows.count <= 8;

    if (!is_small && area.height >= 2 * LEAST_PORTS_HEIGHT) {
        int most_lines = MIN(area.height - LEAST_PORTS_HEIGHT, MAX(area.height / 2, 12)) - BORDER_LINES;
        panes.switch_layout = switch_heatmap_layout(map, area.width - BORDER_COLUMNS, most_lines);
        panes.switches = rect_take_top(&area, panes.switch_layout.height + BORDER_LINES);
    }
    if (side)
        panes.cable = rect_take_right(&area, side);
    else if (area.height >= LEAST_PORTS_HEIGHT + below)
        panes.cable = rect_take_bottom(&area, below);
    if (side && panes.cable.height >= TALL_CABLE_HEIGHT)
        panes.ranking =
            rect_take_bottom(&panes.cable, MAX(panes.cable.height - TALL_CABLE_HEIGHT, LEAST_RANKING_HEIGHT + 2));
    int used = heatmap_height_within(map, area.width - BORDER_COLUMNS, area.height - BORDER_LINES - NOTE_LINES) +
               BORDER_LINES + NOTE_LINES;
    if (area.height - used >= LEAST_RANKING_HEIGHT) {
        panes.cable.height += panes.ranking.height;
        panes.ranking = rect_take_bottom(&area, area.height - used);
    }
    panes.ports = area;
    return panes;
}

static struct box draw_first_box(struct ui *ui, struct page *page, struct rect area)
{
    struct box box = fabric_subtabs_draw(ui, page, area);

    pen_format(&box.top, ROLE_ACCENT, " %s ", metrics[ui->metric].name);
    heat_draw_scale(&box.top, page->heatmap.scale);
    return box;
}

static void draw_switches(struct ui *ui, struct page *page, const struct panes *panes, heat_marks among_ports)
{
    struct port_heatmap *map = &page->heatmap;
    struct box box = draw_first_box(ui, page, panes->switches);
    struct heatmap_focus focus = { .has_cursor = true, .click = click_cell };
    int in_cell = panes->switch_layout.switches_in_cell;
    char count[VALUE_TEXT_SIZE];

    const char *switches = value_format(count, WHOLE(map->rows.count), UNIT_COUNT);
    if (in_cell > 1)
        pen_whole(&box.top, ROLE_DIM, "%d switches/cell ", in_cell);
    else if (!pen_whole(&box.top, ROLE_DIM, "at the worst port of each of %s switches ", switches))
        pen_whole(&box.top, ROLE_DIM, "%s switches ", switches);
    heatmap_draw_legend(map, &box.bottom,
                        switch_heatmap_draw(ui, map, box.inside, panes->switch_layout, focus) | among_ports);
}

static heat_marks draw_ports(struct ui *ui, struct page *page, const struct panes *panes)
{
    static const char *const order_names[] = { "by tier", "worst first", "by name" };
    struct port_heatmap *map = &page->heatmap;
    struct heatmap_focus focus = { .has_cursor = true,
                                   .is_active = !fabric_map_is_in_switches(page),
                                   .click = click_cell };
    bool is_first = !panes->switches.height;
    struct box box =
        is_first ? draw_first_box(ui, page, panes->ports) : box_draw_active(panes->ports, "Ports", focus.is_active);
    /* The borders of the first box are taken by the legends, so its notes get a line inside. */
    struct pen notes = is_first ? pen_at(rect_take_bottom(&box.inside, 1), 0) : box.top;
    heat_marks drawn = heatmap_draw(ui, map, box.inside, focus);

    if (is_first) {
        heatmap_draw_legend(map, &box.bottom, drawn);
    } else if (!panes->cable.height) {
        heatmap_draw_selection(map, &box.bottom);
    }
    if (is_first && !panes->cable.height)
        heatmap_draw_selection(map, &notes);
    pen_at_end(&notes, ROLE_DIM, " %s%zu of %zu, %s ", pen_room(&notes) >= 60 ? "switch " : "", map->cursor + 1,
               map->rows.count, order_names[map->order]);
    fabric_notes_draw(ui, page, &notes);
    return drawn;
}

void fabric_map_draw(struct ui *ui, struct page *page, struct rect area)
{
    const struct port_heatmap *map = &page->heatmap;
    const struct fabric_port_row *port = heatmap_selected(map);
    struct panes panes = arrange(map, area);

    ((struct fabric_state *)page->state)->shows_switches = panes.switches.height;
    heat_marks among_ports = draw_ports(ui, page, &panes);
    if (panes.switches.height)
        draw_switches(ui, page, &panes, among_ports);
    if (panes.ranking.height)
        port_ranking_draw(ui, map, panes.ranking);
    if (panes.cable.height && port) {
        cable_pane_draw(ui, panes.cable, (struct cable){ .ends = { port, heatmap_peer(map, port) } });
    } else if (panes.cable.height) {
        struct box box = box_draw(panes.cable, "Cable");
        char text[NO_CABLE_TEXT_SIZE];
        pen_paragraph(&box.inside, ROLE_TEXT, heatmap_no_cable_text(text, map));
    }
}
