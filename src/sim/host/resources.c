/* RDMA netlink: dumps of QPs and the other objects, single QPs, and bound counter sets. */
#include "sim/host/netlink.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>

/* This is easy to search for, so that tests can prove that no output contains it. */
enum { MEMORY_KEY = 0x5ec2e703 };
enum { PORT_SPACE_TCP = 0x0106, CM_CONNECT = 5, CM_LISTEN = 8, POLL_WORKQUEUE = 1, COUNTER_SET_ID = 4 };

/* An object, and the message to which it is being added. */
struct entry {
    struct sim *sim;
    const struct device *device;
    struct object object;
    struct nlmsghdr *message;
};

static void put_u32(const struct entry *entry, uint16_t type, uint32_t value)
{
    mnl_attr_put_u32(entry->message, type, value);
}

/* The kernel's own objects name no PD or context. */
static void put_user_u32(const struct entry *entry, uint16_t type, uint32_t value)
{
    if (entry->object.owner_id)
        put_u32(entry, type, value);
}

static void put_context(const struct entry *entry)
{
    put_user_u32(entry, RDMA_NLDEV_ATTR_RES_CTXN, sim_object_context(entry->sim, entry->device, &entry->object));
}

static void put_owner(const struct entry *entry)
{
    if (entry->object.owner_id)
        put_u32(entry, RDMA_NLDEV_ATTR_RES_PID, entry->object.owner_id);
    else
        mnl_attr_put_strz(entry->message, RDMA_NLDEV_ATTR_RES_KERN_NAME, entry->object.group->module);
}

static void put_qp(const struct entry *entry)
{
    struct qp qp = sim_qp_query(entry->sim, entry->device, &entry->object);
    sim_charge_queries(entry->sim, 1);
    if (qp.has_port)
        put_u32(entry, RDMA_NLDEV_ATTR_PORT_INDEX, 1);
    put_u32(entry, RDMA_NLDEV_ATTR_RES_LQPN, entry->object.id);
    if (qp.is_connected) {
        put_u32(entry, RDMA_NLDEV_ATTR_RES_RQPN, qp.remote_qpn);
        put_u32(entry, RDMA_NLDEV_ATTR_RES_RQ_PSN, qp.receive_psn);
    }
    put_u32(entry, RDMA_NLDEV_ATTR_RES_SQ_PSN, qp.send_psn);
    if (qp.is_connected)
        mnl_attr_put_u8(entry->message, RDMA_NLDEV_ATTR_RES_PATH_MIG_STATE, 0);
    /* mlx5 keeps its UMR QP under a reserved type, and then corrects that with a second attribute. */
    bool has_subtype = entry->object.group->subtype;
    mnl_attr_put_u8(entry->message, RDMA_NLDEV_ATTR_RES_TYPE, has_subtype && !entry->object.owner_id ? 0 : qp.type);
    mnl_attr_put_u8(entry->message, RDMA_NLDEV_ATTR_RES_STATE, qp.state);
    put_user_u32(entry, RDMA_NLDEV_ATTR_RES_PDN, entry->object.first_id);
    if (has_subtype) {
        mnl_attr_put_strz(entry->message, ATTR_SUBTYPE, entry->object.group->subtype);
        mnl_attr_put_u8(entry->message, RDMA_NLDEV_ATTR_RES_TYPE, qp.type);
    }
}

static void put_address(const struct entry *entry, uint16_t type, uint32_t ipv4, unsigned port)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_port = htons((uint16_t)port),
                                   .sin_addr = { htonl(ipv4) } };
    struct sockaddr_storage storage = { 0 };
    memcpy(&storage, &address, sizeof(address));
    mnl_attr_put(entry->message, type, sizeof(storage), &storage);
}

/* A process's first cm_id listens. Every other one is connected by the QP with the same id. */
static void put_cm_id(const struct entry *entry)
{
    const struct object *object = &entry->object;
    bool listens = object->index == 0 && object->owner_id;
    uint32_t ipv4 = sim_device_ipv4(entry->device);
    put_u32(entry, RDMA_NLDEV_ATTR_PORT_INDEX, 1);
    if (!listens) {
        put_u32(entry, RDMA_NLDEV_ATTR_RES_LQPN, object->id);
        mnl_attr_put_u8(entry->message, RDMA_NLDEV_ATTR_RES_TYPE, QP_RC);
    }
    put_u32(entry, RDMA_NLDEV_ATTR_RES_PS, PORT_SPACE_TCP);
    mnl_attr_put_u8(entry->message, RDMA_NLDEV_ATTR_RES_STATE, listens ? CM_LISTEN : CM_CONNECT);
    put_address(entry, RDMA_NLDEV_ATTR_RES_SRC_ADDR, ipv4, listens ? object->group->service_port : 40000 + object->id);
    if (!listens)
        put_address(entry, RDMA_NLDEV_ATTR_RES_DST_ADDR, (ipv4 & ~0xffU) + FIRST_PEER_IPV4 + object->index % PEERS,
                    object->group->service_port);
    put_u32(entry, RDMA_NLDEV_ATTR_RES_CM_IDN, object->id);
}

static void put_cq(const struct entry *entry)
{
    put_u32(entry, RDMA_NLDEV_ATTR_RES_CQE, (1024U << entry->object.id % 3) - 1);
    mnl_attr_put_u64(entry->message, RDMA_NLDEV_ATTR_RES_USECNT, 4);
    if (!entry->object.owner_id)
        mnl_attr_put_u8(entry->message, RDMA_NLDEV_ATTR_RES_POLL_CTX, POLL_WORKQUEUE);
    mnl_attr_put_u8(entry->message, RDMA_NLDEV_ATTR_DEV_DIM, 0);
    put_u32(entry, RDMA_NLDEV_ATTR_RES_CQN, entry->object.id);
    put_context(entry);
}

static void put_mr(const struct entry *entry)
{
    if (!entry->sim->spec.plain_user) {
        put_u32(entry, RDMA_NLDEV_ATTR_RES_RKEY, MEMORY_KEY);
        put_u32(entry, RDMA_NLDEV_ATTR_RES_LKEY, MEMORY_KEY);
    }
    mnl_attr_put_u64(entry->message, RDMA_NLDEV_ATTR_RES_MRLEN, sim_mr_bytes(&entry->object));
    put_u32(entry, RDMA_NLDEV_ATTR_RES_MRN, entry->object.id);
    put_user_u32(entry, RDMA_NLDEV_ATTR_RES_PDN, entry->object.first_id);
}

static void put_pd(const struct entry *entry)
{
    const uint32_t *counts = entry->object.group->counts;
    if (!entry->sim->spec.plain_user)
        put_u32(entry, RDMA_NLDEV_ATTR_RES_LOCAL_DMA_LKEY, MEMORY_KEY);
    mnl_attr_put_u64(entry->message, RDMA_NLDEV_ATTR_RES_USECNT,
                     entry->object.index ? 0 : counts[KIND_QP] + counts[KIND_MR] + counts[KIND_SRQ]);
    put_u32(entry, RDMA_NLDEV_ATTR_RES_PDN, entry->object.id);
    put_context(entry);
}

/* A nested list of one QP, or of one range of them. */
static void put_qp_range(const struct entry *entry, uint32_t first, uint32_t last)
{
    struct nlattr *item = mnl_attr_nest_start(entry->message, RDMA_NLDEV_ATTR_RES_QP_ENTRY);
    put_u32(entry, first == last ? RDMA_NLDEV_ATTR_RES_LQPN : RDMA_NLDEV_ATTR_MIN_RANGE, first);
    if (first != last)
        put_u32(entry, RDMA_NLDEV_ATTR_MAX_RANGE, last);
    mnl_attr_nest_end(entry->message, item);
}

static void put_srq(const struct entry *entry)
{
    enum { QPS_PER_SRQ = 4 };
    uint32_t first_qpn = entry->object.first_id + entry->object.index * QPS_PER_SRQ;
    put_u32(entry, RDMA_NLDEV_ATTR_RES_SRQN, entry->object.id);
    mnl_attr_put_u8(entry->message, RDMA_NLDEV_ATTR_RES_TYPE, 0);
    put_u32(entry, RDMA_NLDEV_ATTR_RES_PDN, entry->object.first_id);
    struct nlattr *list = mnl_attr_nest_start(entry->message, RDMA_NLDEV_ATTR_RES_QP);
    put_qp_range(entry, first_qpn, first_qpn + QPS_PER_SRQ - 1);
    mnl_attr_nest_end(entry->message, list);
}

#define TABLE(name) RDMA_NLDEV_CMD_RES_##name##_GET, RDMA_NLDEV_ATTR_RES_##name, RDMA_NLDEV_ATTR_RES_##name##_ENTRY
static const struct table {
    uint16_t command, nest, entry_nest;
    void (*put)(const struct entry *entry);
} tables[KIND_COUNT] = {
    [KIND_PD] = { TABLE(PD), put_pd },          [KIND_CQ] = { TABLE(CQ), put_cq },
    [KIND_QP] = { TABLE(QP), put_qp },          [KIND_MR] = { TABLE(MR), put_mr },
    [KIND_CM_ID] = { TABLE(CM_ID), put_cm_id }, [KIND_CTX] = { TABLE(CTX), put_context },
    [KIND_SRQ] = { TABLE(SRQ), put_srq },
};

static bool is_on_port(const struct request *request, const struct object *qp)
{
    return !request->has_port || request->port == sim_qp_query(request->sim, request->device, qp).has_port;
}

static bool is_listed(const struct request *request, enum kind kind, const struct object *object)
{
    return kind != KIND_QP ||
           ((object->group->qp_type != QP_DRIVER || request->with_driver_qps) && is_on_port(request, object));
}

/* Like the kernel it resumes by position, so QPs that come and go between batches make it skip or repeat others. */
static int dump(struct request *request, enum kind kind, struct datagram *out)
{
    const struct table *table = &tables[kind];
    struct entry entry = { request->sim, request->device, .message = sim_nldev_start(request, request->device, out) };
    struct nlattr *nest = nest_start(entry.message, table->nest);
    bool is_empty = true;
    for (; sim_object_at(entry.sim, entry.device, kind, request->ordinal, &entry.object); request->ordinal++) {
        if (!is_listed(request, kind, &entry.object))
            continue;
        struct nlattr *item = nest_start(entry.message, table->entry_nest);
        table->put(&entry);
        put_owner(&entry);
        if (entry.message->nlmsg_len > out->limit) {
            mnl_attr_nest_cancel(entry.message, item);
            break;
        }
        mnl_attr_nest_end(entry.message, item);
        is_empty = false;
    }
    mnl_attr_nest_end(entry.message, nest);
    if (is_empty)
        return 0;
    sim_message_end(out, entry.message);
    /* The last batch leaves the QPs as they are, or the end of the dump would find some again. */
    if (kind == KIND_QP && sim_object_at(entry.sim, entry.device, kind, request->ordinal, &entry.object))
        request->device->churn_steps++;
    return 0;
}

static int get_qp(const struct request *request, struct datagram *out)
{
    enum { PORT_SHIFT = 24 }; /* QP 0 and 1 exist on every port, so their ids include it */
    struct entry entry = { .sim = request->sim, .device = request->device };
    uint32_t qpn = request->qpn & ((1U << PORT_SHIFT) - 1);
    if (request->qpn >> PORT_SHIFT != (qpn <= QP_GSI) || !sim_qp_numbered(entry.sim, entry.device, qpn, &entry.object))
        return -ENOENT;
    if (!is_on_port(request, &entry.object))
        return -EAGAIN;
    entry.message = sim_nldev_start(request, entry.device, out);
    put_qp(&entry);
    put_owner(&entry);
    sim_message_end(out, entry.message);
    return 0;
}

int sim_resources_answer(struct request *request, struct datagram *out)
{
    enum kind kind = 0;
    while (kind < KIND_COUNT - 1 && tables[kind].command != RDMA_NL_GET_OP(request->header.nlmsg_type))
        kind++;
    if (!request->device || (request->has_port && (request->port < 1 || request->port > request->device->port_count)))
        return -EINVAL;
    if (request->is_dump)
        return dump(request, kind, out);
    return kind == KIND_QP && request->has_qpn && request->has_port ? get_qp(request, out) : -EINVAL;
}

int sim_counter_sets_dump(struct request *request, struct datagram *out)
{
    if (!request->device || request->counted_kind != RDMA_NLDEV_ATTR_RES_QP)
        return -EINVAL;
    if (!request->device->has_counter_set || request->ordinal++)
        return 0;
    struct entry entry = { request->sim, request->device, .message = sim_nldev_start(request, request->device, out) };
    struct nlattr *table = nest_start(entry.message, RDMA_NLDEV_ATTR_STAT_COUNTER);
    struct nlattr *set = nest_start(entry.message, RDMA_NLDEV_ATTR_STAT_COUNTER_ENTRY);
    put_u32(&entry, RDMA_NLDEV_ATTR_PORT_INDEX, 1);
    put_u32(&entry, RDMA_NLDEV_ATTR_STAT_COUNTER_ID, COUNTER_SET_ID);
    put_u32(&entry, RDMA_NLDEV_ATTR_STAT_MODE, RDMA_COUNTER_MODE_MANUAL);
    struct nlattr *qps = mnl_attr_nest_start(entry.message, RDMA_NLDEV_ATTR_RES_QP);
    for (size_t i = 0; sim_object_at(entry.sim, entry.device, KIND_QP, i, &entry.object); i++)
        if (entry.object.group->is_counted)
            put_qp_range(&entry, entry.object.id, entry.object.id);
    mnl_attr_nest_end(entry.message, qps);
    sim_nldev_put_counters(request, entry.message, 0.1);
    mnl_attr_nest_end(entry.message, set);
    mnl_attr_nest_end(entry.message, table);
    sim_message_end(out, entry.message);
    return 0;
}
