/* Snapshots: one section of each table, and the time at which they were taken. */
#pragma once

#include "model/table.h"

/* The most memory that the rows of one snapshot from a file or a stream may take. */
#define SNAPSHOT_MAX_BYTES ((size_t)512 << 20)

enum { SNAPSHOT_MARK_SIZE = 32 };

/* Everything known about one host at one moment. A table that was not collected is NULL. */
struct snapshot {
    const struct section *sections[TABLE_COUNT];
    struct moment at;
    uint64_t wall_ns;
    const char *host;
    bool simulated;
    bool captured; /* decoded from a file of rdmatop capture */
};

/* SIMULATED, CAPTURE or both, between those two texts. It is empty for values read from real hardware. */
const char *snapshot_mark(char out[SNAPSHOT_MARK_SIZE], const struct snapshot *snapshot, const char *before,
                          const char *after);

#define SNAPSHOT_MARK(snapshot, before, after) snapshot_mark((char[SNAPSHOT_MARK_SIZE]){ 0 }, snapshot, before, after)

void snapshot_release(struct snapshot *snapshot);
/* Replaces `to`, and shares the sections. */
void snapshot_copy(struct snapshot *to, const struct snapshot *from);
/* Moves its clock on without new data: ages grow, and rows go stale when they are due. */
void snapshot_age(struct snapshot *snapshot, uint64_t elapsed_ns);
/* The same, but marks every row stale at once, for a source that is known to have stopped. */
void snapshot_expire(struct snapshot *snapshot, uint64_t elapsed_ns);
/* How long it stays fresh if no other follows: until the most frequently read rows go stale. */
uint64_t snapshot_life_ns(const struct snapshot *snapshot);
size_t snapshot_bytes(const struct snapshot *snapshot);
