/* Rows about GPUs, as far as they bear on communication: where they sit on PCIe, and what their links carry. */
#pragma once

#include "model/host_rows.h"

/* These come from sysfs alone. */
#define GPU_TOPOLOGY_TABLES (TABLE(GPUS) | TABLE(AFFINITY) | TABLE(PCIE_TREE))
/* These ask the GPUs' driver, so they are read only on request. */
#define GPU_ACTIVITY_TABLES (TABLE(GPU_ACTIVITY) | TABLE(GPU_LINKS) | TABLE(GPU_PROCESSES))

/* What two devices share, in the words of nvidia-smi topo. Zero is unknown. */
enum distance { DISTANCE_PIX = 1, DISTANCE_PXB, DISTANCE_PHB, DISTANCE_NODE, DISTANCE_SYS, DISTANCE_END };
extern const char *const distance_names[DISTANCE_END];

static inline bool distance_is_near(enum distance distance)
{
    return distance == DISTANCE_PIX || distance == DISTANCE_PXB;
}

enum gpudirect { GPUDIRECT_READY = 1, GPUDIRECT_UNKNOWN, GPUDIRECT_BLOCKED, GPUDIRECT_FAR, GPUDIRECT_END };
extern const char *const gpudirect_names[GPUDIRECT_END];

/* Why GPUDirect is not known to be ready. The faults come last. */
enum obstacle_kind {
    OBSTACLE_DRIVER_UNKNOWN = 1,
    OBSTACLE_PASSED_THROUGH,
    OBSTACLE_TOPOLOGY_HIDDEN,
    OBSTACLE_ACS_UNREAD,
    OBSTACLE_NO_PEER_MEMORY,
    OBSTACLE_ACS_REDIRECT,
    OBSTACLE_ATS_REDIRECTED,
    OBSTACLE_DATA_DIRECT_ACS,
    OBSTACLE_IOMMU_GROUPS,
    OBSTACLE_END
};

struct obstacle {
    const char *at; /* the address of the PCIe port that causes it, if one does */
    uint32_t acs, acs_needed;
    uint8_t kind;
};

static inline bool obstacle_is_fault(const struct obstacle *obstacle)
{
    return obstacle->kind >= OBSTACLE_NO_PEER_MEMORY;
}

/* A few words for a screen; empty if there is no obstacle. */
const char *obstacle_words(enum obstacle_kind kind);

/* Sets the member `obstacle` of a row. */
#define OBSTACLE_SET(row, from) \
    ((row)->obstacle = (from), \
     (row)->head.known |= ((row)->obstacle.at ? ROW_BIT(row, obstacle.acs) | ROW_BIT(row, obstacle.acs_needed) : 0))

enum gpu_vendor { GPU_NVIDIA = 1, GPU_AMD };
/* No file says whether dma-buf works, so it is at best likely. */
enum dma_buf { DMA_BUF_NO = 1, DMA_BUF_LIKELY };

struct gpu_row {
    struct row head;
    const char *pci_address, *model, *driver, *nearest_device, *data_direct;
    struct obstacle obstacle;
    uint32_t index, numa_node;
    uint8_t vendor, distance, gpudirect, peer_memory, dma_buf;
    bool is_display; /* its PCI class is VGA, which data-centre GPUs' is not */
};

const struct gpu_row *gpu_find(const struct snapshot *snapshot, const char *pci_address);

struct affinity_row {
    struct row head;
    const char *gpu, *device, *data_direct;
    struct obstacle obstacle;
    uint32_t gpu_index;
    float pcie_bps;
    uint8_t distance, gpudirect;
};

const struct affinity_row *affinity_find(const struct snapshot *snapshot, const char *gpu, const char *device);

/* The GPUs that are nearest to one adapter. */
struct nearest_gpus {
    const struct affinity_row *first; /* NULL on a host with no GPU */
    char indexes[16];                 /* "3", "0,1", "4-7", or "?" if the distances are unknown */
};
struct nearest_gpus nearest_gpus_of(const struct snapshot *snapshot, const char *device);

enum pcie_role {
    PCIE_HOST_BRIDGE = 1,
    PCIE_ROOT_PORT,
    PCIE_SWITCH,
    PCIE_SWITCH_PORT,
    PCIE_GPU,
    PCIE_ADAPTER,
    PCIE_DATA_DIRECT
};
enum pcie_link_state { PCIE_LINK_FULL = 1, PCIE_LINK_POWER_SAVING, PCIE_LINK_DEGRADED, PCIE_LINK_SUSPENDED };
enum { ACS_REDIRECTS = 0x0c, ACS_DIRECT_TRANSLATED = 0x40 };

/* Rows are in drawing order, each after its parent. A link belongs to the row of its lower end. */
struct pcie_node_row {
    struct row head;
    const char *pci_address, *parent, *name, *iommu;
    uint32_t vendor_id, device_id, numa_node, iommu_group, acs, max_read_request;
    float gts, max_gts;
    uint8_t role, width, max_width, link, ats, relaxed_ordering;
    bool in_guest;
    struct counter correctable_errors, uncorrectable_errors;
};

const struct pcie_node_row *pcie_node_find(const struct snapshot *snapshot, const char *pci_address);

enum gpu_link_kind { GPU_LINK_NVLINK = 1, GPU_LINK_XGMI };
enum gpu_link_state { GPU_LINK_DOWN = 1, GPU_LINK_UP, GPU_LINK_ASLEEP };

struct gpu_activity_row {
    struct row head;
    const char *gpu;
    uint32_t gpu_index, links, links_up;
    float busy_ratio;
    uint8_t link_kind;
    struct counter tx_bytes, rx_bytes, errors;
};

struct gpu_link_row {
    struct row head;
    const char *gpu, *peer;
    uint64_t rate_bps;
    uint32_t gpu_index, link;
    uint8_t kind, state;
    struct counter tx_bytes, rx_bytes, errors, replays, recoveries;
};

struct gpu_process_row {
    struct row head;
    const char *gpu, *comm, *job;
    uint32_t gpu_index, pid;
    float busy_ratio;
};

/* The busiest GPU that a process is on; NULL unless its load is known and fresh. */
const struct gpu_process_row *busiest_gpu_of(const struct snapshot *snapshot, uint32_t pid);
