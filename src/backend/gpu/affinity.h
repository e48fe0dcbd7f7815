/* The distance between a GPU and an adapter, and whether GPUDirect RDMA can work between them. No I/O. */
#pragma once

#include "backend/gpu/pcie_tree.h"

struct gpu {
    struct gpu_row row;
    struct pcie_node *node;
    const struct pcie_node *data_direct; /* the ConnectX DMA function that shares its switch, if any */
};

struct adapter {
    const char *name, *driver;
    struct pcie_node *node; /* NULL for a software device, or in a capture that lacks the links */
    bool is_rail;           /* not a mirror of another device, and not one that manages NVLink */
};

struct gpu_host {
    struct pcie_tree tree;
    LIST(struct gpu) gpus;
    LIST(struct adapter) adapters;
    bool is_guest;
};

/* Whether traffic between the two turns at a PCIe switch, without reaching the CPU. */
bool share_a_switch(const struct pcie_node *a, const struct pcie_node *b);
/* Whether it is a model of adapter that can have a Data Direct function. */
bool may_have_data_direct(const struct pcie_node *adapter);
/* Makes the affinity table, and sums it up in each GPU's row. */
struct section *affinity_rows(struct gpu_host *host);
