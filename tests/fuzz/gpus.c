/* Fuzzes the decoders of PCI configuration space, of VPD and of AMD's gpu_metrics. */
#include "backend/gpu/amdgpu.h"
#include "backend/gpu/pci_config.h"
#include "fuzz.h"

#include <string.h>

struct space {
    const uint8_t *bytes;
    size_t size;
    unsigned reads;
};

static bool read_dword(void *context, unsigned offset, uint32_t *dword)
{
    struct space *space = context;

    if (offset % 4 || ++space->reads > 200)
        fuzz_fail("read %u of the configuration space is at %#x", space->reads, offset);
    if (offset + sizeof(*dword) > space->size)
        return false;
    memcpy(dword, space->bytes + offset, sizeof(*dword));
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct space space = { .bytes = data, .size = size };
    struct gpu_reading reading = { .busy_percent = GPU_UNKNOWN };
    struct pci_config config = { 0 };

    pci_config_read_extended(&config, read_dword, &space);
    pci_config_read_device_control(&config, read_dword, &space);
    if (config.max_read_request > 4096 || (config.has_extended_space && size <= 0x100))
        fuzz_fail("the configuration is impossible");
    const char *card = vpd_keyword(data, size, "V3");
    if (card)
        fuzz_require_clean("a VPD keyword", card);
    gpu_metrics_decode(data, size, &reading);
    if (reading.link_count > 8 || (reading.busy_percent > 100 && reading.busy_percent != GPU_UNKNOWN))
        fuzz_fail("the metrics are impossible");
    return 0;
}

void fuzz_make_seeds(void)
{
    static const uint8_t config[512] = { [0x34] = 0x40, [0x40] = 0x10, [0x100] = 0x0f, [0x103] = 0x11, [0x110] = 0x0d };
    static const uint8_t metrics[512] = { 0, 2, 1, 7, [12] = 50 };
    static const char vpd[] = "\x82\x01\x00x\x90\x07\x00V3\x04name\x78";

    fuzz_keep_seed(config, sizeof(config));
    fuzz_keep_seed(metrics, sizeof(metrics));
    fuzz_keep_seed(vpd, sizeof(vpd));
}
