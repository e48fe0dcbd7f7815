/* Adds up the processes of each job. */
#include "base/hash_map.h"
#include "model/object_rows.h"

#include <string.h>

static bool is_listed(const char *names, const char *name)
{
    for (const char *at = names; *name && (at = strstr(at, name)); at++)
        if ((at == names || at[-1] == ',') && strchr(",", at[strlen(name)]))
            return true;
    return false;
}

bool job_is_named(const char *job, const char *pod, const char *names)
{
    const char *colon = job ? strchr(job, ':') : NULL;
    return (colon && (is_listed(names, job) || is_listed(names, colon + 1))) || (pod && is_listed(names, pod));
}

static void add_counts(struct object_counts *sum, const struct object_counts *more)
{
    for (size_t kind = 0; kind < RESOURCE_KIND_COUNT; kind++)
        sum->objects[kind] += more->objects[kind];
    for (size_t state = 0; state < QP_STATE_COUNT; state++)
        sum->qps_in[state] += more->qps_in[state];
    sum->qps_active += more->qps_active;
    sum->mr_bytes += more->mr_bytes;
}

/* A process whose QPs cannot be measured adds nothing. One whose rate is not known yet leaves the job's unknown. */
static void add_traffic(struct process_row *job, const struct process_row *process, uint64_t job_known)
{
    uint64_t rates = ROW_BIT(job, traffic.tx_packets_per_s) | ROW_BIT(job, traffic.rx_packets_per_s) |
                     ROW_BIT(job, traffic.tx_bps) | ROW_BIT(job, traffic.rx_bps);
    uint64_t known = !process->traffic_basis ? job_known
                     : !job->traffic_basis   ? process->head.known
                                             : job_known & process->head.known;

    job->head.known = (job->head.known & ~rates) | (known & rates);
    job->traffic_basis = MAX(job->traffic_basis, process->traffic_basis);
    job->traffic.tx_packets_per_s += process->traffic.tx_packets_per_s;
    job->traffic.rx_packets_per_s += process->traffic.rx_packets_per_s;
    job->traffic.tx_bps += process->traffic.tx_bps;
    job->traffic.rx_bps += process->traffic.rx_bps;
}

struct section *jobs_of_processes(const struct section *processes)
{
    struct section *jobs = section_create(TABLE_JOBS, 0);
    struct map by_name = { 0 }, counted = { 0 };

    SECTION_EACH (const struct process_row, process, processes) {
        if (map_get(&by_name, (uintptr_t)process->job) == MAP_MISSING) {
            map_put(&by_name, (uintptr_t)process->job, jobs->count);
            *(struct process_row *)section_add(jobs) = (struct process_row){
                .head = process->head, .job = process->job, .pod = process->pod, .user = process->user
            };
        }
        struct process_row *job = section_row(jobs, map_get(&by_name, (uintptr_t)process->job));
        bool is_new = process->pid && map_get(&counted, process->pid) == MAP_MISSING;
        map_put(&counted, process->pid, 0);
        /* A sum is absent if any part is. The exception is qps_active, which a process without QPs never has. */
        uint64_t has_active = (job->head.known | process->head.known) & ROW_BIT(job, held.qps_active);
        uint64_t known_before = job->head.known;
        job->head.known = (job->head.known & process->head.known) | has_active;
        add_traffic(job, process, known_before);
        job->head.read_ns = MIN(job->head.read_ns, process->head.read_ns);
        job->head.stale_ns = MIN(job->head.stale_ns, process->head.stale_ns);
        job->user = job->user == process->user ? job->user : NULL;
        ROW_SET(job, processes, job->processes + is_new);
        add_counts(&job->held, &process->held);
    }
    map_clear(&by_name);
    map_clear(&counted);
    return jobs;
}
