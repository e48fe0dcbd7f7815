#include "base/packed_struct.h"

#include <string.h>

enum { WORD_BYTES = sizeof(uint32_t), WORDS_A_GROUP = 32 };

struct packed_struct {
    const void *like;
    uint32_t words[]; /* for each group, a mask of the words that differ, and then those words */
};

/* The offset of the first word in a group's mask. */
static size_t first_offset(size_t group, uint32_t mask)
{
    return (group * WORDS_A_GROUP + (size_t)__builtin_ctz(mask)) * WORD_BYTES;
}

static bool word_differs(const char *a, const char *b, size_t word)
{
    return memcmp(a + word * WORD_BYTES, b + word * WORD_BYTES, WORD_BYTES) != 0;
}

struct packed_struct *struct_pack(struct packed_struct *old, const void *object, const void *like, size_t size)
{
    size_t words = size / WORD_BYTES, groups = (words + WORDS_A_GROUP - 1) / WORDS_A_GROUP, count = groups;
    uint32_t masks[PACKED_STRUCT_MAX_BYTES / WORD_BYTES / WORDS_A_GROUP];

    for (size_t group = 0; group < groups; group++) {
        uint32_t mask = 0;
        for (size_t word = MIN(words, (group + 1) * WORDS_A_GROUP); word-- > group * WORDS_A_GROUP;)
            mask = mask << 1 | word_differs(object, like, word);
        masks[group] = mask;
        count += (size_t)__builtin_popcount(mask);
    }
    struct packed_struct *packed = reallocate(old, 1, sizeof(*packed) + count * WORD_BYTES);
    uint32_t *out = packed->words;
    packed->like = like;
    for (size_t group = 0; group < groups; group++)
        for (uint32_t mask = *out++ = masks[group]; mask; mask &= mask - 1)
            memcpy(out++, (const char *)object + first_offset(group, mask), WORD_BYTES);
    return packed;
}

void struct_unpack(void *object, const struct packed_struct *packed, size_t size)
{
    const uint32_t *word = packed->words;

    memcpy(object, packed->like, size);
    for (size_t group = 0; group * WORDS_A_GROUP < size / WORD_BYTES; group++)
        for (uint32_t mask = *word++; mask; mask &= mask - 1)
            memcpy((char *)object + first_offset(group, mask), word++, WORD_BYTES);
}
