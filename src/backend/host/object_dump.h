/* Netlink dumps of CQs, MRs, PDs, SRQs, cm_ids, contexts and counter sets, and what they share with QPs. */
#pragma once

#include "backend/device/device_thread_pool.h"
#include "backend/netlink/rdma_nldev.h"
#include "model/object_rows.h"

#define TAKE_NUMBER(row, member, entry, attribute) \
    do { \
        uint64_t taken; \
        if (attribute_number(entry, NLDEV(attribute), &taken)) \
            ROW_SET(row, member, (__typeof__((row)->member))taken); \
    } while (0)

/* Fills in the members that all objects share, as far as the kernel tells. */
void object_take_owner(void *row, const struct device *device, const struct attributes *entry);

/* Each fills the task's part of its table, and returns 0 or a negative errno. */
int objects_dump(struct device_task *task, enum resource_kind kind);
int counter_sets_dump(struct device_task *task);
