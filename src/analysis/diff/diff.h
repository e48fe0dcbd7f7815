/* How two snapshots differ: one host or fabric before and after, or two hosts side by side. */
#pragma once

#include "model/finding_rows.h"

/* The differences table, or NULL if the two have no table in common that could be compared. */
struct section *diff_snapshots(const struct snapshot *before, const struct snapshot *after);

/* The rest is for the files in this folder. */
PRINTF_LIKE(5)
struct difference_row *difference_add(struct section *differences, enum difference_kind kind, enum table_id table,
                                      struct subject subject, const char *message, ...);
/* Removes what seems lost or new only because the SA hid it from one of the two. */
void diff_drop_hidden(struct section *differences, const struct snapshot *before, const struct snapshot *after);
void diff_cables(struct section *differences, const struct section *before, const struct section *after);
