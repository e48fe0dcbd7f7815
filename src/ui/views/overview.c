/* The host at a glance: its adapters above, time on the left, and jobs and details on the right. */
#include "ui/keys.h"
#include "ui/views/adapter_pane.h"
#include "ui/views/adapter_table.h"
#include "ui/views/manager_status.h"
#include "ui/views/problems_pane.h"
#include "ui/widgets/jobs_pane.h"
#include "ui/widgets/wait_history.h"

enum { TABLE_FRAME = 3, LEAST_SPLIT_WIDTH = 70, MAX_MANAGER_LINES = 4, MAX_EPISODE_LINES = 4 };

/* A pane without room has no height. */
struct overview_layout {
    struct rect adapters, traffic, wait, jobs, problems, chosen, managers;
};

/* Traffic above the heatmap. Both have the same axis, so that a stall lines up with the dip that it causes. */
static void lay_out_time(const struct ui *ui, struct overview_layout *layout, struct rect area)
{
    int ports = wait_pane_ports(ui, NULL), spare = area.height - GRAPH_LEAST_HEIGHT - (ports + 2);

    if (ports && spare >= 0) {
        /* The room depends only on the screen, so that the panes hold still as episodes come and go. */
        int lines_beneath = spare < 2 ? 0 : 1 + CLAMP(spare / 4, 1, MAX_EPISODE_LINES);
        layout->wait = rect_take_bottom(&area, ports + 2 + lines_beneath);
    }
    if (area.height >= GRAPH_LEAST_HEIGHT)
        layout->traffic = area;
}

static struct overview_layout lay_out(const struct ui *ui, const struct page *page, struct rect area)
{
    const struct job_ranking *ranking = page->state;
    const struct device_row *device = list_selected(&page->list);
    int needed = (int)page->list.order.count + TABLE_FRAME, jobs = (int)ranking->jobs.count + TABLE_FRAME;
    int managers = (int)MIN(section_count(UI_ROWS(ui, SMS)), MAX_MANAGER_LINES);
    int beneath = MAX(area.height - needed, MAX(area.height * 2 / 5, ADAPTER_PANE_LEAST_HEIGHT));
    struct overview_layout layout = { .adapters = area };

    if (!device || area.height - beneath < MIN(needed, TABLE_FRAME + 3))
        return layout;
    layout.adapters = rect_take_top(&area, area.height - beneath);
    if (area.width < LEAST_SPLIT_WIDTH) {
        layout.chosen = rect_take_bottom(&area, MIN(adapter_pane_height(ui, device), area.height));
        layout.jobs = area.height >= JOBS_PANE_LEAST_HEIGHT ? area : layout.jobs;
        return layout;
    }
    struct rect right = rect_take_right(&area, CLAMP(area.width * 43 / 100, 36, 84));
    jobs = CLAMP(jobs, JOBS_PANE_LEAST_HEIGHT, 7);
    if (right.height < ADAPTER_PANE_LEAST_HEIGHT + 1 + JOBS_PANE_LEAST_HEIGHT) {
        int above_graph = area.height - GRAPH_LEAST_HEIGHT;
        layout.chosen = right;
        layout.jobs = rect_take_top(&area, above_graph > JOBS_PANE_LEAST_HEIGHT ? MIN(jobs, above_graph) : area.height);
    } else {
        int chosen = CLAMP(right.height - jobs, ADAPTER_PANE_LEAST_HEIGHT + 1, adapter_pane_height(ui, device));
        if (managers && right.height >= chosen + jobs + managers + 2)
            layout.managers = rect_take_bottom(&right, managers + 2);
        layout.chosen = rect_take_bottom(&right, chosen);
        int spare = right.height - jobs_pane_height(ui, ranking, NULL, right.height);
        if (spare >= PROBLEMS_PANE_LEAST_HEIGHT)
            layout.problems = rect_take_bottom(&right, spare);
        layout.jobs = right;
    }
    lay_out_time(ui, &layout, area);
    return layout;
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    struct list *list = &page->list;

    list_use(list, TABLE_DEVICES, NULL, NULL);
    list_update(list, &ui->snapshot, NULL, NULL);
    job_ranking_update(page->state, &ui->snapshot, NULL);

    struct overview_layout layout = lay_out(ui, page, area);
    adapter_table_draw(ui, list, layout.adapters, !layout.wait.height);
    if (layout.traffic.height)
        graphs_draw(ui, layout.traffic, (struct scope){ 0 });
    if (layout.wait.height)
        wait_pane_draw(ui, layout.wait, NULL);
    if (layout.jobs.height)
        jobs_pane_draw(ui, layout.jobs, page->state, NULL);
    if (layout.problems.height)
        problems_pane_draw(ui, layout.problems);
    if (layout.chosen.height)
        adapter_pane_draw(ui, layout.chosen, list_selected(list), page->bar);
    else
        page->bar = NO_BAR;
    if (layout.managers.height)
        managers_draw_brief(ui, layout.managers);
}

static bool move_cursor(struct ui *ui, struct page *page, int right, int down)
{
    int bar = page->bar + right;

    page->bar = bar < NO_BAR ? USAGE_BARS - 1 : bar < USAGE_BARS ? bar : NO_BAR;
    list_move(&page->list, down);
    return true;
}

static void open_selected(struct ui *ui, int key)
{
    const struct page *page = ui_page(ui);
    const struct device_row *device = list_selected(&page->list);

    if (device && page->bar != NO_BAR)
        open_holders(ui, device->name, (enum resource_kind)page->bar);
    else if (device && key == 'o')
        open_holders(ui, device->name, RESOURCE_QP);
    else if (device)
        open_device(ui, device->name);
}

static const struct binding bindings[] = {
    { OPEN_KEY, "Open", "Open the adapter. On a usage bar (Left and Right choose one), list its holders", open_selected,
      NULL },
    { { 'o' }, "o", "Owners", "List the holders of the adapter's QPs", open_selected, NULL },
    { { 'g' }, "g", "GPUs", "Show the GPUs, their links and the PCIe tree", open_gpus, host_has_gpus },
    { .name = NULL },
};

const struct view overview_view = { .name = "Overview",
                                    .tables = TABLE(RESOURCES),
                                    .draw = draw,
                                    .steer = move_cursor,
                                    .bindings = bindings,
                                    .state_size = sizeof(struct job_ranking),
                                    .free_state = job_ranking_free,
                                    .shows_episodes = true };
