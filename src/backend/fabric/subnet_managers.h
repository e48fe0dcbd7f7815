/* The managers of one subnet: the SA says who they are, and each is then asked for itself. */
#pragma once

#include "backend/mad/local_ports.h"
#include "backend/mad/request_engine.h"
#include "model/fabric_rows.h"

#define SM_POLL_PERIOD (30 * SECOND)
/* For this long after a manager goes quiet, it is asked in every round. */
#define SM_FAST_POLL_DURATION (60 * SECOND)

struct manager {
    struct sm_row row;
    uint64_t node_guid, counted_ns;
    uint64_t silent_since_ns, listed_ns;
    bool listed, answered, has_exited; /* in this round; the port of a manager that has exited says so */
    bool named;
    struct backoff backoff;
};

struct subnet {
    const char *name;
    struct local_port via;
    struct mad_engine *engine; /* its context is this subnet */
    LIST(struct manager *) managers;
    LIST(const char *) local_ports; /* the local ports on it */
    struct access access;
    uint64_t table_ns; /* when the SA was last asked, for its table or else for a sign of life */
    bool sa_answered;
    bool smps_blocked; /* by the port's permit, or because a live master ignores them */
    bool was_unplugged, is_usable;
    struct backoff smp_backoff;
};

/* Asks the managers that are known, which is enough to recognise a subnet. Returns the port's master, or NULL. */
struct manager *subnet_managers_ask_known(struct subnet *subnet, uint64_t now_ns);
/* Asks the SA for any others if that is due, and brings every manager's row up to date. */
void subnet_managers_update(struct subnet *subnet, struct manager *master, const struct source_poll *poll);
