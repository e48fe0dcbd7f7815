/*
 * The name under which a capture keeps the answers to a request. It is printable ASCII, and leaves out what differs
 * between runs, such as sequence numbers. Names are part of the file format: a change makes old answers unreachable.
 */
#pragma once

#include "backend/io/io.h"

#include <linux/netlink.h>

enum { REQUEST_NAME_SIZE = 2048 };

struct request_name {
    size_t length;
    char text[REQUEST_NAME_SIZE];
};

/* Each returns the name's text. */

/* `call` is one word, such as "list". The subject is a path, a device or the like. */
const char *name_call(struct request_name *name, const char *call, const char *subject);
const char *name_file_read(struct request_name *name, const char *path, uint64_t offset);
const char *name_user(struct request_name *name, uint32_t uid);
const char *name_netlink_open(struct request_name *name, int protocol);
/* A dump has a part for each datagram. */
const char *name_netlink(struct request_name *name, int protocol, const struct nlmsghdr *request, unsigned part);
const char *name_ethtool(struct request_name *name, const char *netdev, const void *request);
const char *name_mad_open(struct request_name *name, const char *device, unsigned port);
const char *name_mad(struct request_name *name, const char *device, unsigned port, const struct mad_address *to,
                     const uint8_t *mad, size_t length);

/* The bytes of an ethtool ioctl's structure, going by the counts in it; 0 for a command that a capture leaves out. */
size_t ethtool_request_bytes(const void *request);
/* Whether this message is the last that the request gets. */
bool netlink_ends_reply(const struct nlmsghdr *request, const struct nlmsghdr *message);
/* The message after `previous` in a buffer, or the first if that is NULL. NULL unless a whole message is there. */
const struct nlmsghdr *netlink_next(const void *bytes, size_t length, const struct nlmsghdr *previous);
#define NETLINK_EACH(message, bytes, length) \
    for (const struct nlmsghdr *(message) = NULL; ((message) = netlink_next(bytes, length, message));)

enum { MAD_TRANSACTION_AT = 8, MAD_TRANSACTION_BYTES = 8 };
