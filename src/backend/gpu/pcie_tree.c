#include "backend/gpu/pcie_tree.h"

#include "backend/device/pci_bus.h"
#include "base/text.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

static bool is_port(const struct pcie_node *node)
{
    return node->row.role == PCIE_ROOT_PORT || node->row.role == PCIE_SWITCH_PORT;
}

struct config_file {
    struct io *io;
    char path[PATH_SIZE];
};

static bool read_dword(void *context, unsigned offset, uint32_t *dword)
{
    struct config_file *file = context;

    if (file->io->file_read(file->io, file->path, offset, (char *)dword, sizeof(*dword)) != sizeof(*dword))
        return false;
    *dword = le32toh(*dword);
    return true;
}

static void read_config(struct io *io, struct pcie_node *node)
{
    struct config_file file = { .io = io };
    struct pcie_node_row *row = &node->row;

    FORMAT(file.path, "%s/config", node->folder);
    pci_config_read_extended(&node->config, read_dword, &file);
    if (is_port(node)) {
        if (node->config.has_extended_space)
            ROW_SET(row, acs, node->config.acs);
        return;
    }
    pci_config_read_device_control(&node->config, read_dword, &file);
    if (node->config.has_extended_space)
        row->ats = node->config.ats_enabled ? SETTING_ON : SETTING_OFF;
    if (node->config.max_read_request) {
        ROW_SET(row, max_read_request, node->config.max_read_request);
        row->relaxed_ordering = node->config.relaxed_ordering ? SETTING_ON : SETTING_OFF;
    }
}

/* Only the totals are used, since the kernel has renamed the other lines. */
static struct counter read_aer(struct io *io, const struct pcie_node *node, const char *severity)
{
    struct counter counter = { 0 };
    char text[1024];
    uint64_t total;

    file_text(io, text, sizeof(text), "%s/aer_dev_%s", node->folder, severity);
    const char *line = strstr(text, "TOTAL_ERR_"), *number = line ? strchr(line, ' ') : NULL;
    if (number && text_to_number(number + 1, &total))
        counter_advance(&counter, total, 64, 0);
    return counter;
}

static void read_errors(struct io *io, struct pcie_node *node)
{
    node->row.correctable_errors = read_aer(io, node, "correctable");
    if (!node->row.correctable_errors.known)
        return;
    struct counter fatal = read_aer(io, node, "fatal");
    node->row.uncorrectable_errors = read_aer(io, node, "nonfatal");
    counter_add(&node->row.uncorrectable_errors, &fatal);
}

/* An AMD GPU has a PCIe switch inside, whose upstream port holds the card's real link. */
static bool lowers_its_link_when_idle(const struct pcie_node *node)
{
    return node->row.role == PCIE_GPU || node->id.vendor == AMD_GPU_PCI_VENDOR || node->id.vendor == AMD_PCI_VENDOR;
}

static void describe_link(struct pcie_node *node)
{
    struct pcie_node_row *row = &node->row;
    struct pcie_link link = node->link;
    bool has_real_port = node->parent && node->parent->id.vendor != QEMU_PCI_VENDOR;

    if (is_port(node) || link.gts <= 0 || !link.width)
        return;
    pcie_link_bound(&link, has_real_port ? &node->parent->link : &(struct pcie_link){ 0 });
    ROW_SET(row, gts, link.gts);
    row->width = link.width;
    if (link.max_gts <= 0 || !link.max_width)
        return;
    ROW_SET(row, max_gts, link.max_gts);
    row->max_width = link.max_width;
    /* NVIDIA's GPUs lower only their speed. AMD's may drop lanes too. */
    bool may_be_idle =
        lowers_its_link_when_idle(node) && (link.width >= link.max_width || node->id.vendor != NVIDIA_PCI_VENDOR);
    row->link = !pcie_link_trained_low(&link) ? PCIE_LINK_FULL
                : may_be_idle                 ? PCIE_LINK_POWER_SAVING
                                              : PCIE_LINK_DEGRADED;
}

/* Without numa_node, a function is on the node that has exactly its local CPUs, or on the only node. */
static int guess_numa_node(const struct backend *backend, const struct pcie_node *node)
{
    char local[1024], cpus[sizeof(local)];
    int nodes = 0, last = -1, found = -1;
    name_list names;
    uint64_t number;

    file_text(backend->io, local, sizeof(local), "%s/local_cpus", node->folder);
    file_names(backend->io, &names, "%s/devices/system/node", backend->sysfs);
    LIST_EACH (name, names) {
        if (!text_starts(*name, "node") || !text_to_number(*name + strlen("node"), &number) || number > INT16_MAX)
            continue;
        nodes++;
        last = (int)number;
        file_text(backend->io, cpus, sizeof(cpus), "%s/devices/system/node/%s/cpumap", backend->sysfs, *name);
        found = *local && strcmp(local, cpus) == 0 ? last : found;
    }
    name_list_free(&names);
    return nodes == 1 ? last : found;
}

static void read_endpoint(const struct backend *backend, struct pcie_node *node)
{
    const char *group = file_link_name(backend->io, "%s/iommu_group", node->folder);
    struct pcie_node_row *row = &node->row;
    uint64_t number;

    if (!file_number(backend->io, &number, "%s/numa_node", node->folder) && number <= INT16_MAX)
        ROW_SET(row, numa_node, (uint32_t)number);
    node->locality = ROW_HAS(row, numa_node) ? (int)row->numa_node : guess_numa_node(backend, node);
    if (group && text_to_number(group, &number) && number <= UINT32_MAX)
        ROW_SET(row, iommu_group, (uint32_t)number);
    row->iommu = file_name(backend->io, "%s/iommu_group/type", node->folder);
}

static void read_function(const struct backend *backend, struct pcie_node *node)
{
    struct io *io = backend->io;

    node->id = pci_read_id(io, node->folder);
    if (node->id.vendor) {
        ROW_SET(&node->row, vendor_id, node->id.vendor);
        ROW_SET(&node->row, device_id, node->id.device);
    }
    if (node->row.role >= PCIE_GPU)
        read_endpoint(backend, node);
    read_errors(io, node);
    node->is_suspended = pci_is_suspended(io, node->folder);
    if (node->is_suspended) {
        node->row.link = PCIE_LINK_SUSPENDED;
        return;
    }
    node->link = pci_read_link(io, node->folder);
    describe_link(node);
    if (is_port(node) || node->row.role == PCIE_ADAPTER)
        read_config(io, node);
}

static struct pcie_node *find_or_add(struct pcie_tree *tree, const char *address, enum pcie_role role,
                                     struct pcie_node *parent, const char *folder)
{
    LIST_EACH (known, tree->nodes)
        if ((*known)->row.pci_address == address)
            return *known;
    struct pcie_node *node = *LIST_PUSH(tree->nodes) = NEW(struct pcie_node);
    node->row = (struct pcie_node_row){ .pci_address = address,
                                        .parent = parent ? parent->row.pci_address : NULL,
                                        .role = (uint8_t)role };
    node->parent = parent;
    node->depth = role == PCIE_HOST_BRIDGE ? 0 : parent ? parent->depth + 1 : 1;
    node->locality = -1;
    if (folder) {
        FORMAT(node->folder, "%s", folder);
        read_function(tree->backend, node);
    }
    return node;
}

struct pcie_node *pcie_tree_add(struct pcie_tree *tree, const char *link, enum pcie_role role)
{
    struct pcie_node *node = NULL;
    char folder[PATH_SIZE];
    struct pci_path path;

    pci_read_path(tree->backend->io, link, &path);
    if (path.count && path.host_bridge)
        node = find_or_add(tree, path.host_bridge, PCIE_HOST_BRIDGE, NULL, NULL);
    for (size_t i = 0; i < path.count; i++) {
        /* Going up from a device, ports and the switches that they belong to take turns. */
        size_t height = path.count - 1 - i;
        enum pcie_role own = !height ? role : height % 2 == 0 ? PCIE_SWITCH : i ? PCIE_SWITCH_PORT : PCIE_ROOT_PORT;
        node = find_or_add(tree, path.functions[i].address, own, node, pci_path_folder(folder, &path, i));
    }
    return node;
}

struct pcie_node *pcie_tree_add_address(struct pcie_tree *tree, const char *address, enum pcie_role role)
{
    char link[PATH_SIZE];
    struct pcie_node *node =
        pcie_tree_add(tree, FORMAT(link, "%s/bus/pci/devices/%s", tree->backend->sysfs, address), role);

    if (!node && pci_read_id(tree->backend->io, link).vendor)
        node = find_or_add(tree, name_of(address), role, NULL, link);
    return node;
}

const struct pcie_node *pcie_shared_bridge(const struct pcie_node *a, const struct pcie_node *b)
{
    for (a = a->parent, b = b->parent; a && b && a != b;) {
        if (a->depth > b->depth)
            a = a->parent;
        else
            b = b->parent;
    }
    return a == b ? a : NULL;
}

const struct pcie_node *pcie_child_toward(const struct pcie_node *bridge, const struct pcie_node *node)
{
    while (node->parent && node->parent != bridge)
        node = node->parent;
    return node;
}

const struct pcie_node *pcie_root_port(const struct pcie_node *node)
{
    const struct pcie_node *top = node;

    while (top->depth > 1)
        top = top->parent;
    return top == node ? NULL : top;
}

double pcie_narrowest_bps(const struct pcie_node *node, const struct pcie_node *bridge)
{
    double narrowest = 0;

    for (; node && node != bridge && node->depth; node = node->parent) {
        const struct pcie_node_row *row = &node->row;
        if (is_port(node))
            continue;
        bool may_be_idle = lowers_its_link_when_idle(node);
        /* Without the port's maxima, a GPU's speed when awake is known only if it runs at its own best. */
        if (!row->width || (may_be_idle && !row->max_width && row->gts < node->link.max_gts))
            return 0;
        double rate = pcie_rate_bps(may_be_idle ? MAX(row->gts, row->max_gts) : row->gts,
                                    row->link == PCIE_LINK_POWER_SAVING ? row->max_width : row->width);
        narrowest = narrowest > 0 ? MIN(narrowest, rate) : rate;
    }
    return narrowest;
}

/* Depth first, with siblings in the order of their addresses. */
static int compare_nodes(const void *first, const void *second)
{
    const struct pcie_node *a = *(struct pcie_node *const *)first, *b = *(struct pcie_node *const *)second;
    int deeper = COMPARE(a->depth, b->depth);

    while (a->parent != b->parent) {
        if (!b->parent || (a->parent && a->depth > b->depth))
            a = a->parent;
        else
            b = b->parent;
    }
    return a == b ? deeper : pci_address_compare(a->row.pci_address, b->row.pci_address);
}

struct section *pcie_tree_rows(const struct pcie_tree *tree, bool in_guest)
{
    struct section *rows = section_create(TABLE_PCIE_TREE, tree->nodes.count);

    if (tree->nodes.count)
        qsort(tree->nodes.items, tree->nodes.count, sizeof(struct pcie_node *), compare_nodes);
    LIST_EACH (node, tree->nodes) {
        struct pcie_node_row *row = section_add_copy(rows, &(*node)->row);
        row->in_guest = in_guest;
    }
    return rows;
}

void pcie_tree_free(struct pcie_tree *tree)
{
    LIST_EACH (node, tree->nodes)
        free(*node);
    free(tree->nodes.items);
}
