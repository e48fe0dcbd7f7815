/* Snapshots for the tests of exports and recordings. */
#pragma once

#include "export/json_write.h"
#include "rig.h"

#include <stdlib.h>

#define EVERY_TABLE ((TABLE_BIT(TABLE_COUNT) - 1) & ~tables_flagged(TABLE_INTERNAL))
#define START_NS (UINT64_C(1800000000) * SECOND)

/* Advances the clock by a second, and returns the snapshot that an export would get. */
static inline struct snapshot *next_sample(struct rig *rig, table_set wanted)
{
    sim_advance(rig->sim, SECOND);
    rig_export(rig, wanted);
    rig->snapshot.host = "test";
    return &rig->snapshot;
}

/* The caller frees it. */
static inline char *text_of(void (*write)(FILE *, const struct snapshot *, const struct selection *),
                            const struct snapshot *snapshot)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    write(out, snapshot, &(struct selection){ .tables = EVERY_TABLE });
    fclose(out);
    return text;
}
