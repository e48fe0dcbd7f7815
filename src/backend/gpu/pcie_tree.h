/* The part of the PCIe tree that holds the GPUs and the RDMA adapters, from sysfs. No read wakes a device. */
#pragma once

#include "backend/gpu/gpu_models.h"
#include "backend/gpu/pci_config.h"

struct pcie_node {
    struct pcie_node_row row;
    struct pcie_node *parent; /* NULL for a host bridge, and where sysfs does not show one */
    char folder[PATH_SIZE];
    struct pci_id id;
    struct pcie_link link; /* with the maxima of this end alone */
    struct pci_config config;
    unsigned depth;      /* 1 for a function on a root bus */
    int locality;        /* its NUMA node, even where numa_node does not say; -1 if unknown */
    bool is_suspended;   /* so its link and its configuration were not read */
    const char *card_id; /* VPD keyword V3, which an adapter shares with its Data Direct function */
};

struct pcie_tree {
    const struct backend *backend;
    LIST(struct pcie_node *) nodes;
};

/* Adds the function that a symlink leads to or lies beneath, and all above it. NULL if there is no such function. */
struct pcie_node *pcie_tree_add(struct pcie_tree *tree, const char *link, enum pcie_role role);
/* The same by address. If a capture lacks the symlink, the function has no parent. */
struct pcie_node *pcie_tree_add_address(struct pcie_tree *tree, const char *address, enum pcie_role role);
struct section *pcie_tree_rows(const struct pcie_tree *tree, bool in_guest);
void pcie_tree_free(struct pcie_tree *tree);

/* The lowest bridge above both, which may be a host bridge; or NULL. */
const struct pcie_node *pcie_shared_bridge(const struct pcie_node *a, const struct pcie_node *b);
/* The node on the way up from `node` whose parent is `bridge`. */
const struct pcie_node *pcie_child_toward(const struct pcie_node *bridge, const struct pcie_node *node);
/* NULL if the function is on a root bus itself. */
const struct pcie_node *pcie_root_port(const struct pcie_node *node);
/* What the narrowest link from `node` up to `bridge` carries, with GPUs awake. 0 if any link is unknown. */
double pcie_narrowest_bps(const struct pcie_node *node, const struct pcie_node *bridge);
