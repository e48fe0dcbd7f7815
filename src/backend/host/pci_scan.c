#include "backend/host/pci_scan.h"

#include "backend/device/pci.h"
#include "backend/device/pci_bus.h"
#include "base/text.h"
#include "model/fabric_rows.h"

#include <stdlib.h>
#include <string.h>

enum { CLASS_NETWORK = 0x02, CLASS_INFINIBAND = 0x0207, CLASS_FABRIC = 0x0208, CLASS_OLD_INFINIBAND = 0x0c06 };

struct function {
    const struct backend *backend;
    const char *address, *driver;
    char folder[PATH_SIZE];
    unsigned class;
    struct pci_id id;
};

static bool is_rdma_class(unsigned class)
{
    return class == CLASS_INFINIBAND || class == CLASS_FABRIC || class == CLASS_OLD_INFINIBAND;
}

static bool has_device(const struct device_list *list, const char *address)
{
    LIST_EACH (device, list->devices)
        if ((*device)->bus_name == address)
            return true;
    return false;
}

/* Another vendor's Ethernet card counts as an RDMA adapter only if an identical card has an RDMA device. */
static bool is_rdma_adapter(const struct function *function, const struct device_list *list)
{
    enum { EFA_FAMILY = 0xefa };
    const struct backend *backend = function->backend;
    struct pci_id id = function->id;
    char folder[PATH_SIZE];

    if (is_rdma_class(function->class) || id.vendor == MELLANOX_PCI_VENDOR ||
        (id.vendor == AMAZON_PCI_VENDOR && id.device >> 4 == EFA_FAMILY))
        return true;
    LIST_EACH (device, list->devices) {
        if ((*device)->parent_address)
            continue;
        struct pci_id like = pci_read_id(backend->io, FORMAT(folder, "%s/device", (*device)->path));
        if (like.vendor == id.vendor && like.device == id.device)
            return true;
    }
    return false;
}

/*
 * Only in exclusive mode can another network namespace hold an RDMA device that we do not see. Where the mode is not
 * known, an Ethernet card whose interface has gone too was probably handed to a pod.
 */
static bool may_be_in_another_namespace(const struct function *function, bool has_netdev_here)
{
    const struct backend *backend = function->backend;
    const char *is_shared = file_name(backend->io, "%s/module/ib_core/parameters/netns_mode", backend->sysfs);

    return is_shared ? !words_have("Y 1", is_shared) : !is_rdma_class(function->class) && !has_netdev_here;
}

/* This and the next return 0 for a function that is not to be listed. */
static enum function_status status_with_driver(const struct function *function)
{
    const struct backend *backend = function->backend;
    name_list devices, netdevs;
    bool is_excluded = false, is_bonded = false, has_netdev_here = false;

    file_names(backend->io, &devices, "%s/infiniband", function->folder);
    bool has_netdev = !file_names(backend->io, &netdevs, "%s/net", function->folder);
    LIST_EACH (name, netdevs) {
        is_bonded |= file_link_name(backend->io, "%s/net/%s/master", function->folder, *name) != NULL;
        has_netdev_here |= file_name(backend->io, "%s/class/net/%s/mtu", backend->sysfs, *name) != NULL;
    }
    LIST_EACH (name, devices)
        is_excluded |= !device_is_chosen(backend->settings, *name);
    name_list_free(&devices);
    name_list_free(&netdevs);
    if (is_excluded)
        return FUNCTION_EXCLUDED;
    if (!driver_by_module(function->driver))
        return has_netdev ? 0 : FUNCTION_ELSEWHERE;
    /* The members of a bond share the first one's device. */
    if (is_bonded || may_be_in_another_namespace(function, has_netdev_here))
        return FUNCTION_ELSEWHERE;
    return is_rdma_class(function->class) ? FUNCTION_NO_DEVICE : 0;
}

static bool has_folder(const struct backend *backend, const char *parent, const char *name)
{
    name_list files;
    int error = file_names(backend->io, &files, "%s/%s", parent, name);

    name_list_free(&files);
    return !error;
}

/* A capture made from lspci or hwloc may hold only the PCI tree. It then says nothing of which cards work. */
static bool is_only_a_pci_tree(const struct backend *backend, const pci_entry_list *bus, const struct device_list *list)
{
    if (list->devices.count || !backend->settings->sysfs || has_folder(backend, backend->sysfs, "bus/pci/drivers"))
        return false;
    LIST_EACH (entry, *bus)
        if (file_link_name(backend->io, "%s/bus/pci/devices/%s/driver", backend->sysfs, entry->address))
            return false;
    return true;
}

static enum function_status status_without_driver(const struct function *function, const struct device_list *list)
{
    /* Only a driver makes that folder, so such a capture merely lacks the link. */
    if (!is_rdma_adapter(function, list) || has_folder(function->backend, function->folder, "infiniband"))
        return 0;
    /* A function that is set aside for a guest has no driver until the guest starts. */
    const char *reserved = file_name(function->backend->io, "%s/driver_override", function->folder);
    bool is_for_guest = reserved && strcmp(reserved, "(null)") != 0 && !driver_by_module(reserved);
    return is_for_guest ? FUNCTION_ELSEWHERE : FUNCTION_NO_DRIVER;
}

struct section *pci_scan(const struct backend *backend, const struct device_list *devices, uint64_t max_age_ns)
{
    struct section *rows = section_create(TABLE_PCI_FUNCTIONS, 0);
    struct io *io = backend->io;
    pci_entry_list bus = pci_bus_list(backend, max_age_ns);

    if (is_only_a_pci_tree(backend, &bus, devices))
        bus.count = 0;
    LIST_EACH (entry, bus) {
        struct function function = { .backend = backend, .class = entry->class };
        FORMAT(function.folder, "%s/bus/pci/devices/%s", backend->sysfs, entry->address);
        if (function.class >> 8 != CLASS_NETWORK && !is_rdma_class(function.class))
            continue;
        function.address = name_of(entry->address);
        if (has_device(devices, function.address) || file_link_name(io, "%s/physfn", function.folder))
            continue;
        function.id = pci_read_id(io, function.folder);
        function.driver = file_link_name(io, "%s/driver", function.folder);
        enum function_status status =
            function.driver ? status_with_driver(&function) : status_without_driver(&function, devices);
        if (!status || pci_is_virtual_function(io, function.folder, function.id))
            continue;
        /* A card without a device has no name, so -d and -x can select it only by its PCI address. */
        if (status < FUNCTION_ELSEWHERE && !device_is_chosen(backend->settings, function.address))
            status = FUNCTION_EXCLUDED;
        *(struct pci_function_row *)section_add(rows) = (struct pci_function_row){
            .pci_address = function.address,
            .model = function.id.vendor == MELLANOX_PCI_VENDOR ? chip_name(function.id.device) : NULL,
            .driver = function.driver,
            .status = (uint8_t)status,
        };
    }
    free(bus.items);
    return rows;
}
