/* Works out the host, the rail and the node at each end of a connection, from whatever the text and the tables tell. */
#include "analysis/graph/node_names.h"
#include "analysis/why/diagnosis.h"
#include "analysis/why/log_parser.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

/* An IPoIB interface's link-local address is its port's GUID with this bit flipped. */
#define UNIVERSAL_BIT (UINT64_C(2) << 56)

struct words connection_end_words(const struct connection_end *end)
{
    if (end->nodes.count == 1 && end->nodes.items[0].node->name && !end->snapshot)
        return words_of("%s", end->nodes.items[0].node->name);
    if (end->host || end->device)
        return words_of("%s%s%s", end->host ? end->host : "", end->host && end->device ? " " : "",
                        end->device ? end->device : "");
    return words_of("%s", end->gid ? end->gid : "");
}

/* Takes the host and port that have this address among their GIDs. */
static bool find_by_gid(const struct diagnosis *diagnosis, const char *address, struct connection_end *end)
{
    for (const struct snapshot *host = diagnosis->hosts; address && host < diagnosis->hosts + diagnosis->host_count;
         host++) {
        SECTION_EACH (const struct gid_row, gid, host->sections[TABLE_GIDS]) {
            if (address_at(gid->gid) == address) {
                *end = (struct connection_end){
                    .host = host->host, .device = gid->device, .port = gid->port, .gid = address, .snapshot = host
                };
                return true;
            }
        }
    }
    return false;
}

static const struct snapshot *find_by_name(const struct diagnosis *diagnosis, const char *name)
{
    for (const struct snapshot *host = diagnosis->hosts; host < diagnosis->hosts + diagnosis->host_count; host++)
        if (host_names_match(host->host, name) && host->sections[TABLE_PORTS])
            return host;
    return NULL;
}

static bool is_in_trouble(const struct qp_row *qp)
{
    return qp->state >= QP_SQE || qp->activity == QP_RETRYING;
}

static bool leads_to_peer(const struct diagnosis *diagnosis, const struct qp_row *qp)
{
    const struct log_error_row *error = &diagnosis->error;
    const char *address = name_by_id(qp->peer_address), *host = name_by_id(qp->peer_host);

    return (address && (address == error->peer_gid || address == error->peer_address)) ||
           (qp->peer_lid && qp->peer_lid == error->peer_lid) || host_names_match(host, error->peer_host) ||
           host_names_match(host, diagnosis->name_of_peer);
}

/* The QP that the text names by number. Numbers repeat on each device, so one that has failed is preferred. */
static const struct qp_row *find_numbered_qp(struct diagnosis *diagnosis, const struct connection_end *end)
{
    const struct log_error_row *error = &diagnosis->error;
    const struct qp_row *best = NULL;
    char others[160] = "";

    SECTION_EACH (const struct qp_row, qp, end->snapshot->sections[TABLE_QPS]) {
        /* Once its process has ended, the number goes to another. */
        if (qp->id != error->qpn || (end->device && qp->device != end->device) ||
            (error->library && error->pid && qp->pid != error->pid))
            continue;
        ADD_ITEM(others, "%s", qp->device);
        best = !best || (is_in_trouble(qp) && !is_in_trouble(best)) ? qp : best;
    }
    if (best && strchr(others, ','))
        DIAGNOSIS_SAY(diagnosis, NOTE,
                      "Several devices have a QP %u (%s). This is about that of %s; -d DEVICE chooses another.",
                      error->qpn, others, best->device);
    return best;
}

/* A line that names no QP may still tell it: the failed one of that process, or the failed one to that peer. */
static const struct qp_row *find_failed_qp(const struct diagnosis *diagnosis, const struct connection_end *end)
{
    const struct log_error_row *error = &diagnosis->error;
    const struct qp_row *found = NULL;

    SECTION_EACH (const struct qp_row, qp, end->snapshot->sections[TABLE_QPS]) {
        bool has_other_peer = qp->peer_source && !leads_to_peer(diagnosis, qp) && log_error_peer(error);
        bool fits = error->pid ? qp->pid == error->pid && !has_other_peer : leads_to_peer(diagnosis, qp);
        if (!fits || !is_in_trouble(qp) || (end->device && qp->device != end->device))
            continue;
        if (found && found->device != qp->device)
            return NULL;
        found = found ? found : qp;
    }
    return found;
}

/* A rank of a training job keeps to one rail. Returns NULL if the process has connected QPs on several, or on none. */
static const char *only_device_of(const struct snapshot *host, uint32_t pid)
{
    const char *device = NULL;

    SECTION_EACH (const struct qp_row, qp, pid ? host->sections[TABLE_QPS] : NULL) {
        if (qp->pid != pid || qp->type == QP_UD)
            continue;
        if (device && device != qp->device)
            return NULL;
        device = qp->device;
    }
    return device;
}

/* Each rail of a RoCE cluster has a subnet of its own, so the peer's address shares most with that rail's. */
static const char *device_nearest_to(const struct snapshot *host, const char *address)
{
    const char *device = NULL;
    size_t longest = 0;

    SECTION_EACH (const struct gid_row, gid, address ? host->sections[TABLE_GIDS] : NULL) {
        const char *own = gid->netdev ? address_at(gid->gid) : NULL;
        size_t shared = 0, parts = 0;
        for (; own && own[shared] && own[shared] == address[shared]; shared++)
            parts += own[shared] == '.' || own[shared] == ':';
        if (parts >= 2 && parts >= longest && !text_starts(address, "fe80:"))
            device = parts > longest || device == gid->device ? gid->device : NULL;
        longest = parts >= 2 ? MAX(longest, parts) : longest;
    }
    return device;
}

static void decide_on_number(struct diagnosis *diagnosis, const struct snapshot *host)
{
    struct log_error_row *error = &diagnosis->error;
    bool is_qp = false, has_failed = false, is_lid = false;

    SECTION_EACH (const struct qp_row, qp, host->sections[TABLE_QPS]) {
        is_qp |= qp->id == error->qpn && qp->type > QP_GSI;
        has_failed |= qp->id == error->qpn && is_in_trouble(qp);
    }
    SECTION_EACH (const struct fabric_port_row, port, host->sections[TABLE_FABRIC_PORTS])
        is_lid |= port->lid == error->peer_lid;
    bool takes_qp = !error->peer_lid || has_failed || (is_qp && !is_lid) || !has_fabric_port(host);
    if (is_qp && is_lid)
        DIAGNOSIS_SAY(diagnosis, NOTE, "%u is both a LID and a QP of this host. Write '%s %u' for the other.",
                      error->qpn, takes_qp ? "lid" : "qp", error->qpn);
    if (takes_qp)
        ROW_FORGET(error, peer_lid);
    else
        ROW_FORGET(error, qpn);
}

static void find_source(struct diagnosis *diagnosis, struct connection_end *end)
{
    const struct log_error_row *error = &diagnosis->error;
    const struct snapshot *here = diagnosis->hosts;
    const struct section *nodes = here->sections[TABLE_FABRIC_NODES];

    /* A container's host name says nothing, but its GID does. */
    if (!find_by_gid(diagnosis, error->local_gid, end)) {
        *end = (struct connection_end){ .host = error->host ? error->host : here->host,
                                        .device = error->device,
                                        .port = error->port,
                                        .gid = error->local_gid };
        end->snapshot = error->host ? find_by_name(diagnosis, error->host) : here;
    }
    if (end->snapshot && diagnosis->number_may_be_either)
        decide_on_number(diagnosis, end->snapshot);
    if (end->snapshot)
        diagnosis->qp = ROW_HAS(error, qpn) ? find_numbered_qp(diagnosis, end) : find_failed_qp(diagnosis, end);
    if (diagnosis->qp) {
        end->device = diagnosis->qp->device;
        end->port = diagnosis->qp->port;
    }
    if (end->snapshot && !end->device)
        end->device = only_device_of(end->snapshot, error->pid);
    if (end->snapshot && !end->device)
        end->device = device_nearest_to(end->snapshot, error->peer_gid  ? error->peer_gid
                                                       : error->library ? NULL
                                                                        : error->peer_address);
    bool is_here = end->snapshot && end->snapshot == here;
    if (is_here)
        route_ends_of_this_host(&end->nodes, here, end->device);
    else
        route_ends_of_host(&end->nodes, nodes, end->host, end->device);
    /* Older scripts describe the adapters as HCA-1 and so on. */
    if (!end->nodes.count && !is_here)
        route_ends_of_host(&end->nodes, nodes, end->host, NULL);
}

static bool is_in_subnet_of(const struct connection_end *source, const char *subnet)
{
    LIST_EACH (each, source->nodes)
        if (each->node->subnet == subnet)
            return true;
    return !source->nodes.count;
}

static void find_nodes_by_lid(const struct diagnosis *diagnosis, uint32_t lid, struct connection_end *end)
{
    const struct snapshot *here = diagnosis->hosts;
    uint64_t found_guid = 0;

    SECTION_EACH (const struct fabric_port_row, port, lid ? here->sections[TABLE_FABRIC_PORTS] : NULL) {
        if (port->lid != lid || port->guid == found_guid || !is_in_subnet_of(&diagnosis->ends[0], port->subnet))
            continue;
        size_t before = end->nodes.count;
        route_ends_of_guid(&end->nodes, here->sections[TABLE_FABRIC_NODES], found_guid = port->guid);
        if (end->nodes.count > before)
            end->nodes.items[before].lid = (uint16_t)lid;
    }
}

/* An InfiniBand GID ends in its port's GUID. */
static void find_nodes_by_gid(const struct section *nodes, const char *address, route_end_list *found)
{
    struct in6_addr gid;
    uint64_t guid = 0;

    if (!address || inet_pton(AF_INET6, address, &gid) != 1)
        return;
    for (size_t i = sizeof(gid) / 2; i < sizeof(gid); i++)
        guid = guid << 8 | gid.s6_addr[i];
    route_ends_of_guid(found, nodes, guid);
    if (!found->count)
        route_ends_of_guid(found, nodes, guid ^ UNIVERSAL_BIT);
}

static const char *host_of_node(const struct node_row *node)
{
    return node->name && node->type == NODE_CA ? name_from_bytes(node->name, (size_t)host_name_length(node->name))
                                               : NULL;
}

/* An interface's name in DNS is often its host's with a suffix, as in gpu-104-ib0. */
static void find_nodes_by_host(const struct section *nodes, struct connection_end *end)
{
    const char *suffix = strrchr(end->host, '-');

    route_ends_of_host(&end->nodes, nodes, end->host, end->device);
    if (!end->nodes.count && end->device)
        route_ends_of_host(&end->nodes, nodes, end->host, NULL);
    if (!end->nodes.count && suffix && words_have_prefix("-ib -eth -mgmt -opa", suffix))
        route_ends_of_host(&end->nodes, nodes, name_from_bytes(end->host, (size_t)(suffix - end->host)), NULL);
}

/* NCCL's socket names the peer's host, but not the rail. */
static const char *host_of_socket(const struct diagnosis *diagnosis)
{
    const char *address = diagnosis->error.peer_address, *host = NULL;
    struct connection_end owner = { 0 };

    if (find_by_gid(diagnosis, address, &owner))
        return owner.host;
    find_nodes_by_gid(diagnosis->hosts->sections[TABLE_FABRIC_NODES], address, &owner.nodes);
    host = owner.nodes.count ? host_of_node(owner.nodes.items[0].node) : diagnosis->name_of_peer;
    free(owner.nodes.items);
    return host;
}

static void find_peer(struct diagnosis *diagnosis, struct connection_end *end)
{
    const struct log_error_row *error = &diagnosis->error;
    const struct section *nodes = diagnosis->hosts->sections[TABLE_FABRIC_NODES];
    const struct qp_row *qp = diagnosis->qp;
    const char *gid = error->peer_gid ? error->peer_gid : qp ? name_by_id(qp->peer_address) : NULL;

    if (!find_by_gid(diagnosis, gid, end))
        end->gid = gid;
    find_nodes_by_lid(diagnosis, error->peer_lid ? error->peer_lid : qp ? qp->peer_lid : 0, end);
    if (!end->nodes.count)
        find_nodes_by_gid(nodes, gid, &end->nodes);
    if (!end->host && end->nodes.count == 1)
        end->host = host_of_node(end->nodes.items[0].node);
    if (!end->host && qp && qp->peer_host.number) {
        end->host = name_by_id(qp->peer_host);
        end->device = name_by_id(qp->peer_device);
    }
    end->host = end->host ? end->host : error->peer_host ? error->peer_host : host_of_socket(diagnosis);
    if (end->host && !end->nodes.count)
        find_nodes_by_host(nodes, end);
    end->snapshot = end->snapshot ? end->snapshot : find_by_name(diagnosis, end->host);
}

/* Once the rails are paired, an end keeps only the nodes that a route uses. */
static void keep_routed_nodes(struct connection_end *end, const struct focus *focus, bool is_source)
{
    size_t kept = 0;

    LIST_EACH (each, end->nodes) {
        bool is_routed = false;
        for (const struct route_ends *route = focus->routes; route < focus->routes + focus->route_count; route++)
            is_routed |= (is_source ? route->from : route->to) == each->node->guid;
        if (is_routed)
            end->nodes.items[kept++] = *each;
    }
    end->nodes.count = focus->route_count ? kept : end->nodes.count;
    SECTION_EACH (const struct device_row, device,
                  end->snapshot && end->nodes.count == 1 ? end->snapshot->sections[TABLE_DEVICES] : NULL)
        if (device->guid == end->nodes.items[0].node->guid)
            end->device = device->name;
}

void diagnosis_find_ends(struct diagnosis *diagnosis, struct focus *focus)
{
    struct connection_end *source = &diagnosis->ends[0], *peer = &diagnosis->ends[1];

    find_source(diagnosis, source);
    find_peer(diagnosis, peer);
    routes_pair_rails(focus, &source->nodes, &peer->nodes);
    diagnosis->routes_out = focus->route_count = MIN(focus->route_count, MAX_ROUTES / 2);
    keep_routed_nodes(source, focus, true);
    keep_routed_nodes(peer, focus, false);
    for (const struct route_ends *out = focus->routes; out < focus->routes + diagnosis->routes_out; out++)
        focus->routes[focus->route_count++] =
            (struct route_ends){ .from = out->to, .to = out->from, .from_lid = out->to_lid, .to_lid = out->from_lid };
}
