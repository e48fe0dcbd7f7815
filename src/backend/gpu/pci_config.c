#include "backend/gpu/pci_config.h"

#include "base/text.h"

#include <linux/pci_regs.h>
#include <string.h>

/* Real lists are far shorter. The limit ends one that loops. */
enum { MAX_CAPABILITIES = 48 };

void pci_config_read_extended(struct pci_config *config, config_read_fn *read, void *context)
{
    unsigned offset = PCI_CFG_SPACE_SIZE;
    uint32_t header, registers;

    for (int left = MAX_CAPABILITIES; left--; offset = PCI_EXT_CAP_NEXT(header)) {
        /* A device that has fallen off the bus reads as all ones. */
        if (!read(context, offset, &header) || header == UINT32_MAX)
            return;
        unsigned id = PCI_EXT_CAP_ID(header);
        bool is_wanted = id == PCI_EXT_CAP_ID_ACS || id == PCI_EXT_CAP_ID_ATS;
        /* Both have their control register in the upper half of the second dword. */
        if (is_wanted && (!read(context, offset + 4, &registers) || registers == UINT32_MAX))
            return;
        if (id == PCI_EXT_CAP_ID_ACS)
            config->acs = (uint16_t)(registers >> 16);
        if (id == PCI_EXT_CAP_ID_ATS)
            config->ats_enabled = registers >> 16 & PCI_ATS_CTRL_ENABLE;
        if (PCI_EXT_CAP_NEXT(header) < PCI_CFG_SPACE_SIZE)
            break;
    }
    config->has_extended_space = true;
}

void pci_config_read_device_control(struct pci_config *config, config_read_fn *read, void *context)
{
    enum { POINTER_MASK = 0xfc, FIRST_CAPABILITY = 0x40, READ_REQUEST_SHIFT = 12, LARGEST_READ_REQUEST = 4096 };
    uint32_t header, control;

    if (!read(context, PCI_CAPABILITY_LIST, &header))
        return;
    unsigned offset = header & POINTER_MASK;
    for (int left = MAX_CAPABILITIES; left-- && offset >= FIRST_CAPABILITY; offset = header >> 8 & POINTER_MASK) {
        if (!read(context, offset, &header))
            return;
        if ((header & 0xff) != PCI_CAP_ID_EXP)
            continue;
        if (!read(context, offset + PCI_EXP_DEVCTL, &control))
            return;
        unsigned bytes = 128U << ((control & PCI_EXP_DEVCTL_READRQ) >> READ_REQUEST_SHIFT);
        config->max_read_request = bytes <= LARGEST_READ_REQUEST ? bytes : 0;
        config->relaxed_ordering = control & PCI_EXP_DEVCTL_RELAX_EN;
        return;
    }
}

/* Each field is two letters, a byte of length, and the value. */
static const char *find_keyword(const uint8_t *fields, size_t size, const char keyword[2])
{
    for (size_t at = 0; at + 3 <= size && at + 3 + fields[at + 2] <= size; at += 3U + fields[at + 2])
        if (memcmp(fields + at, keyword, 2) == 0)
            return name_from_bytes((const char *)fields + at + 3, fields[at + 2]);
    return NULL;
}

const char *vpd_keyword(const uint8_t *vpd, size_t size, const char keyword[2])
{
    enum { LARGE_RESOURCE = 0x80, READ_ONLY_FIELDS = 0x90 };

    /* The only small resource is the end tag. */
    for (size_t at = 0, length; at + 3 <= size && vpd[at] & LARGE_RESOURCE; at += 3 + length) {
        length = vpd[at + 1] | (size_t)vpd[at + 2] << 8;
        if (vpd[at] == READ_ONLY_FIELDS)
            return find_keyword(vpd + at + 3, MIN(length, size - at - 3), keyword);
    }
    return NULL;
}
