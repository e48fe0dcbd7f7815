/* Inputs that have broken other monitors, as files under a port's folder. */
#include "model/host_rows.h"
#include "rig.h"

#include <errno.h>
#include <inttypes.h>

#define COUNTERS "mlx5_0/ports/1/counters/"
#define PORTS (TABLE(PORTS) | TABLE(COUNTERS) | TABLE(DEVICES))

static struct rig *infiniband_host(const char *rate)
{
    struct rig *rig = rig_open(NULL);
    rig_add_port(rig, "mlx5_0", "InfiniBand", rate);
    rig_write(rig, COUNTERS "port_xmit_data", "0\n");
    rig_write(rig, COUNTERS "port_rcv_data", "0\n");
    return rig;
}

static void a_second_later(struct rig *rig)
{
    sim_advance(rig->sim, SECOND);
    rig_export(rig, PORTS);
}

static void unreadable_counters_are_absent_and_backed_off(void **state)
{
    struct rig *rig = infiniband_host("100 Gb/sec (4X EDR)");

    rig_write(rig, COUNTERS "symbol_error", "N/A (no PMA)\n");
    rig_write(rig, COUNTERS "link_downed", "0\n")->error = -EACCES;
    rig_write(rig, COUNTERS "port_xmit_discards", "7\n");
    struct rig_file *failing = rig_write(rig, COUNTERS "port_xmit_wait", "41\n");
    failing->error = -EINVAL;
    for (int second = 0; second < 100; second++)
        a_second_later(rig);
    assert_absent(rig, PORTS, "", "symbol_errors");
    assert_absent(rig, PORTS, "", "link_downed");
    assert_absent(rig, PORTS, "", "xmit_wait");
    assert_absent(rig, COUNTERS, "name=symbol_error", "value");
    assert_number(rig, PORTS, "", "xmit_discards", 7);
    assert_number(rig, PORTS, "", "tx_bps", 0);
    assert_in_range(failing->reads, 2, 8);

    failing->error = 0;
    rig_step(rig, PORTS, 300);
    assert_number(rig, PORTS, "", "xmit_wait", 41);
    assert_absent(rig, PORTS, "", "xmit_wait_per_s");
    rig_close(rig);
}

static void rates_of_links(void **state)
{
    static const struct {
        const char *text;
        double bps;
    } rates[] = {
        { "0 GB/sec", 0 },
        { "2.5 Gb/sec (1X SDR)", 2e9 },
        { "10 Gb/sec (4X)", 8e9 },
        { "40 Gb/sec (4X QDR)", 32e9 },
        { "40 Gb/sec (4X FDR10)", 40e9 },
        { "56 Gb/sec (4X FDR)", 54.545454e9 },
        { "800 Gb/sec (4X XDR)", 800e9 },
        { "1600 Gb/sec (4X GDR)", 0 },
        { "", 0 },
    };
    for (size_t i = 0; i < ARRAY_LEN(rates); i++) {
        struct rig *rig = infiniband_host(rates[i].text);
        if (!*rates[i].text)
            rig_write(rig, "mlx5_0/ports/1/rate", "%s", "")->error = -EINVAL;
        rig_export(rig, PORTS);
        assert_text(rig, PORTS, "", "state", "ACTIVE");
        if (rates[i].bps > 0)
            assert_number(rig, PORTS, "", "rate_bps", rates[i].bps);
        else
            assert_absent(rig, PORTS, "", "rate_bps");
        rig_close(rig);
    }
}

static void sdr_that_carries_far_more_has_no_known_rate(void **state)
{
    struct rig *rig = infiniband_host("10 Gb/sec (4X SDR)");

    rig_export(rig, PORTS);
    rig_write(rig, COUNTERS "port_xmit_data", "3125000000\n");
    for (int second = 0; second < 2; second++) {
        a_second_later(rig);
        assert_number(rig, PORTS, "", "tx_bps", second ? 0 : 100e9);
        assert_absent(rig, PORTS, "", "rate_bps");
        assert_absent(rig, PORTS, "", "tx_ratio");
    }
    rig_close(rig);
}

static void data_is_in_words_whatever_the_width(void **state)
{
    struct rig *rig = infiniband_host("200 Gb/sec (2X NDR)");

    rig_export(rig, PORTS);
    rig_write(rig, COUNTERS "port_xmit_data", "3125000000\n");
    a_second_later(rig);
    assert_number(rig, PORTS, "", "tx_bps", 100e9);
    assert_number(rig, PORTS, "", "tx_ratio", 0.5);
    assert_number(rig, PORTS, "", "tx_bytes", 12.5e9);
    rig_close(rig);
}

static void directions_do_not_add_up(void **state)
{
    struct rig *rig = infiniband_host("400 Gb/sec (4X NDR)");

    rig_export(rig, PORTS);
    rig_write(rig, COUNTERS "port_xmit_data", "6250000000\n");
    rig_write(rig, COUNTERS "port_rcv_data", "6250000000\n");
    a_second_later(rig);
    assert_number(rig, PORTS, "", "tx_ratio", 0.5);
    assert_number(rig, PORTS, "", "rx_ratio", 0.5);
    rig_close(rig);
}

static void all_ones_is_saturated_and_has_no_rate(void **state)
{
    struct rig *rig = infiniband_host("100 Gb/sec (4X EDR)");

    rig_write(rig, COUNTERS "port_xmit_wait", "4294967295\n");
    rig_write(rig, COUNTERS "link_downed", "255\n");
    rig_write(rig, COUNTERS "symbol_error", "255\n");
    rig_write(rig, COUNTERS "port_rcv_packets", "%" PRIu64 "\n", UINT64_MAX);
    rig_export(rig, PORTS);
    a_second_later(rig);
    assert_true(rig_value(rig, TABLE_PORTS, "", "xmit_wait").saturated);
    assert_true(rig_value(rig, TABLE_PORTS, "", "link_downed").saturated);
    assert_true(rig_value(rig, TABLE_PORTS, "", "rx_packets").saturated);
    assert_false(rig_value(rig, TABLE_PORTS, "", "symbol_errors").saturated);
    assert_absent(rig, PORTS, "", "xmit_wait_per_s");
    assert_absent(rig, PORTS, "", "stall_ratio");
    rig_close(rig);
}

static void neither_a_reset_nor_a_newcomer_spikes(void **state)
{
    struct rig *rig = infiniband_host("100 Gb/sec (4X EDR)");

    rig_write(rig, COUNTERS "port_xmit_data", "900\n");
    rig_export(rig, PORTS);
    assert_absent(rig, PORTS, "", "tx_bps");
    rig_write(rig, COUNTERS "port_xmit_data", "5\n");
    rig_add_port(rig, "mlx5_1", "InfiniBand", "100 Gb/sec (4X EDR)");
    rig_write(rig, "mlx5_1/ports/1/counters/port_xmit_data", "900000000000000\n");
    a_second_later(rig);
    assert_true(rig_value(rig, TABLE_PORTS, "device=mlx5_0", "tx_bytes").reset);
    assert_rows(rig, PORTS, "tx_bps=null", 2);
    a_second_later(rig);
    assert_false(rig_value(rig, TABLE_PORTS, "device=mlx5_0", "tx_bytes").reset);
    assert_rows(rig, PORTS, "tx_bps=0", 2);
    rig_close(rig);
}

static void unknown_counters_are_shown_with_their_rate(void **state)
{
    struct rig *rig = infiniband_host("100 Gb/sec (4X EDR)");

    rig_write(rig, "mlx5_0/ports/1/hw_counters/foo", "3\n");
    rig_write(rig, "mlx5_0/ports/1/hw_counters/SwLinkUp,32", "1\n");
    rig_write(rig, "mlx5_0/ports/1/hw_counters/lifespan", "10\n");
    rig_export(rig, PORTS);
    rig_write(rig, "mlx5_0/ports/1/hw_counters/foo", "10\n");
    a_second_later(rig);
    assert_number(rig, COUNTERS, "name=foo", "per_s", 7);
    assert_number(rig, COUNTERS, "name=SwLinkUp,32", "value", 1);
    assert_rows(rig, COUNTERS, "name=lifespan", 0);
    rig_close(rig);
}

static void ports_that_were_never_up_have_no_rate(void **state)
{
    struct rig *rig = rig_open(NULL);
    char path[128];

    for (int port = 1; port <= 12; port++) {
        rig_write(rig, FORMAT(path, "mlx5_0/ports/%d/state", port), "%s\n", port % 3 ? "1: DOWN" : "4: ACTIVE");
        rig_write(rig, FORMAT(path, "mlx5_0/ports/%d/rate", port), "%s\n",
                  port % 3 ? "10 Gb/sec (4X SDR)" : "200 Gb/sec (4X HDR)");
    }
    rig_export(rig, PORTS);
    assert_rows(rig, PORTS, "state=ACTIVE and rate_bps=200G", 4);
    assert_rows(rig, PORTS, "state=DOWN and speed=null", 8);
    assert_int_equal(((const struct port_row *)section_row(rig->snapshot.sections[TABLE_PORTS], 9))->port, 10);
    rig_close(rig);
}

static void traffic_from_before_a_link_fell_to_sdr_does_not_hide_its_rate(void **state)
{
    struct rig *rig = infiniband_host("100 Gb/sec (4X EDR)");

    rig_export(rig, PORTS);
    rig_write(rig, COUNTERS "port_xmit_data", "1000000000\n");
    rig_write(rig, "mlx5_0/ports/1/rate", "10 Gb/sec (4X SDR)\n");
    for (int second = 0; second < 2; second++) {
        a_second_later(rig);
        assert_text(rig, PORTS, "", "speed", "SDR");
        assert_number(rig, PORTS, "", "rate_bps", 8e9);
    }
    rig_close(rig);
}

static void each_value_comes_from_the_best_source_that_can_be_read(void **state)
{
    struct rig *rig = infiniband_host("100 Gb/sec (4X EDR)");

    rig_write(rig, COUNTERS "port_xmit_data", "4294967295\n");
    rig_write(rig, "mlx5_0/ports/1/counters_ext/port_xmit_data_64", "5000000000\n");
    rig_write(rig, COUNTERS "port_rcv_data", "7\n");
    rig_write(rig, "mlx5_0/ports/1/counters_ext/port_rcv_data_64", "0\n")->error = -EINVAL;
    rig_write(rig, COUNTERS "port_rcv_packets", "0\n")->error = -EINVAL;
    rig_write(rig, "mlx5_0/ports/1/hw_counters/rx_pkts", "9\n");
    rig_export(rig, PORTS);
    assert_number(rig, PORTS, "", "tx_bytes", 20e9);
    assert_number(rig, PORTS, "", "rx_bytes", 28);
    assert_number(rig, PORTS, "", "rx_packets", 9);
    rig_close(rig);
}

static void a_32_bit_counter_that_wraps_keeps_counting(void **state)
{
    struct rig *rig = infiniband_host("100 Gb/sec (4X EDR)");

    rig_write(rig, "mlx5_0/ports/1/hw_counters/out_of_buffer", "4294967000\n");
    rig_export(rig, PORTS);
    rig_write(rig, "mlx5_0/ports/1/hw_counters/out_of_buffer", "704\n");
    a_second_later(rig);
    assert_number(rig, PORTS, "", "drops_per_s", 1000);
    rig_write(rig, "mlx5_0/ports/1/hw_counters/out_of_buffer", "3\n");
    a_second_later(rig);
    assert_true(rig_value(rig, TABLE_PORTS, "", "drops").reset);
    rig_close(rig);
}

static void a_load_above_the_links_rate_is_withheld(void **state)
{
    struct rig *rig = infiniband_host("100 Gb/sec (4X EDR)");

    rig_export(rig, PORTS);
    rig_write(rig, COUNTERS "port_xmit_data", "6250000000\n");
    rig_write(rig, COUNTERS "port_rcv_data", "3156250000\n");
    a_second_later(rig);
    assert_absent(rig, PORTS, "", "tx_ratio");
    assert_number(rig, PORTS, "", "rx_ratio", 1);
    rig_close(rig);
}

static uint32_t verbs_mtu_bytes;
static unsigned verbs_queries;

static int verbs_query(struct io *io, const char *device, struct verbs_limits *limits)
{
    *limits = (struct verbs_limits){ .port_mtu_bytes[1] = verbs_mtu_bytes };
    verbs_queries++;
    return 0;
}

static void the_mtu_is_asked_again_once_the_port_is_active(void **state)
{
    struct rig *rig = infiniband_host("100 Gb/sec (4X EDR)");

    rig->io.verbs_query = verbs_query;
    rig_write(rig, "mlx5_0/ports/1/state", "2: INIT\n");
    verbs_mtu_bytes = 4096;
    a_second_later(rig);
    assert_number(rig, PORTS, "", "mtu", 4096);
    rig_write(rig, "mlx5_0/ports/1/state", "4: ACTIVE\n");
    verbs_mtu_bytes = 2048;
    for (int second = 0; second < 3; second++) {
        a_second_later(rig);
        assert_number(rig, PORTS, "", "mtu", 2048);
    }
    assert_int_equal(verbs_queries, 2);
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unreadable_counters_are_absent_and_backed_off),
        cmocka_unit_test(rates_of_links),
        cmocka_unit_test(sdr_that_carries_far_more_has_no_known_rate),
        cmocka_unit_test(data_is_in_words_whatever_the_width),
        cmocka_unit_test(directions_do_not_add_up),
        cmocka_unit_test(all_ones_is_saturated_and_has_no_rate),
        cmocka_unit_test(neither_a_reset_nor_a_newcomer_spikes),
        cmocka_unit_test(unknown_counters_are_shown_with_their_rate),
        cmocka_unit_test(ports_that_were_never_up_have_no_rate),
        cmocka_unit_test(traffic_from_before_a_link_fell_to_sdr_does_not_hide_its_rate),
        cmocka_unit_test(each_value_comes_from_the_best_source_that_can_be_read),
        cmocka_unit_test(a_32_bit_counter_that_wraps_keeps_counting),
        cmocka_unit_test(a_load_above_the_links_rate_is_withheld),
        cmocka_unit_test(the_mtu_is_asked_again_once_the_port_is_active),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
