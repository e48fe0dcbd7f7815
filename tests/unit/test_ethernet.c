/* ethtool's statistics: how often they are asked for, and interfaces that come and go. */
#include "base/text.h"
#include "rig.h"

#include <errno.h>
#include <linux/ethtool.h>

#define PORTS (TABLE(PORTS) | TABLE(COUNTERS))

static struct {
    unsigned reads;
    uint64_t read_takes_ns;
    const char *failing;
} ethtool;

static int ethtool_query(struct io *io, const char *netdev, void *request)
{
    if (words_have(ethtool.failing, netdev))
        return -EIO;
    if (*(const uint32_t *)request == ETHTOOL_GSTATS) {
        ethtool.reads++;
        sim_advance(((struct rig *)io)->sim, ethtool.read_takes_ns);
    }
    return inner_of(io)->ethtool_query(inner_of(io), netdev, request);
}

static struct rig *roce_device(const char *name)
{
    struct rig *rig = rig_open("roce");

    ethtool = (__typeof__(ethtool)){ 0 };
    rig->io.ethtool_query = ethtool_query;
    *LIST_PUSH(rig->settings.include) = name;
    return rig;
}

static void statistics_are_read_as_often_as_their_cost_allows(void **state)
{
    static const struct {
        unsigned takes_ms, reads_in_a_minute;
    } paces[] = { { 1, 60 }, { 50, 12 }, { 500, 2 } };

    for (size_t i = 0; i < ARRAY_LEN(paces); i++) {
        struct rig *rig = roce_device("mlx5_0");
        ethtool.read_takes_ns = paces[i].takes_ms * MILLISECOND;
        for (int second = 0; second < 60; second++)
            rig_step(rig, PORTS, 1);
        assert_int_equal(ethtool.reads, paces[i].reads_in_a_minute);
        assert_rows(rig, PORTS, "stall_basis=pause and fec_corrected>0", 1);
        rig_export(rig, PORTS);
        assert_int_equal(ethtool.reads, paces[i].reads_in_a_minute + 1);
        rig_close(rig);
    }
}

static void an_interface_that_has_left_takes_its_counters_with_it(void **state)
{
    struct rig *rig = roce_device("mlx5_bond_0");

    rig_export(rig, PORTS);
    assert_rows(rig, COUNTERS, "name~rx_corrected_bits_phy", 2);
    rig_write(rig, "/sys/class/net/bond0/bonding/slaves", "eth5\n");
    for (int second = 0; second < 2; second++) {
        sim_advance(rig->sim, SECOND);
        rig_export(rig, PORTS);
    }
    assert_rows(rig, COUNTERS, "name~rx_corrected_bits_phy", 1);
    assert_number(rig, PORTS, "", "fec_corrected",
                  value_number(rig_value(rig, TABLE_COUNTERS, "name=eth5:rx_corrected_bits_phy", "value")));
    assert_rows(rig, PORTS, "tx_bps>0 and pause_frames_per_s>=0", 1);
    rig_close(rig);
}

static void one_members_pauses_do_not_pass_for_the_bonds(void **state)
{
    struct rig *rig = roce_device("mlx5_bond_0");

    rig_step(rig, PORTS, 1);
    rig_step(rig, PORTS, 1);
    assert_rows(rig, PORTS, "pause_frames_per_s>=0", 1);
    ethtool.failing = "eth5";
    rig_step(rig, PORTS, 1);
    assert_absent(rig, PORTS, "", "pause_frames_per_s");
    ethtool.failing = NULL;
    rig_step(rig, PORTS, 5);
    rig_step(rig, PORTS, 1);
    assert_rows(rig, PORTS, "pause_frames_per_s>=0", 1);
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statistics_are_read_as_often_as_their_cost_allows),
        cmocka_unit_test(an_interface_that_has_left_takes_its_counters_with_it),
        cmocka_unit_test(one_members_pauses_do_not_pass_for_the_bonds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
