/* The source of the QPs that are on screen, which are queried by number at every refresh. */
#include "backend/host/peer_names.h"
#include "backend/host/peer_sa_lookup.h"
#include "backend/host/qp_context.h"
#include "backend/host/qp_dump.h"
#include "backend/host/qp_progress.h"

#include <string.h>

#define SHORTEST_SPAN (400 * MILLISECOND)

struct watch {
    struct device_task *task;
    struct device_loads loads;
    struct nldev_request requests[MAX_WATCHED_QPS];
};

static void take_qp(void *context, size_t index, const struct attributes *reply, int error)
{
    struct watch *watch = context;
    struct device_task *task = watch->task;
    struct qp_row qp;

    if (!reply || !qp_decode(&qp, task->device, reply, poll_now(&task->poll)))
        return;
    row_stamp(&qp.head, qp.head.read_ns, task->poll.period_ns);
    SECTION_EACH (const struct qp_row, before, task->parts[TABLE_WATCHED_QPS]) {
        if (qp_key(before) != qp_key(&qp) || !qp_keep_path(&qp, before))
            continue;
        const struct device_load *load = device_load_find(&watch->loads, qp.device);
        double carried = device_load_packets_in(load, qp.head.read_ns - before->head.read_ns);
        qp_advance(&qp, before, (struct packet_bound){ .carried = carried, .unexplained = carried });
        /* Scrolling triggers polls too close together for a steady rate, so keep the earlier reading. */
        if (qp.head.read_ns < before->head.read_ns + MIN(SHORTEST_SPAN, task->poll.interval_ns / 2))
            qp = *before;
    }
    *(struct qp_row *)task_row(task, TABLE_WATCHED_QPS) = qp;
}

static void watch_qps(struct device_task *task)
{
    const struct focus *focus = &task->poll.demand.focus;
    struct section *rows = task_part(task, TABLE_WATCHED_QPS);
    struct watch watch = { .task = task };
    size_t count = 0;

    for (const struct watched_qp *qp = focus->qps; qp < focus->qps + focus->qp_count; qp++)
        if (qp->device == task->device->name && qp->port)
            watch.requests[count++] = qp_request(task->device, qp->key, qp->port);
    if (!count)
        return;
    const struct section *ports = store_acquire(task->poll.backend->store, TABLE_PORTS);
    watch.loads = device_loads_of(ports, 0);
    section_release(ports);
    nldev_ask_many(task->poll.backend->netlinks, watch.requests, count, take_qp, &watch);
    device_loads_free(&watch.loads);
    qp_contexts_read(task->device, rows->rows, rows->count);
    qp_mtus_read(task->device, rows->rows, rows->count);
    if (!(task->poll.wanted & TABLE(FABRIC_PORTS)))
        peer_lookup_run(task->state, task, rows);
}

static void finish(void *state, struct source_poll *poll, struct section *joined[TABLE_COUNT])
{
    peers_name(poll, joined[TABLE_WATCHED_QPS]);
}

static void poll_watched(void *state, struct source_poll *poll)
{
    static const struct device_pool_plan plan = {
        .state_size = sizeof(struct peer_lookup), .run = watch_qps, .release = peer_lookup_free, .finish = finish
    };
    device_pool_poll(state, &plan, poll, NULL);
}

static bool watched_qps_changed(const struct demand *before, const struct demand *after)
{
    return memcmp(before->focus.qps, after->focus.qps, sizeof(before->focus.qps)) != 0;
}

const struct source qp_watch_source = {
    .name = "visible_qps",
    .tables = TABLE(WATCHED_QPS),
    .wants_more = watched_qps_changed,
    .state_size = sizeof(struct device_pool),
    .poll = poll_watched,
    .release = device_pool_release,
};
