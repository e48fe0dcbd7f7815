/*
 * usage: job-cost HOSTS
 * Prints the CPU seconds that the cluster stage takes for each second of a simulated job with 8 ranks on each host: the
 * worst of a running and a hung job, with and without addresses. The dashboard runs the stage twice a second.
 */
#include "analysis/job_trials.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

enum { WARM_UP_S = 34, MEASURED_S = 6 };

static double cpu_share(unsigned hosts, enum job_fault fault, bool has_addresses)
{
    struct job_plan plan = random_job(1, hosts, true, true, fault);
    clock_t used = 0;

    plan.rails = 8;
    struct watched_job watch = watch_job(plan, has_addresses, 10);
    watch_until(&watch, WARM_UP_S);
    for (unsigned second = 0; second < MEASURED_S; second++) {
        watch_sample(&watch);
        clock_t started = clock();
        watch_analyse(&watch);
        watch_analyse(&watch);
        used += clock() - started;
    }
    watch_end(&watch);
    return (double)used / CLOCKS_PER_SEC / MEASURED_S;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    unsigned hosts = MAX((unsigned)strtoul(argv[1], NULL, 10), 2);

    printf("%f\n", fmax(cpu_share(hosts, JOB_RANK_SLOW, true), cpu_share(hosts, JOB_RANK_STUCK, false)));
    return 0;
}
