/* Rules for the path between GPUs and adapters: what blocks GPUDirect RDMA, and what only slows it. */
#include "analysis/rules/rules.h"
#include "model/gpu_rows.h"

/* The fastest active port of a device that carries jobs' traffic; NULL if it has none. */
static const struct port_row *rail_of(const struct analysis *analysis, const char *device)
{
    const struct port_row *fastest = NULL;

    SECTION_EACH (const struct port_row, port, INPUT(analysis, PORTS))
        if (port->device == device && port->link.state == PORT_ACTIVE && port_is_counted(analysis->snapshot, port) &&
            (!fastest || port->link.rate_bps > fastest->link.rate_bps))
            fastest = port;
    return fastest;
}

static struct finding_row *raise_blocked(struct analysis *analysis, const char *device, const char *key,
                                         const char *message)
{
    struct finding_row *finding = RAISE(analysis, GPUDIRECT_BLOCKED, SEVERITY_WARNING,
                                        (struct subject){ .device = device }, name_key(key), "%s", message);
    finding->own_fault = true;
    return finding;
}

static void check_data_direct(struct analysis *analysis, const struct gpu_row *gpu)
{
    const struct obstacle *obstacle = &gpu->obstacle;
    bool is_acs = obstacle->kind == OBSTACLE_DATA_DIRECT_ACS && obstacle->at;

    if (!is_acs && obstacle->kind != OBSTACLE_IOMMU_GROUPS)
        return;
    struct finding_row *finding =
        raise_blocked(analysis, gpu->nearest_device, gpu->pci_address,
                      is_acs ? words_of("Data Direct to GPU %u is blocked by ACS on %s", gpu->index, obstacle->at).text
                             : words_of("Data Direct to GPU %u is blocked by its IOMMU group", gpu->index).text);
    if (is_acs)
        FORMAT(finding->evidence, "the port's ACS control is 0x%04x, and Data Direct needs 0x%04x", obstacle->acs,
               obstacle->acs_needed);
    else
        FORMAT(finding->evidence, "the two must be in one IOMMU group, and are not");
    ADD_CLAUSE(finding->evidence, "the GPU is %s and the Data Direct function is %s", gpu->pci_address,
               gpu->data_direct ? gpu->data_direct : "unknown");
    FORMAT(finding->advice, "Run rdma_topo write-grub-acs, from rdma-core, and reboot. Do not turn ACS off here.");
}

static void raise_redirect(struct analysis *analysis, const struct affinity_row *pair)
{
    const struct obstacle *obstacle = &pair->obstacle;
    struct finding_row *finding =
        raise_blocked(analysis, pair->device, obstacle->at,
                      words_of("ACS on %s sends GPUDirect traffic between %s and GPU %u through the CPU", obstacle->at,
                               pair->device, pair->gpu_index)
                          .text);

    FORMAT(finding->evidence, "the port's ACS control is 0x%04x, which redirects peer-to-peer traffic%s; the GPU is %s",
           obstacle->acs,
           obstacle->kind == OBSTACLE_ATS_REDIRECTED
               ? "; the adapter uses ATS, but the port lacks direct translated P2P"
               : "",
           pair->gpu);
    FORMAT(finding->advice,
           "Unless guests use these devices, turn ACS off in the BIOS, or until the next boot with: "
           "setpci -s %s ECAP_ACS+0x6.w=%04x",
           obstacle->at, obstacle->acs_needed);
    finding->plural = "PCIe ports have ACS that sends GPUDirect traffic through the CPU";
}

static void raise_no_peer_memory(struct analysis *analysis, const struct affinity_row *pair)
{
    const struct gpu_row *gpu = gpu_find(analysis->snapshot, pair->gpu);

    /* Most desktop GPUs cannot do GPUDirect at all, so one counts only if the machine was built for it. */
    if (!gpu || (gpu->is_display && !distance_is_near(pair->distance)))
        return;
    struct finding_row *finding =
        raise_blocked(analysis, NULL, NULL, "GPUDirect RDMA has neither nvidia-peermem nor dma-buf");
    FORMAT(finding->evidence, "no peer memory module is loaded; %s",
           gpu->dma_buf == DMA_BUF_NO ? "dma-buf needs NVIDIA's open kernel module and Linux 5.12"
                                      : "the adapter's driver does not take dma-buf");
    FORMAT(finding->advice, "Run modprobe nvidia-peermem and load it at boot, or install NVIDIA's open kernel module. "
                            "Until then NCCL copies through host memory.");
}

/* The adapters' own links have their rule in pcie.c. A GPU's speed says nothing, since it drops when idle. */
static void check_gpu_link(struct analysis *analysis, const struct gpu_row *gpu)
{
    const struct pcie_node_row *node = pcie_node_find(analysis->snapshot, gpu->pci_address);
    const struct port_row *rail = distance_is_near(gpu->distance) ? rail_of(analysis, gpu->nearest_device) : NULL;

    if (!node || node->link != PCIE_LINK_DEGRADED || gpu->is_display)
        return;
    double rate = pcie_rate_bps(node->max_gts, node->width);
    bool limits = rail && !node->in_guest && rate < (double)rail->link.rate_bps;
    struct finding_row *finding =
        RAISE(analysis, PCIE_SLOW, limits ? SEVERITY_WARNING : SEVERITY_INFO,
              (struct subject){ .device = rail ? rail->device : NULL }, name_key(gpu->pci_address),
              "PCIe trained low for GPU %u, to %s", gpu->index, words_amount(rate, UNIT_BIT_RATE).text);
    FORMAT(finding->evidence, "the link of %s runs x%u; both its ends support x%u", gpu->pci_address, node->width,
           node->max_width);
    if (limits)
        ADD_CLAUSE(finding->evidence, "%s beside it runs at %s", rail->device,
                   words_amount((double)rail->link.rate_bps, UNIT_BIT_RATE).text);
    finding->own_fault = true;
}

enum setting_note { NOTE_IOMMU, NOTE_READ_REQUEST, NOTE_RELAXED_ORDERING, NOTE_COUNT };

static bool note_applies(enum setting_note note, const struct pcie_node_row *node)
{
    enum { MELLANOX = 0x15b3, BEST_READ_REQUEST = 4096 };

    if (note == NOTE_IOMMU)
        return words_have("DMA DMA-FQ", node->iommu) && node->ats != SETTING_ON;
    if (node->vendor_id != MELLANOX)
        return false;
    return note == NOTE_READ_REQUEST ? ROW_HAS(node, max_read_request) && node->max_read_request < BEST_READ_REQUEST
                                     : node->relaxed_ordering == SETTING_OFF;
}

/* An adapter that reaches its GPU through a Grace CPU or Data Direct is left out: an IOMMU is normal there. */
static bool shares_a_switch_with_a_gpu(const struct analysis *analysis, const char *device)
{
    const struct affinity_row *pair = nearest_gpus_of(analysis->snapshot, device).first;
    return pair && distance_is_near(pair->distance) && !pair->data_direct && rail_of(analysis, device);
}

static void note_settings(struct analysis *analysis, enum setting_note note)
{
    static const struct {
        const char *message, *advice;
    } notes[NOTE_COUNT] = {
        [NOTE_IOMMU] = { "The IOMMU translates addresses for",
                         "On x86, NVIDIA advises pass-through for GPUDirect: boot with iommu=pt." },
        [NOTE_READ_REQUEST] = { "PCIe MaxReadReq is below 4096 bytes for",
                                "If reads from GPU memory are slow, raise it with setpci or in the BIOS." },
        [NOTE_RELAXED_ORDERING] = { "PCIe relaxed ordering is off for",
                                    "If bandwidth is low, enable relaxed ordering in the BIOS." },
    };
    char devices[200] = "";
    unsigned count = 0;

    SECTION_EACH (const struct pcie_node_row, node, INPUT(analysis, PCIE_TREE)) {
        if (node->role == PCIE_ADAPTER && node->name && !node->in_guest && note_applies(note, node) &&
            shares_a_switch_with_a_gpu(analysis, node->name)) {
            ADD_ITEM(devices, "%s", node->name);
            count++;
        }
    }
    if (!count)
        return;
    struct finding_row *finding = RAISE(analysis, GPUDIRECT_TUNING, SEVERITY_INFO, (struct subject){ 0 }, note,
                                        "%s %s beside a GPU", notes[note].message, words_count(count, "adapter").text);
    FORMAT(finding->evidence, "%s", devices);
    FORMAT(finding->advice, "%s", notes[note].advice);
    ROW_SET(finding, affected, count);
    finding->own_fault = true;
}

void rule_gpudirect(struct analysis *analysis)
{
    SECTION_EACH (const struct gpu_row, gpu, INPUT(analysis, GPUS)) {
        check_data_direct(analysis, gpu);
        check_gpu_link(analysis, gpu);
    }
    SECTION_EACH (const struct affinity_row, pair, INPUT(analysis, AFFINITY)) {
        enum obstacle_kind kind = pair->obstacle.kind;
        if (!obstacle_is_fault(&pair->obstacle) || !rail_of(analysis, pair->device))
            continue;
        if (kind == OBSTACLE_NO_PEER_MEMORY)
            raise_no_peer_memory(analysis, pair);
        else if ((kind == OBSTACLE_ACS_REDIRECT || kind == OBSTACLE_ATS_REDIRECTED) && pair->obstacle.at)
            raise_redirect(analysis, pair);
    }
    for (enum setting_note note = 0; note < NOTE_COUNT; note++)
        note_settings(analysis, note);
}

/* PIX and PXB are equally good, and so are PHB and NODE. */
static int remoteness(enum distance distance)
{
    return distance_is_near(distance) ? 0 : distance == DISTANCE_SYS ? 2 : 1;
}

/* The share of its rate that a port uses in its busier direction; negative if that is unknown. */
static double load_of(const struct analysis *analysis, const struct port_row *port)
{
    const struct counter *sent = &port->link.counters[TX_BYTES], *received = &port->link.counters[RX_BYTES];

    if (!sent->has_rate || !received->has_rate || !port->link.rate_bps || !is_fresh(analysis, port))
        return -1;
    return 8 * MAX(counter_rate(sent), counter_rate(received)) / (double)port->link.rate_bps;
}

#define IDLE_LOAD 0.01

/*
 * The nearest of a process's GPUs and adapters, if it sends through that adapter; NULL if any distance is unknown.
 * Libraries open every adapter, so only QPs that can send count as use.
 */
static const struct affinity_row *nearest_pair_in_use(const struct analysis *analysis, uint32_t pid)
{
    const struct affinity_row *nearest = NULL;
    bool is_sending = false;

    SECTION_EACH (const struct process_row, process, INPUT(analysis, PROCESSES)) {
        if (process->pid != pid || !process->held.qps_in[QP_RTS])
            continue;
        const struct port_row *rail = rail_of(analysis, process->device);
        bool sends = rail && load_of(analysis, rail) >= IDLE_LOAD &&
                     (!ROW_HAS(process, held.qps_active) || process->held.qps_active);
        SECTION_EACH (const struct gpu_process_row, user, INPUT(analysis, GPU_PROCESSES)) {
            if (user->pid != pid)
                continue;
            const struct affinity_row *pair = affinity_find(analysis->snapshot, user->gpu, process->device);
            if (!pair || !pair->distance)
                return NULL;
            if (!nearest || pair->distance < nearest->distance || (pair->distance == nearest->distance && sends)) {
                nearest = pair;
                is_sending = sends;
            }
        }
    }
    return is_sending ? nearest : NULL;
}

/* A slower adapter, or one on another kind of network, is no replacement. */
static const struct affinity_row *idle_nearer_adapter(const struct analysis *analysis, const struct affinity_row *used)
{
    const struct port_row *busy = rail_of(analysis, used->device);
    const struct affinity_row *best = NULL;

    SECTION_EACH (const struct affinity_row, pair, INPUT(analysis, AFFINITY)) {
        if (pair->gpu != used->gpu || !pair->distance || remoteness(pair->distance) >= remoteness(used->distance))
            continue;
        const struct port_row *rail = rail_of(analysis, pair->device);
        double load = rail ? load_of(analysis, rail) : -1;
        if (rail && busy && load >= 0 && load < IDLE_LOAD && rail->protocol == busy->protocol &&
            rail->link.rate_bps >= busy->link.rate_bps && (!best || pair->distance < best->distance))
            best = pair;
    }
    return best;
}

/* Which adapter a job uses is the user's choice, so this is never the host's fault. */
void rule_far_adapters(struct analysis *analysis)
{
    SECTION_EACH (const struct gpu_process_row, user, INPUT(analysis, GPU_PROCESSES)) {
        const struct affinity_row *used = is_fresh(analysis, user) ? nearest_pair_in_use(analysis, user->pid) : NULL;
        const struct affinity_row *better = used && used->gpu == user->gpu ? idle_nearer_adapter(analysis, used) : NULL;
        if (!better)
            continue;
        struct finding_row *finding = RAISE(
            analysis, GPU_FAR_ADAPTER, SEVERITY_WARNING, ((struct subject){ .device = used->device, .pid = user->pid }),
            user->pid, "%s (pid %u) on GPU %u uses %s, while the nearer %s is idle",
            user->comm ? user->comm : "A process", user->pid, user->gpu_index, used->device, better->device);
        FORMAT(finding->evidence, "the path from the GPU to %s is %s, and to %s it is %s", used->device,
               distance_names[used->distance], better->device, distance_names[better->distance]);
        if (user->job)
            ADD_CLAUSE(finding->evidence, "job %s", user->job);
    }
}
