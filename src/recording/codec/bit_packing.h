/*
 * Numbers and text as bytes that compress well. A number's size goes among the symbols, where zstd finds the
 * pattern; its lower bits, which are noise, are packed apart with no padding.
 */
#pragma once

#include "base/byte_buffer.h"

/* Zeroed means empty. */
struct packer {
    struct byte_buffer symbols, bits;
    uint8_t spare_bits; /* used in the byte after the last of `bits` */
};

enum { PACK_DIRECT_BITS = 7, PACK_DIRECT = 1 << PACK_DIRECT_BITS };

/* A symbol, and the bits below the highest. */
void pack_large(struct packer *packer, uint64_t number);

static inline void pack_number(struct packer *packer, uint64_t number)
{
    if (number >= PACK_DIRECT) {
        pack_large(packer, number);
    } else {
        *byte_buffer_room(&packer->symbols, 1) = (uint8_t)number;
        packer->symbols.count++;
    }
}

/* A difference that may have wrapped around, small in either direction. */
static inline void pack_difference(struct packer *packer, uint64_t difference)
{
    pack_number(packer, difference << 1 ^ -(difference >> 63));
}

/* NULL is the empty text. */
void pack_text(struct packer *packer, const char *text);
/* Moves everything from `inner`, as a part that a reader can pass over. */
void pack_nested(struct packer *packer, struct packer *inner);
/* Pads the bits to a whole byte. */
void pack_align(struct packer *packer);
void packer_free(struct packer *packer);

/* Reading past the end gives zeros, and sets `*failed`. */
struct unpacker {
    const uint8_t *symbols, *bits;
    size_t symbols_left, bit_at, bit_count;
    bool *failed;
};

uint64_t unpack_large(struct unpacker *unpacker);

static inline uint64_t unpack_number(struct unpacker *unpacker)
{
    if (!unpacker->symbols_left || *unpacker->symbols >= PACK_DIRECT)
        return unpack_large(unpacker);
    unpacker->symbols_left--;
    return *unpacker->symbols++;
}

static inline uint64_t unpack_difference(struct unpacker *unpacker)
{
    uint64_t number = unpack_number(unpacker);
    return number >> 1 ^ -(number & 1);
}

/* Cleaned, and NULL if empty. The result is `out`. */
const char *unpack_text(struct unpacker *unpacker, char *out, size_t size);
/* The same, as a name that lives for ever. */
const char *unpack_name(struct unpacker *unpacker);
struct unpacker unpack_nested(struct unpacker *unpacker);
