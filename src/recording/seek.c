#include "recording/seek.h"

#include "model/time_parse.h"

#include <unistd.h>

void seeker_update_index(struct seeker *seeker)
{
    sample_index_discard(&seeker->index, seeker->start);
    sample_index_update(&seeker->index, seeker->fd);
}

void seeker_rebuild_index(struct seeker *seeker)
{
    sample_index_free(&seeker->index);
    seeker_update_index(seeker);
}

static bool copy_if_found(const struct sample_position *found, struct sample_position *sample)
{
    if (found)
        *sample = *found;
    return found;
}

bool seeker_first(const struct seeker *seeker, struct sample_position *first)
{
    return copy_if_found(sample_index_at(&seeker->index, seeker->index.discarded), first);
}

bool seeker_last(const struct seeker *seeker, struct sample_position *last)
{
    return copy_if_found(sample_index_at(&seeker->index, seeker->index.discarded + seeker->index.samples.count - 1),
                         last);
}

bool seeker_next(const struct seeker *seeker, struct sample_position *sample)
{
    return copy_if_found(sample_index_at(&seeker->index, MAX(sample->number + 1, seeker->index.discarded)), sample);
}

bool seeker_previous(const struct seeker *seeker, struct sample_position *sample)
{
    return copy_if_found(sample_index_at(&seeker->index, sample->number - 1), sample);
}

bool seeker_find(const struct seeker *seeker, uint64_t time_ns, struct sample_position *found)
{
    return copy_if_found(sample_index_find(&seeker->index, time_ns), found);
}

bool seeker_find_offset(const struct seeker *seeker, uint64_t offset, struct sample_position *found)
{
    for (size_t i = seeker->index.samples.count; i--;)
        if (seeker->index.samples.items[i].offset == offset)
            return copy_if_found(&seeker->index.samples.items[i], found);
    return seeker_first(seeker, found);
}

bool seeker_find_event(const struct seeker *seeker, bool forwards, struct sample_position *sample)
{
    for (struct sample_position probe = *sample; (forwards ? seeker_next : seeker_previous)(seeker, &probe);)
        if (probe.frame.event_ns)
            return copy_if_found(&probe, sample);
    return false;
}

bool seeker_is_closed(const struct seeker *seeker)
{
    uint8_t after[FRAME_HEADER_BYTES];
    struct sample_position last;
    struct frame frame;

    return seeker_last(seeker, &last) &&
           pread(seeker->fd, after, sizeof(after), (off_t)sample_end_offset(&last)) == sizeof(after) &&
           frame_find(after, sizeof(after), &frame) == 0 && !frame.body_bytes;
}

bool seeker_parse_time(const struct seeker *seeker, const char *text, uint64_t not_before_ns, uint64_t *time_ns)
{
    struct sample_position first = { 0 }, last = { 0 };
    uint64_t earliest_ns = MIN(seeker->index.earliest_ns, seeker->older_ns ? seeker->older_ns : NEVER);

    seeker_first(seeker, &first);
    seeker_last(seeker, &last);
    /* If the clock was set back, the first sample need not be the earliest. */
    return time_parse_within(text, *text == '+' ? first.frame.time_ns : MAX(earliest_ns, not_before_ns),
                             last.frame.time_ns, time_ns);
}

bool seeker_load(const struct seeker *seeker, const struct sample_position *wanted, struct decoder *decoder,
                 struct sample_position *loaded)
{
    uint64_t at = sample_leads_to(loaded, wanted) ? sample_end_offset(loaded) : sample_key_offset(wanted);
    uint64_t end = sample_end_offset(wanted);
    enum decoder_step step = DECODER_NEEDS_INPUT;

    decoder_jump(decoder);
    decoder->reuses_rows = true;
    while (step == DECODER_NEEDS_INPUT && at < end) {
        ssize_t got = decoder_read_at(decoder, seeker->fd, at, end - at);
        if (got <= 0)
            break;
        at += (uint64_t)got;
        while ((step = decoder_next(decoder)) == DECODER_SAMPLE)
            continue;
    }
    bool arrived =
        step == DECODER_NEEDS_INPUT && decoder->snapshot.host &&
        (decoder->frame.time_ns == wanted->frame.time_ns || decoder->snapshot.wall_ns == wanted->frame.time_ns);
    *loaded = arrived ? *wanted : (struct sample_position){ 0 };
    return arrived;
}
