#include "backend/host/procfs.h"

#include "backend/host/cgroup_job.h"
#include "backend/host/process_command_line.h"
#include "backend/io/sysfs_read.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>

/* Positions in /proc/PID/stat. */
enum { STATE_FIELD = 3, USER_TIME_FIELD = 14, SYSTEM_TIME_FIELD, THREADS_FIELD = 20, START_TIME_FIELD = 22 };

/* The text after a line's label, as in "Tgid:\t42"; NULL if there is no such line. */
static const char *line_after(const char *text, const char *label)
{
    for (const char *line = text; line; line = strchr(line, '\n'), line = line ? line + 1 : NULL)
        if (text_starts(line, label))
            return line + strlen(label) + strspn(line + strlen(label), " \t");
    return NULL;
}

static bool number_after(const char *text, const char *label, int base, uint64_t *number)
{
    const char *digits = line_after(text, label);

    if (!digits || !isxdigit((unsigned char)*digits))
        return false;
    *number = strtoull(digits, NULL, base);
    return true;
}

/* For the newest process in the cache. A lookup may ask a directory server, so each uid is looked up once. */
static const char *user_of(struct process_cache *cache, uint32_t uid)
{
    struct io *io = cache->backend->io;
    uint32_t at = map_get(&cache->by_uid, uid);
    char name[64];

    if (at != MAP_MISSING)
        return cache->processes.items[at].row.user;
    map_put(&cache->by_uid, uid, cache->processes.count - 1);
    return name_of(io->user_name(io, uid, name, sizeof(name)) ? FORMAT(name, "%u", uid) : name);
}

/* Lines are "ID:CONTROLLERS:PATH". A cgroup v1 rdma hierarchy wins over v2, which lists no controllers. */
static void read_cgroups(const struct backend *backend, struct process *process)
{
    char text[8192], *rest = text;
    bool has_own_tree = false;

    file_text(backend->io, text, sizeof(text), "%s/%u/cgroup", backend->procfs, process->row.pid);
    for (char *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (!line)
            continue;
        process->row.job = process->row.job ? process->row.job : cgroup_job(line);
        if (strcmp(controllers, "rdma") == 0 || (!*controllers && !has_own_tree)) {
            has_own_tree = *controllers;
            FORMAT(process->cgroup, "%s%s", has_own_tree ? "/rdma" : "", line);
        }
    }
}

/* CAP_IPC_LOCK lifts the memlock limit only in the initial user namespace. Old kernels have no uid_map. */
static bool is_in_initial_user_namespace(const struct backend *backend, uint32_t pid)
{
    char map[256], *rest = map;

    if (file_text(backend->io, map, sizeof(map), "%s/%u/uid_map", backend->procfs, pid) < 0)
        return true;
    uint64_t inside = strtoull(rest, &rest, 10), outside = strtoull(rest, &rest, 10);
    return !inside && !outside && strtoull(rest, NULL, 10) == UINT32_MAX;
}

static void read_details(struct process_cache *cache, struct process_row *row, const char *status)
{
    const struct backend *backend = cache->backend;
    char text[4096];
    uint64_t number;

    row->pod = pod_name_of(&cache->pods, backend, row->job);
    if (number_after(status, "Uid:", 10, &number))
        row->user = user_of(cache, (uint32_t)number);
    if (number_after(status, "VmPin:", 10, &number))
        ROW_SET(row, pinned_bytes, number * 1024);
    row->memlock_exempt = number_after(status, "CapEff:", 16, &number) && number >> CAP_IPC_LOCK & 1 &&
                          is_in_initial_user_namespace(backend, row->pid);
    file_text(backend->io, text, sizeof(text), "%s/%u/limits", backend->procfs, row->pid);
    if (number_after(text, "Max locked memory", 10, &number))
        ROW_SET(row, memlock_limit_bytes, number);
    else
        row->memlock_exempt |= line_after(text, "Max locked memory") != NULL;

    /* This read takes the process's mmap lock and can block, so only the dashboard makes it. */
    int length =
        cache->commands ? file_text(backend->io, text, sizeof(text), "%s/%u/cmdline", backend->procfs, row->pid) : 0;
    process_command_line(row->command, sizeof(row->command), text, (size_t)MAX(length, 0));
}

static enum process_state state_of_letter(char letter)
{
    static const char *const letters[] = { [PROCESS_STOPPED] = "Tt",
                                           [PROCESS_BLOCKED] = "D",
                                           [PROCESS_RUNNING] = "R",
                                           [PROCESS_SLEEPING] = "SIP",
                                           [PROCESS_ZOMBIE] = "ZX" };

    for (enum process_state state = PROCESS_STOPPED; letter && state <= PROCESS_ZOMBIE; state++)
        if (strchr(letters[state], letter))
            return state;
    return 0;
}

int proc_stat_read(const struct backend *backend, const char *folder, struct proc_stat *stat)
{
    uint64_t numbers[START_TIME_FIELD + 1] = { 0 };
    char text[1024];
    int length = file_text(backend->io, text, sizeof(text), "%s/%s/stat", backend->procfs, folder);

    if (length < 0)
        return length;
    /* The second field is the name, which may hold spaces and brackets. */
    const char *field = strrchr(text, ')');
    *stat = (struct proc_stat){ .state = field && field[1] ? state_of_letter(field[2]) : 0 };
    for (int position = STATE_FIELD; field && position <= START_TIME_FIELD; position++)
        if ((field = strchr(field + 1, ' ')))
            numbers[position] = strtoull(field, NULL, 10);
    if (!field || !isdigit((unsigned char)field[1]))
        return -EINVAL;
    stat->cpu_ticks = numbers[USER_TIME_FIELD] + numbers[SYSTEM_TIME_FIELD];
    stat->threads = numbers[THREADS_FIELD];
    stat->started_ticks = numbers[START_TIME_FIELD];
    return 0;
}

static void read_start(const struct backend *backend, struct process_row *row)
{
    struct proc_stat stat = { 0 };
    char folder[16];

    if (!proc_stat_read(backend, FORMAT(folder, "%u", row->pid), &stat))
        ROW_SET(row, started_ticks, stat.started_ticks);
}

const struct process *process_of_thread(struct process_cache *cache, uint32_t thread)
{
    const struct backend *backend = cache->backend;
    uint32_t at = map_get(&cache->by_thread, thread);
    char status[8192];
    uint64_t pid = thread;

    if (at != MAP_MISSING)
        return &cache->processes.items[at];
    /* The kernel names the thread that made an object, not its process. */
    file_text(backend->io, status, sizeof(status), "%s/%u/status", backend->procfs, thread);
    number_after(status, "Tgid:", 10, &pid);
    if ((at = map_get(&cache->by_thread, pid)) == MAP_MISSING) {
        at = (uint32_t)cache->processes.count;
        struct process *process = LIST_PUSH(cache->processes);
        ROW_SET(&process->row, pid, (uint32_t)pid);
        process->row.owner = OWNER_PROCESS;
        process->row.comm = file_name(backend->io, "%s/%u/comm", backend->procfs, process->row.pid);
        read_start(backend, &process->row);
        read_cgroups(backend, process);
        if (cache->detailed)
            read_details(cache, &process->row, status);
        map_put(&cache->by_thread, pid, at);
    }
    map_put(&cache->by_thread, thread, at);
    return &cache->processes.items[at];
}

/* Lines are "mlx5_0 hca_handle=2 hca_object=max". */
static bool cgroup_value(const char *text, const char *device, const char *key, uint64_t *number)
{
    char label[300];
    const char *line = line_after(text, FORMAT(label, "%s ", device)), *at = line ? strstr(line, key) : NULL;

    return at && at < line + strcspn(line, "\n") && number_after(at, key, 10, number);
}

void process_read_cgroup(const struct process_cache *cache, const struct process *process, struct process_row *row)
{
    enum { TEXT_BYTES = 32768 }; /* a line for each of hundreds of devices */
    const struct backend *backend = cache->backend;
    char folder[sizeof(process->cgroup)];
    uint64_t used, max;

    /* A path that climbs above the root is outside our cgroup namespace. */
    if (!*process->cgroup || strstr(process->cgroup, "/.."))
        return;
    char *limits = allocate(2, TEXT_BYTES), *usage = limits + TEXT_BYTES;
    /* Every ancestor's limit applies, so keep the one with the least room. In a container the root has one too. */
    FORMAT(folder, "%s", process->cgroup);
    for (char *end = folder + strlen(folder); end; end = strrchr(folder, '/')) {
        *end = '\0';
        if (file_text(backend->io, limits, TEXT_BYTES, "%s/fs/cgroup%s/rdma.max", backend->sysfs, folder) <= 0)
            continue;
        file_text(backend->io, usage, TEXT_BYTES, "%s/fs/cgroup%s/rdma.current", backend->sysfs, folder);
        if (cgroup_value(limits, row->device, "hca_object=", &max) &&
            cgroup_value(usage, row->device, "hca_object=", &used) &&
            (!ROW_HAS(row, cgroup_objects) || max + row->cgroup_objects < row->cgroup_max_objects + used)) {
            ROW_SET(row, cgroup_objects, used);
            ROW_SET(row, cgroup_max_objects, max);
        }
        if (cgroup_value(limits, row->device, "hca_handle=", &max) &&
            cgroup_value(usage, row->device, "hca_handle=", &used) &&
            (!ROW_HAS(row, cgroup_handles) || max + row->cgroup_handles < row->cgroup_max_handles + used)) {
            ROW_SET(row, cgroup_handles, used);
            ROW_SET(row, cgroup_max_handles, max);
        }
    }
    free(limits);
}

void process_cache_free(struct process_cache *cache)
{
    free(cache->processes.items);
    map_clear(&cache->by_thread);
    map_clear(&cache->by_uid);
    name_list_free(&cache->pods.folders);
}
