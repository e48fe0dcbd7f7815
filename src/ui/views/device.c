/* One device: what it is, its ports, its usage and who uses it. The cursor runs over the ports, then the bars. */
#include "ui/keys.h"
#include "ui/snapshot_status.h"
#include "ui/widgets/jobs_pane.h"
#include "ui/widgets/meters.h"

#define DEVICE_FACTS \
    "model driver protocol firmware board_id guid pci_address pcie_gts pcie_width pcie_max_width numa_node role " \
    "parent smi_device planes description"

enum { LEAST_WIDTH_FOR_JOBS = 100 };

void open_device(struct ui *ui, const char *device)
{
    ui_open(ui, &device_view, (struct scope){ .device = device }, "%s", device);
}

static bool is_on_device(const void *row, const void *context)
{
    return ((const struct port_row *)row)->device == context;
}

static void click_bar(struct ui *ui, int kind)
{
    if (ui_page(ui)->bar == kind)
        keys_press(ui, KEY_RETURN);
    else
        ui_page(ui)->bar = kind;
}

static void draw_usage(struct ui *ui, const struct page *page, struct rect area)
{
    struct usage usage = usage_of(ui, page->scope.device);
    struct box box = box_draw_active(area, "Usage", page->bar != NO_BAR);

    if (!usage.of[RESOURCE_QP]) {
        notice_draw_empty(ui, box.inside, TABLE_RESOURCES, "Not counted");
        return;
    }
    notice_draw_age(ui, &box.top, "resources", "counted", usage.of[RESOURCE_QP]);
    if (devx_is_possible(&ui->snapshot, page->scope.device))
        pen_at_end(&box.bottom, ROLE_DIM, " DEVX objects cannot be counted ");
    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++) {
        struct rect line = rect_take_top(&box.inside, 1);
        struct pen pen = pen_at(line, 0);
        pen.selected = (int)kind == page->bar;
        usage_draw(ui, &pen, &usage, kind);
        ui_add_hotspot(ui, (struct hotspot){ .area = line, .click = click_bar, .number = (int)kind });
    }
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    const struct device_row *device = device_find(UI_ROWS(ui, DEVICES), page->scope.device);
    struct list *list = &page->list;

    list_use(list, TABLE_PORTS, "device", NULL);
    list_update(list, &ui->snapshot, is_on_device, page->scope.device);
    if (!device) {
        notice_draw(area, "This device is gone", "It was removed or renamed. Esc goes back.");
        return;
    }
    int facts_height =
        facts_draw(ui, (struct rect){ .width = area.width - 4 }, TABLE_DEVICES, device, DEVICE_FACTS) + 2;
    int ports_height = CLAMP((int)list->order.count, 1, 12) + 3, usage_height = RESOURCE_KIND_COUNT + 2;
    if (area.height >= facts_height + ports_height + usage_height)
        facts_draw(ui, box_draw(rect_take_top(&area, facts_height), device->name).inside, TABLE_DEVICES, device,
                   DEVICE_FACTS);
    struct box box = box_draw_active(rect_take_top(&area, MAX(MIN(ports_height, area.height - usage_height), 4)),
                                     "Ports", page->bar == NO_BAR);
    list->unfocused = page->bar != NO_BAR;
    list_draw(ui, list, &box, "No ports");
    struct rect usage = rect_take_top(&area, usage_height);
    if (usage.width >= LEAST_WIDTH_FOR_JOBS) {
        job_ranking_update(page->state, &ui->snapshot, device->name);
        jobs_pane_draw(ui, rect_take_right(&usage, usage.width / 2), page->state, device->name);
    }
    draw_usage(ui, page, usage);
    int ports = wait_pane_ports(ui, device->name);
    if (ports && area.height >= GRAPH_LEAST_HEIGHT + ports + 2)
        wait_pane_draw(ui, rect_take_bottom(&area, ports + 2), device->name);
    if (area.height >= GRAPH_LEAST_HEIGHT)
        graphs_draw(ui, area, page->scope);
}

static bool move_cursor(struct ui *ui, struct page *page, int right, int down)
{
    if (page->bar == NO_BAR && (down <= 0 || page->list.cursor + 1 < page->list.order.count))
        return false;
    page->bar = CLAMP(page->bar + down, NO_BAR, RESOURCE_KIND_COUNT - 1);
    return true;
}

static void open_selected(struct ui *ui, int key)
{
    const struct page *page = ui_page(ui);
    const struct port_row *port = list_selected(&page->list);

    if (page->bar != NO_BAR)
        open_holders(ui, page->scope.device, (enum resource_kind)page->bar);
    else if (port)
        open_port(ui, port->device, port->port);
}

static const struct binding bindings[] = {
    { OPEN_KEY, "Open", "Open the port. On a usage bar, list its holders", open_selected, NULL },
    { .name = NULL },
};

const struct view device_view = { .name = "Device",
                                  .tables = TABLE(RESOURCES),
                                  .draw = draw,
                                  .steer = move_cursor,
                                  .bindings = bindings,
                                  .state_size = sizeof(struct job_ranking),
                                  .free_state = job_ranking_free };
