/* What the kernel, the drivers and a hypervisor mean for GPUDirect. */
#pragma once

#include "backend/gpu/pcie_tree.h"

/* Whether this is a virtual machine, going by the tree's bridges, DMI and the CPU's flags. */
bool platform_is_guest(const struct pcie_tree *tree);
/* Whether NVIDIA's driver on this machine has a GPU at that address. If not, sysfs may be another machine's capture. */
bool nvidia_driver_has(const struct backend *backend, const char *address);
/* Sets `peer_memory` and `dma_buf`. Both stay unknown unless the GPU's driver can be seen. */
void platform_read_memory_support(const struct backend *backend, struct gpu_row *gpu);
