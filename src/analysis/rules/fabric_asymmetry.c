/* Members of a group that differ from most of it. That may be by design, so these findings only inform. */
#include "analysis/rules/rules.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct member {
    uint64_t group;
    unsigned value;
    const struct end *end;
};
typedef LIST(struct member) members;

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return a->group != b->group ? COMPARE(a->group, b->group) : COMPARE(a->value, b->value);
}

typedef void shortfall_fn(finding_list *findings, const struct member *member, unsigned usual, size_t usual_count);

/* Tells of each member whose value is below the one that more than half of its group share. Frees the list. */
static void find_shortfalls(members *all, finding_list *findings, shortfall_fn *tell)
{
    if (all->count)
        qsort(all->items, all->count, sizeof(*all->items), compare_members);
    for (size_t first = 0, stop = 0; first < all->count; first = stop) {
        while (stop < all->count && all->items[stop].group == all->items[first].group)
            stop++;
        unsigned median = all->items[(first + stop) / 2].value;
        size_t sharing = 0;
        for (size_t i = first; i < stop; i++)
            sharing += all->items[i].value == median;
        for (size_t i = first; 2 * sharing > stop - first && all->items[i].value < median; i++)
            tell(findings, &all->items[i], median, sharing);
    }
    free(all->items);
}

static void tell_of_leaf(finding_list *findings, const struct member *leaf, unsigned usual, size_t usual_count)
{
    const struct vertex *vertex = leaf->end->vertex;
    struct finding_row *finding = finding_add(findings, FINDING_FEWER_UPLINKS, SEVERITY_INFO, vertex_subject(vertex),
                                              vertex->guid, "%s has %s, where its siblings have %u",
                                              vertex_label(vertex), words_count(leaf->value, "uplink").text, usual);
    FORMAT(finding->evidence, "%zu leaves of the same model have %u", usual_count, usual);
}

/* A cable that we saw fail still counts, since it has a finding of its own. */
static void judge_uplinks(const struct graph *fabric, finding_list *findings)
{
    members leaves = { 0 };

    for (EACH_VERTEX(vertex, fabric)) {
        unsigned uplinks = 0;
        if (!vertex_is_switch(vertex) || vertex->tier != 1)
            continue;
        for (EACH_END_OF(end, vertex))
            uplinks += end->peer && vertex_is_switch(end->peer->vertex) && end->peer->vertex != vertex;
        *LIST_PUSH(leaves) = (struct member){ (uintptr_t)vertex->subnet ^ vertex->device_id, uplinks, vertex->ends };
    }
    find_shortfalls(&leaves, findings, tell_of_leaf);
}

/* An adapter describes itself as "HOST DEVICE". */
static int host_name_length(const struct vertex *vertex)
{
    return (int)strcspn(vertex->name, " ");
}

static void tell_of_host(finding_list *findings, const struct member *host, unsigned usual, size_t usual_count)
{
    const struct vertex *vertex = host->end->vertex;
    struct finding_row *finding =
        finding_add(findings, FINDING_FEWER_RAILS, SEVERITY_INFO, vertex_subject(vertex), vertex->guid,
                    "%.*s has %s, where its siblings have %u", host_name_length(vertex), vertex->name,
                    words_count(host->value, "rail").text, usual);
    FORMAT(finding->evidence, "%zu hosts with like names have %u", usual_count, usual);
}

/* Hosts are siblings if their names differ only in digits. */
static void judge_rails(const struct graph *fabric, finding_list *findings)
{
    members hosts = { 0 };
    struct map by_name = { 0 };

    for (EACH_VERTEX(vertex, fabric)) {
        uint64_t name = 0, stem = 0;
        if (vertex->type != NODE_CA || vertex->is_service || !vertex->name || vertex->name_shared)
            continue;
        for (const unsigned char *letter = (const unsigned char *)vertex->name; *letter && *letter != ' '; letter++) {
            name = hash_mix(name + *letter);
            stem = isdigit(*letter) ? stem : hash_mix(stem + *letter);
        }
        uint32_t at = map_get(&by_name, name), rails = 0;
        for (EACH_END_OF(end, vertex))
            rails++;
        if (at < hosts.count) {
            hosts.items[at].value += rails;
        } else {
            map_put(&by_name, name, hosts.count);
            *LIST_PUSH(hosts) = (struct member){ stem, rails, vertex->ends };
        }
    }
    map_clear(&by_name);
    find_shortfalls(&hosts, findings, tell_of_host);
}

static bool has_mtu(const struct end *end)
{
    return end->form.state == PORT_ACTIVE && end->form.mtu && end->peer && end_leads(end) &&
           !end->peer->vertex->is_service;
}

static void judge_mtus(const struct graph *fabric, finding_list *findings)
{
    const struct end *smallest = NULL;
    size_t small_count = 0, count = 0;

    for (EACH_END(end, fabric)) {
        if (!has_mtu(end))
            continue;
        if (!smallest || end->form.mtu < smallest->form.mtu) {
            smallest = end;
            small_count = 0;
        }
        small_count += end->form.mtu == smallest->form.mtu;
        count++;
    }
    if (!smallest || small_count == count)
        return;
    struct finding_row *finding = finding_add(findings, FINDING_MIXED_MTU, SEVERITY_INFO, end_subject(smallest), 0,
                                              "The MTU is %u on %s, and larger on %zu", smallest->form.mtu,
                                              words_count((double)small_count, "link").text, count - small_count);
    FORMAT(finding->evidence, "one is %s", cable_words(smallest).text);
    ROW_SET(finding, affected, (uint32_t)small_count);
}

void judge_symmetry(struct analysis *analysis, finding_list *findings)
{
    judge_uplinks(&analysis->fabric, findings);
    judge_rails(&analysis->fabric, findings);
    judge_mtus(&analysis->fabric, findings);
}

struct firmware {
    const char *board, *version, *owner;
    struct subject subject;
};

/* Each board is compared with the first of its kind; the ledger keeps one finding for the kind. */
static void compare_firmware(struct analysis *analysis, const struct firmware *all, size_t count)
{
    struct map first_by_board = { 0 };

    for (const struct firmware *each = all; each < all + count; each++) {
        uint64_t key = text_hash(each->board) + !each->subject.device;
        if (map_get(&first_by_board, key) == MAP_MISSING)
            map_put(&first_by_board, key, (size_t)(each - all));
        const struct firmware *first = &all[map_get(&first_by_board, key)];
        if (strcmp(first->version, each->version) == 0)
            continue;
        struct finding_row *finding =
            RAISE(analysis, MIXED_FIRMWARE, SEVERITY_INFO, each->subject, key, "%s has firmware %s, but %s has %s",
                  each->owner, each->version, first->owner, first->version);
        FORMAT(finding->evidence, "both are of the kind %s", each->board);
        finding->own_fault = each->subject.device;
    }
    map_clear(&first_by_board);
}

void judge_firmware(struct analysis *analysis)
{
    LIST(struct firmware) all = { 0 };

    SECTION_EACH (const struct device_row, device, INPUT(analysis, DEVICES))
        if (device->board_id && device->firmware && device_role(device) == PORT_PHYSICAL)
            *LIST_PUSH(all) =
                (struct firmware){ device->board_id, device->firmware, device->name, { .device = device->name } };
    SECTION_EACH (const struct node_detail_row, node, INPUT(analysis, NODE_DETAILS))
        if (*node->psid && *node->firmware)
            *LIST_PUSH(all) = (struct firmware){ node->psid,
                                                 node->firmware,
                                                 node_label(node->node, node->guid, false),
                                                 { node->subnet, .node = node->node, .guid = node->guid } };
    if (all.count)
        compare_firmware(analysis, all.items, all.count);
    free(all.items);
}
