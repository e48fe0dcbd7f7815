#include "backend/fabric/topology.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NODES = 1 << 17 }; /* a subnet has 49,151 LIDs; the rest is room for nodes that have left */
enum { HAS_EXTENDED_SPEEDS = 0x4000, HAS_CAPABILITIES2 = 0x8000, HAS_XDR = 0x0800, EXTENDED_SPEEDS_OFF = 30 };
/* These fields are newer than Debian 12's libibmad. */
enum { XDR_AT = 56, XDR_ACTIVE_SHIFT = 5, XDR_SUPPORTED_SHIFT = 3, XDR_ENABLED = 1 };

struct node *topology_find(const struct fabric *fabric, uint64_t guid)
{
    uint32_t at = map_get(&fabric->by_guid, guid);
    return at == MAP_MISSING ? NULL : fabric->nodes.items[at];
}

struct node *topology_find_lid(const struct fabric *fabric, uint16_t lid)
{
    uint32_t at = map_get(&fabric->by_lid, lid);
    return at == MAP_MISSING ? NULL : fabric->nodes.items[at];
}

struct node *topology_claim_lid(struct fabric *fabric, const struct node *node, uint16_t lid)
{
    struct node *holder = topology_find_lid(fabric, lid);

    if (!lid || holder == node)
        return NULL;
    map_put(&fabric->by_lid, lid, map_get(&fabric->by_guid, node->guid));
    return holder;
}

struct node *topology_add(struct fabric *fabric, uint64_t guid, enum node_type type, unsigned port_count)
{
    if (fabric->nodes.count == MAX_NODES)
        return NULL;
    struct node *node = allocate(1, sizeof(*node) + port_count * sizeof(struct port));
    node->guid = guid;
    node->type = (uint8_t)type;
    node->port_count = (uint8_t)port_count;
    node->contact = NODE_ANSWERING;
    node->name = name_map_find(&fabric->device->backend->settings->node_names, guid);
    map_put(&fabric->by_guid, guid, fabric->nodes.count);
    fabric->changed = true;
    return *LIST_PUSH(fabric->nodes) = node;
}

struct node *topology_take_node_info(struct fabric *fabric, const uint8_t *info)
{
    uint64_t guid = wide_field_of(info, IB_NODE_GUID_F);
    unsigned type = field_of(info, IB_NODE_TYPE_F), port_count = field_of(info, IB_NODE_NPORTS_F);
    struct node *node = topology_find(fabric, guid);

    if (!node && guid && type >= NODE_CA && type <= NODE_ROUTER && port_count && port_count < UINT8_MAX)
        node = topology_add(fabric, guid, type, port_count);
    if (node) {
        node->system_guid = wide_field_of(info, IB_NODE_SYSTEM_GUID_F);
        node->vendor_id = field_of(info, IB_NODE_VENDORID_F);
        node->device_id = (uint16_t)field_of(info, IB_NODE_DEVID_F);
    }
    /* A switch has one port GUID, which belongs to none of its cabled ports. */
    unsigned number = field_of(info, IB_NODE_LOCAL_PORT_F);
    if (node && node->type != NODE_SWITCH && number && number <= node->port_count)
        node_port(node, number)->guid = wide_field_of(info, IB_NODE_PORT_GUID_F);
    return node;
}

void topology_take_description(struct fabric *fabric, struct node *node, const uint8_t *description)
{
    topology_name_node(fabric, node, name_from_bytes((const char *)description, DESCRIPTION_BYTES));
}

void topology_name_node(struct fabric *fabric, struct node *node, const char *own)
{
    const char *mapped = name_map_find(&fabric->device->backend->settings->node_names, node->guid);

    fabric->changed |= node->name != (mapped ? mapped : own);
    node->name = mapped ? mapped : own;
    node->is_aggregation_node = own && strstr(own, "Aggregation Node");
}

static uint8_t widest(unsigned width_mask)
{
    static const uint8_t lanes_by_bit[] = { 1, 4, 8, 12, 2 };
    uint8_t lanes = 0;

    for (size_t bit = 0; bit < ARRAY_LEN(lanes_by_bit); bit++)
        if (width_mask >> bit & 1)
            lanes = MAX(lanes, lanes_by_bit[bit]);
    return lanes;
}

/* Each generation's field overrides the older ones, which go on saying QDR. An unknown code gives no speed. */
static enum speed fastest(const struct node *node, unsigned basic, unsigned extended, unsigned xdr)
{
    bool has_extended = node->capabilities & HAS_EXTENDED_SPEEDS;

    if (has_extended && node->capabilities & HAS_CAPABILITIES2 && node->capabilities2 & HAS_XDR && xdr)
        return xdr == 1 ? SPEED_XDR : 0;
    if (has_extended && extended)
        return extended >= 16  ? 0
               : extended >= 8 ? SPEED_NDR
               : extended >= 4 ? SPEED_HDR
               : extended >= 2 ? SPEED_EDR
                               : SPEED_FDR;
    return basic >= 8 ? 0 : basic >= 4 ? SPEED_QDR : basic >= 2 ? SPEED_DDR : basic ? SPEED_SDR : 0;
}

static void take_speeds(const struct node *node, struct link *link, const uint8_t *info)
{
    enum speed speed = fastest(node, field_of(info, IB_PORT_LINK_SPEED_ACTIVE_F),
                               field_of(info, IB_PORT_LINK_SPEED_EXT_ACTIVE_F), info[XDR_AT] >> XDR_ACTIVE_SHIFT & 3);
    unsigned extended_enabled = field_of(info, IB_PORT_LINK_SPEED_EXT_ENABLED_F);

    /* Only a vendor attribute tells FDR10 from QDR, so keep FDR10 until that attribute is read again. */
    if (speed == SPEED_QDR && link->speed == SPEED_FDR10)
        speed = SPEED_FDR10;
    link_set_speed(link, widest(field_of(info, IB_PORT_LINK_WIDTH_ACTIVE_F)), speed);
    link->enabled_lanes = widest(field_of(info, IB_PORT_LINK_WIDTH_ENABLED_F));
    link->enabled_speed = (uint8_t)fastest(node, field_of(info, IB_PORT_LINK_SPEED_ENABLED_F) & 7,
                                           extended_enabled == EXTENDED_SPEEDS_OFF ? 0 : extended_enabled & 15,
                                           info[XDR_AT] & XDR_ENABLED);
    link->supported_speed =
        (uint8_t)fastest(node, field_of(info, IB_PORT_LINK_SPEED_SUPPORTED_F) & 7,
                         field_of(info, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F), info[XDR_AT] >> XDR_SUPPORTED_SHIFT & 1);
    link->mtu = mtu_from_code(field_of(info, IB_PORT_NEIGHBOR_MTU_F));
}

/* A port without a link still reports some width and speed, which mean nothing. */
static void take_down(struct port *port)
{
    port->link.state = PORT_DOWN;
    port->link.mtu = 0;
    link_set_speed(&port->link, 0, 0);
    port->probed = false;
}

void topology_lose_cable(struct fabric *fabric, struct port *port)
{
    fabric->changed |= port->probed;
    take_down(port);
    if (port->peer) {
        take_down(node_port(port->peer, port->peer_port));
        node_port(port->peer, port->peer_port)->link.physical_state = 0;
    }
}

static void forget_readings(struct node *node)
{
    for (struct port *port = node->ports; port < node->ports + node->port_count; port++) {
        link_forget_counters(&port->link);
        free(port->detail);
        port->detail = NULL;
        if (port->registers) {
            packed_phy_clear(&port->registers->read.phy);
            port->registers->read = (struct port_readings){ 0 };
        }
    }
    free(node->details);
    node->details = NULL;
    if (node->registers && node->registers->of_switch)
        node->registers->of_switch->read = (struct switch_readings){ 0 };
}

static void free_node(struct node *node)
{
    forget_readings(node);
    for (struct port *port = node->ports; port < node->ports + node->port_count; port++)
        free(port->registers);
    if (node->registers) {
        free(node->registers->held.items);
        free(node->registers->of_switch);
    }
    free(node->registers);
    free(node->forwarding.items);
    free(node);
}

void topology_take_lid(struct fabric *fabric, struct node *node, unsigned number, unsigned lid)
{
    uint16_t *kept = node->type == NODE_SWITCH ? &node->lid : &node_port(node, number)->lid;

    if (lid == PERMISSIVE_LID)
        lid = 0;
    node->lid_unconfirmed = false;
    if (*kept == lid)
        return;
    /* If the SM is reassigning LIDs, the last readings may have come from another node. */
    if (*kept)
        forget_readings(node);
    if (*kept && lid)
        fabric->urgent_nodes = fabric->nodes.count;
    *kept = (uint16_t)lid;
    fabric->highest_lid = MAX(fabric->highest_lid, *kept);
    node->backoff = (struct backoff){ 0 };
}

void topology_take_port_info(struct fabric *fabric, struct node *node, unsigned number, const uint8_t *info)
{
    /* A switch keeps its address and its capabilities at port 0. */
    if (node->type != NODE_SWITCH || !number) {
        node->capabilities = field_of(info, IB_PORT_CAPMASK_F);
        node->capabilities2 = (uint16_t)field_of(info, IB_PORT_CAPMASK2_F);
    }
    if (node->type == NODE_SWITCH && !number)
        topology_take_lid(fabric, node, number, field_of(info, IB_PORT_LID_F));
    unsigned state = field_of(info, IB_PORT_STATE_F);
    if (!node_has_port(node, number) || state >= PORT_STATE_END)
        return;

    struct port *port = node_port(node, number);
    if (node->type != NODE_SWITCH)
        topology_take_lid(fabric, node, number, field_of(info, IB_PORT_LID_F));
    if (state == PORT_ACTIVE && port->link.state != PORT_ACTIVE)
        node->backoff = (struct backoff){ 0 };
    fabric->changed |= fabric->uses_sa && port->link.state != state;
    port->link.planes =
        node->type == NODE_CA && fabric->device->listing.planes > 1 && node->device_id == fabric->device->chip_id
            ? fabric->device->listing.planes
            : 0;
    port->link.state = (uint8_t)state;
    port->link.physical_state = (uint8_t)field_of(info, IB_PORT_PHYS_STATE_F);
    if (port_is_up(port))
        take_speeds(node, &port->link, info);
    else
        topology_lose_cable(fabric, port);
}

static void connect_end(struct fabric *fabric, struct port *port, struct node *peer, unsigned peer_port)
{
    bool recabled = port->peer != peer || port->peer_port != peer_port;

    if (port->peer && recabled) {
        struct port *abandoned = node_port(port->peer, port->peer_port);
        abandoned->peer = NULL;
        abandoned->probed = abandoned->is_unconfirmed = false;
    }
    fabric->changed |= recabled || !port->probed;
    port->peer = peer;
    port->peer_port = (uint8_t)peer_port;
    port->probed = true;
    port->is_unconfirmed = false;
}

void topology_connect(struct fabric *fabric, struct node *a, unsigned a_port, struct node *b, unsigned b_port)
{
    if (node_has_port(a, a_port) && node_has_port(b, b_port) && (a != b || a_port != b_port)) {
        connect_end(fabric, node_port(a, a_port), b, b_port);
        connect_end(fabric, node_port(b, b_port), a, a_port);
    }
}

void topology_attach(struct node *node, struct node *parent, unsigned parent_port)
{
    node->reachable = parent->route.hops < MAX_HOPS;
    if (!node->reachable)
        return;
    node->behind_silent_switch = parent->ignores_smps || parent->behind_silent_switch;
    node->parent = parent;
    node->parent_port = (uint8_t)parent_port;
    node->depth = (uint8_t)(parent->depth + 1);
    node->route = parent->route;
    node->route.ports[node->route.hops++] = (uint8_t)parent_port;
}

static void reroute(struct fabric *fabric, struct node *node, struct node *parent, unsigned parent_port)
{
    struct route before = node->route;

    topology_attach(node, parent, parent_port);
    if (before.hops == node->route.hops && memcmp(before.ports, node->route.ports, before.hops) == 0)
        return;
    /* The node's timeouts may have been caused by the old route. */
    node->ignores_smps = false;
    node->smp_backoff = (struct backoff){ 0 };
    fabric->rerouted_ns = fabric_now(fabric);
}

/* Breadth first from the nodes in the queue. Returns its new length. */
static size_t spread_routes(struct fabric *fabric, struct node **queue, size_t count, bool through_silent_switches)
{
    for (size_t next = 0; next < count; next++) {
        struct node *node = queue[next];
        bool relays = node->type == NODE_SWITCH && (through_silent_switches || !node->ignores_smps);
        for (unsigned number = 1; number <= node->port_count; number++) {
            const struct port *port = node_port(node, number);
            if ((next ? relays : number == fabric->local.number) && port->peer && port->probed &&
                !port->is_unconfirmed && !port->peer->reachable) {
                reroute(fabric, port->peer, node, number);
                if (port->peer->reachable)
                    queue[count++] = port->peer;
            }
        }
    }
    return count;
}

/* The SA goes on listing a node for a while after its last cable was cut. */
static bool is_unplugged(const struct node *node)
{
    for (unsigned number = 1; number <= node->port_count; number++)
        if (node_port(node, number)->is_hidden || port_is_up(node_port(node, number)))
            return false;
    return node_is_cabled(node);
}

/* A switch that ignores SMPs may still forward everything else, so what lies behind it is not cut off. */
static void find_routes(struct fabric *fabric, struct node **queue)
{
    LIST_EACH (node, fabric->nodes)
        (*node)->reachable = false;
    queue[0] = fabric_self(fabric);
    queue[0]->reachable = true;
    spread_routes(fabric, queue, spread_routes(fabric, queue, 1, false), true);
    /* Counters are read by LID, so the node is reachable even if the SA hides its cable from a limited member. */
    for (size_t i = 1; fabric->uses_sa && i < fabric->nodes.count; i++) {
        struct node *node = fabric->nodes.items[i];
        node->depth = node->reachable ? node->depth : UNKNOWN_DEPTH;
        node->reachable =
            node->is_listed && port_is_up(node_port(queue[0], fabric->local.number)) && !is_unplugged(node);
    }
}

static void find_tiers(struct fabric *fabric, struct node **queue)
{
    size_t count = 0;

    LIST_EACH (node, fabric->nodes) {
        (*node)->tier = 0;
        if ((*node)->type == NODE_CA && !(*node)->is_aggregation_node)
            queue[count++] = *node;
    }
    for (size_t next = 0; next < count; next++) {
        for (unsigned number = 1; number <= queue[next]->port_count; number++) {
            struct node *peer = node_port(queue[next], number)->peer;
            if (peer && peer->type == NODE_SWITCH && !peer->tier) {
                peer->tier = (uint8_t)MIN(queue[next]->tier + 1, UINT8_MAX);
                queue[count++] = peer;
            }
        }
    }
}

static void find_shared_names(struct fabric *fabric)
{
    struct map first_named = { 0 };

    for (size_t i = 0; i < fabric->nodes.count; i++) {
        struct node *node = fabric->nodes.items[i];
        node->name_shared = false;
        if (!node_is_cabled(node))
            continue;
        uint32_t first = map_get(&first_named, (uintptr_t)node->name);
        if (first == MAP_MISSING)
            map_put(&first_named, (uintptr_t)node->name, i);
        else
            node->name_shared = fabric->nodes.items[first]->name_shared = true;
    }
    map_clear(&first_named);
}

static int compare_guids(const void *left, const void *right)
{
    return COMPARE((*(struct node *const *)left)->guid, (*(struct node *const *)right)->guid);
}

/* Nodes are found in the order of their replies, which differs from run to run. None is ever removed. */
static void list_new_nodes(struct fabric *fabric)
{
    if (fabric->listed.count == fabric->nodes.count)
        return;
    for (size_t i = fabric->listed.count; i < fabric->nodes.count; i++)
        *LIST_PUSH(fabric->listed) = fabric->nodes.items[i];
    qsort(fabric->listed.items, fabric->listed.count, sizeof(*fabric->listed.items), compare_guids);
}

void topology_recompute(struct fabric *fabric)
{
    if (!fabric->changed)
        return;
    struct node **queue = allocate(fabric->nodes.count, sizeof(*queue));
    find_routes(fabric, queue);
    find_tiers(fabric, queue);
    find_shared_names(fabric);
    list_new_nodes(fabric);
    free(queue);
    fabric->changed = false;
    fabric->recomputed_ns = fabric_now(fabric);
}

void topology_free(struct fabric *fabric)
{
    LIST_EACH (node, fabric->nodes)
        free_node(*node);
    free(fabric->nodes.items);
    free(fabric->listed.items);
    free(fabric->sa_links.items);
    free(fabric->slow_cursors.items);
    map_clear(&fabric->by_guid);
    map_clear(&fabric->by_lid);
}

bool topology_explores(const struct fabric *fabric, const struct node *node)
{
    return node->type == NODE_SWITCH && fabric->scope != SCOPE_CABLE && topology_sweeps(fabric, node);
}

bool topology_sweeps(const struct fabric *fabric, const struct node *node)
{
    return fabric->scope == SCOPE_SUBNET || node->depth == (fabric->scope == SCOPE_SWITCH);
}

bool node_is_cabled(const struct node *node)
{
    for (unsigned number = 1; number <= node->port_count; number++)
        if (port_is_shown(node_port(node, number)))
            return true;
    return false;
}

bool node_has_vendor_speed(const struct node *node, const struct port *port)
{
    return node_is_mellanox(node) && (port->link.speed == SPEED_QDR || port->link.speed == SPEED_FDR10);
}

bool node_is_mellanox(const struct node *node)
{
    enum { MELLANOX = 0x0002c9, BULL = 0x00119f, VOLTAIRE = 0x0008f1, CISCO = 0x0005ad, SILVERSTORM = 0x00066a };
    uint32_t vendor = node->vendor_id;

    /* These vendors sold Mellanox chips under their own id. All except Bull sold other chips too. */
    return vendor == MELLANOX || vendor == BULL ||
           ((vendor == VOLTAIRE || vendor == CISCO || vendor == SILVERSTORM) && chip_name(node->device_id));
}
