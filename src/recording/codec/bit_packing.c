#include "recording/codec/bit_packing.h"

#include "base/text.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

/* The most bits that fit in a 64-bit word after a partly used byte. */
enum { BITS_AT_ONCE = 56 };

static uint64_t lowest_bits(uint64_t number, unsigned count)
{
    return number & ((UINT64_C(1) << count) - 1);
}

static void put_bits(struct packer *packer, uint64_t number, unsigned count)
{
    uint8_t *end = byte_buffer_room(&packer->bits, sizeof(uint64_t));
    uint64_t word = htole64(lowest_bits(number, count) << packer->spare_bits | (packer->spare_bits ? *end : 0));

    memcpy(end, &word, sizeof(word));
    packer->bits.count += (packer->spare_bits + count) / 8;
    packer->spare_bits = (packer->spare_bits + count) % 8;
}

void pack_large(struct packer *packer, uint64_t number)
{
    unsigned count = 63 - (unsigned)__builtin_clzll(number);

    *byte_buffer_room(&packer->symbols, 1) = (uint8_t)(PACK_DIRECT + count - PACK_DIRECT_BITS);
    packer->symbols.count++;
    put_bits(packer, number, MIN(count, BITS_AT_ONCE));
    if (count > BITS_AT_ONCE)
        put_bits(packer, number >> BITS_AT_ONCE, count - BITS_AT_ONCE);
}

void pack_text(struct packer *packer, const char *text)
{
    size_t length = text ? strlen(text) : 0;

    pack_number(packer, length);
    byte_buffer_add(&packer->symbols, text, length);
}

void pack_align(struct packer *packer)
{
    packer->bits.count += packer->spare_bits > 0;
    packer->spare_bits = 0;
}

void pack_nested(struct packer *packer, struct packer *inner)
{
    pack_align(inner);
    pack_number(packer, inner->symbols.count);
    pack_number(packer, inner->bits.count);
    pack_align(packer);
    byte_buffer_add(&packer->symbols, inner->symbols.items, inner->symbols.count);
    byte_buffer_add(&packer->bits, inner->bits.items, inner->bits.count);
    inner->symbols.count = inner->bits.count = 0;
}

void packer_free(struct packer *packer)
{
    free(packer->symbols.items);
    free(packer->bits.items);
}

/* Returns 0, to stand in for the value that could not be read. */
static uint64_t fail(struct unpacker *unpacker)
{
    *unpacker->failed = true;
    unpacker->symbols_left = 0;
    return 0;
}

static uint64_t get_bits(struct unpacker *unpacker, unsigned count)
{
    size_t at = unpacker->bit_at, left = unpacker->bit_count - at;
    uint64_t word = 0;

    if (count > left)
        return fail(unpacker);
    if (left >= 64)
        memcpy(&word, unpacker->bits + at / 8, sizeof(word));
    else
        memcpy(&word, unpacker->bits + at / 8, (left + 7) / 8);
    unpacker->bit_at += count;
    return lowest_bits(le64toh(word) >> at % 8, count);
}

uint64_t unpack_large(struct unpacker *unpacker)
{
    if (!unpacker->symbols_left)
        return fail(unpacker);
    unpacker->symbols_left--;
    unsigned count = *unpacker->symbols++ - PACK_DIRECT + PACK_DIRECT_BITS;
    if (count > 63)
        return fail(unpacker);
    uint64_t number = UINT64_C(1) << count | get_bits(unpacker, MIN(count, BITS_AT_ONCE));
    return count > BITS_AT_ONCE ? number | get_bits(unpacker, count - BITS_AT_ONCE) << BITS_AT_ONCE : number;
}

static const char *take_symbols(struct unpacker *unpacker, uint64_t *count)
{
    const uint8_t *start = unpacker->symbols;

    if (*count > unpacker->symbols_left)
        *count = fail(unpacker);
    unpacker->symbols += *count;
    unpacker->symbols_left -= *count;
    return (const char *)start;
}

const char *unpack_text(struct unpacker *unpacker, char *out, size_t size)
{
    uint64_t length = unpack_number(unpacker);
    const char *raw = take_symbols(unpacker, &length);

    return *text_clean(out, size, raw, length) ? out : NULL;
}

const char *unpack_name(struct unpacker *unpacker)
{
    uint64_t length = unpack_number(unpacker);
    const char *raw = take_symbols(unpacker, &length);

    return name_from_bytes(raw, length);
}

struct unpacker unpack_nested(struct unpacker *unpacker)
{
    uint64_t symbol_count = unpack_number(unpacker), byte_count = unpack_number(unpacker);
    size_t byte_at = (unpacker->bit_at + 7) / 8;

    if (byte_count > unpacker->bit_count / 8 - byte_at)
        symbol_count = byte_count = fail(unpacker);
    unpacker->bit_at = (byte_at + byte_count) * 8;
    const uint8_t *symbols = (const uint8_t *)take_symbols(unpacker, &symbol_count);
    return (struct unpacker){ .symbols = symbols,
                              .symbols_left = symbol_count,
                              .bits = unpacker->bits + byte_at,
                              .bit_count = byte_count * 8,
                              .failed = unpacker->failed };
}
