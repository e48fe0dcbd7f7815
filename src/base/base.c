#include "base/base.h"

#include "base/fatal.h"

#include <stdio.h>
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

/* Ends UTF-8 text before its last character, if that is not whole. */
static void drop_cut_character(char *text, size_t length)
{
    size_t start = length;

    while (start && (text[start - 1] & 0xc0) == 0x80)
        start--;
    unsigned char lead = start ? (unsigned char)text[--start] : 0;
    size_t needed = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 0;
    if (length - start < needed)
        text[start] = '\0';
}

char *vformat_into(char *out, size_t size, const char *format, va_list values)
{
    if ((size_t)vsnprintf(out, size, format, values) >= size && size)
        drop_cut_character(out, size - 1);
    return out;
}

char *format_into(char *out, size_t size, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vformat_into(out, size, format, values);
    va_end(values);
    return out;
}

/* The SplitMix64 finaliser. */
uint64_t hash_mix(uint64_t key)
{
    key += UINT64_C(0x9e3779b97f4a7c15);
    key = (key ^ (key >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    key = (key ^ (key >> 27)) * UINT64_C(0x94d049bb133111eb);
    return key ^ (key >> 31);
}
