#include "analysis/job/job_routes.h"
#include "model/object_rows.h"

#include <stdlib.h>

static uint64_t endpoint_key(const char *host, const char *device)
{
    return hash_mix((uintptr_t)host) ^ (uintptr_t)device;
}

static bool uses_device(const struct snapshot *host, const char *device)
{
    SECTION_EACH (const struct process_row, process, host->sections[TABLE_PROCESSES])
        if (process->device == device)
            return true;
    return false;
}

/* `by_name` gets the first port of each device, and with the port's number added, each port. */
static void add_endpoints(struct job_flows *flows, const struct snapshot *host, struct map *by_name)
{
    SECTION_EACH (const struct port_row, port, host->sections[TABLE_PORTS]) {
        const struct device_row *device = device_find(host->sections[TABLE_DEVICES], port->device);
        uint64_t key = endpoint_key(host->host, port->device);
        if (!device || protocol_is_ethernet(port->protocol) || !uses_device(host, port->device))
            continue;
        if (map_get(by_name, key) == MAP_MISSING)
            map_put(by_name, key, flows->endpoints.count);
        map_put(by_name, key + port->port, flows->endpoints.count);
        *LIST_PUSH(flows->endpoints) =
            (struct job_endpoint){ .guid = device->guid, .port = port->port, .lid = port->lid };
    }
}

static uint16_t peer_lid_of(const struct qp_row *qp, const struct job_flows *flows, const struct map *by_name)
{
    uint32_t peer = map_get(by_name, endpoint_key(name_by_id(qp->peer_host), name_by_id(qp->peer_device)));
    return qp->peer_lid || peer == MAP_MISSING ? qp->peer_lid : flows->endpoints.items[peer].lid;
}

void job_flows_read(struct job_flows *flows, const struct snapshot *hosts, size_t count)
{
    struct map by_name = { 0 }, listed = { 0 };

    flows->endpoints.count = flows->flows.count = 0;
    for (size_t i = 0; i < count; i++)
        add_endpoints(flows, &hosts[i], &by_name);
    bool *has_flow = allocate(flows->endpoints.count + 1, sizeof(*has_flow));
    for (const struct snapshot *host = hosts; host < hosts + count; host++) {
        SECTION_EACH (const struct qp_row, qp, host->sections[TABLE_QPS]) {
            uint32_t from = map_get(&by_name, endpoint_key(host->host, qp->device) + qp->port);
            if (from == MAP_MISSING || qp->state < QP_RTR)
                continue;
            uint16_t to_lid = peer_lid_of(qp, flows, &by_name);
            uint64_t key = (uint64_t)from << 16 | to_lid;
            flows->endpoints.items[from].has_unknown_peers |= !to_lid;
            has_flow[from] = true;
            if (to_lid && map_get(&listed, key) == MAP_MISSING)
                *LIST_PUSH(flows->flows) = (struct job_flow){ .from = from, .to_lid = to_lid };
            map_put(&listed, key, 0);
        }
    }
    /* The kernel does not list the QPs that UCX makes through DEVX. */
    for (size_t i = 0; i < flows->endpoints.count; i++)
        flows->endpoints.items[i].has_unknown_peers |= !has_flow[i];
    free(has_flow);
    map_clear(&by_name);
    map_clear(&listed);
}

void job_flows_demand(const struct job_flows *flows, struct demand *demand)
{
    LIST_EACH (endpoint, flows->endpoints)
        lid_set_add(&demand->routes_among, endpoint->lid);
    LIST_EACH (flow, flows->flows)
        lid_set_add(&demand->routes_among, flow->to_lid);
}

void job_flows_free(struct job_flows *flows)
{
    free(flows->endpoints.items);
    free(flows->flows.items);
    *flows = (struct job_flows){ 0 };
}
