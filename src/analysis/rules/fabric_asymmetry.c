/* Rules for uplinks, rails, MTUs and firmware that differ from most. That may be by design, so they are info. */
#include "analysis/graph/node_names.h"
#include "analysis/rules/rules.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

struct node_count {
    uint64_t group;
    unsigned value;
    const struct graph_node *node;
};
typedef LIST(struct node_count) node_count_list;

static int compare_node_counts(const void *left, const void *right)
{
    const struct node_count *a = left, *b = right;
    return a->group != b->group ? COMPARE(a->group, b->group) : COMPARE(a->value, b->value);
}

typedef void shortfall_fn(finding_list *findings, const struct node_count *entry, unsigned usual, size_t usual_count);

/* Reports each node whose value is below the one that more than half of its group share. Frees the list. */
static void find_shortfalls(node_count_list *all, finding_list *findings, shortfall_fn *report)
{
    if (all->count)
        qsort(all->items, all->count, sizeof(*all->items), compare_node_counts);
    for (size_t first = 0, stop = 0; first < all->count; first = stop) {
        while (stop < all->count && all->items[stop].group == all->items[first].group)
            stop++;
        unsigned median = all->items[(first + stop) / 2].value;
        size_t sharing = 0;
        for (size_t i = first; i < stop; i++)
            sharing += all->items[i].value == median;
        for (size_t i = first; 2 * sharing > stop - first && all->items[i].value < median; i++)
            report(findings, &all->items[i], median, sharing);
    }
    free(all->items);
}

static void raise_fewer_uplinks(finding_list *findings, const struct node_count *leaf, unsigned usual,
                                size_t usual_count)
{
    const struct graph_node *node = leaf->node;
    struct finding_row *finding = finding_add(findings, FINDING_FEWER_UPLINKS, SEVERITY_INFO, node_subject(node),
                                              node->guid, "%s has %s, where its siblings have %u",
                                              graph_node_label(node), words_count(leaf->value, "uplink").text, usual);
    FORMAT(finding->evidence, "%zu leaves of the same model have %u", usual_count, usual);
}

/* A cable that was seen to fail still counts as an uplink, since link_down already reports it. */
static void check_uplinks(const struct graph *fabric, finding_list *findings)
{
    node_count_list leaves = { 0 };

    for (EACH_NODE(node, fabric)) {
        unsigned uplinks = 0;
        if (!node_is_switch(node) || node->tier != 1)
            continue;
        for (EACH_PORT_OF(port, node))
            uplinks += port->peer && node_is_switch(port->peer->node) && port->peer->node != node;
        *LIST_PUSH(leaves) =
            (struct node_count){ .group = (uintptr_t)node->subnet ^ node->device_id, .value = uplinks, .node = node };
    }
    find_shortfalls(&leaves, findings, raise_fewer_uplinks);
}

static void raise_fewer_rails(finding_list *findings, const struct node_count *host, unsigned usual, size_t usual_count)
{
    const struct graph_node *node = host->node;
    struct finding_row *finding =
        finding_add(findings, FINDING_FEWER_RAILS, SEVERITY_INFO, node_subject(node), node->guid,
                    "%.*s has %s, where its siblings have %u", host_name_length(node->name), node->name,
                    words_count(host->value, "rail").text, usual);
    FORMAT(finding->evidence, "%zu hosts with similar names have %u", usual_count, usual);
}

static void check_rails(const struct graph *fabric, finding_list *findings)
{
    node_count_list hosts = { 0 };
    struct map by_name = { 0 };

    for (EACH_NODE(node, fabric)) {
        if (!node_names_its_host(node))
            continue;
        uint64_t name = host_key(node->name), stem = host_family_key(node->name);
        uint32_t at = map_get(&by_name, name), rails = 0;
        for (EACH_PORT_OF(port, node))
            rails++;
        if (at < hosts.count) {
            hosts.items[at].value += rails;
        } else {
            map_put(&by_name, name, hosts.count);
            *LIST_PUSH(hosts) = (struct node_count){ .group = stem, .value = rails, .node = node };
        }
    }
    map_clear(&by_name);
    find_shortfalls(&hosts, findings, raise_fewer_rails);
}

static bool has_mtu(const struct graph_port *port)
{
    return port->mode.state == PORT_ACTIVE && port->mode.mtu && port->peer && is_primary_end(port) &&
           !port->peer->node->is_aggregation_node;
}

static void check_mtus(const struct graph *fabric, finding_list *findings)
{
    const struct graph_port *smallest = NULL;
    size_t small_count = 0, count = 0;

    for (EACH_PORT(port, fabric)) {
        if (!has_mtu(port))
            continue;
        if (!smallest || port->mode.mtu < smallest->mode.mtu) {
            smallest = port;
            small_count = 0;
        }
        small_count += port->mode.mtu == smallest->mode.mtu;
        count++;
    }
    if (!smallest || small_count == count)
        return;
    struct finding_row *finding = finding_add(findings, FINDING_MIXED_MTU, SEVERITY_INFO, port_subject(smallest), 0,
                                              "The MTU is %u on %s, and larger on %zu", smallest->mode.mtu,
                                              words_count((double)small_count, "link").text, count - small_count);
    FORMAT(finding->evidence, "one is %s", cable_words(smallest).text);
    ROW_SET(finding, affected, (uint32_t)small_count);
}

void rule_fabric_asymmetry(struct analysis *analysis)
{
    check_uplinks(&analysis->fabric, &analysis->active.raised);
    check_rails(&analysis->fabric, &analysis->active.raised);
    check_mtus(&analysis->fabric, &analysis->active.raised);
}

struct firmware {
    const char *owner, *version;
};

struct firmware_by_board {
    LIST(struct firmware) first;
    struct map by_key;
};

/* Compares a card with the first that has its board ID. They share a key, so each board ID gets one finding. */
static void compare_firmware(struct analysis *analysis, struct firmware_by_board *boards, struct subject subject,
                             const char *board, const char *version)
{
    const char *owner = subject.device ? subject.device : node_label(subject.node, subject.guid, false);
    uint64_t key = text_hash(board) + !subject.device;
    uint32_t at = map_get(&boards->by_key, key);

    if (at >= boards->first.count) {
        map_put(&boards->by_key, key, boards->first.count);
        *LIST_PUSH(boards->first) = (struct firmware){ .owner = owner, .version = version };
        return;
    }
    const struct firmware *first = &boards->first.items[at];
    if (strcmp(first->version, version) == 0)
        return;
    struct finding_row *finding =
        RAISE(analysis, MIXED_FIRMWARE, SEVERITY_INFO, subject, key, "%s has firmware %s, but %s has %s", owner,
              version, first->owner, first->version);
    FORMAT(finding->evidence, "both have the board ID %s", board);
    finding->own_fault = subject.device;
}

void rule_mixed_firmware(struct analysis *analysis)
{
    struct firmware_by_board boards = { 0 };

    SECTION_EACH (const struct device_row, device, INPUT(analysis, DEVICES))
        if (device->board_id && device->firmware && device_role(device) == PORT_PHYSICAL)
            compare_firmware(analysis, &boards, (struct subject){ .device = device->name }, device->board_id,
                             device->firmware);
    SECTION_EACH (const struct node_detail_row, row, INPUT(analysis, NODE_DETAILS))
        if (*row->psid && *row->firmware)
            compare_firmware(analysis, &boards,
                             (struct subject){ .subnet = row->subnet, .node = row->node, .guid = row->guid }, row->psid,
                             row->firmware);
    free(boards.first.items);
    map_clear(&boards.by_key);
}
