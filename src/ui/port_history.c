#include "ui/port_history.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Slots are counted from far enough before the first snapshot that a rewind stays positive. */
#define FIRST_SLOT (INT64_C(1) << 32)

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

void history_clear(struct history *history)
{
    LIST_EACH (port, history->ports)
        free(*port);
    for (size_t i = 0; i < FINE_SLOTS; i++)
        free(history->fine[i].packed);
    for (size_t i = 0; i < COARSE_SLOTS; i++)
        free(history->coarse[i].packed);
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

static struct fabric_slot *open_slot(struct fabric_slot *ring, size_t size, int64_t slot, size_t ports)
{
    struct fabric_slot *opened = &ring[slot % (int64_t)size];
    size_t kept = opened->slot == slot ? opened->ports : 0;

    if (ports > opened->ports || !opened->packed)
        opened->packed = reallocate(opened->packed, opened->ports = ports, sizeof(*opened->packed));
    memset(opened->packed + kept, 0, (opened->ports - kept) * sizeof(*opened->packed));
    opened->slot = slot;
    return opened;
}

static void take_fabric(struct history *history, const struct section *ports, const struct moment *at, bool bridge)
{
    struct map *positions = &history->fabric_positions;

    SECTION_EACH (const struct fabric_port_row, port, ports)
        if (map_get(positions, key_of_fabric_port(port)) == MAP_MISSING)
            map_put(positions, key_of_fabric_port(port), positions->count);
    struct fabric_slot *fine = open_slot(history->fine, FINE_SLOTS, history->now, positions->count);
    struct fabric_slot *coarse =
        open_slot(history->coarse, COARSE_SLOTS, history->now / SLOTS_IN_COARSE, positions->count);
    SECTION_EACH (const struct fabric_port_row, port, ports) {
        uint32_t position = map_get(positions, key_of_fabric_port(port));
        for (enum metric metric = 0; metric < LINK_METRIC_COUNT; metric++) {
            struct heat heat = heat_of(metric, port, &port->link, at, true);
            bool first_sample = heat.kind == HEAT_UNKNOWN && !port->link.counters[TX_PACKETS].has_rate;
            uint8_t packed = fine->packed[position][metric] = first_sample ? HEAT_NONE : heat_pack(heat);
            uint8_t *worst = &coarse->packed[position][metric];
            if (*worst != HEAT_DOWN && (packed > *worst || packed == HEAT_DOWN))
                *worst = packed;
        }
    }
    if (bridge)
        memcpy(open_slot(history->fine, FINE_SLOTS, history->now - 1, fine->ports)->packed, fine->packed,
               fine->ports * sizeof(*fine->packed));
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

    return heat_unpack(found && position < found->ports ? found->packed[position][metric] : 0, metric);
}
