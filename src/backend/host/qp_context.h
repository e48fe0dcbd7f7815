/*
 * mlx5's raw QP context, which names a QP's peer and its MTU. It also holds keys, so only chosen fields leave the
 * decoder. The layout follows the kernel's mlx5_ifc.h, and has not been tried on hardware.
 */
#pragma once

#include "backend/device/device.h"
#include "model/object_rows.h"

struct qp_path {
    uint16_t mtu_bytes, lid; /* 0 if there is none */
    bool has_gid;
    uint8_t gid[16];
};

/* False unless the bytes are a whole answer about this QP that agrees with what the ordinary query said of it. */
bool qp_context_decode(const uint8_t *bytes, size_t length, const struct qp_row *qp, bool is_ethernet,
                       struct qp_path *path);
/* Copies to `out`, which starts zeroed, only the bytes that qp_context_decode looks at. */
void qp_context_copy_path(uint8_t *out, const uint8_t *bytes, size_t length);
/* Reads the peer and MTU of each connected QP that lacks them. Returns 0, or why the device is no longer asked. */
int qp_contexts_read(struct device *device, struct qp_row *qps, size_t count);
/* The text for the sources table that explains that result. */
const char *qp_contexts_advice(int error);
