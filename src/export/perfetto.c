#include "export/perfetto.h"

#include "base/text.h"
#include "export/buffered_writer.h"
#include "model/units.h"

#include <stdlib.h>

enum { NAME_SIZE = 512, MICROSECOND = 1000 };

struct trace_context {
    struct perfetto_trace *trace;
    struct writer *writer;
    const struct snapshot *snapshot;
    size_t pid;
};

/* Leaves the object open, for the event's phase and arguments. */
static void begin_event(const struct trace_context *context, const char *name, uint64_t wall_ns)
{
    struct writer *writer = context->writer;

    PUT(writer, "\n{\"name\":");
    writer_put_json(writer, value_of_text(name), UNIT_PLAIN);
    PUT(writer, ",\"ts\":");
    writer_put_json(writer, WHOLE(wall_ns / MICROSECOND), UNIT_PLAIN);
    PUT(writer, ",\"pid\":");
    writer_put_json(writer, WHOLE(context->pid), UNIT_PLAIN);
}

/* Names a row by its keys, as in "ports mlx5_0/1". A node's label replaces its GUID. */
static void name_row(char name[NAME_SIZE], const struct table *table, const void *row, const struct moment *at)
{
    const struct field *label = table_field(table, "label");
    char text[VALUE_TEXT_SIZE];
    const char *gap = " ";

    format_into(name, NAME_SIZE, "%s", table->name);
    for (const struct field *key = table->fields; key < table->fields + table->field_count; key++) {
        const struct field *field = label && key->unit == UNIT_GUID ? label : key;
        struct value value = key->flags & FIELD_KEY ? field_value(field, row, at) : ABSENT;
        if (!value.type)
            continue;
        size_t used = strlen(name);
        format_into(name + used, NAME_SIZE - used, "%s%s", gap, value_format(text, value, field->unit));
        gap = "/";
    }
}

/* Perfetto makes a track of each argument, and names it after the event and the key. */
static void put_tracks(const struct trace_context *context, const struct table *table, const void *row)
{
    const struct moment *at = &context->snapshot->at;
    struct writer *writer = context->writer;
    char name[NAME_SIZE];
    bool begun = false;

    if (row_is_stale(row, at))
        return;
    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++) {
        bool moves = field->storage == STORE_RATE || field->unit == UNIT_RATIO || field->unit == UNIT_PER_SECOND;
        struct value value = moves ? field_value(field, row, at) : ABSENT;
        if (!value.type)
            continue;
        PUT(writer, ",");
        if (!begun) {
            name_row(name, table, row, at);
            begin_event(context, name, context->snapshot->wall_ns);
            PUT(writer, ",\"ph\":\"C\",\"args\":{");
            begun = true;
        }
        writer_put_json(writer, value_of_text(field->key), UNIT_PLAIN);
        PUT(writer, ":");
        writer_put_json(writer, value, field->unit);
    }
    if (begun)
        PUT(writer, "}}");
}

/* Events and findings repeat in later snapshots and may come out of order, so those written are remembered. */
static bool is_new_instant(const struct trace_context *context, const struct table *table, const void *row,
                           uint64_t wall_ns)
{
    uint64_t key = hash_mix(hash_mix(table_identity(table, row) ^ wall_ns) ^ context->pid);
    bool written = map_get(&context->trace->instants, key) != MAP_MISSING;

    map_put(&context->trace->instants, key, 0);
    return !written;
}

static void put_instant(const struct trace_context *context, const struct table *table, const void *row,
                        uint64_t wall_ns)
{
    const struct moment *at = &context->snapshot->at;
    struct value kind = field_value(table_field(table, "kind"), row, at);
    struct writer *writer = context->writer;

    PUT(writer, ",");
    begin_event(context, kind.type ? kind.text : table->name, wall_ns);
    PUT(writer, ",\"ph\":\"i\",\"s\":\"p\",\"cat\":");
    writer_put_json(writer, value_of_text(table->name), UNIT_PLAIN);
    PUT(writer, ",\"args\":{\"message\":");
    writer_put_json(writer, field_value(table_field(table, "message"), row, at), UNIT_PLAIN);
    PUT(writer, "}}");
}

static void put_table(const struct trace_context *context, const struct section *section, const row_order *order)
{
    const struct table *table = tables[section->table];
    const struct field *time = section->table == TABLE_EVENTS     ? table_field(table, "time")
                               : section->table == TABLE_FINDINGS ? table_field(table, "since")
                                                                  : NULL;

    LIST_EACH (position, *order) {
        const void *row = section_row(section, *position);
        uint64_t wall_ns = time ? field_value(time, row, &context->snapshot->at).whole : 0;
        if (!time)
            put_tracks(context, table, row);
        else if (wall_ns && is_new_instant(context, table, row, wall_ns))
            put_instant(context, table, row, wall_ns);
    }
}

static void put_host_once(struct trace_context *context)
{
    struct map *hosts = &context->trace->hosts;
    const char *host = context->snapshot->host;
    uint32_t at = map_get(hosts, text_hash(host));

    context->pid = 1 + (at == MAP_MISSING ? hosts->count : at);
    if (at != MAP_MISSING)
        return;
    writer_put_text(context->writer, hosts->count ? "," : "{\"traceEvents\":[");
    map_put(hosts, text_hash(host), hosts->count);
    begin_event(context, "process_name", context->snapshot->wall_ns);
    PUT(context->writer, ",\"ph\":\"M\",\"args\":{\"name\":");
    writer_put_json(context->writer, value_of_text(host), UNIT_PLAIN);
    PUT(context->writer, "}}");
}

void perfetto_write(FILE *out, const struct snapshot *snapshot, const struct selection *selection,
                    struct perfetto_trace *trace)
{
    struct trace_context context = { .trace = trace, .writer = writer_open(out), .snapshot = snapshot };
    row_order order = { 0 };

    put_host_once(&context);
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (selection_rows(selection, snapshot, table, &order))
            put_table(&context, snapshot->sections[table], &order);
    free(order.items);
    writer_close(context.writer);
}

void perfetto_free(struct perfetto_trace *trace)
{
    map_clear(&trace->hosts);
    map_clear(&trace->instants);
}
