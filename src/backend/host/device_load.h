/* What each device's ports carry. It bounds the traffic of the device's QPs, and gives their packets a size. */
#pragma once

#include "base/hash_map.h"
#include "model/object_rows.h"

enum direction { SENT, RECEIVED, DIRECTION_COUNT };
#define EACH_DIRECTION(way) for (enum direction way = SENT; (way) < DIRECTION_COUNT; (way)++)

/* The sums over a device's ports. */
struct device_load {
    struct row head; /* the times of its oldest port */
    const char *device;
    bool has_packets, has_bytes;
    double packets_per_s[DIRECTION_COUNT], bps[DIRECTION_COUNT];
    uint64_t packets;   /* both directions' totals */
    unsigned mtu_bytes; /* 0 if unknown */
};

struct device_loads {
    LIST(struct device_load) all;
    struct map by_name;
};

/* A port that is stale at `now_ns` leaves its device's rates unknown. `ports` may be NULL. */
struct device_loads device_loads_of(const struct section *ports, uint64_t now_ns);
/* Never NULL: a device without ports has nothing known. */
const struct device_load *device_load_find(const struct device_loads *loads, const char *device);
void device_loads_free(struct device_loads *loads);

static inline bool device_load_is_silent(const struct device_load *load)
{
    return load->has_packets && load->packets_per_s[SENT] + load->packets_per_s[RECEIVED] <= 0;
}

/* The most packets that went one way in that time, if the present rate held. NAN if the rate is unknown. */
double device_load_packets_in(const struct device_load *load, uint64_t span_ns);
