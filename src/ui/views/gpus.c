/* The GPUs as far as they bear on communication. NVML is asked only while this page is open. */
#include "base/text.h"
#include "model/gpu_rows.h"
#include "ui/keys.h"
#include "ui/widgets/meters.h"
#include "ui/widgets/pcie_tree_list.h"
#include "ui/widgets/subtabs.h"

enum { TREE, DISTANCES, LINKS, PROCESSES };
static const struct subtab subtabs[] = {
    [TREE] = { "PCIe tree", TABLE_PCIE_TREE, "No GPU" },
    [DISTANCES] = { "Distances", TABLE_DEVICES, "No RDMA device" },
    [LINKS] = { "GPU links", TABLE_GPU_LINKS, "No NVLink or XGMI link" },
    [PROCESSES] = { "Processes", TABLE_GPU_PROCESSES, "No process computes on a GPU" },
};

enum { LEAST_LOWER_HEIGHT = 8, NUMBER_WIDTH = 4, TRAFFIC_WIDTH = 11, DISTANCE_WIDTH = 7 };

/* The width of each column that a narrow screen leaves out. */
struct gpu_columns {
    int model, nearest, bar, received, process;
};

static enum role gpudirect_role(enum gpudirect state)
{
    return state == GPUDIRECT_BLOCKED ? ROLE_WARNING : state == GPUDIRECT_READY ? ROLE_GOOD : ROLE_DIM;
}

static const struct gpu_activity_row *activity_of(const struct ui *ui, const struct gpu_row *gpu)
{
    SECTION_EACH (const struct gpu_activity_row, activity, UI_ROWS(ui, GPU_ACTIVITY))
        if (activity->gpu == gpu->pci_address && !row_is_stale(activity, &ui->snapshot.at))
            return activity;
    return NULL;
}

static void draw_activity(const struct ui *ui, struct pen *pen, const struct gpu_activity_row *activity,
                          struct gpu_columns columns)
{
    char text[VALUE_TEXT_SIZE];
    struct pen bar = pen_split(pen, columns.bar);

    if (columns.bar && ROW_HAS(activity, busy_ratio))
        bar_draw(&bar, ROLE_BAR, activity->busy_ratio, columns.bar);
    pen_right(pen, ROLE_TEXT, ui_field(ui, text, TABLE_GPU_ACTIVITY, activity, "busy_ratio"), 5);
    /* A card whose links are not cabled has none up, which is no fault. */
    pen_right(pen, activity->links_up && activity->links_up < activity->links ? ROLE_WARNING : ROLE_DIM,
              ROW_HAS(activity, links_up) ? FORMAT(text, "%u/%u", activity->links_up, activity->links) : "-", 7);
    pen_right(pen, ROLE_TX, ui_field(ui, text, TABLE_GPU_ACTIVITY, activity, "tx_bps"), TRAFFIC_WIDTH);
    if (columns.received)
        pen_right(pen, ROLE_RX, ui_field(ui, text, TABLE_GPU_ACTIVITY, activity, "rx_bps"), columns.received);
    pen_right(pen, activity->errors.raw ? ROLE_WARNING : ROLE_DIM,
              ui_field(ui, text, TABLE_GPU_ACTIVITY, activity, "errors"), 8);
    pen_space(pen, 2);
}

static void draw_gpu(const struct ui *ui, struct pen pen, const struct gpu_row *gpu, struct gpu_columns columns)
{
    const struct gpu_activity_row *activity = activity_of(ui, gpu);
    char text[VALUE_TEXT_SIZE];

    pen_left(&pen, ROLE_ACCENT, ui_field(ui, text, TABLE_GPUS, gpu, "index"), NUMBER_WIDTH);
    pen_left(&pen, ROLE_DIM, ui_field(ui, text, TABLE_GPUS, gpu, "model"), columns.model);
    pen_left(&pen, ROLE_TEXT, ui_field(ui, text, TABLE_GPUS, gpu, "nearest_device"), columns.nearest);
    pen_left(&pen, ROLE_DIM, ui_field(ui, text, TABLE_GPUS, gpu, "distance"), 5);
    pen_left(&pen, gpudirect_role(gpu->gpudirect), ui_field(ui, text, TABLE_GPUS, gpu, "gpudirect"), 10);
    if (!activity)
        return;
    draw_activity(ui, &pen, activity, columns);
    SECTION_EACH (const struct gpu_process_row, process, UI_ROWS(ui, GPU_PROCESSES))
        if (columns.process && process->gpu == gpu->pci_address)
            pen_whole(&pen, ROLE_TEXT, "%s %u  ", process->comm ? process->comm : "pid", process->pid);
}

/* Says why the activity is missing, or else why GPUDirect is not ready on the GPU that is worst off. */
static void draw_explanation(const struct ui *ui, struct pen *pen)
{
    const struct source_row *source = source_named(&ui->snapshot, "gpu_activity");
    const struct gpu_row *worst = NULL;

    SECTION_EACH (const struct gpu_row, gpu, UI_ROWS(ui, GPUS))
        if (gpu->obstacle.kind > (worst ? worst->obstacle.kind : 0))
            worst = gpu;
    if (worst)
        pen_format(pen, gpudirect_role(worst->gpudirect), " GPU %u: %s%s%s ", worst->index,
                   obstacle_words(worst->obstacle.kind), worst->obstacle.at ? " at " : "",
                   worst->obstacle.at ? worst->obstacle.at : "");
    if (source && source->status != SOURCE_OK && source->status != SOURCE_STALE)
        pen_format(pen, ROLE_WARNING, " %s ", source->reason);
}

static void draw_gpus(const struct ui *ui, struct rect area)
{
    struct box box = box_draw(area, "GPUs");
    struct pen titles = pen_at(rect_take_top(&box.inside, 1), 0);
    int width = box.inside.width;
    struct gpu_columns columns = { .model = width >= 110 ? 18 : 0,
                                   .nearest = 9,
                                   .bar = width >= 120 ? MIN(width - 112, 40) : 0,
                                   .received = width >= 74 ? TRAFFIC_WIDTH : 0,
                                   .process = width >= 96 ? 14 : 0 };

    SECTION_EACH (const struct gpu_row, gpu, UI_ROWS(ui, GPUS))
        if (gpu->nearest_device)
            columns.nearest = MAX(columns.nearest, MIN((int)text_width(gpu->nearest_device) + 1, 16));
    columns.bar = columns.bar ? columns.bar - columns.nearest + 9 : 0;
    pen_left(&titles, ROLE_DIM, "GPU", NUMBER_WIDTH);
    pen_left(&titles, ROLE_DIM, "MODEL", columns.model);
    pen_left(&titles, ROLE_DIM, "NEAREST", columns.nearest);
    pen_left(&titles, ROLE_DIM, "PATH", 5);
    pen_left(&titles, ROLE_DIM, "GPUDIRECT", 10);
    (columns.bar ? pen_left : pen_right)(&titles, ROLE_DIM, "BUSY", columns.bar + 5);
    pen_right(&titles, ROLE_DIM, "LINKS", 7);
    pen_right(&titles, ROLE_DIM, "SENT", TRAFFIC_WIDTH);
    if (columns.received)
        pen_right(&titles, ROLE_DIM, "RECEIVED", columns.received);
    pen_right(&titles, ROLE_DIM, "ERRORS", 8);
    pen_space(&titles, 2);
    pen_left(&titles, ROLE_DIM, "PROCESSES", columns.process ? MIN(columns.process, pen_room(&titles)) : 0);
    pen_at_end(&box.top, ROLE_DIM, " traffic between GPUs ");
    if (section_count(UI_ROWS(ui, GPUS)) > (size_t)MAX(box.inside.height, 0))
        pen_whole(&box.top, ROLE_DIM, " %d of %zu ", box.inside.height, section_count(UI_ROWS(ui, GPUS)));
    SECTION_EACH (const struct gpu_row, gpu, UI_ROWS(ui, GPUS))
        draw_gpu(ui, pen_at(rect_take_top(&box.inside, 1), 0), gpu, columns);
    draw_explanation(ui, &box.bottom);
}

/* As nvidia-smi topo -m has it, with an adapter on each line. */
static void draw_distances(struct ui *ui, struct list *list, struct box *box)
{
    enum { DEVICE_WIDTH = 14 };
    struct pen titles = pen_at(rect_take_top(&box->inside, 1), 0);
    char text[VALUE_TEXT_SIZE];

    list_update(list, &ui->snapshot, NULL, NULL);
    list_scroll(list, box->inside.height);
    list_draw_position(list, box);
    pen_left(&titles, ROLE_DIM, "DEVICE", DEVICE_WIDTH);
    SECTION_EACH (const struct gpu_row, gpu, UI_ROWS(ui, GPUS))
        pen_whole(&titles, ROLE_DIM, "GPU %-*u", DISTANCE_WIDTH - 4, gpu->index);
    pen_whole(&box->bottom, ROLE_DIM, " PIX, PXB: share a switch; others cross the CPU; !: blocked ");
    for (size_t position = list->top; position < list->top + list->visible; position++) {
        const struct device_row *device = list_row(list, position);
        struct rect line = rect_take_top(&box->inside, 1);
        struct pen pen = pen_at(line, 0), name = pen_split(&pen, DEVICE_WIDTH);
        name.selected = position == list->cursor;
        pen_text(&name, ROLE_TEXT, device->name);
        SECTION_EACH (const struct gpu_row, gpu, UI_ROWS(ui, GPUS)) {
            const struct affinity_row *pair = affinity_find(&ui->snapshot, gpu->pci_address, device->name);
            bool is_blocked = pair && pair->gpudirect == GPUDIRECT_BLOCKED;
            FORMAT(text, "%s%s", pair && pair->distance ? distance_names[pair->distance] : "?", is_blocked ? " !" : "");
            pen_whole(&pen,
                      is_blocked                                 ? ROLE_WARNING
                      : pair && distance_is_near(pair->distance) ? ROLE_GOOD
                                                                 : ROLE_DIM,
                      "%-*s", DISTANCE_WIDTH, text);
        }
        list_add_row_hotspot(ui, line, position);
    }
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    int gpus = (int)section_count(UI_ROWS(ui, GPUS)), room = area.height - LEAST_LOWER_HEIGHT;
    struct list *list = &page->list;

    if (gpus && room > 3)
        draw_gpus(ui, rect_take_top(&area, MIN(gpus + 3, room)));
    struct box box = subtabs_draw(ui, page, area, subtabs, ARRAY_LEN(subtabs), ~0U);
    list_use(list, subtabs[page->subtab].table, NULL, NULL);
    if (page->subtab == TREE) {
        pcie_tree_list_draw(ui, list, &box);
    } else if (page->subtab == DISTANCES) {
        draw_distances(ui, list, &box);
    } else {
        list_update(list, &ui->snapshot, NULL, NULL);
        list_draw(ui, list, &box, subtabs[page->subtab].when_empty);
    }
}

bool host_has_gpus(const struct ui *ui)
{
    return section_count(UI_ROWS(ui, GPUS));
}

void open_gpus(struct ui *ui, int key)
{
    ui_open(ui, &gpus_view, (struct scope){ 0 }, "GPUs");
}

static const struct binding bindings[] = {
    { { 't' }, "t", "Table", "The PCIe tree, distances to adapters, GPU links or processes", subtabs_turn, NULL },
    { .name = NULL },
};

const struct view gpus_view = {
    .name = "GPUs", .tables = GPU_TOPOLOGY_TABLES | GPU_ACTIVITY_TABLES, .draw = draw, .bindings = bindings
};
