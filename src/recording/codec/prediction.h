/*
 * Predicts each value in the same way for the encoder and the decoder, so that only the residual is stored. This is
 * part of the file format. It only multiplies and divides, so every IEEE 754 machine gets the same bits.
 */
#pragma once

#include "model/stored_field.h"

#include <float.h>
#include <string.h>

/* A mark names the next row that changed: the number of rows skipped, shifted left, plus these flags. */
enum { MARK_ABSENT = 1, MARK_STATE = 1, MARK_RATE = 2, MARK_FLAG_BITS = 2 };

/* A row and the base that it is compared with: the same object in the previous sample, or else the row above. */
struct row_pair {
    const void *row, *base;
    double seconds; /* between the two readings if they are of the same object; else 0 */
};

static inline struct row_pair row_pair_of(const struct row *row, const struct row *base, bool same_object)
{
    bool later = same_object && row->read_ns > base->read_ns;
    return (struct row_pair){ row, base, later ? to_seconds(row->read_ns - base->read_ns) : 0 };
}

/* How long a row stays fresh. This is stored in place of `stale_ns`, which changes with every sample. */
static inline uint64_t row_lifetime(const struct row *row)
{
    return !row->stale_ns ? 0 : row->stale_ns == NEVER ? 1 : row->stale_ns - row->read_ns + 2;
}

static inline void row_set_lifetime(struct row *row, uint64_t lifetime)
{
    row->stale_ns = !lifetime ? 0 : lifetime == 1 ? NEVER : row->read_ns + lifetime - 2;
}

static inline unsigned counter_state(const struct counter *counter)
{
    return (unsigned)(counter->known | counter->has_rate << 1 | counter->saturated << 2 | counter->reset << 3 |
                      counter->shift << 4);
}

/* The bits of the nearest float, so that close values differ little. Returns 0 unless it is positive and finite. */
static inline uint64_t real_bits(double number)
{
    float single = number > 0 && number <= FLT_MAX ? (float)number : 0;
    uint32_t bits;
    memcpy(&bits, &single, sizeof(bits));
    return bits;
}

/* The bits of a float as it is, whatever its sign. */
static inline uint64_t float_bits(float number)
{
    uint32_t bits;
    memcpy(&bits, &number, sizeof(bits));
    return bits;
}

static inline float float_of_bits(uint64_t bits)
{
    float number;
    memcpy(&number, &(uint32_t){ (uint32_t)bits }, sizeof(number));
    return number >= -FLT_MAX && number <= FLT_MAX ? number : 0;
}

static inline uint64_t clamp_to_integer(double number)
{
    return number > 0 && number < 0x1p63 ? (uint64_t)(int64_t)number : 0;
}

/* `reference` is the counter that the field rises and falls with, or is of kind STORED_NONE. */
static inline double scale_by_reference(double old, const struct stored_field *reference, const struct row_pair *pair)
{
    float old_rate = reference->kind ? stored_counter(reference, pair->base)->raw_per_s : 0;
    return old_rate > 0 ? old * stored_counter(reference, pair->row)->raw_per_s / old_rate : old;
}

static inline uint64_t predict_total(const struct counter *old, const struct stored_field *reference,
                                     const struct row_pair *pair)
{
    if (pair->seconds > 0)
        return old->raw + clamp_to_integer(scale_by_reference(old->raw_per_s, reference, pair) * pair->seconds);
    uint64_t old_total = reference->kind ? stored_counter(reference, pair->base)->raw : 0;
    return old_total ? clamp_to_integer((double)old->raw * (double)stored_counter(reference, pair->row)->raw /
                                        (double)old_total)
                     : old->raw;
}

/* Uses everything in `counter` but its rate. */
static inline uint64_t predict_rate_bits(const struct counter *counter, const struct counter *old,
                                         const struct stored_field *reference, const struct row_pair *pair)
{
    if (!counter->has_rate)
        return 0;
    return real_bits(pair->seconds > 0 ? (double)(counter->raw - old->raw) / pair->seconds
                                       : scale_by_reference(old->raw_per_s, reference, pair));
}

static inline uint64_t predict_real_bits(struct value old, const struct stored_field *reference,
                                         const struct row_pair *pair)
{
    return real_bits(scale_by_reference(value_number(old), reference, pair));
}

/* Returns the counter with that key, or a field of kind STORED_NONE. */
static inline struct stored_field reference_counter(const struct table *table, const char *key)
{
    const struct field *field = key ? table_field(table, key) : NULL;
    return field && stored_field_of(field).kind == STORED_COUNTER ? stored_field_of(field) : (struct stored_field){ 0 };
}
