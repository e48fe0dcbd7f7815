/* Netlink in the simulator: the I/O calls, and what the request handlers share. */
#pragma once

#include "sim/state.h"

#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>

/* Newer than Debian 12's header. */
enum { ATTR_DRIVER_DETAILS = 97, ATTR_SUBTYPE = 98, ATTR_DEV_TYPE = 99, ATTR_PARENT_NAME = 100, ATTR_ENTRY_MAX = 118 };

/* The kernel's NLMSG_GOODSIZE: the room for a single reply, and for a dump's batch until a larger read is seen. */
enum { SMALL_DATAGRAM_BYTES = 3776 };

/* A parsed RDMA request, which a dump keeps between batches. */
struct request {
    struct sim *sim;
    struct nlmsghdr header;
    bool is_dump, has_port, has_qpn, with_driver_qps;
    uint32_t device_index, port, qpn, counted_kind;
    struct device *device; /* NULL if none was named, or it does not exist */
    size_t ordinal;        /* where a dump resumes */
};

/* A datagram being built. One entry may overrun `limit` and then be removed; the buffer has room for that. */
struct datagram {
    char *bytes;
    size_t length, limit;
};

struct nlmsghdr *sim_message_start(struct datagram *out, const struct nlmsghdr *request, uint16_t type, bool in_dump);
/* Adds the message to the datagram, if it fits. */
bool sim_message_end(struct datagram *out, const struct nlmsghdr *message);

/* These give 0 or a negative errno. A dump ends when it adds nothing. */
int sim_nldev_parse(struct sim *sim, const struct nlmsghdr *message, struct request *request);
int sim_nldev_answer(struct request *request, struct datagram *out);
int sim_resources_answer(struct request *request, struct datagram *out);
int sim_qp_context_answer(struct request *request, struct datagram *out);
int sim_counter_sets_dump(struct request *request, struct datagram *out);
int sim_dcb_answer(struct sim *sim, const struct nlmsghdr *request, struct datagram *out);
int sim_generic_answer(struct sim *sim, const struct nlmsghdr *request, struct datagram *out);

/* Starts a reply with the device's index and name. */
struct nlmsghdr *sim_nldev_start(const struct request *request, const struct device *device, struct datagram *out);
void sim_nldev_put_counters(const struct request *request, struct nlmsghdr *message, double share);

/* The kernel sets NLA_F_NESTED on few RDMA nests, unlike libmnl. */
static inline struct nlattr *nest_start(struct nlmsghdr *message, uint16_t type)
{
    struct nlattr *nest = mnl_attr_nest_start(message, type);
    nest->nla_type = type;
    return nest;
}

int sim_netlink_open(struct io *io, int protocol, void **channel);
int sim_netlink_send(struct io *io, void *channel, const void *messages, size_t length);
ssize_t sim_netlink_receive(struct io *io, void *channel, void *buffer, size_t size);
void sim_netlink_close(struct io *io, void *channel);
