/* The findings about jobs and the pairing of QPs, on simulated jobs. The simulator knows the fault; the rules do not.
 */
#include "analysis/check/verdict.h"
#include "analysis/cluster/file_analysis.h"
#include "analysis/job_trials.h"
#include "model/job_pair_rows.h"
#include "rig.h"

#include <string.h>

enum { FAULT_S = 28, RING = false, TREE = true, MPI = false, NCCL = true };

static struct job_plan job_of(unsigned hosts, bool is_tree, bool is_nccl, enum job_fault fault)
{
    return (struct job_plan){ .seed = 1,
                              .hosts = hosts,
                              .rails = 2,
                              .is_tree = is_tree,
                              .is_nccl = is_nccl,
                              .compute_s = 0.31,
                              .collective_s = 0.1,
                              .jitter = 0.01,
                              .fault = fault,
                              .fault_host = hosts - 2,
                              .fault_rail = 1,
                              .fault_s = FAULT_S + 0.3,
                              .slow_s = 0.5 };
}

static struct outcome outcome_of(struct job_plan plan, bool has_addresses, unsigned from_s, unsigned until_s)
{
    struct watched_job watch = watch_job(plan, has_addresses, from_s);
    struct outcome outcome = watch_until(&watch, until_s);

    watch_end(&watch);
    assert_false(outcome.named_other_host || outcome.named_other_rank);
    return outcome;
}

static void assert_names_rank(struct job_plan plan, enum finding_kind kind, unsigned within_s, const char *words)
{
    struct outcome outcome = outcome_of(plan, true, 6, FAULT_S + within_s + 5);

    assert_int_equal(outcome.first.kind, kind);
    assert_int_equal(outcome.first.severity, SEVERITY_WARNING);
    assert_int_equal(outcome.first.subject.pid, demo_job_pid(&plan, plan.fault_host, plan.fault_rail));
    assert_in_range(outcome.first_s, 1, within_s);
    assert_non_null(strstr(outcome.first.message, words));
    assert_string_equal(outcome.first.job, "slurm:" DEMO_JOB_ID);
    assert_true(outcome.first.confidence && *outcome.first.evidence);
    assert_false(verdict_counts(&outcome.first, true));
}

static void a_lost_rank_or_path_is_named_in_every_kind_of_job(void **state)
{
    for (unsigned kind = 0; kind < 8; kind++) {
        unsigned hosts = kind & 4 ? 3 : 20;
        bool is_tree = kind & 1, is_nccl = kind & 2;
        assert_names_rank(job_of(hosts, is_tree, is_nccl, JOB_RANK_STOPPED), FINDING_JOB_HUNG, 10, "is stopped");
        assert_names_rank(job_of(hosts, is_tree, is_nccl, JOB_RANK_KILLED), FINDING_JOB_HUNG, 10, "died");
        assert_names_rank(job_of(hosts, is_tree, is_nccl, JOB_BLACK_HOLE), FINDING_QP_STUCK, 10, "nothing arrives");
    }
}

static void a_black_hole_is_less_sure_without_the_receiver(void **state)
{
    struct job_plan plan = job_of(20, RING, NCCL, JOB_BLACK_HOLE);
    struct outcome outcome = outcome_of(plan, false, 6, FAULT_S + 40);

    assert_int_equal(outcome.first.kind, FINDING_QP_STUCK);
    assert_int_equal(outcome.first.confidence, CONFIDENCE_LOW);
}

static void a_stuck_rank_informs_at_first_and_warns_later(void **state)
{
    for (unsigned kind = 0; kind < 4; kind++) {
        struct watched_job watch = watch_job(job_of(20, kind & 1, kind & 2, JOB_RANK_STUCK), false, 6);
        struct outcome early = watch_until(&watch, FAULT_S + 115), late = watch_until(&watch, FAULT_S + 130);
        watch_end(&watch);
        assert_int_equal(early.first.kind, FINDING_JOB_HUNG);
        assert_false(early.warned || early.named_other_host || late.named_other_host);
        assert_true(late.warned);
        /* All ranks of the host spin, so none can be named. */
        assert_int_equal(early.first.subject.pid, 0);
    }
}

static void a_job_that_hung_before_it_was_watched_is_explained(void **state)
{
    struct job_plan plan = job_of(20, RING, NCCL, JOB_RANK_STUCK);

    plan.fault_sleeps = true;
    struct outcome stuck = outcome_of(plan, false, 500, 502);
    assert_int_equal(stuck.first.subject.pid, demo_job_pid(&plan, plan.fault_host, plan.fault_rail));
    struct outcome stopped = outcome_of(job_of(20, TREE, MPI, JOB_RANK_STOPPED), false, 500, 502);
    assert_true(stopped.warned);
    assert_int_equal(stopped.first.confidence, CONFIDENCE_MEDIUM);
}

static void a_straggler_is_named_whether_it_spins_or_sleeps(void **state)
{
    for (unsigned kind = 0; kind < 4; kind++) {
        struct job_plan plan = job_of(20, kind & 1, kind & 2, JOB_RANK_SLOW);
        struct outcome spinning = outcome_of(plan, false, 6, FAULT_S + 35);
        assert_int_equal(spinning.first.kind, FINDING_JOB_STRAGGLER);
        assert_int_equal(spinning.first.subject.pid, 0);
        plan.fault_sleeps = true;
        assert_names_rank(plan, FINDING_JOB_STRAGGLER, 30, "keeps waiting");
    }
}

static void each_host_of_a_tree_is_told_from_its_ancestors(void **state)
{
    for (unsigned host = 0; host < 15; host++) {
        struct job_plan plan = job_of(15, TREE, MPI, JOB_RANK_STUCK);
        plan.fault_host = host;
        assert_int_equal(outcome_of(plan, false, 6, FAULT_S + 15).first.kind, FINDING_JOB_HUNG);
        plan.fault = JOB_RANK_SLOW;
        assert_int_equal(outcome_of(plan, false, 6, FAULT_S + 30).first.kind, FINDING_JOB_STRAGGLER);
    }
}

/* These jobs' iterations take 0.25 s and 1.5 s, so each host is sampled at the same few points of them. */
static void samples_that_keep_step_with_a_job_blame_no_other_host(void **state)
{
    assert_false(run_faulty_job(random_job(105, 256, TREE, MPI, JOB_RANK_SLOW)).named_other_host);
    assert_false(run_faulty_job(random_job(800476, 100, TREE, MPI, JOB_RANK_SLOW)).named_other_host);
}

/* Two of this job's QPs tie, and are paired only by their PSNs, once the job is slow enough for them to rest. */
static void a_pair_that_is_found_after_the_slowdown_blames_nobody(void **state)
{
    struct watched_job watch = watch_job(random_job(900467, 256, TREE, MPI, JOB_RANK_SLOW), false, 6);

    assert_false(watch_until(&watch, 50).named_other_host);
    watch_end(&watch);
}

static bool leads_elsewhere(const void *row, const void *lid)
{
    return ((const struct qp_row *)row)->peer_lid != *(const unsigned *)lid;
}

/*
 * This job is watched only once it is slow, so its usual balances are those at which it waits. The straggler then dies,
 * and the connection manager takes down the QPs that led to it.
 */
static void a_straggler_that_dies_does_not_seem_to_have_finished(void **state)
{
    struct job_plan slow = job_of(6, RING, MPI, JOB_RANK_SLOW);
    struct outcome outcome = { 0 };

    slow.rails = 1;
    slow.fault_rail = 0;
    slow.compute_s = slow.collective_s = 0.01;
    slow.slow_s = 0.21;
    struct watched_job watch = watch_job(slow, true, FAULT_S + 2);
    unsigned dead_lid = slow.fault_host + 1;
    watch_until(&watch, FAULT_S + 30);
    /* The simulator gives a job one fault, so a twin with the same PSNs at rest takes over. */
    struct job_plan killed = slow;
    killed.fault = JOB_RANK_KILLED;
    killed.compute_s = 30;
    demo_job_destroy(watch.job);
    watch.job = demo_job_create(&killed, NULL, true, 0);
    for (unsigned second = 0; second < 10; second++) {
        watch_sample(&watch);
        for (unsigned host = 0; host < slow.hosts; host++)
            section_keep(&watch.sampled[host].sections[TABLE_QPS], leads_elsewhere, &dead_lid);
        watch_analyse(&watch);
        watch_note(&outcome, &watch);
    }
    watch_end(&watch);
    assert_non_null(strstr(outcome.first.message, "died"));
}

/* Under NCCL, the hosts before the faulty one are behind too, and would be blamed. */
static void nobody_is_named_if_the_faulty_host_is_not_watched(void **state)
{
    for (unsigned kind = 0; kind < 8; kind++) {
        struct job_plan plan = job_of(12, kind & 1, kind & 2, kind & 4 ? JOB_RANK_STUCK : JOB_RANK_SLOW);
        plan.fault_host = 11;
        struct watched_job watch = watch_job(plan, true, 6);
        watch.watched_hosts = 11;
        struct outcome outcome = watch_until(&watch, 170);
        watch_end(&watch);
        assert_false(outcome.warned || outcome.named_other_host);
        assert_int_equal(outcome.informed, plan.fault == JOB_RANK_STUCK);
    }
}

static void a_host_that_stops_answering_is_no_finding(void **state)
{
    struct watched_job watch = watch_job(job_of(8, RING, NCCL, JOB_HEALTHY), true, 6);

    watch_until(&watch, 30);
    watch.late_host = 3;
    watch.lag_s = 40;
    struct outcome outcome = watch_until(&watch, 110);
    watch_end(&watch);
    assert_false(outcome.warned || outcome.informed);
}

static void starts_checkpoints_and_ends_never_warn(void **state)
{
    unsigned informed = 0;

    for (unsigned seed = 0; seed < 48; seed++) {
        struct outcome outcome = run_healthy_job(random_job(seed, 2 + seed % 11, seed & 1, seed & 2, JOB_HEALTHY));
        assert_false(outcome.warned);
        informed += outcome.informed;
    }
    assert_true(informed > 0);
}

/* Returns how many QPs have a peer, each of which must be the right one. */
static unsigned count_right_peers(const struct watched_job *watch, enum peer_source source)
{
    const struct job_plan *plan = &watch->plan;
    unsigned paired = 0;

    for (unsigned host = 0; host < watch->watched_hosts; host++) {
        const struct section *qps = watch->seen[host].sections[TABLE_QPS];
        for (size_t i = 0; i < qps->count; i++) {
            const struct qp_row *qp = section_row(qps, i);
            /* Each rank has two QPs. The one made first leads to the host before it, except on the first host. */
            unsigned peer = (host + ((i % 2 == 0) == (host > 0) ? plan->hosts - 1 : 1)) % plan->hosts;
            if (!qp->peer_host.number)
                continue;
            assert_string_equal(name_by_id(qp->peer_host), demo_job_host_name(peer));
            assert_string_equal(name_by_id(qp->peer_device), qp->device);
            assert_int_equal(qp->peer_pid, demo_job_pid(plan, peer, (unsigned)i / 2));
            assert_int_equal(qp->peer_source, source);
            paired++;
        }
    }
    return paired;
}

static unsigned count_pairs(struct job_plan plan, bool has_addresses, unsigned watched_hosts)
{
    struct watched_job watch = watch_job(plan, has_addresses, 6);

    watch.watched_hosts = watched_hosts;
    watch_until(&watch, FAULT_S + 10);
    unsigned paired = count_right_peers(&watch, has_addresses ? PEER_QP_CONTEXT : PEER_UNIQUE_PAIR);
    watch_end(&watch);
    return paired;
}

static void qps_are_paired_by_address_or_if_unique_and_a_tie_is_unknown(void **state)
{
    struct job_plan hung = job_of(6, RING, NCCL, JOB_RANK_STUCK);

    assert_int_equal(count_pairs(job_of(6, RING, NCCL, JOB_HEALTHY), true, 6), 24);
    assert_int_equal(count_pairs(job_of(6, RING, NCCL, JOB_HEALTHY), true, 3), 8);
    assert_int_equal(count_pairs(job_of(6, RING, MPI, JOB_HEALTHY), false, 6), 24);
    assert_int_equal(count_pairs(job_of(6, RING, NCCL, JOB_HEALTHY), false, 6), 0);
    /* In a staircase the PSNs differ from host to host, but not from rail to rail. */
    assert_int_equal(count_pairs(hung, false, 6), 0);
    hung.rails = 1;
    hung.fault_rail = 0;
    assert_in_range(count_pairs(hung, false, 6), 6, 12);
}

static void job_pairs_add_up_to_the_processes(void **state)
{
    struct watched_job watch = watch_job(job_of(6, TREE, MPI, JOB_HEALTHY), false, 6);
    double of_pairs = 0, of_processes = 0;

    watch_until(&watch, 10);
    /* Host 1 has a parent and two children, and two QPs to each on each rail. */
    assert_int_equal(watch.seen[1].sections[TABLE_JOB_PAIRS]->count, 3 * 2);
    SECTION_EACH (const struct job_pair_row, pair, watch.seen[1].sections[TABLE_JOB_PAIRS]) {
        assert_int_equal(pair->qps, 2);
        of_pairs += pair->tx_packets_per_s;
    }
    SECTION_EACH (const struct process_row, process, watch.seen[1].sections[TABLE_PROCESSES])
        of_processes += process->traffic.tx_packets_per_s;
    assert_true(of_processes > 0);
    assert_float_equal(of_pairs / of_processes, 1, 1e-3);
    watch_end(&watch);
}

static size_t count_job_findings(const struct snapshot *snapshot)
{
    size_t count = 0;

    SECTION_EACH (const struct finding_row, finding, snapshot->sections[TABLE_FINDINGS])
        count += finding_is_about_a_job(finding);
    return count;
}

/* Each host's own analysis sees the silence, and one of them the stopped rank. Together they make one finding. */
static void the_hosts_own_findings_give_way_to_the_whole_jobs(void **state)
{
    struct watched_job watch = watch_job(job_of(4, RING, NCCL, JOB_RANK_STOPPED), true, 6);
    struct file_analysis *file = file_analysis_create(NULL, SECOND);
    size_t count, own = 0;

    while (watch.seconds < FAULT_S + 20) {
        watch_sample(&watch);
        own = 0;
        for (unsigned host = 0; host < 4; host++) {
            analysis_run(file_analysis_of_host(file, watch.sampled[host].host), &watch.sampled[host]);
            own += count_job_findings(&watch.sampled[host]);
            file_analysis_add(file, &watch.sampled[host]);
        }
    }
    const struct snapshot *last = file_analysis_finish(file, &count);
    assert_int_equal(own, 4);
    for (unsigned host = 0; host < count; host++)
        assert_int_equal(count_job_findings(&last[host]), host == watch.plan.fault_host);
    file_analysis_destroy(file);
    watch_end(&watch);
}

typedef void process_change(struct process_row *process, unsigned host);

/* Watches the processes alone. `change` alters them, and may be NULL. */
static struct outcome watch_changed(struct watched_job *watch, process_change *change, unsigned until_s)
{
    struct outcome outcome = { 0 };

    while (watch->seconds < until_s) {
        watch_sample(watch);
        for (unsigned host = 0; host < watch->plan.hosts; host++) {
            section_replace(&watch->sampled[host].sections[TABLE_QPS], NULL);
            SECTION_EACH (struct process_row, process, change ? watch->sampled[host].sections[TABLE_PROCESSES] : NULL)
                change(process, host);
        }
        watch_analyse(watch);
        watch_note(&outcome, watch);
    }
    return outcome;
}

/* A healthy job of 4 hosts, with `first` from the start, `second` from FAULT_S, and `third` for 10 s after `until_s`.
 */
static struct outcome outcome_of_changes(process_change *first, process_change *second, unsigned until_s,
                                         process_change *third)
{
    struct watched_job watch = watch_job(job_of(4, RING, MPI, JOB_HEALTHY), true, 6);

    watch_changed(&watch, first, FAULT_S);
    struct outcome outcome = watch_changed(&watch, second, until_s);
    if (third)
        outcome = watch_changed(&watch, third, until_s + 10);
    watch_end(&watch);
    return outcome;
}

static struct outcome outcome_with(process_change *change, unsigned until_s)
{
    return outcome_of_changes(NULL, change, until_s, NULL);
}

static void go_idle(struct process_row *process, unsigned host)
{
    process->traffic.rx_packets_per_s = process->cpu_ratio = 0;
    process->held.qps_active = 0;
    process->state = PROCESS_SLEEPING;
}

static void suspend(struct process_row *process, unsigned host)
{
    go_idle(process, host);
    process->state = PROCESS_STOPPED;
}

static void end_one_idle_worker(struct process_row *process, unsigned host)
{
    go_idle(process, host);
    process->state = host == 1 && process->pid % 2 ? PROCESS_ZOMBIE : PROCESS_SLEEPING;
}

static void stop_a_rank_that_is_not_needed(struct process_row *process, unsigned host)
{
    if (host == 1 && process->pid % 2)
        suspend(process, host);
}

static void block_one_rank(struct process_row *process, unsigned host)
{
    go_idle(process, host);
    process->state = host == 1 && process->pid % 2 ? PROCESS_BLOCKED : PROCESS_RUNNING;
}

static void stop_one_rank_but_keep_alive(struct process_row *process, unsigned host)
{
    process->traffic.rx_packets_per_s = 2;
    process->state = host == 1 && process->pid % 2 ? PROCESS_STOPPED : PROCESS_RUNNING;
}

static void stop_one_idle_worker(struct process_row *process, unsigned host)
{
    go_idle(process, host);
    stop_a_rank_that_is_not_needed(process, host);
}

static void poll_idly(struct process_row *process, unsigned host)
{
    go_idle(process, host);
    process->state = PROCESS_RUNNING;
}

static void stop_one_polling_worker(struct process_row *process, unsigned host)
{
    poll_idly(process, host);
    stop_a_rank_that_is_not_needed(process, host);
}

static void a_stopped_process_is_a_hang_only_if_the_job_waits_for_it(void **state)
{
    struct outcome never_moved = outcome_of_changes(go_idle, stop_one_idle_worker, 200, NULL);

    assert_true(never_moved.informed);
    assert_false(never_moved.warned);
    assert_false(outcome_of_changes(poll_idly, poll_idly, 100, stop_one_polling_worker).warned);
    assert_false(outcome_of_changes(stop_one_idle_worker, stop_one_idle_worker, 200, NULL).warned);
    /* The job had long been idle; it went on without the process, and then paused; it stopped with the process. */
    assert_false(outcome_of_changes(NULL, go_idle, 100, stop_one_idle_worker).warned);
    assert_false(outcome_of_changes(NULL, stop_a_rank_that_is_not_needed, 100, stop_one_rank_but_keep_alive).warned);
    assert_true(outcome_with(stop_one_idle_worker, FAULT_S + 6).warned);
}

static void silence_needs_other_evidence_to_warn(void **state)
{
    process_change *const harmless[] = { go_idle, suspend, end_one_idle_worker };

    for (size_t i = 0; i < ARRAY_LEN(harmless); i++) {
        struct outcome outcome = outcome_with(harmless[i], 400);
        assert_true(outcome.informed);
        assert_false(outcome.warned || outcome.named_other_host);
    }
    assert_false(outcome_with(stop_a_rank_that_is_not_needed, 100).warned);
    assert_false(outcome_with(block_one_rank, FAULT_S + 115).warned);
    assert_true(outcome_with(block_one_rank, FAULT_S + 125).warned);
    assert_true(outcome_with(stop_one_rank_but_keep_alive, FAULT_S + 6).warned);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lost_rank_or_path_is_named_in_every_kind_of_job),
        cmocka_unit_test(a_black_hole_is_less_sure_without_the_receiver),
        cmocka_unit_test(a_stuck_rank_informs_at_first_and_warns_later),
        cmocka_unit_test(a_job_that_hung_before_it_was_watched_is_explained),
        cmocka_unit_test(a_straggler_is_named_whether_it_spins_or_sleeps),
        cmocka_unit_test(each_host_of_a_tree_is_told_from_its_ancestors),
        cmocka_unit_test(samples_that_keep_step_with_a_job_blame_no_other_host),
        cmocka_unit_test(a_pair_that_is_found_after_the_slowdown_blames_nobody),
        cmocka_unit_test(a_straggler_that_dies_does_not_seem_to_have_finished),
        cmocka_unit_test(nobody_is_named_if_the_faulty_host_is_not_watched),
        cmocka_unit_test(a_host_that_stops_answering_is_no_finding),
        cmocka_unit_test(starts_checkpoints_and_ends_never_warn),
        cmocka_unit_test(qps_are_paired_by_address_or_if_unique_and_a_tie_is_unknown),
        cmocka_unit_test(job_pairs_add_up_to_the_processes),
        cmocka_unit_test(the_hosts_own_findings_give_way_to_the_whole_jobs),
        cmocka_unit_test(a_stopped_process_is_a_hang_only_if_the_job_waits_for_it),
        cmocka_unit_test(silence_needs_other_evidence_to_warn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
