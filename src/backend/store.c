#include "backend/store.h"

#include "base/thread.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct store {
    pthread_mutex_t lock;
    const struct section *latest[TABLE_COUNT];
    pthread_cond_t published[TABLE_COUNT];
    table_set watched;
    int wake_fd;
};

struct store *store_create(void)
{
    struct store *store = NEW(struct store);
    pthread_mutex_init(&store->lock, NULL);
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        thread_condition_init(&store->published[table]);
    store->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return store;
}

void store_destroy(struct store *store)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        section_release(store->latest[table]);
    close(store->wake_fd);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

void store_publish(struct store *store, enum table_id table, const struct section *section)
{
    pthread_mutex_lock(&store->lock);
    const struct section *old = store->latest[table];
    store->latest[table] = section;
    pthread_cond_broadcast(&store->published[table]);
    bool watched = store->watched & TABLE_BIT(table);
    pthread_mutex_unlock(&store->lock);
    section_release(old);
    if (watched)
        eventfd_write(store->wake_fd, 1);
}

const struct section *store_acquire(struct store *store, enum table_id table)
{
    pthread_mutex_lock(&store->lock);
    const struct section *section = section_hold(store->latest[table]);
    pthread_mutex_unlock(&store->lock);
    return section;
}

const struct section *store_await(struct store *store, enum table_id table, uint64_t since_ns, uint64_t patience_ns)
{
    pthread_mutex_lock(&store->lock);
    const struct section *section = store->latest[table];
    if (since_ns && (!section_count(section) || ((const struct row *)section->rows)->read_ns < since_ns))
        thread_wait(&store->published[table], &store->lock, 0, patience_ns);
    pthread_mutex_unlock(&store->lock);
    return store_acquire(store, table);
}

void store_snapshot(struct store *store, struct snapshot *snapshot)
{
    struct snapshot old = *snapshot;

    pthread_mutex_lock(&store->lock);
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        snapshot->sections[table] = section_hold(store->latest[table]);
    pthread_mutex_unlock(&store->lock);
    snapshot_release(&old);
}

int store_watch(struct store *store, table_set watched)
{
    pthread_mutex_lock(&store->lock);
    store->watched = watched;
    pthread_mutex_unlock(&store->lock);
    return store->wake_fd;
}
