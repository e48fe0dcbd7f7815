#include "backend/host/owners.h"

#include "backend/host/procfs.h"

#include <stdlib.h>

struct census {
    struct process_cache cache;
    struct section *processes; /* NULL if not wanted */
    struct map by_owner;
    struct section *const *joined;
};

/* A kind that was dumped counts as 0 for an owner that has none; one that was not stays unknown. */
static void mark_counted(struct process_row *row, struct section *const joined[TABLE_COUNT])
{
    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++)
        if (joined[resource_tables[kind]])
            row->head.known |= ROW_BIT(row, held.objects[0]) << kind;
    for (enum qp_state state = 0; joined[TABLE_QPS] && state < QP_STATE_COUNT; state++)
        row->head.known |= ROW_BIT(row, held.qps_in[0]) << state;
    if (joined[TABLE_MRS])
        row->head.known |= ROW_BIT(row, held.mr_bytes);
}

static struct process_row *row_of_owner(struct census *census, const struct owned_row *object,
                                        const struct process *process)
{
    uint64_t key = hash_mix((uintptr_t)object->device) ^ (object->pid ? object->pid : (uintptr_t)object->comm);
    uint32_t at = map_get(&census->by_owner, key);

    if (at != MAP_MISSING)
        return section_row(census->processes, at);
    map_put(&census->by_owner, key, census->processes->count);
    struct process_row *row = section_add(census->processes);
    *row = process ? process->row : (struct process_row){ .comm = object->comm, .owner = object->owner };
    row->head.read_ns = object->head.read_ns;
    row->head.stale_ns = object->head.stale_ns;
    row->device = object->device;
    mark_counted(row, census->joined);
    if (process)
        process_read_cgroup(&census->cache, process, row);
    return row;
}

static void count_object(struct process_row *row, enum resource_kind kind, const void *object)
{
    const struct qp_row *qp = object;

    row->held.objects[kind]++;
    if (kind == RESOURCE_MR)
        row->held.mr_bytes += ((const struct object_row *)object)->bytes;
    if (kind == RESOURCE_QP && qp->state < QP_STATE_COUNT)
        row->held.qps_in[qp->state]++;
    if (kind == RESOURCE_QP && qp->activity)
        ROW_SET(row, held.qps_active, row->held.qps_active + (qp->activity == QP_ACTIVE));
}

static void resolve_kind(struct census *census, enum resource_kind kind)
{
    const struct section *objects = census->joined[resource_tables[kind]];

    for (size_t i = 0; i < section_count(objects); i++) {
        struct owned_row *object = section_row(objects, i);
        const struct process *process = object->thread ? process_of_thread(&census->cache, object->thread) : NULL;
        if (process) {
            ROW_SET(object, pid, process->row.pid);
            object->comm = process->row.comm;
            object->job = process->row.job;
        }
        if (census->processes)
            count_object(row_of_owner(census, object, process), kind, object);
    }
}

static void attach_connections(struct section *qps, const struct section *cm_ids)
{
    struct map by_qp = { 0 };

    SECTION_EACH (const struct cm_id_row, cm_id, cm_ids)
        if (cm_id->object.qpn)
            map_put(&by_qp, hash_mix((uintptr_t)cm_id->object.device) ^ cm_id->object.qpn,
                    (size_t)(cm_id - (const struct cm_id_row *)cm_ids->rows));
    SECTION_EACH (struct qp_row, qp, by_qp.count ? qps : NULL) {
        uint32_t at = map_get(&by_qp, hash_mix((uintptr_t)qp->device) ^ qp->id);
        qp->connection = at == MAP_MISSING ? NULL : section_row(cm_ids, at);
    }
    if (by_qp.count && qps)
        qps->lender = section_hold(cm_ids);
    map_clear(&by_qp);
}

void owners_resolve(const struct poll *poll, struct section *joined[TABLE_COUNT])
{
    bool counting = poll->wanted & (TABLE(PROCESSES) | TABLE(JOBS)), any = false;
    struct census census = { .cache = { poll->backend, counting, poll->demand.command_lines }, .joined = joined };

    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++)
        any |= joined[resource_tables[kind]] != NULL;
    if (counting && any)
        census.processes = section_create(TABLE_PROCESSES, 0);
    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++)
        resolve_kind(&census, kind);
    attach_connections(joined[TABLE_QPS], joined[TABLE_CM_IDS]);
    section_release(joined[TABLE_PROCESSES]);
    section_release(joined[TABLE_JOBS]);
    joined[TABLE_PROCESSES] = census.processes;
    joined[TABLE_JOBS] = census.processes ? jobs_of_processes(census.processes) : NULL;
    process_cache_free(&census.cache);
    map_clear(&census.by_owner);
}
