/* Processes in /proc, their cgroups and their users. */
#include "sim/host/file_tree.h"

#include <errno.h>
#include <inttypes.h>

enum { TICKS_PER_S = 100, CAP_IPC_LOCK_BIT = 14, JOB_AGE_S = 5400 };

int sim_user_name(struct io *io, uint32_t uid, char *name, size_t size)
{
    enum { FIRST_UID = 1000 };
    static const char *const users[] = { "serving", "amara", "bo", "chidi" };
    if (uid && uid - FIRST_UID >= ARRAY_LEN(users))
        return -ENOENT;
    format_into(name, size, "%s", uid ? users[uid - FIRST_UID] : "root");
    return 0;
}

static uint64_t pinned_bytes(const struct sim *sim, const struct program *program, uint32_t pid)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < sim->host.devices.count; i++)
        bytes += sim_program_usage(sim, program, pid, &sim->host.devices.items[i]).mr_bytes;
    return bytes;
}

static uint64_t start_ticks(const struct sim *sim, const struct program *program)
{
    struct schedule schedule = program->schedule;
    double start_s = schedule.first_s + schedule_periods(schedule, sim->seconds) * schedule.period_s;
    return (uint64_t)((UPTIME_S + (schedule.period_s > 0 ? start_s : -JOB_AGE_S)) * TICKS_PER_S);
}

static void print_limits(struct path_cursor at, const struct program *program)
{
    char memlock[24] = "unlimited";
    if (program->memlock_bytes)
        FORMAT(memlock, "%" PRIu64, program->memlock_bytes);
    const char *const rows[][4] = {
        { "Limit", "Soft Limit", "Hard Limit", "Units" },
        { "Max open files", "1024", "524288", "files" },
        { "Max locked memory", memlock, memlock, "bytes" },
        { "Max address space", "unlimited", "unlimited", "bytes" },
    };
    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        sim_print(at, "%-25s %-20s %-20s %-10s\n", rows[i][0], rows[i][1], rows[i][2], rows[i][3]);
}

static void describe_task(struct path_cursor proc, const struct program *program, uint32_t pid, uint32_t id)
{
    struct path_cursor at = sim_numbered_folder(proc, id);
    if (!at.rest)
        return;
    const struct sim *sim = at.walk->sim;
    const char *comm = id == pid ? program->comm : program->thread_comm;
    uint32_t uid = program->uid;
    SIM_TEXT_FILE(at, "comm", "%s\n", comm);
    SIM_TEXT_FILE(at, "cgroup", "0::%s\n", program->cgroup);
    if (sim_file(at, "status")) {
        sim_print(at, "Name:\t%s\nUmask:\t0022\nState:\tS (sleeping)\nTgid:\t%u\nNgid:\t0\nPid:\t%u\nPPid:\t1\n", comm,
                  pid, id);
        sim_print(at, "Uid:\t%u\t%u\t%u\t%u\nGid:\t100\t100\t100\t100\n", uid, uid, uid, uid);
        sim_print(at, "VmLck:\t       0 kB\nVmPin:\t%8" PRIu64 " kB\nThreads:\t2\nCapEff:\t%016x\n",
                  pinned_bytes(sim, program, pid) / 1024, (unsigned)program->can_lock_memory << CAP_IPC_LOCK_BIT);
    }
    SIM_TEXT_FILE(at, "stat", "%u (%s) %c 1 %u %u 0 -1 4194560 0 0 0 0 %.0f 0 0 0 20 0 2 0 %" PRIu64 " 0 0 0\n", id,
                  comm, program->polls && id != pid ? 'R' : 'S', pid, pid,
                  program->polls ? sim->seconds * TICKS_PER_S : 0, start_ticks(sim, program));
    if (sim_file(at, "limits"))
        print_limits(at, program);
    if (SIM_TEXT_FILE(at, "cmdline", "%s ", program->arguments))
        for (size_t i = 0; i < at.walk->length; i++)
            if (at.walk->text[i] == ' ')
                at.walk->text[i] = '\0';
}

void sim_procfs_describe(struct path_cursor proc)
{
    const struct sim *sim = proc.walk->sim;
    for (const struct program *program = sim_programs; program < sim_programs + sim_program_count; program++) {
        for (unsigned rank = 0; rank < (program->one_per_adapter ? sim->host.adapter_count : 1); rank++) {
            uint32_t pid = sim_program_pid(sim, program, rank);
            if (!pid)
                continue;
            struct path_cursor threads = sim_folder(sim_numbered_folder(proc, pid), "task");
            describe_task(proc, program, pid, pid);
            describe_task(threads, program, pid, pid);
            describe_task(threads, program, pid, pid + THREAD_OFFSET);
            if (!is_being_listed(proc)) /* a thread's folder can be opened, but is not listed */
                describe_task(proc, program, pid, pid + THREAD_OFFSET);
        }
    }
}

/* Each peer has an address on every adapter's network. Each host has one on the management network, 10.10.0.0/16. */
void sim_hosts_file_describe(struct path_cursor etc)
{
    enum { FIRST_PEER_HOST = 18, MAX_LISTED = 512 };
    const struct host *host = &etc.walk->sim->host;

    for (unsigned i = 0; sim_file(etc, "hosts") && i < host->adapter_count * PEERS; i++) {
        uint32_t ipv4 = sim_device_ipv4(&host->devices.items[i / PEERS]);
        sim_print(etc, "%u.%u.%u.%u gpu-%03u\n", ipv4 >> 24, ipv4 >> 16 & 0xff, ipv4 >> 8 & 0xff,
                  FIRST_PEER_IPV4 + i % PEERS, FIRST_PEER_HOST + i % PEERS);
    }
    for (unsigned i = 1; sim_file(etc, "hosts") && i <= MIN(etc.walk->sim->spec.hosts, MAX_LISTED); i++)
        sim_print(etc, "10.10.%u.%u gpu-%03u\n", i / 256, i % 256, i);
}

static void describe_cgroup(struct path_cursor at, const struct program *program)
{
    const struct sim *sim = at.walk->sim;
    bool wants_limits = sim_file(at, "rdma.max"), wants_usage = sim_file(at, "rdma.current");
    for (size_t i = 0; (wants_limits || wants_usage) && i < sim->host.devices.count; i++) {
        const struct device *device = &sim->host.devices.items[i];
        struct resource_usage usage = sim_program_usage(sim, program, 0, device);
        if (wants_usage)
            sim_print(at, "%s hca_handle=%u hca_object=%u \n", device->name, usage.contexts, usage.objects);
        else if (program->cgroup_objects)
            sim_print(at, "%s hca_handle=8 hca_object=%u \n", device->name, program->cgroup_objects);
        else
            sim_print(at, "%s hca_handle=max hca_object=max \n", device->name);
    }
}

void sim_cgroups_describe(struct path_cursor root)
{
    for (size_t i = 0; root.rest && i < sim_program_count; i++)
        describe_cgroup(sim_folder(root, sim_programs[i].cgroup), &sim_programs[i]);
}
