/* RDMA netlink: requests, and the replies about devices, ports, usage and counters. */
#include "sim/host/netlink.h"

#include <errno.h>

enum { NODE_TYPE_CA = 1, NODE_TYPE_UNSPECIFIED = 7, DEV_TYPE_SMI = 1, FIRST_IFINDEX = 2 };
#define DEVICE_CAPABILITIES UINT64_C(0x1425321c36)

static int parse_attribute(const struct nlattr *attribute, void *context)
{
    struct request *request = context;
    uint32_t *number = NULL;
    switch (mnl_attr_get_type(attribute)) {
    case RDMA_NLDEV_ATTR_DEV_INDEX:
        number = &request->device_index;
        break;
    case RDMA_NLDEV_ATTR_PORT_INDEX:
        request->has_port = true;
        number = &request->port;
        break;
    case RDMA_NLDEV_ATTR_RES_LQPN:
        request->has_qpn = true;
        number = &request->qpn;
        break;
    case RDMA_NLDEV_ATTR_STAT_RES:
        number = &request->counted_kind;
        break;
    case ATTR_DRIVER_DETAILS:
        request->with_driver_qps = mnl_attr_get_payload_len(attribute) && mnl_attr_get_u8(attribute);
        break;
    default:
        break;
    }
    if (number && mnl_attr_get_payload_len(attribute) < sizeof(*number))
        return MNL_CB_ERROR;
    if (number)
        *number = mnl_attr_get_u32(attribute);
    return MNL_CB_OK;
}

struct nlmsghdr *sim_nldev_start(const struct request *request, const struct device *device, struct datagram *out)
{
    struct nlmsghdr *message = sim_message_start(out, &request->header, request->header.nlmsg_type, request->is_dump);
    mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_DEV_INDEX, device->position + 1);
    mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_DEV_NAME, device->name);
    return message;
}

static void put_device(const struct request *request, const struct device *device, struct nlmsghdr *message)
{
    char firmware[32];
    bool is_efa = device->chip->driver == DRIVER_EFA;
    mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, device->port_count);
    mnl_attr_put_u64(message, RDMA_NLDEV_ATTR_CAP_FLAGS, DEVICE_CAPABILITIES);
    if (!is_efa)
        mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_FW_VERSION, sim_device_firmware(device, firmware, sizeof(firmware)));
    mnl_attr_put_u64(message, RDMA_NLDEV_ATTR_NODE_GUID, device->guid);
    mnl_attr_put_u64(message, RDMA_NLDEV_ATTR_SYS_IMAGE_GUID, device->guid);
    mnl_attr_put_u8(message, RDMA_NLDEV_ATTR_DEV_NODE_TYPE, is_efa ? NODE_TYPE_UNSPECIFIED : NODE_TYPE_CA);
    if (device->is_smi) {
        mnl_attr_put_u8(message, ATTR_DEV_TYPE, DEV_TYPE_SMI);
        mnl_attr_put_strz(message, ATTR_PARENT_NAME, request->sim->host.devices.items[device->parent].name);
    }
    const char *protocol = chip_is_opa(device->chip) ? "opa" : device->node ? "ib" : "roce";
    if (!is_efa)
        mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_DEV_PROTOCOL, protocol);
}

static void put_usage(const struct request *request, const struct device *device, struct nlmsghdr *message)
{
    static const char *const names[KIND_COUNT] = { "pd", "cq", "qp", "cm_id", "mr", "ctx", "srq" };
    unsigned limits = request->sim->spec.limits;
    bool with_driver_qps = request->with_driver_qps && !request->is_dump;
    struct nlattr *table = nest_start(message, RDMA_NLDEV_ATTR_RES_SUMMARY);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        struct nlattr *entry = nest_start(message, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY);
        mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME, names[kind]);
        mnl_attr_put_u64(message, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR,
                         sim_object_count(request->sim, device, kind, with_driver_qps));
        if (limits == LIMITS_ZERO || (limits == LIMITS_NETLINK && device->limits[kind]))
            mnl_attr_put_u64(message, ATTR_ENTRY_MAX, limits == LIMITS_ZERO ? 0 : device->limits[kind]);
        mnl_attr_nest_end(message, entry);
    }
    mnl_attr_nest_end(message, table);
}

/* One message about the device named, or in a dump, about each. */
static int answer_devices(struct request *request, struct datagram *out,
                          void (*put)(const struct request *, const struct device *, struct nlmsghdr *))
{
    const struct host *host = &request->sim->host;
    size_t end = host->devices.count;
    if (!request->is_dump) {
        if (!request->device)
            return -EINVAL;
        request->ordinal = request->device->position;
        end = request->ordinal + 1;
    }
    for (; request->ordinal < end; request->ordinal++) {
        const struct device *device = &host->devices.items[request->ordinal];
        struct nlmsghdr *message = sim_nldev_start(request, device, out);
        put(request, device, message);
        if (!sim_message_end(out, message))
            break;
    }
    return 0;
}

static int answer_get(struct request *request, struct datagram *out)
{
    return answer_devices(request, out, put_device);
}

static int answer_usage(struct request *request, struct datagram *out)
{
    return answer_devices(request, out, put_usage);
}

static bool names_a_port(const struct request *request)
{
    return request->device && request->port >= 1 && request->port <= request->device->port_count;
}

static int answer_port(struct request *request, struct datagram *out)
{
    if (request->is_dump || !names_a_port(request))
        return -EINVAL;
    const struct device *device = request->device;
    struct link link = sim_device_link(device);
    struct nlmsghdr *message = sim_nldev_start(request, device, out);
    message->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET); /* a quirk of the kernel */
    sim_charge_port_query(request->sim, device);
    mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, request->port);
    if (device->node) {
        uint64_t mask2 = sim_capability_mask2(device->node);
        mnl_attr_put_u64(message, RDMA_NLDEV_ATTR_CAP_FLAGS, mask2 << 32 | link.capabilities);
        mnl_attr_put_u64(message, RDMA_NLDEV_ATTR_SUBNET_PREFIX, SUBNET_PREFIX);
        mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_LID, link.lid);
        mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_SM_LID, link.sm_lid);
        mnl_attr_put_u8(message, RDMA_NLDEV_ATTR_LMC, 0);
    }
    mnl_attr_put_u8(message, RDMA_NLDEV_ATTR_PORT_STATE, (uint8_t)link.state);
    mnl_attr_put_u8(message, RDMA_NLDEV_ATTR_PORT_PHYS_STATE, (uint8_t)link.physical_state);
    if (device_is_roce(device)) {
        mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_NDEV_INDEX, FIRST_IFINDEX + device->netdev);
        mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_NDEV_NAME, request->sim->host.netdevs.items[device->netdev].name);
    }
    sim_message_end(out, message);
    return 0;
}

static void put_counter(void *context, const char *name, uint64_t value)
{
    struct nlmsghdr *message = context;
    struct nlattr *entry = mnl_attr_nest_start(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY);
    mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, name);
    mnl_attr_put_u64(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, value);
    mnl_attr_nest_end(message, entry);
}

void sim_nldev_put_counters(const struct request *request, struct nlmsghdr *message, double share)
{
    struct nlattr *table = mnl_attr_nest_start(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
    sim_counters_each(request->sim, request->device, PORT_COUNTERS, share, put_counter, message);
    mnl_attr_nest_end(message, table);
    sim_charge_queries(request->sim, 1);
}

static int answer_statistics(struct request *request, struct datagram *out)
{
    if (request->is_dump)
        return sim_counter_sets_dump(request, out);
    if (!names_a_port(request) || request->counted_kind)
        return -EINVAL;
    unsigned count = sim_counters_each(request->sim, request->device, PORT_COUNTERS, 1, NULL, NULL);
    if (!count)
        return -EINVAL;
    struct nlmsghdr *message = sim_nldev_start(request, request->device, out);
    mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, request->port);
    sim_nldev_put_counters(request, message, 1);
    sim_charge_queries(request->sim, request->device->has_counter_set ? count : 0);
    return sim_message_end(out, message) ? 0 : -EMSGSIZE;
}

static int (*const answers[])(struct request *, struct datagram *) = {
    [RDMA_NLDEV_CMD_GET] = answer_get,
    [RDMA_NLDEV_CMD_PORT_GET] = answer_port,
    [RDMA_NLDEV_CMD_RES_GET] = answer_usage,
    [RDMA_NLDEV_CMD_STAT_GET] = answer_statistics,
    [RDMA_NLDEV_CMD_RES_QP_GET] = sim_resources_answer,
    [RDMA_NLDEV_CMD_RES_QP_GET_RAW] = sim_qp_context_answer,
    [RDMA_NLDEV_CMD_RES_CM_ID_GET] = sim_resources_answer,
    [RDMA_NLDEV_CMD_RES_CQ_GET] = sim_resources_answer,
    [RDMA_NLDEV_CMD_RES_MR_GET] = sim_resources_answer,
    [RDMA_NLDEV_CMD_RES_PD_GET] = sim_resources_answer,
    [RDMA_NLDEV_CMD_RES_CTX_GET] = sim_resources_answer,
    [RDMA_NLDEV_CMD_RES_SRQ_GET] = sim_resources_answer,
};

int sim_nldev_parse(struct sim *sim, const struct nlmsghdr *message, struct request *request)
{
    unsigned command = RDMA_NL_GET_OP(message->nlmsg_type);
    *request = (struct request){ sim, *message, .is_dump = message->nlmsg_flags & NLM_F_DUMP };
    if (RDMA_NL_GET_CLIENT(message->nlmsg_type) != RDMA_NL_NLDEV || command >= ARRAY_LEN(answers) ||
        !answers[command] || mnl_attr_parse(message, 0, parse_attribute, request) == MNL_CB_ERROR)
        return -EINVAL;
    if (request->device_index >= 1 && request->device_index <= sim->host.devices.count)
        request->device = &sim->host.devices.items[request->device_index - 1];
    return 0;
}

int sim_nldev_answer(struct request *request, struct datagram *out)
{
    return answers[RDMA_NL_GET_OP(request->header.nlmsg_type)](request, out);
}
