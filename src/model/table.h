/* The tables, and sections: immutable, reference-counted arrays of one table's rows. */
#pragma once

#include "model/field.h"

#include <stdatomic.h>

enum table_id {
    TABLE_SOURCES,
    TABLE_DEVICES,
    TABLE_PCI_FUNCTIONS,
    TABLE_RESOURCES,
    TABLE_PORTS,
    TABLE_COUNTERS,
    TABLE_VLS,
    TABLE_PRIORITIES,
    TABLE_GIDS,
    TABLE_PKEYS,
    TABLE_QPS,
    TABLE_CQS,
    TABLE_MRS,
    TABLE_PDS,
    TABLE_SRQS,
    TABLE_CTXS,
    TABLE_CM_IDS,
    TABLE_COUNTER_SETS,
    TABLE_PROCESSES,
    TABLE_JOBS,
    TABLE_SMS,
    TABLE_SWITCH_PORTS,
    TABLE_FABRIC_NODES,
    TABLE_FABRIC_PORTS,
    TABLE_NODE_DETAILS,
    TABLE_DISCARDS,
    TABLE_DEAD_ENDS,
    TABLE_HOPS,
    TABLE_CONGESTION,
    TABLE_FINDINGS,
    TABLE_EVENTS,
    TABLE_EPISODES,
    TABLE_WATCHED_QPS,
    TABLE_FORWARDING,
    TABLE_DIFFERENCES,
    TABLE_CLUSTER,
    TABLE_COUNT
};

typedef uint64_t table_set;
#define TABLE_BIT(id) ((table_set)1 << (id))
#define TABLE(name) TABLE_BIT(TABLE_##name)

enum table_flags {
    TABLE_USUAL = 1 << 0,    /* exported unless --tables says otherwise */
    TABLE_FABRIC = 1 << 1,   /* needs the whole subnet swept */
    TABLE_RATES = 1 << 2,    /* needs two samples */
    TABLE_COUNTED = 1 << 3,  /* holds counters, so its rows can be saturated or reset */
    TABLE_INTERNAL = 1 << 4, /* not offered to --tables */
};

struct table {
    const char *name, *help;
    unsigned flags;
    size_t row_size;
    const struct field *fields;
    size_t field_count;
};
#define FIELDS(array) .row_size = sizeof(ROW), .fields = (array), .field_count = ARRAY_LEN(array)

extern const struct table *const tables[TABLE_COUNT];

/* TABLE_COUNT if there is none of that name. */
enum table_id table_named(const char *name);
table_set tables_flagged(unsigned flags);
const struct field *table_field(const struct table *table, const char *key);
/* Equal for the same object in any section. */
uint64_t table_identity(const struct table *table, const void *row);

struct section {
    atomic_uint references;
    enum table_id table;
    size_t count, capacity;
    void *rows;
    const struct section *lender; /* kept alive because rows point at its text */
};

struct section *section_create(enum table_id table, size_t expected_rows);
/* Appends a zeroed row; earlier rows may move. Only before the section is shared. */
void *section_add(struct section *section);
/* Copies in another section's rows, if there is one. */
void section_append(struct section *section, const struct section *more);
/* Both accept NULL. */
const struct section *section_hold(const struct section *section);
void section_release(const struct section *section);
/* Releases what `*place` held and takes over the reference to `fresh`. */
void section_replace(const struct section **place, const struct section *fresh);

static inline size_t section_count(const struct section *section)
{
    return section ? section->count : 0;
}

static inline void *section_row(const struct section *section, size_t index)
{
    return (char *)section->rows + index * tables[section->table]->row_size;
}

/* Loops over the rows of a section that may be NULL. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` and `row` are parts of a declaration. */
#define SECTION_EACH(type, row, section) \
    for (type *row = (section) ? (section)->rows : NULL, *row##_end = row ? row + (section)->count : NULL; \
         row != row##_end; row++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Everything known about one host at one moment. A table that was not collected is NULL. */
struct snapshot {
    const struct section *sections[TABLE_COUNT];
    struct moment at;
    uint64_t wall_ns;
    const char *host;
    bool simulated;
};

void snapshot_release(struct snapshot *snapshot);
