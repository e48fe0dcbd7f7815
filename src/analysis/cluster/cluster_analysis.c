#include "analysis/cluster/cluster_rules.h"

#include <stdlib.h>

static void rule_jobs(struct cluster_analysis *cluster)
{
    LIST_EACH (host, cluster->hosts)
        job_analysis_observe(cluster->jobs, (size_t)(host - cluster->hosts.items), host->snapshot,
                             &host->active.raised);
    job_analysis_run(cluster->jobs, cluster->now_ns);
}

static void (*const rules[])(struct cluster_analysis *cluster) = {
    rule_differing_settings,
    rule_slow_hosts,
    rule_jobs,
};

struct cluster_analysis *cluster_analysis_create(const struct thresholds *thresholds)
{
    struct cluster_analysis *cluster = NEW(struct cluster_analysis);

    cluster->thresholds = thresholds;
    cluster->jobs = job_analysis_create(thresholds);
    return cluster;
}

void cluster_analysis_destroy(struct cluster_analysis *cluster)
{
    LIST_EACH (host, cluster->hosts) {
        active_findings_free(&host->active);
        section_release(host->findings);
    }
    job_analysis_destroy(cluster->jobs);
    free(cluster->hosts.items);
    map_clear(&cluster->hosts_by_name);
    free(cluster);
}

static struct host_state *find_host(const struct cluster_analysis *cluster, const char *name)
{
    uint32_t at = map_get(&cluster->hosts_by_name, (uintptr_t)name);
    return at == MAP_MISSING ? NULL : &cluster->hosts.items[at];
}

static struct host_state *find_or_add_host(struct cluster_analysis *cluster, const char *name)
{
    struct host_state *host = find_host(cluster, name);

    if (!host) {
        map_put(&cluster->hosts_by_name, (uintptr_t)name, cluster->hosts.count);
        host = LIST_PUSH(cluster->hosts);
        host->name = name;
    }
    return host;
}

void cluster_analysis_run(struct cluster_analysis *cluster, const struct snapshot *snapshots, size_t count,
                          uint64_t now_ns)
{
    static const struct snapshot unknown;

    cluster->now_ns = now_ns;
    for (size_t i = 0; i < count; i++)
        find_or_add_host(cluster, snapshots[i].host)->snapshot = &snapshots[i];
    for (size_t i = 0; i < ARRAY_LEN(rules); i++)
        rules[i](cluster);
    LIST_EACH (host, cluster->hosts) {
        /* `since` is on the host's own wall clock, like every other time in its snapshot. */
        section_replace(&host->findings,
                        active_findings_close(&host->active, cluster->thresholds, now_ns, host->snapshot->wall_ns));
        host->snapshot = &unknown;
    }
}

/* A host sees only its own part of a job, so its findings about jobs give way where this stage had the same tables. */
static bool is_superseded(const struct finding_row *finding, const struct snapshot *snapshot)
{
    return finding_is_about_a_job(finding) &&
           snapshot->sections[finding->kind == FINDING_QP_STUCK ? TABLE_QPS : TABLE_PROCESSES];
}

static void attach_findings(const struct host_state *host, struct snapshot *snapshot)
{
    const struct section *own = snapshot->sections[TABLE_FINDINGS];
    bool changes = section_count(host->findings);

    SECTION_EACH (const struct finding_row, finding, own)
        changes |= is_superseded(finding, snapshot);
    if (!changes)
        return;
    struct section *findings = section_create(TABLE_FINDINGS, 0);
    section_append(findings, host->findings);
    SECTION_EACH (struct finding_row, finding, findings)
        finding->head.read_ns = snapshot->at.now_ns;
    SECTION_EACH (const struct finding_row, finding, own)
        if (!is_superseded(finding, snapshot))
            section_add_copy(findings, finding);
    findings_sort(findings);
    section_replace(&snapshot->sections[TABLE_FINDINGS], findings);
}

void cluster_analysis_attach(const struct cluster_analysis *cluster, struct snapshot *snapshot)
{
    const struct host_state *host = find_host(cluster, snapshot->host);

    if (!host)
        return;
    attach_findings(host, snapshot);
    job_analysis_add_peers(cluster->jobs, (size_t)(host - cluster->hosts.items), snapshot);
}
