/*
 * usage: job-recordings HOSTS SECONDS
 * Writes what each host of a simulated job would send, to a file with its name. A rank becomes slow after 15 s.
 */
#include "analysis/job_trials.h"
#include "recording/file_writer.h"

#include <stdio.h>

enum { FIRST_S = 10 };

static void require(bool condition, const struct file_writer *file)
{
    if (!condition) {
        fprintf(stderr, "job-recordings: %s\n", file->error);
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    unsigned hosts = MAX((unsigned)strtoul(argv[1], NULL, 10), 2), seconds = (unsigned)strtoul(argv[2], NULL, 10);
    struct job_plan plan = random_job(1, hosts, true, true, JOB_RANK_SLOW);
    struct file_writer *files = allocate(hosts, sizeof(*files));

    plan.rails = 8;
    plan.fault_s = FIRST_S + 15;
    struct watched_job watch = watch_job(plan, true, FIRST_S);
    for (unsigned host = 0; host < hosts; host++)
        require(file_writer_open(&files[host], demo_job_host_name(host), &(struct rotation_rules){ 0 }), &files[host]);
    for (unsigned second = 0; second < seconds; second++) {
        watch_sample(&watch);
        for (unsigned host = 0; host < hosts; host++)
            require(file_writer_add(&files[host], &watch.sampled[host]), &files[host]);
    }
    for (unsigned host = 0; host < hosts; host++)
        require(file_writer_close(&files[host]), &files[host]);
    watch_end(&watch);
    free(files);
    return 0;
}
