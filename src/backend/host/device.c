#include "backend/host/device.h"

#include "backend/host/nldev.h"
#include "base/text.h"
#include "model/fabric_rows.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MELLANOX_PCI_VENDOR = 0x15b3, ROCE_HEADER_BYTES = 96 };

static void list_ports(struct device *device)
{
    name_list names;
    uint64_t number;

    file_names(device->backend->io, &names, "%s/ports", device->path);
    LIST_EACH (name, names)
        if (text_to_number(*name, &number) && number <= UINT8_MAX)
            LIST_PUSH(device->ports)->number = (uint32_t)number;
    for (uint32_t port = 1; !names.count && port <= MIN(device->listing.last_port, UINT8_MAX); port++)
        LIST_PUSH(device->ports)->number = port;
    name_list_free(&names);
}

static void match_signature(void *context, const char *counter)
{
    const struct driver **driver = context;
    *driver = *driver ? *driver : driver_by_signature(counter);
}

/* Devices get renamed and captures lack links, so the name is the last clue tried. */
static const struct driver *probe_driver(const struct device *device, const char *module)
{
    struct io *io = device->backend->io;
    const struct driver *driver = driver_by_module(module);
    char path[PATH_SIZE];

    if (!driver)
        io->file_list(io, FORMAT(path, "%s/ports/1/hw_counters", device->path), match_signature, &driver);
    if (!driver)
        io->file_list(io, FORMAT(path, "%s/hw_counters", device->path), match_signature, &driver);
    if (!driver)
        driver = driver_by_device_name(device->name);
    return driver ? driver : GENERIC_DRIVER;
}

static unsigned read_chip_id(const struct device *device)
{
    struct io *io = device->backend->io;
    char type[32];
    uint64_t id;

    if (file_leading_number(io, "%s/device/vendor", device->path) == MELLANOX_PCI_VENDOR)
        return (unsigned)file_leading_number(io, "%s/device/device", device->path);
    file_text(io, type, sizeof(type), "%s/hca_type", device->path);
    return text_starts(type, "MT") && text_to_number(type + 2, &id) ? (unsigned)id : 0;
}

static void describe(struct device *device)
{
    struct io *io = device->backend->io;
    const struct device_listing *listing = &device->listing;
    struct device_row *row = &device->row;
    const char *module = file_link_name(io, "%s/device/driver", device->path);
    char text[64];
    uint64_t numa_node;

    device->driver = probe_driver(device, module);
    device->chip_id = read_chip_id(device);
    device->physical_function = file_link_name(io, "%s/device/physfn", device->path);
    row->name = device->name;
    row->driver = device->driver->name ? device->driver->name : module;
    row->model = chip_name(device->chip_id);
    row->firmware = listing->firmware ? listing->firmware : file_name(io, "%s/fw_ver", device->path);
    row->board_id = file_name(io, "%s/board_id", device->path);
    row->description = file_name(io, "%s/node_desc", device->path);
    row->pci_address = file_link_name(io, "%s/device", device->path);
    row->smi_device = name_of(listing->smi_name);
    row->planes = listing->planes;
    row->ports = (uint8_t)device->ports.count;
    row->protocol = device->driver->protocol ? (uint8_t)device->driver->protocol : listing->protocol;
    uint64_t guid = listing->guid;
    if (!guid && file_text(io, text, sizeof(text), "%s/node_guid", device->path) > 0)
        guid = guid_from_text(text);
    if (guid)
        ROW_SET(row, guid, guid);
    if (listing->in_netlink)
        ROW_SET(row, index, listing->index);
    if (!file_number(io, &numa_node, "%s/device/numa_node", device->path))
        ROW_SET(row, numa_node, (uint32_t)numa_node);
}

static void classify_port(const struct device *device, struct port_facts *port)
{
    port->link_layer = file_name(device->backend->io, "%s/ports/%u/link_layer", device->path, port->number);
    port->protocol = device->row.protocol;
    /* Omni-Path calls itself InfiniBand, and the device's protocol describes only its first port. */
    if (text_lists("InfiniBand", port->link_layer) && port->protocol != PROTOCOL_OPA)
        port->protocol = PROTOCOL_IB;
    if (text_lists("Ethernet", port->link_layer) && port->protocol != PROTOCOL_IWARP)
        port->protocol = PROTOCOL_ROCE;
}

struct device *device_create(struct backend *backend, const struct device_listing *listing)
{
    struct device *device = NEW(struct device);
    unsigned shortages = file_shortages();

    atomic_init(&device->references, 1);
    device->backend = backend;
    device->listing = *listing;
    device->name = name_of(listing->name);
    device->is_live = listing->in_netlink || !backend->settings->sysfs;
    FORMAT(device->path, "%s/class/infiniband/%s", backend->sysfs, listing->name);
    pthread_mutex_init(&device->lock, NULL);
    pthread_mutex_init(&device->verbs_lock, NULL);
    list_ports(device);
    describe(device);
    LIST_EACH (port, device->ports)
        classify_port(device, port);
    if (device->ports.count)
        device->row.protocol = device->ports.items[0].protocol;
    device->is_sketchy = shortages != file_shortages();
    return device;
}

struct device *device_hold(struct device *device)
{
    atomic_fetch_add(&device->references, 1);
    return device;
}

void device_release(struct device *device)
{
    if (!device || atomic_fetch_sub(&device->references, 1) != 1)
        return;
    pthread_mutex_destroy(&device->lock);
    pthread_mutex_destroy(&device->verbs_lock);
    free(device->ports.items);
    free(device);
}

static bool take_port(void *context, const struct attributes *reply)
{
    struct port_facts *port = context;
    const char *netdev = attribute_text(reply, NLDEV(NDEV_NAME));

    port->state = (uint8_t)attribute_or_zero(reply, NLDEV(PORT_STATE));
    port->physical_state = (uint8_t)attribute_or_zero(reply, NLDEV(PORT_PHYS_STATE));
    port->lid = (uint16_t)attribute_or_zero(reply, NLDEV(LID));
    port->sm_lid = (uint16_t)attribute_or_zero(reply, NLDEV(SM_LID));
    if (netdev)
        FORMAT(port->netdev, "%s", netdev);
    return true;
}

static unsigned port_file(const struct device *device, const struct port_facts *port, const char *file)
{
    return (unsigned)file_leading_number(device->backend->io, "%s/ports/%u/%s", device->path, port->number, file);
}

/* Netlink gives all of this for one query to the firmware; sysfs charges one for each file. */
static void query_port(const struct device *device, struct port_facts *port)
{
    struct nldev_request request = { RDMA_NLDEV_CMD_PORT_GET, .device_index = device->listing.index,
                                     .port = port->number };
    bool has_lids = port_has_lids(port);
    struct port_facts before = *port;
    char text[64];

    if (!device->listing.in_netlink || !port->number ||
        nldev_ask(device->backend->netlinks, &request, take_port, port)) {
        port->state = (uint8_t)port_file(device, port, "state");
        port->physical_state = (uint8_t)port_file(device, port, "phys_state");
        port->lid = has_lids ? (uint16_t)port_file(device, port, "lid") : 0;
        port->sm_lid = has_lids ? (uint16_t)port_file(device, port, "sm_lid") : 0;
    }
    /* Readers look its name up by this number. */
    if (port->state >= PORT_STATE_END)
        port->state = 0;
    /* An adapter that no SM has configured reports the permissive LID. */
    if (port->lid == UINT16_MAX)
        port->lid = 0;
    if (before.is_addressed && before.state == port->state && before.sm_lid == port->sm_lid)
        return;
    struct io *io = device->backend->io;
    unsigned shortages = file_shortages();
    if (has_lids && file_text(io, text, sizeof(text), "%s/ports/%u/gids/0", device->path, port->number) > 0) {
        port->guid = guid_from_text(text);
        text[strlen("fe80:0000:0000:0000")] = '\0';
        port->subnet_prefix = guid_from_text(text);
        port->sm_sl = (uint8_t)port_file(device, port, "sm_sl");
    }
    if (!has_lids && !*port->netdev)
        file_text(io, port->netdev, sizeof(port->netdev), "%s/ports/%u/gid_attrs/ndevs/0", device->path, port->number);
    port->is_addressed = shortages == file_shortages();
}

struct port_facts device_port_cached(struct device *device, size_t position)
{
    pthread_mutex_lock(&device->lock);
    struct port_facts port = device->ports.items[position];
    pthread_mutex_unlock(&device->lock);
    return port;
}

struct port_facts device_port(struct device *device, size_t position, uint64_t max_age_ns)
{
    uint64_t now_ns = io_now(device->backend->io);

    pthread_mutex_lock(&device->lock);
    struct port_facts port = device->ports.items[position];
    bool query = pace_due(port.read_ns, max_age_ns, now_ns) && (!device->querying || !port.read_ns || !max_age_ns);
    device->querying |= query;
    pthread_mutex_unlock(&device->lock);
    if (!query)
        return port;
    bool was_inactive = port.read_ns && port.state != PORT_ACTIVE;
    query_port(device, &port);
    port.read_ns = now_ns;
    if (was_inactive && port.state == PORT_ACTIVE)
        port.activated_ns = now_ns;
    pthread_mutex_lock(&device->lock);
    device->ports.items[position] = port;
    device->querying = false;
    pthread_mutex_unlock(&device->lock);
    return port;
}

int device_limits(struct device *device, const struct verbs_limits **limits)
{
    struct io *io = device->backend->io;

    if (!device->verbs_asked || (device->verbs_error && backoff_allows(&device->verbs_backoff, io_now(io)))) {
        device->verbs_asked = true;
        device->verbs_ns = io_now(io);
        device->verbs_error = device->is_live ? io->verbs_query(io, device->listing.name, &device->limits) : -ENODEV;
        /* The device file of a new device appears, and gets its mode, a moment after the device. */
        if (device->verbs_error)
            backoff_fail(&device->verbs_backoff, io_now(io), 3600 * SECOND);
    }
    *limits = &device->limits;
    return device->verbs_error;
}

uint16_t device_port_mtu(struct device *device, const struct port_facts *port)
{
    const struct verbs_limits *limits;
    uint64_t frame_bytes;

    if (port->protocol == PROTOCOL_ROCE && *port->netdev &&
        !file_number(device->backend->io, &frame_bytes, "%s/class/net/%s/mtu", device->backend->sysfs, port->netdev)) {
        uint16_t mtu = 4096;
        while (mtu > 256 && (uint64_t)mtu + ROCE_HEADER_BYTES > frame_bytes)
            mtu /= 2;
        return mtu;
    }
    if (port->state <= PORT_DOWN || port->number > VERBS_MAX_PORTS)
        return 0;
    pthread_mutex_lock(&device->verbs_lock);
    /* The manager sets the MTU as it brings a port up, so what verbs said before then is out of date. */
    if (port->activated_ns > device->verbs_ns)
        device->verbs_asked = false;
    uint16_t mtu = device_limits(device, &limits) ? 0 : (uint16_t)limits->port_mtu_bytes[port->number];
    pthread_mutex_unlock(&device->verbs_lock);
    /* Verbs has no way to say more than 4096, and Omni-Path's usually is more. */
    return port->protocol == PROTOCOL_OPA && mtu == 4096 ? 0 : mtu;
}

void device_read_pcie(const struct device *device, struct device_row *row)
{
    struct io *io = device->backend->io;
    float gts = (float)file_leading_number(io, "%s/device/current_link_speed", device->path);

    /* A virtual function has no link of its own, and reports nonsense. */
    if (gts <= 0 || device->physical_function)
        return;
    ROW_SET(row, pcie_gts, gts);
    row->pcie_width = (uint8_t)(unsigned)file_leading_number(io, "%s/device/current_link_width", device->path);
    row->pcie_max_width = (uint8_t)(unsigned)file_leading_number(io, "%s/device/max_link_width", device->path);
    if ((gts = (float)file_leading_number(io, "%s/device/max_link_speed", device->path)) > 0)
        ROW_SET(row, pcie_max_gts, gts);
}
