/* Counting from a chosen moment, instead of clearing counters. */
#pragma once

#include "base/hash_map.h"
#include "model/columns.h"
#include "model/snapshot.h"

/* Where one row's counting starts. */
struct origin {
    uint64_t since_ns;   /* a row that was not being read at the baseline starts when it first is */
    uint64_t cleared_ns; /* when somebody was first seen to have cleared any of its counters */
    uint64_t cleared;    /* which, as a bit for each number */
    size_t first;        /* of its numbers */
};

struct baseline_table {
    LIST(struct origin) origins;
    struct map by_identity;
    LIST(uint64_t) numbers;
    uint64_t latest_since_ns;             /* among the rows now shown */
    const struct section *raw, *adjusted; /* the last pair, so that a redraw costs nothing */
};

/* Zeroed means none. */
struct baseline {
    uint64_t wall_ns, now_ns;
    struct baseline_table tables[TABLE_COUNT];
};

void baseline_set(struct baseline *baseline, const struct snapshot *snapshot);
void baseline_clear(struct baseline *baseline);
/* False without one, and for a snapshot from before it. */
bool baseline_covers(const struct baseline *baseline, const struct snapshot *snapshot);
/* Replaces the sections that hold counters with adjusted copies. */
void baseline_apply(struct baseline *baseline, struct snapshot *snapshot);
/* The wall time from which some rows of that table count, if it is clearly after the baseline; else 0. */
uint64_t baseline_late_start(const struct baseline *baseline, const struct snapshot *snapshot, enum table_id table);
/* Adds the columns of growth to a table of processes or jobs, or takes them away. */
void baseline_offer_growth(const struct baseline *baseline, const struct snapshot *snapshot, struct columns *columns);
