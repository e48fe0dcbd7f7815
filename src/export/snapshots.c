#include "export/snapshots.h"

void snapshot_copy(struct snapshot *to, const struct snapshot *from)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        section_hold(from->sections[table]);
    snapshot_release(to);
    *to = *from;
}

void snapshot_age(struct snapshot *snapshot, uint64_t elapsed_ns)
{
    snapshot->at = (struct moment){ .now_ns = snapshot->at.now_ns + elapsed_ns };
    snapshot->wall_ns += elapsed_ns;
}

size_t snapshot_bytes(const struct snapshot *snapshot)
{
    size_t bytes = sizeof(*snapshot);

    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        bytes += section_count(snapshot->sections[table]) * tables[table]->row_size;
    return bytes;
}
