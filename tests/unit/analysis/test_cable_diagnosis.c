/* What is said about one cable, from readings that the test makes up. */
#include "analysis/cables/cable_diagnosis.h"
#include "model/link_end.h"
#include "model/phy_port_state.h"
#include "rig.h"

#include <string.h>

static struct ber measured(double value)
{
    return (struct ber){ .value = (float)value };
}

static void set_span(struct phy_row *row, float seconds)
{
    ROW_SET(row, ber_seconds, seconds);
    ROW_SET(row, ber_bits, seconds * phy_line_bps(row->lanes, row->speed));
    row->effective_ber = row->symbol_ber = (struct ber){ .value = 3 / row->ber_bits, .is_bound = true };
}

static void set_light(struct phy_row *row, float tx_dbm, float rx_dbm)
{
    ROW_SET(row, tx_power_dbm, tx_dbm);
    ROW_SET(row, tx_power_max_dbm, tx_dbm + 0.5F);
    ROW_SET(row, rx_power_dbm, rx_dbm);
    ROW_SET(row, rx_power_max_dbm, rx_dbm + 0.5F);
}

/* A healthy NDR link with transceivers, watched for a second. */
static struct phy_row healthy_end(const char *node)
{
    struct phy_row row = { .subnet = "mlx5_0/1",
                           .node = node,
                           .port = 1,
                           .state = PORT_ACTIVE,
                           .lanes = 4,
                           .speed = SPEED_NDR,
                           .source = PHY_REGISTERS,
                           .ber_basis = BER_MEASURED,
                           .fec = FEC_RS544,
                           .cable_type = CABLE_TRANSCEIVER,
                           .chip_nm = 7,
                           .retransmits = true,
                           .raw_ber = measured(5e-9) };

    set_span(&row, 1);
    set_light(&row, 1, 0);
    ROW_SET(&row, rx_limits.low, -8);
    ROW_SET(&row, rx_limits.high, 5);
    ROW_SET(&row, tx_limits.low, -7);
    ROW_SET(&row, temperature_celsius, 55);
    ROW_SET(&row, temperature_limits.high, 80);
    return row;
}

/* Healthy is a severity of 0. `far` may be NULL. */
static struct cable_diagnosis diagnose(const struct phy_row *near, const struct phy_row *far)
{
    struct cable_diagnosis diagnosis = { 0 };

    cable_diagnose((struct cable_end[]){ { .row = near }, { .row = far } }, NULL, &diagnosis);
    return diagnosis;
}

#define assert_healthy(near, far) assert_string_equal(diagnose(near, far).message, "")
#define assert_says(text, words) assert_string_equal(strstr(text, words) ? (words) : (text), words)

static void limits_follow_chip_speed_fec_and_cable(void **state)
{
    static const struct {
        uint8_t chip_nm, speed, fec, cable_type;
        bool retransmits, is_published;
        double raw, effective, symbol;
    } cases[] = {
        { 7, SPEED_NDR, FEC_RS544, CABLE_PASSIVE_COPPER, true, true, 1e-6, 1e-11, 1e-14 },
        { 7, SPEED_NDR, FEC_LL272, CABLE_TRANSCEIVER, true, true, 1e-5, 1e-11, 1e-14 },
        { 7, SPEED_NDR, FEC_RS544, CABLE_ACTIVE_COPPER, false, true, 1e-7, 1e-13, 1e-13 },
        { 7, SPEED_NDR, 0, 0, false, true, 1e-5, 1e-11, 1e-13 },
        { 7, SPEED_HDR, FEC_LL271, CABLE_ACTIVE_OPTICAL, true, true, 1e-7, 1e-13, 1e-14 },
        { 16, SPEED_HDR, FEC_LL271, CABLE_PASSIVE_COPPER, true, true, 1e-5, 1e-13, 1e-13 },
        { 16, SPEED_EDR, FEC_RS528, CABLE_PASSIVE_COPPER, false, true, 1e-9, 1e-13, 1e-13 },
        { 7, SPEED_EDR, FEC_NONE, CABLE_PASSIVE_COPPER, false, true, 1e-13, 1e-13, 1e-13 },
        { 5, SPEED_XDR, FEC_RS544, CABLE_TRANSCEIVER, true, false, 2.4e-4, 1e-8, 1e-12 },
        { 7, 0, FEC_RS528, CABLE_TRANSCEIVER, false, false, 5e-5, 1e-12, 1e-12 },
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct ber_limits limits = ber_limits_of(&(struct phy_row){ .source = PHY_REGISTERS,
                                                                    .chip_nm = cases[i].chip_nm,
                                                                    .speed = cases[i].speed,
                                                                    .fec = cases[i].fec,
                                                                    .cable_type = cases[i].cable_type,
                                                                    .retransmits = cases[i].retransmits });
        assert_memory_equal(limits.of, ((double[]){ cases[i].raw, cases[i].effective, cases[i].symbol }),
                            sizeof(limits.of));
        assert_int_equal(limits.is_published, cases[i].is_published);
    }
}

static void a_ber_counts_only_with_enough_errors(void **state)
{
    struct phy_row end = healthy_end("a");

    assert_healthy(&end, NULL); /* although its bound of 7e-12 is far above the limit */
    end.effective_ber = measured(40 / end.ber_bits);
    end.symbol_ber = measured(2 / end.ber_bits);
    assert_healthy(&end, NULL);
    end.symbol_ber = measured(30 / end.ber_bits);
    assert_says(diagnose(&end, NULL).message, "a/1 has a symbol BER of 7.1e-11, above the limit of 1.0e-14");
    set_span(&end, 7500);
    end.symbol_ber = measured(15 / end.ber_bits);
    assert_healthy(&end, NULL);
    end.raw_ber = measured(6e-6);
    assert_int_equal(diagnose(&end, NULL).severity, SEVERITY_INFO);
    end.cable_type = CABLE_PASSIVE_COPPER;
    assert_int_equal(diagnose(&end, NULL).severity, SEVERITY_WARNING);
    assert_says(diagnose(&end, NULL).advice, "Reseat the cable");
    end.state = PORT_DOWN;
    assert_healthy(&end, NULL);
}

static void old_errors_never_count_against_a_host(void **state)
{
    struct phy_row end = healthy_end("a");

    ROW_SET(&end, since_clear_seconds, 86400);
    end.since_clear_symbol_ber = measured(1e-12);
    assert_int_equal(diagnose(&end, NULL).severity, SEVERITY_INFO);
    set_span(&end, 1000);
    assert_healthy(&end, NULL);
    set_span(&end, 86400);
    end.ber_basis = BER_SINCE_CLEAR;
    end.symbol_ber = end.since_clear_symbol_ber;
    assert_says(diagnose(&end, NULL).evidence, "since the counters were cleared");
    assert_int_equal(diagnose(&end, NULL).severity, SEVERITY_WARNING);
    assert_false(diagnose(&end, NULL).harms_the_link);
}

static void lanes_and_trends_matter_only_near_the_limit(void **state)
{
    struct phy_row lane = healthy_end("a"), rising = healthy_end("a");

    ROW_SET(&lane, worst_lane, 2);
    ROW_SET(&rising, raw_ber_trend, 50);
    lane.other_lanes_ber = measured(1e-11);
    lane.worst_lane_ber = rising.recent_raw_ber = measured(1e-7);
    assert_healthy(&lane, &rising);
    lane.worst_lane_ber = rising.recent_raw_ber = measured(6e-6);
    assert_int_equal(diagnose(&lane, NULL).cause, CAUSE_BAD_LANE);
    assert_says(diagnose(&rising, NULL).message, "is 6.0e-6, up from 1.2e-7");
}

static void a_reseated_cable_is_judged_by_its_recent_raw_ber(void **state)
{
    struct phy_row end = healthy_end("a");
    struct cable_end ends[2] = { { .row = &end } };
    struct cable_diagnosis diagnosis;

    set_span(&end, 1500);
    ROW_SET(&end, worst_lane, 2);
    end.raw_ber = measured(1e-4);
    end.worst_lane_ber = measured(4e-4);
    end.other_lanes_ber = end.recent_raw_ber = measured(5e-9);
    assert_true(cable_diagnose(ends, NULL, &diagnosis));
    ends[0].has_flapped = true;
    assert_false(cable_diagnose(ends, NULL, &diagnosis));
    end.recent_raw_ber = measured(1e-4);
    assert_true(cable_diagnose(ends, NULL, &diagnosis));
}

static void without_a_published_limit_like_links_decide(void **state)
{
    struct phy_row end = healthy_end("a");
    struct cable_diagnosis diagnosis;

    end.speed = SPEED_XDR;
    for (int decade = 0; decade < 2; decade++) {
        struct like_links links = { 0 };
        end.raw_ber = measured(decade ? 1e-5 : 1e-7);
        for (int i = 0; i < 7; i++)
            like_links_add(&links, &end);
        end.raw_ber = measured(4e-5);
        like_links_add(&links, &end);
        struct cable_end ends[2] = { { .row = &end, .like_links_ber = like_links_median(&links, &end) } };
        assert_int_equal(cable_diagnose(ends, NULL, &diagnosis), !decade);
        like_links_free(&links);
    }
    assert_says(diagnosis.message, "where links like it have about 1.0e-7");
}

static void light_says_which_end_to_touch(void **state)
{
    struct phy_row a = healthy_end("a"), b = healthy_end("b");

    set_light(&a, 1, -9);
    a.raw_ber = measured(1e-4);
    assert_int_equal(diagnose(&a, &b).cause, CAUSE_DIRTY_FIBRE);
    assert_says(diagnose(&b, &a).advice, "Clean and reseat it at a/1, then at b/1");
    assert_says(diagnose(&a, &b).evidence, "it also has a raw BER of 1.0e-4");
    assert_says(diagnose(&a, NULL).advice, "check the light that the far end sends");
    for (int i = 0; i < 2; i++) {
        set_light(&b, i ? -6.5F : -8, 0);
        assert_says(diagnose(&a, &b).advice, "Replace the module in b/1");
    }
    a.cable_type = b.cable_type = CABLE_ACTIVE_OPTICAL;
    assert_says(diagnose(&a, &b).advice, "Replace the cable");
    set_light(&a, 1, 6);
    assert_says(diagnose(&a, NULL).message, "too much light");
}

static void readings_that_mean_nothing_raise_nothing(void **state)
{
    struct phy_row end = healthy_end("a"), far = healthy_end("b");

    set_light(&end, -40, -40); /* no monitors, or an unused lane */
    assert_healthy(&end, &far);
    set_light(&end, -5, -6); /* modules that are always near their alarms */
    set_light(&far, -5, -6);
    assert_healthy(&end, &far);
    set_light(&end, -20, -20);
    end.cable_type = CABLE_PASSIVE_COPPER;
    assert_healthy(&end, NULL);
    end = healthy_end("a");
    set_light(&end, 2, -15); /* 40 km of fibre */
    ROW_SET(&end, rx_limits.low, -24);
    ROW_SET(&end, temperature_limits.high, 0);
    assert_healthy(&end, NULL);
    assert_healthy(&(struct phy_row){ 0 }, NULL);
}

static void heat_goes_by_the_modules_own_rating(void **state)
{
    struct phy_row a = healthy_end("a"), b = healthy_end("b");

    ROW_SET(&b, temperature_celsius, 74);
    assert_int_equal(diagnose(&a, &b).kind, FINDING_MODULE_HOT);
    assert_false(diagnose(&a, &b).harms_the_link);
    assert_true(diagnose(&b, &a).harms_the_link);
    ROW_SET(&b, temperature_limits.high, 95);
    assert_healthy(&a, &b);
}

static void a_span_ends_at_a_flap_a_clear_or_a_new_module(void **state)
{
    const uint64_t minute = 60 * SECOND;
    struct phy_row end = healthy_end("a");
    struct ber_record record = { 0 };
    uint64_t now_ns = 1000 * minute, epoch = 1;

    for (int change = 0; change < 3; change++) {
        end.symbol_errors.raw = change == 1 ? 0 : end.symbol_errors.raw + 1000;
        epoch += change == 0;
        end.serial[0] = change == 2 ? 'B' : 'A';
        assert_true(ber_record_advance(&record, &end, epoch, now_ns, now_ns).seconds == 0);
        for (int run = 1; run <= 30; run++) {
            now_ns += 10 * minute;
            end.symbol_errors.raw += 5;
            struct error_span span = ber_record_advance(&record, &end, epoch, now_ns, now_ns);
            assert_in_range(span.seconds, MIN(run, 6) * 600, 7200);
            assert_int_equal(span.errors[BER_SYMBOL], span.seconds / 120);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(limits_follow_chip_speed_fec_and_cable),
        cmocka_unit_test(a_ber_counts_only_with_enough_errors),
        cmocka_unit_test(old_errors_never_count_against_a_host),
        cmocka_unit_test(lanes_and_trends_matter_only_near_the_limit),
        cmocka_unit_test(a_reseated_cable_is_judged_by_its_recent_raw_ber),
        cmocka_unit_test(without_a_published_limit_like_links_decide),
        cmocka_unit_test(light_says_which_end_to_touch),
        cmocka_unit_test(readings_that_mean_nothing_raise_nothing),
        cmocka_unit_test(heat_goes_by_the_modules_own_rating),
        cmocka_unit_test(a_span_ends_at_a_flap_a_clear_or_a_new_module),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
