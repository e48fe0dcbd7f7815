#include "backend/mad/access_cache.h"

#include "backend/device/device.h"

#include <stdlib.h>

struct access_cache *access_cache_create(void)
{
    struct access_cache *book = NEW(struct access_cache);

    pthread_mutex_init(&book->lock, NULL);
    pthread_cond_init(&book->inquiry_ended, NULL);
    return book;
}

void access_cache_destroy(struct access_cache *book)
{
    LIST_EACH (permit, book->permits)
        free(*permit);
    free(book->permits.items);
    free(book->refusals.items);
    pthread_cond_destroy(&book->inquiry_ended);
    pthread_mutex_destroy(&book->lock);
    free(book);
}

bool refusal_holds(uint64_t refused_ns, uint64_t wall_ns)
{
    /* Either way, since the clock may have been stepped back. */
    return refused_ns && MAX(refused_ns, wall_ns) - MIN(refused_ns, wall_ns) < TRIAL_PERIOD;
}

static struct refusals *refusals_at(struct access_cache *book, uint64_t port_guid)
{
    LIST_EACH (refusals, book->refusals)
        if (refusals->port_guid == port_guid)
            return refusals;
    return NULL;
}

void access_cache_remember(struct access_cache *book, struct refusals refusals)
{
    pthread_mutex_lock(&book->lock);
    struct refusals *known = refusals_at(book, refusals.port_guid);
    refusals.counters_ns = MAX(refusals.counters_ns, known ? known->counters_ns : 0);
    *(known ? known : LIST_PUSH(book->refusals)) = refusals;
    pthread_mutex_unlock(&book->lock);
}

refusal_list access_cache_refusals(struct access_cache *book, uint64_t wall_ns)
{
    refusal_list list = { 0 };

    pthread_mutex_lock(&book->lock);
    LIST_EACH (refusals, book->refusals)
        if (refusal_holds(refusals->smps_ns, wall_ns) || refusal_holds(refusals->sa_tables_ns, wall_ns) ||
            refusal_holds(refusals->m_key_ns, wall_ns) || refusal_holds(refusals->counters_ns, wall_ns))
            *LIST_PUSH(list) = *refusals;
    pthread_mutex_unlock(&book->lock);
    return list;
}

struct permit *permit_of(const struct device *device, const struct port_status *port)
{
    struct access_cache *book = device->backend->permits;
    struct permit *found = NULL;

    pthread_mutex_lock(&book->lock);
    LIST_EACH (permit, book->permits)
        if ((*permit)->device == device->name && (*permit)->number == port->number)
            found = *permit;
    if (!found) {
        found = *LIST_PUSH(book->permits) = NEW(struct permit);
        found->book = book;
        found->device = device->name;
        found->number = port->number;
    }
    pthread_mutex_unlock(&book->lock);
    return found;
}

struct refusals access_cache_refusals_of(struct access_cache *book, uint64_t port_guid)
{
    pthread_mutex_lock(&book->lock);
    const struct refusals *known = refusals_at(book, port_guid);
    struct refusals refusals = known ? *known : (struct refusals){ .port_guid = port_guid };
    pthread_mutex_unlock(&book->lock);
    return refusals;
}

struct permissions permit_read(struct permit *permit)
{
    pthread_mutex_lock(&permit->book->lock);
    struct permissions permissions = permit->permissions;
    pthread_mutex_unlock(&permit->book->lock);
    return permissions;
}
