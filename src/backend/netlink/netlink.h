/* Netlink requests and attributes. Any thread may make a request, and borrows a socket from a pool for it. */
#pragma once

#include "backend/io/io.h"

#include <linux/netlink.h>
#include <string.h>

/* Above every id in use, including those newer than the headers that we build against. */
enum { NETLINK_ATTRIBUTE_IDS = 128, NETLINK_BATCH = 48 };

/* The attributes at one level of a message. If an id repeats, the last wins. */
struct attributes {
    uint64_t present[NETLINK_ATTRIBUTE_IDS / 64];
    const struct nlattr *by_id[NETLINK_ATTRIBUTE_IDS];
};

void attributes_of_message(struct attributes *out, const struct nlmsghdr *message, size_t header_bytes);
/* `nest` may be NULL. */
void attributes_of_nest(struct attributes *out, const struct nlattr *nest);

static inline const struct nlattr *attribute_find(const struct attributes *attributes, unsigned id)
{
    return attributes->present[id / 64] >> id % 64 & 1 ? attributes->by_id[id] : NULL;
}

/* False if it is missing or is not 1, 2, 4 or 8 bytes long. */
static inline bool attribute_number(const struct attributes *attributes, unsigned id, uint64_t *number)
{
    const struct nlattr *attribute = attribute_find(attributes, id);
    size_t size = attribute ? attribute->nla_len - sizeof(*attribute) : 0;

    if (size == sizeof(uint64_t))
        memcpy(number, attribute + 1, size); /* it may not be aligned */
    else if (size == sizeof(uint32_t))
        *number = *(const uint32_t *)(attribute + 1);
    else if (size == sizeof(uint16_t))
        *number = *(const uint16_t *)(attribute + 1);
    else if (size == sizeof(uint8_t))
        *number = *(const uint8_t *)(attribute + 1);
    else
        return false;
    return true;
}

static inline uint64_t attribute_or_zero(const struct attributes *attributes, unsigned id)
{
    uint64_t number = 0;
    attribute_number(attributes, id, &number);
    return number;
}

/* NULL unless it is there and ends in a NUL. */
const char *attribute_text(const struct attributes *attributes, unsigned id);

/* The member of a nest after `previous`, or its first; NULL at the end, or if `nest` is. */
const struct nlattr *attribute_next(const struct nlattr *nest, const struct nlattr *previous);

typedef void entry_fn(void *context, const struct attributes *entry);
/* Calls `each` for every nest of kind `entry_id` inside the nest `table_id`. Returns how many. */
size_t attributes_each(const struct attributes *parent, unsigned table_id, unsigned entry_id, entry_fn *each,
                       void *context);

struct netlink_pool;
struct netlink_pool *netlink_pool_create(struct io *io);
void netlink_pool_destroy(struct netlink_pool *pool);

/*
 * Called for each reply to request number `index`, with a message, or NULL and an error. It returns whether the message
 * held any entry, since a dump that cannot advance repeats empty messages for ever.
 */
typedef bool reply_fn(void *context, size_t index, const struct nlmsghdr *message, int error);
/*
 * Sends one dump, or up to NETLINK_BATCH plain requests, and reads every reply. Returns 0, or the first
 * error: the kernel's too, whether in NLMSG_ERROR or inside NLMSG_DONE.
 */
int netlink_exchange(struct netlink_pool *pool, int protocol, void *requests, size_t length, reply_fn *each,
                     void *context);
