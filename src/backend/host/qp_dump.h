/* Reading queue pairs: whole dumps, single ones by number, and their MTUs. */
#pragma once

#include "backend/host/object_dump.h"

/* False if the entry has no QP number. */
bool qp_decode(struct qp_row *qp, const struct device *device, const struct attributes *entry, uint64_t read_ns);
/* Copies the MTU and the peer's address, which are read only once. False if `before` was a different connection. */
bool qp_keep_path(struct qp_row *qp, const struct qp_row *before);
struct nldev_request qp_request(const struct device *device, uint32_t key, uint32_t port);

/* Fills the task's part of the QP table, in key order. Returns 0 or a negative errno. */
int qps_dump(struct device_task *task);

/*
 * Reads the MTU of each row that lacks one and could have one, and on hfi1 the peer's LID with it. Returns 0, or why
 * the driver's files cannot be read.
 */
int qp_mtus_read(const struct device *device, struct qp_row *qps, size_t count);
/* The text for the sources table that explains that result. */
const char *qp_mtus_advice(int error);
