/* Runs the cluster stage on simulated jobs, for the tests of the job rules and the measurement of their accuracy. */
#pragma once

#include "analysis/cluster/cluster_analysis.h"
#include "feed/demo_job.h"
#include "model/finding_rows.h"

#include <stdlib.h>

struct watched_job {
    struct job_plan plan;
    struct demo_job *job;
    struct cluster_analysis *cluster;
    struct snapshot *sampled, *seen; /* by host: what it sampled, and what the viewer has, with the findings */
    unsigned seconds;
    unsigned watched_hosts;    /* the first so many */
    unsigned late_host, lag_s; /* that host's samples stop coming while `lag_s` is above 0 */
};

static inline struct watched_job watch_job(struct job_plan plan, bool has_addresses, unsigned from_s)
{
    return (struct watched_job){ .plan = plan,
                                 .job = demo_job_create(&plan, NULL, has_addresses, 1800000000 * SECOND),
                                 .cluster = cluster_analysis_create(NULL),
                                 .sampled = allocate(plan.hosts, sizeof(struct snapshot)),
                                 .seen = allocate(plan.hosts, sizeof(struct snapshot)),
                                 .seconds = from_s,
                                 .watched_hosts = plan.hosts };
}

static inline void watch_end(struct watched_job *watch)
{
    for (unsigned host = 0; host < watch->plan.hosts; host++) {
        snapshot_release(&watch->sampled[host]);
        snapshot_release(&watch->seen[host]);
    }
    cluster_analysis_destroy(watch->cluster);
    demo_job_destroy(watch->job);
    free(watch->sampled);
    free(watch->seen);
}

static inline void watch_sample(struct watched_job *watch)
{
    struct snapshot late = { 0 };

    if (watch->lag_s)
        snapshot_copy(&late, &watch->sampled[watch->late_host]);
    demo_job_sample(watch->job, watch->seconds++, 1, watch->sampled);
    if (watch->lag_s) {
        watch->lag_s--;
        snapshot_age(&late, SECOND);
        snapshot_release(&watch->sampled[watch->late_host]);
        watch->sampled[watch->late_host] = late;
    }
}

static inline void watch_analyse(struct watched_job *watch)
{
    cluster_analysis_run(watch->cluster, watch->sampled, watch->watched_hosts, watch->seconds * SECOND);
    for (unsigned host = 0; host < watch->watched_hosts; host++) {
        snapshot_copy(&watch->seen[host], &watch->sampled[host]);
        cluster_analysis_attach(watch->cluster, &watch->seen[host]);
    }
}

struct outcome {
    struct finding_row first; /* the first that names the faulty host; its kind is 0 if there was none */
    unsigned first_s;         /* after the fault */
    bool named_other_host, named_other_rank, warned, informed;
};

static inline void note_finding(struct outcome *outcome, const struct watched_job *watch,
                                const struct finding_row *finding)
{
    const struct job_plan *plan = &watch->plan;
    bool is_faulty =
        plan->fault && watch->seconds > plan->fault_s && finding->subject.host == demo_job_host_name(plan->fault_host);

    outcome->warned |= finding->severity > SEVERITY_INFO;
    outcome->informed |= finding->severity == SEVERITY_INFO;
    outcome->named_other_host |= finding->subject.host && !is_faulty;
    outcome->named_other_rank |= is_faulty && finding->subject.pid &&
                                 finding->subject.pid != demo_job_pid(plan, plan->fault_host, plan->fault_rail);
    if (is_faulty && !outcome->first.kind) {
        outcome->first = *finding;
        outcome->first_s = watch->seconds - (unsigned)plan->fault_s;
    }
}

static inline void watch_note(struct outcome *outcome, const struct watched_job *watch)
{
    for (unsigned host = 0; host < watch->watched_hosts; host++)
        SECTION_EACH (const struct finding_row, finding, watch->seen[host].sections[TABLE_FINDINGS])
            if (finding_is_about_a_job(finding))
                note_finding(outcome, watch, finding);
}

/* Sums up the findings about the job in each second until then. */
static inline struct outcome watch_until(struct watched_job *watch, unsigned until_s)
{
    struct outcome outcome = { 0 };

    while (watch->seconds < until_s) {
        watch_sample(watch);
        watch_analyse(watch);
        watch_note(&outcome, watch);
    }
    return outcome;
}

static inline double draw(const struct job_plan *plan, unsigned turn, double least, double most)
{
    return least + (most - least) * sim_job_random(plan, 99, turn);
}

/* A job of which all but the size, the pattern, the library and the fault follow from the seed. */
static inline struct job_plan random_job(unsigned seed, unsigned hosts, bool is_tree, bool is_nccl,
                                         enum job_fault fault)
{
    struct job_plan plan = { .seed = seed, .hosts = hosts, .is_tree = is_tree, .is_nccl = is_nccl, .fault = fault };

    plan.rails = 1U << (unsigned)draw(&plan, 0, 0, hosts > 256 ? 2 : 4);
    plan.compute_s = draw(&plan, 1, 0.1, 1.2);
    plan.collective_s = plan.compute_s * draw(&plan, 2, 0.1, 0.6);
    plan.jitter = draw(&plan, 3, 0.002, 0.02);
    plan.fault_host = (unsigned)draw(&plan, 4, is_tree && fault == JOB_BLACK_HOLE, hosts);
    plan.fault_rail = (unsigned)draw(&plan, 5, 0, plan.rails);
    plan.fault_s = draw(&plan, 6, 26, 30);
    plan.slow_s = (plan.compute_s + plan.collective_s) * draw(&plan, 7, 0.5, 2);
    plan.fault_sleeps = draw(&plan, 8, 0, 1) < 0.5;
    return plan;
}

/* Half of the jobs show their peers' addresses. */
static inline struct outcome run_faulty_job(struct job_plan plan)
{
    struct watched_job watch = watch_job(plan, draw(&plan, 9, 0, 1) < 0.5, 6);
    struct outcome outcome = watch_until(&watch, plan.fault == JOB_RANK_SLOW ? 90 : 50);

    watch_end(&watch);
    return outcome;
}

/* It is watched from before its start until after its end. It writes checkpoints, and one host's connection drops. */
static inline struct outcome run_healthy_job(struct job_plan plan)
{
    plan.checkpoint_every_s = draw(&plan, 10, 25, 45);
    plan.checkpoint_s = draw(&plan, 11, 3, 25);
    plan.one_host_checkpoints = draw(&plan, 12, 0, 1) < 0.5;
    plan.end_s = 110;
    struct watched_job watch = watch_job(plan, draw(&plan, 9, 0, 1) < 0.5, 1);
    struct outcome before = watch_until(&watch, (unsigned)draw(&plan, 13, 10, 100));
    watch.late_host = plan.fault_host;
    watch.lag_s = (unsigned)draw(&plan, 14, 1, 30);
    struct outcome outcome = watch_until(&watch, 155);
    outcome.warned |= before.warned;
    outcome.informed |= before.informed;
    watch_end(&watch);
    return outcome;
}
