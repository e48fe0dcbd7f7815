#include "feed/tape.h"

#include "export/times.h"

#include <unistd.h>

void tape_survey(struct tape *tape)
{
    sample_index_discard(&tape->index, tape->start);
    sample_index_update(&tape->index, tape->fd);
}

void tape_survey_anew(struct tape *tape)
{
    sample_index_free(&tape->index);
    tape_survey(tape);
}

static bool give(const struct place *found, struct place *place)
{
    if (found)
        *place = *found;
    return found;
}

bool tape_first(const struct tape *tape, struct place *first)
{
    return give(sample_index_at(&tape->index, tape->index.discarded), first);
}

bool tape_last(const struct tape *tape, struct place *last)
{
    return give(sample_index_at(&tape->index, tape->index.discarded + tape->index.places.count - 1), last);
}

bool tape_next(const struct tape *tape, struct place *place)
{
    return give(sample_index_at(&tape->index, MAX(place->number + 1, tape->index.discarded)), place);
}

bool tape_previous(const struct tape *tape, struct place *place)
{
    return give(sample_index_at(&tape->index, place->number - 1), place);
}

bool tape_find(const struct tape *tape, uint64_t time_ns, struct place *found)
{
    return give(sample_index_find(&tape->index, time_ns), found);
}

bool tape_find_offset(const struct tape *tape, uint64_t offset, struct place *found)
{
    for (size_t i = tape->index.places.count; i--;)
        if (tape->index.places.items[i].offset == offset)
            return give(&tape->index.places.items[i], found);
    return tape_first(tape, found);
}

bool tape_find_event(const struct tape *tape, bool forwards, struct place *place)
{
    for (struct place probe = *place; (forwards ? tape_next : tape_previous)(tape, &probe);)
        if (probe.frame.event_ns)
            return give(&probe, place);
    return false;
}

bool tape_is_closed(const struct tape *tape)
{
    uint8_t after[FRAME_HEADER_BYTES];
    struct place last;
    struct frame frame;

    return tape_last(tape, &last) && pread(tape->fd, after, sizeof(after), (off_t)place_end(&last)) == sizeof(after) &&
           frame_find(after, sizeof(after), &frame) == 0 && !frame.body_bytes;
}

bool tape_parse_time(const struct tape *tape, const char *text, uint64_t not_before_ns, uint64_t *time_ns)
{
    struct place first = { 0 }, last = { 0 };
    uint64_t earliest_ns = MIN(tape->index.earliest_ns, tape->older_ns ? tape->older_ns : NEVER);

    tape_first(tape, &first);
    tape_last(tape, &last);
    /* If the clock was set back, the first sample need not be the earliest. */
    return time_parse_within(text, *text == '+' ? first.frame.time_ns : MAX(earliest_ns, not_before_ns),
                             last.frame.time_ns, time_ns);
}

bool tape_load(const struct tape *tape, const struct place *wanted, struct playback *playback, struct place *loaded)
{
    uint64_t key = place_key(wanted), end = place_end(wanted);
    bool on_the_way = loaded->frame.body_bytes && loaded->offset >= key && loaded->offset <= wanted->offset;
    enum playback_step step = PLAYBACK_HUNGRY;

    playback_jump(playback);
    for (uint64_t at = on_the_way ? place_end(loaded) : key; step == PLAYBACK_HUNGRY && at < end;) {
        ssize_t got = playback_read_at(playback, tape->fd, at, end - at);
        if (got <= 0)
            break;
        at += (uint64_t)got;
        while ((step = playback_next(playback)) == PLAYBACK_SAMPLE)
            continue;
    }
    bool arrived =
        step == PLAYBACK_HUNGRY && playback->snapshot.host &&
        (playback->frame.time_ns == wanted->frame.time_ns || playback->snapshot.wall_ns == wanted->frame.time_ns);
    *loaded = arrived ? *wanted : (struct place){ 0 };
    return arrived;
}
