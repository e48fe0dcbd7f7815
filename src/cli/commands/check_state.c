/* One JSON object a line: a heading, then one for each end of a link. */
#include "cli/commands/check_state.h"

#include "analysis/graph/graph.h"
#include "backend/device/inventory.h"
#include "backend/mad/access_cache.h"
#include "base/text.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { STATE_VERSION = 1 };

/* Unsigned numbers of any width, or arrays of them. They are kept bit for bit in JSON's signed integers. */
struct slot {
    const char *key;
    size_t offset, size, count;
};
#define NUMBER(type, key, member) \
    { \
        key, offsetof(type, member), sizeof(((type *)0)->member), 1 \
    }
#define NUMBERS(type, key, member, count) \
    { \
        key, offsetof(type, member), sizeof(((type *)0)->member) / (count), count \
    }

static const struct slot end_slots[] = {
    NUMBER(struct end_record, "guid", guid),
    NUMBER(struct end_record, "port", port),
    NUMBER(struct end_record, "type", type),
    NUMBER(struct end_record, "contact", contact),
    NUMBER(struct end_record, "peer_guid", peer_guid),
    NUMBER(struct end_record, "peer_port", peer_port),
    NUMBER(struct end_record, "card_guid", identity.guid),
    NUMBER(struct end_record, "protocol", identity.protocol),
    NUMBER(struct end_record, "role", role),
    NUMBER(struct end_record, "since_ns", history.since_ns),
    NUMBER(struct end_record, "seen_ns", history.seen_ns),
    NUMBER(struct end_record, "retired", history.is_retired),
    NUMBER(struct end_record, "set_down", history.was_set_down),
    NUMBER(struct end_record, "ran_elsewhere", history.ran_elsewhere),
    NUMBER(struct end_record, "state", history.state),
    NUMBER(struct end_record, "best_bps", history.best_bps),
    NUMBER(struct end_record, "best_lanes", history.best_lanes),
    NUMBER(struct end_record, "best_speed", history.best_speed),
    NUMBERS(struct end_record, "totals", history.totals, GAUGE_COUNT),
    NUMBERS(struct end_record, "parts", history.parts, GAUGE_COUNT),
    { 0 },
};
static const struct slot trouble_slots[] = {
    NUMBERS(struct troubles, "last_ns", last_ns, GAUGE_COUNT),
    NUMBERS(struct troubles, "slots", slots, GAUGE_COUNT *SLOTS_AN_HOUR),
    NUMBERS(struct troubles, "discard_reasons", discard_reasons, DISCARD_COUNT),
    NUMBERS(struct troubles, "gap_excess", gap_excess, GAUGE_COUNT),
    NUMBER(struct troubles, "gap_from_ns", gap_from_ns),
    NUMBER(struct troubles, "gap_until_ns", gap_until_ns),
    NUMBER(struct troubles, "backlog_thousandths", backlog_thousandths),
    NUMBER(struct troubles, "errors_recur", errors_recur),
    NUMBER(struct troubles, "up_ns", up_ns),
    NUMBER(struct troubles, "down_ns", down_ns),
    NUMBER(struct troubles, "counted", counted),
    { 0 },
};

static const struct slot refusal_slots[] = {
    NUMBER(struct refusals, "port_guid", port_guid),       NUMBER(struct refusals, "smps_ns", smps_ns),
    NUMBER(struct refusals, "sa_tables_ns", sa_tables_ns), NUMBER(struct refusals, "m_key_ns", m_key_ns),
    NUMBER(struct refusals, "counters_ns", counters_ns),   { 0 },
};

static uint64_t get_number(const void *place, size_t size)
{
    return size == 1   ? *(const uint8_t *)place
           : size == 2 ? *(const uint16_t *)place
           : size == 4 ? *(const uint32_t *)place
                       : *(const uint64_t *)place;
}

static void put_number(void *place, size_t size, uint64_t number)
{
    if (size == 1)
        *(uint8_t *)place = (uint8_t)number;
    else if (size == 2)
        *(uint16_t *)place = (uint16_t)number;
    else if (size == 4)
        *(uint32_t *)place = (uint32_t)number;
    else
        *(uint64_t *)place = number;
}

static json_t *pack(const struct slot *slots, const void *from)
{
    json_t *object = json_object();

    for (const struct slot *slot = slots; slot->key; slot++) {
        json_t *array = slot->count > 1 ? json_array() : NULL, *number = NULL;
        for (size_t i = 0; i < slot->count; i++) {
            number =
                json_integer((json_int_t)get_number((const char *)from + slot->offset + i * slot->size, slot->size));
            if (array)
                json_array_append_new(array, number);
        }
        json_object_set_new(object, slot->key, array ? array : number);
    }
    return object;
}

/* Other versions write fewer or more fields. What is missing stays 0. */
static bool unpack(const struct slot *slots, const json_t *object, void *to)
{
    for (const struct slot *slot = slots; slot->key; slot++) {
        const json_t *value = json_object_get(object, slot->key);
        for (size_t i = 0; i < slot->count; i++) {
            const json_t *number = slot->count > 1 ? json_array_get(value, i) : value;
            if ((number && !json_is_integer(number)) || (value && slot->count > 1 && !json_is_array(value)))
                return false;
            put_number((char *)to + slot->offset + i * slot->size, slot->size, (uint64_t)json_integer_value(number));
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

    for (EACH_END(end, graph))
        seen_ns = MAX(seen_ns, end->history.seen_ns);
    return (json_int_t)seen_ns;
}

/* Ports that are never judged have no history, and one that has vanished and been forgotten needs none. */
static bool is_worth_saving(const struct end *end)
{
    bool has_row = end_local_row(end) || end_fabric_row(end);
    return has_row ? end->is_judged : !(end->history.is_retired && end->is_judged);
}

static json_t *pack_refusals(struct access_cache *access_cache, uint64_t wall_ns)
{
    refusal_list list = access_cache_refusals(access_cache, wall_ns);
    json_t *array = json_array();

    LIST_EACH (refusals, list)
        json_array_append_new(array, pack(refusal_slots, refusals));
    free(list.items);
    return array;
}

int state_save(struct output *output, const struct snapshot *last, const struct settings *settings,
               struct analysis *analysis)
{
    const struct graph *wirings[] = { analysis_graph(analysis, false), analysis_graph(analysis, true) };
    int error = output_begin(output);

    if (error)
        return error;
    write_line(output->stream,
               json_pack("{si ss sI sI so}", "rdmatop_state", STATE_VERSION, "host", last->host ? last->host : "",
                         "host_seen_ns", last_seen_ns(wirings[0]), "fabric_seen_ns", last_seen_ns(wirings[1]),
                         "refusals", pack_refusals(settings->access_cache, last->wall_ns)));
    for (size_t i = 0; i < ARRAY_LEN(wirings); i++) {
        for (EACH_END(end, wirings[i])) {
            if (!is_worth_saving(end))
                continue;
            struct end_record record = graph_record(end);
            json_t *object = pack(end_slots, &record);
            set_name(object, "name", record.name);
            set_name(object, "subnet", record.subnet);
            set_name(object, "pci_address", record.identity.pci_address);
            set_name(object, "former_name", record.identity.former_name);
            if (record.history.troubles)
                json_object_set_new(object, "troubles", pack(trouble_slots, record.history.troubles));
            write_line(output->stream, object);
        }
    }
    return output_end(output);
}

static bool take_end(const json_t *object, const struct settings *settings, const json_int_t seen_ns[2],
                     end_records records[2])
{
    const json_t *troubles = json_object_get(object, "troubles");
    struct end_record record = { .name = get_name(object, "name"),
                                 .subnet = get_name(object, "subnet"),
                                 .identity = { .pci_address = get_name(object, "pci_address"),
                                               .former_name = get_name(object, "former_name") } };

    if (!unpack(end_slots, object, &record) || record.history.state >= PORT_STATE_END || !(record.guid || record.name))
        return false;
    /* Version 0.1.0 kept one time for all links, and none for when counting began. */
    if (!json_object_get(object, "seen_ns")) {
        record.history.seen_ns = (uint64_t)seen_ns[record.guid != 0];
        record.history.since_ns = troubles ? 1 : record.history.seen_ns;
    }
    record.identity.is_left_out =
        !record.guid &&
        !card_is_chosen(settings, record.identity.former_name ? record.identity.former_name : record.name,
                        record.identity.pci_address);
    record.history.troubles = troubles ? NEW(struct troubles) : NULL;
    *LIST_PUSH(records[record.guid != 0]) = record;
    return !troubles || unpack(trouble_slots, troubles, record.history.troubles);
}

static const char *take_heading(json_t *object, const char *host, struct access_cache *access_cache,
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
        if (!unpack(refusal_slots, json_array_get(list, i), &refusals))
            return "is damaged";
        access_cache_remember(access_cache, refusals);
    }
    return NULL;
}

static const char *read_lines(FILE *in, const char *host, const struct settings *settings, struct analysis *analysis)
{
    end_records records[2] = { 0 };
    json_int_t seen_ns[2] = { 0 };
    const char *problem = NULL;
    char line[16384];

    for (bool first = true; !problem && fgets(line, sizeof(line), in); first = false) {
        if (!first && *line && !line[strspn(line, " \t\r\n")])
            continue;
        json_t *object = json_loads(line, 0, NULL);
        problem = first ? take_heading(object, host, settings->access_cache, seen_ns)
                  : take_end(object, settings, seen_ns, records) ? NULL
                                                                 : "is damaged";
        json_decref(object);
    }
    problem = !problem && ferror(in) ? "cannot be read" : problem;
    for (int fabric = 0; fabric < 2; fabric++) {
        graph_restore(analysis_graph(analysis, fabric), &records[fabric]);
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
