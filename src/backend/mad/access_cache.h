/* What each local port may ask of its fabric. Every source shares it, so that no refusal is provoked twice. */
#pragma once

#include "base/backoff.h"
#include "base/thread.h"
#include "model/mad_access.h"

#include <pthread.h>
#include <stdatomic.h>

struct device;
struct port_status;

enum { FULL_DEFAULT_PKEY = 0xffff, LIMITED_DEFAULT_PKEY = 0x7fff };

/* How long a refusal is believed. A trial that fails raises a security trap, so it is not repeated sooner. */
#define REFUSAL_LIFETIME (3600 * SECOND)

/* When trials last failed, by the wall clock; 0 if they did not. */
struct refusals {
    uint64_t port_guid, smps_ns, sa_tables_ns;
    uint64_t m_key_ns;    /* when the SA last told of one, which holds while the SA is out of reach */
    uint64_t counters_ns; /* when nodes last showed that they want a PM_Key */
};
typedef LIST(struct refusals) refusal_list;

struct permissions {
    struct access access;
    uint16_t pkey_index;
    bool needs_grh;
    uint64_t manager_guid; /* of the master's node, where the subnet cannot be told by SMPs; else 0 */
};

/* One port's entry. Whoever has set `is_being_probed` may use the members below it without the book's lock. */
struct access_entry {
    struct access_cache *cache;
    const char *device;
    uint32_t number;
    struct permissions permissions;

    /* From the engines: signs that the answers may be out of date. */
    atomic_uint smp_timeouts, table_timeouts; /* in a row */
    atomic_bool gmp_timed_out, sa_answered;

    bool is_being_probed;
    uint64_t probed_ns, pkey_ns, guid;
    uint16_t lid, sm_lid; /* of the port, at the last inquiry */
    uint8_t state;
    bool sa_reports_m_key;
    struct backoff reprobe_backoff;
};

struct access_cache {
    pthread_mutex_t lock;
    pthread_cond_t probe_ended;
    LIST(struct access_entry *) entries;
    refusal_list refusals; /* by GUID, so that they outlast a new name and a new run */
};

struct access_cache *access_cache_create(void);
void access_cache_destroy(struct access_cache *cache);
/* Replaces what is known of that port's refusals, but keeps a later refusal of counters. */
void access_cache_remember(struct access_cache *cache, struct refusals refusals);
struct refusals access_cache_refusals_of(struct access_cache *cache, uint64_t port_guid);
/* Those that still hold. The caller frees the items. */
refusal_list access_cache_refusals(struct access_cache *cache, uint64_t wall_ns);
bool refusal_holds(uint64_t refused_ns, uint64_t wall_ns);

/* The entry lasts as long as the book. */
struct access_entry *access_cache_entry(const struct device *device, const struct port_status *port);
struct permissions access_cache_read(struct access_entry *entry);
