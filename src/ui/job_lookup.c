#include "ui/job_lookup.h"

#include "base/thread.h"
#include "feed/cluster.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

static void add_host(struct hostlist *hosts, const char *name)
{
    /* An adapter's description may have the host's name with or without its domain. */
    if (name)
        hostlist_add(hosts, name, strcspn(name, "."));
}

/* A host that runs the job also tells where its QPs lead. */
static void add_hosts_in(const struct snapshot *snapshot, const char *id, struct hostlist *hosts)
{
    const char *job = NULL, *last_peer = NULL;

    SECTION_EACH (const struct process_row, process, snapshot->sections[TABLE_PROCESSES])
        job = job_is_named(process->job, process->pod, id) ? process->job : job;
    if (job)
        add_host(hosts, snapshot->host);
    SECTION_EACH (const struct qp_row, qp, job ? snapshot->sections[TABLE_QPS] : NULL)
        if (qp->job == job && name_by_id(qp->peer_host) != last_peer)
            add_host(hosts, last_peer = name_by_id(qp->peer_host));
}

static void add_watched_hosts(struct ui *ui, const char *id, struct hostlist *hosts)
{
    struct snapshot snapshot = { 0 };

    if (!ui->input.cluster)
        add_hosts_in(&ui->snapshot, id, hosts);
    for (size_t i = 0; ui->input.cluster && i < cluster_count(ui->input.cluster); i++) {
        cluster_host(ui->input.cluster, i, &(struct cluster_host){ 0 }, &snapshot);
        add_hosts_in(&snapshot, id, hosts);
    }
    snapshot_release(&snapshot);
}

bool text_is_job_id(const char *text)
{
    return text[strspn(text, " ")] && (strpbrk(text, ":/") || !text[strspn(text, " 0123456789_+.")]);
}

void job_lookup_release(struct job_lookup *lookup)
{
    if (!lookup || atomic_fetch_sub(&lookup->holders, 1) > 1)
        return;
    hostlist_free(&lookup->job.hosts);
    free(lookup);
}

static void *ask_slurm(void *argument)
{
    struct job_lookup *lookup = argument;

    lookup->is_running = slurm_find_job(lookup->id, SLURM_TIMEOUT, &lookup->job) == SLURM_RUNNING;
    lookup->is_done = true;
    eventfd_write(lookup->wake_fd, 1);
    job_lookup_release(lookup);
    return NULL;
}

struct job_lookup *job_lookup_start(const struct ui *ui, const char *id)
{
    struct job_lookup *lookup = NEW(struct job_lookup);
    bool asks_slurm = !ui->input.replay && !ui->snapshot.simulated && !ui->snapshot.captured;
    char typed[PROMPT_SIZE];
    pthread_t thread;

    *lookup = (struct job_lookup){ .holders = 1U + asks_slurm,
                                   .is_done = !asks_slurm,
                                   .wake_fd = ui->wake_fd,
                                   .job.reason = "Slurm cannot be asked about a recording or a demo" };
    FORMAT(lookup->id, "%s", text_trim(FORMAT(typed, "%s", id)));
    if (asks_slurm) {
        thread_start(&thread, ask_slurm, lookup);
        pthread_detach(thread);
    }
    return lookup;
}

void job_lookup_add_hosts(struct ui *ui, const struct job_lookup *lookup, struct hostlist *hosts)
{
    /* The status line of this frame may have been drawn already. */
    eventfd_write(ui->wake_fd, 1);
    if (lookup->is_running) {
        LIST_EACH (name, lookup->job.hosts.names)
            add_host(hosts, *name);
        return;
    }
    add_watched_hosts(ui, lookup->id, hosts);
    if (hosts->names.count && !ui->input.cluster)
        ui_say(ui, ROLE_WARNING, "Only this host and the peers of its QPs are shown, since %s", lookup->job.reason);
}
