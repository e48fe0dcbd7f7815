#include "model/row_query.h"

#include "base/hash_map.h"
#include "model/units.h"

#include <stdlib.h>
#include <string.h>

/* Each value becomes an integer that sorts the same way, so one radix sort serves every field. */
struct sort_entry {
    uint64_t key;
    uint32_t position;
};

static uint64_t number_key(struct value value, enum unit unit)
{
    if (unit < UNIT_COUNT && value.type != VALUE_REAL)
        return value.whole;
    /* A BER that is only an upper bound sorts below every BER that has errors behind it. */
    double number = value_number(value) * (unit == UNIT_BER && value.estimate ? 0x1p-200 : 1);
    uint64_t bits;
    memcpy(&bits, &number, sizeof(bits));
    return number < 0 ? ~bits : bits | UINT64_C(1) << 63;
}

static int compare_texts(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

/* Replaces text pointers by their ranks. Only distinct pointers are compared, and most columns have few. */
static void rank_texts(struct sort_entry *rows, size_t count)
{
    LIST(const char *) texts = { 0 };
    struct map ranks = { 0 };

    for (size_t i = 0; i < count; i++) {
        if (map_get(&ranks, rows[i].key) == MAP_MISSING) {
            map_put(&ranks, rows[i].key, 0);
            *LIST_PUSH(texts) = (struct value){ .whole = rows[i].key }.text;
        }
    }
    if (texts.count)
        qsort(texts.items, texts.count, sizeof(*texts.items), compare_texts);
    for (size_t i = 0, rank = 0; i < texts.count; i++) {
        rank += i && strcmp(texts.items[i - 1], texts.items[i]) != 0;
        map_put(&ranks, (struct value){ .text = texts.items[i] }.whole, rank);
    }
    for (size_t i = 0; i < count; i++)
        rows[i].key = map_get(&ranks, rows[i].key);
    free(texts.items);
    map_clear(&ranks);
}

/* Stable. Returns whichever of the two arrays ends up sorted. */
static const struct sort_entry *radix_sort(struct sort_entry *rows, struct sort_entry *spare, size_t count,
                                           bool descending)
{
    uint64_t differing = 0, flip = descending ? UINT64_MAX : 0;

    for (size_t i = 0; i < count; i++)
        differing |= rows[i].key ^ rows[0].key;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        size_t starts[257] = { 0 };
        if (!(uint8_t)(differing >> shift))
            continue;
        for (size_t i = 0; i < count; i++)
            starts[(uint8_t)((rows[i].key ^ flip) >> shift) + 1]++;
        for (size_t digit = 0; digit < 256; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < count; i++)
            spare[starts[(uint8_t)((rows[i].key ^ flip) >> shift)]++] = rows[i];
        struct sort_entry *sorted = spare;
        spare = rows;
        rows = sorted;
    }
    return rows;
}

static void sort_rows(const struct query *query, const struct section *section, const struct moment *at,
                      row_order *order)
{
    struct sort_entry *rows = allocate(2 * order->count, sizeof(*rows));
    size_t present = 0, absent = 0;
    bool is_text = field_is_text(query->sort) && !(query->sort->flags & FIELD_RANKED);

    LIST_EACH (position, *order) {
        struct value value = field_rank(query->sort, field_value(query->sort, section_row(section, *position), at));
        uint64_t key = is_text ? value.whole : number_key(value, query->sort->unit);
        if (value.type)
            rows[present++] = (struct sort_entry){ .key = key, .position = *position };
        else
            order->items[absent++] = *position;
    }
    memmove(order->items + present, order->items, absent * sizeof(*order->items));
    if (is_text)
        rank_texts(rows, present);
    const struct sort_entry *sorted = radix_sort(rows, rows + present, present, query->descending);
    for (size_t i = 0; i < present; i++)
        order->items[i] = sorted[i].position;
    free(rows);
}

void query_run(const struct query *query, const struct section *section, const struct moment *at, row_order *order)
{
    size_t total = section_count(section);

    if (order->capacity < total)
        order->items = reallocate(order->items, order->capacity = total, sizeof(*order->items));
    order->count = 0;
    for (uint32_t position = 0; position < total; position++) {
        const void *row = section_row(section, position);
        if ((!query->keep || query->keep(row, query->context)) &&
            (!query->filter || filter_matches(query->filter, row, at)))
            order->items[order->count++] = position;
    }
    if (query->sort && order->count)
        sort_rows(query, section, at, order);
    if (query->limit)
        order->count = MIN(order->count, query->limit);
}
