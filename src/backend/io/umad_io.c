#include "backend/io/umad_io.h"

#include "backend/io/mad_gate.h"

#include <endian.h>
#include <errno.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Omni-Path has the largest single MAD. The SA tables of the largest subnet are far below their limit. */
enum { LARGEST_MAD_BYTES = 2048, LARGEST_TABLE_BYTES = 256 << 20 };

struct agent {
    uint8_t class, version;
    int id; /* negative if the port refused the class */
};

struct channel {
    int fd;
    LIST(struct agent) agents;
    void *incoming;
    int room;
    _Alignas(8) uint8_t outgoing[sizeof(struct ib_user_mad) + LARGEST_MAD_BYTES];
};

static void make_room(struct channel *channel, int bytes)
{
    channel->room = bytes;
    channel->incoming = reallocate(channel->incoming, sizeof(struct ib_user_mad) + bytes, 1);
}

int umad_io_open(struct io *io, const char *device, unsigned port, void **opened)
{
    /* umad_open_port writes to the library's globals. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    /* Without ib_umad the library would complain on standard error. */
    if (access("/sys/class/infiniband_mad/abi_version", R_OK) != 0)
        return -ENOENT;
    pthread_mutex_lock(&lock);
    errno = 0;
    int fd = umad_open_port(device, (int)port), cause = errno;
    pthread_mutex_unlock(&lock);
    if (fd < 0)
        return cause == EACCES || cause == EPERM ? -EACCES : fd;
    struct channel *channel = NEW(struct channel);
    channel->fd = fd;
    make_room(channel, LARGEST_MAD_BYTES);
    *opened = channel;
    return 0;
}

static int agent_for(struct channel *channel, const struct umad_hdr *header)
{
    LIST_EACH (agent, channel->agents)
        if (agent->class == header->mgmt_class && agent->version == header->class_version)
            return agent->id;
    uint8_t rmpp_version = header->mgmt_class == UMAD_CLASS_SUBN_ADM;
    int id = umad_register(channel->fd, header->mgmt_class, header->class_version, rmpp_version, NULL);
    *LIST_PUSH(channel->agents) =
        (struct agent){ .class = header->mgmt_class, .version = header->class_version, .id = id };
    return id;
}

int umad_io_send(struct io *io, void *opened, const struct mad_address *to, const uint8_t *mad, size_t length,
                 unsigned timeout_ms, unsigned retries)
{
    struct channel *channel = opened;
    struct umad_hdr header;

    if (length < sizeof(header) || length > LARGEST_MAD_BYTES)
        return -EINVAL;
    if (!mad_is_read_only(mad, length))
        return -EPERM;
    memcpy(&header, mad, sizeof(header));
    int agent = agent_for(channel, &header);
    if (agent < 0)
        return -EPROTONOSUPPORT;
    memcpy(umad_get_mad(channel->outgoing), mad, length);
    umad_set_addr(channel->outgoing, to->lid, (int)to->qpn, to->sl, (int)to->qkey);
    umad_set_pkey(channel->outgoing, to->pkey_index);
    ib_mad_addr_t global = { .hop_limit = 1 };
    global.ib_gid.global.subnet_prefix = htobe64(to->subnet_prefix);
    global.ib_gid.global.interface_id = htobe64(to->guid);
    umad_set_grh(channel->outgoing, to->guid ? &global : NULL);
    return umad_send(channel->fd, agent, channel->outgoing, (int)length, (int)timeout_ms, (int)retries) < 0 ? -EIO : 0;
}

int umad_io_receive(struct io *io, void *opened, unsigned wait_ms, struct mad_packet *packet)
{
    struct channel *channel = opened;
    int length = channel->room;

    /* In a sweep a reply is usually waiting, so read before paying for a poll. */
    int result = umad_recv(channel->fd, channel->incoming, &length, 0);
    if (result == -EAGAIN && wait_ms) {
        length = channel->room;
        result = umad_recv(channel->fd, channel->incoming, &length, (int)wait_ms);
    }
    if (result == -ENOSPC && length <= LARGEST_TABLE_BYTES) {
        make_room(channel, length);
        result = umad_recv(channel->fd, channel->incoming, &length, 0);
    }
    if (result < 0)
        return result == -ETIMEDOUT ? -EAGAIN : result;
    *packet = (struct mad_packet){ .bytes = umad_get_mad(channel->incoming),
                                   .length = (size_t)length,
                                   .timed_out = umad_status(channel->incoming) != 0 };
    return 0;
}

void umad_io_close(struct io *io, void *opened)
{
    struct channel *channel = opened;
    umad_close_port(channel->fd);
    free(channel->agents.items);
    free(channel->incoming);
    free(channel);
}
