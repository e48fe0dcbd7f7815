/* Eight GPUs, each behind a PCIe switch with one adapter: their sysfs and procfs files, and what NVML would say. */
#include "sim/host/file_tree.h"

#include <stdlib.h>
#include <string.h>

enum { NVLINKS = 18, CONFIG_BYTES = 4096, UNPRIVILEGED_CONFIG_BYTES = 64 };
/* Which rail has which fault in the scenario `gpus`. See also IDLE_RAIL. */
enum { REDIRECTED_RAIL = 2, NOISY_NVLINK_RAIL = 3, NARROW_RAIL = 5 };

enum part { ROOT_PORT, UPSTREAM_PORT, ADAPTER_PORT, ADAPTER_FUNCTION, GPU_PORT, GPU_FUNCTION, PART_COUNT };

/* Buses are counted from the adapter's. */
static const struct {
    int bus, slot, parent;
    unsigned vendor, device, class;
} parts[PART_COUNT] = {
    [ROOT_PORT] = { -3, 1, -1, 0x8086, 0x352a, 0x060400 },
    [UPSTREAM_PORT] = { -2, 0, ROOT_PORT, 0x1000, 0xc030, 0x060400 },
    [ADAPTER_PORT] = { -1, 0, UPSTREAM_PORT, 0x1000, 0xc030, 0x060400 },
    [ADAPTER_FUNCTION] = { 0, 0, ADAPTER_PORT, 0x15b3, 0x1021, 0x020700 },
    [GPU_PORT] = { -1, 1, UPSTREAM_PORT, 0x1000, 0xc030, 0x060400 },
    [GPU_FUNCTION] = { 1, 0, GPU_PORT, 0x10de, 0x2330, 0x030200 },
};

static unsigned gpu_count(const struct sim *sim)
{
    return sim->spec.scenario == NDR ? sim->host.adapter_count : 0;
}

static bool has_fault(const struct sim *sim, unsigned rail, unsigned faulty_rail)
{
    return sim->spec.has_gpu_faults && rail == faulty_rail;
}

static const char *address_of(char out[16], const struct sim *sim, unsigned rail, enum part part)
{
    long bus = strtol(sim->host.devices.items[rail].pci + strlen("0000:"), NULL, 16);
    return format_into(out, 16, "0000:%02lx:%02x.0", bus + parts[part].bus, parts[part].slot);
}

/* Below /sys/devices. */
static const char *path_of(char out[96], const struct sim *sim, unsigned rail, enum part part)
{
    char address[16], rest[96] = "";

    for (int at = (int)part; at >= 0; at = parts[at].parent) {
        format_into(out, 96, "/%s%s", address_of(address, sim, rail, (enum part)at), rest);
        FORMAT(rest, "%s", out);
    }
    return format_into(out, 96, "pci%.7s%s", address, rest);
}

/* PCI Express at 0x40, and in the extended space AER and then ACS. */
static void write_config(struct walk *walk, unsigned rail, enum part part)
{
    static const uint8_t express[] = { 0x10, 0, 2, 0, 0, 0, 0, 0, 0x3f, 0x59 }, aer[] = { 1, 0, 0x82, 0x14 };
    bool redirects = part == ROOT_PORT || (part == ADAPTER_PORT && has_fault(walk->sim, rail, REDIRECTED_RAIL));
    const uint8_t acs[] = { 0x0d, 0, 1, 0, 0x5f, 0, redirects ? 0x1d : 0, 0 };

    memset(walk->text, 0, CONFIG_BYTES);
    walk->text[0x34] = 0x40;
    memcpy(walk->text + 0x40, express, sizeof(express));
    memcpy(walk->text + 0x100, aer, sizeof(aer));
    memcpy(walk->text + 0x148, acs, sizeof(acs));
    walk->length = walk->sim->spec.plain_user ? UNPRIVILEGED_CONFIG_BYTES : CONFIG_BYTES;
}

static void describe_function(struct path_cursor at, unsigned rail, enum part part)
{
    if (!at.rest)
        return;
    const struct sim *sim = at.walk->sim;
    const struct device *adapter = &sim->host.devices.items[rail];
    bool is_narrow = part >= GPU_PORT && has_fault(sim, rail, NARROW_RAIL);
    unsigned corrected = is_narrow && part == GPU_PORT ? 1840 + (unsigned)(sim->seconds / 2) : 0;

    sim_link(at, "driver", "../../../bus/pci/drivers/",
             part == GPU_FUNCTION       ? "nvidia"
             : part == ADAPTER_FUNCTION ? "mlx5_core"
                                        : "pcieport");
    if (part == ADAPTER_FUNCTION)
        sim_folder(sim_folder(at, "infiniband"), adapter->name);
    SIM_TEXT_FILE(at, "vendor", "0x%04x\n", parts[part].vendor);
    SIM_TEXT_FILE(at, "device", "0x%04x\n", parts[part].device);
    SIM_TEXT_FILE(at, "class", "0x%06x\n", parts[part].class);
    SIM_TEXT_FILE(at, "numa_node", "%d\n", adapter->pci[5] >= '8');
    SIM_TEXT_FILE(at, "max_link_speed", "32.0 GT/s PCIe\n");
    SIM_TEXT_FILE(at, "max_link_width", "16\n");
    SIM_TEXT_FILE(at, "current_link_speed", "32.0 GT/s PCIe\n");
    SIM_TEXT_FILE(at, "current_link_width", "%d\n", is_narrow ? 8 : 16);
    SIM_TEXT_FILE(at, "aer_dev_correctable", "RxErr 0\nBadTLP %u\nTOTAL_ERR_COR %u\n", corrected, corrected);
    SIM_TEXT_FILE(at, "aer_dev_nonfatal", "Undefined 0\nTOTAL_ERR_NONFATAL 0\n");
    SIM_TEXT_FILE(at, "aer_dev_fatal", "Undefined 0\nTOTAL_ERR_FATAL 0\n");
    if (sim_file(at, "config"))
        write_config(at.walk, rail, part);
}

void sim_gpus_describe_sysfs(struct path_cursor sys)
{
    const struct sim *sim = sys.walk->sim;
    char address[16], path[96];

    if (!gpu_count(sim))
        return;
    struct path_cursor bus = sim_folder(sys, "bus/pci/devices");
    /* The simulated tree has no "..", so the way back that a link's target takes is a folder of its own. */
    struct path_cursor devices = is_being_listed(bus) ? (struct path_cursor){ 0 } : sim_folder(bus, "../../../devices");
    for (unsigned rail = 0; bus.rest && rail < gpu_count(sim); rail++) {
        for (enum part part = 0; part < PART_COUNT; part++) {
            path_of(path, sim, rail, part);
            describe_function(devices.rest
                                  ? sim_folder(devices, path)
                                  : sim_link(bus, address_of(address, sim, rail, part), "../../../devices/", path),
                              rail, part);
        }
    }
    sim_folder(sys, "module/nvidia_peermem");
}

void sim_gpus_describe_procfs(struct path_cursor proc)
{
    const struct sim *sim = proc.walk->sim;
    char address[16];

    if (!gpu_count(sim))
        return;
    struct path_cursor driver = sim_folder(proc, "driver/nvidia"), gpus = sim_folder(driver, "gpus");
    SIM_TEXT_FILE(driver, "version", "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.133.20\n");
    for (unsigned rail = 0; gpus.rest && rail < gpu_count(sim); rail++)
        sim_folder(gpus, address_of(address, sim, rail, GPU_FUNCTION));
}

/* A rank moves several times as much over NVLink as over its rail. */
static void read_gpu(struct sim *sim, unsigned rail, struct gpu_reading *reading)
{
    struct port_totals totals = sim_device_totals(sim, &sim->host.devices.items[rail]);
    bool is_noisy = has_fault(sim, rail, NOISY_NVLINK_RAIL);
    uint32_t pid = sim_gpu_pid(sim, rail);

    *reading = (struct gpu_reading){ .read_ns = sim->start_ns + sim->running_ns,
                                     .busy_percent = pid ? 91 + sim_hash(sim, rail, (uint64_t)sim->seconds) % 9 : 0,
                                     .errors = GPU_UNKNOWN,
                                     .link_count = NVLINKS,
                                     .process_count = pid != 0,
                                     .pids = { pid } };
    for (unsigned number = 0; number < NVLINKS; number++) {
        uint64_t errors = is_noisy && number == 7 ? 212 + (uint64_t)sim->seconds : 0;
        reading->links[number] = (struct gpu_link_reading){ .number = number,
                                                            .state = 1,
                                                            .rate_bps = UINT64_C(212496000000),
                                                            .tx_bytes = totals.sent_bytes / 3,
                                                            .rx_bytes = totals.received_bytes / 3,
                                                            .errors = errors,
                                                            .replays = errors,
                                                            .peer = "NVSwitch" };
    }
}

int sim_nvml_query(struct io *io, const struct nvml_request *request, struct gpu_reading *readings)
{
    struct sim *sim = sim_enter(io);
    char address[16];

    for (size_t i = 0; i < request->count; i++) {
        readings[i] = (struct gpu_reading){ .problem = "NVML cannot read it: Not Found" };
        for (unsigned rail = 0; rail < gpu_count(sim); rail++)
            if (strcmp(request->addresses[i], address_of(address, sim, rail, GPU_FUNCTION)) == 0)
                read_gpu(sim, rail, &readings[i]);
    }
    sim_leave(sim);
    return 0;
}
