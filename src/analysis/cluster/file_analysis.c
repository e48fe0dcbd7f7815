#include "analysis/cluster/file_analysis.h"

#include "analysis/cluster/cluster_analysis.h"
#include "base/hash_map.h"
#include "model/snapshot.h"

#include <stdlib.h>

struct file_host {
    struct analysis *analysis;
    bool is_in_round;
};

struct file_analysis {
    const struct thresholds *thresholds;
    uint64_t interval_ns;
    LIST(struct file_host) hosts;
    LIST(struct snapshot) latest; /* in the same order, without the findings that the cluster stage adds */
    struct map hosts_by_name;
    LIST(uint32_t) round; /* positions of the hosts that have come in this round */
    struct cluster_analysis *cluster;
    uint64_t round_wall_ns, elapsed_ns; /* the second is the stage's clock, which never goes back */
    bool has_cross_host_findings;       /* the file was written with them */
};

struct file_analysis *file_analysis_create(const struct thresholds *thresholds, uint64_t interval_ns)
{
    struct file_analysis *file = NEW(struct file_analysis);

    file->thresholds = thresholds;
    file->interval_ns = interval_ns;
    file->cluster = cluster_analysis_create(thresholds);
    return file;
}

void file_analysis_destroy(struct file_analysis *file)
{
    if (!file)
        return;
    LIST_EACH (host, file->hosts)
        analysis_destroy(host->analysis);
    LIST_EACH (snapshot, file->latest)
        snapshot_release(snapshot);
    cluster_analysis_destroy(file->cluster);
    free(file->hosts.items);
    free(file->latest.items);
    free(file->round.items);
    map_clear(&file->hosts_by_name);
    free(file);
}

/* Returns NULL for a new host beyond the limit. */
static struct file_host *find_or_add_host(struct file_analysis *file, const char *name)
{
    uint32_t at = map_get(&file->hosts_by_name, (uintptr_t)name);

    if (at != MAP_MISSING)
        return &file->hosts.items[at];
    if (file->hosts.count == FILE_MAX_HOSTS)
        return NULL;
    map_put(&file->hosts_by_name, (uintptr_t)name, file->hosts.count);
    LIST_PUSH(file->latest)->host = name;
    struct file_host *host = LIST_PUSH(file->hosts);
    host->analysis = analysis_create(file->thresholds, file->interval_ns);
    return host;
}

struct analysis *file_analysis_of_host(struct file_analysis *file, const char *host)
{
    struct file_host *found = find_or_add_host(file, host);
    return found ? found->analysis : NULL;
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static uint64_t median_wall_ns(const struct file_analysis *file)
{
    size_t count = file->round.count;
    uint64_t *times = allocate(count, sizeof(*times));

    for (size_t i = 0; i < count; i++)
        times[i] = file->latest.items[file->round.items[i]].wall_ns;
    qsort(times, count, sizeof(*times), compare_times);
    uint64_t median = times[count / 2];
    free(times);
    return median;
}

static void end_round(struct file_analysis *file)
{
    struct snapshot *compared = allocate(file->round.count, sizeof(*compared));
    uint64_t wall_ns = median_wall_ns(file), last_ns = file->round_wall_ns;
    size_t count = 0;

    LIST_EACH (at, file->round) {
        const struct snapshot *snapshot = &file->latest.items[*at];
        if (MAX(snapshot->wall_ns, wall_ns) - MIN(snapshot->wall_ns, wall_ns) <= MAX_CLOCK_SKEW)
            compared[count++] = *snapshot;
        file->hosts.items[*at].is_in_round = false;
    }
    file->round.count = 0;
    file->elapsed_ns += MAX(wall_ns, last_ns) - MIN(wall_ns, last_ns);
    file->round_wall_ns = wall_ns;
    cluster_analysis_run(file->cluster, compared, count, file->elapsed_ns);
    free(compared);
}

static void attach_comparisons(const struct file_analysis *file, struct snapshot *snapshot)
{
    if (!file->has_cross_host_findings && file->hosts.count > 1)
        cluster_analysis_attach(file->cluster, snapshot);
}

void file_analysis_add(struct file_analysis *file, struct snapshot *snapshot)
{
    struct file_host *host = find_or_add_host(file, snapshot->host);

    if (!host)
        return;
    if (host->is_in_round)
        end_round(file);
    if (!snapshot->sections[TABLE_FINDINGS] &&
        (snapshot->sections[TABLE_PORTS] || snapshot->sections[TABLE_FABRIC_PORTS]))
        analysis_run(host->analysis, snapshot);
    /* Files from release 0.1.0 have no `host` in their findings. */
    findings_set_host(snapshot);
    SECTION_EACH (const struct finding_row, finding, snapshot->sections[TABLE_FINDINGS])
        file->has_cross_host_findings |=
            finding_is_about_a_job(finding) ? finding->job_hosts > 1 : finding_is_cross_host(finding);

    uint32_t at = (uint32_t)(host - file->hosts.items);
    host->is_in_round = true;
    *LIST_PUSH(file->round) = at;
    snapshot_copy(&file->latest.items[at], snapshot);
    attach_comparisons(file, snapshot);
}

struct snapshot *file_analysis_finish(struct file_analysis *file, size_t *count)
{
    if (file->round.count)
        end_round(file);
    LIST_EACH (snapshot, file->latest)
        attach_comparisons(file, snapshot);
    *count = file->latest.count;
    return file->latest.items;
}
