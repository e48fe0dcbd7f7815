/* The latest section of each table. Its lock guards only the pointers, so nothing slow happens under it. */
#pragma once

#include "model/snapshot.h"

struct store;

struct store *store_create(void);
void store_destroy(struct store *store);

/* Takes the caller's reference. NULL withdraws the table. */
void store_publish(struct store *store, enum table_id table, const struct section *section);
/* The caller releases it. NULL if the table is not collected. */
const struct section *store_acquire(struct store *store, enum table_id table);
/* The same, after waiting at most `patience_ns` for a section whose first row was read at or after `since_ns`. */
const struct section *store_await(struct store *store, enum table_id table, uint64_t since_ns, uint64_t patience_ns);
/* Replaces the snapshot's sections with the latest, all taken at one instant. */
void store_snapshot(struct store *store, struct snapshot *snapshot);

/* For the one reader that sleeps on the store: an eventfd that becomes readable when a watched table is published. */
int store_watch(struct store *store, table_set watched);
