/* Reads the owners of objects from /proc and the cgroup tree. Each process is read once for a whole dump. */
#pragma once

#include "backend/backend.h"
#include "backend/host/pod_names.h"
#include "base/hash_map.h"
#include "model/object_rows.h"

struct process {
    struct process_row row; /* all but what depends on the device */
    char cgroup[512];       /* its folder for the rdma controller */
};

struct process_cache {
    const struct backend *backend;
    bool detailed, commands; /* whether to read what only the processes table shows, and command lines */
    LIST(struct process) processes;
    struct map by_thread, by_uid;
    struct pod_names pods;
};

struct proc_stat {
    enum process_state state; /* of one thread, even in a process's file */
    uint64_t threads, cpu_ticks, started_ticks;
};

/* `folder` is "PID" or "PID/task/TID". Returns 0 or a negative errno. */
int proc_stat_read(const struct backend *backend, const char *folder, struct proc_stat *stat);

/* The process that a thread belongs to. Valid until the next call. */
const struct process *process_of_thread(struct process_cache *cache, uint32_t thread);
/* Fills in the row's rdma cgroup fields for its device. */
void process_read_cgroup(const struct process_cache *cache, const struct process *process, struct process_row *row);
void process_cache_free(struct process_cache *cache);
