/* Which MADs each local port may send. All sources share it, so that no refusal is provoked twice. */
#pragma once

#include "base/backoff.h"
#include "base/thread.h"
#include "model/mad_access.h"

#include <pthread.h>
#include <stdatomic.h>

struct device;
struct port_status;

enum { FULL_DEFAULT_PKEY = 0xffff, LIMITED_DEFAULT_PKEY = 0x7fff };

/* A refused request raises a security trap, so it is not tried again for this long. */
#define REFUSAL_LIFETIME (3600 * SECOND)

/* The wall-clock time at which each kind of request was last refused, or 0. */
struct refusals {
    uint64_t port_guid, smps_ns, sa_tables_ns;
    uint64_t m_key_ns;    /* when the SA last reported an M_Key; still trusted while the SA is unreachable */
    uint64_t counters_ns; /* when nodes last appeared to require a PM_Key */
    uint64_t adapter_registers_ns, switch_registers_ns; /* when those nodes last appeared to require a VS_Key */
};
typedef LIST(struct refusals) refusal_list;

struct permissions {
    struct access access;
    uint16_t pkey_index;
    bool needs_grh;
    uint64_t manager_guid; /* the master SM's node GUID, which identifies the subnet without SMPs; else 0 */
};

/* One port's entry. The thread that set `is_being_probed` may use the members below that without the lock. */
struct access_entry {
    struct access_cache *cache;
    const char *device;
    uint32_t number;
    struct permissions permissions;

    /* The request engines set these. They hint that `permissions` is out of date. */
    atomic_uint smp_timeouts, table_timeouts; /* consecutive */
    atomic_bool gmp_timed_out, sa_answered;

    bool is_being_probed;
    uint64_t probed_ns, pkey_ns, guid;
    uint16_t lid, sm_lid; /* of the port, at the last probe */
    uint8_t state;
    bool sa_reports_m_key;
    struct backoff reprobe_backoff;
};

struct access_cache {
    pthread_mutex_t lock;
    pthread_cond_t probe_ended;
    LIST(struct access_entry *) entries;
    refusal_list refusals; /* by port GUID, so that they survive a device rename and a restart */
};

struct access_cache *access_cache_create(void);
void access_cache_destroy(struct access_cache *cache);
/* Replaces that port's refusals. Of two refusals of counters or registers, the later one is kept. */
void access_cache_remember(struct access_cache *cache, struct refusals refusals);
struct refusals access_cache_refusals_of(struct access_cache *cache, uint64_t port_guid);
/* Lists the refusals that have not expired. The caller frees the items. */
refusal_list access_cache_refusals(struct access_cache *cache, uint64_t wall_ns);
bool refusal_holds(uint64_t refused_ns, uint64_t wall_ns);

/* Finds or creates a port's entry, which lives as long as the cache. */
struct access_entry *access_cache_entry(const struct device *device, const struct port_status *port);
struct permissions access_cache_read(struct access_entry *entry);
