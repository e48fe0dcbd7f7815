#include "backend/gpu/gpu_list.h"

#include "backend/gpu/gpu_models.h"
#include "base/text.h"

gpu_list gpus_on_bus(const struct backend *backend, const pci_entry_list *bus)
{
    enum { CLASS_VGA = 0x0300 };
    gpu_list gpus = { 0 };
    char folder[PATH_SIZE];

    LIST_EACH (entry, *bus) {
        if (!class_may_be_gpu(entry->class))
            continue;
        struct pci_id id =
            pci_read_id(backend->io, FORMAT(folder, "%s/bus/pci/devices/%s", backend->sysfs, entry->address));
        enum gpu_vendor vendor = gpu_vendor_of(entry->class, id);
        if (!vendor || file_link_name(backend->io, "%s/physfn", folder))
            continue;
        struct gpu_row *gpu = LIST_PUSH(gpus);
        *gpu = (struct gpu_row){ .pci_address = name_of(entry->address),
                                 .model = gpu_model_name(id),
                                 .driver = file_link_name(backend->io, "%s/driver", folder),
                                 .vendor = (uint8_t)vendor,
                                 .is_display = entry->class == CLASS_VGA };
        ROW_SET(gpu, index, (uint32_t)gpus.count - 1);
    }
    return gpus;
}
