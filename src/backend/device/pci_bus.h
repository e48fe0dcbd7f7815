/* The functions on the PCI bus. Listing them takes a read for each, so sources share one listing. */
#pragma once

#include "backend/backend.h"

struct pci_entry {
    char address[20];
    unsigned class; /* base class and subclass, such as 0x0207 */
};
typedef LIST(struct pci_entry) pci_entry_list;

struct pci_bus *pci_bus_create(void);
void pci_bus_destroy(struct pci_bus *bus);
/* A copy of a listing that is younger than `max_age_ns`, in the order of addresses. The caller frees its items. */
pci_entry_list pci_bus_list(const struct backend *backend, uint64_t max_age_ns);
/* Orders PCI addresses by value. A VMD domain has five digits. */
int pci_address_compare(const char *a, const char *b);
