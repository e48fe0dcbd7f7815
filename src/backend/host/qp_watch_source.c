/* The QPs that are on screen, asked for by number at every refresh. */
#include "backend/host/qps.h"

#define SHORTEST_SPAN (400 * MILLISECOND)

struct watch {
    struct job *job;
    const struct section *ports;
    struct nldev_request requests[MAX_WATCHED_QPS];
};

static void take_qp(void *context, size_t index, const struct attributes *reply, int error)
{
    struct watch *watch = context;
    struct job *job = watch->job;
    struct qp_row qp;

    if (!reply || !qp_decode(&qp, job->device, reply, poll_now(&job->poll)))
        return;
    row_stamp(&qp.head, qp.head.read_ns, job->poll.period_ns);
    SECTION_EACH (const struct qp_row, before, job->parts[TABLE_WATCHED_QPS]) {
        if (qp_key(before) != qp_key(&qp) || !qp_compare(&qp, before, job->device, watch->ports))
            continue;
        /* Scrolling brings polls in quick succession, too close for a steady rate. */
        if (qp.head.read_ns < before->head.read_ns + MIN(SHORTEST_SPAN, job->poll.interval_ns / 2))
            qp = *before;
    }
    *(struct qp_row *)job_row(job, TABLE_WATCHED_QPS) = qp;
}

static void watch_qps(struct job *job)
{
    const struct focus *focus = &job->poll.demand.focus;
    struct section *rows = job_part(job, TABLE_WATCHED_QPS);
    struct watch watch = { .job = job };
    size_t count = 0;

    for (const struct watched_qp *qp = focus->qps; qp < focus->qps + focus->qp_count; qp++)
        if (qp->device == job->device->name && qp->port)
            watch.requests[count++] = qp_request(job->device, qp->key, qp->port);
    if (!count)
        return;
    watch.ports = store_acquire(job->poll.backend->store, TABLE_PORTS);
    nldev_ask_many(job->poll.backend->netlinks, watch.requests, count, take_qp, &watch);
    section_release(watch.ports);
    qp_mtus_read(job->device, rows->rows, rows->count);
}

static void poll_watched(void *state, struct poll *poll)
{
    static const struct crew_plan plan = { .run = watch_qps };
    crew_poll(state, &plan, poll, NULL);
}

const struct source qp_watch_source = {
    .name = "visible_qps",
    .tables = TABLE(WATCHED_QPS),
    .follows = FOLLOWS_QPS,
    .state_size = sizeof(struct crew),
    .poll = poll_watched,
    .release = crew_release,
};
