#include "backend/host/qp_dump.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { QPN_MASK = 0xffffff, PSN_RANGE = 1 << 24, MAX_DUMPS = 3, MAX_GAP_PROBES = 2048 };

bool qp_decode(struct qp_row *qp, const struct device *device, const struct attributes *entry, uint64_t read_ns)
{
    *qp = (struct qp_row){ .head.read_ns = read_ns, .head.stale_ns = NEVER };
    object_take_owner(qp, device, entry);
    TAKE_NUMBER(qp, id, entry, RES_LQPN);
    TAKE_NUMBER(qp, type, entry, RES_TYPE);
    TAKE_NUMBER(qp, state, entry, RES_STATE);
    TAKE_NUMBER(qp, sq_psn, entry, RES_SQ_PSN);
    TAKE_NUMBER(qp, rq_psn, entry, RES_RQ_PSN);
    TAKE_NUMBER(qp, pdn, entry, RES_PDN);
    TAKE_NUMBER(qp, remote_qpn, entry, RES_RQPN);
    /* The kernel reports 0 until the QP is connected. */
    if (!qp->remote_qpn)
        ROW_FORGET(qp, remote_qpn);
    qp->subtype = name_of(attribute_text(entry, NLDEV_ATTR_RES_SUBTYPE));
    return ROW_HAS(qp, id);
}

/* A PSN wraps at 24 bits. Only the port's own packet count can show that it has not wrapped. */
static void derive_packet_rate(struct qp_row *qp, const struct qp_row *before, const struct port_row *port)
{
    double seconds = to_seconds(qp->head.read_ns - before->head.read_ns);
    const struct counter *sent = port ? &port->link.counters[TX_PACKETS] : NULL;
    const struct counter *received = port ? &port->link.counters[RX_PACKETS] : NULL;

    if (!port || seconds <= 0 || !sent->has_rate || !received->has_rate)
        return;
    double port_packets = MAX(sent->raw_per_s, received->raw_per_s) * seconds;
    uint32_t packets = (qp->sq_psn - before->sq_psn) % PSN_RANGE + (qp->rq_psn - before->rq_psn) % PSN_RANGE;
    /* The port was sampled over another span, so both bounds leave a wide margin. */
    bool may_have_wrapped = port_packets >= 0.8 * PSN_RANGE;
    /* A retransmission moves the PSN back, which looks like nearly a full wrap: more than the port carried. */
    bool went_back = packets >= 4 * port_packets + 65536;
    if (!may_have_wrapped && !went_back)
        ROW_SET(qp, packets_per_s, (float)(packets / seconds));
}

bool qp_compare(struct qp_row *qp, const struct qp_row *before, const struct device *device,
                const struct section *ports)
{
    if (qp->thread != before->thread || qp->type != before->type || qp->remote_qpn != before->remote_qpn ||
        qp->state != before->state || qp->pdn != before->pdn)
        return false;
    qp->mtu = before->mtu;
    qp->mtu_source = before->mtu_source;
    /* Drivers with a transport of their own do not report its sequence numbers. */
    if (!ROW_HAS(qp, sq_psn) || qp->type == QP_DRIVER)
        return true;
    /* Only a connected QP counts what it receives, so a datagram QP with constant PSNs may still be busy. */
    bool counts_both_ways = device->driver->psns_are_live && (qp->type == QP_RC || qp->type == QP_UC);
    if (qp->sq_psn != before->sq_psn || qp->rq_psn != before->rq_psn) {
        qp->activity = QP_ACTIVE;
        derive_packet_rate(qp, before, port_find(ports, qp->device, qp->port));
    } else if (counts_both_ways) {
        qp->activity = QP_IDLE;
        ROW_SET(qp, packets_per_s, 0);
    }
    return true;
}

struct nldev_request qp_request(const struct device *device, uint32_t key, uint32_t port)
{
    return (struct nldev_request){ .command = RDMA_NLDEV_CMD_RES_QP_GET,
                                   .device_index = device->listing.index,
                                   .port = MAX(port, 1),
                                   .one_qp = true,
                                   .qp_key = key };
}

struct dump {
    struct device_task *task;
    struct section *rows;
    const struct section *ports;
    uint64_t batch_ns;
    LIST(size_t) batch_ends;
    LIST(struct nldev_request) requests;
    LIST(const struct qp_row *) missed; /* by request, when checking the last dump's rows */
    size_t found;                       /* of the QPs last asked for by number */
    size_t unreadable;                  /* skipped QPs without a port, which only another dump can show */
};

static void take_qp(void *context, const struct attributes *entry)
{
    struct dump *dump = context;
    if (!qp_decode(section_add(dump->rows), dump->task->device, entry, dump->batch_ns))
        dump->rows->count--;
}

static bool take_batch(void *context, const struct attributes *reply)
{
    struct dump *dump = context;

    dump->batch_ns = poll_now(&dump->task->poll);
    bool any = attributes_each(reply, NLDEV(RES_QP), NLDEV(RES_QP_ENTRY), take_qp, dump);
    if (any && dump->rows->count)
        *LIST_PUSH(dump->batch_ends) = dump->rows->count;
    return any;
}

/* A QP without a port exists, but cannot be queried by number: the kernel answers -EAGAIN. */
static void take_queried_qp(void *context, size_t index, const struct attributes *reply, int error)
{
    struct dump *dump = context;

    dump->found += error != -ENOENT && error != -EINVAL;
    if (reply) {
        take_qp(dump, reply);
    } else if (error == -EAGAIN && dump->missed.count) {
        struct qp_row *kept = section_add_copy(dump->rows, dump->missed.items[index]);
        kept->head.read_ns = dump->batch_ns;
    } else if (error == -EAGAIN) {
        dump->unreadable++;
    }
}

static void query_by_number(struct dump *dump)
{
    dump->found = 0;
    nldev_ask_many(dump->task->device->backend->netlinks, dump->requests.items, dump->requests.count, take_queried_qp,
                   dump);
    dump->requests.count = dump->missed.count = 0;
}

/*
 * The kernel resumes a dump by counting entries from the start, so each QP destroyed meanwhile makes it silently skip a
 * live one. Skipped QPs always follow the end of a batch, so query the numbers there.
 */
static void probe_gaps(struct dump *dump)
{
    size_t dumped = dump->rows->count;

    LIST_EACH (end, dump->batch_ends) {
        uint32_t key = qp_key(section_row(dump->rows, *end - 1)) + 1;
        uint32_t limit = *end < dumped ? qp_key(section_row(dump->rows, *end)) : QPN_MASK;
        limit = MIN(MIN(limit, key + MAX_GAP_PROBES), QPN_MASK);
        /* After the last batch there is no next number to stop at, so stop at a long run of unused ones. */
        for (dump->found = 1; key < limit && (dump->found || *end < dumped);) {
            for (; key < limit && dump->requests.count < NETLINK_BATCH; key++)
                *LIST_PUSH(dump->requests) = qp_request(dump->task->device, key, 1);
            query_by_number(dump);
        }
    }
    dump->batch_ends.count = 0;
}

static int compare_keys(const void *first, const void *second)
{
    const struct qp_row *a = first, *b = second;
    return qp_key(a) != qp_key(b) ? COMPARE(qp_key(a), qp_key(b)) : COMPARE(b->head.read_ns, a->head.read_ns);
}

/* A dump also repeats entries while QPs are being created. Keep the latest reading of each. */
static void sort_unique(struct section *section)
{
    struct qp_row *rows = section->rows;
    size_t kept = 1;

    while (kept < section->count && qp_key(&rows[kept - 1]) < qp_key(&rows[kept]))
        kept++;
    if (kept >= section->count)
        return;
    qsort(rows, section->count, sizeof(*rows), compare_keys);
    kept = 1;
    for (size_t i = 1; i < section->count; i++)
        if (qp_key(&rows[i]) != qp_key(&rows[kept - 1]))
            rows[kept++] = rows[i];
    section->count = kept;
}

/* Calls `each` for every row of the last dump, with its successor or NULL. */
static void pair_up(struct dump *dump, void (*each)(struct dump *, const struct qp_row *before, struct qp_row *now))
{
    struct qp_row *rows = dump->rows->rows;
    size_t at = 0, count = dump->rows->count;

    SECTION_EACH (const struct qp_row, before, dump->task->parts[TABLE_QPS]) {
        while (at < count && qp_key(&rows[at]) < qp_key(before))
            at++;
        each(dump, before, at < count && qp_key(&rows[at]) == qp_key(before) ? &rows[at] : NULL);
    }
}

static void note_if_missed(struct dump *dump, const struct qp_row *before, struct qp_row *now)
{
    if (!now) {
        *LIST_PUSH(dump->requests) = qp_request(dump->task->device, qp_key(before), before->port);
        *LIST_PUSH(dump->missed) = before;
    }
}

static void carry_over(struct dump *dump, const struct qp_row *before, struct qp_row *now)
{
    if (now)
        qp_compare(now, before, dump->task->device, dump->ports);
}

static void add_port_mtus(struct device_task *task, struct section *rows)
{
    uint16_t by_port[UINT8_MAX + 1] = { 0 };

    for (size_t position = 0; rows->count && position < task->device->ports.count; position++) {
        if (device_port_cached(task->device, position).role == PORT_REPRESENTOR)
            continue;
        struct port_status port = device_port(task->device, position, 60 * SECOND);
        by_port[port.number] = device_port_mtu(task->device, &port, task_may_open_verbs(task));
    }
    SECTION_EACH (struct qp_row, qp, rows)
        qp->port_mtu = qp->port && qp->port <= UINT8_MAX ? by_port[qp->port] : 0;
}

/* In an export's first sample the ports get their rates at the same moment as the QPs, so wait briefly for them. */
static const struct section *ports_to_bound_rates(const struct device_task *task)
{
    const struct source_poll *poll = &task->poll;
    bool expected = poll->finish_ns && poll->wanted & TABLE(PORTS) && task->parts[TABLE_QPS] && poll->interval_ns;
    return store_await(poll->backend->store, TABLE_PORTS, expected ? poll->started_ns - poll->interval_ns / 2 : 0,
                       200 * MILLISECOND);
}

int qps_dump(struct device_task *task)
{
    struct nldev_request request = { .command = RDMA_NLDEV_CMD_RES_QP_GET,
                                     .dump = true,
                                     .device_index = task->device->listing.index,
                                     .with_driver_qps = true };
    struct dump dump = { .task = task, .rows = task_part(task, TABLE_QPS) };
    int error = 0;

    for (unsigned dumps = 0; !error && dumps < MAX_DUMPS && (!dumps || dump.unreadable); dumps++) {
        dump.unreadable = 0;
        error = nldev_ask(task->device->backend->netlinks, &request, take_batch, &dump);
        /* The dashboard finds a skipped new QP in its next dump, but an export must find it now. */
        if (!error && task->poll.thorough)
            probe_gaps(&dump);
    }
    if (!error) {
        sort_unique(dump.rows);
        dump.batch_ns = poll_now(&task->poll);
        pair_up(&dump, note_if_missed);
        query_by_number(&dump);
        sort_unique(dump.rows);
        dump.ports = ports_to_bound_rates(task);
        pair_up(&dump, carry_over);
        section_release(dump.ports);
        add_port_mtus(task, dump.rows);
    }
    free(dump.batch_ends.items);
    free(dump.requests.items);
    free(dump.missed.items);
    return error;
}
