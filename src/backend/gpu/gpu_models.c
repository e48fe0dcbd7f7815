#include "backend/gpu/gpu_models.h"

#include "base/text.h"

enum { BASE_CLASS_DISPLAY = 0x03, CLASS_ACCELERATOR = 0x1200 };

bool class_may_be_gpu(unsigned class)
{
    return class >> 8 == BASE_CLASS_DISPLAY || class == CLASS_ACCELERATOR;
}

enum gpu_vendor gpu_vendor_of(unsigned class, struct pci_id id)
{
    /* Older servers have one of these for their console. */
    enum { ES1000 = 0x515e, RAGE_XL = 0x4752, RADEON_7000 = 0x5159 };

    if (id.vendor == NVIDIA_PCI_VENDOR && class >> 8 == BASE_CLASS_DISPLAY)
        return GPU_NVIDIA;
    bool is_console = id.device == ES1000 || id.device == RAGE_XL || id.device == RADEON_7000;
    return id.vendor == AMD_GPU_PCI_VENDOR && class_may_be_gpu(class) && !is_console ? GPU_AMD : 0;
}

/* NVIDIA's driver has the name too, in /proc, but reading that wakes the GPU and hangs if the driver does. */
const char *gpu_model_name(struct pci_id id)
{
    static const struct {
        unsigned vendor;
        const char *name, *devices;
    } models[] = {
        { NVIDIA_PCI_VENDOR, "P100", "15f7 15f8 15f9" },
        { NVIDIA_PCI_VENDOR, "V100", "1db1 1db3 1db4 1db5 1db6 1db7 1db8 1df5 1df6" },
        { NVIDIA_PCI_VENDOR, "T4", "1eb8" },
        { NVIDIA_PCI_VENDOR, "A100", "20b0 20b1 20b2 20b3 20b5 20f1" },
        { NVIDIA_PCI_VENDOR, "A800", "20bd 20f3 20f5" },
        { NVIDIA_PCI_VENDOR, "A30", "20b7" },
        { NVIDIA_PCI_VENDOR, "A40", "2235" },
        { NVIDIA_PCI_VENDOR, "A10", "2236" },
        { NVIDIA_PCI_VENDOR, "A10G", "2237" },
        { NVIDIA_PCI_VENDOR, "L4", "27b8" },
        { NVIDIA_PCI_VENDOR, "L40", "26b5" },
        { NVIDIA_PCI_VENDOR, "L40S", "26b9" },
        { NVIDIA_PCI_VENDOR, "H100", "2321 2330 2331 2339" },
        { NVIDIA_PCI_VENDOR, "H800", "2322 2324" },
        { NVIDIA_PCI_VENDOR, "H20", "2329 232c" },
        { NVIDIA_PCI_VENDOR, "H200", "2335 233b" },
        { NVIDIA_PCI_VENDOR, "GH200", "2342 2348" },
        { NVIDIA_PCI_VENDOR, "B200", "2901" },
        { NVIDIA_PCI_VENDOR, "GB200", "2941" },
        { NVIDIA_PCI_VENDOR, "B300", "3182" },
        { NVIDIA_PCI_VENDOR, "GB300", "31c2" },
        { AMD_GPU_PCI_VENDOR, "MI100", "738c 738e" },
        { AMD_GPU_PCI_VENDOR, "MI210", "740f" },
        { AMD_GPU_PCI_VENDOR, "MI250", "7408 740c" },
        { AMD_GPU_PCI_VENDOR, "MI300A", "74a0" },
        { AMD_GPU_PCI_VENDOR, "MI300X", "74a1 74a9 74b5" },
        { AMD_GPU_PCI_VENDOR, "MI308X", "74a2" },
        { AMD_GPU_PCI_VENDOR, "MI325X", "74a5" },
        { AMD_GPU_PCI_VENDOR, "MI350X", "75a0" },
        { AMD_GPU_PCI_VENDOR, "MI355X", "75a3" },
    };
    const char *maker = id.vendor == NVIDIA_PCI_VENDOR ? "NVIDIA" : "AMD";
    char device[12], name[40];

    FORMAT(device, "%04x", id.device);
    for (size_t i = 0; i < ARRAY_LEN(models); i++)
        if (models[i].vendor == id.vendor && words_have(models[i].devices, device))
            return name_of(FORMAT(name, "%s %s", maker, models[i].name));
    return name_of(FORMAT(name, "%s %04x:%s", maker, id.vendor, device));
}
