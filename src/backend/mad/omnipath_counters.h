/* Omni-Path's performance attributes, for a local port. */
#pragma once

#include "backend/mad/request_engine.h"

enum { OMNI_PATH_VLS = 9 }; /* 0 to 7, and 15 */

struct omni_path_lane {
    struct counter xmit_wait, xmit_discards, tx_bytes, rx_bytes;
};

/* Zeroed means never read. XmitWait is in flit times. */
struct omni_path_counters {
    uint64_t read_ns;
    struct counter port[LINK_COUNTER_COUNT];
    struct omni_path_lane lanes[OMNI_PATH_VLS];
};

static inline uint32_t omni_path_vl(size_t lane)
{
    return lane < OMNI_PATH_VLS - 1 ? (uint32_t)lane : 15;
}

/* Reads PortStatus, or ErrorPortCounters from a node that refuses it. Returns 0 or a negative errno. */
int omni_path_read(struct mad_engine *engine, const struct port_status *port, struct omni_path_counters *counters);
