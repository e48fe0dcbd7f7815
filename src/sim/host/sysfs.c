/* /sys/class/infiniband, the PCI functions behind it, and /sys/class/net. */
#include "sim/host/file_tree.h"

#include <errno.h>
#include <inttypes.h>

#define LIFESPAN_MS 10
enum { ROCE_GIDS = 4 }; /* versions 1 and 2 of a link-local and of an IPv4 address */

static const struct pci_driver {
    const char *name;
    uint16_t vendor;
} pci_drivers[] = {
    [DRIVER_MLX5] = { "mlx5_core", 0x15b3 }, [DRIVER_MLX4] = { "mlx4_core", 0x15b3 },
    [DRIVER_HFI1] = { "hfi1", 0x8086 },      [DRIVER_BNXT] = { "bnxt_en", 0x14e4 },
    [DRIVER_IRDMA] = { "ice", 0x8086 },      [DRIVER_EFA] = { "efa", 0x1d0f },
};

static void number_file(struct path_cursor at, const char *name, uint64_t value)
{
    SIM_TEXT_FILE(at, name, "%" PRIu64 "\n", value);
}

static void print_groups(struct path_cursor at, uint64_t value, char end)
{
    for (int shift = 48; shift >= 0; shift -= 16)
        sim_print(at, "%04x%c", (unsigned)(value >> shift & 0xffff), shift ? ':' : end);
}

static void describe_pci_function(struct path_cursor at, const struct device *device)
{
    static const char *const speeds[] = {
        [SPEED_FDR] = "8.0", [SPEED_EDR] = "16.0", [SPEED_HDR] = "16.0", [SPEED_NDR] = "32.0", [SPEED_XDR] = "64.0",
    };
    const struct pci_driver *driver = &pci_drivers[device->chip->driver];
    bool is_vf = device_is_vf(device);
    /* A bond needs enough PCIe bandwidth for both its members. */
    const char *speed = speeds[device->peak_bytes_per_s > 25e9 ? SPEED_NDR : device->chip->speed];
    unsigned width = device->chip->driver == DRIVER_MLX4 ? 8 : 16;
    sim_link(at, "driver", "../../../bus/pci/drivers/", driver->name);
    SIM_TEXT_FILE(at, "vendor", "0x%04x\n", driver->vendor);
    SIM_TEXT_FILE(at, "device", "0x%04x\n", device->chip->device_id);
    number_file(at, "numa_node", device->pci[5] >= '8');
    SIM_TEXT_FILE(at, "max_link_speed", "%s GT/s PCIe\n", speed);
    number_file(at, "max_link_width", width);
    /* A virtual function has no link of its own. */
    SIM_TEXT_FILE(at, "current_link_speed", "%s%s\n", is_vf ? "Unknown" : speed, is_vf ? "" : " GT/s PCIe");
    number_file(at, "current_link_width", is_vf ? 0 : width);
}

static void describe_sensor(struct path_cursor at, unsigned number, const char *label, double celsius, double critical)
{
    char name[24];

    SIM_TEXT_FILE(at, FORMAT(name, "temp%u_label", number), "%s\n", label);
    if (SIM_TEXT_FILE(at, FORMAT(name, "temp%u_input", number), "%.0f\n", 1000 * celsius) ||
        SIM_TEXT_FILE(at, FORMAT(name, "temp%u_crit", number), "%.0f\n", 1000 * critical))
        sim_charge_queries(at.walk->sim, 1);
}

/* mlx5 lists a module only if that has a sensor. */
static void describe_hwmon(struct path_cursor function, const struct device *device)
{
    if (device->chip->driver != DRIVER_MLX5 || device_is_vf(device))
        return;
    struct path_cursor at = sim_folder(sim_folder(function, "hwmon"), "hwmon4");
    if (!at.rest)
        return;
    double module_celsius = sim_module_celsius(at.walk->sim, device);
    SIM_TEXT_FILE(at, "name", "mlx5\n");
    describe_sensor(at, 1, "asic", 58 + device->position % 4, 105);
    if (module_celsius > 0)
        describe_sensor(at, 2, "Module0", floor(module_celsius), 80);
}

static void describe_pci(struct path_cursor at, const struct device *device)
{
    if (!at.rest)
        return;
    describe_pci_function(at, device);
    describe_hwmon(at, device);
    LIST_EACH (netdev, at.walk->sim->host.netdevs)
        if (device->node && netdev->device == device->position)
            sim_folder(sim_folder(at, "net"), netdev->name);
    if (device_is_vf(device)) {
        const struct device *parent = &at.walk->sim->host.devices.items[device->parent];
        describe_pci_function(sim_link(at, "physfn", "../", parent->pci), parent);
    }
}

static void describe_pma_counters(struct path_cursor at, const struct device *device)
{
    if (!at.rest)
        return;
    struct port_totals totals = sim_device_totals(at.walk->sim, device);
    bool is_opa = chip_is_opa(device->chip);
    unsigned unit_bytes = is_opa ? FLIT_BYTES : 4;
    number_file(at, "port_xmit_data", totals.sent_bytes / unit_bytes);
    number_file(at, "port_rcv_data", totals.received_bytes / unit_bytes);
    number_file(at, "port_xmit_packets", totals.sent_bytes / PACKET_BYTES);
    number_file(at, "port_rcv_packets", totals.received_bytes / PACKET_BYTES);
    number_file(at, "unicast_xmit_packets", is_opa ? 0 : totals.sent_bytes / PACKET_BYTES);
    number_file(at, "unicast_rcv_packets", is_opa ? 0 : totals.received_bytes / PACKET_BYTES);
    number_file(at, "multicast_xmit_packets", 0);
    number_file(at, "multicast_rcv_packets", 0);
    number_file(at, "port_xmit_wait", is_opa ? 0 : saturate(totals.wait_counts, 32));
    if (is_opa)
        totals.errors[SIM_SYMBOL_ERRORS] = totals.errors[SIM_VL15_DROPPED] = 0;
    for (int error = 0; error < SIM_ERROR_COUNT; error++)
        number_file(at, sim_error_fields[error].file, saturate(totals.errors[error], sim_error_fields[error].bits));
    sim_charge_queries(at.walk->sim, at.walk->length > 0);
}

static void counter_file(void *context, const char *name, uint64_t value)
{
    number_file(*(struct path_cursor *)context, name, value);
}

static void describe_hw_counters(struct path_cursor parent, struct device *device, enum counter_set set)
{
    struct sim *sim = parent.walk->sim;
    struct path_cursor at =
        sim_device_has_counters(device, set) ? sim_folder(parent, "hw_counters") : (struct path_cursor){ 0 };
    if (!at.rest)
        return;
    sim_counters_each(sim, device, set, 1, counter_file, &at);
    if (at.walk->length > 0) {
        bool is_stale = sim->running_ns >= device->counters_fresh_until_ns;
        if (is_stale)
            device->counters_fresh_until_ns = sim->running_ns + LIFESPAN_MS * MILLISECOND;
        sim_charge_queries(sim, is_stale + device->has_counter_set);
    }
    number_file(at, "lifespan", LIFESPAN_MS);
}

/* Returns a bond member's bond, which follows its members in the list, or any other netdev itself. */
static const struct netdev *netdev_bond(const struct netdev *netdev)
{
    while (netdev->is_bond_member)
        netdev++;
    return netdev;
}

static void describe_gids(struct path_cursor port, const struct device *device)
{
    struct path_cursor gids = sim_folder(port, "gids"), attributes = sim_folder(port, "gid_attrs");
    struct path_cursor types = sim_folder(attributes, "types"), netdevs = sim_folder(attributes, "ndevs");
    bool is_roce = device_is_roce(device);
    const char *netdev = is_roce ? netdev_bond(&port.walk->sim->host.netdevs.items[device->netdev])->name : "";
    for (unsigned i = 0; i < GID_COUNT && (gids.rest || attributes.rest); i++) {
        char name[8];
        bool is_used = i < (is_roce ? ROCE_GIDS : 1), is_ipv4 = i >= 2;
        if (sim_file(gids, FORMAT(name, "%u", i))) {
            print_groups(gids, is_used && !is_ipv4 ? SUBNET_PREFIX : 0, ':');
            print_groups(gids,
                         !is_used  ? 0
                         : is_ipv4 ? UINT64_C(0xffff) << 32 | sim_device_ipv4(device)
                                   : device->guid,
                         '\n');
        }
        if (SIM_TEXT_FILE(types, name, "%s\n", i % 2 ? "RoCE v2" : "IB/RoCE v1") && !is_used)
            port.walk->result = -EINVAL;
        if (SIM_TEXT_FILE(netdevs, name, "%s\n", netdev) && !(is_used && is_roce))
            port.walk->result = -EINVAL;
    }
}

static void describe_pkeys(struct path_cursor at, const struct device *device)
{
    static const uint16_t opa[PKEY_COUNT] = {
        0x8001, [OPA_LIMITED_PKEY_INDEX] = 0x7fff, [OPA_FULL_PKEY_INDEX] = 0xffff
    };
    for (unsigned i = 0; at.rest && i < (device->node ? PKEY_COUNT : 1); i++) {
        char name[8];
        uint16_t pkey = chip_is_opa(device->chip) ? opa[i]
                        : device->node            ? sim_pkey(at.walk->sim, device->node, i)
                                                  : 0xffff;
        if (SIM_TEXT_FILE(at, FORMAT(name, "%u", i), "0x%04x\n", pkey))
            sim_charge_queries(at.walk->sim, 1);
    }
}

static void describe_link(struct path_cursor at, const struct device *device)
{
    struct link link = sim_device_link(device);
    bool is_up = link.state != PORT_DOWN;
    unsigned tenths_gbps = (unsigned)(10 * link.lanes * sim_speeds[link.speed].sysfs_gbps);
    SIM_TEXT_FILE(at, "state", "%u: %s\n", link.state, link.state == PORT_INIT ? "INIT" : is_up ? "ACTIVE" : "DOWN");
    SIM_TEXT_FILE(at, "phys_state", "%u: %s\n", link.physical_state, is_up ? "LinkUp" : "Polling");
    SIM_TEXT_FILE(at, "lid", "0x%x\n", link.lid);
    SIM_TEXT_FILE(at, "sm_lid", "0x%x\n", link.sm_lid);
    SIM_TEXT_FILE(at, "cap_mask", "0x%08x\n", link.capabilities);
    SIM_TEXT_FILE(at, "rate", "%u%s Gb/sec (%uX %s)\n", tenths_gbps / 10, tenths_gbps % 10 ? ".5" : "", link.lanes,
                  sim_speeds[link.speed].name);
    number_file(at, "sm_sl", 0);
    if (at.walk->length > 0)
        sim_charge_port_query(at.walk->sim, device);
}

static void describe_port(struct path_cursor at, struct device *device, bool with_counters)
{
    if (!at.rest)
        return;
    describe_link(at, device);
    SIM_TEXT_FILE(at, "link_layer", "%s\n",
                  device->node             ? "InfiniBand"
                  : device_is_roce(device) ? "Ethernet"
                                           : "Unknown");
    describe_gids(at, device);
    describe_pkeys(sim_folder(at, "pkeys"), device);
    if (!with_counters || device->is_smi)
        return;
    if (device->node || device->chip->driver == DRIVER_MLX5)
        describe_pma_counters(sim_folder(at, "counters"), device);
    describe_hw_counters(at, device, PORT_COUNTERS);
}

/* mlx5 has the files of NVIDIA's own driver, and the other adapters get their DSCP from rdma_cm. */
enum { ROCE_TOS = 106 };

static void describe_traffic_class(struct path_cursor at, const struct device *device)
{
    if (!device_is_roce(device) || device->chip->driver != DRIVER_MLX5)
        return;
    if (sim_file(sim_folder(at, "tc/1"), "traffic_class") && at.walk->sim->spec.qos != QOS_UNMARKED)
        sim_print(at, "Global tclass=%u\n", ROCE_TOS);
}

static void describe_rdma_cm(struct path_cursor at)
{
    for (size_t i = 0; at.rest && i < at.walk->sim->host.devices.count; i++) {
        const struct device *device = &at.walk->sim->host.devices.items[i];
        if (device->chip->driver != DRIVER_IRDMA || at.walk->sim->spec.qos == QOS_UNMARKED)
            continue;
        struct path_cursor port = sim_folder(sim_folder(at, device->name), "ports/1");
        number_file(port, "default_roce_tos", ROCE_TOS);
        SIM_TEXT_FILE(port, "default_roce_mode", "RoCE v2\n");
    }
}

static void describe_ecn(struct path_cursor at)
{
    for (unsigned side = 0; at.rest && side < 2; side++) {
        struct path_cursor enable = sim_folder(sim_folder(at, side ? "roce_np" : "roce_rp"), "enable");
        for (char name[] = "0"; *name <= '7'; ++*name)
            if (SIM_TEXT_FILE(enable, name, "1\n"))
                sim_charge_queries(at.walk->sim, 1);
    }
}

static void describe_device(struct path_cursor at, struct device *device, bool with_counters)
{
    const struct chip *chip = device->chip;
    char firmware[32];
    SIM_TEXT_FILE(at, "node_type", "%s\n", chip->driver == DRIVER_EFA ? "7: unspecified" : "1: CA");
    if (sim_file(at, "node_guid"))
        print_groups(at, device->guid, '\n');
    SIM_TEXT_FILE(at, "node_desc", LOCAL_HOST_NAME " %s\n", device->name);
    SIM_TEXT_FILE(at, "fw_ver", "%s\n",
                  chip->driver == DRIVER_EFA ? "" : sim_device_firmware(device, firmware, sizeof(firmware)));
    if (chip->psid)
        SIM_TEXT_FILE(at, "board_id", "%s\n", chip->psid);
    if (chip->driver == DRIVER_MLX5 || chip->driver == DRIVER_MLX4)
        SIM_TEXT_FILE(at, "hca_type", "MT%u\n", chip->device_id);
    describe_pci(sim_link(at, "device", "../../../", device->pci), device);
    if (with_counters)
        describe_hw_counters(at, device, DEVICE_COUNTERS);
    describe_traffic_class(at, device);
    struct path_cursor ports = sim_folder(at, "ports");
    for (unsigned port = 1; port <= device->port_count; port++)
        describe_port(sim_numbered_folder(ports, port), device, with_counters);
}

/* RDMA bypasses the network stack, so a netdev's statistics show only a trickle of other traffic. */
static void describe_netdev(struct path_cursor at, const struct netdev *netdev)
{
    if (!at.rest)
        return;
    const struct sim *sim = at.walk->sim;
    struct path_cursor statistics = sim_folder(at, "statistics");
    number_file(at, "mtu", netdev->mtu_bytes);
    number_file(at, "speed", netdev->speed_mbps);
    number_file(statistics, "tx_bytes", (uint64_t)((UPTIME_S + sim->seconds) * 21000 * netdev->share));
    number_file(statistics, "rx_bytes", (uint64_t)((UPTIME_S + sim->seconds) * 34000 * netdev->share));
    const struct device *device = &sim->host.devices.items[netdev->device];
    if (!netdev->is_bond && device_is_roce(device) && device->chip->driver == DRIVER_MLX5)
        describe_ecn(sim_folder(at, "ecn"));
    if (netdev->is_bond) {
        struct path_cursor bonding = sim_folder(at, "bonding");
        SIM_TEXT_FILE(bonding, "slaves", "%s %s\n", netdev[-2].name, netdev[-1].name);
        SIM_TEXT_FILE(bonding, "mode", "802.3ad 4\n");
    }
}

void sim_sysfs_describe(struct path_cursor sys, bool with_counters)
{
    struct host *host = &sys.walk->sim->host;
    struct path_cursor classes = sim_folder(sys, "class");
    struct path_cursor devices = sim_folder(classes, "infiniband"), net = sim_folder(classes, "net");
    describe_rdma_cm(sim_folder(sys, "kernel/config/rdma_cm"));
    for (size_t i = 0; devices.rest && i < host->devices.count; i++) {
        struct device *device = &host->devices.items[i];
        struct path_cursor at = sim_link(devices, device->name, "../../devices/infiniband/", device->name);
        if (at.rest)
            describe_device(at, device, with_counters);
    }
    for (size_t i = 0; net.rest && i < host->netdevs.count; i++) {
        const struct netdev *netdev = &host->netdevs.items[i], *bond = netdev_bond(netdev);
        struct path_cursor at = sim_link(net, netdev->name, "../../devices/net/", netdev->name);
        describe_netdev(at, netdev);
        if (netdev->is_bond_member)
            describe_netdev(sim_link(at, "master", "../", bond->name), bond);
    }
}
