#include "ui/job_activity.h"

#include "base/hash_map.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Names are interned, so their addresses serve as keys. */
static uint64_t group_key(const char *job, const char *comm)
{
    return job ? (uintptr_t)job : hash_mix((uintptr_t)comm);
}

bool job_includes(const struct job_activity *job, const struct process_row *process)
{
    return group_key(job->job, job->comm) == group_key(process->job, process->comm);
}

static void add_process(struct job_activity *job, const struct process_row *process, bool is_new, bool stale)
{
    uint32_t qps = process->held.objects[RESOURCE_QP];
    double *active = &job->amounts[MEASURE_ACTIVE_QPS];

    if (qps > job->most_qps) {
        job->most_qps = qps;
        job->comm = process->comm;
        job->user = process->user;
    }
    job->processes += is_new;
    job->pid = job->pid == process->pid ? job->pid : 0;
    job->failed_qps += process->held.qps_in[QP_ERR] + process->held.qps_in[QP_SQE];
    job->mr_bytes += process->held.mr_bytes;
    job->amounts[MEASURE_QPS] += qps;
    if (ROW_HAS(process, held.qps_active) && !stale)
        *active = fmax(*active, 0) + process->held.qps_active;
}

/* Returns false if any active QP has no rate, as happens when its sequence numbers may have wrapped. */
static bool add_packets(struct job_ranking *ranking, const struct map *groups, const struct section *qps,
                        const char *device)
{
    bool any = false;

    SECTION_EACH (const struct qp_row, qp, qps) {
        if (!qp->activity || (device && qp->device != device))
            continue;
        uint32_t position = map_get(groups, group_key(qp->job, qp->comm));
        if (!ROW_HAS(qp, packets_per_s) || position == MAP_MISSING)
            return false;
        double *packets = &ranking->jobs.items[position].amounts[MEASURE_PACKETS];
        *packets = fmax(*packets, 0) + qp->packets_per_s;
        any |= qp->activity == QP_ACTIVE;
    }
    return any;
}

static int compare_jobs(const void *first, const void *second, void *best)
{
    const struct job_activity *a = first, *b = second;

    for (enum job_measure measure = *(enum job_measure *)best; measure < MEASURE_COUNT; measure++) {
        int order = COMPARE(fmax(b->amounts[measure], 0), fmax(a->amounts[measure], 0));
        if (order)
            return order;
    }
    return strcmp(a->comm ? a->comm : "", b->comm ? b->comm : "");
}

/* Every host has kernel modules that hold a QP or two. They are listed only while they use them. */
static void drop_idle_kernel_modules(struct job_ranking *ranking)
{
    size_t kept = 0;

    LIST_EACH (job, ranking->jobs)
        if (job->owner != OWNER_KERNEL || job->amounts[MEASURE_ACTIVE_QPS] > 0 || job->failed_qps)
            ranking->jobs.items[kept++] = *job;
    ranking->jobs.count = kept;
}

static void rank(struct job_ranking *ranking, const struct snapshot *snapshot, const char *device)
{
    struct map groups = { 0 }, pids = { 0 };

    ranking->jobs.count = 0;
    ranking->measure = MEASURE_QPS;
    SECTION_EACH (const struct process_row, process, snapshot->sections[TABLE_PROCESSES]) {
        uint64_t key = group_key(process->job, process->comm);
        if (device && process->device != device)
            continue;
        if (map_get(&groups, key) == MAP_MISSING) {
            map_put(&groups, key, ranking->jobs.count);
            *LIST_PUSH(ranking->jobs) =
                (struct job_activity){ .job = process->job,
                                       .user = process->user,
                                       .comm = process->comm,
                                       .pid = process->pid,
                                       .owner = process->owner,
                                       .amounts = { [MEASURE_PACKETS] = NAN, [MEASURE_ACTIVE_QPS] = NAN } };
        }
        struct job_activity *job = &ranking->jobs.items[map_get(&groups, key)];
        add_process(job, process, process->pid && map_get(&pids, process->pid) == MAP_MISSING, ranking->stale);
        map_put(&pids, process->pid, 0);
        if (!isnan(job->amounts[MEASURE_ACTIVE_QPS]))
            ranking->measure = MEASURE_ACTIVE_QPS;
    }
    if (!ranking->stale && add_packets(ranking, &groups, snapshot->sections[TABLE_QPS], device))
        ranking->measure = MEASURE_PACKETS;
    map_clear(&groups);
    map_clear(&pids);
    drop_idle_kernel_modules(ranking);
    if (ranking->jobs.count)
        qsort_r(ranking->jobs.items, ranking->jobs.count, sizeof(*ranking->jobs.items), compare_jobs,
                &ranking->measure);
}

void job_ranking_update(struct job_ranking *ranking, const struct snapshot *snapshot, const char *device)
{
    const struct section *processes = snapshot->sections[TABLE_PROCESSES];
    uint64_t read_ns = 0;
    bool stale = false;

    SECTION_EACH (const struct process_row, process, processes) {
        read_ns = MAX(read_ns, process->head.read_ns);
        stale |= row_is_stale(process, &snapshot->at);
    }
    if (read_ns == ranking->read_ns && stale == ranking->stale && section_count(processes) == ranking->row_count)
        return;
    ranking->listings += read_ns != ranking->read_ns;
    ranking->read_ns = read_ns;
    ranking->stale = stale;
    ranking->row_count = section_count(processes);
    rank(ranking, snapshot, device);
}

void job_ranking_free(void *ranking)
{
    free(((struct job_ranking *)ranking)->jobs.items);
}
