#include "ui/job_ranking.h"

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
    return !job->is_unaccounted && group_key(job->job, job->comm) == group_key(process->job, process->comm);
}

static double amount_of(struct traffic_rates traffic, bool has_bits, bool has_packets, enum job_measure measure)
{
    if (measure == MEASURE_BITS)
        return has_bits ? (double)traffic.tx_bps + traffic.rx_bps : NAN;
    return has_packets ? (double)traffic.tx_packets_per_s + traffic.rx_packets_per_s : NAN;
}

#define AMOUNT_OF(row, measure) \
    amount_of((row)->traffic, ROW_HAS(row, traffic.tx_bps), ROW_HAS(row, traffic.tx_packets_per_s), measure)

double process_amount(const struct process_row *process, enum job_measure measure)
{
    return AMOUNT_OF(process, measure);
}

double unaccounted_amount(const struct snapshot *snapshot, const char *device, enum job_measure measure)
{
    double sum = NAN;

    SECTION_EACH (const struct unaccounted_row, row, snapshot->sections[TABLE_UNACCOUNTED]) {
        const struct device_row *owner = device_find(snapshot->sections[TABLE_DEVICES], row->device);
        /* A physical port may count its virtual functions' traffic too, so it is not added twice. */
        bool counts = device ? row->device == device : !owner || !owner->parent;
        if (counts && !row_is_stale(row, &snapshot->at) && !isnan(AMOUNT_OF(row, measure)))
            sum = fmax(sum, 0) + AMOUNT_OF(row, measure);
    }
    return sum;
}

/* A process whose QPs cannot be measured adds nothing. One whose rate is not known yet leaves the job's unknown. */
static void add_traffic(struct job_activity *job, const struct process_row *process)
{
    job->lacks_rates |= !ROW_HAS(process, traffic.tx_packets_per_s);
    for (enum job_measure measure = MEASURE_BITS; measure <= MEASURE_PACKETS; measure++)
        job->amounts[measure] =
            job->lacks_rates ? NAN : fmax(job->amounts[measure], 0) + process_amount(process, measure);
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
    if (process->traffic_basis && !stale)
        add_traffic(job, process);
    if (ROW_HAS(process, held.qps_active) && !stale)
        *active = fmax(*active, 0) + process->held.qps_active;
}

static void add_unaccounted(struct job_ranking *ranking, const struct snapshot *snapshot, const char *device)
{
    struct job_activity rest = { .is_unaccounted = true,
                                 .amounts = { [MEASURE_ACTIVE_QPS] = NAN, [MEASURE_QPS] = NAN } };

    for (enum job_measure measure = MEASURE_BITS; measure <= MEASURE_PACKETS; measure++)
        rest.amounts[measure] = unaccounted_amount(snapshot, device, measure);
    bool has_rate = !isnan(rest.amounts[MEASURE_BITS]) || !isnan(rest.amounts[MEASURE_PACKETS]);
    if (has_rate && ranking->jobs.count)
        *LIST_PUSH(ranking->jobs) = rest;
}

static enum job_measure best_measure(const struct job_ranking *ranking)
{
    for (enum job_measure measure = MEASURE_BITS; measure < MEASURE_QPS; measure++)
        LIST_EACH (job, ranking->jobs)
            if (job->amounts[measure] > 0 || (measure == MEASURE_ACTIVE_QPS && !isnan(job->amounts[measure])))
                return measure;
    return MEASURE_QPS;
}

static int compare_jobs(const void *first, const void *second, void *best)
{
    const struct job_activity *a = first, *b = second;

    for (enum job_measure measure = *(enum job_measure *)best; measure < MEASURE_COUNT; measure++) {
        int order = COMPARE(fmax(b->amounts[measure], 0), fmax(a->amounts[measure], 0));
        if (order)
            return order;
    }
    if (a->is_unaccounted != b->is_unaccounted)
        return a->is_unaccounted ? 1 : -1;
    return strcmp(a->comm ? a->comm : "", b->comm ? b->comm : "");
}

/* Every host has kernel modules that hold a QP or two. They are listed only while they use them. */
static void drop_idle_lines(struct job_ranking *ranking)
{
    size_t kept = 0;

    LIST_EACH (job, ranking->jobs)
        if (job->is_unaccounted ? ranking->measure <= MEASURE_PACKETS
                                : job->owner != OWNER_KERNEL || job->amounts[MEASURE_ACTIVE_QPS] > 0 || job->failed_qps)
            ranking->jobs.items[kept++] = *job;
    ranking->jobs.count = kept;
}

static void rank(struct job_ranking *ranking, const struct snapshot *snapshot, const char *device)
{
    struct map groups = { 0 }, pids = { 0 };

    ranking->jobs.count = 0;
    SECTION_EACH (const struct process_row, process, snapshot->sections[TABLE_PROCESSES]) {
        uint64_t key = group_key(process->job, process->comm);
        if (device && process->device != device)
            continue;
        if (map_get(&groups, key) == MAP_MISSING) {
            map_put(&groups, key, ranking->jobs.count);
            *LIST_PUSH(ranking->jobs) = (struct job_activity){
                .job = process->job,
                .pod = process->pod,
                .user = process->user,
                .comm = process->comm,
                .pid = process->pid,
                .owner = process->owner,
                .amounts = { [MEASURE_BITS] = NAN, [MEASURE_PACKETS] = NAN, [MEASURE_ACTIVE_QPS] = NAN }
            };
        }
        struct job_activity *job = &ranking->jobs.items[map_get(&groups, key)];
        add_process(job, process, process->pid && map_get(&pids, process->pid) == MAP_MISSING, ranking->stale);
        map_put(&pids, process->pid, 0);
    }
    add_unaccounted(ranking, snapshot, device);
    ranking->measure = best_measure(ranking);
    map_clear(&groups);
    map_clear(&pids);
    drop_idle_lines(ranking);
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
    if (processes == ranking->processes && stale == ranking->stale)
        return;
    ranking->read_ns = read_ns;
    ranking->stale = stale;
    section_replace(&ranking->processes, section_hold(processes));
    rank(ranking, snapshot, device);
}

void job_ranking_free(void *ranking)
{
    section_release(((struct job_ranking *)ranking)->processes);
    free(((struct job_ranking *)ranking)->jobs.items);
}
