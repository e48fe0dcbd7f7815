#include "ui/lens.h"

#include "model/object_rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Fields have no context, and there is only one screen. */
static const struct lens *shown;

enum growth { GROWTH_QPS, GROWTH_MRS, GROWTH_BYTES, GROWTH_COUNT };

static uint64_t held(const struct process_row *row, enum growth growth)
{
    return growth == GROWTH_BYTES ? row->held.mr_bytes
                                  : row->held.objects[growth == GROWTH_QPS ? RESOURCE_QP : RESOURCE_MR];
}

static bool holds_objects(enum table_id table)
{
    return table == TABLE_PROCESSES || table == TABLE_JOBS;
}

static struct counter *counter_at(void *row, const struct field *field)
{
    return field->storage == STORE_TOTAL ? (struct counter *)((char *)row + field->offset) : NULL;
}

/* A row that appears later starts from when it is first seen. */
static uint64_t *numbers_of(struct baseline_table *baseline, enum table_id id, void *row)
{
    const struct table *table = tables[id];
    uint64_t identity = table_identity(table, row);

    if (map_get(&baseline->by_identity, identity) == MAP_MISSING) {
        map_put(&baseline->by_identity, identity, baseline->numbers.count);
        for (enum growth growth = 0; holds_objects(id) && growth < GROWTH_COUNT; growth++)
            *LIST_PUSH(baseline->numbers) = held(row, growth);
        for (const struct field *field = table->fields; field < table->fields + table->field_count; field++)
            if (counter_at(row, field))
                *LIST_PUSH(baseline->numbers) =
                    counter_at(row, field)->known ? counter_at(row, field)->raw : UINT64_MAX;
    }
    return baseline->numbers.items + map_get(&baseline->by_identity, identity);
}

static void subtract(const struct table *table, void *row, uint64_t *base)
{
    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++) {
        struct counter *counter = counter_at(row, field);
        if (!counter)
            continue;
        /* After somebody has cleared it, all that it holds came later. */
        if (counter->known && counter->raw < *base)
            *base = *base == UINT64_MAX ? counter->raw : 0;
        counter->raw -= counter->known ? *base : 0;
        base++;
    }
}

static struct section *copy_of(const struct section *section)
{
    struct section *copy = section_create(section->table, section->count);
    section_append(copy, section);
    copy->lender = section_hold(section->lender);
    return copy;
}

static void apply_baseline(struct baseline_table *baseline, const struct section **place)
{
    const struct section *raw = *place;

    if (holds_objects(raw->table)) {
        for (size_t i = 0; !baseline->taken && i < raw->count; i++)
            numbers_of(baseline, raw->table, section_row(raw, i));
        baseline->taken = true;
        return;
    }
    if (raw != baseline->raw) {
        section_replace(&baseline->adjusted, NULL);
        section_replace(&baseline->raw, section_hold(raw));
        struct section *copy = copy_of(raw);
        for (size_t i = 0; i < copy->count; i++)
            subtract(tables[raw->table], section_row(copy, i), numbers_of(baseline, raw->table, section_row(copy, i)));
        baseline->adjusted = copy;
    }
    section_replace(place, section_hold(baseline->adjusted));
}

static void average(struct port_row *port, const struct history *history, int slots)
{
    const struct port_history *past = history_of_port(history, port);
    struct link *link = &port->link;
    enum heat_kind kind = history_sample(history, past, 0).wait.kind;
    double wait = 0;
    int count = 0;

    for (enum series series = 0; past && series < SERIES_COUNT; series++) {
        struct counter *counter = &link->counters[(past->counts_packets ? TX_PACKETS : TX_BYTES) + series];
        float mean = history_summary(history, past, series, slots).mean;
        if (counter->has_rate && !isnan(mean))
            counter->raw_per_s = mean / (float)((past->counts_packets ? 1 : 8) << counter->shift);
    }
    for (int age = 0; kind >= HEAT_STALL && age < MIN(slots, HOST_SLOTS); age++) {
        struct heat heat = history_sample(history, past, age).wait;
        wait += heat.kind == kind ? heat.value : 0;
        count += heat.kind == kind;
    }
    if (count)
        *(kind == HEAT_TICKS ? &link->counters[XMIT_WAIT].raw_per_s : &link->stall_ratio) = (float)(wait / count);
}

void lens_apply(struct lens *lens, const struct history *history, struct snapshot *snapshot)
{
    for (enum table_id table = 0; lens->baseline_wall_ns && table < TABLE_COUNT; table++)
        if (snapshot->sections[table] && (holds_objects(table) || tables[table]->flags & TABLE_COUNTED))
            apply_baseline(&lens->baselines[table], &snapshot->sections[table]);
    if (lens->window_seconds && snapshot->sections[TABLE_PORTS]) {
        struct section *ports = copy_of(snapshot->sections[TABLE_PORTS]);
        SECTION_EACH (struct port_row, port, ports)
            average(port, history, (int)MAX(lens->window_seconds * SECOND / history->slot_ns, 1));
        section_replace(&snapshot->sections[TABLE_PORTS], ports);
    }
}

void lens_clear_baseline(struct lens *lens)
{
    for (struct baseline_table *baseline = lens->baselines; baseline < lens->baselines + TABLE_COUNT; baseline++) {
        map_clear(&baseline->by_identity);
        free(baseline->numbers.items);
        section_release(baseline->raw);
        section_release(baseline->adjusted);
        *baseline = (struct baseline_table){ 0 };
    }
    lens->baseline_wall_ns = 0;
}

void lens_set_baseline(struct lens *lens, const struct snapshot *snapshot)
{
    lens_clear_baseline(lens);
    lens->baseline_wall_ns = snapshot->wall_ns;
}

/* A process that was not there at the baseline has grown from nothing. */
static struct value growth_of(const struct process_row *row, enum growth growth)
{
    enum table_id table = row->device ? TABLE_PROCESSES : TABLE_JOBS;
    const struct baseline_table *baseline = &shown->baselines[table];
    uint32_t at = map_get(&baseline->by_identity, table_identity(tables[table], row));

    return REAL((double)held(row, growth) - (at == MAP_MISSING ? 0 : (double)baseline->numbers.items[at + growth]));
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

void lens_offer_growth(const struct lens *lens, struct columns *columns)
{
#define ROW struct process_row
    static const struct field fields[GROWTH_COUNT] = {
        { DERIVED("qp_growth", head, qp_growth), "+QPS", "QPs gained since the baseline", 6, 0, UNIT_COUNT },
        { DERIVED("mr_growth", head, mr_growth), "+MRS", "MRs gained since the baseline", 6, 1, UNIT_COUNT },
        { DERIVED("memory_growth", head, memory_growth), "+MEMORY", "Memory registered since the baseline", 9, 1,
          UNIT_BYTES },
    };
    size_t own = columns->table->field_count;

    shown = lens;
    for (size_t i = columns->count - own; i < GROWTH_COUNT; i++)
        columns->each[own + i] = (struct column){ &fields[i], .wanted = fields[i].width };
    columns->count = own + (lens->baseline_wall_ns ? GROWTH_COUNT : 0);
}
