/* The arithmetic of bit error rates, and how they are shown. */
#include "model/phy_port_state.h"
#include "model/units.h"
#include "rig.h"

#include <math.h>

#define LINE_BPS 425e9
#define assert_near(actual, expected) assert_true(rig_is_near(REAL(actual), expected, 1e-4))

/* A link whose counters have run for `age_s`, with these totals. */
static void advance(struct ber_tracker *tracker, double at_s, double age_s, double raw, double symbol)
{
    struct ber_counts counts = { .at_ns = (uint64_t)((at_s + 1) * 1e9),
                                 .bits = (uint64_t)fmod(age_s * LINE_BPS, 0x1p64),
                                 .since_clear_ms = (uint64_t)(age_s * 1000),
                                 .line_bps = LINE_BPS,
                                 .lanes = 4 };

    ber_counts_set(&counts, BER_RAW, (uint64_t)raw);
    ber_counts_set(&counts, BER_SYMBOL, (uint64_t)symbol);
    ber_counts_set(&counts, BER_LANE_0, (uint64_t)raw);
    ber_advance(tracker, &counts);
}

static void the_first_look_is_labelled_and_then_our_own_deltas_count(void **state)
{
    struct ber_tracker tracker = { 0 };

    assert_int_equal(ber_span_of(&tracker).basis, 0);
    advance(&tracker, 0, 1000, 425e3, 17);
    assert_int_equal(ber_span_of(&tracker).basis, BER_SINCE_CLEAR);
    assert_near(ber_span_of(&tracker).seconds, 1000);
    assert_near(ber_of(&tracker, BER_RAW).value, 1e-9);
    assert_near(ber_of(&tracker, BER_LANE_0).value, 4e-9);
    assert_true(isnan(ber_trend(&tracker)));

    advance(&tracker, 7.5, 1007.5, 425e3 + 1e-7 * 7.5 * LINE_BPS, 17);
    assert_int_equal(ber_span_of(&tracker).basis, BER_MEASURED);
    assert_near(ber_span_of(&tracker).seconds, 7.5);
    assert_near(ber_of(&tracker, BER_RAW).value, 1e-7);
    assert_near(ber_trend(&tracker), 100);
    /* The old symbol errors are not in the span, and the count that firmware lacks is not 0. */
    assert_true(ber_of(&tracker, BER_SYMBOL).is_bound);
    assert_near(ber_of(&tracker, BER_SYMBOL).value, 3 / (7.5 * LINE_BPS));
    assert_false(ber_since_clear(&tracker, BER_SYMBOL).is_bound);
    assert_int_equal(ber_value((struct ber[]){ ber_of(&tracker, BER_EFFECTIVE) }, NULL).type, VALUE_ABSENT);
}

static void a_burst_leaves_the_span_within_half_an_hour(void **state)
{
    struct ber_tracker tracker = { 0 };

    for (unsigned second = 0; second <= 7200; second += 10) {
        advance(&tracker, second, 500 + second, (500 + second) * 425.0, second >= 100 ? 50 : 0);
        if (second >= 900)
            assert_in_range(ber_span_of(&tracker).seconds, 900, 1800);
        if (second)
            assert_int_equal(ber_of(&tracker, BER_SYMBOL).is_bound, second < 100 || second >= 1800);
        if (second)
            assert_near(ber_trend(&tracker), 1);
    }
    assert_true(ber_of(&tracker, BER_SYMBOL).value < 1e-14);
}

static void cleared_counters_start_a_new_span(void **state)
{
    struct ber_tracker tracker = { 0 };

    advance(&tracker, 0, 1000, 5000, 0);
    advance(&tracker, 10, 4, 1700, 0);
    assert_int_equal(ber_span_of(&tracker).basis, BER_SINCE_CLEAR);
    assert_near(ber_of(&tracker, BER_RAW).value, 1e-9);

    /* Cleared again 40 s later: every count has passed its old value, but firmware's clock lags ours. */
    advance(&tracker, 110, 60, 25500, 0);
    assert_int_equal(ber_span_of(&tracker).basis, BER_SINCE_CLEAR);
    assert_near(ber_of(&tracker, BER_RAW).value, 1e-9);
}

static void a_count_of_bits_that_has_wrapped_gives_no_average(void **state)
{
    struct ber_tracker tracker = { 0 };
    double age_s = 0x1p64 / LINE_BPS + 60;

    advance(&tracker, 0, age_s, 425 * age_s, 0);
    assert_int_equal(ber_span_of(&tracker).basis, 0);
    advance(&tracker, 10, age_s + 10, 425 * (age_s + 10), 0);
    assert_true(rig_is_near(REAL(ber_of(&tracker, BER_RAW).value), 1e-9, 1e-3));
    assert_true(ber_since_clear(&tracker, BER_RAW).value == 0);
    assert_true(isnan(ber_trend(&tracker)));
}

static void a_few_errors_make_no_trend_and_impossible_counts_no_rate(void **state)
{
    struct ber_tracker tracker = { 0 };

    advance(&tracker, 0, 1e6, 0, 0);
    advance(&tracker, 1, 1e6 + 1, 20, 0);
    assert_true(isnan(ber_trend(&tracker)));
    advance(&tracker, 2, 1e6 + 2, 3 * LINE_BPS, 0);
    assert_true(ber_of(&tracker, BER_RAW).value == 0);
}

static void values_are_shown_and_typed_with_their_units(void **state)
{
    char text[VALUE_TEXT_SIZE];
    const struct ber rate = { .value = 5.29e-10F }, bound = { .value = 7.06e-12F, .is_bound = true };

    assert_string_equal(value_format(text, ber_value(&rate, NULL), UNIT_BER), "5.3e-10");
    assert_string_equal(value_format(text, ber_value(&bound, NULL), UNIT_BER), "<8e-12");
    assert_string_equal(value_format(text, REAL(2e-6), UNIT_BER), "2.0e-6");
    assert_string_equal(value_format(text, REAL(-8.013), UNIT_DBM), "-8.0 dBm");
    assert_string_equal(value_format(text, REAL(-0.01), UNIT_DBM), "0.0 dBm");
    assert_string_equal(value_format(text, REAL(-10), UNIT_CELSIUS), "-10 C");
    assert_near(value_parse("-5.5dBm", UNIT_DBM).real, -5.5);
    assert_near(value_parse("70C", UNIT_CELSIUS).real, 70);
    assert_near(value_parse("1e-12", UNIT_BER).real, 1e-12);
    assert_int_equal(value_parse("5k", UNIT_DBM).type, VALUE_ABSENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_look_is_labelled_and_then_our_own_deltas_count),
        cmocka_unit_test(a_burst_leaves_the_span_within_half_an_hour),
        cmocka_unit_test(cleared_counters_start_a_new_span),
        cmocka_unit_test(a_count_of_bits_that_has_wrapped_gives_no_average),
        cmocka_unit_test(a_few_errors_make_no_trend_and_impossible_counts_no_rate),
        cmocka_unit_test(values_are_shown_and_typed_with_their_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
