/* Each receiver's error counts of the last hour or two, which `check --state` keeps between runs. */
#pragma once

#include "base/hash_map.h"
#include "model/phy_rows.h"

enum { BER_MARKED_COUNTS = 2 * BER_LANE_0 };

struct ber_record {
    uint64_t key;
    uint64_t epoch; /* a hash of all that ends a span when it changes: the module, the link's mode and its failures */
    uint64_t seen_ns;
    /* A span starts at the first mark, and moves on to the second when that is an hour old. 0 means no mark. */
    uint64_t marks_ns[2];
    uint64_t errors[BER_MARKED_COUNTS]; /* those of the first mark by enum ber_kind, then those of the second */
    uint64_t last_errors[BER_LANE_0];   /* at `seen_ns` */
};

/* Zeroed means empty. */
struct ber_history {
    LIST(struct ber_record) records;
    struct map by_key;
};

/* Zeroed means that there is no span yet. */
struct error_span {
    double seconds, errors[BER_LANE_0];
    double last_seconds, last_errors[BER_LANE_0]; /* the part since the reading before */
};

/* Finds or adds a record, which is valid until the next call. */
struct ber_record *ber_history_record(struct ber_history *history, uint64_t key);
/* Takes a reading that was made at `read_ns`, and returns the errors up to it. Both times are wall-clock times. */
struct error_span ber_record_advance(struct ber_record *record, const struct phy_row *end, uint64_t link_epoch,
                                     uint64_t read_ns, uint64_t wall_ns);
void ber_history_free(struct ber_history *history);
