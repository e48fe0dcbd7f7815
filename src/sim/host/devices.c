/* Each scenario's devices, and what a port query says of them. */
#include "sim/state.h"

#include <errno.h>
#include <string.h>

enum {
    VF_SCENARIO_ADAPTERS = 4,
    VF_SCENARIO_DEVICES = 300,
    EFA_DEVICES = 4,
    PLANES = 4,
    JUMBO_MTU = 9000,
    IPOIB_MTU = 2044
};
enum { CAP_SM_DISABLED = 0x400, ROCE_CAPABILITIES = 0x04010000, ROCE_HEADER_BYTES = 96, MLX5_PORT_COMMANDS = 5 };

/* The pointer holds until the next device is added. */
static struct device *add_device(struct sim *sim, const struct chip *chip, const char *prefix, unsigned number)
{
    static const uint8_t buses[MAX_RAILS] = { 0x18, 0x40, 0x4f, 0x5e, 0x9a, 0xc0, 0xce, 0xdc };
    struct device *device = LIST_PUSH(sim->host.devices);
    device->position = (unsigned)sim->host.devices.count - 1;
    device->chip = chip;
    device->guid = UINT64_C(0xb83fd20300a41000) + device->position * 0x10;
    device->port_count = 1;
    device->mtu_bytes = 4096;
    device->parent = device->netdev = NO_DEVICE;
    FORMAT(device->name, "%s%u", prefix, number);
    FORMAT(device->pci, "0000:%02x:00.0", buses[device->position % MAX_RAILS]);
    return device;
}

static struct netdev *add_netdev(struct sim *sim, struct device *device, unsigned mtu_bytes)
{
    if (device->netdev == NO_DEVICE)
        device->netdev = (int)sim->host.netdevs.count;
    while (device->mtu_bytes > mtu_bytes - ROCE_HEADER_BYTES)
        device->mtu_bytes /= 2;
    struct netdev *netdev = LIST_PUSH(sim->host.netdevs);
    *netdev = (struct netdev){ .device = device->position, .mtu_bytes = mtu_bytes, .share = 1 };
    netdev->speed_mbps = (unsigned)(4000 * sim_speeds[device->chip->speed].data_gbps);
    FORMAT(netdev->name, "eth%zu", sim->host.netdevs.count - 1);
    return netdev;
}

static void set_traffic(const struct sim *sim, struct device *device, double peak_gbps, bool has_faults)
{
    device->peak_bytes_per_s = peak_gbps * 1e9 / 8;
    if (has_faults && !sim->spec.calm)
        device->faults = (struct schedule){ .first_s = 11.0 * device->position,
                                            .on_s = 24 - 2.0 * device->position,
                                            .period_s = 56 };
}

static void add_fabric_adapters(struct sim *sim)
{
    for (unsigned rail = 0; rail < sim->spec.rails; rail++) {
        struct node *node = sim->fabric.local[rail];
        struct device *device = add_device(sim, node->chip, "", rail);
        FORMAT(device->name, "%s", node->name + sizeof(LOCAL_HOST_NAME));
        device->node = node;
        device->guid = node->guid;
        device->mtu_bytes = port_mtu_bytes(&node->ports[1]);
        struct netdev *ipoib = LIST_PUSH(sim->host.netdevs);
        *ipoib = (struct netdev){ .device = device->position, .mtu_bytes = IPOIB_MTU, .share = 1 };
        ipoib->speed_mbps = (unsigned)(4000 * sim_speeds[device->chip->speed].data_gbps);
        FORMAT(ipoib->name, "ib%u", rail);
    }
}

static void add_smi_device(struct sim *sim)
{
    struct device *smi = add_device(sim, &sim_connectx8, "smi", 1);
    const struct device *parent = &sim->host.devices.items[0];
    smi->is_smi = true;
    smi->parent = 0;
    smi->port_count = PLANES;
    smi->node = parent->node;
    smi->guid = parent->guid;
    FORMAT(smi->pci, "%s", parent->pci);
}

/* As in the kernel, the device reports the bond's first member as its netdev, and its GIDs report the bond. */
static void add_bond(struct sim *sim, struct device *device)
{
    for (int member = 0; member < 2; member++) {
        struct netdev *netdev = add_netdev(sim, device, JUMBO_MTU);
        netdev->is_bond_member = true;
        netdev->share = 0.5;
    }
    struct netdev *bond = add_netdev(sim, device, JUMBO_MTU);
    FORMAT(bond->name, "bond0");
    bond->is_bond = true;
    bond->speed_mbps *= 2;
}

static void add_roce_adapters(struct sim *sim)
{
    static const struct {
        const struct chip *chip;
        const char *prefix;
        unsigned number, mtu_bytes; /* no MTU: a bond */
        double peak_gbps;
    } adapters[] = {
        { &sim_connectx6_dx, "mlx5_", 0, JUMBO_MTU, 184 }, { &sim_connectx6_dx, "mlx5_", 1, 1500, 120 },
        { &sim_thor, "bnxt_re", 0, JUMBO_MTU, 160 },       { &sim_e810, "irdma", 0, JUMBO_MTU, 82 },
        { &sim_connectx6_dx, "mlx5_bond_", 0, 0, 372 },
    };
    for (size_t i = 0; i < ARRAY_LEN(adapters); i++) {
        struct device *device = add_device(sim, adapters[i].chip, adapters[i].prefix, adapters[i].number);
        device->is_unplugged = sim_cable_fault(sim, device) == CABLE_PULLED;
        if (!device->is_unplugged)
            set_traffic(sim, device, adapters[i].peak_gbps, true);
        if (adapters[i].mtu_bytes)
            add_netdev(sim, device, adapters[i].mtu_bytes);
        else
            add_bond(sim, device);
    }
}

static void add_functions(struct sim *sim)
{
    enum { PER_PARENT = VF_SCENARIO_DEVICES / VF_SCENARIO_ADAPTERS - 1 };
    for (unsigned i = 0; i < VF_SCENARIO_DEVICES; i++) {
        bool is_virtual = i >= VF_SCENARIO_ADAPTERS;
        struct device *device = add_device(sim, is_virtual ? &sim_connectx_vf : &sim_connectx6_dx, "mlx5_", i);
        add_netdev(sim, device, JUMBO_MTU);
        set_traffic(sim, device, !is_virtual ? 90 : i % 3 ? 0 : 1 + i % 5, i == 0);
        if (is_virtual) {
            unsigned function = 2 + (i - VF_SCENARIO_ADAPTERS) % PER_PARENT;
            device->parent = (int)((i - VF_SCENARIO_ADAPTERS) / PER_PARENT);
            FORMAT(device->pci, "%.8s%02x.%u", sim->host.devices.items[device->parent].pci, function / 8, function % 8);
        }
    }
}

void sim_host_build(struct sim *sim)
{
    enum scenario scenario = sim->spec.scenario;
    add_fabric_adapters(sim);
    if (scenario == XDR && !sim->spec.smi_absent)
        add_smi_device(sim);
    if (scenario == ROCE)
        add_roce_adapters(sim);
    if (scenario == VFS)
        add_functions(sim);
    for (unsigned i = 0; scenario == EFA && i < EFA_DEVICES; i++)
        set_traffic(sim, add_device(sim, &sim_efa, "efa_", i), 92, i == 1);

    LIST_EACH (device, sim->host.devices)
        sim->host.adapter_count += device->parent == NO_DEVICE;
    LIST_EACH (device, sim->host.devices)
        sim_workload_create(sim, device);
}

struct device *sim_device_named(const struct sim *sim, const char *name)
{
    for (size_t i = 0; i < sim->host.devices.count; i++)
        if (strcmp(sim->host.devices.items[i].name, name) == 0)
            return &sim->host.devices.items[i];
    return NULL;
}

bool sim_device_has_qp0(const struct device *device)
{
    return device->is_smi || (device->node && device->chip != &sim_connectx8);
}

struct link sim_device_link(const struct device *device)
{
    struct link link = { PORT_ACTIVE, PHYSICAL_LINK_UP, .lanes = 4, .speed = device->chip->speed };
    link.capabilities = device_is_roce(device) ? ROCE_CAPABILITIES : 0;
    if (device->is_unplugged) {
        link.state = PORT_DOWN;
        link.physical_state = PHYSICAL_POLLING;
    }
    if (!device->node)
        return link;

    const struct port *port = &device->node->ports[1];
    link.lid = device->node->lid;
    link.sm_lid = sim_master_lid(device->node->subnet);
    link.capabilities = sim_capability_mask(device->node) | (sim_device_has_qp0(device) ? 0 : CAP_SM_DISABLED);
    link.lanes = device->is_smi ? 1 : port->lanes;
    link.speed = port->up ? port->speed : SPEED_SDR;
    if (!port->up) {
        link.state = PORT_DOWN;
        link.physical_state = PHYSICAL_POLLING;
    } else if (!device->node->subnet->manager_count) {
        link.state = PORT_INIT;
    }
    return link;
}

const char *sim_device_firmware(const struct device *device, char *text, size_t size)
{
    const unsigned *version = device->chip->firmware;
    return format_into(text, size, "%u.%u.%u", version[0], version[1], version[2]);
}

/* 10.x.y.17, with a network for each device. */
uint32_t sim_device_ipv4(const struct device *device)
{
    return 10 << 24 | (0x2800 + device->position) << 8 | 17;
}

void sim_charge_queries(struct sim *sim, unsigned count)
{
    sim->statistics.driver_queries += count;
    sim->statistics.firmware_commands += count;
}

void sim_charge_port_query(struct sim *sim, const struct device *device)
{
    sim_charge_queries(sim, 1);
    if (device->node && device->chip->driver == DRIVER_MLX5)
        sim->statistics.firmware_commands += MLX5_PORT_COMMANDS - 1;
}

int sim_verbs_query(struct io *io, const char *device, struct verbs_limits *limits)
{
    struct sim *sim = sim_enter(io);
    const struct device *found = sim_device_named(sim, device);
    bool opens = found && !found->is_smi;
    sim->statistics.verbs_queries++;
    if (opens)
        *limits = (struct verbs_limits){
            .max_qp = found->limits[KIND_QP],
            .max_cq = found->limits[KIND_CQ],
            .max_mr = found->limits[KIND_MR],
            .max_pd = found->limits[KIND_PD],
            .max_srq = found->limits[KIND_SRQ],
            .port_mtu_bytes[1] = found->mtu_bytes,
        };
    sim_leave(sim);
    return opens ? 0 : -ENODEV;
}
