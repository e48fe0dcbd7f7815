/* How many objects of each kind a device has in use, against its limits. */
#include "backend/host/crew.h"
#include "backend/host/nldev.h"
#include "backend/host/resources.h"
#include "base/text.h"

#include <libmnl/libmnl.h>
#include <string.h>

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
        if (!text_lists(resource_kind_names[kind], attribute_text(entry, NLDEV(RES_SUMMARY_ENTRY_NAME))) ||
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
    struct nldev_request request = { RDMA_NLDEV_CMD_RES_GET, .device_index = device->listing.index,
                                     .with_driver_qps = true };
    return nldev_ask(device->backend->netlinks, &request, take_summary, summary);
}

uint64_t resources_count(const struct device *device, enum resource_kind kind)
{
    struct summary summary = { 0 };

    read_summary(device, &summary);
    return summary.kinds[kind].curr;
}

static void add_verbs_limits(struct job *job, struct summary *summary)
{
    const struct verbs_limits *limits;
    int error = device_limits(job->device, &limits);

    if (error) {
        job_note(job, "limits", TABLE(RESOURCES), source_status_of(error),
                 "%s: no limits from the kernel or from verbs (%s); verbs needs ibverbs-providers and "
                 "/dev/infiniband/uverbs*",
                 job->device->name, strerror(-error));
        return;
    }
    const uint32_t by_kind[] = { limits->max_qp, limits->max_cq, limits->max_mr, limits->max_pd, limits->max_srq };
    for (enum resource_kind kind = 0; kind < ARRAY_LEN(by_kind); kind++) {
        if (by_kind[kind]) {
            ROW_SET(&summary->kinds[kind], max, by_kind[kind]);
            summary->kinds[kind].max_source = LIMIT_VERBS;
        }
    }
    job_note(job, "limits", TABLE(RESOURCES), SOURCE_OK,
             "from one verbs query, since this kernel does not report them");
}

static void count_resources(struct job *job)
{
    struct device *device = job->device;
    struct summary summary = { 0 };

    if (!job_needs_netlink(job))
        return;
    pthread_mutex_lock(&device->verbs_lock);
    int error = read_summary(device, &summary);
    if (!error && !summary.has_limits && job_may_open_verbs(job))
        add_verbs_limits(job, &summary);
    pthread_mutex_unlock(&device->verbs_lock);
    if (error) {
        job_fail(job, TABLE_RESOURCES, error);
        return;
    }
    job_part(job, TABLE_RESOURCES);
    for (enum resource_kind kind = 0; kind < RESOURCE_KIND_COUNT; kind++) {
        struct resource_row *row = &summary.kinds[kind];
        if (!ROW_HAS(row, curr))
            continue;
        row->device = device->name;
        ROW_SET(row, kind, kind);
        row_stamp(&row->head, job->poll.started_ns, job->poll.period_ns);
        *(struct resource_row *)job_row(job, TABLE_RESOURCES) = *row;
    }
}

static void poll_resources(void *state, struct poll *poll)
{
    static const struct crew_plan plan = { .run = count_resources };
    crew_poll(state, &plan, poll, NULL);
}

const struct source resources_source = {
    .name = "resources",
    .tables = TABLE(RESOURCES),
    .state_size = sizeof(struct crew),
    .poll = poll_resources,
    .release = crew_release,
};
