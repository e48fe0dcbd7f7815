/* The source of each device's object counts and limits. */
#include "backend/device/device_thread_pool.h"
#include "backend/host/resource_counts.h"
#include "backend/netlink/rdma_nldev.h"
#include "base/text.h"

#include <libmnl/libmnl.h>
#include <string.h>

/* The kernel visits every object to count it. Once a count is this large, counting gets a share of the time. */
enum { FEWEST_OBJECTS_TO_PACE = 5000, TIME_PER_COST = 2000 };
#define LONGEST_PACE (10 * SECOND)

struct resources {
    struct device_pool pool;
    uint64_t last_cost_ns;
};

struct summary {
    struct resource_row kinds[RESOURCE_KIND_COUNT];
    bool has_limits;
};

static void take_entry(void *context, const struct attributes *entry)
{
    struct summary *summary = context;
    const struct nlattr *limit = attribute_find(entry, NLDEV_ATTR_RES_SUMMARY_ENTRY_MAX);
    uint64_t curr;

    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++) {
        struct resource_row *row = &summary->kinds[kind];
        if (!words_have(resource_kind_names[kind], attribute_text(entry, NLDEV(RES_SUMMARY_ENTRY_NAME))) ||
            !attribute_number(entry, NLDEV(RES_SUMMARY_ENTRY_CURR), &curr))
            continue;
        ROW_SET(row, curr, curr);
        /* Absent and 0 both mean no known limit. Any other size would be some backport's own attribute. */
        if (limit && mnl_attr_get_payload_len(limit) == sizeof(uint64_t) && mnl_attr_get_u64(limit)) {
            ROW_SET(row, max, mnl_attr_get_u64(limit));
            row->max_source = LIMIT_NETLINK;
            summary->has_limits = true;
        }
    }
}

static bool take_summary(void *context, const struct attributes *reply)
{
    return attributes_each(reply, NLDEV(RES_SUMMARY), NLDEV(RES_SUMMARY_ENTRY), take_entry, context);
}

static int read_summary(const struct device *device, struct summary *summary)
{
    struct nldev_request request = { .command = RDMA_NLDEV_CMD_RES_GET,
                                     .device_index = device->listing.index,
                                     .with_driver_qps = true };
    return nldev_ask(device->backend->netlinks, &request, take_summary, summary);
}

uint64_t resources_count(const struct device *device, enum resource_kind kind)
{
    struct summary summary = { 0 };

    read_summary(device, &summary);
    return summary.kinds[kind].curr;
}

static void add_verbs_limits(struct device_task *task, struct summary *summary)
{
    const struct verbs_limits *limits;
    int error = device_limits(task->device, &limits);

    if (error) {
        task_note(task, "limits", TABLE(RESOURCES), source_status_of(error),
                  "%s: no limits from the kernel or from verbs (%s); verbs needs ibverbs-providers and "
                  "/dev/infiniband/uverbs*",
                  task->device->name, strerror(-error));
        return;
    }
    const uint32_t by_kind[] = { limits->max_qp, limits->max_cq, limits->max_mr, limits->max_pd, limits->max_srq };
    for (enum resource_kind kind = 0; kind < ARRAY_LEN(by_kind); kind++) {
        if (by_kind[kind]) {
            ROW_SET(&summary->kinds[kind], max, by_kind[kind]);
            summary->kinds[kind].max_source = LIMIT_VERBS;
        }
    }
    task_note(task, "limits", TABLE(RESOURCES), SOURCE_OK,
              "from one verbs query, since this kernel does not report them");
}

static void count_resources(struct device_task *task)
{
    struct device *device = task->device;
    struct summary summary = { 0 };

    if (!task_needs_netlink(task))
        return;
    pthread_mutex_lock(&device->verbs_lock);
    int error = read_summary(device, &summary);
    if (!error && !summary.has_limits && task_may_open_verbs(task))
        add_verbs_limits(task, &summary);
    pthread_mutex_unlock(&device->verbs_lock);
    if (error) {
        task_fail(task, TABLE_RESOURCES, error);
        return;
    }
    task_part(task, TABLE_RESOURCES);
    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++) {
        struct resource_row *row = &summary.kinds[kind];
        if (!ROW_HAS(row, curr))
            continue;
        row->device = device->name;
        ROW_SET(row, kind, kind);
        row_stamp(&row->head, task->poll.started_ns, task->poll.period_ns);
        *(struct resource_row *)task_row(task, TABLE_RESOURCES) = *row;
    }
}

static void choose_pace(void *state, struct source_poll *poll, struct section *joined[TABLE_COUNT])
{
    struct resources *resources = state;
    /* One count may have been slow by chance, or have waited for a verbs query. */
    uint64_t cost_ns = MIN(poll->cost_ns, resources->last_cost_ns), largest = 0;

    resources->last_cost_ns = poll->cost_ns;
    SECTION_EACH (const struct resource_row, row, joined[TABLE_RESOURCES])
        largest = MAX(largest, row->curr);
    if (largest < FEWEST_OBJECTS_TO_PACE || poll->thorough)
        return;
    poll->least_period_ns = MIN(cost_ns * TIME_PER_COST, LONGEST_PACE);
    poll_set_cost(poll, poll->cost_ns);
    SECTION_EACH (struct resource_row, row, joined[TABLE_RESOURCES])
        if (row->head.stale_ns)
            row_stamp(&row->head, row->head.read_ns, poll->period_ns);
}

static void poll_resources(void *state, struct source_poll *poll)
{
    static const struct device_pool_plan plan = { .run = count_resources, .finish = choose_pace };
    struct resources *resources = state;

    device_pool_poll(&resources->pool, &plan, poll, resources);
}

static void release_resources(void *state)
{
    device_pool_release(&((struct resources *)state)->pool);
}

const struct source resources_source = {
    .name = "resources",
    .tables = TABLE(RESOURCES),
    .state_size = sizeof(struct resources),
    .poll = poll_resources,
    .release = release_resources,
};
