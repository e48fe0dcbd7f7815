#include "backend/gpu/gpu_platform.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* With --sysfs alone, /proc may belong to another machine. */
static bool procfs_matches_sysfs(const struct backend *backend)
{
    return !backend->settings->sysfs || backend->settings->procfs;
}

static bool has_emulated_bridge(const struct pcie_tree *tree)
{
    enum { VMWARE = 0x15ad, INTEL = 0x8086, QEMU_IOH3420 = 0x3420, TEXAS_INSTRUMENTS = 0x104c, QEMU_XIO3130 = 0x8232 };
    enum { NITRO_BRIDGE = 0x0200 };

    LIST_EACH (node, tree->nodes) {
        struct pci_id id = (*node)->id;
        if (id.vendor == QEMU_PCI_VENDOR || id.vendor == VMWARE || (id.vendor == INTEL && id.device == QEMU_IOH3420) ||
            (id.vendor == TEXAS_INSTRUMENTS && id.device == QEMU_XIO3130) ||
            (id.vendor == AMAZON_PCI_VENDOR && id.device == NITRO_BRIDGE))
            return true;
    }
    return false;
}

static bool dmi_names_a_hypervisor(const struct backend *backend)
{
    static const char *const marks[] = { "QEMU",       "KVM",       "VMware",          "Xen",
                                         "Amazon EC2", "OpenStack", "Virtual Machine", "Google Compute Engine" };
    char vendor[128], product[128];

    file_text(backend->io, vendor, sizeof(vendor), "%s/class/dmi/id/sys_vendor", backend->sysfs);
    file_text(backend->io, product, sizeof(product), "%s/class/dmi/id/product_name", backend->sysfs);
    for (size_t i = 0; i < ARRAY_LEN(marks); i++)
        if (strstr(vendor, marks[i]) || strstr(product, marks[i]))
            return !strstr(product, ".metal");
    return false;
}

bool platform_is_guest(const struct pcie_tree *tree)
{
    const struct backend *backend = tree->backend;
    char first_cpu[4096] = "";

    if (has_emulated_bridge(tree) || dmi_names_a_hypervisor(backend) ||
        file_name(backend->io, "%s/hypervisor/type", backend->sysfs))
        return true;
    if (procfs_matches_sysfs(backend))
        file_text(backend->io, first_cpu, sizeof(first_cpu), "%s/cpuinfo", backend->procfs);
    return strstr(first_cpu, " hypervisor");
}

bool nvidia_driver_has(const struct backend *backend, const char *address)
{
    name_list files;
    int error = file_names(backend->io, &files, "%s/driver/nvidia/gpus/%s", backend->procfs, address);

    name_list_free(&files);
    return !error;
}

static bool has_peer_memory_module(const struct backend *backend)
{
    static const char *const folders[] = { "module/nvidia_peermem", "module/nv_peer_mem",
                                           "kernel/mm/memory_peers/nv_mem", "kernel/mm/memory_peers/nv_mem_nc" };
    bool found = false;
    name_list files;

    for (size_t i = 0; !found && i < ARRAY_LEN(folders); i++) {
        found = !file_names(backend->io, &files, "%s/%s", backend->sysfs, folders[i]);
        name_list_free(&files);
    }
    return found;
}

/* RDMA took dma-buf from Linux 5.12 on. Enterprise kernels may have it backported, so there it is unknown. */
static enum dma_buf kernel_dma_buf(const struct backend *backend)
{
    char release[128] = "", *end;

    if (procfs_matches_sysfs(backend))
        file_text(backend->io, release, sizeof(release), "%s/sys/kernel/osrelease", backend->procfs);
    unsigned long major = strtoul(release, &end, 10), minor = *end == '.' ? strtoul(end + 1, NULL, 10) : 0;
    if (!major || major > 5 || (major == 5 && minor >= 12))
        return DMA_BUF_LIKELY;
    return strstr(release, ".el") ? 0 : DMA_BUF_NO;
}

/* Only NVIDIA's open module has dma-buf. The other one is proprietary, and so taints the kernel with a P. */
static enum answer nvidia_module_is_open(const struct backend *backend, const char *address)
{
    char text[256] = "";

    if (procfs_matches_sysfs(backend) || nvidia_driver_has(backend, address))
        file_text(backend->io, text, sizeof(text), "%s/driver/nvidia/version", backend->procfs);
    if (strstr(text, "Kernel Module"))
        return strstr(text, "Open Kernel Module") ? ANSWER_YES : ANSWER_NO;
    if (file_text(backend->io, text, sizeof(text), "%s/module/nvidia/taint", backend->sysfs) < 0)
        return 0;
    return strchr(text, 'P') ? ANSWER_NO : ANSWER_YES;
}

void platform_read_memory_support(const struct backend *backend, struct gpu_row *gpu)
{
    /* amdgpu registers as a peer memory client by itself where it can, and nothing shows whether it has. */
    if (gpu->vendor == GPU_AMD) {
        gpu->dma_buf = words_have("amdgpu", gpu->driver) ? (uint8_t)kernel_dma_buf(backend) : 0;
        return;
    }
    if (gpu->driver && !words_have("nvidia", gpu->driver))
        return;
    enum answer is_open = nvidia_module_is_open(backend, gpu->pci_address);
    gpu->peer_memory = has_peer_memory_module(backend) ? ANSWER_YES : is_open ? ANSWER_NO : 0;
    gpu->dma_buf = is_open == ANSWER_YES ? (uint8_t)kernel_dma_buf(backend) : is_open ? DMA_BUF_NO : 0;
}
