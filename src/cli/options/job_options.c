/* Finding a job's hosts, for `job` and `record --job`. */
#include "base/text.h"
#include "cli/options/options.h"
#include "remote/demo_hosts.h"
#include "remote/job_feed.h"
#include "remote/local_cluster.h"
#include "remote/slurm.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_ID = 320 };

static bool only_this_host;

static const struct option_spec specs[] = {
    { "this-host", 0, NULL, "Show only this host's part of the job, and do not ask Slurm", .flag = &only_this_host },
};

static const char *without_one_job(const struct options *options)
{
    if (options_have(options, "hosts"))
        return "with --hosts";
    return command_option(options->command, "job", NULL) && !options_have(options, "job") ? "without --job" : NULL;
}

static const struct option_limit limits[] = { { .why_no_effect = without_one_job } };
const struct option_group job_options = { "Finding a job", OPTIONS(specs), OPTION_LIMITS(limits) };

static void check_id(const char *id)
{
    if (!*id)
        cli_refuse("the job's id is empty");
    if (strlen(id) > LONGEST_ID || strpbrk(id, ", \t\n") || strcmp(name_of(id), id) != 0)
        cli_refuse("'%.80s' is not the id of one job, such as 77, slurm:77 or a pod's NAMESPACE/NAME", id);
}

/* A process's cgroup names its job, but not its step. */
static const char *without_step(const char *id)
{
    const char *number = id + (text_starts(id, "slurm:") ? strlen("slurm:") : 0);
    size_t digits = strspn(number, "0123456789");

    return digits && number[digits] == '.' ? name_from_bytes(id, (size_t)(number - id) + digits) : id;
}

/* Fills in the job's names and the origin of its hosts, and adds those that Slurm gives. */
static void find_job(const struct options *options, struct watched_job *job)
{
    static struct slurm_job found;
    bool has_hosts = options_have(options, "hosts");

    job->names = without_step(job->title);
    job->hosts_from = has_hosts                                          ? HOSTS_FROM_OPTION
                      : !only_this_host && demo_has_hosts(options->demo) ? HOSTS_FROM_DEMO
                                                                         : HOSTS_THIS_HOST_ONLY;
    /* Only Slurm knows which number an array's task or a heterogeneous job's component has. */
    if (options->demo || ((has_hosts || only_this_host) && !strpbrk(job->title, "_+")))
        return;
    enum slurm_answer answer = slurm_find_job(job->title, MIN(options->settings.timeout_ns, SLURM_TIMEOUT), &found);
    if (answer == SLURM_REFUSED)
        cli_fail(EXIT_FAILURE, "%s", found.reason);
    if (answer == SLURM_RUNNING)
        job->names = found.names;
    if (answer == SLURM_RUNNING && !has_hosts && !only_this_host) {
        hosts_add(&found.hosts, "Slurm");
        job->hosts_from = HOSTS_FROM_SLURM;
    } else if (!has_hosts && !only_this_host) {
        cli_warn("showing only this host's part of job %s, since %s; --hosts names the others", job->title,
                 found.reason);
    }
    hostlist_free(&found.hosts);
}

struct hosts_feed *job_open(struct options *options, const char *id, uint64_t unwritten_rounds)
{
    static struct options of_hosts;

    check_id(id);
    struct job_feed_plan plan = { .job.title = name_of(id),
                                  .fabric = options->fabric,
                                  .unwritten_rounds = unwritten_rounds };
    find_job(options, &plan.job);
    /* Only this host sweeps. */
    of_hosts = *options;
    of_hosts.fabric = false;
    of_hosts.only_job = plan.job.names;
    of_hosts.count += of_hosts.count ? unwritten_rounds : 0;
    plan.hosts = only_this_host ? NULL : hosts_open(&of_hosts);
    if (!plan.hosts) {
        struct live_host *live = options_open_live(options);
        plan.hosts = local_cluster_open(live, options->settings.host, plan.job.names, options->thresholds);
        /* The first round only tells which forwarding tables to read. */
        plan.unwritten_rounds = MAX(unwritten_rounds, options->fabric ? 2 : 0);
    } else if (options->fabric) {
        plan.sweeper = options_open_live(options);
    }
    return job_feed_open(&plan);
}
