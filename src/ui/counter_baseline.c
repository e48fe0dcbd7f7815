#include "ui/counter_baseline.h"

#include "model/object_rows.h"

#include <stdlib.h>

#define NOT_YET_KNOWN UINT64_MAX

/* Fields have no context, and there is only one screen. */
static const struct baseline *shown;

enum growth { GROWTH_QPS, GROWTH_MRS, GROWTH_BYTES, GROWTH_COUNT };

static uint64_t held(const struct process_row *row, enum growth growth)
{
    if (growth == GROWTH_QPS)
        return ROW_HAS(row, held.objects[RESOURCE_QP]) ? row->held.objects[RESOURCE_QP] : NOT_YET_KNOWN;
    if (growth == GROWTH_MRS)
        return ROW_HAS(row, held.objects[RESOURCE_MR]) ? row->held.objects[RESOURCE_MR] : NOT_YET_KNOWN;
    return ROW_HAS(row, held.mr_bytes) ? row->held.mr_bytes : NOT_YET_KNOWN;
}

static struct origin *find_origin(const struct baseline_table *base, enum table_id table, const void *row)
{
    uint32_t at = map_get(&base->by_identity, table_identity(tables[table], row));
    return at == MAP_MISSING ? NULL : &base->origins.items[at];
}

static struct origin *add_origin(struct baseline_table *base, enum table_id table, const void *row, size_t numbers)
{
    map_put(&base->by_identity, table_identity(tables[table], row), base->origins.count);
    struct origin *origin = LIST_PUSH(base->origins);
    *origin = (struct origin){ .since_ns = NEVER, .first = base->numbers.count };
    while (numbers--)
        *LIST_PUSH(base->numbers) = NOT_YET_KNOWN;
    return origin;
}

/* Only the first section adds rows: a process that appears later has grown from nothing. */
static void note_holdings(struct baseline_table *base, const struct section *holders)
{
    bool is_first = !base->raw;

    SECTION_EACH (const struct process_row, row, holders) {
        const struct origin *origin =
            is_first ? add_origin(base, holders->table, row, GROWTH_COUNT) : find_origin(base, holders->table, row);
        for (enum growth growth = 0; origin && growth < GROWTH_COUNT; growth++)
            if (base->numbers.items[origin->first + growth] == NOT_YET_KNOWN)
                base->numbers.items[origin->first + growth] = held(row, growth);
    }
}

struct counter_offsets {
    size_t each[MAX_COLUMNS], count;
};

static struct counter_offsets counters_of(const struct table *table)
{
    struct counter_offsets offsets = { 0 };

    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++)
        if (field->storage == STORE_TOTAL)
            offsets.each[offsets.count++] = field->offset;
    return offsets;
}

static void subtract(struct origin *origin, uint64_t *bases, void *row, const struct counter_offsets *offsets,
                     uint64_t now_ns)
{
    bool starts_here = now_ns < origin->since_ns;

    if (starts_here)
        *origin = (struct origin){ .since_ns = now_ns, .first = origin->first };
    for (size_t i = 0; i < offsets->count; i++) {
        struct counter *counter = (struct counter *)((char *)row + offsets->each[i]);
        uint64_t bit = UINT64_C(1) << i;
        if (starts_here || bases[i] == NOT_YET_KNOWN)
            bases[i] = counter->known ? counter->raw : NOT_YET_KNOWN;
        if (!counter->known)
            continue;
        if (counter->raw < bases[i]) {
            origin->cleared_ns = origin->cleared ? MIN(origin->cleared_ns, now_ns) : now_ns;
            origin->cleared |= bit;
        }
        /* After somebody has cleared it, all that it holds came later. The base is kept for stepping back. */
        if (!(origin->cleared & bit) || now_ns < origin->cleared_ns)
            counter->raw -= bases[i];
    }
}

static struct section *adjust(struct baseline_table *base, const struct section *raw, uint64_t now_ns)
{
    struct counter_offsets offsets = counters_of(tables[raw->table]);
    struct section *copy = section_create(raw->table, raw->count);

    section_append(copy, raw);
    base->latest_since_ns = 0;
    for (size_t i = 0; i < copy->count; i++) {
        void *row = section_row(copy, i);
        struct origin *origin = find_origin(base, raw->table, row);
        origin = origin ? origin : add_origin(base, raw->table, row, offsets.count);
        subtract(origin, base->numbers.items + origin->first, row, &offsets, now_ns);
        base->latest_since_ns = MAX(base->latest_since_ns, origin->since_ns);
    }
    return copy;
}

bool baseline_covers(const struct baseline *baseline, const struct snapshot *snapshot)
{
    return baseline->wall_ns && snapshot->at.now_ns >= baseline->now_ns;
}

void baseline_apply(struct baseline *baseline, struct snapshot *snapshot)
{
    for (enum table_id table = 0; baseline_covers(baseline, snapshot) && table < TABLE_COUNT; table++) {
        struct baseline_table *base = &baseline->tables[table];
        const struct section *raw = snapshot->sections[table];
        bool holders = table == TABLE_PROCESSES || table == TABLE_JOBS;
        if (!raw || !(holders || tables[table]->flags & TABLE_COUNTED))
            continue;
        if (raw != base->raw) {
            section_replace(&base->adjusted, NULL);
            if (holders)
                note_holdings(base, raw);
            else
                base->adjusted = adjust(base, raw, snapshot->at.now_ns);
            section_replace(&base->raw, section_hold(raw));
        }
        if (!holders)
            section_replace(&snapshot->sections[table], section_hold(base->adjusted));
    }
}

uint64_t baseline_late_start(const struct baseline *baseline, const struct snapshot *snapshot, enum table_id table)
{
    uint64_t since_ns = baseline->tables[table].latest_since_ns;

    if (!baseline_covers(baseline, snapshot) || since_ns < baseline->now_ns + SECOND)
        return 0;
    return baseline->wall_ns + (since_ns - baseline->now_ns);
}

void baseline_clear(struct baseline *baseline)
{
    for (struct baseline_table *base = baseline->tables; base < baseline->tables + TABLE_COUNT; base++) {
        map_clear(&base->by_identity);
        free(base->origins.items);
        free(base->numbers.items);
        section_release(base->raw);
        section_release(base->adjusted);
    }
    *baseline = (struct baseline){ 0 };
}

void baseline_set(struct baseline *baseline, const struct snapshot *snapshot)
{
    baseline_clear(baseline);
    baseline->wall_ns = snapshot->wall_ns;
    baseline->now_ns = snapshot->at.now_ns;
}

static struct value growth_of(const struct process_row *row, enum growth growth)
{
    enum table_id table = row->device ? TABLE_PROCESSES : TABLE_JOBS;
    const struct baseline_table *base = &shown->tables[table];
    const struct origin *origin = find_origin(base, table, row);
    uint64_t now = held(row, growth), before = origin ? base->numbers.items[origin->first + growth] : 0;

    return now == NOT_YET_KNOWN || before == NOT_YET_KNOWN ? ABSENT : REAL((double)now - (double)before);
}

static struct value qp_growth(const void *row, const struct moment *at)
{
    return growth_of(row, GROWTH_QPS);
}

static struct value mr_growth(const void *row, const struct moment *at)
{
    return growth_of(row, GROWTH_MRS);
}

static struct value memory_growth(const void *row, const struct moment *at)
{
    return growth_of(row, GROWTH_BYTES);
}

void baseline_offer_growth(const struct baseline *baseline, const struct snapshot *snapshot, struct columns *columns)
{
#define ROW struct process_row
    static const struct field fields[GROWTH_COUNT] = {
        { DERIVED("qp_growth", head, qp_growth), "+QPS", "QPs gained since the baseline", 6, 0, UNIT_COUNT },
        { DERIVED("mr_growth", head, mr_growth), "+MRS", "MRs gained since the baseline", 6, 1, UNIT_COUNT },
        { DERIVED("memory_growth", head, memory_growth), "+MEMORY", "Memory registered since the baseline", 9, 1,
          UNIT_BYTES },
    };
    size_t own = columns->table->field_count;

    shown = baseline;
    for (size_t i = columns->count - own; i < GROWTH_COUNT; i++)
        columns->each[own + i] = (struct column){ &fields[i], .wanted = fields[i].width };
    columns->count = own + (baseline_covers(baseline, snapshot) ? GROWTH_COUNT : 0);
}
