#include "backend/device/device.h"

#include "backend/device/netdev.h"
#include "backend/device/pci.h"
#include "backend/netlink/rdma_nldev.h"
#include "base/text.h"
#include "model/fabric_rows.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ROCE_HEADER_BYTES = 96, PHYSICAL_STATE_DISABLED = 3 };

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

/* Devices get renamed and captures lack symlinks, so try the module, then the counters, then the name. */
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

static unsigned read_chip_id(const struct device *device, struct pci_id pci)
{
    char type[32];
    uint64_t id;

    if (pci.vendor == MELLANOX_PCI_VENDOR)
        return pci.device;
    file_text(device->backend->io, type, sizeof(type), "%s/hca_type", device->path);
    return text_starts(type, "MT") && text_to_number(type + 2, &id) ? (unsigned)id : 0;
}

/* The VPD is slow to read, so read it only if the card looks like an NVLink bridge: 100 Gb/s, or a function 2. */
static bool manages_nvlink(const struct device *device, const char *folder, struct pci_id pci)
{
    enum { CONNECTX7 = 0x1021, BRIDGE_GBPS = 100 };
    struct io *io = device->backend->io;

    return pci.vendor == MELLANOX_PCI_VENDOR && pci.device >= CONNECTX7 && device->bus_name &&
           words_have("InfiniBand", file_name(io, "%s/ports/1/link_layer", device->path)) &&
           (file_leading_number(io, "%s/ports/1/rate", device->path) <= BRIDGE_GBPS ||
            file_name(io, "%s/../%.*s2/vendor", folder, (int)strlen(device->bus_name) - 1, device->bus_name)) &&
           pci_manages_nvlink(io, folder, device->bus_name);
}

struct device_row device_bare_row(const struct device *device)
{
    struct device_row row = { .name = device->name, .pci_address = device->bus_name };

    if (device->parent_address)
        row.role = device->is_sub_function ? PORT_SUB_FUNCTION : PORT_VIRTUAL_FUNCTION;
    if (device->is_sub_function)
        row.pci_address = device->parent_address;
    return row;
}

static void describe_function(struct device *device)
{
    struct io *io = device->backend->io;
    char folder[PATH_SIZE];
    struct pci_id pci = pci_read_id(io, FORMAT(folder, "%s/device", device->path));

    device->chip_id = read_chip_id(device, pci);
    device->row.model = chip_name(device->chip_id);
    if (!device->row.role)
        device->row.role = pci_is_virtual_function(io, folder, pci) ? PORT_VIRTUAL_FUNCTION
                           : manages_nvlink(device, folder, pci)    ? PORT_NVLINK_MANAGEMENT
                                                                    : PORT_PHYSICAL;
}

/* A --sysfs folder may be another machine's capture with the same names, so trust netlink only if GUIDs match. */
static void identify(struct device *device)
{
    struct device_listing *listing = &device->listing;
    bool has_sysfs_option = device->backend->settings->sysfs;
    char text[64];

    *listing = device->found;
    if (has_sysfs_option || !listing->guid) {
        file_text(device->backend->io, text, sizeof(text), "%s/node_guid", device->path);
        if (has_sysfs_option && (!*text || guid_from_text(text) != listing->guid)) {
            listing->in_netlink = false;
            listing->firmware = NULL;
            listing->index = listing->last_port = listing->protocol = 0;
        }
        listing->guid = guid_from_text(text);
    }
    device->is_live = listing->in_netlink || !has_sysfs_option;
}

static void fill_row(struct device *device)
{
    struct io *io = device->backend->io;
    const struct device_listing *listing = &device->listing;
    struct device_row *row = &device->row;
    const char *module = file_link_name(io, "%s/device/driver", device->path);
    uint64_t numa_node;

    *row = device_bare_row(device);
    device->driver = probe_driver(device, module);
    describe_function(device);
    row->driver = device->driver->name ? device->driver->name : module;
    row->firmware = listing->firmware ? listing->firmware : file_name(io, "%s/fw_ver", device->path);
    row->board_id = file_name(io, "%s/board_id", device->path);
    row->description = file_name(io, "%s/node_desc", device->path);
    row->smi_device = name_of(listing->smi_name);
    row->planes = listing->planes;
    row->ports = (uint8_t)device->ports.count;
    row->protocol = device->driver->protocol ? (uint8_t)device->driver->protocol : listing->protocol;
    if (listing->guid)
        ROW_SET(row, guid, listing->guid);
    if (listing->in_netlink)
        ROW_SET(row, index, listing->index);
    if (!file_number(io, &numa_node, "%s/device/numa_node", device->path))
        ROW_SET(row, numa_node, (uint32_t)numa_node);
}

/* In switchdev mode mlx5 adds a port for each function, after the uplink. Otherwise it has two ports at most. */
static enum port_role role_of_port(const struct device *device, const struct port_status *port)
{
    if (!port_is_ethernet(port) || device->row.role != PORT_PHYSICAL)
        return device->row.role;
    enum answer named = port->netdev ? netdev_is_representor(device->backend, port->netdev) : 0;
    bool is_added = words_have("mlx5", device->driver->name) && device->ports.count > 2 && port->number > 1;
    return (named ? named == ANSWER_YES : is_added) ? PORT_REPRESENTOR : PORT_PHYSICAL;
}

static void classify_port(const struct device *device, struct port_status *port)
{
    port->link_layer = file_name(device->backend->io, "%s/ports/%u/link_layer", device->path, port->number);
    port->protocol = device->row.protocol;
    /* Omni-Path calls itself InfiniBand, and the device's protocol describes only its first port. */
    if (words_have("InfiniBand", port->link_layer) && port->protocol != PROTOCOL_OPA)
        port->protocol = PROTOCOL_IB;
    if (words_have("Ethernet", port->link_layer) && port->protocol != PROTOCOL_IWARP)
        port->protocol = PROTOCOL_ROCE;
    port->role = (uint8_t)role_of_port(device, port);
}

void device_describe(struct device *device)
{
    pthread_mutex_lock(&device->describing);
    if (!device->is_described) {
        unsigned exhausted = file_exhaustion_count();
        identify(device);
        list_ports(device);
        fill_row(device);
        LIST_EACH (port, device->ports)
            classify_port(device, port);
        if (device->ports.count)
            device->row.protocol = device->ports.items[0].protocol;
        device->needs_reprobe = device->needs_reprobe || exhausted != file_exhaustion_count();
        device->is_described = true;
    }
    pthread_mutex_unlock(&device->describing);
}

static void *describe_and_release(void *device)
{
    device_describe(device);
    device_release(device);
    return NULL;
}

bool device_describe_with_timeout(struct device *device)
{
    enum { PATIENCE_SECONDS = 2 };
    struct timespec until;
    pthread_t thread;

    if (device->is_described)
        return true;
    /* Do not wait again for a device that has already timed out. */
    if (device->is_slow_to_describe)
        return false;
    thread_start(&thread, describe_and_release, device_hold(device));
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += PATIENCE_SECONDS;
    if (pthread_timedjoin_np(thread, NULL, &until)) {
        device->is_slow_to_describe = true;
        pthread_detach(thread);
    }
    return device->is_described;
}

struct device *device_create(struct backend *backend, const struct device_listing *listing)
{
    struct device *device = NEW(struct device);
    struct io *io = backend->io;

    atomic_init(&device->references, 1);
    device->backend = backend;
    device->found = *listing;
    device->name = name_of(listing->name);
    FORMAT(device->path, "%s/class/infiniband/%s", backend->sysfs, listing->name);
    device->bus_name = file_link_name(io, "%s/device", device->path);
    device->is_sub_function = device->bus_name && strstr(device->bus_name, ".sf.");
    device->parent_address = device->is_sub_function ? pci_function_above(io, device->path)
                                                     : file_link_name(io, "%s/device/physfn", device->path);
    pthread_mutex_init(&device->describing, NULL);
    pthread_mutex_init(&device->first_query, NULL);
    pthread_mutex_init(&device->lock, NULL);
    pthread_mutex_init(&device->verbs_lock, NULL);
    pthread_mutex_init(&device->qp_context_lock, NULL);
    return device;
}

bool device_counts_port(const struct device *device, const struct port_status *port)
{
    bool is_function = port->role == PORT_VIRTUAL_FUNCTION || port->role == PORT_SUB_FUNCTION;
    return port->role == PORT_PHYSICAL || (is_function && !device_mirrors_parent(device));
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
    pthread_mutex_destroy(&device->describing);
    pthread_mutex_destroy(&device->first_query);
    pthread_mutex_destroy(&device->lock);
    pthread_mutex_destroy(&device->verbs_lock);
    pthread_mutex_destroy(&device->qp_context_lock);
    free(device->ports.items);
    free(device);
}

static bool take_port(void *context, const struct attributes *reply)
{
    struct port_status *port = context;

    port->state = (uint8_t)attribute_or_zero(reply, NLDEV(PORT_STATE));
    port->physical_state = (uint8_t)attribute_or_zero(reply, NLDEV(PORT_PHYS_STATE));
    port->lid = (uint16_t)attribute_or_zero(reply, NLDEV(LID));
    port->sm_lid = (uint16_t)attribute_or_zero(reply, NLDEV(SM_LID));
    port->netlink_netdev = name_of(attribute_text(reply, NLDEV(NDEV_NAME)));
    return true;
}

static unsigned port_file(const struct device *device, const struct port_status *port, const char *file)
{
    return (unsigned)file_leading_number(device->backend->io, "%s/ports/%u/%s", device->path, port->number, file);
}

/* Checks the carrier first: for a port without a link, some drivers take rtnl_lock and log on every query. */
static bool is_down_by_carrier(const struct device *device, struct port_status *port)
{
    if (!port_is_ethernet(port) || (port->state != PORT_DOWN && !device->driver->state_follows_carrier))
        return false;
    if (!port->is_addressed)
        netdev_find(device, port, NULL);
    return port->netdev && netdev_has_carrier(device->backend, port->netdev) == ANSWER_NO;
}

/* Netlink returns all of this for one firmware query, while sysfs costs one for each file. */
static void read_state(const struct device *device, struct port_status *port)
{
    struct nldev_request request = { .command = RDMA_NLDEV_CMD_PORT_GET,
                                     .device_index = device->listing.index,
                                     .port = port->number };
    bool has_lids = port_has_lids(port);

    if (!device->listing.in_netlink || !port->number ||
        nldev_ask(device->backend->netlinks, &request, take_port, port)) {
        port->state = (uint8_t)port_file(device, port, "state");
        port->physical_state = (uint8_t)port_file(device, port, "phys_state");
        port->lid = has_lids ? (uint16_t)port_file(device, port, "lid") : 0;
        port->sm_lid = has_lids ? (uint16_t)port_file(device, port, "sm_lid") : 0;
    }
    /* Readers use the state as an index into its names. */
    if (port->state >= PORT_STATE_END)
        port->state = 0;
    /* An adapter that no SM has configured reports the permissive LID. */
    if (port->lid == UINT16_MAX)
        port->lid = 0;
}

static void read_addresses(const struct device *device, struct port_status *port)
{
    unsigned exhausted = file_exhaustion_count();
    char text[64];

    if (port_has_lids(port)) {
        port->netdev = port->netlink_netdev;
        if (file_text(device->backend->io, text, sizeof(text), "%s/ports/%u/gids/0", device->path, port->number) > 0) {
            port->guid = guid_from_text(text);
            text[strlen("fe80:0000:0000:0000")] = '\0';
            port->subnet_prefix = guid_from_text(text);
            port->sm_sl = (uint8_t)port_file(device, port, "sm_sl");
        }
    } else {
        netdev_find(device, port, port->netlink_netdev);
        port->role = (uint8_t)role_of_port(device, port);
    }
    port->is_addressed = exhausted == file_exhaustion_count();
}

static void query_port(const struct device *device, struct port_status *port)
{
    struct port_status before = *port;

    /* A bond is up while any member is, whichever of them the port is named after. */
    if (is_down_by_carrier(device, port) &&
        !file_link_name(device->backend->io, "%s/class/net/%s/master", device->backend->sysfs, port->netdev)) {
        port->physical_state = port->state == PORT_DOWN ? port->physical_state : PHYSICAL_STATE_DISABLED;
        port->state = PORT_DOWN;
    } else {
        read_state(device, port);
    }
    if (!before.is_addressed || before.state != port->state || before.sm_lid != port->sm_lid ||
        before.netlink_netdev != port->netlink_netdev)
        read_addresses(device, port);
}

struct port_status device_port_cached(struct device *device, size_t position)
{
    pthread_mutex_lock(&device->lock);
    struct port_status port = device->ports.items[position];
    pthread_mutex_unlock(&device->lock);
    return port;
}

static struct port_status query_if_older(struct device *device, size_t position, uint64_t max_age_ns)
{
    uint64_t now_ns = io_now(device->backend->io);

    pthread_mutex_lock(&device->lock);
    struct port_status port = device->ports.items[position];
    bool query = period_due(port.read_ns, max_age_ns, now_ns) && (!device->querying || !max_age_ns);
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

struct port_status device_port(struct device *device, size_t position, uint64_t max_age_ns)
{
    if (device_port_cached(device, position).read_ns)
        return query_if_older(device, position, max_age_ns);
    /* The sources start together, and one query serves them all. */
    pthread_mutex_lock(&device->first_query);
    struct port_status port = device_port_cached(device, position);
    port = port.read_ns ? port : query_if_older(device, position, 0);
    pthread_mutex_unlock(&device->first_query);
    return port;
}

int device_limits(struct device *device, const struct verbs_limits **limits)
{
    struct io *io = device->backend->io;

    if (!device->verbs_asked || (device->verbs_error && backoff_allows(&device->verbs_backoff, io_now(io)))) {
        device->verbs_asked = true;
        device->verbs_ns = io_now(io);
        device->limits.skip_ports = false;
        for (size_t i = 0; device->driver->state_follows_carrier && i < device->ports.count; i++)
            device->limits.skip_ports |= device_port(device, i, SECOND).state == PORT_DOWN;
        device->verbs_error = device->is_live ? io->verbs_query(io, device->listing.name, &device->limits) : -ENODEV;
        /* Retry later: a new device's uverbs file appears, and gets its mode, a moment after the device. */
        if (device->verbs_error)
            backoff_fail(&device->verbs_backoff, io_now(io), 3600 * SECOND);
    }
    *limits = &device->limits;
    return device->verbs_error;
}

uint16_t device_port_mtu(struct device *device, const struct port_status *port, bool may_ask_verbs)
{
    const struct verbs_limits *limits;
    uint64_t frame_bytes;

    if (port->protocol == PROTOCOL_ROCE && port->netdev &&
        !file_number(device->backend->io, &frame_bytes, "%s/class/net/%s/mtu", device->backend->sysfs, port->netdev)) {
        uint16_t mtu = 4096;
        while (mtu > 256 && (uint64_t)mtu + ROCE_HEADER_BYTES > frame_bytes)
            mtu /= 2;
        return mtu;
    }
    if (!may_ask_verbs || port->state <= PORT_DOWN || port->number > VERBS_MAX_PORTS)
        return 0;
    pthread_mutex_lock(&device->verbs_lock);
    /* The SM sets the MTU as it activates a port, so an earlier answer from verbs is out of date. */
    if (port->activated_ns > device->verbs_ns)
        device->verbs_asked = false;
    uint16_t mtu = device_limits(device, &limits) ? 0 : (uint16_t)limits->port_mtu_bytes[port->number];
    pthread_mutex_unlock(&device->verbs_lock);
    /* Verbs cannot report an MTU above 4096, and Omni-Path's usually is higher. */
    return port->protocol == PROTOCOL_OPA && mtu == 4096 ? 0 : mtu;
}

/* "100 Gb/sec (4X EDR)" */
static void parse_rate(struct link *link, const char *text, bool ethernet)
{
    char *rest;
    double gbps = strtod(text, &rest);
    unsigned long lanes = text_starts(rest, " Gb/sec (") ? strtoul(rest + strlen(" Gb/sec ("), &rest, 10) : 0;
    char suffix[16];

    if (!(gbps > 0 && gbps < 1e6) || !lanes || lanes > UINT8_MAX)
        return;
    link->lanes = (uint8_t)lanes;
    for (enum speed speed = SPEED_SDR; speed < SPEED_END; speed++)
        if (strcmp(rest, FORMAT(suffix, "X %s)", speed_names[speed])) == 0 ||
            (speed == SPEED_SDR && strcmp(rest, "X)") == 0))
            link_set_speed(link, (unsigned)lanes, speed);
    /* On Ethernet the number is already the data rate, whatever InfiniBand speed follows it. */
    if (ethernet)
        link->rate_bps = (uint64_t)(gbps * 1e9);
}

void device_port_rate(const struct device *device, const struct port_status *port, struct link *link)
{
    char rate[64];

    if (!device->driver->is_software &&
        file_text(device->backend->io, rate, sizeof(rate), "%s/ports/%u/rate", device->path, port->number) > 0 &&
        name_of(rate) != name_of(device->driver->placeholder_rate))
        parse_rate(link, rate, port_is_ethernet(port));
}
