#include "model/ber.h"

#include <math.h>
#include <string.h>

#define WINDOW_STEP (900 * SECOND)
#define RECENT_STEP (60 * SECOND)
/* With no errors in N bits, the BER is below 3/N at 95% confidence. */
#define ERRORS_OF_BOUND 3.0
/* Errors come in bursts, so a ratio of smaller counts is mostly noise. */
#define FEWEST_ERRORS_FOR_TREND 100.0

static struct ber ber_from(uint64_t errors, double bits)
{
    double value = bits >= 1 ? (errors ? (double)errors : ERRORS_OF_BOUND) / bits : 1;

    /* Random bits are half right, so more errors than that mean that a counter is wrong. */
    return value <= 0.5 ? (struct ber){ .value = (float)value, .is_bound = !errors } : (struct ber){ 0 };
}

static bool continues(const struct ber_counts *last, const struct ber_counts *counts)
{
    if (!last->at_ns || counts->at_ns < last->at_ns || counts->known != last->known || counts->lanes != last->lanes ||
        counts->line_bps != last->line_bps || counts->is_estimate != last->is_estimate ||
        !counts->bits != !last->bits || counts->since_clear_ms < last->since_clear_ms)
        return false;
    for (enum ber_kind kind = 0; kind < BER_KIND_COUNT; kind++)
        if (counts->errors[kind] < last->errors[kind])
            return false;
    /* Counters that were cleared soon after the last reading may have passed their old values, but lag our clock. */
    double elapsed_s = to_seconds(counts->at_ns - last->at_ns);
    if (last->since_clear_ms && (double)(counts->since_clear_ms - last->since_clear_ms) / 1000 < 0.9 * elapsed_s - 5)
        return false;
    /* The count of bits wraps after 500 days at 400 Gb/s, which also starts a new span. */
    return counts->bits >= last->bits;
}

/* False once the count of bits has wrapped. A link is at times down, so only far too few bits prove that. */
static bool bits_cover_errors(const struct ber_counts *counts)
{
    return counts->bits && (double)counts->line_bps * (double)counts->since_clear_ms / 1000 < 0x1p64;
}

static struct ber_mark mark_of(const struct ber_tracker *tracker)
{
    struct ber_mark mark = { .at_ns = tracker->last.at_ns, .bits = tracker->bits };

    memcpy(mark.errors, tracker->last.errors, sizeof(mark.errors));
    return mark;
}

static struct raw_mark raw_mark_of(const struct ber_tracker *tracker)
{
    return (struct raw_mark){ tracker->last.at_ns, tracker->bits, tracker->last.errors[BER_RAW] };
}

static void start(struct ber_tracker *tracker, bool from_clear)
{
    tracker->bits = from_clear ? (double)tracker->last.bits : 0;
    tracker->origin_errors = from_clear ? 0 : tracker->last.errors[BER_RAW];
    tracker->window[0] = tracker->window[1] = mark_of(tracker);
    tracker->recent[0] = tracker->recent[1] = raw_mark_of(tracker);
}

void ber_restart(struct ber_tracker *tracker)
{
    start(tracker, false);
}

void ber_advance(struct ber_tracker *tracker, const struct ber_counts *counts)
{
    const struct ber_counts before = tracker->last;

    tracker->last = *counts;
    if (!continues(&before, counts)) {
        start(tracker, bits_cover_errors(counts));
        return;
    }
    tracker->bits += counts->bits ? (double)(counts->bits - before.bits)
                                  : counts->line_bps * to_seconds(counts->at_ns - before.at_ns);
    if (counts->at_ns - tracker->window[1].at_ns >= WINDOW_STEP) {
        tracker->window[0] = tracker->window[1];
        tracker->window[1] = mark_of(tracker);
    }
    if (counts->at_ns - tracker->recent[1].at_ns >= RECENT_STEP) {
        tracker->recent[0] = tracker->recent[1];
        tracker->recent[1] = raw_mark_of(tracker);
    }
}

struct ber_span ber_span_of(const struct ber_tracker *tracker)
{
    const struct ber_counts *last = &tracker->last;
    double bits = tracker->bits - tracker->window[0].bits;

    if (last->known && bits >= 1)
        return (struct ber_span){ .basis = last->is_estimate ? BER_ESTIMATED : BER_MEASURED,
                                  .seconds = to_seconds(last->at_ns - tracker->window[0].at_ns),
                                  .bits = bits };
    if (last->known && bits_cover_errors(last))
        return (struct ber_span){ .basis = BER_SINCE_CLEAR,
                                  .seconds = (double)last->since_clear_ms / 1000,
                                  .bits = (double)last->bits };
    return (struct ber_span){ 0 };
}

static struct ber ber_of_kind(const struct ber_counts *last, enum ber_kind kind, uint64_t errors_before, double bits)
{
    if (!ber_counts_have(last, kind) || (kind >= BER_LANE_0 && !last->lanes))
        return (struct ber){ 0 };
    return ber_from(last->errors[kind] - errors_before, kind >= BER_LANE_0 ? bits / last->lanes : bits);
}

struct ber ber_of(const struct ber_tracker *tracker, enum ber_kind kind)
{
    struct ber_span span = ber_span_of(tracker);

    return ber_of_kind(&tracker->last, kind, span.basis == BER_SINCE_CLEAR ? 0 : tracker->window[0].errors[kind],
                       span.bits);
}

struct ber ber_since_clear(const struct ber_tracker *tracker, enum ber_kind kind)
{
    return ber_of_kind(&tracker->last, kind, 0, bits_cover_errors(&tracker->last) ? (double)tracker->last.bits : 0);
}

struct ber ber_recent(const struct ber_tracker *tracker)
{
    return ber_of_kind(&tracker->last, BER_RAW, tracker->recent[0].errors, tracker->bits - tracker->recent[0].bits);
}

double ber_trend(const struct ber_tracker *tracker)
{
    const struct raw_mark *from = &tracker->recent[0];
    double bits = tracker->bits - from->bits;

    if (ber_recent(tracker).value <= 0 || from->bits < 1)
        return NAN;
    double errors = (double)(tracker->last.errors[BER_RAW] - from->errors);
    double expected = MAX((double)(from->errors - tracker->origin_errors), ERRORS_OF_BOUND) * bits / from->bits;
    return MAX(errors, expected) >= FEWEST_ERRORS_FOR_TREND ? errors / expected : NAN;
}

struct value ber_value(const void *ber, const struct moment *at)
{
    const struct ber *rate = ber;
    struct value value = rate->value > 0 ? REAL(rate->value) : ABSENT;

    value.estimate = rate->is_bound;
    return value;
}
