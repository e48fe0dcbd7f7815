#include "backend/netlink/rdma_nldev.h"

#include <libmnl/libmnl.h>

enum { REQUEST_BYTES = 64 };

static size_t put_request(char *buffer, const struct nldev_request *request)
{
    struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);

    message->nlmsg_type = (uint16_t)RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, request->command);
    message->nlmsg_flags = NLM_F_REQUEST | (request->dump ? NLM_F_DUMP : 0);
    if (!request->every_device)
        mnl_attr_put_u32(message, NLDEV(DEV_INDEX), request->device_index);
    if (request->port)
        mnl_attr_put_u32(message, NLDEV(PORT_INDEX), request->port);
    if (request->one_qp)
        mnl_attr_put_u32(message, NLDEV(RES_LQPN), request->qp_key);
    if (request->command == RDMA_NLDEV_CMD_STAT_GET && request->dump)
        mnl_attr_put_u32(message, NLDEV(STAT_RES), NLDEV(RES_QP));
    if (request->with_driver_qps)
        mnl_attr_put_u8(message, NLDEV_ATTR_DRIVER_DETAILS, 1);
    return message->nlmsg_len;
}

struct reply_handler {
    nldev_fn *each;
    nldev_batch_fn *each_of_batch;
    void *context;
    size_t first;
};

static bool take_reply(void *context, size_t index, const struct nlmsghdr *message, int error)
{
    const struct reply_handler *handler = context;
    struct attributes reply;

    if (message)
        attributes_of_message(&reply, message, 0);
    if (handler->each)
        return message && handler->each(handler->context, &reply);
    handler->each_of_batch(handler->context, handler->first + index, message ? &reply : NULL, error);
    return true;
}

int nldev_ask(struct netlink_pool *pool, const struct nldev_request *request, nldev_fn *each, void *context)
{
    _Alignas(4) char buffer[REQUEST_BYTES] = { 0 };
    struct reply_handler handler = { .each = each, .context = context };
    return netlink_exchange(pool, NETLINK_RDMA, buffer, put_request(buffer, request), take_reply, &handler);
}

void nldev_ask_many(struct netlink_pool *pool, const struct nldev_request *requests, size_t count, nldev_batch_fn *each,
                    void *context)
{
    struct reply_handler handler = { .each_of_batch = each, .context = context };

    for (; handler.first < count; handler.first += NETLINK_BATCH) {
        _Alignas(4) char buffer[NETLINK_BATCH * REQUEST_BYTES] = { 0 };
        size_t length = 0;
        for (size_t i = handler.first; i < MIN(count, handler.first + NETLINK_BATCH); i++)
            length += put_request(buffer + length, &requests[i]);
        netlink_exchange(pool, NETLINK_RDMA, buffer, length, take_reply, &handler);
    }
}
