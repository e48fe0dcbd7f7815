/* The subnet managers (SMs) of one subnet. The SA lists them, and each is then asked for its own SMInfo. */
#pragma once

#include "backend/mad/local_ports.h"
#include "backend/mad/request_engine.h"
#include "model/fabric_rows.h"

#define SM_POLL_PERIOD (30 * SECOND)
/* After an SM stops answering, it is polled more often for this long. */
#define SM_FAST_POLL_DURATION (60 * SECOND)

struct manager {
    struct sm_row row;
    uint64_t node_guid, counted_ns;
    uint64_t silent_since_ns, listed_ns;
    bool listed, answered, has_exited; /* in this poll; the kernel refuses SMInfo for an SM that has exited */
    bool named;
    struct backoff backoff;
};

struct subnet {
    const char *name;
    struct local_port via;
    struct mad_engine *engine; /* its context is this subnet */
    LIST(struct manager *) managers;
    LIST(const char *) local_ports; /* by name */
    struct access access;
    uint64_t table_ns; /* when the SA was last asked, for SMInfoRecords or ClassPortInfo */
    bool sa_answered;
    bool smps_blocked; /* the port may not send them, or a live master ignores them */
    bool was_unplugged, is_usable;
    struct backoff smp_backoff;
};

/* Asks the managers that are known, which is enough to recognise a subnet. Returns the port's master, or NULL. */
struct manager *subnet_managers_ask_known(struct subnet *subnet, uint64_t now_ns);
/* Asks the SA for any others if that is due, and brings every manager's row up to date. */
void subnet_managers_update(struct subnet *subnet, struct manager *master, const struct source_poll *poll);
