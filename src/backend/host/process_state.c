#include "backend/host/process_state.h"

#include "backend/host/procfs.h"
#include "backend/io/sysfs_read.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* The files that one round may read. A training process has hundreds of threads. */
enum { MAX_PROCESSES = 256, MAX_THREADS = 64, MAX_THREADS_OF_ONE_JOB = 1024 };
/* CPU time comes in ticks of 10 ms, which is too coarse for a shorter span. */
#define SHORTEST_SPAN (400 * MILLISECOND)

static enum process_state first_state(enum process_state state, enum process_state other)
{
    return !state || (other && other < state) ? other : state;
}

/* Spends `allowance` on the newest threads, since those that a library starts for its traffic come late. */
static enum process_state state_of_threads(const struct backend *backend, uint32_t pid, size_t allowance)
{
    enum process_state state = 0;
    char path[PATH_SIZE];
    struct proc_stat stat;
    name_list threads;

    file_names(backend->io, &threads, "%s/%u/task", backend->procfs, pid);
    for (size_t i = threads.count - MIN(allowance, threads.count); i < threads.count; i++)
        if (!proc_stat_read(backend, FORMAT(path, "%u/task/%s", pid, threads.items[i]), &stat))
            state = first_state(state, stat.state);
    name_list_free(&threads);
    return state;
}

static void read_process(const struct source_poll *poll, struct process_sample *sample, size_t thread_allowance)
{
    uint64_t now_ns = poll_now(poll), span_ns = now_ns - sample->read_ns;
    struct proc_stat stat;
    char folder[16];

    if (sample->read_ns && span_ns < MIN(SHORTEST_SPAN, poll->interval_ns / 2) && !poll->thorough)
        return;
    int error = proc_stat_read(poll->backend, FORMAT(folder, "%u", sample->pid), &stat);
    /* A process whose start is unknown may only be hidden from us. */
    sample->has_ended = sample->started_ticks && !poll->thorough &&
                        (error ? error == -ENOENT || error == -ESRCH : stat.started_ticks != sample->started_ticks);
    if (error || sample->has_ended) {
        sample->read_ns = 0;
        return;
    }
    sample->has_cpu = sample->read_ns && span_ns && poll->interval_ns && stat.cpu_ticks >= sample->cpu_ticks;
    if (sample->has_cpu)
        sample->cpu_ratio =
            (float)((double)(stat.cpu_ticks - sample->cpu_ticks) / (double)sysconf(_SC_CLK_TCK) / to_seconds(span_ns));
    sample->cpu_ticks = stat.cpu_ticks;
    sample->read_ns = now_ns;
    sample->state = (uint8_t)stat.state;
    if (stat.threads > 1 && stat.state > PROCESS_BLOCKED && thread_allowance)
        sample->state =
            (uint8_t)first_state(stat.state, state_of_threads(poll->backend, sample->pid, thread_allowance));
}

/* Only a job's ranks are worth the reads of their threads at every interval. */
static bool threads_matter(const struct source_poll *poll, const struct process_row *process)
{
    if (poll->demand.job)
        return job_is_named(process->job, process->pod, poll->demand.job);
    return !poll->demand.only_for_verdict && (process->job || poll->thorough);
}

void process_states_read(struct process_states *states, const struct source_poll *poll, const struct section *processes)
{
    struct process_states fresh = { .next = states->next };
    struct map with_threads = { 0 };

    SECTION_EACH (const struct process_row, process, processes) {
        if (!process->pid || process_states_find(&fresh, process->pid))
            continue;
        const struct process_sample *before = process_states_find(states, process->pid);
        map_put(&fresh.by_pid, process->pid, fresh.samples.count);
        *LIST_PUSH(fresh.samples) =
            before && before->started_ticks == process->started_ticks
                ? *before
                : (struct process_sample){ .pid = process->pid, .started_ticks = process->started_ticks };
        if (threads_matter(poll, process))
            map_put(&with_threads, process->pid, 0);
    }
    size_t count = fresh.samples.count, turns = poll->thorough ? count : MIN(count, MAX_PROCESSES);
    size_t threads = poll->demand.job || poll->thorough ? MAX_THREADS_OF_ONE_JOB : MAX_THREADS;
    for (; turns; turns--) {
        struct process_sample *sample = &fresh.samples.items[fresh.next++ % count];
        read_process(poll, sample,
                     map_get(&with_threads, sample->pid) != MAP_MISSING ? threads / MAX(with_threads.count, 1) : 0);
    }
    map_clear(&with_threads);
    process_states_free(states);
    *states = fresh;
}

const struct process_sample *process_states_find(const struct process_states *states, uint32_t pid)
{
    uint32_t at = map_get(&states->by_pid, pid);
    return at < states->samples.count ? &states->samples.items[at] : NULL;
}

void process_states_free(struct process_states *states)
{
    free(states->samples.items);
    map_clear(&states->by_pid);
}
