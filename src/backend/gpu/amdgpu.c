#include "backend/gpu/amdgpu.h"

#include "backend/io/sysfs_read.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static uint64_t little_endian(const uint8_t *bytes, size_t size)
{
    uint64_t number = 0;

    while (size--)
        number = number << 8 | bytes[size];
    return number;
}

/* The layouts are those of struct gpu_metrics_v1_N in Linux's kgd_pp_interface.h. All ones is unknown. */
void gpu_metrics_decode(const uint8_t *bytes, size_t size, struct gpu_reading *reading)
{
    enum { HEADER_BYTES = 4, BUSY_AT = 12, SLOTS = 8, ARRAY_BYTES = SLOTS * 8, FIRST_WITH_STATUS = 7 };
    /* Where the kilobytes read start, by minor version. Those written follow, and then each link's status. */
    static const size_t reads_at[] = { [4] = 104, [5] = 176, [6] = 128, [7] = 136, [8] = 136 };

    if (size < HEADER_BYTES || bytes[2] != 1 || bytes[3] >= ARRAY_LEN(reads_at) || !reads_at[bytes[3]])
        return;
    size_t read_at = reads_at[bytes[3]], written_at = read_at + ARRAY_BYTES, status_at = written_at + ARRAY_BYTES;
    bool has_status = bytes[3] >= FIRST_WITH_STATUS;
    if (MIN(size, little_endian(bytes, 2)) < status_at + (has_status ? SLOTS * sizeof(uint16_t) : 0))
        return;
    uint64_t busy = little_endian(bytes + BUSY_AT, 2);
    reading->busy_percent = busy <= 100 ? busy : GPU_UNKNOWN;
    reading->link_count = 0;
    for (size_t slot = 0; slot < SLOTS; slot++) {
        struct gpu_link_reading link = gpu_link_unread((unsigned)slot);
        uint64_t status = has_status ? little_endian(bytes + status_at + 2 * slot, 2) : GPU_UNKNOWN;
        link.rx_bytes = gpu_scaled(little_endian(bytes + read_at + 8 * slot, 8), 1024);
        link.tx_bytes = gpu_scaled(little_endian(bytes + written_at + 8 * slot, 8), 1024);
        link.state = status <= 1 ? status : GPU_UNKNOWN;
        bool has_traffic = link.rx_bytes != GPU_UNKNOWN || link.tx_bytes != GPU_UNKNOWN;
        /* A slot that leads nowhere has no status, and has counted nothing. */
        bool is_unused = has_status && link.state == GPU_UNKNOWN && !link.rx_bytes && !link.tx_bytes;
        if ((has_traffic || link.state != GPU_UNKNOWN) && !is_unused)
            reading->links[reading->link_count++] = link;
    }
}

/* Lines are a name and a number. */
static uint64_t property(const char *text, const char *name)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (text_starts(line, name))
            return strtoull(line + strlen(name), NULL, 10);
    }
    return GPU_UNKNOWN;
}

/* KFD names a GPU by an id of its own. A partitioned GPU has several, which differ in the function's number. */
static bool node_is_at(const char *properties, const char *address)
{
    uint64_t domain = property(properties, "domain "), location = property(properties, "location_id ");
    char slot[32];

    return location <= UINT16_MAX &&
           text_starts(address, FORMAT(slot, "%04x:%02x:%02x.", domain == GPU_UNKNOWN ? 0 : (unsigned)domain,
                                       (unsigned)location >> 8, (unsigned)location >> 3 & 0x1f));
}

/* A process has a file for every GPU that it can see, and memory only on those that it uses. */
static void add_processes_of(const struct backend *backend, uint64_t gpu_id, struct gpu_reading *reading)
{
    uint64_t pid, bytes;
    name_list pids;

    file_names(backend->io, &pids, "%s/class/kfd/kfd/proc", backend->sysfs);
    LIST_EACH (name, pids)
        if (reading->process_count < GPU_MAX_PROCESSES && text_to_number(*name, &pid) && pid <= UINT32_MAX &&
            !file_number(backend->io, &bytes, "%s/class/kfd/kfd/proc/%s/vram_%llu", backend->sysfs, *name,
                         (unsigned long long)gpu_id) &&
            bytes)
            reading->pids[reading->process_count++] = (uint32_t)pid;
    name_list_free(&pids);
}

static void read_processes(const struct backend *backend, const char *address, struct gpu_reading *reading)
{
    char folder[PATH_SIZE], properties[4096];
    name_list nodes;
    uint64_t gpu_id;

    file_names(backend->io, &nodes, "%s", FORMAT(folder, "%s/class/kfd/kfd/topology/nodes", backend->sysfs));
    LIST_EACH (node, nodes)
        if (file_text(backend->io, properties, sizeof(properties), "%s/%s/properties", folder, *node) > 0 &&
            node_is_at(properties, address) && !file_number(backend->io, &gpu_id, "%s/%s/gpu_id", folder, *node) &&
            gpu_id)
            add_processes_of(backend, gpu_id, reading);
    name_list_free(&nodes);
}

void amdgpu_read(const struct backend *backend, const char *address, struct gpu_reading *reading)
{
    struct io *io = backend->io;
    char folder[PATH_SIZE], path[PATH_SIZE], text[64];
    uint8_t metrics[4096];
    uint64_t busy;

    *reading = (struct gpu_reading){ .busy_percent = GPU_UNKNOWN, .errors = GPU_UNKNOWN };
    FORMAT(folder, "%s/bus/pci/devices/%s", backend->sysfs, address);
    ssize_t size = io->file_read(io, FORMAT(path, "%s/gpu_metrics", folder), 0, (char *)metrics, sizeof(metrics));
    reading->read_ns = io_now(io);
    gpu_metrics_decode(metrics, (size_t)MAX(size, 0), reading);
    if (reading->busy_percent == GPU_UNKNOWN && !file_number(io, &busy, "%s/gpu_busy_percent", folder))
        reading->busy_percent = busy;
    if (!reading->link_count && file_name(io, "%s/xgmi_device_id", folder))
        FORMAT(reading->problem, "its XGMI traffic is not in a version of gpu_metrics that rdmatop reads (1.4 to 1.8)");
    /* The file xgmi_error is left alone, since reading it clears it. */
    file_text(io, text, sizeof(text), "%s/ras/xgmi_wafl_err_count", folder);
    uint64_t uncorrected = property(text, "ue: "), corrected = property(text, "ce: ");
    if (uncorrected != GPU_UNKNOWN && corrected != GPU_UNKNOWN)
        reading->errors = uncorrected + corrected;
    read_processes(backend, address, reading);
}
