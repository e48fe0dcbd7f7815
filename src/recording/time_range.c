#include "recording/time_range.h"

/* Whether the clock showed that time between this sample and the next. */
static bool clock_passed(const struct sample_index *index, const struct sample_position *place, uint64_t time_ns)
{
    const struct sample_position *before = sample_index_at(index, place->number - 1);
    const struct sample_position *after = sample_index_at(index, place->number + 1);
    uint64_t own_ns = place->frame.time_ns, spacing_ns = NEVER;

    if (own_ns > time_ns || (after && after->frame.time_ns >= own_ns && after->frame.time_ns <= time_ns))
        return false;
    /* The clock did not pass through the times that it was stepped over, so the shorter spacing is the true one. */
    if (before && before->frame.time_ns < own_ns)
        spacing_ns = own_ns - before->frame.time_ns;
    if (after && after->frame.time_ns > own_ns)
        spacing_ns = MIN(spacing_ns, after->frame.time_ns - own_ns);
    return (time_ns - own_ns) / 2 <= (spacing_ns == NEVER ? 0 : spacing_ns) + MILLISECOND;
}

/* The first or last sample at which that happened, or NULL. */
static const struct sample_position *find_moment(const struct sample_index *index, uint64_t time_ns, bool last)
{
    const struct sample_position *found = NULL;

    LIST_EACH (place, index->places)
        if ((last || !found) && clock_passed(index, place, time_ns))
            found = place;
    return found;
}

static bool is_in(const struct part *part, const struct sample_position *place)
{
    return place && place->number >= part->first && place->number < part->first + part->count;
}

static void add_whole_parts(const struct sample_index *index, stretch_list *stretches)
{
    LIST_EACH (part, index->parts)
        *LIST_PUSH(*stretches) = (struct stretch){ part->begin, part->begin, part->end,
                                                   .is_last = part == &index->parts.items[index->parts.count - 1] };
}

void span_find(const struct span *span, const struct sample_index *index, stretch_list *stretches)
{
    bool has_from = span->from_ns, has_until = span->until_ns != NEVER;

    if ((!has_from && !has_until) || !index->places.count) {
        add_whole_parts(index, stretches);
        return;
    }
    const struct sample_position *start = has_from ? find_moment(index, span->from_ns, span->from_the_end) : NULL;
    const struct sample_position *end = has_until ? find_moment(index, span->until_ns, !span->until_the_start) : NULL;
    const struct sample_position *lead = start ? start : sample_index_find(index, span->from_ns);
    /* Two limits in their natural order select by time, which finds both passes over a time that came twice. */
    if (has_from && has_until && span->from_ns <= span->until_ns)
        start = end = NULL;
    /* The preamble, so that another version is refused. */
    *LIST_PUSH(*stretches) = (struct stretch){ .end = PREAMBLE_BYTES };
    LIST_EACH (part, index->parts) {
        struct stretch *open = NULL;
        for (size_t number = part->first; number < part->first + part->count; number++) {
            const struct sample_position *place = sample_index_at(index, number);
            bool late_enough =
                is_in(part, start) ? place >= start : place == lead || place->frame.time_ns > span->from_ns;
            bool early_enough = is_in(part, end) ? place <= end : place->frame.time_ns <= span->until_ns;
            if (!late_enough || !early_enough) {
                open = NULL;
                continue;
            }
            if (!open)
                *(open = LIST_PUSH(*stretches)) =
                    (struct stretch){ .begin = sample_key_offset(place), .first = place->offset };
            open->is_last = !has_until && number + 1 == index->places.count;
            open->end = open->is_last ? part->end : sample_end_offset(place);
        }
    }
}
