#include "backend/device/device_thread_pool.h"

#include <stdlib.h>
#include <string.h>

#define ADD_THREADS_AFTER (40 * MILLISECOND)    /* if the queue stands still for this long */
#define PUBLISH_EARLY_AFTER (250 * MILLISECOND) /* finished devices then wait no longer for the rest */
#define OVERDUE_AFTER (2 * SECOND)              /* a device is then reported as not answering */

struct section *task_part(struct device_task *task, enum table_id table)
{
    if (!task->fresh[table])
        task->fresh[table] = section_create(table, section_count(task->parts[table]));
    return task->fresh[table];
}

void *task_row(struct device_task *task, enum table_id table)
{
    struct row *row = section_add(task_part(task, table));
    row_stamp(row, task->poll.started_ns, task->poll.period_ns);
    return row;
}

void task_note(struct device_task *task, const char *name, table_set explains, enum source_status status,
               const char *reason, ...)
{
    struct source_row *note = task_row(task, TABLE_SOURCES);
    va_list values;

    note->name = name;
    note->tables = explains;
    note->status = (uint8_t)status;
    va_start(values, reason);
    vformat_into(note->reason, sizeof(note->reason), reason, values);
    va_end(values);
}

bool task_needs_netlink(struct device_task *task)
{
    if (!task->device->listing.in_netlink)
        task_note(task, task->poll.source->name, task->poll.source->tables, SOURCE_UNAVAILABLE,
                  "RDMA netlink does not know %s: a capture, another network namespace, or Linux before 4.16",
                  task->device->name);
    return task->device->listing.in_netlink;
}

bool task_may_open_verbs(const struct device_task *task)
{
    return !task->poll.demand.only_for_verdict || !device_mirrors_parent(task->device);
}

void task_fail(struct device_task *task, enum table_id table, int error)
{
    task_note(task, task->poll.source->name, task->poll.source->tables, source_status_of(error),
              "%s: cannot read %s: %s", task->device->name, tables[table]->name, strerror(-error));
    section_release(task->fresh[table]);
    task->fresh[table] = NULL;
    if (!task->parts[table])
        return;
    struct section *kept = task_part(task, table);
    section_append(kept, task->parts[table]);
    for (size_t i = 0; i < kept->count; i++)
        ((struct row *)section_row(kept, i))->stale_ns = 0;
}

static struct device_task *next_queued_task(struct device_pool *pool)
{
    for (; pool->next_task < pool->tasks.count; pool->next_task++)
        if (pool->tasks.items[pool->next_task]->stage == TASK_QUEUED)
            return pool->tasks.items[pool->next_task];
    return NULL;
}

static void *pool_thread(void *argument)
{
    struct device_pool *pool = argument;

    pthread_mutex_lock(&pool->lock);
    for (;;) {
        struct device_task *task = next_queued_task(pool);
        if (task) {
            task->stage = TASK_RUNNING;
            pthread_mutex_unlock(&pool->lock);
            device_describe(task->device);
            uint64_t began_ns = poll_now(&task->poll);
            task->max_cost_ns = NEVER;
            pool->plan->run(task);
            task->cost_ns = MIN(poll_now(&task->poll) - began_ns, task->max_cost_ns);
            pthread_mutex_lock(&pool->lock);
            task->stage = TASK_FINISHED;
            if (!next_queued_task(pool))
                pthread_cond_broadcast(&pool->work_done);
        } else if (pool->stopping || pool->idle_threads) {
            break;
        } else {
            pool->idle_threads++;
            pthread_cond_wait(&pool->work_ready, &pool->lock);
            pool->idle_threads--;
        }
    }
    pool->threads--;
    pthread_cond_broadcast(&pool->work_done);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static void add_threads(struct device_pool *pool, size_t count)
{
    pthread_t thread;

    for (; count; count--) {
        thread_start(&thread, pool_thread, pool);
        pthread_detach(thread);
        pool->threads++;
    }
}

static void free_task(struct device_pool *pool, struct device_task *task)
{
    if (pool->plan->release)
        pool->plan->release(task->state);
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        section_release(task->parts[table]);
        section_release(task->fresh[table]);
    }
    device_release(task->device);
    free(task->state);
    free(task);
}

/* Orders the tasks as the devices are. The task of a removed device stays at the end until its run returns. */
static void match_devices(struct device_pool *pool, const struct device_list *list)
{
    __typeof__(pool->tasks) old = pool->tasks;
    size_t searched = 0;

    memset(&pool->tasks, 0, sizeof(pool->tasks));
    LIST_EACH (device, list->devices) {
        struct device_task *task = NULL;
        for (size_t tried = 0; tried < old.count && !task; tried++, searched++) {
            struct device_task **candidate = &old.items[searched % old.count];
            if (*candidate && (*candidate)->device == *device) {
                task = *candidate;
                *candidate = NULL;
            }
        }
        if (!task) {
            task = NEW(struct device_task);
            task->device = device_hold(*device);
            task->state = allocate(1, MAX(pool->plan->state_size, 1));
        }
        task->wanted = true;
        *LIST_PUSH(pool->tasks) = task;
    }
    LIST_EACH (gone, old) {
        if (*gone && (*gone)->stage == TASK_RUNNING) {
            (*gone)->wanted = false;
            *LIST_PUSH(pool->tasks) = *gone;
        } else if (*gone) {
            free_task(pool, *gone);
        }
    }
    free(old.items);
    pool->next_task = 0;
}

/* Takes the results of finished runs, and queues each task that has not run for this poll. */
static bool gather_and_queue(struct device_pool *pool, const struct source_poll *poll, uint64_t poll_number)
{
    bool has_results = false, queued = false;

    LIST_EACH (each, pool->tasks) {
        struct device_task *task = *each;
        if (task->stage == TASK_FINISHED) {
            for (enum table_id table = 0; table < TABLE_COUNT; table++) {
                section_replace(&task->parts[table], task->fresh[table]);
                task->fresh[table] = NULL;
            }
            task->last_cost_ns = task->cost_ns;
            task->stage = TASK_IDLE;
            has_results = true;
            /* A slow run from an earlier poll serves this one too, unless something new was asked for. */
            if (!poll->finish_ns && !(poll->wanted & ~task->poll.wanted) && task->cost_ns > PUBLISH_EARLY_AFTER)
                task->poll_number = poll_number;
            pool->has_late_result |= task->poll_number != poll_number;
        }
        if (task->stage == TASK_IDLE && task->wanted && task->poll_number != poll_number) {
            task->poll = *poll;
            task->poll.started_ns = poll_now(poll);
            poll_set_cost(&task->poll, 0);
            task->poll_number = poll_number;
            task->stage = TASK_QUEUED;
            queued = true;
        }
    }
    if (queued) {
        pool->next_task = 0;
        if (pool->idle_threads)
            pthread_cond_signal(&pool->work_ready);
        else
            add_threads(pool, 1);
    }
    return has_results;
}

/* The task that has been under way longest. Those begun before `began_after_ns` have timed out, and do not count. */
static const struct device_task *slowest_task(const struct device_pool *pool, uint64_t began_after_ns)
{
    const struct device_task *slowest = NULL;

    LIST_EACH (task, pool->tasks)
        if ((*task)->wanted && (*task)->stage != TASK_IDLE && (*task)->poll.started_ns >= began_after_ns &&
            (!slowest || (*task)->poll.started_ns < slowest->poll.started_ns))
            slowest = *task;
    return slowest;
}

/* Publishes one row for each name among the notes: the first that reports a problem, if any does. */
static void report_notes(struct source_poll *poll, const struct section *notes)
{
    LIST(struct source_row) merged = { 0 };

    SECTION_EACH (const struct source_row, note, notes) {
        struct source_row *kept = NULL;
        LIST_EACH (row, merged)
            kept = strcmp(row->name, note->name) == 0 ? row : kept;
        if (!kept || (kept->status == SOURCE_OK && note->status != SOURCE_OK))
            *(kept ? kept : LIST_PUSH(merged)) = *note;
    }
    LIST_EACH (row, merged) {
        row_stamp(&row->head, poll_now(poll), poll->period_ns);
        if (strcmp(row->name, poll->source->name) == 0)
            source_say(&poll->report, row->status, "%s", row->reason);
        else
            backend_report(poll->backend, row);
    }
    free(merged.items);
}

/* Only the source's thread makes an idle task run, so the answer holds until it does. */
static bool is_idle(struct device_pool *pool, const struct device_task *task)
{
    pthread_mutex_lock(&pool->lock);
    bool idle = task->stage == TASK_IDLE;
    pthread_mutex_unlock(&pool->lock);
    return idle;
}

static struct section *join_parts(struct device_pool *pool, enum table_id table)
{
    size_t rows = 0, devices = 0, parts = 0;

    LIST_EACH (task, pool->tasks) {
        devices += (*task)->wanted;
        parts += (*task)->wanted && (*task)->parts[table];
        rows += section_count((*task)->parts[table]);
    }
    if (devices && !parts)
        return NULL;
    struct section *joined = section_create(table, rows);
    LIST_EACH (task, pool->tasks) {
        size_t count = (*task)->wanted ? section_count((*task)->parts[table]) : 0;
        if (!count)
            continue;
        section_append(joined, (*task)->parts[table]);
        if (pool->plan->sliced & TABLE_BIT(table) && is_idle(pool, *task))
            section_replace(&(*task)->parts[table], section_slice(joined, joined->count - count, count));
    }
    return joined;
}

table_set device_pool_tables_from(const struct device_pool *pool, const char *device)
{
    table_set present = 0;

    LIST_EACH (task, pool->tasks)
        for (enum table_id table = 0; (*task)->wanted && (*task)->device->name == device && table < TABLE_COUNT;
             table++)
            present |= (*task)->parts[table] ? TABLE_BIT(table) : 0;
    return present;
}

/* Runs without the lock: only this thread changes the list of tasks and their parts. */
static void publish(struct device_pool *pool, struct source_poll *poll, void *source_state)
{
    struct section *joined[TABLE_COUNT] = { 0 };
    uint64_t began_ns = poll_now(poll), tasks_cost_ns = 0;

    LIST_EACH (task, pool->tasks)
        tasks_cost_ns += (*task)->last_cost_ns;
    poll_set_cost(poll, tasks_cost_ns);
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (table == TABLE_SOURCES || poll->source->tables & TABLE_BIT(table))
            joined[table] = join_parts(pool, table);
    if (pool->plan->finish)
        pool->plan->finish(source_state, poll, joined);
    poll_set_cost(poll, tasks_cost_ns + poll_now(poll) - began_ns);
    report_notes(poll, joined[TABLE_SOURCES]);
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        if (table == TABLE_SOURCES ||
            !(poll->wanted & poll->source->tables & ~pool->plan->unpublished & TABLE_BIT(table)))
            section_release(joined[table]);
        else
            store_publish(poll->backend->store, table, joined[table]);
    }
}

/* Doubles the threads whenever the queue has stood still, so that even hundreds of stuck devices are soon passed. */
static void wait_for_tasks(struct device_pool *pool, const struct io *io, uint64_t now_ns)
{
    const struct device_task *waiting = next_queued_task(pool);

    thread_wait(&pool->work_done, &pool->lock, now_ns,
                now_ns + (io->is_for_capture ? CAPTURE_PATIENCE : ADD_THREADS_AFTER));
    if (waiting && waiting->stage == TASK_QUEUED && !pool->idle_threads)
        add_threads(pool, MIN(MAX(pool->threads, 1), pool->tasks.count - pool->next_task));
}

static void explain_no_device(struct source_poll *poll, const struct device_list *list)
{
    if (list->error)
        source_say(&poll->report, source_status_of(list->error), "cannot list RDMA devices: %s",
                   strerror(-list->error));
    else if (list->unchosen)
        source_say(&poll->report, SOURCE_UNAVAILABLE, "--device and --exclude leave none of the %zu RDMA devices",
                   list->unchosen);
    else
        source_say(&poll->report, SOURCE_UNAVAILABLE, "no RDMA device found; try --demo for a simulated cluster");
}

void device_pool_poll(struct device_pool *pool, const struct device_pool_plan *plan, struct source_poll *poll,
                      void *source_state)
{
    uint64_t timeout_ns = poll->backend->settings->timeout_ns, published_ns = poll->started_ns;
    uint64_t given_up_ns = poll->finish_ns && poll->started_ns > timeout_ns ? poll->started_ns - timeout_ns : 0;
    struct device_list list;
    bool has_results = false;

    if (!pool->plan) {
        *pool = (struct device_pool){ .plan = plan, .lock = PTHREAD_MUTEX_INITIALIZER };
        thread_condition_init(&pool->work_ready);
        thread_condition_init(&pool->work_done);
    }
    inventory_for_poll(poll, &list);
    pthread_mutex_lock(&pool->lock);
    match_devices(pool, &list);
    pool->devices = &list;
    for (uint64_t poll_number = ++pool->polls;;) {
        bool has_more = gather_and_queue(pool, poll, poll_number);
        uint64_t now_ns = poll_now(poll);
        has_results |= has_more;
        /* Each publication copies the large tables. Once there is one, the next can wait while results keep coming. */
        if (has_more && plan->sliced && poll_number > 1)
            published_ns = now_ns;
        bool done = !slowest_task(pool, given_up_ns);
        bool out_of_time = poll->finish_ns ? now_ns >= poll->finish_ns || *poll->cancelled
                                           : now_ns >= poll->started_ns + poll->period_ns || *poll->interrupted;
        if (done || out_of_time || (pool->has_late_result && plan->needs_every_result) ||
            ((has_results || plan->lists_stuck_devices) && now_ns >= published_ns + PUBLISH_EARLY_AFTER)) {
            pthread_mutex_unlock(&pool->lock);
            if (has_results || done || plan->lists_stuck_devices)
                publish(pool, poll, source_state);
            pthread_mutex_lock(&pool->lock);
            published_ns = poll_now(poll);
            has_results = pool->has_late_result = false;
        } else {
            wait_for_tasks(pool, poll->backend->io, now_ns);
        }
        if (done || out_of_time)
            break;
    }
    const struct device_task *slowest = slowest_task(pool, 0);
    uint64_t late_ns = slowest ? poll_now(poll) - slowest->poll.started_ns : 0;
    if (slowest && (poll->finish_ns || late_ns >= OVERDUE_AFTER + 2 * slowest->last_cost_ns))
        source_say(&poll->report, SOURCE_STALE, "%s has not answered for %.0f s", slowest->device->name,
                   to_seconds(late_ns));
    pthread_mutex_unlock(&pool->lock);
    if (!list.devices.count)
        explain_no_device(poll, &list);
    pool->devices = NULL;
    device_list_free(&list);
}

void device_pool_release(void *state)
{
    struct device_pool *pool = state;

    if (!pool->plan)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->work_ready);
    while (pool->threads)
        pthread_cond_wait(&pool->work_done, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    LIST_EACH (task, pool->tasks)
        free_task(pool, *task);
    free(pool->tasks.items);
}
