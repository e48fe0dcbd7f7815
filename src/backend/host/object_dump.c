#include "backend/host/object_dump.h"

#include "base/hash_map.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <libmnl/libmnl.h>
#include <string.h>

static const struct dump_kind {
    enum rdma_nldev_command command;
    unsigned table, entry, id;
} kinds[RESOURCE_KIND_COUNT] = {
    [RESOURCE_CQ] = { RDMA_NLDEV_CMD_RES_CQ_GET, NLDEV(RES_CQ), NLDEV(RES_CQ_ENTRY), NLDEV(RES_CQN) },
    [RESOURCE_MR] = { RDMA_NLDEV_CMD_RES_MR_GET, NLDEV(RES_MR), NLDEV(RES_MR_ENTRY), NLDEV(RES_MRN) },
    [RESOURCE_PD] = { RDMA_NLDEV_CMD_RES_PD_GET, NLDEV(RES_PD), NLDEV(RES_PD_ENTRY), NLDEV(RES_PDN) },
    [RESOURCE_SRQ] = { RDMA_NLDEV_CMD_RES_SRQ_GET, NLDEV(RES_SRQ), NLDEV(RES_SRQ_ENTRY), NLDEV(RES_SRQN) },
    [RESOURCE_CM_ID] = { RDMA_NLDEV_CMD_RES_CM_ID_GET, NLDEV(RES_CM_ID), NLDEV(RES_CM_ID_ENTRY), NLDEV(RES_CM_IDN) },
    [RESOURCE_CTX] = { RDMA_NLDEV_CMD_RES_CTX_GET, NLDEV(RES_CTX), NLDEV(RES_CTX_ENTRY), NLDEV(RES_CTXN) },
};

struct dump {
    struct device_task *task;
    enum resource_kind kind;
    struct map seen; /* ids so far, as a dump can repeat entries; for counter sets, the last dump's rows */
    struct counter_set_row set;
};

void object_take_owner(void *row, const struct device *device, const struct attributes *entry)
{
    struct owned_row *object = row;
    const char *module = attribute_text(entry, NLDEV(RES_KERN_NAME));
    uint32_t thread = (uint32_t)attribute_or_zero(entry, NLDEV(RES_PID));
    uint64_t port;

    object->device = device->name;
    object->owner = module ? OWNER_KERNEL : thread ? OWNER_PROCESS : OWNER_HIDDEN;
    object->comm = name_of(module);
    if (object->owner == OWNER_PROCESS)
        ROW_SET(object, thread, thread);
    if (attribute_number(entry, NLDEV(PORT_INDEX), &port) && port)
        ROW_SET(object, port, (uint32_t)port);
}

static struct owned_text own_address(struct section *section, const struct nlattr *attribute)
{
    enum { FAMILY_IB = 27, IB_ADDRESS_AT = 8 };
    union {
        struct sockaddr_storage any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        uint8_t bytes[sizeof(struct sockaddr_storage)];
    } address = { 0 };
    char text[INET6_ADDRSTRLEN], out[OWNED_TEXT_SIZE] = "";

    if (attribute)
        memcpy(&address, mnl_attr_get_payload(attribute), MIN(mnl_attr_get_payload_len(attribute), sizeof(address)));
    if (address.any.ss_family == AF_INET && (address.v4.sin_addr.s_addr || address.v4.sin_port))
        FORMAT(out, "%s:%u", inet_ntop(AF_INET, &address.v4.sin_addr, text, sizeof(text)), ntohs(address.v4.sin_port));
    else if (address.any.ss_family == AF_INET6)
        FORMAT(out, "[%s]:%u", inet_ntop(AF_INET6, &address.v6.sin6_addr, text, sizeof(text)),
               ntohs(address.v6.sin6_port));
    else if (address.any.ss_family == FAMILY_IB)
        inet_ntop(AF_INET6, address.bytes + IB_ADDRESS_AT, out, sizeof(out));
    return section_own_text(section, out);
}

/* Lists of QPs come as single numbers and as ranges. */
static void count_qps(void *context, const struct attributes *entry)
{
    uint64_t first = attribute_or_zero(entry, NLDEV(MIN_RANGE)), last = attribute_or_zero(entry, NLDEV(MAX_RANGE));
    *(uint64_t *)context += last >= first ? last - first + 1 : 0;
}

static uint64_t qps_listed(const struct attributes *entry)
{
    uint64_t count = 0;
    attributes_each(entry, NLDEV(RES_QP), NLDEV(RES_QP_ENTRY), count_qps, &count);
    return count;
}

/* A privileged reader also gets memory keys. They are secrets, so are never read here. */
static void take_object(void *context, const struct attributes *entry)
{
    struct dump *dump = context;
    uint64_t id;

    bool numbered = attribute_number(entry, kinds[dump->kind].id, &id);
    if (numbered && map_get(&dump->seen, id) != MAP_MISSING)
        return;
    struct object_row *row = task_row(dump->task, resource_tables[dump->kind]);
    if (numbered) {
        map_put(&dump->seen, id, 0);
        ROW_SET(row, id, (uint32_t)id);
    }
    object_take_owner(row, dump->task->device, entry);
    TAKE_NUMBER(row, type, entry, RES_TYPE);
    TAKE_NUMBER(row, state, entry, RES_STATE);
    TAKE_NUMBER(row, entries, entry, RES_CQE);
    TAKE_NUMBER(row, pdn, entry, RES_PDN);
    TAKE_NUMBER(row, cqn, entry, RES_CQN);
    TAKE_NUMBER(row, ctxn, entry, RES_CTXN);
    TAKE_NUMBER(row, qpn, entry, RES_LQPN);
    TAKE_NUMBER(row, port_space, entry, RES_PS);
    TAKE_NUMBER(row, users, entry, RES_USECNT);
    TAKE_NUMBER(row, bytes, entry, RES_MRLEN);
    /* An implicit on-demand region spans the whole address space, and holds no memory of its own. */
    if (row->bytes == UINT64_MAX)
        ROW_FORGET(row, bytes);
    if (dump->kind == RESOURCE_SRQ)
        ROW_SET(row, users, qps_listed(entry));
    struct section *part = task_part(dump->task, resource_tables[dump->kind]);
    row->local_address = own_address(part, attribute_find(entry, NLDEV(RES_SRC_ADDR)));
    row->remote_address = own_address(part, attribute_find(entry, NLDEV(RES_DST_ADDR)));
}

static bool take_objects(void *context, const struct attributes *reply)
{
    const struct dump_kind *kind = &kinds[((struct dump *)context)->kind];
    return attributes_each(reply, kind->table, kind->entry, take_object, context);
}

static int run_dump(struct dump *dump, enum rdma_nldev_command command, nldev_fn *each)
{
    const struct device *device = dump->task->device;
    struct nldev_request request = { .command = command, .dump = true, .device_index = device->listing.index };
    int error = nldev_ask(device->backend->netlinks, &request, each, dump);

    map_clear(&dump->seen);
    return error;
}

int objects_dump(struct device_task *task, enum resource_kind kind)
{
    task_part(task, resource_tables[kind]);
    return run_dump(&(struct dump){ .task = task, .kind = kind }, kinds[kind].command, take_objects);
}

static void take_set_counter(void *context, const struct attributes *entry)
{
    struct dump *dump = context;
    struct counter_set_row *row = task_row(dump->task, TABLE_COUNTER_SETS);
    uint64_t elapsed_ns = 0, value;

    *row = dump->set;
    row->name = name_of(attribute_text(entry, NLDEV(STAT_HWCOUNTER_ENTRY_NAME)));
    uint32_t at = map_get(&dump->seen, table_identity(&counter_sets_table, row));
    if (at != MAP_MISSING) {
        const struct counter_set_row *before = section_row(dump->task->parts[TABLE_COUNTER_SETS], at);
        row->counter = before->counter;
        elapsed_ns = row->head.read_ns - before->head.read_ns;
    }
    if (attribute_number(entry, NLDEV(STAT_HWCOUNTER_ENTRY_VALUE), &value))
        counter_advance(&row->counter, value, 64, elapsed_ns);
    else
        row->counter = (struct counter){ 0 };
}

static void take_set(void *context, const struct attributes *entry)
{
    struct dump *dump = context;
    struct counter_set_row *set = &dump->set;

    *set = (struct counter_set_row){ .device = dump->task->device->name };
    row_stamp(&set->head, poll_now(&dump->task->poll), dump->task->poll.period_ns);
    TAKE_NUMBER(set, port, entry, PORT_INDEX);
    TAKE_NUMBER(set, id, entry, STAT_COUNTER_ID);
    TAKE_NUMBER(set, mode, entry, STAT_MODE);
    ROW_SET(set, qps, (uint32_t)qps_listed(entry));
    attributes_each(entry, NLDEV(STAT_HWCOUNTERS), NLDEV(STAT_HWCOUNTER_ENTRY), take_set_counter, dump);
}

static bool take_sets(void *context, const struct attributes *reply)
{
    return attributes_each(reply, NLDEV(STAT_COUNTER), NLDEV(STAT_COUNTER_ENTRY), take_set, context);
}

int counter_sets_dump(struct device_task *task)
{
    const struct section *before = task->parts[TABLE_COUNTER_SETS];
    struct dump dump = { .task = task };

    task_part(task, TABLE_COUNTER_SETS);
    for (size_t i = 0; i < section_count(before); i++)
        map_put(&dump.seen, table_identity(&counter_sets_table, section_row(before, i)), i);
    return run_dump(&dump, RDMA_NLDEV_CMD_STAT_GET, take_sets);
}
