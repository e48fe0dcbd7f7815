/* Finds the adapters on the PCI bus that have no visible RDMA device. */
#pragma once

#include "backend/device/inventory.h"

/* The pci_functions table, for a host with these devices. */
struct section *pci_scan(const struct backend *backend, const struct device_list *devices, uint64_t max_age_ns);
