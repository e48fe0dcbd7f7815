/* mlx5's answer to a request for a QP's raw context. Positions are in bits, as in the kernel's mlx5_ifc.h. */
#include "sim/host/netlink.h"

#include <errno.h>

/* This is easy to search for, so that tests can prove that no output contains it. */
enum { Q_KEY = 0x5ec2e704 };
enum { INFO_WORDS = 4, COMMAND_WORDS = 5, RESOURCE_WORDS = 4 + 68, TERMINATE_WORDS = 1, QUERY_QP_TYPE = 0x1021 };
enum { WORDS = INFO_WORDS + COMMAND_WORDS + RESOURCE_WORDS + TERMINATE_WORDS, CONTEXT_WORD = 4 + 6 };

static void put_bits(uint8_t *bytes, unsigned first, unsigned width, uint64_t value)
{
    for (unsigned bit = first; bit < first + width; bit++)
        bytes[bit / 8] |= (uint8_t)((value >> (first + width - 1 - bit) & 1) << (7 - bit % 8));
}

static uint8_t *start_segment(uint8_t **at, size_t words, unsigned type)
{
    uint8_t *segment = *at;
    put_bits(segment, 0, 16, words);
    put_bits(segment, 16, 16, type);
    *at += 4 * words;
    return segment;
}

static void put_context(uint8_t *context, const struct device *device, const struct qp *qp)
{
    put_bits(context, 0x000, 4, qp->state);
    put_bits(context, 0x008, 8, qp->type - QP_RC);
    put_bits(context, 0x040, 3, qp->mtu_bytes ? (unsigned)__builtin_ctz(qp->mtu_bytes) - 7 : 0);
    put_bits(context, 0x0a8, 24, qp->remote_qpn);
    put_bits(context, 0x0f0, 16, qp->peer_lid);
    if (device_is_roce(device)) {
        put_bits(context, 0x140 + 80, 16, 0xffff);
        put_bits(context, 0x140 + 96, 32, qp->peer_ipv4);
    }
    put_bits(context, 0x3c8, 24, qp->send_psn);
    put_bits(context, 0x4a8, 24, qp->receive_psn);
    put_bits(context, 0x540, 32, Q_KEY);
}

int sim_qp_context_answer(struct request *request, struct datagram *out)
{
    struct sim *sim = request->sim;
    uint8_t bytes[4 * WORDS] = { 0 }, *at = bytes;
    struct object object;

    if (sim->spec.plain_user)
        return -EPERM;
    if (!request->device || request->is_dump || !request->has_qpn || !request->has_port)
        return -EINVAL;
    if (!sim_qp_numbered(sim, request->device, request->qpn, &object))
        return -ENOENT;
    struct qp qp = sim_qp_query(sim, request->device, &object);
    if (request->port != qp.has_port)
        return -EAGAIN;
    if (request->device->chip->driver != DRIVER_MLX5)
        return -EINVAL;
    /* The scenarios in which debugfs is not today's are of kernels from before the raw context. */
    if (sim->spec.qp_context == CONTEXT_ABSENT || sim->spec.debugfs != DEBUGFS_TODAY)
        return -EOPNOTSUPP;
    sim_charge_queries(sim, 1);
    if (sim->spec.qp_context == CONTEXT_FAILING) {
        sim->statistics.kernel_log_lines += 2;
        return -EIO;
    }
    start_segment(&at, INFO_WORDS, 0xfffe);
    uint8_t *command = start_segment(&at, COMMAND_WORDS, 0xfffa);
    put_bits(command, 32, 16, QUERY_QP_TYPE);
    put_bits(command, 64, 32, object.id);
    uint8_t *resource = start_segment(&at, RESOURCE_WORDS, QUERY_QP_TYPE);
    put_bits(resource, 64, 32, object.id);
    put_context(resource + (size_t)4 * (CONTEXT_WORD + (sim->spec.qp_context == CONTEXT_SHIFTED)), request->device,
                &qp);
    start_segment(&at, TERMINATE_WORDS, 0xfffb);

    struct nlmsghdr *message = sim_nldev_start(request, request->device, out);
    mnl_attr_put(message, RDMA_NLDEV_ATTR_RES_RAW, sizeof(bytes), bytes);
    sim_message_end(out, message);
    return 0;
}
