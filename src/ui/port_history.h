/* The recent past of ports, in slots of one interval, for graphs and heatmaps. Zeroed means empty. */
#pragma once

#include "base/hash_map.h"
#include "model/fabric_rows.h"
#include "model/host_rows.h"
#include "ui/heat_scale.h"
#include "ui/manager_history.h"

enum { HOST_SLOTS = 480, FINE_SLOTS = 60, COARSE_SLOTS = 38, SLOTS_IN_COARSE = 8 };

enum series { SERIES_TX, SERIES_RX, SERIES_COUNT };

struct port_sample {
    int64_t slot;
    float rates[SERIES_COUNT]; /* NAN if unknown */
    struct heat wait;
};

struct port_history {
    uint64_t key;
    int64_t last_slot;
    bool counts_packets; /* for lack of bytes */
    struct port_sample samples[HOST_SLOTS];
};

/* One byte for each metric of each fabric port. Most ports have no errors, so a block of equal bytes is kept as one. */
struct fabric_slot {
    int64_t slot;
    LIST(struct heat_block {
        uint8_t *each[LINK_METRIC_COUNT]; /* NULL if all ports of the block have the same */
        uint8_t all[LINK_METRIC_COUNT];
    })
    blocks;
};

struct history {
    const char *host;
    uint64_t origin_ns, slot_ns;
    int64_t now;   /* the slot on screen, which rewinding moves back */
    int64_t first; /* the earliest slot in which a local port had a rate; 0 for none */
    LIST(struct port_history *) ports;
    struct manager_history managers;
    struct map by_port, fabric_positions;
    uint64_t fabric_mark; /* of the section last taken, which a redraw need not take again */
    struct fabric_slot fine[FINE_SLOTS], coarse[COARSE_SLOTS]; /* the latter keep the worst of their span */
};

/* Notes a snapshot, and makes its time the present. A new host or slot length starts afresh. */
void history_take(struct history *history, const struct snapshot *snapshot, uint64_t slot_ns);
/* How far back from this snapshot something is missing that a timeline, with `reach_ns` before it, could fill in. */
uint64_t history_gap_ns(const struct history *history, const struct snapshot *snapshot, uint64_t slot_ns,
                        uint64_t reach_ns, bool of_fabric);
void history_clear(struct history *history);
/* The slots that the local ports' history covers, up to the present. At least 1. */
int history_length(const struct history *history);

/* NULL for a port that was never seen. */
const struct port_history *history_of_port(const struct history *history, const struct port_row *port);
/* `age` is in slots. Accepts NULL. */
struct port_sample history_sample(const struct history *history, const struct port_history *port, int age);

struct series_summary {
    float mean, peak; /* NAN if there is no sample */
};
struct series_summary history_summary(const struct history *history, const struct port_history *port,
                                      enum series series, int slots);

struct heat history_fabric_heat(const struct history *history, const struct fabric_port_row *port, enum metric metric,
                                int age);
/* The slots that fabric history reaches back. */
enum { FABRIC_SLOTS = COARSE_SLOTS * SLOTS_IN_COARSE };
