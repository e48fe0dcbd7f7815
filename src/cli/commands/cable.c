/* rdmatop cable [NODE/]PORT */
#include "analysis/cables/cable_ticket.h"
#include "analysis/graph/node_names.h"
#include "analysis/history/active_findings.h"
#include "cli/commands/commands.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define LOCAL_TABLES (TABLE(DEVICES) | TABLE(PORTS) | OWN_CABLE_TABLES)
#define FABRIC_TABLES (TABLE(FABRIC_PHY) | TABLE(FABRIC_PHY_LANES) | TABLE(FABRIC_FEC_HISTOGRAM))

/* What was typed. The name is empty for a bare port number, and the port is 0 for a bare name. */
struct target {
    const char *typed;
    char name[256];
    uint32_t port;
};

/* A bond's port has a cable for each member. */
typedef LIST(struct cable_readings) cable_list;

/* A switch's name may itself hold a slash, as "MF0;leaf:MQM9700/U1" does. */
static struct target target_of(const char *typed)
{
    struct target target = { .typed = typed };
    const char *slash = strrchr(typed, '/'), *digits = slash ? slash + 1 : typed;
    bool has_port = *digits && !digits[strspn(digits, "0123456789")] && (slash || strlen(digits) <= 3);
    unsigned long port = has_port ? strtoul(digits, NULL, 10) : 0;

    if (!*typed || (has_port && (!port || port >= UINT8_MAX)))
        cli_refuse("'%s' is not a port; give one such as mlx5_0, mlx5_0/1 or leaf-01/17", typed);
    FORMAT(target.name, "%.*s", (int)(!has_port ? strlen(typed) : slash ? (size_t)(slash - typed) : 0), typed);
    target.port = (uint32_t)port;
    return target;
}

static bool names_local_port(const struct target *target, const struct snapshot *snapshot, const struct port_row *port)
{
    struct words with_host = words_of("%s %s", snapshot->host ? snapshot->host : "", port->device);

    if (target->port && target->port != port->port)
        return false;
    return !*target->name ? port_is_counted(snapshot, port)
                          : strcmp(target->name, port->device) == 0 ||
                                spelling_key(target->name) == spelling_key(with_host.text) ||
                                (port->netdev && strcmp(target->name, port->netdev) == 0);
}

/* NULL if it names none of this host's ports. */
static const struct port_row *find_local_port(const struct target *target, const struct snapshot *snapshot)
{
    const struct port_row *found = NULL;

    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS]) {
        if (!names_local_port(target, snapshot, port))
            continue;
        if (found)
            cli_refuse("'%s' may be several ports of this host, such as %s/%u or %s/%u; name one of them",
                       target->typed, found->device, found->port, port->device, port->port);
        found = port;
    }
    if (!found && (!*target->name || device_find(snapshot->sections[TABLE_DEVICES], name_of(target->name))))
        cli_refuse("%s has no port %u", *target->name ? target->name : "this host", target->port);
    return found;
}

/* 2 if the name is the node's own, 1 if it is a part of that, such as its host's name, and else 0. */
static int match_node(const struct target *target, const struct node_row *node)
{
    struct node_aliases aliases = node_aliases(node->name, node->guid, NULL);
    uint64_t guid = guid_as_typed(target->name), key = spelling_key(target->name), lid;

    if (guid || aliases_have_full(&aliases, key))
        return !guid || guid == node->guid ? 2 : 0;
    return aliases_have(&aliases, key) || (text_to_number(target->name, &lid) && lid && lid == node->lid);
}

static const struct node_row *find_node(const struct target *target, const struct section *nodes)
{
    const struct node_row *found = NULL, *rival = NULL;
    int best = 0;

    SECTION_EACH (const struct node_row, node, nodes) {
        int match = match_node(target, node);
        rival = match > best ? NULL : match && match == best ? node : rival;
        found = match > best ? node : found;
        best = MAX(best, match);
    }
    if (!found && fnmatch("*/[0-9]*/[0-9]*", target->typed, 0) == 0)
        cli_refuse("'%s' looks like a cage on the front panel; give the port's number, as in leaf-01/17",
                   target->typed);
    if (!found)
        cli_refuse(
            "no device of this host and no node is named '%s'; rdmatop --fabric --tables fabric_nodes lists the nodes",
            target->name);
    if (rival)
        cli_refuse("'%s' may be several nodes, such as '%s' or '%s'", target->name,
                   node_label(found->name, found->guid, found->name_shared),
                   node_label(rival->name, rival->guid, rival->name_shared));
    if (!target->port && found->ports > 1)
        cli_refuse("%s has %u ports; name one, as in '%s/1'", target->name, found->ports, target->name);
    if (target->port > found->ports)
        cli_refuse("%s has no port %u", target->name, target->port);
    return found;
}

/* The answer in JSON is about this cable alone. */
static void keep_rows_of(struct snapshot *snapshot, enum table_id table, const struct cable_readings *cable)
{
    const struct field *device = table_field(tables[table], table == TABLE_DEVICES ? "name" : "device"),
                       *guid = table_field(tables[table], "guid"), *port = table_field(tables[table], "port");
    const struct section *all = snapshot->sections[table];
    struct section *kept = section_create(table, 0);

    for (size_t i = 0; i < section_count(all); i++) {
        const void *row = section_row(all, i);
        bool is_kept = false;
        for (const struct end_readings *end = cable->ends; end < cable->ends + 2; end++)
            is_kept |= (!port || field_value(port, row, &snapshot->at).whole == end->port) &&
                       ((device && end->device && table != TABLE_PEER_PHY &&
                         field_value(device, row, &snapshot->at).text == end->device) ||
                        (guid && end->guid && field_value(guid, row, &snapshot->at).whole == end->guid));
        if (is_kept)
            section_add_copy(kept, row);
    }
    section_replace(&snapshot->sections[table], kept);
}

static cable_list read_local_cable(struct sample_stream *stream, struct snapshot *snapshot,
                                   const struct port_row *found)
{
    struct demand demand = { .live = LOCAL_TABLES,
                             .only_focus = true,
                             .focus = { .device = found->device, .port = found->port } };
    cable_list cables = { 0 };

    stream->next(stream, &demand, false, snapshot);
    const struct port_row *port = port_find(snapshot->sections[TABLE_PORTS], demand.focus.device, demand.focus.port);
    if (!port)
        cli_fail(EXIT_USAGE, "%s has gone", demand.focus.device);
    struct cable_readings first = cable_at_local_port(snapshot, port, NULL);
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (LOCAL_TABLES & TABLE_BIT(table))
            keep_rows_of(snapshot, table, &first);
    port = port_find(snapshot->sections[TABLE_PORTS], demand.focus.device, demand.focus.port);
    SECTION_EACH (const struct phy_row, row, snapshot->sections[TABLE_PHY])
        *LIST_PUSH(cables) = cable_at_local_port(snapshot, port, row->netdev);
    if (!cables.count)
        *LIST_PUSH(cables) = cable_at_local_port(snapshot, port, NULL);
    return cables;
}

static cable_list read_fabric_cable(struct sample_stream *stream, struct snapshot *snapshot,
                                    const struct target *target)
{
    struct demand demand = { .live = TABLE(FABRIC_NODES) };
    cable_list cables = { 0 };

    stream->next(stream, &demand, false, snapshot);
    const struct source_row *source = source_named(snapshot, "fabric");
    if (source && source->status != SOURCE_OK && !section_count(snapshot->sections[TABLE_FABRIC_NODES]))
        cli_fail(EXIT_USAGE, "'%s' is no device of this host, and the fabric cannot be read: %s", target->name,
                 source->reason);
    struct node_row node = *find_node(target, snapshot->sections[TABLE_FABRIC_NODES]);
    uint32_t port = MAX(target->port, 1);

    demand =
        (struct demand){ .live = FABRIC_TABLES, .only_focus = true, .focus = { .node_guid = node.guid, .port = port } };
    stream->next(stream, &demand, false, snapshot);
    /* Where the registers say nothing, only a sweep tells where the cable leads. */
    if (!phy_of_fabric_port(snapshot, node.guid, port)) {
        demand.live |= TABLE(FABRIC_PORTS);
        stream->next(stream, &demand, false, snapshot);
    }
    struct cable_readings cable = cable_at_fabric_port(snapshot, node.guid, port);
    if (!cable.ends[0].link && !cable.ends[0].phy)
        cli_fail(EXIT_USAGE, "no cable was found at %s/%u", node_label(node.name, node.guid, node.name_shared), port);
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if ((FABRIC_TABLES | TABLE(FABRIC_PORTS)) & TABLE_BIT(table) && snapshot->sections[table])
            keep_rows_of(snapshot, table, &cable);
    *LIST_PUSH(cables) = cable_at_fabric_port(snapshot, node.guid, port);
    return cables;
}

static void add_finding(finding_list *findings, const struct cable_readings *cable, const struct thresholds *thresholds)
{
    const struct end_readings *near = &cable->ends[0];
    const struct cable_end ends[2] = { { .row = near->phy }, { .row = cable->ends[1].phy } };
    uint64_t key = findings->count;
    struct cable_diagnosis diagnosis;

    if ((near->link ? near->link->state : near->phy->state) == PORT_DOWN) {
        struct finding_row *finding =
            finding_add(findings, FINDING_LINK_DOWN, SEVERITY_WARNING, cable_subject(cable, 0), key, "%s is down",
                        end_readings_name(near).text);
        struct words reason = down_reason_words(ends);
        if (*reason.text)
            FORMAT(finding->evidence, "the reason was: %s", reason.text);
    } else if (cable_diagnose(ends, thresholds, &diagnosis)) {
        cable_diagnosis_raise(findings, &diagnosis, cable_subject(cable, diagnosis.end), key);
    }
}

static void write_tickets(FILE *out, const struct snapshot *snapshot, const void *context)
{
    const cable_list *cables = context;

    LIST_EACH (cable, *cables) {
        fputs(cable == cables->items ? "" : "\n", out);
        cable_ticket_write(out, snapshot, cable);
    }
}

static int run(struct options *options)
{
    static struct snapshot snapshot;
    static cable_list cables;
    static finding_list findings;
    struct target target = target_of(options->arguments[0]);
    struct answer_output destination;

    answer_open(&destination, options, EXIT_USAGE);
    struct sample_stream *stream = live_host_stream(options_open_live(options));
    stream->next(stream, &(struct demand){ .live = TABLE(DEVICES) | TABLE(PORTS) }, false, &snapshot);
    const struct port_row *local = find_local_port(&target, &snapshot);
    cables = local ? read_local_cable(stream, &snapshot, local) : read_fabric_cable(stream, &snapshot, &target);

    struct section *rows = section_create(TABLE_FINDINGS, 0);
    LIST_EACH (cable, cables)
        add_finding(&findings, cable, options->thresholds);
    findings_append(rows, &findings, &snapshot);
    section_replace(&snapshot.sections[TABLE_FINDINGS], rows);
    findings_set_host(&snapshot);
    table_set swept = snapshot.sections[TABLE_FABRIC_PORTS] ? TABLE(FABRIC_PORTS) : 0;
    answer_write(&destination, &snapshot,
                 TABLE(SOURCES) | TABLE(FINDINGS) | (local ? LOCAL_TABLES : FABRIC_TABLES | swept), write_tickets,
                 &cables);
    return 0;
}

const struct command cable_command = {
    .name = "cable",
    .arguments = "[NODE/]PORT",
    .summary = "Show both ends of one cable, as text for a ticket",
    .examples =
        EXAMPLE("cable mlx5_2        # a cable of this host") EXAMPLE("cable leaf-03/35    # any cable of the fabric"),
    .exit_statuses = "0 the ticket was written, 2 the cable could not be found",
    .fewest_arguments = 1,
    .most_arguments = 1,
    .ignores_processes = true,
    .usage_exit = EXIT_USAGE,
    .groups = { &collection_options, &answer_options, &general_options },
    .run = run,
};
