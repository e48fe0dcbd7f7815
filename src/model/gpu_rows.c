#include "model/gpu_rows.h"

#include <string.h>

const char *const distance_names[] = { NULL, "PIX", "PXB", "PHB", "NODE", "SYS" };
const char *const gpudirect_names[] = { NULL, "ready", "unknown", "blocked", "far" };
static const char *const obstacle_names[OBSTACLE_END] = {
    [OBSTACLE_DRIVER_UNKNOWN] = "driver_unknown",   [OBSTACLE_PASSED_THROUGH] = "passed_through",
    [OBSTACLE_TOPOLOGY_HIDDEN] = "topology_hidden", [OBSTACLE_ACS_UNREAD] = "acs_unread",
    [OBSTACLE_NO_PEER_MEMORY] = "no_peer_memory",   [OBSTACLE_ACS_REDIRECT] = "acs_redirect",
    [OBSTACLE_ATS_REDIRECTED] = "ats_redirected",   [OBSTACLE_DATA_DIRECT_ACS] = "data_direct_acs",
    [OBSTACLE_IOMMU_GROUPS] = "iommu_groups",
};
static const char *const vendor_names[] = { NULL, "NVIDIA", "AMD" };
static const char *const answer_names[] = { NULL, "no", "yes" };
static const char *const dma_buf_names[] = { NULL, "no", "likely" };
static const char *const role_names[] = { NULL,          "host_bridge", "root_port", "switch",
                                          "switch_port", "gpu",         "adapter",   "data_direct" };
static const char *const pcie_link_names[] = { NULL, "full", "power_saving", "degraded", "suspended" };
static const char *const link_kind_names[] = { NULL, "NVLink", "XGMI" };
static const char *const link_state_names[] = { NULL, "down", "up", "asleep" };

const char *obstacle_words(enum obstacle_kind kind)
{
    static const char *const words[OBSTACLE_END] = {
        [0] = "",
        [OBSTACLE_DRIVER_UNKNOWN] = "driver support is not known",
        [OBSTACLE_PASSED_THROUGH] = "given to a guest",
        [OBSTACLE_TOPOLOGY_HIDDEN] = "the PCIe path is hidden",
        [OBSTACLE_ACS_UNREAD] = "ACS was not read",
        [OBSTACLE_NO_PEER_MEMORY] = "no peermem or dma-buf",
        [OBSTACLE_ACS_REDIRECT] = "ACS redirects",
        [OBSTACLE_ATS_REDIRECTED] = "ACS redirects despite ATS",
        [OBSTACLE_DATA_DIRECT_ACS] = "wrong ACS for Data Direct",
        [OBSTACLE_IOMMU_GROUPS] = "IOMMU groups differ",
    };
    return words[kind < OBSTACLE_END ? kind : 0];
}

const struct gpu_row *gpu_find(const struct snapshot *snapshot, const char *pci_address)
{
    SECTION_EACH (const struct gpu_row, gpu, snapshot->sections[TABLE_GPUS])
        if (gpu->pci_address == pci_address)
            return gpu;
    return NULL;
}

const struct affinity_row *affinity_find(const struct snapshot *snapshot, const char *gpu, const char *device)
{
    SECTION_EACH (const struct affinity_row, pair, snapshot->sections[TABLE_AFFINITY])
        if (pair->gpu == gpu && pair->device == device)
            return pair;
    return NULL;
}

const struct pcie_node_row *pcie_node_find(const struct snapshot *snapshot, const char *pci_address)
{
    SECTION_EACH (const struct pcie_node_row, node, snapshot->sections[TABLE_PCIE_TREE])
        if (node->pci_address == pci_address)
            return node;
    return NULL;
}

struct nearest_gpus nearest_gpus_of(const struct snapshot *snapshot, const char *device)
{
    struct nearest_gpus nearest = { .indexes = "?" };
    uint32_t last = 0, count = 0;
    bool has_unknown = false;

    SECTION_EACH (const struct affinity_row, pair, snapshot->sections[TABLE_AFFINITY]) {
        if (pair->device != device)
            continue;
        has_unknown |= !pair->distance;
        if (!nearest.first || (pair->distance && (!count || pair->distance < nearest.first->distance))) {
            nearest.first = pair;
            count = 0;
        }
        if (pair->distance && pair->distance == nearest.first->distance) {
            last = pair->gpu_index;
            count++;
        }
    }
    /* A GPU at an unknown distance may be the nearest, unless another shares a switch. */
    if (!count || (has_unknown && !distance_is_near(nearest.first->distance)))
        return nearest;
    uint32_t first = nearest.first->gpu_index;
    if (count == 1)
        FORMAT(nearest.indexes, "%u", first);
    else if (count == 2 || last - first + 1 == count)
        FORMAT(nearest.indexes, "%u%c%u", first, count == 2 ? ',' : '-', last);
    else
        FORMAT(nearest.indexes, "%u+", first);
    return nearest;
}

const struct gpu_process_row *busiest_gpu_of(const struct snapshot *snapshot, uint32_t pid)
{
    const struct gpu_process_row *busiest = NULL;

    SECTION_EACH (const struct gpu_process_row, row, snapshot->sections[TABLE_GPU_PROCESSES])
        if (row->pid == pid && ROW_HAS(row, busy_ratio) && !row_is_stale(row, &snapshot->at) &&
            (!busiest || row->busy_ratio > busiest->busy_ratio))
            busiest = row;
    return busiest;
}

#define INDEX_HELP "Number of the GPU in the order of PCI addresses, as nvidia-smi counts"
#define GPU_FIELDS \
    { MEMBER(gpu_index), "GPU", INDEX_HELP, WIDTH(3) }, \
    { \
        MEMBER(gpu), "ADDRESS", "PCI address of the GPU", WIDTH(12), DROP(4), .flags = FIELD_KEY | FIELD_REQUIRED \
    }
#define OBSTACLE_FIELDS \
    { MEMBER_AS("obstacle", obstacle.kind), \
      "OBSTACLE", \
      "Why GPUDirect is blocked or unknown", \
      WIDTH(15), \
      DROP(2), \
      NAMES(obstacle_names) }, \
        { MEMBER_AS("obstacle_at", obstacle.at), "AT", "PCI address of the port whose ACS is wrong" }, \
        { MEMBER_AS("acs", obstacle.acs), "ACS", "ACS control register of that port", UNIT(HEX) }, \
    { \
        MEMBER_AS("acs_needed", obstacle.acs_needed), "NEEDS", "What that register should hold", UNIT(HEX) \
    }
#define TRAFFIC_FIELDS \
    { RATE_OF("tx_bps", tx_bytes), "SENT", "Data sent to other GPUs", WIDTH(10), UNIT(BIT_RATE) }, \
        { RATE_OF("rx_bps", rx_bytes), "RECEIVED", "Data received from other GPUs", WIDTH(10), UNIT(BIT_RATE) }, \
        { MEMBER(tx_bytes), "TX BYTES", "Bytes sent to other GPUs", UNIT(BYTES) }, \
    { \
        MEMBER(rx_bytes), "RX BYTES", "Bytes received from other GPUs", UNIT(BYTES) \
    }
#define BUSY_FIELD \
    MEMBER(busy_ratio), "BUSY", "Share of time in which the GPU ran a kernel, for any process", WIDTH(5), UNIT(RATIO), \
        .flags = FIELD_LIVE

#define ROW struct gpu_row
static const struct field gpu_fields[] = {
    { MEMBER(index), "GPU", INDEX_HELP, WIDTH(3) },
    { MEMBER(pci_address), "ADDRESS", "PCI address", WIDTH(12), .flags = FIELD_KEY | FIELD_REQUIRED },
    { MEMBER(vendor), "VENDOR", "Maker of the GPU", NAMES(vendor_names) },
    { MEMBER(model), "MODEL", "Product name, or the PCI ids if rdmatop does not know it", WIDTH(14), DROP(3) },
    { MEMBER(driver), "DRIVER", "Kernel driver that is bound to it" },
    { MEMBER(is_display), "DISPLAY", "Whether it is a VGA device, as desktop and workstation GPUs are" },
    { MEMBER(numa_node), "NUMA", "Nearest NUMA node", WIDTH(4), DROP(4) },
    { MEMBER(nearest_device), "NEAREST", "Nearest RDMA device; of equally near ones, the first", WIDTH(10) },
    { MEMBER(distance), "PATH", "Distance to that device", WIDTH(4), RANKS(distance_names) },
    { MEMBER(gpudirect), "GPUDIRECT", "State of GPUDirect RDMA with the nearest devices; the worst counts", WIDTH(9),
      NAMES(gpudirect_names) },
    OBSTACLE_FIELDS,
    { MEMBER(peer_memory), "PEERMEM", "Whether a peer memory module, such as nvidia-peermem, is loaded",
      NAMES(answer_names) },
    { MEMBER(dma_buf), "DMA-BUF", "Whether the kernel and the GPU's driver support dma-buf", NAMES(dma_buf_names) },
    { MEMBER(data_direct), "DATA DIRECT", "PCI address of the ConnectX Data Direct function beside the GPU" },
    { STALE_FIELD },
};
const struct table gpus_table = { "gpus", "This host's GPUs, and whether GPUDirect RDMA is ready", TABLE_DEFAULT,
                                  FIELDS(gpu_fields) };
#undef ROW

#define ROW struct affinity_row
static const struct field affinity_fields[] = {
    GPU_FIELDS,
    { DEVICE_FIELD },
    { MEMBER(distance), "PATH",
      "What the two share: their nearest PCIe switch (PIX), a higher one (PXB), a host bridge (PHB), a NUMA node "
      "(NODE) or nothing (SYS)",
      WIDTH(4), RANKS(distance_names) },
    { MEMBER(pcie_bps), "PCIE", "Rate of the narrowest PCIe link between them, with the GPU awake", WIDTH(9), DROP(1),
      UNIT(BIT_RATE) },
    { MEMBER(gpudirect), "GPUDIRECT", "State of GPUDirect RDMA between them; far if NCCL would not use it", WIDTH(9),
      NAMES(gpudirect_names) },
    OBSTACLE_FIELDS,
    { MEMBER(data_direct), "DATA DIRECT", "PCI address of the function through which the device reaches the GPU" },
    { STALE_FIELD },
};
const struct table affinity_table = { "affinity", "The PCIe distance between each GPU and each RDMA device",
                                      TABLE_DEFAULT, FIELDS(affinity_fields) };
#undef ROW

#define ROW struct pcie_node_row
static const struct field pcie_node_fields[] = {
    { MEMBER(pci_address), "ADDRESS", "PCI address, or the name of a host bridge", WIDTH(12),
      .flags = FIELD_KEY | FIELD_REQUIRED },
    { MEMBER(parent), "PARENT", "Address of the bridge above it", WIDTH(12), DROP(3) },
    { MEMBER(role), "ROLE", "What it is; a switch's row is that of its upstream port", WIDTH(11), NAMES(role_names) },
    { MEMBER(name), "NAME", "Name of the RDMA device, or number of the GPU", WIDTH(8) },
    { MEMBER(vendor_id), "VENDOR ID", "PCI vendor id", UNIT(HEX) },
    { MEMBER(device_id), "DEVICE ID", "PCI device id", UNIT(HEX) },
    { MEMBER(numa_node), "NUMA", "Nearest NUMA node" },
    { MEMBER(gts), "GT/S", "Speed of the link above it, in gigatransfers a second", WIDTH(4) },
    { MEMBER(width), "LANES", "Width of that link", WIDTH(5) },
    { MEMBER(max_gts), "MAX GT/S", "Highest speed that both ends of the link support" },
    { MEMBER(max_width), "MAX LANES", "Greatest width that both ends of the link support" },
    { MEMBER(link), "LINK", "How the link compares with those maxima", WIDTH(8), DROP(1), NAMES(pcie_link_names) },
    { MEMBER(correctable_errors), "CORRECTED", "Correctable errors that AER counted here", WIDTH(9), DROP(2),
      UNIT(COUNT) },
    { MEMBER(uncorrectable_errors), "UNCORRECTED", "Fatal and non-fatal errors that AER counted here", WIDTH(11),
      DROP(2), UNIT(COUNT), .flags = FIELD_ALARM },
    { MEMBER(acs), "ACS", "ACS control register of a port; 0 if it has none", WIDTH(6), DROP(1), UNIT(HEX) },
    { MEMBER(ats), "ATS", "Whether an adapter uses Address Translation Services", NAMES(setting_names) },
    { MEMBER(max_read_request), "MRRS", "An adapter's MaxReadReq, in bytes" },
    { MEMBER(relaxed_ordering), "RELAXED", "Whether an adapter may use relaxed ordering", NAMES(setting_names) },
    { MEMBER(iommu), "IOMMU", "Type of its IOMMU domain: identity, DMA or DMA-FQ" },
    { MEMBER(iommu_group), "GROUP", "Its IOMMU group" },
    { MEMBER(in_guest), "GUEST", "Whether the tree is a virtual machine's, whose bridges may be emulated" },
    { STALE_FIELD },
};
const struct table pcie_tree_table = { "pcie_tree", "The PCIe tree above the GPUs and adapters of a host with GPUs",
                                       TABLE_DEFAULT | TABLE_COUNTED, FIELDS(pcie_node_fields) };
#undef ROW

#define ROW struct gpu_activity_row
static const struct field activity_fields[] = {
    GPU_FIELDS,
    { BUSY_FIELD },
    { MEMBER(link_kind), "KIND", "Kind of the links to other GPUs", WIDTH(6), DROP(2), NAMES(link_kind_names) },
    { MEMBER(links), "LINKS", "Number of those links", WIDTH(5), DROP(1) },
    { MEMBER(links_up), "UP", "Links that are up or asleep", WIDTH(3), .flags = FIELD_LIVE },
    TRAFFIC_FIELDS,
    { MEMBER(errors), "ERRORS", "Errors on all those links", WIDTH(7), UNIT(COUNT), .flags = FIELD_ALARM },
    { STALE_FIELD },
};
const struct table gpu_activity_table = { "gpu_activity", "Each GPU's load, and its NVLink or XGMI traffic",
                                          TABLE_RATES | TABLE_COUNTED, FIELDS(activity_fields) };
#undef ROW

#define ROW struct gpu_link_row
static const struct field link_fields[] = {
    GPU_FIELDS,
    { MEMBER(link), "LINK", "Number of the link", WIDTH(4), .flags = FIELD_KEY },
    { MEMBER(kind), "KIND", "Kind of link", WIDTH(6), DROP(5), NAMES(link_kind_names) },
    { MEMBER(state), "STATE", "State of the link", WIDTH(6), NAMES(link_state_names), .flags = FIELD_LIVE },
    { MEMBER(peer), "PEER", "What is at the far end: NVSwitch, or a GPU's PCI address", WIDTH(12), DROP(2) },
    { MEMBER(rate_bps), "RATE", "Rate of the link in each direction", WIDTH(9), DROP(3), UNIT(BIT_RATE) },
    TRAFFIC_FIELDS,
    { MEMBER(errors), "ERRORS", "CRC errors; from NVLink 5 on, receive and symbol errors", WIDTH(7), UNIT(COUNT),
      .flags = FIELD_ALARM },
    { MEMBER(replays), "REPLAYS", "Packets that the link sent again", WIDTH(7), DROP(1), UNIT(COUNT),
      .flags = FIELD_ALARM },
    { MEMBER(recoveries), "RECOVERIES", "Times that the link was trained again", WIDTH(10), DROP(1), UNIT(COUNT),
      .flags = FIELD_ALARM },
    { STALE_FIELD },
};
const struct table gpu_links_table = { "gpu_links", "NVLink and XGMI links", TABLE_RATES | TABLE_COUNTED,
                                       FIELDS(link_fields) };
#undef ROW

#define ROW struct gpu_process_row
static const struct field process_fields[] = {
    GPU_FIELDS,
    { MEMBER(pid), "PID", "Process id", WIDTH(7), .flags = FIELD_KEY },
    { MEMBER(comm), "NAME", "Name of the process", WIDTH(15) },
    { MEMBER(job), "JOB", "Slurm job or Kubernetes pod of the process", WIDTH(14), .metric = "job_id" },
    { BUSY_FIELD },
    { STALE_FIELD },
};
const struct table gpu_processes_table = { "gpu_processes", "Which process computes on which GPU", 0,
                                           FIELDS(process_fields) };
#undef ROW
