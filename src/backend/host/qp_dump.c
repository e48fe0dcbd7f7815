#include "backend/host/qp_dump.h"

#include "backend/host/qp_progress.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { QPN_MASK = 0xffffff, MAX_DUMPS = 3, MAX_GAP_PROBES = 2048 };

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
    qp->subtype = name_id_of(attribute_text(entry, NLDEV_ATTR_RES_SUBTYPE));
    if (device->driver->psns_are_live && (qp->type == QP_RC || qp->type == QP_UC) && ROW_HAS(qp, rq_psn))
        ROW_COPY(qp, highest_sq_psn, qp, sq_psn);
    return ROW_HAS(qp, id);
}

bool qp_keep_path(struct qp_row *qp, const struct qp_row *before)
{
    if (!qp_continues(qp, before))
        return false;
    qp->mtu = before->mtu;
    qp->mtu_source = before->mtu_source;
    /* Whatever else is known of a peer is worked out again from each dump. */
    if (before->peer_source == PEER_QP_CONTEXT || before->peer_source == PEER_DEBUGFS) {
        qp->peer_source = before->peer_source;
        qp->peer_lid = before->peer_lid;
        qp->peer_address = before->peer_address;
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
        qp_keep_path(now, before);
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
        pair_up(&dump, carry_over);
        add_port_mtus(task, dump.rows);
    }
    free(dump.batch_ends.items);
    free(dump.requests.items);
    free(dump.missed.items);
    return error;
}
