/* Limits of devices, processes and cgroups: nearly reached, or being approached at a steady pace. */
#include "analysis/rules/rules.h"
#include "model/object_rows.h"

#include <math.h>

struct usage {
    uint64_t key, read_ns;
    struct subject subject;
    struct words owner; /* "mlx5_0", "python (pid 12)" */
    const char *limit;  /* "its limit of QPs" */
    const char *advice; /* NULL for the usual */
    double used, most;
    enum unit unit;
    bool is_shared; /* by everything on the host, so reaching it is critical */
};

static struct trend *trend_of(struct analysis *analysis, const struct usage *usage)
{
    uint32_t at = map_get(&analysis->trends_by_key, usage->key);

    if (at != MAP_MISSING)
        return &analysis->trends.items[at];
    map_put(&analysis->trends_by_key, usage->key, analysis->trends.count);
    struct trend *trend = LIST_PUSH(analysis->trends);
    *trend = (struct trend){ usage->key, usage->read_ns, .marked = usage->used };
    return trend;
}

/* The slowest of the recent rises, for each second; 0 unless all of them were rises. */
static double steady_growth(struct analysis *analysis, const struct usage *usage)
{
    struct trend *trend = trend_of(analysis, usage);
    double seconds = to_seconds(usage->read_ns - MIN(trend->marked_ns, usage->read_ns));
    double slowest = INFINITY;

    trend->seen = true;
    if (seconds > 0 && seconds >= 0.95 * threshold(analysis, THRESHOLD_GROWTH_WINDOW) / GROWTH_STEPS) {
        trend->per_s[trend->steps++ % GROWTH_STEPS] = (float)((usage->used - trend->marked) / seconds);
        trend->marked = usage->used;
        trend->marked_ns = usage->read_ns;
    }
    for (size_t i = 0; i < GROWTH_STEPS; i++)
        slowest = MIN(slowest, trend->per_s[i]);
    return MAX(slowest, 0);
}

static void judge_usage(struct analysis *analysis, const struct usage *usage)
{
    double share = usage->used / usage->most, per_s = steady_growth(analysis, usage);
    struct finding_row *finding;

    if (share >= threshold(analysis, THRESHOLD_LIMIT_WARNING)) {
        bool is_critical = usage->is_shared && share >= threshold(analysis, THRESHOLD_LIMIT_CRITICAL);
        finding = RAISE(analysis, RESOURCE_NEAR_LIMIT, is_critical ? SEVERITY_CRITICAL : SEVERITY_WARNING,
                        usage->subject, usage->key, "%s uses %s of its %s", usage->owner.text,
                        words_amount(share, UNIT_RATIO).text, usage->limit);
    } else if (usage->most - usage->used < per_s * threshold(analysis, THRESHOLD_GROWTH_HORIZON)) {
        finding = RAISE(analysis, RESOURCE_GROWING, SEVERITY_WARNING, usage->subject, usage->key,
                        "%s will reach its %s in about %s", usage->owner.text, usage->limit,
                        words_amount((usage->most - usage->used) / per_s, UNIT_SECONDS).text);
    } else {
        return;
    }
    FORMAT(finding->evidence, "%s of %s", words_amount(usage->used, usage->unit).text,
           words_amount(usage->most, usage->unit).text);
    if (per_s > 0)
        ADD_CLAUSE(finding->evidence, "rising by at least %s a minute", words_amount(60 * per_s, usage->unit).text);
    if (usage->advice)
        FORMAT(finding->advice, "%s", usage->advice);
    /* A process's limit, and the pace at which it allocates, are its owner's affair. */
    finding->own_fault = usage->is_shared && finding->kind == FINDING_RESOURCE_NEAR_LIMIT;
}

static void name_largest_owner(struct analysis *analysis, const struct resource_row *resource)
{
    struct finding_row *finding = &analysis->active.raised.items[analysis->active.raised.count - 1];
    const struct process_row *largest = NULL;

    SECTION_EACH (const struct process_row, process, INPUT(analysis, PROCESSES))
        if (process->device == resource->device &&
            process->held.objects[resource->kind] > (largest ? largest->held.objects[resource->kind] : 0))
            largest = process;
    if (largest)
        ADD_CLAUSE(finding->evidence, "%s holds %s", process_words(largest).text,
                   words_amount(largest->held.objects[resource->kind], UNIT_COUNT).text);
}

static void judge_device(struct analysis *analysis, const struct resource_row *resource)
{
    static const char *const limits[RESOURCE_KIND_COUNT] = { "limit of QPs",     "limit of CQs",  "limit of MRs",
                                                             "limit of PDs",     "limit of SRQs", "limit of cm_ids",
                                                             "limit of contexts" };
    size_t findings = analysis->active.raised.count;

    if (!resource->max || !resource->device || resource->kind >= RESOURCE_KIND_COUNT)
        return;
    judge_usage(analysis, &(struct usage){ name_key(resource->device) + resource->kind,
                                           resource->head.read_ns,
                                           { .device = resource->device },
                                           words_of("%s", resource->device),
                                           limits[resource->kind],
                                           .used = (double)resource->curr,
                                           (double)resource->max,
                                           UNIT_COUNT,
                                           true });
    if (analysis->active.raised.count > findings)
        name_largest_owner(analysis, resource);
}

static void judge_process(struct analysis *analysis, const struct process_row *process)
{
    static const char memlock_advice[] = "Raise the limit: ulimit -l, LimitMEMLOCK= or the container's setting.";
    static const char cgroup_advice[] = "Raise rdma.max for its cgroup, or have it free what it does not use.";
    /* Pinned memory is counted for the whole process, and a cgroup for all of its processes on one device. */
    uint64_t own_key = hash_mix(process->pid) + process->started_ticks;
    uint64_t cgroup_key = hash_mix(hash_mix(name_key(process->device)) + name_key(process->job)) +
                          process->cgroup_max_objects + (process->job ? 0 : own_key);
    const struct {
        uint64_t key, used, most;
        const char *limit, *advice;
        enum unit unit;
    } limits[] = {
        { own_key, process->pinned_bytes, process->memlock_exempt ? 0 : process->memlock_limit_bytes, "memlock limit",
          memlock_advice, UNIT_BYTES },
        { cgroup_key, process->cgroup_objects, process->cgroup_max_objects, "cgroup's limit of RDMA objects",
          cgroup_advice, UNIT_COUNT },
        /* A limit of one context is met by any use at all, and is how a cgroup grants a device. */
        { ~cgroup_key, process->cgroup_handles, process->cgroup_max_handles > 1 ? process->cgroup_max_handles : 0,
          "cgroup's limit of RDMA contexts", cgroup_advice, UNIT_COUNT },
    };

    for (size_t i = 0; i < ARRAY_LEN(limits); i++)
        if (limits[i].most && limits[i].used)
            judge_usage(analysis, &(struct usage){ limits[i].key,
                                                   process->head.read_ns,
                                                   { .device = process->device, .pid = process->pid },
                                                   process_words(process),
                                                   limits[i].limit,
                                                   limits[i].advice,
                                                   (double)limits[i].used,
                                                   (double)limits[i].most,
                                                   .unit = limits[i].unit });
}

static void drop_unseen_trends(struct analysis *analysis)
{
    size_t kept = 0;

    map_clear(&analysis->trends_by_key);
    LIST_EACH (trend, analysis->trends) {
        if (!trend->seen)
            continue;
        trend->seen = false;
        map_put(&analysis->trends_by_key, trend->key, kept);
        analysis->trends.items[kept++] = *trend;
    }
    analysis->trends.count = kept;
}

void judge_limits(struct analysis *analysis)
{
    SECTION_EACH (const struct resource_row, resource, INPUT(analysis, RESOURCES))
        judge_device(analysis, resource);
    SECTION_EACH (const struct process_row, process, INPUT(analysis, PROCESSES))
        judge_process(analysis, process);
    drop_unseen_trends(analysis);
}
