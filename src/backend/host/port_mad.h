/* What MADs add to a local port: the far end of its cable, wide counters, and Omni-Path's virtual lanes. */
#pragma once

#include "backend/device/device_thread_pool.h"
#include "backend/fabric/fabric_refresh.h"
#include "backend/host/port_counters.h"
#include "backend/mad/omnipath_counters.h"

/* Zeroed means not opened yet. */
struct port_mad {
    struct fabric *fabric;
    struct mad_engine *omni_path;
    struct omnipath_counters omni_path_counters;
    struct access access;
    int error;
    struct backoff backoff;
    bool has_wide_counters; /* wait and errors in 64 bits, where sysfs has 32 at most */
};

/* With `has_files`, sysfs has the counters, so they are read by MAD only if that gives wider ones. */
void port_mad_read(struct port_mad *mads, struct device_task *task, const struct port_status *port, bool has_files);
/* A bit for each of an InfiniBand port's counters that this poll has read by MAD. */
uint64_t port_mad_fresh_counters(const struct port_mad *mads, const struct device_task *task, uint32_t number);
/* For a reader of the cable's registers, in place of the above: its discovered cable, or NULL without MADs. */
struct fabric *port_mad_follow_cable(struct port_mad *mads, struct device_task *task, const struct port_status *port);
/* Fills in the counters that have no bit in `present`, or that MADs have wider, then the peer and stall ratio. */
void port_mad_fill(const struct port_mad *mads, const struct device_task *task, uint64_t present, struct port_row *row);
/* Adds Omni-Path's VL rows, from MADs if they work, else from hfi1's files. */
void port_mad_add_vls(const struct port_mad *mads, const struct port_counters *counters, struct device_task *task,
                      const struct port_row *port);
void port_mad_close(struct port_mad *mads);
