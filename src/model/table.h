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
    TABLE_COUNT
};

typedef uint64_t table_set;
#define TABLE_BIT(id) ((table_set)1 << (id))
#define TABLE(name) TABLE_BIT(TABLE_##name)

enum table_flags {
    TABLE_DEFAULT = 1 << 0,  /* exported unless --tables says otherwise */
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
/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is a declarator. */
#define TABLE_EACH_FIELD(each, table) \
    for (const struct field *each = (table)->fields; each < (table)->fields + (table)->field_count; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

extern const struct table *const tables[TABLE_COUNT];

/* TABLE_COUNT if there is none of that name. */
enum table_id table_named(const char *name);
table_set tables_flagged(unsigned flags);
const struct field *table_field(const struct table *table, const char *key);
/* Equal for the same object in any section. */
uint64_t table_identity(const struct table *table, const void *row);

/* Fits "[IPv6 address]:port". The limit also bounds what a row from a file can cost. */
enum { OWNED_TEXT_SIZE = 56 };

struct section {
    atomic_uint references;
    enum table_id table;
    size_t count, capacity;
    void *rows;
    const struct field *first_owned, *end_owned; /* every field of owned text lies in this range */
    struct text_block *text_blocks;
    size_t text_bytes;
};

struct section *section_create(enum table_id table, size_t expected_rows);
/* Appends a zeroed row; earlier rows may move. Only before the section is shared. */
void *section_add(struct section *section);
/* Appends a copy of a row and of its owned text. After a plain assignment, the text would die with the original. */
void *section_add_copy(struct section *section, const void *row);
/* Copies text into the section, cut to OWNED_TEXT_SIZE. NULL or empty text gives an absent value. */
struct owned_text section_own_text(struct section *section, const char *text);
/* Appends copies of all rows of `more`, which may be NULL. */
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
