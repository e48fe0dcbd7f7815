/* The file has one JSON object on each line: a header, one for each port, and one for each receiver's bit errors. */
#include "cli/commands/check_state.h"

#include "analysis/cables/ber_history.h"
#include "analysis/graph/graph.h"
#include "backend/device/inventory.h"
#include "backend/mad/access_cache.h"
#include "base/text.h"
#include "model/stored_field.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { STATE_VERSION = 1 };
/* The bit errors of a receiver that has not been read for this long are dropped. */
#define BER_RECORD_LIFE (SECOND * 3600 * 24 * 7)

/* A saved struct member: an unsigned number or an array of them, stored bit for bit in JSON's signed integers. */
struct saved_member {
    const char *key;
    size_t offset, size, count;
};
/* clang-format off */
#define NUMBERS(type, key, member, count) { key, offsetof(type, member), sizeof(((type *)0)->member) / (count), count }
/* clang-format on */
#define NUMBER(type, key, member) NUMBERS(type, key, member, 1)

static const struct saved_member port_members[] = {
    NUMBER(struct port_record, "guid", guid),
    NUMBER(struct port_record, "port", port),
    NUMBER(struct port_record, "type", type),
    NUMBER(struct port_record, "contact", contact),
    NUMBER(struct port_record, "peer_guid", peer_guid),
    NUMBER(struct port_record, "peer_port", peer_port),
    NUMBER(struct port_record, "card_guid", identity.guid),
    NUMBER(struct port_record, "protocol", identity.protocol),
    NUMBER(struct port_record, "role", role),
    NUMBER(struct port_record, "since_ns", history.since_ns),
    NUMBER(struct port_record, "seen_ns", history.seen_ns),
    NUMBER(struct port_record, "retired", history.is_forgotten),
    NUMBER(struct port_record, "set_down", history.was_set_down),
    NUMBER(struct port_record, "ran_elsewhere", history.ran_elsewhere),
    NUMBER(struct port_record, "state", history.state),
    NUMBER(struct port_record, "best_bps", history.best_bps),
    NUMBER(struct port_record, "best_lanes", history.best_lanes),
    NUMBER(struct port_record, "best_speed", history.best_speed),
    NUMBERS(struct port_record, "totals", history.totals, FAULT_KIND_COUNT),
    NUMBERS(struct port_record, "parts", history.parts, FAULT_KIND_COUNT),
    { 0 },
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
    { 0 },
};

static json_t *pack(const struct saved_member *members, const void *from)
{
    json_t *object = json_object();

    for (const struct saved_member *member = members; member->key; member++) {
        json_t *array = member->count > 1 ? json_array() : NULL, *number = NULL;
        for (size_t i = 0; i < member->count; i++) {
            number = json_integer(
                (json_int_t)unsigned_load((const char *)from + member->offset + i * member->size, member->size));
            if (array)
                json_array_append_new(array, number);
        }
        json_object_set_new(object, member->key, array ? array : number);
    }
    return object;
}

/* Other versions write fewer or more fields. What is missing stays 0. */
static bool unpack(const struct saved_member *members, const json_t *object, void *to)
{
    for (const struct saved_member *member = members; member->key; member++) {
        const json_t *value = json_object_get(object, member->key);
        for (size_t i = 0; i < member->count; i++) {
            const json_t *number = member->count > 1 ? json_array_get(value, i) : value;
            if ((number && !json_is_integer(number)) || (value && member->count > 1 && !json_is_array(value)))
                return false;
            unsigned_store((char *)to + member->offset + i * member->size, member->size,
                           (uint64_t)json_integer_value(number));
        }
    }
    return true;
}

static void write_line(FILE *out, json_t *object)
{
    json_dumpf(object, out, JSON_COMPACT);
    fputc('\n', out);
    json_decref(object);
}

static void set_name(json_t *object, const char *key, const char *name)
{
    if (name)
        json_object_set_new(object, key, json_string(name));
}

static const char *get_name(const json_t *object, const char *key)
{
    return name_of(json_string_value(json_object_get(object, key)));
}

static json_int_t last_seen_ns(const struct graph *graph)
{
    uint64_t seen_ns = 0;

    for (EACH_PORT(port, graph))
        seen_ns = MAX(seen_ns, port->history.seen_ns);
    return (json_int_t)seen_ns;
}

/* Ports that are never checked have no history, and one that has vanished and been forgotten needs none. */
static bool is_worth_saving(const struct graph_port *port)
{
    bool has_row = local_row(port) || fabric_row(port);
    return has_row ? port->is_checked : !(port->history.is_forgotten && port->is_checked);
}

static json_t *pack_refusals(struct access_cache *access_cache, uint64_t wall_ns)
{
    refusal_list list = access_cache_refusals(access_cache, wall_ns);
    json_t *array = json_array();

    LIST_EACH (refusals, list)
        json_array_append_new(array, pack(refusal_members, refusals));
    free(list.items);
    return array;
}

int state_save(struct output *output, const struct snapshot *last, const struct settings *settings,
               struct analysis *analysis)
{
    const struct graph *graphs[] = { analysis_graph(analysis, false), analysis_graph(analysis, true) };
    int error = output_begin(output);

    if (error)
        return error;
    write_line(output->stream,
               json_pack("{si ss sI sI so}", "rdmatop_state", STATE_VERSION, "host", last->host ? last->host : "",
                         "host_seen_ns", last_seen_ns(graphs[0]), "fabric_seen_ns", last_seen_ns(graphs[1]), "refusals",
                         pack_refusals(settings->access_cache, last->wall_ns)));
    for (size_t i = 0; i < ARRAY_LEN(graphs); i++) {
        for (EACH_PORT(port, graphs[i])) {
            if (!is_worth_saving(port))
                continue;
            struct port_record record = graph_record(port);
            json_t *object = pack(port_members, &record);
            set_name(object, "name", record.name);
            set_name(object, "subnet", record.subnet);
            set_name(object, "pci_address", record.identity.pci_address);
            set_name(object, "former_name", record.identity.former_name);
            if (record.history.faults)
                json_object_set_new(object, "troubles", pack(fault_log_members, record.history.faults));
            write_line(output->stream, object);
        }
    }
    LIST_EACH (record, analysis_ber_history(analysis)->records)
        if (record->seen_ns + BER_RECORD_LIFE > last->wall_ns)
            write_line(output->stream, pack(ber_members, record));
    return output_end(output);
}

static bool read_port(const json_t *object, const struct settings *settings, const json_int_t seen_ns[2],
                      port_records records[2])
{
    const json_t *faults = json_object_get(object, "troubles");
    struct port_record record = { .name = get_name(object, "name"),
                                  .subnet = get_name(object, "subnet"),
                                  .identity = { .pci_address = get_name(object, "pci_address"),
                                                .former_name = get_name(object, "former_name") } };

    if (!unpack(port_members, object, &record) || record.history.state >= PORT_STATE_END ||
        !(record.guid || record.name))
        return false;
    /* Version 0.1.0 kept one time for all links, and none for when counting began. */
    if (!json_object_get(object, "seen_ns")) {
        record.history.seen_ns = (uint64_t)seen_ns[record.guid != 0];
        record.history.since_ns = faults ? 1 : record.history.seen_ns;
    }
    record.identity.is_left_out =
        !record.guid &&
        !card_is_chosen(settings, record.identity.former_name ? record.identity.former_name : record.name,
                        record.identity.pci_address);
    record.history.faults = faults ? NEW(struct fault_log) : NULL;
    *LIST_PUSH(records[record.guid != 0]) = record;
    return !faults || unpack(fault_log_members, faults, record.history.faults);
}

static bool read_ber_record(const json_t *object, struct analysis *analysis)
{
    struct ber_record record;

    if (!unpack(ber_members, object, &record))
        return false;
    *ber_history_record(analysis_ber_history(analysis), record.key) = record;
    return true;
}

static const char *read_header(json_t *object, const char *host, struct access_cache *access_cache,
                               json_int_t seen_ns[2])
{
    const json_t *list = json_object_get(object, "refusals");
    const char *owner;
    int version;

    if (json_unpack(object, "{si ss sI sI}", "rdmatop_state", &version, "host", &owner, "host_seen_ns", &seen_ns[0],
                    "fabric_seen_ns", &seen_ns[1]) ||
        version != STATE_VERSION)
        return "is not a state file of this rdmatop";
    if (strcmp(owner, host) != 0)
        return "is the state of another host";
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct refusals refusals = { 0 };
        if (!unpack(refusal_members, json_array_get(list, i), &refusals))
            return "is damaged";
        access_cache_remember(access_cache, refusals);
    }
    return NULL;
}

static const char *read_lines(FILE *in, const char *host, const struct settings *settings, struct analysis *analysis)
{
    port_records records[2] = { 0 };
    json_int_t seen_ns[2] = { 0 };
    const char *problem = NULL;
    char line[16384];

    for (bool first = true; !problem && fgets(line, sizeof(line), in); first = false) {
        if (!first && *line && !line[strspn(line, " \t\r\n")])
            continue;
        json_t *object = json_loads(line, 0, NULL);
        if (first)
            problem = read_header(object, host, settings->access_cache, seen_ns);
        else if (json_object_get(object, "receiver") ? !read_ber_record(object, analysis)
                                                     : !read_port(object, settings, seen_ns, records))
            problem = "is damaged";
        json_decref(object);
    }
    problem = !problem && ferror(in) ? "cannot be read" : problem;
    if (problem)
        ber_history_free(analysis_ber_history(analysis));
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
