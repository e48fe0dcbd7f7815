/* The source of the GPUs, their distance to each adapter, and the PCIe tree. It never asks a GPU's driver. */
#include "backend/device/inventory.h"
#include "backend/gpu/affinity.h"
#include "backend/gpu/gpu_list.h"
#include "backend/gpu/gpu_platform.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define SCAN_PERIOD (60 * SECOND)
/* The pace while the tree, with its link speeds and errors, is on screen. */
#define LIVE_SCAN_PERIOD (5 * SECOND)

struct card_id {
    const char *address, *value;
};

struct gpus_state {
    bool is_guest, lacks_acs, lacks_vpd; /* as of the last scan */
    const struct section *gpus, *affinity, *tree;
    uint64_t scanned_ns;
    LIST(struct card_id) card_ids; /* read once, since the VPD comes slowly from the firmware */
};

static void read_card_id(struct gpus_state *state, struct io *io, struct pcie_node *node)
{
    char path[PATH_SIZE];
    uint8_t vpd[1024];

    LIST_EACH (known, state->card_ids)
        if (known->address == node->row.pci_address)
            node->card_id = known->value;
    if (node->card_id || node->is_suspended)
        return;
    ssize_t length = io->file_read(io, FORMAT(path, "%s/vpd", node->folder), 0, (char *)vpd, sizeof(vpd));
    node->card_id = length > 0 ? vpd_keyword(vpd, (size_t)length, "V3") : NULL;
    if (node->card_id)
        *LIST_PUSH(state->card_ids) = (struct card_id){ .address = node->row.pci_address, .value = node->card_id };
}

static void add_gpus(struct gpu_host *host, const gpu_list *found)
{
    const struct backend *backend = host->tree.backend;
    char name[16];

    LIST_EACH (row, *found) {
        struct pcie_node *node = pcie_tree_add_address(&host->tree, row->pci_address, PCIE_GPU);
        if (!node)
            continue;
        struct gpu *gpu = LIST_PUSH(host->gpus);
        *gpu = (struct gpu){ .row = *row, .node = node };
        node->row.name = name_of(FORMAT(name, "GPU %u", row->index));
        ROW_COPY(&gpu->row, numa_node, &node->row, numa_node);
        platform_read_memory_support(backend, &gpu->row);
    }
}

/* A virtual function uses the link of its physical function, and so has that one's position. */
static struct pcie_node *add_function_of(struct pcie_tree *tree, const struct device *device)
{
    const char *address = device->parent_address ? device->parent_address : device->bus_name;
    struct pcie_node *node = address ? pcie_tree_add_address(tree, address, PCIE_ADAPTER) : NULL;
    char link[PATH_SIZE];

    /* A capture may have no link on the bus for the adapter, or none from the device to its function. */
    node = node ? node : pcie_tree_add(tree, device->path, PCIE_ADAPTER);
    return node ? node : pcie_tree_add(tree, FORMAT(link, "%s/device", device->path), PCIE_ADAPTER);
}

static void add_adapters(struct gpu_host *host, const struct source_poll *poll)
{
    struct device_list list;

    inventory_for_poll(poll, &list);
    LIST_EACH (each, list.devices) {
        struct device *device = *each;
        bool is_described = device_describe_with_timeout(device);
        struct adapter *adapter = LIST_PUSH(host->adapters);
        *adapter = (struct adapter){
            .name = device->name,
            .driver = is_described ? device->row.driver : NULL,
            .node = add_function_of(&host->tree, device),
            .is_rail = !device_mirrors_parent(device) && !(is_described && device->row.role == PORT_NVLINK_MANAGEMENT),
        };
        if (adapter->node && !adapter->node->row.name)
            adapter->node->row.name = device->name;
    }
    device_list_free(&list);
}

/* Returns whether there is any. Other functions' ids are read only where a GPU is behind a ConnectX's switch. */
static bool add_data_direct(struct gpu_host *host, const pci_entry_list *bus)
{
    enum { CLASS_DMA_CONTROLLER = 0x0801, DATA_DIRECT_FUNCTION = 0x2100 };
    const struct backend *backend = host->tree.backend;
    bool has_connectx_switch = false, found = false;
    char folder[PATH_SIZE];

    LIST_EACH (gpu, host->gpus)
        for (const struct pcie_node *above = gpu->node->parent; above; above = above->parent)
            has_connectx_switch |= above->id.vendor == MELLANOX_PCI_VENDOR;
    LIST_EACH (entry, *bus) {
        if (entry->class != CLASS_DMA_CONTROLLER && !has_connectx_switch)
            continue;
        struct pci_id id =
            pci_read_id(backend->io, FORMAT(folder, "%s/bus/pci/devices/%s", backend->sysfs, entry->address));
        if (id.vendor != MELLANOX_PCI_VENDOR || id.device != DATA_DIRECT_FUNCTION)
            continue;
        const struct pcie_node *dma = pcie_tree_add_address(&host->tree, entry->address, PCIE_DATA_DIRECT);
        LIST_EACH (gpu, host->gpus) {
            if (dma && !gpu->data_direct && share_a_switch(gpu->node, dma)) {
                gpu->data_direct = dma;
                gpu->row.data_direct = dma->row.pci_address;
                found = true;
            }
        }
    }
    return found;
}

static void note_what_is_unread(const struct source_poll *poll, const struct gpus_state *state)
{
    bool lacks_acs = state->lacks_acs, lacks_vpd = state->lacks_vpd;

    if (lacks_acs || lacks_vpd)
        poll_note(poll, "gpudirect", TABLE(AFFINITY), SOURCE_DENIED,
                  "%s%s%s: that needs root, and devices that are awake", lacks_acs ? "ACS and ATS were not read" : "",
                  lacks_acs && lacks_vpd ? "; " : "",
                  lacks_vpd ? "the VPD that pairs Data Direct functions with adapters was not read" : "");
    else if (section_count(state->gpus))
        poll_note(poll, "gpudirect", TABLE(AFFINITY), SOURCE_OK, "%s",
                  state->is_guest ? "this is a virtual machine, so the real ACS settings cannot be seen" : "");
}

static void scan(struct gpus_state *state, const struct source_poll *poll)
{
    const struct backend *backend = poll->backend;
    /* A host that had no GPU makes do with the listing that the devices' source needs anyway. */
    pci_entry_list bus = pci_bus_list(backend, section_count(state->gpus) ? SCAN_PERIOD / 2 : 2 * SCAN_PERIOD);
    gpu_list found = gpus_on_bus(backend, &bus);
    struct gpu_host host = { .tree.backend = backend };
    struct section *gpus = section_create(TABLE_GPUS, found.count);

    add_gpus(&host, &found);
    if (host.gpus.count) {
        add_adapters(&host, poll);
        if (add_data_direct(&host, &bus))
            LIST_EACH (node, host.tree.nodes)
                if ((*node)->row.role == PCIE_DATA_DIRECT || may_have_data_direct(*node))
                    read_card_id(state, backend->io, *node);
        host.is_guest = platform_is_guest(&host.tree);
    }
    section_replace(&state->affinity, affinity_rows(&host));
    section_replace(&state->tree, pcie_tree_rows(&host.tree, host.is_guest));
    state->is_guest = host.is_guest;
    state->lacks_acs = state->lacks_vpd = false;
    LIST_EACH (gpu, host.gpus) {
        section_add_copy(gpus, &gpu->row);
        state->lacks_acs |= gpu->row.obstacle.kind == OBSTACLE_ACS_UNREAD;
        state->lacks_vpd |= gpu->data_direct && !gpu->data_direct->card_id;
    }
    section_replace(&state->gpus, gpus);
    pcie_tree_free(&host.tree);
    free(host.gpus.items);
    free(host.adapters.items);
    free(found.items);
    free(bus.items);
}

static void publish(const struct source_poll *poll, const struct section *scanned)
{
    struct section *rows = section_create(scanned->table, scanned->count);

    section_append(rows, scanned);
    for (size_t i = 0; i < rows->count; i++)
        row_stamp(section_row(rows, i), poll->started_ns, poll->period_ns);
    store_publish(poll->backend->store, rows->table, rows);
}

static void poll_gpus(void *context, struct source_poll *poll)
{
    struct gpus_state *state = context;
    bool is_watched = section_count(state->gpus) && poll->demand.live & TABLE(PCIE_TREE) && !poll->thorough;

    if (!state->gpus || period_due(state->scanned_ns, is_watched ? LIVE_SCAN_PERIOD : SCAN_PERIOD, poll->started_ns)) {
        unsigned exhausted = file_exhaustion_count();
        scan(state, poll);
        state->scanned_ns = exhausted == file_exhaustion_count() ? poll->started_ns : 0;
    }
    note_what_is_unread(poll, state);
    const struct section *scanned[] = { state->tree, state->affinity, state->gpus };
    for (size_t i = 0; i < ARRAY_LEN(scanned); i++)
        if (scanned[i] && poll->wanted & TABLE_BIT(scanned[i]->table))
            publish(poll, scanned[i]);
}

static void release_gpus(void *context)
{
    struct gpus_state *state = context;

    section_release(state->gpus);
    section_release(state->affinity);
    section_release(state->tree);
    free(state->card_ids.items);
}

const struct source gpus_source = {
    .name = "gpus",
    .tables = GPU_TOPOLOGY_TABLES,
    .background_period_ns = SCAN_PERIOD,
    .state_size = sizeof(struct gpus_state),
    .poll = poll_gpus,
    .release = release_gpus,
};
