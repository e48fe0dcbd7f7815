/* A device's PCI ids, role and PCIe links, from sysfs. */
#pragma once

#include "backend/backend.h"
#include "backend/io/sysfs_read.h"

enum { MELLANOX_PCI_VENDOR = 0x15b3, AMAZON_PCI_VENDOR = 0x1d0f, QEMU_PCI_VENDOR = 0x1b36 };
enum { PCI_DEEPEST_PATH = 16 };

struct pci_id {
    unsigned vendor, device;
};

/* Here and below, `folder` is a PCI function's in sysfs. The ids are 0 if it has none. */
struct pci_id pci_read_id(struct io *io, const char *folder);
/* A guest has no physfn link, so this goes by the device id, or by a PCIe link width of 0. */
bool pci_is_virtual_function(struct io *io, const char *folder, struct pci_id id);
/* Whether the function is one of those through which an HGX B200 or B300 manages its NVLink switches. */
bool pci_manages_nvlink(struct io *io, const char *folder, const char *address);

/* Reading the link or the configuration of such a function would wake it. */
bool pci_is_suspended(struct io *io, const char *folder);
/* The maxima are those of this end only. */
struct pcie_link pci_read_link(struct io *io, const char *folder);
/* Lowers a link's maxima to those of the port above it, or to 0 if that port's cannot be true. */
void pcie_link_bound(struct pcie_link *link, const struct pcie_link *upper);

/* The PCI functions from the root port down to a device. Each is a folder within the one before. */
struct pci_path {
    char folder[PATH_SIZE];
    const char *host_bridge; /* such as "pci0000:15"; NULL if the path does not show it */
    size_t count;
    struct {
        const char *address;
        int folder_length;
    } functions[PCI_DEEPEST_PATH];
};

/* Follows a symlink that leads to a function, or to something beneath one. */
void pci_read_path(struct io *io, const char *device_link, struct pci_path *path);
const char *pci_path_folder(char out[PATH_SIZE], const struct pci_path *path, size_t position);

/* The address of the nearest PCI function above `device_link`, a symlink in class/infiniband; or NULL. */
const char *pci_function_above(struct io *io, const char *device_link);
/* Sets the card's own PCIe link, and the worst one between the card and the root. */
void pci_read_links(struct io *io, const char *device_link, struct device_row *row);
