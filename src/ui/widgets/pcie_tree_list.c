#include "ui/widgets/pcie_tree_list.h"

#include "model/gpu_rows.h"

enum { NAME_WIDTH = 19, ADDRESS_WIDTH = 14, LINK_WIDTH = 14, ERRORS_WIDTH = 7, ACS_WIDTH = 10, DEEPEST = 16 };

static bool is_port(const struct pcie_node_row *node)
{
    return node && (node->role == PCIE_ROOT_PORT || node->role == PCIE_SWITCH_PORT);
}

/* A port is the upper end of a link, and shares the line of the lower end. */
static bool has_a_line(const void *row, const void *unused)
{
    return !is_port(row);
}

static const struct pcie_node_row *parent_of(const struct ui *ui, const struct pcie_node_row *node)
{
    return node->parent ? pcie_node_find(&ui->snapshot, node->parent) : NULL;
}

static const struct pcie_node_row *line_above(const struct ui *ui, const struct pcie_node_row *node)
{
    const struct pcie_node_row *parent = parent_of(ui, node);
    return is_port(parent) ? parent_of(ui, parent) : parent;
}

static bool has_later_sibling(const struct ui *ui, const struct pcie_node_row *node)
{
    const struct pcie_node_row *above = line_above(ui, node);

    SECTION_EACH (const struct pcie_node_row, other, UI_ROWS(ui, PCIE_TREE))
        if (other > node && !is_port(other) && line_above(ui, other) == above)
            return true;
    return false;
}

static void draw_name(const struct ui *ui, struct pen pen, const struct pcie_node_row *node, bool chosen)
{
    const struct pcie_node_row *path[DEEPEST], *at = node;
    int depth = 0;

    for (; depth < DEEPEST && line_above(ui, at); at = line_above(ui, at))
        path[depth++] = at;
    while (depth--) {
        bool goes_on = has_later_sibling(ui, path[depth]);
        if (!depth) {
            pen_text(&pen, ROLE_BORDER, goes_on ? glyphs->branch : glyphs->last_branch);
        } else {
            pen_glyph(&pen, ROLE_BORDER, goes_on ? glyphs->box[BOX_VERTICAL] : L' ', 1);
            pen_space(&pen, 1);
        }
    }
    pen.selected = chosen;
    pen_text(&pen, node->role >= PCIE_GPU ? node->role == PCIE_GPU ? ROLE_ACCENT : ROLE_TEXT : ROLE_DIM,
             node->name                       ? node->name
             : node->role == PCIE_HOST_BRIDGE ? "host bridge"
             : node->role == PCIE_DATA_DIRECT ? "Data Direct"
                                              : "switch");
}

static bool is_at_fault(const struct ui *ui, const struct pcie_node_row *port)
{
    SECTION_EACH (const struct affinity_row, pair, UI_ROWS(ui, AFFINITY))
        if (pair->obstacle.at == port->pci_address)
            return true;
    SECTION_EACH (const struct gpu_row, gpu, UI_ROWS(ui, GPUS))
        if (gpu->obstacle.at == port->pci_address)
            return true;
    return false;
}

static void draw_errors(struct pen *pen, struct counter own, const struct counter *above, enum role alarm)
{
    char text[VALUE_TEXT_SIZE];

    if (above)
        counter_add(&own, above);
    pen_right(pen, own.raw ? alarm : ROLE_DIM, value_format(text, counter_total_value(&own), UNIT_COUNT), ERRORS_WIDTH);
    pen_space(pen, 1);
}

static void draw_remarks(const struct ui *ui, struct pen *pen, const struct pcie_node_row *node)
{
    const struct gpu_row *gpu = gpu_find(&ui->snapshot, node->pci_address);

    if (node->link == PCIE_LINK_DEGRADED &&
        !pen_whole(pen, ROLE_WARNING, "can do %g GT/s x%u  ", node->max_gts, node->max_width))
        pen_whole(pen, ROLE_WARNING, "low");
    if (node->link == PCIE_LINK_POWER_SAVING)
        pen_whole(pen, ROLE_DIM, "saves power  ");
    if (gpu && gpu->model)
        pen_whole(pen, ROLE_DIM, "%s  ", gpu->model);
    if (ROW_HAS(node, numa_node))
        pen_whole(pen, ROLE_DIM, "NUMA %u  ", node->numa_node);
    if (node->iommu)
        pen_whole(pen, ROLE_DIM, "IOMMU %s  ", node->iommu);
    if (node->ats == SETTING_ON)
        pen_whole(pen, ROLE_DIM, "ATS  ");
    if (ROW_HAS(node, max_read_request))
        pen_whole(pen, ROLE_DIM, "MaxReadReq %u", node->max_read_request);
}

static void draw_node(const struct ui *ui, struct pen pen, const struct pcie_node_row *node, bool chosen, bool is_wide)
{
    const struct pcie_node_row *parent = parent_of(ui, node), *port = is_port(parent) ? parent : NULL;
    char text[VALUE_TEXT_SIZE];

    draw_name(ui, pen_split(&pen, NAME_WIDTH - (is_wide ? 0 : 3)), node, chosen);
    pen_left(&pen, ROLE_DIM, node->pci_address, ADDRESS_WIDTH);
    if (node->role == PCIE_HOST_BRIDGE)
        return;
    pen_left(&pen,
             node->link == PCIE_LINK_DEGRADED ? ROLE_WARNING
             : node->link == PCIE_LINK_FULL   ? ROLE_TEXT
                                              : ROLE_DIM,
             node->link == PCIE_LINK_SUSPENDED ? "suspended"
             : node->width                     ? FORMAT(text, "%g GT/s x%u", node->gts, node->width)
                                               : "-",
             LINK_WIDTH);
    draw_errors(&pen, node->correctable_errors, port ? &port->correctable_errors : NULL, ROLE_WARNING);
    draw_errors(&pen, node->uncorrectable_errors, port ? &port->uncorrectable_errors : NULL, ROLE_CRITICAL);
    pen_space(&pen, 1);
    pen_left(&pen, ROLE_DIM, port ? port->pci_address : "-", is_wide ? ADDRESS_WIDTH : 0);
    bool is_wrong = port && is_at_fault(ui, port);
    pen_left(&pen, is_wrong ? ROLE_WARNING : ROLE_DIM,
             !port || !ROW_HAS(port, acs) ? "-"
             : is_wrong                   ? "! blocks"
             : port->acs & ACS_REDIRECTS  ? (port->in_guest ? "redirect" : "harmless")
                                          : "direct",
             ACS_WIDTH);
    if (is_wide || node->link == PCIE_LINK_DEGRADED)
        draw_remarks(ui, &pen, node);
}

void pcie_tree_list_draw(struct ui *ui, struct list *list, struct box *box)
{
    struct pen titles = pen_at(rect_take_top(&box->inside, 1), 0);
    bool is_wide = box->inside.width >= 106;

    list_update(list, &ui->snapshot, has_a_line, NULL);
    list_scroll(list, box->inside.height);
    list_draw_position(list, box);
    if (!list->order.count) {
        list_draw_empty(ui, list, box->inside, "No GPU");
        return;
    }
    pen_left(&titles, ROLE_DIM, "DEVICE", NAME_WIDTH - (is_wide ? 0 : 3));
    pen_left(&titles, ROLE_DIM, "ADDRESS", ADDRESS_WIDTH);
    pen_left(&titles, ROLE_DIM, "LINK ABOVE", LINK_WIDTH);
    pen_right(&titles, ROLE_DIM, "ERRORS", ERRORS_WIDTH);
    pen_right(&titles, ROLE_DIM, "UNCORR", ERRORS_WIDTH + 1);
    pen_space(&titles, 2);
    pen_left(&titles, ROLE_DIM, "PORT ABOVE", is_wide ? ADDRESS_WIDTH : 0);
    pen_left(&titles, ROLE_DIM, "ACS", ACS_WIDTH);
    for (size_t position = list->top; position < list->top + list->visible; position++) {
        struct rect line = rect_take_top(&box->inside, 1);
        draw_node(ui, pen_at(line, 0), list_row(list, position), position == list->cursor, is_wide);
        list_add_row_hotspot(ui, line, position);
    }
}
