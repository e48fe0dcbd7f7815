/*
 * Packs numbers and text so that they compress well. The magnitude of a number goes in the symbol stream, where zstd
 * finds patterns. Its lower bits are noise, and go in a separate bit stream with no padding.
 */
#pragma once

#include "base/byte_buffer.h"

/* Zeroed means empty. */
struct packer {
    struct byte_buffer symbols, bits;
    uint8_t spare_bits; /* how many bits are in use in the byte after the end of `bits` */
};

enum { PACK_DIRECT_BITS = 7, PACK_DIRECT = 1 << PACK_DIRECT_BITS };

/* Writes a symbol for the position of the highest bit, and the bits below that. */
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

/* Zigzag-encodes a difference modulo 2^64, so that small ones of either sign are short. */
static inline void pack_difference(struct packer *packer, uint64_t difference)
{
    pack_number(packer, difference << 1 ^ -(difference >> 63));
}

/* NULL is written as empty text. */
void pack_text(struct packer *packer, const char *text);
/* Empties `inner` into `packer`, after its size so that a reader can skip it. */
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

/* Returns `out` with the cleaned text, or NULL if that is empty. */
const char *unpack_text(struct unpacker *unpacker, char *out, size_t size);
/* The same, but interned. */
const char *unpack_name(struct unpacker *unpacker);
struct unpacker unpack_nested(struct unpacker *unpacker);
