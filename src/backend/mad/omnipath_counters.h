/* Omni-Path's performance attributes, for a local port. */
#pragma once

#include "backend/mad/request_engine.h"

enum { OMNIPATH_VLS = 9 }; /* 0 to 7, and 15 */

struct omnipath_vl_counters {
    struct counter xmit_wait, xmit_discards, tx_bytes, rx_bytes;
};

/* Zeroed means never read. XmitWait is in flit times. */
struct omnipath_counters {
    uint64_t read_ns;
    struct counter port[LINK_COUNTER_COUNT];
    struct omnipath_vl_counters vls[OMNIPATH_VLS];
};

static inline uint32_t omnipath_vl_number(size_t vl)
{
    return vl < OMNIPATH_VLS - 1 ? (uint32_t)vl : 15;
}

/* Reads PortStatus, or ErrorPortCounters from a node that refuses it. Returns 0 or a negative errno. */
int omnipath_counters_read(struct mad_engine *engine, const struct port_status *port,
                           struct omnipath_counters *counters);
