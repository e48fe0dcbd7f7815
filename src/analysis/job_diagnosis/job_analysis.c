/* Keeps each host's ranks and QPs up to date, gathers them by job, and runs the rules. */
#include "analysis/job_diagnosis/job_state.h"

#include "model/gpu_rows.h"

#include <math.h>
#include <stdlib.h>

enum { READINGS_OF_A_MOVING_RANK = 2 };
/* A job that moves this much after a rank has gone or stopped did not need that rank. */
static const struct job_progress SURVIVAL = { .seconds = 8, .readings = 3 };

struct job_analysis *job_analysis_create(const struct thresholds *thresholds)
{
    struct job_analysis *analysis = NEW(struct job_analysis);

    analysis->thresholds = thresholds;
    return analysis;
}

static void free_job(struct job *job)
{
    free(job->ranks.items);
    free(job->gone.items);
    free(job->parties.items);
}

void job_analysis_destroy(struct job_analysis *analysis)
{
    LIST_EACH (host, analysis->hosts) {
        tracked_qps_free(host);
        section_release(host->processes);
        section_release(host->ports);
        section_release(host->gids);
        forget_peers(host);
        LIST_EACH (rank, host->ranks)
            free(rank->peers.items);
        free(host->ranks.items);
        free(host->parts.items);
        map_clear(&host->ranks_by_pid);
    }
    LIST_EACH (job, analysis->jobs)
        free_job(job);
    free(analysis->hosts.items);
    free(analysis->jobs.items);
    map_clear(&analysis->jobs_by_name);
    free(analysis);
}

void job_analysis_observe(struct job_analysis *analysis, size_t position, const struct snapshot *snapshot,
                          finding_list *raised)
{
    const struct section *const *sections = snapshot->sections;

    while (analysis->hosts.count <= position)
        (void)LIST_PUSH(analysis->hosts);
    struct job_host *host = &analysis->hosts.items[position];
    host->name = snapshot->host ? snapshot->host : host->name ? host->name : "this host";
    host->snapshot = sections[TABLE_PROCESSES] || sections[TABLE_QPS] ? snapshot : NULL;
    host->raised = raised;
    if (!host->snapshot)
        return;
    analysis->qps_changed |= !host->ports != !sections[TABLE_PORTS] || !host->gids != !sections[TABLE_GIDS];
    section_replace(&host->ports, section_hold(sections[TABLE_PORTS]));
    section_replace(&host->gids, section_hold(sections[TABLE_GIDS]));
    if (sections[TABLE_PROCESSES] && sections[TABLE_PROCESSES] != host->processes)
        ranks_update(host, sections[TABLE_PROCESSES]);
    if (sections[TABLE_QPS] && sections[TABLE_QPS] != host->qps)
        analysis->qps_changed |= tracked_qps_update(host, sections[TABLE_QPS]);
    balances_update(host);
    LIST_EACH (rank, host->ranks) {
        const struct gpu_process_row *gpu = busiest_gpu_of(snapshot, rank->pid);
        rank->has_gpu_load = gpu;
        rank->gpu_busy_ratio = gpu ? gpu->busy_ratio : 0;
    }
}

struct job *job_named(const struct job_analysis *analysis, const char *name)
{
    uint32_t at = name ? map_get(&analysis->jobs_by_name, (uintptr_t)name) : MAP_MISSING;
    return at == MAP_MISSING ? NULL : &analysis->jobs.items[at];
}

static struct job *find_or_add_job(struct job_analysis *analysis, const char *name)
{
    struct job *job = job_named(analysis, name);

    if (!job) {
        map_put(&analysis->jobs_by_name, (uintptr_t)name, analysis->jobs.count);
        job = LIST_PUSH(analysis->jobs);
        job->name = name;
    }
    return job;
}

static void add_to_job(struct job_analysis *analysis, struct job_host *host, struct rank *rank)
{
    struct job *job = find_or_add_job(analysis, rank->job);

    if (!rank->is_listed && !rank->gone_ns)
        rank->gone_ns = MAX(analysis->now_ns, 1);
    if (rank->is_listed && rank->state != PROCESS_STOPPED)
        rank->job_progress = job->progress;
    if (rank->gone_ns) {
        *LIST_PUSH(job->gone) = (struct member){ host, rank };
    } else if (host_reading_is_fresh(host, rank->read_ns, rank->stale_ns)) {
        job->hosts += !job->ranks.count || job->ranks.items[job->ranks.count - 1].host != host;
        *LIST_PUSH(job->ranks) = (struct member){ host, rank };
    } else if (job->unknown_host != host) {
        job->unknown_host = host;
        job->unknown_hosts++;
    }
}

static void list_parties(struct job *job)
{
    bool by_host = job->hosts >= FEWEST_PARTIES;

    LIST_EACH (member, job->ranks) {
        if (!member->rank->balance.sums.qps ||
            (by_host && job->parties.count && job->parties.items[job->parties.count - 1].host == member->host))
            continue;
        *LIST_PUSH(job->parties) =
            (struct party){ .host = member->host,
                            .rank = by_host ? NULL : member->rank,
                            .balance = by_host ? &host_part(member->host, job->name)->balance : &member->rank->balance,
                            .first_rank = member->rank };
    }
}

static void follow_movement(struct job *job, uint64_t now_ns, double elapsed_s)
{
    double silent_s = INFINITY;
    bool moves = false, is_unknown = false;

    job->was_moving = false;
    LIST_EACH (member, job->ranks) {
        const struct rank *rank = member->rank;
        moves |= rank->traffic == TRAFFIC_MOVING;
        is_unknown |= rank->traffic == TRAFFIC_UNKNOWN && rank->moving_readings;
        job->was_moving |= rank->moving_readings >= READINGS_OF_A_MOVING_RANK;
        job->progress.readings = MAX(job->progress.readings, rank->moving_readings);
        silent_s = rank->traffic == TRAFFIC_STILL ? fmin(silent_s, rank->still_s) : silent_s;
    }
    job->is_silent = !moves && !is_unknown && isfinite(silent_s);
    if (moves) {
        if (job->moved_ns && !job->had_cause)
            job->longest_pause_s = fmax(job->longest_pause_s, job->silent_s);
        job->moved_ns = now_ns;
        /* The time since the last run may have been a long gap, which the job did not spend moving. */
        job->progress.seconds += fmin(elapsed_s, SURVIVAL.seconds / 3);
        job->silent_s = 0;
        job->had_cause = false;
    }
    job->silent_s = job->is_silent ? silent_s : job->silent_s;
}

bool job_has_outlived(const struct job *job, const struct rank *rank)
{
    return job->progress.seconds > rank->job_progress.seconds + SURVIVAL.seconds &&
           job->progress.readings > rank->job_progress.readings + SURVIVAL.readings;
}

static bool is_over(const struct job *job)
{
    return !job->ranks.count && !job->unknown_hosts;
}

/* Ranks move in memory, so this comes after the rules. */
static void forget_gone_ranks(const struct job_analysis *analysis, struct job_host *host)
{
    size_t kept = 0;

    LIST_EACH (rank, host->ranks) {
        const struct job *job = rank->gone_ns ? job_named(analysis, rank->job) : NULL;
        if (job && (is_over(job) || !rank->moving_readings || job_has_outlived(job, rank))) {
            free(rank->peers.items);
            continue;
        }
        if (rank != &host->ranks.items[kept])
            host->ranks.items[kept] = *rank;
        kept++;
    }
    if (kept == host->ranks.count)
        return;
    host->ranks.count = kept;
    map_clear(&host->ranks_by_pid);
    for (size_t i = 0; i < kept; i++)
        map_put(&host->ranks_by_pid, host->ranks.items[i].pid, i);
}

static void end_run(struct job_analysis *analysis)
{
    size_t kept = 0;

    LIST_EACH (host, analysis->hosts) {
        forget_gone_ranks(analysis, host);
        host->snapshot = NULL;
        host->raised = NULL;
    }
    map_clear(&analysis->jobs_by_name);
    LIST_EACH (job, analysis->jobs) {
        if (is_over(job)) {
            free_job(job);
            continue;
        }
        job->had_cause |= job->has_cause;
        job->has_cause = false;
        job->ranks.count = job->gone.count = job->parties.count = job->hosts = job->unknown_hosts = 0;
        job->unknown_host = NULL;
        map_put(&analysis->jobs_by_name, (uintptr_t)job->name, kept);
        analysis->jobs.items[kept++] = *job;
    }
    analysis->jobs.count = kept;
}

void job_analysis_run(struct job_analysis *analysis, uint64_t now_ns)
{
    double elapsed_s = to_seconds(now_ns - MIN(analysis->now_ns, now_ns));

    analysis->now_ns = now_ns;
    analysis->is_undecided = false;
    qps_pair(analysis);
    LIST_EACH (host, analysis->hosts)
        LIST_EACH (rank, host->ranks)
            add_to_job(analysis, host, rank);
    LIST_EACH (job, analysis->jobs) {
        list_parties(job);
        follow_movement(job, now_ns, elapsed_s);
        staircase_learn(job);
        rule_rank_lost(analysis, job);
    }
    rule_qp_stuck(analysis);
    LIST_EACH (job, analysis->jobs) {
        rule_job_silent(analysis, job);
        rule_job_straggler(analysis, job);
    }
    end_run(analysis);
}

bool job_analysis_is_undecided(const struct job_analysis *analysis)
{
    return analysis->is_undecided;
}
