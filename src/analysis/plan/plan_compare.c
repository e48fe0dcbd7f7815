/* Compares a cabling plan with the cables that are there, and says which plug to move where. */
#include "analysis/graph/node_names.h"
#include "analysis/plan/cabling_plan.h"

#include <stdlib.h>
#include <string.h>

/* In a map from names to nodes: several nodes have this name. */
#define SEVERAL (MAP_MISSING - 1)

struct node_facts {
    struct node_aliases aliases;
    bool has_planned_guid, is_in_plan;
};

/* A planned end, with what it stands for in the fabric. */
struct found_end {
    const struct planned_end *planned;
    uint64_t name_key;             /* 0 if it has no name */
    const struct graph_node *node; /* NULL if no node has its GUID or name, or several have */
    bool is_ambiguous;
};

struct found_cable {
    struct found_end ends[2];
    size_t line;
    bool is_settled; /* it is in place, is a repeat, is another host's, or has its finding */
};

struct comparison {
    const struct cabling_plan *plan;
    const struct snapshot *snapshot;
    bool whole_fabric;
    struct graph graph;
    struct node_facts *nodes;
    bool *is_explained; /* for each port: its cable is as planned, or has its finding */
    struct map by_full_name, by_partial_name;
    struct found_cable *cables;
    struct map cables_by_end;
    struct map absent_nodes; /* to the position of the finding that counts their cables */
    bool sa_hides_nodes, plans_uplinks, plans_hosts;
    unsigned compared, unseen;
    finding_list *findings;
};

static struct node_facts *facts_of(const struct comparison *comparison, const struct graph_node *node)
{
    return &comparison->nodes[node - comparison->graph.nodes];
}

/* This host's cables, as the fabric's table would list them. */
static struct section *own_cables(const struct snapshot *snapshot)
{
    struct section *rows = section_create(TABLE_FABRIC_PORTS, 0);

    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS]) {
        const struct device_row *device = device_find(snapshot->sections[TABLE_DEVICES], port->device);
        if (!device || !device->guid || !port_is_counted(snapshot, port))
            continue;
        *(struct fabric_port_row *)section_add(rows) = (struct fabric_port_row){ .node = device->name,
                                                                                 .guid = device->guid,
                                                                                 .port = port->port,
                                                                                 .type = NODE_CA,
                                                                                 .peer_guid = port->peer_guid,
                                                                                 .peer_port = port->peer_port,
                                                                                 .link = port->link };
        if (port->peer_guid)
            *(struct fabric_port_row *)section_add(rows) = (struct fabric_port_row){ .node = port->peer_node,
                                                                                     .guid = port->peer_guid,
                                                                                     .port = port->peer_port,
                                                                                     .type = NODE_SWITCH,
                                                                                     .peer_guid = device->guid,
                                                                                     .peer_port = (uint8_t)port->port,
                                                                                     .link = port->link };
    }
    return rows;
}

static void index_names(struct map *map, const uint64_t *keys, size_t count, size_t node)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t known = map_get(map, keys[i]);
        if (keys[i])
            map_put(map, keys[i], known == MAP_MISSING || known == node ? node : SEVERAL);
    }
}

static struct node_aliases aliases_of(const struct comparison *comparison, const struct graph_node *node)
{
    const struct snapshot *snapshot = comparison->snapshot;
    const struct name_map *map = comparison->plan->node_names;
    const char *mapped = map ? name_map_find(map, node->guid) : NULL;

    if (!node->device || comparison->whole_fabric)
        return node_aliases(node->name, node->guid, mapped);
    const char *description = device_find(snapshot->sections[TABLE_DEVICES], node->device)->description;
    struct node_aliases aliases =
        node_aliases(words_of("%s %s", snapshot->host ? snapshot->host : "", node->device).text, node->guid, mapped);
    aliases.full[3] = description ? spelling_key(description) : 0;
    return aliases;
}

static void index_nodes(struct comparison *comparison)
{
    struct graph *graph = &comparison->graph;

    SECTION_EACH (const struct device_row, device, comparison->snapshot->sections[TABLE_DEVICES]) {
        struct graph_node *node = graph_find_node(graph, device->guid);
        if (node)
            node->device = device->name;
    }
    for (size_t i = 0; i < graph->node_count; i++) {
        struct node_aliases *aliases = &comparison->nodes[i].aliases;
        *aliases = aliases_of(comparison, &graph->nodes[i]);
        index_names(&comparison->by_full_name, aliases->full, ARRAY_LEN(aliases->full), i);
        index_names(&comparison->by_partial_name, aliases->partial, ARRAY_LEN(aliases->partial), i);
    }
    for (EACH_PORT(port, graph))
        comparison->sa_hides_nodes |= comparison->whole_fabric && !port->peer && port->link->state != PORT_DOWN;
}

/* A plan may give the GUID of an adapter's port, which older adapters count up from the node's. */
static const struct graph_node *node_with_guid(const struct graph *graph, const struct planned_end *end)
{
    const struct graph_node *node = graph_find_node(graph, end->guid);
    const struct graph_node *owner = graph_find_node(graph, end->guid - end->port);

    return node ? node : owner && !node_is_switch(owner) ? owner : NULL;
}

/* A GUID that is gone means a replaced card or switch, so its name is tried, unless the plan gives that to several. */
static void find_by_name(const struct comparison *comparison, const struct map *planned_names, struct found_end *end)
{
    uint32_t at = map_get(&comparison->by_full_name, end->name_key);

    at = at == MAP_MISSING ? map_get(&comparison->by_partial_name, end->name_key) : at;
    if (at == MAP_MISSING || (end->planned->guid && map_get(planned_names, end->name_key) == SEVERAL))
        return;
    end->is_ambiguous = at == SEVERAL && !end->planned->guid;
    if (at != SEVERAL && !(end->planned->guid && comparison->nodes[at].has_planned_guid))
        end->node = &comparison->graph.nodes[at];
}

static void find_ends(struct comparison *comparison)
{
    const struct cabling_plan *plan = comparison->plan;
    struct map planned_names = { 0 };

    for (size_t i = 0; i < 2 * plan->cables.count; i++) {
        const struct planned_end *planned = &plan->cables.items[i / 2].ends[i % 2];
        struct found_end *end = &comparison->cables[i / 2].ends[i % 2];
        comparison->cables[i / 2].line = plan->cables.items[i / 2].line;
        *end = (struct found_end){ .planned = planned,
                                   .name_key = planned->name ? spelling_key(planned->name) : 0,
                                   .node = planned->guid ? node_with_guid(&comparison->graph, planned) : NULL };
        if (end->node)
            facts_of(comparison, end->node)->has_planned_guid = true;
        if (planned->guid)
            index_names(&planned_names, &end->name_key, 1, hash_mix(planned->guid) % SEVERAL);
    }
    for (size_t i = 0; i < 2 * plan->cables.count; i++) {
        struct found_end *end = &comparison->cables[i / 2].ends[i % 2];
        if (!end->node && end->name_key)
            find_by_name(comparison, &planned_names, end);
        if (end->node)
            facts_of(comparison, end->node)->is_in_plan = true;
    }
    map_clear(&planned_names);
}

static const struct graph_port *port_of(const struct comparison *comparison, const struct found_end *end)
{
    return end->node ? graph_find_port(&comparison->graph, end->node->guid, end->planned->port) : NULL;
}

/* Whether a planned end may mean this port. A name that several nodes share may mean any of them. */
static bool end_fits(const struct comparison *comparison, const struct found_end *end, const struct graph_port *port)
{
    const struct node_facts *facts = facts_of(comparison, port->node);

    if (end->planned->port != port->port || end->node)
        return end->planned->port == port->port && end->node == port->node;
    return end->name_key && aliases_have(&facts->aliases, end->name_key) &&
           !(end->planned->guid && facts->has_planned_guid);
}

static struct words end_words(const struct found_end *end)
{
    const struct planned_end *planned = end->planned;
    return words_of("%s/%u", end->node ? graph_node_label(end->node) : node_label(planned->name, planned->guid, false),
                    planned->port);
}

static uint64_t node_key(const struct found_end *end)
{
    return end->node ? end->node->guid : end->planned->guid ? end->planned->guid : end->name_key;
}

static uint64_t end_key(const struct found_end *end)
{
    return port_key(node_key(end), end->planned->port);
}

/* Whether two rows may mean the same end. One may give the name of a node that is not there, and the other its GUID. */
static bool may_be_same_end(const struct found_end *a, const struct found_end *b)
{
    if (a->planned->port != b->planned->port || node_key(a) == node_key(b))
        return a->planned->port == b->planned->port;
    return a->is_ambiguous || b->is_ambiguous || (!a->node && !b->node && !a->planned->guid != !b->planned->guid);
}

/* Settles the rows that repeat a cable. Fails if a port has two different peers, or is its own peer. */
static bool index_cables(struct comparison *comparison, char error[ERROR_SIZE])
{
    for (size_t i = 0; i < 2 * comparison->plan->cables.count; i++) {
        struct found_cable *cable = &comparison->cables[i / 2];
        const struct found_end *end = &cable->ends[i % 2], *far = &cable->ends[1 - i % 2];
        uint32_t earlier = map_get(&comparison->cables_by_end, end_key(end));
        if (end->node && end_key(end) == end_key(far))
            return plan_fail(comparison->plan, cable->line, error, "%s leads to itself", end_words(end).text);
        if (earlier == MAP_MISSING) {
            map_put(&comparison->cables_by_end, end_key(end), i);
            continue;
        }
        const struct found_cable *first = &comparison->cables[earlier / 2];
        const struct found_end *first_far = &first->ends[1 - earlier % 2];
        if (first != cable && may_be_same_end(far, first_far))
            cable->is_settled |= end->node || end_key(far) == end_key(first_far);
        /* A host's name stands for all its adapters, which need not all be in view. */
        else if (end->node &&
                 (end->planned->guid || node_is_switch(end->node) ||
                  aliases_have_full(&facts_of(comparison, end->node)->aliases, end->name_key)) &&
                 (comparison->whole_fabric || end->planned->guid || !node_is_switch(end->node) || far->node))
            return plan_fail(comparison->plan, cable->line, error, "%s leads to %s here, but to %s on line %zu",
                             end_words(end).text, end_words(far).text, end_words(first_far).text, first->line);
    }
    return true;
}

static bool is_own_end(const struct comparison *comparison, const struct found_end *end)
{
    const char *name = end->planned->name, *host = comparison->snapshot->host;

    if (end->node || !name || !host)
        return end->node && end->node->device;
    /* The plan may name a card of this host that is gone. One that --device leaves out is not missed. */
    size_t length = strcspn(host, ".");
    if (strncasecmp(name, host, length) != 0 || !strchr(" ./:", name[length]))
        return false;
    SECTION_EACH (const struct pci_function_row, function, comparison->snapshot->sections[TABLE_PCI_FUNCTIONS])
        if (function->status == FUNCTION_EXCLUDED)
            return false;
    return true;
}

static void explain(struct comparison *comparison, const struct graph_port *port)
{
    comparison->is_explained[port - comparison->graph.ports] = true;
    comparison->is_explained[port->peer - comparison->graph.ports] = true;
    facts_of(comparison, port->node)->is_in_plan = facts_of(comparison, port->peer->node)->is_in_plan = true;
}

static bool is_unexplained(const struct comparison *comparison, const struct graph_port *port)
{
    return port_is_cabled(port) && !comparison->is_explained[port - comparison->graph.ports];
}

/* The unexplained cable at a planned end, or NULL. With `far`, it must also lead there. */
static const struct graph_port *cable_at(const struct comparison *comparison, const struct found_end *end,
                                         const struct found_end *far)
{
    const struct graph_port *port = port_of(comparison, end);

    if (!end->is_ambiguous)
        return is_unexplained(comparison, port) && (!far || end_fits(comparison, far, port->peer)) ? port : NULL;
    for (EACH_PORT(each, &comparison->graph))
        if (is_unexplained(comparison, each) && end_fits(comparison, end, each) &&
            (!far || end_fits(comparison, far, each->peer)))
            return each;
    return NULL;
}

static void settle_if_in_place(struct comparison *comparison, struct found_cable *cable)
{
    size_t near = cable->ends[0].node ? 0 : 1;
    const struct graph_port *port = cable_at(comparison, &cable->ends[near], &cable->ends[1 - near]);
    bool is_checked =
        comparison->whole_fabric || is_own_end(comparison, &cable->ends[0]) || is_own_end(comparison, &cable->ends[1]);

    if (port)
        explain(comparison, port);
    comparison->compared +=
        is_checked && (port || cable->ends[near].node || cable->ends[0].is_ambiguous || cable->ends[1].is_ambiguous);
    cable->is_settled = port || !is_checked;
}

static struct subject subject_of(const struct comparison *comparison, const struct graph_port *port)
{
    struct subject subject = port_subject(port);

    /* In this host's own graph a device stands in for its node. */
    if (!comparison->whole_fabric && subject.device) {
        subject.node = NULL;
        subject.guid = 0;
    }
    return subject;
}

static struct finding_row *raise_miscabled(struct comparison *comparison, struct subject subject, uint64_t key)
{
    struct finding_row *finding =
        finding_add(comparison->findings, FINDING_MISCABLED, SEVERITY_WARNING, subject, key, "%s", "");

    finding->own_fault = !comparison->whole_fabric || subject.device;
    return finding;
}

static void cite_plan(const struct comparison *comparison, struct finding_row *finding, const struct found_cable *cable)
{
    ADD_CLAUSE(finding->evidence, "line %zu of the plan has %s to %s", cable->line, end_words(&cable->ends[0]).text,
               end_words(&cable->ends[1]).text);
}

/* The unsettled planned cable that has this port as one end; `far` gets its other end. */
static struct found_cable *plan_for(const struct comparison *comparison, const struct graph_port *port,
                                    const struct found_end **far)
{
    uint32_t at = map_get(&comparison->cables_by_end, port_key(port->node->guid, port->port));

    if (at == MAP_MISSING || comparison->cables[at / 2].is_settled)
        return NULL;
    *far = &comparison->cables[at / 2].ends[1 - at % 2];
    return &comparison->cables[at / 2];
}

/* `port` is a planned end of `cable`, and should lead to `wanted`. A swap is when another cable has taken that. */
static bool report_swap(struct comparison *comparison, const struct found_cable *cable, const struct graph_port *port,
                        const struct found_end *wanted)
{
    const struct graph_port *taken = port_of(comparison, wanted);
    const struct found_end *other_end;
    struct found_cable *other = is_unexplained(comparison, taken) ? plan_for(comparison, port->peer, &other_end) : NULL;

    if (!other || other == cable || !end_fits(comparison, other_end, taken->peer))
        return false;
    /* Either pair of plugs can be swapped. Those on one node are the nearest to each other. */
    const struct graph_port *mate = taken->peer;
    bool is_near = port->node == mate->node || (port->node->device && mate->node->device) ||
                   (node_names_its_host(port->node) && node_names_its_host(mate->node) &&
                    host_key(port->node->name) == host_key(mate->node->name));
    struct finding_row *finding = raise_miscabled(comparison, subject_of(comparison, port), cable_key(port));
    FORMAT(finding->message, "Two cables are swapped: %s goes to %s, and %s goes to %s", port_words(port).text,
           port_words(port->peer).text, port_words(mate).text, port_words(taken).text);
    FORMAT(finding->advice, "Swap the plugs in %s and %s.", port_words(is_near ? port : port->peer).text,
           port_words(is_near ? mate : taken).text);
    cite_plan(comparison, finding, cable);
    cite_plan(comparison, finding, other);
    ROW_SET(finding, affected, 2);
    explain(comparison, port);
    explain(comparison, taken);
    other->is_settled = true;
    return true;
}

static void report_move(struct comparison *comparison, const struct found_cable *cable, const struct graph_port *port,
                        const struct found_end *wanted)
{
    struct finding_row *finding = raise_miscabled(comparison, subject_of(comparison, port), cable_key(port));

    FORMAT(finding->message, "%s goes to %s, but should go to %s", port_words(port).text, port_words(port->peer).text,
           end_words(wanted).text);
    cite_plan(comparison, finding, cable);
    if (wanted->node || wanted->is_ambiguous || !comparison->whole_fabric) {
        FORMAT(finding->advice, "Move the plug from %s to %s.", port_words(port->peer).text, end_words(wanted).text);
    } else {
        ADD_CLAUSE(finding->evidence, "no node in the fabric has that name or GUID");
        FORMAT(finding->advice, "If the node was renamed or replaced, correct the plan. Otherwise move the plug.");
    }
    explain(comparison, port);
}

static bool is_on_adapter(const struct comparison *comparison, const struct found_end *end)
{
    if (!comparison->whole_fabric)
        return is_own_end(comparison, end);
    return end->is_ambiguous || (end->node && !node_is_switch(end->node));
}

/* Reports a planned cable of which one end is plugged in, but leads elsewhere. An adapter's end is taken to be right.
 */
static bool report_if_misplugged(struct comparison *comparison, const struct found_cable *cable, bool swaps_only)
{
    size_t first = is_on_adapter(comparison, &cable->ends[1]) ? 1 : 0;

    for (size_t i = 0; i < (comparison->whole_fabric ? 2 : 1); i++) {
        const struct found_end *end = &cable->ends[first ^ i], *wanted = &cable->ends[first ^ i ^ 1], *elsewhere;
        const struct graph_port *port = cable_at(comparison, end, NULL);
        if (port && report_swap(comparison, cable, port, wanted))
            return true;
        /* An adapter that has strayed into this port is reported with its own row of the plan. */
        if (!port || swaps_only || (!node_is_switch(port->peer->node) && plan_for(comparison, port->peer, &elsewhere)))
            continue;
        report_move(comparison, cable, port, wanted);
        return true;
    }
    return false;
}

/* Whether the cable may be there after all: a port is up with no known peer, or the SA may hide both ends. */
static bool is_out_of_view(const struct comparison *comparison, const struct found_cable *cable)
{
    bool has_switch = false;

    for (const struct found_end *end = cable->ends; end < cable->ends + 2; end++) {
        const struct graph_port *port = port_of(comparison, end);
        if (port && !port->peer && port->link->state != PORT_DOWN)
            return true;
        has_switch |= end->node && node_is_switch(end->node);
    }
    for (EACH_PORT(port, &comparison->graph)) {
        if (comparison->whole_fabric)
            break;
        if (!port->peer && port->link->state != PORT_DOWN &&
            (end_fits(comparison, &cable->ends[0], port) || end_fits(comparison, &cable->ends[1], port)))
            return true;
    }
    return comparison->sa_hides_nodes && !has_switch;
}

/* All the cables of a node that is not in the fabric make one finding. */
static bool add_to_absent_node(struct comparison *comparison, const struct found_end *end)
{
    uint32_t at = map_get(&comparison->absent_nodes, node_key(end));

    if (at == MAP_MISSING)
        return false;
    struct finding_row *finding = &comparison->findings->items[at];
    const char *name = node_label(end->planned->name, end->planned->guid, false);
    ROW_SET(finding, affected, MAX(finding->affected, 1) + 1);
    FORMAT(finding->message, "%s is not in the fabric, so %u planned cables are missing", name, finding->affected);
    FORMAT(finding->advice, "Check that it has power, and that the plan spells its name as the fabric does.");
    return true;
}

static void report_missing(struct comparison *comparison, const struct found_cable *cable)
{
    size_t first = comparison->whole_fabric ? !cable->ends[0].node : is_own_end(comparison, &cable->ends[1]);
    const struct found_end *near = &cable->ends[first], *far = &cable->ends[1 - first];
    bool is_absent = comparison->whole_fabric && !far->node && !far->is_ambiguous;
    struct subject subject = { .node = near->planned->name, .guid = near->planned->guid };

    if (is_absent && (add_to_absent_node(comparison, far) || (!near->node && add_to_absent_node(comparison, near))))
        return;
    if (near->node)
        subject =
            comparison->whole_fabric ? node_subject(near->node) : (struct subject){ .device = near->node->device };
    subject.port = near->planned->port;
    subject.peer_node = far->node ? far->node->name : far->planned->name;
    subject.peer_port = far->planned->port;
    if (is_absent)
        map_put(&comparison->absent_nodes, node_key(far), comparison->findings->count);
    struct finding_row *finding = raise_miscabled(comparison, subject, end_key(near) + end_key(far));
    FORMAT(finding->message, "The cable from %s to %s is missing, or has no link", end_words(near).text,
           end_words(far).text);
    cite_plan(comparison, finding, cable);
    FORMAT(finding->advice, "Plug it in or reseat it, and check that both ends have power.");
}

static bool joins_switches(const struct graph_node *a, const struct graph_node *b)
{
    return a && b && node_is_switch(a) && node_is_switch(b);
}

/* A plan may leave out whole nodes, such as a storage fabric's, or list only the hosts' cables, or only the uplinks. */
static bool is_outside_plan(const struct comparison *comparison, const struct graph_port *port)
{
    return !(joins_switches(port->node, port->peer->node) ? comparison->plans_uplinks : comparison->plans_hosts) ||
           (!facts_of(comparison, port->node)->is_in_plan && !facts_of(comparison, port->peer->node)->is_in_plan);
}

static void report_extra_cables(struct comparison *comparison)
{
    const struct graph_port *outside = NULL;
    unsigned outside_count = 0;

    for (EACH_PORT(port, &comparison->graph)) {
        if (!is_unexplained(comparison, port) || port->node->is_aggregation_node ||
            port->peer->node->is_aggregation_node ||
            (comparison->whole_fabric ? !is_primary_end(port) : !port->node->device))
            continue;
        if (is_outside_plan(comparison, port)) {
            outside = outside_count++ ? outside : port;
            continue;
        }
        struct finding_row *finding = raise_miscabled(comparison, subject_of(comparison, port), cable_key(port));
        FORMAT(finding->message, "The cable from %s to %s is not in the plan", port_words(port).text,
               port_words(port->peer).text);
        FORMAT(finding->evidence, "the plan has other cables of %s",
               graph_node_label(facts_of(comparison, port->node)->is_in_plan ? port->node : port->peer->node));
        FORMAT(finding->advice, "Remove this extra cable, or add it to the plan.");
    }
    if (!outside)
        return;
    struct finding_row *finding = raise_miscabled(comparison, subject_of(comparison, outside), 0);
    finding->severity = SEVERITY_INFO;
    FORMAT(finding->message, "The plan does not cover %s", words_count(outside_count, "cable").text);
    FORMAT(finding->evidence, "one is %s to %s", port_words(outside).text, port_words(outside->peer).text);
    FORMAT(finding->advice, "To have such cables checked, add them to the plan.");
    ROW_SET(finding, affected, outside_count);
}

static void compare_cables(struct comparison *comparison, char note[ERROR_SIZE])
{
    struct found_cable *cables = comparison->cables, *stop = cables + comparison->plan->cables.count;

    for (struct found_cable *cable = cables; cable < stop; cable++) {
        bool is_uplink = joins_switches(cable->ends[0].node, cable->ends[1].node);
        comparison->plans_uplinks |= is_uplink;
        comparison->plans_hosts |= !is_uplink;
        if (!cable->is_settled)
            settle_if_in_place(comparison, cable);
    }
    if (!comparison->compared) {
        format_into(note, ERROR_SIZE, "the plan names %s, so nothing was compared",
                    comparison->whole_fabric ? "no node of this fabric" : "no adapter of this host");
        return;
    }
    for (int swaps_only = 1; swaps_only >= 0; swaps_only--)
        for (struct found_cable *cable = cables; cable < stop; cable++)
            cable->is_settled = cable->is_settled || report_if_misplugged(comparison, cable, swaps_only);
    for (const struct found_cable *cable = cables; cable < stop; cable++) {
        if (!cable->is_settled && is_out_of_view(comparison, cable))
            comparison->unseen++;
        else if (!cable->is_settled)
            report_missing(comparison, cable);
    }
    report_extra_cables(comparison);
    if (comparison->unseen)
        format_into(note, ERROR_SIZE, "%s of the plan cannot be checked, since the far end cannot be read",
                    words_count(comparison->unseen, "cable").text);
}

bool plan_compare(const struct cabling_plan *plan, const struct snapshot *snapshot, bool whole_fabric,
                  finding_list *findings, char note[ERROR_SIZE])
{
    struct comparison comparison = {
        .plan = plan, .snapshot = snapshot, .whole_fabric = whole_fabric, .findings = findings
    };

    /* The verdict says why the fabric could not be read. */
    if (whole_fabric && (!section_count(snapshot->sections[TABLE_FABRIC_PORTS]) || fabric_is_partial(snapshot)))
        return true;
    const struct section *rows =
        whole_fabric ? section_hold(snapshot->sections[TABLE_FABRIC_PORTS]) : own_cables(snapshot);
    graph_of_rows(&comparison.graph, rows);
    comparison.nodes = allocate(comparison.graph.node_count, sizeof(*comparison.nodes));
    comparison.is_explained = allocate(comparison.graph.port_count, sizeof(*comparison.is_explained));
    comparison.cables = allocate(plan->cables.count, sizeof(*comparison.cables));
    index_nodes(&comparison);
    find_ends(&comparison);
    bool is_consistent = index_cables(&comparison, note);
    if (is_consistent)
        compare_cables(&comparison, note);

    free(comparison.nodes);
    free(comparison.is_explained);
    free(comparison.cables);
    map_clear(&comparison.by_full_name);
    map_clear(&comparison.by_partial_name);
    map_clear(&comparison.cables_by_end);
    map_clear(&comparison.absent_nodes);
    graph_free(&comparison.graph);
    section_release(rows);
    return is_consistent;
}
