/* A device's PCI ids, role and PCIe links, from sysfs. */
#pragma once

#include "backend/backend.h"
#include "backend/io/sysfs_read.h"

enum { MELLANOX_PCI_VENDOR = 0x15b3, AMAZON_PCI_VENDOR = 0x1d0f };

struct pci_id {
    unsigned vendor, device;
};

/* Here and below, `folder` is a PCI function's in sysfs. The ids are 0 if it has none. */
struct pci_id pci_read_id(struct io *io, const char *folder);
/* A guest has no physfn link, so this goes by the device id, or by a PCIe link width of 0. */
bool pci_is_virtual_function(struct io *io, const char *folder, struct pci_id id);
/* Whether the function is one of those through which an HGX B200 or B300 manages its NVLink switches. */
bool pci_manages_nvlink(struct io *io, const char *folder, const char *address);

/* The address of the nearest PCI function above `device_link`, a symlink in class/infiniband; or NULL. */
const char *pci_function_above(struct io *io, const char *device_link);
/* Sets the card's own PCIe link, and the worst one between the card and the root. */
void pci_read_links(struct io *io, const char *device_link, struct device_row *row);
