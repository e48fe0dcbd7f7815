/* The kernel's RDMA netlink commands. */
#pragma once

#include "backend/netlink/netlink.h"

#include <rdma/rdma_netlink.h>

/* Newer than Debian 12's header. */
enum {
    NLDEV_ATTR_DRIVER_DETAILS = 97,
    NLDEV_ATTR_RES_SUBTYPE = 98,
    NLDEV_ATTR_DEV_TYPE = 99,
    NLDEV_ATTR_PARENT_NAME = 100,
    NLDEV_ATTR_RES_SUMMARY_ENTRY_MAX = 118,
};
#define NLDEV(attribute) RDMA_NLDEV_ATTR_##attribute

struct nldev_request {
    enum rdma_nldev_command command;
    bool dump;
    bool every_device;
    uint32_t device_index, port; /* port 0 is left out */
    bool with_driver_qps;        /* from Linux 6.10 they are hidden otherwise */
    bool one_qp;
    uint32_t qp_key;
};

/* Called with each reply's attributes. Returns whether the reply held any entry. */
typedef bool nldev_fn(void *context, const struct attributes *reply);
int nldev_ask(struct netlink_pool *pool, const struct nldev_request *request, nldev_fn *each, void *context);

/* Called with the reply to request number `index`, or with NULL and its error. */
typedef void nldev_batch_fn(void *context, size_t index, const struct attributes *reply, int error);
/* Sends any number of requests that are not dumps, several in each system call. */
void nldev_ask_many(struct netlink_pool *pool, const struct nldev_request *requests, size_t count, nldev_batch_fn *each,
                    void *context);
