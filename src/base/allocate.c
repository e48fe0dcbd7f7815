/* Allocation that cannot fail, and the growth of a LIST. Declared in base.h. */
#include "base/fatal.h"

#include <stdlib.h>
#include <string.h>

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(MAX(count, 1), size);
    if (!memory)
        fatal_out_of_memory();
    return memory;
}

void *reallocate(void *old, size_t count, size_t size)
{
    void *memory = reallocarray(old, MAX(count, 1), size);
    if (!memory)
        fatal_out_of_memory();
    return memory;
}

void *list_make_room(void *items, size_t count, size_t *capacity, size_t size)
{
    if (count == *capacity) {
        *capacity = count + count / 2 + 4;
        items = reallocate(items, *capacity, size);
    }
    memset((char *)items + count * size, 0, size);
    return items;
}
