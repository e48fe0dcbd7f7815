/*
 * The I/O backend: every call by which a source reaches the outside. Linux, the simulator or a test implements it. Any
 * thread may call any function, but a channel belongs to one thread at a time. Functions return 0 or a length on
 * success, and a negative errno on failure.
 */
#pragma once

#include "backend/io/gpu_reading.h"
#include "base/byte_buffer.h"

#include <sys/types.h>

enum { VERBS_MAX_PORTS = 32 };
/* How long a capture waits for one device before it goes on to the next. */
#define CAPTURE_PATIENCE (5 * SECOND)

struct verbs_limits {
    bool skip_ports; /* set by the caller */
    uint32_t max_qp, max_cq, max_mr, max_pd, max_srq;
    uint32_t port_mtu_bytes[VERBS_MAX_PORTS + 1]; /* by port number; 0 when unknown */
};

struct mad_address {
    uint16_t lid; /* 0xffff for a directed route */
    uint16_t pkey_index;
    uint32_t qpn, qkey;
    uint8_t sl;
    uint64_t subnet_prefix, guid; /* of a global route header, if the GUID is set */
};

/* A whole reply (RMPP segments joined), or the header of a request that got none. */
struct mad_packet {
    const uint8_t *bytes; /* valid until the next receive on the channel */
    size_t length;
    bool timed_out;
    uint64_t at_ns, waited_ns; /* in a capture, when it came and how long after the request; otherwise 0 */
};

typedef void io_entry_fn(void *context, const char *name);

struct io {
    bool simulated;
    bool clock_is_manual; /* time passes only when a test or a waiting call advances it */
    bool is_for_capture;  /* its clock follows the answers, so devices must be read one after another */

    uint64_t (*now_ns)(struct io *io);                     /* monotonic, never 0 */
    uint64_t (*wall_ns)(struct io *io);                    /* since the epoch */
    void (*sleep_until)(struct io *io, uint64_t until_ns); /* on the monotonic clock; it moves a manual one */

    /* Reads once, since each read of a driver's file can be a firmware command. Adds no NUL. */
    ssize_t (*file_read)(struct io *io, const char *path, uint64_t offset, char *buffer, size_t size);
    /* Names every entry but . and .., in no particular order. */
    int (*file_list)(struct io *io, const char *path, io_entry_fn *each, void *context);
    /* The target of a symbolic link, NUL-terminated. */
    int (*file_link)(struct io *io, const char *path, char *target, size_t size);
    int (*user_name)(struct io *io, uint32_t uid, char *name, size_t size);

    /*
     * NETLINK_RDMA, NETLINK_ROUTE for DCB, or NETLINK_GENERIC for the ethtool reads that ethtool_gate.h allows. Except
     * on the last, one send may hold several requests.
     */
    int (*netlink_open)(struct io *io, int protocol, void **channel);
    int (*netlink_send)(struct io *io, void *channel, const void *messages, size_t length);
    /* One datagram. Fails with -EAGAIN if nothing comes. */
    ssize_t (*netlink_receive)(struct io *io, void *channel, void *buffer, size_t size);
    void (*netlink_close)(struct io *io, void *channel);

    /* Opens a verbs context, queries it and closes it. */
    int (*verbs_query)(struct io *io, const char *device, struct verbs_limits *limits);
    /* SIOCETHTOOL, for statistics and a module's memory. What ethtool_gate.h does not allow gets -EPERM. */
    int (*ethtool_query)(struct io *io, const char *netdev, void *request);
    /* Appends the output of `lldpcli -f json0 show neighbors`. -ENOENT without lldpd; -ETIMEDOUT after `wait_ms`. */
    int (*lldp_neighbors)(struct io *io, unsigned wait_ms, struct byte_buffer *reply);

    /*
     * Attaches to NVIDIA's driver, fills one reading for each address, and detaches. After -ETIMEDOUT or -EPIPE, for a
     * hang or a crash, the first readings may still be good. -EBUSY if an earlier call is still stuck in the driver.
     */
    int (*nvml_query)(struct io *io, const struct nvml_request *request, struct gpu_reading *readings);

    /* -EACCES without the right to the port's umad device. */
    int (*mad_open)(struct io *io, const char *device, unsigned port, void **channel);
    /*
     * Sends only what mad_is_read_only allows; the rest gets -EPERM. Returns -EPROTONOSUPPORT if the port cannot carry
     * the class, as with SMPs without QP0, and -EIO if the kernel refuses the address. Each accepted request yields one
     * packet with the same low 32 bits of TID: the reply, or a timeout after timeout_ms * (retries + 1).
     */
    int (*mad_send)(struct io *io, void *channel, const struct mad_address *to, const uint8_t *mad, size_t length,
                    unsigned timeout_ms, unsigned retries);
    /* -EAGAIN if nothing came within wait_ms. */
    int (*mad_receive)(struct io *io, void *channel, unsigned wait_ms, struct mad_packet *packet);
    void (*mad_close)(struct io *io, void *channel);
};

/* The I/O backend of this machine. */
struct io *io_system(void);

static inline uint64_t io_now(struct io *io)
{
    return io->now_ns(io);
}

static inline uint64_t io_wall(struct io *io)
{
    return io->wall_ns(io);
}
