/* Follows a RoCE port's traffic from its DSCP to PFC and ECN, and says whether it is lossless. */
#pragma once

#include "backend/host/ethernet.h"
#include "model/roce_rows.h"

/* Zeroed means not read yet. */
struct roce_reader {
    struct roce_row port; /* the members that all of the port's interfaces share */
    uint64_t settings_ns;
    uint8_t ecn[MAX_BOND_MEMBERS][PRIORITIES]; /* an enum ecn_state, if its bit in `ecn_is_read` is set */
    uint8_t ecn_is_read[MAX_BOND_MEMBERS];

    /* Bytes sent up to the start of the present observation. */
    struct traffic_mark {
        uint64_t rdma_bytes, bytes[PRIORITIES];
        bool is_set;
    } mark;
    uint8_t carriers; /* a bit for each priority that could have carried the last RDMA traffic that was measured */
};

/* Adds the port's rows to the table `roce`. It reads the settings again whenever `described_ns` has changed. */
void roce_add_rows(struct roce_reader *roce, struct device_task *task, const struct ethernet *ethernet,
                   const struct port_row *port, uint64_t described_ns);
