#include "backend/host/crew.h"

#include <stdlib.h>
#include <string.h>

#define HELD_UP_AFTER (40 * MILLISECOND)        /* then more threads join in */
#define PUBLISH_EARLY_AFTER (250 * MILLISECOND) /* then finished devices wait no longer for the rest */
#define OVERDUE_AFTER (2 * SECOND)              /* then a device is reported as not answering */

struct section *job_part(struct job *job, enum table_id table)
{
    if (!job->fresh[table])
        job->fresh[table] = section_create(table, section_count(job->parts[table]));
    return job->fresh[table];
}

void *job_row(struct job *job, enum table_id table)
{
    struct row *row = section_add(job_part(job, table));
    row_stamp(row, job->poll.started_ns, job->poll.period_ns);
    return row;
}

void job_note(struct job *job, const char *name, table_set explains, enum source_status status, const char *reason, ...)
{
    struct source_row *note = job_row(job, TABLE_SOURCES);
    va_list values;

    note->name = name;
    note->tables = explains;
    note->status = (uint8_t)status;
    va_start(values, reason);
    vformat_into(note->reason, sizeof(note->reason), reason, values);
    va_end(values);
}

bool job_needs_netlink(struct job *job)
{
    if (!job->device->listing.in_netlink)
        job_note(job, job->poll.source->name, job->poll.source->tables, SOURCE_UNAVAILABLE,
                 "RDMA netlink does not know %s: a capture, another network namespace, or Linux before 4.16",
                 job->device->name);
    return job->device->listing.in_netlink;
}

bool job_may_open_verbs(const struct job *job)
{
    return !job->poll.demand.only_for_verdict || !device_mirrors_parent(job->device);
}

void job_fail(struct job *job, enum table_id table, int error)
{
    job_note(job, job->poll.source->name, job->poll.source->tables, source_status_of(error), "%s: cannot read %s: %s",
             job->device->name, tables[table]->name, strerror(-error));
    section_release(job->fresh[table]);
    job->fresh[table] = NULL;
    if (!job->parts[table])
        return;
    struct section *kept = job_part(job, table);
    section_append(kept, job->parts[table]);
    for (size_t i = 0; i < kept->count; i++)
        ((struct row *)section_row(kept, i))->stale_ns = 0;
}

static struct job *next_queued(struct crew *crew)
{
    for (; crew->next_job < crew->jobs.count; crew->next_job++)
        if (crew->jobs.items[crew->next_job]->stage == JOB_QUEUED)
            return crew->jobs.items[crew->next_job];
    return NULL;
}

static void *work(void *argument)
{
    struct crew *crew = argument;

    pthread_mutex_lock(&crew->lock);
    for (;;) {
        struct job *job = next_queued(crew);
        if (job) {
            job->stage = JOB_RUNNING;
            pthread_mutex_unlock(&crew->lock);
            device_describe(job->device);
            uint64_t began_ns = poll_now(&job->poll);
            job->cost_ns = 0;
            crew->plan->run(job);
            job->cost_ns = job->cost_ns ? job->cost_ns : poll_now(&job->poll) - began_ns;
            pthread_mutex_lock(&crew->lock);
            job->stage = JOB_FINISHED;
            if (!next_queued(crew))
                pthread_cond_broadcast(&crew->work_done);
        } else if (crew->stopping || crew->idle_threads) {
            break;
        } else {
            crew->idle_threads++;
            pthread_cond_wait(&crew->work_ready, &crew->lock);
            crew->idle_threads--;
        }
    }
    crew->threads--;
    pthread_cond_broadcast(&crew->work_done);
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

static void add_threads(struct crew *crew, size_t count)
{
    pthread_t thread;

    for (; count; count--) {
        thread_start(&thread, work, crew);
        pthread_detach(thread);
        crew->threads++;
    }
}

static void free_job(struct crew *crew, struct job *job)
{
    if (crew->plan->release)
        crew->plan->release(job->state);
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        section_release(job->parts[table]);
        section_release(job->fresh[table]);
    }
    device_release(job->device);
    free(job->state);
    free(job);
}

/* Puts the jobs in the devices' order. That of a device that has gone stays at the end until its run returns. */
static void match_devices(struct crew *crew, const struct device_list *list)
{
    __typeof__(crew->jobs) old = crew->jobs;
    size_t searched = 0;

    memset(&crew->jobs, 0, sizeof(crew->jobs));
    LIST_EACH (device, list->devices) {
        struct job *job = NULL;
        for (size_t tried = 0; tried < old.count && !job; tried++, searched++) {
            struct job **candidate = &old.items[searched % old.count];
            if (*candidate && (*candidate)->device == *device) {
                job = *candidate;
                *candidate = NULL;
            }
        }
        if (!job) {
            job = NEW(struct job);
            job->device = device_hold(*device);
            job->state = allocate(1, MAX(crew->plan->state_size, 1));
        }
        job->wanted = true;
        *LIST_PUSH(crew->jobs) = job;
    }
    LIST_EACH (gone, old) {
        if (*gone && (*gone)->stage == JOB_RUNNING) {
            (*gone)->wanted = false;
            *LIST_PUSH(crew->jobs) = *gone;
        } else if (*gone) {
            free_job(crew, *gone);
        }
    }
    free(old.items);
    crew->next_job = 0;
}

/* Takes over finished runs' results, and queues each job that has not run for this poll. */
static bool gather_and_queue(struct crew *crew, const struct poll *poll, uint64_t turn)
{
    bool news = false, queued = false;

    LIST_EACH (each, crew->jobs) {
        struct job *job = *each;
        if (job->stage == JOB_FINISHED) {
            for (enum table_id table = 0; table < TABLE_COUNT; table++) {
                section_replace(&job->parts[table], job->fresh[table]);
                job->fresh[table] = NULL;
            }
            job->last_cost_ns = job->cost_ns;
            job->stage = JOB_IDLE;
            news = true;
            /* A slow run from an earlier poll serves this one too, unless something new was asked for. */
            if (!poll->finish_ns && !(poll->wanted & ~job->poll.wanted) && job->cost_ns > PUBLISH_EARLY_AFTER)
                job->turn = turn;
        }
        if (job->stage == JOB_IDLE && job->wanted && job->turn != turn) {
            job->poll = *poll;
            job->poll.started_ns = poll_now(poll);
            job->poll.period_ns = source_period(poll->source, poll->live, poll->interval_ns, 0);
            job->turn = turn;
            job->stage = JOB_QUEUED;
            queued = true;
        }
    }
    if (queued) {
        crew->next_job = 0;
        if (crew->idle_threads)
            pthread_cond_signal(&crew->work_ready);
        else
            add_threads(crew, 1);
    }
    return news;
}

/* The job that has been under way longest, but not one that an export has already given up on. */
static const struct job *slowest_job(const struct crew *crew, uint64_t began_after_ns)
{
    const struct job *slowest = NULL;

    LIST_EACH (job, crew->jobs)
        if ((*job)->wanted && (*job)->stage != JOB_IDLE && (*job)->poll.started_ns >= began_after_ns &&
            (!slowest || (*job)->poll.started_ns < slowest->poll.started_ns))
            slowest = *job;
    return slowest;
}

/* One row for each side source: the first device's complaint, if any has one. */
static void report_notes(struct poll *poll, const struct section *notes)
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
        row_stamp(&row->head, poll_now(poll), poll_period(poll));
        if (strcmp(row->name, poll->source->name) == 0)
            source_say(&poll->report, row->status, "%s", row->reason);
        else
            backend_report(poll->backend, row);
    }
    free(merged.items);
}

static struct section *join(const struct crew *crew, enum table_id table)
{
    size_t rows = 0, devices = 0, parts = 0;

    LIST_EACH (job, crew->jobs) {
        devices += (*job)->wanted;
        parts += (*job)->wanted && (*job)->parts[table];
        rows += section_count((*job)->parts[table]);
    }
    if (devices && !parts)
        return NULL;
    struct section *joined = section_create(table, rows);
    LIST_EACH (job, crew->jobs)
        if ((*job)->wanted)
            section_append(joined, (*job)->parts[table]);
    return joined;
}

table_set crew_tables_from(const struct crew *crew, const char *device)
{
    table_set present = 0;

    LIST_EACH (job, crew->jobs)
        for (enum table_id table = 0; (*job)->wanted && (*job)->device->name == device && table < TABLE_COUNT; table++)
            present |= (*job)->parts[table] ? TABLE_BIT(table) : 0;
    return present;
}

/* Runs without the lock: only this thread changes the list of jobs and their parts. */
static void publish(struct crew *crew, struct poll *poll, void *source_state)
{
    struct section *joined[TABLE_COUNT] = { 0 };
    uint64_t began_ns = poll_now(poll);

    poll->cost_ns = 1;
    LIST_EACH (job, crew->jobs)
        poll->cost_ns += (*job)->last_cost_ns;
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (table == TABLE_SOURCES || poll->source->tables & TABLE_BIT(table))
            joined[table] = join(crew, table);
    if (crew->plan->finish)
        crew->plan->finish(source_state, poll, joined);
    poll->cost_ns += poll_now(poll) - began_ns;
    report_notes(poll, joined[TABLE_SOURCES]);
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        if (table == TABLE_SOURCES || !(poll->wanted & poll->source->tables & TABLE_BIT(table)))
            section_release(joined[table]);
        else if (table == TABLE_VLS)
            backend_publish_vls(poll->backend, VLS_OF_HOST, joined[table]);
        else
            store_publish(poll->backend->store, table, joined[table]);
    }
}

static void start_crew(struct crew *crew, const struct crew_plan *plan)
{
    crew->plan = plan;
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->work_ready, NULL);
    pthread_cond_init(&crew->work_done, NULL);
}

/* Doubles the threads whenever the queue has stood still, so that even hundreds of stuck devices are soon passed. */
static void wait_a_little(struct crew *crew, uint64_t now_ns)
{
    const struct job *waiting = next_queued(crew);

    pace_wait(&crew->work_done, &crew->lock, now_ns, now_ns + HELD_UP_AFTER);
    if (waiting && waiting->stage == JOB_QUEUED && !crew->idle_threads)
        add_threads(crew, MIN(MAX(crew->threads, 1), crew->jobs.count - crew->next_job));
}

static void explain_no_device(struct poll *poll, const struct device_list *list)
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

void crew_poll(struct crew *crew, const struct crew_plan *plan, struct poll *poll, void *source_state)
{
    uint64_t timeout_ns = poll->backend->settings->timeout_ns, published_ns = poll->started_ns;
    uint64_t given_up_ns = poll->finish_ns && poll->started_ns > timeout_ns ? poll->started_ns - timeout_ns : 0;
    struct device_list list;
    bool news = false;

    if (!crew->plan)
        start_crew(crew, plan);
    inventory_for_poll(poll, &list);
    /* Not 0, which would count waiting for a stuck device as cost. */
    poll->cost_ns = 1;
    pthread_mutex_lock(&crew->lock);
    match_devices(crew, &list);
    crew->devices = &list;
    for (uint64_t turn = ++crew->turns;;) {
        news |= gather_and_queue(crew, poll, turn);
        uint64_t now_ns = poll_now(poll);
        bool done = !slowest_job(crew, given_up_ns);
        bool out_of_time = poll->finish_ns ? now_ns >= poll->finish_ns || *poll->cancelled
                                           : now_ns >= poll->started_ns + poll_period(poll) || *poll->interrupted;
        if (done || out_of_time ||
            ((news || plan->lists_stuck_devices) && now_ns >= published_ns + PUBLISH_EARLY_AFTER)) {
            pthread_mutex_unlock(&crew->lock);
            if (news || done || plan->lists_stuck_devices)
                publish(crew, poll, source_state);
            pthread_mutex_lock(&crew->lock);
            published_ns = poll_now(poll);
            news = false;
        } else {
            wait_a_little(crew, now_ns);
        }
        if (done || out_of_time)
            break;
    }
    const struct job *slowest = slowest_job(crew, 0);
    uint64_t late_ns = slowest ? poll_now(poll) - slowest->poll.started_ns : 0;
    if (slowest && (poll->finish_ns || late_ns >= OVERDUE_AFTER + 2 * slowest->last_cost_ns))
        source_say(&poll->report, SOURCE_STALE, "%s has not answered for %.0f s", slowest->device->name,
                   to_seconds(late_ns));
    pthread_mutex_unlock(&crew->lock);
    if (!list.devices.count)
        explain_no_device(poll, &list);
    crew->devices = NULL;
    device_list_free(&list);
}

void crew_release(void *state)
{
    struct crew *crew = state;

    if (!crew->plan)
        return;
    pthread_mutex_lock(&crew->lock);
    crew->stopping = true;
    pthread_cond_broadcast(&crew->work_ready);
    while (crew->threads)
        pthread_cond_wait(&crew->work_done, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
    LIST_EACH (job, crew->jobs)
        free_job(crew, *job);
    free(crew->jobs.items);
}
