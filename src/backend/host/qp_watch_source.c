/* The QPs that are on screen, asked for by number at every refresh. */
#include "backend/host/qps.h"

#include <errno.h>

enum { PSN_RANGE = 1 << 24 };
#define SHORTEST_SPAN (400 * MILLISECOND)

struct watch {
    struct job *job;
    const struct section *ports;
    struct nldev_request requests[MAX_WATCHED_QPS];
};

/* A sequence number wraps at 24 bits, and only the port's own packet count can show that it has not. */
static void derive_packet_rate(struct qp_row *qp, const struct qp_row *before, const struct port_row *port)
{
    double seconds = to_seconds(qp->head.read_ns - before->head.read_ns);
    const struct counter *sent = port ? &port->link.counters[TX_PACKETS] : NULL;
    const struct counter *received = port ? &port->link.counters[RX_PACKETS] : NULL;

    if (!qp->activity || !port || !sent->has_rate || !received->has_rate)
        return;
    double port_packets = MAX(sent->raw_per_s, received->raw_per_s) * seconds;
    uint32_t packets = (qp->sq_psn - before->sq_psn) % PSN_RANGE + (qp->rq_psn - before->rq_psn) % PSN_RANGE;
    /* A resend sets the number back, which would read as nearly a full wrap. */
    if (!packets || (port_packets < 0.8 * PSN_RANGE && packets < 4 * port_packets + 65536))
        ROW_SET(qp, packets_per_s, (float)(packets / seconds));
}

static void take_qp(void *context, size_t index, const struct attributes *reply, int error)
{
    struct watch *watch = context;
    struct job *job = watch->job;
    struct qp_row qp;

    if (!reply || !qp_decode(&qp, job->device, reply, poll_now(&job->poll)))
        return;
    row_stamp(&qp.head, qp.head.read_ns, job->poll.period_ns);
    SECTION_EACH (const struct qp_row, before, job->parts[TABLE_WATCHED_QPS]) {
        if (qp_key(before) != qp_key(&qp) || !qp_compare(&qp, before))
            continue;
        /* Scrolling brings polls in quick succession, too close for a steady rate. */
        if (qp.head.read_ns < before->head.read_ns + MIN(SHORTEST_SPAN, job->poll.interval_ns / 2))
            qp = *before;
        else
            derive_packet_rate(&qp, before, port_find(watch->ports, qp.device, qp.port));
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
