#include "report/wait_history.h"

#include "analysis/history/episodes.h"
#include "model/fabric_rows.h"

#include <stdlib.h>
#include <string.h>

#define NARROWEST_COLUMN (SECOND / 64)
/* Twice the largest fabric that rdmatop is tested on. */
enum { MAX_PORTS = 1 << 17 };

/* The columns that one sample stands for. */
struct column_range {
    uint64_t first, last;
};

static void double_width(struct wait_history *history)
{
    struct traffic sent[HEATMAP_COLUMNS] = { 0 };

    LIST_EACH (port_waits, history->ports) {
        uint8_t shades[HEATMAP_COLUMNS] = { 0 };
        for (uint64_t column = history->first_column; column <= history->last_column; column++)
            shades[column / 2 % HEATMAP_COLUMNS] =
                MAX(shades[column / 2 % HEATMAP_COLUMNS], port_waits->shades[column % HEATMAP_COLUMNS]);
        memcpy(port_waits->shades, shades, sizeof(shades));
    }
    for (uint64_t column = history->first_column; column <= history->last_column; column++) {
        sent[column / 2 % HEATMAP_COLUMNS].sum_bps += history->sent[column % HEATMAP_COLUMNS].sum_bps;
        sent[column / 2 % HEATMAP_COLUMNS].samples += history->sent[column % HEATMAP_COLUMNS].samples;
    }
    memcpy(history->sent, sent, sizeof(sent));
    history->width_ns *= 2;
    history->first_column /= 2;
    history->last_column /= 2;
}

/* A rate covers the step before its sample. Picks the columns whose middles lie in that step, and at least one. */
static struct column_range columns_of_sample(uint64_t wall_ns, uint64_t step_ns, uint64_t width_ns)
{
    uint64_t first = (wall_ns - step_ns + width_ns / 2) / width_ns, after = (wall_ns + width_ns / 2) / width_ns;
    uint64_t middle = (wall_ns - step_ns / 2) / width_ns;

    return first < after ? (struct column_range){ first, after - 1 } : (struct column_range){ middle, middle };
}

static struct column_range make_room(struct wait_history *history, uint64_t wall_ns, uint64_t step_ns)
{
    if (!history->width_ns) {
        history->width_ns = NARROWEST_COLUMN;
        history->first_column = history->last_column = wall_ns / NARROWEST_COLUMN;
    }
    for (;; double_width(history)) {
        struct column_range columns = columns_of_sample(wall_ns, step_ns, history->width_ns);
        uint64_t first = MIN(columns.first, history->first_column), last = MAX(columns.last, history->last_column);
        if (last - first < HEATMAP_COLUMNS) {
            history->first_column = first;
            history->last_column = last;
            return columns;
        }
    }
}

static uint64_t key_of(const char *device, uint64_t guid, uint32_t port)
{
    return hash_mix(guid ? guid : (uintptr_t)device) + port;
}

static struct port_waits *find(const struct wait_history *history, uint64_t key)
{
    uint32_t at = map_get(&history->by_key, key);
    return at == MAP_MISSING ? NULL : &history->ports.items[at];
}

const struct port_waits *wait_history_find(const struct wait_history *history, const char *device, uint32_t port)
{
    return find(history, key_of(device, 0, port));
}

static struct port_waits *find_or_add_port(struct wait_history *history, const char *name, uint64_t guid, uint32_t port)
{
    uint64_t key = key_of(name, guid, port);
    struct port_waits *port_waits = find(history, key);

    if (port_waits || history->ports.count == MAX_PORTS)
        return port_waits;
    map_put(&history->by_key, key, history->ports.count);
    port_waits = LIST_PUSH(history->ports);
    port_waits->name = name;
    port_waits->guid = guid;
    port_waits->port = port;
    return port_waits;
}

static void paint(struct port_waits *port_waits, struct column_range columns, uint8_t shade)
{
    for (uint64_t column = columns.first; column <= columns.last; column++)
        port_waits->shades[column % HEATMAP_COLUMNS] = MAX(port_waits->shades[column % HEATMAP_COLUMNS], shade);
}

static void take_wait(struct port_waits *port_waits, struct heat heat, struct column_range columns)
{
    int level = heat_level(heat);
    uint8_t shade = heat.kind >= HEAT_STALL       ? (uint8_t)(SHADE_IDLE + level)
                    : heat.kind == HEAT_DOWN      ? SHADE_DOWN
                    : heat.kind == HEAT_SATURATED ? SHADE_SATURATED
                                                  : SHADE_UNKNOWN;

    paint(port_waits, columns, shade);
    if (heat.kind >= HEAT_STALL &&
        (port_waits->peak.kind < HEAT_STALL || heat_rank(heat) > heat_rank(port_waits->peak)))
        port_waits->peak = heat;
    port_waits->wait_score += level > 1 ? 1 << level : 0;
}

/* Samples on either side of a gap may be out of order, so their difference is not counted. */
static void take_total(struct counter_increase *increase, const struct counter *counter, bool follows)
{
    if (counter->known && increase->has_last && follows) {
        increase->amount += counter->raw - MIN(increase->last, counter->raw);
        increase->known = true;
    }
    increase->saturated |= counter->saturated;
    increase->last = counter->raw;
    increase->has_last = counter->known;
}

static void take_host(struct wait_history *history, const struct snapshot *snapshot, struct column_range columns,
                      bool follows)
{
    double sent_bps = 0;
    bool has_rate = false;

    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS]) {
        const struct counter *sent = &port->link.counters[TX_BYTES];
        struct port_waits *port_waits = find_or_add_port(history, port->device, 0, port->port);
        struct counter errors = port_errors(port);
        if (!port_waits)
            continue;
        port_waits->peer_node = port->peer_node ? port->peer_node : port_waits->peer_node;
        take_wait(port_waits, heat_of(METRIC_WAIT, port, &port->link, &snapshot->at, true), columns);
        take_total(&port_waits->errors, &errors, follows);
        take_total(&port_waits->discards, &port->link.counters[XMIT_DISCARDS], follows);
        if (sent->has_rate && !row_is_stale(port, &snapshot->at) && port_is_counted(snapshot, port)) {
            sent_bps += counter_rate(sent) * 8;
            has_rate = true;
        }
    }
    for (uint64_t column = columns.first; has_rate && column <= columns.last; column++) {
        history->sent[column % HEATMAP_COLUMNS].sum_bps += sent_bps;
        history->sent[column % HEATMAP_COLUMNS].samples++;
    }
}

static void take_fabric(struct wait_history *history, const struct snapshot *snapshot, struct column_range columns)
{
    SECTION_EACH (const struct fabric_port_row, port, snapshot->sections[TABLE_FABRIC_PORTS]) {
        struct port_waits *port_waits = port->guid ? find_or_add_port(history, NULL, port->guid, port->port) : NULL;
        if (!port_waits)
            continue;
        port_waits->name = port_waits->name ? port_waits->name : node_label(port->node, port->guid, port->name_shared);
        port_waits->peer_node = port->peer_node ? port->peer_node : port_waits->peer_node;
        take_wait(port_waits, heat_of(METRIC_WAIT, port, &port->link, &snapshot->at, true), columns);
        history->has_fabric = true;
    }
    SECTION_EACH (const struct congestion_row, row, snapshot->sections[TABLE_CONGESTION]) {
        struct port_waits *root = row->depth ? NULL : find(history, key_of(NULL, row->guid, row->port));
        if (!root)
            continue;
        root->samples_as_root++;
        if (row->cause == CAUSE_MANY_SENDERS || row->cause == CAUSE_OVERLOADED_LINK ||
            row->cause == CAUSE_DEGRADED_LINK)
            paint(root, columns, SHADE_FULL_ROOT);
    }
}

void wait_history_add_sample(struct wait_history *history, const struct snapshot *snapshot, uint64_t step_ns)
{
    struct column_range columns = make_room(history, snapshot->wall_ns, step_ns);

    take_host(history, snapshot, columns, step_ns != 0);
    take_fabric(history, snapshot, columns);
}

void wait_history_free(struct wait_history *history)
{
    free(history->ports.items);
    map_clear(&history->by_key);
}
