/* The source that keeps the traffic of processes fresh between dumps, by reading a few QPs by number. */
#include "backend/host/qp_dump.h"
#include "backend/host/traffic.h"

#include <errno.h>
#include <stdlib.h>

/* No PSN wraps in this time, up to 130 million packets a second. */
#define SECOND_READ_AFTER (100 * MILLISECOND)

struct reads {
    struct device_task *task;
    watched_qp_list qps;
};

static void take_qp(void *context, size_t index, const struct attributes *reply, int error)
{
    const struct reads *reads = context;
    struct device_task *task = reads->task;
    const struct watched_qp *asked = &reads->qps.items[index];
    struct qp_row qp = { .head.read_ns = poll_now(&task->poll), .device = asked->device, .id = asked->key };

    /* The kernel answers -EAGAIN for a QP that has gone back to RESET. */
    if (reply ? qp_decode(&qp, task->device, reply, qp.head.read_ns) : error == -ENOENT || error == -EAGAIN)
        *(struct qp_row *)section_add(task_part(task, TABLE_SAMPLED_QPS)) = qp;
}

static void read_qps(struct device_task *task)
{
    struct reads reads = { .task = task };

    traffic_planned_reads(task->poll.backend, task->device->name, &reads.qps);
    if (!reads.qps.count)
        return;
    struct nldev_request *requests = allocate(reads.qps.count, sizeof(*requests));
    for (size_t i = 0; i < reads.qps.count; i++)
        requests[i] = qp_request(task->device, reads.qps.items[i].key, reads.qps.items[i].port);
    nldev_ask_many(task->poll.backend->netlinks, requests, reads.qps.count, take_qp, &reads);
    free(requests);
    free(reads.qps.items);
}

static void finish(void *state, struct source_poll *poll, struct section *joined[TABLE_COUNT])
{
    traffic_take_reads(poll, joined[TABLE_SAMPLED_QPS]);
}

static void poll_traffic(void *state, struct source_poll *poll)
{
    static const struct device_pool_plan plan = { .run = read_qps,
                                                  .finish = finish,
                                                  .unpublished = TABLE(SAMPLED_QPS) };
    struct io *io = poll->backend->io;

    /* A complete sample has a dump of its own. */
    if (poll->thorough)
        return;
    if (!traffic_plan_reads(poll)) {
        traffic_take_reads(poll, NULL);
        return;
    }
    device_pool_poll(state, &plan, poll, NULL);
    if (traffic_plan_second_reads(poll)) {
        io->sleep_until(io, poll_now(poll) + MIN(SECOND_READ_AFTER, poll->interval_ns / 4));
        device_pool_poll(state, &plan, poll, NULL);
    }
}

const struct source traffic_source = {
    .name = "traffic",
    .tables = TABLE(SAMPLED_QPS),
    .state_size = sizeof(struct device_pool),
    .poll = poll_traffic,
    .release = device_pool_release,
};
