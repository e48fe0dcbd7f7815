#include "ui/hosts_prompt.h"

#include "feed/cluster.h"
#include "remote/slurm.h"

#include <string.h>

/* The screen stands still meanwhile. */
#define SLURM_TIMEOUT (3 * SECOND)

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

bool hosts_of_job_or_list(struct ui *ui, const char *text, struct hostlist *hosts, char problem[ERROR_SIZE])
{
    struct slurm_job job = { .reason = "Slurm cannot be asked about a recording or a demo" };
    char typed[PROMPT_SIZE];
    const char *id = text_trim(FORMAT(typed, "%s", text));
    bool is_job = *id && (strpbrk(id, ":/") || !id[strspn(id, "0123456789_+.")]);

    *hosts = (struct hostlist){ 0 };
    if (!is_job) {
        bool is_list = hostlist_parse(hosts, text) == 0;
        format_into(problem, ERROR_SIZE, "%s", hosts->error);
        return is_list;
    }
    if (!ui->input.replay && !ui->snapshot.simulated && slurm_find_job(id, SLURM_TIMEOUT, &job) == SLURM_RUNNING) {
        LIST_EACH (name, job.hosts.names)
            add_host(hosts, *name);
    } else {
        add_watched_hosts(ui, id, hosts);
        if (hosts->names.count && !ui->input.cluster)
            ui_say(ui, ROLE_WARNING, "Only this host and the peers of its QPs are shown, since %s", job.reason);
    }
    hostlist_free(&job.hosts);
    format_into(problem, ERROR_SIZE, "%s", job.reason);
    return hosts->names.count;
}
