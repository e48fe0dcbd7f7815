/* The tables, and sections: immutable, reference-counted arrays of one table's rows. */
#pragma once

#include "model/field.h"

#include <stdatomic.h>

/* Every table: its id, and the `struct table` that one of the *_rows.c files defines. */
#define ALL_TABLES(X) \
    X(TABLE_SOURCES, sources_table) \
    X(TABLE_DEVICES, devices_table) \
    X(TABLE_PCI_FUNCTIONS, pci_functions_table) \
    X(TABLE_RESOURCES, resources_table) \
    X(TABLE_PORTS, ports_table) \
    X(TABLE_COUNTERS, counters_table) \
    X(TABLE_VLS, vls_table) \
    X(TABLE_PRIORITIES, priorities_table) \
    X(TABLE_ROCE, roce_table) \
    X(TABLE_LLDP_NEIGHBORS, lldp_neighbors_table) \
    X(TABLE_GIDS, gids_table) \
    X(TABLE_PKEYS, pkeys_table) \
    X(TABLE_QPS, qps_table) \
    X(TABLE_CQS, cqs_table) \
    X(TABLE_MRS, mrs_table) \
    X(TABLE_PDS, pds_table) \
    X(TABLE_SRQS, srqs_table) \
    X(TABLE_CTXS, ctxs_table) \
    X(TABLE_CM_IDS, cm_ids_table) \
    X(TABLE_COUNTER_SETS, counter_sets_table) \
    X(TABLE_PROCESSES, processes_table) \
    X(TABLE_JOBS, jobs_table) \
    X(TABLE_JOB_PARTS, job_parts_table) \
    X(TABLE_UNACCOUNTED, unaccounted_table) \
    X(TABLE_JOB_PAIRS, job_pairs_table) \
    X(TABLE_GPUS, gpus_table) \
    X(TABLE_AFFINITY, affinity_table) \
    X(TABLE_PCIE_TREE, pcie_tree_table) \
    X(TABLE_GPU_ACTIVITY, gpu_activity_table) \
    X(TABLE_GPU_LINKS, gpu_links_table) \
    X(TABLE_GPU_PROCESSES, gpu_processes_table) \
    X(TABLE_SMS, sms_table) \
    X(TABLE_SWITCH_PORTS, switch_ports_table) \
    X(TABLE_FABRIC_NODES, fabric_nodes_table) \
    X(TABLE_FABRIC_PORTS, fabric_ports_table) \
    X(TABLE_NODE_DETAILS, node_details_table) \
    X(TABLE_DISCARDS, discards_table) \
    X(TABLE_PHY, phy_table) \
    X(TABLE_PEER_PHY, peer_phy_table) \
    X(TABLE_PHY_LANES, phy_lanes_table) \
    X(TABLE_FEC_HISTOGRAM, fec_histogram_table) \
    X(TABLE_FABRIC_PHY, fabric_phy_table) \
    X(TABLE_FABRIC_PHY_LANES, fabric_phy_lanes_table) \
    X(TABLE_FABRIC_FEC_HISTOGRAM, fabric_fec_histogram_table) \
    X(TABLE_SWITCH_VITALS, switch_vitals_table) \
    X(TABLE_DEAD_ENDS, dead_ends_table) \
    X(TABLE_HOPS, hops_table) \
    X(TABLE_CONGESTION, congestion_table) \
    X(TABLE_FINDINGS, findings_table) \
    X(TABLE_EVENTS, events_table) \
    X(TABLE_EPISODES, episodes_table) \
    X(TABLE_LOG_ERRORS, log_errors_table) \
    X(TABLE_DIAGNOSIS, diagnosis_table) \
    X(TABLE_WATCHED_QPS, watched_qps_table) \
    X(TABLE_SAMPLED_QPS, sampled_qps_table) \
    X(TABLE_PEERS, peers_table) \
    X(TABLE_FORWARDING, forwarding_table) \
    X(TABLE_FABRIC_VLS, fabric_vls_table) \
    X(TABLE_CLUSTER, cluster_table) \
    X(TABLE_DIFFERENCES, differences_table)

#define TABLE_ID(id, name) id,
enum table_id { ALL_TABLES(TABLE_ID) TABLE_COUNT };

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

#define TABLE_DECLARATION(id, name) extern const struct table name;
ALL_TABLES(TABLE_DECLARATION)
extern const struct table *const tables[TABLE_COUNT];

/* Returns TABLE_COUNT if no table has that name. */
enum table_id table_named(const char *name);
table_set tables_flagged(unsigned flags);
const struct field *table_field(const struct table *table, const char *key);
/* A hash of the row's key fields, so it is equal for the same object in any section. */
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
    const struct section *whole; /* of a slice: the section that owns its rows */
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
/* Some rows of `whole`, without a copy. It holds a reference to `whole`, whose rows must never move again. */
const struct section *section_slice(const struct section *whole, size_t first, size_t count);
/* Both accept NULL. */
const struct section *section_hold(const struct section *section);
void section_release(const struct section *section);
/* Releases the section in `*slot`, and takes over the reference to `fresh`. */
void section_replace(const struct section **slot, const struct section *fresh);
/* Replaces the section in `*slot`, which may be NULL, by a copy of the rows to keep, unless that is all of them. */
void section_keep(const struct section **slot, bool (*keeps)(const void *row, const void *context),
                  const void *context);

static inline size_t section_count(const struct section *section)
{
    return section ? section->count : 0;
}

static inline void *section_row(const struct section *section, size_t index)
{
    return (char *)section->rows + index * tables[section->table]->row_size;
}

/* Loops over the rows of a section that may be NULL. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type`, `row` and `each` are parts of a declaration. */
#define SECTION_EACH(type, row, section) \
    for (type *row = (section) ? (section)->rows : NULL, *row##_end = row ? row + (section)->count : NULL; \
         row != row##_end; row++)
#define TABLE_EACH_FIELD(each, table) \
    for (const struct field *each = (table)->fields; each < (table)->fields + (table)->field_count; each++)
/* NOLINTEND(bugprone-macro-parentheses) */
