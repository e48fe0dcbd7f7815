/* rdmatop route FROM TO */
#include "analysis/message_parts.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "export/plain_text.h"
#include "model/route_rows.h"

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

/* Sets either `guid` or `lid`. A LID is passed on as it is, since only the fabric source knows every port's LID. */
static void resolve(const struct section *nodes, const char *typed, uint64_t *guid, uint16_t *lid)
{
    enum match best = NO_MATCH;
    char names[200] = "";
    unsigned count = 0;
    uint64_t number;

    if (text_to_number(typed, &number) && number && number <= LAST_UNICAST_LID) {
        *lid = (uint16_t)number;
        return;
    }
    SECTION_EACH (const struct node_row, node, nodes)
        best = MAX(best, match_node(node, typed));
    SECTION_EACH (const struct node_row, node, best ? nodes : NULL) {
        if (match_node(node, typed) != best)
            continue;
        *guid = node->guid;
        if (++count <= 3)
            ADD_ITEM(names, "'%s'", node_label(node->name, node->guid, node->name_shared));
    }
    if (!count)
        cli_refuse("no node has the name or GUID '%s'; rdmatop --fabric --tables fabric_nodes lists them", typed);
    if (count > 1)
        cli_refuse("'%s' may be any of %u nodes, such as %s", typed, count, names);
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
    struct demand demand = { .live = TABLE(FABRIC_NODES) };
    struct focus *focus = &demand.focus;
    struct answer_output destination;

    options->fabric = true;
    answer_open(&destination, options, EXIT_USAGE);
    struct sample_stream *stream = live_host_stream(options_open_live(options));
    stream->next(stream, &demand, false, &snapshot);
    const struct section *nodes = snapshot.sections[TABLE_FABRIC_NODES];
    const char *failure = failure_of(&snapshot, "fabric");
    if (failure)
        cli_fail(EXIT_USAGE, "cannot read the fabric: %s", failure);
    resolve(nodes, options->arguments[0], &focus->route_from, &focus->route_from_lid);
    resolve(nodes, options->arguments[1], &focus->route_to, &focus->route_to_lid);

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
    .arguments = "FROM TO",
    .summary = "Show load and wait on each hop between two nodes",
    .examples = EXAMPLE("route 'gpu-017 mlx5_1' 'gpu-104 mlx5_1'  # by name")
        EXAMPLE("route 17 232                             # by LID, or GUID"),
    .exit_statuses = "0 the route is whole, 1 it is broken, 2 it could not be read",
    .fewest_arguments = 2,
    .most_arguments = 2,
    .ignores_processes = true,
    .usage_exit = EXIT_USAGE,
    .groups = { &collection_options, &answer_options, &general_options },
    .run = run,
};
