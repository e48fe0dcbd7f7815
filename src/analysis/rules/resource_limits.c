/* Rules for limits of devices, processes and cgroups that are nearly reached, or that steady growth will reach. */
#include "analysis/rules/rules.h"
#include "model/object_rows.h"

#include <math.h>

struct usage {
    uint64_t key, used, most;
    const char *limit; /* "limit of QPs" */
    enum unit unit;
};

/* The slowest growth per second over the window's steps; 0 unless use rose in every step. */
static double steady_growth(struct analysis *analysis, const struct usage *usage, uint64_t read_ns)
{
    double used = (double)usage->used, slowest = INFINITY;

    if (map_get(&analysis->trends_by_key, usage->key) == MAP_MISSING) {
        map_put(&analysis->trends_by_key, usage->key, analysis->trends.count);
        *LIST_PUSH(analysis->trends) = (struct usage_trend){ .key = usage->key, .marked_ns = read_ns, .marked = used };
    }
    struct usage_trend *trend = &analysis->trends.items[map_get(&analysis->trends_by_key, usage->key)];
    double seconds = to_seconds(read_ns - MIN(trend->marked_ns, read_ns));
    trend->seen = true;
    if (seconds > 0 && seconds >= 0.95 * threshold(analysis, THRESHOLD_GROWTH_WINDOW) / GROWTH_STEPS) {
        trend->per_s[trend->steps++ % GROWTH_STEPS] = (float)((used - trend->marked) / seconds);
        trend->marked = used;
        trend->marked_ns = read_ns;
    }
    for (size_t i = 0; i < GROWTH_STEPS; i++)
        slowest = MIN(slowest, trend->per_s[i]);
    return MAX(slowest, 0);
}

/* The limit is that of `process`, or else of the device in `resource`. Returns the finding, or NULL if all is well. */
static struct finding_row *check_usage(struct analysis *analysis, const struct usage *usage,
                                       const struct process_row *process, const struct resource_row *resource)
{
    struct subject subject = { .device = process ? process->device : resource->device,
                               .pid = process ? process->pid : 0 };
    struct words owner = process ? process_words(process) : words_of("%s", resource->device);
    double used = (double)usage->used, most = (double)usage->most, share = used / most;
    double per_s = steady_growth(analysis, usage, process ? process->head.read_ns : resource->head.read_ns);
    struct finding_row *finding;

    if (share >= threshold(analysis, THRESHOLD_LIMIT_WARNING)) {
        /* Only a device's limit stops every job on the host, and only that is the host's own fault. */
        bool is_critical = !process && share >= threshold(analysis, THRESHOLD_LIMIT_CRITICAL);
        finding =
            RAISE(analysis, RESOURCE_NEAR_LIMIT, is_critical ? SEVERITY_CRITICAL : SEVERITY_WARNING, subject,
                  usage->key, "%s uses %s of its %s", owner.text, words_amount(share, UNIT_RATIO).text, usage->limit);
        finding->own_fault = !process;
    } else if (most - used < per_s * threshold(analysis, THRESHOLD_GROWTH_HORIZON)) {
        finding =
            RAISE(analysis, RESOURCE_GROWING, SEVERITY_WARNING, subject, usage->key, "%s will reach its %s in about %s",
                  owner.text, usage->limit, words_amount((most - used) / per_s, UNIT_SECONDS).text);
    } else {
        return NULL;
    }
    FORMAT(finding->evidence, "%s of %s", words_amount(used, usage->unit).text, words_amount(most, usage->unit).text);
    if (per_s > 0)
        ADD_CLAUSE(finding->evidence, "rising by at least %s a minute", words_amount(60 * per_s, usage->unit).text);
    return finding;
}

static void check_device(struct analysis *analysis, const struct resource_row *resource)
{
    static const char *const limits[RESOURCE_KIND_COUNT] = { "limit of QPs",     "limit of CQs",  "limit of MRs",
                                                             "limit of PDs",     "limit of SRQs", "limit of cm_ids",
                                                             "limit of contexts" };
    const struct process_row *largest = NULL;

    if (!resource->max || !resource->device || resource->kind >= RESOURCE_KIND_COUNT)
        return;
    struct usage usage = { .key = name_key(resource->device) + resource->kind,
                           .used = resource->curr,
                           .most = resource->max,
                           .limit = limits[resource->kind],
                           .unit = UNIT_COUNT };
    struct finding_row *finding = check_usage(analysis, &usage, NULL, resource);
    SECTION_EACH (const struct process_row, process, finding ? INPUT(analysis, PROCESSES) : NULL)
        if (process->device == resource->device &&
            process->held.objects[resource->kind] > (largest ? largest->held.objects[resource->kind] : 0))
            largest = process;
    if (largest)
        ADD_CLAUSE(finding->evidence, "%s holds %s", process_words(largest).text,
                   words_amount(largest->held.objects[resource->kind], UNIT_COUNT).text);
}

static void check_process(struct analysis *analysis, const struct process_row *process)
{
    static const char memlock_advice[] = "Raise the limit: ulimit -l, LimitMEMLOCK= or the container's setting.";
    static const char cgroup_advice[] = "Raise rdma.max for its cgroup, or have it free what it does not use.";
    /* Pinned memory is counted for the whole process, and a cgroup for all of its processes on one device. */
    uint64_t own_key = hash_mix(process->pid) + process->started_ticks;
    uint64_t cgroup_key = hash_mix(hash_mix(name_key(process->device)) + name_key(process->job)) +
                          process->cgroup_max_objects + (process->job ? 0 : own_key);
    struct usage usages[] = {
        { .key = own_key,
          .used = process->pinned_bytes,
          .most = process->memlock_exempt ? 0 : process->memlock_limit_bytes,
          .limit = "memlock limit",
          .unit = UNIT_BYTES },
        { .key = cgroup_key,
          .used = process->cgroup_objects,
          .most = process->cgroup_max_objects,
          .limit = "cgroup's limit of RDMA objects",
          .unit = UNIT_COUNT },
        /* A limit of one context is how a cgroup grants a device, and any use at all reaches it. */
        { .key = ~cgroup_key,
          .used = process->cgroup_handles,
          .most = process->cgroup_max_handles > 1 ? process->cgroup_max_handles : 0,
          .limit = "cgroup's limit of RDMA contexts",
          .unit = UNIT_COUNT },
    };

    for (struct usage *usage = usages; usage < usages + ARRAY_LEN(usages); usage++) {
        struct finding_row *finding = usage->most && usage->used ? check_usage(analysis, usage, process, NULL) : NULL;
        if (finding)
            FORMAT(finding->advice, "%s", usage->unit == UNIT_BYTES ? memlock_advice : cgroup_advice);
    }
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

void rule_resource_limits(struct analysis *analysis)
{
    SECTION_EACH (const struct resource_row, resource, INPUT(analysis, RESOURCES))
        check_device(analysis, resource);
    SECTION_EACH (const struct process_row, process, INPUT(analysis, PROCESSES))
        check_process(analysis, process);
    drop_unseen_trends(analysis);
}
