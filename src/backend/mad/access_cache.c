#include "backend/mad/access_cache.h"

#include "backend/device/device.h"
#include "base/thread.h"

#include <stdlib.h>

struct access_cache *access_cache_create(void)
{
    struct access_cache *cache = NEW(struct access_cache);

    pthread_mutex_init(&cache->lock, NULL);
    thread_condition_init(&cache->probe_ended);
    return cache;
}

void access_cache_destroy(struct access_cache *cache)
{
    LIST_EACH (entry, cache->entries)
        free(*entry);
    free(cache->entries.items);
    free(cache->refusals.items);
    pthread_cond_destroy(&cache->probe_ended);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

bool refusal_holds(uint64_t refused_ns, uint64_t wall_ns)
{
    /* The clock may have been stepped back, so take the distance in either direction. */
    return refused_ns && MAX(refused_ns, wall_ns) - MIN(refused_ns, wall_ns) < REFUSAL_LIFETIME;
}

static struct refusals *refusals_at(struct access_cache *cache, uint64_t port_guid)
{
    LIST_EACH (refusals, cache->refusals)
        if (refusals->port_guid == port_guid)
            return refusals;
    return NULL;
}

void access_cache_remember(struct access_cache *cache, struct refusals refusals)
{
    pthread_mutex_lock(&cache->lock);
    struct refusals *known = refusals_at(cache, refusals.port_guid);
    refusals.counters_ns = MAX(refusals.counters_ns, known ? known->counters_ns : 0);
    refusals.adapter_registers_ns = MAX(refusals.adapter_registers_ns, known ? known->adapter_registers_ns : 0);
    refusals.switch_registers_ns = MAX(refusals.switch_registers_ns, known ? known->switch_registers_ns : 0);
    *(known ? known : LIST_PUSH(cache->refusals)) = refusals;
    pthread_mutex_unlock(&cache->lock);
}

refusal_list access_cache_refusals(struct access_cache *cache, uint64_t wall_ns)
{
    refusal_list list = { 0 };

    pthread_mutex_lock(&cache->lock);
    LIST_EACH (refusals, cache->refusals)
        if (refusal_holds(refusals->smps_ns, wall_ns) || refusal_holds(refusals->sa_tables_ns, wall_ns) ||
            refusal_holds(refusals->m_key_ns, wall_ns) || refusal_holds(refusals->counters_ns, wall_ns) ||
            refusal_holds(MAX(refusals->adapter_registers_ns, refusals->switch_registers_ns), wall_ns))
            *LIST_PUSH(list) = *refusals;
    pthread_mutex_unlock(&cache->lock);
    return list;
}

struct access_entry *access_cache_entry(const struct device *device, const struct port_status *port)
{
    struct access_cache *cache = device->backend->access_cache;
    struct access_entry *found = NULL;

    pthread_mutex_lock(&cache->lock);
    LIST_EACH (entry, cache->entries)
        if ((*entry)->device == device->name && (*entry)->number == port->number)
            found = *entry;
    if (!found) {
        found = *LIST_PUSH(cache->entries) = NEW(struct access_entry);
        found->cache = cache;
        found->device = device->name;
        found->number = port->number;
    }
    pthread_mutex_unlock(&cache->lock);
    return found;
}

struct refusals access_cache_refusals_of(struct access_cache *cache, uint64_t port_guid)
{
    pthread_mutex_lock(&cache->lock);
    const struct refusals *known = refusals_at(cache, port_guid);
    struct refusals refusals = known ? *known : (struct refusals){ .port_guid = port_guid };
    pthread_mutex_unlock(&cache->lock);
    return refusals;
}

struct permissions access_cache_read(struct access_entry *entry)
{
    pthread_mutex_lock(&entry->cache->lock);
    struct permissions permissions = entry->permissions;
    pthread_mutex_unlock(&entry->cache->lock);
    return permissions;
}
