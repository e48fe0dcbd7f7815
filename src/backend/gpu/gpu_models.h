/* Which PCI functions are GPUs, and what they are called. */
#pragma once

#include "backend/device/pci.h"
#include "model/gpu_rows.h"

enum { NVIDIA_PCI_VENDOR = 0x10de, AMD_GPU_PCI_VENDOR = 0x1002, AMD_PCI_VENDOR = 0x1022 };

bool class_may_be_gpu(unsigned class);
/* 0 for other functions of those classes, such as the VGA of a BMC. */
enum gpu_vendor gpu_vendor_of(unsigned class, struct pci_id id);
const char *gpu_model_name(struct pci_id id);
