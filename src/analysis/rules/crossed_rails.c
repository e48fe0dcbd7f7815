/*
 * Finds miscabled hosts without a plan. In a rail-optimised fabric, neighbouring hosts are all cabled alike: each
 * adapter's name goes with one leaf. A host that nearly follows such a pattern, but not quite, is miscabled.
 */
#include "analysis/graph/node_names.h"
#include "analysis/rules/rules.h"

#include <stdlib.h>
#include <string.h>

/* A pattern is shared by at least this many hosts, and by this many times as many as share the exception. */
enum { FEWEST_SIBLINGS = 3, MOST_RAILS = 64 };

struct rail {
    uint64_t host, name; /* `name` is that of the device and its port */
    const struct graph_port *port;
};

struct host {
    const struct rail *rails;
    size_t rail_count;
    uint64_t family;
    uint32_t first_alike; /* the first sibling with the same switch on every rail */
    uint32_t alike;       /* in that first one: how many there are */
};

/* The hosts of one family on one switch. */
struct leaf_use {
    uint32_t hosts, last_host, usual; /* `usual` is a host with the most common pattern */
};

struct rail_census {
    LIST(struct rail) rails;
    LIST(struct host) hosts;
    LIST(struct leaf_use) uses;
    struct map uses_by_key;
};

static const struct graph_node *leaf_of(const struct rail *rail)
{
    return rail->port->peer->node;
}

static const char *device_of(const struct rail *rail)
{
    const char *name = rail->port->node->name;
    return name[host_name_length(name)] ? name + host_name_length(name) + 1 : "its adapter";
}

static int compare_rails(const void *left, const void *right)
{
    const struct rail *a = left, *b = right;
    int order = a->host != b->host ? COMPARE(a->host, b->host) : strverscmp(device_of(a), device_of(b));

    return order ? order : COMPARE(a->port->port, b->port->port);
}

static void list_hosts(struct rail_census *census, const struct graph *fabric)
{
    for (EACH_PORT(port, fabric)) {
        if (!node_names_its_host(port->node) || !port_is_cabled(port) || !node_is_switch(port->peer->node))
            continue;
        struct rail *rail = LIST_PUSH(census->rails);
        *rail = (struct rail){ .host = host_key(port->node->name), .port = port };
        rail->name = text_hash(device_of(rail)) + port->port;
    }
    if (census->rails.count)
        qsort(census->rails.items, census->rails.count, sizeof(struct rail), compare_rails);
    for (size_t first = 0, stop = 0; first < census->rails.count; first = stop) {
        const struct rail *rails = &census->rails.items[first];
        while (stop < census->rails.count && census->rails.items[stop].host == rails->host)
            stop++;
        if (stop - first > 1 && stop - first <= MOST_RAILS)
            *LIST_PUSH(census->hosts) = (struct host){ .rails = rails,
                                                       .rail_count = stop - first,
                                                       .family = host_family_key(rails->port->node->name) };
    }
}

static struct leaf_use *use_of(struct rail_census *census, const struct host *host, const struct rail *rail)
{
    uint64_t key = hash_mix(host->family) + leaf_of(rail)->guid;
    uint32_t at = map_get(&census->uses_by_key, key);

    if (at < census->uses.count)
        return &census->uses.items[at];
    map_put(&census->uses_by_key, key, census->uses.count);
    return LIST_PUSH(census->uses);
}

static void find_patterns(struct rail_census *census)
{
    struct host *hosts = census->hosts.items;
    struct map by_pattern = { 0 };

    for (uint32_t i = 0; i < census->hosts.count; i++) {
        uint64_t pattern = hosts[i].family;
        for (const struct rail *rail = hosts[i].rails; rail < hosts[i].rails + hosts[i].rail_count; rail++)
            pattern = hash_mix(hash_mix(pattern + rail->name) + leaf_of(rail)->guid);
        hosts[i].first_alike = MIN(map_get(&by_pattern, pattern), i);
        map_put(&by_pattern, pattern, hosts[i].first_alike);
        hosts[hosts[i].first_alike].alike++;
    }
    map_clear(&by_pattern);
    for (uint32_t i = 0; i < census->hosts.count; i++) {
        for (const struct rail *rail = hosts[i].rails; rail < hosts[i].rails + hosts[i].rail_count; rail++) {
            struct leaf_use *use = use_of(census, &hosts[i], rail);
            if (!use->hosts || hosts[hosts[i].first_alike].alike > hosts[use->usual].alike)
                use->usual = hosts[i].first_alike;
            use->hosts += !use->hosts || use->last_host != i;
            use->last_host = i;
        }
    }
}

/* Whether it spreads over several switches, and most of the family's hosts on each of them follow it. */
static bool is_rail_pattern(struct rail_census *census, const struct host *usual)
{
    bool has_several_leaves = false;

    for (const struct rail *rail = usual->rails; rail < usual->rails + usual->rail_count; rail++) {
        if (2 * usual->alike <= use_of(census, usual, rail)->hosts)
            return false;
        has_several_leaves |= leaf_of(rail) != leaf_of(usual->rails);
    }
    return has_several_leaves;
}

static const struct rail *same_rail_of(const struct host *host, const struct rail *rail)
{
    for (size_t i = 0; i < host->rail_count; i++)
        if (host->rails[i].name == rail->name)
            return &host->rails[i];
    return NULL;
}

/* The rails of a host that go to another switch than in the pattern. */
struct strays {
    const struct rail *rails[MOST_RAILS];
    const struct graph_node *usual_leaves[MOST_RAILS];
    size_t count;
};

/* False if the host is not a near miss of the pattern, and so may be built differently on purpose. */
static bool find_strays(const struct host *host, const struct host *usual, struct strays *strays)
{
    uint64_t leaf_balance = 0;

    strays->count = 0;
    for (const struct rail *rail = host->rails; rail < host->rails + host->rail_count; rail++) {
        const struct rail *model = same_rail_of(usual, rail);
        if (!model)
            return false;
        if (leaf_of(model) == leaf_of(rail))
            continue;
        leaf_balance += hash_mix(leaf_of(rail)->guid) - hash_mix(leaf_of(model)->guid);
        strays->rails[strays->count] = rail;
        strays->usual_leaves[strays->count++] = leaf_of(model);
    }
    /* A card that is missing shifts the names of the others, so with fewer rails only a true exchange counts. */
    bool is_exchange = !leaf_balance;
    return strays->count &&
           (is_exchange || (host->rail_count == usual->rail_count && 2 * strays->count < host->rail_count));
}

/* Whether the switch serves the same rail of other hosts. Traffic then stays on its rail, at the cost of two hops. */
static bool stays_on_its_rail(struct rail_census *census, const struct host *host, const struct rail *rail)
{
    const struct host *neighbour = &census->hosts.items[use_of(census, host, rail)->usual];
    const struct rail *theirs = same_rail_of(neighbour, rail);

    return theirs && leaf_of(theirs) == leaf_of(rail);
}

static void raise_miscabled(struct analysis *analysis, struct rail_census *census, const struct host *host,
                            const struct host *usual, const struct strays *strays)
{
    const struct rail *first = strays->rails[0], *second = strays->rails[strays->count - 1];
    bool is_swap =
        strays->count == 2 && leaf_of(first) == strays->usual_leaves[1] && leaf_of(second) == strays->usual_leaves[0];
    const char *name = first->port->node->name;
    bool is_harmless = true;

    for (size_t i = 0; i < strays->count; i++)
        is_harmless &= stays_on_its_rail(census, host, strays->rails[i]);
    struct finding_row *finding =
        RAISE(analysis, MISCABLED, is_harmless && !is_swap ? SEVERITY_INFO : SEVERITY_WARNING,
              port_subject(first->port), first->host, "%.*s has %s than its siblings:", host_name_length(name), name,
              strays->count == 1 ? "a rail on another switch" : "rails on other switches");
    FORMAT(finding->advice, "Unless that is by design,");
    for (size_t i = 0; i < strays->count; i++) {
        const struct rail *rail = strays->rails[i];
        words_append(finding->message, sizeof(finding->message), i ? ", " : " ", "%s goes to %s", device_of(rail),
                     peer_words(rail->port).text);
        words_append(finding->advice, sizeof(finding->advice), i ? ", " : " move ", "%s to %s", device_of(rail),
                     graph_node_label(strays->usual_leaves[i]));
        ADD_ITEM(finding->evidence, "%s%s on %s", i ? "" : words_of("%u siblings have ", usual->alike).text,
                 device_of(rail), graph_node_label(strays->usual_leaves[i]));
    }
    words_append(finding->advice, sizeof(finding->advice), "", ".");
    if (is_swap)
        FORMAT(finding->advice, "These rails are crossed. Swap the cables of %s and %s at the host.", device_of(first),
               device_of(second));
    ADD_CLAUSE(finding->evidence, "this is inferred from names, without a plan");
    ROW_SET(finding, affected, (uint32_t)strays->count);
}

static void check_host(struct analysis *analysis, struct rail_census *census, const struct host *host)
{
    uint32_t alike = census->hosts.items[host->first_alike].alike;
    struct strays strays;

    for (const struct rail *rail = host->rails; rail < host->rails + host->rail_count; rail++) {
        const struct host *usual = &census->hosts.items[use_of(census, host, rail)->usual];
        if (usual->alike >= FEWEST_SIBLINGS * alike && is_rail_pattern(census, usual) &&
            find_strays(host, usual, &strays)) {
            raise_miscabled(analysis, census, host, usual, &strays);
            return;
        }
    }
}

void rule_crossed_rails(struct analysis *analysis)
{
    struct rail_census census = { 0 };

    list_hosts(&census, &analysis->fabric);
    find_patterns(&census);
    LIST_EACH (host, census.hosts)
        check_host(analysis, &census, host);
    free(census.rails.items);
    free(census.hosts.items);
    free(census.uses.items);
    map_clear(&census.uses_by_key);
}
