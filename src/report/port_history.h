/* Each port's wait against time, in a fixed number of columns however long the period turns out to be. */
#pragma once

#include "base/hash_map.h"
#include "model/table.h"
#include "ui/heat_scale.h"

enum { MOST_COLUMNS = 400 };

/* The worst of a column's samples. Later ones outrank earlier ones. */
enum shade {
    SHADE_NO_SAMPLE,
    SHADE_UNKNOWN,
    SHADE_IDLE,                                     /* each heat level follows */
    SHADE_FULL_ROOT = SHADE_IDLE + HEAT_LEVELS + 1, /* congestion starts here because the link is full */
    SHADE_SATURATED,
    SHADE_DOWN,
    SHADE_COUNT
};

/* How far a counter rose in the period, across resets. */
struct rise {
    uint64_t amount, last;
    bool known, has_last, saturated;
};

struct port_past {
    const char *name; /* of its device, or of its node in the fabric */
    const char *peer_node;
    uint64_t guid; /* 0 for a port of this host */
    uint32_t port;
    uint32_t samples_as_root;
    struct heat peak;
    double burden; /* grows with both the level of its wait and the time spent there */
    struct rise errors, discards;
    uint8_t shades[MOST_COLUMNS];
};

/* Zeroed means empty. Column N starts at N * width_ns since the epoch, and is kept at N % MOST_COLUMNS. */
struct port_history {
    uint64_t width_ns, first_column, last_column;
    LIST(struct port_past) ports;
    struct map by_key;
    struct traffic {
        double sum_bps;
        uint32_t samples;
    } sent[MOST_COLUMNS]; /* by all of this host's links together */
    bool has_fabric;
};

/* `step_ns` is the time since the sample before, or 0 if this one does not follow on. */
void port_history_take(struct port_history *history, const struct snapshot *snapshot, uint64_t step_ns);
/* A port of this host; NULL if it was never seen. */
const struct port_past *port_history_find(const struct port_history *history, const char *device, uint32_t port);
void port_history_free(struct port_history *history);
