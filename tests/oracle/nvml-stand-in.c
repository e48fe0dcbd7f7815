/*
 * A stand-in for libnvidia-ml.so.1. It writes bytes at offsets of its own, and shares no header with rdmatop.
 * NVML_STAND_IN chooses its behaviour. Each start and shutdown is logged to the file NVML_STAND_IN_LOG.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { UNSUPPORTED = 3, NOT_FOUND = 6, NO_DRIVER = 9, LINKS = 4 };

static unsigned gpus_opened;

static int is(const char *behaviour)
{
    const char *chosen = getenv("NVML_STAND_IN");
    return chosen && strcmp(chosen, behaviour) == 0;
}

static void log_call(const char *name)
{
    const char *path = getenv("NVML_STAND_IN_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;

    if (log) {
        fprintf(log, "%s %d\n", name, getpid());
        fclose(log);
    }
}

static void put32(char *at, uint32_t number)
{
    memcpy(at, &number, sizeof(number));
}

int nvmlInit_v2(void)
{
    log_call("init");
    puts("NVML prints warnings of its own");
    fflush(stdout);
    return is("no-driver") ? NO_DRIVER : 0;
}

int nvmlShutdown(void)
{
    log_call("shutdown");
    return 0;
}

const char *nvmlErrorString(int result)
{
    return result == NO_DRIVER ? "Driver Not Loaded" : "Not Supported";
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **gpu)
{
    *gpu = &gpus_opened;
    while (gpus_opened && is("hang"))
        pause();
    if (gpus_opened++ && is("crash"))
        _exit(1);
    return strlen(address) == strlen("0000:13:00.0") ? 0 : NOT_FOUND;
}

int nvmlDeviceGetUtilizationRates(void *gpu, char *rates)
{
    put32(rates, 73);
    put32(rates + 4, 20);
    return is("mig") ? UNSUPPORTED : 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *gpu, unsigned *count, char *entries)
{
    size_t stride = is("r535") ? 32 : 24;

    *count = 3;
    for (unsigned i = 0; i < *count; i++) {
        memset(entries + i * stride, 0xff, stride);
        put32(entries + i * stride, 700 + i);
    }
    return 0;
}

/* Link 3 is down, and each link that is up sends 1 GB a second. Returns -1 for a field that this GPU lacks. */
static int64_t field(unsigned id, unsigned link)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t bytes = link == 3 ? 0 : now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    const int64_t both[] = { [90] = 25000, [91] = LINKS, [165] = link != 3 };
    const int64_t hopper[] = { [138] = bytes / 1024, [139] = 5, [161] = 1, [162] = 2, [163] = 10 + link };
    const int64_t blackwell[] = { [202] = bytes, [204] = 5120, [208] = 10, [213] = 2, [214] = 0, [221] = link };

    if (id == 90 || id == 91 || (id == 165 && !is("r535")))
        return both[id];
    if (is("blackwell"))
        return id == 202 || id == 204 || id == 208 || id == 213 || id == 214 || id == 221 ? blackwell[id] : -1;
    return id == 138 || id == 139 || (id >= 161 && id <= 163) ? hopper[id] : -1;
}

int nvmlDeviceGetFieldValues(void *gpu, int count, char *fields)
{
    for (char *at = fields; count--; at += 40) {
        uint32_t asked[2];
        memcpy(asked, at, sizeof(asked));
        int64_t value = field(asked[0], asked[1]);
        int is_narrow = asked[0] <= 91 || asked[0] == 165;
        memcpy(at + 32, &value, sizeof(value));
        if (is_narrow)
            put32(at + 36, 0xdeadbeef);
        put32(at + 24, is_narrow ? 1 : 3);
        put32(at + 28, value < 0 ? UNSUPPORTED : 0);
    }
    return 0;
}

int nvmlDeviceGetNvLinkState(void *gpu, unsigned link, char *is_active)
{
    put32(is_active, link != 3);
    return 0;
}

int nvmlDeviceGetNvLinkRemoteDeviceType(void *gpu, unsigned link, char *type)
{
    put32(type, link ? 0 : 2);
    return 0;
}

/* The peer of link 2 is hidden. */
int nvmlDeviceGetNvLinkRemotePciInfo_v2(void *gpu, unsigned link, char *pci)
{
    memset(pci, 0, 68);
    put32(pci + 20, link == 2 ? 0xff : 0x33);
    put32(pci + 24, link == 2 ? 0xff : 0);
    snprintf(pci + 36, 32, "%s", link == 2 ? "FFFFFFFF:FF:FF.0" : "00000000:33:00.0");
    return 0;
}
