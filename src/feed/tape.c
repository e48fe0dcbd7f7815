#include "feed/tape.h"

#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_LOOK_BYTES = 4 << 10, CHUNK_BYTES = 32 << 10 };

static uint64_t size_of(const struct tape *tape)
{
    struct stat file;
    return fstat(tape->fd, &file) == 0 ? (uint64_t)file.st_size : 0;
}

static uint64_t end_of(const struct place *place)
{
    return place->offset + frame_bytes(&place->frame);
}

/* The first whole sample that starts from `from` up to `until`, in a file of that size. */
static bool scan(const struct tape *tape, uint64_t from, uint64_t until, uint64_t size, struct place *found)
{
    uint8_t chunk[CHUNK_BYTES];
    struct place place;

    from = MAX(from, tape->start);
    for (size_t look = FIRST_LOOK_BYTES; from < until; look = CHUNK_BYTES) {
        ssize_t got = pread(tape->fd, chunk, MIN(look, until - from + FRAME_HEADER_BYTES - 1), (off_t)from);
        if (got < FRAME_HEADER_BYTES)
            return false;
        size_t at = frame_find(chunk, (size_t)got, &place.frame);
        place.offset = from + at;
        if (at < (size_t)got && place.frame.body_bytes && end_of(&place) <= size) {
            *found = place;
            return true;
        }
        from += MIN(at, (size_t)got - FRAME_HEADER_BYTES) + 1;
    }
    return false;
}

bool tape_first(const struct tape *tape, struct place *first)
{
    uint64_t size = size_of(tape);
    return scan(tape, 0, size, size, first);
}

bool tape_next(const struct tape *tape, struct place *place)
{
    uint64_t size = size_of(tape);
    return scan(tape, end_of(place), size, size, place);
}

/* The last sample whose time, or event time, is at most `most_ns`; or else the first. */
static bool bisect(const struct tape *tape, bool by_event, uint64_t most_ns, struct place *low)
{
    uint64_t size = size_of(tape), high = size;
    struct place probe;

    if (!scan(tape, 0, size, size, low))
        return false;
    while (end_of(low) < high) {
        uint64_t middle = end_of(low) + (high - end_of(low)) / 2;
        /* Near the end, looking at the next sample is cheaper than halving down to single bytes. */
        if (high - end_of(low) <= frame_bytes(&low->frame))
            middle = end_of(low);
        if (scan(tape, middle, high, size, &probe) &&
            (by_event ? probe.frame.event_ns : probe.frame.time_ns) <= most_ns)
            *low = probe;
        else
            high = middle;
    }
    return true;
}

bool tape_find(const struct tape *tape, uint64_t time_ns, struct place *found)
{
    return bisect(tape, false, time_ns, found);
}

bool tape_find_event(const struct tape *tape, uint64_t after_ns, struct place *found)
{
    struct place place;

    if (!bisect(tape, true, after_ns, &place) || (place.frame.event_ns <= after_ns && !tape_next(tape, &place)))
        return false;
    *found = place;
    return true;
}

bool tape_is_closed(const struct tape *tape)
{
    uint8_t last[FRAME_HEADER_BYTES];
    struct frame frame;

    return pread(tape->fd, last, sizeof(last), (off_t)(size_of(tape) - sizeof(last))) == sizeof(last) &&
           frame_find(last, sizeof(last), &frame) == 0 && !frame.body_bytes;
}

bool tape_load(const struct tape *tape, const struct place *wanted, struct playback *playback, struct place *loaded)
{
    uint8_t chunk[CHUNK_BYTES];
    uint64_t key = wanted->offset - MIN(wanted->frame.key_distance, wanted->offset);
    bool on_the_way = loaded->frame.body_bytes && loaded->offset >= key && loaded->offset <= wanted->offset;
    enum playback_step step = PLAYBACK_HUNGRY;

    playback_jump(playback);
    for (uint64_t at = on_the_way ? end_of(loaded) : key; step == PLAYBACK_HUNGRY && at < end_of(wanted);) {
        ssize_t got = pread(tape->fd, chunk, MIN(sizeof(chunk), end_of(wanted) - at), (off_t)at);
        if (got <= 0)
            break;
        at += (uint64_t)got;
        playback_add(playback, chunk, (size_t)got);
        while ((step = playback_next(playback)) == PLAYBACK_SAMPLE)
            continue;
    }
    bool arrived =
        step == PLAYBACK_HUNGRY && playback->snapshot.host && playback->frame.time_ns == wanted->frame.time_ns;
    *loaded = arrived ? *wanted : (struct place){ 0 };
    return arrived;
}
