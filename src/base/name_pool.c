/* String interning for name_of, in text.h. Rows compare names by pointer, so a name is never freed. */
#include "base/fatal.h"
#include "base/text.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_MAX_BYTES = 1024, BLOCK_BYTES = 64 << 10, FIRST_SLOTS = 1024 };
/* Room for 8 million short names. It bounds what a process that keeps renaming itself can cost. */
#define POOL_MAX_BYTES ((size_t)256 << 20)

static struct {
    pthread_mutex_t lock;
    struct name_id *slots; /* a hash table */
    size_t count, capacity;
    size_t free_bytes, block_count;
} pool = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* Names are packed in blocks, since malloc's header would double them. An id is a position in them, from block 1. */
static char *blocks[POOL_MAX_BYTES / BLOCK_BYTES + 1];

const char *name_by_id(struct name_id id)
{
    return id.number ? blocks[id.number / BLOCK_BYTES] + id.number % BLOCK_BYTES : NULL;
}

static void require_room(size_t block_count, size_t capacity)
{
    if (block_count * BLOCK_BYTES + capacity * sizeof(*pool.slots) > POOL_MAX_BYTES)
        fatal("%zu different names of devices, nodes, processes and jobs have filled the limit of %zu MiB", pool.count,
              POOL_MAX_BYTES >> 20);
}

static struct name_id *slot_of(const char *name)
{
    size_t slot = hash_mix(text_hash(name)) & (pool.capacity - 1);

    while (pool.slots[slot].number && strcmp(name_by_id(pool.slots[slot]), name) != 0)
        slot = (slot + 1) & (pool.capacity - 1);
    return &pool.slots[slot];
}

static void grow_slots(void)
{
    struct name_id *old = pool.slots;
    size_t old_capacity = pool.capacity;

    pool.capacity = MAX(2 * old_capacity, FIRST_SLOTS);
    require_room(pool.block_count, pool.capacity);
    pool.slots = allocate(pool.capacity, sizeof(*pool.slots));
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].number)
            *slot_of(name_by_id(old[i])) = old[i];
    free(old);
}

static struct name_id store_name(const char *name)
{
    size_t size = strlen(name) + 1;

    if (size > pool.free_bytes) {
        require_room(++pool.block_count, pool.capacity);
        blocks[pool.block_count] = allocate(pool.free_bytes = BLOCK_BYTES, 1);
    }
    size_t offset = BLOCK_BYTES - pool.free_bytes;
    memcpy(blocks[pool.block_count] + offset, name, size);
    pool.free_bytes -= size;
    pool.count++;
    return (struct name_id){ (uint32_t)(pool.block_count * BLOCK_BYTES + offset) };
}

static struct name_id intern(const char *raw, size_t length)
{
    char clean[NAME_MAX_BYTES];

    if (!raw || !*text_clean(clean, sizeof(clean), raw, length))
        return (struct name_id){ 0 };
    pthread_mutex_lock(&pool.lock);
    if (pool.count * 2 >= pool.capacity)
        grow_slots();
    struct name_id *slot = slot_of(clean), id = slot->number ? *slot : (*slot = store_name(clean));
    pthread_mutex_unlock(&pool.lock);
    return id;
}

struct name_id name_id_of(const char *raw)
{
    return intern(raw, NAME_MAX_BYTES);
}

const char *name_from_bytes(const char *raw, size_t length)
{
    return name_by_id(intern(raw, length));
}

const char *name_of(const char *raw)
{
    return name_from_bytes(raw, NAME_MAX_BYTES);
}
