/* Finds the GPUs on the PCI bus. Both GPU sources use it, so that they number the GPUs alike. */
#pragma once

#include "backend/device/pci_bus.h"
#include "model/gpu_rows.h"

typedef LIST(struct gpu_row) gpu_list;

/* Rows with what the PCI ids and the driver's link say. The caller frees the items. */
gpu_list gpus_on_bus(const struct backend *backend, const pci_entry_list *bus);
