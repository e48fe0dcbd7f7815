/* Follows the processes of jobs on one host: whether each exists, runs and receives. */
#include "analysis/job_diagnosis/job_state.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_RANKS = 4096 };
/* Keep-alive messages go on in a hung job. They are far below this share of what the rank received before. */
static const float TRICKLE_SHARE = 0.001F;
/* Management traffic stays below this rate. */
static const float QUIET_PORT_PACKETS_PER_S = 50;

/* A process has a row for each device. */
struct rank_rows {
    const struct process_row *first;
    uint64_t read_ns, stale_ns;
    float packets_per_s;
    bool has_rate, has_active_qp, has_quiet_port, has_other_port;
};

struct rank *rank_of_pid(const struct job_host *host, uint32_t pid)
{
    uint32_t at = map_get(&host->ranks_by_pid, pid);
    return at == MAP_MISSING || !host->ranks.items[at].is_listed ? NULL : &host->ranks.items[at];
}

/* A process that has only opened a device, such as a monitor, takes no part in the job's traffic. */
static bool is_rank(const struct process_row *process)
{
    return process->job && process->pid && process->state != PROCESS_ZOMBIE &&
           (process->held.objects[RESOURCE_QP] || process->held.objects[RESOURCE_MR]);
}

/* Returns MAP_MISSING if the host has too many. */
static uint32_t find_or_add_rank(struct job_host *host, const struct process_row *process)
{
    uint32_t at = map_get(&host->ranks_by_pid, process->pid);
    struct rank *rank = at == MAP_MISSING ? NULL : &host->ranks.items[at];

    if (rank && rank->started_ticks == process->started_ticks && rank->job == process->job) {
        rank->gone_ns = 0;
        return at;
    }
    if (host->ranks.count == MAX_RANKS)
        return MAP_MISSING;
    map_put(&host->ranks_by_pid, process->pid, host->ranks.count);
    *LIST_PUSH(host->ranks) = (struct rank){ .pid = process->pid,
                                             .started_ticks = process->started_ticks,
                                             .job = process->job,
                                             .comm = process->comm ? process->comm : "a process" };
    return (uint32_t)host->ranks.count - 1;
}

static void add_ports(struct rank_rows *rows, const struct job_host *host, const char *device)
{
    SECTION_EACH (const struct port_row, port, host->ports) {
        const struct counter *received = &port->link.counters[RX_PACKETS];
        if (port->device != device || port->link.state != PORT_ACTIVE)
            continue;
        bool is_quiet = received->has_rate && received->raw_per_s < QUIET_PORT_PACKETS_PER_S &&
                        host_reading_is_fresh(host, port->head.read_ns, port->head.stale_ns);
        rows->has_quiet_port |= is_quiet;
        rows->has_other_port |= !is_quiet;
    }
}

static void add_row(struct rank_rows *rows, const struct job_host *host, const struct process_row *process)
{
    rows->stale_ns = rows->first ? MIN(rows->stale_ns, process->head.stale_ns) : process->head.stale_ns;
    rows->read_ns = MAX(rows->read_ns, process->head.read_ns);
    rows->first = rows->first ? rows->first : process;
    if (ROW_HAS(process, traffic.rx_packets_per_s)) {
        rows->has_rate = true;
        rows->packets_per_s += process->traffic.rx_packets_per_s;
    } else if (process->held.qps_active) {
        rows->has_active_qp = true;
    } else {
        add_ports(rows, host, process->device);
    }
}

/* Progress is judged by what a rank receives, since a QP that resends in vain also seems to send. */
static void follow_traffic(struct rank *rank, const struct rank_rows *rows, double elapsed_s)
{
    bool was_still = rank->traffic == TRAFFIC_STILL;

    rank->top_packets_per_s = fmaxf(rank->top_packets_per_s, rows->packets_per_s);
    if (rows->has_active_qp || rows->packets_per_s > TRICKLE_SHARE * rank->top_packets_per_s) {
        rank->traffic = TRAFFIC_MOVING;
        rank->moving_readings += rank->moving_readings < UINT32_MAX;
        rank->top_cpu_ratio = fmaxf(rank->top_cpu_ratio, rows->first->cpu_ratio);
        rank->still_s = 0;
    } else if (rows->has_rate || (rows->has_quiet_port && !rows->has_other_port)) {
        rank->still_s += was_still || rank->traffic == TRAFFIC_MOVING ? elapsed_s : 0;
        rank->traffic = TRAFFIC_STILL;
    } else {
        rank->traffic = TRAFFIC_UNKNOWN;
    }
}

static void add_to_window(struct rank *rank, const struct rank_rows *rows)
{
    const struct process_row *process = rows->first;

    if (rows->read_ns < rank->window_ns + WINDOW_STEP)
        return;
    rank->window_ns = rows->read_ns;
    if (!ROW_HAS(process, cpu_ratio) || !process->state) {
        rank->readings = 0;
        return;
    }
    rank->window[rank->readings++ % RANK_WINDOW] =
        (struct rank_reading){ .cpu_ratio = process->cpu_ratio,
                               .packets_per_s = rows->packets_per_s,
                               .is_running = process->state == PROCESS_RUNNING,
                               .is_moving = rank->traffic == TRAFFIC_MOVING };
}

static void take_reading(struct rank *rank, const struct rank_rows *rows)
{
    /* Nothing is known of the time after the last reading went stale, or of a clock that went back. */
    bool follows = rank->read_ns && rows->read_ns >= rank->read_ns && rows->read_ns <= rank->stale_ns;
    double elapsed_s = follows ? to_seconds(rows->read_ns - rank->read_ns) : 0;

    rank->is_listed = true;
    rank->stale_ns = rows->stale_ns;
    if (rank->read_ns && rows->read_ns == rank->read_ns && rows->first->state == rank->state)
        return;
    rank->window_ns = MIN(rank->window_ns, rows->read_ns);
    if (rows->first->state != rank->state) {
        rank->state_is_first = !rank->state;
        rank->state = rows->first->state;
        rank->state_s = 0;
    } else {
        rank->state_s += elapsed_s;
    }
    follow_traffic(rank, rows, elapsed_s);
    add_to_window(rank, rows);
    rank->read_ns = rows->read_ns;
}

void ranks_update(struct job_host *host, const struct section *processes)
{
    struct rank_rows *rows = allocate(host->ranks.count + processes->count + 1, sizeof(*rows));

    section_replace(&host->processes, section_hold(processes));
    SECTION_EACH (const struct process_row, process, processes) {
        uint32_t at = is_rank(process) ? find_or_add_rank(host, process) : MAP_MISSING;
        if (at != MAP_MISSING)
            add_row(&rows[at], host, process);
    }
    for (size_t i = 0; i < host->ranks.count; i++) {
        host->ranks.items[i].is_listed = false;
        if (rows[i].first)
            take_reading(&host->ranks.items[i], &rows[i]);
    }
    free(rows);
}

/* Oldest first. The window must be full. */
static const struct rank_reading *reading_at(const struct rank *rank, unsigned position)
{
    return &rank->window[(rank->readings + position) % RANK_WINDOW];
}

bool rank_means(const struct rank *rank, struct rank_means *means)
{
    unsigned pause_end = 0, pause = 0;

    *means = (struct rank_means){ 0 };
    if (rank->readings < RANK_WINDOW)
        return false;
    for (unsigned i = 0, still = 0; i < RANK_WINDOW; i++) {
        still = reading_at(rank, i)->is_moving ? 0 : still + 1;
        pause_end = still > pause ? i + 1 : pause_end;
        pause = MAX(pause, still);
    }
    means->pause_share = (double)pause / RANK_WINDOW;
    /* If it never moved, its CPU time is all that there is to know. */
    pause %= RANK_WINDOW;
    for (unsigned i = 0; i < RANK_WINDOW; i++) {
        const struct rank_reading *reading = reading_at(rank, i);
        means->running_share += (double)reading->is_running / RANK_WINDOW;
        means->moving_share += (double)reading->is_moving / RANK_WINDOW;
        if (i < pause_end && i + pause >= pause_end)
            continue;
        means->cpu_ratio += (double)reading->cpu_ratio / (RANK_WINDOW - pause);
        means->packets_per_s += (double)reading->packets_per_s / (RANK_WINDOW - pause);
    }
    return true;
}
