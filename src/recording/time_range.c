#include "recording/time_range.h"

/* Whether the clock showed that time between this sample and the next. */
static bool clock_passed(const struct sample_index *index, const struct sample_position *sample, uint64_t time_ns)
{
    const struct sample_position *before = sample_index_at(index, sample->number - 1);
    const struct sample_position *after = sample_index_at(index, sample->number + 1);
    uint64_t own_ns = sample->frame.time_ns, spacing_ns = NEVER;

    if (own_ns > time_ns || (after && after->frame.time_ns >= own_ns && after->frame.time_ns <= time_ns))
        return false;
    /* A step of the clock makes one spacing too long, so the shorter one is the true interval. */
    if (before && before->frame.time_ns < own_ns)
        spacing_ns = own_ns - before->frame.time_ns;
    if (after && after->frame.time_ns > own_ns)
        spacing_ns = MIN(spacing_ns, after->frame.time_ns - own_ns);
    return (time_ns - own_ns) / 2 <= (spacing_ns == NEVER ? 0 : spacing_ns) + MILLISECOND;
}

/* Returns the first or last sample for which clock_passed holds, or NULL. */
static const struct sample_position *find_moment(const struct sample_index *index, uint64_t time_ns, bool last)
{
    const struct sample_position *found = NULL;

    LIST_EACH (sample, index->samples)
        if ((last || !found) && clock_passed(index, sample, time_ns))
            found = sample;
    return found;
}

static bool is_in(const struct segment *segment, const struct sample_position *sample)
{
    return sample && sample->number >= segment->first && sample->number < segment->first + segment->count;
}

static void add_whole_segments(const struct sample_index *index, byte_range_list *ranges)
{
    LIST_EACH (segment, index->segments)
        *LIST_PUSH(*ranges) =
            (struct byte_range){ .begin = segment->begin,
                                 .first = segment->begin,
                                 .end = segment->end,
                                 .is_last = segment == &index->segments.items[index->segments.count - 1] };
}

void time_range_find(const struct time_range *times, const struct sample_index *index, byte_range_list *ranges)
{
    bool has_from = times->from_ns, has_until = times->until_ns != NEVER;

    if ((!has_from && !has_until) || !index->samples.count) {
        add_whole_segments(index, ranges);
        return;
    }
    const struct sample_position *start = has_from ? find_moment(index, times->from_ns, times->from_the_end) : NULL;
    const struct sample_position *end = has_until ? find_moment(index, times->until_ns, !times->until_the_start) : NULL;
    const struct sample_position *previous = start ? start : sample_index_find(index, times->from_ns);
    /* With both limits in order, select by time alone. That finds both passes over a period that the clock repeated. */
    if (has_from && has_until && times->from_ns <= times->until_ns)
        start = end = NULL;
    /* Always read the preamble, so that an unknown version is refused. */
    *LIST_PUSH(*ranges) = (struct byte_range){ .end = PREAMBLE_BYTES };
    LIST_EACH (segment, index->segments) {
        struct byte_range *open = NULL;
        for (size_t number = segment->first; number < segment->first + segment->count; number++) {
            const struct sample_position *sample = sample_index_at(index, number);
            bool late_enough =
                is_in(segment, start) ? sample >= start : sample == previous || sample->frame.time_ns > times->from_ns;
            bool early_enough = is_in(segment, end) ? sample <= end : sample->frame.time_ns <= times->until_ns;
            if (!late_enough || !early_enough) {
                open = NULL;
                continue;
            }
            if (!open)
                *(open = LIST_PUSH(*ranges)) =
                    (struct byte_range){ .begin = sample_key_offset(sample), .first = sample->offset };
            open->is_last = !has_until && number + 1 == index->samples.count;
            open->end = open->is_last ? segment->end : sample_end_offset(sample);
        }
    }
}
