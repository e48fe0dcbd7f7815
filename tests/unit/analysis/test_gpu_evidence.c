/* A hung job's evidence has the suspect's GPU load only where that is known. */
#include "job_trials.h"
#include "model/gpu_rows.h"
#include "rig.h"

#include <string.h>

/* The stuck rank's GPU is idle, while the others spin in the collective. */
static void add_gpu_load(struct watched_job *watch, unsigned host)
{
    const struct job_plan *plan = &watch->plan;
    struct snapshot *snapshot = &watch->sampled[host];
    struct section *rows = section_create(TABLE_GPU_PROCESSES, plan->rails);

    for (unsigned rail = 0; rail < plan->rails; rail++) {
        struct gpu_process_row *row = section_add(rows);
        row_stamp(&row->head, snapshot->at.now_ns, SECOND);
        ROW_SET(row, pid, demo_job_pid(plan, host, rail));
        ROW_SET(row, busy_ratio, host == plan->fault_host && rail == plan->fault_rail ? 0 : 1);
    }
    section_replace(&snapshot->sections[TABLE_GPU_PROCESSES], rows);
}

static struct finding_row hung_job_finding(bool with_gpus)
{
    struct job_plan plan = random_job(1, 8, false, true, JOB_RANK_STUCK);
    plan.fault_sleeps = true;
    struct watched_job watch = watch_job(plan, true, 6);
    struct finding_row found = { 0 };

    while (watch.seconds < 70) {
        watch_sample(&watch);
        for (unsigned host = 0; with_gpus && host < plan.hosts; host++)
            add_gpu_load(&watch, host);
        watch_analyse(&watch);
    }
    SECTION_EACH (const struct finding_row, finding, watch.seen[plan.fault_host].sections[TABLE_FINDINGS])
        found = finding->kind == FINDING_JOB_HUNG ? *finding : found;
    watch_end(&watch);
    assert_int_equal(found.kind, FINDING_JOB_HUNG);
    return found;
}

static void gpu_load_is_evidence_where_it_is_known(void **state)
{
    struct finding_row with = hung_job_finding(true), without = hung_job_finding(false);

    if (!strstr(with.evidence, "its GPU is 0% busy, and the median rank's 100%"))
        fail_msg("%s", with.evidence);
    assert_null(strstr(without.evidence, "GPU"));
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(gpu_load_is_evidence_where_it_is_known) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
