#include "analysis/job/job_part.h"

#include "base/hash_map.h"
#include "model/finding_rows.h"
#include "model/job_pair_rows.h"

struct job_filter {
    const char *names;
    struct map jobs, other_pids; /* `jobs` has the interned names, since only a process's row tells its pod */
};

static bool is_our_job(const struct job_filter *filter, const char *job)
{
    return job && (map_get(&filter->jobs, (uintptr_t)job) != MAP_MISSING || job_is_named(job, NULL, filter->names));
}

static bool keeps_object(const void *row, const void *filter)
{
    return is_our_job(filter, ((const struct owned_row *)row)->job);
}

static bool keeps_process(const void *row, const void *filter)
{
    return is_our_job(filter, ((const struct process_row *)row)->job);
}

static bool keeps_pair(const void *row, const void *filter)
{
    return is_our_job(filter, ((const struct job_pair_row *)row)->job);
}

static bool keeps_subject(const struct subject *subject, const struct job_filter *filter)
{
    return !subject->pid || map_get(&filter->other_pids, subject->pid) == MAP_MISSING;
}

static bool keeps_finding(const void *row, const void *filter)
{
    const struct finding_row *finding = row;

    /* A leaf of a tree sends a third of what other hosts do, and a straggler no less than the rest. */
    if (finding->kind == FINDING_HOST_SLOW)
        return false;
    return finding->job ? is_our_job(filter, finding->job) : keeps_subject(&finding->subject, filter);
}

static bool keeps_event(const void *row, const void *filter)
{
    return keeps_subject(&((const struct event_row *)row)->subject, filter);
}

static enum part_state state_of(const struct job_part_row *part, const struct snapshot *snapshot, bool has_stopped)
{
    if (!snapshot->sections[TABLE_PROCESSES] || row_is_stale(part, &snapshot->at))
        return PART_UNKNOWN;
    if (!part->processes)
        return PART_ABSENT;
    if (has_stopped)
        return PART_STOPPED;
    if (part->traffic.tx_packets_per_s > 0 || part->traffic.rx_packets_per_s > 0)
        return PART_MOVING;
    return ROW_HAS(part, traffic.tx_packets_per_s) ? PART_QUIET : PART_UNKNOWN;
}

/* A sum is absent if any part is. */
#define ADD_PART(part, member, process, source) \
    (ROW_HAS(process, source) && (is_first || ROW_HAS(part, member)) \
         ? ROW_SET(part, member, (part)->member + (process)->source) \
         : ROW_FORGET(part, member))

static void add_process(struct job_part_row *part, const struct process_row *process, bool is_first)
{
    if (is_first) {
        part->user = process->user;
        part->comm = process->comm;
    }
    part->head.read_ns = MIN(part->head.read_ns, process->head.read_ns);
    part->head.stale_ns = MIN(part->head.stale_ns, process->head.stale_ns);
    ADD_PART(part, qps, process, held.objects[RESOURCE_QP]);
    ADD_PART(part, qps_err, process, held.qps_in[QP_ERR]);
}

static void add_traffic(struct job_part_row *part, const struct process_row *process, bool is_first)
{
    ADD_PART(part, traffic.tx_bps, process, traffic.tx_bps);
    ADD_PART(part, traffic.rx_bps, process, traffic.rx_bps);
    ADD_PART(part, traffic.tx_packets_per_s, process, traffic.tx_packets_per_s);
    ADD_PART(part, traffic.rx_packets_per_s, process, traffic.rx_packets_per_s);
}

static struct section *describe_part(const struct snapshot *snapshot, const struct watched_job *job)
{
    struct section *parts = section_create(TABLE_JOB_PARTS, 1);
    struct job_part_row *part = section_add(parts);
    struct map pids = { 0 };
    bool has_stopped = false, has_traffic = false;

    *part = (struct job_part_row){ .head = { .read_ns = snapshot->at.now_ns, .stale_ns = NEVER },
                                   .job = job->title,
                                   .hosts_from = (uint8_t)job->hosts_from };
    ROW_SET(part, hosts, job->hosts);
    SECTION_EACH (const struct process_row, process, snapshot->sections[TABLE_PROCESSES]) {
        add_process(part, process, !pids.count);
        map_put(&pids, process->pid, 0);
        has_stopped |= process->state == PROCESS_STOPPED;
        /* A process opens every device, but has no rate on those where it has no QP. */
        if (process->held.objects[RESOURCE_QP]) {
            add_traffic(part, process, !has_traffic);
            has_traffic = true;
        }
    }
    if (snapshot->sections[TABLE_PROCESSES])
        ROW_SET(part, processes, (uint32_t)pids.count);
    part->state = (uint8_t)state_of(part, snapshot, has_stopped);
    map_clear(&pids);
    return parts;
}

void job_part_narrow(struct snapshot *snapshot, const struct watched_job *job)
{
    struct job_filter filter = { .names = job->names };
    const struct section **sections = snapshot->sections;

    SECTION_EACH (const struct process_row, process, sections[TABLE_PROCESSES]) {
        if (job_is_named(process->job, process->pod, job->names))
            map_put(&filter.jobs, (uintptr_t)process->job, 0);
        else
            map_put(&filter.other_pids, process->pid, 0);
    }
    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++)
        section_keep(&sections[resource_tables[kind]], keeps_object, &filter);
    section_keep(&sections[TABLE_PROCESSES], keeps_process, &filter);
    section_keep(&sections[TABLE_JOBS], keeps_process, &filter);
    section_keep(&sections[TABLE_JOB_PAIRS], keeps_pair, &filter);
    section_keep(&sections[TABLE_FINDINGS], keeps_finding, &filter);
    section_keep(&sections[TABLE_EVENTS], keeps_event, &filter);
    section_replace(&sections[TABLE_JOB_PARTS], describe_part(snapshot, job));
    map_clear(&filter.jobs);
    map_clear(&filter.other_pids);
}
