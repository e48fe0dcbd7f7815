/* Each port's wait against time, in a fixed number of columns however long the period turns out to be. */
#pragma once

#include "base/hash_map.h"
#include "model/snapshot.h"
#include "ui/heat_scale.h"

enum { HEATMAP_COLUMNS = 400 };

/* How one cell of the heatmap is drawn. A cell that covers several samples shows the highest of these values. */
enum shade {
    SHADE_NO_SAMPLE,
    SHADE_UNKNOWN,
    SHADE_IDLE,                                     /* the heat levels come after this value */
    SHADE_FULL_ROOT = SHADE_IDLE + HEAT_LEVELS + 1, /* congestion starts here because the link is full */
    SHADE_SATURATED,
    SHADE_DOWN,
    SHADE_COUNT
};

/* How much a counter increased in the period, even if it was reset meanwhile. */
struct counter_increase {
    uint64_t amount, last;
    bool known, has_last, saturated;
};

struct port_waits {
    const char *name; /* of its device, or of its node in the fabric */
    const char *peer_node;
    uint64_t guid; /* 0 for a port of this host */
    uint32_t port;
    uint32_t samples_as_root;
    struct heat peak;
    double wait_score; /* grows with both the level of its wait and the time spent there */
    struct counter_increase errors, discards;
    uint8_t shades[HEATMAP_COLUMNS];
};

/* Zeroed means empty. Column N starts at N * width_ns since the epoch, and is kept at N % HEATMAP_COLUMNS. */
struct wait_history {
    uint64_t width_ns, first_column, last_column;
    LIST(struct port_waits) ports;
    struct map by_key;
    struct traffic {
        double sum_bps;
        uint32_t samples;
    } sent[HEATMAP_COLUMNS]; /* by all of this host's links together */
    bool has_fabric;
};

/* `step_ns` is the time since the sample before, or 0 after a gap. */
void wait_history_add_sample(struct wait_history *history, const struct snapshot *snapshot, uint64_t step_ns);
/* A port of this host; NULL if it was never seen. */
const struct port_waits *wait_history_find(const struct wait_history *history, const char *device, uint32_t port);
void wait_history_free(struct wait_history *history);
