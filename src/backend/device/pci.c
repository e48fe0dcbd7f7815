#include "backend/device/pci.h"

#include "base/text.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum { FUNCTIONS_IN_A_SLOT = 8 };

struct pci_id pci_read_id(struct io *io, const char *folder)
{
    return (struct pci_id){ .vendor = (unsigned)file_leading_number(io, "%s/vendor", folder),
                            .device = (unsigned)file_leading_number(io, "%s/device", folder) };
}

bool pci_is_virtual_function(struct io *io, const char *folder, struct pci_id id)
{
    static const struct {
        unsigned vendor;
        const char *devices;
    } virtual_ids[] = {
        { MELLANOX_PCI_VENDOR, "1002 1004 1012 1014 1016 1018 101a 101c 101e a2d3" },
        { 0x14e4, "16c1 16cb 16d3 16dc 16e1 16e5 1806 1807 1809 1819" }, /* Broadcom */
        { 0x8086, "145c 1889 37cd" },                                    /* Intel */
        { 0x1dd8, "1003" },                                              /* Pensando */
        { 0x1414, "00ba" },                                              /* Microsoft's MANA */
    };
    enum { ALIBABA_PCI_VENDOR = 0x1ded };
    char device[8];
    uint64_t width;

    for (size_t i = 0; i < ARRAY_LEN(virtual_ids); i++)
        if (virtual_ids[i].vendor == id.vendor && words_have(virtual_ids[i].devices, FORMAT(device, "%04x", id.device)))
            return true;
    /* Mellanox's list is complete. EFA and eRDMA exist only in guests, and each is a link of its own there. */
    if (id.vendor == MELLANOX_PCI_VENDOR || id.vendor == AMAZON_PCI_VENDOR || id.vendor == ALIBABA_PCI_VENDOR)
        return false;
    return !file_number(io, &width, "%s/current_link_width", folder) && !width &&
           file_leading_number(io, "%s/max_link_width", folder) > 0;
}

/* 1 if the function's vital product data has NVIDIA's mark, 0 if not, or a negative errno. */
static int vpd_has_nvlink_mark(struct io *io, const char *folder, const char *address)
{
    static const char mark[] = "SMDL=SW_MNG";
    char path[PATH_SIZE], vpd[4096];
    ssize_t length = io->file_read(io, FORMAT(path, "%s/../%s/vpd", folder, address), 0, vpd, sizeof(vpd));

    return length < 0 ? (int)length : memmem(vpd, (size_t)length, mark, strlen(mark)) != NULL;
}

bool pci_manages_nvlink(struct io *io, const char *folder, const char *address)
{
    enum { FUNCTIONS_OF_THE_BRIDGE = 4 };
    unsigned denied = 0;
    char sibling[32];

    /* Some firmware marks only some of the functions in the slot. */
    for (unsigned function = 0; function < FUNCTIONS_IN_A_SLOT; function++) {
        int found =
            vpd_has_nvlink_mark(io, folder, FORMAT(sibling, "%.*s%u", (int)strlen(address) - 1, address, function));
        if (found > 0)
            return true;
        denied += found == -EACCES || found == -EPERM;
    }
    /* Only root may read the VPD. Without it, go by the four functions, which no InfiniBand adapter has. */
    return denied == FUNCTIONS_OF_THE_BRIDGE;
}

void pci_read_path(struct io *io, const char *device_link, struct pci_path *path)
{
    char target[PATH_SIZE / 2], part[32];

    path->count = 0;
    path->host_bridge = NULL;
    if (io->file_link(io, device_link, target, sizeof(target)))
        return;
    FORMAT(path->folder, "%.*s%s", *target == '/' ? 0 : (int)(basename(device_link) - device_link), device_link,
           target);
    for (const char *at = path->folder + strlen(path->folder) - strlen(target); *at; at += *at == '/') {
        int length = (int)strcspn(at, "/");
        FORMAT(part, "%.*s", length, at);
        at += length;
        /* A VMD domain starts a tree of its own, with root ports, beneath a function of the real host bridge. */
        if (fnmatch("pci[0-9a-f]*:[0-9a-f][0-9a-f]", part, 0) == 0) {
            path->host_bridge = path->host_bridge ? path->host_bridge : name_of(part);
            path->count = 0;
        }
        if (path->count < PCI_DEEPEST_PATH &&
            fnmatch("[0-9a-f]*:[0-9a-f][0-9a-f]:[0-9a-f][0-9a-f].[0-7]", part, 0) == 0) {
            path->functions[path->count].address = name_of(part);
            path->functions[path->count++].folder_length = (int)(at - path->folder);
        }
    }
}

const char *pci_function_above(struct io *io, const char *device_link)
{
    struct pci_path path;

    pci_read_path(io, device_link, &path);
    return path.count ? path.functions[path.count - 1].address : NULL;
}

struct pcie_link pci_read_link(struct io *io, const char *folder)
{
    return (struct pcie_link){
        .gts = (float)file_leading_number(io, "%s/current_link_speed", folder),
        .max_gts = (float)file_leading_number(io, "%s/max_link_speed", folder),
        .width = (uint8_t)(unsigned)file_leading_number(io, "%s/current_link_width", folder),
        .max_width = (uint8_t)(unsigned)file_leading_number(io, "%s/max_link_width", folder),
    };
}

const char *pci_path_folder(char out[PATH_SIZE], const struct pci_path *path, size_t position)
{
    return format_into(out, PATH_SIZE, "%.*s", path->functions[position].folder_length, path->folder);
}

bool pci_is_suspended(struct io *io, const char *folder)
{
    return words_have("suspended suspending", file_name(io, "%s/power/runtime_status", folder));
}

void pcie_link_bound(struct pcie_link *link, const struct pcie_link *upper)
{
    bool is_real = upper->max_gts >= link->gts && upper->max_width >= link->width;
    link->max_gts = is_real ? MIN(link->max_gts, upper->max_gts) : 0;
    link->max_width = is_real ? MIN(link->max_width, upper->max_width) : 0;
}

/* QEMU's emulated ports say nothing of the real slot. */
static void bound_by_upper_end(struct io *io, const struct pci_path *path, size_t lower, struct pcie_link *link)
{
    char folder[PATH_SIZE];
    struct pcie_link upper = { 0 };

    if (lower && pci_read_id(io, pci_path_folder(folder, path, lower - 1)).vendor != QEMU_PCI_VENDOR)
        upper = pci_read_link(io, folder);
    pcie_link_bound(link, &upper);
}

static bool is_worse(const struct pcie_link *link, const struct pcie_link *other)
{
    if (pcie_link_trained_low(link) != pcie_link_trained_low(other))
        return pcie_link_trained_low(link);
    return pcie_rate_bps(link->gts, link->width) < pcie_rate_bps(other->gts, other->width);
}

void pci_read_links(struct io *io, const char *device_link, struct device_row *row)
{
    char folder[PATH_SIZE];
    struct pcie_link worst = pci_read_link(io, FORMAT(folder, "%s/device", device_link));
    struct pci_path path;

    if (worst.gts <= 0 || !worst.width)
        return;
    ROW_SET(row, pcie_gts, worst.gts);
    row->pcie_width = worst.width;
    row->pcie_max_width = worst.max_width;
    if (worst.max_gts > 0)
        ROW_SET(row, pcie_max_gts, worst.max_gts);
    worst.address = row->pci_address;
    pci_read_path(io, device_link, &path);
    bound_by_upper_end(io, &path, MAX(path.count, 1) - 1, &worst);
    /* Step by two: a PCIe switch's upstream and downstream ports have no link between them. */
    for (ssize_t lower = (ssize_t)path.count - 3; lower > 0; lower -= 2) {
        struct pcie_link link = pci_read_link(io, pci_path_folder(folder, &path, (size_t)lower));
        link.address = path.functions[lower].address;
        bound_by_upper_end(io, &path, (size_t)lower, &link);
        if (link.gts > 0 && link.width && link.max_width && is_worse(&link, &worst))
            worst = link;
    }
    row->pcie_path = worst;
    row->head.known |= ROW_BIT(row, pcie_path.gts) | (worst.max_gts > 0 ? ROW_BIT(row, pcie_path.max_gts) : 0);
}
