/* What the user has asked to see numbers through: a baseline in place of clearing counters, and an averaging window. */
#pragma once

#include "model/columns.h"
#include "ui/history.h"

struct baseline_table {
    bool taken;
    struct map by_identity; /* to a row's first number */
    LIST(uint64_t) numbers;
    const struct section *raw, *adjusted; /* the last pair, so that a redraw costs nothing */
};

/* Zeroed means plain numbers. */
struct lens {
    uint64_t baseline_wall_ns; /* 0 for none */
    struct baseline_table baselines[TABLE_COUNT];
    unsigned window_seconds;
};

void lens_set_baseline(struct lens *lens, const struct snapshot *snapshot);
void lens_clear_baseline(struct lens *lens);
/* Replaces sections of the snapshot with adjusted copies. */
void lens_apply(struct lens *lens, const struct history *history, struct snapshot *snapshot);
/* Adds the columns of growth since the baseline to a table of processes or jobs, or takes them away. */
void lens_offer_growth(const struct lens *lens, struct columns *columns);
