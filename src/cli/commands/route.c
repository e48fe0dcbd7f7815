/* rdmatop route [FROM] TO */
#include "analysis/graph/route_endpoints.h"
#include "analysis/message_parts.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "export/plain_text.h"
#include "model/route_rows.h"

#include <stdlib.h>
#include <string.h>

enum { EXIT_BROKEN = 1, LAST_UNICAST_LID = 0xbfff };

/* How well a node matches what was typed, worst first. */
enum match { NO_MATCH, BY_PART, EXACTLY };

static enum match match_node(const struct node_row *node, const char *typed)
{
    uint64_t guid;

    if (text_to_number(typed, &guid)) {
        /* Adapters that have port GUIDs of their own count them up from the node's. */
        bool is_port = node->type == NODE_CA && guid > node->guid && guid - node->guid <= node->ports;
        return guid == node->guid ? EXACTLY : is_port ? BY_PART : NO_MATCH;
    }
    if (strcmp(node_label(node->name, node->guid, node->name_shared), typed) == 0)
        return EXACTLY;
    if (!node->name || !text_starts(node->name, typed))
        return NO_MATCH;
    /* An adapter's name is "HOST DEVICE". */
    return !node->name[strlen(typed)] || node->name[strlen(typed)] == ' ' ? BY_PART : NO_MATCH;
}

/* A LID that no node's row has is passed on as it is, since only the fabric source knows every port's LID. */
static void resolve_lid(const struct section *nodes, uint16_t lid, route_end_list *ends)
{
    struct route_end *end = LIST_PUSH(*ends);

    end->lid = lid;
    SECTION_EACH (const struct node_row, node, nodes)
        end->node = !end->node && node->lid == lid ? node : end->node;
}

/* A host's name gives all its adapters. Nodes that only share a description are refused. */
static void resolve(const struct section *nodes, const char *typed, route_end_list *ends)
{
    enum match best = NO_MATCH;
    char names[200] = "";
    bool is_ambiguous = false;
    uint64_t number;
    bool is_number = text_to_number(typed, &number);

    if (is_number && number && number <= LAST_UNICAST_LID) {
        resolve_lid(nodes, (uint16_t)number, ends);
        return;
    }
    SECTION_EACH (const struct node_row, node, nodes)
        best = MAX(best, match_node(node, typed));
    SECTION_EACH (const struct node_row, node, best ? nodes : NULL) {
        if (match_node(node, typed) != best)
            continue;
        LIST_PUSH(*ends)->node = node;
        is_ambiguous |= is_number || node->name_shared || node->type != NODE_CA;
        if (ends->count <= 3)
            ADD_ITEM(names, "'%s'", node_label(node->name, node->guid, node->name_shared));
    }
    if (!ends->count && !is_number)
        route_ends_of_host(ends, nodes, typed, NULL);
    if (!ends->count)
        cli_refuse("no node has the name or GUID '%s'; rdmatop --fabric --tables fabric_nodes lists them", typed);
    if (ends->count > MAX_ROUTES || (ends->count > 1 && is_ambiguous))
        cli_refuse("'%s' may be any of %zu nodes, such as %s", typed, ends->count, names);
}

static void choose_routes(const struct options *options, const struct snapshot *snapshot, struct focus *focus)
{
    const struct section *nodes = snapshot->sections[TABLE_FABRIC_NODES];
    route_end_list from = { 0 }, to = { 0 };

    if (options->argument_count == 1)
        route_ends_of_this_host(&from, snapshot, name_of(options->settings.fabric_device));
    else
        resolve(nodes, options->arguments[0], &from);
    /* The fabric source starts at its own port if it is given no node. */
    if (!from.count)
        (void)LIST_PUSH(from);
    resolve(nodes, options->arguments[options->argument_count - 1], &to);
    routes_pair_rails(focus, &from, &to);
    if (!focus->route_count)
        cli_fail(EXIT_USAGE, "those two nodes are not on one subnet that this host can see");
    free(from.items);
    free(to.items);
}

/* The source's reason if it has failed, else NULL. */
static const char *failure_of(const struct snapshot *snapshot, const char *name)
{
    const struct source_row *source = source_named(snapshot, name);

    if (!source || source_status_at(source, &snapshot->at) == SOURCE_OK)
        return NULL;
    return field_value(table_field(&sources_table, "reason"), source, &snapshot->at).text;
}

static void write_text(FILE *out, const struct snapshot *snapshot, const void *context)
{
    plain_text_write(out, snapshot, &(struct selection){ .tables = TABLE(HOPS) });
    fputs("\n" ROUTE_CAVEAT "\n", out);
}

static int run(struct options *options)
{
    static struct snapshot snapshot;
    struct demand demand = { .live = TABLE(DEVICES) | TABLE(FABRIC_NODES) };
    struct answer_output destination;

    options->fabric = true;
    answer_open(&destination, options, EXIT_USAGE);
    struct sample_stream *stream = live_host_stream(options_open_live(options));
    stream->next(stream, &demand, false, &snapshot);
    const char *failure = failure_of(&snapshot, "fabric");
    if (failure)
        cli_fail(EXIT_USAGE, "cannot read the fabric: %s", failure);
    choose_routes(options, &snapshot, &demand.focus);

    demand.live = TABLE(HOPS);
    stream->next(stream, &demand, false, &snapshot);
    failure = failure_of(&snapshot, "fabric");
    failure = failure ? failure : failure_of(&snapshot, "route");
    const struct source_row *route = source_named(&snapshot, "route");
    if (failure && (!section_count(snapshot.sections[TABLE_HOPS]) || (route && route->status == SOURCE_DENIED)))
        cli_fail(EXIT_USAGE, "%s", failure);
    answer_write(&destination, &snapshot, TABLE(SOURCES) | TABLE(HOPS), write_text, NULL);
    if (failure)
        cli_fail(EXIT_BROKEN, "%s", failure);
    return 0;
}

const struct command route_command = {
    .name = "route",
    .arguments = "[FROM] TO",
    .summary = "Show load and wait on each hop between two nodes",
    .examples = EXAMPLE("route gpu-104                            # from here, on each rail")
        EXAMPLE("route 'gpu-017 mlx5_1' 'gpu-104 mlx5_1'  # on one rail")
            EXAMPLE("route 17 232                             # by LID, or GUID"),
    .exit_statuses = "0 every route is whole, 1 one is broken, 2 it could not be read",
    .fewest_arguments = 1,
    .most_arguments = 2,
    .ignores_processes = true,
    .usage_exit = EXIT_USAGE,
    .groups = { &collection_options, &answer_options, &general_options },
    .run = run,
};
