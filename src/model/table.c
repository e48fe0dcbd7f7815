#include "model/table.h"

#include "base/text.h"
#include "model/cluster_rows.h"
#include "model/fabric_rows.h"
#include "model/finding_rows.h"
#include "model/host_rows.h"
#include "model/object_rows.h"
#include "model/route_rows.h"

#include <stdlib.h>
#include <string.h>

const struct table *const tables[TABLE_COUNT] = {
    [TABLE_SOURCES] = &sources_table,
    [TABLE_DEVICES] = &devices_table,
    [TABLE_PCI_FUNCTIONS] = &pci_functions_table,
    [TABLE_RESOURCES] = &resources_table,
    [TABLE_PORTS] = &ports_table,
    [TABLE_COUNTERS] = &counters_table,
    [TABLE_VLS] = &vls_table,
    [TABLE_PRIORITIES] = &priorities_table,
    [TABLE_GIDS] = &gids_table,
    [TABLE_PKEYS] = &pkeys_table,
    [TABLE_QPS] = &qps_table,
    [TABLE_CQS] = &cqs_table,
    [TABLE_MRS] = &mrs_table,
    [TABLE_PDS] = &pds_table,
    [TABLE_SRQS] = &srqs_table,
    [TABLE_CTXS] = &ctxs_table,
    [TABLE_CM_IDS] = &cm_ids_table,
    [TABLE_COUNTER_SETS] = &counter_sets_table,
    [TABLE_PROCESSES] = &processes_table,
    [TABLE_JOBS] = &jobs_table,
    [TABLE_SMS] = &sms_table,
    [TABLE_SWITCH_PORTS] = &switch_ports_table,
    [TABLE_FABRIC_NODES] = &fabric_nodes_table,
    [TABLE_FABRIC_PORTS] = &fabric_ports_table,
    [TABLE_NODE_DETAILS] = &node_details_table,
    [TABLE_DISCARDS] = &discards_table,
    [TABLE_DEAD_ENDS] = &dead_ends_table,
    [TABLE_HOPS] = &hops_table,
    [TABLE_CONGESTION] = &congestion_table,
    [TABLE_FINDINGS] = &findings_table,
    [TABLE_EVENTS] = &events_table,
    [TABLE_EPISODES] = &episodes_table,
    [TABLE_WATCHED_QPS] = &watched_qps_table,
    [TABLE_FORWARDING] = &forwarding_table,
    [TABLE_DIFFERENCES] = &differences_table,
    [TABLE_CLUSTER] = &cluster_table,
};

enum table_id table_named(const char *name)
{
    enum table_id id = 0;
    while (id < TABLE_COUNT && (tables[id]->flags & TABLE_INTERNAL || strcmp(tables[id]->name, name) != 0))
        id++;
    return id;
}

table_set tables_flagged(unsigned flags)
{
    table_set set = 0;
    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        if (tables[id]->flags & flags)
            set |= TABLE_BIT(id);
    return set;
}

const struct field *table_field(const struct table *table, const char *key)
{
    for (size_t i = 0; i < table->field_count; i++)
        if (strcasecmp(table->fields[i].key, key) == 0)
            return &table->fields[i];
    return NULL;
}

uint64_t table_identity(const struct table *table, const void *row)
{
    uint64_t identity = 0;

    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++) {
        if (!(field->flags & FIELD_KEY))
            continue;
        struct value value = field_value(field, row, &(struct moment){ 0 });
        identity = hash_mix(identity ^ (value.type == VALUE_TEXT ? text_hash(value.text) : value.whole));
        identity += !value.type; /* no priority is not priority 0 */
    }
    return identity;
}

static void reserve(struct section *section, size_t capacity)
{
    section->capacity = capacity;
    section->rows = reallocate(section->rows, capacity, tables[section->table]->row_size);
}

struct section *section_create(enum table_id table, size_t expected_rows)
{
    struct section *section = NEW(struct section);
    atomic_init(&section->references, 1);
    section->table = table;
    reserve(section, expected_rows);
    return section;
}

void *section_add(struct section *section)
{
    section->rows = list_make_room(section->rows, section->count, &section->capacity, tables[section->table]->row_size);
    return section_row(section, section->count++);
}

void section_append(struct section *section, const struct section *more)
{
    if (!section_count(more))
        return;
    if (section->count + more->count > section->capacity)
        reserve(section, MAX(section->count + more->count, section->capacity * 2));
    memcpy(section_row(section, section->count), more->rows, more->count * tables[section->table]->row_size);
    section->count += more->count;
}

/* Only the reference count changes after publication, hence the casts. */
const struct section *section_hold(const struct section *section)
{
    if (section)
        atomic_fetch_add(&((struct section *)section)->references, 1);
    return section;
}

void section_release(const struct section *section)
{
    while (section && atomic_fetch_sub(&((struct section *)section)->references, 1) == 1) {
        const struct section *lender = section->lender;
        free(section->rows);
        free((struct section *)section);
        section = lender;
    }
}

void section_replace(const struct section **place, const struct section *fresh)
{
    section_release(*place);
    *place = fresh;
}

void snapshot_release(struct snapshot *snapshot)
{
    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        section_replace(&snapshot->sections[id], NULL);
}
