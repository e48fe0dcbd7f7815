/* What one sample of a recording holds: a snapshot of each of its hosts. The first one's time is the sample's. */
#pragma once

#include "model/snapshot.h"

enum { ROUND_MAX_HOSTS = 4096 };
/* The most memory that the rows of all hosts after the first may take. */
#define ROUND_MAX_BYTES ((size_t)2047 << 20)

/* A LIST. Zeroed means empty. Host names are interned. */
struct round {
    struct snapshot *items;
    size_t count, capacity;
};

/* Lends one snapshot as a round, for reading only. */
#define ROUND_OF(only) (&(const struct round){ .items = (struct snapshot *)(only), .count = 1 })

/* Releases the snapshots, and keeps the list's memory. */
void round_clear(struct round *round);
void round_free(struct round *round);
/* Replaces `to`, and shares the sections. */
void round_copy(struct round *to, const struct round *from);
/* Returns that host's snapshot, or NULL. The search starts at position `hint`. */
struct snapshot *round_find(const struct round *round, const char *host, size_t hint);
