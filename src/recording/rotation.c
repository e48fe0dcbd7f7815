#include "recording/rotation.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A gap between samples adds at most 1/24 of the age limit to a file's age. */
enum { GAP_DIVISOR = 24 };

typedef LIST(unsigned) number_list;

const char *rotation_name(numbered_path out, const char *path, unsigned number)
{
    return number ? format_into(out, sizeof(numbered_path), "%s.%u", path, number) : path;
}

enum file_kind file_kind_of(const char *path)
{
    uint8_t start[FRAME_HEADER_BYTES + 1];
    struct stat found;
    struct frame frame;

    if (lstat(path, &found) != 0)
        return FILE_MISSING;
    int fd = S_ISREG(found.st_mode) ? open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (fd < 0)
        return FILE_FOREIGN;
    ssize_t got = read(fd, start, sizeof(start));
    close(fd);
    /* A recorder that is stopped just after its file was truncated leaves only its closing mark. */
    if (!got || (got == FRAME_HEADER_BYTES && frame_find(start, FRAME_HEADER_BYTES, &frame) == 0))
        return FILE_EMPTY;
    return got >= SIGNATURE_BYTES && memcmp(start, RECORDING_SIGNATURE, SIGNATURE_BYTES) == 0 ? FILE_RECORDING
                                                                                              : FILE_FOREIGN;
}

uint64_t rotation_age_ns(const struct sample_index *index, const struct rotation_rules *rules)
{
    uint64_t longest_gap_ns = MAX(rules->longest_ns / GAP_DIVISOR, 2 * rules->interval_ns), age_ns = 0;

    for (size_t i = 1; i < index->samples.count; i++) {
        uint64_t before_ns = index->samples.items[i - 1].frame.time_ns, time_ns = index->samples.items[i].frame.time_ns;
        /* A step back of the clock cancels an earlier step forward. */
        if (time_ns >= before_ns)
            age_ns += MIN(time_ns - before_ns, longest_gap_ns);
        else
            age_ns -= MIN(MIN(before_ns - time_ns, longest_gap_ns), age_ns);
    }
    return age_ns;
}

/* Lists the numbers in use from 1 up, and then the first free one. Skips files that are not recordings. */
static number_list numbers_in_use(const char *path, const struct rotation_rules *rules)
{
    number_list numbers = { 0 };
    enum file_kind kind = FILE_RECORDING;
    numbered_path name;

    for (unsigned number = 1; kind != FILE_MISSING; number++) {
        kind = file_kind_of(rotation_name(name, path, number));
        if (kind != FILE_FOREIGN || (rules->overwrite && number <= rules->keep))
            *LIST_PUSH(numbers) = number;
    }
    return numbers;
}

/* A kill part-way leaves one number free, which the next rotation fills. */
int rotation_shift(const char *path, const struct rotation_rules *rules)
{
    number_list numbers = numbers_in_use(path, rules);
    numbered_path from, to;
    int error = 0;

    for (size_t i = numbers.count; i-- && !error;)
        if (rename(rotation_name(from, path, i ? numbers.items[i - 1] : 0),
                   rotation_name(to, path, numbers.items[i])) != 0 &&
            errno != ENOENT)
            error = -errno;
    free(numbers.items);
    return error;
}

/*
 * Returns how full a file is, from 0 to 1. One that was rotated for being full has its age and size in its closing
 * mark.
 */
static double fullness(int fd, uint64_t size, const struct rotation_rules *rules)
{
    uint8_t last[FRAME_HEADER_BYTES];
    struct frame mark = { 0 };
    struct sample_index index = { 0 };

    if (pread(fd, last, sizeof(last), (off_t)(size - sizeof(last))) != sizeof(last) ||
        frame_find(last, sizeof(last), &mark) != 0 || mark.body_bytes || !mark.full_bytes) {
        if (rules->longest_ns)
            sample_index_update(&index, fd);
        mark = (struct frame){ .full_age_ns = rotation_age_ns(&index, rules), .full_bytes = size };
        sample_index_free(&index);
    }
    double by_size = rules->most_bytes ? (double)mark.full_bytes / (double)rules->most_bytes : 0;
    double by_age = rules->longest_ns ? (double)mark.full_age_ns / (double)rules->longest_ns : 0;
    return MIN(MAX(by_size, by_age), 1);
}

/* How many of the first `count` files are within the retention. */
static size_t count_kept(const char *path, const struct rotation_rules *rules, const number_list *numbers, size_t count)
{
    double full_files = 0, bytes = 0, most_bytes = (double)rules->most_bytes * rules->keep;
    numbered_path name;
    size_t kept = 0;

    for (; kept < count && full_files < rules->keep; kept++) {
        int fd = open(rotation_name(name, path, numbers->items[kept]), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
        struct stat file;
        if (fd < 0)
            continue;
        if (fstat(fd, &file) == 0) {
            full_files += fullness(fd, (uint64_t)file.st_size, rules);
            bytes += (double)file.st_size;
        }
        close(fd);
        if (rules->most_bytes && bytes > most_bytes && kept >= rules->keep)
            break;
    }
    return kept;
}

void rotation_prune(const char *path, const struct rotation_rules *rules)
{
    number_list numbers = numbers_in_use(path, rules);
    size_t count = numbers.count - 1;
    numbered_path name;

    /* Oldest first, so that a kill leaves no file beyond a free number. */
    for (size_t kept = count > rules->keep ? count_kept(path, rules, &numbers, count) : count; count > kept; count--)
        unlink(rotation_name(name, path, numbers.items[count - 1]));
    free(numbers.items);
}
