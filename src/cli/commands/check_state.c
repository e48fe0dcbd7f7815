/*
 * The file has one JSON object on each line: a header, one for each port, one for each receiver's bit errors, and one
 * for each total of this host's traffic.
 */
#include "cli/commands/check_state.h"

#include "analysis/cables/ber_history.h"
#include "analysis/graph/graph.h"
#include "backend/device/inventory.h"
#include "backend/last_run.h"
#include "backend/mad/access_cache.h"
#include "base/text.h"
#include "cli/commands/check_state_line.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { STATE_VERSION = 1 };
/* The bit errors of a receiver that has not been read for this long are dropped. */
#define BER_RECORD_LIFE (SECOND * 3600 * 24 * 7)

struct header_line {
    uint64_t version, seen_ns[2], ended_ns, walked_ns;
    const char *host;
    uint8_t is_quiet;
    struct saved_objects refusals;
};

struct port_line {
    struct port_record record;
    struct saved_objects faults, cable;
};

static const struct saved_member fault_log_members[] = {
    NUMBERS(struct fault_log, "last_ns", last_ns, FAULT_KIND_COUNT),
    NUMBERS(struct fault_log, "slots", slots, FAULT_KIND_COUNT *SLOTS_AN_HOUR),
    NUMBERS(struct fault_log, "discard_reasons", discard_reasons, DISCARD_COUNT),
    NUMBERS(struct fault_log, "gap_excess", gap_excess, FAULT_KIND_COUNT),
    NUMBER(struct fault_log, "gap_from_ns", gap_from_ns),
    NUMBER(struct fault_log, "gap_until_ns", gap_until_ns),
    NUMBER(struct fault_log, "backlog_thousandths", backlog_thousandths),
    NUMBER(struct fault_log, "errors_recur", errors_recur),
    NUMBER(struct fault_log, "up_ns", up_ns),
    NUMBER(struct fault_log, "down_ns", down_ns),
    NUMBER(struct fault_log, "counted", counted),
    { 0 },
};

/* The rest of a known port is in its record. */
static const struct saved_member cable_members[] = {
    NUMBER(struct known_port, "lid", lid),
    NUMBER(struct known_port, "port_guid", port_guid),
    NUMBER(struct known_port, "system_guid", system_guid),
    NUMBER(struct known_port, "vendor_id", vendor_id),
    NUMBER(struct known_port, "device_id", device_id),
    NUMBER(struct known_port, "ports", node_ports),
    NUMBER(struct known_port, "physical", link.physical_state),
    NUMBER(struct known_port, "lanes", link.lanes),
    NUMBER(struct known_port, "speed", link.speed),
    NUMBER(struct known_port, "max_lanes", link.enabled_lanes),
    NUMBER(struct known_port, "max_speed", link.enabled_speed),
    NUMBER(struct known_port, "top_speed", link.supported_speed),
    NUMBER(struct known_port, "mtu", link.mtu),
    NUMBER(struct known_port, "sent", link.counters[TX_BYTES].raw),
    NUMBER(struct known_port, "downs", link.counters[LINK_DOWNED].raw),
    NAME(struct known_port, "description", description),
    { 0 },
};

static const struct saved_member port_members[] = {
    NUMBER(struct port_line, "guid", record.guid),
    NUMBER(struct port_line, "port", record.port),
    NUMBER(struct port_line, "type", record.type),
    NUMBER(struct port_line, "contact", record.contact),
    NUMBER(struct port_line, "peer_guid", record.peer_guid),
    NUMBER(struct port_line, "peer_port", record.peer_port),
    NUMBER(struct port_line, "card_guid", record.identity.guid),
    NUMBER(struct port_line, "protocol", record.identity.protocol),
    NUMBER(struct port_line, "role", record.role),
    NUMBER(struct port_line, "since_ns", record.history.since_ns),
    NUMBER(struct port_line, "seen_ns", record.history.seen_ns),
    NUMBER(struct port_line, "retired", record.history.is_forgotten),
    NUMBER(struct port_line, "set_down", record.history.was_set_down),
    NUMBER(struct port_line, "ran_elsewhere", record.history.ran_elsewhere),
    NUMBER(struct port_line, "state", record.history.state),
    NUMBER(struct port_line, "best_bps", record.history.best_bps),
    NUMBER(struct port_line, "best_lanes", record.history.best_lanes),
    NUMBER(struct port_line, "best_speed", record.history.best_speed),
    NUMBERS(struct port_line, "totals", record.history.totals, FAULT_KIND_COUNT),
    NUMBERS(struct port_line, "parts", record.history.parts, FAULT_KIND_COUNT),
    NUMBER(struct port_line, "wide_errors", record.history.has_wide_errors),
    NUMBER(struct port_line, "wait_total", record.history.wait_total),
    NAME(struct port_line, "name", record.name),
    NAME(struct port_line, "subnet", record.subnet),
    NAME(struct port_line, "pci_address", record.identity.pci_address),
    NAME(struct port_line, "former_name", record.identity.former_name),
    NESTED(struct port_line, "troubles", faults, SAVED_OBJECT, struct fault_log, fault_log_members),
    NESTED(struct port_line, "cable", cable, SAVED_OBJECT, struct known_port, cable_members),
    { 0 },
};

static const struct saved_member refusal_members[] = {
    NUMBER(struct refusals, "port_guid", port_guid),
    NUMBER(struct refusals, "smps_ns", smps_ns),
    NUMBER(struct refusals, "sa_tables_ns", sa_tables_ns),
    NUMBER(struct refusals, "m_key_ns", m_key_ns),
    NUMBER(struct refusals, "counters_ns", counters_ns),
    NUMBER(struct refusals, "adapter_registers_ns", adapter_registers_ns),
    NUMBER(struct refusals, "switch_registers_ns", switch_registers_ns),
    { 0 },
};

static const struct saved_member ber_members[] = {
    NUMBER(struct ber_record, "receiver", key),
    NUMBER(struct ber_record, "epoch", epoch),
    NUMBER(struct ber_record, "seen_ns", seen_ns),
    NUMBERS(struct ber_record, "marks_ns", marks_ns, 2),
    NUMBERS(struct ber_record, "bit_errors", errors, BER_MARKED_COUNTS),
    NUMBERS(struct ber_record, "last_bit_errors", last_errors, BER_LANE_0),
    { 0 },
};

static const struct saved_member total_members[] = {
    NUMBER(struct counter_total, "counter", key),
    NUMBER(struct counter_total, "total", raw),
    { 0 },
};

static const struct saved_member header_members[] = {
    NUMBER(struct header_line, "rdmatop_state", version),
    NAME(struct header_line, "host", host),
    NUMBER(struct header_line, "host_seen_ns", seen_ns[0]),
    NUMBER(struct header_line, "fabric_seen_ns", seen_ns[1]),
    NUMBER(struct header_line, "ended_ns", ended_ns),
    NUMBER(struct header_line, "walked_ns", walked_ns),
    NUMBER(struct header_line, "quiet", is_quiet),
    NESTED(struct header_line, "refusals", refusals, SAVED_OBJECTS, struct refusals, refusal_members),
    { 0 },
};

static uint64_t last_seen_ns(const struct graph *graph)
{
    uint64_t seen_ns = 0;

    for (EACH_PORT(port, graph))
        seen_ns = MAX(seen_ns, port->history.seen_ns);
    return seen_ns;
}

/* Ports that are never checked have no history, and one that has vanished and been forgotten needs none. */
static bool is_worth_saving(const struct graph_port *port)
{
    bool has_row = local_row(port) || fabric_row(port);
    return has_row ? port->is_checked : !(port->history.is_forgotten && port->is_checked);
}

static void write_header(struct writer *writer, const struct snapshot *last, const struct settings *settings,
                         struct analysis *analysis, bool is_quiet)
{
    refusal_list refusals = access_cache_refusals(settings->access_cache, last->wall_ns);
    struct header_line header = {
        .version = STATE_VERSION,
        .host = last->host ? last->host : "",
        .seen_ns = { last_seen_ns(analysis_graph(analysis, false)), last_seen_ns(analysis_graph(analysis, true)) },
        .ended_ns = last->wall_ns,
        .walked_ns = settings->last_run ? settings->last_run->walked_ns : 0,
        .is_quiet = settings->last_run && is_quiet,
        .refusals = { refusals.items, refusals.count },
    };

    state_line_write(writer, header_members, &header);
    free(refusals.items);
}

/* Returns false if the next run must not rely on this port. `node` is its node's row, or NULL. */
static bool describe_cable(const struct fabric_port_row *row, const struct node_row *node,
                           const struct settings *settings, struct known_port *cable)
{
    if (!settings->last_run || !node || !row->peer_guid || row->link.state != PORT_ACTIVE ||
        contact_is_lost(row->contact))
        return false;
    *cable = (struct known_port){ .lid = row->lid, .node_ports = row->node_ports, .link = row->link };
    /* A switch is asked for the rest in every run. */
    if (row->type == NODE_SWITCH)
        return true;
    cable->port_guid = row->port_guid;
    cable->system_guid = node->system_guid;
    cable->vendor_id = node->vendor_id;
    cable->device_id = (uint16_t)node->device_id;
    cable->description = name_map_find(&settings->node_names, row->guid) ? NULL : row->node;
    return true;
}

static void write_ports(struct writer *writer, const struct graph *graph, const struct section *nodes,
                        const struct settings *settings)
{
    struct map nodes_by_guid = { 0 };

    for (size_t i = 0; i < section_count(nodes); i++)
        map_put(&nodes_by_guid, ((const struct node_row *)section_row(nodes, i))->guid, i);
    for (EACH_PORT(port, graph)) {
        const struct fabric_port_row *row = nodes ? fabric_row(port) : NULL;
        uint32_t at = row ? map_get(&nodes_by_guid, row->guid) : MAP_MISSING;
        struct known_port cable;
        struct port_line line = {
            .record = graph_record(port),
            .faults = { port->history.faults, port->history.faults != NULL },
            .cable = { &cable, row && describe_cable(row, at == MAP_MISSING ? NULL : section_row(nodes, at), settings,
                                                     &cable) },
        };
        if (is_worth_saving(port))
            state_line_write(writer, port_members, &line);
    }
    map_clear(&nodes_by_guid);
}

static void write_totals(struct writer *writer, struct last_run *run)
{
    pthread_mutex_lock(&run->lock);
    LIST_EACH (total, run->latest.all)
        state_line_write(writer, total_members, total);
    pthread_mutex_unlock(&run->lock);
}

int state_save(struct output *output, const struct snapshot *last, const struct settings *settings,
               struct analysis *analysis, bool is_quiet)
{
    int error = output_begin(output);

    if (error)
        return error;
    struct writer *writer = writer_open(output->stream);
    write_header(writer, last, settings, analysis, is_quiet);
    write_ports(writer, analysis_graph(analysis, false), NULL, settings);
    write_ports(writer, analysis_graph(analysis, true),
                fabric_is_partial(last) ? NULL : last->sections[TABLE_FABRIC_NODES], settings);
    LIST_EACH (record, analysis_ber_history(analysis)->records)
        if (record->seen_ns + BER_RECORD_LIFE > last->wall_ns)
            state_line_write(writer, ber_members, record);
    if (settings->last_run)
        write_totals(writer, settings->last_run);
    writer_close(writer);
    return output_end(output);
}

static void remember_cable(struct last_run *run, struct known_port *cable, const struct port_record *record)
{
    if (!run || !cable || !record->guid ||
        MAX(cable->link.speed, MAX(cable->link.enabled_speed, cable->link.supported_speed)) >= SPEED_END)
        return;
    cable->guid = record->guid;
    cable->port = record->port;
    cable->type = record->type;
    cable->peer_guid = record->peer_guid;
    cable->peer_port = record->peer_port;
    last_run_add_port(run, cable);
}

static bool read_port(const char *text, const struct settings *settings, const uint64_t seen_ns[2],
                      port_records records[2])
{
    struct port_line line = { .record.history.seen_ns = NEVER };
    struct port_record *record = &line.record;
    bool is_sound = state_line_read(text, port_members, &line) && record->history.state < PORT_STATE_END &&
                    (record->guid || record->name);

    if (is_sound)
        remember_cable(settings->last_run, line.cable.items, record);
    free(line.cable.items);
    if (!is_sound) {
        free(line.faults.items);
        return false;
    }
    /* Version 0.1.0 kept one time for all links, and none for when counting began. */
    if (record->history.seen_ns == NEVER) {
        record->history.seen_ns = seen_ns[record->guid != 0];
        record->history.since_ns = line.faults.count ? 1 : record->history.seen_ns;
    }
    record->identity.is_left_out =
        !record->guid &&
        !card_is_chosen(settings, record->identity.former_name ? record->identity.former_name : record->name,
                        record->identity.pci_address);
    record->history.faults = line.faults.items;
    *LIST_PUSH(records[record->guid != 0]) = *record;
    return true;
}

static bool read_ber_record(const char *text, struct analysis *analysis)
{
    struct ber_record record = { 0 };

    if (!state_line_read(text, ber_members, &record))
        return false;
    *ber_history_record(analysis_ber_history(analysis), record.key) = record;
    return true;
}

static bool read_total(const char *text, struct last_run *run)
{
    struct counter_total total = { 0 };

    if (!state_line_read(text, total_members, &total))
        return false;
    if (run)
        counter_totals_set(&run->earlier, total);
    return true;
}

static const char *read_header(const char *text, const char *host, const struct settings *settings, uint64_t seen_ns[2])
{
    struct header_line header = { 0 };
    bool is_read = state_line_read(text, header_members, &header);
    const char *problem = header.version != STATE_VERSION ? "is not a state file of this rdmatop"
                          : !is_read                      ? "is damaged"
                          : strcmp(header.host ? header.host : "", host) != 0 ? "is the state of another host"
                                                                              : NULL;

    for (size_t i = 0; !problem && settings->access_cache && i < header.refusals.count; i++)
        access_cache_remember(settings->access_cache, ((const struct refusals *)header.refusals.items)[i]);
    free(header.refusals.items);
    memcpy(seen_ns, header.seen_ns, sizeof(header.seen_ns));
    if (!problem && settings->last_run) {
        settings->last_run->ended_ns = header.ended_ns;
        settings->last_run->walked_ns = header.walked_ns;
        settings->last_run->was_quiet = header.is_quiet;
    }
    return problem;
}

static const char *read_lines(FILE *in, const char *host, const struct settings *settings, struct analysis *analysis)
{
    port_records records[2] = { 0 };
    uint64_t seen_ns[2] = { 0 };
    const char *problem = NULL;
    char line[16384];

    for (bool first = true; !problem && fgets(line, sizeof(line), in); first = false) {
        if (!first && *line && !line[strspn(line, " \t\r\n")])
            continue;
        if (first)
            problem = read_header(line, host, settings, seen_ns);
        else if (strstr(line, "\"receiver\":")  ? !read_ber_record(line, analysis)
                 : strstr(line, "\"counter\":") ? !read_total(line, settings->last_run)
                                                : !read_port(line, settings, seen_ns, records))
            problem = "is damaged";
    }
    problem = !problem && ferror(in) ? "cannot be read" : problem;
    if (problem)
        ber_history_free(analysis_ber_history(analysis));
    if (problem && settings->last_run)
        last_run_forget_ports(settings->last_run);
    for (int fabric = 0; fabric < 2; fabric++) {
        graph_build(analysis_graph(analysis, fabric), &records[fabric], 0);
        if (problem)
            graph_free(analysis_graph(analysis, fabric));
    }
    return problem;
}

bool state_load(const char *path, const char *host, const struct settings *settings, struct analysis *analysis,
                char error[ERROR_SIZE])
{
    FILE *in = fopen(path, "re");

    if (!in) {
        format_into(error, ERROR_SIZE, "cannot read %s: %s", path, strerror(errno));
        return errno == ENOENT;
    }
    const char *problem = read_lines(in, host, settings, analysis);
    if (problem)
        format_into(error, ERROR_SIZE, "%s %s; remove it, or name another file", path, problem);
    fclose(in);
    return !problem;
}
