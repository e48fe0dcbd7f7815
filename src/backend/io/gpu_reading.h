/* One reading of one GPU's load, links and processes, whichever driver it comes from. */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

#define GPU_UNKNOWN UINT64_MAX
enum { GPU_MAX_LINKS = 36, GPU_MAX_PROCESSES = 128 };

/* Each number may be GPU_UNKNOWN. */
struct gpu_link_reading {
    uint64_t number, state; /* the state is 0 for down, 1 for up and 2 for asleep */
    uint64_t rate_bps, tx_bytes, rx_bytes, errors, replays, recoveries;
    char peer[32]; /* "NVSwitch", a PCI address, or empty */
};

struct gpu_reading {
    uint64_t read_ns;      /* 0 if the GPU was not read */
    uint64_t busy_percent; /* may be GPU_UNKNOWN */
    uint64_t errors;       /* of all links, where the driver does not count them for each; else GPU_UNKNOWN */
    uint32_t link_count, process_count;
    struct gpu_link_reading links[GPU_MAX_LINKS];
    uint32_t pids[GPU_MAX_PROCESSES];
    char problem[120]; /* what could not be read, and why */
};

struct nvml_request {
    const char *const *addresses;
    size_t count;
    uint64_t timeout_ns;
    const atomic_bool *cancelled;
};

static inline struct gpu_link_reading gpu_link_unread(unsigned number)
{
    return (struct gpu_link_reading){ .number = number,
                                      .state = GPU_UNKNOWN,
                                      .rate_bps = GPU_UNKNOWN,
                                      .tx_bytes = GPU_UNKNOWN,
                                      .rx_bytes = GPU_UNKNOWN,
                                      .errors = GPU_UNKNOWN,
                                      .replays = GPU_UNKNOWN,
                                      .recoveries = GPU_UNKNOWN };
}

/* For a number in larger units, such as KiB. */
static inline uint64_t gpu_scaled(uint64_t number, uint64_t factor)
{
    return number >= GPU_UNKNOWN / factor ? GPU_UNKNOWN : number * factor;
}
