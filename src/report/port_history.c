#include "report/port_history.h"

#include "analysis/history/episodes.h"
#include "model/fabric_rows.h"

#include <stdlib.h>
#include <string.h>

#define NARROWEST_COLUMN (SECOND / 64)
/* Twice the largest fabric that rdmatop is tested on. */
enum { MOST_PORTS = 1 << 17 };

/* The columns that one sample stands for. */
struct span {
    uint64_t first, last;
};

static void double_width(struct port_history *history)
{
    struct traffic sent[MOST_COLUMNS] = { 0 };

    LIST_EACH (past, history->ports) {
        uint8_t shades[MOST_COLUMNS] = { 0 };
        for (uint64_t column = history->first_column; column <= history->last_column; column++)
            shades[column / 2 % MOST_COLUMNS] =
                MAX(shades[column / 2 % MOST_COLUMNS], past->shades[column % MOST_COLUMNS]);
        memcpy(past->shades, shades, sizeof(shades));
    }
    for (uint64_t column = history->first_column; column <= history->last_column; column++) {
        sent[column / 2 % MOST_COLUMNS].sum_bps += history->sent[column % MOST_COLUMNS].sum_bps;
        sent[column / 2 % MOST_COLUMNS].samples += history->sent[column % MOST_COLUMNS].samples;
    }
    memcpy(history->sent, sent, sizeof(sent));
    history->width_ns *= 2;
    history->first_column /= 2;
    history->last_column /= 2;
}

/* A rate is about the time before its sample: the columns whose middles lie in it, or else the one that holds it. */
static struct span span_of(uint64_t wall_ns, uint64_t step_ns, uint64_t width_ns)
{
    uint64_t first = (wall_ns - step_ns + width_ns / 2) / width_ns, after = (wall_ns + width_ns / 2) / width_ns;
    uint64_t middle = (wall_ns - step_ns / 2) / width_ns;

    return first < after ? (struct span){ first, after - 1 } : (struct span){ middle, middle };
}

static struct span make_room(struct port_history *history, uint64_t wall_ns, uint64_t step_ns)
{
    if (!history->width_ns) {
        history->width_ns = NARROWEST_COLUMN;
        history->first_column = history->last_column = wall_ns / NARROWEST_COLUMN;
    }
    for (;; double_width(history)) {
        struct span span = span_of(wall_ns, step_ns, history->width_ns);
        uint64_t first = MIN(span.first, history->first_column), last = MAX(span.last, history->last_column);
        if (last - first < MOST_COLUMNS) {
            history->first_column = first;
            history->last_column = last;
            return span;
        }
    }
}

static uint64_t key_of(const char *device, uint64_t guid, uint32_t port)
{
    return hash_mix(guid ? guid : (uintptr_t)device) + port;
}

static struct port_past *find(const struct port_history *history, uint64_t key)
{
    uint32_t at = map_get(&history->by_key, key);
    return at == MAP_MISSING ? NULL : &history->ports.items[at];
}

const struct port_past *port_history_find(const struct port_history *history, const char *device, uint32_t port)
{
    return find(history, key_of(device, 0, port));
}

static struct port_past *past_of(struct port_history *history, const char *name, uint64_t guid, uint32_t port)
{
    uint64_t key = key_of(name, guid, port);
    struct port_past *past = find(history, key);

    if (past || history->ports.count == MOST_PORTS)
        return past;
    map_put(&history->by_key, key, history->ports.count);
    past = LIST_PUSH(history->ports);
    past->name = name;
    past->guid = guid;
    past->port = port;
    return past;
}

static void paint(struct port_past *past, struct span span, uint8_t shade)
{
    for (uint64_t column = span.first; column <= span.last; column++)
        past->shades[column % MOST_COLUMNS] = MAX(past->shades[column % MOST_COLUMNS], shade);
}

static void take_wait(struct port_past *past, struct heat heat, struct span span)
{
    int level = heat_level(heat);
    uint8_t shade = heat.kind >= HEAT_STALL       ? (uint8_t)(SHADE_IDLE + level)
                    : heat.kind == HEAT_DOWN      ? SHADE_DOWN
                    : heat.kind == HEAT_SATURATED ? SHADE_SATURATED
                                                  : SHADE_UNKNOWN;

    paint(past, span, shade);
    if (heat.kind >= HEAT_STALL && (past->peak.kind < HEAT_STALL || heat_rank(heat) > heat_rank(past->peak)))
        past->peak = heat;
    past->burden += level > 1 ? 1 << level : 0;
}

/* Across a break, the samples may be out of order, and their difference is no rise. */
static void take_total(struct rise *rise, const struct counter *counter, bool follows)
{
    if (counter->known && rise->has_last && follows) {
        rise->amount += counter->raw - MIN(rise->last, counter->raw);
        rise->known = true;
    }
    rise->saturated |= counter->saturated;
    rise->last = counter->raw;
    rise->has_last = counter->known;
}

static void take_host(struct port_history *history, const struct snapshot *snapshot, struct span span, bool follows)
{
    double sent_bps = 0;
    bool has_rate = false;

    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS]) {
        const struct counter *sent = &port->link.counters[TX_BYTES];
        struct port_past *past = past_of(history, port->device, 0, port->port);
        struct counter errors = port_errors(port);
        if (!past)
            continue;
        past->peer_node = port->peer_node ? port->peer_node : past->peer_node;
        take_wait(past, heat_of(METRIC_WAIT, port, &port->link, &snapshot->at, true), span);
        take_total(&past->errors, &errors, follows);
        take_total(&past->discards, &port->link.counters[XMIT_DISCARDS], follows);
        if (sent->has_rate && !row_is_stale(port, &snapshot->at) && port_is_counted(snapshot, port)) {
            sent_bps += counter_rate(sent) * 8;
            has_rate = true;
        }
    }
    for (uint64_t column = span.first; has_rate && column <= span.last; column++) {
        history->sent[column % MOST_COLUMNS].sum_bps += sent_bps;
        history->sent[column % MOST_COLUMNS].samples++;
    }
}

static void take_fabric(struct port_history *history, const struct snapshot *snapshot, struct span span)
{
    SECTION_EACH (const struct fabric_port_row, port, snapshot->sections[TABLE_FABRIC_PORTS]) {
        struct port_past *past = port->guid ? past_of(history, NULL, port->guid, port->port) : NULL;
        if (!past)
            continue;
        past->name = past->name ? past->name : node_label(port->node, port->guid, port->name_shared);
        past->peer_node = port->peer_node ? port->peer_node : past->peer_node;
        take_wait(past, heat_of(METRIC_WAIT, port, &port->link, &snapshot->at, true), span);
        history->has_fabric = true;
    }
    SECTION_EACH (const struct congestion_row, row, snapshot->sections[TABLE_CONGESTION]) {
        struct port_past *root = row->depth ? NULL : find(history, key_of(NULL, row->guid, row->port));
        if (!root)
            continue;
        root->samples_as_root++;
        if (row->cause == CAUSE_MANY_SENDERS || row->cause == CAUSE_OVERLOADED_LINK ||
            row->cause == CAUSE_DEGRADED_LINK)
            paint(root, span, SHADE_FULL_ROOT);
    }
}

void port_history_take(struct port_history *history, const struct snapshot *snapshot, uint64_t step_ns)
{
    struct span span = make_room(history, snapshot->wall_ns, step_ns);

    take_host(history, snapshot, span, step_ns != 0);
    take_fabric(history, snapshot, span);
}

void port_history_free(struct port_history *history)
{
    free(history->ports.items);
    map_clear(&history->by_key);
}
