/* What every layer includes: common macros, time units, allocation, lists and bounded printf. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MAX(low, MIN(value, high))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
#define NEVER UINT64_MAX

static inline double to_seconds(uint64_t ns)
{
    return (double)ns / (double)SECOND;
}

/* These end the program if memory runs out. `allocate` zeroes the memory. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);
__attribute__((returns_nonnull)) void *reallocate(void *old, size_t count, size_t size);
#define NEW(type) ((type *)allocate(1, sizeof(type)))

/* A growing array. Zeroed means empty; pushing may move the items. */
#define LIST(type) \
    struct { \
        type *items; \
        size_t count, capacity; \
    }
__attribute__((returns_nonnull)) void *list_make_room(void *items, size_t count, size_t *capacity, size_t size);
/* Appends a zeroed item and gives its address. */
#define LIST_PUSH(list) \
    ((list).items = list_make_room((list).items, (list).count, &(list).capacity, sizeof(*(list).items)), \
     &(list).items[(list).count++])
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator. */
#define LIST_EACH(item, list) \
    for (__typeof__(*(list).items) *item = (list).items; item && item < (list).items + (list).count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* snprintf for text that may be cut short, though never inside a character. Returns `out`. */
__attribute__((format(printf, 3, 0))) char *vformat_into(char *out, size_t size, const char *format, va_list values);
PRINTF_LIKE(3) char *format_into(char *out, size_t size, const char *format, ...);
#define FORMAT(array, ...) format_into(array, sizeof(array), __VA_ARGS__)

/* Scrambles a key, for hash tables and seeded choices. This is the finaliser of SplitMix64. */
static inline uint64_t hash_mix(uint64_t key)
{
    key += UINT64_C(0x9e3779b97f4a7c15);
    key = (key ^ (key >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    key = (key ^ (key >> 27)) * UINT64_C(0x94d049bb133111eb);
    return key ^ (key >> 31);
}
