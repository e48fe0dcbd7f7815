#include "backend/fabric/fabric_refresh.h"

#include "backend/fabric/counter_sweep.h"
#include "backend/fabric/discovery.h"
#include "backend/fabric/forbidden_nodes.h"
#include "backend/fabric/forwarding_tables.h"
#include "backend/fabric/topology_changes.h"

#include <stdlib.h>

struct fabric *fabric_open(struct device *device, const struct port_status *local, enum fabric_scope scope, int *error)
{
    struct fabric *fabric = NEW(struct fabric);

    if (!(fabric->engine = mad_open(device, local, fabric, error))) {
        free(fabric);
        return NULL;
    }
    fabric->device = device_hold(device);
    fabric->scope = scope;
    fabric->checks[CHECK_FORWARDING].budget = MAX_LFT_BLOCKS_PER_SWEEP;
    fabric->name = local_port_name(device, local->number);
    /* Our own node comes from the kernel, so that its counters can be read even where no SMP gets through. */
    struct node *self = topology_add(fabric, device->row.guid, NODE_CA, MAX(device->row.ports, local->number));
    self->reachable = true;
    self->device_id = (uint16_t)device->chip_id;
    self->name = self->name ? self->name : device->row.description;
    fabric_set_local(fabric, local);
    return fabric;
}

void fabric_close(struct fabric *fabric)
{
    if (!fabric)
        return;
    mad_close(fabric->engine);
    topology_free(fabric);
    device_release(fabric->device);
    free(fabric);
}

void fabric_set_local(struct fabric *fabric, const struct port_status *local)
{
    const struct port_status *before = &fabric->local;
    struct node *self = fabric_self(fabric);
    struct port *port = node_port(self, local->number);

    /* A new LID or SM may mean new LIDs everywhere. */
    if (fabric->discovered && (before->lid != local->lid || before->sm_lid != local->sm_lid))
        fabric->urgent_nodes = fabric->nodes.count;
    if (before->state != local->state || before->lid != local->lid) {
        topology_take_lid(fabric, self, local->number, local->lid);
        port->link.state = local->state;
        port->suspect = fabric->discovered;
        self->backoff = (struct backoff){ 0 };
        if (local->state <= PORT_DOWN)
            topology_lose_cable(fabric, port);
    }
    struct access access = mad_permissions(fabric->engine).access;
    /* Access has changed, so read the SA again without waiting. */
    if (memcmp(&access, &fabric->access, sizeof(access)) != 0 || before->sm_lid != local->sm_lid ||
        before->state != local->state) {
        fabric->sa_backoff = (struct backoff){ 0 };
        fabric->sa_read_ns = 0;
        LIST_EACH (node, fabric->nodes)
            (*node)->is_full_member = access.membership == fabric->access.membership ? (*node)->is_full_member : 0;
    }
    if (access.smps != fabric->access.smps)
        fabric->smp_backoff = (struct backoff){ 0 };
    fabric->changed |= fabric->uses_sa && before->state != local->state;
    fabric->access = access;
    fabric->local = *local;
}

bool fabric_discover(struct fabric *fabric, struct mad_limits limits)
{
    if (fabric->discovered)
        return true;
    if (!fabric->started)
        discovery_start(fabric);
    fabric->started = true;
    if (!fabric->walked) {
        fabric->walked = mad_run(fabric->engine, limits);
        topology_recompute(fabric);
        if (fabric->walked && node_access_query_membership(fabric))
            fabric->walked = mad_run(fabric->engine, limits);
        /* Ask only once, or an agent that times out would hold up discovery for ever. Sweeps ask it again. */
        if (fabric->walked)
            sweep_identify(fabric);
    }
    fabric->discovered = fabric->walked && mad_run(fabric->engine, limits);
    fabric->followed_ns = fabric_now(fabric);
    return fabric->discovered;
}

void fabric_queue_sweep(struct fabric *fabric, bool counters)
{
    topology_recompute(fabric);
    topology_changes_follow(fabric, fabric_now(fabric));
    node_access_query_membership(fabric);
    node_access_apply(fabric);
    fabric->counter_mads = 0;
    if (counters)
        sweep_counters(fabric, fabric_now(fabric));
}

bool fabric_queue_follow_ups(struct fabric *fabric)
{
    enum { MAX_PORTS_PER_SWEEP = 64 };
    unsigned failures = 0, drops = 0;
    double *blocks = &fabric->checks[CHECK_FORWARDING].budget;
    uint64_t now_ns = fabric_now(fabric);

    LIST_EACH (each, fabric->nodes) {
        struct node *node = *each;
        for (unsigned number = 1; node->needs_follow_up && number <= node->port_count; number++) {
            const struct port *port = node_port(node, number);
            if (counter_moving(&port->link.counters[LINK_DOWNED]) && !fabric->uses_sa &&
                failures++ < MAX_PORTS_PER_SWEEP)
                discovery_check_port(fabric, node, number);
            /* Only switches count discards by reason, and an optional attribute can upset a host's agent. */
            if (counter_moving(&port->link.counters[XMIT_DISCARDS]) && node->type == NODE_SWITCH &&
                drops++ < MAX_PORTS_PER_SWEEP)
                sweep_details(fabric, node, number, false);
            if (*blocks >= 1)
                *blocks -= forwarding_read_for_wait(fabric, node, port, now_ns);
        }
        node->needs_follow_up = false;
    }
    return drops;
}

void fabric_run(struct fabric *fabric, struct mad_limits limits)
{
    mad_run(fabric->engine, limits);
    topology_recompute(fabric);
}

bool fabric_includes(const struct fabric *fabric, const struct local_port *local)
{
    const struct node *node = topology_find(fabric, local->device->row.guid);
    uint64_t manager_guid = access_cache_read(access_cache_entry(local->device, &local->status)).manager_guid;

    return (node && node_has_port(node, local->status.number) && node_port(node, local->status.number)->peer) ||
           (manager_guid && topology_find(fabric, manager_guid));
}
