#include "analysis/graph/route_endpoints.h"

#include "analysis/graph/node_names.h"
#include "base/text.h"
#include "model/host_rows.h"

#include <string.h>
#include <strings.h>

static bool hosts_match(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t common = MIN(a_length, b_length);
    return common && strncasecmp(a, b, common) == 0 &&
           (a_length == b_length || (a_length > common ? a : b)[common] == '.');
}

bool host_names_match(const char *a, const char *b)
{
    return a && b && hosts_match(a, strlen(a), b, strlen(b));
}

static const char *device_of(const struct node_row *node)
{
    const char *space = node && node->name && node->type == NODE_CA ? strchr(node->name, ' ') : NULL;
    return space ? space + 1 : NULL;
}

void route_ends_of_host(route_end_list *ends, const struct section *nodes, const char *host, const char *device)
{
    SECTION_EACH (const struct node_row, node, nodes) {
        bool is_of_host = node->type == NODE_CA && node->name &&
                          hosts_match(node->name, (size_t)host_name_length(node->name), host, strlen(host));
        if (is_of_host && (!device || (device_of(node) && strcmp(device_of(node), device) == 0)))
            LIST_PUSH(*ends)->node = node;
    }
}

void route_ends_of_this_host(route_end_list *ends, const struct snapshot *snapshot, const char *device)
{
    SECTION_EACH (const struct device_row, own, snapshot->sections[TABLE_DEVICES])
        SECTION_EACH (const struct node_row, node,
                      !device || own->name == device ? snapshot->sections[TABLE_FABRIC_NODES] : NULL)
            if (node->guid == own->guid)
                LIST_PUSH(*ends)->node = node;
    /* A virtual function has a GUID of its own, and the fabric knows only its physical port. */
    SECTION_EACH (const struct node_row, node, ends->count || device ? NULL : snapshot->sections[TABLE_FABRIC_NODES])
        if (node->local)
            LIST_PUSH(*ends)->node = node;
}

void route_ends_of_guid(route_end_list *ends, const struct section *nodes, uint64_t guid)
{
    const struct node_row *best = NULL;

    /* Adapters that have port GUIDs of their own count them up from the node's. */
    SECTION_EACH (const struct node_row, node, nodes)
        if (guid >= node->guid && guid - node->guid <= (node->type == NODE_CA ? node->ports : 0U) &&
            (!best || node->guid > best->guid))
            best = node;
    if (best)
        LIST_PUSH(*ends)->node = best;
}

static void add_route(struct focus *focus, const struct route_end *from, const struct route_end *to)
{
    if (focus->route_count < MAX_ROUTES)
        focus->routes[focus->route_count++] = (struct route_ends){ .from = from->node ? from->node->guid : 0,
                                                                   .to = to->node ? to->node->guid : 0,
                                                                   .from_lid = from->lid,
                                                                   .to_lid = to->lid };
}

static bool share_subnet(const struct route_end *from, const struct route_end *to)
{
    return !from->node || !to->node || from->node->subnet == to->node->subnet;
}

void routes_pair_rails(struct focus *focus, const route_end_list *from, const route_end_list *to)
{
    uint32_t before = focus->route_count;

    LIST_EACH (start, *from)
        LIST_EACH (end, *to)
            if (share_subnet(start, end) && device_of(start->node) && device_of(end->node) &&
                strcmp(device_of(start->node), device_of(end->node)) == 0)
                add_route(focus, start, end);
    if (focus->route_count > before)
        return;
    for (size_t i = 0; i < from->count; i++)
        for (size_t j = 0; j < to->count; j++)
            if (share_subnet(&from->items[i], &to->items[j]) && (from->count == 1 || to->count == 1 || i == j))
                add_route(focus, &from->items[i], &to->items[j]);
}
