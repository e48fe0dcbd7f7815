/* What MADs add to a local port: the far end of its cable, wide counters, and Omni-Path's virtual lanes. */
#pragma once

#include "backend/fabric/fabric.h"
#include "backend/fabric/omnipath.h"
#include "backend/host/bank.h"
#include "backend/host/crew.h"

/* Zeroed means not opened yet. */
struct cable {
    struct fabric *fabric;
    struct mad_engine *omni_path;
    struct omni_path_counters omni_path_counters;
    struct access access;
    int error;
    struct backoff backoff;
    bool has_wide_counters; /* wait and errors in 64 bits, where sysfs has 32 at most */
};

/* `has_files` says that sysfs has counters, so that a MAD is worth sending only for wider ones. */
void cable_read(struct cable *cable, struct job *job, const struct port_facts *port, bool has_files);
/* Fills in what the row lacks, going by the bits in `present`, or has in a narrower form; then its stall ratio. */
void cable_fill(const struct cable *cable, const struct job *job, uint64_t present, struct port_row *row);
/* From MADs if they work, else from hfi1's files. */
void cable_add_lanes(const struct cable *cable, const struct bank *bank, struct job *job, const struct port_row *port);
void cable_close(struct cable *cable);
