/* What `check --state` hands the sources from its last run: the totals of this host's traffic, and the cables. */
#pragma once

#include "base/hash_map.h"
#include "model/link_end.h"

#include <pthread.h>

/* A run further back than this says too little about the present. */
#define LAST_RUN_LIFETIME (3600 * SECOND)

struct counter_total {
    uint64_t key, raw;
};

struct counter_totals {
    LIST(struct counter_total) all;
    struct map by_key;
};

/* One end of a cable that was active. Of its counters, `link` has only TX_BYTES and LINK_DOWNED. */
struct known_port {
    uint64_t guid, peer_guid, port_guid, system_guid;
    const char *description; /* NULL if a map of names hid it */
    uint32_t vendor_id;
    uint16_t device_id, lid;
    uint8_t port, peer_port, type, node_ports;
    struct link link;
};

struct last_run {
    uint64_t ended_ns;  /* this and the next are wall-clock times */
    uint64_t walked_ns; /* when the fabric was last discovered without the help of known ports */
    bool was_quiet;     /* it had rates, and none of its findings needs fresh rates to be confirmed */
    LIST(struct known_port) ports;
    struct map ports_by_key;
    struct counter_totals earlier;

    pthread_mutex_t lock;
    struct counter_totals latest; /* for the next run; guarded by `lock` */
};

struct last_run *last_run_create(void);
void last_run_destroy(struct last_run *run);

static inline bool last_run_is_recent(uint64_t then_ns, uint64_t wall_ns)
{
    return then_ns && wall_ns >= then_ns && wall_ns - then_ns < LAST_RUN_LIFETIME;
}

void counter_totals_set(struct counter_totals *totals, struct counter_total total);
/* Keeps a counter's total for the next run. With `gives_rate`, a counter that has no rate gets its average since the
 * last. */
void last_run_follow_counter(struct last_run *run, uint64_t key, struct counter *counter, bool gives_rate,
                             uint64_t wall_ns);

void last_run_add_port(struct last_run *run, const struct known_port *port);
/* NULL if the port had no active cable. */
const struct known_port *last_run_find_port(const struct last_run *run, uint64_t guid, unsigned number);
void last_run_forget_ports(struct last_run *run);
