/* Bit error rates and modules of local ports, read without MADs. */
#include "backend/host/module_eeprom.h"
#include "rig.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define PHY (TABLE(PHY) | TABLE(PEER_PHY) | TABLE(PHY_LANES) | TABLE(FEC_HISTOGRAM))
#define assert_near(rig, table, filter, key, expected) \
    assert_true(rig_is_near(rig_value(rig, TABLE_##table, filter, key), expected, 1e-3))

static struct rig *after_ten_seconds(const char *spec)
{
    struct rig *rig = rig_open(spec);

    rig_export(rig, PHY);
    sim_advance(rig->sim, 10 * SECOND);
    rig_export(rig, PHY);
    return rig;
}

/* The simulator plants errors for each bit of data, and RS(544) adds 1/16 to the bits on the wire. */
static void rates_come_from_deltas_and_the_line_rate(void **state)
{
    struct rig *rig = after_ten_seconds("roce,cable=ber");

    assert_near(rig, PHY, "netdev=eth0", "raw_ber", (1.2e-3 + 3 * 2e-9) / 4 / 1.0625);
    assert_near(rig, PHY, "netdev=eth0", "effective_ber", 900 / 212.5e9);
    assert_near(rig, PHY_LANES, "netdev=eth0 and lane=2", "raw_ber", 1.2e-3 / 1.0625);
    assert_rows(rig, PHY, "netdev=eth0 and worst_lane=2 and fec=rs544 and ber_seconds=10 and fec_worst_bin=15", 1);
    assert_rows(rig, FEC_HISTOGRAM, "netdev=eth0", 16);
    assert_near(rig, PHY, "netdev=eth1", "effective_ber", 3 / 212.5e10);
    assert_true(rig_value(rig, TABLE_PHY, "netdev=eth1", "effective_ber_is_bound").whole);
    assert_text(rig, PHY, "device=irdma0", "ber_basis", "estimated");
    assert_rows(rig, PHY, "device=mlx5_bond_0 and raw_ber>0", 2);
    assert_rows(rig, PHY_LANES, "device=mlx5_bond_0", 8);
    rig_close(rig);
}

static void a_span_never_includes_a_flap(void **state)
{
    struct rig *rig = after_ten_seconds("roce");

    rig_write(rig, "/sys/class/net/eth0/carrier_changes", "2\n");
    rig_step(rig, PHY, 5);
    assert_absent(rig, PHY, "netdev=eth0", "raw_ber");
    rig_step(rig, PHY, 5);
    assert_number(rig, PHY, "netdev=eth0", "ber_seconds", 5);
    assert_number(rig, PHY, "netdev=eth1", "ber_seconds", 20);
    rig_close(rig);
}

static void modules_are_read_without_side_effects(void **state)
{
    static const char *const specs[] = { "roce,cable=dim", "roce,cable=dim,ethtool=ioctl" };

    for (size_t i = 0; i < ARRAY_LEN(specs); i++) {
        struct rig *rig = after_ten_seconds(specs[i]);
        assert_rows(rig, PHY, "netdev=eth0 and part=MMA1T00-VS and cable_type=transceiver and rx_lane=2", 1);
        assert_near(rig, PHY, "netdev=eth0", "rx_power_dbm", 10 * log10(0.052));
        assert_near(rig, PHY, "netdev=eth0", "rx_power_low_dbm", 10 * log10(0.0724));
        assert_rows(rig, PHY, "netdev=eth1 and cable_type=passive-copper and length_meters=2", 1);
        assert_absent(rig, PHY, "netdev=eth1", "temperature_celsius");
        assert_number(rig, PHY, "netdev=eth2", "temperature_celsius", 50.25);
        assert_int_equal(sim_statistics(rig->sim).module_flags_cleared, 0);
        assert_int_equal(sim_statistics(rig->sim).kernel_log_lines, 0);
        rig_close(rig);
    }
}

static void an_empty_cage_is_not_asked(void **state)
{
    struct rig *rig = after_ten_seconds("roce,cable=pulled");

    assert_text(rig, PHY, "netdev=eth0", "down_reason", "cable unplugged");
    assert_text(rig, PHY, "netdev=eth0", "cable_type", "unplugged");
    assert_absent(rig, PHY, "netdev=eth0", "raw_ber");
    assert_int_equal(sim_statistics(rig->sim).kernel_log_lines, 0);
    rig_close(rig);
}

static void a_module_that_fails_is_left_alone(void **state)
{
    struct rig *rig = rig_open("roce,cable=pulled");

    rig_write(rig, "/sys/class/net/eth0/carrier", "1\n");
    for (int minute = 0; minute < 30; minute++)
        rig_step(rig, PHY, 60);
    assert_int_equal(sim_statistics(rig->sim).kernel_log_lines, 2);
    assert_rows(rig, SOURCES, "name=modules and status=unavailable and reason~eth0", 1);
    assert_absent(rig, PHY, "netdev=eth0", "serial");
    rig_close(rig);
}

static void a_user_gets_errors_and_temperatures_and_is_told_what_is_missing(void **state)
{
    struct rig *rig = after_ten_seconds("roce,cable=hot,user=plain");

    assert_rows(rig, PHY, "raw_ber>0", 6);
    assert_rows(rig, PHY, "netdev=eth0 and temperature_celsius=82 and temperature_high_celsius=80", 1);
    assert_number(rig, PHY, "netdev=eth0", "chip_temperature_celsius", 58);
    assert_absent(rig, PHY, "netdev=eth0", "rx_power_dbm");
    assert_rows(rig, SOURCES, "name=modules and status=denied and reason~CAP_NET_ADMIN", 1);
    rig_close(rig);
}

static void ports_without_a_cable_of_their_own_cost_nothing(void **state)
{
    struct rig *rig = after_ten_seconds("vfs");

    assert_rows(rig, PHY, "", 4);
    uint64_t before = sim_statistics(rig->sim).firmware_commands;
    for (int second = 0; second < 5; second++)
        rig_step(rig, PHY, 1);
    assert_in_range(sim_statistics(rig->sim).firmware_commands - before, 4, 4 * 8);
    rig_close(rig);
    rig = after_ten_seconds("efa");
    assert_rows(rig, PHY, "", 0);
    rig_close(rig);
}

/* IPoIB's counters and the registers are two views of the same errors. */
static void infiniband_uses_registers_or_else_ipoib(void **state)
{
    struct rig *root = after_ten_seconds("ndr,hosts=4,radix=8,calm=1");
    struct rig *user = after_ten_seconds("ndr,hosts=4,radix=8,calm=1,user=plain");

    assert_rows(root, PHY, "source=registers and chip_temperature_celsius>0 and serial~MT", 8);
    assert_rows(root, PEER_PHY, "source=registers", 8);
    assert_rows(user, PHY, "source=ethtool", 8);
    assert_rows(user, PEER_PHY, "", 0);
    assert_rows(user, SOURCES, "name=modules and status=denied and reason~umad", 1);
    assert_true(rig_is_near(rig_value(user, TABLE_PHY, "device=mlx5_3", "raw_ber"),
                            value_number(rig_value(root, TABLE_PHY, "device=mlx5_3", "raw_ber")), 0.02));
    rig_close(root);
    rig_close(user);
}

/* The dashboard takes a reading every 30 s, and reading the ports alone costs it over 1,000 commands in that time. */
static void a_routine_reading_of_an_infiniband_cable_is_cheap(void **state)
{
    struct rig *rig = after_ten_seconds("ndr,hosts=4,radix=8,calm=1");
    table_set wanted = TABLE(PHY) | TABLE(PEER_PHY);
    struct sim_statistics before = sim_statistics(rig->sim);

    for (int reading = 0; reading < 10; reading++)
        rig_step(rig, wanted, 30);
    struct sim_statistics after = sim_statistics(rig->sim);
    uint64_t mads = after.smp_mads + after.sa_mads + after.performance_mads + after.vendor_mads - before.smp_mads -
                    before.sa_mads - before.performance_mads - before.vendor_mads;
    assert_in_range((mads + after.firmware_commands - before.firmware_commands) / 10 / 8, 6, 16);
    rig_close(rig);
}

static int read_flat(void *context, struct module_range range, uint8_t *bytes)
{
    memcpy(bytes, (const uint8_t *)context + range.page * 128 + range.offset, range.length);
    return 0;
}

static struct module_reading decode(void *memory, bool link_is_up)
{
    struct module_reader reader = { .read = read_flat, .context = memory };
    struct module_identity identity;
    struct module_reading module;

    assert_int_equal(module_read_identity(&reader, &identity), 0);
    assert_int_equal(module_read_monitors(&reader, &identity, link_is_up, &module), 0);
    return module;
}

/* A 100G DR module has one laser, and reports zeros for the other three lanes. */
static void lanes_that_a_module_lacks_are_unknown_but_a_dark_lane_is_not(void **state)
{
    uint8_t memory[640] = { [0] = 0x11, [22] = 40, [26] = 0x80, [34] = 0x27, [42] = 0x40, [50] = 0x27, [220] = 0x04 };

    assert_true(decode(memory, true).lanes[0].rx_power_dbm > -1 && isnan(decode(memory, true).lanes[1].rx_power_dbm));
    memory[34] = 0;
    assert_true(decode(memory, false).lanes[0].rx_power_dbm == -40);
    assert_true(isnan(decode(memory, false).lanes[1].rx_power_dbm));
    memset(memory + 22, 0xff, 36);
    assert_true(isnan(decode(memory, true).temperature_celsius) && isnan(decode(memory, true).lanes[0].tx_power_dbm));
    memory[0] = 0x7f;
    assert_int_equal(module_read_identity(&(struct module_reader){ read_flat, memory }, &(struct module_identity){ 0 }),
                     -ENOMEDIUM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rates_come_from_deltas_and_the_line_rate),
        cmocka_unit_test(a_span_never_includes_a_flap),
        cmocka_unit_test(modules_are_read_without_side_effects),
        cmocka_unit_test(an_empty_cage_is_not_asked),
        cmocka_unit_test(a_module_that_fails_is_left_alone),
        cmocka_unit_test(a_user_gets_errors_and_temperatures_and_is_told_what_is_missing),
        cmocka_unit_test(ports_without_a_cable_of_their_own_cost_nothing),
        cmocka_unit_test(infiniband_uses_registers_or_else_ipoib),
        cmocka_unit_test(a_routine_reading_of_an_infiniband_cable_is_cheap),
        cmocka_unit_test(lanes_that_a_module_lacks_are_unknown_but_a_dark_lane_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
