#include "ui/port_history.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Slots are counted from far enough before the first snapshot that a rewind stays positive. */
#define FIRST_SLOT (INT64_C(1) << 32)

enum { PORTS_IN_BLOCK = 512 };

static uint64_t key_of_port(const struct port_row *port)
{
    return hash_mix((uintptr_t)port->device) + port->port;
}

static uint64_t key_of_fabric_port(const struct fabric_port_row *port)
{
    return hash_mix(port->guid) + port->port;
}

static int64_t slot_at(const struct history *history, uint64_t now_ns)
{
    return FIRST_SLOT + llround((double)(int64_t)(now_ns - history->origin_ns) / (double)history->slot_ns);
}

static void free_slot(struct fabric_slot *slot)
{
    LIST_EACH (block, slot->blocks)
        for (enum metric metric = 0; metric < LINK_METRIC_COUNT; metric++)
            free(block->each[metric]);
    free(slot->blocks.items);
}

void history_clear(struct history *history)
{
    LIST_EACH (port, history->ports)
        free(*port);
    for (size_t i = 0; i < FINE_SLOTS; i++)
        free_slot(&history->fine[i]);
    for (size_t i = 0; i < COARSE_SLOTS; i++)
        free_slot(&history->coarse[i]);
    free(history->ports.items);
    free(history->managers.managers.items);
    map_clear(&history->by_port);
    map_clear(&history->fabric_positions);
    *history = (struct history){ 0 };
}

int history_length(const struct history *history)
{
    return history->first ? (int)CLAMP(history->now - history->first + 1, 1, HOST_SLOTS) : 1;
}

static struct port_history *find_or_add(struct history *history, const struct port_row *port)
{
    uint64_t key = key_of_port(port);
    uint32_t at = map_get(&history->by_port, key);

    if (at < history->ports.count && history->ports.items[at]->key == key)
        return history->ports.items[at];
    /* Devices that come and go under new names must not add up for ever. */
    for (at = 0; at < history->ports.count && history->ports.items[at]->last_slot > history->now - HOST_SLOTS;)
        at++;
    if (at == history->ports.count)
        *LIST_PUSH(history->ports) = NEW(struct port_history);
    history->ports.items[at]->key = key;
    map_put(&history->by_port, key, at);
    return history->ports.items[at];
}

static void take_port(struct history *history, const struct port_row *port, const struct moment *at, bool bridge)
{
    struct port_history *past = find_or_add(history, port);
    struct port_sample sample = { .slot = history->now, .wait = heat_of(METRIC_WAIT, port, &port->link, at, true) };

    past->counts_packets = !port->link.counters[TX_BYTES].known && port->link.counters[TX_PACKETS].known;
    past->last_slot = MAX(past->last_slot, history->now);
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        const struct counter *counter = &port->link.counters[(past->counts_packets ? TX_PACKETS : TX_BYTES) + series];
        bool known = counter->has_rate && !row_is_stale(port, at);
        sample.rates[series] = known ? (float)counter_rate(counter) * (past->counts_packets ? 1.0F : 8.0F) : NAN;
    }
    if (!isnan(sample.rates[SERIES_TX]) && (!history->first || history->now < history->first))
        history->first = history->now;
    /* A port's first sample has no rates, and wait can take one sample more. Those are left blank, not marked. */
    if (sample.wait.kind == HEAT_UNKNOWN && history->now <= history->first)
        sample.wait.kind = HEAT_NONE;
    if (sample.wait.kind == HEAT_UNKNOWN && past->samples[(history->now - 1) % HOST_SLOTS].slot != history->now - 1 &&
        !bridge)
        sample.wait.kind = HEAT_NONE;
    for (; sample.slot >= history->now - bridge; sample.slot--)
        past->samples[sample.slot % HOST_SLOTS] = sample;
}

static uint8_t packed_at(const struct fabric_slot *slot, size_t position, enum metric metric)
{
    if (position / PORTS_IN_BLOCK >= slot->blocks.count)
        return HEAT_NONE;
    const struct heat_block *block = &slot->blocks.items[position / PORTS_IN_BLOCK];
    return block->each[metric] ? block->each[metric][position % PORTS_IN_BLOCK] : block->all[metric];
}

static void set_block(struct heat_block *block, enum metric metric, const uint8_t values[PORTS_IN_BLOCK])
{
    block->all[metric] = values[0];
    if (memcmp(values, values + 1, PORTS_IN_BLOCK - 1) == 0) {
        free(block->each[metric]);
        block->each[metric] = NULL;
    } else {
        block->each[metric] = memcpy(reallocate(block->each[metric], PORTS_IN_BLOCK, 1), values, PORTS_IN_BLOCK);
    }
}

static uint8_t worse_of(uint8_t kept, uint8_t fresh)
{
    return kept == HEAT_DOWN || fresh == HEAT_DOWN ? HEAT_DOWN : MAX(kept, fresh);
}

/* The packed heats of one sample, for a block of ports. */
typedef uint8_t sampled_block[LINK_METRIC_COUNT][PORTS_IN_BLOCK];

static void fill_slot(struct fabric_slot *slot, int64_t number, sampled_block *sampled, size_t blocks, bool keeps_worst)
{
    bool merges = keeps_worst && slot->slot == number;

    while (slot->blocks.count < blocks)
        (void)LIST_PUSH(slot->blocks);
    for (size_t block = 0; block < blocks; block++) {
        for (enum metric metric = 0; metric < LINK_METRIC_COUNT; metric++) {
            uint8_t values[PORTS_IN_BLOCK];
            memcpy(values, sampled[block][metric], sizeof(values));
            for (size_t i = 0; merges && i < PORTS_IN_BLOCK; i++)
                values[i] = worse_of(packed_at(slot, block * PORTS_IN_BLOCK + i, metric), values[i]);
            set_block(&slot->blocks.items[block], metric, values);
        }
    }
    slot->slot = number;
}

static void take_fabric(struct history *history, const struct section *ports, const struct moment *at, bool bridge)
{
    struct map *positions = &history->fabric_positions;
    /* There is room even if every port is new. */
    sampled_block *sampled = allocate((positions->count + ports->count) / PORTS_IN_BLOCK + 1, sizeof(*sampled));

    SECTION_EACH (const struct fabric_port_row, port, ports) {
        size_t position = map_get(positions, key_of_fabric_port(port));
        if (position == MAP_MISSING) {
            position = positions->count;
            map_put(positions, key_of_fabric_port(port), position);
        }
        for (enum metric metric = 0; metric < LINK_METRIC_COUNT; metric++) {
            struct heat heat = heat_of(metric, port, &port->link, at, true);
            bool first_sample = heat.kind == HEAT_UNKNOWN && !port->link.counters[TX_PACKETS].has_rate;
            sampled[position / PORTS_IN_BLOCK][metric][position % PORTS_IN_BLOCK] =
                first_sample ? HEAT_NONE : heat_pack(heat);
        }
    }
    size_t blocks = (positions->count + PORTS_IN_BLOCK - 1) / PORTS_IN_BLOCK;
    for (int64_t slot = history->now - bridge; slot <= history->now; slot++)
        fill_slot(&history->fine[slot % FINE_SLOTS], slot, sampled, blocks, false);
    int64_t span = history->now / SLOTS_IN_COARSE;
    fill_slot(&history->coarse[span % COARSE_SLOTS], span, sampled, blocks, true);
    free(sampled);
}

void history_take(struct history *history, const struct snapshot *snapshot, uint64_t slot_ns)
{
    const struct section *fabric = snapshot->sections[TABLE_FABRIC_PORTS];

    if (history->slot_ns != slot_ns || history->host != snapshot->host) {
        history_clear(history);
        history->host = snapshot->host;
        history->slot_ns = slot_ns;
        history->origin_ns = snapshot->at.now_ns;
    }
    int64_t before = history->now;
    history->now = slot_at(history, snapshot->at.now_ns);
    /* Jitter now and then steps over a slot. */
    bool bridge = history->now == before + 2;
    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS])
        take_port(history, port, &snapshot->at, bridge);
    manager_history_take(&history->managers, snapshot, history->now - bridge, history->now, slot_ns);
    fabric = fabric ? fabric : snapshot->sections[TABLE_SWITCH_PORTS];
    uint64_t mark =
        section_count(fabric) ? hash_mix((uintptr_t)fabric) ^ ((const struct row *)fabric->rows)->read_ns : 0;
    if (mark && (history->now != before || mark != history->fabric_mark))
        take_fabric(history, fabric, &snapshot->at, bridge);
    history->fabric_mark = mark;
}

/* NULL if nothing is kept of that slot. */
static const struct fabric_slot *fabric_slot_at(const struct history *history, int64_t now, int64_t age)
{
    int64_t slot = now - age, span = slot / SLOTS_IN_COARSE;
    const struct fabric_slot *fine = &history->fine[slot % FINE_SLOTS], *coarse = &history->coarse[span % COARSE_SLOTS];

    return fine->slot == slot ? fine : age >= FINE_SLOTS && coarse->slot == span ? coarse : NULL;
}

uint64_t history_gap_ns(const struct history *history, const struct snapshot *snapshot, uint64_t slot_ns,
                        uint64_t reach_ns, bool of_fabric)
{
    int64_t oldest = of_fabric ? FABRIC_SLOTS - SLOTS_IN_COARSE : HOST_SLOTS - 1;

    if (history->slot_ns != slot_ns || history->host != snapshot->host || !(of_fabric || history->ports.count))
        return (uint64_t)oldest * slot_ns;
    int64_t now = slot_at(history, snapshot->at.now_ns);
    for (int64_t age = MIN(oldest, (int64_t)(reach_ns / slot_ns)); age > 0; age--)
        if (of_fabric ? !fabric_slot_at(history, now, age)
                      : history->ports.items[0]->samples[(now - age) % HOST_SLOTS].slot != now - age)
            return (uint64_t)age * slot_ns;
    return 0;
}

const struct port_history *history_of_port(const struct history *history, const struct port_row *port)
{
    uint32_t at = map_get(&history->by_port, key_of_port(port));
    return at == MAP_MISSING || history->ports.items[at]->key != key_of_port(port) ? NULL : history->ports.items[at];
}

struct port_sample history_sample(const struct history *history, const struct port_history *port, int age)
{
    int64_t slot = history->now - age;

    if (port && port->samples[slot % HOST_SLOTS].slot == slot)
        return port->samples[slot % HOST_SLOTS];
    return (struct port_sample){ .rates = { NAN, NAN } };
}

struct series_summary history_summary(const struct history *history, const struct port_history *port,
                                      enum series series, int slots)
{
    double sum = 0;
    float peak = NAN;
    int count = 0;

    for (int age = 0; age < MIN(slots, HOST_SLOTS); age++) {
        float rate = history_sample(history, port, age).rates[series];
        peak = fmaxf(peak, rate);
        sum += isnan(rate) ? 0 : rate;
        count += !isnan(rate);
    }
    return (struct series_summary){ count ? (float)(sum / count) : NAN, peak };
}

struct heat history_fabric_heat(const struct history *history, const struct fabric_port_row *port, enum metric metric,
                                int age)
{
    uint32_t position = map_get(&history->fabric_positions, key_of_fabric_port(port));
    const struct fabric_slot *found = fabric_slot_at(history, history->now, age);

    return heat_unpack(found ? packed_at(found, position, metric) : HEAT_NONE, metric);
}
