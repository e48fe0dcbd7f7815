#include "model/snapshot.h"

#include "model/host_rows.h"

const char *snapshot_mark(char out[SNAPSHOT_MARK_SIZE], const struct snapshot *snapshot, const char *before,
                          const char *after)
{
    const char *mark = !snapshot->captured ? "SIMULATED" : snapshot->simulated ? "SIMULATED CAPTURE" : "CAPTURE";
    return snapshot->simulated || snapshot->captured
               ? format_into(out, SNAPSHOT_MARK_SIZE, "%s%s%s", before, mark, after)
               : "";
}

void snapshot_release(struct snapshot *snapshot)
{
    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        section_replace(&snapshot->sections[id], NULL);
}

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

void snapshot_expire(struct snapshot *snapshot, uint64_t elapsed_ns)
{
    snapshot_age(snapshot, elapsed_ns);
    snapshot->at.since_ns = snapshot->at.now_ns;
}

uint64_t snapshot_life_ns(const struct snapshot *snapshot)
{
    double shortest_s = 0;
    struct row row;

    SECTION_EACH (const struct source_row, source, snapshot->sections[TABLE_SOURCES])
        if (source->period_seconds > 0 && (shortest_s <= 0 || source->period_seconds < shortest_s))
            shortest_s = source->period_seconds;
    row_stamp(&row, 0, shortest_s > 0 ? (uint64_t)(MIN(shortest_s, 1e9) * (double)SECOND) : SECOND);
    return row.stale_ns;
}

size_t snapshot_bytes(const struct snapshot *snapshot)
{
    size_t bytes = sizeof(*snapshot);

    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (snapshot->sections[table])
            bytes += snapshot->sections[table]->count * tables[table]->row_size + snapshot->sections[table]->text_bytes;
    return bytes;
}
