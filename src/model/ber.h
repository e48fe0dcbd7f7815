/* Bit error rates from successive readings of a receiver's counters. Every BER is derived here. */
#pragma once

#include "model/field.h"

enum { PHY_MAX_LANES = 8 };

/* Raw errors are counted before FEC, effective errors after FEC, and symbol errors after retransmission too. */
enum ber_kind { BER_RAW, BER_EFFECTIVE, BER_SYMBOL, BER_LANE_0, BER_KIND_COUNT = BER_LANE_0 + PHY_MAX_LANES };

enum ber_basis {
    BER_MEASURED = 1, /* from our own readings */
    BER_SINCE_CLEAR,  /* firmware's average since its counters were cleared, which serves until we have two readings */
    BER_ESTIMATED,    /* from our own readings of counters that count symbols or blocks, not bits */
    BER_BASIS_END
};

/* A value of 0 is unknown. With no errors seen, the value is an upper bound at 95% confidence. */
struct __attribute__((packed)) ber {
    float value;
    bool is_bound;
};

/* One reading. Start from zero, and add each count that the hardware has with ber_counts_set. */
struct ber_counts {
    uint64_t at_ns;
    uint64_t bits;           /* received on all lanes since the counters were cleared; 0 if they are not counted */
    uint64_t since_clear_ms; /* 0 if unknown */
    uint64_t errors[BER_KIND_COUNT];
    float line_bps;   /* of all lanes, with FEC's overhead; stands in for `bits` when that is 0 */
    uint16_t known;   /* a bit for each enum ber_kind */
    uint8_t lanes;    /* active lanes */
    bool is_estimate; /* the counts are of symbols or blocks */
};

static inline void ber_counts_set(struct ber_counts *counts, enum ber_kind kind, uint64_t errors)
{
    counts->errors[kind] = errors;
    counts->known |= (uint16_t)(1U << kind);
}

static inline bool ber_counts_have(const struct ber_counts *counts, enum ber_kind kind)
{
    return counts->known >> kind & 1;
}

/* Zeroed means that nothing has been read. Of each pair of marks, the first starts a span and the second follows it. */
struct ber_tracker {
    struct ber_counts last;
    double bits; /* up to the last reading, counted from `origin_errors` */
    uint64_t origin_errors;
    struct ber_mark {
        uint64_t at_ns;
        double bits;
        uint64_t errors[BER_KIND_COUNT];
    } window[2];
    struct raw_mark {
        uint64_t at_ns;
        double bits;
        uint64_t errors;
    } recent[2];
};

/* What a BER covers: the last 15 to 30 minutes at most. At 400 Gb/s, 15 minutes can show a BER below 1e-14. */
struct ber_span {
    enum ber_basis basis; /* 0 if there is no BER yet */
    double seconds, bits;
};

/* Starts again by itself if the counters were cleared, or the link's width or rate has changed. */
void ber_advance(struct ber_tracker *tracker, const struct ber_counts *counts);
/* Starts a new span at the last reading, because older errors are those of another module or cable. */
void ber_restart(struct ber_tracker *tracker);

struct ber_span ber_span_of(const struct ber_tracker *tracker);
struct ber ber_of(const struct ber_tracker *tracker, enum ber_kind kind);
struct ber ber_since_clear(const struct ber_tracker *tracker, enum ber_kind kind);
/* The raw BER of the last one or two minutes, or since the reading before the last if that is longer ago. */
struct ber ber_recent(const struct ber_tracker *tracker);
/* The recent raw BER as a multiple of the raw BER before it. NAN if there are too few errors to tell. */
double ber_trend(const struct ber_tracker *tracker);

/* The `derive` of a field whose member is a struct ber. A bound is marked as an estimate. */
struct value ber_value(const void *ber, const struct moment *at);
