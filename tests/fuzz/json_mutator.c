/* Mutations that keep JSON well formed. */
#include "fuzz.h"

#include <string.h>

struct span {
    size_t at, length;
};

/* Finds the first scalar that follows `key`, from a random offset. Its length is 0 if there is none. */
static struct span find_value(const uint8_t *data, size_t size, uint64_t noise, const void *key, size_t key_length)
{
    const uint8_t *found = memmem(data + noise % size, size - noise % size, key, key_length);
    struct span span = { found ? (size_t)(found - data) + key_length : size, 0 };

    while (span.at + span.length < size && !strchr(",[}", data[span.at + span.length]))
        span.length++;
    return span;
}

/* Replaces a value with one of its own type, or with what the same field holds in another row. */
static size_t change_value(uint8_t *data, size_t size, size_t max_size, uint64_t noise)
{
    static const char *const numbers[] = { "0",
                                           "1",
                                           "2",
                                           "255",
                                           "256",
                                           "65535",
                                           "1e-30",
                                           "3e38",
                                           "1e19",
                                           "65536",
                                           "-1",
                                           "4294967295",
                                           "18446744073709551615" };
    struct span old = find_value(data, size, noise, "\":", 2);
    char fresh[128] = "null";

    if (!old.length || old.at < 8)
        return size;
    struct span other = find_value(data, size, noise >> 24, data + old.at - 8, 8);
    if (noise >> 62 == 1 && other.length)
        FORMAT(fresh, "%.*s", (int)other.length, data + other.at);
    else if (noise >> 62 > 1 && strchr("tf", data[old.at]))
        FORMAT(fresh, "%s", data[old.at] == 't' ? "false" : "true");
    else if (noise >> 62 > 1 && data[old.at] != '"' && data[old.at] != 'n')
        FORMAT(fresh, "%s", numbers[(noise >> 48) % ARRAY_LEN(numbers)]);
    size_t length = strlen(fresh);
    if (size - old.length + length > max_size)
        return size;
    memmove(data + old.at + length, data + old.at + old.length, size - old.at - old.length);
    for (size_t i = 0; i < length; i++)
        data[old.at + i] = (uint8_t)fresh[i];
    return size - old.length + length;
}

/* Most random byte changes break the syntax, and then nothing reaches the code that uses the rows. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    if (seed % 3 == 0 || !size)
        return LLVMFuzzerMutate(data, size, max_size);
    for (uint64_t left = 1 + seed / 3 % 24; left; left--)
        size = change_value(data, size, max_size, hash_mix(left << 32 | seed));
    return size;
}
