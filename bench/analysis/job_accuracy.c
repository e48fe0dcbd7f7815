/*
 * usage: job-accuracy FIRST_SEED TRIALS HOSTS...
 * Runs that many simulated jobs of each size, pattern and fault. Each line has the pattern, the fault, the trials, how
 * many named the right host and how many a wrong one, and the mean seconds to name it. For healthy jobs, a wrong answer
 * is any warning.
 */
#include "analysis/job_trials.h"

#include <stdio.h>

static const char *const fault_names[JOB_FAULT_COUNT] = {
    "healthy", "stuck", "stopped", "killed", "black_hole", "slow"
};
static const struct pattern {
    const char *name;
    bool is_tree, is_nccl;
} patterns[] = {
    { "nccl_ring", false, true }, { "nccl_tree", true, true }, { "mpi_ring", false, false }, { "mpi_tree", true, false }
};

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    unsigned seed = (unsigned)strtoul(argv[1], NULL, 10), each = (unsigned)strtoul(argv[2], NULL, 10);
    unsigned sizes = (unsigned)argc - 3;

    for (const struct pattern *pattern = patterns; pattern < patterns + ARRAY_LEN(patterns); pattern++) {
        for (enum job_fault fault = 0; fault < JOB_FAULT_COUNT; fault++) {
            unsigned right = 0, wrong = 0, seconds = 0;
            for (unsigned trial = 0; trial < each * sizes; trial++) {
                unsigned hosts = (unsigned)strtoul(argv[3 + trial % sizes], NULL, 10);
                struct job_plan plan = random_job(seed++, MAX(hosts, 2), pattern->is_tree, pattern->is_nccl, fault);
                struct outcome outcome = fault ? run_faulty_job(plan) : run_healthy_job(plan);
                bool is_wrong = fault ? outcome.named_other_host || outcome.named_other_rank : outcome.warned;
                bool is_right = !is_wrong && (!fault || outcome.first.kind);
                if (!is_right)
                    fprintf(stderr, "%s: %s %s, seed %u, %u hosts\n", is_wrong ? "wrong" : "no answer", pattern->name,
                            fault_names[fault], plan.seed, plan.hosts);
                wrong += is_wrong;
                right += is_right;
                seconds += is_right ? outcome.first_s : 0;
            }
            printf("%s %s %u %u %u %.1f\n", pattern->name, fault_names[fault], each * sizes, right, wrong,
                   right ? (double)seconds / right : 0);
        }
    }
    return 0;
}
