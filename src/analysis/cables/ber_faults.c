/* Whether a receiver's bit error rate is too high, is rising, or comes from one lane. */
#include "analysis/cables/cable_diagnosis.h"
#include "model/link_end.h"
#include "model/phy_port_state.h"

#include <math.h>

/* Errors after FEC come in bursts, so they must exceed what the limit allows in at least this time. */
#define SHORTEST_SPAN_S 900.0
/* Raw errors are many. Fewer than this say nothing about a rate. */
#define FEWEST_RAW_ERRORS 1000.0
/* NVIDIA calls a tenth of a limit normal, and warns at half. Where it has no limit, its highest stands in. */
#define NORMAL_SHARE 0.1
#define WARNING_SHARE 0.5
#define HIGHEST_PUBLISHED_RAW_BER 1e-5
#define BAD_LANE_FACTOR 30.0
#define RISING_FACTOR 10.0
#define OUTLIER_FACTOR 100.0

static const char *const kind_names[] = { "raw", "effective", "symbol" };

/* Errors of one kind over some time. */
struct count {
    double errors, seconds, bits;
};

static double line_bps(const struct phy_row *row)
{
    return row->ber_bits > 0 && row->ber_seconds > 0 ? row->ber_bits / row->ber_seconds
                                                     : phy_line_bps(row->lanes, row->speed);
}

static struct count count_of(const struct phy_row *row, struct ber ber, double seconds)
{
    double bits = ber.value > 0 ? line_bps(row) * seconds : 0;
    return (struct count){ .errors = ber.is_bound ? 0 : ber.value * bits, .seconds = seconds, .bits = bits };
}

/* Whether it has more errors than a link at the limit would have, by three standard deviations. */
static bool surely_exceeds(struct count count, enum ber_kind kind, double limit)
{
    if (!(count.errors > 0 && count.bits > 0 && count.seconds > 0))
        return false;
    double allowed = limit * count.bits * (kind == BER_RAW ? 1 : fmax(SHORTEST_SPAN_S / count.seconds, 1));
    return count.errors > allowed + 3 * sqrt(allowed) + (kind == BER_RAW ? FEWEST_RAW_ERRORS : 3);
}

static struct words rate_words(double ber)
{
    return words_amount(ber, UNIT_BER);
}

static struct words seconds_words(double seconds)
{
    return words_span((uint64_t)(CLAMP(seconds, 0, 1e9) * (double)SECOND));
}

/* Keeps the worst. Of equals, the later kind wins, since errors that FEC leaves are those that lose packets. */
static void note_excess(struct cable_symptom *symptom, enum severity severity, enum ber_kind kind, struct count count,
                        const struct ber_limits *limits, bool is_since_clear)
{
    double ber = count.errors / count.bits;

    if (severity < symptom->severity ||
        (severity == symptom->severity && is_since_clear && !symptom->is_of_unknown_age))
        return;
    symptom_begin(symptom, severity)->is_of_unknown_age = is_since_clear;
    FORMAT(symptom->claim, "%s %s %s BER of %s, %s the limit of %s", is_since_clear ? "has averaged" : "has",
           kind == BER_EFFECTIVE ? "an" : "a", kind_names[kind], rate_words(ber).text,
           ber > limits->of[kind] ? "above" : "near", rate_words(limits->of[kind]).text);
    FORMAT(symptom->evidence, "%s in %s%s%s",
           words_count(rint(count.errors), words_of("%s error", kind_names[kind]).text).text,
           is_since_clear ? "the " : "", seconds_words(count.seconds).text,
           is_since_clear ? " since the counters were cleared" : "");
}

static void check_limit(const struct cable_end *end, enum ber_kind kind, const struct ber_limits *limits,
                        struct cable_symptom *symptom)
{
    const struct phy_row *row = end->row;
    const struct ber current[] = { row->raw_ber, row->effective_ber, row->symbol_ber };
    const struct ber averages[] = { row->since_clear_raw_ber, row->since_clear_effective_ber,
                                    row->since_clear_symbol_ber };
    bool is_first_look = row->ber_basis == BER_SINCE_CLEAR;
    struct count own = count_of(row, current[kind], row->ber_seconds);
    struct count remembered = { .errors = end->remembered.errors[kind],
                                .seconds = end->remembered.seconds,
                                .bits = line_bps(row) * end->remembered.seconds };
    struct count average = is_first_look ? own : count_of(row, averages[kind], row->since_clear_seconds);
    double limit = limits->of[kind];

    if (is_first_look || (end->has_flapped && kind != BER_RAW))
        own = (struct count){ 0 };
    /* A fresh raw BER is sure within a second. The other kinds need all the time that there is. */
    if (kind == BER_RAW && own.bits > 0)
        remembered = (struct count){ 0 };
    struct count longest = remembered.seconds > own.seconds ? remembered : own;
    if (surely_exceeds(own, kind, limit))
        note_excess(symptom, SEVERITY_WARNING, kind, own, limits, false);
    else if (surely_exceeds(remembered, kind, limit))
        note_excess(symptom, SEVERITY_WARNING, kind, remembered, limits, false);
    else if (surely_exceeds(longest, kind, WARNING_SHARE * limit))
        note_excess(symptom, SEVERITY_INFO, kind, longest, limits, false);
    /* The average may come from a fault that was repaired. Once we should have seen errors and have not, it is past. */
    else if (surely_exceeds(average, kind, limit) && !end->has_flapped &&
             longest.errors + 10 > NORMAL_SHARE * average.errors * longest.bits / average.bits &&
             (longest.errors > 0 || longest.seconds < SHORTEST_SPAN_S))
        note_excess(symptom, longest.seconds >= 0.5 ? SEVERITY_INFO : SEVERITY_WARNING, kind, average, limits, true);
}

static double outlier_floor(const struct phy_row *row)
{
    return link_uses_pam4(row) ? HIGHEST_PUBLISHED_RAW_BER : 1e-8;
}

static void compare_with_like_links(const struct cable_end *end, struct cable_symptom *symptom)
{
    const struct phy_row *row = end->row;

    if (symptom->severity == SEVERITY_WARNING || !(end->like_links_ber > 0) ||
        !surely_exceeds(count_of(row, row->raw_ber, row->ber_seconds), BER_RAW,
                        fmax(OUTLIER_FACTOR * end->like_links_ber, outlier_floor(row))))
        return;
    symptom_begin(symptom, SEVERITY_WARNING)->is_of_unknown_age = row->ber_basis == BER_SINCE_CLEAR;
    FORMAT(symptom->claim, "has a raw BER of %s, where links like it have about %s", ber_words(row->raw_ber).text,
           rate_words(end->like_links_ber).text);
    FORMAT(symptom->evidence, "no limit is published for this kind of link");
}

static void check_lanes(const struct phy_row *row, double limit, double normal, struct cable_symptom *symptom)
{
    struct count lane = count_of(row, row->worst_lane_ber, row->ber_seconds);

    lane.errors /= MAX(row->lanes, 1);
    lane.bits /= MAX(row->lanes, 1);
    if (!ROW_HAS(row, worst_lane) || !(row->other_lanes_ber.value > 0) ||
        !surely_exceeds(lane, BER_RAW, fmax(BAD_LANE_FACTOR * row->other_lanes_ber.value, normal)))
        return;
    symptom_begin(symptom, row->worst_lane_ber.value >= WARNING_SHARE * limit ? SEVERITY_WARNING : SEVERITY_INFO);
    symptom->is_of_unknown_age = row->ber_basis == BER_SINCE_CLEAR;
    FORMAT(symptom->claim, "has a bad lane: the raw BER of lane %u is %s, where the others have %s", row->worst_lane,
           ber_words(row->worst_lane_ber).text, ber_words(row->other_lanes_ber).text);
    FORMAT(symptom->evidence, "the limit for the whole link is %s", rate_words(limit).text);
}

static void check_trend(const struct cable_end *end, double limit, double normal, struct cable_symptom *symptom)
{
    const struct phy_row *row = end->row;
    double earlier_bits = line_bps(row) * (end->remembered.seconds - row->ber_seconds);
    double earlier_errors = end->remembered.errors[BER_RAW] - count_of(row, row->raw_ber, row->ber_seconds).errors;
    double recent = row->recent_raw_ber.is_bound ? 0 : row->recent_raw_ber.value;
    /* ethtool gives no average since the counters were cleared, so a short run has only the runs before it. */
    double trend = ROW_HAS(row, raw_ber_trend)                      ? row->raw_ber_trend
                   : end->remembered.seconds > 2 * row->ber_seconds ? recent * earlier_bits / fmax(earlier_errors, 3)
                                                                    : 0;

    if (trend < RISING_FACTOR || recent < normal || recent * line_bps(row) * row->ber_seconds < FEWEST_RAW_ERRORS ||
        end->has_flapped)
        return;
    symptom_begin(symptom, recent >= NORMAL_SHARE * limit ? SEVERITY_WARNING : SEVERITY_INFO);
    FORMAT(symptom->claim, "has a rising BER: the raw BER is %s, up from %s", rate_words(recent).text,
           rate_words(recent / trend).text);
    FORMAT(symptom->evidence, "the limit is %s", rate_words(limit).text);
}

bool ber_needs_second_reading(const struct cable_end *end, double link_bps)
{
    const struct error_span *span = &end->remembered;
    struct ber_limits limits = ber_limits_of(end->row);
    double bps = line_bps(end->row) > 0 ? line_bps(end->row) : link_bps;
    /* The least that warns is a rise above what is normal, or one lane at half the limit. */
    unsigned lanes = end->row->lanes ? end->row->lanes : PHY_MAX_LANES;
    double raw = fmin(NORMAL_SHARE, WARNING_SHARE / lanes) * limits.of[BER_RAW];
    bool is_needed = !(span->last_seconds > 0 && bps > 0);

    limits.of[BER_RAW] = limits.is_published ? raw : fmin(raw, outlier_floor(end->row));
    for (enum ber_kind kind = 0; kind < BER_LANE_0; kind++) {
        double seconds = kind == BER_RAW ? span->last_seconds : fmin(span->last_seconds, SHORTEST_SPAN_S);
        is_needed |=
            surely_exceeds((struct count){ span->last_errors[kind], seconds, bps * seconds }, kind, limits.of[kind]);
    }
    return is_needed;
}

void find_ber_faults(const struct cable_end *end, struct cable_symptom faults[CABLE_FAULT_COUNT])
{
    struct ber_limits limits = ber_limits_of(end->row);
    double normal = NORMAL_SHARE * fmin(limits.of[BER_RAW], HIGHEST_PUBLISHED_RAW_BER);
    double recent = end->row->recent_raw_ber.value;
    /* Cleaning or reseating takes the link down, and the span still holds the raw errors from before that. */
    bool was_repaired = end->has_flapped && recent > 0 && recent < normal;

    for (enum ber_kind kind = was_repaired ? BER_EFFECTIVE : BER_RAW; kind < BER_LANE_0; kind++)
        check_limit(end, kind, &limits, &faults[CABLE_HIGH_BER]);
    if (was_repaired)
        return;
    if (!limits.is_published)
        compare_with_like_links(end, &faults[CABLE_HIGH_BER]);
    check_lanes(end->row, limits.of[BER_RAW], normal, &faults[CABLE_BAD_LANE]);
    check_trend(end, limits.of[BER_RAW], normal, &faults[CABLE_RISING_BER]);
}
