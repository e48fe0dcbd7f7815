/* Reads that cost a firmware command, or the kernel's network lock, stay rare whatever is asked for. */
#include "backend/collector.h"
#include "base/text.h"
#include "rig.h"

#include <linux/ethtool.h>

static void pkeys_are_read_each_minute_and_after_a_change(void **state)
{
    struct rig *rig = rig_open(NULL);

    rig_add_port(rig, "mlx5_0", "InfiniBand", "400 Gb/sec (4X NDR)");
    rig_write(rig, "mlx5_0/ports/1/sm_lid", "0x1\n");
    struct rig_file *pkey = rig_write(rig, "mlx5_0/ports/1/pkeys/0", "0xffff\n");
    for (int second = 0; second < 100; second++) {
        sim_advance(rig->sim, SECOND);
        rig_export(rig, TABLE(PKEYS));
        assert_rows(rig, PKEYS, "pkey=0xffff", 1);
    }
    assert_int_equal(pkey->reads, 2);
    rig_write(rig, "mlx5_0/ports/1/pkeys/0", "0x8012\n");
    rig_write(rig, "mlx5_0/ports/1/sm_lid", "0x2\n");
    sim_advance(rig->sim, SECOND);
    rig_export(rig, TABLE(PKEYS));
    assert_rows(rig, PKEYS, "pkey=0x8012", 1);
    rig_close(rig);
}

/* irdma writes to the kernel's log each time that a port without a link is queried. */
static void a_port_without_a_carrier_is_not_queried(void **state)
{
    struct rig *rig = rig_open(NULL);

    rig_add_port(rig, "irdma0", "Ethernet", "100 Gb/sec (4X EDR)");
    rig_write(rig, "irdma0/ports/1/gid_attrs/ndevs/0", "eth0\n");
    rig_write(rig, "/sys/class/net/eth0/carrier", "0\n");
    rig_write(rig, "irdma0/ports/1/state", "1: DOWN\n");
    rig_step(rig, TABLE(PORTS), 1);
    rig_write(rig, "irdma0/ports/1/state", "4: ACTIVE\n");
    for (int second = 0; second < 100; second++)
        rig_step(rig, TABLE(PORTS), 1);
    assert_text(rig, PORTS, "", "state", "DOWN");
    rig_write(rig, "/sys/class/net/eth0/carrier", "1\n");
    rig_step(rig, TABLE(PORTS), 2);
    assert_text(rig, PORTS, "", "state", "ACTIVE");
    rig_close(rig);
}

static uint64_t ethtool_ns;

static int slow_ethtool_query(struct io *io, const char *netdev, void *request)
{
    if (*(const uint32_t *)request == ETHTOOL_GSTATS) {
        ethtool_ns += 20 * MILLISECOND;
        sim_advance(((struct rig *)io)->sim, 20 * MILLISECOND);
    }
    return inner_of(io)->ethtool_query(inner_of(io), netdev, request);
}

static void all_ports_share_one_budget_for_ethtool(void **state)
{
    struct rig *rig = rig_open("roce");

    rig->io.ethtool_query = slow_ethtool_query;
    for (int second = 0; second < 300; second++)
        rig_step(rig, TABLE(PORTS), 1);
    assert_in_range(ethtool_ns, 2 * SECOND, 7 * SECOND / 2);
    rig_close(rig);
}

static ssize_t slow_netlink_receive(struct io *io, void *channel, void *buffer, size_t size)
{
    sim_advance(((struct rig *)io)->sim, MILLISECOND);
    return inner_of(io)->netlink_receive(inner_of(io), channel, buffer, size);
}

/* How often objects are counted in 60 intervals, if each device's count takes a millisecond. */
static unsigned counts_in_a_minute(const char *spec)
{
    struct rig *rig = rig_open(spec);
    struct collector *collector = collector_create(&rig->backend, all_sources);
    struct demand demand = { .live = TABLE(RESOURCES) | TABLE(SOURCES), .continuous = true };
    struct sample_cursor cursor = { 0 };
    uint64_t read_ns = 0;
    unsigned counts = 0;

    rig->io.netlink_receive = slow_netlink_receive;
    for (int second = 0; second < 60; second++) {
        collector_next(collector, &cursor, &demand, true, &rig->snapshot);
        assert_rows(rig, RESOURCES, "stale=yes", 0);
        assert_rows(rig, SOURCES, "status=stale", 0);
        const struct row *row = rig_row(rig, TABLE_RESOURCES, "");
        counts += row->read_ns != read_ns;
        read_ns = row->read_ns;
    }
    collector_destroy(collector);
    rig_close(rig);
    return counts;
}

static void only_a_costly_count_of_many_objects_is_paced(void **state)
{
    assert_int_equal(counts_in_a_minute("ndr"), 60);
    assert_in_range(counts_in_a_minute("qps,qps=50000"), 6, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pkeys_are_read_each_minute_and_after_a_change),
        cmocka_unit_test(a_port_without_a_carrier_is_not_queried),
        cmocka_unit_test(all_ports_share_one_budget_for_ethtool),
        cmocka_unit_test(only_a_costly_count_of_many_objects_is_paced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
