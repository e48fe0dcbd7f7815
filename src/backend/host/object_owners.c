#include "backend/host/object_owners.h"

#include "backend/host/procfs.h"

#include <stdlib.h>

struct owner_lookup {
    struct process_cache cache;
    struct section *processes; /* NULL if not wanted */
    struct map by_owner;
    const struct device_pool *pool;
    struct section *const *joined;
    const struct owner_history *before;
    struct owner_history history;
};

/* For each kind of object that the device listed, an owner with none has 0. Other counts stay absent. */
static void mark_counted(struct process_row *row, table_set listed)
{
    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++)
        if (listed & TABLE_BIT(resource_tables[kind]))
            row->head.known |= ROW_BIT(row, held.objects[0]) << kind;
    for (enum qp_state state = 0; listed & TABLE(QPS) && state < QP_STATE_COUNT; state++)
        row->head.known |= ROW_BIT(row, held.qps_in[0]) << state;
    if (listed & TABLE(MRS))
        row->head.known |= ROW_BIT(row, held.mr_bytes);
}

static struct process_row *row_of_owner(struct owner_lookup *lookup, const struct owned_row *object,
                                        const struct process *process)
{
    uint64_t key = hash_mix((uintptr_t)object->device) ^ (object->pid ? object->pid : (uintptr_t)object->comm);
    uint32_t at = map_get(&lookup->by_owner, key);

    if (at != MAP_MISSING)
        return section_row(lookup->processes, at);
    map_put(&lookup->by_owner, key, lookup->processes->count);
    struct process_row *row = section_add(lookup->processes);
    *row = process ? process->row : (struct process_row){ .comm = object->comm, .owner = object->owner };
    row->head.read_ns = object->head.read_ns;
    row->head.stale_ns = object->head.stale_ns;
    row->device = object->device;
    mark_counted(row, device_pool_tables_from(lookup->pool, row->device));
    if (process)
        process_read_cgroup(&lookup->cache, process, row);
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
}

static const struct pid_use *pid_use_of(struct owner_lookup *lookup, uint32_t thread, const struct process_row *process)
{
    struct owner_history *history = &lookup->history;
    uint32_t at = map_get(&history->by_thread, thread);

    if (at != MAP_MISSING)
        return &history->pid_uses.items[at];
    map_put(&history->by_thread, thread, history->pid_uses.count);
    struct pid_use *use = LIST_PUSH(history->pid_uses);
    if ((at = map_get(&lookup->before->by_thread, thread)) != MAP_MISSING)
        *use = lookup->before->pid_uses.items[at];
    if (ROW_HAS(process, started_ticks) && process->started_ticks != use->started_ticks)
        *use = (struct pid_use){ .started_ticks = process->started_ticks,
                                 .former_ns = use->started_ticks ? lookup->before->resolved_ns : 0 };
    return use;
}

/* A stuck device's rows are kept and may outlive their process, so check that its pid has not been reused. */
static const struct process *process_of_object(struct owner_lookup *lookup, struct owned_row *object)
{
    const struct process *process = object->thread ? process_of_thread(&lookup->cache, object->thread) : NULL;

    if (!process || object->head.read_ns > pid_use_of(lookup, object->thread, &process->row)->former_ns)
        return process;
    object->owner = OWNER_HIDDEN;
    object->comm = object->job = NULL;
    ROW_FORGET(object, thread);
    ROW_FORGET(object, pid);
    return NULL;
}

static void resolve_kind(struct owner_lookup *lookup, enum resource_kind kind)
{
    const struct section *objects = lookup->joined[resource_tables[kind]];

    for (size_t i = 0; i < section_count(objects); i++) {
        struct owned_row *object = section_row(objects, i);
        const struct process *process = process_of_object(lookup, object);
        if (process) {
            ROW_SET(object, pid, process->row.pid);
            object->comm = process->row.comm;
            object->job = process->row.job;
        }
        if (lookup->processes)
            count_object(row_of_owner(lookup, object, process), kind, object);
    }
}

void owner_history_free(struct owner_history *history)
{
    map_clear(&history->by_thread);
    free(history->pid_uses.items);
}

void owners_resolve(struct owner_history *history, const struct device_pool *pool, const struct source_poll *poll,
                    struct section *joined[TABLE_COUNT])
{
    bool counting = poll->wanted & OWNER_TABLES, any = false;
    struct owner_lookup lookup = {
        .cache = { .backend = poll->backend, .detailed = counting, .commands = poll->demand.command_lines },
        .pool = pool,
        .joined = joined,
        .before = history,
        .history.resolved_ns = poll_now(poll),
    };

    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++)
        any |= joined[resource_tables[kind]] != NULL;
    if (counting && any)
        lookup.processes = section_create(TABLE_PROCESSES, 0);
    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++)
        resolve_kind(&lookup, kind);
    section_release(joined[TABLE_PROCESSES]);
    joined[TABLE_PROCESSES] = lookup.processes;
    process_cache_free(&lookup.cache);
    map_clear(&lookup.by_owner);
    owner_history_free(history);
    *history = lookup.history;
}
