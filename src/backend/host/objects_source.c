/* The source of QPs, other objects, processes and jobs. Dumps are costly, so their period follows their cost. */
#include "backend/host/local_peers.h"
#include "backend/host/object_dump.h"
#include "backend/host/object_owners.h"
#include "backend/host/peer_names.h"
#include "backend/host/peer_sa_lookup.h"
#include "backend/host/qp_context.h"
#include "backend/host/qp_dump.h"
#include "backend/host/resource_counts.h"
#include "backend/host/traffic.h"

#include <errno.h>

#define OBJECT_TABLES (TABLE(QPS) | TABLE(CQS) | TABLE(MRS) | TABLE(PDS) | TABLE(SRQS) | TABLE(CTXS) | TABLE(CM_IDS))

/* The most that dumps cost on a device that is not stuck. */
#define MAX_COST_OF_NONE (20 * MILLISECOND)
#define MAX_COST_OF_EACH MILLISECOND
/* Each QP is a firmware command, and none can change a check's verdict. */
enum { MAX_QPS_FOR_A_CHECK = 5000 };
enum { MAX_QPS_TO_DUMP_EARLY = 5000 };

struct objects {
    struct device_pool pool;
    struct owner_history owners;
    size_t qp_count;
    uint64_t finish_cost_ns, stamped_cost_ns; /* of the last `finish`; the cost that it expected for the whole poll */
};

/* Each QP's path costs one firmware command, once. The raw context comes first, since it also tells the MTU. */
static void read_paths(struct device_task *task)
{
    const struct source_poll *poll = &task->poll;
    struct section *qps = task_part(task, TABLE_QPS);
    bool every =
        (poll->demand.every_mtu || poll->finish_ns) && poll->wanted & TABLE(QPS) && !poll->demand.only_for_verdict;
    int error = qp_contexts_read(task->device, qps->rows, every ? qps->count : 0);
    bool has_contexts = every && !error;

    if (error != -ENODEV && (error || every))
        task_note(task, "qp_peers", TABLE(QPS), error ? source_status_of(error) : SOURCE_OK, "%s",
                  qp_contexts_advice(error));
    error = qp_mtus_read(task->device, qps->rows, every ? qps->count : 0);
    error = has_contexts ? 0 : error;
    task_note(task, "qp_mtu", TABLE(QPS), error ? source_status_of(error) : SOURCE_OK, "%s", qp_mtus_advice(error));
    /* A sweep of the fabric names every node anyway. */
    if (every && (poll->thorough || !(poll->wanted & TABLE(FABRIC_PORTS))))
        peer_lookup_run(task->state, task, qps);
}

static int dump_kind(struct device_task *task, enum resource_kind kind)
{
    if (kind != RESOURCE_CTX)
        return kind == RESOURCE_QP ? qps_dump(task) : objects_dump(task, kind);
    /* Our own context must not be among them. */
    pthread_mutex_lock(&task->device->verbs_lock);
    int error = objects_dump(task, kind);
    pthread_mutex_unlock(&task->device->verbs_lock);
    return error;
}

static bool has_too_many_for_a_check(struct device_task *task)
{
    if (!task->poll.demand.only_for_verdict)
        return false;
    uint64_t qps = resources_count(task->device, RESOURCE_QP);
    if (atomic_fetch_add(&task->poll.backend->qps_met_by_check, qps) + qps <= MAX_QPS_FOR_A_CHECK)
        return false;
    task_note(task, "objects", objects_source.tables, SOURCE_UNAVAILABLE,
              "a check lists no more than %d QPs; for the rest, see rdmatop --tables findings", MAX_QPS_FOR_A_CHECK);
    return true;
}

static void dump_objects(struct device_task *task)
{
    table_set wanted = task->poll.wanted;
    size_t objects = 0;
    int error;

    /* A check wants no rates, so it needs no dump before the one that it waits for. */
    if (!task_needs_netlink(task) || (task->poll.demand.only_for_verdict && !task->poll.finish_ns) ||
        has_too_many_for_a_check(task))
        return;
    /* Owners are counted from every kind of object, and a QP's addresses are those of its CM ID. */
    wanted |= (wanted & OWNER_TABLES ? OBJECT_TABLES : 0) | (wanted & TABLE(QPS) ? TABLE(CM_IDS) : 0);
    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++) {
        enum table_id table = resource_tables[kind];
        if (!(wanted & TABLE_BIT(table)))
            continue;
        error = dump_kind(task, kind);
        if (error == -EOPNOTSUPP && kind == RESOURCE_QP)
            task_note(task, "objects", objects_source.tables, SOURCE_UNAVAILABLE,
                      "%s: its driver cannot describe QPs, so they are counted but not listed", task->device->name);
        if (error)
            task_fail(task, table, error);
        else if (kind == RESOURCE_QP)
            read_paths(task);
        objects += section_count(task->fresh[table]);
    }
    if (wanted & TABLE(COUNTER_SETS) && (error = counter_sets_dump(task)))
        task_fail(task, TABLE_COUNTER_SETS, error);
    /* Time spent stuck is no cost of the dump, and must not put off the next one for minutes. */
    task->max_cost_ns = MAX_COST_OF_NONE + objects * MAX_COST_OF_EACH;
}

static void find_peers(const struct source_poll *poll, struct section *qps, const struct section *cm_ids)
{
    const struct section *ports = store_acquire(poll->backend->store, TABLE_PORTS);

    peers_from_cm_ids(qps, cm_ids);
    peers_name(poll, qps);
    peers_within_host(qps, poll->backend->settings->host, ports);
    section_release(ports);
}

static struct section *qps_of_job(const struct section *qps, const struct section *processes, const char *name)
{
    struct map jobs = { 0 };
    struct section *kept = section_create(TABLE_QPS, 0);

    SECTION_EACH (const struct process_row, process, processes)
        if (job_is_named(process->job, process->pod, name))
            map_put(&jobs, (uintptr_t)process->job, 0);
    SECTION_EACH (const struct qp_row, qp, qps)
        if (map_get(&jobs, (uintptr_t)qp->job) != MAP_MISSING || job_is_named(qp->job, NULL, name))
            section_add_copy(kept, qp);
    map_clear(&jobs);
    return kept;
}

static void finish(void *state, struct source_poll *poll, struct section *joined[TABLE_COUNT])
{
    struct objects *objects = state;
    uint64_t began_ns = poll_now(poll);

    objects->stamped_cost_ns = poll->cost_ns + objects->finish_cost_ns;
    poll_set_cost(poll, objects->stamped_cost_ns);
    uint64_t period_ns = poll->period_ns;
    /* The rows were stamped before the cost of all dumps, and so the time until the next, was known. */
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        for (size_t i = 0; table != TABLE_SOURCES && i < section_count(joined[table]); i++) {
            struct row *row = section_row(joined[table], i);
            if (row->stale_ns)
                row_stamp(row, row->read_ns, period_ns);
        }
    }
    owners_resolve(&objects->owners, &objects->pool, poll, joined);
    struct section *qps = joined[TABLE_QPS];
    objects->qp_count = section_count(qps);
    if (qps && traffic_lists_qps(poll, qps))
        find_peers(poll, qps, joined[TABLE_CM_IDS]);
    if (qps && poll->demand.job) {
        joined[TABLE_QPS] = qps_of_job(qps, joined[TABLE_PROCESSES], poll->demand.job);
        section_release(qps);
    }
    traffic_take_dump(poll, joined[TABLE_QPS], joined[TABLE_PROCESSES]);
    objects->finish_cost_ns = poll_now(poll) - began_ns;
}

static void poll_objects(void *state, struct source_poll *poll)
{
    static const struct device_pool_plan plan = { .state_size = sizeof(struct peer_lookup),
                                                  .needs_every_result = true,
                                                  .unpublished = TRAFFIC_TABLES,
                                                  .sliced = TABLE(QPS),
                                                  .run = dump_objects,
                                                  .release = peer_lookup_free,
                                                  .finish = finish };
    struct objects *objects = state;

    device_pool_poll(&objects->pool, &plan, poll, objects);
    /* The rows last for two of the periods that they were stamped with, and the next dump must come before then. */
    poll_set_cost(poll, MIN(poll->cost_ns, 3 * objects->stamped_cost_ns / 2));
    /* Only a second dump tells which QPs move. At the background pace it would be 10 s away. */
    if (objects->pool.polls == 1 && poll->wanted & TABLE(SAMPLED_QPS) && objects->qp_count <= MAX_QPS_TO_DUMP_EARLY)
        poll->period_ns = poll->interval_ns;
}

static void release_objects(void *state)
{
    struct objects *objects = state;

    device_pool_release(&objects->pool);
    owner_history_free(&objects->owners);
}

static bool wants_more_qp_detail(const struct demand *before, const struct demand *after)
{
    return demand_tables(after) & TABLE(QPS) &&
           (after->every_mtu > before->every_mtu || after->command_lines > before->command_lines);
}

const struct source objects_source = {
    .name = "objects",
    .tables = OBJECT_TABLES | OWNER_TABLES | TABLE(COUNTER_SETS),
    .live_share = 0.02,
    .background_share = 0.002,
    .background_period_ns = 10 * SECOND,
    .longest_period_ns = 300 * SECOND,
    .state_size = sizeof(struct objects),
    .poll = poll_objects,
    .release = release_objects,
    .wants_more = wants_more_qp_detail,
};
