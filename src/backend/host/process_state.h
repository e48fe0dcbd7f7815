/* The scheduler state and CPU use of the processes that hold RDMA objects, from /proc. */
#pragma once

#include "backend/source.h"
#include "base/hash_map.h"
#include "model/object_rows.h"

struct process_sample {
    uint32_t pid;
    uint64_t started_ticks, cpu_ticks;
    uint64_t read_ns; /* 0 if it has not been read */
    float cpu_ratio;
    uint8_t state;
    bool has_cpu, has_ended;
};

/* Zeroed means empty. */
struct process_states {
    LIST(struct process_sample) samples;
    struct map by_pid;
    size_t next; /* with more processes than one round may read, they take turns */
};

/* Reads these processes again, and forgets all others. `processes` may be NULL. */
void process_states_read(struct process_states *states, const struct source_poll *poll,
                         const struct section *processes);
/* NULL for a pid that is not among them. */
const struct process_sample *process_states_find(const struct process_states *states, uint32_t pid);
void process_states_free(struct process_states *states);
