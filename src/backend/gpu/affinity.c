#include "backend/gpu/affinity.h"

#include "base/text.h"

bool share_a_switch(const struct pcie_node *a, const struct pcie_node *b)
{
    const struct pcie_node *bridge = pcie_shared_bridge(a, b);

    /* A hypervisor may put unrelated devices directly on one emulated bridge. */
    return bridge && bridge->depth && !(bridge->id.vendor == QEMU_PCI_VENDOR && a->parent == b->parent);
}

bool may_have_data_direct(const struct pcie_node *adapter)
{
    enum { CONNECTX7 = 0x1021, CONNECTX8 = 0x1023, CONNECTX9 = 0x1025 };
    unsigned device = adapter->id.device;

    return adapter->id.vendor == MELLANOX_PCI_VENDOR &&
           (device == CONNECTX7 || device == CONNECTX8 || device == CONNECTX9);
}

/* A guest that shows one real switch shows them all. Otherwise its tree says nothing about the machine's. */
static bool topology_is_hidden(const struct gpu_host *host)
{
    LIST_EACH (gpu, host->gpus) {
        if (gpu->data_direct)
            return false;
        LIST_EACH (adapter, host->adapters)
            if (adapter->node && share_a_switch(gpu->node, adapter->node))
                return false;
    }
    return host->is_guest;
}

static enum distance distance_between(const struct pcie_node *a, const struct pcie_node *b, bool is_hidden)
{
    const struct pcie_node *bridge = pcie_shared_bridge(a, b);

    if (share_a_switch(a, b))
        return MAX(a->depth, b->depth) <= bridge->depth + 2 ? DISTANCE_PIX : DISTANCE_PXB;
    /* A real card hangs from a root port, so one on a root bus has been passed to a guest. */
    if (is_hidden || !pcie_root_port(a) || !pcie_root_port(b))
        return 0;
    if (bridge)
        return DISTANCE_PHB;
    return a->locality < 0 || b->locality < 0 ? 0 : a->locality == b->locality ? DISTANCE_NODE : DISTANCE_SYS;
}

static struct obstacle wrong_acs(enum obstacle_kind kind, const struct pcie_node *port, unsigned needed)
{
    return (struct obstacle){
        .kind = (uint8_t)kind, .at = port->row.pci_address, .acs = port->config.acs, .acs_needed = needed
    };
}

/* Keeps the graver of the two, and of equals the first. */
static void keep_worse(struct obstacle *worst, struct obstacle other)
{
    if (other.kind > worst->kind)
        *worst = other;
}

/* Checks the ports from a device up to the shared switch. Ports above that switch never see the traffic. */
static struct obstacle find_redirect(const struct pcie_node *device, const struct pcie_node *bridge,
                                     unsigned excusing_bit)
{
    struct obstacle worst = { 0 };

    for (const struct pcie_node *port = device->parent; port != bridge; port = port->parent) {
        unsigned acs = port->config.acs;
        if (port->row.role == PCIE_SWITCH)
            continue;
        if (!port->config.has_extended_space)
            keep_worse(&worst, (struct obstacle){ .kind = OBSTACLE_ACS_UNREAD });
        else if (acs & ACS_REDIRECTS && !(acs & excusing_bit))
            keep_worse(&worst, excusing_bit ? wrong_acs(OBSTACLE_ATS_REDIRECTED, port, acs | excusing_bit)
                                            : wrong_acs(OBSTACLE_ACS_REDIRECT, port, acs & ~ACS_REDIRECTS));
    }
    return worst;
}

static struct obstacle check_acs(const struct pcie_node *gpu, const struct pcie_node *adapter)
{
    const struct pcie_node *bridge = pcie_shared_bridge(gpu, adapter);
    const struct pcie_node *port = pcie_child_toward(bridge, adapter);

    /* With ATS the adapter sends translated addresses, which pass where its port at the shared switch lets them. */
    if (adapter->config.ats_enabled && port != adapter && port->config.acs & ACS_REDIRECTS)
        return find_redirect(adapter, bridge, ACS_DIRECT_TRANSLATED);
    if (adapter->config.ats_enabled && port->config.acs & ACS_DIRECT_TRANSLATED)
        return (struct obstacle){ 0 };
    if (!adapter->config.has_extended_space && port->config.acs & ACS_DIRECT_TRANSLATED)
        return (struct obstacle){ .kind = OBSTACLE_ACS_UNREAD };
    struct obstacle worst = find_redirect(adapter, bridge, 0);
    keep_worse(&worst, find_redirect(gpu, bridge, 0));
    return worst;
}

/* Data Direct needs redirection, in a pattern of its own. The values are those of rdma-core's rdma_topo. */
static struct obstacle check_data_direct(const struct pcie_node *gpu, const struct pcie_node *dma)
{
    enum { CHECKED_BITS = 0x1d };
    const struct pcie_node *bridge = pcie_shared_bridge(gpu, dma);
    const struct {
        const struct pcie_node *port;
        unsigned bits;
    } needs[] = { { pcie_child_toward(bridge, dma), 0x19 },
                  { pcie_child_toward(bridge, gpu), 0x15 },
                  { pcie_root_port(gpu), 0x1c } };
    struct obstacle worst = { 0 };

    for (size_t i = 0; i < ARRAY_LEN(needs); i++) {
        unsigned acs = needs[i].port->config.acs;
        if (!needs[i].port->config.has_extended_space)
            keep_worse(&worst, (struct obstacle){ .kind = OBSTACLE_ACS_UNREAD });
        else if ((acs & CHECKED_BITS) != needs[i].bits)
            keep_worse(&worst,
                       wrong_acs(OBSTACLE_DATA_DIRECT_ACS, needs[i].port, (acs & ~CHECKED_BITS) | needs[i].bits));
    }
    /* Wrong ACS splits the groups too, and is then the cause to name. */
    if (!obstacle_is_fault(&worst) && ROW_HAS(&gpu->row, iommu_group) && ROW_HAS(&dma->row, iommu_group) &&
        gpu->row.iommu_group != dma->row.iommu_group)
        worst = (struct obstacle){ .kind = OBSTACLE_IOMMU_GROUPS };
    return worst;
}

static bool is_passed_through(const struct gpu *gpu)
{
    return words_have("vfio-pci pci-stub nvgrace_gpu_vfio_pci", gpu->row.driver);
}

/* `through` is the adapter or its Data Direct function. */
static struct obstacle check_path(const struct gpu_host *host, const struct gpu *gpu, const struct pcie_node *through)
{
    if (is_passed_through(gpu))
        return (struct obstacle){ .kind = OBSTACLE_PASSED_THROUGH };
    struct obstacle found =
        gpu->data_direct ? check_data_direct(gpu->node, gpu->data_direct) : check_acs(gpu->node, through);
    /* A guest's ports are emulated, and the real ones are the hypervisor's business. */
    return host->is_guest && found.kind ? (struct obstacle){ .kind = OBSTACLE_TOPOLOGY_HIDDEN } : found;
}

/* EFA, Omni-Path and others may bring their own way to reach GPU memory, so nothing is ruled out for them. */
static struct obstacle check_drivers(const struct gpu_row *gpu, const struct adapter *adapter)
{
    bool takes_dma_buf = words_have("mlx5 efa irdma bnxt_re", adapter->driver);
    bool lacks_dma_buf = gpu->dma_buf == DMA_BUF_NO || words_have("mlx4", adapter->driver);

    if (gpu->peer_memory == ANSWER_YES || (gpu->dma_buf == DMA_BUF_LIKELY && takes_dma_buf))
        return (struct obstacle){ 0 };
    if (gpu->peer_memory == ANSWER_NO && lacks_dma_buf && words_have("mlx5 mlx4 irdma bnxt_re", adapter->driver))
        return (struct obstacle){ .kind = OBSTACLE_NO_PEER_MEMORY };
    return (struct obstacle){ .kind = OBSTACLE_DRIVER_UNKNOWN };
}

/* A Grace CPU carries GPUDirect traffic between its own GPUs and adapters. */
static bool is_joined_by_grace(const struct pcie_node *gpu, enum distance distance)
{
    const struct pcie_node *root = pcie_root_port(gpu);
    return root && root->id.vendor == NVIDIA_PCI_VENDOR && (distance == DISTANCE_PHB || distance == DISTANCE_NODE);
}

static enum gpudirect gpudirect_with(const struct obstacle *obstacle)
{
    return obstacle_is_fault(obstacle) ? GPUDIRECT_BLOCKED : obstacle->kind ? GPUDIRECT_UNKNOWN : GPUDIRECT_READY;
}

static struct affinity_row relate(const struct gpu_host *host, const struct gpu *gpu, const struct adapter *adapter,
                                  bool is_hidden)
{
    struct affinity_row row = { .gpu = gpu->row.pci_address, .device = adapter->name };
    const struct pcie_node *through = adapter->node, *dma = gpu->data_direct;

    ROW_SET(&row, gpu_index, gpu->row.index);
    if (!through)
        return row;
    if (dma && dma->card_id && dma->card_id == through->card_id) {
        through = dma;
        row.data_direct = dma->row.pci_address;
    }
    /* Without the VPD, any such adapter may be the one that owns the function beside the GPU. */
    bool is_unpaired = dma && !dma->card_id && may_have_data_direct(through);
    row.distance = (uint8_t)distance_between(gpu->node, through, is_hidden || is_unpaired);
    const struct pcie_node *bridge = pcie_shared_bridge(gpu->node, through);
    double rate = MIN(pcie_narrowest_bps(gpu->node, bridge), pcie_narrowest_bps(through, bridge));
    if (row.distance && rate > 0)
        ROW_SET(&row, pcie_bps, (float)rate);
    if (row.distance >= DISTANCE_PHB && !is_joined_by_grace(gpu->node, row.distance)) {
        row.gpudirect = GPUDIRECT_FAR;
        return row;
    }
    struct obstacle obstacle = check_drivers(&gpu->row, adapter);
    if (distance_is_near(row.distance))
        keep_worse(&obstacle, check_path(host, gpu, through));
    else if (!row.distance)
        keep_worse(&obstacle, (struct obstacle){ .kind = OBSTACLE_TOPOLOGY_HIDDEN });
    OBSTACLE_SET(&row, obstacle);
    row.gpudirect = (uint8_t)gpudirect_with(&obstacle);
    return row;
}

/* `pairs` has one row for each adapter, in their order. */
static void sum_up(const struct gpu_host *host, struct gpu *gpu, const struct affinity_row *pairs)
{
    struct obstacle worst = gpu->data_direct ? check_path(host, gpu, gpu->data_direct) : (struct obstacle){ 0 };
    const struct affinity_row *nearest = NULL;
    bool has_unknown = false, has_candidate = false;

    for (size_t i = 0; i < host->adapters.count; i++) {
        const struct affinity_row *pair = &pairs[i];
        if (!host->adapters.items[i].is_rail || !pair->gpudirect)
            continue;
        has_unknown |= !pair->distance;
        nearest = pair->distance && (!nearest || pair->distance < nearest->distance) ? pair : nearest;
    }
    /* An adapter at an unknown distance matters only if none shares a switch. */
    bool has_near = nearest && distance_is_near(nearest->distance);
    for (size_t i = 0; i < host->adapters.count; i++) {
        const struct affinity_row *pair = &pairs[i];
        if (host->adapters.items[i].is_rail && pair->gpudirect && pair->gpudirect != GPUDIRECT_FAR &&
            (!has_near || distance_is_near(pair->distance))) {
            keep_worse(&worst, pair->obstacle);
            has_candidate = true;
        }
    }
    if (nearest && (has_near || !has_unknown)) {
        gpu->row.nearest_device = nearest->device;
        gpu->row.distance = nearest->distance;
    }
    OBSTACLE_SET(&gpu->row, worst);
    gpu->row.gpudirect = has_candidate || worst.kind ? (uint8_t)gpudirect_with(&worst) : nearest ? GPUDIRECT_FAR : 0;
}

struct section *affinity_rows(struct gpu_host *host)
{
    struct section *rows = section_create(TABLE_AFFINITY, host->gpus.count * host->adapters.count);
    bool is_hidden = topology_is_hidden(host);

    LIST_EACH (gpu, host->gpus) {
        size_t first = rows->count;
        LIST_EACH (adapter, host->adapters)
            *(struct affinity_row *)section_add(rows) = relate(host, gpu, adapter, is_hidden);
        sum_up(host, gpu, host->adapters.count ? section_row(rows, first) : NULL);
    }
    return rows;
}
