#include "recording/follow.h"

#include "recording/rotation.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A rotation that is in progress, or was killed, leaves a gap of one in the numbers. */
enum { MAX_FREE_NUMBERS = 1 };

/* Iterates over FILE, FILE.1 and so on. Rotation moves files in the same direction, so none is missed. */
struct walk {
    const char *path;
    unsigned number; /* of the next file to open */
    int fd;
    struct file_start start;
};

static struct file_start start_of(int fd)
{
    struct file_start start = { 0 };
    struct frame first = { 0 };

    start.known = pread(fd, start.bytes, sizeof(start.bytes), 0) == sizeof(start.bytes) &&
                  memcmp(start.bytes, RECORDING_SIGNATURE, SIGNATURE_BYTES) == 0;
    frame_find(start.bytes + PREAMBLE_BYTES, FRAME_HEADER_BYTES, &first);
    start.time_ns = first.time_ns;
    return start;
}

static bool is_ours(const struct follower *follower, const struct file_start *start)
{
    return start->known && memcmp(start->bytes, follower->start.bytes, sizeof(start->bytes)) == 0;
}

/* Opens the next recording, for the caller to close. */
static bool walk_on(struct walk *walk)
{
    numbered_path name;

    for (unsigned free_numbers = 0; free_numbers <= MAX_FREE_NUMBERS;) {
        walk->fd = open(rotation_name(name, walk->path, walk->number++), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        free_numbers += walk->fd < 0;
        if (walk->fd < 0)
            continue;
        if ((walk->start = start_of(walk->fd)).known)
            return true;
        close(walk->fd);
    }
    return false;
}

void follower_start(struct follower *follower, const char *path, int fd)
{
    *follower = (struct follower){ .fd = fd, .start = start_of(fd) };
    /* Resolve symbolic links, as the recorder does before it rotates. */
    if (!realpath(path, follower->path))
        FORMAT(follower->path, "%s", path);
}

bool follower_is_intact(struct follower *follower)
{
    struct file_start start = start_of(follower->fd);

    if (!follower->start.known)
        follower->start = start;
    return !follower->start.known || is_ours(follower, &start);
}

bool follower_is_left_behind(struct follower *follower)
{
    bool intact = follower_is_intact(follower);

    for (struct walk walk = { .path = follower->path }; walk_on(&walk);) {
        bool found = is_ours(follower, &walk.start);
        if (found)
            dup3(walk.fd, follower->fd, O_CLOEXEC);
        close(walk.fd);
        if (found || intact)
            return !found || walk.number > 1;
    }
    return true;
}

bool follower_move_on(struct follower *follower, uint64_t last_ns)
{
    /* `newer` is the file just before ours. If ours is gone, use `later`: the oldest file begun after `last_ns`. */
    struct walk walk = { .path = follower->path }, newer = { .fd = -1 }, later = { .fd = -1 };
    bool found = false, all_later = true;

    while (walk_on(&walk)) {
        if ((found = is_ours(follower, &walk.start))) {
            close(walk.fd);
            break;
        }
        if (newer.fd >= 0 && newer.fd != later.fd)
            close(newer.fd);
        newer = walk;
        if ((all_later = all_later && (walk.start.time_ns > last_ns || walk.number == 1))) {
            if (later.fd >= 0)
                close(later.fd);
            later = walk;
        }
    }
    const struct walk *next = found ? &newer : &later;
    if (next->fd >= 0) {
        dup3(next->fd, follower->fd, O_CLOEXEC);
        follower->start = next->start;
        follower->fell_behind = !found && all_later && next->number > 1;
    }
    if (newer.fd >= 0 && newer.fd != later.fd)
        close(newer.fd);
    if (later.fd >= 0)
        close(later.fd);
    return next->fd >= 0;
}

uint64_t follower_oldest_ns(const struct follower *follower)
{
    uint64_t oldest_ns = NEVER;

    for (struct walk walk = { .path = follower->path, .number = 1 }; walk_on(&walk); close(walk.fd))
        oldest_ns = MIN(oldest_ns, walk.start.time_ns);
    return oldest_ns == NEVER ? 0 : oldest_ns;
}

unsigned follower_move_back(struct follower *follower, uint64_t time_ns)
{
    struct walk walk = { .path = follower->path, .number = 1 };
    unsigned number = 0;

    while ((!number || follower->start.time_ns > time_ns) && walk_on(&walk)) {
        dup3(walk.fd, follower->fd, O_CLOEXEC);
        close(walk.fd);
        follower->start = walk.start;
        number = walk.number - 1;
    }
    return number;
}
