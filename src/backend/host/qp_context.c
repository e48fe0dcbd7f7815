#include "backend/host/qp_context.h"

#include "backend/host/peer_names.h"
#include "backend/host/qp_dump.h"
#include "backend/mad/packet.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <string.h>

/* The firmware's answer is a series of segments. Each starts with its length in words, and its type. */
enum { SEGMENT_HEADER_BYTES = 4, SEGMENT_COMMAND = 0xfffa, SEGMENT_TERMINATE = 0xfffb, SEGMENT_ERROR = 0xfffc };
enum { COMMAND_BYTES = 20, COMMAND_TYPE_AT = 4, LAST_RESOURCE_TYPE = 0xfeff, RESOURCE_QPN_AT = 8, PAYLOAD_AT = 16 };
/* The payload is a query_qp_out. */
enum { STATUS_AT = 0, CONTEXT_AT = 24, PAYLOAD_BYTES = 272 };
/* Bytes of the context. */
enum { TRANSPORT_AT = 1, MTU_AT = 8, REMOTE_QPN_AT = 21, GRH_AT = 29, LID_AT = 30, GID_AT = 40 };
enum { TRANSPORT_RC, TRANSPORT_UC, MTU_SHIFT = 5, GRH_FLAG = 0x80, LARGEST_MTU_CODE = 5 };
/* A QP can be replaced between two queries, but not this many in a row. Then the layout is not the one we know. */
enum { MAX_MISMATCHES = 4 };

/* The resource's type is not fixed, so the command segment tells it. */
static const uint8_t *find_payload(const uint8_t *bytes, size_t length, uint32_t qpn)
{
    uint64_t wanted_type = UINT64_MAX;

    for (size_t at = 0, size; length - at >= SEGMENT_HEADER_BYTES; at += size) {
        uint64_t type = bytes_get(bytes, at + 2, 2);
        size = 4 * bytes_get(bytes, at, 2);
        if (!size || size > length - at || type == SEGMENT_TERMINATE || type == SEGMENT_ERROR)
            return NULL;
        if (type == SEGMENT_COMMAND && size >= COMMAND_BYTES)
            wanted_type = bytes_get(bytes, at + COMMAND_TYPE_AT, 2);
        else if (type == wanted_type && type <= LAST_RESOURCE_TYPE)
            return size >= PAYLOAD_AT + PAYLOAD_BYTES && bytes_get(bytes, at + RESOURCE_QPN_AT, 4) == qpn
                       ? bytes + at + PAYLOAD_AT
                       : NULL;
    }
    return NULL;
}

bool qp_context_decode(const uint8_t *bytes, size_t length, const struct qp_row *qp, bool is_ethernet,
                       struct qp_path *path)
{
    static const uint8_t no_gid[sizeof(path->gid)];
    const uint8_t *payload = find_payload(bytes, length, qp->id);

    if (!payload || payload[STATUS_AT] || !qp_is_connected(qp))
        return false;
    const uint8_t *context = payload + CONTEXT_AT;
    unsigned mtu_code = context[MTU_AT] >> MTU_SHIFT, lid = (unsigned)bytes_get(context, LID_AT, 2);
    if (context[TRANSPORT_AT] != (qp->type == QP_RC ? TRANSPORT_RC : TRANSPORT_UC) ||
        bytes_get(context, REMOTE_QPN_AT, 3) != qp->remote_qpn || !mtu_code || mtu_code > LARGEST_MTU_CODE)
        return false;
    *path = (struct qp_path){
        .mtu_bytes = mtu_from_code(mtu_code),
        .lid = !is_ethernet && lid < UNICAST_LIDS ? (uint16_t)lid : 0,
        .has_gid = (is_ethernet || context[GRH_AT] & GRH_FLAG) && memcmp(context + GID_AT, no_gid, sizeof(no_gid)) != 0,
    };
    if (path->has_gid)
        memcpy(path->gid, context + GID_AT, sizeof(path->gid));
    return path->lid || path->has_gid;
}

void qp_context_copy_path(uint8_t *out, const uint8_t *bytes, size_t length)
{
    enum { CONTEXT = PAYLOAD_AT + CONTEXT_AT };
    static const struct {
        size_t at, size;
    } fields[] = { { RESOURCE_QPN_AT, 4 },  { PAYLOAD_AT + STATUS_AT, 1 },  { CONTEXT + TRANSPORT_AT, 1 },
                   { CONTEXT + MTU_AT, 1 }, { CONTEXT + REMOTE_QPN_AT, 3 }, { CONTEXT + GRH_AT, 1 },
                   { CONTEXT + LID_AT, 2 }, { CONTEXT + GID_AT, 16 } };

    for (size_t at = 0, size; length - at >= SEGMENT_HEADER_BYTES; at += size) {
        uint64_t type = bytes_get(bytes, at + 2, 2);
        size = 4 * bytes_get(bytes, at, 2);
        if (!size || size > length - at)
            return;
        memcpy(out + at, bytes + at, SEGMENT_HEADER_BYTES);
        if (type == SEGMENT_COMMAND && size >= COMMAND_BYTES)
            memcpy(out + at + COMMAND_TYPE_AT, bytes + at + COMMAND_TYPE_AT, 2);
        for (size_t i = 0; type <= LAST_RESOURCE_TYPE && size >= PAYLOAD_AT + PAYLOAD_BYTES && i < ARRAY_LEN(fields);
             i++)
            memcpy(out + at + fields[i].at, bytes + at + fields[i].at, fields[i].size);
    }
}

struct query {
    struct qp_row *qp;
    bool is_ethernet;
};

static bool take_context(void *context, const struct attributes *reply)
{
    const struct query *query = context;
    const struct nlattr *raw = attribute_find(reply, NLDEV(RES_RAW));
    struct qp_row *qp = query->qp;
    struct qp_path path;

    if (!raw ||
        !qp_context_decode(mnl_attr_get_payload(raw), mnl_attr_get_payload_len(raw), qp, query->is_ethernet, &path))
        return true;
    qp->mtu = path.mtu_bytes;
    qp->mtu_source = MTU_QP_CONTEXT;
    qp->peer_lid = path.lid;
    qp->peer_address = path.has_gid ? address_of_gid(path.gid) : (struct name_id){ 0 };
    qp->peer_source = PEER_QP_CONTEXT;
    return true;
}

static bool is_on_ethernet(struct device *device, uint32_t port)
{
    for (size_t position = 0; position < device->ports.count; position++) {
        struct port_status status = device_port_cached(device, position);
        if (status.number == port)
            return port_is_ethernet(&status);
    }
    return false;
}

/* Asks one QP at a time, since each failure in the firmware writes to the kernel's log. Returns a reason to give up. */
static int read_context(struct device *device, struct qp_row *qp)
{
    struct nldev_request request = qp_request(device, qp->id, qp->port);
    struct query query = { .qp = qp, .is_ethernet = is_on_ethernet(device, qp->port) };

    request.command = RDMA_NLDEV_CMD_RES_QP_GET_RAW;
    int error = nldev_ask(device->backend->netlinks, &request, take_context, &query);
    /* The QP has gone or left its port, or we ran out of descriptors. None of that reached the firmware. */
    if (error == -ENOENT || error == -EAGAIN || error == -EMFILE || error == -ENFILE)
        return 0;
    if (error)
        return error;
    device->qp_context_mismatches = qp->peer_source == PEER_QP_CONTEXT ? 0 : device->qp_context_mismatches + 1;
    return device->qp_context_mismatches >= MAX_MISMATCHES ? -EBADMSG : 0;
}

int qp_contexts_read(struct device *device, struct qp_row *qps, size_t count)
{
    if (!words_have("mlx5", device->driver->name))
        return -ENODEV;
    pthread_mutex_lock(&device->qp_context_lock);
    for (struct qp_row *qp = qps; qp < qps + count && !device->qp_context_error; qp++)
        if (qp->peer_source != PEER_QP_CONTEXT && qp->port && qp_is_connected(qp))
            device->qp_context_error = read_context(device, qp);
    int error = device->qp_context_error;
    pthread_mutex_unlock(&device->qp_context_lock);
    return error;
}

const char *qp_contexts_advice(int error)
{
    if (error == -EPERM)
        return "the peer of a QP without a cm_id is in its raw context, which needs CAP_NET_ADMIN";
    if (error == -EOPNOTSUPP || error == -EINVAL)
        return "this kernel or firmware does not give a QP's raw context, which names its peer";
    if (error == -EBADMSG)
        return "the raw QP contexts do not agree with the ordinary queries, so they are not used";
    return error ? "the firmware failed to give a QP's raw context, so it is not asked again" : "";
}
