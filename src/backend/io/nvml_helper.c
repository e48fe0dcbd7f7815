/* The helper process: it loads NVML, reads each GPU once, and ends. */
#include "backend/io/nvml_helper.h"

#include "backend/io/nvml_abi.h"
#include "base/clock.h"
#include "base/subprocess.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static struct {
    int (*init)(void);
    int (*shutdown)(void);
    const char *(*error_string)(int result);
    int (*handle)(const char *address, void **gpu);
    int (*field_values)(void *gpu, int count, struct nvml_field_value *values);
    /* Older drivers lack some of the rest. */
    int (*utilization)(void *gpu, struct nvml_utilization *rates);
    int (*processes)(void *gpu, unsigned *count, void *entries);
    int (*link_state)(void *gpu, unsigned link, unsigned *is_active);
    int (*remote_type)(void *gpu, unsigned link, unsigned *type);
    int (*remote_pci)(void *gpu, unsigned link, struct nvml_pci_info *pci);
} nvml;

static bool find_symbol(void *library, const char *name, void *function)
{
    void *symbol = dlsym(library, name);

    memcpy(function, &symbol, sizeof(symbol));
    return symbol;
}

static bool start_nvml(char *problem, size_t size)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);

    if (!library || !find_symbol(library, "nvmlInit_v2", &nvml.init) ||
        !find_symbol(library, "nvmlShutdown", &nvml.shutdown) ||
        !find_symbol(library, "nvmlErrorString", &nvml.error_string) ||
        !find_symbol(library, "nvmlDeviceGetHandleByPciBusId_v2", &nvml.handle) ||
        !find_symbol(library, "nvmlDeviceGetFieldValues", &nvml.field_values)) {
        format_into(problem, size, "NVML cannot be loaded: %s", dlerror());
        return false;
    }
    find_symbol(library, "nvmlDeviceGetUtilizationRates", &nvml.utilization);
    if (!find_symbol(library, "nvmlDeviceGetComputeRunningProcesses_v3", &nvml.processes))
        find_symbol(library, "nvmlDeviceGetComputeRunningProcesses_v2", &nvml.processes);
    find_symbol(library, "nvmlDeviceGetNvLinkState", &nvml.link_state);
    find_symbol(library, "nvmlDeviceGetNvLinkRemoteDeviceType", &nvml.remote_type);
    find_symbol(library, "nvmlDeviceGetNvLinkRemotePciInfo_v2", &nvml.remote_pci);
    int result = nvml.init();
    if (result)
        format_into(problem, size, "NVML did not start: %s", nvml.error_string(result));
    return !result;
}

static uint64_t number_of(const struct nvml_field_value *field)
{
    if (field->nvml_return != NVML_SUCCESS)
        return GPU_UNKNOWN;
    switch (field->value_type) {
    case NVML_VALUE_TYPE_DOUBLE:
        return field->value.real >= 0 && field->value.real < 0x1p63 ? (uint64_t)field->value.real : GPU_UNKNOWN;
    case NVML_VALUE_TYPE_UNSIGNED_INT:
        return field->value.u32;
    case NVML_VALUE_TYPE_UNSIGNED_LONG:
        return field->value.word;
    case NVML_VALUE_TYPE_UNSIGNED_LONG_LONG:
        return field->value.u64;
    case NVML_VALUE_TYPE_SIGNED_LONG_LONG:
        return field->value.i64 < 0 ? GPU_UNKNOWN : (uint64_t)field->value.i64;
    case NVML_VALUE_TYPE_SIGNED_INT:
        return field->value.i32 < 0 ? GPU_UNKNOWN : (uint64_t)field->value.i32;
    case NVML_VALUE_TYPE_UNSIGNED_SHORT:
        return field->value.u16;
    default:
        return GPU_UNKNOWN;
    }
}

enum { MAX_FIELDS = 16 };

static void read_fields(void *gpu, unsigned link, const uint32_t *ids, size_t count, uint64_t *numbers)
{
    struct nvml_field_value fields[MAX_FIELDS];

    for (size_t i = 0; i < count; i++)
        fields[i] =
            (struct nvml_field_value){ .field_id = ids[i], .scope_id = link, .nvml_return = NVML_ERROR_NOT_SUPPORTED };
    int result = nvml.field_values(gpu, (int)count, fields);
    for (size_t i = 0; i < count; i++)
        numbers[i] = result ? GPU_UNKNOWN : number_of(&fields[i]);
}

static uint64_t either(uint64_t first, uint64_t second)
{
    return first != GPU_UNKNOWN ? first : second;
}

static uint64_t sum_of_known(uint64_t a, uint64_t b)
{
    return a == GPU_UNKNOWN || b == GPU_UNKNOWN ? either(a, b) : a + b;
}

static void read_peer(void *gpu, unsigned number, struct gpu_link_reading *link)
{
    struct nvml_pci_info pci = { 0 };
    unsigned type;

    if (nvml.remote_type && !nvml.remote_type(gpu, number, &type) && type == NVML_NVLINK_DEVICE_TYPE_SWITCH)
        FORMAT(link->peer, "NVSwitch");
    /* A peer that is hidden from this host has an empty address, or one of all F. */
    else if (nvml.remote_pci && !nvml.remote_pci(gpu, number, &pci) && *pci.bus_id && pci.device < 32)
        FORMAT(link->peer, "%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device);
}

static struct gpu_link_reading read_link(void *gpu, unsigned number, uint64_t common_mbps)
{
    enum { STATE, MBPS, TX_KIB, RX_KIB, REPLAYS, RECOVERIES, CRC, TX, RX, RX_ERRORS, SYMBOL, RECOVERED, FAILED, COUNT };
    static const uint32_t ids[COUNT] = {
        [STATE] = NVML_FI_DEV_NVLINK_GET_STATE,
        [MBPS] = NVML_FI_DEV_NVLINK_GET_SPEED,
        [TX_KIB] = NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX,
        [RX_KIB] = NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX,
        [REPLAYS] = NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY,
        [RECOVERIES] = NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY,
        [CRC] = NVML_FI_DEV_NVLINK_ERROR_DL_CRC,
        /* NVLink 5 has these instead. */
        [TX] = NVML_FI_DEV_NVLINK_COUNT_XMIT_BYTES,
        [RX] = NVML_FI_DEV_NVLINK_COUNT_RCV_BYTES,
        [RX_ERRORS] = NVML_FI_DEV_NVLINK_COUNT_RCV_ERRORS,
        [SYMBOL] = NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS,
        [RECOVERED] = NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_SUCCESSFUL_EVENTS,
        [FAILED] = NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS,
    };
    struct gpu_link_reading link = gpu_link_unread(number);
    uint64_t got[COUNT];
    unsigned is_active;

    read_fields(gpu, number, ids, COUNT, got);
    link.state = got[STATE];
    if (link.state == GPU_UNKNOWN && nvml.link_state && !nvml.link_state(gpu, number, &is_active))
        link.state = is_active;
    /* NVML's "MBps" are megabytes. */
    link.rate_bps = link.state ? gpu_scaled(either(got[MBPS], common_mbps), 8000000) : GPU_UNKNOWN;
    link.tx_bytes = either(gpu_scaled(got[TX_KIB], 1024), got[TX]);
    link.rx_bytes = either(gpu_scaled(got[RX_KIB], 1024), got[RX]);
    link.errors = either(got[CRC], sum_of_known(got[RX_ERRORS], got[SYMBOL]));
    link.replays = got[REPLAYS];
    link.recoveries = either(got[RECOVERIES], sum_of_known(got[RECOVERED], got[FAILED]));
    if (link.state)
        read_peer(gpu, number, &link);
    return link;
}

/* Early R535 drivers write entries of 32 bytes. The size shows in how far the driver has overwritten a filler. */
static void read_processes(void *gpu, struct gpu_reading *reading)
{
    enum { USUAL_BYTES = sizeof(struct nvml_process_info), LONG_BYTES = 32, FILLER = 0xa5 };
    _Alignas(uint64_t) uint8_t entries[(GPU_MAX_PROCESSES + 1) * LONG_BYTES];
    unsigned count = GPU_MAX_PROCESSES;
    size_t stride = USUAL_BYTES;

    memset(entries, FILLER, sizeof(entries));
    int result = nvml.processes ? nvml.processes(gpu, &count, entries) : NVML_ERROR_NOT_SUPPORTED;
    if (result || count > GPU_MAX_PROCESSES) {
        FORMAT(reading->problem, "NVML does not list its processes: %s", nvml.error_string(result));
        return;
    }
    for (size_t at = (size_t)count * USUAL_BYTES; at < (size_t)count * LONG_BYTES; at++)
        stride = entries[at] != FILLER ? LONG_BYTES : stride;
    /* A driver that clears the whole array has overwritten the filler too. Then the second pid tells. */
    uint32_t second[2];
    memcpy(&second[0], entries + USUAL_BYTES, sizeof(*second));
    memcpy(&second[1], entries + LONG_BYTES, sizeof(*second));
    if (entries[(size_t)GPU_MAX_PROCESSES * USUAL_BYTES - 1] != FILLER)
        stride = second[0] || !second[1] ? USUAL_BYTES : LONG_BYTES;
    for (reading->process_count = 0; reading->process_count < count; reading->process_count++)
        memcpy(&reading->pids[reading->process_count], entries + reading->process_count * stride, sizeof(uint32_t));
}

static void read_gpu(const char *address, struct gpu_reading *reading)
{
    static const uint32_t ids[] = { NVML_FI_DEV_NVLINK_LINK_COUNT, NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON };
    struct nvml_utilization rates;
    uint64_t common[ARRAY_LEN(ids)];
    void *gpu;
    int result = nvml.handle(address, &gpu);

    if (!result && nvml.utilization && (result = nvml.utilization(gpu, &rates)) != NVML_ERROR_GPU_IS_LOST) {
        /* A GPU that is split by MIG has no load. */
        reading->busy_percent = result ? GPU_UNKNOWN : rates.gpu;
        result = NVML_SUCCESS;
    }
    if (result) {
        FORMAT(reading->problem, "NVML cannot read it: %s", nvml.error_string(result));
        return;
    }
    read_fields(gpu, 0, ids, ARRAY_LEN(ids), common);
    reading->link_count = (uint32_t)MIN(either(common[0], 0), GPU_MAX_LINKS);
    reading->read_ns = clock_read_ns(CLOCK_MONOTONIC);
    for (unsigned link = 0; link < reading->link_count; link++)
        reading->links[link] = read_link(gpu, link, common[1]);
    read_processes(gpu, reading);
}

_Noreturn void nvml_helper_main(char *const *addresses)
{
    char problem[sizeof(((struct gpu_reading *)0)->problem)] = "";
    sigset_t none;

    prctl(PR_SET_NAME, NVML_HELPER_NAME);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    close_descriptors_from(STDERR_FILENO + 1);
    /* NVML prints some of its complaints, and may start nvidia-modprobe. Neither must get the pipe. */
    int out_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    bool has_started = start_nvml(problem, sizeof(problem));
    for (; *addresses; addresses++) {
        struct gpu_reading reading = { .busy_percent = GPU_UNKNOWN, .errors = GPU_UNKNOWN };
        FORMAT(reading.problem, "%s", problem);
        if (has_started)
            read_gpu(*addresses, &reading);
        if (write(out_fd, &reading, sizeof(reading)) != sizeof(reading))
            break;
    }
    if (has_started)
        nvml.shutdown();
    _exit(0);
}
