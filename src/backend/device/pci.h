/* A device's place on the PCI bus, from sysfs. */
#pragma once

#include "backend/backend.h"
#include "backend/io/sysfs_read.h"

enum { MELLANOX_PCI_VENDOR = 0x15b3, AMAZON_PCI_VENDOR = 0x1d0f };

struct pci_id {
    unsigned vendor, device;
};

/* `folder` is a PCI function's, here and below. Zeros where there is none. */
struct pci_id pci_read_id(struct io *io, const char *folder);
/* A guest is not told that a function is virtual, so this goes by its id, or by its having no link of its own. */
bool pci_is_virtual_function(struct io *io, const char *folder, struct pci_id id);
/* Whether the function is one of those through which an HGX B200 or B300 manages its NVLink switches. */
bool pci_manages_nvlink(struct io *io, const char *folder, const char *address);

/* The address of the nearest PCI function above an RDMA device, whose link in class/infiniband this is; or NULL. */
const char *pci_function_above(struct io *io, const char *device_link);
/* Sets the card's own PCIe link, and the worst one between the card and the root. */
void pci_read_links(struct io *io, const char *device_link, struct device_row *row);
