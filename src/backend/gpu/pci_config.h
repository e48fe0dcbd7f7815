/* Decodes a PCI function's configuration space and its vital product data (VPD). */
#pragma once

#include "base/base.h"

/* Reads four bytes, little-endian. Returns false beyond what may be read. */
typedef bool config_read_fn(void *context, unsigned offset, uint32_t *dword);

struct pci_config {
    bool has_extended_space; /* otherwise ACS and ATS are unknown, as they are without CAP_SYS_ADMIN */
    uint16_t acs;            /* the control register; 0 if the function has none */
    bool ats_enabled;
    unsigned max_read_request; /* in bytes; 0 if unknown, and then so is relaxed ordering */
    bool relaxed_ordering;
};

/* Each follows a list of capabilities, and reads nothing else, since some devices fail on a read of unused space. */
void pci_config_read_extended(struct pci_config *config, config_read_fn *read, void *context);
void pci_config_read_device_control(struct pci_config *config, config_read_fn *read, void *context);

/* The value of a read-only keyword such as "V3", as an interned name; NULL if there is none. */
const char *vpd_keyword(const uint8_t *vpd, size_t size, const char keyword[2]);
